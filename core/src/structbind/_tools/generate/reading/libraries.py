"""Find the libraries that a linker would, and read what they export. None is ever opened."""

from __future__ import annotations

import functools
import os
import re
import struct
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from elftools.common.exceptions import ELFError
from elftools.elf.elffile import ELFFile

from structbind._calls import library_search
from structbind._tools.generate.reading.compiler import Compiler
from structbind._tools.generate.reading.flags import Flags
from structbind._tools.generate.reading.linker_scripts import inputs_of
from structbind._tools.generate.settings import Settings, is_library_path

# A C project lists these among its flags, but they come with every library that needs them.
_PARTS_OF_THE_C_LIBRARY = ("c", "m", "dl", "rt", "pthread")
_FILE_NAME = re.compile(r"\.(so(\.|$)|dll$|dylib$)")
# The files that `-lNAME` may stand for.
_LINKED_FILES = {"darwin": ["lib{}.dylib", "lib{}.so"], "win32": ["lib{}.dll", "{}.dll"]}
# Where a symbol's name and section lie in an entry of the table, for 32 and 64 bits.
_SYMBOL_FORMATS = {32: "I10xH", 64: "I2xH16x"}


class Binary(NamedTuple):
    """What an ELF file says. `needed` are the libraries that the loader opens with it."""

    soname: str
    needed: list[str]
    exports: frozenset[str]
    imports: frozenset[str]


@dataclass
class Library:
    """`name` is the user's. `path` is None if no file is here, and `binary` if it is not ELF.

    `folder` is set where the loader would not look by itself. `shipped_as` is its path in the
    package, if it ships, with its `companions` beside it. `shared` says that another named
    library uses its symbols without naming it, and `as_needed` that a linker script wants it only
    if it is used.
    """

    name: str
    path: str | None
    binary: Binary | None
    by_path: bool = False
    folder: str | None = None
    shipped_as: str | None = None
    shared: bool = False
    as_needed: bool = False
    companions: list[str] = field(default_factory=list)

    @property
    def file_name(self) -> str:
        """The name that a linked program would ask the loader for."""
        plain = os.path.basename(self.path or self.name)
        soname = os.path.basename(self.binary.soname) if self.binary else ""
        is_there = not self.folder or os.path.isfile(os.path.join(self.folder, soname))
        return soname if soname and is_there else plain


