"""All of a struct's fields at once: for repr, ==, copy and asdict."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, TypeVar

from structbind import _native
from structbind._codecs import provided
from structbind._codecs.codec import UNKNOWN, VOID, Codec
from structbind._codecs.identity import same_type
from structbind._codecs.kinds import ADDRESSES, innermost, without_enum
from structbind._codecs.scalars import SCALARS
from structbind._errors import ClosedError, LayoutError
from structbind._types.array import Array
from structbind._types.views import known_length, pointer_into

R = TypeVar("R", bound=_native.Struct)

_read = _native.Struct.__getattribute__


def items(struct: Any) -> Iterator[tuple[str, Any]]:
    """Each field's name and value."""
    for field in _native.codec_of_view(struct).fields:
        yield field.name, _value_of(struct, field)


def shown(struct: Any) -> Iterator[str]:
    """Each field as `name=value`, for a repr. One that is unreadable must not hide the rest."""
    codec: Any = _native.codec_of_view(struct)
    for field in codec.fields:
        try:
            yield f"{field.name}={_value_of(struct, field)!r}"
        except ClosedError:
            yield f"{field.name}=<closed>"
        except ValueError as error:
            if field.name not in codec.counts:
                raise
            yield f"{field.name}=<{error}>"


def _value_of(struct: Any, field: _native.Field) -> Any:
    """A field's value, where it is safe to read.

    A string in a union may be another member's bits, so it is never followed: it is given as a
    pointer, and a struct or an array that holds one as its bytes.
    """
    codec: Any = _native.codec_of_view(struct)
    follows_pointers = field.codec.holds_strings or field.name in codec.counts
    if not follows_pointers or field.name not in codec.overlapping:
        return _read(struct, field.name)
    if field.codec.kind in ADDRESSES:
        return pointer_into(struct, provided.pointer_class(VOID).__codec__, field.offset, 1)[0]
    return _bytes_of(struct, field)


def are_one_type(ours: _native.Struct, theirs: _native.Struct) -> bool:
    try:
        return same_type(_native.codec_of_view(ours), _native.codec_of_view(theirs))
    except LayoutError:
        return False


def equal(ours: Any, theirs: Any) -> bool:
    """Compare two structs of one C type: by value, but pointers and union members by their bytes.

    Two declarations of it may read a member differently, say as text and as an array. So both
    structs are read through the first one's.
    """
    codec = _native.codec_of_view(ours)
    if _native.codec_of_view(theirs).ctype is not codec.ctype:
        theirs = pointer_into(theirs, codec, 0, 1)[0]
    return _comparable(ours) == _comparable(theirs)


def _comparable(struct: Any) -> list[object]:
    codec: Any = _native.codec_of_view(struct)
    values: list[object] = []
    for field in codec.fields:
        inner = innermost(field.codec)
        overlaps = field.name in codec.overlapping and without_enum(inner).kind != "bits"
        if inner.kind in ("function", "pointer") or overlaps:
            values.append(_bytes_of(struct, field))
            continue
        value = _read(struct, field.name)
        if field is not codec.flexible or known_length(value) != UNKNOWN:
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
    size = size_with(_native.codec_of_view(struct), flexible_count(struct))
    return pointer_into(struct, SCALARS["uint8"], 0, size)


def size_with(struct: Codec, count: int) -> int:
    """The bytes of a struct that has `count` elements in its flexible array, if it has one."""
    flexible = struct.flexible
    end = flexible.offset + count * flexible.codec.element.size if flexible else 0
    return max(struct.size, end)


def duplicate(struct: R) -> R:
    copied: R = _native.allocate_struct(_native.codec_of_view(struct), flexible_count(struct))
    _native.copy(copied, own_bytes(struct))
    return copied


def _bytes_of(struct: _native.Struct, field: _native.Field) -> bytes:
    size = field.codec.size
    if field is _native.codec_of_view(struct).flexible:
        size = flexible_count(struct) * field.codec.element.size
    return bytes(pointer_into(struct, SCALARS["uint8"], field.offset, size))
