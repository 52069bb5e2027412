"""Gather a project's notes: those of `notes-from` files, and then the author's own."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.container import Container
from tomlkit.items import AbstractTable

from structbind._plugins import shared
from structbind._tools.generate import settings
from structbind._tools.generate.notes import Note, read_notes
from structbind._tools.generate.settings import Settings


def gather(project: Settings) -> list[Note]:
    notes: list[Note] = []
    for recorded in project.notes_from:
        path = Path(project.path(recorded))
        if not path.is_file():
            raise FileNotFoundError(f"notes-from: the file {path} does not exist")
        if path.suffix.lower() == ".toml":
            notes += _as_written(_table_in(path), path, path.name)
        else:
            notes += read_notes(_from_a_plugin(path), path.name, optional=True)
    return [*notes, *_as_written(project.notes, project.root / "pyproject.toml")]


def _as_written(table: Mapping[str, Any], path: Path, source: str = "") -> list[Note]:
    """In the file's order. TOML would put `f.b` beside an earlier `f.a` if they have no quotes."""
    notes = list(read_notes(table, source))
    if all(note.key in table for note in notes):
        return notes
    written = _keys_in(tomlkit.parse(settings.read_toml(path)[0]))
    places = {key: place for place, key in enumerate(written)}
    prefix = "tool.structbind.notes"
    return sorted(notes, key=lambda n: places.get(f"{prefix}.{n.key}.{n.option}", len(places)))


def _keys_in(table: Container, prefix: str = "") -> Iterator[str]:
    for key, item in table.body:
        if key is not None and isinstance(item, AbstractTable):
            yield from _keys_in(item.value, f"{prefix}{key.key}.")
        elif key is not None:
            yield f"{prefix}{key.key}"


def _table_in(path: Path) -> Mapping[str, Any]:
    document = settings.read_toml(path)[1]
    settings.refuse_stray_notes(path, document)
    notes = (settings.table_in(document) or {}).get("notes")
    if not isinstance(notes, dict):
        raise ValueError(f"{path} has no [tool.structbind.notes] table")
    return notes


def _from_a_plugin(path: Path) -> Mapping[str, Any]:
    registry = shared.registry()
    broken = []
    for plugin in registry.plugins():
        if plugin.error:
            broken.append(plugin.name)
        elif (notes := registry._notes(plugin.name, path)) is not None:
            return notes
    hint = f"; these did not load: {', '.join(broken)}" * bool(broken)
    raise ValueError(
        f"notes-from: {path} is no .toml file, and no installed plugin reads notes from it{hint}"
    )
