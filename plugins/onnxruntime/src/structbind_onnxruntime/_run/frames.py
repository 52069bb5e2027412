"""One call of `compute`: lending its tensors, and taking them back."""

from __future__ import annotations

import gc
import operator
import threading
import time
from typing import Any, NamedTuple
from weakref import ref

import structbind as sb
from structbind_onnxruntime import _entry
from structbind_onnxruntime._c_api import tensors
from structbind_onnxruntime._c_api.declarations import FLOAT32
from structbind_onnxruntime._c_api.runtime import checked_index
from structbind_onnxruntime._c_api.tensors import STRING, Array, DType, dtype_of
from structbind_onnxruntime._declare.context import KernelContext
from structbind_onnxruntime._declare.signature import Signature, fixed_count, port_at
from structbind_onnxruntime._info.handles import Places
from structbind_onnxruntime._info.kernel_info import KernelInfo


class Tensor(NamedTuple):
    """An input or output that a node has. native/frame.c reads this and `Node` by position."""

    dtype: DType
    stored: DType  # The dtype in which the runtime holds it.
    is_lent: bool  # Whether the operator gets a view of the runtime's memory.


class Node(NamedTuple):
    """What every call for one node shares. The last two also count omitted tensors."""

    inputs: dict[int, Tensor]
    outputs: dict[int, Tensor]
    input_count: int
    output_dtypes: list[DType]


def describe(signature: Signature, info: KernelInfo, widened: Places, *, copy: bool) -> Node:
    def tensor(side: str, index: int, dtype: DType) -> Tensor:
        stored = dtype_of(FLOAT32) if (side, index) in widened else dtype
        return Tensor(dtype, stored, not copy and stored is dtype and dtype is not STRING)

    # A node may leave its last optional inputs and outputs off its lists altogether.
    count = max(info.output_count, fixed_count(signature.outputs))
    outputs = [dtype_of(port_at(signature.outputs, index).code) for index in range(count)]
    inputs = enumerate(map(info.input_type, range(info.input_count)))
    return Node(
        {i: tensor("Input", i, dtype) for i, dtype in inputs if dtype is not None},
        {
            i: tensor("Output", i, outputs[i])
            for i in range(info.output_count)
            if info.output_name(i)
        },
        max(info.input_count, fixed_count(signature.inputs)),
        outputs,
    )


class Frame(_entry.Frame, KernelContext):
    """The context of one call. Its base has the usual cases, and leaves the others to this class.

    A view made from a lent array keeps it alive, so a weak reference shows whether any is left.
    An output that cannot be lent is *staged* in Python's memory, and copied after `compute`.
    """

    __slots__ = ()

    @property
    def input_count(self) -> int:
        self._check_open()
        return self._node.input_count

    @property
    def output_count(self) -> int:
        self._check_open()
        return len(self._node.output_dtypes)

    def abandon(self) -> None:
        """End a failed call, and empty the arrays that outlive it. Their views are out of reach."""
        self.end()
        for loan, _, _ in self._loans:
            if (array := loan()) is not None:
                array.__setstate__((1, (0,), array.dtype, False, b""))  # type: ignore[arg-type]

    def _input(self, index: int) -> Array | None:
        index = checked_index(index, self.input_count, "input")
        return self.input(index) if index in self._node.inputs else None

    def _output(self, index: int, shape: Any, *, zeros: bool = True) -> Array:
        index, shape = checked_index(index, self.output_count, "output"), _checked_shape(shape)
        if index not in self._node.outputs:
            return tensors.blank(self._node.output_dtypes[index], shape)
        if (staged := self._staged.get(index)) is None:
            return self.output(index, shape, zeros=bool(zeros))
        if staged.shape != shape:
            raise ValueError(f"output {index} already has the shape {staged.shape}; got {shape}")
        return staged

    def _set_output(self, index: int, value: object) -> None:
        index = checked_index(index, self.output_count, "output")
        array = tensors.as_output(value, self._node.output_dtypes[index], index)
        if index in self._staged:
            self._output(index, array.shape)[...] = array
        elif index in self._node.outputs:
            self.set_output(index, array)

    def _finish(self) -> None:
        if unset := self._node.outputs.keys() - self._set:
            raise RuntimeError(f"output {min(unset)} was left unset")
        for loan, side, index in self._loans:
            if loan() is not None and _is_kept(loan):
                raise BufferError(
                    f"a view of {side} {index} was kept past compute, but its memory is the "
                    "runtime's. Keep a .copy() instead; or, if a debugger or a log holds it, "
                    "declare the operator without copy=False"
                )

    def _check_open(self) -> None:
        if not self._is_open:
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
