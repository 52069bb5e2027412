"""Write the project's README: how much is bound, what was guessed, and what is missing."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping

from structbind._plugins.info import printable
from structbind._tools import scaffold
from structbind._tools.generate import model
from structbind._tools.generate.model import Kind
from structbind._tools.generate.settings import Settings
from structbind._tools.generate.writing.source import INDENT

_OF_A_PLUGIN = """\
# {distribution}

A structbind plugin for {titles}, made by `structbind generate`.

```sh
pip install .
structbind types --plugin {name}
structbind verify {name}
```

Every type, constant, variable and function is an attribute of `{package}`.
`{package}.api` has the settled functions in Python's shape.

`pyproject.toml` and `src/{package}/__init__.py` are yours to edit. `structbind generate`,
run in this folder, writes the other files again.
"""

_OF_A_SUBPACKAGE = """\
# {package}

The bindings of {titles}, made by `structbind generate` from `[tool.structbind]` in the project's
`pyproject.toml`. `__init__.py` is yours to edit. `structbind verify {package}` checks them.
"""

_README = """\
{introduction}
## Bound

| In C | Bound | Declared |
| --- | --- | --- |
{counts}

## Guessed lengths

Each comes from the names alone. The note `"NAME.PART" = {{ length = false }}` takes one back.

{guesses}

## In no named library

Each raises `SymbolNotFoundError` when it is called.

{absent}

## Left out

{omissions}
"""


def text(
    settings: Settings, titles: str, header: model.Header, short_names: Mapping[str, str]
) -> str:
    def file_of(place: model.Place) -> str:
        return short_names.get(place.file, "")

    absent = header.absent_functions()
    return _README.format(
        introduction=(_OF_A_SUBPACKAGE if settings.subpackage else _OF_A_PLUGIN).format(
            distribution=scaffold.distribution_name(settings.name),
            titles=titles,
            name=settings.name,
            package=settings.package,
        ),
        counts="\n".join(_counts(header)),
        guesses=_listing(_guesses(header)),
        absent=_listing(f"{file_of(f.place)}:{f.place.line}: {f.c_name}" for f in absent),
        omissions=_listing(each.describe(file_of(each.place)) for each in header.omissions()),
    )


def _listing(rows: Iterable[str]) -> str:
    return "\n".join(INDENT + printable(row) for row in rows) or "Nothing."


def _counts(header: model.Header) -> Iterator[str]:
    own = [declaration for declaration in header.listed() if declaration.own]
    absent = set(header.absent_functions())
    declared = Counter(declaration.kind for declaration in own)
    bound = Counter(d.kind for d in own if not d.problem and d not in absent)
    for kind in Kind:
        if kind != Kind.OTHER and (declared[kind] or kind != Kind.SOURCE_FUNCTION):
            yield f"| {kind.value} | {bound[kind]} | {declared[kind]} |"


def _guesses(header: model.Header) -> Iterator[str]:
    for declaration in header.declarations:
        if not declaration.problem:
            if isinstance(declaration, model.Function):
                yield from _guesses_in(declaration.title, declaration.signature.slots)
            elif isinstance(declaration, model.Record) and not declaration.imported:
                yield from _guesses_in(declaration.title, declaration.fields)
            elif isinstance(declaration, model.Typedef):
                yield from _guesses_behind(declaration.title, declaration.target)


def _guesses_in(title: str, slots: Iterable[model.Slot]) -> Iterator[str]:
    for number, slot in enumerate(slots, 1):
        name = f"{title}.{slot.c_name or f'arg{number}'}"
        if slot.contract.guessed and isinstance(slot.contract.length, model.Slot):
            yield f"{name} has the length {slot.contract.length.c_name}"
        yield from _guesses_behind(name, slot.type)


def _guesses_behind(title: str, type_: model.Type) -> Iterator[str]:
    """Those in a function type that is spelt out here."""
    signature = type_.target if isinstance(type_, model.Pointer) else type_
    if isinstance(signature, model.Signature) and not signature.problem:
        yield from _guesses_in(title, signature.parameters)
