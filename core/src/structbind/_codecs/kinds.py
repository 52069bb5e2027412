"""Families of a codec's `kind`, and the codecs under those that only wrap another."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from structbind._codecs.codec import Codec

INTEGERS = frozenset(f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64))
FLOATS = frozenset({"float16", "float32", "float64", "long double"})
NUMBERS = INTEGERS | FLOATS | {"complex64", "complex128"}
BYTES = frozenset({"int8", "uint8", "void"})
ADDRESSES = frozenset({"pointer", "string", "function"})


def innermost(codec: Codec) -> Codec:
    """The element of an array of any rank; any other codec itself."""
    while codec.kind == "array":
        codec = codec.element
    return codec


def without_enum(codec: Codec) -> Codec:
    """What an enum is stored as; any other codec itself."""
    stored: Codec = codec.element if codec.kind == "enum" else codec
    return stored
