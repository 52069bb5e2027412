"""Finding the C type that a registered name stands for: a typedef, a tag or a stated spelling."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import NamedTuple

from structbind._layout.ctype import CType, Incomplete
from structbind._tools.verify.header_text import IDENTIFIER
from structbind._tools.verify.preludes import Kind
from structbind._tools.verify.probes import Answer, Prober, Question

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


def find_types(
    prober: Prober, spellings: Mapping[str, str], ctypes: Mapping[str, CType]
) -> tuple[dict[str, Found], dict[str, list[str]]]:
    """By registered name: the complete types, and the possible spellings of incomplete ones."""
    text = prober.compiler.text
    spellings = {
        name: spelling
        for name, spelling in spellings.items()
        if spelling in text.words
        or spelling in _TYPE_KEYWORDS
        or not IDENTIFIER.fullmatch(spelling)
    }
    sized = [name for name in spellings if not isinstance(ctypes[name], Incomplete)]
    found = _measure(prober, [(name, spellings[name]) for name in sized])

    # Try the name as a tag where it is no type by itself, as with `struct stat`. Do so too where
    # a struct was declared but the name is a pointer, as after `typedef struct Node *Node`.
    tags = [
        (name, f"{keyword} {spellings[name]}")
        for name in sized
        if name not in found
        or (ctypes[name].kind in _TAG_KEYWORDS and found[name].answer.kind is Kind.POINTER)
        for keyword in _TAG_KEYWORDS
        if (keyword, spellings[name]) in text.defined_tags
    ]
    found |= _measure(prober, tags)

    incomplete = {}
    questions = {}
    for name, spelling in spellings.items():
        if name in found:
            continue
        # `struct Anything *` always compiles, so only the text can tell whether a tag exists.
        stated = re.fullmatch(r"(?:struct|union|enum) +([\w$]+)", spelling)
        tag = stated[1] if stated else spelling
        if tag in text.mentioned_tags:
            incomplete[name] = [f"{text.mentioned_tags[tag]} {tag}"]
        if not stated:
            questions[name] = Question("TYPE", f"{spelling} *")
    for name in prober.ask(questions):
        incomplete.setdefault(name, []).append(spellings[name])
    return found, incomplete


def _measure(prober: Prober, candidates: list[tuple[str, str]]) -> dict[str, Found]:
    # A template's commas would split a macro's arguments, but not inside __typeof__'s parentheses.
    questions = {
        (name, text): Question("TYPE", text, position=f"STRUCTBIND_ALIGNMENT(__typeof__({text}))")
        for name, text in candidates
    }
    return {name: Found(text, answer) for (name, text), answer in prober.ask(questions).items()}
