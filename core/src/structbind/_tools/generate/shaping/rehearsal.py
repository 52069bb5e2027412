"""Run each declaration as it will be written, and leave out any that differs from libclang's."""

from __future__ import annotations

import builtins
import contextlib
import enum
import math
import sys
import types
import typing
from collections.abc import Callable, Iterator
from typing import Any

import structbind as sb
from structbind import generated
from structbind._tools.generate import model, references
from structbind._tools.generate.progress import Progress
from structbind._tools.generate.shaping import naming
from structbind._tools.generate.shaping.layouts import differences
from structbind._tools.generate.writing import statements
from structbind._tools.generate.writing.markers import Unwritable
from structbind._tools.generate.writing.spelling import Speller

_PACKS = (16, 8, 4, 2, 1)
# What structbind, enum and the compiler of Python raise for a declaration that they refuse.
_REFUSALS = (Unwritable, TypeError, ValueError, OverflowError, SyntaxError, RecursionError)


@contextlib.contextmanager
def rehearsed(header: model.Header, progress: Progress) -> Iterator[types.ModuleType]:
    """Gives a module with the declarations, none of which can be called."""
    # Names in quotes are looked up through sys.modules.
    module = types.ModuleType(f"_structbind_draft_{id(header)}")
    sys.modules[module.__name__] = module
    try:
        draft = _Draft(vars(module))
        exec("\n".join(statements.plugin_imports(header.declarations)), vars(module))
        for declaration in progress.over("checking layouts", header.declarations):
            draft.add(declaration)
        yield module
    finally:
        del sys.modules[module.__name__]


class _Draft:
    def __init__(self, namespace: dict[str, Any]) -> None:
        namespace.update(sb=sb, builtins=builtins, enum=enum, math=math, _runtime=generated)
        namespace.update(Annotated=typing.Annotated, TYPE_CHECKING=False)
        namespace.update(_Any=Any, _Callable=Callable)
        # They are never opened, since nothing is called.
        namespace[naming.LIBRARY] = namespace[naming.SHIM] = sb.Library("draft")
        namespace[naming.API] = types.SimpleNamespace(Error=sb.CallError)
        self._namespace = namespace
        self._defined: set[model.Declaration] = set()
        self._reported: set[model.Signature] = set()

    def add(self, declaration: model.Declaration) -> None:
        if not declaration.problem and not isinstance(declaration, model.Constant):
            declaration.lost_parts += self._check_function_pointers(declaration, evaluate=False)
            if isinstance(declaration, model.Record):
                declaration.lost_parts += _raw_members(declaration)
            if self._attempt(declaration):
                self._repair(declaration)
        if declaration.problem and isinstance(declaration, model.Record):
            self._run(declaration)
        self._defined.add(declaration)

    def _repair(self, declaration: model.Declaration) -> None:
        """Find a pragma's packing, and give up the signatures and contracts that are refused."""
        with _without_contracts(declaration):
            declaration.lost_parts += self._check_function_pointers(declaration, evaluate=True)
            declaration.problem = self._attempt(declaration)
            if declaration.problem and isinstance(declaration, model.Record):
                self._find_packing(declaration)
        if declaration.problem or not self._attempt(declaration):
            return
        stated = {slot: slot.contract for slot in _with_contracts(declaration)}
        for slot in stated:
            slot.contract = model.NO_CONTRACT
        # What keeps an argument may be an owned result, so that goes first.
        for slot, contract in sorted(stated.items(), key=lambda item: bool(item[1].kept)):
            slot.contract = contract
            if problem := self._attempt(declaration):
                if contract.note:
                    raise contract.note.error(problem)
                slot.contract = model.NO_CONTRACT
                if not contract.guessed:
                    name = f"an attribute of {declaration.title}.{slot.c_name}"
                    declaration.lost_parts.append(model.Omission(declaration.place, name, problem))
        self._run(declaration)

    def _check_function_pointers(
        self, declaration: model.Declaration, *, evaluate: bool
    ) -> Iterator[model.Omission]:
        """One that cannot be called is still a pointer, and what holds it can stay."""
        for signature in references.signatures_in(declaration):
            if signature in self._reported:
                continue
            try:
                spelled = Speller(self._defined).function(signature)
                if evaluate:
                    sb.sizeof(eval(str(spelled), self._namespace))
            except _REFUSALS as error:
                signature.problem = str(error)
                self._reported.add(signature)
                name = f"a function pointer's signature in {declaration.title}"
                yield model.Omission(declaration.place, name, f"{error}; it is an sb.VoidPtr")
        for member in declaration.fields if isinstance(declaration, model.Record) else ():
            if (declared := model.signature_of(member.type)) and declared.problem:
                member.method = None

    def _find_packing(self, record: model.Record) -> None:
        """libclang hides the pragma's value. Where it matters, it is mostly the alignment."""
        if not record.under_pragma or not record.layout:
            return
        problem, record.problem = record.problem, None
        for pack in sorted(_PACKS, key=record.layout.alignment.__ne__):
            record.pack = pack
            if not self._attempt(record):
                return
        record.problem = problem

    def _attempt(self, declaration: model.Declaration) -> str | None:
        """Run the declaration, and say what is wrong with it."""
        try:
            self._run(declaration)
            if isinstance(declaration, model.TypeDeclaration) and _has_own_layout(declaration):
                declared = eval(str(statements.registered(declaration, "")), self._namespace)
                return next(differences(declaration, sb.layout(declared)), None)
        except _REFUSALS as error:
            return str(error)
        return None

    def _run(self, declaration: model.Declaration) -> None:
        blocks = statements.of(declaration, self._defined)
        if isinstance(declaration, model.Enum) and not declaration.stand_in:
            # The other statements only repeat its members, which no declaration refers to.
            del blocks[1:]
        source = "\n".join(line for block in blocks for line in block)
        exec(compile(source, "<draft>", "exec", dont_inherit=True), self._namespace)


def _with_contracts(declaration: model.Declaration) -> Iterator[model.Slot]:
    return (
        slot for slot in references.slots_of(declaration) if slot.contract is not model.NO_CONTRACT
    )


@contextlib.contextmanager
def _without_contracts(declaration: model.Declaration) -> Iterator[None]:
    stated = {slot: slot.contract for slot in _with_contracts(declaration)}
    for slot in stated:
        slot.contract = model.NO_CONTRACT
    yield
    for slot, contract in stated.items():
        slot.contract = contract


def _raw_members(record: model.Record) -> Iterator[model.Omission]:
    for member in record.fields:
        held = model.innermost(member.type)
        if isinstance(held, model.RawBytes):
            name = f"the type of {record.title}.{member.c_name}"
            reason = f"structbind has no type for {held.spelling}; it is {held.size} raw bytes"
            yield model.Omission(record.place, name, reason)
            record.holds_raw_bytes = True
        elif isinstance(held, model.Record) and held.holds_raw_bytes:
            record.holds_raw_bytes = True


def _has_own_layout(declaration: model.TypeDeclaration) -> bool:
    target = model.resolved(declaration)
    return not declaration.imported and not (isinstance(target, model.Record) and target.opaque)
