"""Find what the key of a note matches."""

from __future__ import annotations

import fnmatch
import functools
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Generic, NamedTuple, TypeVar

import structbind as sb
from structbind._close_matches import did_you_mean
from structbind._tools.generate import model
from structbind._tools.generate.notes import NoMatch, Note, has_wildcard

T = TypeVar("T")


class Target(NamedTuple):
    """A parameter, a result or a member, and its siblings.

    `holder` is its function or its struct, and None in the type of a callback. `c_types` are the
    ways to write its type, before any note has changed that.
    """

    title: str
    slot: model.Slot
    siblings: Sequence[model.Slot]
    holder: model.Function | model.Record | None
    c_types: tuple[str, ...]

    @property
    def function(self) -> model.Function | None:
        return self.holder if isinstance(self.holder, model.Function) else None

    @property
    def is_parameter(self) -> bool:
        """Whether it is a parameter of a function, which that of a callback is not."""
        return self.function is not None and self.slot in self.siblings

    @property
    def names(self) -> list[str]:
        return slot_names(self.slot, self.siblings)


class _Names(Generic[T]):
    """Things by name. Thousands of notes may each name one, so a plain name is not searched for."""

    def __init__(self, named: Iterable[tuple[str, T]]) -> None:
        self.by_name: dict[str, list[T]] = {}
        for name, thing in named:
            self.by_name.setdefault(name, []).append(thing)

    def matching(self, pattern: str) -> list[tuple[str, T]]:
        names = fnmatch_all(self.by_name, pattern) if has_wildcard(pattern) else [pattern]
        return [(name, thing) for name in names for thing in self.by_name.get(name, ())]


def fnmatch_all(names: Iterable[str], pattern: str) -> list[str]:
    return list(filter(re.compile(fnmatch.translate(pattern)).match, names))


class Index:
    """The declarations, and their parts, by the names that notes use."""

    def __init__(self, declarations: Sequence[model.Declaration]) -> None:
        self._functions = [d for d in declarations if isinstance(d, model.Function)]
        self._named = _Names(
            dict.fromkeys((name, _behind(d)) for d in declarations for name in _names(d))
        )
        self._parts: dict[object, list[Target]] = {}
        self._targets: dict[str, list[Target]] = {}

    def types(self, pattern: str) -> list[model.TypeDeclaration]:
        return [d for _, d in self._named.matching(pattern) if isinstance(d, model.TypeDeclaration)]

    def names(self, kind: type[model.Declaration]) -> list[str]:
        found = self._named.by_name.items()
        return [name for name, each in found if any(isinstance(d, kind) for d in each)]

    def declarations(self, note: Note) -> list[tuple[str, model.Declaration]]:
        """What the first part of the key matches, each with the name that matched."""
        first, *rest = note.patterns
        found = self._named.matching(first)
        if not found and not (rest and self._callbacks.matching(first)):
            hint = "" if note.optional else did_you_mean(first, self._named.by_name)
            raise NoMatch(note, f"{first!r} matches nothing that the plugin declares{hint}")
        return found

    def targets(self, note: Note) -> list[Target]:
        """What a key of several parts matches."""
        if note.key not in self._targets:
            first, *rest = note.patterns
            declarations = dict.fromkeys(d for _, d in self.declarations(note))
            parts = [part for d in declarations for part in self.parts_of(d)]
            for _, callback in self._callbacks.matching(first):
                parts += self._parts_behind(callback)
            for pattern in rest[:-1]:
                found = _matching(note, parts, pattern)
                parts = [part for each in found for part in self._parts_behind(each)]
            self._targets[note.key] = _of_type(note, _matching(note, parts, rest[-1]))
        return self._targets[note.key]

    def parts_of(self, declaration: model.Declaration) -> list[Target]:
        if isinstance(declaration, model.Function):
            return self._slots(declaration.c_name, declaration.signature, declaration)
        if isinstance(declaration, model.TypeDeclaration):
            return self._parts_of_type(declaration.title, declaration)
        return []

    @functools.cached_property
    def _callbacks(self) -> _Names[Target]:
        """A function pointer that a parameter spells out is a type, `FUNCTION_PARAMETER`."""
        return _Names(
            (f"{function.c_name}_{name}", part)
            for function in self._functions
            if any(model.signature_of(slot.type) for slot in function.signature.slots)
            for part in self.parts_of(function)
            if model.signature_of(part.slot.type)
            for name in part.names
        )

    def _parts_behind(self, target: Target) -> list[Target]:
        if isinstance(target.slot, model.Field) and target.slot.method:
            return self.parts_of(target.slot.method)
        return self._parts_of_type(target.title, target.slot.type)

    def _parts_of_type(self, title: str, type_: model.Type) -> list[Target]:
        if signature := model.signature_of(type_):
            return self._slots(title, signature, None)
        if not isinstance(record := model.resolved(type_), model.Record):
            return []
        if record not in self._parts:
            members = list(record.reachable_fields())
            self._parts[record] = list(_targets(title, members, members, record))
        return self._parts[record]

    def _slots(
        self, title: str, signature: model.Signature, function: model.Function | None
    ) -> list[Target]:
        if (key := function or signature) not in self._parts:
            found = _targets(title, signature.slots, signature.parameters, function)
            self._parts[key] = list(found)
        return self._parts[key]


