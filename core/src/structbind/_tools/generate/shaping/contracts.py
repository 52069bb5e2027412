"""Apply the author's notes to what their keys match."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial

from structbind._tools.generate.notes import NoMatch, Note, NoteError
from structbind._tools.generate.shaping import declaration_notes, slot_notes
from structbind._tools.generate.shaping.keys import Index
from structbind._tools.generate.shaping.values import Values

# Notes are applied in the author's order, but an option comes after those that it reads.
_STAGES = (
    ("text", "default", "out", "fails", "used"),
    ("free", "retain", "dispose", "parent", "recorded"),
)


def apply_notes(notes: Sequence[Note], index: Index, values: Values) -> list[str]:
    """Raises NoteError for a wrong note. One from a plugin only gives a warning."""
    passed_over = []
    for note in sorted(notes, key=_stage):
        try:
            _apply(note, index, values)
        except NoteError as error:
            if not note.optional:
                raise
            if not isinstance(error, NoMatch):
                passed_over.append(error)
    if not passed_over:
        return []
    return [f"passed over {len(passed_over)} of a plugin's notes, such as {passed_over[0]}"]


def _stage(note: Note) -> int:
    return next((n for n, options in enumerate(_STAGES) if note.option in options), len(_STAGES))


def _apply(note: Note, index: Index, values: Values) -> None:
    matches = index.declarations(note)
    attempts: list[Callable[[], bool]]
    if len(note.patterns) == 1:
        attempts = [partial(declaration_notes.apply, note, *match, values) for match in matches]
    else:
        attempts = [partial(slot_notes.apply, note, each, values) for each in index.targets(note)]
    for attempt in attempts:
        try:
            note.applied |= attempt()
        except NoteError as error:
            # A pattern passes over a match for which its value names nothing.
            if not note.is_pattern:
                raise
            note.failure = note.failure or error.problem
    # What a macro that is left out would take cannot be known.
    is_moot = not note.failure and any(declaration.problem for _, declaration in matches)
    if not note.applied and not (is_moot and note.option not in ("type", "signature")):
        raise note.misfit()
