"""Lays small plugins out as pip installs them, for interpreters that see no other plugin."""

import importlib.metadata
import json
import os
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

from packaging.requirements import Requirement

import structbind


def plugin_source(types, before="", hook_body="", options=""):
    """The text of a plugin whose hook returns the expression `types`."""
    return (
        f"import structbind as sb\n{textwrap.dedent(before)}\n"
        f"@sb.hookimpl({options})\ndef structbind_types():\n"
        f"    {hook_body or 'pass'}\n    return {types}\n"
    )


def dependencies_of(name):
    """The installed distributions that `name` needs, directly or not, when it has no extras."""
    found = {}
    for needed in map(Requirement, importlib.metadata.requires(name) or ()):
        if needed.marker is None or needed.marker.evaluate({"extra": ""}):
            distribution = importlib.metadata.distribution(needed.name)
            found |= {distribution.name: distribution} | dependencies_of(needed.name)
    return found


def copy(source, destination):
    (shutil.copytree if source.is_dir() else shutil.copy2)(source, destination)


def core_only(factory):
    """A folder with the core and what it needs, made once for the whole session."""
    folder = factory.getbasetemp() / "core-only"
    if not folder.exists():
        folder.mkdir()
        copy(Path(structbind.__file__).parent, folder / "structbind")
        for distribution in dependencies_of("structbind").values():
            for top in {file.parts[0] for file in distribution.files} - {"__pycache__", ".."}:
                copy(Path(distribution.locate_file(top)), folder / top)
        metadata = folder / "structbind.dist-info" / "METADATA"
        metadata.parent.mkdir()
        metadata.write_text(importlib.metadata.distribution("structbind").read_text("METADATA"))
    return folder


def generate_and_install(folder, name, *arguments):
    """Generate a plugin that needs no shim, and give the environment in which it is installed."""
    command = [sys.executable, "-m", "structbind", "generate", *arguments, "--no-shim"]
    done = subprocess.run([*command, "--name", name, "--out", folder], capture_output=True)
    assert done.returncode == 0, done.stderr
    metadata = folder / "src" / f"structbind_{name}-1.dist-info"
    metadata.mkdir()
    (metadata / "METADATA").write_text(f"Name: structbind-{name}\nVersion: 1\n")
    (metadata / "entry_points.txt").write_text(f"[structbind]\n{name} = structbind_{name}.plugin")
    path = [str(folder / "src"), os.environ.get("PYTHONPATH")]
    return {"PYTHONPATH": os.pathsep.join(filter(None, path))}


class Site:
    """Installed distributions, each in a folder of its own so that `path` can be reordered."""

    def __init__(self, factory):
        self.folder = factory.mktemp("site")
        self.path = []
        self._core = core_only(factory)
        self._bytecode = factory.getbasetemp() / "core-only-bytecode"

    def install(self, distribution, entry_points, files, version="1.0"):
        """Install `files` with `entry_points` in the structbind group."""
        stem = f"{distribution.replace('-', '_')}-{version}"
        info = f"{stem}.dist-info"
        metadata = f"Metadata-Version: 2.1\nName: {distribution}\nVersion: {version}\n"
        files = {path: textwrap.dedent(text) for path, text in files.items()} | {
            f"{info}/METADATA": metadata,
            f"{info}/entry_points.txt": "[structbind]\n"
            + "".join(f"{name} = {target}\n" for name, target in entry_points.items()),
        }
        target = self.folder / f"packages-{len(self.path)}"
        for path, text in files.items():
            (target / path).parent.mkdir(parents=True, exist_ok=True)
            (target / path).write_bytes(text.encode())
        self.path.append(target)
        return target

    def add(self, name, source):
        """Install the one-module plugin `name`, as the distribution `NAME-dist`."""
        module = f"{name}_plugin"
        return self.install(f"{name}-dist", {name: module}, {f"{module}.py": source})

    def add_listed(self, name, source, names, package=""):
        """Install the package `NAME_plugin`, whose hooks are `source` and which lists `names`."""
        files = {"__init__.py": package, "plugin.py": source, "plugin.names": "\n".join(names)}
        files = {f"{name}_plugin/{path}": text for path, text in files.items()}
        return self.install(f"{name}-dist", {name: f"{name}_plugin.plugin"}, files)

    def environment(self, **variables):
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("STRUCTBIND_")}
        inherited.pop("PYTHONUNBUFFERED", None)
        if inherited.pop("PYTHONDONTWRITEBYTECODE", None):
            inherited["PYTHONPYCACHEPREFIX"] = str(self._bytecode)
        path = os.pathsep.join(map(str, [*self.path, self._core]))
        return inherited | {"PYTHONPATH": path, "COLUMNS": "80"} | variables

    def python(self, *arguments, cwd=None, stdout=subprocess.PIPE, **variables):
        return subprocess.run(
            [sys.executable, "-S", "-P", "-W", "error", *arguments],
            cwd=cwd or self.folder,
            env=self.environment(**variables),
            stdout=stdout,
            stderr=subprocess.PIPE,
            text=True,
            timeout=120,
        )

    def cli(self, *arguments, **options):
        return self.python("-m", "structbind", *arguments, **options)

    def ask(self, code, **variables):
        """Run code that has `sb` and `error_of`, and give the value that it leaves in `answer`."""
        done = self.python("-c", _PRELUDE + textwrap.dedent(code) + _POSTLUDE, **variables)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)


_PRELUDE = """
import sys
import structbind as sb

def error_of(function):
    try:
        function()
    except sb.Error as error:
        return [type(error).__name__, str(error)]
"""
_POSTLUDE = "\nimport json\nprint(json.dumps(answer))\n"
