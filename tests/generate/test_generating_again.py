"""A project records how it was made, and generating it again keeps what its author wrote."""

import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest


@pytest.fixture
def made(generate, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("inc").mkdir()
    Path("inc/size.h").write_text("#define SIZE WIDTH")
    Path("lib.h").write_text("#include <size.h>\nint abs(int);\n#define TWICE(n) ((n) * 2)")
    arguments = ("--library", "c", "-I", "inc", "-D", "WIDTH=4", "--cflags=-isystem inc")
    return generate("lib.h", *arguments, out=tmp_path / "project")


def test_the_settings_are_recorded_from_the_projects_folder(made):
    table = tomllib.loads(made.files["pyproject.toml"].decode())["tool"]["structbind"]
    assert table == {
        "name": made.name,
        "headers": ["../lib.h"],
        "libraries": ["c"],
        "include-dirs": ["../inc"],
        "defines": ["WIDTH=4"],
        "cflags": ["-isystem../inc"],
    }


def test_generating_again_gives_the_same_bytes(made, generate_again):
    before = made.files
    shutil.rmtree(made.folder / "src")
    assert generate_again(made).files == before


@pytest.mark.parametrize("by_command_line", [False, True])
def test_what_the_author_wrote_is_kept(made, generate, generate_again, by_command_line):
    init, pyproject = next(made.folder.glob("src/*/__init__.py")), made.folder / "pyproject.toml"
    init.write_text(init.read_text() + "MINE = 1\n")
    notes = "\n[tool.structbind.notes]\n# Mine.\nabs = { release_gil = false }\n"
    pyproject.write_text(pyproject.read_text().replace("0.1.0", "2.0") + notes)
    Path("lib.h").write_text("int abs(int);\n#define ADDED 2")
    if by_command_line:
        again = generate("lib.h", "--library", "c", "--force", name=made.name, out=made.folder)
    else:
        again = generate_again(made)
    assert (again.module.MINE, again.module.ADDED) == (1, 2)
    assert "release_gil=False" in again.source
    assert pyproject.read_text().endswith(notes)
    assert 'version = "2.0"' in pyproject.read_text()
    assert ("WIDTH" in pyproject.read_text()) != by_command_line
    assert not list(made.folder.glob("src/*/_shim.c"))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-8"])
def test_a_pyproject_as_windows_saves_it_gives_the_same_project(made, generate_again, encoding):
    before, pyproject = made.source, made.folder / "pyproject.toml"
    pyproject.write_bytes(pyproject.read_text().replace("\n", "\r\n").encode(encoding))
    again = generate_again(made)
    assert (again.status, again.source) == (0, before)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (b"[project]\nname = 'x'", "has no [tool.structbind] table"),
        (b"[tool.structbind", "is not valid TOML"),
        ("[tool.structbind]".encode("utf-16"), "must be saved as UTF-8"),
        (b"[tool.structbind]\nheaders = ['a.h']", "it needs the name"),
        (b"[tool.structbind]\nname = 'a b'\nheaders = ['a.h']", "try 'a_b'"),
        (b"[tool.structbind]\nname = 'a'", "it needs a header"),
        (b"[tool.structbind]\nname = 'a'\nheader = ['a.h']", "did you mean 'headers'"),
        (b"[tool.structbind]\nname = 'a'\nheaders = [1]", "a list of strings"),
        (b"[tool.structbind]\nname = 'a'\nheaders = 'a.h'\ndefines = [\"A\\n#error\"]", "one line"),
    ],
)
def test_settings_that_cannot_be_read_are_explained(project, generate_again, text, message):
    made = project("", headers=[])
    (made.folder / "pyproject.toml").write_bytes(text)
    again = generate_again(made)
    assert again.status == 1
    assert message in again.stderr


def test_the_authors_readme_tests_and_setup_script_are_not_overwritten(made, generate_again):
    mine = {"README.md": b"Mine.", f"tests/test_{made.name}.py": b"# Mine."}
    for path, content in mine.items():
        (made.folder / path).write_bytes(content)
    files = generate_again(made).files
    assert mine.items() <= files.items()
    assert b"## Left out" in files["BINDINGS.md"]
    (made.folder / "setup.py").write_text("# Mine.")
    assert "setup.py was not generated" in generate_again(made).stderr
    assert generate_again(made, "--force").files == files


@pytest.mark.parametrize("path", ["README.md", "setup.py", "src/*/plugin.py"])
def test_what_is_added_around_a_generated_section_is_kept(made, generate_again, path):
    file, fresh = next(made.folder.glob(path)), made.files
    file.write_bytes(b"# Above \xe9\r\n" + file.read_bytes().replace(b"\n", b"\r\n") + b"# Below")
    Path("lib.h").write_text("int abs(int);\nstruct added { int x; };")
    assert generate_again(made).status == 0
    text = file.read_bytes()
    assert text.startswith(b"# Above \xe9\r\n") and text.endswith(b"\n# Below")
    assert fresh[str(file.relative_to(made.folder))] not in text.replace(b"\r\n", b"\n")


def test_an_edit_inside_a_generated_section_is_not_lost(made, generate_again):
    readme, script = made.folder / "README.md", made.folder / "setup.py"
    readme.write_text(edited := readme.read_text().replace("## Bound", "Mine.\n\n## Bound"))
    assert b"## Bound" in generate_again(made).files["BINDINGS.md"]
    assert readme.read_text() == edited
    script.write_text(script.read_text().replace("-O2", "-O3"))
    before = made.files
    assert "setup.py was edited" in generate_again(made).stderr
    assert made.files == before


def test_check_names_what_would_change_and_writes_nothing(made, generate_again):
    assert generate_again(made, "--check").status == 0
    Path("lib.h").write_text("int abs(int);")
    before, checked = made.files, generate_again(made, "--check")
    assert (checked.status, checked.files) == (1, before)
    for name in ("_bindings.pyi", "_shim.c"):
        assert f"Would change src/structbind_{made.name}/{name}\n" in checked.stdout
    generate_again(made)
    assert generate_again(made, "--check").status == 0


def test_a_plugin_does_not_build_with_notes_that_it_lacks(made, generate_again):
    def build():
        command = [sys.executable, "setup.py", "--name"]
        return subprocess.run(command, cwd=made.folder, capture_output=True, text=True)

    with open(made.folder / "pyproject.toml", "a") as file:
        file.write("\n[tool.structbind.notes]\nabs = { release_gil = false }\n")
    refused = build()
    assert refused.returncode and "run structbind generate" in refused.stderr
    generate_again(made)
    assert build().returncode == 0


def test_flags_without_a_header_are_a_wrong_call(made, generate_again):
    refused = generate_again(made, "--only", "abs")
    assert refused.status == 2
    assert "edit [tool.structbind]" in refused.stderr
