"""Arrays: what an array field, a column or a stepped slice reads as."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from types import GenericAlias
from typing import TYPE_CHECKING, Any, Self, TypeVar

from structbind import _native
from structbind._codecs import provided
from structbind._codecs.codec import UNKNOWN
from structbind._types.views import SharedElements, known_length

T = TypeVar("T")

_SHOWN = 32


class Array(_native.Span[T], SharedElements):
    """`Annotated[Array[T], Length(n)]` declares `T[n]`.

    An instance is a view that keeps the memory of its struct or buffer alive. It has `len`,
    indexing, slices, iteration and the buffer protocol, and equals a sequence of equal elements.
    """

    __slots__ = ()

    # The element type lives in each view's codec, so one class serves every array.
    def __class_getitem__(cls, item: Any) -> GenericAlias:
        return GenericAlias(cls, (item,))

    def __new__(cls, *args: object, **keywords: object) -> Self:
        raise TypeError(
            "an array is a view of a field or an element; to allocate one of a type A, use "
            "sb.Pointer[A]()[0], or sb.Pointer[T](n) for its elements"
        )

    if TYPE_CHECKING:
        # These tell a type checker what may be assigned to a field of this type.
        def __get__(self, instance: object, owner: object) -> Self: ...
        def __set__(
            self,
            instance: object,
            value: Iterable[T | list[Any] | tuple[Any, ...] | _native.View | None],
        ) -> None: ...

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Array | Sequence) or isinstance(other, str):
            return NotImplemented
        return len(self) == len(other) and all(a == b for a, b in zip(self, other, strict=True))

    def __repr__(self) -> str:
        if _native.is_closed(self):
            return f"<closed {_native.codec_of_view(self)}>"
        if known_length(self) == UNKNOWN:
            return f"<{_native.codec_of_view(self)} of unknown length>"
        shown = [repr(element) for element in self[:_SHOWN]]
        return f"[{', '.join(shown + ['...'] * (len(self) > _SHOWN))}]"

    def __copy__(self) -> Self:
        copied: Self = _native.allocate_array(_native.codec_of_view(self), self)
        return copied

    def __deepcopy__(self, memo: object) -> Self:
        return self.__copy__()

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)


_native.accelerate(Array)
provided.array_class = Array
