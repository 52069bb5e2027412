"""What the bindings need at run time. `structbind generate` writes this file; do not edit it."""

from __future__ import annotations

import importlib
import importlib.util
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

import structbind as sb

FOLDER = Path(__file__).parent

# Type checkers see all that a parameter takes, and structbind sees its C type.
if TYPE_CHECKING:
    T = TypeVar("T")
    Text: TypeAlias = sb.Ref[sb.c_char] | str | bytes | bytearray | os.PathLike[str]
    WideText: TypeAlias = sb.Ref[sb.wchar_t] | str
    OrInt: TypeAlias = T | int
else:
    Text = sb.CString
    WideText = sb.WString

    class OrInt:
        def __class_getitem__(cls, enum):
            return enum


def pinned(name: str, **by_platform: str) -> str:
    """A library's versioned name on the platform that it was found on, or its plain one."""
    return by_platform.get(sys.platform, name)


class Libraries(sb.Library):
    """Several libraries as one: a symbol is found in the first that has it."""

    def __init__(self, *libraries: sb.Library, open_first: tuple[int, ...] = ()) -> None:
        """`open_first` are the positions of those whose symbols the others use unannounced."""
        super().__init__("several libraries")
        self._libraries = libraries
        self._open_first = open_first

    @property
    def path(self) -> str:
        return ", ".join(library.path for library in self._all_opened())

    def open(self) -> Libraries:
        self._all_opened()
        return self

    def address(self, symbol: str) -> int:
        for library in self._all_opened():
            if symbol in library:
                return library.address(symbol)
        raise sb.SymbolNotFoundError(f"none of {self.path} has the symbol {symbol!r}")

    def __contains__(self, symbol: str) -> bool:
        return any(symbol in library for library in self._all_opened())

    def _all_opened(self) -> list[sb.Library]:
        for position in self._open_first:
            self._libraries[position].open()
        return [library.open() for library in self._libraries]


class Shim(sb.Library):
    """The C that is compiled when the plugin is installed: inline functions, macros and sources."""

    def __init__(self, module: str, stamp: str, library: sb.Library | None = None) -> None:
        """`stamp` is a symbol that only a shim which matches these bindings has."""
        super().__init__("the shim")
        self._package = module.rpartition(".")[0]
        self._stamp = stamp
        self._library = library
        self._compiled: sb.Library | None = None

    def address(self, symbol: str) -> int:
        """A symbol that starts with `structbind_` is a variable that holds the address."""
        address = self._open_compiled(symbol.removeprefix("structbind_shim_")).address(symbol)
        if symbol.startswith("structbind_shim_"):
            return sb.Pointer[sb.uintptr_t].from_address(address)[0]
        return address

    def _open_compiled(self, name: str) -> sb.Library:
        if self._compiled is None:
            start = f"{name} is in the C shim of {self._package}, which"
            found = importlib.util.find_spec(f"{self._package}._compiled")
            if found is None or found.origin is None:
                log = FOLDER / "_compiled.log"
                cause = f"\n{log.read_text('utf-8')}" if log.is_file() else ""
                raise sb.LibraryNotFoundError(
                    f"{start} is not built; install a C compiler and the library's headers, then "
                    f"install the plugin again{cause}"
                )
            if self._library is not None:
                self._library.open()
            compiled = sb.Library(found.origin)
            if self._stamp not in compiled:
                raise sb.LibraryNotFoundError(
                    f"{start} was built before the plugin was last generated; install it again"
                )
            self._compiled = compiled
        return self._compiled


def check(module: str, own_module: str, name: str) -> Callable[..., object]:
    """A check from the author's module. It is imported late, so that it can import the package."""
    found: list[Callable[..., object]] = []

    def call(*arguments: object) -> object:
        if not found:
            if sys.is_finalizing():
                # A deallocator may first run while Python exits, when nothing can be imported.
                return None
            package = module.rpartition(".")[0]
            found.append(getattr(importlib.import_module(f"{package}.{own_module}"), name))
        return found[0](*arguments)

    return call


class OnDemand:
    """The package's variables, and the reason for each name that it lacks."""

    def __init__(self, module: str, left_out: dict[str, str]) -> None:
        self._package = module.rpartition(".")[0]
        self._left_out = left_out
        self._finders: dict[str, Callable[[], object]] = {}
        self._found: dict[str, object] = {}

    def add(
        self,
        name: str,
        pointer_type: Any,
        library: sb.Library,
        symbol: str,
        *,
        length: int | None = None,
        thread_local: bool = False,
    ) -> None:
        def find() -> object:
            if issubclass(pointer_type, sb.Function):
                pointer: Any = pointer_type.from_address(library.address(symbol))
            else:
                # This pointer is read-only if the variable is.
                pointer = pointer_type.wrap(library.variable(symbol, Any))
                pointer = pointer if length is None else pointer.sized(length)
            # The one pointer is kept, since it keeps alive what is assigned through it.
            return pointer if thread_local else self._found.setdefault(name, pointer)

        self._finders[name] = find

    def find(self, name: str) -> object:
        if name in self._found:
            return self._found[name]
        if name in self._finders:
            return self._finders[name]()
        if name in self._left_out:
            raise AttributeError(f"{self._package} lacks {name}: {self._left_out[name]}")
        package = sys.modules.get(self._package)
        message = f"module {self._package!r} has no attribute {name!r}"
        raise AttributeError(message, name=name, obj=package)

    def deallocator(self, name: str) -> Callable[[int], object]:
        """Frees an address with the function that a variable points to at that time."""

        def free(address: int) -> object:
            variable: Any = self.find(name)
            return variable[0](sb.VoidPtr.from_address(address))

        return free

    def names(self) -> list[str]:
        return [*vars(sys.modules[self._package]), *self._finders]
