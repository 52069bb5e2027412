"""Find the comment that describes a declaration.

libclang's own pairing ignores macros, and hands a comment that follows one function, as in zlib,
to the next.
"""

from __future__ import annotations

import bisect
import itertools
import re
import textwrap
from typing import NamedTuple

from clang.cindex import Cursor

from structbind._tools.generate.reading.libclang import MAIN_FILE, Position
from structbind._tools.generate.reading.parsing import Unit

_BOM = b"\xef\xbb\xbf"
_UNKNOWN_LETTER = "\N{REPLACEMENT CHARACTER}"
_COMMENT_OR_LITERAL = re.compile(
    rb"""/\*.*?\*/|//(?:\\\r?\n|[^\r\n])*|"(?:\\.|[^"\\\r\n])*"|'(?:\\.|[^'\\\r\n])*'""", re.DOTALL
)
_MARKERS = re.compile(r"\A/\*+[!<]*|\*+/\Z|\A//+[!<]*")
_MARGIN = re.compile(r"\A[ \t]*\*+(?=\s|\Z)")
_RULE = re.compile(r"[\s*=/#_~+-]*")
_ENDS_DECLARATION = re.compile(rb"[\w \t)]*[;,]?[ \t]*")
_ENDS_EARLIER_ONE = re.compile(rb"[{;,]")
_LEGAL_NOTICE = re.compile(r"\bcopyright\b|SPDX-License|[@\\]file\b", re.IGNORECASE)


class _Comment(NamedTuple):
    """One comment, or a run of them on consecutive lines."""

    start: int
    first_line: int
    last_line: int
    column: int
    alone: bool
    parts: list[bytes]


class _FileComments(NamedTuple):
    lines: list[bytes]
    by_first_line: dict[int, _Comment]
    by_last_line: dict[int, _Comment]


class Comments:
    """`misread` are the files in which a comment that was taken is not UTF-8."""

    def __init__(self, unit: Unit) -> None:
        self._unit = unit
        self.misread: set[str] = set()
        self._files: dict[str, _FileComments] = {}

    def of(self, cursor: Cursor, *, member: bool = False) -> str:
        """The text beside a declaration, else above it, else (not for a member) right below."""
        start, end = self._unit.span(cursor)
        if start.file in ("", MAIN_FILE) or start.file != end.file:
            return ""
        file = self._file(start.file)
        comment = self._beside(file, end) or self._above(file, start)
        if comment is None and not member:
            comment = self._below(file, end)
        text = _plain_text(comment.parts) if comment else ""
        if comment is None or (comment.alone and _LEGAL_NOTICE.search(text)):
            return ""
        if _UNKNOWN_LETTER in text and _UNKNOWN_LETTER.encode() not in b"".join(comment.parts):
            self.misread.add(start.file)
        return text

    def _beside(self, file: _FileComments, end: Position) -> _Comment | None:
        comment = file.by_first_line.get(end.line)
        if comment is None or comment.alone or comment.start < end.offset:
            return None
        between = self._unit.contents(end.file)[end.offset : comment.start]
        return comment if _ENDS_DECLARATION.fullmatch(between) else None

    def _above(self, file: _FileComments, start: Position) -> _Comment | None:
        if _ENDS_EARLIER_ONE.search(file.lines[start.line - 1], 0, start.column - 1):
            return None
        comment = file.by_last_line.get(start.line - 1)
        if comment is None and _is_blank(file, start.line - 1):
            comment = file.by_last_line.get(start.line - 2)
            if comment and not re.match(rb"/\*[*!]\s", comment.parts[0]):
                return None
        return comment if comment and comment.alone else None

    def _below(self, file: _FileComments, end: Position) -> _Comment | None:
        comment = file.by_first_line.get(end.line + 1)
        if comment and comment.alone and _is_blank(file, comment.last_line + 1):
            return comment
        return None

    def _file(self, name: str) -> _FileComments:
        if name not in self._files:
            lines = self._unit.contents(name).splitlines()
            comments = self._scan(name, lines)
            self._files[name] = _FileComments(
                lines, {c.first_line: c for c in comments}, {c.last_line: c for c in comments}
            )
        return self._files[name]

    def _scan(self, name: str, lines: list[bytes]) -> list[_Comment]:
        data = self._unit.contents(name)
        starts = [0, *itertools.accumulate(map(len, data.splitlines(keepends=True)))]
        comments: list[_Comment] = []
        for found in _COMMENT_OR_LITERAL.finditer(data):
            if not found[0].startswith(b"/"):
                continue
            first, last = (bisect.bisect(starts, at) for at in (found.start(), found.end() - 1))
            before = lines[first - 1][: found.start() - starts[first - 1]]
            alone = not before.removeprefix(_BOM).strip()
            parts = [found[0]]
            comment = _Comment(found.start(), first, last, len(before), alone, parts)
            if comments and _continues(comments[-1], comment):
                comments[-1].parts.extend(parts)
                comments[-1] = comments[-1]._replace(last_line=last)
            else:
                comments.append(comment)
        return comments


def _continues(earlier: _Comment, later: _Comment) -> bool:
    adjacent = later.alone and later.first_line == earlier.last_line + 1
    return adjacent and (earlier.alone or later.column >= earlier.column)


def _is_blank(file: _FileComments, line: int) -> bool:
    return not 1 <= line <= len(file.lines) or not file.lines[line - 1].strip()


def _plain_text(parts: list[bytes]) -> str:
    lines: list[str] = []
    for part in parts:
        text = part.decode(errors="replace")
        first, *rest = re.split(r"\r\n|\r|\n", _MARKERS.sub("", text.strip()))
        rest = [_MARGIN.sub("", line).expandtabs().rstrip() for line in rest]
        lines += [first.expandtabs().strip(), *textwrap.dedent("\n".join(rest)).splitlines()]
    text = "\n".join("" if _RULE.fullmatch(line) else line for line in lines)
    return re.sub(r"\n{3,}", "\n\n", text).strip()
