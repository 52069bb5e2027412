"""What is the author's in a project, and must survive when it is generated again."""

from __future__ import annotations

import re
import tomllib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import tomlkit

from structbind._tools import scaffold
from structbind._tools.generate import settings
from structbind._tools.generate.settings import Settings
from structbind._tools.generate.writing import sections
from structbind._tools.generate.writing.source import docstring

_MARK = b"`structbind generate` writes this file"
_IMPORT = "from ._bindings import *"


class Earlier:
    """What the project's folder holds already, and the `settings` that it is to be made with.

    `arguments` are the settings of a command line. They replace the recorded ones that have a
    flag. A project of the same name keeps all else; one of another name is replaced. Without
    them, `notes_from` is added to the recorded files of notes.
    """

    def __init__(
        self, root: Path, arguments: Settings | None, notes_from: Sequence[str] = ()
    ) -> None:
        self._root = root
        self._text = ""
        self._document: dict[str, Any] = {}
        self._from_arguments = arguments is not None or bool(notes_from)
        if arguments is None or (root / "pyproject.toml").exists():
            recorded = settings.load(root)
            if arguments and recorded.subpackage:
                raise ValueError(
                    f"{root} holds the package {recorded.subpackage}; edit [tool.structbind] in "
                    "its pyproject.toml, and generate without a header"
                )
            if arguments is None or arguments.name == recorded.name:
                self._text, self._document = settings.read_pyproject(root)
        self._is_same_project = bool(self._text)
        if arguments is not None:
            self._text = _with_table(self._text, arguments.table())
        elif notes_from:
            document: Any = tomlkit.parse(self._text)
            files = list(dict.fromkeys([*recorded.notes_from, *notes_from]))
            document["tool"]["structbind"]["notes-from"] = files
            self._text = tomlkit.dumps(document)
        if self._from_arguments:
            recorded = settings.from_table(root, tomllib.loads(self._text)["tool"]["structbind"])
        self.settings: Settings = recorded
        self._init = recorded.package_folder / "__init__.py"
        self.readme = "README.md"

    def files(
        self, generated: dict[str, str | bytes], titles: str, needs: Sequence[str], *, force: bool
    ) -> dict[str, str | bytes]:
        """All that must be written, with the author's work kept. `needs` are distributions."""
        files: dict[str, str | bytes] = {}
        for path, content in generated.items():
            if path.startswith("tests/") and self._is_same_project and self._read(path) is not None:
                continue
            if path.endswith("README.md") and isinstance(content, str):
                self.readme = path = self._place_for_readme(path)
                files[path] = self._with_section(path, content, force)
            elif Path(path).name in ("setup.py", "plugin.py") and isinstance(content, str):
                files[path] = self._with_section(path, content, force)
            elif path.endswith(".py") and _MARK not in (self._read(path) or _MARK) and not force:
                raise self._refusal(path, "was not generated")
            else:
                files[path] = content
        if not (self._is_same_project and self._init.exists()):
            doc = f"The bindings of {titles}. This file is yours: add Python of your own here."
            lines = [*docstring(doc), "", f"{_IMPORT}  # noqa: F403, RUF100", ""]
            files[self._init.relative_to(self._root).as_posix()] = "\n".join(lines)
        if "project" not in self._document and not self.settings.subpackage:
            description = f"A structbind plugin for {titles}"
            tables = scaffold.pyproject(self.settings.name, description, needs, self._document)
            # The author's tables come last, so that notes can be added at the end of the file.
            files["pyproject.toml"] = f"{tables}\n{self._text}"
        elif self._from_arguments:
            files["pyproject.toml"] = self._text
        return files

    def _read(self, path: str) -> bytes | None:
        return (self._root / path).read_bytes() if (self._root / path).is_file() else None

    def _place_for_readme(self, path: str) -> str:
        """A README that the author has written or edited stays as it is."""
        existing = self._read(path)
        is_ours = existing is None or sections.renewed(existing, "") is not None
        return path if is_ours else path.replace("README.md", "BINDINGS.md")

    def _with_section(self, path: str, text: str, force: bool) -> str | bytes:
        section, existing = sections.enclosed(text, path), self._read(path)
        if existing is None:
            return section
        if (renewed := sections.renewed(existing, section)) is not None:
            return renewed
        if force or (_MARK in existing and not sections.has_section(existing)):
            return section
        was_edited = sections.has_section(existing)
        raise self._refusal(
            path, "was edited in its generated section" if was_edited else "was not generated"
        )

    def _refusal(self, path: str, why: str) -> FileExistsError:
        return FileExistsError(
            f"{self._root / path} {why}; move it away, or pass --force to replace it"
        )

    def warnings(self, dependencies: Sequence[str]) -> Iterator[str]:
        """What the author must change in their own files, since nothing else will."""
        if self._init.exists() and b"_bindings" not in self._init.read_bytes():
            yield f"{self._init} lacks the line: {_IMPORT}"
        project = self._document.get("project")
        if not isinstance(project, dict):
            return
        listed = {_normalized(str(text)) for text in project.get("dependencies", [])}
        for name in ("structbind", *dependencies):
            if _normalized(name) not in listed and "dependencies" not in project.get("dynamic", ()):
                yield f"add {name} to the dependencies in pyproject.toml"
        name, package = self.settings.name, self.settings.package
        registered = project.get("entry-points", {}).get("structbind", {})
        if name not in registered and not self.settings.subpackage:
            yield (
                f'add {name} = "{package}.plugin" to [project.entry-points.structbind] in '
                "pyproject.toml"
            )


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
