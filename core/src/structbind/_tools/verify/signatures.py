"""Comparing signatures, and what pointers point to, with the compiler's.

Each round takes one level of all signatures at once: parameters and results first, then what they
point to, then the signatures of the callbacks among them.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from structbind._codecs.codec import Codec
from structbind._layout import ctype as model
from structbind._layout.placement import fields_of, integer_of, measure
from structbind._tools.verify.declared import (
    Prototype,
    element_of,
    field_types,
    prototype_of,
    target_of,
    with_bases,
)
from structbind._tools.verify.header_text import IDENTIFIER
from structbind._tools.verify.kinds import KIND_NAMES, SIGN_NAMES, is_half_in_an_integer, kind_of
from structbind._tools.verify.preludes import Kind
from structbind._tools.verify.printed_types import (
    PrintedSignature,
    pointer_spellings,
    signatures_of,
)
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
        self._targets: list[_Slot] = []
        self._queued: set[tuple[Findings, int, str]] = set()
        self._parts: dict[int, int] = {}

    def add_function(self, findings: Findings, name: str, codec: Codec) -> None:
        self._queue(_Function(findings, None, codec, name, must_exist=True))

    def add_type(self, findings: Findings, spelling: str, codec: Codec) -> None:
        """Queue each pointer in a type, of which its layout shows only the size.

        A registered struct inside it is compared under its own name.
        """
        places: list[tuple[str | None, Codec, str]] = [(None, codec, f"(*({_type(spelling)} *)0)")]
        entered = set()
        for path, part, expression in places:
            if prototype_of(part) is not None:
                self._queue(_Function(findings, path, part, expression))
            elif (target := target_of(part)) is not None:
                # This does not compile if C has an integer there, which a pointer may stand for.
                pointer = _type(f"&*{expression}")
                self._targets.append(_Slot(findings, path or "", target, pointer, depth=1))
            elif (element := element_of(part)) is not None:
                places.append((f"{path or ''}[0]", element, f"{expression}[0]"))
            elif id(part) not in entered and (path is None or not self._spellings_of(part)):
                entered.add(id(part))
                fields, prefix = field_types(part), "" if path is None else f"{path}."
                places += (
                    (prefix + member.name, fields[member.name], f"{expression}.{member.c_name}")
                    for member, _ in (fields_of(part.ctype, self._target) if fields else ())
                    if member.name in fields and IDENTIFIER.fullmatch(member.c_name)
                )

    def run(self) -> None:
        while self._functions or self._targets:
            functions, self._functions = self._functions, []
            slots, self._targets = self._targets, []
            printed = signatures_of(self._prober, (each.expression for each in functions))
            for function in functions:
                if function.expression in printed:
                    slots += self._pair(function, printed[function.expression])
                elif function.must_exist:
                    function.findings.obstacle = "the headers declare no function of that name"
            others = (each for each in functions if each.expression not in printed)
            self._compare_with_data([each for each in others if not each.must_exist])
            while slots:
                slots = self._compare(slots)

    def _compare_with_data(self, functions: list[_Function]) -> None:
        """A function pointer may stand for a `void *` or a handle, but for no pointer to data."""
        targets = {each: _type(f"*({each.expression})") for each in functions}
        void = self._prober.same_types([(target, "void") for target in targets.values()])
        readable = (target for target in targets.values() if void.get((target, "void")) is False)
        answers = self._prober.ask({target: Question("TYPE", target) for target in readable})
        for function, target in targets.items():
            if target in answers:
                kinds = KIND_NAMES[Kind.FUNCTION], KIND_NAMES[answers[target].kind]
                function.findings.compare(f"{function.path or ''}[0]", "kind", *kinds)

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
        if declared is Kind.RECORD and self._spellings_of(codec):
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
        answers = {slot: {same[p] for p in each if p in same} for slot, each in pairs.items()}
        wrong = [slot for slot in slots if answers[slot] == {False}]
        members = (slot.printed for slot in wrong if slot.printed.startswith("__typeof__"))
        spelled = pointer_spellings(self._prober, members)
        for slot in wrong:
            assert slot.codec is not None
            declared = f"{slot.codec.ctype.name} {'*' * slot.depth}".strip()
            theirs = spelled.get(slot.printed, slot.printed)
            slot.findings.compare(slot.path or None, "type", declared, theirs)

    def _compare_handles(self, slots: list[_Slot]) -> None:
        """An integer may stand for a pointer only if nothing can be read through that pointer."""
        targets = {slot: slot.c_type_at(slot.depth + 1) for slot in slots}
        readable = self._prober.ask({each: Question("TYPE", each) for each in targets.values()})
        for slot, target in targets.items():
            if target in readable:
                slot.compare("kind", KIND_NAMES[Kind.INTEGER], KIND_NAMES[Kind.POINTER])


def _type(text: str) -> str:
    return f"__typeof__({text})"


def _kind_name(codec: Codec) -> str:
    return KIND_NAMES[kind_of(model.without_typedefs(codec.ctype))]
