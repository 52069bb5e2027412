"""Calls one plugin's hooks, and checks everything that they return."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from types import ModuleType
from typing import Any

import pluggy

from structbind._close_matches import did_you_mean
from structbind._declare.annotations import codec_of
from structbind._errors import LibraryNotFoundError, PluginError
from structbind._plugins import specifications
from structbind._plugins.headers import Headers
from structbind._plugins.info import describe_exception
from structbind._plugins.marker import PROJECT
from structbind._plugins.names import ListedTypes, check_names
from structbind._registry.catalog import split_name

HOOKS = ("structbind_types", "structbind_probe", "structbind_headers", "structbind_notes")


class Hooks:
    """One plugin behind a manager of its own, so that nothing it does can reach another.

    Every method raises PluginError with the cause alone; the registry adds whose it is.
    """

    def __init__(self, plugin: object) -> None:
        self.plugin = plugin
        self._manager = pluggy.PluginManager(PROJECT)
        self._manager.add_hookspecs(specifications)
        try:
            self._manager.register(plugin, "plugin")
            self._check_names()
            self._manager.check_pending()
        except PluginError:
            raise
        except Exception as error:
            raise PluginError(f"its hooks are invalid: {describe_exception(error)}") from error

    def _check_names(self) -> None:
        """Report a misspelt hook with its close match, and a hook that lacks `@hookimpl`."""
        for caller in self._manager.get_hookcallers(self.plugin) or ():
            if caller.name not in HOOKS and not all(i.optionalhook for i in caller.get_hookimpls()):
                hint = did_you_mean(caller.name, HOOKS) or f"; the hooks are {', '.join(HOOKS)}"
                raise PluginError(f"unknown hook {caller.name!r}{hint}")
        for name in HOOKS:
            if not self._implements(name) and name in dir(self.plugin):
                raise PluginError(f"its {name} is not marked with @structbind.hookimpl")
        if not self._implements("structbind_types"):
            raise PluginError("it has no structbind_types hook")

    def _implements(self, name: str) -> bool:
        return bool(getattr(self._manager.hook, name).get_hookimpls())

    def _call(self, name: str, **arguments: object) -> Any:
        try:
            return getattr(self._manager.hook, name)(**arguments)
        except KeyboardInterrupt:
            raise
        except BaseException as error:
            raise PluginError(f"{name} raised {describe_exception(error)}") from error

    def types(self) -> Mapping[str, object]:
        results = self._call("structbind_types") or [None]
        # The generator has checked the types that it lists, and looking at one would build it.
        is_listed = len(results) == 1 and isinstance(results[0], ListedTypes)
        table: Mapping[str, object] = results[0] if is_listed else self._checked(results)
        if isinstance(self.plugin, ModuleType):
            check_names(self.plugin.__spec__, table.keys())
        return table

    def _checked(self, results: list[object]) -> dict[str, object]:
        table: dict[str, object] = {}
        for result in results:
            if not isinstance(result, Mapping):
                raise _nonsense("structbind_types", result, "a mapping of names to types")
            try:
                table.update(result)
            except Exception as error:
                cause = describe_exception(error)
                raise PluginError(f"the mapping from structbind_types raised {cause}") from error
        for name, declared in table.items():
            _check_type(name, declared)
        return table

    def rank(self) -> int:
        """Where pluggy would call its `structbind_types`: -1 for tryfirst, 1 for trylast, or 0."""
        hooks = self._manager.hook.structbind_types.get_hookimpls()
        if any(hook.tryfirst and not hook.trylast for hook in hooks):
            return -1
        return 1 if all(hook.trylast for hook in hooks) else 0

    def headers(self) -> Headers | None:
        result = self._call("structbind_headers")
        if result is None or isinstance(result, Headers):
            return result
        raise _nonsense("structbind_headers", result, "a structbind.Headers")

    def notes(self, path: Path) -> Mapping[str, object] | None:
        result = self._call("structbind_notes", path=path)
        if result is None or isinstance(result, Mapping):
            return result
        raise _nonsense("structbind_notes", result, "a mapping of keys to notes")

    def probe(self) -> dict[str, Any]:
        import json

        if not self._implements("structbind_probe"):
            return {"available": True, "reason": "it has no probe, and its types need none"}
        try:
            result = self._call("structbind_probe")
        except PluginError as error:
            if isinstance(error.__cause__, LibraryNotFoundError):
                return {"available": False, "reason": str(error.__cause__)}
            raise
        if not isinstance(result, Mapping):
            raise _nonsense("structbind_probe", result, "a mapping")
        try:
            report = json.loads(json.dumps(result, allow_nan=False, default=_as_dict))
        except Exception as error:
            cause = describe_exception(error)
            raise PluginError(f"structbind_probe returned more than JSON holds: {cause}") from error
        available, reason = report.get("available"), report.get("reason")
        if not isinstance(available, bool) or not isinstance(reason, str | None):
            raise PluginError(
                "structbind_probe must return 'available' as a bool and 'reason' as a str or None"
            )
        return {"available": available, "reason": reason, **report}


def _check_type(name: object, declared: object) -> None:
    if not isinstance(name, str):
        raise _nonsense("structbind_types", name, "a str", role=" as a name")
    if not name or not name.isprintable() or split_name(name)[0] is not None:
        raise PluginError(
            f"structbind_types returned the name {name!r}; a name is printable and has no lone ':'"
        )
    try:
        codec_of(declared)
    except Exception as error:
        cause = describe_exception(error)
        raise PluginError(f"structbind_types returned no type for {name!r}: {cause}") from error


def _nonsense(hook: str, result: object, wanted: str, role: str = "") -> PluginError:
    given = "None" if result is None else type(result).__name__
    return PluginError(f"{hook} returned {given}{role}, not {wanted}")


def _as_dict(value: object) -> dict[object, object]:
    if isinstance(value, Mapping):
        return dict(value)
    raise TypeError(f"it has a value of type {type(value).__name__}")
