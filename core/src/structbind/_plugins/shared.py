"""The registry of the installed plugins, which loads them when it is first asked."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from structbind._errors import PluginError
from structbind._plugins.host import Registry, plugin_names

if TYPE_CHECKING:
    from collections.abc import Callable, Iterable

    from structbind._plugins.discovery import Installed

Choice = tuple[frozenset[str] | None, frozenset[str]]


class SharedRegistry(Registry):
    """A registry whose plugins are chosen once, by the application and the environment."""

    def __init__(self) -> None:
        super().__init__()
        self._choice: Choice | None = None
        self._strict = False

    def _start(self, only: frozenset[str] | None, block: frozenset[str]) -> bool:
        """Choose the plugins unless that has been done, and say whether this choice holds."""
        if only is None:
            only = _names_in("STRUCTBIND_PLUGINS")
        choice = only, block | (_names_in("STRUCTBIND_BLOCK_PLUGINS") or frozenset())
        with self._lock:
            if self._choice is None:
                self._choose(*choice)
                self._strict = os.environ.get("STRUCTBIND_STRICT", "") not in ("", "0")
                self._choice = choice
            return self._choice == choice

    def _is_due(self, entry: Installed) -> bool:
        return self._strict or super()._is_due(entry)

    def _settle(self, needed: Callable[[Installed], bool]) -> bool:
        if self._choice is None:
            self._start(None, frozenset())
        settled = super()._settle(needed)
        if self._strict:
            self._raise_failures()
        return settled


_shared = SharedRegistry()

Sizeof = _shared.Sizeof


def registry(
    *, only: Iterable[str] | None = None, block: Iterable[str] = (), strict: bool = False
) -> Registry:
    """The registry that `Sizeof` and lookups by name use, which has the installed plugins.

    `only` and `block` choose the plugins, and so must come before any other query. `only`
    replaces STRUCTBIND_PLUGINS, and `block` adds to STRUCTBIND_BLOCK_PLUGINS. With `strict`, or
    with STRUCTBIND_STRICT=1, every plugin is imported now, and one that fails raises PluginError.
    """
    chosen, blocked = None if only is None else plugin_names(only), plugin_names(block)
    if (chosen is not None or blocked) and not _shared._start(chosen, blocked):
        raise PluginError(
            "the shared registry has already chosen its plugins; pass only= and block= before "
            "the first query, or load a private Registry"
        )
    _shared._finish_choosing(strict)
    return _shared


def _names_in(variable: str) -> frozenset[str] | None:
    value = os.environ.get(variable)
    if value is None:
        return None
    return frozenset(name.strip() for name in value.split(",")) - {""}
