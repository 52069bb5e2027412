"""SIMD vector types."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, ClassVar, Never, Self, TypeVar

from structbind import _native
from structbind._codecs.codec import Codec
from structbind._declare.annotations import codec_of, vector_codec, whole_number
from structbind._declare.scope import Scope
from structbind._errors import LayoutError
from structbind._layout.ctype import without_typedefs
from structbind._types.array import Array

T = TypeVar("T")


class Vector(Array[T]):
    """A `vector_size` type: `Annotated[Vector[T], Length(n)]`, or a class with its own name.

    `class float4(Vector[sb.float32], length=4, align=16)` can be called with its elements, or with
    nothing for zeros, and then owns its memory. One read from a field or a buffer is a view.
    `as_array=True` says that C wraps an array in a union, which calls pass differently.
    """

    __module__ = "structbind"
    __slots__ = ()
    __codec__: ClassVar[Codec]

    def __init_subclass__(
        cls,
        *,
        length: int | None = None,
        align: int | None = None,
        as_array: bool = False,
        **keywords: Any,
    ) -> None:
        super().__init_subclass__(**keywords)
        inherited = getattr(cls, "__codec__", None)
        try:
            if length is not None:
                length = whole_number("length", length)
            elif inherited:
                length = inherited.length
                align = align or getattr(inherited.ctype, "alignment", None)
            elif align is None and not as_array:
                return
            else:
                raise LayoutError("a vector with align= or as_array= needs length= too")
            if inherited:
                as_array = as_array or getattr(
                    without_typedefs(inherited.ctype), "passed_as_array", False
                )
            element = inherited.element if inherited else _element_of(cls)
            align = None if align is None else whole_number("align", align)
            cls.__codec__ = vector_codec(cls, element, length, align, cls.__name__, bool(as_array))
        except LayoutError as error:
            raise LayoutError(f"{cls.__name__}: {error}") from None
        _native.accelerate(cls)

    def __new__(cls, elements: Iterable[T] | None = None, /, *loose: Never) -> Self:
        if loose:
            raise TypeError(f"{cls.__name__} takes one sequence: {cls.__name__}([x, y, ...])")
        codec = getattr(cls, "__codec__", None)
        if codec is None:
            raise TypeError(f"{cls.__name__} has no length; subclass it with length=")
        vector: Self = _native.allocate_array(
            codec, [0] * codec.length if elements is None else elements
        )
        if len(vector) != codec.length:
            raise ValueError(f"{codec} holds {codec.length} elements; got {len(vector)}")
        return vector

    def __repr__(self) -> str:
        elements = super().__repr__()
        named = type(self) is not Vector and not _native.is_closed(self)
        return f"{type(self).__name__}({elements})" if named else elements

    def __reduce__(self) -> tuple[Any, ...]:
        return list if type(self) is Vector else type(self), (list(self),)


def _element_of(cls: type) -> Codec:
    """The element that the nearest subscripted base names."""
    for base in getattr(cls, "__orig_bases__", ()):
        if issubclass(getattr(base, "__origin__", object), Vector):
            return codec_of(base.__args__[0], Scope())
    raise LayoutError("a vector needs an element type, as in sb.Vector[sb.float32]")


_native.accelerate(Vector)
