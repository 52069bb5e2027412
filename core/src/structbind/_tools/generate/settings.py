"""How a project is made: the `[tool.structbind]` table of its `pyproject.toml`."""

from __future__ import annotations

import functools
import keyword
import os
import re
import tomllib
from argparse import ArgumentTypeError
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from structbind._close_matches import did_you_mean
from structbind._tools import scaffold
from structbind._tools.generate.notes import OPTIONS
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
    "notes-from",
    "prefix",
)
_KEYS = ("name", *LISTS, "shim", "package", "library-variable", "notes")
_FORMS = {
    "defines": (r"[A-Za-z_$][\w$]*(\(.*?\))?(=.*)?", "a macro is NAME or NAME=VALUE"),
    "libraries": (r"[^-].*", "a library is a short name such as z, a file name or a path"),
    "pkg-config": (r"\w[\w.+-]*", "a pkg-config package is one name, such as zlib"),
    "prefix": (r"\w*", "a prefix is the start of a C name, such as git"),
    "use": (r"\w[\w.-]*", "a plugin is named as `structbind plugins` lists it"),
}


@dataclass
class Settings:
    """Relative paths start at `root`, the project's folder, which may not exist yet.

    `subpackage` is the key `package`, and `recorded` is the table that all were read from.
    """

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
    notes_from: list[str] = field(default_factory=list)
    prefix: list[str] = field(default_factory=list)
    shim: bool = True
    subpackage: str | None = None
    library_variable: str | None = None
    notes: dict[str, Any] = field(default_factory=dict)
    recorded: dict[str, Any] = field(default_factory=dict)

    @property
    def package(self) -> str:
        return self.subpackage or f"structbind_{self.name}"

    @functools.cached_property
    def package_folder(self) -> Path:
        if self.subpackage is None:
            return self.root / "src" / self.package
        top, *inner = self.subpackage.split(".")
        folder = _top_package(self.root, top).joinpath(*inner)
        if folder.with_suffix(".py").exists():
            raise FileExistsError(
                f"{folder}.py is {self.subpackage} already; choose another package"
            )
        return folder

    def path(self, recorded: str) -> str:
        return os.path.normpath(self.root / recorded)

    def table(self) -> dict[str, object]:
        """What a command line records, less the defaults."""
        lists = {key: getattr(self, key.replace("-", "_")) for key in LISTS}
        table: dict[str, object] = {"name": self.name}
        table |= {key: items for key, items in lists.items() if items}
        return table if self.shim else table | {"shim": False}


def _top_package(root: Path, name: str) -> Path:
    """Where a project keeps a package: in `src`, beside pyproject.toml, or in one other folder."""
    places = [root / "src" / name, root / name]
    others = [path for path in root.glob(f"[!.]*/{name}") if path.parent.name != "build"]
    regular = [
        path for path in dict.fromkeys([*places, *others]) if (path / "__init__.py").is_file()
    ]
    if regular and (regular[0] in places or len(regular) == 1):
        return regular[0]
    # A namespace package has no `__init__.py`.
    if not regular and (found := next(filter(Path.is_dir, places), None)):
        return found
    raise FileNotFoundError(
        f"package: cannot tell where the package {name} is; make {places[0]} or {places[1]}"
    )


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
    return read_toml(root / "pyproject.toml")


def read_toml(path: Path) -> tuple[str, dict[str, Any]]:
    try:
        text = path.read_bytes().decode("utf-8-sig")
        return text, tomllib.loads(text)
    except UnicodeDecodeError as error:
        raise ValueError(f"{path} must be saved as UTF-8: {error}") from None
    except tomllib.TOMLDecodeError as error:
        is_twice = str(error).startswith("Cannot overwrite")
        remedy = "; a key may stand only once, so put its options in one pair of braces" * is_twice
        raise ValueError(f"{path} is not valid TOML: {error}{remedy}") from None


def table_in(document: dict[str, Any]) -> dict[str, Any] | None:
    tools = document.get("tool")
    table = tools.get("structbind") if isinstance(tools, dict) else None
    return table if isinstance(table, dict) else None


