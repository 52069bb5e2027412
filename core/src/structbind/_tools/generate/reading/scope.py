"""Which of the files that were read belong to the library, and so which names are wanted."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from fnmatch import translate

from clang.cindex import LinkageKind

from structbind._tools.generate.model import Place
from structbind._tools.generate.reading import libclang
from structbind._tools.generate.reading.libclang import CursorKind
from structbind._tools.generate.reading.libraries import Libraries
from structbind._tools.generate.reading.parsing import Entry, Unit
from structbind._tools.generate.reading.search import is_inside

_REFUSES_DIRECT_USE = re.compile(rb"^[ \t]*#[ \t]*error\b.*\bdirectly\b", re.MULTILINE)
_INCLUDE_GUARD = re.compile(r"\w+_(H|INCLUDED)_*")
# The system's headers that may declare no function, and so cannot be known by their symbols.
_SYSTEM_HEADERS = re.compile(
    r"(sys|bits|gnu|asm|asm-generic|linux|net|netinet|arpa|machine|mach)/.*"
    r"|(std\w+|features.*|assert|byteswap|complex|elf|endian|errno|fcntl|float|inttypes|iso646"
    r"|limits|math|memory|paths|poll|syscall|sysexits|syslog|termios?|tgmath|values|wait"
    r"|win\w+|_mingw\w*|crt\w+|corecrt\w*|Availability\w*|TargetConditionals)\.h"
)


class Scope:
    """`own` are the real paths of the files whose declarations are wanted."""

    def __init__(self, unit: Unit, paths: Sequence[str], patterns: Sequence[str]) -> None:
        """A folder among the paths stands for those of its files that were read."""
        self._unit = unit
        self._pattern = re.compile("|".join(map(translate, patterns))) if patterns else None
        self.has_patterns = bool(patterns)
        self._includes: dict[str, list[str]] = defaultdict(list)
        for entry in unit.entries:
            if entry.kind == CursorKind.INCLUDE:
                included = unit.real_path(libclang.included_file(entry.cursor))
                self._includes[unit.real_path(entry.place.file)].append(included)
        self._read = list(dict.fromkeys(map(unit.real_path, unit.files)))
        self._named = [path for path in paths if not os.path.isdir(path)]
        self.own = set(map(unit.real_path, self._named))
        # A file that refuses to be included directly is part of the header that includes it.
        self.own.update(self._reached(lambda f: bool(_REFUSES_DIRECT_USE.search(unit.contents(f)))))
        for folder in filter(os.path.isdir, paths):
            self.own.update(f for f in self._read if is_inside(f, unit.real_path(folder)))
        if self._only_includes():
            # A header that only gathers others, as Python.h does, stands for them.
            self.own.update(*self.passed_over().values())

    def wants(self, name: str, place: Place) -> bool:
        """`--only` reaches any name that a file declares."""
        if self._pattern:
            return bool(place.file and self._pattern.match(name))
        return self.owns(place)

    def owns(self, place: Place) -> bool:
        return bool(place.file) and self._unit.real_path(place.file) in self.own

    def take_the_libraries_headers(self, libraries: Libraries) -> None:
        """Add each file that declares what a named library exports, and its files of types."""
        libraries.add_those_needed_for(self._unit.ordinary)
        if not libraries.are_known:
            parts = (file for files in self.passed_over().values() for file in files)
            self.own.update([file for file in parts if not self._is_the_systems(file)])
            return
        symbols: dict[str, list[str]] = defaultdict(list)
        for entry in self._unit.entries:
            is_linked = entry.kind in (CursorKind.FUNCTION, CursorKind.VARIABLE)
            if is_linked and entry.place.file and entry.cursor.linkage == LinkageKind.EXTERNAL:
                symbols[self._unit.real_path(entry.place.file)].append(entry.name)
        self.own.update(
            f for f, names in symbols.items() if any(map(libraries.is_their_own, names))
        )
        self.own.update(self._reached(lambda f: f not in symbols and self._lies_with_own(f)))

    def passed_over(self) -> dict[str, list[str]]:
        """By folder, the included headers beside the named ones whose names are not wanted."""
        found = {}
        for folder in dict.fromkeys(map(self._unit.search.library_folder, self._named)):
            real = self._unit.real_path(folder)
            if files := self._reached(lambda file, real=real: is_inside(file, real)):
                found[folder] = files
        return found

    def _reached(self, accepts: Callable[..., bool]) -> list[str]:
        """The accepted files that wanted ones include, directly or through other accepted ones."""
        reached: set[str] = set()
        stack = list(self.own)
        while stack:
            for file in self._includes.get(stack.pop(), ()):
                if file not in self.own and file not in reached and accepts(file):
                    reached.add(file)
                    stack.append(file)
        return [file for file in self._read if file in reached]

    def _only_includes(self) -> bool:
        return all(
            entry.kind == CursorKind.INCLUDE
            or (entry.kind == CursorKind.MACRO and self._is_guard(entry))
            for entry in self._unit.entries
            if self.owns(entry.place)
        )

    def _is_guard(self, macro: Entry) -> bool:
        is_empty = len(self._unit.text(macro.cursor).split()) == 1
        return is_empty or bool(_INCLUDE_GUARD.fullmatch(macro.name))

    def _lies_with_own(self, file: str) -> bool:
        """Whether a header without functions belongs to the library, and to no other."""
        if self._is_the_systems(file):
            return False
        name = self._system_name(file)
        if name is None:
            return True
        own = [each for each in map(self._system_name, self.own) if each]
        folder = name.rpartition("/")[0]
        homes = (each.rpartition("/")[0] or each.removesuffix(".h") for each in own)
        beside = any(each.rpartition("/")[0] == folder for each in own)
        return beside or any(name.startswith(f"{home}/") for home in homes)

    def _is_the_systems(self, file: str) -> bool:
        private = self._unit.search.private
        if private and is_inside(file, self._unit.real_path(private)):
            return True
        return bool(_SYSTEM_HEADERS.fullmatch(self._system_name(file) or ""))

    def _system_name(self, file: str) -> str | None:
        """A file's path below the nearest of the compiler's folders, if it is in one."""
        folders = map(self._unit.real_path, self._unit.search.system)
        names = [file[len(f) + 1 :].replace(os.sep, "/") for f in folders if is_inside(file, f)]
        return min(names, key=len, default=None)
