"""Join statements into a Python file, under the imports that they need."""

from __future__ import annotations

import re
from collections.abc import Iterator

from structbind._tools.generate.shaping.naming import LIBRARY, SHIM
from structbind._tools.generate.writing.source import WIDTH, docstring

_STRING = re.compile(r'''"""(?:\\.|.)*?"""|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*\'''', re.DOTALL)
_AMBIGUOUS_NAME = re.compile(r"(?:^ *|[(,] ?|def |class )[lIO](?: =|[:(])", re.MULTILINE)


def with_preamble(doc: str, blocks: list[list[str]], *more_imports: list[str]) -> str:
    """Statements, under the docstring, imports and checker directives that they need."""
    body = _spaced(blocks)
    code = _STRING.sub('""', body)
    standard = [
        f"import {name}" for name in ("builtins", "enum", "math") if _uses(code, name + ".")
    ]
    if _uses(code, "_Callable"):
        standard.append("from collections.abc import Callable as _Callable")
    if _uses(code, "Path(__file__"):
        standard.append("from pathlib import Path")
    if names := [name for name in ("TYPE_CHECKING", "Annotated") if _uses(code, name)]:
        standard.append(f"from typing import {', '.join(names)}")
    if _uses(code, "_Any"):
        standard.append("from typing import Any as _Any")
    imports = [standard, ["import structbind as sb"] * _uses(code, "sb."), *more_imports]
    text = "\n".join(docstring(doc))
    sections = [text, *("\n".join(group) for group in imports if group)]
    gap = "\n\n\n" if blocks and _is_definition(blocks[0]) else "\n\n"
    text = ("\n\n".join(sections) + gap + body).rstrip() + "\n"
    return "".join(f"{line}\n" for line in _directives(text, code)) + text


def _uses(code: str, name: str) -> bool:
    # A pattern that starts with the name is searched for many times as fast.
    return bool(re.search(rf"{re.escape(name)}\b(?<!\w{re.escape(name)})", code))


def _directives(text: str, code: str) -> Iterator[str]:
    """C's names and words are kept even where a linter would choose others."""
    rules = ["E501"] * any(len(line) > WIDTH for line in text.split("\n"))
    rules += ["E741", "E742", "E743"] * bool(_AMBIGUOUS_NAME.search(code))
    rules += ["RUF001", "RUF002"] * (not text.isascii())
    rules += ["F822", "RUF022"] * ("__all__" in code)
    if rules:
        yield f"# ruff: noqa: {', '.join(rules)}, RUF100"
    if f"@{LIBRARY}" in code or f"@{SHIM}" in code:
        yield '# mypy: disable-error-code="empty-body"'


def _spaced(blocks: list[list[str]]) -> str:
    text: list[str] = []
    for previous, block in zip([None, *blocks], blocks, strict=False):
        if previous and (_is_definition(previous) or _is_definition(block)):
            text += ["", ""]
        elif previous and (
            previous[-1].endswith('"""')
            or block[-1].endswith('"""')
            or _is_table(previous)
            or _is_table(block)
        ):
            text.append("")
        text += block
    return "\n".join(text)


def _is_table(block: list[str]) -> bool:
    return any(line.endswith("# fmt: skip") for line in block)


def _is_definition(block: list[str]) -> bool:
    return block[0].startswith(("class ", "@"))
