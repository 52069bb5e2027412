"""What to tell someone who asked for a name that does not exist."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Iterable

NONE_LOADED = "no plugin is loaded; a private Registry has none until its load() or register()"


def provider_of(name: str) -> str | None:
    """The known plugin that a type of this name would come from."""
    from fnmatch import fnmatchcase

    from structbind._registry.known_plugins import KNOWN_PLUGINS

    for plugin, known in KNOWN_PLUGINS.items():
        if any(fnmatchcase(name, pattern) for pattern in known.patterns):
            return plugin
    return None


def remedy(plugin: str | None) -> str | None:
    """How to get a plugin that a registry has not come across; None unless it is a known one."""
    from importlib.util import find_spec

    from structbind._registry.known_plugins import KNOWN_PLUGINS

    if plugin not in KNOWN_PLUGINS:
        return None
    distribution, package, source, _ = KNOWN_PLUGINS[plugin]
    if find_spec(package):
        return f"the plugin {plugin!r} of {distribution} is not in this registry; load() adds it"
    return f"the plugin {plugin!r} is not loaded; install {distribution} from {source}"


def with_notes(message: str, notes: Iterable[str]) -> str:
    """A message followed by notes, one to a line."""
    return "\n  ".join((message, *notes))
