"""Read everything that is wanted from the parsed headers."""

from __future__ import annotations

from collections.abc import Sequence

from structbind._tools.generate import model
from structbind._tools.generate.notes import Note, last_for
from structbind._tools.generate.progress import Progress
from structbind._tools.generate.reading import cplusplus, probes
from structbind._tools.generate.reading.confirmation import confirm
from structbind._tools.generate.reading.declarations import Reader
from structbind._tools.generate.reading.libclang import CursorKind
from structbind._tools.generate.reading.libraries import Libraries
from structbind._tools.generate.reading.macro_calls import MacroCalls
from structbind._tools.generate.reading.macro_values import MacroValues
from structbind._tools.generate.reading.macros import Macros
from structbind._tools.generate.reading.parsing import Unit
from structbind._tools.generate.reading.scope import Scope
from structbind._tools.generate.reading.symbols import Symbols, parse_source


class Reading:
    """`header` grows for as long as later passes ask for more functions."""

    def __init__(self, unit: Unit, scope: Scope, sources: Sequence[str]) -> None:
        self._unit = unit
        self._scope = scope
        in_cxx = list(filter(cplusplus.is_cplusplus, sources))
        self._sources = {path: parse_source(unit, path) for path in sources if path not in in_cxx}
        self._cxx_sources = {path: cplusplus.Source(unit, path) for path in in_cxx}
        parses = [*self._sources.values(), *(each.cursors for each in self._cxx_sources.values())]
        self._reader = Reader(unit, scope, parses)
        self._symbols = Symbols(unit, self._reader)
        self._macros = Macros(unit)
        self._calls = MacroCalls(unit, self._reader, self._symbols, self._macros)
        self._free: model.Function | None = None
        self.header = self._reader.header

    def declarations(self, progress: Progress) -> None:
        for entry in progress.over("reading declarations", self._unit.entries):
            self._reader.take_type(entry)
            is_linked = entry.kind in (CursorKind.FUNCTION, CursorKind.VARIABLE)
            is_wanted = is_linked and self._scope.wants(entry.name, entry.place)
            if is_wanted and (declaration := self._symbols.named(entry.name)):
                declaration.own = True
        for path, cursors in self._sources.items():
            self._symbols.take_source(path, cursors)
        for path, source in self._cxx_sources.items():
            self._symbols.take_cplusplus(path, source)

    def macros(self, notes: Sequence[Note], libraries: Libraries) -> None:
        values, calls, stated = [], [], {}
        for name in self._wanted_macros():
            takes_arguments = self._macros.parameters(name) is not None
            options = ["signature"] if takes_arguments else ["signature", "type"]
            if note := last_for(notes, name, *options):
                stated[name] = note
                calls.append(name)
            elif not takes_arguments:
                values.append(name)
            elif not (name in self._unit.ordinary and libraries.is_standard(name)):
                # C promises that such a macro does what the standard function of its name does.
                calls.append(name)
        calls += MacroValues(self._unit, self._reader, self._symbols, self._macros).take(values)
        self._calls.take(calls, stated)
        self._state_prototypes(notes)
        confirm(self._unit, self.header)

    def warnings(self) -> list[str]:
        return [
            f"{file} is not saved as UTF-8, so some letters are lost from its docstrings"
            for file in sorted(self._reader.comments.misread)
        ]

    def deallocator(self, name: str) -> model.Function | model.Variable | None:
        """What C means by a name. `free` is known even without `stdlib.h`."""
        meant = (d for d in self.header.declarations if d.c_name == name and not d.hidden)
        for declaration in (*meant, self._symbols.named(name)):
            target = declaration.target if isinstance(declaration, model.Synonym) else declaration
            if isinstance(target, model.Function | model.Variable):
                return target
        if name == "free" and not self._free:
            pointer = model.Slot(c_name="pointer", type=model.Pointer(model.Void()))
            signature = model.Signature([pointer], model.Slot(type=model.Void()), False)
            place = model.Place("", 0)
            self._free = model.Function(
                c_name=name, symbol=name, signature=signature, place=place, own=False, order=0
            )
        return self._free if name == "free" else None

    def _wanted_macros(self) -> list[str]:
        """Those that are wanted themselves, and those that take over a wanted name."""
        declarations = [d for d in self.header.declarations if d.own]
        declarations += [m for d in declarations if isinstance(d, model.Enum) for m in d.members]
        taken = {declaration.c_name for declaration in declarations} & self._unit.macros.keys()
        tags = {
            d.c_name
            for d in declarations
            if isinstance(d, model.TypeDeclaration) and " " in d.c_spelling
        }
        taken -= tags - self._unit.ordinary.keys()
        names = [
            name
            for name, entries in self._unit.macros.items()
            if (name in taken or any(self._scope.wants(name, entry.place) for entry in entries))
            and not self._macros.is_trivial(name)
        ]
        return probes.still_defined(self._unit, names)

    def _state_prototypes(self, notes: Sequence[Note]) -> None:
        """`int f();` says nothing about its parameters, but a note can."""
        functions = {f.c_name: f for f in self.header.functions() if not f.prototyped}
        stated = {name: note for name in functions if (note := last_for(notes, name, "signature"))}
        for name, cursor in self._calls.stated_types(stated).items():
            functions[name].signature = self._reader.types.of_function(cursor)
            stated[name].applied = True
        self._reader.finish()
        for name in functions.keys() - stated.keys():
            reason = (
                f"{name}() has no prototype, so it is bound with none; if it takes any, add the "
                f'note {name} = {{ signature = "RESULT (TYPE)" }}'
            )
            omission = model.Omission(functions[name].place, f"the parameters of {name}", reason)
            functions[name].lost_parts.append(omission)
