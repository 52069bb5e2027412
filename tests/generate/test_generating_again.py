"""A project records how it was made, and generating it again keeps what its author wrote."""

import shutil
import tomllib
from pathlib import Path

import pytest

STORED = Path(__file__).parents[1] / "compatibility/release_0_1/structbind_stored"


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


def test_flags_without_a_header_are_a_wrong_call(made, generate_again):
    refused = generate_again(made, "--only", "abs")
    assert refused.status == 2
    assert "edit [tool.structbind]" in refused.stderr


def test_a_plugin_of_the_first_release_keeps_every_name(generate, run_python, tmp_path):
    shutil.copytree(STORED, tmp_path / "src/structbind_stored")
    code = """
        import structbind as sb, structbind_stored as c
        print(*(name for name in vars(c) if name.lower().startswith(("stored", "_library"))))
        node = c.stored_node(leaf=c.stored_leaf(grid=[[1, 2, 3], [4, 5, 6]]), name="top", color=2)
        print(node.leaf[0].grid[1][2], node.name, node.color, c.atoi("42"), c.div(7, 2).rem)
        Ints = sb.Pointer[sb.c_int]
        numbers = Ints([3, 1, 2])
        c.qsort(numbers, 3, 4, c.stored_compare(lambda a, b: Ints.wrap(a)[0] - Ints.wrap(b)[0]))
        print(*numbers)
    """
    names, *results = run_python(code, PYTHONPATH=str(tmp_path / "src")).splitlines()
    generate(STORED / "include/stored.h", "--library", "c", "--force", name="stored", out=tmp_path)
    assert (tmp_path / "src/structbind_stored/_bindings.py").exists()
    new_names, *new_results = run_python(code, PYTHONPATH=str(tmp_path / "src")).splitlines()
    assert set(names.split()) <= set(new_names.split())
    assert new_results == results
