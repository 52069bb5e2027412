"""Pickles of structs and buffers: the type, and the bytes as this machine lays them out.

Stored pickles name `restore_struct`, `restore_pointer` and `scalars._named`, so those keep their
place and their parameters. Format 2 adds one last argument, the fingerprint of the layout. Format 1
has none, so only its size is checked.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from structbind import _native
from structbind._codecs import provided
from structbind._codecs.codec import VOID, Codec
from structbind._codecs.fingerprint import fingerprint
from structbind._codecs.kinds import innermost
from structbind._codecs.scalars import SCALARS
from structbind._types import contents
from structbind._types.views import pointer_into

if TYPE_CHECKING:
    from structbind._types.pointer import Pointer


def reduce_struct(struct: _native.Struct, protocol: int) -> tuple[Any, ...]:
    codec = _native.codec_of_view(struct)
    _refuse_addresses(codec, codec)
    data = _payload(contents.own_bytes(struct), protocol)
    return restore_struct, (type(struct), contents.flexible_count(struct), data, fingerprint(codec))


def restore_struct(cls: Any, count: int, data: Any, layout: bytes | None = None) -> Any:
    codec = cls.__codec__
    source = provided.pointer_class(VOID).wrap(data)
    _check(codec, layout, contents.size_with(codec, count), len(source))
    struct = _native.allocate_struct(codec, count)
    _native.copy(struct, source)
    return struct


def reduce_pointer(pointer: Pointer[Any], protocol: int) -> tuple[Any, ...]:
    codec = _native.codec_of_view(pointer)
    _refuse_addresses(codec, codec.element)
    len(pointer)  # Raises what is wrong with a pointer that has no length.
    whole = pointer_into(pointer, SCALARS["uint8"], 0, pointer.capacity * codec.element.size)
    spelling = _spelling(type(pointer), codec.element)
    cursor = pointer.capacity, pointer.limit, pointer.position, pointer._mark
    return restore_pointer, (
        spelling,
        _payload(whole, protocol),
        *cursor,
        fingerprint(codec.element),
    )


def restore_pointer(
    spelling: Any,
    data: Any,
    capacity: int,
    limit: int,
    position: int,
    mark: int,
    layout: bytes | None = None,
) -> Any:
    """Memory that is writable and aligned is used in place, so out-of-band data is not copied."""
    cls = spelling
    if isinstance(spelling, tuple):
        generic, item = spelling
        cls = generic._over(SCALARS[item]) if isinstance(item, str) else generic[item]
    element = cls.__codec__.target()
    source = provided.pointer_class(VOID).wrap(data)
    _check(element, layout, capacity * element.size, len(source))
    if len(source) and source.address % element.alignment == 0 and not memoryview(source).readonly:
        pointer = cls.wrap(data)
    else:
        pointer = _native.Pointer.__new__(cls, capacity)
        _native.copy(pointer, source)
    pointer.limit, pointer.position, pointer._mark = limit, position, mark
    return pointer


def _spelling(cls: Any, element: Codec) -> object:
    """The class, or if a subscript made it, and so it has no name to be found by, its parts."""
    if not cls.__name__.endswith("]"):
        return cls
    generic = cls.__base__
    if SCALARS.get(element.name) is element:
        return generic, element.name
    if element.kind == "void" or getattr(element.type, "__codec__", None) is element:
        return generic, element.type
    if (item := vars(generic._over(element)).get("_item")) is None:
        raise TypeError(f"cannot pickle {cls.__name__}; wrap it as a type that you spell out")
    return generic, item


def _payload(view: _native.View, protocol: int) -> object:
    if protocol < 5:
        return bytes(view)
    from pickle import PickleBuffer

    return PickleBuffer(view)


def _check(codec: Codec, layout: bytes | None, size: int, stored: int) -> None:
    if size != stored:
        raise ValueError(f"the pickle holds {stored} bytes, where {codec} needs {size} here")
    if layout is not None and layout != fingerprint(codec):
        raise ValueError(
            f"the pickle was written with another layout of {codec}, so its bytes would be read "
            "wrongly; load it with the declaration that wrote it"
        )


def _refuse_addresses(subject: Codec, content: Codec) -> None:
    if not content.holds_pointers and content.kind != "opaque":
        return
    where = "it"
    while (content := innermost(content)).kind == "struct":
        field = next(field for field in content.fields if field.codec.holds_pointers)
        where, content = field.label, field.codec
    raise TypeError(
        f"cannot pickle {subject}: {where} holds a pointer, and an address means nothing in "
        "another process"
    )
