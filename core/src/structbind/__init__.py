"""Safe, typed, fast access to C memory and C libraries."""

from structbind import _reimport as _reimport
from structbind import memory
from structbind._calls.function import Function, VarArgs
from structbind._calls.handle import Handle
from structbind._calls.library import Library
from structbind._declare.markers import (
    ZERO,
    Align,
    Anonymous,
    Bits,
    ByteOrder,
    CEnum,
    Flexible,
    Kept,
    Length,
    Name,
    Owned,
    Packed,
)
from structbind._errors import (
    AmbiguousTypeError,
    ClosedError,
    Error,
    LayoutError,
    LibraryNotFoundError,
    NullPointerError,
    PluginError,
    SymbolNotFoundError,
    UnknownTypeError,
)
from structbind._layout.description import Description
from structbind._layout.report import Field, Layout
from structbind._native import check_errno, get_errno, get_last_error, set_errno, set_last_error
from structbind._plugins import Headers, PluginInfo, Registry, Sizeof, hookimpl, registry
from structbind._queries import alignof, describe, layout, offsetof, sizeof
from structbind._registry import TypeInfo
from structbind._types.array import Array
from structbind._types.buffer import StructBuffer
from structbind._types.opaque import Opaque
from structbind._types.operations import addressof, allocate, asdict, close, dtype, pointer
from structbind._types.pointer import CString, Mut, Pointer, Ref, VoidPtr, WString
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

__version__ = "0.1.0"

__all__ = [
    "ZERO",
    "Align",
    "AmbiguousTypeError",
    "Anonymous",
    "Array",
    "Bits",
    "ByteOrder",
    "CEnum",
    "CString",
    "ClosedError",
    "Description",
    "Error",
    "Field",
    "Flexible",
    "Function",
    "Handle",
    "Headers",
    "Kept",
    "Layout",
    "LayoutError",
    "Length",
    "Library",
    "LibraryNotFoundError",
    "Mut",
    "Name",
    "NullPointerError",
    "Opaque",
    "Owned",
    "Packed",
    "PluginError",
    "PluginInfo",
    "Pointer",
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
    "wchar_t",
]

# Tracebacks, reprs and pickles name the public home, so private modules are free to move.
for _name in __all__:
    _public = globals()[_name]
    if isinstance(_public, type) and _public.__module__.startswith("structbind._"):
        _public.__module__ = __name__
