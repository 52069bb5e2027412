"""For a plugin's own tests: a registry with nothing else in it, and the compiler check."""

from __future__ import annotations

from collections.abc import Iterable
from fnmatch import fnmatchcase

from structbind._plugins import Headers, Registry
from structbind._tools.verify import check_types

__all__ = ["assert_layouts", "isolated_registry"]


def isolated_registry(*plugins: object) -> Registry:
    """A new registry of just these plugins, whatever else is installed. It holds no memory.

    Each is a module or an object with hooks, or the name of an installed plugin. One that is
    broken or not installed raises PluginError.
    """
    registry = Registry()
    if names := [plugin for plugin in plugins if isinstance(plugin, str)]:
        registry.load(only=names, strict=True)
    for plugin in plugins:
        if not isinstance(plugin, str):
            registry.register(plugin)
    return registry


def assert_layouts(
    plugin: object,
    *,
    headers: Headers | None = None,
    target: str | None = None,
    allow_unchecked: Iterable[str] = (),
) -> None:
    """Raise AssertionError unless the C compiler agrees with every type of `plugin`.

    `plugin` is what `isolated_registry` takes, and `headers` replaces its own. A type that cannot
    be checked fails too, unless its name matches a shell pattern in `allow_unchecked`. No memory
    is touched.
    """
    __tracebackhide__ = True
    if isinstance(allow_unchecked, str):
        raise TypeError(f"allow_unchecked is a list of names; got {allow_unchecked!r}")
    allowed = tuple(allow_unchecked)
    registry = isolated_registry(plugin)
    name = registry.plugins()[0].name
    types = {info.name: info.type for info in registry.types()}
    headers = headers or registry.headers(name)
    if not types and not (headers and headers.values):
        raise AssertionError(f"the plugin {name!r} has no types to check")

    problems = []
    for check in check_types(types, headers, target, optional=allowed):
        if check.status == "failed":
            problems += [f"{check.name}: {cause}" for cause in check.mismatches or [check.reason]]
        elif check.status == "unchecked" and not any(fnmatchcase(check.name, p) for p in allowed):
            problems.append(f"{check.name} was not checked: {check.reason}")
    if problems:
        raise AssertionError("\n  ".join([f"the layouts of {name!r} are not verified:", *problems]))
