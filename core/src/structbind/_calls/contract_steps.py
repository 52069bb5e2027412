"""Gives C's record of a parameter its contracts, with their names turned into places."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from structbind import _native
from structbind._calls.contract_checks import find_count, find_member
from structbind._declare.contracts import ENDS, NO_LENDER, Contracts
from structbind._declare.lengths import AT_PLACE, BEHIND_POINTER, IN_COPY, Expression, Operand
from structbind._errors import CallError, LayoutError

if TYPE_CHECKING:
    from structbind._calls.signature import Declared
    from structbind._layout.conventions.plans import Route

# These are as in signature.h.
_NO_INDEX = -1
_FOR_GOOD = -2
_UNTIL = {"replaced": -2, "called": -3}


def apply_contracts(
    contracts: Contracts,
    parameter: _native.Parameter,
    declared: Sequence[Declared],
    routes: Sequence[Route],
) -> None:
    by_name = {each.name: each for each in declared}

    def index_of(name: str | None) -> int:
        return _NO_INDEX if name is None else [*by_name, "return"].index(name.partition(".")[0])

    def locate(name: str) -> Operand:
        """Where in a frame the integer is that a name in sb.Length stands for."""
        codec, offset = find_count(str(contracts.length), name, by_name)
        index = index_of(name)
        route = routes[index]
        if declared[index].codec.kind == "pointer" or route.by_address:
            reach = IN_COPY if route.by_address else BEHIND_POINTER
            return name, codec, reach, index, route.pieces[0][2], offset
        size = (codec.shift + codec.bit_width + 7) // 8 if codec.kind == "bits" else codec.size
        for start, length, place in route.pieces:
            if start <= offset and offset + size <= start + length:
                return name, codec, AT_PLACE, index, place + offset - start, 0
        raise LayoutError(
            f"sb.Length({contracts.length!r}) names {name}, which is split over two registers"
        )

    parameter.kept, parameter.kept_by = contracts.kept, index_of(contracts.kept_by)
    parameter.until = _UNTIL.get(contracts.until or "") or index_of(contracts.until)
    parameter.consumed, parameter.consumed_by = contracts.consumed, index_of(contracts.consumed_by)
    parameter.unless_failed = contracts.unless_failed
    lender = contracts.borrowed
    parameter.borrowed_from = _FOR_GOOD if lender == NO_LENDER else index_of(lender)
    parameter.ends = ENDS.index(contracts.ends)
    parameter.recorded_by = index_of(contracts.recorded_by)
    parameter.recorded_at = index_of(contracts.recorded_at)
    if contracts.recorded_by and (user := find_member(contracts.recorded_by, by_name)):
        parameter.recorded_member = user.offset
    if isinstance(contracts.length, str):
        parameter.formula = Expression(contracts.length).compile(locate)
    elif contracts.length is not None:
        parameter.length = contracts.length
    # C tells these from NULL, so None must not be assigned.
    for name, value in {
        "borrowed_member": contracts.borrowed and find_member(contracts.borrowed, by_name),
        "deallocator": contracts.owned,
        "length_function": contracts.length_function,
        "parent_type": contracts.parent,
        "retain": contracts.retain,
    }.items():
        if value is not None:
            setattr(parameter, name, value)
    if contracts.condition is not None and contracts.raises is not None:
        from structbind._declare.conditions import parse_condition

        test = parse_condition(contracts.condition, parameter.codec)
        parameter.fails = _native.Fails(*test, contracts.message, _raiser(contracts.raises))
    if contracts.target is not None:
        target = _native.Parameter(
            parameter.name, parameter.label, parameter.codec.target(), (), -1
        )
        target.constant, target.is_id = contracts.target.constant, contracts.target.is_id
        apply_contracts(contracts.target, target, declared, routes)
        parameter.target = target


def _raiser(raises: type[Any]) -> object:
    """The class itself, unless it chooses among several: a failure then need not run Python."""
    chooser = next(cls for cls in raises.__mro__ if "for_status" in vars(cls))
    return raises if chooser is CallError else raises.for_status
