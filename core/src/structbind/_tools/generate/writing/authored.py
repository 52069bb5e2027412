"""What is the author's in a project, and must survive when it is generated again."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import Any

import tomlkit

from structbind._tools import scaffold
from structbind._tools.generate import settings
from structbind._tools.generate.settings import Settings
from structbind._tools.generate.writing.source import docstring

# Only the generated files speak of the command in these words.
_MARK = re.compile(rb"made by `structbind generate`|`structbind generate` writes this file")
_IMPORT = "from ._bindings import *"


class Earlier:
    """What the project's folder holds already.

    A project of the same name keeps its notes and its `__init__.py`, even when the command line
    replaces its settings. Anything else there is replaced, which needs `--force`.
    """

    def __init__(self, wanted: Settings, *, from_arguments: bool) -> None:
        self._wanted = wanted
        self._from_arguments = from_arguments
        self._init = wanted.package_folder / "__init__.py"
        self._text = ""
        self._document: dict[str, Any] = {}
        self.notes: dict[str, Any] = {}
        path = wanted.root / "pyproject.toml"
        if not from_arguments or (path.is_file() and b"structbind]" in path.read_bytes()):
            text, document = settings.read_pyproject(wanted.root)
            table = settings.table_in(document)
            if table and table.get("name") == wanted.name:
                self._text, self._document = text, document
                self.notes = settings.load(wanted.root).notes

    def files(self, titles: str, dependencies: Sequence[str]) -> dict[str, str]:
        """Which of `pyproject.toml` and `__init__.py` must be written, and how."""
        files = {}
        if not (self._text and self._init.exists()):
            doc = f"The bindings of {titles}. This file is yours: add Python of your own here."
            path = f"src/{self._wanted.package}/__init__.py"
            files[path] = "\n".join([*docstring(doc), "", f"{_IMPORT}  # noqa: F403, RUF100", ""])
        if self._from_arguments or "project" not in self._document:
            files["pyproject.toml"] = self._pyproject(titles, dependencies)
        return files

    def readme(self) -> str:
        """The name of the generated README, which makes way for one that the author wrote."""
        return "BINDINGS.md" if self._is_authors("README.md") else "README.md"

    def spare(self, generated: dict[str, str | bytes], *, force: bool) -> dict[str, str | bytes]:
        """The generated files, less any that would replace the author's work."""
        files = {
            self.readme() if path == "README.md" else path: generated[path] for path in generated
        }
        if (
            self._text
            and (self._wanted.root / (test := f"tests/test_{self._wanted.name}.py")).exists()
        ):
            del files[test]
        for path in ("setup.py", f"src/{self._wanted.package}/plugin.py"):
            if self._is_authors(path) and not force:
                raise FileExistsError(
                    f"{self._wanted.root / path} was not generated; move it away, or pass --force "
                    "to replace it"
                )
        return files

    def _is_authors(self, path: str) -> bool:
        file = self._wanted.root / path
        return bool(self._text) and file.is_file() and not _MARK.search(file.read_bytes())

    def warnings(self, dependencies: Sequence[str]) -> Iterator[str]:
        """What the author must change in those files, since nothing else will."""
        if self._text and b"_bindings" not in self._init.read_bytes():
            yield f"{self._init} lacks the line: {_IMPORT}"
        project = self._document.get("project")
        if not isinstance(project, dict):
            return
        listed = {_normalized(str(text)) for text in project.get("dependencies", [])}
        for name in dependencies:
            if _normalized(name) not in listed:
                yield f"add {name} to the dependencies in pyproject.toml"
        if self._wanted.name not in project.get("entry-points", {}).get("structbind", {}):
            yield (
                f'add {self._wanted.name} = "{self._wanted.package}.plugin" to '
                "[project.entry-points.structbind] in pyproject.toml"
            )

    def _pyproject(self, titles: str, dependencies: Sequence[str]) -> str:
        text = self._text
        if self._from_arguments:
            text = _with_table(text, self._wanted.table())
        if "project" in self._document:
            return text
        name, package = self._wanted.name, self._wanted.package
        tables: dict[str, dict[str, Any]] = {
            "build-system": {
                "requires": ["setuptools>=77"],
                "build-backend": "setuptools.build_meta",
            },
            "project": {
                "name": scaffold.distribution_name(name),
                "version": "0.1.0",
                "description": f"A structbind plugin for {titles}",
                "requires-python": ">=3.11",
                "dependencies": ["structbind>=0.1,<1", *dependencies],
                "entry-points": {"structbind": {name: f"{package}.plugin"}},
            },
            "tool": {
                "pytest": {"ini_options": {"pythonpath": ["src"]}},
                "ruff": {"line-length": 100},
            },
        }
        tools = self._document.get("tool", {})
        tables["tool"] = {key: value for key, value in tables["tool"].items() if key not in tools}
        lacking = {
            k: v for k, v in tables.items() if v and (k == "tool" or k not in self._document)
        }
        # The author's tables come last, so that notes can be added at the end of the file.
        return f"{tomlkit.dumps(lacking)}\n{text}"


def _with_table(text: str, table: dict[str, object]) -> str:
    """The same file with other settings. Its notes and comments stay."""
    if not text:
        return tomlkit.dumps({"tool": {"structbind": table}})
    document: Any = tomlkit.parse(text)
    recorded = document["tool"]["structbind"]
    for key in ("shim", *settings.LISTS):
        if key in table:
            recorded[key] = table[key]
        elif key in recorded:
            del recorded[key]
    return tomlkit.dumps(document)


def _normalized(requirement: str) -> str:
    return re.sub(r"[-_.]+", "-", re.split(r"[^\w.-]", requirement.strip())[0]).lower()
