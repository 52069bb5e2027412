"""The platform's C compiler, and the flags that make libclang read a header as it would."""

from __future__ import annotations

import functools
import itertools
import os
import re
import subprocess
from collections.abc import Sequence
from typing import NamedTuple

from structbind._tools.toolchain import Unavailable, host_compiler

# The options that libclang knows and that change a macro or a layout.
_FOR_LIBCLANG = re.compile(
    r"-[DU].*|-O[0-3sg]?|-pthread|-m(32|64|ms-bitfields|long-double-\d+|avx2?|sse[\d.]*|arch=.*)"
    r"|-f(no-)?(short-enums|short-wchar|(un)?signed-char|pack-struct(=\d+)?|ms-extensions"
    r"|gnu89-inline|freestanding|fast-math)"
)
_COPIED_MACROS = re.compile(r"__U?INT_FAST\d+_\w+|__STDC_VERSION__")
_STANDARDS = ((199901, "89"), (201112, "99"), (201710, "11"), (201711, "17"))
_CLANG_MACROS = ("", "_major", "_minor", "_patchlevel", "_version")
# Keywords of gcc 7 and later, which the C library uses once it sees such a version.
_GCC_TYPES = {
    "_Float32": "float",
    "_Float32x": "double",
    "_Float64": "double",
    "_Float64x": "long double",
}


class Outcome(NamedTuple):
    succeeded: bool
    output: str
    messages: str


def included_files(outcome: Outcome) -> list[str]:
    """The files that a run with `-H` has read."""
    names = re.findall(r"^\.+ (.+?)\r?$", outcome.messages, re.MULTILINE)
    return list(filter(os.path.isfile, names))


def words_of_cc() -> tuple[list[str], list[str]]:
    """The command in `$CC`, and the flags that follow it. Both are empty without a compiler."""
    try:
        words = host_compiler()
    except Unavailable:
        return [], []
    command = list(itertools.takewhile(lambda word: not word.startswith("-"), words))
    return command, words[len(command) :]


class Compiler:
    """`folders` are its standard include folders. It has none if it is missing or broken."""

    def __init__(self, command: Sequence[str], options: Sequence[str]) -> None:
        self._command = list(command)
        self.options = list(options)
        succeeded, macros, report = self.run("", "-E", "-dM", "-v")
        if not succeeded and (errors := re.findall(r".*error: .*", report)):
            raise ValueError(f"the compiler refuses the flags: {errors[0]}")
        self._macros = dict(re.findall(r"^#define (\w+) (.*?)\r?$", macros, re.MULTILINE))
        self._target = re.findall(r"^Target: (\S+)", report, re.MULTILINE)[:1]
        listing = report.partition("#include <...> search starts here:")[2]
        lines = map(str.strip, listing.partition("End of search list.")[0].splitlines())
        self.folders = tuple(os.path.normpath(line) for line in lines if os.path.isdir(line))
        self.works = bool(self._macros)
        self.is_gcc = "__GNUC__" in self._macros and "__clang__" not in self._macros

    def run(self, source: str, *flags: str, language: str = "c") -> Outcome:
        if not self._command:
            # Headers that include nothing can still be read.
            return Outcome(False, "", "")
        done = subprocess.run(
            [*self._command, *self.options, *flags, "-x", language, "-"],
            input=os.fsencode(source),
            capture_output=True,
            env=os.environ | {"LC_ALL": "C"},
        )
        return Outcome(done.returncode == 0, os.fsdecode(done.stdout), os.fsdecode(done.stderr))

    @functools.cached_property
    def library_folders(self) -> list[str]:
        """Where its linker looks for `-lNAME`."""
        listing = self.run("", "-print-search-dirs").output
        lines = re.findall(r"^libraries: =?(.*?)\r?$", listing, re.MULTILINE)
        return [os.path.normpath(folder) for line in lines for folder in line.split(os.pathsep)]

    def why_no_folders(self) -> str:
        try:
            return f"the compiler {host_compiler()[0]!r} lists none; set CC to one that works"
        except Unavailable as error:
            return str(error)

    def libclang_flags(self, *, as_gcc: bool) -> list[str]:
        """The target, the dialect and the options. `as_gcc` also sets gcc's macros for clang's."""
        flags = [f"--target={target}" for target in self._target]
        if self.works:
            version = int(self._macros.get("__STDC_VERSION__", "0").rstrip("L"))
            year = next((year for limit, year in _STANDARDS if version < limit), "2x")
            flags.append(f"-std={'c' if '__STRICT_ANSI__' in self._macros else 'gnu'}{year}")
        else:
            flags += (option for option in self.options if option.startswith("-std="))
        flags += (f"-D{m}={value}" for m, value in self._macros.items() if _COPIED_MACROS.match(m))
        if as_gcc:
            flags += self._gcc_flags()
        return flags + list(filter(_FOR_LIBCLANG.fullmatch, self.options))

    def _gcc_flags(self) -> list[str]:
        parts = ("__GNUC__", "__GNUC_MINOR__", "__GNUC_PATCHLEVEL__")
        quad = "__float128" if "__SIZEOF_FLOAT128__" in self._macros else "long double"
        return [
            f"-fgnuc-version={'.'.join(self._macros.get(part, '0') for part in parts)}",
            "-U__llvm__",
            *(f"-U__clang{suffix}__" for suffix in _CLANG_MACROS),
            *(f"-D{name}={type_}" for name, type_ in (_GCC_TYPES | {"_Float128": quad}).items()),
        ]
