"""Decide which macros are safe to hand to the compiler for evaluation."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from clang.cindex import Cursor

from structbind._tools.generate import libclang
from structbind._tools.generate.parsing import Unit

MAX_TOKENS = 100_000

_TOKEN = re.compile(
    rb"""/\*.*?\*/|//[^\n]*|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|[\w$\x80-\xff]+|<<|\S""", re.DOTALL
)
_CLOSERS = {"(": ")", "[": "]", "{": "}"}
_UNSTABLE = {
    *("__BASE_FILE__", "__COUNTER__", "__DATE__", "__FILE__", "__FILE_NAME__"),
    *("__INCLUDE_LEVEL__", "__LINE__", "__TIME__", "__TIMESTAMP__"),
}


class _Expansion(NamedTuple):
    tokens: int
    problem: str | None
    bit_pattern: bool


class Macros:
    def __init__(self, unit: Unit, definitions: list[Cursor]) -> None:
        self._unit = unit
        self._definitions = {cursor.spelling: cursor for cursor in definitions}
        self._bodies: dict[str, list[str]] = {}
        self._expansions: dict[str, _Expansion] = {}

    def own(self) -> Iterator[tuple[str, Cursor]]:
        """The named headers' macros, apart from empty ones and `#define RED RED`."""
        for name, cursor in self._definitions.items():
            if self._unit.owns(self._unit.place(cursor)) and self._body(name) not in ([], [name]):
                yield name, cursor

    def problem(self, name: str) -> str | None:
        if libclang.is_function_like(self._definitions[name]):
            return "the macro takes arguments"
        expansion = self._expansion(name)
        if expansion.tokens > MAX_TOKENS:
            return f"the macro expands to more than {MAX_TOKENS} tokens"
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
                self._expansions[current] = self._summarize(self._body(current))
            else:
                entered.add(current)
                stack += (
                    t for t in self._body(current) if t in self._definitions and t not in entered
                )
        return self._expansions[name]

    def _summarize(self, body: list[str]) -> _Expansion:
        inner = [self._expansions[token] for token in body if token in self._expansions]
        problem = next((expansion.problem for expansion in inner if expansion.problem), None)
        if _UNSTABLE.intersection(body):
            problem = "the macro's value depends on where or when it is used"
        elif not _could_be_expression(body):
            problem = "the macro is not an expression"
        return _Expansion(
            len(body) + sum(expansion.tokens for expansion in inner),
            problem,
            any(token.startswith(("0x", "0X", "<<", "~")) for token in body)
            or any(expansion.bit_pattern for expansion in inner),
        )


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
