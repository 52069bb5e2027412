"""The C functions of ctypes, cffi and numba, which C can call with no Python in between."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from structbind._interop.foreign_types import CffiType, Comparison, CtypesType, ForeignType

if TYPE_CHECKING:
    from structbind._codecs.codec import Codec


def native_code(callback: Any, codec: Codec) -> tuple[int, bool] | None:
    """The address of such a function, and whether the GIL may be released while it runs.

    It gives None for any other callable, and raises TypeError if the signature is not `codec`'s.
    """
    found = _of_ctypes(_unwrapped(callback), codec) or _of_cffi(callback)
    if found is None:
        return None
    address, release_gil, parts = found
    if not Comparison().same_signature(codec, parts):
        result, *parameters = map(_spelled, parts)
        raise TypeError(
            f"{codec} cannot be made from a C function whose type is {result} "
            f"({', '.join(parameters)}); cast it with from_address(address, owner=function), or "
            "call it from a Python function"
        )
    return address, release_gil


def _unwrapped(callback: Any) -> Any:
    """What `numba.cfunc` makes has its code as a ctypes function."""
    numba = sys.modules.get("numba.core.ccallback")
    return callback.ctypes if numba and isinstance(callback, numba.CFunc) else callback


def _of_ctypes(function: Any, codec: Codec) -> tuple[int, bool, Sequence[ForeignType]] | None:
    ctypes = sys.modules.get("ctypes")
    if ctypes is None or not isinstance(function, ctypes._CFuncPtr):
        return None
    if function.argtypes is None and codec.parts()[1]:
        raise TypeError(
            f"{codec} cannot be made from a ctypes function that has no argtypes; set its argtypes "
            "and restype, or call it from a Python function"
        )
    parts = [CtypesType(each) for each in (function.restype, *(function.argtypes or ()))]
    address = ctypes.c_void_p.from_address(ctypes.addressof(function)).value or 0
    return address, not function._flags_ & ctypes._FUNCFLAG_PYTHONAPI, parts


def _of_cffi(function: Any) -> tuple[int, bool, Sequence[ForeignType]] | None:
    cffi = sys.modules.get("_cffi_backend")
    if cffi is None:
        return None
    # A module that cffi has compiled gives its functions as Python's built-in ones.
    library = getattr(function, "__self__", None)
    if type(library) is cffi.Lib:
        function = cffi.FFI().addressof(library, function.__name__)
    if not isinstance(function, cffi._CDataBase):
        return None
    ffi = cffi.FFI()
    theirs = CffiType(ffi, ffi.typeof(function))
    if theirs.kind != "function":
        raise TypeError(f"a cffi {theirs.raw.cname} is no function")
    return int(ffi.cast("uintptr_t", function)), True, theirs.parts()


def _spelled(theirs: ForeignType) -> str:
    raw = theirs.raw
    return "void" if raw is None else getattr(raw, "cname", None) or getattr(raw, "__name__", "?")
