"""What every plugin project has, and how one is put on disk."""

from __future__ import annotations

import os
import re
import shlex
import tempfile
from argparse import ArgumentTypeError
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from structbind import __version__
from structbind._plugins.info import printable

_LONGEST_NAME = 64


def plugin_name(name: str) -> str:
    """An argument that must fit both `structbind-NAME` and `import structbind_NAME`."""
    if len(name) > _LONGEST_NAME:
        raise ArgumentTypeError(
            f"a plugin's name has at most {_LONGEST_NAME} characters; got {len(name)}"
        )
    if re.fullmatch(r"[A-Za-z0-9](\w*[A-Za-z0-9])?", name, re.ASCII):
        return name
    repaired = "_".join(re.findall(r"[A-Za-z0-9]+", name))
    raise ArgumentTypeError(
        f"a plugin's name is ASCII letters and digits, with '_' between words; got {name!r}"
        + (f"; try {repaired!r}" if repaired else "")
    )


def distribution_name(name: str) -> str:
    """What pip calls the plugin `name`."""
    return f"structbind-{name.replace('_', '-')}"


def replacement_note(name: str) -> str | None:
    """A warning, if installing the plugin `name` would uninstall a distribution."""
    from importlib_metadata import distributions

    taken = distribution_name(name)
    if not any(distributions(name=taken)):
        return None
    return f"note: {taken} is already installed, and installing this project replaces it"


def pip_argument(folder: str) -> str:
    """A folder for a shell. pip would take a bare word for the name of a package on the index."""
    return printable(shlex.quote(os.path.join(os.curdir, os.path.normpath(folder))))


def pyproject(
    name: str,
    description: str,
    dependencies: Sequence[str] = (),
    present: Mapping[str, Any] | None = None,
) -> str:
    """The packaging tables of a plugin whose hooks are in `src/structbind_NAME/plugin.py`.

    Those that the document `present` has already are left out.
    """
    core = f"structbind>={'.'.join(__version__.split('.')[:2])},<1"
    tables = {
        "build-system": """\
[build-system]
requires = ["setuptools>=77"]
build-backend = "setuptools.build_meta"
""",
        "project": f"""\
[project]
name = "{distribution_name(name)}"
version = "0.1.0"
description = {_toml_string(description)}
requires-python = ">=3.11"
dependencies = [{", ".join(map(_toml_string, [core, *dependencies]))}]

[project.entry-points.structbind]
{name} = "structbind_{name}.plugin"
""",
        "tool.pytest": '[tool.pytest.ini_options]\npythonpath = ["src"]\n',
        "tool.ruff": "[tool.ruff]\nline-length = 100\n",
    }
    there = {*present, *(f"tool.{tool}" for tool in present.get("tool", {}))} if present else ()
    return "\n".join(text for key, text in tables.items() if key not in there)


def _toml_string(text: str) -> str:
    line = "".join(character if character.isprintable() else " " for character in text)
    return '"' + line.replace("\\", "\\\\").replace('"', '\\"') + '"'


def check_destination(folder: str | os.PathLike[str], force: bool) -> None:
    """Raise OSError unless `folder` is absent or empty, or is a folder and `force` is set."""
    path = Path(folder)
    if not os.path.lexists(path):
        return
    if not path.is_dir():
        raise NotADirectoryError(f"{str(path)!r} exists and is not a folder; choose another --out")
    if not force and any(path.iterdir()):
        raise FileExistsError(
            f"the folder {str(path)!r} already exists; choose another --out, or pass --force to "
            "replace the project's files in it"
        )


def write_project(
    folder: str | os.PathLike[str], files: Mapping[str, str | bytes], force: bool
) -> None:
    """Write all of `files`, keyed by relative path, or on any failure leave `folder` as it was.

    With `force`, files of the same paths are replaced and every other file is kept.
    """
    check_destination(folder, force)
    root = Path(folder)
    with ExitStack() as undo:
        _make_folders(root, undo)
        # Staging inside the destination keeps every rename on one file system.
        with tempfile.TemporaryDirectory(dir=root, prefix=".structbind-") as staging:
            staged = {root / path: Path(staging, str(index)) for index, path in enumerate(files)}
            for source, content in zip(staged.values(), files.values(), strict=True):
                source.write_bytes(content.encode() if isinstance(content, str) else content)
            with ExitStack() as undo_moves:
                for destination, source in staged.items():
                    _move(source, destination, undo_moves)
                undo_moves.pop_all()
        undo.pop_all()


def _move(source: Path, destination: Path, undo: ExitStack) -> None:
    if destination.is_dir():
        raise IsADirectoryError(f"the folder {str(destination)!r} is where a file must go")
    _make_folders(destination.parent, undo)
    if os.path.lexists(destination):
        backup = source.with_suffix(".old")
        destination.rename(backup)
        undo.callback(backup.rename, destination)
    source.rename(destination)
    undo.callback(destination.unlink)


def _make_folders(folder: Path, undo: ExitStack) -> None:
    for path in (*reversed(folder.parents), folder):
        if path.is_dir():
            continue
        if os.path.lexists(path):
            raise NotADirectoryError(f"the file {str(path)!r} is where a folder must go")
        path.mkdir()
        undo.callback(path.rmdir)
