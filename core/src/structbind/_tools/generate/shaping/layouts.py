"""Compare a layout that structbind computes with libclang's."""

from __future__ import annotations

from collections.abc import Iterator

import structbind as sb
from structbind._tools.generate import model


def differences(declaration: model.TypeDeclaration, layout: sb.Layout) -> Iterator[str]:
    if declaration.layout is None:
        if not isinstance(model.resolved(declaration), model.Signature):
            yield "it has no size"
        return
    yield from _compare("its size", layout.size, declaration.layout.size)
    yield from _compare("its alignment", layout.alignment, declaration.layout.alignment)
    if not isinstance(declaration, model.Record) or not layout.fields:
        return
    placed = list(declaration.placed_fields())
    names = [field.c_name for field in layout.fields]
    if names != (expected := [member.c_name for member, _ in placed]):
        yield from _compare("its members", ", ".join(names), ", ".join(expected))
        return
    for (member, bit), field in zip(placed, layout.fields, strict=True):
        if member.bits is None:
            yield from _compare(f"the offset of {member.c_name}", field.offset, bit // 8)
            yield from _compare(f"the size of {member.c_name}", field.size, member.size)
        else:
            yield from _compare(f"the bit offset of {member.c_name}", field.bit_offset, bit)
            yield from _compare(f"the width of {member.c_name}", field.bit_width, member.bits)


def _compare(what: str, declared: object, compiler: object) -> Iterator[str]:
    if declared != compiler:
        yield f"{what} would be {declared}, but the compiler says {compiler}"
