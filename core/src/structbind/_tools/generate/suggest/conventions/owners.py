"""Who owns a pointer that C gives. A wrong owner frees twice, so any doubt leaves it open."""

from __future__ import annotations

import re
from collections.abc import Iterator

from structbind._tools.generate import helping, model
from structbind._tools.generate.api import roles
from structbind._tools.generate.shaping import lifetimes
from structbind._tools.generate.suggest import documentation
from structbind._tools.generate.suggest.conventions.lengths import is_plural
from structbind._tools.generate.suggest.library import (
    Finding,
    Library,
    given_by,
    is_const,
    is_text,
    kind_of,
    name_of,
    plain_words,
    points_to_bytes,
    run_together,
    stem,
)

_MAKING = lifetimes.MAKING | {"allocate", "open"}
_STARTING = frozenset({"init", "begin", "parse", "load", "compile", "prepare", "connect"})
# With such a word, the object may be one that the library keeps, or may take over an argument.
_LENDING = frozenset(
    {"get", "find", "search", "peek", "next", "prev", "first", "last", "current", "nth", "at"}
    | {"add", "append", "prepend", "insert", "set", "push", "register", "attach", "child"}
    | {"cached", "shared", "static", "global", "intern", "borrow", "iter", "iterate", "temp"}
    | {"free", "destroy", "delete", "release", "close", "unref", "replace"}
    | {"take", "steal", "eat", "adopt"}
)

_FREED = r"(?:free|freed|release|released|destroy|destroyed|deallocated?|disposed?|closed?)"
_A_FUNCTION = r"(?:a call to |the |@ref |\\ref |[@\\][cp] )?[`#'\"]?(\w+)"
_FREED_WITH = re.compile(
    rf"\b{_FREED}\b[^.;]{{0,50}}?\b(?:with|using|via|calling|by|through) {_A_FUNCTION}"
    rf"|\b(?:call|use) {_A_FUNCTION}[^.;]{{0,50}}?\b(?:to {_FREED}|when (?:you are )?(?:done|fin))",
    re.IGNORECASE,
)
_CALLER_FREES = re.compile(
    r"\btransfer full\b|\b(must|should|needs? to) be (freed|released) by the (caller|user)\b"
    r"|\b(caller|user|you) (must|should|is responsible (for|to)) (free|freeing|release|releasing) "
    r"(it|this|the (returned|result))",
    re.IGNORECASE,
)
_NOT_FREED = re.compile(
    r"\btransfer none\b|\b(not|never|n't)( be| need to be| have to be)? (free|freed|free'd)\b",
    re.IGNORECASE,
)
_DOUBT = re.compile(r"\b(not|never|no need|automatically|unless|owned by|internal)\b|n't\b")


def why_it_is_new(library: Library, function: model.Function, slot: model.Slot) -> str | None:
    """The evidence in a function's name and shape that it makes the object which it gives."""
    given = given_by(function, slot)
    type_ = kind_of(given) if given and not is_const(given) else None
    if type_ is None or not _is_one_alone(function, slot, type_):
        return None
    name = _words_beside_the_types(library, function, type_)
    inputs = [s for s in function.signature.parameters if s is not slot and kind_of(s.type)]
    own = [s for s in inputs if kind_of(s.type) is type_]
    holders = [s for s in inputs if not is_const(s.type) and _may_hold(s, type_)]
    is_named = library.is_named_after(function, type_)
    if not _LENDING.isdisjoint(name) or any(s not in own for s in holders):
        return None
    if not lifetimes.COPYING.isdisjoint(name):
        # `copy(to, from)` gives back its first argument.
        is_into = bool(own) and not is_const(own[0].type) and len(inputs) > 1
        is_into |= bool(own) and bool(re.match("d[e]?st|to$|out", own[0].c_name))
        is_whole = bool(own) and name[-1] in lifetimes.COPYING
        return "It is named as a copy." if (is_named or is_whole) and not is_into else None
    # What is made inside another object is often named for its role there, and is that one's.
    is_inside = any(lifetimes.is_object(s.type) and not is_const(s.type) for s in inputs)
    if holders or (is_inside and not is_named and not {"prepare", "compile"} & set(name)):
        return None
    # `create(into, ...)` may fill the object that it is given, and give that back.
    is_counted = any(
        {"ref", "reference"} & {plain_words(f.c_name)[-1]} for f in library.takers[type_]
    )
    if not is_counted and any(not is_const(s.type) and "parent" not in s.c_name for s in own):
        return None
    # Beside `new`, `alloc` gives one that is not yet initialised, which may not be freed.
    twin = re.sub("[Aa]lloc", lambda m: "New" if m[0][0] == "A" else "new", function.c_name)
    if twin != function.c_name and twin in library.named:
        return None
    is_nested = all("parent" in s.c_name for s in own)
    if not _MAKING.isdisjoint(name) or (not _STARTING.isdisjoint(name) and is_nested):
        return "It is named like new, create or open."
    starts = (run_together(each.removesuffix("_t")) for each in library.names_of(type_))
    is_its_own = run_together(function.c_name).startswith(tuple(starts))
    # A struct with members may be one that is passed in to be replaced, or is C's own buffer.
    is_opaque = not isinstance(type_, model.Record) or type_.opaque
    is_stored = slot is not function.signature.result and (is_opaque or "out" in slot.c_name)
    if is_its_own and is_stored and not own:
        return "It is named after the type, takes none, and stores one in an output."
    return None


