"""A generated stub, such as `_bindings.pyi`, and the index that finds each name's statement in it.

The index is text. Its first line is the stub's length in bytes, and each further line is one
`Entry`, in the order of their names. It is searched where it lies, so its size costs nothing.
"""

from __future__ import annotations

from types import FunctionType
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Iterator

# The name of the entry for the stub's imports.
IMPORTS = "*"
LEFT_OUT = "# Left out "


class Entry:
    """Where a name is declared. A class's method has an entry of its own, as `Class.method`.

    Statements are run in the order of their `rank`, which is 0 for a name that is left out.
    `needs` are the names that the statement mentions.
    """

    __slots__ = ("end", "line", "name", "needs", "rank", "start")

    def __init__(self, row: str) -> None:
        self.name, start, end, line, rank, *self.needs = row.split()
        self.start, self.end, self.line, self.rank = int(start), int(end), int(line), int(rank)


class Stub:
    """The text is held whole, so that a program outlives an upgrade of its package."""

    def __init__(self, path: str, text: bytes, index: str) -> None:
        self._path = path
        self._text = text
        self._index = index
        self._first_row = index.index("\n") + 1

    def find(self, name: str) -> Entry | None:
        return next(self.starting_with(f"{name} "), None)

    def starting_with(self, prefix: str) -> Iterator[Entry]:
        index = self._index
        low, high = self._first_row, len(index)
        while low < high:
            row = index.rfind("\n", 0, (low + high) // 2) + 1
            if index[row : row + len(prefix)] < prefix:
                low = index.index("\n", row) + 1
            else:
                high = row
        while low < len(index) and index.startswith(prefix, low):
            end = index.index("\n", low)
            yield Entry(index[low:end])
            low = end + 1

    def source(self, entry: Entry) -> str:
        return self._text[entry.start : entry.end].decode()

    def reason(self, entry: Entry) -> str:
        """Why a name is left out."""
        return self.source(entry).partition("\n")[0].partition(": ")[2]

    def locate(self, value: object, lines_before: int) -> None:
        """If `value` was made from a def, let `inspect` find that in the stub."""
        while hasattr(value, "__wrapped__"):
            value = value.__wrapped__
        if isinstance(value, FunctionType) and (code := value.__code__).co_filename == "<string>":
            line = code.co_firstlineno + lines_before
            value.__code__ = code.replace(co_filename=self._path, co_firstlineno=line)
