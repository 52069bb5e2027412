"""How the shim is linked to the libraries, in each system's own spelling."""

from __future__ import annotations

import os
import posixpath
from collections.abc import Iterator, Sequence

from structbind._tools.generate.reading.libraries import Library


def link_flags(
    libraries: Sequence[Library], package_folder: str, system: str
) -> dict[str, list[str]]:
    """By `sys.platform`. `system`, where the libraries were found, gets those very files.

    Any "other" system has only their names to go by.
    """
    named = [library for library in libraries if library.name != "c"]
    flags = {"other": [*(_by_name(library, package_folder) for library in named), "-lm"]}
    if system == "darwin":
        flags[system] = [flag for each in named for flag in _for_macos(each, package_folder)]
    elif system == "win32":
        flags[system] = [_for_windows(library, package_folder) for library in named]
    elif libraries and all(library.binary for library in libraries):
        own = (flag for library in libraries for flag in _for_elf(library, package_folder))
        # The shim may use only what a named library needs in turn.
        flags[system] = ["-Wl,--no-as-needed", *own, "-lm"]
    else:
        folders = (library.folder for library in named if not library.by_path)
        flags[system] = [*(f"-L{folder}" for folder in folders if folder), *flags["other"]]
    return flags


def _by_name(library: Library, package_folder: str) -> str:
    if library.shipped_as:
        return f"{package_folder}/{library.shipped_as}"
    return library.name if library.by_path else f"-l{library.name.removesuffix('.framework')}"


def _for_elf(library: Library, package_folder: str) -> Iterator[str]:
    name = library.file_name
    if library.shipped_as:
        inner, name = posixpath.split(library.shipped_as)
        yield from (f"-L{package_folder}/{inner}", "-Xlinker", f"-rpath=$ORIGIN/{inner}")
    elif library.by_path and library.path and library.binary and not library.binary.soname:
        # By its bare name, the loader would take another plugin's file of that name for it.
        yield library.path
        return
    elif library.folder:
        yield from (f"-L{library.folder}", "-Xlinker", f"-rpath={library.folder}")
    yield f"-l:{name}"


def _for_macos(library: Library, package_folder: str) -> Iterator[str]:
    """Apple's linker has no `-l:FILE` and no `-rpath=FOLDER`, and its loader no `$ORIGIN`."""
    run_path = library.folder
    if library.name.endswith(".framework"):
        if run_path := library.folder and os.path.dirname(library.folder):
            yield f"-F{run_path}"
        yield from ("-framework", library.name.removesuffix(".framework"))
    elif library.shipped_as:
        run_path = posixpath.join("@loader_path", posixpath.dirname(library.shipped_as))
        yield _by_name(library, package_folder)
    elif library.path and (library.by_path or library.name.endswith(".dylib")):
        yield library.path
    else:
        # The linker does not search Homebrew's folder by itself.
        yield from [f"-L{os.path.dirname(library.path)}"] if library.path else []
        yield _by_name(library, package_folder)
    if run_path:
        yield from ("-Xlinker", "-rpath", "-Xlinker", run_path)


def _for_windows(library: Library, package_folder: str) -> str:
    """MinGW links to a DLL itself. There is no run path: the bindings open the DLL first."""
    if library.path and not library.shipped_as:
        return library.path
    return _by_name(library, package_folder)