def _words_beside_the_types(
    library: Library, function: model.Function, type_: model.TypeDeclaration
) -> list[str]:
    """A verb that is run together with its object, as in `newstate` or `gzopen`, is taken out."""
    stems = "|".join(re.escape(stem(name)) for name in library.names_of(type_))
    joined = re.compile(rf"(new|create|open|alloc)(?:{stems})|[a-z]{{1,3}}(open|dup)(?<!reopen)")
    own = {word for name in library.names_of(type_) for word in plain_words(name)} & _LENDING
    found = ((word, joined.fullmatch(word)) for word in plain_words(function.c_name))
    return [m[1] or m[2] if m else word for word, m in found if word not in own]


def _is_one_alone(function: model.Function, slot: model.Slot, type_: model.TypeDeclaration) -> bool:
    """Whether it is the only object given, no array, and not passed in to be replaced."""
    slots = function.signature.slots
    others = [each for s in slots if s is not slot and (each := given_by(function, s))]
    kinds = [kind for each in others if (kind := kind_of(each)) and not is_const(each)]
    # Of two objects that are made together, one may need the other.
    if any(kind is type_ or "error" not in kind.c_name.lower() for kind in kinds):
        return False
    following = slots[slots.index(slot) + 1 : -1][:1]
    if any(re.fullmatch(r"(n|nb|num|count)(_\w+s)?", each.c_name) for each in following):
        return False
    direction = documentation.about(function, slot).direction
    is_array = is_plural(slot) and not type_.c_name.lower().endswith(slot.c_name.lower())
    return not (is_array or slot.contract.length is not None or direction.startswith("in"))


def _may_hold(slot: model.Slot, type_: model.TypeDeclaration) -> bool:
    """Whether an argument has a member for such an object, where C may put the new one."""
    record = kind_of(slot.type)
    fields = record.reachable_fields() if isinstance(record, model.Record) else ()
    pointers = (each for f in fields for each in (f.type, model.pointee(f.type)) if each)
    return any(kind_of(pointer) is type_ for pointer in pointers)


def owned(library: Library) -> Iterator[Finding]:
    # A new object that can be "sunk" has a floating reference, which its first container takes.
    floating = {
        type_
        for type_, functions in library.takers.items()
        if any(plain_words(function.c_name)[-1:] == ("sink",) for function in functions)
    }
    for function, slot, given in _unanswered(library):
        said, type_ = _said_about(function, slot), kind_of(given)
        if is_const(given) or type_ in floating or _NOT_FREED.search(said):
            continue
        free = type_.free if type_ else None
        if (named := _deallocator_in(library, said, given)) and named is not function:
            options: dict[str, object] = {"owned": True if named is free else named.c_name}
            if _is_a_string(function, slot, given):
                options = {"text": True} | options
            yield Finding(function, slot, options, "Its comment names the function that frees it.")
        elif free and _CALLER_FREES.search(said):
            yield Finding(function, slot, {"owned": True}, "Its comment has the caller free it.")
        elif _is_freed_by(given, free) and (evidence := why_it_is_new(library, function, slot)):
            yield Finding(function, slot, {"owned": True}, evidence)


def _is_freed_by(given: model.Type, free: model.Helper | None) -> bool:
    """After `typedef List Page`, a page may belong to its book, and not to `List_free`."""
    names = list(model.typedefs_in(given))
    parameters = free.signature.parameters if isinstance(free, model.Function) else ()
    return bool(free) and not any(slot.type in names[1:] for slot in parameters)


