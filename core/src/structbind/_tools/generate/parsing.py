"""Parse the named headers, and stop at the compiler's errors."""

from __future__ import annotations

import functools
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from clang.cindex import Cursor, Diagnostic, SourceLocation, Token, TranslationUnit

from structbind._tools.generate import attributes, libclang
from structbind._tools.generate.libclang import Position
from structbind._tools.generate.model import Place
from structbind._tools.generate.search import SearchPath, is_inside

# Some of clang's warnings are errors by default, for code that gcc accepts.
_FLAGS = ("-xc", "-Wno-everything", "-ferror-limit=0", "-fno-spell-checking")
_ERRORS_SHOWN = 10
_REFUSES_DIRECT_USE = re.compile(rb"^[ \t]*#[ \t]*error\b.*\bdirectly\b", re.MULTILINE)
_ORDER_PRAGMA = re.compile(
    rb"^[ \t]*#[ \t]*pragma[ \t]+scalar_storage_order[ \t]+(?:(big|little)|default)", re.MULTILINE
)
_CPLUSPLUS = re.compile(rb"^\s*(namespace|template|class)\b[^;]*[{<]", re.MULTILINE)


class Unit:
    """One parse of the headers.

    `included` are the named headers that had to be included, since no earlier one brings them in.
    `own` are the files whose declarations are wanted, and `files` all that were read.
    """

    def __init__(self, headers: Sequence[str], search: SearchPath, defines: Sequence[str]) -> None:
        self.search = search
        self._defines = defines
        self.contents = functools.cache(lambda path: Path(path).read_bytes())
        self._real_path = functools.cache(os.path.realpath)
        self._order_pragmas = functools.cache(
            lambda path: list(_ORDER_PRAGMA.finditer(self.contents(path)))
        )
        self.included = list({self._real_path(path): path for path in headers}.values())
        self.tree = self._parse()
        # Only on need, since a folder such as sys/ has files with the names of other headers.
        if (wider := search.with_folders_of(headers)).last_resort and self._misses_a_file():
            self.search = wider
            self.tree = self._parse()
        if nested := self._brought_in_earlier():
            self.included = [path for path in self.included if path not in nested]
            self.tree = self._parse()
        self._raise_errors()
        self._locate = libclang.Locator()
        self.files = list(dict.fromkeys(i.include.name for i in self.tree.get_includes()))
        self.own = self._with_private_parts(headers)

    def place(self, cursor: Cursor) -> Place:
        return Place(*self._locate(cursor.location)[:2])

    def span(self, node: Cursor | Token) -> tuple[Position, Position]:
        extent = node.extent
        return self._locate(extent.start), self._locate(extent.end)

    def owns(self, place: Place) -> bool:
        return bool(place.file) and self._real_path(place.file) in self.own

    def others_in(self, folder: str) -> list[str]:
        """The files in a folder that were read, and whose declarations are not wanted yet."""
        paths = dict.fromkeys(map(self._real_path, self.files))
        return [p for p in paths if is_inside(p, self._real_path(folder)) and p not in self.own]

    def gathered_from(self, folder: str) -> list[str]:
        """As `others_in`, less the files that only another library's headers include."""
        others = set(self.others_in(folder))
        gathered: dict[str, None] = {}
        for inclusion in self.tree.get_includes():
            path = self._real_path(inclusion.include.name)
            source = inclusion.source and self._real_path(inclusion.source.name)
            if path in others and (source in self.own or source in gathered):
                gathered[path] = None
        return list(gathered)

    def files_to_verify(self) -> list[str]:
        """Every file that a compiler needs, under each name by which it is reached."""
        by_compiler = self.search.files_read(self._includes(), self._defines)
        return list(dict.fromkeys([*self.included, *self.files, *by_compiler]))

    def byte_order_at(self, cursor: Cursor) -> str | None:
        """What gcc's `#pragma scalar_storage_order`, which clang ignores, sets in that file."""
        file, _, _, offset = self._locate(cursor.location)
        earlier = [p[1] for p in self._order_pragmas(file) if p.start() < offset] if file else []
        return earlier[-1].decode() if earlier and earlier[-1] else None

    def text(self, cursor: Cursor) -> bytes:
        """A declaration or macro as the header writes it."""
        start, end = self.span(cursor)
        return self.contents(start.file)[start.offset : end.offset] if start.file else b""

    def followed_by(self, source: str) -> tuple[TranslationUnit, int]:
        """Parse again with more C after the headers; also give the line on which it starts."""
        return self._parse(source, macros=False), len(self.included) + 1

    def _parse(self, more: str = "", macros: bool = True) -> TranslationUnit:
        defines = (f"-D{define}" for define in self._defines)
        flags = [*_FLAGS, *attributes.FLAGS, *self.search.flags(), *defines]
        return libclang.parse(self._includes() + more, flags, macros=macros)

    def _misses_a_file(self) -> bool:
        by_libclang = any(map(_is_missing_file, errors(self.tree)))
        return by_libclang or self.search.misses_a_file(self._includes(), self._defines)

    def _includes(self) -> str:
        # A system header is entered by name, as its #include_next expects.
        names = [
            (self.search.is_system(p) and self.search.include_name(p), p) for p in self.included
        ]
        return "".join(f"#include <{name}>\n" if name else f'#include "{p}"\n' for name, p in names)

    def _brought_in_earlier(self) -> set[str]:
        """The named headers that an earlier one includes, and that may have no include guard."""
        first_depth: dict[str, int] = {}
        for inclusion in self.tree.get_includes():
            first_depth.setdefault(self._real_path(inclusion.include.name), inclusion.depth)
        return {path for path in self.included if first_depth.get(self._real_path(path), 1) > 1}

    def _with_private_parts(self, headers: Sequence[str]) -> set[str]:
        """A file that refuses to be included directly is part of the header that includes it."""
        own = {self._real_path(path) for path in headers}
        for inclusion in self.tree.get_includes():
            name = inclusion.include.name
            from_own = inclusion.source and self._real_path(inclusion.source.name) in own
            if from_own and _REFUSES_DIRECT_USE.search(self.contents(name)):
                own.add(self._real_path(name))
        return own

    def _raise_errors(self) -> None:
        found = [error for error in errors(self.tree) if not self._is_in_intrinsics(error)]
        if not found:
            return
        lines = [line for error in found[:_ERRORS_SHOWN] for line in self._describe(error)]
        if len(found) > _ERRORS_SHOWN:
            lines.append(f"and {len(found) - _ERRORS_SHOWN} more errors")
        if any(_CPLUSPLUS.search(self.contents(path)) for path in self.included):
            lines.append("Headers are read as C; this one looks like C++.")
        elif _is_missing_file(found[-1]):
            lines.append(f"A file is missing: {self.search.remedy()}.")
        elif "unknown type name" in libclang.message(found[0]):
            lines.append("If another header declares that type, name it before this one.")
        raise ValueError("\n".join(lines))

    def _is_in_intrinsics(self, error: Diagnostic) -> bool:
        """gcc's inline functions call built-ins that clang lacks; the types beside them parse."""
        file, private = error.location.file, self.search.private
        if error.severity == Diagnostic.Fatal or not file or not private:
            return False
        return is_inside(file.name, private) and file.name.endswith("intrin.h")

    def _describe(self, error: Diagnostic) -> Iterator[str]:
        yield f"{self._where(error.location)}: error: {libclang.message(error)}"
        for note in error.children:
            if note.location.file and note.location.file.name != libclang.MAIN_FILE:
                yield f"{self._where(note.location)}: note: {libclang.message(note)}"

    def _where(self, location: SourceLocation) -> str:
        if not location.file:
            return "<command line>"
        if location.file.name != libclang.MAIN_FILE:
            return f"{location.file.name}:{location.line}:{location.column}"
        # An unfinished declaration is only noticed after the end of its header.
        path = self.included[min(location.line, len(self.included)) - 1]
        return f"{path}:{len(self.contents(path).splitlines())}"


def _is_missing_file(error: Diagnostic) -> bool:
    return "file not found" in libclang.message(error)


def errors(tree: TranslationUnit) -> Iterator[Diagnostic]:
    return (
        diagnostic for diagnostic in tree.diagnostics if diagnostic.severity >= Diagnostic.Error
    )
