"""What a declaration refers to: its types, their parts, and other declarations."""

from __future__ import annotations

import enum
from collections.abc import Iterator

from structbind._tools.generate import model


def types_of(declaration: model.Declaration) -> list[model.Type]:
    """The types that a declaration is written with."""
    match declaration:
        case model.Record():
            return [] if declaration.imported else [member.type for member in declaration.fields]
        case model.Typedef():
            return [declaration.target]
        case model.Function():
            return [slot.type for slot in declaration.signature.slots]
        case model.Variable():
            return [declaration.pointer]
        case model.PointerConstant():
            return [declaration.type]
    return []


def signatures_in(declaration: model.Declaration) -> Iterator[model.Signature]:
    """The function types that a declaration spells out."""
    for type_ in types_of(declaration):
        yield from (part for part, _ in walk(type_) if isinstance(part, model.Signature))


def functions_of(declaration: model.Declaration) -> list[model.Function]:
    """A function itself, or the members of a table."""
    if isinstance(declaration, model.Record) and not declaration.imported:
        return declaration.methods
    return [declaration] if isinstance(declaration, model.Function) else []


def slots_of(declaration: model.Declaration) -> Iterator[model.Slot]:
    """Its members or parameters, and the parameters of the function types that it spells out."""
    if isinstance(declaration, model.Record):
        yield from declaration.fields
    for function in functions_of(declaration):
        yield from function.signature.slots
    for signature in signatures_in(declaration):
        yield from signature.slots


class Use(enum.Enum):
    """How a declaration uses a type, which says whether that must be written first."""

    HELD = enum.auto()
    PASSED = enum.auto()
    POINTED_AT = enum.auto()


def walk(type_: model.Type, use: Use = Use.HELD) -> Iterator[tuple[model.Type, Use]]:
    """A type's parts, innermost first."""
    match type_:
        case model.Pointer(target):
            may_follow = isinstance(target, model.Record | model.Typedef) and not isinstance(
                model.resolved(target), model.Signature | model.Enum
            )
            yield from walk(target, Use.POINTED_AT if may_follow else use)
        case model.Array(element) | model.Vector(element):
            yield from walk(element, use)
        case model.Signature():
            for slot in type_.slots:
                yield from walk(slot.type, Use.PASSED)
    yield type_, use


def needs(declaration: model.Declaration) -> Iterator[tuple[model.Declaration, Use]]:
    """The declarations that one refers to, unless it is left out.

    Without a library, a plugin is wanted for its types, those of the functions included.
    """
    if declaration.problem not in (None, model.NO_LIBRARY):
        return
    if isinstance(declaration, model.Synonym):
        yield declaration.target, Use.HELD
    for function in functions_of(declaration):
        yield from ((other, Use.HELD) for other in _named_by_contracts(function))
    for type_ in types_of(declaration):
        for part, use in walk(type_):
            if isinstance(part, model.TypeDeclaration):
                yield part, use


def _named_by_contracts(function: model.Function) -> Iterator[model.Declaration]:
    if function.loader:
        yield function.loader
    for slot in function.signature.slots:
        if (contract := slot.contract) is model.NO_CONTRACT:
            continue
        for helper in contract.helpers():
            table = helper.table if isinstance(helper, model.Function) else None
            if table is None or table is not function.table:
                yield table or helper
        if contract.parent:
            yield contract.parent
        if isinstance(contract.default, model.PointerConstant):
            yield contract.default
        elif isinstance(contract.default, model.SizeOf):
            yield contract.default.struct
