"""What a function's name and comment hint at: that it frees, stores or keeps an argument.

A hint only raises a question. It never answers one.
"""

from __future__ import annotations

import functools
import re

from structbind._tools.generate import model
from structbind._tools.generate.api.words import CAPITALS_AND_VERB, words
from structbind._tools.generate.shaping import lifetimes

# Such a word may stand anywhere before the name of the handle, as in `vkDestroyBuffer`.
_FREEING = frozenset(
    {"free", "destroy", "release", "delete", "close", "dispose", "finalize", "unref", "decref"}
)
_ENDING = _FREEING | {
    *("finish", "commit", "abort", "rollback", "discard", "drop", "del", "end", "fini"),
    *("deinit", "cleanup", "shutdown", "terminate", "dealloc", "deref", "unlink", "done"),
}
_RUN_TOGETHER = ("free", "close", "destroy", "unref")
_STORING = frozenset(
    {"set", "add", "append", "prepend", "insert", "push", "attach", "register", "adopt", "link"}
    | {"replace", "put", "setn", "assign", "defer", "take", "steal"}
)
_CLEARING = _FREEING | {"fini", "deinit", "cleanup"}
_SAYS_KEPT = re.compile(
    r"\b(must|should|needs? to) (still )?(be|remain|stay) (kept )?(valid|alive|available)"
    r" (while|until|as long|for the (life|duration of the (?!call|function))|throughout)"
    r"|\b(is|are) not copied\b|\bdoes not (make a )?copy\b|\bmust outlive\b"
)
_SAYS_TAKEN = re.compile(
    r"(?<!caller )(?<!user )(?<!not )\b(takes?|assumes?) (over )?(the )?ownership\b|\bsteals\b"
)
_VERSION = re.compile(r"v?\d+|r|s|ex|ext|khr|full|all|np|unlocked")


def maybe_ended(function: model.Function) -> model.Slot | None:
    """The argument that the function's name suggests it frees, unless a note speaks of one."""
    contracts = [slot.contract for slot in function.signature.parameters]
    if any(each.consumed or each.ends or "consumed" in each.stated for each in contracts):
        return None
    handles = lifetimes.handles(function)
    return _ended_handle(function, handles) if handles else _ended_memory(function)


def may_store(function: model.Function, handle: model.Slot) -> bool:
    """Whether the first handle may keep this further one, or take it over."""
    name = _words_of(function.c_name)
    if not _STORING.isdisjoint(name):
        return True
    # `update_new(object, other)` makes nothing: it is `other` that is new, and handed over.
    given = (lifetimes.given_type(function, slot) for slot in function.signature.slots)
    makes = any(each and lifetimes.is_object(each) for each in given)
    is_said = _SAYS_TAKEN.search(" ".join(function.doc.split()))
    is_likely = is_said or (name[-1:] == ("new",) and not makes)
    return bool(is_likely) and _is_writable_data(handle.type)


def is_said_to_be_kept(function: model.Function, slot: model.Slot) -> bool:
    doc = " ".join(function.doc.split())
    if not slot.c_name or not _SAYS_KEPT.search(doc):
        return False
    sentences = filter(_SAYS_KEPT.search, re.split(r"\. |[@\\]param", doc))
    return any(re.search(rf"\b{re.escape(slot.c_name)}\b", each) for each in sentences)


def _ended_memory(function: model.Function) -> model.Slot | None:
    """Memory of the program's own must not reach a function such as `glyph_free`."""
    name, inputs = _words_of(function.c_name), lifetimes.inputs(function)
    is_alone = len(function.signature.parameters) == len(inputs) == 1
    if is_alone and not _CLEARING.isdisjoint(name[:2] + name[-1:]):
        by_value = model.resolved(inputs[0].type)
        has_pointers = isinstance(by_value, model.Record) and lifetimes.points_to_data(by_value)
        if has_pointers or isinstance(model.pointee(by_value), model.Record):
            return inputs[0]
    data = (slot for slot in inputs if _is_writable_data(slot.type))
    return next(data, None) if _ends_in_freeing(name) or "free" in name[:2] else None


def _ended_handle(function: model.Function, handles: list[model.Slot]) -> model.Slot | None:
    name = _words_of(function.c_name)
    last = name[-1] if name else ""
    types = {slot: model.object_type(slot.type) for slot in handles}
    if any(type_ and type_.dispose is function for type_ in types.values()):
        return None
    verb = next((n for n, word in enumerate(name) if word in _FREEING), None)
    following = set() if verb is None else set(name[verb + 1 :])
    for slot, type_ in reversed(types.items()):
        if type_ and following.intersection(words(type_.c_name)):
            return slot
    for slot, type_ in types.items():
        # `base_free_nofinalize` beside `base_free`; and `put`, the opposite of `get`.
        free = type_.free.c_name if type_ and type_.free else None
        is_variant = free and function.c_name.startswith(f"{free}_no")
        if len(function.signature.parameters) == 1 and (is_variant or last == "put"):
            return slot
    if _ends_in_freeing(name) or last in _ENDING:
        named = (s for s, t in types.items() if t and set(name) >= set(_stem(t)))
        return next(named, handles[0])
    is_first_word = verb in (0, 1) and name[verb or 0] in ("free", "destroy", "release")
    return handles[-1] if is_first_word else None


def _ends_in_freeing(name: tuple[str, ...]) -> bool:
    """The verb may be run together with its object, as in `fclose` and `closedir`."""
    last = name[-1] if name else ""
    return last.endswith(_RUN_TOGETHER) or last.startswith(_RUN_TOGETHER)


@functools.cache
def _words_of(c_name: str) -> tuple[str, ...]:
    """Those of a function's name, without its table, its version and the digits that end a word."""
    name = c_name.rpartition(".")[2]
    # In `PQfinish` the verb starts after the capitals, and in `XMLClose` with the last.
    if (split := CAPITALS_AND_VERB.match(name)) and split[2] in _ENDING | _STORING:
        name = f"{split[1]}_{name[split.end(1) :]}"
    found = words(name)
    while len(found) > 1 and _VERSION.fullmatch(found[-1]):
        found = found[:-1]
    return tuple(word.rstrip("0123456789") for word in found)


def _stem(type_: model.TypeDeclaration) -> tuple[str, ...]:
    return tuple(word.rstrip("0123456789") for word in words(type_.c_name) if word != "t")


def _is_writable_data(type_: model.Type) -> bool:
    pointer = model.resolved(type_)
    return isinstance(pointer, model.Pointer) and not (pointer.const or model.signature_of(pointer))
