"""Sizes, alignments and member offsets on a target, and the declarations a target refuses."""

from __future__ import annotations

from structbind._errors import LayoutError
from structbind._layout import system_v
from structbind._layout.ctype import (
    FLOATING_RANKS,
    Aligned,
    Array,
    CType,
    Enum,
    Member,
    Pointer,
    Record,
    Scalar,
    Vector,
    without_typedefs,
)
from structbind._layout.targets import Target

MAX_DEPTH = 100
MAX_FIELDS = 65_535
_TOO_DEEP = f"structs, unions and arrays nest at most {MAX_DEPTH} deep"


class Placement:
    """Where a record's members lie on one target.

    `bit_offsets` has one entry for each direct member. `fields` holds the members that have a
    name, with those of anonymous members listed flat, and `field_bit_offsets` where they start.
    `required_alignment` is the part of the alignment that MSVC lets no packing lower.
    """

    __slots__ = (
        "alignment",
        "bit_offsets",
        "depth",
        "field_bit_offsets",
        "fields",
        "required_alignment",
        "size",
    )

    size: int
    alignment: int
    required_alignment: int
    depth: int
    bit_offsets: tuple[int, ...]
    fields: tuple[Member, ...]
    field_bit_offsets: tuple[int, ...]


class _Refusal(Exception):
    """A fault in a type, before it is known which member has that type."""


def fields_of(ctype: CType, target: Target) -> list[tuple[Member, int]]:
    """The members that a type's users can name, each with its bit offset."""
    ctype = without_typedefs(ctype)
    if not isinstance(ctype, Record):
        return []
    placement = place(ctype, target)
    return list(zip(placement.fields, placement.field_bit_offsets, strict=True))


def measure(ctype: CType, target: Target) -> tuple[int, int]:
    """The size and alignment of a type, in bytes."""
    try:
        return _measure(ctype, target, 0)[:2]
    except _Refusal as refusal:
        raise LayoutError(str(refusal)) from None


def integer_of(ctype: CType, target: Target) -> tuple[int, bool]:
    """The size in bytes and the signedness of an integer, a bool or an enum."""
    try:
        return _integer_of(ctype, target)
    except _Refusal as refusal:
        raise LayoutError(str(refusal)) from None


def place(record: Record, target: Target) -> Placement:
    """Lay a record out. The result is cached in the record."""
    return record.placements.get(target.name) or _place(record, target, 0)


def _integer_of(ctype: CType, target: Target) -> tuple[int, bool]:
    ctype = without_typedefs(ctype)
    if isinstance(ctype, Enum):
        rank, signed = _enum_rank(ctype, target)
        return target.ranks[rank][0], signed
    if not isinstance(ctype, Scalar) or ctype.rank in FLOATING_RANKS:
        raise _Refusal(f"{ctype.name} is not an integer, a bool or an enum")
    size = target.ranks[ctype.rank][0]
    if ctype.signed is not None:
        return size, ctype.signed
    return size, target.wchar_signed if ctype.rank == "wchar_t" else target.char_signed


def _enum_rank(enum: Enum, target: Target) -> tuple[str, bool]:
    signed = enum.low < 0
    bits = max(max(enum.high, 0).bit_length(), max(~enum.low, 0).bit_length()) + signed
    if bits > 64:
        raise _Refusal(f"the values of {enum.name} need {bits} bits, and an enum has at most 64")
    if target.microsoft:
        # MSVC truncates the values instead of widening the type.
        return "int", True
    if enum.packed and bits <= 16:
        return "char" if bits <= 8 else "short", signed
    return "int" if bits <= 32 else "long long", signed


def _measure(ctype: CType, target: Target, level: int) -> tuple[int, int, int]:
    """The size, alignment and nesting depth of a type that lies `level` deep in another."""
    if isinstance(ctype, Scalar):
        return *target.ranks[ctype.rank], 0
    if isinstance(ctype, Pointer):
        return target.pointer_size, target.pointer_size, 0
    if isinstance(ctype, Enum):
        return *target.ranks[_enum_rank(ctype, target)[0]], 0
    if isinstance(ctype, Vector):
        return *_measure_vector(ctype, target), 0
    if level >= MAX_DEPTH:
        raise _Refusal(_TOO_DEEP)
    if isinstance(ctype, Record):
        placement = ctype.placements.get(target.name) or _place(ctype, target, level)
        return placement.size, placement.alignment, placement.depth
    if isinstance(ctype, Array):
        return _measure_array(ctype, target, level)
    if isinstance(ctype, Aligned):
        _check_alignment(ctype.alignment, target)
        size, _, depth = _measure(ctype.inner, target, level)
        return size, ctype.alignment, depth
    raise _Refusal(f"{ctype.name} is incomplete and has no size; use a pointer to it")


def _measure_vector(vector: Vector, target: Target) -> tuple[int, int]:
    if vector.length < 1:
        raise _Refusal(f"a vector has at least one element; got {vector.length}")
    size = target.ranks[vector.element.rank][0] * vector.length
    size = 1 << (size - 1).bit_length()
    _check_size(size, target)
    return size, min(size, target.max_vector_alignment)


