"""Which function frees a type, which takes a reference, and what else ends an object."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from structbind._tools.generate import model
from structbind._tools.generate.api.questions import questions_of
from structbind._tools.generate.shaping import lifetimes
from structbind._tools.generate.suggest import documentation
from structbind._tools.generate.suggest.conventions import owners
from structbind._tools.generate.suggest.library import (
    Finding,
    Library,
    given_by,
    is_const,
    is_initialiser,
    kind_of,
    plain_words,
    run_together,
    stem,
)

# In each list the first verb that a type has wins: beside `unref`, `destroy` does something else.
_UNREFERENCING = ("unreference", "unref", "decref")
_FREEING = ("free", "destroy", "delete", "dispose", "release", "close", "finalize", "done")
_LAST_RESORTS = ("deinit", "cleanup", "finish", "abort", "rollback")
_DESTROYING = ("free", "destroy", "delete")
_CLEARING = ("dispose", *_DESTROYING, "fini", "deinit", "uninit", "cleanup")
_RETAINING = ("reference", "retain", "incref", "addref", "upref", "ref")
# Beside a function that has such a word and takes the object, `release` undoes only that.
_CLAIMING = frozenset({"acquire", "request", "reserve", "claim"})
_REMOVING = frozenset({"del", "delete", "drop", "unlink", "end", "close", "unref", "release"})
_SAYS_TAKEN = re.compile(r"\btakes (over )?(the )?(ownership|responsibility)\b")
_SAYS_FREED = re.compile(r"\b(handle|object) (is|will be) freed\b|must not be used (again|after)")


def types(library: Library) -> Iterator[Finding]:
    given, made, counted = set(), set(), set()
    for function in library.functions:
        for slot in function.signature.slots:
            if slot.contract.length is not None:
                counted.add(kind_of(slot.type))
            if (pointer := given_by(function, slot)) and not is_const(pointer):
                given.add(kind_of(pointer))
                if owners.why_it_is_new(library, function, slot):
                    made.add(kind_of(pointer))
    records = (d for d in library.header.declarations if isinstance(d, model.Record))
    pointed_to = {kind_of(member.type) for record in records for member in record.fields}
    callbacks = (model.signature_of(s.type) for f in library.functions for s in f.signature.slots)
    pointed_to |= {kind_of(slot.type) for each in callbacks if each for slot in each.parameters}
    ended_otherwise = set(map(_type_it_ends_otherwise, library.functions))
    for type_ in list(library.takers):
        if type_.free or type_.dispose or type_ in counted or type_ in ended_otherwise:
            continue
        has_members = isinstance(type_, model.Record) and not type_.opaque
        if has_members and type_ not in given:
            # One that a member or a callback's parameter points to may be C's own memory.
            is_moved = any(_SAYS_TAKEN.search(f.doc) for f in library.takers[type_])
            is_initialised = any(map(is_initialiser, library.takers[type_]))
            if is_moved or (type_ in pointed_to and not is_initialised):
                continue
            if found := _disposer(library, type_, is_initialised=is_initialised):
                evidence = "No function gives such a struct, so this one only clears the caller's."
                yield Finding(type_, None, {"dispose": found.c_name}, evidence)
        elif type_ in made or (type_ in given and not has_members):
            yield from _free_and_retain(library, type_, is_made=type_ in made)


def _disposer(
    library: Library, type_: model.TypeDeclaration, *, is_initialised: bool
) -> model.Function | None:
    # Of a struct of numbers, `clear` only sets them to zero.
    has_pointers = isinstance(type_, model.Record) and lifetimes.points_to_data(type_)
    clear = _helper(library, type_, ["clear"]) if has_pointers and is_initialised else None
    found = _helper(library, type_, _CLEARING)
    # Either `clear` only empties the struct, or `destroy` also frees the struct's own memory.
    if clear and found and found is _helper(library, type_, _DESTROYING):
        return None
    return found or clear


def _type_it_ends_otherwise(function: model.Function) -> model.TypeDeclaration | None:
    """`frame_free(&frame)` and `thread_join(thread)` end an object where no note would see it."""
    name, parameters = set(plain_words(function.c_name)), function.signature.parameters
    if len(parameters) != 1:
        return None
    stored = given_by(function, parameters[0])
    if stored and name.intersection(_DESTROYING):
        return kind_of(stored)
    return kind_of(parameters[0].type) if name >= {"thread", "join"} else None


def _free_and_retain(
    library: Library, type_: model.TypeDeclaration, *, is_made: bool
) -> Iterator[Finding]:
    retain = _helper(library, type_, _RETAINING)
    # Without `ref`, the `unref` of a struct may only let go of what the struct points to.
    is_opaque = not isinstance(type_, model.Record) or type_.opaque
    verbs = [*_UNREFERENCING * bool(retain or is_opaque), *["release"] * bool(retain), *_FREEING]
    verbs += _LAST_RESORTS * is_made
    names = [set(plain_words(function.c_name)) for function in library.takers[type_]]
    if _helper(library, type_, ["acquire"]) or (not is_made and any(_CLAIMING & n for n in names)):
        verbs = [verb for verb in verbs if verb != "release"]
    if (free := _helper(library, type_, verbs)) is None or _has_several_frees(library, type_):
        return
    # Others may hold a counted object, and `delete` is what runs when the last has let go.
    members = type_.fields if isinstance(type_, model.Record) else ()
    is_counted = any(run_together(member.c_name) in ("refcount", "refcnt") for member in members)
    if is_counted and "delete" in plain_words(free.c_name):
        return
    yield Finding(type_, None, {"free": free.c_name}, "The type's one function that frees it.")
    if retain and retain is not free and not type_.retain:
        yield Finding(type_, None, {"retain": retain.c_name}, "It takes one more reference.")


def _has_several_frees(library: Library, type_: model.TypeDeclaration) -> bool:
    # Of `string_free` and `string_delete` beside `string_init`, one only clears the caller's.
    helpers = {_helper(library, type_, [verb]) for verb in _DESTROYING} - {None}
    if len(helpers) > 1 and _helper(library, type_, ["init"]):
        return True
    # Beside `info_free_list` and `symbols_free_list`, the right one depends on the items.
    endings = tuple(f"{verb}{stem(library.names_of(type_)[0])}" for verb in _FREEING)
    functions = (f for f in library.takers[type_] if _has_a_helpers_shape(library, f, type_))
    named = (f.c_name for f in functions if run_together(f.c_name).endswith(endings))
    return len({plain_words(name)[:-2] for name in named}) > 1


def _helper(
    library: Library, type_: model.TypeDeclaration, verbs: Sequence[str]
) -> model.Function | None:
    """The function whose name is only the type's and the best of these verbs."""
    candidates = [f for f in library.takers[type_] if _has_a_helpers_shape(library, f, type_)]
    for verb in verbs:
        if found := [f for f in candidates if _is_only(library, f, verb, type_)]:
            real = [f for f in found if not (f.absent or f.kind is model.Kind.MACRO_WITH_ARGUMENTS)]
            # Of `pdf_free` and `pdf_free_doc`, either may only empty the document.
            if all(len(plain_words(f.c_name)) > 2 for f in real):
                real = [f for f in real if library.is_named_after(f, type_)] or real
            first, *others = real or found
            return None if others else first
    return None


