"""The runtime's tensors as numpy arrays. This is the only module that imports numpy."""

from __future__ import annotations

from itertools import pairwise
from math import prod
from typing import TYPE_CHECKING, Any, TypeAlias

import structbind as sb
from structbind_onnxruntime._prototypes import Bytes, Int64s, Ints, ShapeInfo, Sizes, Value
from structbind_onnxruntime._runtime import Lease, require

if TYPE_CHECKING:
    import numpy as np
else:
    np = require("numpy")

Array: TypeAlias = "np.ndarray[Any, np.dtype[Any]]"
DType: TypeAlias = "np.dtype[Any]"

STRING = np.dtype(object)
# By ONNXTensorElementDataType. The runtime has no tensors of its two complex types.
DTYPES: dict[int, DType] = {
    1: np.dtype("float32"),
    2: np.dtype("uint8"),
    3: np.dtype("int8"),
    4: np.dtype("uint16"),
    5: np.dtype("int16"),
    6: np.dtype("int32"),
    7: np.dtype("int64"),
    8: STRING,
    9: np.dtype("bool"),
    10: np.dtype("float16"),
    11: np.dtype("float64"),
    12: np.dtype("uint32"),
    13: np.dtype("uint64"),
}
CODES = {dtype: code for code, dtype in DTYPES.items()}

_BytesOut = sb.Pointer[Bytes]


def spell(dtype: DType) -> str:
    return "str" if dtype == STRING else str(dtype)


def code_of(declared: Any) -> int:
    """The runtime's number for anything that numpy takes as a dtype."""
    try:
        # numpy would read None as float64, and any class as object.
        dtype = None if declared is None else np.dtype(declared)
    except (TypeError, ValueError):
        dtype = None
    if dtype == STRING and isinstance(declared, type) and declared not in (object, np.object_):
        dtype = None
    if dtype is not None and dtype.kind in "UT":
        dtype = STRING
    if dtype not in CODES:
        raise TypeError(f"a tensor holds one of {', '.join(map(spell, CODES))}; got {declared!r}")
    return CODES[dtype]


def dtype_of(code: int) -> DType:
    if code not in DTYPES:
        raise TypeError(f"numpy has no dtype for ONNX element type {code}")
    return DTYPES[code]


def dimensions_of(lease: Lease, info: ShapeInfo) -> tuple[int, ...]:
    dimensions = Int64s(lease.get(Sizes, lease.api.GetDimensionsCount, info))
    lease.call(lease.api.GetDimensions, info, dimensions, len(dimensions))
    return tuple(dimensions)


def _describe(lease: Lease, value: Value) -> tuple[DType, tuple[int, ...]]:
    """The dtype and shape of a tensor."""
    api = lease.api
    info = lease.get(sb.Pointer[ShapeInfo], api.GetTensorTypeAndShape, value)
    try:
        return dtype_of(lease.get(Ints, api.GetTensorElementType, info)), dimensions_of(lease, info)
    finally:
        api.ReleaseTensorTypeAndShapeInfo(info)


def copy(lease: Lease, value: Value) -> Array:
    """A tensor's content in memory that Python owns."""
    dtype, shape = _describe(lease, value)
    if dtype == STRING:
        return _read_strings(lease, value, shape)
    array = np.empty(shape, dtype)
    if array.size:
        data = lease.get(_BytesOut, lease.api.GetTensorMutableData, value).sized(array.nbytes)
        target = array.data.cast("B")
        lease.call(target.__setitem__, slice(None), memoryview(data))
    return array


def _read_strings(lease: Lease, value: Value, shape: tuple[int, ...]) -> Array:
    strings = np.empty(prod(shape), STRING)
    if strings.size:
        size = lease.get(Sizes, lease.api.GetStringTensorDataLength, value)
        text, starts = bytearray(size), Sizes(strings.size)
        lease.call(lease.api.GetStringTensorContent, value, text, size, starts, strings.size)
        spans = pairwise([*starts, size])
        strings[:] = [text[start:end].decode(errors="surrogateescape") for start, end in spans]
    return strings.reshape(shape)


def write_strings(lease: Lease, value: Value, strings: Array, label: str) -> None:
    # FillStringTensor would cut each string at its first NUL.
    resize = lease.api.GetResizedStringTensorElementBuffer
    for index, string in enumerate(strings.flat):
        if not isinstance(string, str):
            raise TypeError(f"{label} holds str; element {index} is {type(string).__name__}")
        if text := string.encode(errors="surrogateescape"):
            buffer = lease.get(_BytesOut, resize, value, index, len(text))
            lease.call(memoryview(buffer.sized(len(text))).__setitem__, slice(None), text)


def blank(dtype: DType, shape: tuple[int, ...]) -> Array:
    """An output in memory that Python owns."""
    return np.full(shape, "", STRING) if dtype == STRING else np.empty(shape, dtype)


def as_output(value: object, dtype: DType, label: str) -> Array:
    """`value` as an array, which must already have the output's dtype."""
    # A detour through numpy's own string type would drop trailing NULs.
    array = np.asarray(value, STRING if dtype == STRING else None)
    if array.dtype != dtype:
        raise TypeError(
            f"{label} is declared as {dtype}; got {array.dtype}. Convert it with astype"
        )
    return array
