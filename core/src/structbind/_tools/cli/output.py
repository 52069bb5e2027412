"""Text for a terminal of 80 columns, and JSON for programs."""

from __future__ import annotations

import json
import os
import sys
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from structbind._calls.function import Function
from structbind._calls.library import Library
from structbind._plugins.info import printable
from structbind._types.pointer import VoidPtr
from structbind._types.scalars import c_int

WIDTH = 80


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2))


def complain(message: str) -> None:
    """Print a message, which may hold anyone's text, on standard error."""
    if sys.stdout is not None:
        sys.stdout.flush()  # Where both streams reach one file, they keep their order.
    first, *rest = message.split("\n")
    print(f"structbind: {printable(first)}", *map(printable, rest), sep="\n", file=sys.stderr)


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"


def paragraph(text: str, first: str = "", rest: str = "  ") -> list[str]:
    """`text` wrapped to the width, with `first` before its first line and `rest` before others."""
    lines: list[str] = []
    for line in text.split("\n"):
        lead = rest if lines else first
        lines += textwrap.wrap(
            printable(line),
            WIDTH,
            initial_indent=lead,
            subsequent_indent=rest,
            break_long_words=False,
            break_on_hyphens=False,
        ) or [lead.rstrip()]
    return lines


def table(titles: Sequence[str], rows: Sequence[Sequence[str | int | None]]) -> list[str]:
    """Columns, with numbers to the right. A first cell too long for the width gets its own line."""
    cells = [
        ["-" if cell is None else printable(str(cell)) for cell in row] for row in (titles, *rows)
    ]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    room = WIDTH - sum(width + 2 for width in widths[1:])
    widths[0] = max([len(titles[0]), *(len(row[0]) for row in cells if len(row[0]) <= room)])
    numeric = [any(isinstance(row[i], int) for row in rows) for i in range(len(titles))]
    lines = []
    for row in cells:
        if len(row[0]) > widths[0]:
            lines.append(row[0])
            row[0] = ""
        padded = (
            cell.rjust(width) if right else cell.ljust(width)
            for cell, width, right in zip(row, widths, numeric, strict=True)
        )
        lines.append("  ".join(padded).rstrip())
    return lines


def outline(value: object, label: str, indent: str = "") -> list[str]:
    """Any JSON value as indented lines. `label` is "key: ", or "- " for an item of a list."""
    inner = indent + "  "
    if isinstance(value, Mapping) and value:
        lines = [line for key, item in value.items() for line in outline(item, f"{key}: ", inner)]
    elif isinstance(value, list) and any(map(_needs_a_line, value)):
        lines = [line for item in value for line in outline(item, "- ", inner)]
    else:
        return paragraph(_inline(value), indent + printable(label), inner + "  " * (label != "- "))
    if label == "- ":
        return [indent + label + lines[0].removeprefix(inner), *lines[1:]]
    return [indent + printable(label).rstrip(), *lines]


def _needs_a_line(item: object) -> bool:
    return isinstance(item, Mapping | list) or (isinstance(item, str) and " " in item)


def _inline(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if value is None or value in ([], {}):
        return "none"
    if isinstance(value, list):
        return ", ".join(map(_inline, value))
    return str(value)


@contextmanager
def plugins_print_to_stderr() -> Iterator[None]:
    """Keep what plugins and their C libraries print out of the command's own output."""
    if sys.__stdout__ is None:
        yield
        return
    ours = sys.stdout
    ours.flush()
    saved = os.dup(1)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    try:
        yield
    finally:
        sys.stdout = ours
        ours.flush()
        _flush_c_streams()
        os.dup2(saved, 1)
        os.close(saved)


def _flush_c_streams() -> None:
    """C buffers what it prints, and would otherwise write it after the streams are put back."""
    fflush = Function[[VoidPtr], c_int].from_address(Library("c").address("fflush"))
    fflush(VoidPtr.from_address(0))
