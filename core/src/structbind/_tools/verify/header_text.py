"""What the preprocessed headers say that no C expression can ask the compiler."""

from __future__ import annotations

import re
from collections import defaultdict
from functools import cached_property

IDENTIFIER = re.compile(r"(?:[^\W\d]|\$)[\w$]*")

# These describe the compiler, the moment or the place of use, and not the library.
_CIRCUMSTANTIAL = re.compile(
    r"__(DATE|TIME|TIMESTAMP|COUNTER|LINE|(BASE_)?FILE(_NAME)?|INCLUDE_LEVEL|VERSION"
    r"|func|(PRETTY_)?FUNCTION|GNUC\w*|clang\w*)__"
)
_DEFINITION = re.compile(r"^#(define|undef) ([\w$]+)(.*)", re.MULTILINE)
_LITERAL = re.compile(r"""'(?:\\.|[^'\\\n])+'|"(?:\\.|[^"\\\n])*\"""")
_ENUM = re.compile(r"\benum\b([^;{}]{0,500})\{([^;{}]*)\}([^;{}]*)")
_ENUM_TYPEDEF = re.compile(r"\btypedef\s+enum\s+([\w$]+)\s+([\w$]+)\s*;")


class HeaderText:
    """The preprocessor's output, with the `#define` and `#undef` lines left in."""

    def __init__(self, text: str) -> None:
        self._text = text

    @cached_property
    def words(self) -> set[str]:
        """Every identifier. Compilers are slow to report unknown names, so look here first."""
        return set(IDENTIFIER.findall(self._text))

    @cached_property
    def macros(self) -> dict[str, str]:
        """What follows each macro's name. That starts with "(" if the macro takes arguments."""
        macros = {}
        for directive, name, rest in _DEFINITION.findall(self._text):
            if directive == "define":
                macros[name] = rest
            else:
                macros.pop(name, None)
        return macros

    def is_only_macro_with_arguments(self, name: str) -> bool:
        """Such a macro may also have a function of its name, as `getc` does."""
        return self.macros.get(name, "").startswith("(") and name not in self._words_in_code

    def is_unbalanced_macro(self, name: str) -> bool:
        """One such as `do {` would make the compiler misread every line after its use."""
        body = _LITERAL.sub("0", self.macros.get(name, ""))
        return any(body.count(left) != body.count(right) for left, right in ("()", "[]", "{}"))

    @cached_property
    def _code(self) -> str:
        """The declarations, with no macros and with a 0 for each literal."""
        return _LITERAL.sub("0", _DEFINITION.sub("", self._text))

    @cached_property
    def _words_in_code(self) -> set[str]:
        return set(IDENTIFIER.findall(self._code))

    @cached_property
    def defined_tags(self) -> set[tuple[str, str]]:
        """Pairs such as ("struct", "stat"), for each word between a keyword and its body."""
        heads = re.findall(r"\b(struct|union|enum)\b(?=([^;{}]{1,500})\{)", self._text)
        return {(keyword, word) for keyword, head in heads for word in IDENTIFIER.findall(head)}

    @cached_property
    def mentioned_tags(self) -> dict[str, str]:
        """The keyword of each tag that appears anywhere, with or without a body."""
        pairs = re.findall(r"\b(struct|union|enum)\s+(?=([\w$]+))", self._text)
        return {tag: keyword for keyword, tag in pairs}

    @cached_property
    def enumerators(self) -> dict[str, list[str]]:
        """The enumerators of each enum, under its tag and under its typedef names."""
        found: dict[str, list[str]] = defaultdict(list)
        for head, body, tail in _ENUM.findall(self._code):
            items = _outside_parentheses(body).split(",")
            names = [name[0] for item in items if (name := IDENTIFIER.search(item))]
            # C++ may put a colon and an integer type after the tag.
            titles = _outside_parentheses(f"{head.partition(':')[0]} {tail}")
            for title in set(IDENTIFIER.findall(titles)):
                found[title] += names
        for tag, name in _ENUM_TYPEDEF.findall(self._code):
            found.setdefault(name, found[tag])
        return dict(found)

    @cached_property
    def circumstantial_macros(self) -> set[str]:
        """The macros that use one such as `__DATE__` or `__GNUC__`, directly or through others."""
        users = defaultdict(list)
        for name, body in self.macros.items():
            for word in IDENTIFIER.findall(_LITERAL.sub("0", body)):
                users[word].append(name)
        pending = [word for word in users if _CIRCUMSTANTIAL.fullmatch(word)]
        found = set(pending)
        while pending:
            fresh = set(users[pending.pop()]) - found
            found |= fresh
            pending += fresh
        return found


def _outside_parentheses(text: str) -> str:
    depth = 0
    kept = []
    for piece in re.split(r"([()])", text):
        if piece == "(":
            depth += 1
        elif piece == ")":
            depth -= 1
        elif depth == 0:
            kept.append(piece)
    return " ".join(kept)
