"""The questions that a function leaves open. One with none is settled, and gets a form."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from typing import NamedTuple

from structbind._tools.generate import helping, model
from structbind._tools.generate.api import hints, roles
from structbind._tools.generate.api.words import words
from structbind._tools.generate.shaping import lifetimes
from structbind._tools.generate.shaping.keys import slot_names


class Question(NamedTuple):
    """`key` is that of the note which answers it, and `answers` are such a note's options.

    `topic` is the option that is asked for: length, out, owned, text, kept, consumed, parent, range
    or name. `slot` is None for a question about a whole function, or a callback's parameter.
    """

    key: str
    topic: str
    asks: str
    answers: tuple[str, ...]
    slot: model.Slot | None = None

    @property
    def notes(self) -> str:
        first, *others = (f"{{ {answer} }}" for answer in self.answers)
        return ", or ".join([f'"{self.key}" = {first}', *others])

    def __str__(self) -> str:
        return f"{self.asks} Add the note {self.notes}"


def functions_of(header: model.Header) -> list[model.Function]:
    """All that could have a form: the functions, and the members of tables."""
    records = (d for d in header.declarations if isinstance(d, model.Record) and not d.problem)
    members = (m for record in records for m in record.methods if not m.problem)
    # A note may name C's `free`, which does not make it one of the library's functions.
    return [*(f for f in header.functions() if f.own or f.symbol != "free"), *members]


def questions_of(function: model.Function) -> list[Question]:
    """At most one for each parameter and the result, so answering one may raise another."""
    if function.signature.variadic:
        asks = "It takes any number of arguments, which no form can check."
        return [Question(function.c_name, "name", asks, ("name = false",))]
    if function.no_form:
        asks = f"Its notes give no form: {function.no_form}. Correct them, or leave it out."
        return [Question(function.c_name, "name", asks, ("name = false",))]
    return list(_Inquiry(function).questions())


class _Inquiry:
    def __init__(self, function: model.Function) -> None:
        self._function = function
        self._signature = signature = function.signature
        self._parameters = signature.parameters
        self._counted = {count: slot for slot in signature.slots for count in roles.counts_of(slot)}
        self._handles = lifetimes.handles(function)
        self._maybe_ended = hints.maybe_ended(function)
        self._supplied = {
            *roles.user_data(self._parameters).values(),
            *roles.ends_of_keeping(self._parameters),
        }

    def questions(self) -> Iterator[Question]:
        for slot in self._signature.slots:
            if slot.contract.default is not None or slot in self._supplied:
                continue
            if slot is self._signature.result:
                question = self._about_given(slot, slot.type)
            elif slot.contract.out:
                question = self._about_output(slot)
            else:
                question = self._about_input(slot)
            if question:
                yield question

    def _name(self, slot: model.Slot) -> str:
        name = slot_names(slot, self._parameters)[0]
        return name.lstrip("_") or name

    def _ask(self, slot: model.Slot, topic: str, asks: str, *answers: str) -> Question:
        name = self._name(slot)
        asks = asks.format("the result" if name == "return" else name)
        return Question(f"{self._function.c_name}.{name}", topic, asks, answers, slot)

    def _about_input(self, slot: model.Slot) -> Question | None:
        contract, pointer = slot.contract, model.resolved(slot.type)
        if callback := model.signature_of(pointer):
            if _says_how_long(contract):
                return self._about_lent(slot, callback)
            return self._how_long_kept(slot, "{}")
        if slot is self._maybe_ended:
            return self.about_ending()
        if model.is_integer(pointer) and (question := self._about_part(slot)):
            return question
        if slot in self._handles and (question := self._about_handle(slot)):
            return question
        struct = model.pointee(pointer) or pointer
        is_open = slot not in self._handles and not _says_how_long(contract)
        if is_open and isinstance(struct, model.Record) and (member := _callback_in(struct)):
            return self._how_long_kept(slot, f"the callback {member.c_name} in {{}}")
        if not isinstance(pointer, model.Pointer) or slot in self._counted or slot in self._handles:
            return None
        if question := self._about_text_typedef(slot, slot.type):
            return question
        count = contract.length
        is_answered = pointer.const or "out" in contract.stated
        if isinstance(count, model.Slot) and model.pointee(count.type) and not is_answered:
            asks = "Is {} an output, which C fills?"
            return self._ask(slot, "out", asks, "out = true", "out = false")
        return self._about_length(slot, pointer) or self._about_extent(slot)

    def about_ending(self) -> Question | None:
        """About the argument that the function may free."""
        if (slot := self._maybe_ended) is None:
            return None
        subject = self._function.c_name
        if isinstance(model.resolved(slot.type), model.Record):
            asks = f"Does {subject} free what {{}} points to? No form can check whose that is."
            return self._ask(slot, "consumed", asks, "consumed = false")
        asks = f"Does {subject} free {{}}, or end it?"
        if (cleared := _struct_with_pointers(slot.type)) and not cleared.is_handle:
            asks += f" If it frees only the members, give {cleared.title} a dispose note."
        return self._ask(slot, "consumed", asks, "consumed = true", "consumed = false")

    def _about_part(self, slot: model.Slot) -> Question | None:
        """C would read past a buffer whose own length is true, if a part of it lay outside."""
        for buffer, offset, length in roles.parts_of_buffers(self._parameters):
            is_answered = length in self._counted or "length" in length.contract.stated
            if slot in (offset, length) and not (is_answered or self._function.guard):
                asks = (
                    f"Does {{}} choose a part of {self._name(buffer)}? Only a guard on the "
                    "function can check that."
                )
                if slot is offset:
                    return self._ask(slot, "range", asks, "default = 0")
                return self._ask(slot, "range", asks, 'default = "CONSTANT"', "length = false")
        return None

    def _about_members(self, slot: model.Slot, struct: model.Record) -> Question | None:
        """Who frees what C stores in a struct, which it fills or returns by value."""
        if lifetimes.says_who_frees(slot.contract):
            return None
        if struct.dispose:
            asks = f"Must {{}} be given to {struct.dispose.c_name}? No form can do that for a copy."
            return self._ask(slot, "owned", asks, "owned = false")
        if not lifetimes.points_to_data(struct):
            return None
        endings = (_Inquiry(taker).about_ending() for taker in struct.lone_takers)
        return next(filter(None, endings), None)

    def _about_lent(self, slot: model.Slot, callback: model.Signature) -> Question | None:
        """Text that has a count may have no NUL, and other memory would have no bounds."""
        for lent, count in roles.uncounted_in(callback):
            name, length = (slot_names(s, callback.parameters)[0] for s in (lent, count))
            holder = slot.type.c_name if isinstance(slot.type, model.Typedef) else None
            holder = holder or f"{self._function.c_name}.{self._name(slot)}"
            asks = f"Is {length} the length of the {name} that this callback is given?"
            answers = (f'length = "{length}"', "length = false")
            return Question(f"{holder}.{name}", "length", asks, answers)
        return None

    def _about_extent(self, slot: model.Slot) -> Question | None:
        """Whether C uses more than the argument, or uses it for longer than the call."""
        after = self._parameters[self._parameters.index(slot) + 1 :][:1]
        if after and after[0].type == slot.type and _are_a_range(slot, after[0]):
            asks = f"Does C go from {{}} to {self._name(after[0])}? No form can check that."
            if "length" not in slot.contract.stated:
                return self._ask(slot, "range", asks, "default = 0", "length = false")
        if _says_how_long(slot.contract) or not hints.is_said_to_be_kept(self._function, slot):
            return None
        return self._how_long_kept(slot, "{}, as its comment suggests,")

    def _about_length(self, slot: model.Slot, pointer: model.Pointer) -> Question | None:
        contract, target = slot.contract, model.resolved(pointer.target)
        if contract.length is not None or pointer.length:
            return None
        count = self._count_beside(slot)
        length = f'length = "{self._name(count) if count else "COUNT"}"'
        if model.takes_text(pointer) or isinstance(target, model.Record):
            if not count or "length" in contract.stated:
                return None
            asks = f"Is {self._name(count)} the length of {{}}?"
            return self._ask(slot, "length", asks, length, "length = false")
        if pointer.const or "out" in contract.stated:
            one = [] if model.is_bytes(target) else ["length = 1"]
            return self._ask(slot, "length", "How long is {}?", length, *one)
        if model.is_bytes(target):
            asks = "How long is {}, and is it an output?"
            text = ["text = true"] * (model.scalar_name(target) == "c_char")
            return self._ask(slot, "length", asks, length, f"{length}, out = true", *text)
        out = "out = true" + ", owned = true" * bool(model.handle_of(target))
        return self._ask(slot, "out", "Is {} an output, or else how long is it?", out, length)

    def _about_output(self, slot: model.Slot) -> Question | None:
        contract, pointer = slot.contract, model.resolved(slot.type)
        given = lifetimes.given_type(self._function, slot)
        if given is None or not isinstance(pointer, model.Pointer) or slot in self._counted:
            return None
        has_length = contract.length is not None or bool(pointer.length or contract.fails)
        if not has_length and not lifetimes.length_is_of_given(self._function, slot):
            count = self._count_beside(slot)
            length = f'length = "{self._name(count) if count else "COUNT"}"'
            if model.is_bytes(model.resolved(given)):
                return self._ask(slot, "length", "How many bytes may C write to {}?", length)
            is_number_too = count and count.contract.out and roles.is_count(slot)
            if count and not is_number_too and "length" not in contract.stated:
                asks = f"Is {self._name(count)} the number of elements that C writes to {{}}?"
                return self._ask(slot, "length", asks, length, "length = false")
        return self._about_given(slot, given)

    def _about_given(self, slot: model.Slot, given: model.Type) -> Question | None:
        """About a result, or what C stores in an output."""
        contract, pointer = slot.contract, model.resolved(given)
        if isinstance(pointer, model.Record):
            return self._about_members(slot, pointer)
        is_object = lifetimes.is_object(given)
        if model.signature_of(pointer) or not (is_object or isinstance(pointer, model.Pointer)):
            return None
        if question := self._about_text_typedef(slot, given):
            return question
        is_lent = lifetimes.is_lent_as_const(self._function, given)
        is_whole = model.takes_text(pointer) or isinstance(model.pointee(pointer), model.Record)
        # A status such as `GError *` is never given to the program unless it fails.
        is_output = slot is not self._signature.result
        is_status = bool(contract.fails) if is_output else roles.is_null_on_success(slot)
        if not contract.owned and contract.borrowed is None and not (is_lent and is_whole):
            holder = model.object_type(given)
            owned = "owned = true" if holder and holder.free else 'owned = "FUNCTION"'
            borrowed = "borrowed = true" if self._handles else 'borrowed = "static"'
            what = "the result" if slot is self._signature.result else "what C stores in {}"
            return self._ask(slot, "owned", f"Who frees {what}?", owned, borrowed)
        if is_status:
            return None
        if is_object:
            return self._about_parent(slot, given) if contract.owned else None
        if contract.length is None and isinstance(pointer, model.Pointer):
            return self._about_given_length(slot, pointer, is_whole=is_whole)
        return None

    def _about_given_length(
        self, slot: model.Slot, pointer: model.Pointer, *, is_whole: bool
    ) -> Question | None:
        stored = [s for s in self._parameters if model.pointee(s.type) and s not in self._counted]
        count = next((s for s in stored if s is not slot and roles.is_count(s)), None)
        length = f'length = "{self._name(count) if count else "COUNT"}"'
        what = "the result" if slot is self._signature.result else "what C stores in {}"
        if not is_whole:
            text = ["text = true"] * (model.scalar_name(pointer.target) in model.CHARACTERS)
            return self._ask(slot, "length", f"How long is {what}?", *text, length)
        if count and "length" not in slot.contract.stated:
            asks = f"Is {self._name(count)} the length of {what}?"
            return self._ask(slot, "length", asks, length, "length = false")
        return None

    def _about_parent(self, slot: model.Slot, given: model.Type) -> Question | None:
        holder, free = model.object_type(given), slot.contract.owned
        if holder is None or free is None or holder.parent is not None or slot.contract.retain:
            return None
        if helping.needed_objects(free, helping.object_parameter(free, given)):
            return None
        if any(slot in (each.contract.kept, each.contract.consumed) for each in self._handles):
            return None
        for handle in self._handles:
            source, contract = model.object_type(handle.type), handle.contract
            if source and not (source.retain or contract.consumed or "kept" in contract.stated):
                asks = (
                    f"A {holder.c_name} is made from a {source.c_name}. Must that, or another "
                    "object, outlive it?"
                )
                answers = (f'parent = "{source.c_name}"', "parent = false")
                return Question(holder.c_name, "parent", asks, answers, slot)
        return None

    def _about_text_typedef(self, slot: model.Slot, type_: model.Type) -> Question | None:
        """It may be a handle in disguise, as SQLite's `sqlite3_filename` is."""
        if not isinstance(type_, model.Typedef) or not model.takes_text(model.resolved(type_)):
            return None
        if slot.contract.text is not None or lifetimes.is_object(type_):
            return None
        if any(typedef.text is not None for typedef in model.typedefs_in(type_)):
            return None
        asks = f"Is a {type_.c_name} plain text, which may be copied?"
        return Question(type_.c_name, "text", asks, ("text = true", "text = false"), slot)

    def _about_handle(self, slot: model.Slot) -> Question | None:
        contract = slot.contract
        if contract.consumed or "consumed" in contract.stated:
            return None
        first = self._handles[0]
        if slot is first or _says_how_long(contract) or not hints.may_store(self._function, slot):
            return None
        name = self._name(first)
        answers = (f'kept = "{name}"', f'consumed = "{name}"', "kept = false")
        return self._ask(slot, "kept", f"Does {name} keep {{}}, or take it over?", *answers)

    def _how_long_kept(self, slot: model.Slot, what: str) -> Question:
        answers = ["kept = false"]
        if model.pointee(slot.type):
            keepers = [f'kept = "{self._name(s)}"' for s in self._handles[:1]]
            answers += [*keepers, "kept = true"]
        return self._ask(slot, "kept", f"Does C keep {what} after the call?", *answers)

    def _count_beside(self, slot: model.Slot) -> model.Slot | None:
        """A count that may be its length. Pointers of its own type may stand between the two."""
        position, target = self._parameters.index(slot), model.pointee(slot.type)
        after, before = self._parameters[position + 1 :], self._parameters[:position][::-1]
        for side in (after, before):
            others = [other for other in side if model.pointee(other.type) != target]
            nearest = side[0] if side and roles.is_count(side[0]) else next(iter(others), None)
            if nearest and roles.is_count(nearest) and not self._is_anothers(nearest, slot, side):
                return nearest
        return next(filter(self._is_stray_count, (*after, *before)), None)

    def _is_anothers(self, count: model.Slot, slot: model.Slot, side: list[model.Slot]) -> bool:
        """Whether it is the result's, is named after its pointer, or has that on its far side."""
        if (owner := self._counted.get(count)) is None:
            return False
        is_named_after = bool(owner.c_name) and set(words(owner.c_name)) < set(words(count.c_name))
        is_beyond = side[side.index(count) + 1 :][:1] == [owner]
        differs = model.pointee(owner.type) != model.pointee(slot.type)
        return owner is self._signature.result or is_named_after or (is_beyond and differs)

    def _is_stray_count(self, count: model.Slot) -> bool:
        """One that is named like a length, is nobody's, and has no pointer to data next to it."""
        if not roles.is_count(count) or not roles.is_named_a_length(count):
            return False
        position = self._parameters.index(count)
        neighbours = self._parameters[max(position - 1, 0) : position + 2]
        return count not in self._counted and not any(
            model.pointee(s.type) and not model.handle_of(s.type) for s in neighbours
        )


