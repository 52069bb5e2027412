"""What the files that `structbind generate` writes need at run time. Only they should use it."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Any

import structbind as sb
from structbind._declare.markers import OWN_SIZE
from structbind.generated._lazy import load
from structbind.generated._variables import deallocator, variable

if TYPE_CHECKING:
    import os
    from collections.abc import Callable, Mapping, Sequence
    from types import ModuleType
    from typing import TypeAlias, TypeVar

    from typing_extensions import Buffer

    from structbind._types.protocols import Elements, NumpyArray, OneObject
    from structbind.generated._libraries import Libraries, Shim, pinned, shipped
    from structbind.generated._wrappers import guarded, repeated_while, without_status

    # Type checkers see all that a parameter takes, and structbind sees its C type.
    T = TypeVar("T")
    U = TypeVar("U")
    Text: TypeAlias = sb.Ref[sb.c_char] | str | bytes | bytearray | os.PathLike[str]
    WideText: TypeAlias = sb.Ref[sb.wchar_t] | str
    OrInt: TypeAlias = T | int
    OrObject: TypeAlias = T | OneObject[U] | None
    # In a function pointer, they see what a callback is given.
    Writable: TypeAlias = sb.Pointer[T]
    WritableVoid: TypeAlias = sb.VoidPtr
    # These are for forms, which take None only where they say so.
    String: TypeAlias = str | bytes | os.PathLike[str]
    Bytes: TypeAlias = Buffer | NumpyArray
    Items: TypeAlias = Elements[T] | Sequence[T] | NumpyArray
else:
    Text = sb.CString
    WideText = sb.WString
    Writable = sb.Mut
    WritableVoid = sb.Mut[Any]
    String, Bytes, Items = str, bytes, list

    class OrInt:
        def __class_getitem__(cls, enum):
            return enum

    class OrObject:
        def __class_getitem__(cls, handle_and_opaque):
            return handle_and_opaque[0] | None

    def __getattr__(name):
        """A program that uses only types need not import what calls do."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        if name in ("guarded", "repeated_while", "without_status"):
            from structbind.generated import _wrappers

            return getattr(_wrappers, name)
        from structbind.generated import _libraries

        return getattr(_libraries, name)


__all__ = [
    "OWN_SIZE",
    "Bytes",
    "Items",
    "Libraries",
    "OrInt",
    "OrObject",
    "Shim",
    "String",
    "Text",
    "WideText",
    "Writable",
    "WritableVoid",
    "api_of",
    "check",
    "deallocator",
    "guarded",
    "load",
    "pinned",
    "repeated_while",
    "shipped",
    "types",
    "variable",
    "without_status",
]


def api_of(bindings: str) -> Any:
    """The module `api` beside this one. An `import` would be a cycle, in which mypy loses types."""
    return __import__(f"{bindings.rpartition('.')[0]}.api", fromlist=["Error"])


def check(module: str, own_module: str, name: str) -> Callable[..., object]:
    """A function of the author's module. It is imported late, so that it can import the package."""
    found: list[Callable[..., object]] = []

    def call(*arguments: object) -> object:
        if not found:
            if sys.is_finalizing():
                # A deallocator may first run while Python exits, when nothing can be imported.
                return None
            import importlib

            package = module.rpartition(".")[0]
            found.append(getattr(importlib.import_module(f"{package}.{own_module}"), name))
        return found[0](*arguments)

    return call


def types(
    names: str,
    bindings: ModuleType,
    *,
    renamed: Mapping[str, str] | None = None,
    widths: Mapping[str, object] | None = None,
) -> Mapping[str, object]:
    """The types whose names are the lines of `names`. Each is built when it is asked for.

    `renamed` has the attributes of `bindings` that differ from the registered name, and `widths`
    the enums whose width is not the compiler's usual choice.
    """
    from enum import EnumType
    from typing import Annotated

    from structbind._plugins.names import ListedTypes

    def build(name: str) -> Any:
        found = getattr(bindings, (renamed or {}).get(name, name))
        if isinstance(found, EnumType):
            return Annotated[found, (widths or {}).get(name, sb.CEnum())]
        return found

    return ListedTypes(names, build)
