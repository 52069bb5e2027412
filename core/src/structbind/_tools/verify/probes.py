"""Asking the compiler many questions at once.

Each question is one line of source that defines a constant starting with a marker. The answers
are found by searching the object file for that marker, so no object format is parsed and nothing
has to run. A line that does not compile is dropped and has no answer.
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping
from typing import Literal, NamedTuple, TypeVar

from structbind._layout.targets import HOST
from structbind._tools.verify import preludes
from structbind._tools.verify.compiler import CompileError, Compiler

K = TypeVar("K", bound=Hashable)

_MARKER = 0xC5B1_9E37_79B9_7F4A
WORD = "unsigned long long"
_FILE = "structbind-probes"
# A bitfield's probe holds a whole struct, so those of large structs would make a huge object.
_MAX_IMAGE_BYTES = 64 * 2**20


class Line(NamedTuple):
    """One line of source. `hidden_macro` is suspended while it is compiled.

    In `text`, "@" stands for a name that is unique to the line, and "@@" for the line's number.
    """

    text: str
    hidden_macro: str | None = None


class Question(NamedTuple):
    """A type or a member to describe, by one of the preludes' macros and its arguments.

    `position` is an expression for an offset or an alignment. `hidden_macro` is suspended while
    the question is compiled.
    """

    subject: Literal["TYPE", "MEMBER", "BITFIELD"]
    arguments: str
    sized: bool = True
    position: str = "0"
    hidden_macro: str | None = None


class Answer(NamedTuple):
    position: int
    size: int
    kind: preludes.Kind
    signed: bool


class Bitfield(NamedTuple):
    """An integer member of the type called `owner`, which has `owner_size` bytes."""

    owner: str
    owner_size: int
    member: str
    hidden_macro: str | None


class Mask(NamedTuple):
    """The bytes that a bitfield touches when it is all ones, and the offset of the first."""

    offset: int
    data: bytes

    def span(self, order: Literal["little", "big"]) -> tuple[int, int] | None:
        """The bit offset and the width, or None if in this byte order the bits are not adjacent."""
        ones = int.from_bytes(self.data, order)
        end, width = ones.bit_length(), ones.bit_count()
        if ones >> end - width != 2**width - 1:
            return None
        start = end - width if order == "little" else 8 * len(self.data) - end
        return 8 * self.offset + start, width


class Prober:
    """Answers questions about the headers that a compiler has read."""

    def __init__(self, compiler: Compiler) -> None:
        self.compiler = compiler
        self._preamble = [preludes.CXX if compiler.is_cxx else preludes.C]

    def alias(self, spelling: str, hidden_macro: str | None = None) -> str:
        """A short name, for use in later questions, for a type that is known to exist."""
        name = f"structbind_type_{len(self._preamble)}"
        self._preamble.append(_hiding(hidden_macro, f"extern __typeof__({spelling}) *{name};\n"))
        return f"__typeof__(*{name})"

    def ask(self, questions: Mapping[K, Question]) -> dict[K, Answer]:
        """The answer to each question that compiles."""
        lines = {key: _description(question) for key, question in questions.items()}
        answers = {}
        for key, payload in self.evaluate(lines).items():
            position, size, kind, signed = self.words(payload)
            answers[key] = Answer(position, size, preludes.Kind(kind), bool(signed))
        return answers

    def same_types(self, pairs: Iterable[tuple[str, str]]) -> dict[tuple[str, str], bool]:
        """Whether two types are one, `const` and `volatile` aside, for each pair that compiles."""
        lines = {}
        for pair in pairs:
            first, second = (f"const volatile __typeof__({each}) *" for each in pair)
            lines[pair] = Line(constant(f"{WORD} sb_same;", f"STRUCTBIND_SAME({first}, {second})"))
        return {pair: any(payload) for pair, payload in self.evaluate(lines).items()}

    def find_bits(self, bitfields: Mapping[K, Bitfield]) -> dict[K, Mask]:
        """The mask of each member whose bits can be found."""
        # A C++ aggregate may give its other members defaults, so two images are compared.
        values = (-1, 0) if self.compiler.is_cxx else (-1,)
        lines = {}
        budget = _MAX_IMAGE_BYTES
        for key, bitfield in bitfields.items():
            if bitfield.owner_size <= budget:
                budget -= bitfield.owner_size
                for value in values:
                    lines[key, value] = _image(bitfield, value)
        images = self.evaluate(lines)
        found = {}
        for key in bitfields:
            if all((key, value) in images for value in values):
                ones = 0
                for value in values:
                    ones ^= int.from_bytes(images[key, value], "little")
                data = ones.to_bytes((ones.bit_length() + 7) // 8, "little")
                touched = data.lstrip(b"\0")
                found[key] = Mask(len(data) - len(touched), touched)
        rest = {key: bitfield for key, bitfield in bitfields.items() if key not in found}
        if rest and self.compiler.target is HOST:
            found |= self._find_bits_by_running(rest)
        return found

    def _find_bits_by_running(self, bitfields: Mapping[K, Bitfield]) -> dict[K, Mask]:
        """For what no constant can show: large structs, and C++ classes with private members."""
        source = f"""
            static void structbind_report(unsigned char *sb_bytes, {WORD} sb_size) {{
                {WORD} sb_i = 0;
                while (sb_i < sb_size && !sb_bytes[sb_i]) sb_i++;
                __builtin_printf("\\nmask %llu ", sb_i);
                while (sb_i < sb_size && sb_bytes[sb_i]) __builtin_printf("%02x", sb_bytes[sb_i++]);
                __builtin_printf("\\n");
                __builtin_free(sb_bytes);
            }}
            int main(void) {{
        """
        for owner, size, member, hidden in bitfields.values():
            source += _hiding(
                hidden,
                f"{{ {owner} *sb_p = ({owner} *)__builtin_calloc(1, {size}); "
                f"if (!sb_p) return 1; sb_p->{member} = STRUCTBIND_AS({owner}, {member}, -1); "
                f"structbind_report((unsigned char *)sb_p, {size}); }}\n",
            )
        try:
            printed = self.compiler.execute("".join(self._preamble) + source + "return 0; }\n")
        except CompileError:
            return {}
        pairs = re.findall(r"^mask (\d+) (\w*)$", printed, re.MULTILINE)
        masks = (Mask(int(offset), bytes.fromhex(data)) for offset, data in pairs)
        return dict(zip(bitfields, masks, strict=False))

    def evaluate(self, lines: Mapping[K, Line]) -> dict[K, bytes]:
        """The payload of each line that compiles. A line defines one marked constant."""
        keys = dict(enumerate(lines, 1))
        while keys:
            source = self._source({number: lines[key] for number, key in keys.items()})
            try:
                payloads = self._payloads(self.compiler.compile(source))
            except CompileError as error:
                refused = _blamed_lines(error.output) & keys.keys()
                if not refused:
                    raise
                for number in refused:
                    del keys[number]
                continue
            if payloads.keys() != keys.keys():
                raise CompileError("the compiler's object file lacks the constants it was given")
            return {key: payloads[number] for number, key in keys.items()}
        return {}

    def complaints(self, lines: Mapping[K, Line]) -> dict[K, str]:
        """What the compiler says about each line, which is nothing if the line compiles."""
        if not lines:
            return {}
        output = self.compiler.complaints(self._source(dict(enumerate(lines.values(), 1))))
        messages: dict[int, str] = defaultdict(str)
        for number, message in re.findall(rf"^{_FILE}:(\d+):(.*\n)", output, re.MULTILINE):
            messages[int(number)] += message
        return {key: messages[number] for number, key in enumerate(lines, 1)}

    def _source(self, lines: dict[int, Line]) -> str:
        pieces = list(self._preamble)
        for number, (text, hidden) in lines.items():
            text = text.replace("@@", str(number)).replace("@", f"structbind_{number}")
            pieces.append(_hiding(hidden, f'#line {number} "{_FILE}"\n{text}\n'))
        return "".join(pieces)

    def _payloads(self, data: bytes) -> dict[int, bytes]:
        """A constant starts with four words: the marker, its line, and its payload's bounds."""
        payloads = {}
        marker = re.escape(_MARKER.to_bytes(8, self.compiler.byte_order))
        for match in re.finditer(marker, data):
            number, start, end = self.words(data[match.end() : match.end() + 24])
            payloads[number] = data[match.start() + start : match.start() + end]
        return payloads

    def words(self, data: bytes) -> list[int]:
        order = self.compiler.byte_order
        return [int.from_bytes(data[i : i + 8], order) for i in range(0, len(data), 8)]


def constant(members: str, values: str) -> str:
    """The source of a marked constant, whose payload is a struct with these members and values.

    After a syntax error gcc may also refuse the next declaration, so a spare one follows.
    """
    return (
        f"struct @_t {{ {WORD} sb_head[4]; {members} }}; "
        "__attribute__((__used__)) static STRUCTBIND_CONSTANT struct @_t @ = "
        f"{{{{{_MARKER}u, @@, 32, sizeof(struct @_t)}}, {values}}}; extern int @_spare;"
    )


def _description(question: Question) -> Line:
    """A constant whose payload is the four words of an `Answer`."""
    size = "STRUCTBIND_SIZE(@_t)" if question.sized else "0"
    return Line(
        f"STRUCTBIND_{question.subject}(@_t, {question.arguments}) "
        f"__attribute__((__used__)) static const {WORD} @[] = "
        f"{{{_MARKER}u, @@, 32, 64, {question.position}, {size}, STRUCTBIND_TRAITS(@_t)}};",
        question.hidden_macro,
    )


def _image(bitfield: Bitfield, value: int) -> Line:
    """A constant whose payload is a struct with one member set."""
    owner, size, member, hidden_macro = bitfield
    start = "__builtin_offsetof(struct @_t, sb_image)"
    return Line(
        f"struct @_t {{ {WORD} sb_head[4]; {owner} sb_image; }}; "
        f"__attribute__((__used__)) static STRUCTBIND_CONSTANT struct @_t @ = "
        f"{{{{{_MARKER}u, @@, {start}, {start} + {size}}}, "
        f"{{.{member} = STRUCTBIND_AS({owner}, {member}, {value})}}}};",
        hidden_macro,
    )


def _hiding(macro: str | None, source: str) -> str:
    if macro is None:
        return source
    return f'#pragma push_macro("{macro}")\n#undef {macro}\n{source}#pragma pop_macro("{macro}")\n'


def _blamed_lines(output: str) -> set[int]:
    # An error inside a header's template only mentions our line in a note.
    for ending in (r"\d*:? (?:error|sorry)", ""):
        if numbers := re.findall(rf"^{_FILE}:(\d+):{ending}", output, re.MULTILINE):
            return set(map(int, numbers))
    return set()
