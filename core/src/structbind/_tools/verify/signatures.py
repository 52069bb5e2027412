"""Comparing the signatures of functions and of function pointers with the compiler's.

Each round takes one level of all signatures at once: parameters and results first, then what they
point to, then the signatures of the callbacks among them.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from structbind._codecs.codec import Codec
from structbind._layout import ctype as model
from structbind._layout.placement import integer_of, measure
from structbind._layout.report import fields_of
from structbind._tools.verify.declared import (
    Prototype,
    field_types,
    prototype_of,
    target_of,
    with_bases,
)
from structbind._tools.verify.header_text import IDENTIFIER
from structbind._tools.verify.kinds import KIND_NAMES, SIGN_NAMES, is_half_in_an_integer, kind_of
from structbind._tools.verify.preludes import Kind
from structbind._tools.verify.printed_types import PrintedSignature, signatures_of
from structbind._tools.verify.probes import Answer, Prober, Question
from structbind._tools.verify.results import Findings

# The compiler prints every typedef spelt out, which doubles with each level of callbacks that take
# two of the level before.
_MAX_PARTS = 5000


@dataclass(eq=False)
class _Function:
    """A function pointer's declared type, and a C expression for it."""

    findings: Findings
    path: str | None
    codec: Codec
    expression: str
    must_exist: bool = False


@dataclass(eq=False)
class _Slot:
    """A parameter or a result, or what one of them points to through `depth` pointers.

    `printed` is the C type of the parameter or result itself. A `codec` of None is void.
    """

    findings: Findings
    path: str
    codec: Codec | None
    printed: str
    depth: int = 0

    @property
    def c_type(self) -> str:
        return self.c_type_at(self.depth)

    def c_type_at(self, depth: int) -> str:
        itself = f"__typeof__({self.printed})"
        return f"__typeof__({'*' * depth}({itself})0)" if depth else itself

    def compare(self, what: str, declared: int | str, compiler: int | str) -> None:
        self.findings.compare(self.path + "[0]" * self.depth, what, declared, compiler)


