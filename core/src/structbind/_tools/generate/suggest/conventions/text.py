"""Which pointers to characters are text, where the header hides that behind a typedef."""

from __future__ import annotations

import re
from collections.abc import Iterator

from structbind._tools.generate import model
from structbind._tools.generate.suggest.library import Finding, Library, is_const, is_text

_A_STRING = re.compile(r"char|str|text|utf8", re.IGNORECASE)
# A name such as `guchar` or `u_char` only abbreviates `unsigned char`, and is for any bytes.
_A_CHARACTER = re.compile(r"(?<![Uu])(?<![Uu]_)(?<![Uu]nsigned)Char8?$")


def typedefs(library: Library) -> Iterator[Finding]:
    for type_ in library.header.declarations:
        if not isinstance(type_, model.Typedef) or type_.text is not None:
            continue
        if is_text(type_) and _A_STRING.search(type_.c_name):
            yield Finding(type_, None, {"text": True}, "A typedef of text, named like a string.")


def characters(library: Library) -> Iterator[Finding]:
    evidence = "It points to a const type that the library calls its character."
    for function in library.functions:
        for slot in function.signature.slots:
            pointer = model.resolved(slot.type)
            if not isinstance(pointer, model.Pointer) or pointer.text or not is_const(pointer):
                continue
            unit = pointer.target
            is_narrow = model.scalar_name(unit) in model.CHARACTERS and not slot.contract.length
            if is_narrow and isinstance(unit, model.Typedef) and _A_CHARACTER.search(unit.c_name):
                yield Finding(function, slot, {"text": True}, evidence)
