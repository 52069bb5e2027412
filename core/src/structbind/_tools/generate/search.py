"""Where headers are: the C compiler's include folders, and the user's."""

from __future__ import annotations

import os
import re
import shlex
import shutil
import subprocess
from collections.abc import Iterable
from dataclasses import dataclass

_FAST_INTEGERS = re.compile(r"^#define (__U?INT_FAST\d+_\w+) (.+)", re.MULTILINE)


@dataclass(frozen=True)
class SearchPath:
    """`private` is the compiler's own folder, which holds `stddef.h` and the intrinsics.

    `definitions` are the macros that those headers use, and that clang would set otherwise.
    """

    user: tuple[str, ...]
    system: tuple[str, ...]
    private: str | None
    definitions: tuple[str, ...]

    @classmethod
    def with_folders(cls, folders: Iterable[str]) -> SearchPath:
        """The user's folders, then those of `$CC`, since pip's libclang ships no headers."""
        macros, report = _preprocess("", "-dM", "-v")
        listing = report.partition("#include <...> search starts here:\n")[2]
        lines = map(str.strip, listing.partition("End of search list.")[0].splitlines())
        system = tuple(os.path.normpath(line) for line in lines if os.path.isdir(line))
        user = tuple(os.path.abspath(folder) for folder in folders)
        private = (f for f in system if os.path.isfile(os.path.join(f, "stdarg.h")))
        definitions = tuple(f"{name}={value}" for name, value in _FAST_INTEGERS.findall(macros))
        return cls(user, system, next(private, None), definitions)

    def flags(self) -> list[str]:
        user = [f"-I{folder}" for folder in self.user]
        system = [f"-isystem{folder}" for folder in self.system]
        definitions = [f"-D{definition}" for definition in self.definitions]
        return [*user, "-nostdinc", *system, *definitions] if system else user

    def files_read(self, source: str, defines: Iterable[str]) -> list[str]:
        """What the C compiler includes; libclang may take other branches, and merges links."""
        flags = [*(f"-I{folder}" for folder in self.user), *(f"-D{define}" for define in defines)]
        names = re.findall(r"^\.+ (.+)", _preprocess(source, "-dM", "-H", *flags)[1], re.MULTILINE)
        return list(filter(os.path.isfile, names))

    def locate(self, header: str) -> str:
        """The absolute path of a file or folder, or of a header as `#include` would name it."""
        exists = os.path.isfile(header) or os.path.isdir(header)
        path = os.path.abspath(header) if exists else self._find(header)
        if path is None:
            raise FileNotFoundError(
                f"{header} is neither a file nor on the include path; add its folder with -I"
            )
        if '"' in path or not path.isprintable():
            raise ValueError(f"C cannot include a file named {path!r}; rename it")
        return path

    def is_system(self, path: str) -> bool:
        return any(is_inside(path, folder) for folder in self.system)

    def library_folder(self, header: str) -> str:
        """Where the other headers of a header's library are: beside it, or `x/` for `<x.h>`."""
        folder = os.path.dirname(header)
        return os.path.splitext(header)[0] if folder in self.system else folder

    def include_name(self, path: str) -> str | None:
        """The shortest name by which `#include <...>` reaches a file."""
        folders = (f for f in self.user + self.system if is_inside(path, f))
        names = sorted((os.path.relpath(path, folder) for folder in folders), key=len)
        return next((name for name in names if self._find(name) == path), None)

    def _find(self, name: str) -> str | None:
        paths = (os.path.join(folder, name) for folder in self.user + self.system)
        return next((os.path.normpath(path) for path in paths if os.path.isfile(path)), None)


def is_inside(path: str, folder: str) -> bool:
    return os.path.join(path, "").startswith(os.path.join(folder, ""))


def _preprocess(source: str, *flags: str) -> tuple[str, str]:
    """The output and the messages of the C compiler's preprocessor."""
    command = shlex.split(os.environ.get("CC", "")) or [
        next(filter(shutil.which, ("cc", "gcc", "clang")), "cc")
    ]
    try:
        done = subprocess.run(
            [*command, "-E", *flags, "-x", "c", "-"],
            input=os.fsencode(source),
            capture_output=True,
            env=os.environ | {"LC_ALL": "C"},
        )
    except OSError:
        # Headers that include nothing can still be read.
        return "", ""
    return os.fsdecode(done.stdout), os.fsdecode(done.stderr)
