"""What the headers declare, free of libclang. The passes after `read` annotate it in place."""

from __future__ import annotations

import enum
import itertools
import sys
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal, NamedTuple, TypeAlias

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


class Formula(NamedTuple):
    """A length that is computed, as a row of operators, brackets, numbers and paths."""

    parts: tuple[str | int | Path, ...]


class SizeOf(NamedTuple):
    """A struct's size on the machine that runs the bindings, which may not be this one."""

    struct: Record


@dataclass(frozen=True)
class Contract:
    """What is known about a slot beyond its type. A field has the name of the option that sets it.

    `stated` has the note behind each option, and so tells "no" from "nobody has said". `guessed`
    says that the length comes from names alone. `kept` is True for "for good", and `borrowed` is
    an empty path for memory that lives for good. `message` may be a module's name and a function's.

    On a parameter, `owned` and `borrowed` are about what C stores there; if that is a struct,
    `owned` disposes of it. `retain` and `parent` follow from the notes on the type.
    """

    length: Length | None = None
    guessed: bool = False
    used: Slot | None = None
    out: bool = False
    null: bool | None = None
    default: Constant | PointerConstant | SizeOf | int | float | None = None
    text: bool | str | None = None
    owned: Helper | None = None
    retain: Helper | None = None
    parent: TypeDeclaration | None = None
    borrowed: Path | None = None
    consumed: Slot | bool | str = False
    kept: Slot | bool = False
    until: Slot | str | None = None
    recorded: Path | None = None
    at: Slot | None = None
    ends: str | None = None
    again: int | None = None
    fails: str | None = None
    message: Helper | tuple[str, str] | None = None
    stated: Mapping[str, Note] = field(default_factory=dict, compare=False)

    @property
    def note(self) -> Note | None:
        """The last note that set anything."""
        return next(reversed(list(self.stated.values())), None)

    def helpers(self) -> Iterator[Helper]:
        named = (self.length, self.owned, self.retain, self.message)
        return (each for each in named if isinstance(each, Function | Variable))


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
    `renamed` is the note that gives its name in `api`.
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
    renamed: Note | None = None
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
    is not `in_headers` if only the project's own C declares it. `parent` is None until a note
    gives one, or says False.
    """

    c_spelling: str = ""
    stand_in: str = ""
    tag: str = ""
    layout: Layout | None = None
    imported: Import | None = None
    too_large: bool = False
    in_headers: bool = True
    free: Helper | None = None
    retain: Helper | None = None
    dispose: Helper | None = None
    parent: TypeDeclaration | Literal[False] | None = None


@dataclass(eq=False, kw_only=True)
class Field(Slot):
    """A member. `c_name` is empty for an anonymous member and for an unnamed bitfield.

    In a table of functions, `method` is the function that it points to.
    """

    bit_offset: int = 0
    size: int
    bits: int | None = None
    align: Alignment | None = None
    packed: bool = False
    doc: str = ""
    method: Function | None = None


@dataclass(eq=False, kw_only=True)
class Record(TypeDeclaration):
    """A struct or union. Without a `layout` it is incomplete.

    `lone_takers` are the functions whose only parameter is this struct, or a pointer to it.
    """

    union: bool
    fields: list[Field] = field(default_factory=list)
    packed: bool = False
    align: Alignment | None = None
    under_pragma: bool = False
    pack: int | None = None
    byte_order: str | None = None
    holds_raw_bytes: bool = False
    lone_takers: list[Function] = field(default_factory=list, repr=False)

    @property
    def opaque(self) -> bool:
        return self.layout is None or self.problem is not None

    @property
    def methods(self) -> list[Function]:
        return [member.method for member in self.fields if member.method]

    @property
    def is_handle(self) -> bool:
        """Whether it stands for one of C's objects, and so is a class of `api`."""
        return self.opaque or bool(self.free or self.dispose)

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
    """`loosens` says that `align` is less than the target's own alignment. `text` is a note's."""

    target: Type = Void()
    align: Alignment | None = None
    loosens: bool = False
    text: bool | str | None = None


