"""Run `structbind generate` in this process, and import what it wrote."""

import contextlib
import functools
import importlib
import io
import itertools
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
        return (self.folder / f"src/structbind_{self.name}/_bindings.py").read_text("utf-8")

    @property
    def files(self):
        paths = (path for path in self.folder.rglob("*") if path.is_file())
        return {str(path.relative_to(self.folder)): path.read_bytes() for path in paths}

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

    @functools.cached_property
    def registry(self):
        return isolated_registry(self.plugin)

    @property
    def registered(self):
        return {info.name for info in self.registry.types()}

    def verify(self, target=None):
        assert_layouts(self.plugin, target=target)


@pytest.fixture(scope="session")
def generate(tmp_path_factory):
    """Generate a plugin from headers, with any further arguments."""

    def run(*arguments, name=None, out=None):
        name = name or f"made{next(NUMBERS)}"
        out = out or tmp_path_factory.mktemp("generated") / "project"
        with (
            contextlib.redirect_stdout(io.StringIO()) as stdout,
            contextlib.redirect_stderr(io.StringIO()) as stderr,
        ):
            status = main(["generate", *map(str, arguments), "--name", name, "--out", str(out)])
        return Run(name, out, status, stdout.getvalue(), stderr.getvalue())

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
