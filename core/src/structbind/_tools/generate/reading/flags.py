"""A C compiler's flags, sorted by what they are for. This module imports without libclang."""

from __future__ import annotations

import os
import shlex
import subprocess
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

_WITH_PATH = ("-isystem", "-iquote", "-idirafter", "-include", "-I", "-L")
_WITH_VALUE = (*_WITH_PATH, "-D", "-U", "-l")
# Warnings, debugging and dependency files change nothing that a binding can see.
_WITHOUT_EFFECT = ("-W", "-w", "-pedantic", "-g", "-MD", "-MMD", "-MP")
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

    def add(self, words: Iterable[str], absolute: Callable[[str], str]) -> None:
        for flag, value in _pairs(words):
            if flag in ("-I", "-isystem", "-iquote"):
                self.folders.append(absolute(value))
            elif flag == "-idirafter":
                self.last_resort.append(absolute(value))
            elif flag == "-include":
                self.forced.append(absolute(value) if os.path.isfile(absolute(value)) else value)
            elif flag == "-L":
                self.library_folders.append(absolute(value))
            elif flag == "-l":
                self.libraries.append(value.removeprefix(":"))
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
        is_path = flag in _WITH_PATH and (flag != "-include" or os.path.isfile(value))
        changed.append(flag + (change(value) if is_path else value))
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
    """Each flag and its value, whether they are one word or two."""
    remaining = iter(words)
    for word in remaining:
        flag = next((flag for flag in _WITH_VALUE if word.startswith(flag)), None)
        if flag is None:
            yield word, ""
        elif value := word.removeprefix(flag) or next(remaining, ""):
            yield flag, value
        else:
            raise ValueError(f"the flag {flag} needs a value")
