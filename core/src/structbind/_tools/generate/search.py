"""Where headers are: the C compiler's include folders, and the user's."""

from __future__ import annotations

import os
import shlex
import shutil
import subprocess
from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class SearchPath:
    """`private` is the compiler's own folder, which holds `stddef.h` and the intrinsics."""

    user: tuple[str, ...]
    system: tuple[str, ...]
    private: str | None

    @classmethod
    def with_folders(cls, folders: Iterable[str]) -> SearchPath:
        """The user's folders, then those of `$CC`, since pip's libclang ships no headers."""
        system = _compiler_folders()
        user = tuple(os.path.abspath(folder) for folder in folders)
        private = (f for f in system if os.path.isfile(os.path.join(f, "stdarg.h")))
        return cls(user, system, next(private, None))

    def flags(self) -> list[str]:
        user = [f"-I{folder}" for folder in self.user]
        system = [f"-isystem{folder}" for folder in self.system]
        return [*user, "-nostdinc", *system] if system else user

    def locate(self, header: str) -> str:
        """The absolute path of a header that is given as a path, or as `#include` would name it."""
        if '"' in header or not header.isprintable():
            raise ValueError(f"C cannot include a file named {header!r}; rename it")
        path = os.path.abspath(header) if os.path.isfile(header) else self._find(header)
        if path is not None:
            return path
        if os.path.isdir(header):
            raise IsADirectoryError(f"{header} is a folder; name the headers in it")
        raise FileNotFoundError(
            f"{header} is neither a file nor on the include path; add its folder with -I"
        )

    def is_system(self, path: str) -> bool:
        return any(is_inside(path, folder) for folder in self.system)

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


def _compiler_folders() -> tuple[str, ...]:
    command = shlex.split(os.environ.get("CC", "")) or [
        next(filter(shutil.which, ("cc", "gcc", "clang")), "cc")
    ]
    try:
        report = subprocess.run(
            [*command, "-E", "-v", "-x", "c", "-"],
            input=b"",
            capture_output=True,
            env=os.environ | {"LC_ALL": "C"},
            check=True,
        ).stderr
    except (OSError, subprocess.CalledProcessError):
        # Headers that include nothing can still be read.
        return ()
    listing = os.fsdecode(report).partition("#include <...> search starts here:\n")[2]
    lines = listing.partition("End of search list.")[0].splitlines()
    return tuple(os.path.normpath(line.strip()) for line in lines if os.path.isdir(line.strip()))
