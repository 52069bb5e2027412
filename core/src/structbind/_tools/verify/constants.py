"""Comparing the values of constants and of enums' members with the compiler's."""

from __future__ import annotations

import enum
import math
import re
import struct
from collections.abc import Callable, Iterable
from typing import NamedTuple

from structbind._layout.targets import HOST
from structbind._tools.verify.compiler import CompileError
from structbind._tools.verify.preludes import Kind
from structbind._tools.verify.probes import WORD, Line, Prober, Question, constant
from structbind._tools.verify.results import Findings, Mismatch, Value

Constant = int | float | str | bytes

_CLASS_OF_FLOATS = 8  # As __builtin_classify_type numbers them.


class _Wanted(NamedTuple):
    findings: Findings
    member: str | None
    declared: Constant
    expression: str
    hidden_macro: str | None = None


class _Shown(NamedTuple):
    """The compiler's value, and the size of its type or of one of its characters."""

    value: Constant
    size: int


class Constants:
    """Collects constants and enums, then fills in their findings in `run`."""

    def __init__(
        self, prober: Prober, values: Iterable[object], is_required: Callable[[str], bool]
    ) -> None:
        """`values` are what the plugin lists under C's names, which may be members of enums."""
        self._listed = set(map(id, values))
        self._is_required = is_required
        self._prober = prober
        self._text = prober.compiler.text
        self._wanted: list[_Wanted] = []
        self._enumerators: dict[type[enum.Enum], dict[str, enum.Enum]] = {}

    def add(self, findings: Findings, name: str, declared: Constant) -> None:
        self._wanted.append(_Wanted(findings, None, declared, name))

    def add_enum(
        self, findings: Findings, type_name: str, spelling: str, declared: type[enum.Enum]
    ) -> None:
        """Queue each member that the C enum has under its name, or under that after a prefix.

        Only the enumerators of this very enum count: another enum's `NONE` says nothing about it.
        """
        title = re.split(r"[ :]", spelling)[-1]
        enumerators = set(self._text.enumerators.get(title, ()))
        if not enumerators or declared in self._enumerators:
            return
        first = min(enumerators)
        starts = ["", *(first[: gap.end()] for gap in re.finditer("_", first))]
        prefixes = [start for start in starts if all(e.startswith(start) for e in enumerators)]
        scope = f"decltype(({spelling})0)::" if self._prober.compiler.is_cxx else ""
        compared = self._enumerators[declared] = {}
        unknown = []
        for name, member in declared.__members__.items():
            c_name = next((p + name for p in prefixes if p + name in enumerators), None)
            if c_name is not None:
                compared[c_name] = member
                hidden = c_name if c_name in self._text.macros else None
                self._wanted.append(_Wanted(findings, name, member.value, scope + c_name, hidden))
            elif id(member) not in self._listed and self._text.words.isdisjoint(
                prefix + spelling for prefix in prefixes for spelling in (name, name.rstrip("_"))
            ):
                unknown.append(name)
        # If no member has C's name, the class has names of its own, and none was removed.
        if compared and self._is_required(type_name):
            for name in filter(self._is_required, unknown):
                findings.compare(name, "presence", name, None)

    def is_compared_with_its_enum(self, name: str, declared: object) -> bool:
        """Whether `add_enum` has queued this constant, and no macro gives it another meaning."""
        if not isinstance(declared, enum.Enum):
            return False
        compared = self._enumerators.get(type(declared), {})
        return compared.get(name) is declared and self._text.macros.get(name, name).strip() == name

    def run(self) -> None:
        # A constant is first asked for as what it was declared to be, which rarely fails.
        numbers = {i for i, each in enumerate(self._wanted) if not _is_text(each.declared)}
        texts = set(range(len(self._wanted))) - numbers
        shown = self._numbers(numbers) | self._literals(texts)
        shown |= self._numbers(texts - shown.keys()) | self._literals(numbers - shown.keys())
        shown |= self._texts_by_running(texts - shown.keys())
        for index, (findings, member, declared, _, _) in enumerate(self._wanted):
            if index in shown:
                if not _agree(declared, shown[index], is_member=member is not None):
                    values = _reported(declared), _reported(shown[index].value)
                    findings.mismatches.append(Mismatch(member, "value", *values))
            elif member is None:
                findings.obstacle = "the compiler finds no number or text constant of that name"

    def _numbers(self, indices: set[int]) -> dict[int, _Shown]:
        lines = {}
        for index in sorted(indices):
            wanted = self._wanted[index]
            value = f"({wanted.expression})"
            is_float = f"__builtin_classify_type({value}) == {_CLASS_OF_FLOATS}"
            lines[index] = Line(
                constant(
                    f"{WORD} sb_words[3]; double sb_real;",
                    f"{{{is_float}, sizeof{value}, {is_float} ? 0 : ({WORD}){value}}}, "
                    f"(double){value}",
                ),
                wanted.hidden_macro,
            )
        shown = {}
        order = "<" if self._prober.compiler.byte_order == "little" else ">"
        for index, payload in self._prober.evaluate(lines).items():
            is_real, size, bits, real = struct.unpack_from(f"{order}QQQd", payload)
            whole = bits - 2**64 if real < 0 else bits
            if is_real or float(whole) == real:  # An __int128 may not fit in the word.
                shown[index] = _Shown(real if is_real else whole, size)
        return shown

    def _literals(self, indices: set[int]) -> dict[int, _Shown]:
        lines = {}
        for index in sorted(indices):
            value = self._wanted[index].expression
            unit = f"sizeof({value})[0]"
            text = f"__typeof__(({value})[0]) sb_text[sizeof({value}) / {unit}]"
            members = f"{WORD} sb_unit, sb_size; {text};"
            lines[index] = Line(constant(members, f"{unit}, sizeof({value}), {value}"))
        shown = {}
        order = self._prober.compiler.byte_order
        for index, payload in self._prober.evaluate(lines).items():
            width, size = self._prober.words(payload[:16])
            shown[index] = _text(payload[16 : 16 + size - width], width, order)
        return shown

    def _texts_by_running(self, indices: set[int]) -> dict[int, _Shown]:
        """For text that is no bare literal, such as `static const char *const NAME = "name"`."""
        if self._prober.compiler.target is not HOST:
            return {}
        expressions = {index: f"({self._wanted[index].expression})" for index in sorted(indices)}
        ask = self._prober.ask
        wholes = ask({i: Question("TYPE", f"__typeof__{e}") for i, e in expressions.items()})
        units = ask({i: Question("TYPE", f"__typeof__({expressions[i]}[0])") for i in wholes})
        statements = []
        for index, unit in units.items():
            if unit.kind is not Kind.INTEGER or unit.size > 4:
                continue
            text = expressions[index]
            in_array = wholes[index].kind is Kind.ARRAY
            more = f"sb_i + 1 < {wholes[index].size // unit.size}" if in_array else f"{text}[sb_i]"
            character = f"{text}[sb_i] & {2 ** (8 * unit.size) - 1}ull"
            statements.append(
                f'__builtin_printf("\\ntext {index}"); for (sb_i = 0; {more}; sb_i++) '
                f'__builtin_printf(" %llu", {character});\n'
            )
        if not statements:
            return {}
        try:
            printed = self._prober.compiler.execute(
                f"int main(void) {{ {WORD} sb_i;\n{''.join(statements)} return 0; }}\n"
            )
        except CompileError:
            return {}
        shown = {}
        order = self._prober.compiler.byte_order
        for line in re.findall(r"^text ([\d ]+)$", printed, re.MULTILINE):
            index, *characters = map(int, line.split())
            size = units[index].size
            data = b"".join(character.to_bytes(size, order) for character in characters)
            shown[index] = _text(data, size, order)
        return shown


