"""Where headers are: the C compiler's include folders, and the user's."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace

from structbind._tools.generate.reading.compiler import Compiler

# `<OpenCL/cl.h>` is `OpenCL.framework/Headers/cl.h`.
_IN_FRAMEWORK = re.compile(r"([^/]+)\.framework/Headers/(.+)")


@dataclass(frozen=True)
class SearchPath:
    """The user's folders, then the compiler's, since pip's libclang ships no headers.

    `last_resort` is searched after every other folder.
    """

    compiler: Compiler
    user: tuple[str, ...]
    last_resort: tuple[str, ...]

    @property
    def system(self) -> tuple[str, ...]:
        return self.compiler.folders

    @property
    def private(self) -> str | None:
        """The compiler's own folder, which holds `stddef.h` and the intrinsics."""
        return next((f for f in self.system if os.path.isfile(os.path.join(f, "stddef.h"))), None)

    def with_folders_of(self, headers: Iterable[str]) -> SearchPath:
        """This path, with the headers' own folders as the last resort."""
        searched = self.user + self.system + self.last_resort
        folders = (f for f in dict.fromkeys(map(os.path.dirname, headers)) if f not in searched)
        return replace(self, last_resort=(*self.last_resort, *folders))

    def compiler_flags(self) -> list[str]:
        return [*(f"-I{f}" for f in self.user), *(f"-idirafter{f}" for f in self.last_resort)]

    def libclang_flags(self) -> list[str]:
        standard = ["-nostdinc", *(f"-isystem{f}" for f in self.system)] if self.system else []
        frameworks = [f"-iframework{f}" for f in self.compiler.frameworks]
        return standard + frameworks + self.compiler_flags()

    def remedy(self) -> str:
        """What to do about a header that is not found."""
        if self.system:
            return "add its folder with -I"
        problem = self.compiler.why_no_folders()
        return f"the standard include folders come from a C compiler, and {problem}"

    def locate(self, header: str, as_path: str) -> str:
        """The file or folder `as_path`, or else the header that `#include` would find."""
        path = as_path if os.path.isfile(as_path) or os.path.isdir(as_path) else self._find(header)
        if path is None:
            raise FileNotFoundError(
                f"{header} is neither a file nor on the include path; {self.remedy()}"
                if self.system
                else f"cannot look for {header}: {self.remedy()}"
            )
        return includable(path)

    def is_system(self, path: str) -> bool:
        return any(is_inside(path, folder) for folder in self.system + self.compiler.frameworks)

    def library_folder(self, header: str) -> str:
        """Where the other headers of a header's library are: beside it, or `x/` for `<x.h>`."""
        folder = os.path.dirname(header)
        return os.path.splitext(header)[0] if folder in self.system else folder

    def include_name(self, path: str) -> str | None:
        """The shortest name by which `#include <...>` reaches a file."""
        folders = (f for f in self.user + self.system if is_inside(path, f))
        names = sorted((os.path.relpath(path, f).replace(os.sep, "/") for f in folders), key=len)
        if in_framework := _IN_FRAMEWORK.search(path.replace(os.sep, "/")):
            names.append("/".join(in_framework.groups()))
        return next((name for name in names if self._find(name) == path), None)

    def _find(self, name: str) -> str | None:
        paths = [os.path.join(folder, name) for folder in self.user + self.system]
        framework, _, inner = name.partition("/")
        headers = os.path.join(f"{framework}.framework", "Headers", inner)
        paths += (os.path.join(folder, headers) for folder in self.compiler.frameworks)
        return next((os.path.normpath(path) for path in paths if os.path.isfile(path)), None)


def includable(path: str) -> str:
    if '"' in path or not path.isprintable():
        raise ValueError(f"C cannot include a file named {path!r}; rename it")
    return path


def is_inside(path: str, folder: str) -> bool:
    return os.path.join(path, "").startswith(os.path.join(folder, ""))
