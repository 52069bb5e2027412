"""Draft a project's notes, try them as generating would, and print or write them."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable
from pathlib import Path

from structbind._plugins.info import printable
from structbind._tools.cli.output import counted
from structbind._tools.generate import settings
from structbind._tools.generate.api.audit import audit
from structbind._tools.generate.pipeline import Study
from structbind._tools.generate.suggest import patterns, table
from structbind._tools.generate.suggest.drafting import Draft


def run(root: Path, study: Callable[[settings.Settings], Study], *, write: bool) -> None:
    project = settings.load(root)
    header = study(project).header
    before = audit(header)
    draft = Draft(header, project.package_folder)
    rows = patterns.rows(draft, list(draft.findings()), project.notes.keys())
    if not rows:
        print(f"# The library's conventions suggest no further notes. {before.summary()}")
        return
    notes = dict(project.notes)
    notes |= {row.key: {**notes.get(row.key, {}), **row.options} for row in rows}
    after = audit(study(dataclasses.replace(project, notes=notes)).header)
    outcome = f"{counted(len(rows), 'note')}. {after.summary()} Without them: {before.settled}."
    if write:
        (root / "pyproject.toml").write_bytes(table.with_rows(root, rows).encode())
        print(f"Added {outcome}")
        print("Check them against the library's documentation. Then run structbind generate.")
    else:
        print(*map(printable, [table.HEADING, *table.lines(rows), f"# {outcome}"]), sep="\n")
