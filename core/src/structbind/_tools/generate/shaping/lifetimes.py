"""Work out the contracts that follow from the notes on types, from `const`, and from C itself."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from structbind._tools.generate import helping, model
from structbind._tools.generate.api.words import words

_RESIZERS = {"realloc": 2, "reallocarray": 3}
MAKING = frozenset({"new", "create", "alloc"})
_SAYS_CALLER_FREES = re.compile(
    r"\b(caller|user|you) (must|should|needs? to|(is|are) responsible (for|to)) "
    r"(free|destroy|releas)",
    re.IGNORECASE,
)
COPYING = frozenset({"copy", "dup", "duplicate", "clone"})


def know_the_c_library(functions: Iterable[model.Function]) -> None:
    """`realloc` frees its argument unless it fails, so that an owner must not free it again."""
    for function in functions:
        parameters = function.signature.parameters
        if _RESIZERS.get(function.symbol) == len(parameters) and model.pointee(parameters[0].type):
            parameters[0].contract = replace(parameters[0].contract, consumed="unless_failed")


def derive(declarations: Iterable[model.Declaration], functions: Sequence[model.Function]) -> None:
    for declaration in declarations:
        if isinstance(declaration, model.TypeDeclaration):
            _mark_helpers(declaration)
    for function in functions:
        _mark_lone_taker(function)
        _mark_counts_as_outputs(function)
        for slot in function.signature.slots:
            if (given := given_type(function, slot)) is not None:
                _derive_owner(function, slot, given)
                _derive_parent(function, slot, given)


def inputs(function: model.Function) -> list[model.Slot]:
    """The parameters that are no outputs and have no default."""
    parameters = function.signature.parameters
    return [slot for slot in parameters if not slot.contract.out and slot.contract.default is None]


def given_type(function: model.Function, slot: model.Slot) -> model.Type | None:
    """The type of the result, or of what C stores in an output. None for any other parameter."""
    if slot is function.signature.result:
        return slot.type
    pointer = model.resolved(slot.type)
    is_output = slot.contract.out or slot.contract.owned or slot.contract.borrowed is not None
    return pointer.target if is_output and isinstance(pointer, model.Pointer) else None


def handles(function: model.Function) -> list[model.Slot]:
    return [slot for slot in inputs(function) if is_object(slot.type)]


def first_handle(function: model.Function, but: model.Slot | None = None) -> model.Path:
    """The first argument that is a handle, or an empty path."""
    return next(((slot,) for slot in handles(function) if slot is not but), ())


def is_object(type_: model.Type) -> bool:
    """Whether it is a handle, or a number or a pointer whose typedef has a deallocator."""
    return bool(model.handle_of(type_)) or isinstance(model.object_type(type_), model.Typedef)


def says_who_frees(contract: model.Contract) -> bool:
    """Whether it has a deallocator, or a note has said whose it is."""
    return bool(contract.owned) or "owned" in contract.stated or "borrowed" in contract.stated


def only_retains(function: model.Function) -> bool:
    """Whether it takes a reference to its argument, and gives no owner that would release it."""
    called = (function, function.forwards.function if function.forwards else function)
    types = (model.object_type(slot.type) for slot in function.signature.parameters)
    retains = any(type_ and type_.free and type_.retain in called for type_ in types)
    return retains and not any(slot.contract.owned for slot in function.signature.slots)


def _mark_helpers(type_: model.TypeDeclaration) -> None:
    """The object is no output of its own helpers, whatever a pattern says, and `free` consumes it.

    A helper that takes a `void *` serves other types too, and is left as it is.
    """
    value = model.Pointer(type_) if isinstance(type_, model.Record) else type_
    for helper in (type_.free, type_.dispose):
        slot = helping.object_parameter(helper, value) if helper else None
        if slot and model.object_type(slot.type) is type_ and isinstance(helper, model.Function):
            contract = replace(slot.contract, out=False, owned=None)
            consumes = helper is type_.free and "consumed" not in contract.stated
            slot.contract = replace(contract, consumed=True) if consumes else contract


def _mark_lone_taker(function: model.Function) -> None:
    if len(parameters := function.signature.parameters) == 1:
        struct = model.pointee(parameters[0].type) or model.resolved(parameters[0].type)
        if isinstance(struct, model.Record) and function not in struct.lone_takers:
            struct.lone_takers.append(function)


def _mark_counts_as_outputs(function: model.Function) -> None:
    """C stores the length of a result, and how much of an output it has filled."""
    signature = function.signature
    counts: list[object] = [slot.contract.used for slot in signature.parameters]
    counts += (s.contract.length for s in signature.slots if length_is_of_given(function, s))
    for count in signature.parameters:
        pointer = model.resolved(count.type)
        is_writable = isinstance(pointer, model.Pointer) and not pointer.const
        if is_writable and count in counts and "out" not in count.contract.stated:
            count.contract = replace(count.contract, out=True)


def length_is_of_given(function: model.Function, slot: model.Slot) -> bool:
    """Whether a length counts what C gives. That of an output of handles counts the handles."""
    if slot is function.signature.result:
        return True
    stored = model.resolved(given_type(function, slot) or model.Void())
    if not isinstance(stored, model.Pointer) or is_object(given_type(function, slot) or stored):
        return False
    return not model.signature_of(stored) and not (stored.text and slot.contract.length == 1)


def _derive_owner(function: model.Function, slot: model.Slot, given: model.Type) -> None:
    contract, behind = slot.contract, model.resolved(given)
    if isinstance(behind, model.Record) and slot is not function.signature.result:
        if says_who_frees(contract):
            return
        if behind.dispose:
            slot.contract = replace(contract, owned=behind.dispose)
        elif contract.length is None and points_to_data(behind):
            # As with a const result, what C points to is taken to be its handle's.
            slot.contract = replace(contract, borrowed=first_handle(function))
        return
    holder = model.object_type(given)
    if contract.owned or holder is None:
        return
    if function is holder.retain and holder.free:
        slot.contract = replace(contract, owned=holder.free, borrowed=None)
        return
    lender = contract.borrowed
    if lender is None and is_lent_as_const(function, given):
        lender = None if "borrowed" in contract.stated else _usual_lender(function)
    if lender is None:
        return
    if holder.retain and holder.free and (lender or "borrowed" not in contract.stated):
        slot.contract = replace(contract, owned=holder.free, retain=holder.retain, borrowed=None)
    else:
        slot.contract = replace(contract, borrowed=lender)


def is_lent_as_const(function: model.Function, given: model.Type) -> bool:
    """C lends what it gives as `const`, unless it has just made it, as `create_snapshot` has."""
    pointer, name = model.resolved(given), set(words(function.c_name))
    is_made = name & (MAKING | COPYING) and "get" not in name and not model.takes_text(pointer)
    if not isinstance(pointer, model.Pointer) or not pointer.const or is_made:
        return False
    return not _SAYS_CALLER_FREES.search(" ".join(function.doc.split()))


def _usual_lender(function: model.Function) -> model.Path | None:
    """The first handle, or else static memory. None if it may lie in some other argument.

    In `ring(context, polygon)` it is the polygon, if that is freed through the context and so keeps
    it alive too. With None the result has no contract, and keeps all the arguments alive.
    """
    if len(given := handles(function)) > 1:
        context = model.object_type(given[0].type)
        if context in _needed_to_free(given[1].type):
            return (given[1],)
        if context and {"context", "ctx"} & set(words(context.c_name)):
            return None
    pointers = (model.resolved(slot.type) for slot in inputs(function))
    takes_memory = any(isinstance(each, model.Pointer) and not each.text for each in pointers)
    return first_handle(function) or (None if takes_memory else ())


def _needed_to_free(type_: model.Type) -> list[model.Record]:
    holder = model.object_type(type_)
    if holder is None or holder.free is None:
        return []
    return helping.needed_objects(holder.free, helping.object_parameter(holder.free, type_))


def points_to_data(struct: model.Record) -> bool:
    held = (model.innermost(member.type) for member in struct.fields)
    return any(
        points_to_data(type_)
        if isinstance(type_, model.Record)
        else isinstance(type_, model.Pointer) and not model.signature_of(type_)
        for type_ in held
    )


def _derive_parent(function: model.Function, slot: model.Slot, given: model.Type) -> None:
    holder = model.object_type(given)
    if not slot.contract.owned or holder is None or not holder.parent:
        return
    arguments = [each for each in inputs(function) if model.object_type(each.type)]
    parent = next((s for s in arguments if model.object_type(s.type) is holder.parent), None)
    if parent and parent.contract.kept is slot:
        return
    if parent and not parent.contract.kept and not parent.contract.consumed:
        parent.contract = replace(parent.contract, kept=slot)
    elif arguments and isinstance(holder.parent, model.Record):
        # The run time looks among the arguments, and among what they are children of.
        slot.contract = replace(slot.contract, parent=holder.parent)
