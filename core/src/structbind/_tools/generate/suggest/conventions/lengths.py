"""Which count goes with which pointer, by their names and their places."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator

from structbind._tools.generate import model
from structbind._tools.generate.api import roles
from structbind._tools.generate.api.questions import questions_of
from structbind._tools.generate.api.words import words
from structbind._tools.generate.suggest import documentation
from structbind._tools.generate.suggest.library import (
    Finding,
    Library,
    is_const,
    is_text,
    kind_of,
    name_of,
    plain_words,
    points_to_bytes,
    run_together,
)

_HOW_MANY = "count|cnt|number|num|nb|nr|n"
_HOW_LONG = "length|len|size|sz|n?bytes|capacity|cb"
_BARE_NUMBER = re.compile(rf"{_HOW_MANY}|nmemb|nitems|nelems?")
_BARE_LENGTH = re.compile(rf"(buf|buff|buffer|data|max)?({_HOW_LONG})|nbyte|count|n|l")
_AFFIXED = re.compile(
    rf"(?:{_HOW_MANY}|cb)(?:of)?(?P<after>.{{2,}})|(?P<before>.+?)(?:{_HOW_MANY}|{_HOW_LONG})"
)
_SINGULAR = re.compile(
    r"(ss|us|is|as|os|opts|options|params|flags|stats|settings|extents|bounds|metrics|hints"
    r"|callbacks|attrs|attributes|props|properties|funcs|hooks|^res|^.?.?s|^.?ts)$"
)
_MANY = re.compile(r"(s|array|list|vec|vector)\d*$")
_PLAIN_DATA = re.compile(
    r"|.|ptr|at|in|out|src|dst|.*(data|buf|buffer|bytes|chunk|stream|str|string|text|name|line|msg)"
    r"|message|value|key|payload|content"
)
_JUST_A_POINTER = re.compile(r"(?i)ptr|pointer|void")
# Such a function is told the size that memory shall have, or stops at a NUL before the length.
_IS_NO_LENGTH = re.compile(r"alloc|resize|grow|reserve|remap|free|str(n|r?str|r?chr|l[^e])|wcs[nl]")
# Such a function may use the memory after it has returned, which a form must not allow unasked.
_MAY_KEEP = frozenset(
    {"open", "set", "attach", "register", "prep", "ref", "bind", "init", "begin", "start"}
    | {"async", "submit", "assign", "wrap", "static", "reset", "setup", "mem", "memory", "replace"}
)
# Such a function may free writable memory that it is given, so that must not be Python's.
_MAY_TAKE = frozenset({"take", "steal", "adopt", "own", "new", "create", "add", "from", "insert"})


def is_plural(slot: model.Slot) -> bool:
    name = run_together(slot.c_name).removesuffix("out").removesuffix("ptr")
    record = kind_of(slot.type)
    # A `list` that points to a `List` is one list.
    is_its_type = record is not None and run_together(record.c_name).removesuffix("t").endswith(
        name.removesuffix("t")
    )
    return bool(_MANY.search(name)) and not _SINGULAR.search(name) and not is_its_type


def counts(library: Library) -> Iterator[Finding]:
    for function in library.functions:
        if _IS_NO_LENGTH.search(function.c_name.lower()):
            continue
        name = set(plain_words(function.c_name))
        for slot in filter(_is_uncounted, function.signature.parameters):
            risks = _MAY_KEEP if is_const(slot.type) else _MAY_KEEP | _MAY_TAKE
            if (name & risks or function.c_name.endswith("init")) and points_to_bytes(slot.type):
                continue
            # Any other `typedef void *` is a handle, or has a unit of its own, such as a sample.
            type_ = kind_of(slot.type)
            if isinstance(type_, model.Typedef) and not _JUST_A_POINTER.search(type_.c_name):
                continue
            if found := _count_of(function, slot):
                yield Finding(function, slot, {"length": found[0]}, found[1])


def callbacks(library: Library) -> Iterator[Finding]:
    evidence = "The callback is given bytes, with a length right after them."
    for type_ in library.header.declarations:
        if "alloc" in type_.c_name.lower():
            continue
        if isinstance(type_, model.Typedef) and (callback := model.signature_of(type_)):
            for slot, count in roles.uncounted_in(callback):
                # Beside a special name, such as `header`, a bare length may be something else's.
                is_bare = re.fullmatch("len|length|size|nbytes?", run_together(count.c_name))
                is_plain = _PLAIN_DATA.fullmatch(run_together(slot.c_name))
                is_length = (is_bare and is_plain) or _is_named_after(count, slot)
                # A `size` after text may be that of what the text names.
                is_chars = model.scalar_name(model.pointee(slot.type) or slot.type) == "c_char"
                is_bytes = not is_chars or "len" in count.c_name.lower()
                is_last = callback.parameters[-1] is count or not roles.is_named_a_length(
                    callback.parameters[callback.parameters.index(count) + 1]
                )
                if is_length and is_bytes and is_last and not _has_another_unit(count, slot):
                    yield Finding(type_, slot, {"length": count.c_name}, evidence)


def members(library: Library) -> Iterator[Finding]:
    evidence = "The struct is only this pointer and a count."
    for record in library.header.declarations:
        if not isinstance(record, model.Record) or record.union or not record.c_name:
            continue
        for slot, count in itertools.permutations(record.fields) if len(record.fields) == 2 else ():
            if not (slot.c_name and count.c_name and model.is_integer(count.type)):
                continue
            unit = _HOW_LONG if points_to_bytes(slot.type) else _HOW_MANY
            # The bytes of an array may stand for elements of any size.
            is_bytes = points_to_bytes(slot.type) and "array" not in record.c_name.lower()
            is_many = is_bytes or is_plural(slot)
            is_its = re.fullmatch(unit, words(count.c_name)[-1]) or _is_named_after(count, slot)
            if _is_uncounted(slot) and is_many and is_its and not _has_another_unit(count, slot):
                yield Finding(record, slot, {"length": count.c_name}, evidence)


def counts_of_other_things(library: Library) -> Iterator[Finding]:
    """Answer no where the count beside text or a struct plainly counts something else."""
    evidence = "The count beside it is another pointer's, or is named after something else."
    for function in library.functions:
        parameters = function.signature.parameters
        for question in questions_of(function):
            slot = question.slot
            is_asked = question.topic == "length" and "length = false" in question.answers
            if not is_asked or not slot or slot not in parameters:
                continue
            candidates = [each for each in parameters if roles.is_count(each)]
            is_single = not is_plural(slot) and not slot.contract.out
            if is_single and all(_is_not_its(function, count, slot) for count in candidates):
                yield Finding(function, slot, {"length": False}, evidence)


def _is_uncounted(slot: model.Slot) -> bool:
    pointer, target = model.resolved(slot.type), model.pointee(slot.type)
    if not isinstance(pointer, model.Pointer) or pointer.length or model.signature_of(pointer):
        return False
    is_opaque = isinstance(target, model.Record) and target.opaque
    return slot.contract.length is None and not is_opaque and not slot.contract.out


def _count_of(function: model.Function, slot: model.Slot) -> tuple[str, str] | None:
    parameters = function.signature.parameters
    numbers = [s for s in parameters if model.is_integer(s.type) and s.contract.default is None]
    named = [count for count in numbers if _is_named_after(count, slot)]
    if len(named) == 1:
        return name_of(function, named[0]), "The count is named after the pointer."
    position = parameters.index(slot)
    before, after = parameters[:position][::-1], parameters[position + 1 :]
    taken = {count for each in parameters for count in roles.counts_of(each)}
    free = [count for count in numbers if count not in taken]
    if points_to_bytes(slot.type):
        return _count_of_bytes(function, slot, [s if s in free else None for s in after[:2]])
    beside = [s for s in (*after[:1], *before[:1]) if s in free and _is_bare(s, slot)]
    if len(beside) == 1 and is_plural(slot):
        return name_of(function, beside[0]), "A plural, with a count right beside it."
    return None


def _count_of_bytes(
    function: model.Function, slot: model.Slot, following: list[model.Slot | None]
) -> tuple[str, str] | None:
    first, second = [*following, None, None][:2]
    if first is None or _is_user_data(function, slot) or _has_another_unit(first, slot):
        return None
    name, is_size = run_together(first.c_name), model.scalar_name(first.type) == "size_t"
    if second and re.fullmatch(rf"(max)?({_BARE_NUMBER.pattern})", run_together(second.c_name)):
        if name != "size":
            return None
        return f"{first.c_name} * {second.c_name}", "Bytes, then a size and a count, as in fread."
    is_length = bool(_BARE_LENGTH.fullmatch(name)) or (is_size and not name)
    if is_text(slot.type):
        # An `int n` or a `size` after text is too often an index, or the size of something else.
        is_length = bool(re.fullmatch("len|length|nbytes?", name) or (is_size and name in "nl"))
        is_length &= not re.search("name|path|file", slot.c_name.lower()) or "len" in name
    elif _BARE_NUMBER.fullmatch(name) and not is_size:
        is_length &= model.pointee(slot.type) != model.Void()
    is_length |= name == f"{slot.c_name[:1].lower()}len"
    is_one_of_two = second is not None and roles.is_named_a_length(second) and name != "size"
    if is_length and not is_one_of_two and not _is_about_another(function, first, slot):
        return name_of(function, first), "Bytes, with a length right after them."
    return None


def _is_about_another(function: model.Function, count: model.Slot, slot: model.Slot) -> bool:
    """Whether it may measure another buffer, or the distance to one, as in `(start, at, n)`."""
    parameters = function.signature.parameters
    others = [s for s in parameters if s is not slot and points_to_bytes(s.type)]
    # In `(from, to, size)` it may be the size of `from`.
    source = parameters[: parameters.index(slot)][-1:]
    is_source = any(s in others and is_const(s.type) and not is_text(s.type) for s in source)
    if is_source and not is_const(slot.type):
        return True
    # In `(to, from, maxlen)` it is the room in `to`.
    is_room = count.c_name.lower().startswith("max") and is_const(slot.type)
    return any(
        (is_room and not is_const(other.type)) or other.c_name in ("start", "begin", "end")
        for other in others
    )


def _has_another_unit(count: model.Slot, slot: model.Slot) -> bool:
    """Whether its type counts more than bytes, or `data_len` stands beside what is no `data`."""
    units = "".join(typedef.c_name for typedef in model.typedefs_in(count.type)).lower()
    is_anothers = count.c_name.lower().startswith("data") and "data" not in slot.c_name.lower()
    return is_anothers or bool(re.search("frame|sample|pixel|elem|item", units))


def _is_user_data(function: model.Function, slot: model.Slot) -> bool:
    is_named_so = re.search("user|client|ctx|context|opaque|closure|priv|arg", slot.c_name.lower())
    is_supplied = slot in roles.user_data(function.signature.parameters).values()
    return not is_const(slot.type) and bool(is_named_so or is_supplied)


def _is_bare(count: model.Slot, slot: model.Slot) -> bool:
    name = run_together(count.c_name)
    is_an_array = "array" in slot.c_name.lower()
    return bool(_BARE_NUMBER.fullmatch(name)) or (is_an_array and name in ("len", "length"))


def _subject(count: model.Slot) -> str:
    """What a count is named after: glyph, for `num_glyphs` and for `glyph_count`."""
    name = run_together(count.c_name)
    if _BARE_NUMBER.fullmatch(name) or _BARE_LENGTH.fullmatch(name):
        return ""
    found = _AFFIXED.fullmatch(name) if roles.is_named_a_length(count) else None
    return _singular(found["after"] or found["before"]) if found else ""


def _singular(name: str) -> str:
    return re.sub("ies$", "y", name).removesuffix("s")


def _is_named_after(count: model.Slot, slot: model.Slot) -> bool:
    parts = words(slot.c_name)
    if len(parts) > 1 and parts[0] in ("p", "pp", "psz", "z", "a", "az"):
        parts = parts[1:]
    name, subject = "".join(parts), _subject(count)
    if not subject or len(name) < 2:
        return False
    is_a_number = not re.search(rf"({_HOW_LONG})$|^cb", run_together(count.c_name))
    if points_to_bytes(slot.type):
        is_limit = is_text(slot.type) and not count.c_name.lower().endswith(("len", "length"))
        is_same = subject in (name, re.sub("(buffer|buf|data|ptr)$", "", name))
        return is_same and not is_a_number and not is_limit
    # Beside one `track`, `track_num` says which it is.
    if not is_plural(slot) and re.search("(num|number|nr)$", run_together(count.c_name)):
        return False
    # The `addrlen` of a struct, or the `size` of an array, may count bytes.
    is_of_elements = is_a_number or (is_plural(slot) and "len" in count.c_name.lower())
    return is_of_elements and subject == _singular(name.removesuffix("array"))


def _is_not_its(function: model.Function, count: model.Slot, slot: model.Slot) -> bool:
    parameters = function.signature.parameters
    owners = [each for each in function.signature.slots if count in roles.counts_of(each)]
    said = documentation.about(function, count).text + documentation.about(function, slot).text
    if owners:
        return all(model.pointee(o.type) != model.pointee(slot.type) for o in owners) or (
            is_text(slot.type) and abs(parameters.index(count) - parameters.index(slot)) > 1
        )
    if not count.c_name or re.search(r"\barray\b", said):
        return False
    if not roles.is_named_a_length(count):
        return bool(re.search("index|idx|pos|offset|limit|flags|no$", count.c_name.lower()))
    subject = _subject(count)
    is_foreign = re.fullmatch("block|stack|arg|param|page|chunk|thread|column|row", subject)
    return bool(is_foreign) and is_text(slot.type) and subject not in slot.c_name.lower()
