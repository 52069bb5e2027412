"""Bindings inside an author's own package, and the wheels and sdists of a generated plugin."""

import os
import shutil
import subprocess
import sys
import sysconfig
import tarfile
import zipfile
from pathlib import Path

import pytest

MINE = """\
[project]
name = "mine"
version = "1"
dependencies = ["structbind"]

[tool.structbind]
package = "mine._c"
headers = ["lib.h"]
libraries = ["c"]
library-variable = "MINE_LIBRARY"
"""
INLINE = "int abs(int);\nstruct pair { int a, b; };\nstatic inline int one(void) { return 1; }\n"


@pytest.fixture
def mine(project, generate_again):
    """Generate into an existing project whose package is in `folder`."""

    def run(folder="src/mine", settings=MINE, *arguments):
        made = project(INLINE, headers=[], files={f"{folder}/__init__.py": "from . import _c\n"})
        (made.folder / "pyproject.toml").write_text(settings)
        return generate_again(made, *arguments)

    return run


@pytest.mark.parametrize("folder", ["src/mine", "mine", "python/mine"])
def test_a_subpackage_is_all_that_is_written(mine, run_python, folder):
    made = mine(folder)
    assert (made.status, "note:" in made.stderr) == (0, False), made.stderr
    assert made.files["pyproject.toml"].decode().splitlines() == MINE.splitlines()
    outside = {Path(path).as_posix() for path in made.files if "_c" not in Path(path).parts}
    assert outside == {"pyproject.toml", "lib.h", f"{folder}/__init__.py"}
    assert "left out one: it needs the shim" in made.stderr
    code = "import mine; print(mine._c.abs(-3), mine._c.pair(b=2).b)"
    assert run_python(code, PYTHONPATH=str((made.folder / folder).parent)) == "3 2\n"


def test_a_subpackage_needs_only_the_files_that_every_back_end_ships(mine, run_python):
    made = mine()
    for path in list(made.folder.glob("src/mine/_c/**/*.*")):
        if path.suffix not in (".py", ".pyi"):
            path.unlink()
    code = """
        from structbind.testing import isolated_registry
        from mine._c import plugin
        print(isolated_registry(plugin).Sizeof.pair)
    """
    assert run_python(code, PYTHONPATH=str(made.folder / "src")) == "8\n"


def test_the_end_user_can_name_the_library(mine, run_python, build_c):
    path = str(mine().folder / "src")
    code = """
        import mine
        try:
            print(mine._c.abs(-3))
        except OSError as error:
            print(error)
    """
    other = str(build_c("int abs(int n) { return 77; }", "-w"))
    assert run_python(code, PYTHONPATH=path, MINE_LIBRARY=other) == "77\n"
    assert run_python(code, PYTHONPATH=path, MINE_LIBRARY="") == "3\n"
    refused = run_python(code, PYTHONPATH=path, MINE_LIBRARY="./absent.so")
    assert refused.startswith("MINE_LIBRARY is './absent.so', but cannot open")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("mine._c", "mine", 'as in "mylib._c"'),
        ("mine._c", "mine.../x", 'as in "mylib._c"'),
        ("mine._c", "yours._c", "cannot tell where the package yours is"),
        ("headers", 'sources = ["a.c"]\nheaders', "structbind compiles nothing"),
        ("MINE_LIBRARY", "A=B", 'such as "MYLIB_PATH"'),
        ('libraries = ["c"]', "", "needs the usual library"),
    ],
)
def test_a_package_or_variable_that_cannot_work_is_explained(mine, old, new, message):
    made = mine("src/mine", MINE.replace(old, new))
    assert (made.status, len(made.files)) == (1, 3)
    assert message in made.stderr


def build(folder, kind, **environment):
    """The file that setuptools makes, or what it printed when it failed."""
    code = f"from setuptools import build_meta; build_meta.build_{kind}('dist')"
    done = subprocess.run(
        [sys.executable, "-c", code],
        cwd=folder,
        env=os.environ | environment,
        capture_output=True,
        text=True,
    )
    pattern = "dist/*.whl" if kind == "wheel" else "dist/*.tar.gz"
    return done.stderr if done.returncode else next(folder.glob(pattern))


def test_an_sdist_builds_by_itself_into_a_wheel_for_every_python(project, run_python, tmp_path):
    files = {
        "c/own.c": '#include "../private/answer.h"\nint own(void) { return ANSWER; }',
        "c/for_another_platform.h": "",
        "private/answer.h": "#ifndef NDEBUG\n#define ANSWER 42\n#endif",
    }
    made = project("int own(void);", files=files, sources=["c/own.c"])
    with tarfile.open(build(made.folder, "sdist")) as sdist:
        sdist.extractall(tmp_path, filter="data")
    shutil.rmtree(made.folder)
    [unpacked] = tmp_path.iterdir()
    assert (unpacked / "c/for_another_platform.h").exists()
    wheel = build(unpacked, "wheel")
    assert "-py3-none-" in wheel.name and "-any" not in wheel.name
    zipfile.ZipFile(wheel).extractall(tmp_path / "site")
    code = f"import structbind_{made.name} as lib; print(lib.own())"
    assert run_python(code, PYTHONPATH=str(tmp_path / "site")) == "42\n"


def test_a_shim_that_uses_python_is_tagged_for_it(project):
    files = {"own.c": "#include <Python.h>\nint own(void) { return Py_IsInitialized(); }"}
    settings = {"sources": ["own.c"], "include_dirs": [sysconfig.get_path("include")]}
    made = project("int own(void);", files=files, defines=["Py_LIMITED_API=0x030B0000"], **settings)
    assert f"-cp3{sys.version_info.minor}-abi3-" in build(made.folder, "wheel").name


@pytest.mark.parametrize(
    ("settings", "compiler"), [({}, "false"), ({"sources": ["own.c"]}, "no-such-compiler")]
)
def test_a_shim_that_is_not_compiled_fails_the_build(project, settings, compiler):
    files = {"own.c": "int own(void) { return 1; }"}
    made = project(INLINE, libraries=["c"], files=files, **settings)
    assert compiler in build(made.folder, "wheel", CC=compiler)


def test_a_repaired_wheel_uses_one_copy_of_its_library(project, build_c, run_python, tmp_path):
    pytest.importorskip("auditwheel")
    source = "static int total; int add(int n) { return total += n; }"
    shutil.move(build_c(source, "-Wl,-soname,libtally.so.1"), tmp_path / "libtally.so.1")
    (tmp_path / "libtally.so").symlink_to("libtally.so.1")
    header = "int add(int n);\nstatic inline int step(void) { return add(1); }"
    made = project(header, cflags=[f"-L{tmp_path}", "-ltally"], library_variable="TALLY")
    tools = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    repair = [sys.executable, "-m", "auditwheel", "repair", build(made.folder, "wheel")]
    subprocess.run(repair, cwd=tmp_path, env=os.environ | {"PATH": tools}, check=True)
    zipfile.ZipFile(next(tmp_path.glob("wheelhouse/*.whl"))).extractall(tmp_path / "site")
    code = f"import structbind_{made.name} as lib; print(lib.add(10), lib.step(), lib.add(0))"
    site = str(tmp_path / "site")
    assert run_python(code, PYTHONPATH=site) == "10 11 11\n"
    other = build_c(source.replace("total;", "total = 100;", 1))
    assert run_python(code, PYTHONPATH=site, TALLY=str(other)) == "110 111 111\n"
    (tmp_path / "libtally.so.1").unlink()
    assert run_python(code, PYTHONPATH=site) == "10 11 11\n"
