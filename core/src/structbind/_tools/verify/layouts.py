"""Comparing the layouts of declared types with the compiler's, member by member.

The walk is breadth first across all types, so the number of compiler runs follows the depth of
nesting and not the number of types.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

from structbind._layout import ctype as model
from structbind._layout.placement import fields_of, integer_of, measure
from structbind._tools.verify.header_text import IDENTIFIER
from structbind._tools.verify.kinds import KIND_NAMES, SIGN_NAMES, is_half_in_an_integer, kind_of
from structbind._tools.verify.preludes import Kind
from structbind._tools.verify.probes import Answer, Bitfield, Line, Mask, Prober, Question
from structbind._tools.verify.results import Findings
from structbind._tools.verify.type_names import Found

# Within a group one kind may stand for another: a handle is a pointer on one target and an
# integer on the next, and OpenCL's vectors are unions.
_WORDS = {Kind.INTEGER, Kind.ENUM, Kind.POINTER}
_AGGREGATES = {Kind.ARRAY, Kind.RECORD, Kind.OTHER, Kind.COMPLEX}


@dataclass(eq=False)
class _Part:
    """A registered type, or a field or element somewhere inside one."""

    findings: Findings
    path: str | None
    ctype: model.CType
    # Both count bytes from the start of the registered type.
    declared_offset: int = 0
    compiler_offset: int = 0
    compiler_size: int = 0
    alias: str = ""
    growing: bool = False

    def compare(self, what: str, declared: int | str | None, compiler: int | str | None) -> None:
        self.findings.compare(self.path, what, declared, compiler)


@dataclass(eq=False)
class _Field:
    part: _Part
    owner: _Part
    member: model.Member
    bit_offset: int
    hidden_macro: str | None

    def as_plain(self, *, sized: bool) -> Question:
        arguments = f"{self.owner.alias}, {self.member.c_name}"
        offset = f"__builtin_offsetof({arguments})"
        return Question("MEMBER", arguments, sized, offset, self.hidden_macro)

    def as_bitfield(self) -> Question:
        arguments = f"{self.owner.alias}, {self.member.c_name}"
        return Question("BITFIELD", arguments, sized=False, hidden_macro=self.hidden_macro)


class Layouts:
    """Collects types with `add`, then fills in their findings in `run`."""

    def __init__(self, prober: Prober) -> None:
        self._prober = prober
        self._target = prober.compiler.target
        self._named: dict[model.CType, str] = {}
        self._latest: dict[tuple[Findings, model.CType], str] = {}
        self._records: list[_Part] = []
        self._arrays: list[_Part] = []

    def add(self, findings: Findings, ctype: model.CType, found: Found, *, growing: bool) -> None:
        part = _Part(findings, None, ctype, growing=growing and ctype.kind == "struct")
        # `typedef int handler(void)` is only ever used through a pointer.
        if not (found.answer.kind is Kind.FUNCTION and ctype.kind == "function"):
            self._compare(part, found.answer, found.spelling)
            part.compare("alignment", measure(ctype, self._target)[1], found.answer.position)

    def run(self) -> None:
        while self._records or self._arrays:
            records, self._records = self._not_yet_compared(self._records), []
            self._compare_fields([f for record in records for f in self._fields_of(record)])
            arrays, self._arrays = self._arrays, []
            self._compare_elements(arrays)

    def _not_yet_compared(self, records: list[_Part]) -> list[_Part]:
        """Leave out a nested struct if its class has already been compared with the same C type.

        A registered struct is then reported only under its own name, and a chain of structs that
        each hold the one before twice costs one comparison for each link, not one for each leaf.
        """
        questions = {}
        for part in records:
            ctype = model.without_typedefs(part.ctype)
            seen = [self._named.get(ctype), self._latest.get((part.findings, ctype))]
            self._latest[part.findings, ctype] = part.alias
            if part.path is None:
                self._named[ctype] = part.alias
            elif any(seen):
                tests = (f"STRUCTBIND_SAME({part.alias}, {alias})" for alias in seen if alias)
                questions[part] = Question("TYPE", part.alias, position=" || ".join(tests))
        repeated = {part for part, same in self._prober.ask(questions).items() if same.position}
        return [part for part in records if part not in repeated]

    def _compare(
        self, part: _Part, answer: Answer, spelling: str, hidden: str | None = None
    ) -> None:
        """Compare a part as a whole, and queue what is inside it."""
        ctype = model.without_typedefs(part.ctype)
        _, size, kind, signed = answer
        part.compiler_size = size
        if not part.growing:
            part.compare("size", measure(ctype, self._target)[0], size)
        if _is_raw_storage(ctype):
            return
        declared = kind_of(ctype)
        if is_half_in_an_integer(ctype, kind, signed):
            return
        if declared is Kind.COMPLEX:
            # C++ has a class in its place, std::complex.
            if not (kind is Kind.RECORD and self._prober.compiler.is_cxx):
                part.compare("kind", KIND_NAMES[declared], KIND_NAMES[kind])
        elif not ({declared, kind} <= _WORDS or {declared, kind} <= _AGGREGATES):
            part.compare("kind", KIND_NAMES[declared], KIND_NAMES[kind])
        elif declared is Kind.INTEGER and kind is not Kind.POINTER:
            # gcc makes an enum of small values unsigned and MSVC signed; either reads them all.
            if not (ctype.kind == "enum" and kind is Kind.ENUM and size == 4):
                self._compare_signedness(part, signed)
        elif declared is Kind.RECORD and kind is Kind.RECORD:
            part.alias = self._prober.alias(spelling, hidden)
            self._records.append(part)
        elif isinstance(ctype, model.Array | model.Vector) and kind is not Kind.RECORD:
            part.alias = self._prober.alias(spelling, hidden)
            self._arrays.append(part)

    def _compare_signedness(self, part: _Part, signed: bool) -> None:
        declared = integer_of(part.ctype, self._target)[1]
        part.compare("signedness", SIGN_NAMES[declared], SIGN_NAMES[signed])

    def _compare_elements(self, arrays: list[_Part]) -> None:
        spellings = {array: f"__typeof__((*({array.alias} *)0)[0])" for array in arrays}
        answers = self._prober.ask(
            {array: Question("TYPE", text) for array, text in spellings.items()}
        )
        for array in arrays:
            ctype = model.without_typedefs(array.ctype)
            assert isinstance(ctype, model.Array | model.Vector)
            # No answer means a type without elements, such as a complex number.
            if array in answers:
                element = replace(array, path=f"{array.path or ''}[0]", ctype=ctype.element)
                self._compare(element, answers[array], spellings[array])

    def _fields_of(self, owner: _Part) -> list[_Field]:
        fields = []
        for member, bit in fields_of(owner.ctype, self._target):
            path = member.name if owner.path is None else f"{owner.path}.{member.name}"
            part = _Part(owner.findings, path, member.type, owner.declared_offset + bit // 8)
            hidden = member.c_name if member.c_name in self._prober.compiler.text.macros else None
            fields.append(_Field(part, owner, member, 8 * owner.declared_offset + bit, hidden))
        return fields

    def _compare_fields(self, fields: list[_Field]) -> None:
        named = [f for f in fields if IDENTIFIER.fullmatch(f.member.c_name)]
        plain, bitfields = self._classify(named)
        # A macro with a field's name was switched off for the first try, in case it is unrelated.
        # But st_mtime is a macro for st_mtim.tv_sec, so try again with the macro switched on.
        again = [f for f in named if f.hidden_macro and f not in plain and f not in bitfields]
        for f in again:
            f.hidden_macro = None
        more_plain, more_bitfields = self._classify(again)
        plain |= more_plain
        bitfields |= more_bitfields

        bits = self._prober.find_bits(
            {
                f: Bitfield(f.owner.alias, f.owner.compiler_size, f.member.c_name, f.hidden_macro)
                for f, answer in bitfields.items()
                if answer.kind in (Kind.INTEGER, Kind.ENUM)
            }
        )
        self._compare_byte_orders([f for f in fields if f in plain])
        for f in fields:
            if f in plain:
                self._compare_plain(f, plain[f])
            elif f in bitfields:
                self._compare_bits(f, bitfields[f], bits.get(f))
            elif not (f.owner.growing and f.part.declared_offset >= f.owner.compiler_size):
                f.part.compare("presence", f.member.c_name, None)

    def _compare_byte_orders(self, fields: list[_Field]) -> None:
        """gcc refuses to take the address of a number that it stores with its bytes reversed.

        The opposite is no mismatch: C has a plain integer for one that it keeps in network order.
        """
        if not self._prober.compiler.may_reverse_bytes:
            return
        native = self._prober.compiler.byte_order
        lines = {}
        for f in fields:
            ctype, place = model.without_typedefs(f.member.type), f.member.c_name
            while isinstance(ctype, model.Array):
                ctype, place = model.without_typedefs(ctype.element), f"{place}[0]"
            is_number = isinstance(ctype, model.Scalar | model.Enum)
            is_wide = is_number and measure(ctype, self._target)[0] > 1
            if is_wide and f.member.byte_order in (None, native):
                use = f"void @(void) {{ (void)&(({f.owner.alias} *)0)->{place}; }}"
                lines[f] = Line(use, f.hidden_macro)
        for f, messages in self._prober.complaints(lines).items():
            if "reverse storage order" in messages:
                f.part.compare("byte_order", native, "big" if native == "little" else "little")

    def _classify(self, fields: list[_Field]) -> tuple[dict[_Field, Answer], dict[_Field, Answer]]:
        """The fields that have an offset, and those that exist but must be found by their bits."""
        ask = self._prober.ask
        declared_plain = [f for f in fields if f.member.bits is None]
        plain = ask({f: f.as_plain(sized=True) for f in declared_plain})
        # A flexible array has an offset but no size.
        plain |= ask({f: f.as_plain(sized=False) for f in declared_plain if f not in plain})
        rest = [f for f in fields if f not in plain]
        return plain, ask({f: f.as_bitfield() for f in rest})

    def _compare_plain(self, f: _Field, answer: Answer) -> None:
        f.part.compiler_offset = f.owner.compiler_offset + answer.position
        f.part.compare("offset", f.part.declared_offset, f.part.compiler_offset)
        spelling = f"(({f.owner.alias} *)0)->{f.member.c_name}"
        self._compare(f.part, answer, spelling, f.hidden_macro)

    def _compare_bits(self, f: _Field, answer: Answer, mask: Mask | None) -> None:
        part, kind = f.part, answer.kind
        if f.member.bits is None and mask is None:
            # It has no offset and no bits: a static member, a method or an enumerator.
            part.compare("presence", f.member.c_name, None)
        elif kind not in (Kind.INTEGER, Kind.ENUM):
            part.compare("kind", KIND_NAMES[Kind.INTEGER], KIND_NAMES[kind])
        elif mask is None:
            part.findings.unplaced.append(str(part.path))
        else:
            self._compare_mask(f, mask)
        if f.member.bits is not None and kind in (Kind.INTEGER, Kind.ENUM):
            self._compare_signedness(part, answer.signed)

    def _compare_mask(self, f: _Field, mask: Mask) -> None:
        # Bits count from the top of each byte in a big-endian field, whatever the machine's order.
        order = f.member.byte_order or self._prober.compiler.byte_order
        span = mask.span("big" if order == "big" else "little")
        if span is None:
            f.part.compare("byte_order", order, "little" if order == "big" else "big")
        else:
            f.part.compare("bit_offset", f.bit_offset, 8 * f.owner.compiler_offset + span[0])
            f.part.compare("bit_width", f.member.bits, span[1])


def _is_raw_storage(ctype: model.CType) -> bool:
    """Text and raw bytes may stand for any member of their size."""
    if not isinstance(ctype, model.Array):
        return False
    element = ctype.element
    return isinstance(element, model.Scalar) and element.name in ("char", "unsigned char")
