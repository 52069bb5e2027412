"""Which pointers are outputs of one element. To take an array for one would overflow it."""

from __future__ import annotations

import re
from collections.abc import Iterator

from structbind._tools.generate import model
from structbind._tools.generate.api import roles
from structbind._tools.generate.api.words import words
from structbind._tools.generate.suggest import documentation
from structbind._tools.generate.suggest.conventions.lengths import is_plural
from structbind._tools.generate.suggest.library import (
    Finding,
    Library,
    given_by,
    is_const,
    is_initialiser,
    is_text,
    kind_of,
    name_of,
    plain_words,
    points_to_bytes,
)

_MARKS = frozenset({"out", "ret", "return"})
_ASKING = frozenset({"get", "query", "version", "extents", "is", "status", "stats"})
# Such a function reads its position through a pointer before it stores the next one there.
_STEPPING = frozenset({"next", "prev", "previous", "iter", "iterate"})
_LIKE_AN_ARRAY = re.compile(
    r"data|buf|arr|vec|mat|table|list|ramp|coef|pixel|sample|digest|hash|key|dest|dst|^[vmpa]\d*$"
)
_SAYS_ARRAY = re.compile(r"\b(arrays?|buffers?|elements|entries|vector|matrix|table|list)\b")
_SAYS_INPUT = re.compile(r"\b(on|as) (input|entry)\b|\bin/?out\b|\b(updated|incremented)\b")
_SAYS_ONE = re.compile(r"\b(address of|pointer to) an? (int|integer|variable)\b", re.IGNORECASE)


def outputs(library: Library) -> Iterator[Finding]:
    uses = _Uses(library)
    for function in library.functions:
        for slot in function.signature.parameters:
            contract, pointer = slot.contract, model.resolved(slot.type)
            if contract.out or contract.length is not None or contract.stated:
                continue
            if not isinstance(pointer, model.Pointer) or pointer.const or pointer.length:
                continue
            if (evidence := _why_it_is_written(function, slot)) and uses.is_one(function, slot):
                yield Finding(function, slot, {"out": True}, evidence)


def lengths_of_results(library: Library) -> Iterator[Finding]:
    evidence = "The function's only count is an output, and these are its only bytes."
    for function in library.functions:
        slots = function.signature.slots
        data = [s for s in slots if points_to_bytes(given_by(function, s) or model.Void())]
        counts = [s for s in slots[:-1] if roles.is_count(s) and not points_to_bytes(s.type)]
        if len(data) != 1 or len(counts) != 1 or data[0].contract.length is not None:
            continue
        slot, count = data[0], counts[0]
        given, is_result = given_by(function, slot) or model.Void(), slot is slots[-1]
        is_length = re.fullmatch("(out|data)?_?(l|len|length|size|)(_out)?", count.c_name)
        if not (is_length and model.pointee(count.type)) or is_const(count.type):
            continue
        # The length may be that of bytes passed in, or count elements of an unknown size.
        passed = [s.type for s in slots[:-1] if points_to_bytes(s.type)]
        if any(not is_text(each) or model.pointee(each) == model.pointee(given) for each in passed):
            continue
        options: dict[str, object] = {"length": name_of(function, count)}
        if is_result and "array" not in plain_words(function.c_name):
            yield Finding(function, slot, options, evidence)
        elif (
            is_const(given)
            and slots.index(slot) < slots.index(count)
            and _why_it_is_written(function, slot)
        ):
            yield Finding(function, slot, {"out": True} | options, evidence)