class Signatures:
    """Collects functions and types, then fills in their findings in `run`.

    `spellings` gives the ways in which C may spell each registered type.
    """

    def __init__(self, prober: Prober, spellings: Mapping[model.CType, Sequence[str]]) -> None:
        self._prober = prober
        self._target = prober.compiler.target
        self._spellings = spellings
        self._functions: list[_Function] = []
        self._queued: set[tuple[Findings, int, str]] = set()
        self._parts: dict[int, int] = {}

    def add_function(self, findings: Findings, name: str, codec: Codec) -> None:
        self._queue(_Function(findings, None, codec, name, must_exist=True))

    def add_type(self, findings: Findings, spelling: str, codec: Codec) -> None:
        """Queue a function pointer type, or the function pointers among a struct's fields."""
        self._queue(_Function(findings, None, codec, f"*(__typeof__({spelling}) *)0"))
        fields = field_types(codec)
        for member, _ in fields_of(codec.ctype, self._target):
            if member.name in fields and IDENTIFIER.fullmatch(member.c_name):
                expression = f"((__typeof__({spelling}) *)0)->{member.c_name}"
                self._queue(_Function(findings, member.name, fields[member.name], expression))

    def run(self) -> None:
        while self._functions:
            functions, self._functions = self._functions, []
            printed = signatures_of(self._prober, (each.expression for each in functions))
            slots = []
            for function in functions:
                if function.expression in printed:
                    slots += self._pair(function, printed[function.expression])
                elif function.must_exist:
                    function.findings.obstacle = "the headers declare no function of that name"
            while slots:
                slots = self._compare(slots)

    def _queue(self, function: _Function) -> None:
        key = function.findings, id(function.codec), function.expression
        if prototype_of(function.codec) is None or key in self._queued:
            return
        self._queued.add(key)
        if self._count_parts(function.codec) > _MAX_PARTS:
            function.findings.obstacle = f"spelt out, a signature has over {_MAX_PARTS} parts"
        else:
            self._functions.append(function)

    def _count_parts(self, codec: Codec | None) -> int:
        while codec is not None and (target := target_of(codec)) is not None:
            codec = target
        if codec is None or (prototype := prototype_of(codec)) is None:
            return 1
        if id(codec) not in self._parts:
            parts = (*prototype.parameters.values(), prototype.result)
            self._parts[id(codec)] = sum(map(self._count_parts, parts))
        return self._parts[id(codec)]

    def _pair(self, function: _Function, printed: PrintedSignature) -> list[_Slot]:
        """Compare the number of parameters, and set each beside its C type."""
        declared = prototype_of(function.codec)
        assert declared is not None
        pairs: list[tuple[str, Codec | None, str]] = []
        if printed.parameters is not None and self._counts_agree(function, declared, printed):
            both = zip(declared.parameters.items(), printed.parameters, strict=False)
            pairs += [(name, codec, text) for (name, codec), text in both]
        pairs.append(("return", declared.result, printed.result))
        prefix = "" if function.path is None else f"{function.path}."
        return [
            _Slot(function.findings, prefix + name, codec, text)
            for name, codec, text in pairs
            # A va_list is a pointer on one target and a struct on the next.
            if not ("va_list" in text and "(" not in text)
        ]

    def _counts_agree(
        self, function: _Function, declared: Prototype, printed: PrintedSignature
    ) -> bool:
        ours, theirs = len(declared.parameters), len(printed.parameters or ())
        if printed.variadic and ours >= theirs:
            # A declaration may give the types of the variadic arguments that it passes. Apple's
            # arm64 alone passes those in another way than fixed ones.
            if ours == theirs or self._target.name != "aarch64-macos":
                return True
        elif ours == theirs and not declared.variadic:
            return True
        counts = [
            f"{count} or more" if variadic else count
            for count, variadic in ((ours, declared.variadic), (theirs, printed.variadic))
        ]
        function.findings.compare(function.path, "parameter_count", *counts)
        return False

    def _compare(self, slots: list[_Slot]) -> list[_Slot]:
        """Compare each slot as a whole, and give what the pointers among them point to."""
        c_types = list(dict.fromkeys(slot.c_type for slot in slots))
        void = self._prober.same_types([(c_type, "void") for c_type in c_types])
        # A struct that is only declared has no size, and so gets no answer.
        answers = self._prober.ask(
            {each: Question("TYPE", each) for each in c_types if not void.get((each, "void"))}
        )
        targets: list[_Slot] = []
        records: list[_Slot] = []
        handles: list[_Slot] = []
        for slot in slots:
            answer = answers.get(slot.c_type)
            if void.get((slot.c_type, "void")):
                if slot.codec is not None and slot.depth == 0:
                    slot.compare("kind", _kind_name(slot.codec), "void")
            elif slot.codec is None:
                slot.compare("kind", "void", KIND_NAMES[answer.kind] if answer else slot.printed)
            elif answer is None:
                self._without_answer(slot, records)
            elif kind_of(slot.codec.ctype) is Kind.INTEGER and answer.kind is Kind.POINTER:
                slot.compare("size", measure(slot.codec.ctype, self._target)[0], answer.size)
                handles.append(slot)
            elif self._kinds_agree(slot, slot.codec, answer):
                if answer.kind is Kind.RECORD:
                    records.append(slot)
                elif answer.kind is Kind.POINTER:
                    expression = f"*({slot.c_type} *)0"
                    self._queue(_Function(slot.findings, slot.path, slot.codec, expression))
                    if (target := target_of(slot.codec)) is not None:
                        targets.append(replace(slot, codec=target, depth=slot.depth + 1))
        self._compare_names(records)
        self._compare_handles(handles)
        return targets

    def _without_answer(self, slot: _Slot, records: list[_Slot]) -> None:
        assert slot.codec is not None
        kind = kind_of(slot.codec.ctype)
        if slot.depth:
            if kind is Kind.RECORD:
                records.append(slot)
        elif kind is not Kind.POINTER or "*" not in slot.printed:
            slot.findings.obstacle = f"the compiler would not measure the type of {slot.path}"

    def _kinds_agree(self, slot: _Slot, codec: Codec, answer: Answer) -> bool:
        """Compare kind, size and signedness. False if there is nothing more to compare."""
        ctype = model.without_typedefs(codec.ctype)
        declared = kind_of(ctype)
        kind = Kind.INTEGER if answer.kind is Kind.ENUM else answer.kind
        if slot.depth and ({declared, kind} & {Kind.ARRAY, Kind.OTHER} or ctype.kind == "opaque"):
            # A pointer to an array or a vector is also one to its first element, and an opaque
            # class may stand for a type of any kind.
            return kind is Kind.RECORD and declared is Kind.RECORD
        holds_a_pointer = kind is Kind.RECORD and answer.size == self._target.pointer_size
        if declared is Kind.POINTER and holds_a_pointer and slot.depth == 0:
            # A transparent union, as in glibc's `connect`, is passed as the pointer in it.
            return False
        if declared is not kind and not is_half_in_an_integer(ctype, kind, answer.signed):
            slot.compare("kind", KIND_NAMES[declared], KIND_NAMES[kind])
            return False
        if declared is Kind.RECORD and (slot.depth or self._spellings_of(codec)):
            # A registered struct's size is reported once, under its own name.
            return True
        slot.compare("size", measure(ctype, self._target)[0], answer.size)
        # The sign of an enum is the compiler's choice, and any kind of byte may stand for another.
        is_enum = answer.kind is Kind.ENUM or ctype.kind == "enum"
        if declared is Kind.INTEGER and not is_enum and not (slot.depth and answer.size == 1):
            signed = integer_of(ctype, self._target)[1]
            slot.compare("signedness", SIGN_NAMES[signed], SIGN_NAMES[answer.signed])
        return True

    def _spellings_of(self, codec: Codec | None) -> list[str]:
        return [text for ctype in with_bases(codec) for text in self._spellings.get(ctype, ())]

    def _compare_names(self, slots: list[_Slot]) -> None:
        """A registered struct must be the very struct that C has in its place."""
        pairs = {
            # An opaque class may be registered under the name of C's pointer typedef.
            slot: [
                (slot.c_type_at(depth), spelling)
                for spelling in self._spellings_of(slot.codec)
                for depth in sorted({slot.depth, max(slot.depth - 1, 0)})
            ]
            for slot in slots
        }
        same = self._prober.same_types([pair for each in pairs.values() for pair in each])
        for slot, candidates in pairs.items():
            answers = [same[pair] for pair in candidates if pair in same]
            if answers and not any(answers):
                assert slot.codec is not None
                declared = f"{slot.codec.ctype.name} {'*' * slot.depth}".strip()
                slot.findings.compare(slot.path, "type", declared, slot.printed)

    def _compare_handles(self, slots: list[_Slot]) -> None:
        """An integer may stand for a pointer only if nothing can be read through that pointer."""
        targets = {slot: slot.c_type_at(slot.depth + 1) for slot in slots}
        readable = self._prober.ask({each: Question("TYPE", each) for each in targets.values()})
        for slot, target in targets.items():
            if target in readable:
                slot.compare("kind", KIND_NAMES[Kind.INTEGER], KIND_NAMES[Kind.POINTER])


def _kind_name(codec: Codec) -> str:
    return KIND_NAMES[kind_of(model.without_typedefs(codec.ctype))]
