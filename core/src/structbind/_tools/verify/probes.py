"""Asking the compiler many questions at once.

Each question is one line of source that defines a constant starting with a marker. The answers
are found by searching the object file for that marker, so no object format is parsed and nothing
has to run. A line that does not compile is dropped and has no answer.
"""

from __future__ import annotations

import re
from collections.abc import Hashable, Mapping
from typing import Literal, NamedTuple, TypeVar

from structbind._layout.targets import HOST
from structbind._tools.verify import preludes
from structbind._tools.verify.compiler import CompileError, Compiler

K = TypeVar("K", bound=Hashable)

_MARKER = 0xC5B1_9E37_79B9_7F4A
_WORD = "unsigned long long"
_FILE = "structbind-probes"
# A bitfield's probe holds a whole struct, so those of large structs would make a huge object.
_MAX_IMAGE_BYTES = 64 * 2**20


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
        """A plain name, for use in later questions, for a type that is known to exist."""
        name = f"structbind_type_{len(self._preamble)}"
        self._preamble.append(_hiding(hidden_macro, f"typedef __typeof__({spelling}) {name};\n"))
        return name

    def ask(self, questions: Mapping[K, Question]) -> dict[K, Answer]:
        """The answer to each question that compiles."""
        payloads = self._compile(
            {
                number: (question.hidden_macro, _description(number, question))
                for number, question in enumerate(questions.values(), 1)
            }
        )
        answers = {}
        for number, key in enumerate(questions, 1):
            if number in payloads:
                position, size, kind, signed = self._words(payloads[number])
                answers[key] = Answer(position, size, preludes.Kind(kind), bool(signed))
        return answers

    def find_bits(self, bitfields: Mapping[K, Bitfield]) -> dict[K, Mask]:
        """The mask of each member whose bits can be found."""
        # A C++ aggregate may give its other members defaults, so two images are compared.
        values = (-1, 0) if self.compiler.is_cxx else (-1,)
        lines = {}
        budget = _MAX_IMAGE_BYTES
        for index, bitfield in enumerate(bitfields.values(), 1):
            if bitfield.owner_size <= budget:
                budget -= bitfield.owner_size
                for value in values:
                    number = 2 * index + value
                    lines[number] = bitfield.hidden_macro, _image(number, bitfield, value)
        images = self._compile(lines)
        found = {}
        for index, key in enumerate(bitfields, 1):
            if all(2 * index + value in images for value in values):
                ones = 0
                for value in values:
                    ones ^= int.from_bytes(images[2 * index + value], "little")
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
            static void structbind_report(unsigned char *sb_bytes, {_WORD} sb_size) {{
                {_WORD} sb_i = 0;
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

    def _compile(self, lines: dict[int, tuple[str | None, str]]) -> dict[int, bytes]:
        """The payload of each numbered line that compiles."""
        lines = dict(lines)
        while lines:
            source = "".join(self._preamble) + "".join(
                _hiding(hidden, f'#line {number} "{_FILE}"\n{text}\n')
                for number, (hidden, text) in lines.items()
            )
            try:
                payloads = self._payloads(self.compiler.compile(source))
            except CompileError as error:
                refused = _blamed_lines(error.output) & lines.keys()
                if not refused:
                    raise
                for number in refused:
                    del lines[number]
                continue
            if payloads.keys() != lines.keys():
                raise CompileError("the compiler's object file lacks the constants it was given")
            return payloads
        return {}

    def _payloads(self, data: bytes) -> dict[int, bytes]:
        """A constant starts with four words: the marker, its line, and its payload's bounds."""
        payloads = {}
        marker = re.escape(_MARKER.to_bytes(8, self.compiler.byte_order))
        for match in re.finditer(marker, data):
            number, start, end = self._words(data[match.end() : match.end() + 24])
            payloads[number] = data[match.start() + start : match.start() + end]
        return payloads

    def _words(self, data: bytes) -> list[int]:
        order = self.compiler.byte_order
        return [int.from_bytes(data[i : i + 8], order) for i in range(0, len(data), 8)]


def _description(number: int, question: Question) -> str:
    """A constant whose payload is the four words of an `Answer`."""
    name = f"structbind_{number}"
    size = f"STRUCTBIND_SIZE({name}_t)" if question.sized else "0"
    return (
        f"STRUCTBIND_{question.subject}({name}_t, {question.arguments}) "
        f"__attribute__((__used__)) static const {_WORD} {name}[] = "
        f"{{{_MARKER}u, {number}, 32, 64, {question.position}, {size}, "
        f"STRUCTBIND_TRAITS({name}_t)}};"
    )


def _image(number: int, bitfield: Bitfield, value: int) -> str:
    """A constant whose payload is a struct with one member set."""
    owner, size, member, _ = bitfield
    name = f"structbind_{number}"
    start = f"__builtin_offsetof(struct {name}_t, sb_image)"
    return (
        f"struct {name}_t {{ {_WORD} sb_head[4]; {owner} sb_image; }}; "
        f"__attribute__((__used__)) static STRUCTBIND_CONSTANT struct {name}_t {name} = "
        f"{{{{{_MARKER}u, {number}, {start}, {start} + {size}}}, "
        f"{{.{member} = STRUCTBIND_AS({owner}, {member}, {value})}}}};"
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
