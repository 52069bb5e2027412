"""examples/shipping, from its sdist to a frozen program on another Python."""

import importlib.metadata
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
from registry.installed_plugins import dependencies_of
from test_distributions import BUILD_OUTPUTS, ROOT, UV, only, repack

# The core is built for it, and PyInstaller needs its shared library.
IS_SUITABLE = f"""
import os, sys, sysconfig
assert (3, 11) <= sys.version_info[:2] != {sys.version_info[:2]}
assert os.path.exists(os.path.join(sysconfig.get_path("include"), "Python.h"))
assert sysconfig.get_config_var("Py_ENABLE_SHARED")
"""

# A generated plugin with a shim and a check of the author's, which the program never imports.
PLUGIN = {
    "pair.h": "struct pair { int a, b; };\nstatic inline int twice(int n) { return 2 * n; }\n",
    "pyproject.toml": """
        [tool.structbind]
        name = "pair"
        headers = ["pair.h"]
        notes = { twice = { check = "checks:positive" } }
    """,
    "src/structbind_pair/checks.py": "def positive(result, *arguments): print('checked', result)",
}

PROGRAM = """
import importlib, squeeze, structbind as sb
print(squeeze.ratio(bytes(100_000)) > 1000, sb.Sizeof.pair)
importlib.import_module("structbind_" + "pair".lower()).twice(21)
with open("/proc/self/maps") as maps:
    print(*{line.split("/")[-1].strip() for line in maps if "libzstd" in line})
"""


@pytest.fixture
def other_python():
    pyenv = Path(os.environ.get("PYENV_ROOT") or Path.home() / ".pyenv")
    on_path = (shutil.which(f"python3.{minor}") for minor in range(11, 16))
    for python in filter(None, [*sorted(pyenv.glob("versions/3.*/bin/python")), *on_path]):
        if subprocess.run([python, "-c", IS_SUITABLE], capture_output=True).returncode == 0:
            return python
    pytest.skip("it needs a second version of Python, with its headers and its shared library")


def run(*command, cwd, path, **variables):
    environment = {"PATH": str(path), "HOME": str(cwd), **variables}
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, f"{command}\n{done.stdout}{done.stderr}"
    return done.stdout


def lend(folder, *names):
    """Link this environment's pure-Python tools into a folder, so that no index is needed."""
    folder.mkdir()
    for name in names:
        for distribution in (
            importlib.metadata.distribution(name),
            *dependencies_of(name).values(),
        ):
            for top in {file.parts[0] for file in distribution.files} - {"__pycache__", ".."}:
                if not (folder / top).exists():
                    (folder / top).symlink_to(distribution.locate_file(top))
    return str(folder)


@pytest.mark.optional
@pytest.mark.skipif(sys.platform != "linux", reason="auditwheel repairs only Linux's wheels")
def test_the_example_runs_from_a_repaired_wheel_and_frozen(other_python, tmp_path):
    here = {"cwd": tmp_path, "path": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    tools = lend(tmp_path / "tools", "setuptools", "pyinstaller")
    wheels, offline = tmp_path / "wheels", ("--offline", "--no-cache")
    ignore = shutil.ignore_patterns(*BUILD_OUTPUTS)
    shutil.copytree(ROOT / "examples/shipping", tmp_path / "squeeze", ignore=ignore)
    shutil.copytree(ROOT / "core", tmp_path / "core", ignore=ignore)
    for path, text in PLUGIN.items():
        (tmp_path / "pair" / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "pair" / path).write_text(text)

    # Given no --wheel, uv makes the sdist and then builds the wheel from that.
    build = (UV, "build", *offline, "--no-build-isolation", "--python")
    for project, out in (("squeeze", "unrepaired"), ("pair", wheels)):
        run("structbind", "generate", "--out", project, **here)
        run(*build, sys.executable, project, "--out-dir", out, **here)
    run("auditwheel", "repair", "-w", wheels, only(tmp_path, "unrepaired/*.whl"), **here)
    with zipfile.ZipFile(only(wheels, "squeeze-1.0-py3-none-manylinux*.whl")) as wheel:
        [grafted] = [Path(name).name for name in wheel.namelist() if ".libs/libzstd" in name]
    run(*build, other_python, "core", "--wheel", "--out-dir", wheels, **here, PYTHONPATH=tools)
    for distribution in dependencies_of("structbind").values():
        repack(distribution, wheels)

    # From here on there is no compiler, and nothing of the sources.
    for project in ("squeeze", "pair", "core"):
        shutil.rmtree(tmp_path / project)
    bare = {"cwd": tmp_path, "path": tmp_path / "environment/bin"}
    python = tmp_path / "environment/bin/python"
    run(other_python, "-m", "venv", "--without-pip", "environment", **bare)
    install = (UV, "pip", "install", *offline, "--no-index", "--python", python)
    run(*install, *wheels.glob("*.whl"), **bare)
    (tmp_path / "program.py").write_text(PROGRAM)
    expected = f"True 8\nchecked 42\n{grafted}\n"
    assert run(python, "program.py", **bare) == expected

    # PyInstaller itself needs the system's ldd and objdump.
    freeze = (python, "-m", "PyInstaller", "--onefile", "--log-level", "WARN", "program.py")
    run(*freeze, cwd=tmp_path, path=os.defpath, PYTHONPATH=tools)
    shutil.rmtree(tmp_path / "environment")
    assert run(tmp_path / "dist/program", **bare) == expected
