"""What goes into `Annotated[...]` beside a type. A marker describes memory and holds none.

Arguments are checked when a declaration uses the marker, so that the error can name the field.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, Literal

from structbind._errors import LayoutError


class Marker:
    __slots__ = ("_arguments",)
    _arguments: tuple[Any, ...]
    # What to say when it is used in the wrong place.
    _misplaced = "sb.{} applies only to a struct's field"

    def __init__(self) -> None:
        self._arguments = ()

    # Making an Annotated alias is slow. `typing` reuses an earlier one if its markers are equal.
    def __eq__(self, other: object) -> bool:
        return (
            type(other) is type(self)
            and self._arguments == other._arguments
            and list(map(type, self._arguments)) == list(map(type, other._arguments))
        )

    def __hash__(self) -> int:
        return hash(self._arguments)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(map(repr, self._arguments))})"


class Length(Marker):
    """The bounds of an array, outermost first, or the size of a text, bytes or vector field.

    On a pointer, text or a flexible array, a name says which parameter or field holds the count.
    """

    __slots__ = ()
    _misplaced = "sb.Length on a pointer applies only to a parameter, a result or a struct's field"

    def __init__(self, length: int | str, /, *inner: int) -> None:
        self._arguments = (length, *inner)


class Flexible(Marker):
    """Marks the last member of a struct as a flexible array: `T items[]`."""

    __slots__ = ()


class Bits(Marker):
    """Makes a field a bitfield of this width."""

    __slots__ = ()

    def __init__(self, width: int, /) -> None:
        self._arguments = (width,)


class Align(Marker):
    """Raises a field's alignment, as `_Alignas` does."""

    __slots__ = ()

    def __init__(self, alignment: int, /) -> None:
        self._arguments = (alignment,)


class Packed(Marker):
    """Removes a field's natural alignment, as `__attribute__((packed))` does."""

    __slots__ = ()


class Anonymous(Marker):
    """Marks an unnamed bitfield, or a struct or union whose fields are reached directly.

    On an array it reserves the room of members that are left undeclared.
    """

    __slots__ = ()


class Name(Marker):
    """A field's name in C, where it differs from its name in Python."""

    __slots__ = ()

    def __init__(self, c_name: str, /) -> None:
        self._arguments = (c_name,)


class ByteOrder(Marker):
    """The byte order of a number, or of an array of them."""

    __slots__ = ()

    def __init__(self, order: Literal["big", "little"], /) -> None:
        self._arguments = (order,)


class CEnum(Marker):
    """Gives an enum the width that the target's compiler picks for its members.

    `partial` says that the class lists only some of the C enum's members, so it is one type with
    any declaration that does not contradict it. Its width may then be stated beside the marker.
    """

    __slots__ = ()

    def __init__(self, *, packed: bool = False, partial: bool = False) -> None:
        self._arguments = bool(packed), bool(partial)

    def __repr__(self) -> str:
        given = zip(("packed=True", "partial=True"), self._arguments, strict=True)
        return f"CEnum({', '.join(keyword for keyword, is_set in given if is_set)})"


class Owned(Marker):
    """The caller owns this result, or what C stores in this out-parameter, and `free` frees it.

    A pointer gets `free` as its deallocator. Text is copied and freed at once. NULL is never freed.
    """

    __slots__ = ()
    _misplaced = (
        "sb.Owned applies only to a result, or to what an out-parameter points to, as in "
        "sb.Ref[Annotated[sb.Pointer[T], sb.Owned(free)]]"
    )

    def __init__(self, free: Callable[[Any], object], /) -> None:
        self._arguments = (free,)

    # Comparing two C functions would look their addresses up, and so open their libraries.
    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and self._arguments[0] is other._arguments[0]

    def __hash__(self) -> int:
        return id(self._arguments[0])


class OwnedTarget(Owned):
    """What `Ref[Annotated[P, Owned(free)]]` carries, as `Annotated[Ref[P], OwnedTarget(free)]`."""

    __slots__ = ()


class Kept(Marker):
    """C keeps this argument after the call, so it stays alive until the argument `by` is released.

    It stays alive for good with no `by`, or if structbind does not own that argument's memory.
    `by="return"`, or the name of an `Owned` out-parameter, means the new object that C hands over.
    """

    __slots__ = ()
    _misplaced = "sb.Kept applies only to a parameter"

    def __init__(self, by: str | None = None) -> None:
        self._arguments = (by,)


class Written(Marker):
    """What `Mut[T]` carries, as `Annotated[Ref[T], Written()]`."""

    __slots__ = ()
    _misplaced = "sb.Mut applies only to a parameter; use sb.Pointer"


class Alternatives(Marker):
    """Notes a union such as `CString | bytes`, whose other members are for type checkers."""

    __slots__ = ()
    _misplaced = "a union with Python's own types is no C type, except for a parameter"


def refuse(markers: Iterable[type[Marker]]) -> None:
    """Raise for a marker that nothing has used. ByteOrder is part of the codec wherever it is."""
    for marker in markers:
        if marker is not ByteOrder:
            raise LayoutError(marker._misplaced.format(marker.__name__))


class _Zero:
    def __repr__(self) -> str:
        return "ZERO"


ZERO: Any = _Zero()
"""As a field's default, tells a type checker that the field may be left out."""
