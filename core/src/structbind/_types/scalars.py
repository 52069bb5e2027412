"""C's numbers, as aliases of int, float, complex and bool that carry their codec."""

from typing import TYPE_CHECKING, Annotated

from structbind import _native
from structbind._codecs.scalars import BY_ALIAS_ID, SCALARS
from structbind._codecs.scalars import _named as _named  # Stored pickles look for it here.

if TYPE_CHECKING:
    int8 = Annotated[int, SCALARS["int8"]]
    int16 = Annotated[int, SCALARS["int16"]]
    int32 = Annotated[int, SCALARS["int32"]]
    int64 = Annotated[int, SCALARS["int64"]]
    uint8 = Annotated[int, SCALARS["uint8"]]
    uint16 = Annotated[int, SCALARS["uint16"]]
    uint32 = Annotated[int, SCALARS["uint32"]]
    uint64 = Annotated[int, SCALARS["uint64"]]
    c_char = Annotated[int, SCALARS["c_char"]]
    c_schar = Annotated[int, SCALARS["c_schar"]]
    c_uchar = Annotated[int, SCALARS["c_uchar"]]
    c_short = Annotated[int, SCALARS["c_short"]]
    c_ushort = Annotated[int, SCALARS["c_ushort"]]
    c_int = Annotated[int, SCALARS["c_int"]]
    c_uint = Annotated[int, SCALARS["c_uint"]]
    c_long = Annotated[int, SCALARS["c_long"]]
    c_ulong = Annotated[int, SCALARS["c_ulong"]]
    c_longlong = Annotated[int, SCALARS["c_longlong"]]
    c_ulonglong = Annotated[int, SCALARS["c_ulonglong"]]
    size_t = Annotated[int, SCALARS["size_t"]]
    ssize_t = Annotated[int, SCALARS["ssize_t"]]
    ptrdiff_t = Annotated[int, SCALARS["ptrdiff_t"]]
    intptr_t = Annotated[int, SCALARS["intptr_t"]]
    uintptr_t = Annotated[int, SCALARS["uintptr_t"]]
    wchar_t = Annotated[int, SCALARS["wchar_t"]]
    c_bool = Annotated[bool, SCALARS["c_bool"]]
    float16 = Annotated[float, SCALARS["float16"]]
    float32 = Annotated[float, SCALARS["float32"]]
    float64 = Annotated[float, SCALARS["float64"]]
    c_longdouble = Annotated[float, SCALARS["c_longdouble"]]
    complex64 = Annotated[complex, SCALARS["complex64"]]
    complex128 = Annotated[complex, SCALARS["complex128"]]

else:
    _READ_AS = {"int": int, "uint": int, "bool": bool, "complex": complex}

    def __getattr__(name):
        """Making an alias is slow, and most programs use only a few."""
        if name not in SCALARS:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        codec = SCALARS[name]
        alias = Annotated[_READ_AS.get(codec.kind.rstrip("0123456789"), float), codec]
        BY_ALIAS_ID[id(alias)] = codec
        _native.register_scalar(alias, codec)
        return globals().setdefault(name, alias)
