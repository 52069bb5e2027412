"""Run the conventions in order. Each sees the library with the findings of those before it."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

from structbind._tools.generate import model
from structbind._tools.generate.notes import Note, NoteError
from structbind._tools.generate.shaping import declaration_notes, lifetimes, slot_notes
from structbind._tools.generate.shaping.keys import Index, Target
from structbind._tools.generate.shaping.values import Values
from structbind._tools.generate.suggest.conventions import (
    deallocators,
    keeping,
    lengths,
    nulls,
    outputs,
    owners,
    parents,
    statuses,
    text,
)
from structbind._tools.generate.suggest.library import Finding, Library

_CONVENTIONS = (
    text.typedefs,
    text.characters,
    lengths.counts,
    lengths.members,
    lengths.callbacks,
    deallocators.types,
    statuses.results,
    statuses.last_parameters,
    statuses.messages,
    owners.owned,
    outputs.lengths_of_results,
    outputs.outputs,
    parents.parents,
    parents.further_parents,
    owners.borrowed,
    owners.buffers_of_new_objects,
    deallocators.other_endings,
    keeping.kept,
    lengths.counts_of_other_things,
    nulls.nullable,
)


class Draft:
    """It applies each finding to the header. What the author's notes state is left as it is."""

    def __init__(self, header: model.Header, package_folder: Path) -> None:
        self.library = Library(header)
        self.index = Index(header.declarations)
        self.values = Values(
            self.index, header.declarations, self.library.named.get, package_folder
        )
        # The index must see each type as the header spells it, before a finding makes it text.
        holders = (
            d
            for d in header.declarations
            if isinstance(d, model.Function | model.Record)
            or (isinstance(d, model.Typedef) and model.signature_of(d))
        )
        self.targets = {target.slot: target for d in holders for target in self.index.parts_of(d)}

    def findings(self) -> Iterator[Finding]:
        header = self.library.header
        for convention in _CONVENTIONS:
            yield from filter(self._apply, list(convention(self.library)))
            lifetimes.derive(header.declarations, header.functions())

    def name_of(self, type_: model.TypeDeclaration) -> str:
        return self.library.names_of(type_)[0]

    def _apply(self, finding: Finding) -> bool:
        if finding.slot:
            if set(finding.options) & set(finding.slot.contract.stated):
                return False
            return self.try_options(self.targets[finding.slot], finding, keep=True)
        assert isinstance(finding.subject, model.TypeDeclaration)
        [(option, value)] = finding.options.items()
        name = finding.subject.c_name if option == "text" else self.name_of(finding.subject)
        try:
            note = Note(name, option, value)
            return declaration_notes.apply(note, name, finding.subject, self.values)
        except NoteError:
            return False

    def try_options(self, target: Target, finding: Finding, *, keep: bool) -> bool:
        """With `keep`, apply all its options or none. Otherwise only say whether any would fit."""
        slot = target.slot
        before = slot.type, slot.contract
        fitting = []
        for option, value in finding.options.items():
            try:
                fitting.append(slot_notes.apply(Note("*.*", option, value), target, self.values))
            except NoteError:
                fitting.append(False)
        if not (keep and all(fitting)):
            slot.type, slot.contract = before
        return all(fitting) if keep else any(fitting)
