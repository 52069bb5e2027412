"""Choose what to write, and put each declaration after those that it holds by value."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase

from structbind._close_matches import did_you_mean
from structbind._tools.generate import model, references
from structbind._tools.generate.references import Use


def wanted(declarations: list[model.Declaration]) -> list[model.Declaration]:
    """What is wanted for its own sake, and the types that it needs."""
    return with_needs(d for d in declarations if d.own and d.c_name)


def with_needs(roots: Iterable[model.Declaration]) -> list[model.Declaration]:
    """The declarations and all that they refer to, in an order in which they can be written."""
    stack = list(roots)
    kept = set(stack)
    while stack:
        needed = {other for other, _ in references.needs(stack.pop())} - kept
        kept |= needed
        stack += needed
    return list(_after_dependencies(sorted(kept, key=_position)))


def check_patterns(
    declarations: list[model.Declaration], patterns: Sequence[str], visible: Iterable[str]
) -> None:
    names = [name for declaration in declarations for name in _names(declaration)]
    for pattern in patterns:
        if not any(fnmatchcase(name, pattern) for name in names):
            hint = did_you_mean(pattern, set(visible) - {pattern})
            raise ValueError(f"--only {pattern!r} matches nothing that the headers declare{hint}")


def _names(declaration: model.Declaration) -> Iterator[str]:
    yield declaration.c_name
    if isinstance(declaration, model.TypeDeclaration) and declaration.tag:
        yield declaration.tag
    if isinstance(declaration, model.Enum):
        yield from (member.c_name for member in declaration.members)


def _position(declaration: model.Declaration) -> tuple[bool, int, int]:
    is_late = isinstance(declaration, model.Linked | model.Synonym)
    return is_late, declaration.order, declaration.serial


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
                for other, use in reversed(list(references.needs(current)))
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
            stack += (other for other, use in references.needs(current) if use == Use.HELD)
    return False
