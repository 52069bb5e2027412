"""Python text in the shape that `ruff format` gives it. Text from a header enters only here."""

from __future__ import annotations

import math
import textwrap
from collections.abc import Iterable, Sequence
from typing import NamedTuple, TypeAlias

WIDTH = 100
INDENT = "    "


class Brackets(NamedTuple):
    """An expression that can be broken over lines, such as `Annotated[a, b]` or `f(a, b)`."""

    opening: str
    items: Sequence[Expression]
    closing: str

    def __str__(self) -> str:
        return f"{self.opening}{', '.join(map(str, self.items))}{self.closing}"


Expression: TypeAlias = str | Brackets


def subscript(name: str, *items: Expression) -> Brackets:
    return Brackets(f"{name}[", items, "]")


def union(*members: str) -> str:
    return " | ".join(members)


def packed(items: Iterable[str], opening: str, closing: str, indent: str = "") -> list[str]:
    """A long list with many items on a line."""
    inner = indent + INDENT
    rows = textwrap.wrap(
        " ".join(f"{item}," for item in items),
        WIDTH,
        initial_indent=inner,
        subsequent_indent=inner,
        break_long_words=False,
        break_on_hyphens=False,
    )
    return [indent + opening, *rows, indent + closing]


def prefixed(prefix: str, expression: Expression) -> Expression:
    if isinstance(expression, str):
        return prefix + expression
    return expression._replace(opening=prefix + expression.opening)


def suffixed(expression: Expression, suffix: str) -> Expression:
    if isinstance(expression, str):
        return expression + suffix
    return expression._replace(closing=expression.closing + suffix)


def lines(expression: Expression, suffix: str = "", indent: str = "") -> list[str]:
    """One line if that fits, else one for each item."""
    flat = f"{indent}{expression}{suffix}"
    if len(flat) <= WIDTH or isinstance(expression, str) or not expression.items:
        return [flat]
    # A comma would turn a lone subscript into a tuple.
    lone = (
        len(expression.items) == 1 and expression.opening.endswith("[") and not _is_list(expression)
    )
    comma = "" if lone else ","
    inner = [line for item in expression.items for line in lines(item, comma, indent + INDENT)]
    return [indent + expression.opening, *inner, indent + expression.closing + suffix]


def _is_list(expression: Brackets) -> bool:
    return expression.opening == "[" or expression.opening.endswith(("=[", " ["))


def assignment(target: Expression, value: Expression, indent: str = "") -> list[str]:
    flat = f"{indent}{target} = {value}"
    if len(flat) <= WIDTH:
        return [flat]
    opening, inner = f"{indent}{target} = (", f"{indent}{INDENT}{value}"
    if isinstance(value, Brackets) and len(f"{indent}{target} = {value.opening}") <= WIDTH:
        return lines(prefixed(f"{target} = ", value), indent=indent)
    if len(opening) <= WIDTH and len(inner) <= WIDTH:
        return [opening, inner, f"{indent})"]
    if isinstance(target, Brackets):
        return lines(target, f" = {value}", indent)
    return lines(prefixed(f"{target} = ", value), indent=indent)


def literal(value: int | float | str | bytes, *, hexadecimal: bool = False) -> str:
    if isinstance(value, int):
        return f"0x{value:X}" if hexadecimal and value >= 0 else str(value)
    if isinstance(value, float):
        return repr(value).replace("e+", "e") if math.isfinite(value) else _not_finite(value)
    text = value.decode("latin-1") if isinstance(value, bytes) else value
    quote = "'" if text.count('"') > text.count("'") else '"'
    escaped = _escaped(text, ascii_only=isinstance(value, bytes)).replace(quote, "\\" + quote)
    return f"{'b' if isinstance(value, bytes) else ''}{quote}{escaped}{quote}"


def _not_finite(value: float) -> str:
    return "math.nan" if math.isnan(value) else "math.inf" if value > 0 else "-math.inf"


def _escaped(text: str, *, ascii_only: bool = False) -> str:
    if text.isascii() and text.isprintable() and "\\" not in text:
        return text
    return "".join(
        c
        if c.isprintable() and c != "\\" and (c.isascii() or not ascii_only)
        else c.encode("unicode_escape").decode()
        for c in text
    )


def docstring(text: str, indent: str = "") -> list[str]:
    if not text:
        return []
    first, *rest = _wrapped(text.split("\n"), WIDTH - len(indent) - len('""" '))
    rest = textwrap.dedent("\n".join(rest)).split("\n") if rest else []
    opening = f'{indent}"""{" " if first.startswith(chr(34)) else ""}{first}'
    closing = ' """' if first.endswith('"') else '"""'
    if not rest and len(opening + closing) <= WIDTH:
        return [opening + closing]
    if not rest:
        head, _, tail = opening.rpartition(" ")
        if not head.strip(' "'):
            return [opening + closing]
        opening, rest = head.rstrip(), [tail]
    return [opening, *(indent + line if line else "" for line in rest), f'{indent}"""']


def _wrapped(paragraph: Iterable[str], width: int) -> Iterable[str]:
    for raw in paragraph:
        line = _escaped(raw.rstrip()).replace('"""', r"\"\"\"")
        if len(line) <= width:
            yield line
            continue
        margin = line[: len(line) - len(line.lstrip())][: width // 2]
        yield from textwrap.wrap(
            line.lstrip(),
            width,
            initial_indent=margin,
            subsequent_indent=margin,
            break_long_words=False,
            break_on_hyphens=False,
        )
