"""Put what libclang has read to the C compiler, which has the last word.

The two can differ: in a layout, or in the branch that a header takes by `__has_builtin`. And only
gcc knows which structs its `scalar_storage_order` reverses. One run settles all of that.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from structbind._tools.generate import model
from structbind._tools.generate.reading.parsing import Unit
from structbind._tools.toolchain import FAILED_ASSERTION, assertion

_ORDER_PRAGMA = re.compile(rb"[Pp]ragma\W+scalar_storage_order")
_REVERSED = "storage order"
# gcc warns of a union that holds a struct of the other byte order.
_ORDER_WARNING = '#pragma GCC diagnostic error "-Wscalar-storage-order"\n'
_NATIVE_UNION = 'union __attribute__((__scalar_storage_order__("little-endian")))'


class _Claim(NamedTuple):
    """`line` does not compile if `what` is wrong. For a byte order, `what` is `_REVERSED`."""

    declaration: model.Declaration
    what: str
    line: str


def confirm(unit: Unit, header: model.Header) -> None:
    """Leave out what the compiler disputes, and set the byte order of each struct."""
    compiler = unit.search.compiler
    if not compiler.works:
        for file in filter(lambda file: _ORDER_PRAGMA.search(unit.contents(file)), unit.files):
            raise ValueError(f"{file} sets a byte order, which needs gcc; install it or set CC")
        return
    spellings = dict(_spelled_types(header))
    claims = list(_about_constants(header, unit))
    of_types = [claim for each in spellings.items() for claim in _about_layout(*each)]
    records = {type_: text for type_, text in spellings.items() if isinstance(type_, model.Record)}
    if compiler.is_gcc:
        of_types += (claim for each in records.items() for claim in _about_byte_order(*each))
    # A macro may have taken over the name of a type or of a member.
    names = {type_.c_name for type_ in spellings} | {type_.tag for type_ in spellings}
    names |= {member.c_name for record in records for member in record.reachable_fields()}
    undefine = "".join(f"\n#undef {name}" for name in sorted(names & unit.macros.keys()))
    lines = [*(claim.line for claim in claims), undefine, *(claim.line for claim in of_types)]
    by_line = dict(enumerate(claims)) | dict(enumerate(of_types, len(claims) + 1))
    before = unit.includes() + "#undef _Static_assert\n" + _ORDER_WARNING * compiler.is_gcc
    errors = compiler.errors_by_line(before, lines, *unit.search.compiler_flags())
    # After an error in the headers themselves, the compiler's sizes are made up.
    can_dispute = bool(errors) and unit.compile().succeeded
    reversed_records = set()
    for index, (declaration, what, _) in by_line.items():
        message = errors.get(index, "")
        if what == _REVERSED and _REVERSED in message:
            reversed_records.add(declaration)
        elif can_dispute and FAILED_ASSERTION in message and not declaration.problem:
            _dispute(declaration, what)
    if compiler.is_gcc:
        for record in records:
            _set_byte_order(record, reversed_records, record in reversed_records)
    else:
        # clang ignores the attribute and the pragma.
        for declaration in header.declarations:
            if isinstance(declaration, model.Record):
                declaration.byte_order = None


def _dispute(declaration: model.Declaration, what: str) -> None:
    reason = f"libclang and the C compiler disagree on {what}"
    if isinstance(declaration, model.Enum):
        # Its integer would stand in for it, and that is what is in doubt.
        raise ValueError(f"{declaration.title}: {reason}; try with CC set to clang")
    declaration.problem = reason
    if isinstance(declaration, model.Typedef):
        declaration.target = model.Unsupported(declaration.c_name)


def _spelled_types(header: model.Header) -> Iterator[tuple[model.TypeDeclaration, str]]:
    """Each complete type that C can name, if only as the type of a member."""
    types = (d for d in header.declarations if isinstance(d, model.TypeDeclaration))
    pending = [(type_, type_.c_spelling) for type_ in types if type_.c_spelling]
    for type_, spelling in pending:
        if type_.problem or not (type_.layout and type_.in_headers):
            continue
        if isinstance(type_, model.Typedef):
            parts = [(type_.target, f"(*({spelling} *)0)")]
        else:
            members = type_.reachable_fields() if isinstance(type_, model.Record) else ()
            parts = [(member.type, f"(({spelling} *)0)->{member.c_name}") for member in members]
        for part, expression in parts:
            while isinstance(part, model.Array | model.Pointer):
                part = part.element if isinstance(part, model.Array) else part.target
                expression += "[0]"
            if isinstance(part, model.Record) and not part.c_spelling:
                pending.append((part, f"__typeof__({expression})"))
        # Another name for a struct or an enum stands or falls with it.
        if not isinstance(type_, model.Typedef) or not isinstance(
            model.resolved(type_), model.TypeDeclaration
        ):
            yield type_, spelling


def _about_constants(header: model.Header, unit: Unit) -> Iterator[_Claim]:
    for declaration in header.declarations:
        constants = declaration.members if isinstance(declaration, model.Enum) else [declaration]
        for constant in constants:
            if not isinstance(constant, model.Constant) or constant.problem:
                continue
            is_hidden = constant.kind != model.Kind.MACRO and constant.c_name in unit.macros
            if isinstance(constant.value, int) and not is_hidden:
                test = f"(unsigned long long)({constant.c_name}) == {constant.value % 2**64}ull"
                yield _Claim(declaration, f"the value of {constant.c_name}", assertion(test))


def _about_layout(type_: model.TypeDeclaration, spelling: str) -> Iterator[_Claim]:
    assert type_.layout
    size, alignment = type_.layout
    yield _Claim(type_, "its size", assertion(f"sizeof({spelling}) == {size}"))
    # gcc's two operators differ for a wide vector, and for a double on i686.
    either = f"_Alignof({spelling}) == {alignment} || __alignof__({spelling}) == {alignment}"
    yield _Claim(type_, "its alignment", assertion(either))
    for member, bit in type_.placed_fields() if isinstance(type_, model.Record) else ():
        if member.bits is None:
            test = f"__builtin_offsetof({spelling}, {member.c_name}) == {bit // 8}"
            if member.size:
                test += f" && sizeof((({spelling} *)0)->{member.c_name}) == {member.size}"
            yield _Claim(type_, f"the place of {member.c_name}", assertion(test))


def _about_byte_order(record: model.Record, spelling: str) -> Iterator[_Claim]:
    yield _Claim(record, _REVERSED, f"{_NATIVE_UNION} @ {{ {spelling} structbind_member; }};")
    # An anonymous member has no name to hold, but a reversed number in it has no address.
    for inner in _anonymous_members(record):
        if name := _first_number(inner):
            use = f"void @(void) {{ (void)&(({spelling} *)0)->{name}; }}"
            yield _Claim(inner, _REVERSED, use)


def _set_byte_order(
    record: model.Record, reversed_records: set[model.Declaration], is_reversed: bool
) -> None:
    follows_pragma = is_reversed and record.byte_order is None
    if is_reversed:
        record.byte_order = "big"
    for member in record.fields:
        if not member.c_name and isinstance(inner := member.type, model.Record):
            inherits = follows_pragma and inner.byte_order is None and not _first_number(inner)
            _set_byte_order(inner, reversed_records, inherits or inner in reversed_records)


def _anonymous_members(record: model.Record) -> Iterator[model.Record]:
    for member in record.fields:
        if not member.c_name and isinstance(member.type, model.Record):
            yield member.type
            yield from _anonymous_members(member.type)


def _first_number(record: model.Record) -> str:
    plain = (member for member in record.fields if member.c_name and member.bits is None)
    return next((member.c_name for member in plain if model.scalar_name(member.type)), "")
