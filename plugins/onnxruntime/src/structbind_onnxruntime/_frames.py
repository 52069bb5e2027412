"""One call of `compute`: lending its tensors, and taking them back."""

from __future__ import annotations

import gc
import operator
import threading
import time
from typing import Any
from weakref import ref

import structbind as sb
from structbind_onnxruntime import _entry, _tensors
from structbind_onnxruntime._context import KernelContext
from structbind_onnxruntime._handles import Places
from structbind_onnxruntime._kernel_info import KernelInfo
from structbind_onnxruntime._runtime import checked_index
from structbind_onnxruntime._signature import FLOAT32, Signature, fixed_count, port_at
from structbind_onnxruntime._tensors import STRING, Array, DType, dtype_of


class Node:
    """What every call for one node shares. An omitted input has no dtype.

    `wanted` are the outputs that the node does not omit. A `plain` tensor is one that the node has,
    and that needs neither a copy for `copy=True` nor a conversion from float32.
    """

    def __init__(self, signature: Signature, info: KernelInfo, widened: Places, copy: bool) -> None:
        # A node may leave its last optional inputs and outputs off its lists altogether.
        self.inputs = [info.input_type(index) for index in range(info.input_count)]
        self.inputs += [None] * (fixed_count(signature.inputs) - len(self.inputs))
        count = max(info.output_count, fixed_count(signature.outputs))
        self.outputs = [dtype_of(port_at(signature.outputs, index).code) for index in range(count)]
        self.wanted = {index for index in range(info.output_count) if info.output_name(index)}
        self.copy = copy
        self._widened = widened
        self.plain_inputs = self._plain("Input", dict(enumerate(self.inputs)))
        self.plain_outputs = self._plain("Output", {i: self.outputs[i] for i in self.wanted})

    def stored_as(self, side: str, index: int, dtype: DType) -> DType:
        """The dtype in which the runtime holds a tensor."""
        return dtype_of(FLOAT32) if (side, index) in self._widened else dtype

    def _plain(self, side: str, dtypes: dict[int, DType | None]) -> dict[int, DType]:
        return {
            index: dtype
            for index, dtype in dtypes.items()
            if dtype is not None and not self.copy and (side, index) not in self._widened
        }


class Frame(_entry.Frame, KernelContext):
    """The context of one call. Its base has the usual cases, and leaves the others to this class.

    A view made from a lent array keeps it alive, so a weak reference shows whether any is left.
    An output that cannot be lent is *staged* in Python's memory, and copied after `compute`.
    """

    __slots__ = ()

    @property
    def input_count(self) -> int:
        self._check_open()
        return len(self._node.inputs)

    @property
    def output_count(self) -> int:
        self._check_open()
        return len(self._node.outputs)

    def abandon(self) -> None:
        """End a failed call, and empty the arrays that outlive it. Their views are out of reach."""
        self._context = 0
        for loan, _, _ in self._loans:
            if (array := loan()) is not None:
                array.__setstate__((1, (0,), array.dtype, False, b""))  # type: ignore[arg-type]

    def _input(self, index: int) -> Array | None:
        node, index = self._node, checked_index(index, self.input_count, "input")
        if index in node.plain_inputs:
            return self.input(index)
        if (dtype := node.inputs[index]) is None:
            return None
        stored = node.stored_as("Input", index, dtype)
        array = _entry.input(self._context, index, stored).astype(dtype)
        array.setflags(write=node.copy)
        return array

    def _output(self, index: int, shape: Any) -> Array:
        node, index = self._node, checked_index(index, self.output_count, "output")
        dtype, shape = node.outputs[index], _checked_shape(shape)
        if index in node.plain_outputs and dtype is not STRING:
            return self.output(index, shape)
        if index not in node.wanted:
            return _tensors.blank(dtype, shape)
        staged = self._staged = self._staged or {}
        if index not in staged:
            staged[index] = _tensors.blank(dtype, shape)
        elif staged[index].shape != shape:
            raise ValueError(
                f"output {index} already has the shape {staged[index].shape}; got {shape}"
            )
        return staged[index]

    def _set_output(self, index: int, value: object) -> None:
        index = checked_index(index, self.output_count, "output")
        array = _tensors.as_output(value, self._node.outputs[index], index)
        if self._staged and index in self._staged:
            self._output(index, array.shape)[...] = array
        elif index in self._node.wanted:
            self._store(index, array)

    def _finish(self) -> None:
        for index, array in (self._staged or {}).items():
            self._store(index, _tensors.as_output(array, self._node.outputs[index], index))
        if self._set != self._node.wanted:
            raise RuntimeError(f"output {min(self._node.wanted - self._set)} was left unset")
        self._context = 0
        for loan, side, index in self._loans:
            if loan() is not None and _is_kept(loan):
                raise BufferError(
                    f"a view of {side} {index} was kept past compute, but its memory is the "
                    "runtime's. Keep a .copy() instead; or, if a debugger or a log holds it, "
                    "declare the operator with copy=True"
                )

    def _store(self, index: int, array: Array) -> None:
        stored = self._node.stored_as("Output", index, self._node.outputs[index])
        _entry.store(self._context, index, stored, array.shape, array)
        self._set.add(index)

    def _check_open(self) -> None:
        if not self._context:
            raise sb.ClosedError(
                "this KernelContext was lent to a call of compute that has returned"
            )


def _checked_shape(shape: Any) -> tuple[int, ...]:
    try:
        sizes = tuple(map(operator.index, shape))
    except TypeError:
        try:
            sizes = (operator.index(shape),)
        except TypeError:
            raise TypeError(f"a shape is an int or a sequence of ints; got {shape!r}") from None
    if len(sizes) > 64 or not all(0 <= size < 2**63 for size in sizes):
        raise ValueError(f"a shape has at most 64 sizes, each from 0 to 2**63 - 1; got {sizes}")
    return sizes


def _is_kept(loan: ref[Array]) -> bool:
    """Whether a view is really in use, and not just waiting to be dropped."""
    # Garbage in a cycle can hold one.
    for generation in range(3):
        gc.collect(generation)
        if loan() is None:
            return False
    # So can a pool's worker, which reports its result before it lets go of its arguments. On a busy
    # machine it may not run again for a while, so it gets two seconds in all.
    if threading.active_count() > 1:
        for step in range(11):
            time.sleep(0.001 * 2**step)
            if loan() is None:
                return False
    # The collections above did nothing if another thread was in one at the time.
    gc.collect()
    return loan() is not None
