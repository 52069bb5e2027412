"""Which object must outlive the ones that are made from it."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Iterator

from structbind._tools.generate import model
from structbind._tools.generate.shaping import lifetimes
from structbind._tools.generate.shaping.lifetimes import COPYING
from structbind._tools.generate.suggest.library import (
    Finding,
    Library,
    given_by,
    is_const,
    kind_of,
    name_of,
    plain_words,
)


def parents(library: Library) -> Iterator[Finding]:
    sources: dict[model.TypeDeclaration, Counter[model.TypeDeclaration]] = defaultdict(Counter)
    makers: Counter[model.TypeDeclaration] = Counter()
    copied, from_handles = set(), set()
    for function, _, type_, handles in _makers(library):
        name = plain_words(function.c_name)
        if not COPYING.isdisjoint(name):
            copied.add(type_)
            continue
        makers[type_] += 1
        if any((kind := kind_of(s.type)) and not kind.retain for s in handles):
            from_handles.add(type_)
        is_a_walker = re.search("iter|cursor|reader", type_.c_name.lower())
        used = (s for s in handles if is_a_walker or not is_const(s.type))
        source = next((k for s in used if (k := kind_of(s.type)) and k is not type_), None)
        if source and not source.retain and _is_used_later(library, name, source):
            sources[type_][source] += 1
    for type_, counted in sources.items():
        source, count = counted.most_common(1)[0]
        # A type that is often made without it does not need it.
        if (
            type_.parent is None
            and 5 * count > 3 * makers[type_]
            and type_ not in sources.get(source, ())
        ):
            options = {"parent": library.names_of(source)[0]}
            yield Finding(type_, None, options, "It is made from that object, and may need it.")
    for type_ in sorted(copied - from_handles, key=lambda each: each.serial):
        if type_.parent is None:
            yield Finding(type_, None, {"parent": False}, "From another object it is only copied.")


def further_parents(library: Library) -> Iterator[Finding]:
    """`parent` finds one argument. A joint has two bodies, and a transaction may be in another."""
    evidence = "The new object may need this argument too."
    for function, made, type_, handles in _makers(library):
        if not type_.parent or not COPYING.isdisjoint(plain_words(function.c_name)):
            continue
        alike = [s for s in handles if kind_of(s.type) is type_.parent]
        outer = [s for s in handles if kind_of(s.type) is type_ and "parent" in s.c_name.lower()]
        for slot in (*alike[1:], *outer):
            yield Finding(function, slot, {"kept": name_of(function, made)}, evidence)


def _is_used_later(library: Library, name: tuple[str, ...], source: model.TypeDeclaration) -> bool:
    """In `texture_from_surface` the surface is only read, and programs free it at once."""
    if source.dispose or {"parse", "load", "compile"} & set(name):
        return False
    after = name[name.index("from") :] if "from" in name else ()
    return plain_words(library.names_of(source)[0].removesuffix("_t"))[-1] not in after


def _makers(
    library: Library,
) -> Iterator[tuple[model.Function, model.Slot, model.TypeDeclaration, list[model.Slot]]]:
    """Each owner that a function gives, with the handles that it takes."""
    for function in library.functions:
        handles = lifetimes.handles(function)
        for slot in function.signature.slots:
            type_ = kind_of(given_by(function, slot) or model.Void())
            is_new = slot.contract.owned and not (slot.contract.retain or slot.contract.fails)
            if type_ and is_new and function is not type_.retain:
                yield function, slot, type_, handles
