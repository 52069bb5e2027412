"""Read `access`, `malloc(free)`, `nonnull` and `_Nonnull`, which libclang drops or hides.

They are taken from the output of the compiler's own preprocessor.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Container, Iterator
from dataclasses import replace
from typing import NamedTuple

from structbind._tools.generate import helping, model

_BOUNDARY = re.compile(r"[;{}]")
_STRING = re.compile(r'"(?:\\.|[^"\\\n])*"|^#.*', re.MULTILINE)
_TOKEN = re.compile(r"[\w$]+|\[\[|\S")
_NESTING = {"(": 1, "[": 1, "[[": 2, ")": -1, "]": -1}
_TAKES_BRACKETS = re.compile(r"_*(attribute|asm|typeof|declspec)_*|_Alignas|_Atomic")
_ACCESS = re.compile(
    r"\b_*access_*\s*\(\s*_*(read_only|write_only|read_write)_*\s*,\s*(\d+)\s*,\s*(\d+)\s*\)"
)
_MALLOC = re.compile(
    r"(?:[(,]|::)\s*_*malloc_*\s*\(\s*(?:__builtin_)?([\w$]+)\s*(?:,\s*(\d+)\s*)?\)"
)
_NONNULL = re.compile(r"(?:[(,]|::)\s*_*nonnull_*\s*(?:\(([\d\s,]*)\)|(?=[,)\]]))")


class _Declarator(NamedTuple):
    """A function's name, the tokens of each parameter, and the text of its attributes."""

    name: str
    parameters: list[list[str]]
    attributes: str


def apply(
    preprocessed: str,
    functions: list[model.Function],
    deallocator: Callable[[str], model.Helper | None],
) -> None:
    by_name = {function.c_name: function for function in functions if not function.wrapper}
    frees: dict[model.Function, set[tuple[str, str]]] = {}
    for name, written, attributes in _declarators(preprocessed, by_name):
        function = by_name[name]
        parameters = dict(enumerate(function.signature.parameters, 1))
        for _, pointer, size in _ACCESS.findall(attributes):
            slot, count = parameters.get(int(pointer)), parameters.get(int(size))
            if slot and count and model.pointee(slot.type) and model.is_integer(count.type):
                slot.contract = replace(slot.contract, length=count)
        positions = {n for n, tokens in enumerate(written, 1) if _says_nonnull(tokens)}
        for listed in _NONNULL.findall(attributes):
            positions.update(list(map(int, re.findall(r"\d+", listed))) or parameters)
        for position in positions:
            if (slot := parameters.get(position)) and model.pointee(slot.type):
                slot.contract = replace(slot.contract, null=False)
        found = _MALLOC.findall(attributes)
        frees.setdefault(function, set()).update((name, index or "1") for name, index in found)
    for function, ways in frees.items():
        # With a choice, as of free or reallocarray, the program may well take the other.
        if len(ways) == 1 and (free := deallocator(min(ways)[0])) and free is not function:
            result = function.signature.result
            # Like realloc, a function that takes such a pointer may free it, or give it back.
            taken = [
                model.pointee(slot.type)
                for slot in function.signature.parameters
                if _is_mutable(slot)
            ]
            if helping.takes_only(free, result.type) and model.pointee(result.type) not in taken:
                result.contract = replace(result.contract, owned=free)


def _is_mutable(parameter: model.Slot) -> bool:
    pointer = model.resolved(parameter.type)
    return isinstance(pointer, model.Pointer) and not pointer.const


def _says_nonnull(parameter: list[str]) -> bool:
    """Whether the parameter itself is marked, and not a pointer that it leads to."""
    if "(*" in (text := "".join(parameter)):
        return bool(re.match(r"[^)]*\(\*+(const)?_Nonnull[\w$]*\)", text))
    if "[" in parameter:
        return "_Nonnull" in parameter[parameter.index("[") :]
    last_star = max((n for n, token in enumerate(parameter) if token == "*"), default=0)
    return "_Nonnull" in parameter[last_star:] or bool(_NONNULL.search(" ".join(parameter)))


def _declarators(preprocessed: str, wanted: Container[str]) -> Iterator[_Declarator]:
    for text in _BOUNDARY.split(_STRING.sub("", preprocessed)):
        if "access" in text or "malloc" in text or "onnull" in text:
            first, *others = _split(_TOKEN.findall(text))
            shared, head = _parse(first)
            # Attributes before the first name are those of every declarator in the statement.
            for before, declarator in [("", head), *map(_parse, others)]:
                if declarator and declarator.name in wanted:
                    attributes = f"{shared} {before} {declarator.attributes}"
                    yield declarator._replace(attributes=attributes)


def _split(tokens: list[str]) -> list[list[str]]:
    """At each comma that is in no brackets."""
    pieces: list[list[str]] = [[]]
    depth = 0
    for token in tokens:
        depth += _NESTING.get(token, 0)
        if token == "," and depth == 0:
            pieces.append([])
        else:
            pieces[-1].append(token)
    return pieces


def _parse(tokens: list[str]) -> tuple[str, _Declarator | None]:
    """The attributes before a function's name, and the function."""
    before, position = "", 0
    while position + 1 < len(tokens):
        token, following = tokens[position : position + 2]
        if token == "[[" or (following == "(" and _TAKES_BRACKETS.fullmatch(token)):
            end = _closing(tokens, position + (token != "[["))
            before += "".join(tokens[position : end + 1])
            position = end
        elif token not in "()*" and (opening := _parameters_after(tokens, position)):
            end = _closing(tokens, opening)
            after = "".join(tokens[end + 1 :])
            return before, _Declarator(token, _split(tokens[opening + 1 : end]), after)
        position += 1
    return before, None


def _parameters_after(tokens: list[str], name: int) -> int | None:
    """Where the parameters open in `name(` and `(name)(`, but not in `int (*` or `int (name)(`."""
    opening = name + 1 + (tokens[name + 1] == ")")
    is_grouping = tokens[opening + 1 : opening + 2] == ["*"] or tokens[
        opening + 2 : opening + 4
    ] == [")", "("]
    return opening if tokens[opening : opening + 1] == ["("] and not is_grouping else None


def _closing(tokens: list[str], opening: int) -> int:
    depth = 0
    for position in range(opening, len(tokens)):
        depth += _NESTING.get(tokens[position], 0)
        if depth == 0:
            return position
    return len(tokens)
