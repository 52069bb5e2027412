"""Sizes as attributes: `Sizeof.cl_float4`."""

from __future__ import annotations

from typing import TYPE_CHECKING, NoReturn

from structbind._errors import AmbiguousTypeError, LayoutError
from structbind._native import AttributeCache

if TYPE_CHECKING:
    from collections.abc import Iterator

    from structbind._registry.catalog import Catalog


class SizelessError(LayoutError, AttributeError):
    """An opaque type was asked for its size. It is an AttributeError so that `hasattr` works."""


class Sizes(AttributeCache):
    """The size in bytes of each registered type: `Sizeof.cl_int`, or `Sizeof["plugin:name"]`.

    `in`, iteration and `dir` see the names that have a size. It holds no memory.
    """

    # Any other attribute name could be a C type's, so ours are dunders. The instance dictionary
    # holds the sizes already asked for, and the catalog empties it when its types change.
    __slots__ = ("__catalog__",)
    __catalog__: Catalog

    def __init__(self, catalog: Catalog) -> None:
        object.__setattr__(self, "__catalog__", catalog)

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> int: ...

    def __getitem__(self, name: str) -> int:
        try:
            return self.__catalog__._size(name, remember=not _is_dunder(name))
        except LayoutError as error:
            raise SizelessError(error) from None

    def __contains__(self, name: object) -> bool:
        try:
            catalog = self.__catalog__
            return isinstance(name, str) and name in catalog and catalog[name].kind != "opaque"
        except AmbiguousTypeError:
            return False

    def __iter__(self) -> Iterator[str]:
        return (name for name in self.__catalog__ if name in self)

    def __dir__(self) -> list[str]:
        return [name for name in self if name.isidentifier() and not _is_dunder(name)]

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError(f"Sizeof is read-only; register a plugin to add {name!r}")

    def __delattr__(self, name: str) -> NoReturn:
        raise AttributeError(f"Sizeof is read-only; unregister a plugin to remove {name!r}")

    def __repr__(self) -> str:
        return "<structbind.Sizeof>"


def _is_dunder(name: object) -> bool:
    """Debuggers and `inspect` ask every object for such names, which must not load the plugins."""
    return isinstance(name, str) and name.startswith("__") and name.endswith("__")
