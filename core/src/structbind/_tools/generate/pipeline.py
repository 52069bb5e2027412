"""The passes, in order."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass

from structbind._tools.generate import constants, model, project
from structbind._tools.generate.bundling import bundle
from structbind._tools.generate.checking import check
from structbind._tools.generate.comments import Comments
from structbind._tools.generate.libclang import CursorKind, kind
from structbind._tools.generate.macros import Macros
from structbind._tools.generate.naming import assign_names
from structbind._tools.generate.parsing import Unit
from structbind._tools.generate.progress import Progress
from structbind._tools.generate.read import read
from structbind._tools.generate.search import SearchPath
from structbind._tools.generate.selection import select

NO_LIBRARY = "functions are bound only with --library"

_INCLUDE_GUARD = re.compile(r"\w+_(H|INCLUDED)_*")


@dataclass
class Generated:
    """`passed_over` has, by folder, the included headers of the library that were not named."""

    files: dict[str, str | bytes]
    header: model.Header
    passed_over: dict[str, list[str]]


def generate(
    headers: Sequence[str],
    *,
    name: str,
    library: str | None,
    folders: Sequence[str],
    defines: Sequence[str],
    patterns: Sequence[str],
    progress: Progress,
) -> Generated:
    """The files of the project. Nothing is written."""
    search = SearchPath.with_folders(folders)
    unit = _parse(headers, search, defines)
    header = _read(unit, progress)
    if _only_includes(header) and (parts := _passed_over(unit)):
        # A header that only gathers others, as Python.h does, stands for them.
        unit.own.update(*parts.values())
        header = _read(unit, progress)
    select(header, patterns)
    if not header.declarations:
        raise ValueError(_nothing_declared(unit))
    for declaration in header.declarations:
        if library is None and isinstance(declaration, model.Function | model.Synonym):
            declaration.problem = declaration.problem or NO_LIBRARY
    assign_names(header)
    check(header, progress)
    files = project.files(name, header, bundle(unit), library, defines)
    return Generated(files, header, {} if patterns else _passed_over(unit))


def _parse(arguments: Sequence[str], search: SearchPath, defines: Sequence[str]) -> Unit:
    """A folder among the headers stands for those of its files that the others include."""
    paths = [search.locate(argument) for argument in arguments]
    folders = [path for path in paths if os.path.isdir(path)]
    if folders == paths:
        raise IsADirectoryError(f"{arguments[0]} is a folder; also name its main header")
    unit = Unit([path for path in paths if path not in folders], search, defines)
    unit.own.update(*map(unit.others_in, folders))
    return unit


def _only_includes(header: model.Header) -> bool:
    own = (d for d in header.declarations if d.own)
    return all(isinstance(d, model.Constant) and _INCLUDE_GUARD.fullmatch(d.c_name) for d in own)


def _passed_over(unit: Unit) -> dict[str, list[str]]:
    folders = dict.fromkeys(map(unit.search.library_folder, unit.included))
    return {folder: files for folder in folders if (files := unit.gathered_from(folder))}


def _read(unit: Unit, progress: Progress) -> model.Header:
    cursors = list(unit.tree.cursor.get_children())
    declarations = [cursor for cursor in cursors if kind(cursor) < CursorKind.OTHER_ATTRIBUTE]
    macros = Macros(unit, [cursor for cursor in cursors if kind(cursor) == CursorKind.MACRO])
    comments = Comments(unit)
    header = read(unit, declarations, comments, progress)
    constants.evaluate(unit, macros, header, comments, progress)
    return header


def _nothing_declared(unit: Unit) -> str:
    included = [i.include.name for i in unit.tree.get_includes() if i.depth == 2]
    message = "the named headers declare nothing themselves"
    if included:
        return f"{message}; also name those that they include, such as {', '.join(included[:5])}"
    return f"{message}; a macro given with -D may enable their contents"
