"""Learning a function's parameter types from the compiler's messages.

No C expression gives the type of a parameter. But passing a function where a `double` is wanted
makes gcc and clang print its type, such as `int (*)(const char *, size_t)`. Each piece of that is
itself the name of a type, which can be measured like any other.
"""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import NamedTuple

from structbind._tools.verify.probes import Line, Prober

_QUOTED = re.compile(r"'([^']*)'")
# A qualifier such as clang's `_Nonnull` may follow the star.
_POINTER_TO_FUNCTION = re.compile(r"\(\*[\w ]*\)\(")
_LEADING_ATTRIBUTES = re.compile(r"(__attribute__\(\(\w+\)\) )*")
_TRAILING_PROMISES = re.compile(r"( __attribute__\(\(\w+\)\)| noexcept(\(\w+\))?| throw ?\(\))*")


class PrintedSignature(NamedTuple):
    """Types as C spells them. `parameters` is None for C's `int f()`, which does not say."""

    parameters: list[str] | None
    result: str
    variadic: bool


def signatures_of(prober: Prober, expressions: Iterable[str]) -> dict[str, PrintedSignature]:
    """The signature of each expression that is a function or a pointer to one."""
    lines = {
        expression: Line(f"void @(void (*sb_take)(double)) {{ sb_take(&*({expression})); }}")
        for expression in expressions
    }
    signatures = {}
    for expression, messages in prober.complaints(lines).items():
        # Where the first spelling is a typedef's name, the compiler adds what it stands for.
        for printed in _QUOTED.findall(messages):
            if start := _POINTER_TO_FUNCTION.search(printed):
                signatures[expression] = _split(printed, start, prober.compiler.is_cxx)
                break
    return signatures


def pointer_spellings(prober: Prober, types: Iterable[str]) -> dict[str, str]:
    """How the compiler spells each pointer type that is given as a `__typeof__`."""
    lines = {
        each: Line(f"void @(void (*sb_take)(double), {each} sb_it) {{ sb_take(sb_it); }}")
        for each in types
    }
    spellings = {}
    for each, messages in prober.complaints(lines).items():
        quoted = (text for text in _QUOTED.findall(messages) if "typeof" not in text)
        spellings[each] = next((text for text in quoted if "*" in text), "another pointer")
    return spellings


def _split(printed: str, start: re.Match[str], is_cxx: bool) -> PrintedSignature:
    """C spells a type inside out, so the first `(*)(` is the function's own."""
    parameters = []
    depth = 0
    begin = end = start.end()
    for end in range(start.end(), len(printed)):
        character = printed[end]
        if depth == 0 and character in ",)":
            parameters.append(printed[begin:end].strip())
            begin = end + 1
            if character == ")":
                break
        elif character in "([<":
            depth += 1
        elif character in ")]>":
            depth -= 1
    before = _LEADING_ATTRIBUTES.sub("", printed[: start.start()], count=1)
    after = _TRAILING_PROMISES.sub("", printed[end + 1 :], count=1)
    result = (before + after).strip()
    if parameters == [""] and not is_cxx:
        return PrintedSignature(None, result, variadic=False)
    fixed = [each for each in parameters if each not in ("", "void", "...")]
    return PrintedSignature(fixed, result, variadic=parameters[-1] == "...")
