"""Hooks, discovery and isolation. pluggy is imported when the first plugin is."""

from structbind._plugins.headers import Headers
from structbind._plugins.host import Registry
from structbind._plugins.info import PluginInfo
from structbind._plugins.marker import hookimpl
from structbind._plugins.shared import Sizeof, registry

__all__ = ["Headers", "PluginInfo", "Registry", "Sizeof", "hookimpl", "registry"]
