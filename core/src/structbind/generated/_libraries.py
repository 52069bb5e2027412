"""Where a generated package finds its symbols: in its libraries, and in its shim."""

from __future__ import annotations

import os
import sys
from typing import Any

import structbind as sb


def pinned(name: str, **by_platform: str) -> str:
    """A library's versioned name on the platform that it was found on, or its plain one."""
    return by_platform.get(sys.platform, name)


def shipped(module: str, path: str) -> str:
    """A file in the package of `module`."""
    folder = os.path.dirname(sys.modules[module].__file__ or "")
    return os.path.abspath(os.path.join(folder, path))


def _compiled(module: str) -> str:
    return shipped(module, "_compiled.dll" if sys.platform == "win32" else "_compiled.so")


class Libraries(sb.Library):
    """The libraries of the generated `module` as one: a symbol is found in the first that has it.

    `open_first` are the positions of those whose symbols the others use unannounced. The
    environment variable `variable` may name files to open in place of them all.
    """

    def __init__(
        self,
        module: str,
        *libraries: sb.Library,
        open_first: tuple[int, ...] = (),
        variable: str | None = None,
    ) -> None:
        super().__init__(f"the libraries of {module.rpartition('.')[0]}")
        self._shim = _compiled(module)
        self._libraries = libraries
        self._open_first = open_first
        self._variable = variable
        self._in_use: list[sb.Library] = []

    @property
    def path(self) -> str:
        return ", ".join(library.path for library in self._all_opened())

    def open(self) -> Libraries:
        self._all_opened()
        return self

    def address(self, symbol: str) -> int:
        for library in self._all_opened():
            if symbol in library or len(self._in_use) == 1:
                return library.address(symbol)
        raise sb.SymbolNotFoundError(f"none of {self.path} has the symbol {symbol!r}")

    def __contains__(self, symbol: str) -> bool:
        return any(symbol in library for library in self._all_opened())

    def _all_opened(self) -> list[sb.Library]:
        if not self._in_use:
            self._in_use = self._named_by_the_user() or self._of_a_repaired_wheel() or self._own()
        return self._in_use

    def _named_by_the_user(self) -> list[sb.Library]:
        names = os.environ.get(self._variable, "") if self._variable else ""
        # A shim is linked to another file, and the loader prefers a global symbol to that file's.
        shared = bool(self._open_first) or os.path.exists(self._shim)
        chosen = (sb.Library(n, global_symbols=shared) for n in names.split(os.pathsep) if n)
        try:
            return [library.open() for library in chosen]
        except sb.LibraryNotFoundError as error:
            raise sb.LibraryNotFoundError(f"{self._variable} is {names!r}, but {error}") from None

    def _of_a_repaired_wheel(self) -> list[sb.Library]:
        """auditwheel and delocate link the shim to renamed copies, in a folder of their own.

        The bindings must use those too. The loader finds a symbol in all that the shim links to.
        """
        try:
            with open(self._shim, "rb") as file:
                shim = file.read()
        except OSError:
            return []
        return [sb.Library(self._shim).open()] if b".libs" in shim or b".dylibs/" in shim else []

    def _own(self) -> list[sb.Library]:
        for position in self._open_first:
            self._libraries[position].open()
        return [library.open() for library in self._libraries]


def _raise(function: str | None, message: str | None) -> None:
    error = sb.CallError(f"{function}() threw a C++ exception: {message}")
    error.function, error.message = function or "", message
    raise error


_raisers: list[Any] = []


def _raiser() -> Any:
    """What the guards around C++ call. Like the shims that point to it, it is never freed."""
    if not _raisers:
        _raisers.append(sb.Function[[sb.CString, sb.CString], None](_raise))
    return _raisers[0]


class Shim(sb.Library):
    """The C that is compiled when the plugin is installed: inline functions, macros and sources."""

    def __init__(self, module: str, stamp: str, library: sb.Library | None = None) -> None:
        """`stamp` is a symbol that only a shim which matches these bindings has."""
        super().__init__("the shim")
        self._package = module.rpartition(".")[0]
        self._file = _compiled(module)
        self._stamp = stamp
        self._library = library
        self._compiled: sb.Library | None = None

    def address(self, symbol: str) -> int:
        """A symbol that starts with `structbind_shim_` is a variable that holds the address."""
        address = self._open_compiled(symbol.removeprefix("structbind_shim_")).address(symbol)
        if symbol.startswith("structbind_shim_"):
            return sb.Pointer[sb.uintptr_t].from_address(address)[0]
        return address

    def _open_compiled(self, name: str) -> sb.Library:
        if self._compiled is None:
            start = f"{name} is in the C shim of {self._package}, which"
            if not os.path.exists(self._file):
                raise sb.LibraryNotFoundError(
                    f"{start} is not built; install a C compiler and the library's headers, then "
                    f"install the plugin again{self._log()}"
                )
            if self._library is not None:
                self._library.open()
            compiled = sb.Library(self._file)
            if self._stamp not in compiled:
                raise sb.LibraryNotFoundError(
                    f"{start} was built before the plugin was last generated; install it again"
                )
            if "structbind_raise" in compiled:
                compiled.variable("structbind_raise", sb.uintptr_t)[0] = _raiser().address
            self._compiled = compiled
        return self._compiled

    def _log(self) -> str:
        """Why the build left the shim out, if it did."""
        try:
            with open(f"{os.path.splitext(self._file)[0]}.log", encoding="utf-8") as file:
                return f"\n{file.read()}"
        except OSError:
            return ""
