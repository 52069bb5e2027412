"""The table from names to types."""

from __future__ import annotations

from _thread import RLock
from typing import TYPE_CHECKING

from structbind._close_matches import did_you_mean
from structbind._declare.annotations import ctype_of
from structbind._errors import AmbiguousTypeError, PluginError, UnknownTypeError
from structbind._layout.placement import measure
from structbind._layout.targets import HOST
from structbind._registry.entry import KINDS, TypeInfo, layouts_agree, summary
from structbind._registry.hints import NONE_LOADED, provider_of, remedy, with_notes
from structbind._registry.sizeof import Sizes

if TYPE_CHECKING:
    from collections.abc import Callable, Collection, Iterator, Mapping

    from structbind._layout.targets import Target


class Catalog:
    """The types of several plugins. A subclass supplies the plugins, and loads them on demand."""

    def __init__(self) -> None:
        self._lock = RLock()
        # Replaced, never changed, so that queries need no lock. Of the plugins that have a name,
        # the first in this order gives it.
        self._tables: dict[str, Mapping[str, object]] = {}
        self._ranks: dict[str, int] = {}
        self._infos: dict[tuple[str, str], TypeInfo] = {}
        self.Sizeof = Sizes(self)

    def __getitem__(self, name: str) -> TypeInfo:
        """The type called `name`, or `plugin:name`."""
        return self._resolve(name, HOST)

    def __contains__(self, name: object) -> bool:
        if not isinstance(name, str):
            return False
        self._load_type(name)
        return self._has(name)

    def __iter__(self) -> Iterator[str]:
        """Each registered name once, sorted."""
        self._load_names()
        return iter(sorted(self._names()))

    def __len__(self) -> int:
        self._load_names()
        return len(self._names())

    def types(
        self, plugin: str | None = None, kind: str | None = None, pattern: str | None = None
    ) -> list[TypeInfo]:
        """The types that pass every filter given, sorted by name and then by plugin.

        `pattern` is a case-sensitive shell pattern for the whole name, such as `"VkGpa*"`.
        """
        if kind is not None and kind not in KINDS:
            raise ValueError(f"unknown kind {kind!r}; the kinds are {', '.join(KINDS)}")
        from fnmatch import fnmatchcase

        def matches(name: str) -> bool:
            return pattern is None or fnmatchcase(name, pattern)

        if plugin is not None:
            self._load_plugin(plugin)
            if plugin not in self._tables:
                raise self._no_plugin(plugin)
        else:
            self._load_matching(matches)
        tables = {name: table for name, table in self._tables.items() if plugin in (None, name)}
        keys = sorted((name, owner) for owner in tables for name in tables[owner] if matches(name))
        infos = (self._info(name, owner, tables[owner][name]) for name, owner in keys)
        return [info for info in infos if kind in (None, info.kind)]

    def _load_type(self, qualified: str) -> bool:
        """Load every plugin that may have this type. False if one of them is still loading."""
        raise NotImplementedError

    def _load_matching(self, matches: Callable[[str], bool]) -> None:
        """Load every plugin that may have a type whose name matches."""
        raise NotImplementedError

    def _load_plugin(self, plugin: str) -> None:
        raise NotImplementedError

    def _load_names(self) -> None:
        """Load the plugins whose names cannot be known in any other way."""
        self._load_matching(lambda name: False)

    def _listed(self) -> dict[str, Collection[str]]:
        """The names of each plugin that has listed them and is not loaded yet."""
        raise NotImplementedError

    def _absent(self) -> dict[str, str]:
        """For each plugin that is known but has no types here, a sentence that says why."""
        raise NotImplementedError

    def _set_table(self, plugin: str, table: Mapping[str, object] | None, rank: int = 0) -> None:
        """Add a plugin's types, or with None remove them. The lowest rank gives a shared name."""
        with self._lock:
            tables = {name: kept for name, kept in self._tables.items() if name != plugin}
            if table is None:
                self._infos = {key: info for key, info in self._infos.items() if key[1] != plugin}
            else:
                tables[plugin] = table
                self._ranks[plugin] = rank
            order = sorted(tables, key=lambda name: (self._ranks[name], name))
            self._tables = {name: tables[name] for name in order}
            self.Sizeof.__forget__()

    def _size(self, name: str, remember: bool) -> int:
        """A size for `Sizeof`, which keeps it as an attribute until the tables change."""
        settled = self._load_type(_checked(name))
        tables = self._tables
        size = measure(ctype_of(self._choose_type(name, HOST).type), HOST)[0]
        with self._lock:
            if remember and settled and tables is self._tables:
                vars(self.Sizeof)[name] = size
        return size

    def _resolve(self, name: str, target: Target) -> TypeInfo:
        """Look a name up. Whether two plugins agree on it depends on the target."""
        self._load_type(_checked(name))
        return self._choose_type(name, target)

    def _choose_type(self, name: str, target: Target) -> TypeInfo:
        found = self._candidates(name)
        if not found:
            raise self._no_type(name)
        if len(found) > 1 and not layouts_agree(found, target):
            choices = (f"'{info.plugin}:{name}' ({summary(info, target)})" for info in found)
            raise AmbiguousTypeError(
                f"{name!r} has different layouts in {len(found)} plugins; "
                f"ask for {' or '.join(choices)}"
            )
        return found[0]

    def _has(self, qualified: str) -> bool:
        """Whether a loaded plugin has a name. A generated one does not build the type for this."""
        plugin, name = split_name(qualified)
        return any(plugin in (None, owner) and name in t for owner, t in self._tables.items())

    def _candidates(self, qualified: str) -> list[TypeInfo]:
        plugin, name = split_name(qualified)
        return [
            self._info(name, owner, table[name])
            for owner, table in self._tables.items()
            if plugin in (None, owner) and name in table
        ]

    def _info(self, name: str, plugin: str, declared: object) -> TypeInfo:
        info = self._infos.get((name, plugin))
        if info is None or info.type is not declared:
            info = self._infos[name, plugin] = TypeInfo(name, plugin, declared)
        return info

    def _names_by_plugin(self) -> dict[str, Collection[str]]:
        # The lists are read first, so that a plugin that loads meanwhile is in one or the other.
        return {**self._listed(), **self._tables}

    def _names(self) -> set[str]:
        return set().union(*self._names_by_plugin().values())

    def _owners(self, name: str) -> list[str]:
        """The plugins that have a bare name, sorted. None is loaded to find out."""
        return sorted(plugin for plugin, names in self._names_by_plugin().items() if name in names)

    def _no_type(self, qualified: str) -> UnknownTypeError:
        plugin, name = split_name(qualified)
        message = f"unknown type {qualified!r}"
        tables = self._names_by_plugin()
        if plugin is not None:
            if plugin not in tables or name in tables[plugin]:
                return UnknownTypeError(f"{message}: {self._no_plugin(plugin)}")
            if others := [f"'{owner}:{name}'" for owner in self._owners(name)]:
                return UnknownTypeError(f"{message}; did you mean {' or '.join(others)}?")
            return UnknownTypeError(message + did_you_mean(name, tables[plugin]))
        absent = self._absent()
        notes = list(absent.values())
        provider = provider_of(name)
        if provider not in tables and provider not in absent and (advice := remedy(provider)):
            notes.insert(0, advice)
        elif not tables and not absent:
            notes.append(NONE_LOADED)
        message += did_you_mean(name, self._names() - {name})
        return UnknownTypeError(with_notes(message, notes))

    def _no_plugin(self, plugin: str) -> PluginError:
        absent = self._absent()
        if plugin in absent:
            return PluginError(absent[plugin])
        message = f"unknown plugin {plugin!r}"
        if advice := remedy(plugin):
            return PluginError(with_notes(message, [advice]))
        known = sorted({*self._names_by_plugin(), *absent})
        listing = f"; the plugins are {', '.join(known)}" if known else f"; {NONE_LOADED}"
        return PluginError(message + (did_you_mean(str(plugin), known) or listing))


def _checked(name: object) -> str:
    if not isinstance(name, str):
        raise TypeError(f"a type's name is a str, not {type(name).__name__}")
    return name


def split_name(qualified: str) -> tuple[str | None, str]:
    """The plugin, if one is named, and the type. C++'s `::` belongs to the type."""
    plugin, colon, name = qualified.partition(":")
    if colon and not name.startswith(":"):
        return plugin, name
    return None, qualified
