"""What each parameter of a function is for: a count, a callback, its user data or its end."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator, Sequence

from structbind._tools.generate import model
from structbind._tools.generate.api.words import words

_LENGTH_WORDS = frozenset(
    {"n", "nb", "nr", "num", "number", "cnt", "cb", "cch", "sz", "cap", "capacity", "max", "argc"}
    | {"nbyte", "nbytes", "nmemb", "nitems", "nelem", "nelems", "bytes", "entries"}
)
_LENGTH_LIKE = re.compile(r"(len|length|size|count)s?(p|ptr)?\d*$|^num[a-z]|^n[a-z]{3,}s$")
_NO_LENGTHS = frozenset({"names", "nodes", "notes", "numeric", "numerator"})
_OFFSET_WORDS = frozenset({"offset", "off", "start", "first", "pos"})
_IS_A_BUFFER = re.compile("buf|bytes|dst|dest")
_OTHER_MEANINGS = frozenset({"flag", "flags", "mode", "bool", "boolean", "time"})


def is_count(slot: model.Slot) -> bool:
    """An integer, or a pointer to one, that is `size_t`, unnamed, or named like a length."""
    integer = model.pointee(slot.type) or slot.type
    if not model.is_integer(integer) or model.scalar_name(integer) in model.CHARACTERS:
        return False
    default = slot.contract.default
    number = default.value if isinstance(default, model.Constant) else default
    if isinstance(number, model.SizeOf) or (isinstance(number, int) and number < 0):
        return False
    typedefs = (word for each in model.typedefs_in(integer) for word in words(each.c_name))
    if not slot.c_name and not _OTHER_MEANINGS.isdisjoint(typedefs):
        return False
    return not slot.c_name or model.scalar_name(integer) == "size_t" or is_named_a_length(slot)


def is_named_a_length(slot: model.Slot) -> bool:
    return any(
        word in _LENGTH_WORDS or (_LENGTH_LIKE.search(word) and word not in _NO_LENGTHS)
        for word in words(slot.c_name)
    )


def parts_of_buffers(parameters: Sequence[model.Slot]) -> Iterator[tuple[model.Slot, ...]]:
    """A buffer, and the offset and the length that come after its own count."""
    for buffer, count, offset, length in zip(*(parameters[n:] for n in range(4)), strict=False):
        are_numbers = model.is_integer(offset.type) and model.is_integer(length.type)
        is_part = not _OFFSET_WORDS.isdisjoint(words(offset.c_name)) and is_named_a_length(length)
        if are_numbers and is_part and count in counts_of(buffer):
            yield buffer, offset, length


def counts_of(slot: model.Slot) -> Iterator[model.Slot]:
    """The parameters that its length is made of, and the one that says how much is used."""
    match slot.contract.length:
        case model.Slot() as count:
            yield count
        case model.Formula(parts):
            yield from (part[0] for part in parts if isinstance(part, tuple) and len(part) == 1)
    if slot.contract.used:
        yield slot.contract.used


def derived_count(slot: model.Slot) -> model.Slot | None:
    """The count that follows from its length: a bare name, or one scaled by a constant."""
    match slot.contract.length:
        case model.Slot() as count:
            return count
        case model.Formula(
            ((model.Slot() as count,), "*" | "/", int()) | (int(), "*", (model.Slot() as count,))
        ):
            return count
    return None


def callbacks(parameters: Sequence[model.Slot]) -> list[model.Slot]:
    """The function pointers that a program gives."""
    ends = ends_of_keeping(parameters)
    functions = (slot for slot in parameters if model.signature_of(slot.type))
    return [slot for slot in functions if slot.contract.default is None and slot not in ends]


def ends_of_keeping(parameters: Sequence[model.Slot]) -> list[model.Slot]:
    """The functions that C calls when it is done with another argument."""
    return [s.contract.until for s in parameters if isinstance(s.contract.until, model.Slot)]


def user_data(parameters: Sequence[model.Slot]) -> dict[model.Slot, model.Slot]:
    """For each callback, the first `void *` with no length after it, or else before it."""
    found = {}
    plain = [n for n, slot in enumerate(parameters) if is_plain_void_pointer(slot)]
    for callback in callbacks(parameters):
        position = parameters.index(callback)
        candidates = [n for n in plain if n > position] or plain[::-1]
        if candidates:
            found[callback] = parameters[candidates[0]]
    return found


def is_plain_void_pointer(slot: model.Slot) -> bool:
    pointer, contract = model.resolved(slot.type), slot.contract
    is_void = model.pointee(pointer) == model.Void() and not model.object_type(slot.type)
    is_plain = contract.length is None and contract.default is None and not contract.out
    return isinstance(pointer, model.Pointer) and is_void and is_plain and not pointer.const


def uncounted_in(callback: model.Signature) -> Iterator[tuple[model.Slot, model.Slot]]:
    """Bytes or text that C lends with a count right after them, if no note speaks of the two."""
    counts = {count for slot in callback.parameters for count in counts_of(slot)}
    for slot, count in itertools.pairwise(callback.parameters):
        target, contract = model.pointee(slot.type), slot.contract
        if target is None or contract.length is not None or "length" in contract.stated:
            continue
        is_data = model.is_bytes(target) and not model.object_type(slot.type)
        # A writable `void *` is most often the program's own user data.
        is_token = is_plain_void_pointer(slot) and not _IS_A_BUFFER.search(slot.c_name.lower())
        is_length = is_named_a_length(count) or (
            is_count(count) and not count.c_name and model.scalar_name(count.type) == "size_t"
        )
        is_its = is_length and model.is_integer(count.type) and count not in counts
        if is_data and is_its and not is_token:
            yield slot, count


def given_to_callable(callback: model.Signature, *, has_token: bool) -> list[model.Slot]:
    """A form's callable gets neither its user data nor any count."""
    parameters = callback.parameters
    hidden = {count for slot in parameters for count in counts_of(slot)}
    hidden.update([slot for slot in parameters if is_plain_void_pointer(slot)][-1:] * has_token)
    return [slot for slot in parameters if slot not in hidden]


def is_null_on_success(result: model.Slot) -> bool:
    """Whether a result is a pointer that only ever describes a failure, as `OrtStatus *` does."""
    return model.pointee(result.type) is not None and result.contract.fails == "!= 0"
