"""What a registry reports about a plugin."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from structbind._plugins.discovery import Installed


class PluginInfo:
    """A plugin that loaded, or one that failed to. It holds no memory."""

    __module__ = "structbind"
    __slots__ = ("_error", "_installed", "_name", "_types")

    def __init__(
        self, name: str, installed: Installed | None, types: int = 0, error: str | None = None
    ) -> None:
        self._name = name
        self._installed = installed
        self._types = types
        self._error = error

    @property
    def name(self) -> str:
        """The name of its entry point, or the one given to `register`."""
        return self._name

    @property
    def distribution(self) -> str | None:
        """The distribution that installed it; None for a plugin registered in code."""
        return None if self._installed is None else self._installed.metadata("Name")

    @property
    def version(self) -> str | None:
        """That distribution's version."""
        return None if self._installed is None else self._installed.metadata("Version")

    @property
    def types(self) -> int:
        """How many types it registered."""
        return self._types

    @property
    def error(self) -> str | None:
        """Why it did not load; None if it did."""
        return self._error

    def __repr__(self) -> str:
        state = f"{self.types} types" if self.error is None else f"failed: {self.error}"
        return f"<PluginInfo {self.name}, {state}>"


def describe_failure(info: PluginInfo) -> str:
    """A sentence that names a broken plugin, its distribution and the cause."""
    origin = f" of {info.distribution} {info.version}" if info.distribution else ""
    return f"the plugin {info.name!r}{origin} did not load: {info.error}"


def describe_exception(error: BaseException) -> str:
    """An exception from a plugin as one short line that is safe to print."""
    try:
        text = " ".join(str(error).split())
    except Exception:
        text = ""
    text = printable(text if len(text) <= 500 else f"{text[:500]}...")
    return f"{type(error).__name__}: {text}" if text else type(error).__name__


def printable(text: str) -> str:
    """`text` with every control character written as an escape."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
