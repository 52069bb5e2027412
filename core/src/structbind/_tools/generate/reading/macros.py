"""Decide which macros are safe to hand to the compiler for evaluation."""

from __future__ import annotations

import re
from collections import Counter
from typing import NamedTuple

from structbind._tools.generate.reading import libclang
from structbind._tools.generate.reading.parsing import Unit

# The stack in stack.py holds an expression of this length with room to spare.
MAX_TOKENS = 10_000
# clang gives up on a whole file at 256.
MAX_BRACKETS = 250

_TOKEN = re.compile(
    r"""/\*.*?\*/|//[^\n]*|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'"""
    r"|\.?\d(?:[eEpP][+-]|[\w.])*|[\w$]+|\.\.\.|->|\+\+|--|&&|\|\||(?:<<|>>|[-+*/%&|^<>=!])=?|\S",
    re.DOTALL,
)
_DECORATION = re.compile(
    r"_*(attribute|declspec|extern|static|inline|const|restrict|volatile|Noreturn|typedef)_*"
)
_CLOSERS = {"(": ")", "[": "]", "{": "}"}
_UNSTABLE = {
    *("__BASE_FILE__", "__COUNTER__", "__DATE__", "__FILE__", "__FILE_NAME__"),
    *("__INCLUDE_LEVEL__", "__LINE__", "__TIME__", "__TIMESTAMP__"),
    *("__func__", "__FUNCTION__", "__PRETTY_FUNCTION__"),
}


class _Size(NamedTuple):
    """Upper bounds for an expansion. `copies` is how often it repeats an argument."""

    tokens: int = 0
    brackets: int = 0
    copies: int = 1


class _Expansion(NamedTuple):
    size: _Size
    balanced: bool
    statements: bool
    unstable: bool
    bit_pattern: bool


def only_decorates(tokens: list[str]) -> bool:
    """Whether an expansion starts with an attribute, a storage class or a qualifier."""
    return bool(tokens and _DECORATION.fullmatch(tokens[0]))


def tokens_of(text: str) -> list[str]:
    return [token for token in _TOKEN.findall(text) if not token.startswith(("/*", "//"))]


class Macros:
    def __init__(self, unit: Unit) -> None:
        self._unit = unit
        self._definitions = {name: entries[-1].cursor for name, entries in unit.macros.items()}
        self._tokens: dict[str, list[str]] = {}
        self._expansions: dict[str, _Expansion] = {}

    def parameters(self, name: str) -> list[str] | None:
        """None for a macro without arguments. The last is "..." if it is variadic.

        Another name for a macro with arguments has them too.
        """
        seen = {name}
        while len(tokens := self._all_tokens(name)) == 1 and tokens[0] not in seen:
            name = tokens[0]
            if name not in self._definitions or name in self._unit.ordinary:
                return None
            seen.add(name)
        return self._own_parameters(name)

    def _own_parameters(self, name: str) -> list[str] | None:
        tokens = self._all_tokens(name)
        # A macro of the compiler or the command line has no text.
        if not tokens or not libclang.is_function_like(self._definitions[name]):
            return None
        return [token for token in tokens[1 : tokens.index(")")] if token != ","]

    def is_trivial(self, name: str) -> bool:
        """Whether it is empty, or is `#define RED RED`."""
        return self._all_tokens(name) in ([], [name])

    def expansion_problem(self, name: str) -> str | None:
        """Why the compiler must not be asked to expand it."""
        expansion = self._expansion(name)
        if expansion.size.tokens > MAX_TOKENS:
            return f"the macro expands to more than {MAX_TOKENS} tokens"
        if expansion.size.brackets > MAX_BRACKETS:
            return f"the macro nests parentheses more than {MAX_BRACKETS} deep"
        return None if expansion.balanced else "the macro is not an expression"

    def constant_problem(self, name: str) -> str | None:
        """Why it cannot be a constant, if that shows without the compiler."""
        if self._expansion(name).unstable:
            return "the macro's value depends on where or when it is used"
        return "the macro is not an expression" if self._expansion(name).statements else None

    def is_bit_pattern(self, name: str) -> bool:
        """Whether the header writes the value in hexadecimal or with shifts."""
        return self._expansion(name).bit_pattern

    def _all_tokens(self, name: str) -> list[str]:
        if name not in self._tokens:
            text = re.sub(rb"\\[ \t]*(\r\n|\r|\n)", b"", self._unit.text(self._definitions[name]))
            self._tokens[name] = tokens_of(text.decode(errors="replace"))[1:]
        return self._tokens[name]

    def _body(self, name: str) -> list[str]:
        tokens = self._all_tokens(name)
        return tokens if self._own_parameters(name) is None else tokens[tokens.index(")") + 1 :]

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
        body = self._body(name)
        inner = [self._expansions[token] for token in body if token in self._expansions]
        balanced, statements = _shape(body)
        return _Expansion(
            self._size(body, {*(self._own_parameters(name) or ()), "__VA_ARGS__"}),
            balanced and all(expansion.balanced for expansion in inner),
            statements or any(expansion.statements for expansion in inner),
            not _UNSTABLE.isdisjoint(body) or any(expansion.unstable for expansion in inner),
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


def _shape(body: list[str]) -> tuple[bool, bool]:
    """Whether the parser would find its way to the next line, and whether a `;` is in the open."""
    expected: list[str] = []
    statements = False
    for token in body:
        if token in _CLOSERS:
            expected.append(_CLOSERS[token])
        elif token in _CLOSERS.values():
            if not expected or expected.pop() != token:
                return False, statements
        elif token in ("_Pragma", "'", '"'):
            return False, statements
        elif token == ";" and "}" not in expected:
            statements = True
    return not expected, statements
