"""How MSVC, and clang in its place, lay out the members of a C record."""

from __future__ import annotations

from collections.abc import Callable

from structbind._layout.ctype import Aligned, Array, CType, Record, without_typedefs
from structbind._layout.targets import Target

_EMPTY_RECORD_SIZE = 4


def arrange(
    record: Record,
    measures: list[tuple[int, int]],
    target: Target,
    measure: Callable[[CType, Target], tuple[int, int]],
) -> tuple[int, int, int, list[int]]:
    """The size, alignment, required alignment and bit offsets, from each member's measure."""
    union = record.kind == "union"
    pack = 1 if record.packed else record.pack
    if pack and pack > target.pointer_size:
        pack = None
    record_required = record.align or 1
    record_alignment = 1
    offsets = []
    end = 0
    # The open storage unit. Only bitfields whose types have the same size share one.
    unit_size = unit_bits_left = 0
    for member, (size, alignment) in zip(record.members, measures, strict=True):
        required = max(member.align or 1, _required_alignment(member.type, alignment, target))
        if isinstance(member.type, Aligned):
            # A typedef can raise a member's alignment here, but not lower it.
            alignment = measure(without_typedefs(member.type), target)[1]
        if member.packed:
            alignment = 1
        alignment = max(min(alignment, pack or alignment), required)

        width = member.bits
        if width == 0 and not unit_size:
            # A zero-width bitfield only acts straight after another bitfield.
            offsets.append(0 if union else 8 * end)
            continue
        if width and not union and unit_size == size and width <= unit_bits_left:
            offsets.append(8 * end - unit_bits_left)
            unit_bits_left -= width
            continue
        unit_size, unit_bits_left = (size, 8 * size - width) if width else (0, 0)

        if union:
            offsets.append(0)
            end = max(end, size)
        else:
            end += -end % alignment
            offsets.append(8 * end)
            end += 0 if width == 0 else size
        if width is None:
            record_required = max(record_required, required)
        if width is None or not union:
            record_alignment = max(record_alignment, alignment)

    record_alignment = max(record_alignment, record_required)
    end += -end % record_alignment
    if end == 0:
        end = record_alignment if record_required >= _EMPTY_RECORD_SIZE else _EMPTY_RECORD_SIZE
    return end, record_alignment, record_required, offsets


def _required_alignment(ctype: CType, alignment: int, target: Target) -> int:
    """The alignment that a member of this type keeps under any packing."""
    stated = False
    while isinstance(ctype, Array | Aligned):
        stated = stated or isinstance(ctype, Aligned)
        ctype = ctype.inner if isinstance(ctype, Aligned) else ctype.element
    if not isinstance(ctype, Record):
        return alignment if stated else 1
    inherited = ctype.placements[target.name].required_alignment
    return max(alignment, inherited) if stated or ctype.align else inherited