def _why_it_is_written(function: model.Function, slot: model.Slot) -> str | None:
    remark = documentation.about(function, slot)
    if remark.direction.startswith("in") or _SAYS_INPUT.search(remark.text.lower()):
        return None
    if remark.direction == "out" or "(out)" in remark.text:
        return "Its comment marks it as an output."
    name = words(slot.c_name)
    is_struct = isinstance(model.pointee(slot.type), model.Record)
    if "in" not in name and ({"out"} if is_struct else _MARKS) & {*name[:1], *name[-1:]}:
        return "It is named as an output."
    if (struct := kind_of(slot.type)) and struct.dispose and is_initialiser(function):
        return "It initialises a struct that is disposed of later."
    question = plain_words(function.c_name)
    is_question = not _ASKING.isdisjoint(question) or question[-1] == "count"
    if not is_struct and is_question and _STEPPING.isdisjoint(question):
        return "The function is named as a question, and nothing says that this is an array."
    return None


class _Uses:
    """How the library passes each name elsewhere: by value, or as an array that it only reads."""

    def __init__(self, library: Library) -> None:
        slots = [slot for f in library.functions for slot in f.signature.parameters]
        self._values = {(_bare(slot), model.resolved(slot.type)) for slot in slots}
        self._arrays = {
            (_bare(slot), model.pointee(slot.type))
            for slot in slots
            if slot.c_name and (is_const(slot.type) or slot.contract.length is not None)
        }

    def is_one(self, function: model.Function, slot: model.Slot) -> bool:
        target, parameters = model.pointee(slot.type), function.signature.parameters
        said = documentation.about(function, slot).text
        if target is None or points_to_bytes(slot.type) or model.signature_of(slot.type):
            return False
        taken = {count for each in parameters for count in roles.counts_of(each)}
        counts = [s for s in parameters if roles.is_count(s) and s not in taken and s is not slot]
        if isinstance(target, model.Record):
            is_cs_own = target.opaque or target.free or target.c_name == "FILE"
            return not (is_cs_own or is_plural(slot) or counts)
        if isinstance(target, model.Pointer):
            is_whole = is_text(target) or (is_const(target) and kind_of(target) is not None)
            is_cursor = is_text(target) and re.search("^in|src|pos|cur|ptr|end", slot.c_name)
            is_counted = any(map(roles.is_named_a_length, counts))
            return is_whole and not (is_plural(slot) or is_counted or is_cursor)
        if not isinstance(target, model.Scalar | model.Enum) or not slot.c_name:
            return False
        if roles.is_count(slot):
            # Beside memory, a count behind a pointer may first say how much room there is.
            before = parameters[: parameters.index(slot)][-1:]
            is_after_text = any(points_to_bytes(each.type) for each in before)
            return not (is_after_text or any(_is_memory(s) for s in parameters if s is not slot))
        if _SAYS_ONE.search(said):
            return True
        if is_plural(slot) or _LIKE_AN_ARRAY.search(_bare(slot)) or _SAYS_ARRAY.search(said):
            return False
        if (_bare(slot), target) in self._arrays or re.search(r"[ifd]v$", function.c_name):
            return False
        if any(not model.pointee(count.type) for count in counts):
            return False
        # What is computed from an array, as a transform or a hash is, is often an array too.
        arrays = [s for s in parameters if is_const(s.type) and not is_text(s.type)]
        if _bare(slot) == "out" and any(not kind_of(each.type) for each in arrays):
            return False
        # One `float *` is as often a vector as a number, unless that name is a number elsewhere.
        is_float = isinstance(target, model.Scalar) and not model.is_integer(target)
        fellows = sum(model.pointee(each.type) == target for each in parameters)
        is_an_axis = fellows > 1 and re.search(r"^[xyzwh]|[xyz]\d?$", _bare(slot))
        return not is_float or bool(is_an_axis) or (_bare(slot), target) in self._values


def _bare(slot: model.Slot) -> str:
    name = words(slot.c_name)
    return "".join(word for word in name if word not in ("out", "p", "ret")) or "".join(name)


def _is_memory(slot: model.Slot) -> bool:
    if not model.pointee(slot.type) or is_const(slot.type) or model.handle_of(slot.type):
        return False
    stored = model.pointee(slot.type) or model.Void()
    is_one_pointer = isinstance(stored, model.Pointer) and is_const(stored) and kind_of(stored)
    return not roles.is_count(slot) and not is_one_pointer
