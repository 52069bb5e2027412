"""Have the compiler evaluate macros and attribute arguments, in one more parse of the headers."""

from __future__ import annotations

import math
import re

from clang.cindex import Cursor, TranslationUnit

from structbind._tools.generate import libclang, model
from structbind._tools.generate.comments import Comments
from structbind._tools.generate.libclang import CursorKind, TypeKind, kind
from structbind._tools.generate.macros import Macros
from structbind._tools.generate.parsing import Unit, errors
from structbind._tools.generate.progress import Progress
from structbind._tools.generate.read_types import FLOATING, is_signed

_PROBE = "structbind_probe_"
# Expanding twice makes a list such as `1, 2` an error; in parentheses it would count as 2.
# Compilers disagree on a shift by too many bits.
_PRELUDE = f"""\
#define {_PROBE}one(x) (x)
#define {_PROBE}of(x) {_PROBE}one(x)
#pragma clang diagnostic error "-Wshift-count-overflow"
"""
_NO_CONSTANT = "the macro is no integer, float or string constant"
_WRAPPERS = (CursorKind.IMPLICIT_CAST, CursorKind.PARENTHESES, CursorKind.CAST)
_ESCAPE = re.compile(r'\\(?:([0-7]{1,3})|[xuU]([0-9A-F]+)|(.))|""')
_ESCAPED = dict(zip("abfnrtv", "\a\b\f\n\r\t\v", strict=True))


def evaluate(
    unit: Unit, macros: Macros, header: model.Header, comments: Comments, progress: Progress
) -> None:
    """Add the named headers' macros to the model, and give each alignment its value."""
    wanted = _still_defined(unit, dict(macros.own()))
    problems = {name: macros.problem(name) for name in wanted}
    expressions = [name for name in wanted if not problems[name]]
    expressions += {e: None for alignment in header.alignments for e in alignment.expressions}
    variables, complaints = _probe(unit, expressions)
    functions = {d.c_name: d for d in header.declarations if isinstance(d, model.Function)}

    for name in progress.over("evaluating macros", list(wanted)):
        place, doc = unit.place(wanted[name]), comments.of(wanted[name], member=True)
        variable = variables.get(name)
        if variable and (function := functions.get(_referenced_name(variable))):
            header.declarations.append(
                model.Synonym(
                    c_name=name, place=place, own=True, order=function.order, function=function
                )
            )
            continue
        constant = model.Constant(c_name=name, place=place, own=True, order=-1, doc=doc)
        value = literal_value(variable) if variable else None
        if value is None:
            constant.problem = problems[name] or _NO_CONSTANT + complaints.get(name, "")
        else:
            constant.value, constant.hexadecimal = value, macros.is_bit_pattern(name)
        header.declarations.append(constant)

    for alignment in header.alignments:
        values = (libclang.evaluate(variables[e]) for e in alignment.expressions if e in variables)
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
    initializer = _initializer(variable)
    return _string(initializer.spelling) if kind(initializer) == CursorKind.STRING else None


def _still_defined(unit: Unit, macros: dict[str, Cursor]) -> dict[str, Cursor]:
    """libclang lists every `#define`, and no `#undef`."""
    tests = (f"#ifdef {name}\nint {_PROBE}{index};\n#endif\n" for index, name in enumerate(macros))
    found = _variables(unit.followed_by("".join(tests))[0]) if macros else {}
    return {name: macros[name] for index, name in enumerate(macros) if f"{_PROBE}{index}" in found}


def _probe(unit: Unit, expressions: list[str]) -> tuple[dict[str, Cursor], dict[str, str]]:
    """A variable initialized with each expression that compiles, and complaints about others."""
    variables: dict[str, Cursor] = {}
    complaints: dict[str, str] = {}
    while expressions:
        lines = (
            f"static const __auto_type {_PROBE}{index} = {_PROBE}of({expression});"
            f" int {_PROBE}end{index};\n"
            for index, expression in enumerate(expressions)
        )
        tree, first_line = unit.followed_by(_PRELUDE + "".join(lines))
        first_line += _PRELUDE.count("\n")
        failures: dict[int, str] = {}
        for error in errors(tree):
            if error.location.file and error.location.file.name == libclang.MAIN_FILE:
                failures.setdefault(error.location.line - first_line, libclang.message(error))
        found = _variables(tree)
        skipped = []
        for index, expression in enumerate(expressions):
            if index and f"{_PROBE}end{index - 1}" not in found:
                # The parser was still recovering from an earlier line.
                skipped.append(expression)
            elif index not in failures and f"{_PROBE}end{index}" in found:
                variables[expression] = found[f"{_PROBE}{index}"]
            elif "undeclared" in failures.get(index, ""):
                complaints[expression] = f": {failures[index]}"
        expressions = skipped
    return variables, complaints


def _variables(tree: TranslationUnit) -> dict[str, Cursor]:
    return {c.spelling: c for c in tree.cursor.get_children() if kind(c) == CursorKind.VARIABLE}


def _initializer(variable: Cursor) -> Cursor:
    """The expression inside any casts and parentheses."""
    cursor = variable
    while children := list(cursor.get_children()):
        cursor = children[-1]
        if kind(cursor) not in _WRAPPERS:
            break
    return cursor


def _referenced_name(variable: Cursor) -> str:
    """The function that a variable points at, unless a cast changed its type."""
    pointee = variable.type.get_canonical().get_pointee()
    if kind(pointee) not in (TypeKind.FUNCTION, TypeKind.FUNCTION_WITHOUT_PROTOTYPE):
        return ""
    initializer = _initializer(variable)
    same = kind(initializer) == CursorKind.REFERENCE and initializer.type.get_canonical() == pointee
    return str(initializer.spelling) if same else ""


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
