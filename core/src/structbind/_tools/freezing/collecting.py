"""Add to a frozen program what it needs and no `import` statement shows."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Iterator
from importlib.machinery import EXTENSION_SUFFIXES
from pathlib import Path
from typing import Any

from PyInstaller.utils.hooks import copy_metadata

from structbind._plugins.discovery import discover

_FOR_DEVELOPERS = ("structbind._tools", "structbind.testing", "structbind.__main__")
_ABSOLUTE_IMPORT = re.compile(r"^(?:import|from) (\w[\w.]*)", re.MULTILINE)
_NOT_DATA = (".py", ".pyc", ".c", ".cpp", ".h", ".hpp")


class Collector:
    """`api` is PyInstaller's. Its graph of modules finds each package, and none is imported."""

    def __init__(self, api: Any) -> None:
        self._api = api
        self._graph = api.module_graph

    def add_core(self) -> None:
        """The core imports much of itself late, and some of that by a computed name."""
        for module in _modules("structbind", Path(self._api.__path__[0])):
            if not module.startswith(_FOR_DEVELOPERS):
                self._add_module(module)

    def add_installed_plugins(self) -> None:
        """Any query may need any of them. `--exclude-module` leaves one out."""
        for plugin in discover():
            distribution = plugin.metadata("Name")
            if distribution and plugin.module and self._add_module(plugin.module):
                self._api.add_datas(copy_metadata(distribution))
                self._add_data(plugin.module.rpartition(".")[0])

    def add_generated_packages(self) -> None:
        """Notes name the author's modules, and a stub has imports of its own."""
        done: set[str] = set()
        while found := self._generated_packages() - done:
            done |= found
            for package in sorted(found):
                self._add_data(package)
                for folder in self._folders(package):
                    stubs = "\n".join(path.read_text("utf-8") for path in folder.glob("*.pyi"))
                    for module in (*_modules(package, folder), *_ABSOLUTE_IMPORT.findall(stubs)):
                        self._add_module(module)

    def _generated_packages(self) -> set[str]:
        users = self._graph.get_code_using("structbind.generated")
        return {
            module.removesuffix("._bindings") for module in users if module.endswith("._bindings")
        }

    def _add_module(self, name: str) -> bool:
        try:
            self._graph.import_hook(name, self._api.node)
        except ImportError:
            return False
        return True

    def _add_data(self, package: str) -> None:
        """PyInstaller tells the libraries among these by itself, and adds those that they need."""
        for folder in self._folders(package):
            for path in sorted(folder.rglob("*")):
                if path.is_file() and path.suffix not in _NOT_DATA and not _is_extension(path):
                    inside = os.path.join(*package.split("."), path.parent.relative_to(folder))
                    self._api.add_datas([(glob.escape(str(path)), inside)])

    def _folders(self, package: str) -> list[Path]:
        node = self._graph.find_node(package) if package else None
        return [Path(folder) for folder in getattr(node, "packagepath", None) or ()]


def _is_extension(path: Path) -> bool:
    """Only the first suffix has Python's version in it, and so tells a module from a library."""
    return path.name.endswith(EXTENSION_SUFFIXES[0])


def _modules(package: str, folder: Path) -> Iterator[str]:
    for path in sorted(folder.rglob("*")):
        if path.suffix == ".py" or _is_extension(path):
            parts = [package, *path.parent.relative_to(folder).parts, path.name.partition(".")[0]]
            if all(part.isidentifier() for part in parts[1:]):
                yield ".".join(parts).removesuffix(".__init__")
