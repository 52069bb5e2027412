"""Makes wheels of small plugins and installs them, for interpreters that see no other plugin."""

import base64
import hashlib
import importlib.metadata
import json
import os
import subprocess
import sys
import textwrap
import zipfile
from pathlib import Path

from packaging.requirements import Requirement

import structbind


def plugin_source(types, before="", hook_body=""):
    """The text of a plugin whose hook returns the expression `types`."""
    return (
        f"import structbind as sb\n{textwrap.dedent(before)}\n"
        f"@sb.hookimpl\ndef structbind_types():\n    {hook_body or 'pass'}\n    return {types}\n"
    )


def dependencies_of(name):
    """The installed distributions that `name` needs, directly or not, when it has no extras."""
    found = {}
    for needed in map(Requirement, importlib.metadata.requires(name) or ()):
        if needed.marker is None or needed.marker.evaluate({"extra": ""}):
            distribution = importlib.metadata.distribution(needed.name)
            found |= {distribution.name: distribution} | dependencies_of(needed.name)
    return found


def core_only(factory):
    """A folder with the core and what it needs, made once for the whole session."""
    folder = factory.getbasetemp() / "core-only"
    if not folder.exists():
        folder.mkdir()
        (folder / "structbind").symlink_to(Path(structbind.__file__).parent)
        for distribution in dependencies_of("structbind").values():
            for top in {file.parts[0] for file in distribution.files} - {"__pycache__", ".."}:
                (folder / top).symlink_to(distribution.locate_file(top))
        metadata = folder / "structbind.dist-info" / "METADATA"
        metadata.parent.mkdir()
        metadata.write_text(importlib.metadata.distribution("structbind").read_text("METADATA"))
    return folder


class Site:
    """Installed distributions, each in a folder of its own so that `path` can be reordered."""

    def __init__(self, factory):
        self.folder = factory.mktemp("site")
        self.path = []
        self._core = core_only(factory)
        self._bytecode = factory.getbasetemp() / "core-only-bytecode"

    def install(self, distribution, entry_points, files, version="1.0"):
        """Install a wheel of `files` with `entry_points` in the structbind group."""
        stem = f"{distribution.replace('-', '_')}-{version}"
        info = f"{stem}.dist-info"
        metadata = f"Metadata-Version: 2.1\nName: {distribution}\nVersion: {version}\n"
        files = {path: textwrap.dedent(text) for path, text in files.items()} | {
            f"{info}/METADATA": metadata,
            f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
            f"{info}/entry_points.txt": "[structbind]\n"
            + "".join(f"{name} = {target}\n" for name, target in entry_points.items()),
        }
        record = "".join(f"{path},{_fingerprint(text.encode())}\n" for path, text in files.items())
        wheel = self.folder / f"{stem}-py3-none-any.whl"
        with zipfile.ZipFile(wheel, "w") as archive:
            for path, text in files.items():
                archive.writestr(path, text)
            archive.writestr(f"{info}/RECORD", f"{record}{info}/RECORD,,\n")
        target = self.folder / f"packages-{len(self.path)}"
        uv = [Path(sys.executable).with_name("uv"), "--quiet", "--offline", "--no-config"]
        options = ["--cache-dir", self._bytecode / "uv", "--python", sys.executable]
        subprocess.run([*uv, "pip", "install", *options, "--target", target, wheel], check=True)
        self.path.append(target)
        return target

    def add(self, name, source):
        """Install the one-module plugin `name`, as the distribution `NAME-dist`."""
        module = f"{name}_plugin"
        return self.install(f"{name}-dist", {name: module}, {f"{module}.py": source})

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


def _fingerprint(data):
    digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
    return f"sha256={digest},{len(data)}"