def _measure_array(array: Array, target: Target, level: int) -> tuple[int, int, int]:
    element = array.element
    size, alignment, depth = _measure(element, target, level + 1)
    if _is_flexible(element):
        raise _Refusal("only the first bound of an array can be flexible")
    if isinstance(element, Aligned) and size % alignment:
        raise _Refusal(
            f"{element.name} cannot be an array's element: its size, {size}, "
            f"is not a multiple of its alignment, {alignment}"
        )
    length = array.length or 0
    if not 0 <= length <= target.max_size:
        raise _Refusal(f"an array has 0 to {target.max_size} elements on {target.name}")
    # Only an empty record under MSVC has a size that its alignment does not divide.
    size = -(-size * length // alignment) * alignment
    _check_size(size, target)
    return size, alignment, depth + 1


def _is_flexible(ctype: CType) -> bool:
    return isinstance(ctype, Array) and ctype.length is None


def _check_size(size: int, target: Target) -> None:
    if size > target.max_size:
        raise _Refusal(f"a type has at most {target.max_size} bytes on {target.name}")


def _check_alignment(alignment: int, target: Target) -> None:
    if not 0 < alignment <= target.max_alignment or alignment & (alignment - 1):
        given = f"; got {alignment}" if alignment.bit_length() <= 64 else ""
        raise _Refusal(
            f"an alignment is a power of two up to {target.max_alignment} on {target.name}{given}"
        )


def _check_bitfield(member: Member, bits: int, target: Target) -> None:
    ctype = member.type
    try:
        most = 8 * _integer_of(ctype, target)[0]
    except _Refusal as refusal:
        raise _Refusal(f"{refusal}, so it cannot be a bitfield") from None
    if isinstance(ctype, Scalar) and ctype.rank == "bool":
        most = 1
    if not 0 <= bits <= most:
        given = f"; got {bits}" if bits.bit_length() <= 64 else ""
        unit = "bit" if most == 1 else "bits"
        raise _Refusal(f"{ctype.name} holds at most {most} {unit} on {target.name}{given}")
    if bits == 0 and not member.anonymous:
        raise _Refusal("a bitfield of width 0 cannot have a name")


def _check_flexible(record: Record, member: Member) -> None:
    if record.kind == "union":
        raise _Refusal("a union cannot have a flexible array; use an array of length 0")
    if member is not record.members[-1]:
        raise _Refusal("a flexible array must be the last member")
    if all(other.anonymous and other.bits is not None for other in record.members[:-1]):
        raise _Refusal("a flexible array needs a named member before it")


def _place(record: Record, target: Target, level: int) -> Placement:
    ranks = target.ranks
    measures = []
    deepest = 0
    has_anonymous = False
    member = None
    try:
        if record.pack not in (None, 1, 2, 4, 8, 16):
            raise _Refusal("pack is 1, 2, 4, 8 or 16, the values that #pragma pack takes")
        if record.align is not None:
            _check_alignment(record.align, target)
        for member in record.members:
            ctype = member.type
            if type(ctype) is Scalar:
                measures.append(ranks[ctype.rank])
            else:
                size, alignment, depth = _measure(ctype, target, level + 1)
                measures.append((size, alignment))
                if depth >= MAX_DEPTH:
                    raise _Refusal(_TOO_DEEP)
                if depth > deepest:
                    deepest = depth
                if _is_flexible(ctype):
                    _check_flexible(record, member)
            if member.bits is not None:
                _check_bitfield(member, member.bits, target)
            if member.align is not None:
                _check_alignment(member.align, target)
            if member.anonymous:
                has_anonymous = True
                reserved = isinstance(ctype, Array) and not _is_flexible(ctype)
                if member.bits is None and not reserved and not isinstance(ctype, Record):
                    raise _Refusal(
                        "only a struct, a union, a bitfield or a fixed array can be anonymous"
                    )
        member = None

        placement = Placement()
        if target.microsoft:
            from structbind._layout import microsoft

            size, alignment, required, offsets = microsoft.arrange(
                record, measures, target, measure
            )
        else:
            size, alignment, offsets = system_v.arrange(record, measures, target)
            required = 1
        _check_size(size, target)
        placement.size = size
        placement.alignment = alignment
        placement.required_alignment = required
        placement.depth = deepest + 1
        placement.bit_offsets = placement.field_bit_offsets = tuple(offsets)
        placement.fields = record.members
        if has_anonymous:
            _flatten(placement, record, target)
        _check_names(record, placement.fields)
    except _Refusal as refusal:
        where = record.name if member is None else f"{record.name}.{member.name}"
        raise LayoutError(f"{where}: {refusal}") from None
    record.placements[target.name] = placement
    return placement


def _flatten(placement: Placement, record: Record, target: Target) -> None:
    fields: list[Member] = []
    offsets: list[int] = []
    for member, offset in zip(record.members, placement.bit_offsets, strict=True):
        if not member.anonymous:
            fields.append(member)
            offsets.append(offset)
        elif isinstance(member.type, Record):
            inner = place(member.type, target)
            fields += inner.fields
            offsets += [offset + start for start in inner.field_bit_offsets]
        if len(fields) > MAX_FIELDS:
            break
    placement.fields = tuple(fields)
    placement.field_bit_offsets = tuple(offsets)


def _check_names(record: Record, fields: tuple[Member, ...]) -> None:
    if len(fields) > MAX_FIELDS:
        raise _Refusal(f"a {record.kind} has at most {MAX_FIELDS} fields")
    names = set()
    c_names = set()
    for field in fields:
        if field.name in names or field.c_name in c_names:
            taken = "name" if field.name in names else f"C name {field.c_name!r}"
            raise LayoutError(
                f"{record.name}.{field.name}: another field has the same {taken}; "
                "members of anonymous structs and unions count too"
            )
        names.add(field.name)
        c_names.add(field.c_name)
