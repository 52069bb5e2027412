"""Read a linker script such as `libc.so`: text that sends the linker to the real files."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

_LONGEST = 65536
_TOKEN = re.compile(r'/\*.*?\*/|"[^"]*"|[()]|[^\s(),;"]+', re.DOTALL)


class Input(NamedTuple):
    """A file's name or `-lNAME`. One that is `as_needed` is linked only if a program uses it."""

    name: str
    as_needed: bool


def inputs_of(path: str) -> Iterator[Input]:
    """What `INPUT` and `GROUP` name. Nothing, for a file that is no script."""
    if os.path.getsize(path) > _LONGEST or b"\0" in (data := Path(path).read_bytes()):
        return
    tokens = [token for token in _TOKEN.findall(os.fsdecode(data)) if not token.startswith("/*")]
    commands: list[str] = []
    for before, token, after in zip(["", *tokens], tokens, [*tokens[1:], ""], strict=False):
        if token == "(":
            commands.append(before)
        elif token == ")":
            del commands[-1:]
        elif after != "(" and commands[:1] in (["INPUT"], ["GROUP"]):
            yield Input(token.strip('"'), "AS_NEEDED" in commands)
