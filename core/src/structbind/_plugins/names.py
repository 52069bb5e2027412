"""The list of its types' names that a plugin may ship, so that it is imported only when needed.

The list is a text file beside the module of the hooks: `plugin.names` for `plugin.py`.
"""

from __future__ import annotations

import os
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import find_spec
from typing import TYPE_CHECKING

from structbind._errors import PluginError

if TYPE_CHECKING:
    from collections.abc import Set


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


def read_names(spec: ModuleSpec | None) -> frozenset[str] | None:
    """The names listed beside a module; None if it has no list."""
    # Asking the loader for the file also works for a plugin in a zip archive.
    if spec is None or spec.loader is None or not hasattr(spec.loader, "get_data"):
        return None
    try:
        text = spec.loader.get_data(_path(spec)).decode("utf-8-sig")
    except OSError:
        return None
    except UnicodeDecodeError as error:
        raise PluginError(f"{_path(spec)} is not UTF-8 text: {error}") from None
    lines = map(str.strip, text.splitlines())
    return frozenset([line for line in lines if line and line[0] != "#"])


def check_names(spec: ModuleSpec | None, registered: Set[str]) -> None:
    """Refuse a list that is out of date: queries would depend on who had imported the plugin."""
    listed = read_names(spec)
    if spec is None or listed is None or listed == registered:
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
