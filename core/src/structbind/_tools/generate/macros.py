"""Decide which macros are safe to hand to the compiler for evaluation."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from clang.cindex import Cursor

from structbind._tools.generate import libclang
from structbind._tools.generate.parsing import Unit

# The stack in stack.py holds an expression of this length with room to spare.
MAX_TOKENS = 10_000
# clang gives up on a whole file at 256.
MAX_BRACKETS = 250

_TOKEN = re.compile(
    rb"""/\*.*?\*/|//[^\n]*|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|[\w$\x80-\xff]+|<<|\S""", re.DOTALL
)
_CLOSERS = {"(": ")", "[": "]", "{": "}"}
_UNSTABLE = {
    *("__BASE_FILE__", "__COUNTER__", "__DATE__", "__FILE__", "__FILE_NAME__"),
    *("__INCLUDE_LEVEL__", "__LINE__", "__TIME__", "__TIMESTAMP__"),
}


class _Size(NamedTuple):
    """Upper bounds for an expansion. `copies` is how often it repeats an argument."""

    tokens: int = 0
    brackets: int = 0
    copies: int = 1


class _Expansion(NamedTuple):
    size: _Size
    problem: str | None
    bit_pattern: bool


class Macros:
    def __init__(self, unit: Unit, definitions: list[Cursor]) -> None:
        self._unit = unit
        self._definitions = {cursor.spelling: cursor for cursor in definitions}
        self._own = {c.spelling: c for c in definitions if unit.owns(unit.place(c))}
        self._bodies: dict[str, list[str]] = {}
        self._expansions: dict[str, _Expansion] = {}

    def own(self) -> Iterator[tuple[str, Cursor]]:
        """The named headers' macros, apart from empty ones and `#define RED RED`."""
        for name, cursor in self._own.items():
            if self._body(name) not in ([], [name]):
                yield name, cursor

    def problem(self, name: str) -> str | None:
        if libclang.is_function_like(self._definitions[name]):
            return "the macro takes arguments"
        expansion = self._expansion(name)
        if expansion.size.tokens > MAX_TOKENS:
            return f"the macro expands to more than {MAX_TOKENS} tokens"
        if expansion.size.brackets > MAX_BRACKETS:
            return f"the macro nests parentheses more than {MAX_BRACKETS} deep"
        return expansion.problem

    def is_bit_pattern(self, name: str) -> bool:
        """Whether the header writes the value in hexadecimal or with shifts."""
        return self._expansion(name).bit_pattern

    def _body(self, name: str) -> list[str]:
        if name not in self._bodies:
            text = re.sub(rb"\\[ \t]*(\r\n|\r|\n)", b"", self._unit.text(self._definitions[name]))
            tokens = [t for t in _TOKEN.findall(text)[1:] if not t.startswith((b"/*", b"//"))]
            self._bodies[name] = [token.decode(errors="replace") for token in tokens]
        return self._bodies[name]

    def _expansion(self, name: str) -> _Expansion:
        # A stack of our own, since a macro may be the last of thousands that each add one.
        stack, entered = [name], set()
        while stack:
            current = stack[-1]
            if current in self._expansions:
                stack.pop()
            elif current in entered:
                self._expansions[current] = self._summarize(current)
            else:
                entered.add(current)
                stack += (
                    t for t in self._body(current) if t in self._definitions and t not in entered
                )
        return self._expansions[name]

    def _summarize(self, name: str) -> _Expansion:
        body, parameters = self._body(name), set()
        # A macro of the compiler or the command line has no text.
        if body and libclang.is_function_like(self._definitions[name]):
            end = body.index(")")
            parameters, body = {*body[1:end], "__VA_ARGS__"} - {",", "."}, body[end + 1 :]
        inner = [self._expansions[token] for token in body if token in self._expansions]
        problem = next((expansion.problem for expansion in inner if expansion.problem), None)
        if _UNSTABLE.intersection(body):
            problem = "the macro's value depends on where or when it is used"
        elif not _could_be_expression(body):
            problem = "the macro is not an expression"
        return _Expansion(
            self._size(body, parameters),
            problem,
            any(token.startswith(("0x", "0X", "<<", "~")) for token in body)
            or any(expansion.bit_pattern for expansion in inner),
        )

    def _size(self, body: list[str], parameters: set[str]) -> _Size:
        tokens = brackets = 0
        uses: Counter[str] = Counter()
        # For each open parenthesis, how often the macros around it repeat what it holds.
        repeats = [1]
        last = _Size()
        for token in body:
            if token == "(":
                repeats.append(min(repeats[-1] * last.copies, MAX_TOKENS))
            elif token == ")" and len(repeats) > 1:
                repeats.pop()
            elif token in parameters:
                uses[token] += repeats[-1]
            last = self._expansions[token].size if token in self._expansions else _Size()
            tokens += repeats[-1] * (1 + last.tokens)
            brackets = max(brackets, len(repeats) - 1 + last.brackets)
        return _Size(tokens, brackets, max(uses.values(), default=last.copies))


def _could_be_expression(body: list[str]) -> bool:
    """False for what would throw the parser off the lines that follow."""
    expected: list[str] = []
    for token in body:
        if token in _CLOSERS:
            expected.append(_CLOSERS[token])
        elif token in _CLOSERS.values():
            if not expected or expected.pop() != token:
                return False
        elif token in ("_Pragma", "'", '"') or (token == ";" and "}" not in expected):
            return False
    return not expected
