"""Run `structbind generate` in this process, and import what it wrote."""

import contextlib
import functools
import gc
import importlib
import io
import itertools
import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

from structbind._tools.cli import main
from structbind.testing import assert_layouts, isolated_registry

NUMBERS = itertools.count()


@dataclass
class Run:
    name: str
    folder: Path
    status: int
    stdout: str
    stderr: str

    @property
    def source(self):
        return (self.folder / f"src/structbind_{self.name}/_bindings.pyi").read_text("utf-8")

    @property
    def files(self):
        paths = (path for path in self.folder.rglob("*") if path.is_file())
        return {str(path.relative_to(self.folder)): path.read_bytes() for path in paths}

    @property
    def readme(self):
        return (self.folder / "README.md").read_text("utf-8")

    def build_shim(self, **environment):
        assert self.status == 0, self.stderr
        done = subprocess.run(
            [sys.executable, "setup.py", "build_ext", "--inplace"],
            cwd=self.folder,
            env=os.environ | environment,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return self

    @functools.cached_property
    def plugin(self):
        assert self.status == 0, self.stderr
        with pytest.MonkeyPatch.context() as patch:
            patch.syspath_prepend(self.folder / "src")
            patch.setattr(sys, "dont_write_bytecode", True)
            return importlib.import_module(f"structbind_{self.name}.plugin")

    @property
    def module(self):
        return sys.modules[self.plugin.__package__]

    @property
    def api(self):
        return importlib.import_module(f"{self.module.__name__}.api")

    @functools.cached_property
    def registry(self):
        return isolated_registry(self.plugin)

    @property
    def registered(self):
        return {info.name for info in self.registry.types()}

    def audit(self, *arguments):
        with contextlib.redirect_stdout(io.StringIO()) as stdout:
            assert main(["audit", str(self.folder), *arguments]) == 0
        gc.unfreeze()
        return stdout.getvalue()

    def verify(self, target=None):
        assert_layouts(self.plugin, target=target)


def command(name, out, *arguments):
    with (
        contextlib.redirect_stdout(io.StringIO()) as stdout,
        contextlib.redirect_stderr(io.StringIO()) as stderr,
    ):
        status = main(["generate", *map(str, arguments), "--out", str(out)])
    # The command expects its process to end, and leaves its garbage frozen.
    gc.unfreeze()
    return Run(name, out, status, stdout.getvalue(), stderr.getvalue())


@pytest.fixture(scope="session")
def generate_again():
    """Make a project again from its pyproject.toml."""
    return lambda made, *arguments: command(made.name, made.folder, *arguments)


@pytest.fixture(scope="session")
def project(tmp_path_factory, build_c):
    """Generate from a pyproject.toml, for the header `lib.h` and a library built from `source`.

    `files` go into the project's folder, where `{package}` in a path stands for the package's.
    """

    def run(header, source=None, *, notes="", files=(), **settings):
        name, folder = f"made{next(NUMBERS)}", tmp_path_factory.mktemp("project")
        for path, text in {"lib.h": header, **dict(files)}.items():
            file = folder / path.format(package=f"src/structbind_{name}")
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(text)
        if source is not None:
            library = build_c(f'#include "lib.h"\n{source}', "-w", f"-I{folder}")
            settings = {"libraries": [str(library)], **settings}
        settings = {"name": name, "headers": ["lib.h"], **settings}
        rows = "".join(f"{k.replace('_', '-')} = {json.dumps(v)}\n" for k, v in settings.items())
        text = f"[tool.structbind]\n{rows}\n[tool.structbind.notes]\n{notes}\n"
        (folder / "pyproject.toml").write_text(text)
        return command(name, folder)

    return run


@pytest.fixture(scope="session")
def install(tmp_path_factory):
    """Install a project into a new folder, and give that."""

    def run(made, **environment):
        assert made.status == 0, made.stderr
        site = tmp_path_factory.mktemp("site")
        offline = ("--no-index", "--no-deps", "--no-build-isolation", "--no-cache")
        pip = (sys.executable, "-m", "uv", "pip", "install", "-p", sys.executable, *offline)
        done = subprocess.run(
            [*pip, "--target", site, made.folder],
            env=os.environ | environment,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return site

    return run


@pytest.fixture(scope="session")
def generate(tmp_path_factory):
    """Generate a plugin from headers, with any further arguments."""

    def run(*arguments, name=None, out=None):
        name = name or f"made{next(NUMBERS)}"
        out = out or tmp_path_factory.mktemp("generated") / "project"
        return command(name, out, *arguments, "--name", name)

    return run


@pytest.fixture(scope="session")
def generate_from(generate, tmp_path_factory):
    """Generate a plugin from the text of one header, `input.h`."""

    def run(text, *arguments, **options):
        header = tmp_path_factory.mktemp("header") / "input.h"
        header.write_bytes(text if isinstance(text, bytes) else text.encode())
        return generate(header, *arguments, **options)

    return run


@pytest.fixture(scope="session")
def installed_header():
    """Give a header's name back, or skip the test if the compiler cannot find it."""

    def require(name):
        source = f"#include <{name}>\n"
        if subprocess.run(
            ["cc", "-E", "-"], input=source, text=True, capture_output=True
        ).returncode:
            pytest.skip(f"{name} is not installed")
        return name

    return require
