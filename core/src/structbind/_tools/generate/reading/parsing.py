"""Parse the named headers, and stop at the compiler's errors."""

from __future__ import annotations

import functools
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from clang.cindex import Cursor, Diagnostic, SourceLocation, TranslationUnit

from structbind._tools.generate.model import Place
from structbind._tools.generate.reading import attributes, libclang
from structbind._tools.generate.reading.compiler import included_files
from structbind._tools.generate.reading.dialect import Dialect
from structbind._tools.generate.reading.libclang import CursorKind, Position, kind
from structbind._tools.generate.reading.search import SearchPath, is_inside
from structbind._tools.toolchain import Outcome

# Some of clang's warnings are errors by default, for code that gcc accepts.
_FLAGS = ("-xc", "-Wno-everything", "-ferror-limit=0", "-fno-spell-checking")
_ERRORS_SHOWN = 10
_CPLUSPLUS = re.compile(
    rb"^\s*((namespace|template|class)\b[^;]*[{<]|#\s*include\s*<\w+>)", re.MULTILINE
)
_NOT_FOUND = re.compile(r"fatal error: .*(No such file|file not found)")
_ORDINARY = (CursorKind.FUNCTION, CursorKind.VARIABLE, CursorKind.TYPEDEF)


class Entry(NamedTuple):
    """A declaration, a macro or an `#include` at the top level."""

    cursor: Cursor
    kind: int
    name: str
    place: Place
    order: int


