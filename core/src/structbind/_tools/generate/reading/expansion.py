"""A macro's expansion as tokens, with as much of C's grammar as tells calls, casts and operands."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

_OPERAND = re.compile(r"""[\w$"'\]].*|\.\d.*""", re.DOTALL)
_STARTS_AN_EXPRESSION = ("return", "else", "do", "case", "__extension__")
_TAKES_A_CONDITION = ("if", "while", "for", "switch")


class Call(NamedTuple):
    """One argument of a call: which it is, and the positions of its first and last token."""

    name: str
    argument: int
    start: int
    end: int


class Expansion:
    """The brackets in `tokens` are balanced."""

    def __init__(self, tokens: list[str], is_type_word: Callable[[str], bool]) -> None:
        self.tokens = tokens
        self._is_type_word = is_type_word
        self._partners: dict[int, int] = {}
        self._enclosing: list[int | None] = []
        opened: list[int] = []
        for position, token in enumerate(tokens):
            if token in (")", "]", "}") and opened:
                start = opened.pop()
                self._partners[start], self._partners[position] = position, start
            self._enclosing.append(opened[-1] if opened else None)
            if token in ("(", "[", "{"):
                opened.append(position)

    def at(self, position: int) -> str:
        return self.tokens[position] if 0 <= position < len(self.tokens) else ""

    def occurrences(self, name: str) -> Iterator[tuple[int, int]]:
        """The first and last position of each use of a name, with any parentheses around it."""
        for position, token in enumerate(self.tokens):
            if token == name:
                start = end = position
                while self.at(end + 1) == ")" and self._groups(start - 1):
                    start, end = start - 1, end + 1
                yield start, end

    def is_unary(self, position: int) -> bool:
        return not self._ends_operand(position - 1)

    def cast_before(self, position: int) -> list[str]:
        """The type of the cast that is applied to the operand here, if there is one."""
        if self.at(position - 1) != ")":
            return []
        opening = self._partners.get(position - 1, position)
        is_cast = self._is_type_word(self.at(opening + 1)) and not self._follows_word(opening)
        return self.tokens[opening + 1 : position - 1] if is_cast else []

    def words_around(self, position: int) -> Iterator[str]:
        """What stands before each of the brackets that enclose a position, innermost first."""
        opening = self._enclosing[position]
        while opening is not None:
            yield self.at(opening - 1)
            opening = self._enclosing[opening]

    def call_around(self, position: int) -> Call | None:
        """The innermost call by name that has a position in an argument."""
        opening = self._enclosing[position]
        while opening is not None and self._groups(opening):
            opening = self._enclosing[opening]
        if opening is None or self.at(opening) != "(":
            return None
        # The callee may be written `f`, `(f)` or `(*f)`.
        first = self._partners.get(opening - 1, opening - 1)
        callee = [token for token in self.tokens[first:opening] if token not in "(*)"]
        if len(callee) != 1 or self.at(first - 1) in (".", "->"):
            return None
        closing = self._partners.get(opening, opening)
        inside = range(opening + 1, closing)
        commas = [p for p in inside if self.tokens[p] == "," and self._enclosing[p] == opening]
        argument = sum(comma < position for comma in commas)
        bounds = [opening, *commas, closing]
        return Call(callee[0], argument, bounds[argument] + 1, bounds[argument + 1] - 1)

    def is_whole_argument(self, start: int, end: int) -> bool:
        call = self.call_around(start)
        return call is not None and (call.start, call.end) == (start, end)

    def argument_around(self, position: int) -> list[str]:
        call = self.call_around(position)
        return self.tokens[call.start : call.end + 1] if call else []

    def _groups(self, position: int) -> bool:
        """Whether a parenthesis opens here that only groups, and belongs to no call."""
        return self.at(position) == "(" and not self._ends_operand(position - 1)

    def _follows_word(self, position: int) -> bool:
        return self.at(position - 1) != ")" and self._ends_operand(position - 1)

    def _ends_operand(self, position: int) -> bool:
        token = self.at(position)
        if token in ("++", "--"):
            return self._ends_operand(position - 1)
        if token != ")":
            return bool(_OPERAND.fullmatch(token)) and token not in _STARTS_AN_EXPRESSION
        is_condition = self.at(self._partners.get(position, 0) - 1) in _TAKES_A_CONDITION
        return not is_condition and not self.cast_before(position + 1)
