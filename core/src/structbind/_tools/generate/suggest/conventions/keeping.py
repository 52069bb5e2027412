"""How long C keeps a callback. To keep one too long only costs memory."""

from __future__ import annotations

import re
from collections.abc import Iterator

from structbind._tools.generate import model
from structbind._tools.generate.api.questions import questions_of
from structbind._tools.generate.shaping import lifetimes
from structbind._tools.generate.suggest.library import (
    Finding,
    Library,
    is_const,
    kind_of,
    name_of,
    plain_words,
)

_VISITING = frozenset(
    {"foreach", "each", "walk", "visit", "traverse", "sort", "qsort", "bsearch", "print", "dump"}
)
_REGISTERING = frozenset({"set", "add", "register", "install"})
_LATER = frozenset({"async", "start", "begin", "new", "create", "init", "open"}) | _REGISTERING


def kept(library: Library) -> Iterator[Finding]:
    for function in library.functions:
        for question in questions_of(function):
            if question.topic == "kept" and question.slot:
                about = _callback if model.signature_of(question.slot.type) else _options
                if answer := about(function, question.slot):
                    yield Finding(function, question.slot, *answer)


def _callback(function: model.Function, slot: model.Slot) -> tuple[dict[str, object], str] | None:
    name = set(plain_words(function.c_name))
    if name & _VISITING and not name & _LATER:
        return {"kept": False}, "A function that visits or sorts is done when it returns."
    is_a_hook = plain_words(function.c_name)[-1] in ("hook", "handler")
    if not (name & _REGISTERING or is_a_hook) or _is_a_destructor(slot):
        return None
    handle = next(iter(lifetimes.first_handle(function)), None)
    type_ = kind_of(handle.type) if handle else None
    # An object with references may outlive the program's own. A child may set it on its parent.
    if handle and type_ and type_.free and not (type_.retain or type_.parent):
        return {"kept": name_of(function, handle)}, "It is set on an object, and lives as long."
    return {"kept": True}, "It is registered, and nothing shows until when."


def _is_a_destructor(slot: model.Slot) -> bool:
    """It would be given the program's data, which the form cannot tell from a callback's token."""
    signature = model.signature_of(slot.type)
    takes = [model.pointee(each.type) for each in signature.parameters] if signature else []
    is_named_so = re.search("destr|free|notify|release|^$", slot.c_name.lower())
    return takes == [model.Void()] and bool(is_named_so)


def _options(function: model.Function, slot: model.Slot) -> tuple[dict[str, object], str] | None:
    name, parameters = plain_words(function.c_name), function.signature.parameters
    is_alone = [each for each in parameters if model.pointee(each.type)] == [slot]
    is_options = re.search("opt|config|settings|params|callbacks", function.c_name.lower())
    if is_alone and is_options and "init" in name and not is_const(slot.type):
        return {"kept": False}, "The function only fills these options with their defaults."
    return None
