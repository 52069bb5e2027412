"""C types as declared, before any target gives them sizes.

These are plain classes because `dataclasses` costs more to import than the whole core. They are
never changed once made, apart from a record's cache of placements.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from collections.abc import Callable

    from structbind._layout.placement import Placement

Rank = Literal[
    "bool",
    "char",
    "short",
    "int",
    "long",
    "long long",
    "pointer",
    "wchar_t",
    "half",
    "float",
    "double",
    "long double",
    "complex float",
    "complex double",
]
COMPLEX_RANKS = frozenset({"complex float", "complex double"})
FLOATING_RANKS = frozenset({"half", "float", "double", "long double"}) | COMPLEX_RANKS


class CType:
    """A C type. `name` is its C spelling, and `kind` is what the registry calls it."""

    __slots__ = ("_name", "kind")

    def __init__(self, name: str | Callable[[], str], kind: str) -> None:
        self._name = name
        self.kind = kind

    @property
    def name(self) -> str:
        # A pointer's target may not exist yet when the pointer is declared.
        return self._name if isinstance(self._name, str) else self._name()


class Scalar(CType):
    """A number, or an enum of a stated width. `signed` is None where the target decides.

    `passed_as_integer` marks a half float that C declares as `uint16_t`, as OpenCL's headers do.
    """

    __slots__ = ("passed_as_integer", "rank", "signed")

    def __init__(
        self,
        name: str,
        rank: Rank,
        signed: bool | None,
        kind: str = "scalar",
        *,
        passed_as_integer: bool = False,
    ) -> None:
        super().__init__(name, kind)
        self.passed_as_integer = passed_as_integer
        self.rank = rank
        self.signed = signed


class Enum(CType):
    """A C enum, whose width the target derives from its lowest and highest values."""

    __slots__ = ("high", "low", "packed")

    def __init__(self, name: str, low: int, high: int, packed: bool) -> None:
        super().__init__(name, "enum")
        self.low = low
        self.high = high
        self.packed = packed


class Pointer(CType):
    """A pointer to data (kind "pointer") or to code (kind "function")."""

    __slots__ = ()


class Incomplete(CType):
    """A type that only exists behind pointers."""

    __slots__ = ()

    def __init__(self, name: str) -> None:
        super().__init__(name, "opaque")


class Array(CType):
    """`element[length]`; a length of None is a flexible array member."""

    __slots__ = ("element", "length")

    def __init__(self, element: CType, length: int | None) -> None:
        super().__init__("", "array")
        self.element = element
        self.length = length

    @property
    def name(self) -> str:
        return spell(self.element.name, "[]" if self.length is None else f"[{self.length}]")


class Vector(CType):
    """A `vector_size` type of `length` numbers, stored as the next power of two of them.

    `passed_as_array` marks one that C declares as a union around an array of all those numbers,
    as OpenCL's headers do. It is laid out as a vector, and passed as that union.
    """

    __slots__ = ("element", "length", "passed_as_array")

    def __init__(
        self, name: str, element: Scalar, length: int, *, passed_as_array: bool = False
    ) -> None:
        super().__init__(name, "vector")
        self.passed_as_array = passed_as_array
        self.element = element
        self.length = length


class Aligned(CType):
    """A typedef of `inner` with `__attribute__((aligned))`, which replaces its alignment."""

    __slots__ = ("alignment", "inner")

    def __init__(self, name: str, inner: CType, alignment: int) -> None:
        super().__init__(name, inner.kind)
        self.inner = inner
        self.alignment = alignment


class Member:
    """One declaration in a record.

    `anonymous` marks an unnamed bitfield, an array that only reserves room, or a struct or union
    whose members are reached directly.
    `align` and `packed` are the member's own `aligned(n)` and `packed` attributes. `byte_order`
    is "big" or "little" where one is stated; it never moves a member.
    """

    __slots__ = ("align", "anonymous", "bits", "byte_order", "c_name", "name", "packed", "type")

    def __init__(
        self,
        name: str,
        type: CType,
        *,
        c_name: str | None = None,
        bits: int | None = None,
        align: int | None = None,
        packed: bool = False,
        anonymous: bool = False,
        byte_order: str | None = None,
    ) -> None:
        self.name = name
        self.type = type
        self.c_name = c_name or name
        self.bits = bits
        self.align = align
        self.packed = packed
        self.anonymous = anonymous
        self.byte_order = byte_order


class Record(CType):
    """A struct or union. `pack` is `#pragma pack(n)`; `packed` and `align` are attributes."""

    __slots__ = ("align", "members", "pack", "packed", "placements")

    def __init__(
        self,
        name: str,
        members: tuple[Member, ...],
        *,
        union: bool = False,
        pack: int | None = None,
        packed: bool = False,
        align: int | None = None,
    ) -> None:
        super().__init__(name, "union" if union else "struct")
        self.members = members
        self.pack = pack
        self.packed = packed
        self.align = align
        self.placements: dict[str, Placement] = {}


def spell(type_name: str, declarator: str) -> str:
    """Apply a declarator, inside out as C does: `int[3]` and `*` give `int (*)[3]`."""
    before, after = split_spelling(type_name)
    if declarator == "*" and after.startswith("["):
        declarator = "(*)"
    space = "" if before.endswith("*") or declarator.startswith("[") else " "
    return before + space + declarator + after


def split_spelling(type_name: str) -> tuple[str, str]:
    """What C writes before a member's name, and what after it."""
    if "(*" in type_name:
        after = type_name.partition("(*")[2].lstrip("(*")
    else:
        after = "".join(type_name.partition("[")[1:])
    return type_name.removesuffix(after), after


def without_typedefs(ctype: CType) -> CType:
    """The type under any aligned typedefs."""
    while isinstance(ctype, Aligned):
        ctype = ctype.inner
    return ctype
