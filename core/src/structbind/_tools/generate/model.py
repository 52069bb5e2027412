"""What the headers declare, free of libclang. The passes after `read` annotate it in place."""

from __future__ import annotations

import enum
import itertools
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

if TYPE_CHECKING:
    from structbind._tools.generate.notes import Note

NO_LIBRARY = "functions are bound only with --library"
# Such macros are so common, and so plainly of no use, that they are not listed.
ONLY_DECORATES = "the macro is a part of declarations, such as an attribute"

# The `order` of what follows every declaration of the headers.
LAST = sys.maxsize

_serials = itertools.count()


class Place(NamedTuple):
    file: str
    line: int


class Omission(NamedTuple):
    """Something that the plugin lacks, and why."""

    place: Place
    name: str
    reason: str

    def describe(self, file: str) -> str:
        return f"{file or '<built-in>'}:{self.place.line}: left out {self.name}: {self.reason}"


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
    """`text` says that it is read and passed as text, and `const` that C does not write there.

    `length` is the bound of a parameter that is declared as an array.
    """

    target: Type
    text: bool = False
    const: bool = False
    length: int | None = None


@dataclass(frozen=True)
class Array:
    """`text` is what a note says about an array of characters."""

    element: Type
    length: int | None
    text: bool | None = None


@dataclass(frozen=True)
class Vector:
    element: Type
    length: int


@dataclass(frozen=True)
class Contract:
    """What is known about a pointer beyond its type. `kept` is True for "for good".

    `guessed` says that the length comes from names alone. `note` is the last that set anything.
    """

    length: Slot | int | None = None
    owned: Function | Variable | None = None
    kept: Slot | bool = False
    guessed: bool = False
    note: Note | None = field(default=None, compare=False)


NO_CONTRACT = Contract()


@dataclass(eq=False, kw_only=True)
class Slot:
    """A parameter, a result or a member. `c_name` is empty where C gives it no name."""

    c_name: str = ""
    type: Type
    python_name: str = ""
    contract: Contract = NO_CONTRACT


@dataclass(eq=False)
class Signature:
    """A function type. One with a `problem` cannot be called, so its pointer is a `void *`."""

    parameters: list[Slot]
    result: Slot
    variadic: bool
    problem: str | None = None

    @property
    def slots(self) -> list[Slot]:
        return [*self.parameters, self.result]

    def can_free(self, pointer: Type) -> bool:
        """Whether it can be called with such a pointer and nothing else."""
        if len(self.parameters) != 1 or self.variadic:
            return False
        taken, given = pointee(self.parameters[0].type), pointee(pointer)
        if taken is None or given is None or isinstance(given, Signature):
            return False
        both_pointers = isinstance(taken, Pointer) and isinstance(given, Pointer)
        both_bytes = {scalar_name(taken), scalar_name(given)} <= CHARACTERS
        return taken in (Void(), given) or both_pointers or both_bytes


@dataclass(eq=False)
class Alignment:
    """The arguments of a declaration's `aligned` attributes, and the largest of their values."""

    expressions: list[str]
    value: int | None = None


class Kind(enum.Enum):
    """What C calls a declaration. The values head the rows of the README's table."""

    FUNCTION = "exported functions"
    INLINE_FUNCTION = "inline functions"
    MACRO_WITH_ARGUMENTS = "macros with arguments"
    VARIABLE = "variables"
    SOURCE_FUNCTION = "functions of the project's own C"
    MACRO = "other macros"
    OTHER = ""


@dataclass(eq=False, kw_only=True)
class Declaration:
    """`own` says that it is wanted for its own sake; one with a `problem` is left out.

    `hidden` says that a macro has taken over its name. `order` and then `serial` sort it.
    """

    c_name: str
    place: Place
    own: bool
    order: int
    kind: Kind = Kind.OTHER
    doc: str = ""
    python_name: str = ""
    problem: str | None = None
    lost_parts: list[Omission] = field(default_factory=list)
    hidden: bool = False
    serial: int = field(default_factory=_serials.__next__)

    @property
    def title(self) -> str:
        return self.c_name or self.python_name


class Import(NamedTuple):
    """Where another plugin keeps a type."""

    module: str
    attribute: str


@dataclass(eq=False, kw_only=True)
class TypeDeclaration(Declaration):
    """`c_spelling` is how C writes the type. It is empty where only a macro or nothing names it.

    `stand_in` is a second Python name, for use in a class where a field hides the first. A type
    is not `in_headers` if only the project's own C declares it.
    """

    c_spelling: str = ""
    stand_in: str = ""
    tag: str = ""
    layout: Layout | None = None
    imported: Import | None = None
    too_large: bool = False
    in_headers: bool = True


@dataclass(eq=False, kw_only=True)
class Field(Slot):
    """A member. `c_name` is empty for an anonymous member and for an unnamed bitfield."""

    bit_offset: int = 0
    size: int
    bits: int | None = None
    align: Alignment | None = None
    packed: bool = False
    doc: str = ""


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

    @property
    def is_open_ended(self) -> bool:
        last = resolved(self.fields[-1].type) if self.fields else None
        return isinstance(last, Array) and not last.length

    def reachable_fields(self) -> Iterator[Field]:
        """The named members, with those of anonymous members in their place."""
        return (member for member, _ in self.placed_fields())

    def placed_fields(self, start: int = 0) -> Iterator[tuple[Field, int]]:
        """The same, each with its offset in bits."""
        for member in self.fields:
            if member.c_name:
                yield member, start + member.bit_offset
            elif isinstance(member.type, Record):
                yield from member.type.placed_fields(start + member.bit_offset)


