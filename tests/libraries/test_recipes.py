"""Each recipe in examples/libraries generates, installs, runs, type-checks and verifies.

`make test` takes a handful. `make test-libraries` sets STRUCTBIND_TEST_LIBRARIES=all.
"""

import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

RECIPES = Path(__file__).parents[2] / "examples" / "libraries"
ALL = sorted(path.parent.name for path in RECIPES.glob("*/pyproject.toml"))
HANDFUL = ["ioctl", "libpng", "lua", "sqlite3", "zstd"]
CHOSEN = ALL if os.environ.get("STRUCTBIND_TEST_LIBRARIES") == "all" else HANDFUL
# With MALLOC_PERTURB_, glibc overwrites what is freed, so that a use after free shows.
ENVIRONMENT = {"MALLOC_PERTURB_": "165", "SDL_VIDEODRIVER": "dummy"}


class Project:
    """A copy of a recipe, whose plugin is installed in a folder of its own."""

    def __init__(self, recipe, folder):
        self.folder = shutil.copytree(RECIPES / recipe, folder / recipe)
        self.site = folder / "site"
        settings = tomllib.loads((self.folder / "pyproject.toml").read_text("utf-8"))
        self.name = settings["tool"]["structbind"]["name"]

    def python(self, *arguments):
        done = subprocess.run(
            [sys.executable, "-X", "faulthandler", *map(str, arguments)],
            cwd=self.folder,
            env=os.environ | ENVIRONMENT | {"PYTHONPATH": str(self.site)},
            capture_output=True,
            text=True,
            timeout=600,
        )
        assert done.returncode == 0, f"exit status {done.returncode}\n{done.stdout}{done.stderr}"
        return done


@pytest.fixture(scope="session")
def mypy_cache(tmp_path_factory):
    return tmp_path_factory.mktemp("mypy")


# One test for each library, so that parallel runs do not build a plugin twice.
@pytest.mark.parametrize("recipe", CHOSEN)
def test_a_recipe_works_from_its_few_lines(recipe, tmp_path, mypy_cache):
    if recipe != "ioctl" and not shutil.which("pkg-config"):
        pytest.skip("pkg-config is not installed")
    project = Project(recipe, tmp_path)
    project.python("-m", "structbind", "generate")
    offline = ["--no-index", "--no-deps", "--no-build-isolation", "--disable-pip-version-check"]
    project.python("-m", "pip", "install", *offline, "--target", project.site, ".")

    # The program asserts its own results. An exception in a callback or a deallocator is printed.
    done = project.python("-W", "error", "example.py")
    assert done.stdout and not done.stderr, done.stderr

    checks = project.folder.glob("src/*/checks.py")
    project.python("-m", "mypy", "--strict", "--cache-dir", mypy_cache, "example.py", *checks)
    project.python("-m", "structbind", "verify", project.name, "--strict")


@pytest.mark.parametrize("recipe", ALL)
def test_a_recipe_declares_nothing_by_hand(recipe):
    for source in (RECIPES / recipe).rglob("*.py"):
        text = source.read_text("utf-8")
        shortcuts = ["from_address", "sb.Library", "sb.Function[", "(sb.Struct)", "type: ignore"]
        assert [shortcut for shortcut in shortcuts if shortcut in text] == []