class Unit:
    """One parse of the headers.

    `included` are the named headers that had to be included, since no earlier one brings them in,
    and `files` are all that were read. `ordinary` has the declarations of each function, variable
    and typedef by name, and `macros` the definitions of each macro.
    """

    def __init__(self, headers: Sequence[str], search: SearchPath) -> None:
        self.search = search
        self.contents = functools.cache(lambda path: Path(path).read_bytes())
        self.real_path = functools.cache(os.path.realpath)
        self.dialect = Dialect(search.compiler)
        self._preprocess = functools.cache(search.compiler.run)
        self._as_gcc = search.compiler.is_gcc
        self._locate = libclang.Locator()
        self.included = list({self.real_path(path): path for path in headers}.values())
        self.tree = self._parse()
        # Only on need, since a folder such as sys/ has files with the names of other headers.
        if (wider := search.with_folders_of(headers)) != search and self._misses_a_file():
            self.search = wider
            self.tree = self._parse()
        if nested := self._brought_in_earlier():
            self.included = [path for path in self.included if path not in nested]
            self.tree = self._parse()
        self._settle_errors()
        self.files = list(dict.fromkeys(i.include.name for i in self.tree.get_includes()))
        self.entries = list(self._entries())
        self.ordinary: dict[str, list[Entry]] = defaultdict(list)
        self.macros: dict[str, list[Entry]] = defaultdict(list)
        for entry in self.entries:
            if entry.kind in _ORDINARY:
                self.ordinary[entry.name].append(entry)
            elif entry.kind == CursorKind.MACRO:
                self.macros[entry.name].append(entry)
        self.ordinary, self.macros = dict(self.ordinary), dict(self.macros)

    def place(self, cursor: Cursor) -> Place:
        return Place(*self._locate(cursor.location)[:2])

    def span(self, node: Cursor) -> tuple[Position, Position]:
        extent = node.extent
        return self._locate(extent.start), self._locate(extent.end)

    def preprocessed(self) -> Outcome:
        """What the C compiler's own preprocessor makes of the headers, and the files it read."""
        return self._preprocess(self.includes(), "-E", "-P", "-H", *self.search.compiler_flags())

    def files_to_verify(self) -> list[str]:
        """Every file that a compiler needs, under each name by which it is reached."""
        # libclang may take other branches than the compiler, and it merges links.
        by_compiler = included_files(self.preprocessed())
        return list(dict.fromkeys([*self.included, *self.files, *by_compiler]))

    def compile(self, more: str = "", *options: str, language: str = "c") -> Outcome:
        """What the C compiler says about the headers, followed by more C."""
        flags = ["-fsyntax-only", "-w", *options, *self.search.compiler_flags()]
        return self.search.compiler.run(self.includes() + more, *flags, language=language)

    def text(self, cursor: Cursor) -> bytes:
        """A declaration or macro as the header writes it."""
        start, end = self.span(cursor)
        return self.contents(start.file)[start.offset : end.offset] if start.file else b""

    def followed_by(self, source: str, *, bodies: bool) -> tuple[TranslationUnit, int]:
        """Parse again with more C after the headers; also give the line on which it starts."""
        return self._parse(source, macros=False, bodies=bodies), len(self.included) + 1

    def parse_alone(self, source: str, search: SearchPath) -> TranslationUnit:
        """Parse other C than the headers, in their dialect."""
        return libclang.parse(source, self._flags(search), macros=False, bodies=True)

    def includes(self) -> str:
        # A system header is entered by name, as its #include_next expects.
        names = [
            (self.search.is_system(p) and self.search.include_name(p), p) for p in self.included
        ]
        return "".join(f"#include <{name}>\n" if name else f'#include "{p}"\n' for name, p in names)

    def _entries(self) -> Iterator[Entry]:
        for order, cursor in enumerate(libclang.children(self.tree.cursor)):
            what = kind(cursor)
            if what < CursorKind.OTHER_ATTRIBUTE or what in (CursorKind.MACRO, CursorKind.INCLUDE):
                yield Entry(cursor, what, cursor.spelling, self.place(cursor), order)

    def _parse(self, more: str = "", macros: bool = True, bodies: bool = True) -> TranslationUnit:
        source = self.includes() + more
        return libclang.parse(source, self._flags(self.search), macros=macros, bodies=bodies)

    def _flags(self, search: SearchPath) -> list[str]:
        dialect = self.dialect.libclang_flags(as_gcc=self._as_gcc)
        return [*_FLAGS, *attributes.FLAGS, *search.libclang_flags(), *dialect]

    def _misses_a_file(self) -> bool:
        by_libclang = any(map(_is_missing_file, errors(self.tree)))
        return by_libclang or bool(_NOT_FOUND.search(self.preprocessed().messages))

    def _brought_in_earlier(self) -> set[str]:
        """The named headers that an earlier one includes, and that may have no include guard."""
        first_depth: dict[str, int] = {}
        for inclusion in self.tree.get_includes():
            first_depth.setdefault(self.real_path(inclusion.include.name), inclusion.depth)
        return {path for path in self.included if first_depth.get(self.real_path(path), 1) > 1}

    def _settle_errors(self) -> None:
        """Raise for libclang's errors, unless they only show that it is not the C compiler.

        The body of an inline function may use what only that compiler has, as with gcc's
        `stdatomic.h`, since it is that compiler which builds the shim. A declaration must be
        understood, so a header that declares things in gcc's own way is read as clang's.
        """
        found = self._errors_in(self.tree)
        if found and self.compile().succeeded:
            found = self._errors_in(self._parse(macros=False, bodies=False))
            if found and self._as_gcc:
                self._as_gcc = False
                self.tree = self._parse()
                found = self._errors_in(self._parse(macros=False, bodies=False))
        if found:
            raise ValueError("\n".join(self._explain(found)))

    def _errors_in(self, tree: TranslationUnit) -> list[Diagnostic]:
        private = self.search.private

        def is_harmless(error: Diagnostic) -> bool:
            if libclang.message(error) == "'malloc' attribute takes no arguments":
                return True
            # gcc's intrinsics call built-ins that clang lacks; the types beside them parse.
            file = error.location.file
            is_private = file and private and is_inside(file.name, private)
            return bool(is_private and file.name.endswith("intrin.h"))

        return [e for e in errors(tree) if e.severity == Diagnostic.Fatal or not is_harmless(e)]

    def _explain(self, found: list[Diagnostic]) -> Iterator[str]:
        for error in found[:_ERRORS_SHOWN]:
            yield f"{self._where(error.location)}: error: {libclang.message(error)}"
            for note in error.children:
                if note.location.file and note.location.file.name != libclang.MAIN_FILE:
                    yield f"{self._where(note.location)}: note: {libclang.message(note)}"
        if len(found) > _ERRORS_SHOWN:
            yield f"and {len(found) - _ERRORS_SHOWN} more errors"
        looks_so = any(_CPLUSPLUS.search(self.contents(path)) for path in self.included)
        if looks_so or (not self.compile().succeeded and self.compile(language="c++").succeeded):
            yield (
                "Headers are read as C; this one looks like C++. Name the library's C header, or "
                'write one with extern "C" functions.'
            )
        elif _is_missing_file(found[-1]):
            yield f"A file is missing: {self.search.remedy()}."
        elif "unknown type name" in libclang.message(found[0]):
            yield "If another header declares that type, name it before this one."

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
