"""What goes into `Annotated[...]` beside a type. A marker describes memory and holds none.

Arguments are checked when a declaration uses the marker, so that the error can name the field.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Annotated, Any, Literal

from structbind._errors import CallError, LayoutError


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

    On a pointer, text or a flexible array, text names the parameters or fields that hold the
    count, as in "n", "count * size" or "info.count". On a result it may be a bound function with
    the same parameters. On an output, `used` says how much C filled: "return", or another output.
    """

    __slots__ = ()
    _misplaced = "sb.Length on a pointer applies only to a parameter, a result or a struct's field"

    def __init__(
        self, length: int | str | Callable[..., int], /, *inner: int, used: str | None = None
    ) -> None:
        self._arguments = (length, *inner) if used is None else (length, *inner, Used(used))


class Used(str):
    """The last of the arguments of a Length that has `used`."""

    __slots__ = ()

    def __repr__(self) -> str:
        return f"used={str(self)!r}"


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


class Const(Marker):
    """`const T *` from C: a store through it raises TypeError. It still passes to any parameter."""

    __slots__ = ()
    _misplaced = "sb.Const applies to a pointer"


class NotNull(Marker):
    """A parameter for which None and NULL raise NullPointerError before the call."""

    __slots__ = ()
    _misplaced = "sb.NotNull applies only to a parameter"


class _NamesFunctions(Marker):
    """A marker whose arguments may be any callables, which are told apart by their identity."""

    __slots__ = ()

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and identities(self._arguments) == identities(
            other._arguments
        )

    def __hash__(self) -> int:
        return hash(identities(self._arguments))


def identities(values: Iterable[object]) -> tuple[object, ...]:
    return tuple(value if isinstance(value, str | int) else (id(value),) for value in values)


class Owned(_NamesFunctions):
    """The caller owns this result, or what C stores in this output, and `free` frees it.

    A pointer gets `free` as its deallocator. Text is copied and freed at once. NULL is never freed.
    With `retain`, C only lends a counted object, and that function takes a reference. With
    `parent`, the owner is a child of the nearest object of that class. On a `Mut[S]` parameter,
    `free` clears the struct that C fills. In a table, a function may be a member's name.
    """

    __slots__ = ()
    _misplaced = (
        "sb.Owned applies only to a result, to a struct that C fills, or to what an output points "
        "to, as in sb.Mut[Annotated[sb.Pointer[T], sb.Owned(free)]]"
    )

    def __init__(
        self,
        free: Callable[..., object] | str,
        /,
        *,
        retain: Callable[..., object] | str | None = None,
        parent: type | None = None,
    ) -> None:
        self._arguments = free, retain, parent

    def __repr__(self) -> str:
        free, *others = self._arguments
        return f"Owned({', '.join([repr(free), *_keywords(('retain', 'parent'), others)])})"


class Borrowed(Marker):
    """This result or output belongs to the argument `owner`, or to its member as in "p.member".

    `owner` may also be an `Owned` output, or "return". This keeps it alive, and is closed with it.
    With no `owner` it lives for good. Either way, no call may free it.
    """

    __slots__ = ()
    _misplaced = "sb.Borrowed applies only to a result or an output"

    def __init__(self, owner: str | None = None, /) -> None:
        self._arguments = () if owner is None else (owner,)


class Consumed(Marker):
    """C frees this argument or takes it over, so it is closed and its deallocator does not run.

    With `by`, an argument, an `Owned` output or "return" takes it over, and it lives on as borrowed
    from there. With `unless_failed`, a call that fails leaves it alone.
    """

    __slots__ = ()
    _misplaced = "sb.Consumed applies only to a parameter"

    def __init__(self, by: str | None = None, *, unless_failed: bool = False) -> None:
        self._arguments = by, bool(unless_failed)

    def __repr__(self) -> str:
        return f"Consumed({', '.join(_keywords(('by', 'unless_failed'), self._arguments))})"


class Kept(Marker):
    """C keeps this argument after the call, so it stays alive until the argument `by` is released.

    It stays alive for good with no `by`, or if structbind does not own that argument's memory.
    `by="return"`, or the name of an `Owned` output, means the new object that C hands over.
    `until` ends it sooner: "replaced", "called", or the name of a function that C calls then.
    """

    __slots__ = ()
    _misplaced = "sb.Kept applies only to a parameter"

    def __init__(self, by: str | None = None, *, until: str | None = None) -> None:
        self._arguments = by, until

    def __repr__(self) -> str:
        return f"Kept({', '.join(_keywords(('by', 'until'), self._arguments))})"