def _text(data: bytes, unit: int, order: str) -> _Shown:
    """Narrow text stays bytes, since it need not be UTF-8."""
    if unit == 1:
        return _Shown(data, unit)
    return _Shown(data.decode(f"utf-{8 * unit}-{order[0]}e", "replace"), unit)


def _is_text(value: Constant) -> bool:
    return isinstance(value, str | bytes)


def _agree(declared: Constant, shown: _Shown, *, is_member: bool) -> bool:
    value, size = shown
    if isinstance(declared, str) and isinstance(value, bytes):
        return declared == value.decode(errors="surrogateescape")
    if isinstance(declared, int) and isinstance(value, int):
        # Whether an enumerator with its top bit set is negative differs between compilers.
        if is_member or isinstance(declared, enum.Enum):
            return (declared - value) % (1 << 8 * size) == 0
        return declared == value
    if isinstance(declared, float) and isinstance(value, float):
        if math.isnan(declared) or math.isnan(value):
            return math.isnan(declared) and math.isnan(value)
        # Python has no single precision, so 0.1 is the right way to write 0.1f.
        return declared == value or (size == 4 and math.isclose(declared, value, rel_tol=2**-24))
    return declared == value


def _reported(value: Constant) -> Value:
    """The value as JSON can hold it."""
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, float):
        return value if math.isfinite(value) else str(value)
    return value if isinstance(value, str) else int(value)
