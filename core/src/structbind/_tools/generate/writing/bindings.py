"""Write `_bindings.py`, which holds every declaration."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from structbind._plugins.info import printable
from structbind._tools.generate import model
from structbind._tools.generate.reading.libraries import Library
from structbind._tools.generate.shaping.naming import LIBRARY, ON_DEMAND, SHIM
from structbind._tools.generate.writing import module, statements
from structbind._tools.generate.writing.source import (
    INDENT,
    Brackets,
    Expression,
    assignment,
    literal,
    packed,
)


def declarations(header: model.Header) -> list[list[str]]:
    """The statements for declarations that have been rehearsed."""
    defined: set[model.Declaration] = set()
    blocks: list[list[str]] = []
    for declaration in _written(header):
        blocks += statements.of(declaration, defined)
        defined.add(declaration)
    return blocks


def text(
    header: model.Header,
    blocks: list[list[str]],
    titles: str,
    libraries: Sequence[Library],
    stamp: str | None,
    short_names: Mapping[str, str],
) -> str:
    start = []
    if libraries:
        start.append(assignment(LIBRARY, _as_one(libraries)))
    if stamp:
        arguments = ["__name__", literal(stamp), *[LIBRARY] * bool(libraries)]
        start.append(assignment(SHIM, Brackets("_runtime.Shim(", arguments, ")")))
    start.append(_on_demand(header, short_names))
    doc = (
        f"The declarations of {titles}.\n\n`structbind generate` writes this file. Put changes in "
        "the notes in pyproject.toml, or in __init__.py."
    )
    imports = statements.plugin_imports(header.declarations)
    return module.with_preamble(
        doc,
        [*start, *blocks, _exports(header, has_library=bool(libraries))],
        ["# isort: split", *imports] if imports else [],
        ["from . import _runtime"],
    )


def _opening(library: Library) -> Expression:
    """The `sb.Library` that opens the file which a C program would get."""
    beside = literal(Path(library.folder, library.file_name).as_posix()) if library.folder else ""
    names: list[Expression]
    if library.shipped_as:
        names = [f"_runtime.FOLDER / {literal(library.shipped_as)}"]
    elif library.by_path:
        names = [beside]
    elif library.binary and library.file_name != library.name:
        pin = f"{sys.platform}={literal(library.file_name)}"
        names = [
            *[beside] * bool(beside),
            Brackets("_runtime.pinned(", [literal(library.name), pin], ")"),
        ]
    else:
        names = [*[beside] * bool(beside), literal(library.name)]
    return Brackets("sb.Library(", [*names, *["global_symbols=True"] * library.shared], ")")


def _as_one(libraries: Sequence[Library]) -> Expression:
    if len(libraries) == 1:
        return _opening(libraries[0])
    shared = [position for position, library in enumerate(libraries) if library.shared]
    first = [f"open_first={tuple(reversed(shared))}"] * bool(shared)
    return Brackets("_runtime.Libraries(", [*map(_opening, libraries), *first], ")")


def _written(header: model.Header) -> Iterator[model.Declaration]:
    return (d for d in header.declarations if not d.problem or isinstance(d, model.Record))


def _on_demand(header: model.Header, short_names: Mapping[str, str]) -> list[str]:
    reasons = {
        d.c_name: f"{short_names.get(d.place.file) or '<built-in>'}:{d.place.line}: {d.problem}"
        for d in header.declarations
        if d.problem and not d.hidden and not isinstance(d, model.Record)
    }
    if not reasons:
        return [f"{ON_DEMAND} = _runtime.OnDemand(__name__, {{}})"]
    rows = (f"{INDENT}{literal(n)}: {literal(printable(why))}," for n, why in reasons.items())
    return [f"{ON_DEMAND} = _runtime.OnDemand(__name__, {{", *rows, "})  # fmt: skip"]


def _exports(header: model.Header, *, has_library: bool) -> list[str]:
    """`__all__`, so that the package gets the names that start with an underscore too."""
    names = [ON_DEMAND, *[LIBRARY] * has_library]
    later: list[str] = []
    for declaration in _written(header):
        (later if statements.is_looked_up_later(declaration) else names).append(
            declaration.python_name
        )
        if isinstance(declaration, model.Enum):
            names += (member.python_name for member in declaration.members if not member.hidden)
        elif isinstance(declaration, model.Function):
            names += declaration.callback_names.values()
    for_checkers = packed(map(literal, later), "__all__ += [", "]", INDENT)
    return [
        *packed(map(literal, names), "__all__ = [", "]"),
        *(["if TYPE_CHECKING:", *for_checkers, "else:"] if later else ["if not TYPE_CHECKING:"]),
        f"{INDENT}__getattr__, __dir__ = {ON_DEMAND}.find, {ON_DEMAND}.names",
        f'{INDENT}__all__ += ["__getattr__", "__dir__"]',
    ]
