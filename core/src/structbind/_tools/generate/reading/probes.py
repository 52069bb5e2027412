"""Ask libclang questions, as declarations that follow the headers in one more parse."""

from __future__ import annotations

import math
import os
import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from clang.cindex import Cursor, TranslationUnit

from structbind._tools.generate import model
from structbind._tools.generate.reading import libclang
from structbind._tools.generate.reading.libclang import CursorKind, TypeKind, kind
from structbind._tools.generate.reading.parsing import Unit, errors
from structbind._tools.generate.reading.types import FLOATING, is_signed

_PROBE = "structbind_probe_"
# Compilers disagree on a shift by too many bits. The others would accept a wrong type.
_ERRORS = (
    "shift-count-overflow",
    "implicit-int",
    "implicit-function-declaration",
    "int-conversion",
    "incompatible-pointer-types",
)
_PRELUDE = "".join(
    [
        f"#define {_PROBE}quote(...) #__VA_ARGS__\n",
        f"#define {_PROBE}text(...) {_PROBE}quote(__VA_ARGS__)\n",
        *(f'#pragma clang diagnostic error "-W{name}"\n' for name in _ERRORS),
        '#pragma clang diagnostic ignored "-Wincompatible-pointer-types-discards-qualifiers"\n',
    ]
)
_UNDEFINES = re.compile(rb"(?:undef|pop_macro)\b(?:\\\s+|[^\r\n])*")
_WRAPPERS = (CursorKind.IMPLICIT_CAST, CursorKind.PARENTHESES, CursorKind.CAST)
_ESCAPE = re.compile(r'\\(?:([0-7]{1,3})|[xuU]([0-9A-F]+)|(.))|""')
_ESCAPED = dict(zip("abfnrtv", "\a\b\f\n\r\t\v", strict=True))


class Answers(NamedTuple):
    """By key, each declaration that compiled, and the first error of each that did not."""

    found: dict[str, Cursor]
    errors: dict[str, str]


def value_of(expression: str) -> str:
    # Without parentheses a list such as `1, 2` is an error; in them it would count as 2.
    return f"static const __auto_type @ = {expression};"


def text_of(expression: str) -> str:
    """The question whose answer is a string: the expression with its macros expanded."""
    return f"static const char *const @ = {_PROBE}text({expression});"


def ask(unit: Unit, questions: Mapping[str, str], *, bodies: bool = False) -> Answers:
    """Each question is one line of C that declares the name `@`."""
    answers = Answers({}, {})
    keys = list(questions)
    while keys:
        lines = (
            f"{questions[key].replace('@', f'{_PROBE}{index}', 1)} int {_PROBE}end{index};\n"
            for index, key in enumerate(keys)
        )
        tree, first_line = unit.followed_by(_PRELUDE + "".join(lines), bodies=bodies)
        first_line += _PRELUDE.count("\n")
        failures: dict[int, str] = {}
        locate = libclang.Locator()
        for error in errors(tree):
            if (position := locate(error.location)).file == libclang.MAIN_FILE:
                failures.setdefault(position.line - first_line, libclang.message(error))
        found = _probes_in(tree)
        skipped = []
        for index, key in enumerate(keys):
            if index and f"end{index - 1}" not in found:
                # The parser was still recovering from an earlier line.
                skipped.append(key)
            elif index not in failures and {str(index), f"end{index}"} <= found.keys():
                answers.found[key] = found[str(index)]
            else:
                answers.errors[key] = failures.get(index, "it does not compile")
        keys = skipped
    return answers


def still_defined(unit: Unit, macros: list[str]) -> list[str]:
    """libclang lists every `#define`, and no `#undef`."""
    texts = map(unit.contents, unit.files)
    lines = b" ".join(line for text in texts for line in _UNDEFINES.findall(text))
    doubtful = list(set(macros).intersection(re.findall(r"[\w$]+", os.fsdecode(lines))))
    tests = (f"#ifdef {name}\nint {_PROBE}{n};\n#endif\n" for n, name in enumerate(doubtful))
    found = _probes_in(unit.followed_by("".join(tests), bodies=False)[0]) if doubtful else {}
    gone = {name for n, name in enumerate(doubtful) if str(n) not in found}
    return [name for name in macros if name not in gone]


def evaluate_alignments(unit: Unit, alignments: Sequence[model.Alignment]) -> None:
    found = ask(unit, {e: value_of(e) for each in alignments for e in each.expressions}).found
    for alignment in alignments:
        values = (libclang.evaluate(found[e]) for e in alignment.expressions if e in found)
        alignment.value = max((int(value) for value in values if value), default=None)


def literal_value(variable: Cursor) -> int | float | str | bytes | None:
    """What a variable is initialized with, if Python can hold it."""
    canonical = variable.type.get_canonical()
    if is_signed(canonical) is not None:
        return libclang.evaluate(variable)
    if kind(canonical) in FLOATING:
        value = libclang.evaluate(variable)
        narrowed = kind(canonical) == TypeKind.LONGDOUBLE and value in (0, math.inf, -math.inf)
        return None if narrowed else value
    if kind(canonical) == TypeKind.POINTER:
        # A string that is cast to point to a struct is no text.
        target = canonical.get_pointee()
        if kind(target) != TypeKind.VOID and is_signed(target) is None:
            return None
    cursor = variable
    while children := libclang.children(cursor):
        cursor = children[-1]
        if kind(cursor) not in _WRAPPERS:
            break
    return _string(cursor.spelling) if kind(cursor) == CursorKind.STRING else None


def _probes_in(tree: TranslationUnit) -> dict[str, Cursor]:
    """The declarations that follow the headers, by what follows the prefix of their names."""
    found = {}
    locate = libclang.Locator()
    for cursor in reversed(libclang.children(tree.cursor)):
        if (name := cursor.spelling).startswith(_PROBE):
            found[name.removeprefix(_PROBE)] = cursor
        elif locate(cursor.location).file not in (libclang.MAIN_FILE, ""):
            break
    return found


def _string(literal: str) -> str | bytes | None:
    """Decode a literal as clang prints it. Bytes that are not UTF-8 stay bytes."""

    def character(escape: re.Match[str]) -> str:
        octal, hexadecimal, letter = escape.groups()
        if octal or hexadecimal:
            return chr(int(octal, 8) if octal else int(hexadecimal, 16))
        return _ESCAPED.get(letter, letter) if letter else ""

    prefix, _, body = literal.partition('"')
    try:
        text = _ESCAPE.sub(character, body[:-1])
    except (ValueError, OverflowError):
        return None
    if prefix not in ("", "u8"):
        return text
    try:
        return text.encode("latin-1").decode()
    except UnicodeDecodeError:
        return text.encode("latin-1")
