"""Which pointers may be NULL, by their comments."""

from __future__ import annotations

import re
from collections.abc import Iterator

from structbind._tools.generate import model
from structbind._tools.generate.api import roles
from structbind._tools.generate.suggest import documentation
from structbind._tools.generate.suggest.library import Finding, Library

_NULL = r"[`%#]?NULL\b"
_ALLOWED = re.compile(
    rf"\b(?:[Mm]ay|[Cc]an) be {_NULL}|\bor {_NULL}|{_NULL}`? (?:for|to use|to get)\b"
    rf"|\b(?:[Ii]f|[Pp]ass) (?:this (?:parameter )?is )?(?:non-|not )?{_NULL}"
    r"|\((?:nullable|allow-none)\)|^[Oo]ptional\b"
)
_REFUSED = re.compile(rf"(?:must|cannot|may|should|never)(?: not)?(?<!may) be (?:non-)?{_NULL}")
_ONLY_ON_FAILURE = re.compile(rf"{_NULL}`? (?:on|upon|in case of|if an?) (?:fail|error)")


def nullable(library: Library) -> Iterator[Finding]:
    for function in library.functions:
        supplied = roles.user_data(function.signature.parameters).values()
        for slot in function.signature.slots:
            contract, said = slot.contract, documentation.about(function, slot).text
            if not model.pointee(slot.type) or contract.null is not None or slot in supplied:
                continue
            if contract.out or _REFUSED.search(said) or _ONLY_ON_FAILURE.search(said):
                continue
            if _ALLOWED.search(said):
                yield Finding(function, slot, {"null": True}, "Its comment allows NULL.")