class Recorded(Marker):
    """C copies this argument, and `by` goes on using the C objects that it is or leads to.

    They stay alive until `by` is released, or until `Ends` says so. `by` is another argument, or
    as "p.member" a member of each of this argument's structs. `at` names an integer argument: a
    later call with the same number replaces what this one recorded.
    """

    __slots__ = ()
    _misplaced = "sb.Recorded applies only to a parameter"

    def __init__(self, by: str, *, at: str | None = None) -> None:
        self._arguments = by, at

    def __repr__(self) -> str:
        return f"Recorded({', '.join(_keywords(('by', 'at'), self._arguments))})"


class Ends(Marker):
    """The call leaves this argument open, and ends something of it.

    "borrowed" closes what is borrowed from it or from its children. "items" closes each object in
    an array. "recorded" lets go of what it, and whatever it lends, has `Recorded`.
    """

    __slots__ = ()
    _misplaced = "sb.Ends applies only to a parameter"

    def __init__(self, what: Literal["borrowed", "items", "recorded"], /) -> None:
        self._arguments = (what,)


class Fails(_NamesFunctions):
    """The call has failed, and raises, if this result or output meets the condition.

    The condition compares with integers, as "< 0", "== -1" and "not in (0, 100)" do. `message` is
    a bound C function, a table's member by name, or a callable `(status, *arguments)`.
    """

    __slots__ = ()
    _misplaced = "sb.Fails applies only to a result or an output"

    def __init__(
        self,
        condition: str,
        /,
        message: Callable[..., object] | str | None = None,
        raises: type[CallError] = CallError,
    ) -> None:
        self._arguments = condition, message, raises


def _keywords(names: Iterable[str], values: Iterable[object]) -> list[str]:
    pairs = zip(names, values, strict=True)
    return [
        f"{name}={value!r}" for name, value in pairs if value is not None and value is not False
    ]


class Target(_NamesFunctions):
    """What `Mut[Annotated[P, ...]]` carries: the markers of P, which only a signature reads."""

    __slots__ = ()
    _misplaced = (
        "sb.Owned, sb.Borrowed, sb.Fails and a pointer's sb.Length apply to what a pointer points "
        "to only in a parameter, as in sb.Mut[Annotated[sb.Pointer[T], sb.Owned(free)]]"
    )

    def __init__(self, markers: dict[type[Marker], tuple[Any, ...]]) -> None:
        self._arguments = (markers,)


class ConstTarget(Marker):
    """What `Mut[Annotated[P, Const()]]` carries."""

    __slots__ = ()


class Written(Marker):
    """What `Mut[T]` carries, as `Annotated[Pointer[T], Written()]`."""

    __slots__ = ()
    _misplaced = "sb.Mut applies only to a parameter; use sb.Pointer"


class OnlyRead(Marker):
    """What `Ref[T]` carries."""

    __slots__ = ()


class Numbered(Marker):
    """What `Id[T]` carries."""

    __slots__ = ()


def numbered(integer: object) -> object:
    """What `Id[integer]` stands for."""
    return Annotated[integer, Numbered()]


class Alternatives(Marker):
    """Notes a union such as `CString | bytes`, whose other members are for type checkers."""

    __slots__ = ()
    _misplaced = "a union with Python's own types is no C type, except for a parameter"


# These may stand anywhere. ByteOrder is part of the codec, and only a signature reads the others.
HARMLESS = frozenset({ByteOrder, ConstTarget, Numbered, OnlyRead})


def refuse(markers: Iterable[type[Marker]]) -> None:
    """Raise for a marker that nothing has used."""
    for marker in markers:
        if marker not in HARMLESS:
            raise LayoutError(marker._misplaced.format(marker.__name__))


class _Zero:
    def __repr__(self) -> str:
        return "ZERO"


ZERO: Any = _Zero()
"""As a field's default, tells a type checker that the field may be left out."""

OWN_SIZE: Any = object()
"""As a field's default, the size of its struct, which a class body has no way to ask for."""
