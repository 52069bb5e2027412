"""The generated section of a file that its author may add to, such as the README.

Two comments enclose it. The second has a digest of its words, which shows whether it was edited.
"""

from __future__ import annotations

import hashlib
import re

_START = "What follows is generated. Add your own before this line, or at the end."
_END = "End of what is generated"
_SECTION = re.compile(
    rf"^[^\n]*{re.escape(_START)}[^\n]*\n(.*?)^[^\n]*{_END} \((\w+)\)[^\n]*(?:\n|\Z)",
    re.DOTALL | re.MULTILINE,
)


def enclosed(text: str, path: str) -> str:
    comment, gap = ("# {}\n", "\n\n") if path.endswith(".py") else ("<!-- {} -->\n", "\n")
    return comment.format(_START) + text + gap + comment.format(f"{_END} ({_digest(text)}).")


def has_section(existing: bytes) -> bool:
    return _START.encode() in existing or _END.encode() in existing


def renewed(existing: bytes, section: str) -> bytes | None:
    """The file with a new section. None if it has none, or one that was edited."""
    # Whatever the author's text is encoded in, its bytes stay as they are.
    text = existing.decode(errors="surrogateescape")
    found = _SECTION.search(text)
    if not found or _digest(found[1]) != found[2]:
        return None
    return (text[: found.start()] + section + text[found.end() :]).encode(errors="surrogateescape")


def _digest(text: str) -> str:
    """It stays the same when a formatter changes spaces, quotes, brackets or commas."""
    return hashlib.sha256(" ".join(re.findall(r"\w+", text)).encode()).hexdigest()[:12]