def _names(declaration: model.Declaration) -> Iterator[str]:
    if declaration.c_name and not declaration.hidden:
        yield declaration.c_name
    if isinstance(declaration, model.TypeDeclaration) and declaration.tag:
        yield declaration.tag


def _behind(declaration: model.Declaration) -> model.Declaration:
    return declaration.target if isinstance(declaration, model.Synonym) else declaration


def _targets(
    title: str,
    slots: Sequence[model.Slot],
    siblings: Sequence[model.Slot],
    holder: model.Function | model.Record | None,
) -> Iterator[Target]:
    for slot in slots:
        name = slot_names(slot, siblings)[0]
        yield Target(f"{title}.{name}", slot, siblings, holder, tuple(c_types(slot.type)))


def slot_names(slot: model.Slot, siblings: Sequence[model.Slot]) -> list[str]:
    """A parameter also goes by its name without leading underscores, and by `argN`."""
    if isinstance(slot, model.Field):
        return [slot.c_name]
    if slot not in siblings:
        return ["return"]
    names = (slot.c_name, slot.c_name.lstrip("_"), f"arg{siblings.index(slot) + 1}")
    return list(filter(None, names))


def _matching(note: Note, parts: list[Target], pattern: str) -> list[Target]:
    # `argN` is only for naming one parameter, or `a*` would match them all.
    found = [
        part
        for part in parts
        if pattern in (names := part.names)
        or fnmatch.fnmatchcase(names[0], pattern)
        or fnmatch.fnmatchcase(names[0].lstrip("_"), pattern)
    ]
    if not found:
        names = list(dict.fromkeys(part.names[0] for part in parts))
        hint = did_you_mean(pattern, names) or _there_are(names)
        raise note.error(f"{pattern!r} matches no parameter, result or member{hint}")
    return found


def _there_are(names: Sequence[str]) -> str:
    return f"; there are {', '.join(names[:20])}{', ...' * (len(names) > 20)}" if names else ""


def _of_type(note: Note, parts: list[Target]) -> list[Target]:
    if not note.c_type:
        return parts
    found = [part for part in parts if any(is_of_type(c, note.c_type) for c in part.c_types)]
    if not found:
        spelled = list(dict.fromkeys(part.c_types[0] for part in parts))
        hint = did_you_mean(note.c_type, spelled) or _there_are(spelled)
        raise note.error(f"nothing that it matches has the type {note.c_type!r}{hint}")
    return found


@functools.lru_cache(maxsize=4096)
def is_of_type(c_type: str, pattern: str) -> bool:
    """The stars after the last space of a pattern are C's own, and no wildcard stands for one."""
    (base, stars), (wanted_base, wanted_stars) = _stars_apart(c_type), _stars_apart(pattern)
    has_inner_star = "*" in base and not wanted_base.endswith("const")
    return stars == wanted_stars and not has_inner_star and fnmatch.fnmatchcase(base, wanted_base)


def _stars_apart(c_type: str) -> tuple[str, str]:
    spaced = " ".join(c_type.split())
    base, _, stars = spaced.rpartition(" ")
    return (base, stars) if base and not stars.strip("*") else (spaced, "")


def c_types(type_: model.Type) -> list[str]:
    """The ways in which a header may write a type, the usual one first. Arrays have decayed."""
    match type_:
        case model.Pointer(target, const=const):
            inner = c_types(target)
            if const and isinstance(target, model.Pointer):
                return [f"{text}const *" for text in inner]
            inner = [f"const {text}" for text in inner] if const else inner
            return [f"{text}{'' if text.endswith('*') else ' '}*" for text in inner]
        case model.Scalar(name):
            return _number_spellings(name)
        case model.Void():
            return ["void"]
        case model.Record() | model.Enum():
            keyword = "union" if getattr(type_, "union", False) else "struct"
            keyword = "enum" if isinstance(type_, model.Enum) else keyword
            return [type_.c_name, *[f"{keyword} {type_.tag}"] * bool(type_.tag)]
        case model.Typedef():
            return [type_.c_name]
        case model.Array(element, length):
            return [f"{text} [{length or ''}]" for text in c_types(element)]
        case model.Signature():
            return ["function"]
    return ["?"]


@functools.cache
def _number_spellings(name: str) -> list[str]:
    spelled = sb.describe(getattr(sb, name)).name
    if not {*spelled.split()} <= {"unsigned", "short", "long", "int"}:
        return [spelled, *["_Bool"] * (spelled == "bool")]
    size = [word for word in spelled.split() if word in ("short", "long")]
    signs = [["unsigned"]] if "unsigned" in spelled else [[], ["signed"]]
    orders = (words for sign in signs for words in ([*sign, *size], [*size, *sign]))
    others = (" ".join(words + end) for words in orders for end in ([], ["int"]))
    return list(dict.fromkeys([spelled, *filter(None, others)]))
