"""The Windows convention of x86-64. native/calls/convention_windows_x64.c draws its frame.

Every argument takes one word, and travels by address unless it has 1, 2, 4 or 8 bytes. The first
four words are registers: xmm for a float or a double, and integer registers for anything else.
"""

from __future__ import annotations

from collections.abc import Sequence

from structbind._errors import LayoutError
from structbind._layout import ctype as c
from structbind._layout.conventions.plans import Plan, Route, carried_size
from structbind._layout.placement import measure
from structbind._layout.targets import Target

_XMM, _INTEGERS, _STACK = 0, 48, 80
_REGISTERS = 4


def check(ctype: c.CType, target: Target) -> None:
    if _rank(ctype) == "half":
        raise LayoutError("on Windows, gcc and clang pass a half float in different ways")
    if _is_vector(ctype) and measure(ctype, target)[0] != 16:
        raise LayoutError("on Windows, compilers agree only on vectors of 16 bytes")


def plan(
    arguments: Sequence[c.CType], result: c.CType | None, fixed: int | None, target: Target
) -> Plan:
    returned = None
    if result is not None:
        returned = Route(((0, 16, _XMM),)) if _is_vector(result) else _route(result, 0, target)
    # The address for a large result is the first word.
    first = 1 if returned and returned.by_address else 0
    routes = tuple(_route(each, word, target) for word, each in enumerate(arguments, first))
    in_registers = enumerate(arguments[: _REGISTERS - first], first)
    in_xmm = sum(1 << word for word, each in in_registers if _is_float(each))
    stack_size = 8 * max(first + len(arguments) - _REGISTERS, 0)
    return Plan(routes, returned, _STACK, stack_size, detail=in_xmm)


def _route(ctype: c.CType, word: int, target: Target) -> Route:
    place = 8 * word + (_XMM if word < _REGISTERS and _is_float(ctype) else _INTEGERS)
    if measure(ctype, target)[0] in (1, 2, 4, 8):
        return Route(((0, carried_size(ctype, target), place),))
    return Route(((0, 8, place),), by_address=True)


def _rank(ctype: c.CType) -> str | None:
    ctype = c.without_typedefs(ctype)
    return ctype.rank if isinstance(ctype, c.Scalar) and not ctype.passed_as_integer else None


def _is_float(ctype: c.CType) -> bool:
    return _rank(ctype) in ("float", "double", "long double")


def _is_vector(ctype: c.CType) -> bool:
    ctype = c.without_typedefs(ctype)
    return isinstance(ctype, c.Vector) and not ctype.passed_as_array
