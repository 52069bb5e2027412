"""The runtime's tensors as numpy arrays. This is the only module that imports numpy."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Any, TypeAlias

import structbind as sb
from structbind_onnxruntime import _entry
from structbind_onnxruntime._prototypes import Bytes, Int64s, Ints, ShapeInfo, Sizes, Strings, Value
from structbind_onnxruntime._runtime import Lease, require
from structbind_onnxruntime._signature import BFLOAT16

if TYPE_CHECKING:
    import numpy as np
else:
    np = require("numpy")

Array: TypeAlias = "np.ndarray[Any, np.dtype[Any]]"
DType: TypeAlias = "np.dtype[Any]"
Shape: TypeAlias = tuple[int | str | None, ...]

STRING = np.dtype(object)
# By ONNXTensorElementDataType. bfloat16 is not numpy's own, and the runtime has no complex tensors.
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

_OLD_PROMOTION = np.__version__.startswith("1.")
_BytesOut = sb.Pointer[Bytes]


def spell(dtype: DType) -> str:
    return "str" if dtype == STRING else str(dtype)


def code_of(declared: Any) -> int:
    """The runtime's number for anything that numpy takes as a dtype."""
    if isinstance(declared, str) and declared == "bfloat16":
        declared = dtype_of(BFLOAT16)
    try:
        # numpy would read None as float64, and any class as object.
        dtype = None if declared is None else np.dtype(declared)
    except (TypeError, ValueError):
        dtype = None
    if dtype == STRING and isinstance(declared, type) and declared not in (object, np.object_):
        dtype = None
    if dtype is not None and dtype.kind in "UT":
        dtype = STRING
    # numpy 1.26 takes None to be equal to float64.
    if dtype is not None:
        if dtype in CODES:
            return CODES[dtype]
        if sys.modules.get("ml_dtypes") and dtype == dtype_of(BFLOAT16):
            return BFLOAT16
    names = ", ".join(map(spell, CODES))
    raise TypeError(f"a tensor holds one of {names}, ml_dtypes.bfloat16; got {declared!r}")


def dtype_of(code: int) -> DType:
    if code == BFLOAT16:
        bfloat16: DType = np.dtype(require("ml_dtypes").bfloat16)
        return bfloat16
    if code not in DTYPES:
        raise TypeError(f"numpy has no dtype for ONNX element type {code}")
    return DTYPES[code]


def dimensions_of(lease: Lease, info: ShapeInfo) -> tuple[int, ...]:
    dimensions = Int64s(lease.get(Sizes, lease.api.GetDimensionsCount, info))
    lease.call(lease.api.GetDimensions, info, dimensions, len(dimensions))
    return tuple(dimensions)


def symbolic_shape(lease: Lease, info: ShapeInfo) -> Shape:
    """Each dimension as a size, a symbol's name or None. An unknown rank gives no dimensions."""
    sizes = dimensions_of(lease, info)
    symbols = Strings(len(sizes))
    lease.call(lease.api.GetSymbolicDimensions, info, symbols, len(sizes))
    pairs = zip(sizes, symbols, strict=True)
    return tuple(size if size >= 0 else symbol or None for size, symbol in pairs)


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
    array = np.empty(shape, dtype)
    if dtype == STRING:
        lease.call(_entry.read_strings, value.address, array)
    elif array.size:
        data = lease.get(_BytesOut, lease.api.GetTensorMutableData, value).sized(array.nbytes)
        target = array.reshape(-1).view(np.uint8).data
        lease.call(target.__setitem__, slice(None), memoryview(data))
    return array


def blank(dtype: DType, shape: tuple[int, ...]) -> Array:
    """An output in memory that Python owns."""
    return np.full(shape, "", STRING) if dtype == STRING else np.empty(shape, dtype)


def as_output(value: object, dtype: DType, index: int) -> Array:
    """`value` as an array, which must already have the output's dtype."""
    if dtype is STRING:
        # A detour through numpy's own string type would drop trailing NULs.
        return np.asarray(value, STRING)
    array = np.asarray(value)
    if array.dtype != dtype:
        if _is_promoted_scalar(array, dtype):
            return array.astype(dtype)
        raise TypeError(
            f"output {index} is declared as {dtype}; got {array.dtype}. Convert it with astype"
        )
    return array


def _is_promoted_scalar(array: Array, dtype: DType) -> bool:
    """Before numpy 2, `x * 2` has 64 bits if `x` is a scalar, and keeps its dtype otherwise."""
    if not _OLD_PROMOTION or array.ndim or array.itemsize != 8:
        return False
    if dtype.kind in "iu" and array.dtype.kind in "iu":
        return bool(np.iinfo(dtype).min <= array.item() <= np.iinfo(dtype).max)
    return dtype.kind == array.dtype.kind == "f"
