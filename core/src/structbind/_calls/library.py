"""Library: a shared library, and the functions that are declared in it."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from functools import partial, update_wrapper
from types import FunctionType
from typing import TYPE_CHECKING, Any, ParamSpec, Self, TypeVar, overload

from structbind import _native
from structbind._calls.function import Function
from structbind._declare.scope import Scope
from structbind._errors import SymbolNotFoundError
from structbind._types.pointer import Pointer

if TYPE_CHECKING:
    from typing_extensions import TypeForm

T = TypeVar("T")
P = ParamSpec("P")
R = TypeVar("R")

_CODE = "pointer", "function"


class Library:
    """A shared library, by short name (`"z"`), file name (`"libz.so.1"`) or path.

    Several names are tried in order. The library is opened on first use and never unloaded, so
    its functions and data stay valid. None is the running process. With `global_symbols`, libraries
    that are opened later can use its symbols. With `lazy`, the functions that it needs itself are
    looked up when it first calls them.
    """

    __module__ = "structbind"

    def __init__(
        self,
        name: str | os.PathLike[str] | None,
        /,
        *alternatives: str | os.PathLike[str],
        global_symbols: bool = False,
        lazy: bool = False,
    ) -> None:
        if name is None and alternatives:
            raise TypeError("Library(None) is the running process, and has no alternatives")
        self._names = [] if name is None else list(map(_checked_name, (name, *alternatives)))
        self._options = {"global_symbols": bool(global_symbols), "lazy": bool(lazy)}
        self._opened: tuple[str, int] | None = None

    def open(self) -> Self:
        """Open the library now, or raise LibraryNotFoundError with everything that was tried."""
        self._load()
        return self

    @property
    def path(self) -> str:
        """The file name or path that opened."""
        return self._load()[0]

    def address(self, symbol: str) -> int:
        """The address of a function or a variable, whose memory is the library's."""
        path, handle = self._load()
        address = _native.find_symbol(handle, symbol)
        if not address:
            raise SymbolNotFoundError(
                f"{path} has no symbol {symbol!r}; check the library's version, or give the "
                "symbol's real name with symbol="
            )
        return address

    def __contains__(self, symbol: str) -> bool:
        return bool(_native.find_symbol(self._load()[1], symbol))

    def variable(self, name: str, type: TypeForm[T], /) -> Pointer[T]:
        """A pointer to an exported variable of this type. Its memory is the library's."""
        if not isinstance(name, str):
            raise TypeError(f"a variable's name is a str; got {name.__class__.__name__}")
        pointer: Any = Pointer[type]  # type: ignore[valid-type]
        pointer.__codec__.check()
        element = pointer.__codec__.target()
        # Nothing says how far a variable of an open-ended type reaches.
        count = None if element.kind == "void" or element.open_ended else 1
        variable: Pointer[T] = pointer.from_address(self.address(name), count, owner=self)
        _native.protect_if_constant(variable)
        return variable

    @overload
    def function(self, declaration: Callable[P, R], /) -> Function[P, R]: ...
    @overload
    def function(
        self,
        /,
        *,
        symbol: str | None = None,
        release_gil: bool = True,
        check: Callable[..., object] | None = None,
        loader: Function[..., Any] | None = None,
    ) -> Callable[[Callable[P, R]], Function[P, R]]: ...
    def function(
        self,
        declaration: Any = None,
        /,
        *,
        symbol: str | None = None,
        release_gil: bool = True,
        check: Callable[..., object] | None = None,
        loader: Function[..., Any] | None = None,
    ) -> Any:
        """Decorate a declaration, whose annotations are the C signature and whose body is unused.

        The symbol is looked up on the first call. Arguments stay valid until a call returns.
        `check(result, *arguments)` runs after each call, and may raise. For a function that no
        library exports, `loader` is the C function that gives its address by name.
        """
        if check is not None and not callable(check):
            raise TypeError(f"check takes a callable; got {type(check).__name__}")
        if symbol is not None and not isinstance(symbol, str):
            raise TypeError(f"symbol takes a str; got {type(symbol).__name__}")
        if loader is not None:
            _check_loader(loader)
        if declaration is None:
            return partial(
                self.function, symbol=symbol, release_gil=release_gil, check=check, loader=loader
            )
        if not isinstance(declaration, FunctionType):
            raise TypeError(f"function decorates a def; got {type(declaration).__name__}")
        scope = Scope()
        scope.module_name = declaration.__module__
        from structbind._calls.function_codec import declare_def

        codec = declare_def(declaration, scope, check)
        symbol = symbol or declaration.__name__
        codec.signature.frees_at_zero = symbol in ("realloc", "reallocarray")
        find = partial(self.address, symbol) if loader is None else partial(_load, loader, symbol)
        function: Any = Function._at(codec, find, None, release_gil)
        if loader is not None and not _needs_only_a_name(loader):
            function._load_with(loader, symbol)
        update_wrapper(function, declaration)
        return function

    def _load(self) -> tuple[str, int]:
        if self._opened is None and not self._names:
            self._opened = sys.executable, _native.open_library(None)
        if self._opened is None:
            from structbind._calls.library_search import open_first

            self._opened = open_first(self._names, **self._options)
        return self._opened

    def __reduce__(self) -> tuple[Any, ...]:
        # The handle means nothing in another process.
        state = {"_options": self._options} if any(self._options.values()) else None
        return type(self), tuple(self._names) or (None,), state

    def __repr__(self) -> str:
        options = [f"{name}=True" for name, chosen in self._options.items() if chosen]
        names = list(map(repr, self._names)) or ["None"]
        return f"Library({', '.join(names + options)})"


def _checked_name(name: object) -> str:
    if isinstance(name, os.PathLike):
        name = os.path.abspath(os.fsdecode(name))
    if not isinstance(name, str):
        raise TypeError(f"a library's name is a str or a path; got {type(name).__name__}")
    if not name or "\0" in name:
        raise ValueError(f"a library's name is not empty and has no NUL; got {name!r}")
    return name


def _load(loader: Function[..., Any], symbol: str) -> int:
    """The address that a loader gives for a name, if it needs nothing else."""
    texts = [each.name for each in loader._codec.signature.declared if _is_text(each.codec)]
    if not _needs_only_a_name(loader):
        raise TypeError(
            f"{symbol} has no one address, since {loader._codec.signature} finds it for the "
            "arguments of each call"
        )
    found = loader(**{texts[0]: symbol})
    if not found:
        raise SymbolNotFoundError(
            f"{loader._codec.signature} finds no {symbol!r}; it may need a version or an extension "
            "that is not enabled"
        )
    address: int = found.address
    return address


def _is_text(codec: Any) -> bool:
    return bool(codec.kind == "string" or (codec.kind == "pointer" and codec.target().is_char))


def _needs_only_a_name(loader: Function[..., Any]) -> bool:
    return all(
        _is_text(each.codec) or (each.codec.kind != "pointer" and hasattr(each, "default"))
        for each in loader._codec.signature.parameters
    )


def _check_loader(loader: object) -> None:
    signature = loader._codec.signature if isinstance(loader, Function) else None
    gives_address = signature and signature.returned and signature.returned.codec.kind in _CODE
    if not (signature and gives_address and any(_is_text(p.codec) for p in signature.declared)):
        raise TypeError(
            f"loader takes a bound C function that gives an address for a name; got {loader!r}"
        )
