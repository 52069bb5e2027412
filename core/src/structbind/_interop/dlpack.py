"""DLPack, by which array libraries such as torch and jax share memory. Only the CPU's passes."""

from __future__ import annotations

import copy as copying
from typing import Any

from structbind import _native
from structbind._codecs.kinds import innermost, without_enum

CPU = 1
# The CPU's own memory, and what CUDA and ROCm have pinned of it.
_HOST_DEVICES = CPU, 3, 11
_CODES = {"int": 0, "uint": 1, "float": 2, "bfloat": 4, "complex": 5, "bool": 6}


def export(
    span: _native.Span[Any],
    stream: object,
    max_version: tuple[int, int] | None,
    device: tuple[int, int] | None,
    copy: bool | None,
) -> object:
    """A capsule that holds the memory as a memoryview does."""
    codec = _native.codec_of_view(span)
    kind = without_enum(innermost(codec.element)).kind
    code = _CODES.get("uint" if kind == "void" else kind.rstrip("0123456789"))
    if code is None:
        raise BufferError(
            f"DLPack has no type for the elements of {codec}; export a column of numbers, or "
            "sb.VoidPtr.wrap(...) for the bytes"
        )
    if stream is not None or tuple(device or (CPU, 0)) != (CPU, 0):
        raise BufferError(f"{codec} is in the CPU's memory, so it has no other device or stream")
    memory = memoryview(copying.copy(span) if copy else span)
    versioned = max_version is not None and max_version[0] >= 1
    if memory.readonly and not versioned:
        raise BufferError(f"{codec} is in read-only memory, which needs DLPack 1.0 or later")
    if any(stride % memory.itemsize for stride in memory.strides or ()):
        raise BufferError(f"DLPack cannot step through this {codec} in whole elements; copy it")
    return _native.give_tensor(memory, code, versioned, bool(copy))


class Taken:
    """Another library's tensor. `memory` exports its bytes, and `kind` is that of a codec."""

    def __init__(self, source: Any, label: object) -> None:
        if hasattr(source, "__dlpack_device__"):
            _check_device(source.__dlpack_device__()[0], label)
        try:
            capsule = source.__dlpack__(max_version=(1, 0), copy=False)
        except TypeError:
            # Before DLPack 1.0 the method had neither keyword.
            capsule = source.__dlpack__()
        self.memory = _native.Tensor(capsule)
        device, code, bits, lanes, shape, strides = self.memory.describe()
        _check_device(device, label)
        family = {number: name for name, number in _CODES.items()}.get(code, f"type {code} of ")
        self.kind = family if family == "bool" else f"{family}{bits}"
        if bits % 8:
            raise TypeError(
                f"{label} takes elements of whole bytes; got {bits} bits in {lanes} lanes"
            )
        self.in_c_order = _is_dense(shape[::-1], strides[::-1])
        self.in_fortran_order = _is_dense(shape, strides)


def _check_device(device: int, label: object) -> None:
    if device not in _HOST_DEVICES:
        raise BufferError(
            f"{label} takes the CPU's memory; got a tensor on DLPack's device type {int(device)}"
        )


def _is_dense(shape: tuple[int, ...], strides: tuple[int, ...]) -> bool:
    """Whether there are no gaps, with the first dimension innermost. No strides means no gaps."""
    size = 1
    for length, stride in zip(shape, strides, strict=False):
        if length > 1 and stride != size:
            return 0 in shape
        size *= length
    return True