class Libraries:
    def __init__(self, settings: Settings, flags: Flags, compiler: Compiler) -> None:
        self._settings = settings
        self._folders = flags.library_folders
        self._compiler = compiler
        self._read = functools.cache(_read_binary)
        found = [each for name in settings.libraries for each in self._libraries(name)]
        known = (*settings.libraries, *_PARTS_OF_THE_C_LIBRARY)
        listed = [each for n in flags.libraries if n not in known for each in self._libraries(n)]
        found += [each for each in listed if each.path and not each.path.endswith(".a")] or listed
        self._as_needed = [library for library in found if library.as_needed]
        self.named: list[Library] = []
        self._add(library for library in found if not library.as_needed)

    def add_those_needed_for(self, symbols: Iterable[str]) -> None:
        """Add each library that a linker script names `AS_NEEDED`, if it is."""
        missing = {symbol for symbol in symbols if not self.have(symbol)} if self._as_needed else ()
        spare = (library for library in self._as_needed if library.binary)
        self._add(each for each in spare if each.binary and each.binary.exports & set(missing))

    def _add(self, libraries: Iterable[Library]) -> None:
        for library in libraries:
            if all((library.path or library.name) != (n.path or n.name) for n in self.named):
                self.named.append(library)
        self._binaries = [library.binary for library in self.named if library.binary]
        for library in self.named:
            library.shared = self._is_used_without_being_named(library)

    @property
    def are_known(self) -> bool:
        """Whether every export is known, so that a symbol can be called missing."""
        return len(self._binaries) == len(self.named)

    def is_their_own(self, symbol: str) -> bool:
        """Whether a named library exports a symbol, and the C library does not."""
        return self._is_exported(symbol) and not self.is_standard(symbol)

    def have(self, symbol: str) -> bool:
        """Whether a symbol is found through a named library: in it, or in one that it needs."""
        symbol = symbol.partition("@")[0]
        return self._is_exported(symbol) or symbol in self._inherited

    def is_standard(self, symbol: str) -> bool:
        return any(symbol in binary.exports for binary in self._standard)

    @property
    def standard_is_known(self) -> bool:
        return bool(self._standard)

    def _is_exported(self, symbol: str) -> bool:
        return any(symbol in binary.exports for binary in self._binaries)

    @functools.cached_property
    def _standard(self) -> list[Binary]:
        binaries = (self._libraries(name)[0].binary for name in ("c", "m"))
        return [binary for binary in binaries if binary]

    @functools.cached_property
    def _inherited(self) -> set[str]:
        paths = [library.path for library in self.named if library.path]
        exports: set[str] = set()
        for path in paths:
            if binary := self._read(path):
                exports |= binary.exports
                found = (self._search([name], os.path.dirname(path)) for name in binary.needed)
                paths += [each for each in found if each and each not in paths]
        return exports

    def _libraries(self, name: str) -> list[Library]:
        """What a name stands for, which is more than one library if it leads to a linker script."""
        by_path = is_library_path(name, self._settings.root)
        linked = self._settings.path(name) if by_path else self._linked(name)
        path = linked or _installed(name)
        if path is None:
            return [Library(name, None, None)]
        if not os.path.isfile(path):
            later = Library(path, None, None, by_path=True, folder=os.path.dirname(path))
            # The project's own build may put it into the package.
            if Path(path).is_relative_to(package := self._settings.package_folder):
                later.shipped_as = Path(path).relative_to(package).as_posix()
            return [later]
        libraries: list[Library] = []
        for file, as_needed in (self._behind_script(path, set()) or {path: False}).items():
            if by_path:
                library = self._by_path(name, file)
            else:
                folder = os.path.dirname(file)
                is_usual = folder in self._compiler.library_folders or not linked
                short = re.sub(r"^lib|\.so(\..*)?$", "", os.path.basename(file))
                library = Library(short if libraries else name, file, self._read(file))
                library.folder = None if is_usual else folder
            library.as_needed = as_needed
            libraries.append(library)
        return libraries

    def _by_path(self, name: str, path: str) -> Library:
        library = Library(name, path, self._read(path), by_path=True, folder=os.path.dirname(path))
        if not os.path.isabs(name):
            package = self._settings.package_folder
            soname = os.path.basename(library.binary.soname) if library.binary else ""
            library.shipped_as = f"lib/{soname or library.file_name}"
            if Path(path).is_relative_to(package):
                library.shipped_as = (
                    Path(path).with_name(library.file_name).relative_to(package).as_posix()
                )
            library.companions = self._needed_beside(path)
        return library

    def _search(self, names: Iterable[str], *first: str) -> str | None:
        folders = (*first, *self._folders, *self._compiler.library_folders)
        paths = (os.path.join(folder, name) for name in names for folder in folders)
        return next(filter(os.path.isfile, paths), None)

    def _linked(self, name: str) -> str | None:
        """The file that the linker takes for `-lNAME`, `-l:FILE` or `-framework NAME`."""
        if name.endswith(".framework"):
            binary = os.path.join(name, name.removesuffix(".framework"))
            return self._search([binary], *self._compiler.frameworks)
        patterns = ["{}"] if _FILE_NAME.search(name) else _LINKED_FILES.get(sys.platform)
        return self._search(pattern.format(name) for pattern in patterns or ["lib{}.so"])

    def _behind_script(self, path: str, seen: set[str]) -> dict[str, bool]:
        """The shared libraries that a linker script names, and whether each is `AS_NEEDED`."""
        seen.add(path)
        files: dict[str, bool] = {}
        for name, as_needed in inputs_of(path):
            if name.startswith("-l"):
                file = self._linked(name.removeprefix("-l").removeprefix(":"))
            else:
                file = self._search([name], os.path.dirname(path))
            if file and file not in seen and not file.endswith(".a"):
                inner = self._behind_script(file, seen) or {file: False}
                files |= {each: as_needed or spare for each, spare in inner.items()}
        return files

    def _needed_beside(self, path: str) -> list[str]:
        paths = [path]
        for each in paths:
            binary = self._read(each)
            beside = (
                (os.path.join(os.path.dirname(path), n) for n in binary.needed) if binary else ()
            )
            paths += [p for p in beside if os.path.isfile(p) and p not in paths]
        return paths[1:]

    def _is_used_without_being_named(self, library: Library) -> bool:
        return bool(library.binary) and any(
            library.file_name not in other.needed
            and not all(map(self.is_standard, other.imports & library.binary.exports))
            for other in self._binaries
            if library.binary and other is not library.binary
        )


def _installed(name: str) -> str | None:
    """The file that `sb.Library(name)` would open, for a library without its development files."""
    files = library_search.candidate_files(name)
    return next((file for file in files if os.path.dirname(file) and os.path.isfile(file)), None)


def _read_binary(path: str) -> Binary | None:
    with open(path, "rb") as file:
        try:
            elf = ELFFile(file)
            sections: dict[str, Any] = {
                section["sh_type"]: section for section in elf.iter_sections()
            }
            tags = list(sections["SHT_DYNAMIC"].iter_tags())
            symbols = list(_symbols(elf, sections["SHT_DYNSYM"]))
        except (ELFError, KeyError, ValueError, struct.error):
            return None
    return Binary(
        next((tag.soname for tag in tags if tag["d_tag"] == "DT_SONAME"), ""),
        [tag.needed for tag in tags if tag["d_tag"] == "DT_NEEDED"],
        frozenset(name for name, defined in symbols if defined),
        frozenset(name for name, defined in symbols if not defined),
    )


def _symbols(elf: ELFFile, table: Any) -> Iterator[tuple[str, bool]]:
    """Each name, and whether the file defines it. `iter_symbols` is far slower."""
    names = table.stringtable.data()
    entry = ("<" if elf.little_endian else ">") + _SYMBOL_FORMATS[elf.elfclass]
    for start, section in struct.iter_unpack(entry, table.data()):
        yield os.fsdecode(names[start : names.index(0, start)]), section != 0
