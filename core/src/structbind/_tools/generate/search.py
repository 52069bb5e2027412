"""Where headers are: the C compiler's include folders, and the user's."""

from __future__ import annotations

import os
import re
import subprocess
from collections.abc import Iterable
from dataclasses import dataclass, replace

from structbind._tools.toolchain import Unavailable, host_compiler

_FAST_INTEGERS = re.compile(r"^#define (__U?INT_FAST\d+_\w+) (.+)", re.MULTILINE)
_NOT_FOUND = re.compile(r"fatal error: .*(No such file|file not found)")


@dataclass(frozen=True)
class SearchPath:
    """`private` is the compiler's own folder, which holds `stddef.h` and the intrinsics.

    `definitions` are the macros that those headers use, and that clang would set otherwise.
    `last_resort` is searched after every other folder.
    """

    user: tuple[str, ...]
    system: tuple[str, ...]
    private: str | None
    definitions: tuple[str, ...]
    last_resort: tuple[str, ...] = ()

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

    def with_folders_of(self, headers: Iterable[str]) -> SearchPath:
        """This path, with the headers' own folders as the last resort."""
        folders = dict.fromkeys(map(os.path.dirname, headers))
        searched = self.user + self.system
        return replace(self, last_resort=tuple(f for f in folders if f not in searched))

    def flags(self) -> list[str]:
        system = [f"-isystem{folder}" for folder in self.system]
        definitions = [f"-D{definition}" for definition in self.definitions]
        standard = ["-nostdinc", *system, *definitions] if system else []
        return [*standard, *self._folder_flags()]

    def files_read(self, source: str, defines: Iterable[str]) -> list[str]:
        """What the C compiler includes; libclang may take other branches, and merges links."""
        names = re.findall(r"^\.+ (.+)", self._trace(source, defines), re.MULTILINE)
        return list(filter(os.path.isfile, names))

    def misses_a_file(self, source: str, defines: Iterable[str]) -> bool:
        """Whether the C compiler stops at an `#include`."""
        return bool(_NOT_FOUND.search(self._trace(source, defines)))

    def remedy(self) -> str:
        """What to do about a header that is not found."""
        if self.system:
            return "add its folder with -I"
        try:
            problem = f"the compiler {host_compiler()[0]!r} lists none; set CC to one that works"
        except Unavailable as error:
            problem = str(error)
        return f"the standard include folders come from a C compiler, and {problem}"

    def locate(self, header: str) -> str:
        """The absolute path of a file or folder, or of a header as `#include` would name it."""
        exists = os.path.isfile(header) or os.path.isdir(header)
        path = os.path.abspath(header) if exists else self._find(header)
        if path is None:
            raise FileNotFoundError(
                f"{header} is neither a file nor on the include path; {self.remedy()}"
                if self.system
                else f"cannot look for {header}: {self.remedy()}"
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

    def _folder_flags(self) -> list[str]:
        return [*(f"-I{f}" for f in self.user), *(f"-idirafter{f}" for f in self.last_resort)]

    def _trace(self, source: str, defines: Iterable[str]) -> str:
        flags = [*self._folder_flags(), *(f"-D{define}" for define in defines)]
        return _preprocess(source, "-dM", "-H", *flags)[1]

    def _find(self, name: str) -> str | None:
        paths = (os.path.join(folder, name) for folder in self.user + self.system)
        return next((os.path.normpath(path) for path in paths if os.path.isfile(path)), None)


def is_inside(path: str, folder: str) -> bool:
    return os.path.join(path, "").startswith(os.path.join(folder, ""))


def _preprocess(source: str, *flags: str) -> tuple[str, str]:
    """The output and the messages of the C compiler's preprocessor."""
    try:
        done = subprocess.run(
            [*host_compiler(), "-E", *flags, "-x", "c", "-"],
            input=os.fsencode(source),
            capture_output=True,
            env=os.environ | {"LC_ALL": "C"},
        )
    except (OSError, Unavailable):
        # Headers that include nothing can still be read.
        return "", ""
    return os.fsdecode(done.stdout), os.fsdecode(done.stderr)
