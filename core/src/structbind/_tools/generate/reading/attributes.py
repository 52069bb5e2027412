"""Read the attributes that change a layout, which libclang shows only in part."""

from __future__ import annotations

import re
from collections.abc import Iterable

from clang.cindex import Cursor

from structbind._tools.generate.model import Alignment
from structbind._tools.generate.reading import libclang
from structbind._tools.generate.reading.libclang import CursorKind, kind

# clang would drop `scalar_storage_order` without a word, refuse the arguments of `malloc`, and
# refuse `counted_by` on a pointer.
FLAGS = (
    '-Dscalar_storage_order(order)=annotate("byte order " order)',
    "-D__scalar_storage_order__=scalar_storage_order",
    "-D__malloc__(...)=__malloc__",
    '-Dcounted_by(member)=annotate("counted by " #member)',
    "-D__counted_by__=counted_by",
)

_BYTE_ORDER = re.compile(r"byte order (big|little)-endian")
_ALIGNED = re.compile(r"(?:\(\(|gnu::)_*aligned_*\b|\b_?[Aa]lignas(?=\()")
_LARGEST = "__alignof__(struct __attribute__((aligned)) { char c; })"


def is_packed(children: Iterable[Cursor]) -> bool:
    return any(kind(child) == CursorKind.PACKED for child in children)


def is_under_pragma(children: Iterable[Cursor]) -> bool:
    """`#pragma pack` leaves an attribute that has no place in the source and hides its value."""
    return any(kind(c) == CursorKind.OTHER_ATTRIBUTE and not c.location.file for c in children)


def byte_order(children: Iterable[Cursor]) -> str | None:
    notes = (child.spelling for child in children if kind(child) == CursorKind.ANNOTATION)
    return next((found[1] for note in notes if (found := _BYTE_ORDER.fullmatch(note))), None)


def counted_by(member: Cursor) -> str | None:
    """The name of the member that holds this one's length."""
    notes = (a.spelling for a in libclang.attributes(member) if kind(a) == CursorKind.ANNOTATION)
    return next((n.removeprefix("counted by ") for n in notes if n.startswith("counted by ")), None)


def is_transparent(record: Cursor) -> bool:
    """Whether a parameter of this union is passed as one of its members."""
    return bool(libclang.attributes(record)) and "transparent_union" in libclang.printed(record)


def has_fixed_type(enum: Cursor) -> bool:
    """Whether an enum states its integer type, after a colon or with the `mode` attribute."""
    return bool(re.search(r" : |\(\(mode\(", libclang.printed(enum).partition("{")[0]))


def alignment(declaration: Cursor) -> Alignment | None:
    """The arguments of `aligned` and `_Alignas`, as C expressions for the compiler to evaluate."""
    if not any(kind(a) == CursorKind.ALIGNED for a in libclang.attributes(declaration)):
        return None
    text = libclang.printed(declaration)
    return Alignment([_argument(text[found.end() :]) for found in _ALIGNED.finditer(text)])


def _argument(text: str) -> str:
    depth = 0
    for position, character in enumerate(text if text.startswith("(") else ""):
        depth += {"(": 1, ")": -1}.get(character, 0)
        if depth == 0:
            # _Alignas takes a type as well as a number.
            return f"__alignof__(struct {{ _Alignas{text[: position + 1]} char c; }})"
    return _LARGEST
