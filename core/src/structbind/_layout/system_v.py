"""How gcc and clang place the members of a record everywhere but on Windows."""

from __future__ import annotations

from structbind._layout.ctype import Member, Record
from structbind._layout.targets import Target


def arrange(
    record: Record, measures: list[tuple[int, int]], target: Target
) -> tuple[int, int, list[int]]:
    """The size, alignment and bit offsets, from each member's measure."""
    union = record.kind == "union"
    pack = record.pack
    record_alignment = record.align or 1
    offsets = []
    end = 0
    for member, (size, alignment) in zip(record.members, measures, strict=True):
        free = 0 if union else end
        width = member.bits
        if width is None:
            width = 8 * size
            if record.packed or member.packed:
                alignment = 1
            if member.align and member.align > alignment:
                alignment = member.align
            # Unlike the packed attribute, the pragma also overrides a stated alignment.
            if pack and pack < alignment:
                alignment = pack
            offset = free + -free % (8 * alignment)
        else:
            offset, alignment = _place_bitfield(record, member, width, size, alignment, free)
            if member.anonymous and not target.unnamed_bitfields_align:
                alignment = 1
        offsets.append(offset)
        if offset + width > end:
            end = offset + width
        if alignment > record_alignment:
            record_alignment = alignment
    return (end + -end % (8 * record_alignment)) // 8, record_alignment, offsets


def _place_bitfield(
    record: Record, member: Member, width: int, size: int, natural: int, free: int
) -> tuple[int, int]:
    """The bit offset of a bitfield, and the alignment that it asks of its record."""
    stated = member.align or 0
    alignment = max(natural, stated)
    if width == 0:
        # No form of packing applies to a zero-width bitfield.
        return free + -free % (8 * alignment), alignment
    if record.pack:
        # Under the pragma, whatever its value, a bitfield may straddle units of its type.
        alignment = min(alignment, record.pack)
        boundary = stated if stated <= record.pack else 0
    elif record.packed or member.packed:
        alignment = stated or 1
        boundary = stated
    else:
        straddles = free % (8 * alignment) + width > 8 * size
        boundary = alignment if straddles else stated
    return free + -free % (8 * boundary or 1), alignment