def _says_how_long(contract: model.Contract) -> bool:
    is_held = contract.kept or contract.until or contract.consumed or contract.recorded
    return bool(is_held) or "kept" in contract.stated


def _are_a_range(first: model.Slot, second: model.Slot) -> bool:
    """As `items_start` and `items_end` are, if they point to structs or text."""
    start, end = words(first.c_name), words(second.c_name)
    is_same = start[:-1] == end[:-1] and first.contract.length is None
    ends = start[-1:] + end[-1:]
    return is_same and (ends == ("begin", "end") or (ends == ("start", "end") and len(start) > 1))


def _struct_with_pointers(type_: model.Type) -> model.Record | None:
    struct = model.pointee(type_)
    return struct if isinstance(struct, model.Record) and lifetimes.points_to_data(struct) else None


@functools.cache
def _callback_in(struct: model.Record) -> model.Field | None:
    """A function pointer in it, or in a struct that it leads to, of which no note speaks."""
    records, seen = [struct], {struct}
    for record in records:
        for member in record.fields:
            if member.method or "kept" in member.contract.stated:
                continue
            held = model.innermost(member.type)
            if model.signature_of(held):
                return member
            inner = model.pointee(held) or held
            if isinstance(inner, model.Record) and inner not in seen and not model.handle_of(held):
                seen.add(inner)
                records.append(inner)
    return None
