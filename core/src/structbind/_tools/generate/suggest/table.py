"""Write drafted notes as TOML, each under its evidence."""

from __future__ import annotations

import json
import textwrap
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from structbind._tools.generate import settings
from structbind._tools.generate.suggest.patterns import Row

HEADING = "[tool.structbind.notes]"


def lines(rows: Sequence[Row]) -> Iterator[str]:
    """Single keys with the same evidence stand together, under one comment."""
    by_comment: dict[str, list[Row]] = {}
    for row in rows:
        comment = " ".join(row.evidence)
        if row.examples != [row.key]:
            comment += f" For {len(row.examples)}, such as {row.examples[0]}."
        by_comment.setdefault(comment, []).append(row)
    for comment, group in by_comment.items():
        yield from textwrap.wrap(comment, 100, initial_indent="# ", subsequent_indent="# ")
        for row in group:
            options = ", ".join(f"{name} = {_value(value)}" for name, value in row.options.items())
            yield f"{_value(row.key)} = {{ {options} }}"


def _value(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)


def with_rows(root: Path, rows: Sequence[Row]) -> str:
    """The project's pyproject.toml with these notes after the author's own."""
    text, before = settings.read_pyproject(root)
    own = before["tool"]["structbind"].get("notes", {})
    newline = "\r\n" if "\r\n" in text else "\n"
    text = text.replace("\r\n", "\n").rstrip("\n") + "\n"
    block = "".join(f"{line}\n" for line in lines([row for row in rows if row.key not in own]))
    wanted = {**own, **{row.key: {**own.get(row.key, {}), **row.options} for row in rows}}
    try:
        text = _with_options(text, [row for row in rows if row.key in own])
        for attempt in _placements(text, block):
            if _notes_in(attempt) == wanted:
                return attempt.replace("\n", newline)
    except TOMLKitError:
        pass
    raise ValueError(
        f"cannot add to the notes in {root / 'pyproject.toml'}; write them under a line {HEADING}, "
        "or run structbind suggest without --write and copy what it prints"
    )


def _with_options(text: str, rows: Sequence[Row]) -> str:
    """TOML allows a key only once, so a key that the author has gets its new options in place."""
    document: Any = tomlkit.parse(text)
    for row in rows:
        notes = document["tool"]["structbind"]["notes"]
        merged = tomlkit.inline_table()
        merged.update({**notes[row.key], **row.options})
        notes[row.key] = merged.comment(" ".join(row.evidence))
    return tomlkit.dumps(document)


def _placements(text: str, block: str) -> Iterator[str]:
    """At the end, before each line that may start another table, and in a new table."""
    yield f"{text}\n{block}"
    rows = text.splitlines(keepends=True)
    for n in reversed(range(len(rows))):
        if rows[n].lstrip().startswith("["):
            yield f"{''.join(rows[:n]).rstrip()}\n\n{block}\n{''.join(rows[n:])}"
    yield f"{text}\n{HEADING}\n{block}"


def _notes_in(text: str) -> Mapping[str, Any] | None:
    try:
        notes: Mapping[str, Any] | None = tomllib.loads(text)["tool"]["structbind"].get("notes")
    except tomllib.TOMLDecodeError:
        return None
    return notes
