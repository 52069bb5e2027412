"""Apple's convention for 64-bit ARM.

Unlike AAPCS64, it packs small arguments on the stack, never skips an odd register, and puts every
argument after C's `...` on the stack.
"""

from __future__ import annotations

from collections.abc import Sequence

from structbind._layout import ctype as c
from structbind._layout.conventions import arm64
from structbind._layout.conventions.plans import Plan, is_aggregate, round_up
from structbind._layout.placement import measure
from structbind._layout.targets import Target

check = arm64.check


def plan(
    arguments: Sequence[c.CType], result: c.CType | None, fixed: int | None, target: Target
) -> Plan:
    return arm64.plan_with(_slot, arguments, result, fixed, target)


def _slot(ctype: c.CType, parts: arm64.Parts | None, target: Target) -> arm64.Slot:
    size, alignment = measure(ctype, target)
    if parts:
        return arm64.Slot(size, parts.size)
    if is_aggregate(ctype):
        return arm64.Slot(round_up(size, 8), max(alignment, 8))
    return arm64.Slot(size, alignment)
