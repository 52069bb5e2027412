"""What the platform's C compiler says about itself: its target, its macros and its folders."""

from __future__ import annotations

import functools
import itertools
import os
import re
from collections.abc import Sequence

from structbind._tools.toolchain import Driver, Outcome, Unavailable, host_compiler

_FRAMEWORKS = " (framework directory)"


def included_files(outcome: Outcome) -> list[str]:
    """The files that a run with `-H` has read."""
    names = re.findall(r"^\.+ (.+)$", outcome.messages, re.MULTILINE)
    return list(filter(os.path.isfile, names))


def options_for(language: str, options: Sequence[str]) -> list[str]:
    """A project with C++ sources may name a standard for each language."""
    is_cxx = language == "c++"
    return [each for each in options if not each.startswith("-std=") or ("++" in each) == is_cxx]


def words_of_cc(*, is_cxx: bool = False) -> tuple[list[str], list[str]]:
    """The command in `$CC`, and the flags that follow it. Both are empty without a compiler."""
    try:
        words = host_compiler(is_cxx)
    except Unavailable:
        return [], []
    command = list(itertools.takewhile(lambda word: not word.startswith("-"), words))
    return command, words[len(command) :]


class Compiler(Driver):
    """`folders` are its standard include folders, and `frameworks` the folders of frameworks.

    It has none if it is missing or broken. Headers that include nothing can still be read then.
    """

    def __init__(self, command: Sequence[str], options: Sequence[str], language: str = "c") -> None:
        self.given_options = list(options)
        self.options = options_for(language, options)
        super().__init__([*command, *self.options] if command else [], language)
        report = self.introduction.messages
        if not self.introduction.succeeded and (errors := re.findall(r".*error: .*", report)):
            raise ValueError(f"the compiler refuses the flags: {errors[0]}")
        self.target: str = "".join(re.findall(r"^Target: (\S+)", report, re.MULTILINE)[:1])
        listing = report.partition("#include <...> search starts here:")[2]
        lines = [line.strip() for line in listing.partition("End of search list.")[0].splitlines()]
        self.folders = tuple(os.path.normpath(line) for line in lines if os.path.isdir(line))
        marked = (line.removesuffix(_FRAMEWORKS) for line in lines if line.endswith(_FRAMEWORKS))
        self.frameworks = tuple(map(os.path.normpath, marked))
        self.works = bool(self.macros)

    @functools.cached_property
    def library_folders(self) -> list[str]:
        """Where its linker looks for `-lNAME`."""
        listing = self.run("", "-print-search-dirs").output
        lines = re.findall(r"^libraries: =?(.*)$", listing, re.MULTILINE)
        return [os.path.normpath(folder) for line in lines for folder in line.split(os.pathsep)]

    def why_no_folders(self) -> str:
        try:
            return f"the compiler {host_compiler()[0]!r} lists none; set CC to one that works"
        except Unavailable as error:
            return str(error)
