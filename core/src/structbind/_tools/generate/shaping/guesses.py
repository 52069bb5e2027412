"""Guess the length of a pointer from names that leave no doubt.

A guess must never break a program that was right without it, which rules out the following.

- A parameter's length behind a pointer, which may be only an output.
- The length of text that may be only a limit beyond its NUL, as in `g_strstr_len` or `strndup`.
- A name of one letter: in LAPACKE, `nb` beside `b` is a block size.
- `len` or `size` beside wider elements than bytes, which may count either.
- A member that is not `const`. It may be a buffer that is only partly in use.
- Structs, of which a program may pass the first of an array.
"""

from __future__ import annotations

import itertools
import re
from collections.abc import Sequence
from dataclasses import replace

from structbind._tools.generate import model, references

_PLAIN_BYTES = ("data", "buf", "buffer", "bytes")
# Such a function is told the size that the memory shall have, not the size that it has.
_RESIZES = re.compile(r"alloc|resize|grow|reserve|expand|extend|remap", re.IGNORECASE)
_UNITS = re.compile(r"frame|sample|elem|bit|block|page|sector", re.IGNORECASE)
_LIMITS = re.compile(r"str(n|r?str|r?chr|case|len|dup)", re.IGNORECASE)


def guess_lengths(declarations: list[model.Declaration]) -> None:
    for declaration in declarations:
        if isinstance(declaration, model.Record):
            _guess_members(declaration.fields)
        signatures = list(references.signatures_in(declaration))
        if isinstance(declaration, model.Function):
            signatures.append(declaration.signature)
            _guess_result(declaration.signature)
        if not _RESIZES.search(declaration.c_name):
            for signature in signatures:
                _guess_among(signature.parameters, declaration.c_name)


def _guess_result(signature: model.Signature) -> None:
    """Bytes that come with their length, as from `blob_data(blob, &length)`, are no text."""
    result, pointer = signature.result, model.resolved(signature.result.type)
    if (
        not isinstance(pointer, model.Pointer)
        or not pointer.const
        or not model.is_bytes(pointer.target)
    ):
        return
    pointers = [(slot, model.resolved(slot.type)) for slot in signature.parameters]
    data = [(slot, p) for slot, p in pointers if isinstance(p, model.Pointer)]
    counts = [
        slot
        for slot, count in data
        if model.is_integer(count.target)
        and not count.const
        and not model.is_bytes(count.target)
        and re.fullmatch(r"(p|out|data)?(len|length|size)(p|ptr|out)?", _plain(slot.c_name))
    ]
    # Beside other bytes, the length may be theirs.
    if len(counts) == 1 and not any(model.is_bytes(p.target) and not p.text for _, p in data):
        result.type = replace(pointer, text=False)
        result.contract = replace(result.contract, length=counts[0], guessed=True)


def _may_be_a_limit(count: model.Slot, function: str) -> bool:
    """C's string functions, and their kin, stop at a NUL that comes before the length."""
    return bool(_LIMITS.search(function)) or "max" in count.c_name.lower()


def _guess_members(fields: Sequence[model.Field]) -> None:
    if not any(re.search(r"cap|alloc|max", field.c_name, re.IGNORECASE) for field in fields):
        _guess_among(fields)


def _guess_among(slots: Sequence[model.Slot], title: str = "") -> None:
    neighbours = set(itertools.pairwise(slots))
    for slot in slots:
        pointer = model.resolved(slot.type)
        if not isinstance(pointer, model.Pointer) or pointer.length or not slot.c_name:
            continue
        is_member = isinstance(slot, model.Field)
        if slot.contract.length is not None or (is_member and not pointer.const):
            continue
        named, plain = _names_for_length(_plain(slot.c_name), pointer, is_member=is_member)
        counts = [
            other
            for other in slots
            if model.is_integer(other.type)
            and (
                _plain(other.c_name) in named
                or (_plain(other.c_name) in plain and _are_neighbours(slot, other, neighbours))
            )
        ]
        if len(counts) != 1 or _is_size_of_each(counts[0], slots) or _has_a_unit(counts[0]):
            continue
        if is_member or not (pointer.text and _may_be_a_limit(counts[0], title)):
            slot.contract = replace(slot.contract, length=counts[0], guessed=True)


def _names_for_length(
    name: str, pointer: model.Pointer, *, is_member: bool
) -> tuple[set[str], set[str]]:
    """The names that its length may have anywhere, and those that it may have right beside it."""
    element = model.scalar_name(pointer.target)
    if model.is_bytes(pointer.target):
        named = {name + suffix for suffix in ("len", "length")}
        plain = {"len", "length"} if name in _PLAIN_BYTES else set()
        # Beside text, a size may be that of a buffer which the text does not fill.
        if not pointer.text:
            named |= {f"{name}size", f"{name}capacity", f"{name}cap"}
            plain |= {"size"} if plain and pointer.const else set()
        return named, plain
    if element and not is_member and len(name) > 1:
        return {f"n{name}", f"num{name}", f"{name}count", f"{name.removesuffix('s')}count"}, set()
    return set(), set()


def _are_neighbours(
    pointer: model.Slot, count: model.Slot, pairs: set[tuple[model.Slot, model.Slot]]
) -> bool:
    is_member = isinstance(pointer, model.Field)
    return (pointer, count) in pairs or (is_member and (count, pointer) in pairs)


def _is_size_of_each(size: model.Slot, slots: Sequence[model.Slot]) -> bool:
    """As in `fwrite(data, size, count)`, where no memory is needed for a count of 0."""
    counts = ("n", "num", "count", "nmemb", "nitems")
    return _plain(size.c_name).endswith("size") and any(_plain(s.c_name) in counts for s in slots)


def _has_a_unit(count: model.Slot) -> bool:
    """Its type may say that it counts something else, as ALSA's `snd_pcm_uframes_t` does."""
    return any(_UNITS.search(typedef.c_name) for typedef in model.typedefs_in(count.type))


def _plain(name: str) -> str:
    return name.replace("_", "").lower()
