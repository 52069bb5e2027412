"""The author's notes: what the header does not say, from `[tool.structbind.notes]`."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

from structbind._close_matches import did_you_mean
from structbind._plugins.info import printable

_NAME = r"[\w$]+"
_C_TYPE = r"[\w$ *(),\[\]]+"
_LONGEST_VALUE = 1000

# For each option: the pattern of its text, the other values that it takes, and both in words.
_OPTIONS: dict[str, tuple[str | None, tuple[bool, ...], str]] = {
    "length": (_NAME, (False,), "the name of a parameter or member, a number, or false"),
    "owned": (_NAME, (False,), "the name of the function that frees it, or false"),
    "kept": (_NAME, (True, False), "the name of a parameter, true or false"),
    "check": (r"\w+(\.\w+)*:\w+", (False,), '"MODULE:FUNCTION", or false'),
    "text": (None, (True, False), "true or false"),
    "flags": (None, (True, False), "true or false"),
    "release_gil": (None, (True, False), "true or false"),
    "type": (rf"((struct|union) )?{_NAME}", (), "the name of a struct or union"),
    "signature": (_C_TYPE, (), 'a C function type without "...", such as "int (void *, long)"'),
}
_FITS = {
    "length": "a pointer that is a parameter, a result or a member",
    "owned": "a pointer that is a function's result, or that its parameter points to",
    "kept": "a pointer that is a function's parameter",
    "check": "a function",
    "text": "a pointer to characters, or an array of them",
    "flags": "an enum",
    "release_gil": "a function",
    "type": "a macro without arguments",
    "signature": "a macro, or a function without a prototype",
}


@dataclass(eq=False)
class Note:
    """One option under one key. `failure` says why it could not be applied to a match."""

    key: str
    option: str
    value: Any
    applied: bool = False
    failure: str = ""

    @property
    def patterns(self) -> list[str]:
        return self.key.split(".")

    def error(self, problem: str) -> ValueError:
        return ValueError(printable(f"the note {self.key!r}: {problem}"))

    def unknown(self, name: str, what: str, names: Iterable[str]) -> ValueError:
        """The error for a value that names nothing."""
        return self.error(f"{self.option}: {name!r} is not {what}{did_you_mean(name, list(names))}")

    def misfit(self) -> ValueError:
        """The error for a note whose key matches only things that it does not apply to."""
        return self.error(self.failure or f"{self.option} applies only to {_FITS[self.option]}")


def read_notes(table: dict[str, Any], prefix: str = "") -> Iterator[Note]:
    """The notes in the author's order. `f.p = {...}` without quotes is a table in a table."""
    for name, options in table.items():
        key = prefix + name
        if not isinstance(options, dict) or not options:
            raise Note(key, "", None).error(
                f'a note is a table of options, such as {{ length = "size" }}; got {options!r}'
            )
        for option, value in options.items():
            if isinstance(value, dict):
                yield from read_notes({option: value}, f"{key}.")
            else:
                yield _checked(Note(key, option, value))


def last_for(notes: Iterable[Note], name: str, *options: str) -> Note | None:
    """The last note with one of these options whose key matches a name."""
    found = [n for n in notes if n.option in options and fnmatchcase(name, n.key)]
    for overridden in found[:-1]:
        overridden.applied = True
    return found[-1] if found else None


def _checked(note: Note) -> Note:
    if note.option not in _OPTIONS:
        hint = did_you_mean(note.option, _OPTIONS) or f"; the options are {', '.join(_OPTIONS)}"
        raise note.error(f"there is no option {note.option!r}{hint}")
    pattern, booleans, allowed = _OPTIONS[note.option]
    match note.value:
        case bool(value):
            valid = value in booleans
        case int(value):
            valid = note.option == "length" and 0 <= value < 2**63
        case str(value) if pattern and len(value) <= _LONGEST_VALUE:
            valid = bool(re.fullmatch(pattern, value)) and _is_balanced(value)
        case _:
            valid = False
    if not valid:
        raise note.error(f"{note.option} takes {allowed}; got {note.value!r:.200}")
    return note


def _is_balanced(text: str) -> bool:
    depth = 0
    for character in text:
        depth += (character in "([") - (character in ")]")
        if depth < 0:
            return False
    return depth == 0
