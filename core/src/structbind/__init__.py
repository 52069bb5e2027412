"""Safe, typed, fast access to C memory and C libraries."""

from typing import TYPE_CHECKING

from structbind import _reimport as _reimport

# isort: split
from structbind import _habits
from structbind import _interop as _interop
from structbind._codecs.scalars import SCALARS as _SCALARS
from structbind._declare.markers import (
    ZERO,
    Align,
    Anonymous,
    Bits,
    Borrowed,
    ByteOrder,
    CEnum,
    Const,
    Consumed,
    Ends,
    Fails,
    Flexible,
    Kept,
    Length,
    Name,
    NotNull,
    Owned,
    Packed,
    Recorded,
)
from structbind._errors import (
    AmbiguousTypeError,
    CallError,
    ClosedError,
    Error,
    LayoutError,
    LibraryNotFoundError,
    NullPointerError,
    PluginError,
    SymbolNotFoundError,
    UnknownTypeError,
)
from structbind._native import Id, check_errno, get_errno, get_last_error, set_errno, set_last_error
from structbind._types.array import Array
from structbind._types.pointer import CString, Mut, Pointer, Ref, VoidPtr, WString

if TYPE_CHECKING:
    from structbind import memory
    from structbind._calls.ctypes_functions import as_ctypes
    from structbind._calls.forms import calls
    from structbind._calls.function import Function, VarArgs
    from structbind._calls.handle import Handle
    from structbind._calls.library import Library
    from structbind._calls.vectorize import vectorize
    from structbind._layout.description import Description
    from structbind._layout.report import Field, Layout
    from structbind._plugins import Headers, PluginInfo, Registry, Sizeof, hookimpl, registry
    from structbind._queries import alignof, describe, layout, offsetof, sizeof
    from structbind._registry import TypeInfo
    from structbind._types.buffer import StructBuffer
    from structbind._types.opaque import Opaque
    from structbind._types.operations import addressof, allocate, asdict, close, dtype, pointer
    from structbind._types.scalars import (
        c_bool,
        c_char,
        c_int,
        c_long,
        c_longdouble,
        c_longlong,
        c_schar,
        c_short,
        c_uchar,
        c_uint,
        c_ulong,
        c_ulonglong,
        c_ushort,
        complex64,
        complex128,
        float16,
        float32,
        float64,
        int8,
        int16,
        int32,
        int64,
        intptr_t,
        ptrdiff_t,
        size_t,
        ssize_t,
        uint8,
        uint16,
        uint32,
        uint64,
        uintptr_t,
        wchar_t,
    )
    from structbind._types.struct import Struct, Union
    from structbind._types.vector import Vector

__version__ = "0.2.0"

__all__ = [
    "ZERO",
    "Align",
    "AmbiguousTypeError",
    "Anonymous",
    "Array",
    "Bits",
    "Borrowed",
    "ByteOrder",
    "CEnum",
    "CString",
    "CallError",
    "ClosedError",
    "Const",
    "Consumed",
    "Description",
    "Ends",
    "Error",
    "Fails",
    "Field",
    "Flexible",
    "Function",
    "Handle",
    "Headers",
    "Id",
    "Kept",
    "Layout",
    "LayoutError",
    "Length",
    "Library",
    "LibraryNotFoundError",
    "Mut",
    "Name",
    "NotNull",
    "NullPointerError",
    "Opaque",
    "Owned",
    "Packed",
    "PluginError",
    "PluginInfo",
    "Pointer",
    "Recorded",
    "Ref",
    "Registry",
    "Sizeof",
    "Struct",
    "StructBuffer",
    "SymbolNotFoundError",
    "TypeInfo",
    "Union",
    "UnknownTypeError",
    "VarArgs",
    "Vector",
    "VoidPtr",
    "WString",
    "addressof",
    "alignof",
    "allocate",
    "as_ctypes",
    "asdict",
    "c_bool",
    "c_char",
    "c_int",
    "c_long",
    "c_longdouble",
    "c_longlong",
    "c_schar",
    "c_short",
    "c_uchar",
    "c_uint",
    "c_ulong",
    "c_ulonglong",
    "c_ushort",
    "calls",
    "check_errno",
    "close",
    "complex64",
    "complex128",
    "describe",
    "dtype",
    "float16",
    "float32",
    "float64",
    "get_errno",
    "get_last_error",
    "hookimpl",
    "int8",
    "int16",
    "int32",
    "int64",
    "intptr_t",
    "layout",
    "memory",
    "offsetof",
    "pointer",
    "ptrdiff_t",
    "registry",
    "set_errno",
    "set_last_error",
    "size_t",
    "sizeof",
    "ssize_t",
    "uint8",
    "uint16",
    "uint32",
    "uint64",
    "uintptr_t",
    "vectorize",
    "wchar_t",
]

# Few programs need all of these modules, so each is imported when one of its names is first used.
# A class among them sets its own `__module__`.
_LATE = {
    "_calls.ctypes_functions": ("as_ctypes",),
    "_calls.forms": ("calls",),
    "_calls.function": ("Function", "VarArgs"),
    "_calls.handle": ("Handle",),
    "_calls.library": ("Library",),
    "_calls.vectorize": ("vectorize",),
    "_layout.description": ("Description",),
    "_layout.report": ("Field", "Layout"),
    "_plugins": ("Headers", "PluginInfo", "Registry", "Sizeof", "hookimpl", "registry"),
    "_queries": ("alignof", "describe", "layout", "offsetof", "sizeof"),
    "_registry": ("TypeInfo",),
    "_types.buffer": ("StructBuffer",),
    "_types.opaque": ("Opaque",),
    "_types.operations": ("addressof", "allocate", "asdict", "close", "dtype", "pointer"),
    "_types.scalars": _SCALARS.keys() & __all__,
    "_types.struct": ("Struct", "Union"),
    "_types.vector": ("Vector",),
}

# Tracebacks, reprs and pickles name the public home, so private modules are free to move.
for _name in __all__:
    _public = globals().get(_name)
    if isinstance(_public, type) and _public.__module__.startswith("structbind._"):
        _public.__module__ = __name__

# A type checker must go on reporting a misspelt name.
if not TYPE_CHECKING:

    def __getattr__(name):
        # `importlib.import_module` would be one more import to wait for.
        if name == "memory":
            return __import__("structbind.memory", fromlist=["__all__"])
        for module, names in _LATE.items():
            if name in names:
                home = __import__(f"structbind.{module}", fromlist=[name])
                value = globals()[name] = getattr(home, name)
                return value
        raise AttributeError(_habits.missing_in_module(name, __all__))

    def __dir__():
        return sorted({*globals(), *__all__})


del TYPE_CHECKING
