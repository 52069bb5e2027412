"""The codecs of C's numbers."""

from structbind._codecs.codec import Codec, integer_kind
from structbind._layout.ctype import Rank, Scalar

_KINDS = {
    "bool": "bool",
    "half": "float16",
    "float": "float32",
    "double": "float64",
    "long double": "long double",
    "complex float": "complex64",
    "complex double": "complex128",
}

# The name in Python and in C, the rank, and whether it is signed; None leaves that to the target.
_TABLE: list[tuple[str, str, Rank, bool | None]] = [
    ("int8", "int8_t", "char", True),
    ("int16", "int16_t", "short", True),
    ("int32", "int32_t", "int", True),
    ("int64", "int64_t", "long long", True),
    ("uint8", "uint8_t", "char", False),
    ("uint16", "uint16_t", "short", False),
    ("uint32", "uint32_t", "int", False),
    ("uint64", "uint64_t", "long long", False),
    ("c_char", "char", "char", None),
    ("c_schar", "signed char", "char", True),
    ("c_uchar", "unsigned char", "char", False),
    ("c_short", "short", "short", True),
    ("c_ushort", "unsigned short", "short", False),
    ("c_int", "int", "int", True),
    ("c_uint", "unsigned int", "int", False),
    ("c_long", "long", "long", True),
    ("c_ulong", "unsigned long", "long", False),
    ("c_longlong", "long long", "long long", True),
    ("c_ulonglong", "unsigned long long", "long long", False),
    ("size_t", "size_t", "pointer", False),
    ("ssize_t", "ssize_t", "pointer", True),
    ("ptrdiff_t", "ptrdiff_t", "pointer", True),
    ("intptr_t", "intptr_t", "pointer", True),
    ("uintptr_t", "uintptr_t", "pointer", False),
    ("wchar_t", "wchar_t", "wchar_t", None),
    ("c_bool", "bool", "bool", False),
    ("float16", "_Float16", "half", True),
    ("float32", "float", "float", True),
    ("float64", "double", "double", True),
    ("c_longdouble", "long double", "long double", True),
    ("complex64", "float _Complex", "complex float", True),
    ("complex128", "double _Complex", "complex double", True),
]


class ScalarCodec(Codec):
    __slots__ = ()

    def __init__(self, name: str, ctype: Scalar) -> None:
        super().__init__(_KINDS.get(ctype.rank) or integer_kind(ctype), ctype, name)

    def __reduce__(self) -> tuple[object, ...]:
        return _named, (self.name,)


SCALARS: dict[str, Codec] = {
    name: ScalarCodec(name, Scalar(c_name, rank, signed)) for name, c_name, rank, signed in _TABLE
}

# Annotated[float16, uint16]. Python reads a float, and C sees an integer.
HALF_IN_UINT16 = SCALARS["float16 in uint16"] = ScalarCodec(
    "float16 in uint16", Scalar("uint16_t", "half", True, passed_as_integer=True)
)

# The codec of each public alias, such as sb.int32, by the alias's id. The aliases are never
# collected, so their ids are never reused, and an id is much cheaper to hash than an alias.
BY_ALIAS_ID: dict[int, Codec] = {}


def _named(name: str) -> Codec:
    return SCALARS[name]


# Stored pickles look for the function there, and that module imports it.
_named.__module__ = "structbind._types.scalars"
