"""What goes into `Annotated[...]` beside a type. A marker describes memory and holds none.

Arguments are checked when a declaration uses the marker, so that the error can name the field.
"""

from __future__ import annotations

from typing import Any, Literal


class Marker:
    __slots__ = ("_arguments",)
    _arguments: tuple[Any, ...]

    def __init__(self) -> None:
        self._arguments = ()

    # Equal markers let `typing` reuse an Annotated alias, which costs more to make than a field.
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
    """The bounds of an array, outermost first, or the size of a text, bytes or vector field."""

    __slots__ = ()

    def __init__(self, length: int, /, *inner: int) -> None:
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
    """Gives an enum the width that the target's compiler picks for its members."""

    __slots__ = ()

    def __init__(self, *, packed: bool = False) -> None:
        self._arguments = (bool(packed),)

    def __repr__(self) -> str:
        return "CEnum(packed=True)" if self._arguments[0] else "CEnum()"


class _Zero:
    def __repr__(self) -> str:
        return "ZERO"


ZERO: Any = _Zero()
"""As a field's default, tells a type checker that the field may be left out."""
