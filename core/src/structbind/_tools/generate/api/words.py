"""C's names as lists of words."""

from __future__ import annotations

import functools
import re

# Digits stay with the word before them, as in `sqlite3`, and so does the D of `Extent2D`.
_LOWER = r"[^\W\d_A-Z]"
_WORD = re.compile(
    rf"[A-Z]?{_LOWER}+\d*(?:(?<=\d)(?:D(?!{_LOWER})|{_LOWER}+\d*))*|[A-Z]+(?!{_LOWER})\d*|[^\W_A-Z]+"
)
# `PQ` and `exec` in `PQexec`, which `words` reads as p and qexec.
CAPITALS_AND_VERB = re.compile("([A-Z]{2,})([a-z]+)")


@functools.cache
def words(name: str) -> tuple[str, ...]:
    """In lower case: `vkGetDeviceQueue2` is vk, get, device and queue2."""
    return tuple(word.lower() for word in _WORD.findall(name))


def without(whole: tuple[str, ...], part: tuple[str, ...]) -> tuple[str, ...]:
    """`whole` less the first place where `part` stands in it."""
    for start in range(len(whole) - len(part) + 1):
        if whole[start : start + len(part)] == part:
            return whole[:start] + whole[start + len(part) :]
    return whole