class InCplusplus(NamedTuple):
    """The C++ source that defines a function, and the function's whole name there."""

    source: str
    name: str


class Wrapper(NamedTuple):
    """A C function around a macro: its types as C spells them, and its use of the macro."""

    result: str
    parameters: list[str]
    use: str


class Forward(NamedTuple):
    """The call that a macro always makes first.

    `arguments` has, for a parameter of `function`, the macro's parameter that it gets, cast or
    not, or the integer constant. One that gets anything else is absent. `gives_result` says that
    the macro's value is the function's result.
    """

    function: Function
    arguments: dict[Slot, Slot | int]
    gives_result: bool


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
    `absent` says that no named library has it. `check` and `guard` are a module's name and a
    function's. A member of a `table` has the name `TABLE.MEMBER`, and is not among the header's
    declarations. `no_form` says why the run time cannot derive its form.
    """

    signature: Signature
    prototyped: bool = True
    defined: bool = False
    absent: bool = False
    wrapper: Wrapper | None = None
    in_cplusplus: InCplusplus | None = None
    forwards: Forward | None = None
    check: tuple[str, str] | None = None
    guard: tuple[str, str] | None = None
    release_gil: bool = True
    loader: Helper | None = None
    table: Record | None = None
    no_form: str = ""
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
# A function that a contract names.
Helper: TypeAlias = Function | Variable
# A parameter or a member, and then the members that lead on from it, as in `info.count`.
Path: TypeAlias = tuple[Slot, ...]
Length: TypeAlias = Slot | int | Formula | Function

CHARACTERS = frozenset({"c_char", "c_schar", "c_uchar", "int8", "uint8"})
_NO_INTEGERS = ("float", "complex", "c_longdouble", "c_bool")


def resolved(type_: Type) -> Type:
    """The type behind any typedefs."""
    while isinstance(type_, Typedef):
        type_ = type_.target
    return type_


def typedefs_in(type_: Type) -> Iterator[Typedef]:
    """The typedefs that lead to the type behind them."""
    while isinstance(type_, Typedef):
        yield type_
        type_ = type_.target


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


def is_bytes(type_: Type) -> bool:
    """Whether memory of this type is counted in bytes."""
    return resolved(type_) == Void() or scalar_name(type_) in CHARACTERS


def takes_text(type_: Type) -> bool:
    """Whether a parameter of this type is text, which `const wchar_t *` is too."""
    pointer = resolved(type_)
    if not isinstance(pointer, Pointer):
        return False
    return pointer.text or (pointer.const and scalar_name(pointer.target) == "wchar_t")


def pointee(type_: Type) -> Type | None:
    """What a pointer points to, behind any typedefs. None for other types."""
    pointer = resolved(type_)
    return resolved(pointer.target) if isinstance(pointer, Pointer) else None


def signature_of(type_: Type) -> Signature | None:
    """The signature of a function type, or of a pointer to one."""
    signature = pointee(type_) or resolved(type_)
    return signature if isinstance(signature, Signature) else None


def helper_signature(helper: Helper) -> Signature | None:
    """That of a function, or of the one that a variable points to."""
    return helper.signature if isinstance(helper, Function) else signature_of(helper.pointer.target)


def holder_of_notes(declaration: TypeDeclaration) -> TypeDeclaration | None:
    """Which type gets a note such as `free`: that of `VkDevice` goes to the struct behind it."""
    behind = resolved(declaration)
    if isinstance(record := pointee(behind) or behind, Record):
        return record
    is_data = isinstance(behind, Pointer) and not signature_of(behind)
    return declaration if is_data or is_integer(behind) else None


def object_type(type_: Type) -> TypeDeclaration | None:
    """The struct that a pointer points to, or the typedef with `free` of any other value."""
    if isinstance(record := pointee(type_), Record):
        return record
    return next((typedef for typedef in typedefs_in(type_) if typedef.free), None)


def handle_of(type_: Type) -> Record | None:
    """The handle that a pointer points to, if it does."""
    record = pointee(type_)
    return record if isinstance(record, Record) and record.is_handle else None
