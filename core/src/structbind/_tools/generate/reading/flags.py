"""A C compiler's flags, sorted by what they are for. This module imports without libclang."""

from __future__ import annotations

import os
import re
import shlex
import subprocess
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from structbind._tools.toolchain import split_command

_WITH_FILE = ("-include", "-imacros")
_WITH_PATH = (
    "-isystem",
    "-iquote",
    "-idirafter",
    "-iframework",
    *_WITH_FILE,
    "-I",
    "-L",
    "-F",
    "@",
)
# The value of these is always a word of its own.
_WITH_WORD = ("-framework", "-Xlinker", "-Xassembler")
_WITH_VALUE = (*_WITH_PATH, *_WITH_WORD, "-D", "-U", "-l")
_LIBRARY_FILE = re.compile(r"[^-].*\.(so(\.[\d.]+)?|a|dylib|tbd|dll|lib)")
_MAX_NESTED_FILES = 20
# Warnings, debugging and dependency files change nothing that a binding can see.
_WITHOUT_EFFECT = ("-Xlinker", "-Xassembler", "-W", "-w", "-pedantic", "-g", "-MD", "-MMD", "-MP")
_CHOOSES_OUTPUT = ("-o", "-c", "-S", "-E", "-M", "-x", "-save-temps")


@dataclass
class Flags:
    """`forced` are the files of `-include`, and `options` all flags that hold no path."""

    folders: list[str] = field(default_factory=list)
    last_resort: list[str] = field(default_factory=list)
    forced: list[str] = field(default_factory=list)
    options: list[str] = field(default_factory=list)
    library_folders: list[str] = field(default_factory=list)
    libraries: list[str] = field(default_factory=list)

    def add(self, words: Iterable[str], absolute: Callable[[str], str], depth: int = 0) -> None:
        for flag, value in _pairs(words):
            if flag == "@":
                if depth == _MAX_NESTED_FILES:
                    raise ValueError(f"the file of flags {value} names itself")
                text = Path(absolute(value)).read_text("utf-8-sig")
                self.add(split_command(text), absolute, depth + 1)
            elif flag in ("-I", "-isystem", "-iquote"):
                self.folders.append(absolute(value))
            elif flag == "-idirafter":
                self.last_resort.append(absolute(value))
            elif flag in _WITH_FILE:
                self.forced.append(absolute(value) if os.path.isfile(absolute(value)) else value)
            elif flag == "-L":
                self.library_folders.append(absolute(value))
            elif flag == "-l":
                self.libraries.append(value.removeprefix(":"))
            elif flag == "-framework":
                self.libraries.append(f"{value}.framework")
            elif not flag:
                self.libraries.append(absolute(value))
            elif flag in ("-F", "-iframework"):
                self.options.append(flag + absolute(value))
            elif flag.startswith(_WITHOUT_EFFECT):
                continue
            elif flag.startswith(_CHOOSES_OUTPUT):
                raise ValueError(f"the flag {flag!r} chooses the compiler's output; leave it out")
            else:
                self.options.append(flag + value)


def with_paths(words: Iterable[str], change: Callable[[str], str]) -> list[str]:
    """The same flags, with each path changed."""
    changed = []
    for flag, value in _pairs(words):
        is_path = flag in (*_WITH_PATH, "") and (flag not in _WITH_FILE or os.path.isfile(value))
        value = change(value) if is_path else value
        changed += [flag, value] if flag in _WITH_WORD else [flag + value]
    return changed


def from_pkg_config(packages: Sequence[str]) -> list[str]:
    if not packages:
        return []
    command = [*shlex.split(os.environ.get("PKG_CONFIG") or "pkg-config"), "--cflags", "--libs"]
    try:
        done = subprocess.run([*command, *packages], capture_output=True)
    except FileNotFoundError:
        raise FileNotFoundError(
            f"{command[0]} is not installed; install it, or give --cflags and --library instead"
        ) from None
    if done.returncode:
        raise ValueError(f"{command[0]} failed: {os.fsdecode(done.stderr).strip()}")
    return shlex.split(os.fsdecode(done.stdout))


def _pairs(words: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Each flag and its value, whether they are one word or two. A library's file has no flag."""
    remaining = _unwrapped(words)
    for word in remaining:
        flag = next((flag for flag in _WITH_VALUE if word.startswith(flag)), None)
        if flag is None:
            yield ("", word) if _LIBRARY_FILE.fullmatch(word) else (word, "")
        elif value := word.removeprefix(flag) or next(remaining, ""):
            yield flag, value
        else:
            raise ValueError(f"the flag {flag} needs a value")


def _unwrapped(words: Iterable[str]) -> Iterator[str]:
    """The same flags, with those that `-Wp,` hands to the preprocessor as words of their own."""
    for word in words:
        if not word.startswith("-Wp,"):
            yield word
        elif not word.startswith(("-Wp,-MD,", "-Wp,-MMD,")):
            yield from filter(None, word.split(",")[1:])
