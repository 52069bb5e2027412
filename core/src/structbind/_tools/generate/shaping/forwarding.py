"""Give a macro that only passes its parameters on the contracts of the function that it calls."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from structbind._tools.generate import helping, model
from structbind._tools.generate.shaping import lifetimes

# A macro takes over each group as a whole, unless a note that names it states one of the options.
_GROUPS = (
    ("length", "guessed"),
    ("owned", "borrowed"),
    ("kept", "until"),
    ("recorded", "at"),
    ("fails", "message", "again"),
    *((option,) for option in ("used", "out", "null", "default", "text", "consumed", "ends")),
)


class _NotPassed(Exception):
    """A contract names a parameter for which the macro has neither a parameter nor a constant."""


def called_by_macros(declarations: Iterable[model.Declaration]) -> Iterator[model.Function]:
    functions = (d for d in declarations if isinstance(d, model.Function))
    return (function.forwards.function for function in functions if function.forwards)


def inherit(functions: Iterable[model.Function]) -> None:
    for macro in functions:
        if (forward := macro.forwards) is None:
            continue
        passed = dict(forward.arguments)
        if forward.gives_result:
            passed[forward.function.signature.result] = macro.signature.result
            macro.check = macro.check or forward.function.check
        if forward.function.guard and not macro.guard:
            given = [passed.get(slot) for slot in forward.function.signature.parameters]
            if given == macro.signature.parameters:
                macro.guard = forward.function.guard
            else:
                macro.no_form = f"it calls {forward.function.c_name}, and needs a guard of its own"
        macro.release_gil &= forward.function.release_gil
        for theirs, ours in passed.items():
            if isinstance(ours, model.Slot) and _fits(theirs, ours):
                _take_over(theirs, ours, passed)


def follow_deallocators(functions: Sequence[model.Function]) -> None:
    """The run time knows a deallocator by its address, and a macro around it has another."""
    freed, disposed = _objects_of_helpers(functions)
    for macro in functions:
        if (forward := macro.forwards) is None or macro.table:
            continue
        called = forward.function
        is_alias = [*forward.arguments.values()] == macro.signature.parameters
        is_alias &= len(forward.arguments) == len(called.signature.parameters)
        for theirs, ours in forward.arguments.items():
            if not isinstance(ours, model.Slot):
                continue
            if theirs in freed or theirs.contract.consumed is True or called.symbol == "free":
                _consume(ours)
            elif ours in freed and is_alias:
                _consume(theirs)
            elif theirs in disposed and ours not in disposed:
                macro.problem = f"its struct would be cleared twice; call {called.c_name} instead"
            elif ours.contract.consumed == "unless_failed" and not forward.gives_result:
                macro.problem = f"it hides whether {called.c_name} has freed its argument"


def _objects_of_helpers(
    functions: Iterable[model.Function],
) -> tuple[set[model.Slot | None], set[model.Slot | None]]:
    """The parameters through which owners are freed, and through which structs are cleared."""
    freed: set[model.Slot | None] = set()
    disposed: set[model.Slot | None] = set()
    for function in functions:
        for slot in function.signature.slots:
            helper, given = slot.contract.owned, lifetimes.given_type(function, slot)
            if helper and given and isinstance(model.resolved(given), model.Record):
                disposed.add(helping.object_parameter(helper, slot.type))
            elif helper and given:
                freed.add(helping.object_parameter(helper, given))
    return freed, disposed


def _consume(slot: model.Slot) -> None:
    if "consumed" not in slot.contract.stated:
        slot.contract = replace(slot.contract, consumed=True)


def _fits(theirs: model.Slot, ours: model.Slot) -> bool:
    """A cast changes what a length counts. A `text` note may have made `void` characters."""
    first, second = model.pointee(theirs.type), model.pointee(ours.type)
    return first == second or (second == model.Void() and bool(theirs.contract.text))


def _take_over(
    theirs: model.Slot, ours: model.Slot, passed: Mapping[model.Slot, model.Slot | int]
) -> None:
    if theirs.contract is model.NO_CONTRACT:
        return
    own = {option for option, note in ours.contract.stated.items() if not note.is_pattern}
    for group in _GROUPS:
        stated = {o: note for o, note in theirs.contract.stated.items() if o in group}
        fields = {name: getattr(theirs.contract, name) for name in group}
        is_silent = all(value == getattr(model.NO_CONTRACT, n) for n, value in fields.items())
        if own.intersection(group) or (is_silent and not stated):
            continue
        try:
            fields = {name: _translated(name, value, passed) for name, value in fields.items()}
        except _NotPassed:
            continue
        others = {o: note for o, note in ours.contract.stated.items() if o not in group}
        ours.contract = replace(ours.contract, **fields, stated=others | stated)
        if "text" in stated or (fields.get("guessed") and ours.c_name == "return"):
            ours.type = theirs.type


def _translated(option: str, value: Any, passed: Mapping[model.Slot, model.Slot | int]) -> Any:
    match value:
        case model.Slot() if value in passed:
            given = passed[value]
            if isinstance(given, model.Slot):
                return given
            if option == "length" and given >= 0 and not model.pointee(value.type):
                return given
            raise _NotPassed
        case model.Formula(parts):
            return model.Formula(tuple(_translated(option, part, passed) for part in parts))
        case (model.Slot() as first, *members):
            given = _translated(option, first, passed)
            return (given, *members) if isinstance(given, model.Slot) else given
        case model.Slot() | model.Function() if option == "length" or isinstance(value, model.Slot):
            raise _NotPassed
    return value
