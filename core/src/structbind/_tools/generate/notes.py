"""The author's notes: what the header does not say, from `[tool.structbind.notes]`."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any, NamedTuple

from structbind._close_matches import did_you_mean
from structbind._plugins.info import printable

_NAME = r"[\w$]+"
_PATH = rf"{_NAME}(\.{_NAME})*"
_TEMPLATE = r"([\w$.]|\{name\})+"
_PYTHON_FUNCTION = r"\w+(\.\w+)*:\w+"
_IDENTIFIER = r"[A-Za-z][A-Za-z0-9_]*"
_BOTH = (True, False)
_LONGEST_VALUE = 1000


class _Option(NamedTuple):
    """`takes` says in words what `pattern`, `booleans` and `numbers` allow."""

    fits: str
    takes: str
    pattern: str = ""
    booleans: tuple[bool, ...] = (False,)
    numbers: range = range(0)


_A_TYPE = "a struct, an opaque type, or a typedef of a pointer or an integer"
_GIVEN = "a function's result, or a parameter that points to where C stores one"
_POINTER_PARAMETER = "a pointer that is a function's parameter"
_HELPER = 'a function\'s name, such as "{name}_free", or false'

OPTIONS = {
    "length": _Option(
        "a pointer to data that is a parameter, a result or a member",
        'the name of a parameter or member, a formula such as "count * size", a number, or false',
        r"[\w$. +\-*/()]+",
        numbers=range(2**63),
    ),
    "used": _Option(_POINTER_PARAMETER, '"return", the name of an output, or false', _NAME),
    "out": _Option(f"{_POINTER_PARAMETER} and is not const", "true or false", "", _BOTH),
    "null": _Option("a pointer", "true or false", "", _BOTH),
    "default": _Option(
        "a member or a function's parameter that is a number or a pointer",
        'the name of a constant, a number, "sizeof", or false',
        _NAME,
        numbers=range(-(2**63), 2**64),
    ),
    "owned": _Option(_GIVEN, "the name of the function that frees it, true or false", _PATH, _BOTH),
    "borrowed": _Option(_GIVEN, 'the name of a parameter, "static", true or false', _PATH, _BOTH),
    "consumed": _Option(
        "a function's parameter that is a pointer or an integer handle",
        'the name of the parameter that takes it over, "unless_failed", true or false',
        _NAME,
        _BOTH,
    ),
    "kept": _Option(
        _POINTER_PARAMETER, 'the name of a parameter, "return", true or false', _NAME, _BOTH
    ),
    "until": _Option(
        _POINTER_PARAMETER, '"replaced", "called", the name of a parameter, or false', _NAME
    ),
    "recorded": _Option(
        _POINTER_PARAMETER,
        'the name of a parameter, "PARAMETER.MEMBER" of its own, or false',
        _PATH,
    ),
    "at": _Option(
        "a parameter that has a recorded note", "the name of a parameter, or false", _NAME
    ),
    "ends": _Option(
        _POINTER_PARAMETER, '"borrowed", "items", "recorded", or false', "borrowed|items|recorded"
    ),
    "again": _Option(
        "a function's result that has a fails note",
        "the name of a constant, a number, or false",
        _NAME,
        numbers=range(-(2**63), 2**64),
    ),
    "fails": _Option(
        f"an integer or a pointer that is {_GIVEN}",
        'a condition such as "< 0", "!= 0" or "not in (0, 100)", or false',
        r"[\w$ <>=!(),+-]+",
    ),
    "message": _Option(
        "a result or an output that has a fails note",
        'the name of a C function, "MODULE:FUNCTION", or false',
        f"{_PATH}|{_PYTHON_FUNCTION}",
    ),
    "free": _Option(_A_TYPE, _HELPER, _TEMPLATE),
    "retain": _Option(_A_TYPE, _HELPER, _TEMPLATE),
    "dispose": _Option("a struct whose members are known", _HELPER, _TEMPLATE),
    "parent": _Option(_A_TYPE, "the name of a type, or false", _NAME),
    "loader": _Option("a function", "the name of a function, or false", _NAME),
    "name": _Option(
        "a type or a function",
        'a Python name such as "Database" or "Tree.find", or false',
        rf"{_IDENTIFIER}(\.{_IDENTIFIER})?",
    ),
    "check": _Option("a function", '"MODULE:FUNCTION", or false', _PYTHON_FUNCTION),
    "guard": _Option("a function", '"MODULE:FUNCTION", or false', _PYTHON_FUNCTION),
    "text": _Option(
        "a pointer to characters, or an array of them", 'true, false or "bytes"', "bytes", _BOTH
    ),
    "flags": _Option("an enum", "true or false", "", _BOTH),
    "release_gil": _Option("a function", "true or false", "", _BOTH),
    "type": _Option(
        "a macro without arguments",
        "the name of a struct or union",
        rf"((struct|union) )?{_NAME}",
        (),
    ),
    "signature": _Option(
        "a macro, or a function without a prototype",
        'a C function type without "...", such as "int (void *, long)"',
        r"[\w$ *(),\[\]]+",
        (),
    ),
}


class NoteError(ValueError):
    """A note that cannot be followed. `problem` is the message without the note's key."""

    def __init__(self, note: Note, problem: str) -> None:
        where = f" in {note.source}" if note.source else ""
        super().__init__(printable(f"the note {note.key!r}{where}: {problem}"))
        self.problem = problem


