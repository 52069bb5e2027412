"""A type as the buffer protocol and numpy describe it.

Neither has bitfields, so those have no name. The fields of a buffer format cannot overlap, so there
a member of a union is left out if an earlier one covers its start. Pointers are unsigned integers.

numpy copies a row field by field, and skips the gaps. So where a gap may hold data, as that of a
bitfield or of a union's other member, it is described as a field of raw bytes.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from structbind._codecs import provided
from structbind._codecs.kinds import ADDRESSES
from structbind._codecs.scalars import SCALARS
from structbind._errors import LayoutError
from structbind._layout.ctype import CType, Record, without_typedefs
from structbind._layout.targets import HOST

if TYPE_CHECKING:
    from structbind._codecs.codec import Codec
    from structbind._native import Field

_CODES = {
    "int8": "b",
    "int16": "h",
    "int32": "i",
    "int64": "q",
    "uint8": "B",
    "uint16": "H",
    "uint32": "I",
    "uint64": "Q",
    "float16": "e",
    "float32": "f",
    "float64": "d",
    "long double": "g",
    "complex64": "Zf",
    "complex128": "Zd",
    "bool": "?",
    "void": "B",
}
# Where a long has 64 bits, numpy's int64 has the code of a long.
_NATIVE_CODES = _CODES | ({"int64": "l", "uint64": "L"} if HOST.ranks["long"][0] == 8 else {})


def describe(codec: Codec) -> tuple[bytes, int, tuple[int, ...]]:
    """The format, item size and inner shape of a buffer of these."""
    item, shape = _unrolled(codec)
    return _format(item, "").encode(), item.size, shape


def number_kind(code: str, size: int) -> str | None:
    """The kind of codec for a buffer format that is one number in this machine's byte order."""
    code = code.lstrip("@=<")
    if code in ("u", "w") and size == HOST.ranks["wchar_t"][0]:
        return SCALARS["wchar_t"].kind
    for family, codes in (("int", "bhilqn"), ("uint", "BHILQN"), ("float", "efd")):
        if len(code) == 1 and code in codes:
            return f"{family}{8 * size}"
    return {"?": "bool", "g": "long double", "Zf": "complex64", "Zd": "complex128"}.get(code)


def import_numpy() -> Any:
    try:
        import numpy
    except ImportError:
        raise ImportError("this needs numpy; install it with: pip install numpy") from None
    return numpy


def numpy_dtype(codec: Codec, whole: bool = False) -> Any:
    """`whole` says that the type lies in a union, so that even its padding may hold data."""
    numpy = import_numpy()
    item, shape = _unrolled(codec)
    if item.kind == "opaque":
        raise LayoutError(f"{codec} is opaque, so it has no dtype")
    if item.kind == "struct":
        parts = _parts(item, _shown(item), whole)
        description: Any = {
            "names": [name for name, *_ in parts],
            "formats": [
                numpy_dtype(field.codec, _is_whole(item, field, whole)) if field else f"V{size}"
                for _, _, size, field in parts
            ],
            "offsets": [offset for _, offset, *_ in parts],
            "itemsize": item.size,
        }
    else:
        # The buffer protocol's codes are numpy's too, except those of complex numbers.
        code = _format(item, "").replace("Zf", "F").replace("Zd", "D")
        description = f"S{item.size}" if item.kind in ("text", "bytes") else code
    return numpy.dtype((description, shape) if shape else description)


def is_dtype_of(dtype: Any, codec: Codec) -> bool:
    """Whether a dtype is `sb.dtype` of this type, or what numpy reads from its buffer format."""
    if dtype == numpy_dtype(codec).base:
        return True
    item = _unrolled(codec)[0]
    if dtype.names is None or item.kind != "struct" or dtype.itemsize != item.size:
        return False
    # The two differ for a type that has a union in it.
    return bool(dtype == import_numpy().asarray(provided.pointer_class(item)(0)).dtype)


def _unrolled(codec: Codec) -> tuple[Codec, tuple[int, ...]]:
    """The item under any arrays and enums, and the arrays' shape. A vector of 3 has 4 items."""
    shape = []
    while codec.kind in ("array", "enum"):
        if codec.kind == "array":
            shape.append(codec.size // codec.element.size if codec.element.size else 0)
        codec = codec.element
    return codec, tuple(shape)


def _shown(struct: Codec) -> list[Field]:
    return [f for f in struct.fields if f.codec.size and _unrolled(f.codec)[0].kind != "bits"]


def _is_whole(struct: Any, field: Field, whole: bool) -> bool:
    return whole or field.name in struct.overlapping


def _hides_data(ctype: CType) -> bool:
    """Whether a record has a bitfield, or room for members that are left undeclared."""
    record = without_typedefs(ctype)
    if not isinstance(record, Record):
        return True
    return any(
        member.bits if member.bits is not None else member.anonymous and _hides_data(member.type)
        for member in record.members
    )


def _parts(
    struct: Any, fields: list[Field], whole: bool
) -> list[tuple[str, int, int, Field | None]]:
    """The name, offset and size of these fields, and of the gaps that must be copied with them."""
    names_gaps = whole or struct.overlapping or _hides_data(struct.ctype)
    taken = {field.name for field in struct.fields}
    parts: list[tuple[str, int, int, Field | None]] = []
    end = 0
    for field in [*fields, None]:
        start = field.offset if field else struct.size
        if names_gaps and start > end:
            name = f"_bytes{end}"
            while name in taken:
                name += "_"
            parts.append((name, end, start - end, None))
        if field:
            parts.append((field.name, start, field.codec.size, field))
            end = max(end, start + field.codec.size)
    return parts


def _format(item: Codec, prefix: str, whole: bool = False) -> str:
    """`prefix` is "^" inside a struct, which turns off the reader's own alignment."""
    if item.kind == "struct":
        return f"^T{{{_members(item, whole)}}}"
    if item.kind == "swapped":
        return ">" + _CODES[item.element.kind]
    if item.kind in ("text", "bytes"):
        return f"{prefix}{item.size}s"
    return prefix + _NATIVE_CODES[f"uint{8 * item.size}" if item.kind in ADDRESSES else item.kind]


def _members(struct: Codec, whole: bool) -> str:
    apart: list[Field] = []
    for field in _shown(struct):
        if not apart or field.offset >= apart[-1].offset + apart[-1].codec.size:
            apart.append(field)
    pieces = []
    end = 0
    for name, offset, size, member in _parts(struct, apart, whole):
        code = _padding(size)
        if member:
            item, shape = _unrolled(member.codec)
            bounds = f"({','.join(map(str, shape))})" if shape else ""
            code = bounds + _format(item, "^", _is_whole(struct, member, whole))
        pieces += [_padding(offset - end), f"{code}:{name}:"]
        end = offset + size
    return "".join(pieces) + _padding(struct.size - end)


def _padding(size: int) -> str:
    return f"^{size}x" if size else ""
