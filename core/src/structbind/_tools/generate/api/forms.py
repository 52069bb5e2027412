"""Decide the shape of a settled function's form: what it takes, and what it gives."""

from __future__ import annotations

from typing import NamedTuple

from structbind._tools.generate import model
from structbind._tools.generate.api import roles
from structbind._tools.generate.shaping import lifetimes


class Form(NamedTuple):
    """`fixed` get their defaults. `with_token` are the callbacks whose user data is left out."""

    parameters: list[model.Slot]
    fixed: list[model.Slot]
    results: list[model.Slot]
    with_token: frozenset[model.Slot]


def form_of(function: model.Function) -> Form:
    signature = function.signature
    parameters = signature.parameters
    fixed = [slot for slot in parameters if slot.contract.default is not None]
    counts = {count for slot in signature.slots for count in roles.counts_of(slot)}
    capacities = {c for slot in parameters if _is_filled(function, slot) for c in _capacity(slot)}
    # The length of what a program gives may be behind a pointer, through which C then answers.
    in_and_out = {
        count
        for slot in lifetimes.inputs(function)
        for count in roles.counts_of(slot)
        if _is_writable(count)
    }
    outputs = [s for s in parameters if s.contract.out and s not in {*fixed, *counts}]
    user_data = roles.user_data(parameters)
    left_out = {
        *fixed,
        *outputs,
        *user_data.values(),
        *roles.ends_of_keeping(parameters),
        *(count for count in counts - capacities - in_and_out if count.contract.out),
        *(roles.derived_count(slot) for slot in outputs if _is_asked_for(function, slot)),
        *({roles.derived_count(slot) for slot in lifetimes.inputs(function)} - in_and_out),
        *({roles.derived_count(slot) for slot in fixed} - capacities - in_and_out),
    }
    outputs = [slot for slot in outputs if not slot.contract.fails]
    has_result = signature.result not in counts and _is_given(signature.result, outputs)
    return Form(
        [slot for slot in parameters if slot not in left_out],
        fixed,
        [*[signature.result] * has_result, *outputs],
        frozenset(user_data),
    )


def hides_status(function: model.Function) -> bool:
    """Whether the form gives its status only so that `again` can be tested."""
    result = function.signature.result
    others = [slot for slot in form_of(function).results if slot is not result]
    return bool(others) and "," not in (result.contract.fails or "")


def may_be_supplied(function: model.Function, result: model.Slot) -> bool:
    """Whether it is one output struct that C also reads, as a member with a default shows."""
    struct, contract = model.pointee(result.type), result.contract
    if result is function.signature.result or not isinstance(struct, model.Record):
        return False
    is_one = contract.length in (None, 1) and not struct.is_handle
    return is_one and any(member.contract.default is not None for member in struct.fields)


def is_capacity(function: model.Function, count: model.Slot) -> bool:
    """Whether a parameter is the room that the form allocates for an output."""
    parameters = function.signature.parameters
    return any(count in _capacity(slot) for slot in parameters if _is_filled(function, slot))


def _is_filled(function: model.Function, slot: model.Slot) -> bool:
    is_output = slot.contract.out and slot.contract.default is None
    return is_output and not lifetimes.length_is_of_given(function, slot)


def _capacity(slot: model.Slot) -> set[model.Slot]:
    return set(roles.counts_of(slot)) - ({slot.contract.used} - {roles.derived_count(slot)})


def _is_writable(count: model.Slot) -> bool:
    pointer = model.resolved(count.type)
    return isinstance(pointer, model.Pointer) and not pointer.const


def _is_asked_for(function: model.Function, slot: model.Slot) -> bool:
    """Whether C, given NULL for this output, says how much room it needs."""
    count, used = roles.derived_count(slot), slot.contract.used
    if count is None or not slot.contract.null or not _is_filled(function, slot):
        return False
    return _is_writable(count) or (used is not None and used is not function.signature.result)


def _is_given(result: model.Slot, outputs: list[model.Slot]) -> bool:
    """A status is left out beside outputs, unless there are several ways to succeed."""
    contract = result.contract
    if model.resolved(result.type) == model.Void() or roles.is_null_on_success(result):
        return False
    if contract.again is not None:
        return True
    is_object = model.pointee(result.type) is not None or contract.owned is not None
    return not contract.fails or not outputs or is_object or "," in contract.fails
