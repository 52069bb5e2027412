"""What the compiler check reports."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

Value = int | float | str | None
Subject = Literal["type", "constant", "function"]


@dataclass(frozen=True)
class Mismatch:
    """One thing on which a declaration and the compiler disagree.

    `field` is a path of Python names such as "header.flags", "rows[0]" or "compare.return", or
    None for the declaration as a whole. `property` is "size", "alignment", "offset",
    "bit_offset", "bit_width", "kind", "byte_order", "signedness", "presence", "value", "type" or
    "parameter_count". Offsets count from the start of the checked type.
    """

    field: str | None
    property: str
    declared: Value
    compiler: Value

    def __str__(self) -> str:
        if self.property == "presence":
            return f"{self.field}: the C type has no member {self.declared!r}"
        where = "" if self.field is None else f"{self.field}: "
        declared, compiler = (self._shown(value) for value in (self.declared, self.compiler))
        what = self.property.replace("_", " ")
        return f"{where}{what} is declared as {declared}, but the compiler says {compiler}"

    def _shown(self, value: Value) -> str:
        if self.property == "value":
            return repr(value)
        return "none" if value is None else str(value)


@dataclass(frozen=True)
class Check:
    """The verdict on one type, constant or function.

    A failed check has mismatches, or else a `reason`. An unchecked one always has a reason.
    """

    name: str
    status: Literal["passed", "failed", "unchecked"]
    reason: str | None = None
    mismatches: tuple[Mismatch, ...] = ()
    subject: Subject = "type"


@dataclass(eq=False)
class Findings:
    """What the comparisons have learnt so far about one declaration.

    `unplaced` names the bitfields that were not found, and `obstacle` is any other reason why a
    part could not be compared. `is_absent` says that this reason is that the headers lack the name.
    """

    mismatches: list[Mismatch] = field(default_factory=list)
    unplaced: list[str] = field(default_factory=list)
    obstacle: str | None = None
    is_absent: bool = False

    def compare(self, path: str | None, what: str, declared: Value, compiler: Value) -> None:
        if declared != compiler:
            self.mismatches.append(Mismatch(path, what, declared, compiler))
