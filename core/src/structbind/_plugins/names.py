"""The list of its types' names that a plugin may ship, so that it is imported only when needed.

The list is a text file beside the module of the hooks: `plugin.names` for `plugin.py`.
"""

from __future__ import annotations

import os
from collections.abc import Mapping
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec
from typing import TYPE_CHECKING

from structbind._errors import PluginError

if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Set

# Splitting a list into names costs about as much as this many searches of its text.
_SEARCHES_BEFORE_SPLITTING = 30


class NameList:
    """The names in one file. Most lists are only asked for a few names that they lack."""

    __slots__ = ("_names", "_searches", "_text")

    def __init__(self, text: str) -> None:
        self._text = text
        self._names: frozenset[str] | None = None
        self._searches = 0

    def __contains__(self, name: object) -> bool:
        if self._names is None and self._searches < _SEARCHES_BEFORE_SPLITTING:
            self._searches += 1
            if str(name) not in self._text:
                return False
        return name in self.as_set()

    def __iter__(self) -> Iterator[str]:
        return iter(self.as_set())

    def __len__(self) -> int:
        return len(self.as_set())

    def as_set(self) -> frozenset[str]:
        if self._names is None:
            lines = map(str.strip, self._text.splitlines())
            self._names = frozenset([line for line in lines if line and line[0] != "#"])
        return self._names


class ListedTypes(Mapping[str, object]):
    """The types in a list of names, each of which is built when it is first asked for."""

    def __init__(self, names: str, build: Callable[[str], object]) -> None:
        self._names = NameList(names)
        self._build = build
        self._built: dict[str, object] = {}

    def __getitem__(self, name: str) -> object:
        if name not in self._built:
            if name not in self._names:
                raise KeyError(name)
            try:
                self._built.setdefault(name, self._build(name))
            except AttributeError as error:
                raise PluginError(f"{name!r} is in a plugin's list of names, but {error}") from None
        return self._built[name]

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)


def find_without_importing(module: str) -> ModuleSpec | None:
    """Where a module is, or None. `find_spec` alone would import the packages above it."""
    name, *parts = module.split(".")
    try:
        spec = find_spec(name)
        for part in parts:
            if spec is None or spec.submodule_search_locations is None:
                return None
            spec = PathFinder.find_spec(f"{spec.name}.{part}", spec.submodule_search_locations)
    except Exception:
        # Importing the plugin then works or reports the cause.
        return None
    return spec


def read_names(spec: ModuleSpec | None) -> NameList | None:
    """The names listed beside a module; None if it has no list."""
    # Asking the loader for the file also works for a plugin in a zip archive.
    if spec is None or spec.loader is None or not hasattr(spec.loader, "get_data"):
        return None
    try:
        return NameList(spec.loader.get_data(_path(spec)).decode("utf-8-sig"))
    except OSError:
        return None
    except UnicodeDecodeError as error:
        raise PluginError(f"{_path(spec)} is not UTF-8 text: {error}") from None


def check_names(spec: ModuleSpec | None, registered: Set[str]) -> None:
    """Refuse a list that is out of date: queries would depend on who had imported the plugin."""
    found = read_names(spec)
    if spec is None or found is None:
        return
    listed = found.as_set()
    registered = frozenset(registered)
    if listed == registered:
        return
    changes = [
        f"{verb} {_some(names)}"
        for verb, names in (("add", registered - listed), ("remove", listed - registered))
        if names
    ]
    raise PluginError(
        f"{_path(spec)} must list the names that structbind_types returns; {' and '.join(changes)}"
    )


def _path(spec: ModuleSpec) -> str:
    return os.path.splitext(spec.origin or "")[0] + ".names"


def _some(names: Set[str]) -> str:
    shown = ", ".join(map(repr, sorted(names)[:5]))
    return shown if len(names) <= 5 else f"{shown} ({len(names)} in all)"
