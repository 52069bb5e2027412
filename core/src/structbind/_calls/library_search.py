"""Finding a library's file as each system names it, with no help from ldconfig or a compiler."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Iterable, Iterator

from structbind import _native
from structbind._errors import LibraryNotFoundError

LOADER_CONFIGURATION = "/etc/ld.so.conf"
# The loader knows these by their SONAMEs, and gives the copy that the process already has. A path
# could lead to a second C library, with a second heap.
_GLIBC_VERSIONS = {"c": 6, "m": 6, "dl": 2, "pthread": 0, "resolv": 2, "rt": 1, "util": 1}
# macOS has stubs of these names, which abort the process that opens them.
_MACOS_STUBS = ("/usr/lib/libcrypto.dylib", "/usr/lib/libssl.dylib")


def open_first(
    names: list[str], *, global_symbols: bool = False, lazy: bool = False
) -> tuple[str, int]:
    """The first file that opens, and its handle."""
    failures: dict[str, str] = {}
    for name in names:
        for file in candidate_files(name):
            if file not in failures:
                try:
                    return file, _native.open_library(file, global_symbols, lazy)
                except OSError as error:
                    failures[file] = (error.strerror or str(error)).removeprefix(f"{file}: ")
    raise LibraryNotFoundError(_explain(" or ".join(map(repr, names)), failures))


def _explain(names: str, failures: dict[str, str]) -> str:
    found = {file: why for file, why in failures.items() if _is_path(file) and os.path.isfile(file)}
    listed = "".join(f"\n  {file}: {why}" for file, why in (found or failures).items())
    if not found:
        variable = _SEARCH_VARIABLES.get(sys.platform, "LD_LIBRARY_PATH")
        return (
            f"cannot open the library {names}; install it, give its path, or add its folder to "
            f"{variable}. Tried:{listed}"
        )
    message = f"the library {names} was found but does not load:{listed}"
    if re.search("undefined symbol|[Ss]ymbol not found", listed):
        message += (
            "\nOpen the library that has this symbol first, with global_symbols=True; or, if it is "
            "a function that is never called, open this one with lazy=True."
        )
    elif sys.platform == "win32":
        message += (
            "\nIt must be built for this processor, and each DLL that it needs must lie beside it "
            "or in a folder given to os.add_dll_directory."
        )
    return message


_SEARCH_VARIABLES = {"win32": "PATH", "darwin": "DYLD_LIBRARY_PATH"}


def candidate_files(name: str) -> Iterator[str]:
    """What to give the loader, best first. A bare file name goes to the loader's own search."""
    if _is_path(name):
        # Windows finds the DLLs beside a library only from an absolute path.
        return iter([os.path.abspath(name) if sys.platform == "win32" else name])
    return {"win32": _windows_files, "darwin": _macos_files}.get(sys.platform, _linux_files)(name)


def _is_path(name: str) -> bool:
    return bool(os.path.dirname(name))


def _search(files: list[str], versioned: list[str], folders: Iterable[str]) -> Iterator[str]:
    """Each of `files` bare, then those that are in each folder."""
    yield from files
    for folder in folders:
        yield from _present(files, folder)
        yield from _versions(versioned, folder)


def _present(files: list[str], folder: str) -> Iterator[str]:
    return filter(os.path.exists, (os.path.join(folder, file) for file in files))


def _versions(patterns: list[str], folder: str) -> Iterator[str]:
    """Without its development package a library often has only a name with a version in it.

    The `*` in each pattern stands for that version, and the newest comes first.
    """
    import glob

    for pattern in patterns:
        before, _, after = os.path.join(folder, pattern).rpartition("*")
        paths = glob.glob(f"{glob.escape(before)}[0-9]*{after}")
        versions = {path: path[len(before) : len(path) - len(after)] for path in paths}
        yield from sorted(paths, key=lambda path: _newest_first(versions[path]))


def _newest_first(version: str) -> list[int]:
    return [-int(part) for part in version.split(".") if part.isdecimal()]


def _stems(name: str) -> list[str]:
    return [f"lib{name}", name] if name.startswith("lib") else [f"lib{name}"]


def _listed_in(variable: str) -> list[str]:
    return [folder for folder in os.environ.get(variable, "").split(os.pathsep) if folder]


