"""Library: a shared library, and the functions that are declared in it."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable
from functools import partial, update_wrapper
from types import FunctionType
from typing import TYPE_CHECKING, Any, ParamSpec, Self, TypeVar, overload

from structbind import _native
from structbind._calls.function import Function, VarArgs
from structbind._declare.scope import Scope, annotations_from
from structbind._errors import LayoutError, SymbolNotFoundError
from structbind._types.pointer import Pointer

if TYPE_CHECKING:
    from typing_extensions import TypeForm

    from structbind._calls.function_codec import FunctionCodec

T = TypeVar("T")
P = ParamSpec("P")
R = TypeVar("R")

_VARIADIC_FLAG, _KEYWORDS_FLAG = 4, 8


class Library:
    """A shared library, by short name (`"z"`), file name (`"libz.so.1"`) or path.

    Several names are tried in order. The library is opened on first use and never unloaded, so
    its functions and data stay valid. None is the running process. With `global_symbols`, libraries
    that are opened later can use its symbols. With `lazy`, the functions that it needs itself are
    looked up when it first calls them.
    """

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
    ) -> Callable[[Callable[P, R]], Function[P, R]]: ...
    def function(
        self,
        declaration: Any = None,
        /,
        *,
        symbol: str | None = None,
        release_gil: bool = True,
        check: Callable[..., object] | None = None,
    ) -> Any:
        """Decorate a declaration, whose annotations are the C signature and whose body is unused.

        The symbol is looked up on the first call. Arguments stay valid until a call returns.
        `check(result, *arguments)` runs after each call, and may raise.
        """
        if check is not None and not callable(check):
            raise TypeError(f"check takes a callable; got {type(check).__name__}")
        if symbol is not None and not isinstance(symbol, str):
            raise TypeError(f"symbol takes a str; got {type(symbol).__name__}")
        if declaration is None:
            return partial(self.function, symbol=symbol, release_gil=release_gil, check=check)
        if not isinstance(declaration, FunctionType):
            raise TypeError(f"function decorates a def; got {type(declaration).__name__}")
        scope = Scope()
        scope.module_name = declaration.__module__
        codec = _codec_of(declaration, scope, check)
        find = partial(self.address, symbol or declaration.__name__)
        function: Any = Function._at(codec, find, None, release_gil)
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


def _codec_of(
    declaration: FunctionType, scope: Scope, check: Callable[..., object] | None
) -> FunctionCodec:
    from structbind._calls.function_codec import declare

    title = f"{declaration.__name__}()"
    code = declaration.__code__
    annotate = getattr(declaration, "__annotate__", None) if sys.version_info >= (3, 14) else None
    annotations = annotations_from(annotate, scope) if annotate else declaration.__annotations__
    count = code.co_argcount + code.co_kwonlyargcount
    names = code.co_varnames[:count]
    variadic = bool(code.co_flags & _VARIADIC_FLAG)
    if code.co_flags & _KEYWORDS_FLAG or (variadic and code.co_kwonlyargcount):
        raise LayoutError(f"{title} cannot take **keywords, or anything after *args")
    if variadic:
        rest = annotations.get(code.co_varnames[count])
        if (scope.evaluate(rest) if isinstance(rest, str) else rest) is not VarArgs:
            raise LayoutError(
                f"{title} is variadic, so write *{code.co_varnames[count]}: sb.VarArgs"
            )
    for name in (*names, "return"):
        if name not in annotations:
            where = "the result (None for void)" if name == "return" else f"argument {name}"
            raise LayoutError(f"{where} of {title} needs a C type as its annotation")
    parameters = {name: annotations[name] for name in names}
    positional = names[: code.co_argcount]
    defaults = dict(zip(positional[::-1], (declaration.__defaults__ or ())[::-1], strict=False))
    defaults |= declaration.__kwdefaults__ or {}
    return declare(title, parameters, annotations["return"], variadic, scope, defaults, check)
