"""The parts of a declaration that its layout lacks: signatures, pointers' targets, enums."""

from __future__ import annotations

import enum
from collections.abc import Iterator
from typing import NamedTuple

from structbind import _native
from structbind._codecs.codec import ClassCodec, Codec
from structbind._codecs.pointer import PointerCodec
from structbind._declare.annotations import codec_of
from structbind._errors import LayoutError
from structbind._layout.ctype import Array, CType


class Prototype(NamedTuple):
    """A declared signature. A `result` of None is void."""

    parameters: dict[str, Codec]
    result: Codec | None
    variadic: bool


def codec_of_declared(declared: object) -> Codec:
    """The codec of a registered type, or of a bound function."""
    if isinstance(declared, _native.Function):
        codec: Codec = declared._codec
        return codec
    return codec_of(declared)


def prototype_of(codec: Codec) -> Prototype | None:
    """None unless the type is a function pointer."""
    if codec.kind != "function":
        return None
    result, codecs, variadic = codec.parts()
    names = [parameter.name for parameter in codec.signature.parameters]
    return Prototype(dict(zip(names, codecs, strict=True)), result, variadic)


def target_of(codec: Codec) -> Codec | None:
    """What a pointer points to. None for `void *`, a target never declared, and other types."""
    if not isinstance(codec, PointerCodec):
        return None
    try:
        target = codec.target()
    except LayoutError:
        return None
    return None if target.kind == "void" else target


def element_of(codec: Codec) -> Codec | None:
    """The element of an array. None for other types."""
    return codec.element if isinstance(codec.ctype, Array) else None


def field_types(codec: Codec) -> dict[str, Codec]:
    """The fields of a struct or a union, by their Python names."""
    return {field.name: field.codec for field in codec.fields} if codec.kind == "struct" else {}


def with_bases(codec: Codec | None) -> Iterator[CType]:
    """A class's C type, and those of the classes that it extends."""
    while isinstance(codec, ClassCodec):
        yield codec.ctype
        codec = codec.base


def enum_of(codec: Codec) -> type[enum.Enum] | None:
    return codec.type if codec.kind == "enum" else None
