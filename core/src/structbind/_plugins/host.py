"""The registry: a catalog of types, filled by plugins that each load whole or not at all."""

from __future__ import annotations

import os
from _thread import RLock
from types import ModuleType
from typing import TYPE_CHECKING, Any
from weakref import WeakSet

from structbind._close_matches import did_you_mean
from structbind._errors import PluginError
from structbind._plugins.info import PluginInfo, describe_exception, describe_failure
from structbind._plugins.loading import (
    LONG_WAIT_SECONDS,
    SHORT_WAIT_SECONDS,
    Load,
    forget_imports_of_lost_threads,
    modules_being_imported,
)
from structbind._registry.catalog import Catalog, split_name
from structbind._registry.hints import with_notes

if TYPE_CHECKING:
    from collections.abc import Callable, Collection, Iterable, Mapping
    from pathlib import Path

    from structbind._plugins.discovery import Installed
    from structbind._plugins.headers import Headers
    from structbind._plugins.hooks import Hooks

_registries: WeakSet[Registry] = WeakSet()


class Registry(Catalog):
    """Types by name, from plugins. A new registry is empty and shares nothing with any other.

    `registry[name]` gives a `TypeInfo`, and `registry.Sizeof` is this registry's own `Sizeof`.
    It holds its plugins' types and no memory. Any thread may use it.
    """

    __module__ = "structbind"

    def __init__(self) -> None:
        super().__init__()
        self._plugins: dict[str, PluginInfo] = {}
        self._hooks: dict[str, Hooks] = {}
        self._left_out: set[str] = set()
        # The installed plugins that are chosen and not loaded yet, and those being loaded now.
        self._pending: dict[str, Installed] = {}
        self._loads: dict[str, Load] = {}
        _registries.add(self)

    def register(self, plugin: object, name: str | None = None) -> PluginInfo:
        """Add a module or an object that has hooks. A broken one raises PluginError.

        `name` defaults to the module's, so that `structbind_zlib.plugin` is `zlib`, or to that of
        the object's class. A plugin that is already here stays as it is, under its first name.
        """
        name = _default_name(plugin) if name is None else name
        _check_name(name)
        module = plugin.__name__ if isinstance(plugin, ModuleType) else None
        self._settle(lambda entry: entry.name == name or entry.module == module)
        try:
            return self._add(name, plugin, None)
        except PluginError as error:
            failure = describe_failure(PluginInfo(name, None, error=str(error)))
            raise PluginError(failure) from error.__cause__

    def unregister(self, name: str) -> None:
        """Remove a plugin and its types. Objects of those types stay valid."""
        self._load_plugin(name)
        with self._lock:
            if self._plugins.pop(name, None) is None:
                raise self._no_plugin(name)
            self._hooks.pop(name, None)
            self._set_table(name, None)

    def load(
        self, *, only: Iterable[str] | None = None, block: Iterable[str] = (), strict: bool = False
    ) -> None:
        """Add the installed plugins: all of them or `only` those named, less those in `block`.

        One that lists its names is imported when a query needs it, and one left out never is.
        A broken plugin never stops the others, and `plugins()` reports it. `strict` imports them
        all now, and then raises PluginError if any is broken.
        """
        self._choose(None if only is None else plugin_names(only), plugin_names(block))
        self._finish_choosing(strict)

    def plugins(self) -> list[PluginInfo]:
        """Every plugin that loaded or failed to, sorted by name. This imports them all."""
        self._settle(lambda entry: True)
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

    def _notes(self, plugin: str, path: Path) -> Mapping[str, object] | None:
        """For the generator: what a plugin reads from a file, if it knows the file."""
        hooks = self._hooks_of(plugin)
        try:
            return hooks.notes(path)
        except PluginError as error:
            # The fault may as well be the file's.
            message = f"the plugin {plugin!r} cannot read {path}: {error}"
            raise PluginError(message) from error.__cause__

    def __repr__(self) -> str:
        return f"<Registry of {', '.join(sorted(self._names_by_plugin())) or 'no plugins'}>"

    def _hooks_of(self, plugin: str) -> Hooks:
        self._load_plugin(plugin)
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
            self._plugins[name] = PluginInfo(name, installed, len(table))
            self._left_out.discard(name)
            self._set_table(name, table, hooks.rank())
            # This marks the plugin as loaded. It is last, so a child forked earlier starts over.
            self._hooks[name] = hooks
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
        """Decide which installed plugins later queries may load."""
        with self._lock:
            from structbind._plugins.discovery import discover

            found = {entry.name: entry for entry in discover()}
            # Blocking a plugin blocks its module under any other name too.
            blocked = {found[name].target for name in block if name in found and found[name].module}
            chosen = set()
            for name, entry in found.items():
                wanted = name not in block and (only is None or name in only)
                if name in self._hooks or name in self._pending:
                    chosen.add(entry.target)
                elif not wanted or entry.target in blocked:
                    self._left_out.add(name)
                elif entry.problem is not None or entry.target not in chosen:
                    chosen.add(entry.target)
                    entry.read_names()
                    self._left_out.discard(name)
                    self._plugins.pop(name, None)
                    self._pending[name] = entry
            for name in (only or frozenset()) - block - found.keys() - self._hooks.keys():
                problem = f"it is not installed{did_you_mean(name, found)}"
                self._plugins[name] = PluginInfo(name, None, error=problem)
            # A new plugin may disagree about a size that is already known.
            self.Sizeof.__forget__()

    def _finish_choosing(self, strict: bool) -> None:
        self._settle(lambda entry: strict)
        if strict:
            self._raise_failures()

    def _load_type(self, qualified: str) -> bool:
        plugin, name = split_name(qualified)

        def needed(entry: Installed) -> bool:
            if plugin not in (None, entry.name):
                return False
            return not self._has(qualified) if entry.names is None else name in entry.names

        return self._settle(needed)

    def _load_matching(self, matches: Callable[[str], bool]) -> None:
        self._settle(lambda entry: entry.names is None or any(map(matches, entry.names)))

    def _load_plugin(self, plugin: str) -> None:
        self._settle(lambda entry: entry.name == plugin)

    def _listed(self) -> dict[str, Collection[str]]:
        pending = self._pending.copy()
        return {name: entry.names for name, entry in pending.items() if entry.names is not None}

    def _settle(self, needed: Callable[[Installed], bool]) -> bool:
        """Load the plugins that a query needs, and those that have no list of names to judge by.

        The result is False if any of them is still loading.
        """
        entries = [e for e in self._pending.copy().values() if self._is_due(e) or needed(e)]
        if not entries:
            return True
        entries.sort(key=lambda entry: entry.name)
        busy = [entry for entry in entries if not self._load_once(entry, SHORT_WAIT_SECONDS)]
        for entry in busy:
            if needed(entry):
                self._load_once(entry, LONG_WAIT_SECONDS)
        return not any(entry.name in self._pending for entry in entries)

    def _is_due(self, entry: Installed) -> bool:
        """Whether any query loads this plugin."""
        return entry.names is None

    def _load_once(self, entry: Installed, seconds: float) -> bool:
        """Load a pending plugin, or wait for the thread that is loading it. False on giving up."""
        mine = Load()
        try:
            while True:
                with self._lock:
                    if self._pending.get(entry.name) is not entry:
                        return True
                    load = self._loads.setdefault(entry.name, mine)
                if load is mine:
                    self._load(entry)
                    return True
                # While this thread imports the plugin's package, the other cannot finish.
                if _is_importing_package_of(entry) or not load.wait(seconds):
                    return False
        finally:
            with self._lock:
                if self._loads.get(entry.name) is mine:
                    del self._loads[entry.name]
            mine.finish()

    def _load(self, entry: Installed) -> None:
        # The query may come from the top level of the plugin's own package, which somebody is
        # importing directly. The plugin is then half made, and a later query tries it again.
        if entry.module in modules_being_imported():
            return
        try:
            self._add(entry.name, _import(entry), entry)
        except PluginError as error:
            with self._lock:
                if entry.name not in self._hooks:
                    self._plugins[entry.name] = PluginInfo(entry.name, entry, error=str(error))
            if _is_importing_package_of(entry):
                return
        with self._lock:
            self._pending.pop(entry.name, None)

    def _absent(self) -> dict[str, str]:
        with self._lock:
            reasons = dict.fromkeys(self._left_out, "is installed, but was left out or blocked")
            for name, entry in self._pending.items():
                if entry.names is None or name in self._loads or _is_importing_package_of(entry):
                    reasons[name] = "is still loading"
            absent = {name: f"the plugin {name!r} {reason}" for name, reason in reasons.items()}
        absent |= {info.name: describe_failure(info) for info in self._failures()}
        return dict(sorted(absent.items()))

    def _failures(self) -> list[PluginInfo]:
        """The plugins that have failed so far, sorted by name. None is loaded to find out."""
        with self._lock:
            return [info for _, info in sorted(self._plugins.items()) if info.error is not None]

    def _raise_failures(self) -> None:
        """Raise PluginError if any plugin is broken."""
        with self._lock:
            # The query may come from a sound plugin that is loading, and must not break it too.
            if self._loads:
                return
            broken = [info for info in self._failures() if info.name not in self._pending]
        if broken:
            first, *others = map(describe_failure, broken)
            raise PluginError(with_notes(first, others))

    def _recover_from_fork(self) -> bool:
        """Drop the loads of the threads that a child has lost, and say whether there were any."""
        was_locked = not self._lock.acquire(blocking=False)
        if was_locked:
            self._lock = RLock()
        else:
            self._lock.release()
        lost = [name for name, load in self._loads.items() if not load.in_this_thread]
        for name in lost:
            del self._loads[name]
        return was_locked or bool(lost)


def _after_fork() -> None:
    interrupted = [registry for registry in _registries if registry._recover_from_fork()]
    if interrupted:
        forget_imports_of_lost_threads()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)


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


def _is_importing_package_of(entry: Installed) -> bool:
    package = entry.module.partition(".")[0]
    return any(module.partition(".")[0] == package for module in modules_being_imported())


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
