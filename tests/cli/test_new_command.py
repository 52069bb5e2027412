"""`structbind new`, and the writing of projects that it shares with `generate`."""

import json
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
from registry.installed_plugins import Site

from structbind._tools.cli import main
from structbind._tools.scaffold import pyproject, write_project

TOOLS = Path(sys.executable).parent


def contents(folder):
    return {
        path.relative_to(folder).as_posix(): path.is_file() and path.read_bytes()
        for path in folder.rglob("*")
    }


def test_a_new_project_passes_its_test_and_the_linter_then_installs_and_verifies(tmp_path_factory):
    site = Site(tmp_path_factory)
    assert "pip install -e ./structbind-my-lib\n" in site.cli("new", "my_lib").stdout
    project = site.folder / "structbind-my-lib"
    site.path.append(site.folder / "installed")
    install = ["pip", "install", "--offline", "--no-deps", "--no-build-isolation", "--no-cache"]
    for tool, *arguments in (
        ("ruff", "check", "--no-cache"),
        ("ruff", "format", "--check", "--no-cache"),
        ("pytest", "-q"),
        ("uv", *install, "--python", sys.executable, "--target", site.path[0], "."),
    ):
        done = subprocess.run([TOOLS / tool, *arguments], cwd=project, capture_output=True)
        assert done.returncode == 0, done.stdout + done.stderr

    [plugin] = json.loads(site.cli("plugins", "--json").stdout)
    assert (plugin["name"], plugin["distribution"]) == ("my_lib", "structbind-my-lib")
    assert site.cli("verify", "--strict").stdout == "my_lib: 1 passed\n"


@pytest.mark.parametrize("name", ["x", "3d", "class", "CL"])
def test_any_allowed_name_gives_source_that_compiles(name, tmp_path):
    assert main(["new", name, "--out", str(tmp_path)]) == 0
    sources = list(tmp_path.rglob("*.py"))
    assert len([compile(path.read_text(), path, "exec") for path in sources]) == 3
    settings = tomllib.loads((tmp_path / "pyproject.toml").read_text())
    assert settings["project"]["entry-points"]["structbind"] == {name: f"structbind_{name}.plugin"}


@pytest.mark.parametrize("name", ["", "my-lib", "../up", "a b", "a\n", "é", "_a", "a" * 65])
def test_a_bad_name_is_a_wrong_call_and_writes_nothing(name, tmp_path, capsys):
    assert main(["new", name, "--out", str(tmp_path / "out")]) == 2
    assert "a plugin's name" in capsys.readouterr().err
    assert contents(tmp_path) == {}


def test_an_existing_folder_needs_force_which_keeps_other_files(tmp_path, capsys):
    before = {"pyproject.toml": b"mine", "notes.txt": b"keep"}
    for name, data in before.items():
        (tmp_path / name).write_bytes(data)
    call = ["new", "lib", "--out", str(tmp_path)]
    assert main(call) == 1
    assert "--force" in capsys.readouterr().err
    assert contents(tmp_path) == before

    assert main([*call, "--force"]) == 0
    assert sorted(p.name for p in tmp_path.iterdir()) == [*sorted(before), "src", "tests"]
    assert (tmp_path / "notes.txt").read_bytes() == b"keep"
    assert b"structbind-lib" in (tmp_path / "pyproject.toml").read_bytes()


@pytest.mark.parametrize(("name", "notes"), [("vulkan_amd", 1), ("Vulkan_AMD", 1), ("vulkan", 0)])
def test_a_name_that_is_installed_gets_a_note(name, notes, tmp_path, capsys):
    assert main(["new", name, "--out", str(tmp_path)]) == 0
    lines = capsys.readouterr().err.splitlines()
    assert ["is already installed" in line for line in lines] == [True] * notes


def test_a_file_is_never_replaced_by_a_project(tmp_path):
    (tmp_path / "file").write_text("mine")
    assert main(["new", "lib", "--out", str(tmp_path / "file"), "--force"]) == 1
    assert contents(tmp_path) == {"file": b"mine"}


@pytest.mark.parametrize("obstacle", ["folder", "file/below"])
def test_a_write_that_fails_half_way_puts_everything_back(obstacle, tmp_path):
    (tmp_path / "folder").mkdir()
    (tmp_path / "file").write_text("mine")
    (tmp_path / "old").write_text("mine")
    before = contents(tmp_path)
    with pytest.raises(OSError, match="must go"):
        write_project(tmp_path, {"old": "new", "a/b/new": b"\xff", obstacle: ""}, force=True)
    assert contents(tmp_path) == before


def test_a_failed_write_leaves_no_new_folder(tmp_path):
    with pytest.raises(OSError):
        write_project(tmp_path / "a" / "b", {"fine": "", "x" * 5000: ""}, force=False)
    assert contents(tmp_path) == {}


def test_a_description_stays_text():
    settings = tomllib.loads(pyproject("lib", 'C:\\new "x"\n[tool]\x7f é'))
    assert settings["project"]["description"] == 'C:\\new "x" [tool]  é'
