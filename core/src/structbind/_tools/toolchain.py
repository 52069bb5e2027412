"""Finding this machine's compiler, and running it. The generator and `verify` share this."""

from __future__ import annotations

import functools
import os
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Sequence
from typing import NamedTuple

from structbind._layout.targets import HOST

_C_COMPILERS = ("cc", "gcc", "clang")
_CXX_COMPILERS = ("c++", "g++", "clang++")
_TIMEOUT_SECONDS = 300
# Every error must be reported, on the line that caused it, without costly suggestions.
_DIAGNOSTICS = ("-Wno-fatal-errors", "-fdiagnostics-color=never")
_CLANG_DIAGNOSTICS = ("-ferror-limit=0", "-fno-spell-checking", "-fno-caret-diagnostics")
_GCC_DIAGNOSTICS = ("-fmax-errors=0", "-ftrack-macro-expansion=0", "-fno-diagnostics-show-caret")
_LINES = "structbind-lines"

FAILED_ASSERTION = "structbind-assertion"


class Unavailable(Exception):
    """A compiler or a header is not on this machine, so nothing can be said."""


class Outcome(NamedTuple):
    succeeded: bool
    output: str
    messages: str


class Driver:
    """gcc or clang, with the flags that each of its runs gets. Source goes in as text."""

    def __init__(self, command: Sequence[str], language: str = "c") -> None:
        self.command = list(command)
        self._language = language

    def run(self, source: str, *flags: str, language: str | None = None) -> Outcome:
        if not self.command:
            return Outcome(False, "", "")
        return run_program([*self.command, *flags, "-x", language or self._language, "-"], source)

    @functools.cached_property
    def introduction(self) -> Outcome:
        """Its output is the predefined macros, and its messages have its target and folders."""
        return self.run("", "-E", "-dM", "-v")

    @functools.cached_property
    def macros(self) -> dict[str, str]:
        """What it predefines. The name of a macro with parameters includes them."""
        definitions = r"^#define ([^\s(]+(?:\(.*?\))?) ?(.*)$"
        return dict(re.findall(definitions, self.introduction.output, re.MULTILINE))

    @property
    def is_gcc(self) -> bool:
        return "__GNUC__" in self.macros and "__clang__" not in self.macros

    @property
    def diagnostic_flags(self) -> list[str]:
        """What makes its messages fit to be parsed."""
        own = _CLANG_DIAGNOSTICS if "__clang__" in self.macros else _GCC_DIAGNOSTICS
        return [*own, *_DIAGNOSTICS]

    def errors_by_line(self, before: str, lines: Sequence[str], *flags: str) -> dict[int, str]:
        """By index, the first error of each line that does not compile after the text `before`.

        In a line, "@" stands for a name that is unique to it.
        """
        numbered = (
            f'#line {number} "{_LINES}"\n{line.replace("@", f"structbind_{number}")}\n'
            for number, line in enumerate(lines, 1)
        )
        options = ["-fsyntax-only", *self.diagnostic_flags, *flags]
        messages = self.run(before + "".join(numbered), *options).messages
        found = re.findall(rf"^{_LINES}:(\d+):(?:\d+:)? error: (.*)", messages, re.MULTILINE)
        return {int(number) - 1: message for number, message in reversed(found)}


def assertion(condition: str) -> str:
    """A line of C whose error has `FAILED_ASSERTION` in it if the condition is false."""
    return f'_Static_assert({condition}, "{FAILED_ASSERTION}");'


def run_program(command: Sequence[str], text: str = "") -> Outcome:
    """Run a compiler or a program that it built. One that cannot start or hangs has failed."""
    try:
        done = subprocess.run(
            command,
            input=text,
            capture_output=True,
            encoding=sys.getfilesystemencoding(),
            errors="surrogateescape",
            env=os.environ | {"LC_ALL": "C"},  # Messages are parsed, so must not be translated.
            timeout=_TIMEOUT_SECONDS,
        )
    except subprocess.TimeoutExpired:
        return Outcome(False, "", f"{command[0]} ran for over {_TIMEOUT_SECONDS} seconds")
    except (OSError, ValueError) as error:
        return Outcome(False, "", f"{command[0]} could not be started: {error}")
    return Outcome(done.returncode == 0, done.stdout, done.stderr)


def host_compiler(is_cxx: bool = False) -> list[str]:
    """The words of `$CC` (for C++, `$CXX` first), or else a usual compiler. Raises Unavailable.

    They end with any flag that the compiler needs to follow this machine's ABI.
    """
    stated = (is_cxx and os.environ.get("CXX")) or os.environ.get("CC") or ""
    usual = (_CXX_COMPILERS if is_cxx else ()) + _C_COMPILERS
    try:
        command = split_command(stated) or [next(filter(shutil.which, usual), "cc")]
    except ValueError as error:
        raise Unavailable(f"{stated!r} is not a compiler's command line: {error}") from None
    if not shutil.which(command[0]):
        raise Unavailable(f"the compiler {command[0]!r} is not installed; install one or set CC")
    if HOST.name == "x86_64-windows":
        # Python and its libraries follow Microsoft's ABI. MinGW's long double has 16 bytes.
        command.append("-mlong-double-64")
    return command


def split_command(text: str) -> list[str]:
    """The words of a command line. On Windows a backslash is part of a path, and no escape."""
    return shlex.split(text.replace("\\", "\\\\") if sys.platform == "win32" else text)