def _linux_files(name: str) -> Iterator[str]:
    if name.endswith(".so") or ".so." in name:
        return _search([name], [], _linux_folders())
    files = [f"{stem}.so" for stem in _stems(name)]
    versioned = [f"{file}.*" for file in files]
    if sys.platform == "linux" and (part := name.removeprefix("lib")) in _GLIBC_VERSIONS:
        files.insert(0, f"lib{part}.so.{_GLIBC_VERSIONS[part]}")
    return _search(files, versioned, _linux_folders())


def _linux_folders() -> Iterator[str]:
    yield from _listed_in("LD_LIBRARY_PATH")
    yield from _configured(LOADER_CONFIGURATION, set())
    multiarch = getattr(sys.implementation, "_multiarch", "")
    for root in ("/usr/local", "/usr", "/", sys.prefix, sys.base_prefix):
        for folder in (os.path.join("lib", multiarch), "lib64", "lib"):
            yield os.path.normpath(os.path.join(root, folder))


def _configured(path: str, seen: set[str]) -> Iterator[str]:
    """The folders that one of the loader's configuration files names."""
    import glob

    seen.add(path)
    try:
        with open(path, errors="surrogateescape") as file:
            lines = [line.partition("#")[0].strip() for line in file]
    except OSError:
        return
    for line in lines:
        if line.startswith("/"):
            yield line
        elif line.split()[:1] == ["include"]:
            for pattern in line.split()[1:]:
                for included in sorted(glob.glob(os.path.join(os.path.dirname(path), pattern))):
                    if included not in seen:
                        yield from _configured(included, seen)


def _macos_files(name: str) -> Iterator[str]:
    """Only absolute paths, since the loader would look for any other in the current folder."""
    paths = _macos_paths(name)
    return (path for path in paths if os.path.isabs(path) and path not in _MACOS_STUBS)


def _macos_paths(name: str) -> Iterator[str]:
    if name in ("c", "m", "libc", "libm"):
        yield "/usr/lib/libSystem.B.dylib"
        return
    home = os.path.expanduser("~")
    roots = (sys.prefix, sys.base_prefix, home, "/opt/homebrew", "/usr/local", "/opt/local")
    folders = [
        *_listed_in("DYLD_LIBRARY_PATH"),
        *(os.path.join(root, "lib") for root in roots),
        *_listed_in("DYLD_FALLBACK_LIBRARY_PATH"),
    ]
    is_file = name.endswith((".dylib", ".so")) or ".so." in name
    files = [name] if is_file else [f"{stem}.dylib" for stem in _stems(name)]
    versioned = [] if is_file else [f"{stem}.*.dylib" for stem in _stems(name)]
    for folder in folders:
        yield from _versions(versioned, folder)
        yield from _present(files, folder)
    # The system's own libraries and frameworks are in the loader's cache, and not on disk.
    yield from (f"/usr/lib/{file}" for file in files)
    if is_file:
        return
    name = name.removesuffix(".framework")
    binary = f"{name}.framework/{name}"
    folders = [
        *_listed_in("DYLD_FRAMEWORK_PATH"),
        f"{home}/Library/Frameworks",
        "/Library/Frameworks",
    ]
    yield from filter(os.path.exists, (os.path.join(folder, binary) for folder in folders))
    yield f"/System/Library/Frameworks/{binary}"


def _windows_files(name: str) -> Iterator[str]:
    if name in ("c", "m", "libc", "libm"):
        return iter(["ucrtbase.dll"])
    # Library\bin is conda's. A relative entry of PATH would load a DLL from the current folder.
    roots = (sys.prefix, sys.base_prefix)
    folders = [os.path.join(root, part) for root in roots for part in (r"Library\bin", "DLLs")]
    folders += filter(os.path.isabs, _listed_in("PATH"))
    folders = [os.path.normpath(folder) for folder in folders]
    if name.lower().endswith((".dll", ".pyd", ".so")) or ".so." in name:
        return _search([name], [], folders)
    # Windows has no one custom: sqlite3.dll, libcurl.dll, vulkan-1.dll, libffi-8.dll, zlib1.dll.
    files = [f"{name}.dll", f"lib{name}.dll", f"{name}lib.dll"]
    versioned = [f"{name}-*.dll", f"lib{name}-*.dll", f"{name}lib*.dll"]
    return _search(files, versioned, folders)
