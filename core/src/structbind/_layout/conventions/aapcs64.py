"""AAPCS64, the standard convention of 64-bit ARM. A variadic call is like any other."""

from __future__ import annotations

from collections.abc import Sequence

from structbind._layout import ctype as c
from structbind._layout.conventions import arm64
from structbind._layout.conventions.plans import Plan, round_up
from structbind._layout.placement import measure
from structbind._layout.targets import Target

check = arm64.check


def plan(
    arguments: Sequence[c.CType], result: c.CType | None, fixed: int | None, target: Target
) -> Plan:
    return arm64.plan_with(_slot, arguments, result, None, target)


def _slot(ctype: c.CType, parts: arm64.Parts | None, target: Target) -> arm64.Slot:
    size = round_up(measure(ctype, target)[0], 8)
    wide = size > 0 and _natural_alignment(ctype, target) >= 16
    return arm64.Slot(size, 16 if wide else 8, even_register=wide and parts is None)


def _natural_alignment(ctype: c.CType, target: Target) -> int:
    """What its members ask for. An `aligned` attribute on the record itself does not count."""
    if not isinstance(ctype, c.Record):
        return measure(ctype, target)[1]
    largest = 1
    for member in ctype.members:
        usual = 1 if ctype.packed or member.packed else measure(member.type, target)[1]
        largest = max(largest, usual, member.align or 1)
    return min(largest, ctype.pack or largest)
