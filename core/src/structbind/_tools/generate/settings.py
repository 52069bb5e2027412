"""How a project is made: the `[tool.structbind]` table of its `pyproject.toml`."""

from __future__ import annotations

import os
import re
import tomllib
from argparse import ArgumentTypeError
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from structbind._close_matches import did_you_mean
from structbind._tools import scaffold
from structbind._tools.toolchain import split_command

# The keys whose values are lists of text. An attribute has its key's name, with `_` for `-`.
LISTS = (
    "headers",
    "libraries",
    "pkg-config",
    "include-dirs",
    "defines",
    "cflags",
    "only",
    "use",
    "sources",
)
_KEYS = ("name", *LISTS, "shim", "notes")
_FORMS = {
    "defines": (r"[A-Za-z_$][\w$]*(\(.*?\))?(=.*)?", "a macro is NAME or NAME=VALUE"),
    "libraries": (r"[^-].*", "a library is a short name such as z, a file name or a path"),
    "pkg-config": (r"\w[\w.+-]*", "a pkg-config package is one name, such as zlib"),
    "use": (r"\w[\w.-]*", "a plugin is named as `structbind plugins` lists it"),
}


@dataclass
class Settings:
    """Relative paths start at `root`, the project's folder, which may not exist yet."""

    root: Path
    name: str
    headers: list[str]
    libraries: list[str] = field(default_factory=list)
    pkg_config: list[str] = field(default_factory=list)
    include_dirs: list[str] = field(default_factory=list)
    defines: list[str] = field(default_factory=list)
    cflags: list[str] = field(default_factory=list)
    only: list[str] = field(default_factory=list)
    use: list[str] = field(default_factory=list)
    sources: list[str] = field(default_factory=list)
    shim: bool = True
    notes: dict[str, Any] = field(default_factory=dict)

    @property
    def package(self) -> str:
        return f"structbind_{self.name}"

    @property
    def package_folder(self) -> Path:
        return self.root / "src" / self.package

    def path(self, recorded: str) -> str:
        return os.path.normpath(self.root / recorded)

    def table(self) -> dict[str, object]:
        """What the project records, less the defaults and the notes."""
        lists = {key: getattr(self, key.replace("-", "_")) for key in LISTS}
        table: dict[str, object] = {"name": self.name}
        table |= {key: items for key, items in lists.items() if items}
        return table if self.shim else table | {"shim": False}


def checked_item(key: str, text: str) -> str:
    """One item of a list, or ValueError. It will be one line of C or one argument of a command."""
    pattern, rule = _FORMS.get(key, (".+", "a value is printable text"))
    if not text.isprintable() or not re.fullmatch(pattern, text):
        raise ValueError(f"{rule}, on one line; got {text!r}")
    return text


def recorded_path(path: str, root: Path) -> str:
    """A path of the command line, as seen from the project, so that both can move together.

    An absolute path that has next to nothing in common with the project's stays as it is.
    """
    folder, name = os.path.split(os.path.abspath(path))
    real = Path(os.path.realpath(folder), name)
    is_far = os.path.isabs(path) and real.parts[:3] != root.parts[:3]
    if is_far or real.anchor != root.anchor:
        return Path(folder, name).as_posix()
    return Path(os.path.relpath(real, root)).as_posix()


def is_library_path(text: str, folder: str | Path) -> bool:
    """Whether a library is named by a path from `folder`, and not by a name to search for."""
    return bool(os.path.dirname(text)) or ("." in text and Path(folder, text).is_file())


def read_pyproject(root: Path) -> tuple[str, dict[str, Any]]:
    """The text of a project's `pyproject.toml`, and its tables."""
    path = root / "pyproject.toml"
    try:
        text = path.read_bytes().decode("utf-8-sig")
        return text, tomllib.loads(text)
    except UnicodeDecodeError as error:
        raise ValueError(f"{path} must be saved as UTF-8: {error}") from None
    except tomllib.TOMLDecodeError as error:
        raise ValueError(f"{path} is not valid TOML: {error}") from None


def table_in(document: dict[str, Any]) -> dict[str, Any] | None:
    tools = document.get("tool")
    table = tools.get("structbind") if isinstance(tools, dict) else None
    return table if isinstance(table, dict) else None


def load(root: Path) -> Settings:
    path = root / "pyproject.toml"
    table = table_in(read_pyproject(root)[1]) if path.is_file() else None
    if table is None:
        lack = "has no [tool.structbind] table" if path.is_file() else "does not exist"
        raise ValueError(
            f"{path} {lack}, so there is nothing to generate again; name a header, with --name "
            "and --out, and with --force to replace an earlier project"
        )
    try:
        return _from_table(root, table)
    except (ValueError, ArgumentTypeError) as error:
        raise ValueError(f"{path}: [tool.structbind]: {error}") from None


def _from_table(root: Path, table: dict[str, Any]) -> Settings:
    for key in table:
        if key not in _KEYS:
            hint = did_you_mean(key, _KEYS) or f"; the keys are {', '.join(_KEYS)}"
            raise ValueError(f"there is no key {key!r}{hint}")
    name, shim, notes = table.get("name"), table.get("shim", True), table.get("notes", {})
    if not isinstance(name, str):
        raise ValueError('it needs the name of the plugin, as in name = "zlib"')
    if not table.get("headers"):
        raise ValueError('it needs a header, as in headers = ["zlib.h"]')
    if not isinstance(shim, bool):
        raise ValueError(f"shim is true or false; got {shim!r}")
    if not isinstance(notes, dict):
        raise ValueError(f"notes is a table, [tool.structbind.notes]; got {notes!r}")
    lists = {key.replace("-", "_"): _items(key, table.get(key, [])) for key in LISTS}
    return Settings(root, scaffold.plugin_name(name), shim=shim, notes=notes, **lists)


def _items(key: str, value: object) -> list[str]:
    try:
        if isinstance(value, str):
            value = split_command(value) if key == "cflags" else [value]
        if not isinstance(value, list) or not all(isinstance(item, str) for item in value):
            raise ValueError(f"it is a list of strings; got {value!r}")
        return [checked_item(key, item) for item in value]
    except ValueError as error:
        raise ValueError(f"{key}: {error}") from None
