"""Each recipe in examples/libraries generates, installs, runs, type-checks and verifies.

`make test` takes a handful. `make test-libraries` sets STRUCTBIND_TEST_LIBRARIES=all.
"""

import json
import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

RECIPES = Path(__file__).parents[2] / "examples" / "libraries"
ALL = sorted(path.parent.name for path in RECIPES.glob("*/pyproject.toml"))
HANDFUL = ["cairo", "libgit2", "libpng", "lmdb", "sqlite3"]
# The least share of its functions that a recipe for a whole library must settle.
WHOLE = {"cairo": 0.9, "libgit2": 0.9, "lmdb": 0.9, "sqlite3": 0.8}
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
        path = os.pathsep.join(map(str, [self.site, self.folder]))
        done = subprocess.run(
            [sys.executable, "-X", "faulthandler", *map(str, arguments)],
            cwd=self.folder,
            env=os.environ | ENVIRONMENT | {"PYTHONPATH": path},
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
    own = list(project.folder.glob("src/*/*.py"))
    project.python("-m", "structbind", "generate")
    offline = ["--no-index", "--no-deps", "--no-build-isolation", "--disable-pip-version-check"]
    project.python("-m", "pip", "install", *offline, "--target", project.site, ".")

    # The program asserts its own results. An exception in a callback or a deallocator is printed.
    done = project.python("-W", "error", "example.py")
    assert done.stdout and not done.stderr, done.stderr

    project.python("-m", "mypy", "--strict", "--cache-dir", mypy_cache, "example.py", *own)
    project.python("-m", "structbind", "verify", project.name, "--strict")

    if recipe in WHOLE:
        report = json.loads(project.python("-m", "structbind", "audit", "--json").stdout)
        assert report["settled"] >= WHOLE[recipe] * report["functions"]
        done = project.python(Path(__file__).with_name("mistakes") / f"with_{recipe}.py")
        assert not done.stderr, done.stderr


@pytest.mark.parametrize("recipe", ALL)
def test_a_recipe_declares_allocates_and_frees_nothing_by_hand(recipe):
    for source in (RECIPES / recipe).rglob("*.py"):
        text = source.read_text("utf-8")
        shortcuts = ["from_address", "sb.Library", "sb.Function[", "(sb.Struct)", "type: ignore"]
        shortcuts += ["sb.close", "]()", ".free(", ".destroy("]
        assert [shortcut for shortcut in shortcuts if shortcut in text] == []
