"""Find the structs that are tables of functions, and make a function of each of their members."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase

from structbind._tools.generate import model
from structbind._tools.generate.notes import Note
from structbind._tools.generate.shaping.keys import Index

# These also fit a callback that C calls, so they do not show that a program calls the member.
_FOR_CALLBACKS_TOO = ("length", "text", "null")
_FOR_FUNCTIONS = ("name", "check", "release_gil")


def find_tables(
    declarations: Sequence[model.Declaration], index: Index, notes: Sequence[Note]
) -> list[model.Function]:
    """A table is what a function gives out, or what a note treats as one. Gives the members."""
    tables = dict.fromkeys([*_given_out(declarations), *_noted(index, notes)])
    for table in tables:
        for member in table.fields:
            signature = model.signature_of(member.type)
            if member.c_name and signature and not (signature.problem or table.imported):
                member.method = _method(table, member, signature)
    return [method for table in tables for method in table.methods]


def _given_out(declarations: Sequence[model.Declaration]) -> Iterator[model.Record]:
    """The structs, mostly of functions, to which some function returns a `const` pointer."""
    signatures = [d.signature for d in declarations if isinstance(d, model.Function)]
    for signature in signatures:
        pointer, record = (
            model.resolved(signature.result.type),
            model.pointee(signature.result.type),
        )
        if (
            isinstance(pointer, model.Pointer)
            and pointer.const
            and isinstance(record, model.Record)
        ):
            members = list(filter(None, (model.signature_of(f.type) for f in record.fields)))
            if 2 * len(members) > len(record.fields) and members[0] not in signatures:
                signatures += members
                yield record


def _noted(index: Index, notes: Sequence[Note]) -> Iterator[model.Record]:
    for note in notes:
        first, *rest = note.patterns
        is_about_a_call = len(rest) > 1 and note.option not in _FOR_CALLBACKS_TOO
        if not is_about_a_call and not (len(rest) == 1 and note.option in _FOR_FUNCTIONS):
            continue
        for record in map(model.resolved, index.types(first)):
            if isinstance(record, model.Record) and any(
                fnmatchcase(member.c_name, rest[0]) and model.signature_of(member.type)
                for member in record.fields
            ):
                yield record


def _method(table: model.Record, member: model.Field, declared: model.Signature) -> model.Function:
    """Members may share a typedef, so each gets its own slots, with the typedef's notes."""
    result, *parameters = (
        model.Slot(c_name=slot.c_name, type=slot.type)
        for slot in (declared.result, *declared.parameters)
    )

    def function(signature: model.Signature) -> model.Function:
        name, place = f"{table.title}.{member.c_name}", table.place
        return model.Function(
            c_name=name, signature=signature, place=place, own=table.own, order=table.order
        )

    method = function(model.Signature(parameters, result, declared.variadic))
    method.table, method.doc = table, member.doc
    passed: dict[model.Slot, model.Slot | int] = {}
    passed.update(zip(declared.parameters, parameters, strict=True))
    method.forwards = model.Forward(function(declared), passed, True)
    return method
