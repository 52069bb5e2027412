"""All of a struct's fields at once: for repr, ==, copy and asdict."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, TypeVar

from structbind import _native
from structbind._codecs import provided
from structbind._codecs.codec import UNKNOWN, VOID, innermost, without_enum
from structbind._codecs.scalars import SCALARS
from structbind._types.array import Array
from structbind._types.views import known_length, pointer_into

R = TypeVar("R", bound=_native.Struct)

_read = _native.Struct.__getattribute__


def items(struct: Any) -> Iterator[tuple[str, Any]]:
    """Each field's name and value.

    A string in a union may be another member's bits, so it is never followed: it is given as a
    pointer, and a struct or an array that holds one as its bytes.
    """
    codec: Any = _native.codec_of_view(struct)
    for field in codec.fields:
        if not field.codec.holds_strings or field.name not in codec.overlapping:
            yield field.name, _read(struct, field.name)
        elif field.codec.kind == "string":
            address = provided.pointer_class(VOID).__codec__
            yield field.name, pointer_into(struct, address, field.offset, 1)[0]
        else:
            yield field.name, _bytes_of(struct, field)


def comparable(struct: Any) -> list[object]:
    """What `==` compares: values, but the bytes of pointers and of a union's members."""
    codec: Any = _native.codec_of_view(struct)
    values: list[object] = []
    for field, (name, value) in zip(codec.fields, items(struct), strict=True):
        inner = innermost(field.codec)
        is_bitfield = without_enum(inner).kind == "bits"
        if inner.kind in ("function", "pointer") or (name in codec.overlapping and not is_bitfield):
            values.append(_bytes_of(struct, field))
        elif field is not codec.flexible or known_length(value) != UNKNOWN:
            values.append(value)
    return values


def plain(value: Any) -> Any:
    """Structs as dicts and arrays as lists, all the way down."""
    if isinstance(value, _native.Struct):
        return {name: plain(inner) for name, inner in items(value)}
    if isinstance(value, Array) and known_length(value) != UNKNOWN:
        return [plain(element) for element in value]
    return value


def flexible_count(struct: _native.Struct) -> int:
    """The elements in a struct's flexible array, as far as that is known."""
    flexible = _native.codec_of_view(struct).flexible
    return max(known_length(_read(struct, flexible.name)), 0) if flexible else 0


def own_bytes(struct: _native.Struct) -> _native.View:
    """A struct's memory, with its flexible array and nothing after it."""
    codec = _native.codec_of_view(struct)
    size = codec.size
    if codec.flexible:
        tail = flexible_count(struct) * codec.flexible.codec.element.size
        size = max(size, codec.flexible.offset + tail)
    return pointer_into(struct, SCALARS["uint8"], 0, size)


def duplicate(struct: R) -> R:
    copied: R = _native.allocate_struct(_native.codec_of_view(struct), flexible_count(struct))
    _native.copy(copied, own_bytes(struct))
    return copied


def _bytes_of(struct: _native.Struct, field: _native.Field) -> bytes:
    size = field.codec.size
    if field is _native.codec_of_view(struct).flexible:
        size = flexible_count(struct) * field.codec.element.size
    return bytes(pointer_into(struct, SCALARS["uint8"], field.offset, size))
