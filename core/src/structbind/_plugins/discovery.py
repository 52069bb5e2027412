"""Finds installed plugins without importing any of them."""

from __future__ import annotations

import importlib
import re

# Not the importlib_metadata package: importing that changes what this module gives the application.
from importlib.metadata import Distribution
from typing import TYPE_CHECKING

from structbind._errors import PluginError
from structbind._plugins.info import describe_exception
from structbind._plugins.marker import PROJECT
from structbind._plugins.names import NameList, find_without_importing, read_names

if TYPE_CHECKING:
    from collections.abc import Iterator


class Installed:
    """One entry point.

    `problem` says why it must not be loaded. `names` is its list of type names, if `read_names`
    has found one.
    """

    __slots__ = ("_distributions", "attribute", "module", "name", "names", "problem")

    def __init__(
        self,
        distribution: Distribution,
        name: str,
        module: str = "",
        attribute: str | None = None,
        problem: str | None = None,
    ) -> None:
        self._distributions = [distribution]
        self.name = name
        self.module = module
        self.attribute = attribute
        self.problem = problem
        self.names: NameList | None = None

    @property
    def target(self) -> tuple[str, str | None]:
        return self.module, self.attribute

    def metadata(self, key: str) -> str | None:
        return _metadata(min(self._distributions, key=_normal_name), key)

    def read_names(self) -> None:
        if self.problem is None and self.attribute is None:
            try:
                self.names = read_names(find_without_importing(self.module))
            except PluginError as error:
                self.problem = str(error)

    def load(self) -> object:
        # A package may import its own hooks. Taking its import lock first, as a thread that
        # imports the package does, keeps the two threads from waiting for each other.
        importlib.import_module(self.module.partition(".")[0])
        found: object = importlib.import_module(self.module)
        for part in self.attribute.split(".") if self.attribute else ():
            found = getattr(found, part)
        return found


def discover() -> list[Installed]:
    """One entry for each name in the `structbind` group, sorted by name."""
    claims: dict[str, list[Installed]] = {}
    for distribution in Distribution.discover():
        for entry in _entries(distribution):
            claims.setdefault(entry.name, []).append(entry)
    return [_choose(entries) for _, entries in sorted(claims.items())]


def _entries(distribution: Distribution) -> Iterator[Installed]:
    # `entry_points()` would parse every distribution's file, and fail on the first bad one.
    try:
        text = distribution.read_text("entry_points.txt")
    except (OSError, ValueError):
        return
    if not text or f"[{PROJECT}]" not in text:
        return
    try:
        for point in distribution.entry_points.select(group=PROJECT):
            yield Installed(distribution, point.name, point.module, point.attr)
    except Exception as error:
        problem = f"its entry points cannot be read ({describe_exception(error)}); reinstall it"
        yield Installed(distribution, _metadata(distribution, "Name") or "unnamed", problem=problem)


def _choose(entries: list[Installed]) -> Installed:
    """Choose among entry points of one name, with the same result for any order of `sys.path`."""
    if all(entry.target == entries[0].target for entry in entries):
        # An editable install is often found twice. All name one module, so there is no conflict.
        entries[0]._distributions = [entry._distributions[0] for entry in entries]
        return entries[0]
    # Of two copies of one distribution the first is the one that Python imports.
    owners: dict[str, Installed] = {}
    for entry in entries:
        owners.setdefault(_normal_name(entry._distributions[0]), entry)
    rivals = [entry for _, entry in sorted(owners.items())]
    first = rivals[0]
    if any(entry.target != first.target for entry in rivals):
        names = " and ".join(f"{e.metadata('Name')} {e.metadata('Version')}" for e in rivals)
        first.problem = f"conflict: {names} each have a plugin of this name; keep only one"
    return first


def _normal_name(distribution: Distribution) -> str:
    return re.sub(r"[-_.]+", "-", _metadata(distribution, "Name") or "").lower()


def _metadata(distribution: Distribution, key: str) -> str | None:
    # Parsing metadata is slow, so it is left until somebody asks.
    try:
        values = distribution.metadata.get_all(key)
    except Exception:
        return None
    return str(values[0]) if values else None
