"""A type's layout as a table in the manner of `pahole`."""

from __future__ import annotations

import textwrap
from collections.abc import Iterator, Mapping

from structbind._layout.ctype import (
    COMPLEX_RANKS,
    FLOATING_RANKS,
    CType,
    Enum,
    Incomplete,
    Member,
    Record,
    Scalar,
    Vector,
    split_spelling,
    without_typedefs,
)
from structbind._layout.placement import integer_of, measure, place
from structbind._layout.targets import Target
from structbind._plugins.info import printable

_WIDTH = 80
_INDENT = "    "
# One long type name must not push every member's name to the right.
_WIDEST_ALIGNED_TYPE = 24


def format_layout(
    name: str, ctype: CType, target: Target, members: Mapping[str, int] | None = None
) -> str:
    """The table for a type registered as `name`, with no newline at its end.

    `members` are those of an enum.
    """
    if isinstance(ctype, Incomplete):
        lines = [f"struct {name};", "/* opaque: it has no size, and is only used by pointer */"]
    else:
        size, alignment = measure(ctype, target)
        summary = f"/* {target.name}: size {size}, alignment {alignment}"
        ctype = without_typedefs(ctype)
        if isinstance(ctype, Record):
            lines = _row(f"{ctype.kind} {name} {{", "offset", "size", "bits")
            lines += _body(ctype, 0, _INDENT, target)
            lines += [f"}}{_attributes(ctype)};", summary + " */"]
        else:
            lines = [f"{name}: {_describe(name, ctype, target)}"]
            lines += [f"{_INDENT}{member} = {value}" for member, value in (members or {}).items()]
            lines += [summary + " */"]
    return "\n".join(map(printable, lines))


def _describe(name: str, ctype: CType, target: Target) -> str:
    if isinstance(ctype, Vector):
        return f"vector of {ctype.length} {ctype.element.name}"
    if isinstance(ctype, Scalar) and ctype.rank in FLOATING_RANKS:
        sort = "complex" if ctype.rank in COMPLEX_RANKS else "floating point"
    elif isinstance(ctype, Scalar | Enum):
        sort = "signed" if integer_of(ctype, target)[1] else "unsigned"
        sort += " enum" if ctype.kind == "enum" else " integer"
    else:
        sort = "function pointer" if ctype.kind == "function" else ctype.kind
    return sort if ctype.name == name else f"{ctype.name} ({sort})"


def _body(record: Record, start: int, indent: str, target: Target) -> Iterator[str]:
    """The lines between a record's braces. `start` is its bit offset in the outermost one."""
    placement = place(record, target)
    types = [split_spelling(m.type.name)[0] for m in record.members if not m.anonymous]
    aligned = [len(t) for t in types if "(*" not in t and len(t) <= _WIDEST_ALIGNED_TYPE]
    column = max(aligned, default=0)
    end = 0
    for member, offset in zip(record.members, placement.bit_offsets, strict=True):
        if offset > end:
            yield f"{indent}/* hole: {_amount(offset - end)} of padding */"
        size = measure(member.type, target)[0]
        end = max(end, offset + (8 * size if member.bits is None else member.bits))
        byte, bit = divmod(start + offset, 8)
        if member.bits is not None:
            touched = (bit + member.bits + 7) // 8
            bits = f"{bit}..{bit + member.bits - 1}" if member.bits else ""
            yield from _row(indent + _declaration(member, column), byte, touched, bits)
        elif not (member.anonymous and isinstance(member.type, Record)):
            yield from _row(indent + _declaration(member, column), byte, size, "")
        else:
            yield from _row(f"{indent}{member.type.kind} {{", byte, size, "")
            if place(member.type, target).fields:
                yield from _body(member.type, start + offset, indent + _INDENT, target)
            yield f"{indent}}}{_attributes(member.type)};"
    if 8 * placement.size > end:
        yield f"{indent}/* tail padding: {_amount(8 * placement.size - end)} */"


def _declaration(member: Member, column: int) -> str:
    before, after = split_spelling(member.type.name)
    text = before if "(*" in before else f"{before:{column}} "
    text += ("" if member.anonymous else member.c_name) + after
    if member.bits is not None:
        text += f":{member.bits}"
    notes = _attribute_words(member.packed, member.align)
    if member.byte_order:
        notes.append(f"{member.byte_order}-endian")
    if member.name != member.c_name and not member.anonymous:
        notes.append(f"as {member.name}")
    return f"{text}; /* {', '.join(notes)} */" if notes else f"{text};"


def _attributes(record: Record) -> str:
    words = _attribute_words(record.packed, record.align)
    text = f" __attribute__(({', '.join(words)}))" if words else ""
    return text + (f" /* #pragma pack({record.pack}) */" if record.pack else "")


def _attribute_words(packed: bool, align: int | None) -> list[str]:
    return (["packed"] if packed else []) + ([f"aligned({align})"] if align else [])


def _amount(bits: int) -> str:
    counts = zip(divmod(bits, 8), ("byte", "bit"), strict=True)
    return " ".join(f"{n} {unit}" if n == 1 else f"{n} {unit}s" for n, unit in counts if n)


def _row(text: str, offset: int | str, size: int | str, bits: str) -> list[str]:
    """A declaration with its figures at the right margin, on a second line if it is long."""
    text = printable(text)
    figures = f"/* {offset:>6} {size:>6} {bits:>6} */"
    if len(text) + len(figures) < _WIDTH:
        return [text + figures.rjust(_WIDTH - len(text))]
    indent = text[: len(text) - len(text.lstrip())]
    lines = textwrap.wrap(text, _WIDTH, subsequent_indent=indent + _INDENT, break_long_words=False)
    return [*lines, figures.rjust(_WIDTH)]