def borrowed(library: Library) -> Iterator[Finding]:
    for function, slot, given in _unanswered(library):
        type_, lender = kind_of(given), lifetimes.first_handle(function, but=slot)
        is_result, name = slot is function.signature.result, function.c_name.lower()
        source = kind_of(lender[0].type) if lender else None
        if source is None or not (is_result or slot.contract.out or type_):
            continue
        if is_const(given):
            evidence = "It is const, and comes with its length."
            is_lent = points_to_bytes(given) and slot.contract.length is not None
        elif type_ and _NOT_FREED.search(said := _said_about(function, slot)):
            evidence = "Its comment says not to free it."
            # "Will not be freed" tells what the library does, often with something else.
            is_lent = not re.search(r"\b(will not|won't)\b", said) and not is_plural(slot)
        else:
            evidence = "It gives the object that its argument was made from."
            is_lent = is_result and len(function.signature.parameters) == 1
            is_lent &= type_ is not None and source.parent is type_ and not type_.retain
            is_lent &= not re.search("get1|ref$|dup|copy|clone|take|steal|detach", name)
        if is_lent:
            yield Finding(function, slot, {"borrowed": True}, evidence)


def buffers_of_new_objects(library: Library) -> Iterator[Finding]:
    evidence = "A new object may go on reading the memory that it is made from."
    for function in library.functions:
        made = [s for s in function.signature.slots if s.contract.owned and not s.contract.fails]
        name = plain_words(function.c_name)
        if len(made) != 1 or not kind_of(given_by(function, made[0]) or model.Void()):
            continue
        if {*lifetimes.COPYING, "parse", "compile", "prepare"} & set(
            name
        ) or "copie" in function.doc:
            continue
        for slot in function.signature.parameters:
            is_counted = points_to_bytes(slot.type) and slot.contract.length is not None
            if is_counted and (not is_text(slot.type) or {"mem", "memory"} & set(name)):
                yield Finding(function, slot, {"kept": name_of(function, made[0])}, evidence)


def _unanswered(library: Library) -> Iterator[tuple[model.Function, model.Slot, model.Type]]:
    for function in library.functions:
        for slot in function.signature.slots:
            contract, given = slot.contract, given_by(function, slot)
            is_answered = contract.owned or contract.borrowed is not None or contract.consumed
            is_input = "out" in contract.stated and not contract.out
            if given and not (
                is_answered or is_input or {"owned", "borrowed"} & set(contract.stated)
            ):
                yield function, slot, given


def _said_about(function: model.Function, slot: model.Slot) -> str:
    """The general text counts only if the function gives nothing else that it could be about."""
    remark = documentation.about(function, slot)
    slots = function.signature.slots
    is_result = slot is function.signature.result
    if remark.direction.startswith("in") or (is_plural(slot) and not is_result):
        return ""
    is_alone = not any(given_by(function, each) for each in slots if each is not slot)
    # In `append(list)` or `add(&list)`, the object that must be freed is the one passed in.
    given = kind_of(given_by(function, slot) or model.Void())
    is_passed_in = given and any(
        kind_of(each.type) is given and not is_const(each.type) for each in slots[:-1]
    )
    if is_passed_in or (
        not is_result and {"add", "set", "append"} & set(plain_words(function.c_name))
    ):
        return ""
    return f"{remark.text}. {documentation.general(function) * is_alone}"


def _deallocator_in(library: Library, said: str, given: model.Type) -> model.Function | None:
    found = set()
    for sentence in re.split(r"(?<=[.;])\s", said):
        for match in () if _DOUBT.search(sentence) else _FREED_WITH.finditer(sentence):
            helper = library.named.get(match[1] or match[2])
            if helper and helping.takes_only(helper, given):
                found.add(helper)
    type_ = kind_of(given)
    if type_ and type_.free:
        return next((helper for helper in found if helper is type_.free), None)
    frees = [each for each in found if re.search("free|destroy|release", each.c_name.lower())]
    return frees[0] if len(frees) == 1 else None


def _is_a_string(function: model.Function, slot: model.Slot, given: model.Type) -> bool:
    has_count = any(roles.is_count(each) for each in function.signature.parameters)
    is_result = slot is function.signature.result
    return is_result and model.pointee(given) == model.Scalar("c_char") and not has_count
