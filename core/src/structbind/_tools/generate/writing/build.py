"""Write `setup.py`, which lists the package's data and builds the shim."""

from __future__ import annotations

import glob
import posixpath
import sys
from collections.abc import Iterator, Sequence

from structbind._tools.generate.reading.libraries import Library
from structbind._tools.generate.writing.bundling import Bundle, Reference
from structbind._tools.generate.writing.source import Brackets, assignment, literal

_HEADING = '"""`structbind generate` writes this file; do not edit it."""\n\n'

_PLAIN = "from setuptools import setup\n\n{settings}\n\nsetup(package_data={{PACKAGE: DATA}})\n"

_WITH_LIBRARY = '''\
from setuptools import Distribution, setup

{settings}


class ForOnePlatform(Distribution):
    """A package that holds a library gets a wheel for this platform alone."""

    def has_ext_modules(self) -> bool:
        return True


setup(package_data={{PACKAGE: DATA}}, distclass=ForOnePlatform)
'''

_WITH_SHIM = '''\
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

{settings}


class BuildShim(build_ext):
    """The shim is a plain shared library, built with the flags that the header was read with.

    If it cannot be built the plugin still installs, and keeps the reason for its error message.
    """

    def build_extensions(self) -> None:
        output = Path(self.get_ext_fullpath(f"{{PACKAGE}}._compiled"))
        log = output.with_name("_compiled.log")
        output.parent.mkdir(parents=True, exist_ok=True)
        output.unlink(missing_ok=True)
        log.unlink(missing_ok=True)
        usual = next(filter(shutil.which, ("cc", "gcc", "clang")), "cc")
        compiler = shlex.split(os.environ.get("CC") or usual, posix=os.name != "nt")
        options = ["-shared", "-fPIC", "-O2", "-fwrapv", "-w", *FLAGS]
        link = LINK.get(sys.platform, LINK["other"])
        command = [*compiler, *options, *SOURCES, "-o", str(output), *link]
        try:
            subprocess.run(command, check=True, capture_output=True, text=True, errors="replace")
        except (OSError, subprocess.CalledProcessError) as error:
            reason = f"{{shlex.join(command)}}\\n{{getattr(error, 'stderr', error)}}"[:4000]
            log.write_text(reason, "utf-8")
            self.warn(f"the shim is not built: {{reason}}")


setup(
    package_data={{PACKAGE: DATA}},
    ext_modules=[Extension(f"{{PACKAGE}}._compiled", SOURCES, optional=True)],
    cmdclass={{"build_ext": BuildShim}},
)
'''


def setup_script(
    package: str,
    data: Sequence[str],
    bundle: Bundle,
    options: Sequence[str],
    libraries: Sequence[Library],
    *,
    has_shim: bool,
) -> str:
    """`data` are the paths in the package that are no Python, and `options` the compiler's."""
    folder = f"src/{package}"
    patterns = dict.fromkeys(
        "include/**/*" if p.startswith("include/") else glob.escape(p) for p in data
    )
    settings = [f"PACKAGE = {literal(package)}", *_list("DATA", list(patterns))]
    template = _WITH_LIBRARY if any(library.shipped_as for library in libraries) else _PLAIN
    if has_shim:
        template = _WITH_SHIM
        flags = [
            *(f"-I{_folder(each, folder)}" for each in bundle.folders),
            *(f"-idirafter{_folder(each, folder)}" for each in bundle.last_resort),
            *options,
        ]
        link = {
            "other": [
                *(_plain_flag(library, folder) for library in libraries if library.name != "c"),
                "-lm",
            ]
        }
        if libraries and all(library.binary for library in libraries):
            link[sys.platform] = [*_elf_flags(libraries, folder), "-lm"]
        rows = [
            Brackets(f"{literal(name)}: [", list(map(literal, words)), "]")
            for name, words in link.items()
        ]
        settings += _list("SOURCES", [f"{folder}/_shim.c", *bundle.sources])
        settings += _list("FLAGS: list[str]", flags)
        settings += assignment("LINK", Brackets("{", rows, "}"))
    return _HEADING + template.format(settings="\n".join(settings))


def _list(name: str, items: Sequence[str]) -> list[str]:
    return assignment(name, Brackets("[", list(map(literal, items)), "]"))


def _folder(reference: Reference, package_folder: str) -> str:
    if not reference.copied:
        return reference.path
    return posixpath.normpath(f"{package_folder}/include/{reference.path}")


def _plain_flag(library: Library, package_folder: str) -> str:
    if library.shipped_as:
        return f"{package_folder}/{library.shipped_as}"
    return library.name if library.by_path else f"-l{library.name}"


def _elf_flags(libraries: Sequence[Library], package_folder: str) -> Iterator[str]:
    """Link to the very files that the bindings open."""
    # The shim may use only what a named library needs in turn.
    yield "-Wl,--no-as-needed"
    for library in libraries:
        name = library.file_name
        if library.shipped_as:
            inner, name = posixpath.split(library.shipped_as)
            yield from (f"-L{package_folder}/{inner}", "-Xlinker", f"-rpath=$ORIGIN/{inner}")
        elif library.folder:
            yield from (f"-L{library.folder}", "-Xlinker", f"-rpath={library.folder}")
        yield f"-l:{name}"
