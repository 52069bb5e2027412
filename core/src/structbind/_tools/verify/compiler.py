"""Finding a compiler for a target and running it on a set of headers."""

from __future__ import annotations

import os
import re
import shutil
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from structbind._layout.targets import HOST, Target
from structbind._plugins.info import printable
from structbind._tools.toolchain import Driver, Outcome, Unavailable, host_compiler, run_program
from structbind._tools.verify.header_text import HeaderText

if TYPE_CHECKING:
    from structbind._plugins.headers import Headers

# Characters of preprocessed text. A check compiles the headers some thirty times.
_WORTH_PRECOMPILING = 1_000_000
# clang searches none of the host's folders for another system, yet portable headers live there.
_HOST_INCLUDE_FOLDERS = ("/usr/local/include", "/usr/include")
# Characters that end a header's name early, or that the preprocessor may rewrite.
_UNFIT_FOR_INCLUDE = re.compile(r'["<>\\\x00-\x1f\x7f]|\?\?')
# gcc writes the letters of a name that are not ASCII as escapes.
_ESCAPED_LETTER = re.compile(r"\\U(000[0-9a-f]{5})")


class CompileError(Exception):
    """The compiler refused its input. `output` has all its messages; `str()` has the first."""

    def __init__(self, output: str) -> None:
        lines = output.strip().splitlines() or ["the compiler failed without a message"]
        first = next((line for line in lines if "error" in line), lines[0])
        super().__init__(printable(first))
        self.output = output


class Compiler:
    """A compiler that has read the headers once, and compiles more text after them.

    `missing` lists the headers that are not installed, and `text` is the others preprocessed.
    Its files are in `folder`, which the caller owns.
    """

    def __init__(self, headers: Headers, target: Target, folder: Path) -> None:
        self.target = target
        self.is_cxx = headers.language == "c++"
        self.byte_order: Literal["little", "big"] = sys.byteorder if target is HOST else "little"
        self._folder = folder
        self._driver = Driver(_command_for(target, self.is_cxx), headers.language)
        self._includes = ""
        self._choose_options(headers)
        self.missing = self._include(headers)
        try:
            self._run("", "-fsyntax-only")
        except CompileError as error:
            self._excuse(error)
            raise
        preprocessed = self._run("", "-E", "-P", "-dD")
        self.text = HeaderText(_ESCAPED_LETTER.sub(_unescaped, preprocessed))
        if len(preprocessed) > _WORTH_PRECOMPILING:
            self._precompile()

    @property
    def may_reverse_bytes(self) -> bool:
        """Whether gcc's attribute, pragma or flag may give a struct another byte order."""
        stated = {"scalar_storage_order", "__scalar_storage_order__"} & self.text.words
        return bool(stated) or any(word.startswith("-fsso-struct") for word in self._driver.command)

    def compile(self, source: str) -> bytes:
        """The object file for the headers followed by `source`."""
        output = self._folder / "check.o"
        self._run(source, "-c", "-o", str(output))
        return output.read_bytes()

    def complaints(self, source: str) -> str:
        """The compiler's messages about the headers followed by `source`; empty if it compiles."""
        try:
            self._run(source, "-fsyntax-only")
        except CompileError as error:
            return _ESCAPED_LETTER.sub(_unescaped, error.output)
        return ""

    def execute(self, source: str) -> str:
        """Build a program from the headers and `source`, and give what it prints."""
        program = str(self._folder / "check.exe")
        self._run(source, "-o", program)
        return _output_of(run_program([program]))

    def _choose_options(self, headers: Headers) -> None:
        driver = self._driver
        if not driver.introduction.succeeded:
            error = CompileError(driver.introduction.messages)
            raise Unavailable(f"the compiler {driver.command[0]!r} does not work: {error}")
        driver.command += [*headers.flags, *driver.diagnostic_flags, "-w", "-fno-lto", "-g0"]
        if self.is_cxx:
            driver.command.append("-fno-access-control")

    def _include(self, headers: Headers) -> list[str]:
        """Put the installed headers before all later source, and give the others' names."""
        files = [os.fspath(file) for file in headers.files]
        operands = [self._operand(file, index) for index, file in enumerate(files)]
        tests = (
            f"#if __has_include({operand})\nstructbind_found_{index}\n#endif\n"
            for index, operand in enumerate(operands)
            if operand
        )
        found = self._run("".join(tests), "-E", "-P").split()
        missing = []
        for index, operand in enumerate(operands):
            if f"structbind_found_{index}" in found:
                self._includes += f"#include {operand}\n"
            else:
                missing.append(files[index])
        if not self._includes:
            raise Unavailable(not_installed(missing) if missing else "no headers are named")
        return missing

    def _operand(self, file: str, index: int) -> str | None:
        """What follows `#include` for a path or an include name; None if nothing can."""
        if not os.path.isfile(file):
            return None if not file or _UNFIT_FOR_INCLUDE.search(file) else f"<{file}>"
        path = Path(file).absolute()
        if not _UNFIT_FOR_INCLUDE.search(path.as_posix()):
            return f'"{path.as_posix()}"'
        link = self._folder / f"structbind-header-{index}.h"
        link.symlink_to(path)
        self._driver.command += ["-iquote", str(self._folder), "-iquote", str(path.parent)]
        return f'"{link.name}"'

    def _precompile(self) -> None:
        """gcc and clang read `NAME.gch` in place of a header that is given with `-include`."""
        header = self._folder / "structbind-headers.h"
        header.write_bytes(os.fsencode(self._includes))
        language = "c++-header" if self.is_cxx else "c-header"
        options = ["-x", language, str(header), "-o", f"{header}.gch"]
        _output_of(run_program([*self._driver.command, *options]))
        self._driver.command += ["-include", str(header)]
        self._includes = ""

    def _excuse(self, error: CompileError) -> None:
        """Raise Unavailable if the headers fail only for want of something else."""
        if self.missing:
            raise Unavailable(not_installed(self.missing))
        needed = re.search(r"fatal error: '(.+)' file not found", error.output)
        if needed and self.target is not HOST:
            raise Unavailable(
                f"the headers need {needed[1]!r}, which is not installed for {self.target.name}"
            )

    def _run(self, source: str, *options: str) -> str:
        return _output_of(self._driver.run(self._includes + source, *options))


def not_installed(files: list[str]) -> str:
    """Say that these headers are missing."""
    names = ", ".join(map(repr, files))
    return (
        f"header {names} is not installed"
        if len(files) == 1
        else f"headers {names} are not installed"
    )


def _unescaped(escape: re.Match[str]) -> str:
    return chr(int(escape[1], 16))


def _command_for(target: Target, is_cxx: bool) -> list[str]:
    if target is HOST:
        return host_compiler(is_cxx)
    if not shutil.which("clang"):
        raise Unavailable(f"checking for {target.name} needs clang, which is not installed")
    folders = [word for folder in _HOST_INCLUDE_FOLDERS for word in ("-idirafter", folder)]
    return ["clang", f"--target={target.triple}", "-ffreestanding", *folders]


def _output_of(outcome: Outcome) -> str:
    if not outcome.succeeded:
        raise CompileError(outcome.messages)
    return outcome.output
