"""Run each declaration as it will be written, and leave out any that differs from libclang's."""

from __future__ import annotations

import builtins
import enum
import math
import sys
import types
from collections.abc import Iterator
from typing import Annotated, Any

import structbind as sb
from structbind._tools.generate import model, render
from structbind._tools.generate.naming import LIBRARY
from structbind._tools.generate.progress import Progress
from structbind._tools.generate.spelling import Speller, Unwritable

_PACKS = (16, 8, 4, 2, 1)
# What structbind, enum and the compiler of Python raise for a declaration that they refuse.
_REFUSALS = (Unwritable, TypeError, ValueError, OverflowError, SyntaxError, RecursionError)


def check(header: model.Header, progress: Progress) -> None:
    # Names in quotes are looked up through sys.modules.
    module = types.ModuleType(f"_structbind_draft_{id(header)}")
    sys.modules[module.__name__] = module
    try:
        draft = _Draft(vars(module), header.notes)
        for declaration in progress.over("checking layouts", header.declarations):
            if not declaration.problem:
                draft.add(declaration)
    finally:
        del sys.modules[module.__name__]


class _Draft:
    def __init__(self, namespace: dict[str, Any], notes: list[model.Omission]) -> None:
        namespace.update(sb=sb, builtins=builtins, enum=enum, math=math)
        namespace.update(Annotated=Annotated, TYPE_CHECKING=False)
        # It is never opened, since nothing is called.
        namespace[LIBRARY] = sb.Library("draft")
        self._namespace = namespace
        self._notes = notes
        self._defined: set[model.Declaration] = set()

    def add(self, declaration: model.Declaration) -> None:
        lost = list(self._check_function_pointers(declaration))
        if isinstance(declaration, model.Record):
            lost += _raw_members(declaration)
            self._add_record(declaration)
        else:
            declaration.problem = self._attempt(declaration)
        if not declaration.problem:
            self._notes += lost
        self._defined.add(declaration)

    def _check_function_pointers(self, declaration: model.Declaration) -> Iterator[model.Omission]:
        """One that cannot be called is still a pointer, and what holds it can stay."""
        for type_ in model.types_of(declaration):
            for part, _ in model.walk(type_):
                if not isinstance(part, model.Signature):
                    continue
                try:
                    sb.sizeof(eval(str(Speller(self._defined).function(part)), self._namespace))
                except _REFUSALS as error:
                    part.problem = str(error)
                    name = f"a function pointer's signature in {declaration.title}"
                    yield model.Omission(declaration.place, name, f"{error}; it is an sb.VoidPtr")

    def _add_record(self, record: model.Record) -> None:
        problem = self._attempt(record)
        if problem and record.under_pragma and record.layout:
            # libclang hides the pragma's value. Where it matters, it is mostly the alignment.
            for pack in sorted(_PACKS, key=record.layout.alignment.__ne__):
                record.pack = pack
                if not self._attempt(record):
                    return
        if problem:
            record.problem = problem
            self._run(record)

    def _attempt(self, declaration: model.Declaration) -> str | None:
        """Run the declaration, and say what is wrong with it."""
        try:
            self._run(declaration)
            if isinstance(declaration, model.TypeDeclaration) and _has_layout(declaration):
                declared = eval(str(render.registered(declaration, "")), self._namespace)
                return next(_differences(declaration, sb.layout(declared)), None)
        except _REFUSALS as error:
            return str(error)
        return None

    def _run(self, declaration: model.Declaration) -> None:
        blocks = render.statements(declaration, self._defined)
        source = "\n".join(line for block in blocks for line in block)
        exec(compile(source, "<draft>", "exec", dont_inherit=True), self._namespace)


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


def _has_layout(declaration: model.TypeDeclaration) -> bool:
    target = model.resolved(declaration)
    return not (isinstance(target, model.Record) and target.opaque)


def _differences(declaration: model.TypeDeclaration, layout: sb.Layout) -> Iterator[str]:
    if declaration.layout is None:
        if not isinstance(model.resolved(declaration), model.Signature):
            yield "it has no size"
        return
    yield from _compare("its size", layout.size, declaration.layout.size)
    yield from _compare("its alignment", layout.alignment, declaration.layout.alignment)
    if not isinstance(declaration, model.Record):
        return
    for (member, bit), field in zip(_placed(declaration, 0), layout.fields, strict=True):
        if member.bits is None:
            yield from _compare(f"the offset of {member.c_name}", field.offset, bit // 8)
            yield from _compare(f"the size of {member.c_name}", field.size, member.size)
        else:
            yield from _compare(f"the bit offset of {member.c_name}", field.bit_offset, bit)
            yield from _compare(f"the width of {member.c_name}", field.bit_width, member.bits)


def _compare(what: str, declared: int | None, compiler: int) -> Iterator[str]:
    if declared != compiler:
        yield f"{what} would be {declared}, but the compiler says {compiler}"


def _placed(record: model.Record, start: int) -> Iterator[tuple[model.Field, int]]:
    for member in record.fields:
        if member.c_name:
            yield member, start + member.bit_offset
        elif isinstance(member.type, model.Record):
            yield from _placed(member.type, start + member.bit_offset)