class NoMatch(NoteError):
    """The first part of a note's key names nothing."""


@dataclass(eq=False)
class Note:
    """One option under one key. `failure` says why it could not be applied to a match.

    `source` is the file of a note that is not the project's own. An `optional` note comes from a
    plugin, whose file may describe more than these headers declare.
    """

    key: str
    option: str
    value: Any
    source: str = ""
    optional: bool = False
    applied: bool = False
    failure: str = ""

    @property
    def patterns(self) -> list[str]:
        return self.key.partition(":")[0].strip().split(".")

    @property
    def c_type(self) -> str:
        """The pattern after the colon."""
        return self.key.partition(":")[2].strip()

    @property
    def is_pattern(self) -> bool:
        return any(map(has_wildcard, self.patterns))

    def error(self, problem: str) -> NoteError:
        return NoteError(self, problem)

    def unknown(self, name: str, what: str, names: Iterable[str]) -> NoteError:
        """The error for a value that names nothing."""
        return self.error(f"{self.option}: {name!r} is not {what}{did_you_mean(name, list(names))}")

    def misfit(self) -> NoteError:
        """The error for a note whose key matches only things that it does not apply to."""
        fits = OPTIONS[self.option].fits
        return self.error(self.failure or f"{self.option} applies only to {fits}")


def has_wildcard(pattern: str) -> bool:
    return "*" in pattern or "?" in pattern or "[" in pattern


def read_notes(
    table: Mapping[str, Any], source: str = "", *, optional: bool = False, prefix: str = ""
) -> Iterator[Note]:
    """The notes in the author's order. `f.p = {...}` without quotes is a table in a table."""
    for name, options in table.items():
        key = f"{prefix}{name}"
        if not isinstance(options, Mapping) or not options:
            raise Note(key, "", None, source).error(
                f'a note is a table of options, such as {{ length = "size" }}; got {options!r:.200}'
            )
        for option, value in options.items():
            if isinstance(value, Mapping):
                yield from read_notes({option: value}, source, optional=optional, prefix=f"{key}.")
            else:
                yield _checked(Note(key, str(option), value, source, optional))


def last_for(notes: Iterable[Note], name: str, *options: str) -> Note | None:
    """The last note with one of these options whose key matches a name."""
    found = [n for n in notes if n.option in options and fnmatchcase(name, n.key)]
    for overridden in found[:-1]:
        overridden.applied = True
    return found[-1] if found else None


def _checked(note: Note) -> Note:
    if note.option not in OPTIONS:
        hint = did_you_mean(note.option, OPTIONS) or f"; the options are {', '.join(OPTIONS)}"
        raise note.error(f"there is no option {note.option!r}{hint}")
    if ":" in note.key and (not note.c_type or len(note.patterns) == 1):
        raise note.error(
            "a C type after a colon chooses among parameters, results and members, as in "
            '"lib_*.return: int" or "lib_*.*: lib_* **"'
        )
    option = OPTIONS[note.option]
    match note.value:
        case bool(value):
            valid = value in option.booleans
        case int(value):
            valid = int(value) in option.numbers
        case float():
            valid = note.option == "default"
        case str(value) if option.pattern and len(value) <= _LONGEST_VALUE:
            valid = bool(re.fullmatch(option.pattern, value)) and _is_balanced(value)
        case _:
            valid = False
    if not valid:
        raise note.error(f"{note.option} takes {option.takes}; got {note.value!r:.200}")
    if note.value in ("true", "false") and (note.value == "true") in option.booleans:
        raise note.error(f"write {note.option} = {note.value}, without quotes")
    return note


def _is_balanced(text: str) -> bool:
    depth = 0
    for character in text:
        depth += (character in "([") - (character in ")]")
        if depth < 0:
            return False
    return depth == 0
