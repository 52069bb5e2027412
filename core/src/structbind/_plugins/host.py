"""The registry: a catalog of types, filled by plugins that each load whole or not at all."""

from __future__ import annotations

from types import ModuleType
from typing import TYPE_CHECKING, Any

from structbind._close_matches import did_you_mean
from structbind._errors import PluginError
from structbind._plugins.info import PluginInfo, describe_exception, describe_failure
from structbind._registry import Catalog
from structbind._registry.hints import with_notes

if TYPE_CHECKING:
    from collections.abc import Iterable

    from structbind._plugins.discovery import Installed
    from structbind._plugins.headers import Headers
    from structbind._plugins.hooks import Hooks
    from structbind._plugins.turns import Turn


class Registry(Catalog):
    """Types by name, from plugins. A new registry is empty and shares nothing with any other.

    `registry[name]` gives a `TypeInfo`, and `registry.Sizeof` is this registry's own `Sizeof`.
    It holds its plugins' types and no memory. Any thread may use it.
    """

    def __init__(self) -> None:
        super().__init__()
        self._plugins: dict[str, PluginInfo] = {}
        self._hooks: dict[str, Hooks] = {}
        self._left_out: set[str] = set()
        self._pending: dict[str, Installed] = {}
        self._turns: dict[str, Turn] = {}

    def register(self, plugin: object, name: str | None = None) -> PluginInfo:
        """Add a module or an object that has hooks. A broken one raises PluginError.

        `name` defaults to the module's, so that `structbind_zlib.plugin` is `zlib`, or to that of
        the object's class. A plugin that is already here stays as it is, under its first name.
        """
        name = _default_name(plugin) if name is None else name
        _check_name(name)
        self._settle()
        try:
            return self._add(name, plugin, None)
        except PluginError as error:
            failure = describe_failure(PluginInfo(name, None, error=str(error)))
            raise PluginError(failure) from error.__cause__

    def unregister(self, name: str) -> None:
        """Remove a plugin and its types. Objects of those types stay valid."""
        self._settle()
        with self._lock:
            if self._plugins.pop(name, None) is None:
                raise self._no_plugin(name)
            self._hooks.pop(name, None)
            self._set_table(name, None)

    def load(
        self, *, only: Iterable[str] | None = None, block: Iterable[str] = (), strict: bool = False
    ) -> None:
        """Load the installed plugins: all of them or `only` those named, less those in `block`.

        A broken plugin never stops the others, and `plugins()` reports it. With `strict` it also
        raises PluginError, once the others have loaded. Plugins left out are never imported.
        """
        self._choose(None if only is None else plugin_names(only), plugin_names(block))
        self._settle()
        if strict:
            self._raise_failures()

    def plugins(self) -> list[PluginInfo]:
        """Every plugin that loaded or failed to, sorted by name."""
        self._settle()
        with self._lock:
            return [info for _, info in sorted(self._plugins.items())]

    def probe(self, plugin: str) -> dict[str, Any]:
        """What a plugin's real library reports on this machine, as JSON could hold it.

        The keys `available` and `reason` are always there. An absent library or driver is such
        an answer; a probe that raises anything else or returns nonsense raises PluginError.
        """
        hooks = self._hooks_of(plugin)
        try:
            return hooks.probe()
        except PluginError as error:
            raise _blame(plugin, error) from error.__cause__

    def headers(self, plugin: str) -> Headers | None:
        """The headers that a plugin's types are checked against; None if it names none."""
        hooks = self._hooks_of(plugin)
        try:
            return hooks.headers()
        except PluginError as error:
            raise _blame(plugin, error) from error.__cause__

    def __repr__(self) -> str:
        return f"<Registry of {', '.join(self._tables) or 'no plugins'}>"

    def _hooks_of(self, plugin: str) -> Hooks:
        self._settle()
        hooks = self._hooks.get(plugin)
        if hooks is None:
            raise self._no_plugin(plugin)
        return hooks

    def _add(self, name: str, plugin: object, installed: Installed | None) -> PluginInfo:
        from structbind._plugins.hooks import Hooks

        if known := self._already_here(name, plugin):
            return known
        # A plugin's code runs outside the lock, so that it may query the registry.
        hooks = Hooks(plugin)
        table = hooks.types()
        with self._lock:
            if known := self._already_here(name, plugin):
                return known
            self._hooks[name] = hooks
            self._plugins[name] = PluginInfo(name, installed, len(table))
            self._left_out.discard(name)
            self._set_table(name, table)
            return self._plugins[name]

    def _already_here(self, name: str, plugin: object) -> PluginInfo | None:
        with self._lock:
            for known, hooks in self._hooks.items():
                if hooks.plugin is plugin:
                    return self._plugins[known]
            if name in self._hooks:
                raise PluginError("another plugin has that name; unregister it or use another name")
            return None

    def _choose(self, only: frozenset[str] | None, block: frozenset[str]) -> None:
        """Decide which installed plugins the next query loads."""
        from structbind._plugins.discovery import discover

        found = {entry.name: entry for entry in discover()}
        # Blocking a plugin blocks its module under any other name too.
        blocked = {found[name].target for name in block if name in found and found[name].module}
        with self._lock:
            for name, entry in found.items():
                if name in self._hooks:
                    continue
                if name in block or entry.target in blocked or not (only is None or name in only):
                    self._left_out.add(name)
                else:
                    self._left_out.discard(name)
                    self._pending[name] = entry
            for name in (only or frozenset()) - block - found.keys() - self._hooks.keys():
                problem = f"it is not installed{did_you_mean(name, found)}"
                self._plugins[name] = PluginInfo(name, None, error=problem)

    def _settle(self) -> bool:
        if self._pending:
            for name in sorted(self._pending.copy()):
                self._load_once(name)
        return not self._pending

    def _load_once(self, name: str) -> None:
        """Load a pending plugin, or wait for the thread that is loading it."""
        from structbind._plugins.turns import Turn

        turn = Turn()
        while True:
            with self._lock:
                entry = self._pending.get(name)
                if entry is None:
                    return
                holder = self._turns.setdefault(name, turn)
            if holder is turn:
                break
            if not holder.wait():
                return
        try:
            self._load(entry)
        finally:
            with self._lock:
                del self._turns[name]
            turn.finish()

    def _load(self, entry: Installed) -> None:
        from structbind._plugins.turns import modules_being_imported

        # The query may come from the top level of the plugin's own package, which somebody is
        # importing directly. The plugin is then half made, and a later query tries it again.
        importing = modules_being_imported()
        if entry.module in importing:
            return
        try:
            self._add(entry.name, _import(entry), entry)
        except PluginError as error:
            with self._lock:
                if entry.name not in self._hooks:
                    self._plugins[entry.name] = PluginInfo(entry.name, entry, error=str(error))
            package = entry.module.partition(".")[0]
            if any(module.partition(".")[0] == package for module in importing):
                return
        with self._lock:
            self._pending.pop(entry.name, None)

    def _absent(self) -> dict[str, str]:
        with self._lock:
            reasons = dict.fromkeys(self._left_out, "is installed, but was left out or blocked")
            reasons |= dict.fromkeys(self._pending, "is still loading")
            absent = {name: f"the plugin {name!r} {reason}" for name, reason in reasons.items()}
            broken = [info for info in self._plugins.values() if info.error is not None]
        absent |= {info.name: describe_failure(info) for info in broken}
        return dict(sorted(absent.items()))

    def _raise_failures(self) -> None:
        """Raise for the broken plugins, but not into a plugin that is loading and asks too."""
        with self._lock:
            if self._turns:
                return
            broken = [
                info
                for name, info in sorted(self._plugins.items())
                if info.error is not None and name not in self._pending
            ]
        if broken:
            first, *others = map(describe_failure, broken)
            raise PluginError(with_notes(first, others))


