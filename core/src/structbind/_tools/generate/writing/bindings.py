"""Write the module `_bindings`, which holds every declaration."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from structbind._tools.generate import model, references
from structbind._tools.generate.reading.libraries import Library
from structbind._tools.generate.shaping.naming import API, LIBRARY, SHIM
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


def files(
    header: model.Header,
    blocks: list[list[str]],
    titles: str,
    libraries: Sequence[Library],
    stamp: str | None,
    short_names: Mapping[str, str],
    variable: str | None = None,
) -> dict[str, str]:
    start = []
    if libraries:
        start.append(assignment(LIBRARY, _as_one(libraries, variable, has_shim=bool(stamp))))
    if stamp:
        arguments = ["__name__", literal(stamp), *[LIBRARY] * bool(libraries)]
        start.append(assignment(SHIM, Brackets("_runtime.Shim(", arguments, ")")))
    doc = (
        f"The declarations of {titles}.\n\n`structbind generate` writes this file. Put changes in "
        "the notes in pyproject.toml, or in __init__.py."
    )
    imports = statements.plugin_imports(header.declarations)
    if any(slot.contract.fails for d in header.declarations for slot in references.slots_of(d)):
        start.append(assignment(API, "_runtime.api_of(__name__)"))
    ending = [*_left_out(header, short_names), _exports(header, has_library=bool(libraries))]
    return module.lazy(
        "_bindings",
        doc,
        [*start, *blocks, *ending],
        ["# isort: split", *imports] if imports else [],
    )


def _opening(library: Library) -> Expression:
    """The `sb.Library` that opens the file which a C program would get."""
    beside = literal(Path(library.folder, library.file_name).as_posix()) if library.folder else ""
    names: list[Expression]
    if library.shipped_as:
        names = [Brackets("_runtime.shipped(", ["__name__", literal(library.shipped_as)], ")")]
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


def _as_one(libraries: Sequence[Library], variable: str | None, *, has_shim: bool) -> Expression:
    if len(libraries) == 1 and not (variable or has_shim):
        return _opening(libraries[0])
    shared = [position for position, library in enumerate(libraries) if library.shared]
    arguments = ["__name__", *map(_opening, libraries)]
    arguments += [f"open_first={tuple(reversed(shared))}"] * bool(shared)
    arguments += [f"variable={literal(variable)}"] if variable else []
    return Brackets("_runtime.Libraries(", arguments, ")")


def _written(header: model.Header) -> Iterator[model.Declaration]:
    return (d for d in header.declarations if not d.problem or isinstance(d, model.Record))


def _left_out(header: model.Header, short_names: Mapping[str, str]) -> Iterator[list[str]]:
    for d in header.declarations:
        if d.problem and d.c_name.isidentifier() and not (d.hidden or isinstance(d, model.Record)):
            place = f"{short_names.get(d.place.file) or '<built-in>'}:{d.place.line}"
            yield module.left_out(d.c_name, f"{place}: {d.problem}")


def _exports(header: model.Header, *, has_library: bool) -> list[str]:
    """`__all__`, so that the package gets the names that start with an underscore too.

    At run time it lacks the variables, since reading one opens its library.
    """
    names = [LIBRARY] * has_library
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
        *(["if TYPE_CHECKING:", *for_checkers] if later else []),
    ]
