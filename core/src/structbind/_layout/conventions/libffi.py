"""For machines with no convention of their own here: each number or pointer gets a slot.

_calls/libffi.py hands the slots to the libffi inside ctypes, which knows the registers.
"""

from __future__ import annotations

from collections.abc import Sequence

from structbind._errors import LayoutError
from structbind._layout import ctype as c
from structbind._layout.conventions.plans import Plan, Route, carried_size, is_aggregate
from structbind._layout.targets import Target

# The result has the first slot.
SLOT = 16


def check(ctype: c.CType, target: Target) -> None:
    if is_aggregate(ctype) or getattr(ctype, "rank", None) in {"half", *c.COMPLEX_RANKS}:
        raise LayoutError(f"on {target.name} only pointers and C's classic numbers are")


def plan(
    arguments: Sequence[c.CType], result: c.CType | None, fixed: int | None, target: Target
) -> Plan:
    def route(ctype: c.CType, slot: int) -> Route:
        return Route(((0, carried_size(ctype, target), SLOT * slot),))

    routes = tuple(route(ctype, slot) for slot, ctype in enumerate(arguments, 1))
    return Plan(routes, None if result is None else route(result, 0), SLOT * (len(routes) + 1), 0)
