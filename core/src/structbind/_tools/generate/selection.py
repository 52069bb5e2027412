"""Choose what to write, and put each declaration after those that it holds by value."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase

from structbind._tools.generate import model
from structbind._tools.generate.model import Use


def select(header: model.Header, patterns: Sequence[str]) -> None:
    """Keep what the named headers declare, or those of it that match, and the types it needs."""
    roots = [d for d in _without_repeats(header.declarations) if d.own and d.c_name]
    if patterns:
        roots = [match for pattern in patterns for match in _matches(roots, pattern)]
    kept = set(roots)
    while roots:
        needed = {other for other, _ in model.needs(roots.pop())} - kept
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
    waiting: set[model.Declaration] = set()
    written: set[model.Declaration] = set()
    while stack:
        current = stack[-1]
        if current in written:
            stack.pop()
        elif current in waiting:
            waiting.remove(current)
            written.add(current)
            yield current
        else:
            waiting.add(current)
            stack += (
                other
                for other, use in reversed(list(model.needs(current)))
                if other not in waiting
                and use != Use.POINTED_AT
                and (use == Use.HELD or not _holds_any(other, waiting, written))
            )


def _holds_any(
    start: model.Declaration, wanted: set[model.Declaration], written: set[model.Declaration]
) -> bool:
    """A struct may hold the very function pointer that takes it by value, and must then follow."""
    stack, seen = [start], set()
    while stack:
        current = stack.pop()
        if current in wanted:
            return True
        if current not in seen and current not in written:
            seen.add(current)
            stack += (other for other, use in model.needs(current) if use == Use.HELD)
    return False
