"""Say many findings in few keys. A pattern never changes what no finding speaks of."""

from __future__ import annotations

import heapq
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence, Set
from dataclasses import dataclass
from typing import Any

from structbind._tools.generate import model
from structbind._tools.generate.notes import Note, NoteError
from structbind._tools.generate.shaping.keys import Target
from structbind._tools.generate.suggest.drafting import Draft
from structbind._tools.generate.suggest.library import Finding

_WORD = re.compile(r"^[A-Z]{2}[a-z\d]+_*|[A-Z]+(?![a-z])\d*_*|[A-Z]?[a-z\d]+_*|_+|.")
_EXCEPTION = "An exception: the pattern for fails matches it, and nothing says that it can fail."
# A pattern for `fails` may have one exception for every so many functions that it is right for.
_RIGHT_PER_EXCEPTION = 3


@dataclass
class Row:
    """One line of notes. `examples` are the findings' own keys."""

    key: str
    options: dict[str, Any]
    evidence: list[str]
    examples: list[str]


class _Keys:
    """A key has one value for each option, and no pattern goes under a key of the author's."""

    def __init__(self, authors: Set[str]) -> None:
        self.authors = authors
        self._used: dict[str, set[str]] = defaultdict(set)

    def reserve(self, key: str, options: Iterable[str]) -> bool:
        is_free = key not in self.authors and self._used[key].isdisjoint(options)
        self._used[key].update(options if is_free else ())
        return is_free


def rows(draft: Draft, findings: Sequence[Finding], taken: Set[str]) -> list[Row]:
    """Types come first, then patterns, then single keys. `taken` are the author's keys."""
    groups: dict[tuple[tuple[str, Any], ...], list[Finding]] = defaultdict(list)
    for finding in findings:
        if finding.slot:
            groups[tuple(finding.options.items())].append(finding)
    with_fails = {f.slot for f in findings if "fails" in f.options}
    keys = _Keys(taken)
    found = list(_type_rows(draft, [f for f in findings if not f.slot], keys))
    of_slots = [row for each in groups.values() for row in _cover(draft, each, with_fails, keys)]
    merged: dict[str, Row] = {}
    for row in [*found, *sorted(of_slots, key=lambda row: "*" not in row.key)]:
        if earlier := merged.get(row.key):
            earlier.options |= row.options
            earlier.evidence += [each for each in row.evidence if each not in earlier.evidence]
        else:
            merged[row.key] = row
    return list(merged.values())


def _type_rows(draft: Draft, findings: Sequence[Finding], keys: _Keys) -> Iterator[Row]:
    groups: dict[tuple[str, str, Any], list[tuple[str, Finding]]] = defaultdict(list)
    for finding in findings:
        assert isinstance(finding.subject, model.TypeDeclaration)
        [(option, value)] = finding.options.items()
        name = finding.subject.c_name if option == "text" else draft.name_of(finding.subject)
        if option in ("free", "retain", "dispose"):
            value = value.replace(name.removesuffix("_t"), "{name}", 1)
        groups[f"{_WORD.findall(name)[0].rstrip('_')}*", option, value].append((name, finding))
    for (key, option, value), group in sorted(groups.items(), key=lambda item: -len(item[1])):
        is_template = "{name}" in str(value) and len(group) > 1
        if (
            is_template
            and _only_confirms(draft, key, option, value)
            and keys.reserve(key, [option])
        ):
            yield Row(key, {option: value}, [group[0][1].evidence], [name for name, _ in group])
        else:
            yield from (Row(name, dict(f.options), [f.evidence], [name]) for name, f in group)


def _only_confirms(draft: Draft, key: str, option: str, template: str) -> bool:
    """Whether each type for which the template names a function has that function already."""
    for name, type_ in draft.index.declarations(Note(key, option, template)):
        holder = model.holder_of_notes(type_) if isinstance(type_, model.TypeDeclaration) else None
        helper = draft.values.look_up(template.replace("{name}", name.removesuffix("_t")))
        if holder and helper and getattr(holder, option) is not helper:
            return False
    return True


def _cover(
    draft: Draft, group: Sequence[Finding], with_fails: Set[model.Slot | None], keys: _Keys
) -> Iterator[Row]:
    """Take the key that says most of what is left, until only single keys remain."""
    left = {finding.slot: finding for finding in group if finding.slot}
    wanted, options = set(left), dict(group[0].options)
    candidates: dict[str, set[model.Slot]] = defaultdict(set)
    for slot in left:
        for key in _keys(draft.targets[slot]):
            candidates[key].add(slot)
    # Of keys that say the same, the longest is the least likely to match a future function.
    queue = [(-len(s), -len(key), key) for key, s in candidates.items() if len(s) > 1]
    heapq.heapify(queue)
    while queue:
        promised, length, key = heapq.heappop(queue)
        gain = sum(slot in left for slot in candidates[key])
        if gain < 2:
            continue
        if gain < -promised:
            heapq.heappush(queue, (-gain, length, key))
            continue
        matches = _matches(draft, key)
        allowed = gain // _RIGHT_PER_EXCEPTION if set(options) <= {"fails", "message"} else 0
        strays = _strays(draft, matches, wanted, group[0], allowed)
        if strays is None or any(
            t.slot in with_fails
            or t.slot.contract.stated
            or t.title in keys.authors
            or not t.function
            for t in strays
        ):
            continue
        if any(t.slot in left for t in matches) and keys.reserve(key, options):
            covered = [(t.title, left.pop(t.slot)) for t in matches if t.slot in left]
            evidence = list(dict.fromkeys(finding.evidence for _, finding in covered))
            yield Row(key, dict(options), evidence, [title for title, _ in covered])
            yield from (Row(t.title, {"fails": False}, [_EXCEPTION], [t.title]) for t in strays)
    for slot, finding in left.items():
        title = draft.targets[slot].title
        yield Row(title, dict(options), [finding.evidence], [title])


def _matches(draft: Draft, key: str) -> list[Target]:
    try:
        return draft.index.targets(Note(key, "", None))
    except NoteError:
        return []


def _strays(
    draft: Draft, matches: Iterable[Target], wanted: Set[model.Slot], finding: Finding, most: int
) -> list[Target] | None:
    """The other matches that the options would change. None if there are more than `most`."""
    strays = []
    for target in matches:
        if target.slot not in wanted and draft.try_options(target, finding, keep=False):
            strays.append(target)
            if len(strays) > most:
                return None
    return strays


def _keys(target: Target) -> Iterator[str]:
    function = target.title.rpartition(".")[0]
    parts = _WORD.findall(function)
    starts = ["".join(parts[:n]) for n in range(1, len(parts) + 1)]
    names = {function, *(f"{start.rstrip('_')}*" for start in starts), *(f"{s}*" for s in starts)}
    first = starts[0].rstrip("_")
    names |= {f"{first}*{part.rstrip('_')}*" for part in parts[1:] if part.strip("_")}
    names |= {f"{first}*{''.join(parts[n:])}" for n in range(1, len(parts))}
    name, c_type = target.names[0], target.c_types[0]
    types = {c_type, re.sub(r"^((?:const )?[A-Za-z\d]+_)\w+", r"\1*", c_type)}
    ends = [name, *(f"{'*' if name != 'return' else name}: {each}" for each in types)]
    return (f"{each}.{end}" for each in names for end in ends)
