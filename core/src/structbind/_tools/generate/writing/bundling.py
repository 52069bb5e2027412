"""Decide how an installed plugin finds its headers for the shim and for `structbind verify`.

Headers in the compiler's own folders are named. All others are copied into the package, so that
the plugin depends on no path of the machine that generated it.
"""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from structbind._tools.generate.reading.compiler import included_files
from structbind._tools.generate.reading.cplusplus import compiler_for
from structbind._tools.generate.reading.parsing import Unit
from structbind._tools.generate.reading.search import SearchPath, is_inside
from structbind._tools.generate.settings import Settings


class Reference(NamedTuple):
    """A path below the package's `include` folder if `copied`, else text for the compiler."""

    path: str
    copied: bool


@dataclass
class Bundle:
    """`sources` gives, for each of the project's own C files, the path to compile in the project.

    `depends` are the other files there that they or the bindings are made from. `uses_python` says
    that any of them includes `Python.h`.
    """

    headers: list[Reference]
    sources: dict[str, str]
    depends: list[str]
    uses_python: bool
    folders: list[Reference]
    last_resort: list[Reference]
    copies: dict[str, bytes]
    short_names: dict[str, str]


def bundle(unit: Unit, sources: Sequence[str], settings: Settings) -> Bundle:
    """A source in the project's folder is compiled where it is, and any other from a copy."""
    search = unit.search.with_folders_of(unit.included) if sources else unit.search
    read = {path: _read_by(path, search) for path in sources}
    files = [*unit.files_to_verify(), *(name for names in read.values() for name in names)]
    in_place = [path for path in sources if _builds_in_place(path, read[path], settings.root)]
    files = list(dict.fromkeys([*files, *(path for path in sources if path not in in_place)]))
    foreign = [name for name in files if not search.is_system(os.path.abspath(name))]
    folders = [f for f in search.user if any(is_inside(name, f) for name in files)]
    searched = [*folders, *search.last_resort]
    roots = _roots([*map(_anchor, foreign), *(f for f in searched if not search.is_system(f))])

    def refer(name: str) -> Reference:
        path = os.path.abspath(name)
        if search.is_system(path):
            return Reference(search.include_name(path) or path, False)
        root = next(root for root in roots if is_inside(path, root))
        return Reference(Path(roots[root], os.path.relpath(path, root)).as_posix(), True)

    def from_project(source: str) -> str:
        path = (
            source
            if source in in_place
            else settings.package_folder / "include" / refer(source).path
        )
        return Path(path).relative_to(settings.root).as_posix()

    def refer_to_folder(folder: str) -> Reference:
        return Reference(folder, False) if search.is_system(folder) else refer(folder)

    return Bundle(
        headers=[refer(path) for path in unit.included],
        sources={path: from_project(path) for path in sources},
        depends=sorted(
            path.relative_to(settings.root).as_posix()
            for path in map(Path, {os.path.abspath(name) for name in foreign})
            if path.is_relative_to(settings.root)
        ),
        uses_python=any(os.path.basename(name) == "Python.h" for name in files),
        folders=[refer_to_folder(folder) for folder in folders],
        last_resort=[refer_to_folder(folder) for folder in search.last_resort],
        copies={refer(name).path: unit.contents(name) for name in foreign},
        short_names={name: refer(name).path for name in unit.files}
        | {path: os.path.basename(path) for path in sources},
    )


def _read_by(source: str, search: SearchPath) -> list[str]:
    flags = ["-E", "-H", *search.compiler_flags()]
    compiler = compiler_for(source, search.compiler)
    names = included_files(compiler.run(f'#include "{source}"\n', *flags))[1:]
    # C++ has standard folders that C lacks.
    only_its_own = set(compiler.folders) - set(search.system)
    return [n for n in names if not any(is_inside(os.path.abspath(n), f) for f in only_its_own)]


def _builds_in_place(source: str, read: list[str], root: Path) -> bool:
    """An sdist has only the project's folder, so no `#include "../x.h"` may lead out of it."""
    from_inside = (name for name in read if Path(name).is_relative_to(root))
    return all(Path(os.path.normpath(n)).is_relative_to(root) for n in (source, *from_inside))


def _anchor(name: str) -> str:
    """The folder that must be copied whole for a file to be found, `#include "../x.h"` too."""
    folder = os.path.dirname(os.path.join(os.getcwd(), name))
    parts = folder.split(os.sep)
    steps = (os.sep.join(parts[:end]) for end, part in enumerate(parts, 1) if part == os.pardir)
    return os.path.commonpath([os.path.normpath(path) for path in (folder, *steps)])


def _roots(folders: list[str]) -> dict[str, str]:
    """The outermost folders, each with the folder in the package that stands for it."""
    unique = list(dict.fromkeys(folders))
    outermost = [
        f for f in unique if not any(f != other and is_inside(f, other) for other in unique)
    ]
    numbered = len(outermost) > 1
    return {folder: str(n) if numbered else "" for n, folder in enumerate(outermost, 1)}
