"""Finding the C type that a registered name stands for: a typedef, a tag or a stated spelling."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import NamedTuple

from structbind._layout.ctype import CType, Incomplete
from structbind._tools.verify.preludes import Kind
from structbind._tools.verify.probes import Answer, Prober, Question

IDENTIFIER = re.compile(r"(?:[^\W\d]|\$)[\w$]*")
_SPELLING = re.compile(r"[\w$:<>,*&()\[\] -]{1,1000}")
_TAG_KEYWORDS = ("struct", "union", "enum")
_TYPE_KEYWORDS = ("_Bool", "bool", "char", "double", "float", "int", "long", "short", "unsigned")


class Found(NamedTuple):
    """A complete C type. The answer's position is its alignment."""

    spelling: str
    answer: Answer


def is_type_spelling(text: str) -> bool:
    """Whether text can go into source as a type, with no effect on the lines around it."""
    if not _SPELLING.fullmatch(text) or not IDENTIFIER.search(text) or "_Pragma" in text:
        return False
    if re.search(r"<:|:>", text.replace("::", "")):  # Digraphs for square brackets.
        return False
    closers = []
    for character in text:
        if character in "<([":
            closers.append(">)]"["<([".index(character)])
        elif character in ">)]" and (not closers or closers.pop() != character):
            return False
    return not closers


def look_up(
    prober: Prober, spellings: Mapping[str, str], ctypes: Mapping[str, CType]
) -> tuple[dict[str, Found], set[str]]:
    """The complete types by registered name, and the names that are declared but incomplete."""
    text = prober.compiler.text
    words = set(IDENTIFIER.findall(text))
    # Compilers are slow to report unknown names, so those that the headers never mention are
    # not asked about.
    spellings = {
        name: spelling
        for name, spelling in spellings.items()
        if spelling in words or spelling in _TYPE_KEYWORDS or not IDENTIFIER.fullmatch(spelling)
    }
    sized = [name for name in spellings if not isinstance(ctypes[name], Incomplete)]
    found = _measure(prober, [(name, spellings[name]) for name in sized])

    # `struct stat` is not `stat`, and `typedef struct Node *Node` hides a tag behind a pointer.
    defined_tags = {
        (keyword, word)
        for keyword, head in re.findall(r"\b(struct|union|enum)\b(?=([^;{}]{1,500})\{)", text)
        for word in IDENTIFIER.findall(head)
    }
    tags = [
        (name, f"{keyword} {spellings[name]}")
        for name in sized
        if name not in found
        or (ctypes[name].kind in _TAG_KEYWORDS and found[name].answer.kind is Kind.POINTER)
        for keyword in _TAG_KEYWORDS
        if (keyword, spellings[name]) in defined_tags
    ]
    found |= _measure(prober, tags)

    rest = {name: spelling for name, spelling in spellings.items() if name not in found}
    mentioned = set(re.findall(r"\b(?:struct|union|enum)\s+(?=([\w$]+))", text))
    incomplete = set()
    questions = {}
    for name, spelling in rest.items():
        # `struct Anything *` always compiles, so only the text can tell whether a tag exists.
        tag = re.fullmatch(r"(struct|union|enum) +([\w$]+)", spelling)
        if (tag[2] if tag else spelling) in mentioned:
            incomplete.add(name)
        elif not tag:
            questions[name] = Question("TYPE", f"{spelling} *")
    return found, incomplete | prober.ask(questions).keys()


def _measure(prober: Prober, candidates: list[tuple[str, str]]) -> dict[str, Found]:
    # A template's commas would split a macro's arguments, but not inside __typeof__'s parentheses.
    questions = {
        (name, text): Question("TYPE", text, position=f"STRUCTBIND_ALIGNMENT(__typeof__({text}))")
        for name, text in candidates
    }
    return {name: Found(text, answer) for (name, text), answer in prober.ask(questions).items()}
