"""A type as the buffer protocol and numpy describe it.

Neither has bitfields, so those are left out. The fields of a buffer format cannot overlap, so there
a member of a union is left out if an earlier one covers its start. Pointers are unsigned integers.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from structbind._codecs.codec import ADDRESSES, Codec
from structbind._codecs.scalars import SCALARS
from structbind._errors import LayoutError
from structbind._layout.targets import HOST

if TYPE_CHECKING:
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


def numpy_dtype(codec: Codec) -> Any:
    try:
        import numpy
    except ImportError:
        raise ImportError("a dtype needs numpy; install it with: pip install numpy") from None

    item, shape = _unrolled(codec)
    if item.kind == "opaque":
        raise LayoutError(f"{codec} is opaque, so it has no dtype")
    if item.kind == "struct":
        fields = _shown(item)
        description: Any = {
            "names": [field.name for field in fields],
            "formats": [numpy_dtype(field.codec) for field in fields],
            "offsets": [field.offset for field in fields],
            "itemsize": item.size,
        }
    else:
        # The buffer protocol's codes are numpy's too, except those of complex numbers.
        code = _format(item, "").replace("Zf", "F").replace("Zd", "D")
        description = f"S{item.size}" if item.kind in ("text", "bytes") else code
    return numpy.dtype((description, shape) if shape else description)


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


def _format(item: Codec, prefix: str) -> str:
    """`prefix` is "^" inside a struct, which turns off the reader's own alignment."""
    if item.kind == "struct":
        return f"^T{{{_members(item)}}}"
    if item.kind == "swapped":
        return ">" + _CODES[item.element.kind]
    if item.kind in ("text", "bytes"):
        return f"{prefix}{item.size}s"
    return prefix + _NATIVE_CODES[f"uint{8 * item.size}" if item.kind in ADDRESSES else item.kind]


def _members(struct: Codec) -> str:
    parts = []
    end = 0
    for field in _shown(struct):
        if field.offset < end:
            continue
        item, shape = _unrolled(field.codec)
        bounds = f"({','.join(map(str, shape))})" if shape else ""
        parts += [_padding(field.offset - end), f"{bounds}{_format(item, '^')}:{field.name}:"]
        end = field.offset + field.codec.size
    return "".join(parts) + _padding(struct.size - end)


def _padding(size: int) -> str:
    return f"^{size}x" if size else ""
