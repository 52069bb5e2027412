"""Choose what to write, and put each declaration after those that it holds by value."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase

from structbind._tools.generate import model


def select(header: model.Header, patterns: Sequence[str]) -> None:
    """Keep what the named headers declare, or those of it that match, and the types it needs."""
    roots = [d for d in _without_repeats(header.declarations) if d.own and d.c_name]
    if patterns:
        roots = [match for pattern in patterns for match in _matches(roots, pattern)]
    kept = set(roots)
    while roots:
        declaration = roots.pop()
        if not declaration.problem:
            needed = {other for other, _ in model.needs(declaration)} - kept
            kept |= needed
            roots += needed
    in_header_order = sorted((d for d in header.declarations if d in kept), key=_position)
    header.declarations = list(_after_dependencies(in_header_order))


def _matches(declarations: list[model.Declaration], pattern: str) -> list[model.Declaration]:
    found = [d for d in declarations if any(fnmatchcase(name, pattern) for name in _names(d))]
    if not found:
        raise ValueError(f"--only {pattern!r} matches nothing that the named headers declare")
    return found


def _names(declaration: model.Declaration) -> Iterator[str]:
    yield declaration.c_name
    if isinstance(declaration, model.TypeDeclaration) and declaration.tag:
        yield declaration.tag
    if isinstance(declaration, model.Enum):
        yield from (member.c_name for member in declaration.members)


def _without_repeats(declarations: list[model.Declaration]) -> Iterator[model.Declaration]:
    """Drop a macro that only repeats the enumerator, or wraps the function, of its name."""
    functions = {d.c_name for d in declarations if isinstance(d, model.Function)}
    enums = (d for d in declarations if isinstance(d, model.Enum) and d.own)
    seen = {(member.c_name, member.value) for enum in enums for member in enum.members}
    for declaration in declarations:
        if isinstance(declaration, model.Constant):
            name, value = declaration.c_name, declaration.value
            if name in functions if declaration.problem else (name, value) in seen:
                continue
            seen.add((name, value))
        yield declaration


def _position(declaration: model.Declaration) -> tuple[bool, int]:
    return isinstance(declaration, model.Function | model.Synonym), declaration.order


def _after_dependencies(declarations: list[model.Declaration]) -> Iterator[model.Declaration]:
    stack = declarations[::-1]
    entered: set[model.Declaration] = set()
    written: set[model.Declaration] = set()
    while stack:
        current = stack[-1]
        if current not in entered:
            entered.add(current)
            held = [] if current.problem else [d for d, later in model.needs(current) if not later]
            stack += (other for other in reversed(held) if other not in entered)
        elif stack.pop() not in written:
            written.add(current)
            yield current
