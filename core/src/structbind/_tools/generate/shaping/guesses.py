"""Guess the length of a pointer from names that leave no doubt.

A guess must never break a program that was right without it, which rules out the following.

- A length behind a pointer, which may be only an output.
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


def guess_lengths(declarations: list[model.Declaration]) -> None:
    for declaration in declarations:
        if isinstance(declaration, model.Record):
            _guess_members(declaration.fields)
        signatures = list(references.signatures_in(declaration))
        if isinstance(declaration, model.Function):
            signatures.append(declaration.signature)
        if not _RESIZES.search(declaration.c_name):
            for signature in signatures:
                _guess_among(signature.parameters)


def _guess_members(fields: Sequence[model.Field]) -> None:
    if not any(re.search(r"cap|alloc|max", field.c_name, re.IGNORECASE) for field in fields):
        _guess_among(fields)


def _guess_among(slots: Sequence[model.Slot]) -> None:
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
        if len(counts) == 1 and not _is_size_of_each(counts[0], slots):
            slot.contract = replace(slot.contract, length=counts[0], guessed=True)


def _names_for_length(
    name: str, pointer: model.Pointer, *, is_member: bool
) -> tuple[set[str], set[str]]:
    """The names that its length may have anywhere, and those that it may have right beside it."""
    element = model.scalar_name(pointer.target)
    if element in model.CHARACTERS or model.resolved(pointer.target) == model.Void():
        named = {name + suffix for suffix in ("len", "length")}
        plain = {"len", "length"} if name in _PLAIN_BYTES else set()
        # Beside text, a size may be that of a buffer which the text does not fill.
        if not pointer.text:
            named.add(f"{name}size")
            plain |= {"size"} if plain and pointer.const else set()
        return named, plain
    if element and not is_member:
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


def _plain(name: str) -> str:
    return name.replace("_", "").lower()