def plugin_names(names: Iterable[str]) -> frozenset[str]:
    """The value of an `only` or a `block` argument, checked."""
    chosen = None if isinstance(names, str) else frozenset(names)
    if chosen is None or not all(isinstance(name, str) for name in chosen):
        raise TypeError(f"expected a list of plugin names, such as ['vulkan_amd']; got {names!r}")
    return chosen


def _import(entry: Installed) -> object:
    if entry.problem is not None:
        raise PluginError(entry.problem)
    try:
        _check_name(entry.name)
    except ValueError as error:
        raise PluginError(error) from None
    try:
        return entry.load()
    except KeyboardInterrupt:
        raise
    except BaseException as error:
        raise PluginError(f"importing {entry.module} raised {describe_exception(error)}") from error


def _default_name(plugin: object) -> str:
    if isinstance(plugin, ModuleType):
        return plugin.__name__.removesuffix(".plugin").removeprefix("structbind_")
    return (plugin if isinstance(plugin, type) else type(plugin)).__name__


def _check_name(name: str) -> None:
    if not isinstance(name, str):
        raise TypeError(f"a plugin's name is a str, not {type(name).__name__}")
    if not name or not name.isprintable() or ":" in name:
        raise ValueError(f"a plugin's name is printable text without ':'; got {name!r}")


def _blame(plugin: str, error: PluginError) -> PluginError:
    return PluginError(f"the plugin {plugin!r} is broken: {error}")
