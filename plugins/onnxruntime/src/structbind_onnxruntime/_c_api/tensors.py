"""The runtime's tensors as numpy arrays. This is the only module that imports numpy."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Any, TypeAlias

from structbind_onnxruntime import _entry
from structbind_onnxruntime._c_api.declarations import BFLOAT16
from structbind_onnxruntime._c_api.prototypes import ShapeInfo, Value
from structbind_onnxruntime._c_api.runtime import api, require

if TYPE_CHECKING:
    import numpy as np
else:
    np = require("numpy")

Array: TypeAlias = "np.ndarray[Any, np.dtype[Any]]"
DType: TypeAlias = "np.dtype[Any]"
Shape: TypeAlias = tuple[int | str | None, ...]

STRING = np.dtype(object)
# ONNXTensorElementDataType, from 1. bfloat16 is not numpy's own, and no tensor is complex.
_NAMES = "float32 uint8 int8 uint16 int16 int32 int64 object bool float16 float64 uint32 uint64"
DTYPES: dict[int, DType] = {code: np.dtype(name) for code, name in enumerate(_NAMES.split(), 1)}
CODES = {dtype: code for code, dtype in DTYPES.items()}

_OLD_PROMOTION = np.__version__.startswith("1.")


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


def symbolic_shape(tensor: ShapeInfo) -> Shape:
    """Each dimension as a size, a symbol's name or None. An unknown rank gives no dimensions."""
    rank = api().rank(tensor)
    pairs = zip(api().sizes(tensor, rank), api().symbols(tensor, rank), strict=True)
    return tuple(size if size >= 0 else symbol or None for size, symbol in pairs)


def copy(value: Value) -> Array:
    """A tensor's content in memory that Python owns."""
    return _entry.view(value.address, dtype_of(api().element_type(api().shape_info(value)))).copy()


def blank(dtype: DType, shape: tuple[int, ...]) -> Array:
    """An output in memory that Python owns."""
    return np.full(shape, "", STRING) if dtype is STRING else np.zeros(shape, dtype)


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
