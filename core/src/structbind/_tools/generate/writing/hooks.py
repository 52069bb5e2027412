"""Write `plugin.py`, which holds the hooks."""

from __future__ import annotations

import os
import textwrap
from collections.abc import Iterator, Sequence

from structbind._tools.generate import model
from structbind._tools.generate.model import Kind
from structbind._tools.generate.shaping.naming import LIBRARY
from structbind._tools.generate.writing import module
from structbind._tools.generate.writing.bundling import Bundle, Reference
from structbind._tools.generate.writing.source import (
    INDENT,
    WIDTH,
    Brackets,
    Expression,
    assignment,
    lines,
    literal,
    prefixed,
)
from structbind._tools.generate.writing.spelling import enum_marker

_MODULE = "c"


def text(header: model.Header, bundle: Bundle, options: Sequence[str], *, has_library: bool) -> str:
    types = header.registered_types()
    values = {d.python_name: d.c_name for d in _comparable(header)}
    arguments = list(_header_arguments(types, bundle, options))
    blocks = [['INCLUDE = Path(__file__).with_name("include")']] if bundle.copies else []
    if values:
        renamed = [f"{literal(name)}: {literal(c)}" for name, c in values.items() if name != c]
        comment = (
            "# The constants and functions that `structbind verify` compares with the headers."
        )
        # One string is read much faster than thousands, and most programs need none of them.
        rows = textwrap.wrap(" ".join(values), WIDTH, break_long_words=False)
        blocks.append([comment, 'VALUES = """', *rows, '"""'])
        blocks += [assignment("C_NAMES", Brackets("{", renamed, "}"))] * bool(renamed)
        key = "C_NAMES.get(name, name)" if renamed else "name"
        arguments.append(f"values={{{key}: getattr({_MODULE}, name) for name in VALUES.split()}}")
    blocks.append(['TYPES = """', *types, '"""'])
    blocks += [
        # Any other plugin's type of the same name and layout goes first.
        _hook("(trylast=True)", "structbind_types() -> Mapping[str, object]", _table(types)),
        _hook("", "structbind_headers() -> sb.Headers", Brackets("sb.Headers(", arguments, ")")),
    ]
    if has_library:
        # Reading `path` opens the library, and the registry reports LibraryNotFoundError.
        report = Brackets("{", ['"available": True', f'"library": {_MODULE}.{LIBRARY}.path'], "}")
        blocks.append(_hook("", "structbind_probe() -> dict[str, object]", report))
    imports = [f"from . import _bindings as {_MODULE}"]
    doc = "The hooks that structbind calls. `structbind generate` writes this file; do not edit it."
    return module.with_preamble(doc, blocks, imports)


def _table(types: dict[str, model.TypeDeclaration]) -> Expression:
    renamed = [
        f"{literal(name)}: {literal(d.python_name)}"
        for name, d in types.items()
        if d.python_name != name
    ]
    widths = [
        f"{literal(name)}: {enum_marker(d)}"
        for name, d in types.items()
        if isinstance(d, model.Enum) and (d.fixed or d.packed)
    ]
    arguments: list[Expression] = ["TYPES", _MODULE]
    arguments += [Brackets("renamed={", renamed, "}")] * bool(renamed)
    arguments += [Brackets("widths={", widths, "}")] * bool(widths)
    return Brackets("_runtime.types(", arguments, ")")


def _comparable(header: model.Header) -> Iterator[model.Declaration]:
    """What a name in the headers stands for, so that the compiler can be asked about it."""
    for declaration in header.declarations:
        target = declaration.target if isinstance(declaration, model.Synonym) else declaration
        if declaration.problem or declaration.hidden:
            continue
        if isinstance(declaration, model.Enum):
            yield from (member for member in declaration.members if not member.hidden)
        elif isinstance(declaration, model.Constant) or (
            isinstance(target, model.Function)
            and target.kind in (Kind.FUNCTION, Kind.INLINE_FUNCTION)
            and target.prototyped
            and declaration.kind != Kind.MACRO_WITH_ARGUMENTS
        ):
            yield declaration


def _hook(options: str, signature: str, result: Expression) -> list[str]:
    body = lines(prefixed("return ", result), indent=INDENT)
    return [f"@sb.hookimpl{options}", f"def {signature}:", *body]


def _header_arguments(
    types: dict[str, model.TypeDeclaration], bundle: Bundle, options: Sequence[str]
) -> Iterator[Expression]:
    yield from map(_path, bundle.headers)
    flags = [
        *(_folder_flag("-I", folder) for folder in bundle.folders),
        *(_folder_flag("-idirafter", folder) for folder in bundle.last_resort),
        *map(literal, options),
    ]
    if flags:
        yield Brackets("flags=[", flags, "]")
    spellings = {name: d.c_spelling for name, d in types.items() if d.c_spelling != name}
    if spellings:
        items = [f"{literal(name)}: {literal(text)}" for name, text in spellings.items()]
        yield Brackets("spellings={", items, "}")


def _folder_flag(flag: str, folder: Reference) -> str:
    return f'"{flag}" + str({_path(folder)})' if folder.copied else literal(flag + folder.path)


def _path(reference: Reference) -> str:
    if not reference.copied:
        return literal(reference.path)
    return "INCLUDE" if reference.path == os.curdir else f"INCLUDE / {literal(reference.path)}"
