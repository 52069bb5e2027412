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
from structbind._tools.generate.reading.parsing import Unit
from structbind._tools.generate.reading.search import SearchPath, is_inside
from structbind._tools.generate.settings import Settings


class Reference(NamedTuple):
    """A path below the package's `include` folder if `copied`, else text for the compiler."""

    path: str
    copied: bool


@dataclass
class Bundle:
    """`sources` are the project's own C files, by their paths from the project's folder."""

    headers: list[Reference]
    sources: list[str]
    folders: list[Reference]
    last_resort: list[Reference]
    copies: dict[str, bytes]
    short_names: dict[str, str]


def bundle(unit: Unit, sources: Sequence[str], settings: Settings) -> Bundle:
    """A source in the project's folder is compiled where it is, and any other from a copy."""
    search = unit.search.with_folders_of(unit.included) if sources else unit.search
    files = [*unit.files_to_verify(), *(f for path in sources for f in _read_by(path, search))]
    in_place = [path for path in sources if Path(path).is_relative_to(settings.root)]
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
        sources=[from_project(path) for path in sources],
        folders=[refer_to_folder(folder) for folder in folders],
        last_resort=[refer_to_folder(folder) for folder in search.last_resort],
        copies={refer(name).path: unit.contents(name) for name in foreign},
        short_names={name: refer(name).path for name in unit.files}
        | {path: os.path.basename(path) for path in sources},
    )


def _read_by(source: str, search: SearchPath) -> list[str]:
    flags = ["-E", "-H", *search.compiler_flags()]
    return included_files(search.compiler.run(f'#include "{source}"\n', *flags))[1:]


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
