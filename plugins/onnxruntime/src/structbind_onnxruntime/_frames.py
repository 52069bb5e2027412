"""One call of `compute`: lending its tensors, and taking them back."""

from __future__ import annotations

import gc
import operator
import time
from typing import Any
from weakref import ref

import structbind as sb
from structbind_onnxruntime import _entry, _tensors
from structbind_onnxruntime._context import KernelContext
from structbind_onnxruntime._kernel_info import KernelInfo
from structbind_onnxruntime._prototypes import Context, Int64s, Value
from structbind_onnxruntime._runtime import Lease, checked_index, current_api
from structbind_onnxruntime._signature import Signature, fixed_count
from structbind_onnxruntime._tensors import DTYPES, STRING, Array, DType

_ENDED = "this KernelContext was lent to a call of compute that has returned"


class Node:
    """What every call shares. An omitted input has no dtype; an omitted output is not `wanted`."""

    def __init__(self, signature: Signature, info: KernelInfo) -> None:
        # A node may leave its last optional inputs and outputs off its lists altogether.
        self.inputs = [info.input_type(index) for index in range(info.input_count)]
        self.inputs += [None] * (fixed_count(signature.inputs) - len(self.inputs))
        ports = signature.outputs
        count = max(info.output_count, fixed_count(ports))
        self.outputs = [DTYPES[ports[min(index, len(ports) - 1)].code] for index in range(count)]
        self.wanted = {index for index in range(info.output_count) if info.output_name(index)}
        self.numeric_inputs = _numeric(dict(enumerate(self.inputs)))
        self.numeric_outputs = _numeric({index: self.outputs[index] for index in self.wanted})
        self.has_strings = any(dtype is STRING for dtype in self.inputs + self.outputs)


def _numeric(dtypes: dict[int, DType | None]) -> dict[int, DType]:
    return {i: dtype for i, dtype in dtypes.items() if dtype is not None and dtype is not STRING}


class Frame(KernelContext):
    """The real context. Numeric tensors take a short way, and every other case a checked one.

    A view made from a lent array keeps it alive, so a weak reference shows whether any is left.
    """

    __slots__ = ("_context", "_lease", "_loans", "_node", "_set", "_strings")

    def __init__(self, node: Node, context: int) -> None:
        self._node = node
        self._context = context  # 0 once the call has returned.
        self._loans: list[tuple[ref[Array], str, int]] = []
        self._set: set[int] = set()
        if node.has_strings:
            self._lease = Lease(current_api())
            self._strings: dict[int, tuple[Value, Array]] = {}

    @property
    def input_count(self) -> int:
        self._check_open()
        return len(self._node.inputs)

    @property
    def output_count(self) -> int:
        self._check_open()
        return len(self._node.outputs)

    def input(self, index: int) -> Array | None:
        dtype = self._node.numeric_inputs.get(index)
        if dtype is None or not self._context:
            return self._other_input(checked_index(index, self.input_count, "input"))
        array = _entry.input(self._context, index, dtype)
        self._loans.append((ref(array), "input", index))
        return array

    def output(self, index: int, shape: Any) -> Array:
        dtype = self._node.numeric_outputs.get(index)
        if dtype is None or not self._context:
            return self._other_output(checked_index(index, self.output_count, "output"), shape)
        array = _entry.output(self._context, index, dtype, shape)
        if array is None:
            return self.output(index, _checked_shape(shape))
        self._loans.append((ref(array), "output", index))
        self._set.add(index)
        return array

    def set_output(self, index: int, value: object) -> None:
        index = checked_index(index, self.output_count, "output")
        array = _tensors.as_output(value, self._node.outputs[index], f"output {index}")
        self.output(index, array.shape)[...] = array

    def finish(self) -> None:
        """Complete the outputs once `compute` has returned, and see that it kept no view."""
        node = self._node
        if self._set != node.wanted:
            raise RuntimeError(f"output {min(node.wanted - self._set)} was left unset")
        if node.has_strings:
            for index, (value, strings) in self._strings.items():
                _tensors.write_strings(self._lease, value, strings, f"output {index}")
            self._lease.ended = _ENDED
        self._context = 0
        for loan, side, index in self._loans:
            if loan() is not None and _is_kept(loan):
                raise BufferError(
                    f"a view of {side} {index} was kept past compute, but its memory is the "
                    "runtime's; keep a .copy() instead"
                )

    def abandon(self) -> None:
        """End a failed call, and empty the arrays that outlive it. Their views are out of reach."""
        self._context = 0
        if self._node.has_strings:
            self._lease.ended = _ENDED
        for loan, _, _ in self._loans:
            if (array := loan()) is not None:
                array.__setstate__((1, (0,), array.dtype, False, b""))  # type: ignore[arg-type]

    def _check_open(self) -> None:
        if not self._context:
            raise sb.ClosedError(_ENDED)

    def _other_input(self, index: int) -> Array | None:
        dtype = self._node.inputs[index]
        if dtype is not STRING:
            return None if dtype is None else self.input(index)
        array = _tensors.copy(self._lease, self._value("KernelContext_GetInput", index))
        array.setflags(write=False)
        return array

    def _other_output(self, index: int, shape: Any) -> Array:
        dtype, shape = self._node.outputs[index], _checked_shape(shape)
        if index not in self._node.wanted:
            return _tensors.blank(dtype, shape)
        if dtype is not STRING:
            return self.output(index, shape)
        value = self._value("KernelContext_GetOutput", index, Int64s(shape), len(shape))
        _, array = self._strings.setdefault(index, (value, _tensors.blank(dtype, shape)))
        self._set.add(index)
        return array

    def _value(self, function: str, *arguments: object) -> Any:
        lease, context = self._lease, Context.from_address(self._context)
        return lease.get(sb.Pointer[Value], getattr(lease.api, function), context, *arguments)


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
    # So can a pool's worker, which reports its result before it lets go of its arguments.
    for _ in range(20):
        time.sleep(0.005)
        if loan() is None:
            return False
    # A collection does nothing while another thread is in one.
    gc.collect()
    return loan() is not None
