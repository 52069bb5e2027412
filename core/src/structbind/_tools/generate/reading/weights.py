"""Find the types that are too large when spelt out, before anything walks through them.

libclang visits every nested member to give one offset. In a chain of types that each hold the one
before twice, that doubles with each link.
"""

from __future__ import annotations

from structbind._tools.generate import model, references

MAX_PARTS = 50_000


class Weights:
    def __init__(self) -> None:
        self._parts: dict[model.TypeDeclaration, int] = {}

    def check(self, declaration: model.TypeDeclaration) -> None:
        if self._count(declaration) > MAX_PARTS:
            declaration.too_large = True
            declaration.problem = f"with its nested types spelt out, it has over {MAX_PARTS} parts"

    def _count(self, start: model.TypeDeclaration) -> int:
        # A stack of our own, since a chain may have thousands of links.
        stack, entered = [start], set()
        while stack:
            current = stack[-1]
            if current in self._parts:
                stack.pop()
            elif current in entered:
                inner = sum(self._parts.get(part, 0) for part in _spelt_out_in(current))
                self._parts[current] = min(len(references.types_of(current)) + inner, MAX_PARTS + 1)
            else:
                entered.add(current)
                stack += (part for part in _spelt_out_in(current) if part not in entered)
        return self._parts[start]


def _spelt_out_in(declaration: model.TypeDeclaration) -> list[model.TypeDeclaration]:
    """A struct that is pointed at or passed is only named."""
    return [
        part
        for type_ in references.types_of(declaration)
        for part, use in references.walk(type_)
        if isinstance(part, model.Typedef)
        or (isinstance(part, model.Record) and use == references.Use.HELD)
    ]