def refuse_stray_notes(path: Path, document: dict[str, Any], parents: tuple[str, ...] = ()) -> None:
    """Notes under a misspelt table would be passed over, and their checks lost without a word."""
    for name, table in document.items():
        place = (*parents, name)
        if not isinstance(table, dict) or place == ("tool", "structbind", "notes"):
            continue
        is_another_tools = len(place) == 2 and parents == ("tool",)
        if is_another_tools and not did_you_mean(name, ["structbind", "notes"]):
            continue
        if (
            table
            and table.keys() <= OPTIONS.keys()
            and place[0] != "project"
            and not is_another_tools
        ):
            where = f"under [{'.'.join(parents)}]" if parents else "in no table"
            raise ValueError(
                f"{path}: {name!r} looks like a note, but it is {where}; notes go under "
                "[tool.structbind.notes]"
            )
        refuse_stray_notes(path, table, place)


def load(root: Path) -> Settings:
    path = root / "pyproject.toml"
    document = read_pyproject(root)[1] if path.is_file() else {}
    refuse_stray_notes(path, document)
    if (table := table_in(document)) is None:
        lack = "has no [tool.structbind] table" if path.is_file() else "does not exist"
        raise ValueError(
            f"{path} {lack}, so there is nothing to generate again; add one, or name a header with "
            "--name and --out for a folder that has no pyproject.toml"
        )
    return from_table(root, table)


def from_table(root: Path, table: dict[str, Any]) -> Settings:
    try:
        return _from_table(root, table)
    except (ValueError, ArgumentTypeError) as error:
        raise ValueError(f"{root / 'pyproject.toml'}: [tool.structbind]: {error}") from None


def _from_table(root: Path, table: dict[str, Any]) -> Settings:
    for key in table:
        if key not in _KEYS:
            hint = did_you_mean(key, _KEYS) or f"; the keys are {', '.join(_KEYS)}"
            raise ValueError(f"there is no key {key!r}{hint}")
    name, shim, notes = table.get("name"), table.get("shim", True), table.get("notes", {})
    package, variable = table.get("package"), table.get("library-variable")
    if package is not None:
        _check_package(package, table)
        name = name or "_".join(re.findall("[A-Za-z0-9]+", package))
    if variable is not None:
        _check_variable(variable, table)
    if not isinstance(name, str):
        raise ValueError('it needs the name of the plugin, as in name = "zlib"')
    if not table.get("headers"):
        raise ValueError('it needs a header, as in headers = ["zlib.h"]')
    if not isinstance(shim, bool):
        raise ValueError(f"shim is true or false; got {shim!r}")
    if not isinstance(notes, dict):
        raise ValueError(f"notes is a table, [tool.structbind.notes]; got {notes!r}")
    lists = {key.replace("-", "_"): _items(key, table.get(key, [])) for key in LISTS}
    return Settings(
        root,
        scaffold.plugin_name(name),
        shim=shim and package is None,
        subpackage=package,
        library_variable=variable,
        notes=notes,
        recorded=table,
        **lists,
    )


def _check_package(package: object, table: dict[str, Any]) -> None:
    parts = package.split(".") if isinstance(package, str) else []
    if len(parts) < 2 or not all(p.isidentifier() and not keyword.iskeyword(p) for p in parts):
        raise ValueError(f'package is a subpackage of yours, as in "mylib._c"; got {package!r}')
    if table.get("sources") or table.get("shim") is True:
        raise ValueError(
            "with package, structbind compiles nothing, so there can be no sources and no shim; "
            "build your C into a library, and name that in libraries"
        )


def _check_variable(variable: object, table: dict[str, Any]) -> None:
    if not isinstance(variable, str) or not re.fullmatch(r"[A-Za-z_]\w*", variable, re.ASCII):
        raise ValueError(f'library-variable is a name such as "MYLIB_PATH"; got {variable!r}')
    if not any(table.get(key) for key in ("libraries", "pkg-config", "cflags")):
        raise ValueError('library-variable needs the usual library too, as in libraries = ["z"]')


def _items(key: str, value: object) -> list[str]:
    try:
        if isinstance(value, str):
            value = split_command(value) if key == "cflags" else [value]
        if not isinstance(value, list) or not all(isinstance(item, str) for item in value):
            raise ValueError(f"it is a list of strings; got {value!r}")
        return [checked_item(key, item) for item in value]
    except ValueError as error:
        raise ValueError(f"{key}: {error}") from None
