"""What the headers declare, free of libclang. The passes after `read` annotate it in place."""

from __future__ import annotations

import enum
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias


class Place(NamedTuple):
    file: str
    line: int


class Omission(NamedTuple):
    """Something that the plugin lacks, and why."""

    place: Place
    name: str
    reason: str


class Layout(NamedTuple):
    size: int
    alignment: int


@dataclass(frozen=True)
class Scalar:
    """A number; `name` is its name in structbind."""

    name: str


@dataclass(frozen=True)
class Void:
    pass


@dataclass(frozen=True)
class Unsupported:
    """A type that structbind cannot hold. A pointer to it is a `void *`."""

    spelling: str


@dataclass(frozen=True)
class RawBytes:
    """The room of a member whose type is unsupported."""

    spelling: str
    size: int
    alignment: int


@dataclass(frozen=True)
class Pointer:
    """`text` says that it points to constant characters, which end at a NUL.

    `length` is the bound of a parameter that is declared as an array.
    """

    target: Type
    text: bool = False
    length: int | None = None


@dataclass(frozen=True)
class Array:
    element: Type
    length: int | None


@dataclass(frozen=True)
class Vector:
    element: Type
    length: int


@dataclass(eq=False)
class Signature:
    """A function type. One with a `problem` cannot be called, so its pointer is a `void *`."""

    parameters: list[Type]
    result: Type
    variadic: bool
    problem: str | None = None


@dataclass(eq=False)
class Alignment:
    """The arguments of a declaration's `aligned` attributes, and the largest of their values."""

    expressions: list[str]
    value: int | None = None


@dataclass(eq=False, kw_only=True)
class Declaration:
    """`own` says that a named header declares it; one with a `problem` is left out."""

    c_name: str
    place: Place
    own: bool
    order: int
    doc: str = ""
    python_name: str = ""
    problem: str | None = None

    @property
    def title(self) -> str:
        return self.c_name or self.python_name


@dataclass(eq=False, kw_only=True)
class TypeDeclaration(Declaration):
    """`c_spelling` is how C writes the type, and is empty where C has no name for it.

    `stand_in` is a second Python name, for use in a class where a field hides the first.
    """

    c_spelling: str = ""
    stand_in: str = ""
    tag: str = ""
    layout: Layout | None = None


@dataclass(eq=False, kw_only=True)
class Field:
    """A member. `c_name` is empty for an anonymous member and for an unnamed bitfield."""

    c_name: str
    type: Type
    bit_offset: int
    size: int
    bits: int | None = None
    align: Alignment | None = None
    packed: bool = False
    doc: str = ""
    python_name: str = ""


@dataclass(eq=False, kw_only=True)
class Record(TypeDeclaration):
    """A struct or union. Without a `layout` it is incomplete."""

    union: bool
    fields: list[Field] = field(default_factory=list)
    packed: bool = False
    align: Alignment | None = None
    under_pragma: bool = False
    pack: int | None = None
    byte_order: str | None = None
    holds_raw_bytes: bool = False

    @property
    def opaque(self) -> bool:
        return self.layout is None or self.problem is not None

    def reachable_fields(self) -> Iterator[Field]:
        """The named members, with those of anonymous members in their place."""
        for member in self.fields:
            if member.c_name:
                yield member
            elif isinstance(member.type, Record):
                yield from member.type.reachable_fields()


@dataclass(eq=False, kw_only=True)
class Constant(Declaration):
    value: int | float | str | bytes = 0
    hexadecimal: bool = False


@dataclass(eq=False, kw_only=True)
class Enum(TypeDeclaration):
    """`storage` is the compiler's choice of integer; `fixed` says that the header chose it."""

    storage: Scalar
    members: list[Constant] = field(default_factory=list)
    packed: bool = False
    fixed: bool = False


@dataclass(eq=False, kw_only=True)
class Typedef(TypeDeclaration):
    """`loosens` says that `align` is less than the target's own alignment."""

    target: Type = Void()
    align: Alignment | None = None
    loosens: bool = False


@dataclass(eq=False, kw_only=True)
class Function(Declaration):
    """`callback_names` name the function pointer types that C spells out, by parameter."""

    signature: Signature
    symbol: str
    parameter_names: list[str]
    callback_names: dict[str, str] = field(default_factory=dict)


@dataclass(eq=False, kw_only=True)
class Synonym(Declaration):
    """A macro that expands to the name of a function."""

    function: Function


@dataclass
class Header:
    """The declarations in the order in which they will be written."""

    declarations: list[Declaration] = field(default_factory=list)
    alignments: list[Alignment] = field(default_factory=list)
    notes: list[Omission] = field(default_factory=list)

    def omissions(self) -> list[Omission]:
        left_out = [Omission(d.place, d.title, d.problem) for d in self.declarations if d.problem]
        return sorted(left_out + self.notes)


Type: TypeAlias = (
    Scalar | Void | Unsupported | RawBytes | Pointer | Array | Vector | Signature | TypeDeclaration
)


def resolved(type_: Type) -> Type:
    """The type behind any typedefs."""
    while isinstance(type_, Typedef):
        type_ = type_.target
    return type_


def innermost(type_: Type) -> Type:
    """The type behind any typedefs and array bounds."""
    while isinstance(type_ := resolved(type_), Array):
        type_ = type_.element
    return type_


def types_of(declaration: Declaration) -> list[Type]:
    """The types that a declaration is written with."""
    match declaration:
        case Record():
            return [member.type for member in declaration.fields]
        case Typedef():
            return [declaration.target]
        case Function():
            return [*declaration.signature.parameters, declaration.signature.result]
    return []


class Use(enum.Enum):
    """How a declaration uses a type, which says whether that must be written first."""

    HELD = enum.auto()
    PASSED = enum.auto()
    POINTED_AT = enum.auto()


def walk(type_: Type, use: Use = Use.HELD) -> Iterator[tuple[Type, Use]]:
    """A type's parts, innermost first."""
    match type_:
        case Pointer(target):
            may_follow = isinstance(target, Record | Typedef) and not isinstance(
                resolved(target), Signature | Enum
            )
            yield from walk(target, Use.POINTED_AT if may_follow else use)
        case Array(element) | Vector(element):
            yield from walk(element, use)
        case Signature(parameters, result):
            for part in (*parameters, result):
                yield from walk(part, Use.PASSED)
    yield type_, use


def needs(declaration: Declaration) -> Iterator[tuple[Declaration, Use]]:
    """The declarations that one refers to, unless it is left out."""
    if declaration.problem:
        return
    if isinstance(declaration, Synonym):
        yield declaration.function, Use.HELD
    for type_ in types_of(declaration):
        for part, use in walk(type_):
            if isinstance(part, TypeDeclaration):
                yield part, use
