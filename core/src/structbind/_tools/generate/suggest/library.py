"""A library as the conventions see it, and what they find in it."""

from __future__ import annotations

import functools
import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import Any, NamedTuple

from structbind._tools.generate import model
from structbind._tools.generate.api.words import words
from structbind._tools.generate.shaping.keys import slot_names

_DECORATIONS = frozenset({"t", "s", "st", "struct", "ptr", "p", "rec", "ref"})


class Finding(NamedTuple):
    """Options for a type, a member, a parameter or a result. `evidence` becomes their comment."""

    subject: model.TypeDeclaration | model.Function
    slot: model.Slot | None
    options: Mapping[str, Any]
    evidence: str


class Library:
    """`functions` are those that can have a form, and that no note leaves out."""

    def __init__(self, header: model.Header) -> None:
        self.header = header
        self.functions = [
            function
            for function in header.functions()
            if not (function.signature.variadic or function.hidden)
            and not (function.renamed and function.renamed.value is False)
        ]
        self.named = {function.c_name: function for function in header.functions()}

    @functools.cached_property
    def _names(self) -> dict[model.TypeDeclaration, Counter[str]]:
        names: dict[model.TypeDeclaration, Counter[str]] = defaultdict(Counter)
        for function in self.functions:
            for slot in function.signature.slots:
                type_ = slot.type
                while isinstance(type_, model.Pointer):
                    type_ = type_.target
                if isinstance(type_, model.TypeDeclaration) and type_.c_name and not type_.hidden:
                    names[model.holder_of_notes(type_) or type_][type_.c_name] += 1
        return names

    def names_of(self, type_: model.TypeDeclaration) -> list[str]:
        """Its own name and those of its typedefs, the most used first."""
        return [name for name, _ in self._names[type_].most_common()] or [type_.c_name]

    def is_named_after(self, function: model.Function, type_: model.TypeDeclaration) -> bool:
        return any(stem(name) in run_together(function.c_name) for name in self.names_of(type_))

    @functools.cached_property
    def takers(self) -> dict[model.TypeDeclaration, list[model.Function]]:
        """For each kind of object, the functions that are given one."""
        found: dict[model.TypeDeclaration, list[model.Function]] = defaultdict(list)
        for function in self.functions:
            for type_ in dict.fromkeys(kind_of(s.type) for s in function.signature.parameters):
                if type_:
                    found[type_].append(function)
        return found


def kind_of(type_: model.Type) -> model.TypeDeclaration | None:
    """The struct that a pointer points to, or the typedef that names a `void *`."""
    if model.pointee(type_) == model.Void():
        return next(reversed(list(model.typedefs_in(type_))), None)
    record = model.pointee(type_)
    return record if isinstance(record, model.Record) else None


def given_by(function: model.Function, slot: model.Slot) -> model.Type | None:
    """The pointer that C would give here: the result, or what it can store in a parameter."""
    given: model.Type | None = slot.type
    if slot is not function.signature.result:
        pointer = model.resolved(slot.type)
        is_single = isinstance(pointer, model.Pointer) and not (pointer.const or pointer.length)
        given = pointer.target if is_single and isinstance(pointer, model.Pointer) else None
    return given if given and model.pointee(given) and not model.signature_of(given) else None


def is_const(type_: model.Type) -> bool:
    """In `typedef const struct doc *Doc`, the `const` only hides the members of a handle."""
    pointer = model.resolved(type_)
    is_named = isinstance(type_, model.Typedef) and not re.search("(?i)const|src", type_.c_name)
    is_handle = is_named and isinstance(model.pointee(pointer), model.Record)
    return isinstance(pointer, model.Pointer) and pointer.const and not is_handle


def is_text(type_: model.Type) -> bool:
    pointer = model.resolved(type_)
    is_wide = is_const(pointer) and model.pointee(pointer) == model.Scalar("wchar_t")
    return isinstance(pointer, model.Pointer) and (pointer.text or is_wide)


def points_to_bytes(type_: model.Type) -> bool:
    target = model.pointee(type_)
    return target is not None and (
        target == model.Void() or model.scalar_name(target) in model.CHARACTERS
    )


def is_initialiser(function: model.Function) -> bool:
    """As `parser_init(&parser)` is. With a second pointer, the struct might keep that."""
    pointers = [slot for slot in function.signature.parameters if model.pointee(slot.type)]
    return len(pointers) == 1 and plain_words(function.c_name)[-1] in ("init", "initialize")


def name_of(function: model.Function, slot: model.Slot) -> str:
    """What a note calls it."""
    return slot_names(slot, function.signature.parameters)[0]


@functools.cache
def plain_words(name: str) -> tuple[str, ...]:
    """Without the digits that end a word, so that `open2` is `open`."""
    return tuple(word.rstrip("0123456789") or word for word in words(name))


@functools.cache
def run_together(name: str) -> str:
    return "".join(words(name))


@functools.cache
def stem(type_name: str) -> str:
    """A type's name without its prefix and decorations: that of `git_tree_entry` is treeentry."""
    found = words(type_name)
    while len(found) > 1 and found[-1] in _DECORATIONS:
        found = found[:-1]
    return "".join(found[1:] or found)
