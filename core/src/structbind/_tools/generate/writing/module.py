"""Join statements into a Python module, under the imports that they need."""

from __future__ import annotations

import re

from structbind._plugins.info import printable
from structbind._tools.generate.writing.source import WIDTH, docstring
from structbind.generated._indexing import index_of
from structbind.generated._stub import LEFT_OUT

_STRING = re.compile(
    r'''#[^\n]*|"""(?:\\.|.)*?"""|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*\'''', re.DOTALL
)
# A stub is run, so the usual fixes for one, such as `...` for a value, would break it.
_LEAVE_AS_IT_IS = "# ruff: noqa\n# fmt: off\n"
_RUNTIME = "import structbind.generated as _runtime"
_LOADER = '''\
{doc}

{runtime}

# `structbind generate` writes this file. Each declaration in {name}.pyi is run when its name is
# first used. This index has each name's place there, and the names that it needs.
_runtime.load(__name__, """\\
{index}""")
'''


def lazy(name: str, doc: str, blocks: list[list[str]], *more_imports: list[str]) -> dict[str, str]:
    """The files of a module that builds each name when it is first used, by their names.

    Each block is one statement that binds one name, or is `left_out`. The statements may come in
    any order, and quotes are needed only where names need each other. In a class, each method from
    the first decorated or left-out one on is built on first use too, so all else must come before.
    """
    stub = with_preamble(doc, blocks, *more_imports, is_stub=True)
    heading, index = "\n".join(docstring(doc)), index_of(stub.encode())
    loader = _LOADER.format(doc=heading, runtime=_RUNTIME, name=name, index=index)
    return {f"{name}.py": _LEAVE_AS_IT_IS + loader, f"{name}.pyi": stub}


def left_out(name: str, reason: str, indent: str = "") -> list[str]:
    """A name of a lazy module, or of one of its classes, that raises AttributeError."""
    return [f"{indent}{LEFT_OUT}{name}: {printable(reason)}"]


def with_preamble(
    doc: str, blocks: list[list[str]], *more_imports: list[str], is_stub: bool = False
) -> str:
    """Statements, under the docstring, imports and checker directives that they need."""
    body = _spaced(blocks)
    code = _STRING.sub('""', body)
    standard = [
        f"import {name}" for name in ("builtins", "enum", "math") if _uses(code, name + ".")
    ]
    if _uses(code, "_Callable"):
        standard.append("from collections.abc import Callable as _Callable")
    if _uses(code, "-> Mapping"):
        standard.append("from collections.abc import Mapping")
    if _uses(code, "Path(__file__"):
        standard.append("from pathlib import Path")
    if names := [name for name in ("TYPE_CHECKING", "Annotated") if _uses(code, name)]:
        standard.append(f"from typing import {', '.join(names)}")
    if _uses(code, "_Any"):
        standard.append("from typing import Any as _Any")
    core = ["import structbind as sb"] * _uses(code, "sb.") + [_RUNTIME] * _uses(code, "_runtime.")
    imports = [standard, core, *more_imports]
    text = "\n".join(docstring(doc))
    sections = [text, *("\n".join(group) for group in imports if group)]
    gap = "\n\n\n" if blocks and _is_definition(blocks[0]) and not is_stub else "\n\n"
    text = ("\n\n".join(sections) + gap + body).rstrip() + "\n"
    return (_LEAVE_AS_IT_IS if is_stub else _directive(text)) + text


def _uses(code: str, name: str) -> bool:
    # A pattern that starts with the name is searched for many times as fast.
    return bool(re.search(rf"{re.escape(name)}\b(?<!\w{re.escape(name)})", code))


def _directive(text: str) -> str:
    """C's names and words are kept even where a linter would choose others."""
    rules = ["E501"] * any(len(line) > WIDTH for line in text.split("\n"))
    rules += ["RUF001", "RUF002"] * (not text.isascii())
    return f"# ruff: noqa: {', '.join(rules)}, RUF100\n" if rules else ""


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
            or previous[0].startswith(LEFT_OUT) != block[0].startswith(LEFT_OUT)
        ):
            text.append("")
        text += block
    return "\n".join(text)


def _is_table(block: list[str]) -> bool:
    return block[0].startswith("__all__")


def _is_definition(block: list[str]) -> bool:
    return block[0].startswith(("class ", "@"))