def _has_a_helpers_shape(
    library: Library, function: model.Function, type_: model.TypeDeclaration
) -> bool:
    """It takes the object, and at most the handle that made it. It gives no other pointer."""
    signature = function.signature
    others = [s for s in signature.parameters if kind_of(s.type) is not type_]
    is_one = len(signature.parameters) - len(others) == 1
    if model.pointee(signature.result.type) and kind_of(signature.result.type) is not type_:
        return False
    if not others and isinstance(type_, model.Record):
        return is_one
    are_handles = len(others) < 2 and all(model.handle_of(s.type) for s in others)
    is_last = kind_of(signature.parameters[-1].type) is type_
    return is_one and are_handles and is_last and library.is_named_after(function, type_)


def _is_only(
    library: Library, function: model.Function, verb: str, type_: model.TypeDeclaration
) -> bool:
    """Whether its name is the verb, a part of the type's name, and its fellows' prefix."""
    before, found, after = run_together(function.c_name).rpartition(verb)
    if not found:
        return False
    fellows = library.takers[type_]
    # A library may put its version after every name.
    is_version = after.isdigit() and all(each.c_name.endswith(after) for each in fellows)
    rest = before if is_version else before + after
    # A typedef that few functions use may be for a special kind, with a deallocator of its own.
    type_name = run_together(library.names_of(type_)[0])
    bare_name = run_together(library.names_of(type_)[0].removesuffix("_t"))
    for cut in range(len(before) + 1):
        head, tail = rest[:cut], rest[cut:]
        # `pcm_hw_free` frees the hw of a pcm, however many functions start so.
        if head.startswith(bare_name) and head != bare_name:
            break
        if not tail or (len(tail) > 2 and tail in type_name):
            sharing = sum(run_together(each.c_name).startswith(head) for each in fellows)
            if not head or (sharing > 1 and 2 * sharing >= len(fellows)):
                return True
    return False


def other_endings(library: Library) -> Iterator[Finding]:
    """Functions that are named as if they ended an object, and are not its deallocator."""
    for function in library.functions:
        for question in questions_of(function):
            slot = question.slot
            type_ = kind_of(slot.type) if slot and question.topic == "consumed" else None
            if not (slot and type_ and isinstance(type_.free, model.Function)):
                continue
            if answer := _ends(library, function, type_, type_.free):
                yield Finding(function, slot, {"consumed": answer[0]}, answer[1])


def _ends(
    library: Library, function: model.Function, type_: model.TypeDeclaration, free: model.Function
) -> tuple[bool, str] | None:
    name, parameters = plain_words(function.c_name), function.signature.parameters
    says_freed = _SAYS_FREED.search(documentation.general(function))
    if {"get", "set", "is"} & set(name):
        return None
    if len(parameters) == 1:
        verb = next((word for word in plain_words(free.c_name) if word in _FREEING), None)
        aliases = {f"{verb}{stem(each)}" for each in library.names_of(type_)}
        is_alias = run_together(function.c_name).endswith(tuple(aliases))
        if verb and (is_alias or [word for word in name if word != "v"][-1] == verb):
            return True, "It is named and declared like the type's deallocator."
        return (True, "Its comment says that the object is freed.") if says_freed else None
    verbs = [each for each in _REMOVING if each in run_together(function.c_name)]
    if says_freed or not verbs or {"free", "destroy"} & set(name):
        return None
    others = [s.c_name.lower() for s in parameters if kind_of(s.type) is not type_]
    says_which = any(not re.search("flag|force|wait|free|cb|mode", each) for each in others)
    is_about_it = any(_is_only(library, function, each, type_) for each in verbs if each != "del")
    if says_which and not is_about_it and stem(library.names_of(type_)[0]) != name[-1]:
        return False, "It removes what its other arguments name, and the type has a deallocator."
    return None
