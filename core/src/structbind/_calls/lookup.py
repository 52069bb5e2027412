"""Finding a library's file, with no help from ldconfig or a compiler."""

from __future__ import annotations

import glob
import os
import sys
from collections.abc import Iterator

from structbind import _native
from structbind._errors import LibraryNotFoundError


def open_first(names: list[str]) -> tuple[str, int]:
    """The first file that opens, and its handle."""
    failures: dict[str, str] = {}
    for name in names:
        for file in candidate_files(name):
            if file not in failures:
                try:
                    return file, _native.open_library(file)
                except OSError as error:
                    failures[file] = str(error).removeprefix(f"{file}: ")
    tried = "".join(f"\n  {file}: {reason}" for file, reason in failures.items())
    raise LibraryNotFoundError(
        f"cannot open the library {' or '.join(map(repr, names))}; install it, give its path, "
        f"or add its folder to LD_LIBRARY_PATH. Tried:{tried}"
    )


def candidate_files(name: str) -> Iterator[str]:
    """A bare file name goes to the dynamic loader's own search."""
    if os.sep in name:
        yield name
        return
    is_file = name.endswith(".so") or ".so." in name
    stems = [name] if is_file else [f"lib{name}.so", *[f"{name}.so"] * name.startswith("lib")]
    yield from stems
    for folder in _folders():
        for stem in stems:
            path = os.path.join(folder, stem)
            # Without its development package, a library has only names that end in a version.
            versions = [] if is_file else glob.glob(f"{glob.escape(path)}.[0-9]*")
            yield from [path] * os.path.exists(path) + sorted(versions, key=_newest_first)


def _newest_first(path: str) -> list[int]:
    return [-int(part) for part in path.rpartition(".so.")[2].split(".") if part.isdecimal()]


def _folders() -> Iterator[str]:
    yield from filter(None, os.environ.get("LD_LIBRARY_PATH", "").split(os.pathsep))
    yield from _configured("/etc/ld.so.conf", set())
    multiarch = getattr(sys.implementation, "_multiarch", "")
    for root in ("/usr/local", "/usr", "/", sys.prefix, sys.base_prefix):
        for folder in (os.path.join("lib", multiarch), "lib64", "lib"):
            yield os.path.normpath(os.path.join(root, folder))


def _configured(path: str, seen: set[str]) -> Iterator[str]:
    """The folders that one of the loader's configuration files names."""
    seen.add(path)
    try:
        with open(path, errors="surrogateescape") as file:
            lines = [line.partition("#")[0].strip() for line in file]
    except OSError:
        return
    for line in lines:
        if line.startswith("include "):
            pattern = os.path.join(os.path.dirname(path), line.removeprefix("include ").strip())
            for included in sorted(set(glob.glob(pattern)) - seen):
                yield from _configured(included, seen)
        elif line.startswith("/"):
            yield line
