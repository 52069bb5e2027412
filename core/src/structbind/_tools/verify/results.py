"""What the compiler check reports."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True)
class Mismatch:
    """One thing on which a declaration and the compiler disagree.

    `field` is a path of Python names such as "header.flags" or "rows[0]", or None for the type
    as a whole. `property` is "size", "alignment", "offset", "bit_offset", "bit_width", "kind",
    "byte_order", "signedness" or "presence". Offsets count from the start of the checked type.
    """

    field: str | None
    property: str
    declared: int | str | None
    compiler: int | str | None

    def __str__(self) -> str:
        if self.property == "presence":
            return f"{self.field}: the C type has no member {self.declared!r}"
        where = "" if self.field is None else f"{self.field}: "
        declared, compiler = ("none" if v is None else v for v in (self.declared, self.compiler))
        what = self.property.replace("_", " ")
        return f"{where}{what} is declared as {declared}, but the compiler says {compiler}"


@dataclass(frozen=True)
class Check:
    """The verdict on one type.

    A failed check has mismatches, or else a `reason`. An unchecked one always has a reason.
    """

    name: str
    status: Literal["passed", "failed", "unchecked"]
    reason: str | None = None
    mismatches: tuple[Mismatch, ...] = ()
