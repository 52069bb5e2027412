"""C's numbers, as aliases of int, float and bool that carry their codec."""

from typing import Annotated

from structbind import _native
from structbind._layout.ctype import Rank, Scalar
from structbind._types.codecs import Codec, integer_kind

_KINDS = {
    "bool": "bool",
    "half": "float16",
    "float": "float32",
    "double": "float64",
    "long double": "long double",
}

SCALARS: dict[str, Codec] = {}

# The aliases never die, so their ids stand for them, and are much cheaper to hash.
BY_ALIAS_ID: dict[int, Codec] = {}


class ScalarCodec(Codec):
    __slots__ = ()

    def __reduce__(self) -> tuple[object, ...]:
        return _named, (self.name,)


def _named(name: str) -> Codec:
    return SCALARS[name]


def _scalar(name: str, c_name: str, rank: Rank, signed: bool | None) -> Codec:
    ctype = Scalar(c_name, rank, signed)
    SCALARS[name] = ScalarCodec(_KINDS.get(rank) or integer_kind(ctype), ctype, name)
    return SCALARS[name]


int8 = Annotated[int, _scalar("int8", "int8_t", "char", True)]
int16 = Annotated[int, _scalar("int16", "int16_t", "short", True)]
int32 = Annotated[int, _scalar("int32", "int32_t", "int", True)]
int64 = Annotated[int, _scalar("int64", "int64_t", "long long", True)]
uint8 = Annotated[int, _scalar("uint8", "uint8_t", "char", False)]
uint16 = Annotated[int, _scalar("uint16", "uint16_t", "short", False)]
uint32 = Annotated[int, _scalar("uint32", "uint32_t", "int", False)]
uint64 = Annotated[int, _scalar("uint64", "uint64_t", "long long", False)]
c_char = Annotated[int, _scalar("c_char", "char", "char", None)]
c_schar = Annotated[int, _scalar("c_schar", "signed char", "char", True)]
c_uchar = Annotated[int, _scalar("c_uchar", "unsigned char", "char", False)]
c_short = Annotated[int, _scalar("c_short", "short", "short", True)]
c_ushort = Annotated[int, _scalar("c_ushort", "unsigned short", "short", False)]
c_int = Annotated[int, _scalar("c_int", "int", "int", True)]
c_uint = Annotated[int, _scalar("c_uint", "unsigned int", "int", False)]
c_long = Annotated[int, _scalar("c_long", "long", "long", True)]
c_ulong = Annotated[int, _scalar("c_ulong", "unsigned long", "long", False)]
c_longlong = Annotated[int, _scalar("c_longlong", "long long", "long long", True)]
c_ulonglong = Annotated[int, _scalar("c_ulonglong", "unsigned long long", "long long", False)]
size_t = Annotated[int, _scalar("size_t", "size_t", "pointer", False)]
ssize_t = Annotated[int, _scalar("ssize_t", "ssize_t", "pointer", True)]
ptrdiff_t = Annotated[int, _scalar("ptrdiff_t", "ptrdiff_t", "pointer", True)]
intptr_t = Annotated[int, _scalar("intptr_t", "intptr_t", "pointer", True)]
uintptr_t = Annotated[int, _scalar("uintptr_t", "uintptr_t", "pointer", False)]
wchar_t = Annotated[int, _scalar("wchar_t", "wchar_t", "wchar_t", None)]
c_bool = Annotated[bool, _scalar("c_bool", "bool", "bool", False)]
float16 = Annotated[float, _scalar("float16", "_Float16", "half", True)]
float32 = Annotated[float, _scalar("float32", "float", "float", True)]
float64 = Annotated[float, _scalar("float64", "double", "double", True)]
c_longdouble = Annotated[float, _scalar("c_longdouble", "long double", "long double", True)]

for _name, _codec in SCALARS.items():
    BY_ALIAS_ID[id(globals()[_name])] = _codec
    _native.register_scalar(id(globals()[_name]), _codec)