@dataclass(eq=False, kw_only=True)
class Constant(Declaration):
    """A number or a string. With a `problem`, it stands for any macro that is left out."""

    value: int | float | str | bytes = 0
    hexadecimal: bool = False


@dataclass(eq=False, kw_only=True)
class Enum(TypeDeclaration):
    """`storage` is the compiler's choice of integer; `fixed` says that the header chose it."""

    storage: Scalar
    members: list[Constant] = field(default_factory=list)
    packed: bool = False
    fixed: bool = False
    flags: bool = False


@dataclass(eq=False, kw_only=True)
class Typedef(TypeDeclaration):
    """`loosens` says that `align` is less than the target's own alignment."""

    target: Type = Void()
    align: Alignment | None = None
    loosens: bool = False


class Wrapper(NamedTuple):
    """A C function around a macro: its types as C spells them, and its use of the macro."""

    result: str
    parameters: list[str]
    use: str


@dataclass(eq=False, kw_only=True)
class Linked(Declaration):
    """Something with an address, which is found by its `symbol` or else through the shim.

    `externals` are the symbols that the shim needs from libraries in order to hold it.
    """

    symbol: str = ""
    in_shim: bool = False
    externals: frozenset[str] = frozenset()


@dataclass(eq=False, kw_only=True)
class Function(Linked):
    """`callback_names` name the callback types that C spells out, and `rest_name` is for `...`.

    `defined` says that the header has the body of a function that a library may export too.
    `absent` says that no named library has it. `check` is a module's name and a function's.
    """

    signature: Signature
    prototyped: bool = True
    defined: bool = False
    absent: bool = False
    wrapper: Wrapper | None = None
    check: tuple[str, str] | None = None
    release_gil: bool = True
    rest_name: str = "args"
    callback_names: dict[Slot, str] = field(default_factory=dict)


@dataclass(eq=False, kw_only=True)
class Variable(Linked):
    """`pointer` points to the variable, or to the elements of an array, and has its `length`."""

    pointer: Pointer
    thread_local: bool = False


@dataclass(eq=False, kw_only=True)
class PointerConstant(Linked):
    """One whose `address` only the loader knows is in the shim."""

    type: Type
    address: int = 0


@dataclass(eq=False, kw_only=True)
class Synonym(Declaration):
    """A macro that stands for a function or a variable."""

    target: Function | Variable


@dataclass
class Header:
    """The declarations in the order in which they will be written."""

    declarations: list[Declaration] = field(default_factory=list)
    alignments: list[Alignment] = field(default_factory=list)

    def listed(self) -> list[Declaration]:
        return [d for d in self.declarations if d.problem != ONLY_DECORATES]

    def omissions(self) -> list[Omission]:
        left_out = [Omission(d.place, d.title, d.problem) for d in self.listed() if d.problem]
        parts = [part for d in self.declarations if not d.problem for part in d.lost_parts]
        return sorted(left_out + parts)

    def functions(self) -> list[Function]:
        return [d for d in self.declarations if isinstance(d, Function) and not d.problem]

    def absent_functions(self) -> list[Function]:
        return [function for function in self.functions() if function.absent]

    def in_shim(self) -> list[Linked]:
        linked = (d for d in self.declarations if isinstance(d, Linked))
        return [d for d in linked if d.in_shim and not d.problem]

    def registered_types(self) -> dict[str, TypeDeclaration]:
        """The types by their names in the registry. A tag yields its name to a typedef."""
        types = [d for d in self.declarations if isinstance(d, TypeDeclaration)]
        typedefs = {d.c_name for d in types if d.c_spelling == d.c_name}
        return {
            d.python_name if d.c_spelling != d.c_name and d.c_name in typedefs else d.c_name: d
            for d in types
            if d.c_spelling and d.in_headers and not (d.problem or d.imported or d.hidden)
        }


Type: TypeAlias = (
    Scalar | Void | Unsupported | RawBytes | Pointer | Array | Vector | Signature | TypeDeclaration
)

CHARACTERS = frozenset({"c_char", "c_schar", "c_uchar", "int8", "uint8"})
_NO_INTEGERS = ("float", "complex", "c_longdouble", "c_bool")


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


def scalar_name(type_: Type) -> str:
    """Empty for anything but a number."""
    scalar = resolved(type_)
    return scalar.name if isinstance(scalar, Scalar) else ""


def is_integer(type_: Type) -> bool:
    name = scalar_name(type_)
    return bool(name) and not name.startswith(_NO_INTEGERS)


def pointee(type_: Type) -> Type | None:
    """What a pointer points to, behind any typedefs. None for other types."""
    pointer = resolved(type_)
    return resolved(pointer.target) if isinstance(pointer, Pointer) else None


def signature_of(type_: Type) -> Signature | None:
    """The signature of a function type, or of a pointer to one."""
    signature = pointee(type_) or resolved(type_)
    return signature if isinstance(signature, Signature) else None


def can_free(deallocator: Function | Variable, pointer: Type) -> bool:
    """Whether a function, or the one that a variable points to, takes just such a pointer."""
    if isinstance(deallocator, Function):
        return deallocator.signature.can_free(pointer)
    signature = signature_of(deallocator.pointer.target)
    return signature is not None and signature.can_free(pointer)
