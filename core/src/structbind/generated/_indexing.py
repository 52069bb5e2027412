"""Make the index of a stub. It reads Python as the generator and formatters lay it out.

Python's own parser would take ten times as long, and the generator runs this on every stub.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from structbind.generated._stub import IMPORTS, LEFT_OUT

_NAME = rb"[A-Za-z_\x80-\xff][\w\x80-\xff]*"
_DOCSTRING = rb'"""(?:[^"\\]++|\\.|"(?!""))*+"""'
_LEFT_OUT = re.escape(LEFT_OUT.encode())
# A line that starts a statement, at the margin or in a class. Docstrings are matched to skip them.
_START = re.compile(
    rb"\n *%b|\n(?P<indent> {4})?(?:(?P<decorator>@)|%b(?P<left_out>[^\s:]+): "
    rb"|(?:(?P<keyword>class|def) )?(?P<name>%b))" % (_DOCSTRING, _LEFT_OUT, _NAME),
    re.DOTALL,
)
# A name in quotes counts, since it may be a pointer's target. An attribute does not.
_MENTION = re.compile(rb"%b|\n *#[^\n]*|\.%b|(%b)" % (_DOCSTRING, _NAME, _NAME), re.DOTALL)


@dataclass(eq=False)
class _Statement:
    """`own` are the names that a class's body binds, which hide those of the module."""

    name: bytes
    start: int
    end: int = 0
    left_out: bool = False
    own: set[bytes] = field(default_factory=set)


def index_of(text: bytes) -> str:
    statements: dict[bytes, _Statement] = {}
    for statement in _statements(text):
        # A name that is left out yields to a declared one, as a macro does to a struct's tag.
        if not (statement.left_out and statement.name in statements):
            statements[statement.name] = statement
    statements.pop(b"if", None)
    declared = {name: s for name, s in statements.items() if not s.left_out}
    needs = {name: _needs(text, statement, declared) for name, statement in declared.items()}
    ranks = {name: rank for rank, name in enumerate(_in_order(needs, declared), 1)}
    rows, line, position = [], 1, 0
    for statement in sorted(statements.values(), key=lambda each: each.start):
        line += text.count(b"\n", position, statement.start)
        name, position = statement.name, statement.start
        place = b"%b %d %d %d %d" % (name, position, statement.end, line, ranks.get(name, 0))
        rows.append(b" ".join([place, *needs.get(name, ())]) + b"\n")
    return f"{len(text)}\n" + b"".join(sorted(rows)).decode()


def _statements(text: bytes) -> Iterator[_Statement]:
    """A class's statement ends at its first decorator or left-out name. The rest are members."""
    current = _Statement(b"", 0)
    owner: _Statement | None = None
    for found in _START.finditer(text):
        indent, decorator, left_out, keyword, name = found.groups()
        if not (decorator or left_out or name) or (indent and not owner):
            continue
        if indent and current is owner and name:
            if text.startswith((b":", b" ="), found.end()):
                current.own.add(name)
            continue
        if name in (b"import", b"from"):
            name = IMPORTS.encode()
        name = name or left_out or b""
        if indent and name and owner:
            name = b"%b.%b" % (owner.name, name)
        if current.name or not current.start:
            if name == current.name == IMPORTS.encode():
                continue
            current.end = found.start() + 1
            if current.name:
                yield current
            current = _Statement(name, current.end, left_out=bool(left_out))
        else:
            # This line follows a decorator.
            current.name = name
        if not indent:
            owner = current if keyword == b"class" else None
    current.end = len(text)
    yield current


def _needs(text: bytes, statement: _Statement, declared: Mapping[bytes, object]) -> list[bytes]:
    if statement.name in (b"__all__", IMPORTS.encode()):
        return []
    mentioned = set(_MENTION.findall(text, statement.start, statement.end)) - statement.own
    return sorted(name for name in mentioned if name in declared and name != statement.name)


def _in_order(
    needs: Mapping[bytes, list[bytes]], statements: Mapping[bytes, _Statement]
) -> Iterator[bytes]:
    """Each name after those that it needs. Names that need each other are in the stub's order.

    So a statement finds the same names already there, whichever name a program asks for first.
    This is Kosaraju's algorithm.
    """
    users: dict[bytes, list[bytes]] = {name: [] for name in needs}
    for name, needed in needs.items():
        for other in needed:
            users[other].append(name)
    seen: set[bytes] = set()
    for name in reversed(list(_finished(needs, users, set()))):
        if name not in seen:
            yield from sorted(_finished([name], needs, seen), key=lambda n: statements[n].start)


def _finished(
    roots: Iterable[bytes], edges: Mapping[bytes, list[bytes]], seen: set[bytes]
) -> Iterator[bytes]:
    """The names that a search in depth reaches, each when all that it leads to are done."""
    stack = [(b"", iter(roots))]
    while stack:
        for name in stack[-1][1]:
            if name not in seen:
                seen.add(name)
                stack.append((name, iter(edges[name])))
                break
        else:
            if name := stack.pop()[0]:
                yield name
