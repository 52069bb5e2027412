"""The five distributions, built and installed outside the checkout.

By default the wheels are installed with no index. STRUCTBIND_TEST_INSTALLS=all adds the slow
cases, which fetch build requirements: pip for every plugin, git URLs and the README's own lines.
"""

import email
import fcntl
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tarfile
import venv
import zipfile
from pathlib import Path

import pytest
from registry.installed_plugins import dependencies_of

import structbind as sb

ROOT = Path(__file__).parents[2]
UV = Path(sys.executable).with_name("uv")
# One type of each plugin, with its size on a 64-bit machine from the library's own headers.
PLUGINS = {
    "bullet_opencl": ("b3OpenCLPlatformInfo", 3072),
    "jocl_sizeof": ("cl_float4", 16),
    "onnxruntime": ("BaseKernelInfo", 8),
    "vulkan_amd": ("VkGpaDeviceGetClockInfoAMD", 32),
}
FOLDERS = {"structbind": "core"} | {f"structbind_{name}": f"plugins/{name}" for name in PLUGINS}
BUILD_OUTPUTS = ("__pycache__", "*.so", "*.egg-info", "build", "dist", ".*_cache")


def run(*command, cwd=None):
    inherited = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("PYTHONPATH", "STRUCTBIND_", "VIRTUAL_ENV"))
    }
    done = subprocess.run(command, cwd=cwd, env=inherited, capture_output=True, text=True)
    assert done.returncode == 0, f"{command}\n{done.stdout}{done.stderr}"
    return done.stdout


def copy_sources(destination):
    for folder in FOLDERS.values():
        ignore = shutil.ignore_patterns(*BUILD_OUTPUTS)
        shutil.copytree(ROOT / folder, destination / folder, ignore=ignore)
    shutil.copy(ROOT / "pyproject.toml", destination)


def repack(distribution, folder):
    """Make a wheel of an installed pure-Python dependency, so that installing needs no index."""
    name = distribution.name.replace("-", "_")
    path = folder / f"{name}-{distribution.version}-py3-none-any.whl"
    kept = [file for file in distribution.files if file.suffix != ".pyc"]
    with zipfile.ZipFile(path, "w") as wheel:
        for file in kept:
            wheel.write(file.locate(), file.as_posix())


@pytest.fixture(scope="session")
def built(tmp_path_factory, worker_id):
    """The folder of sdists and wheels. The workers of one run build it once between them."""
    base = tmp_path_factory.getbasetemp()
    shared = base if worker_id == "master" else base.parent
    with open(shared / "distributions.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (shared / "distributions").exists():
            work = tmp_path_factory.mktemp("build")
            copy_sources(work)
            # Given no --wheel, uv makes the sdist and then builds the wheel from that.
            options = ["--offline", "--no-build-isolation", "--python", sys.executable]
            run(UV, "build", "--all-packages", *options, "--out-dir", work / "dist", cwd=work)
            for distribution in dependencies_of("structbind").values():
                repack(distribution, work / "dist")
            (work / "dist").rename(shared / "distributions")
    return shared / "distributions"


@pytest.fixture(scope="session")
def repository(tmp_path_factory):
    folder = tmp_path_factory.mktemp("repository")
    copy_sources(folder)
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for command in (["init"], ["add", "."], [*identity, "commit", "-m", "Add the packages"]):
        run("git", *command, cwd=folder)
    return folder


def only(folder, pattern):
    [path] = folder.glob(pattern)
    return path


class Environment:
    def __init__(self, folder, installer):
        venv.create(folder, symlinks=True)
        self.folder, self.installer, self.python = folder, installer, folder / "bin" / "python"

    def pip(self, command, *arguments, cwd=None):
        if self.installer == "uv":
            call = [UV, "pip", command, "--python", self.python]
        else:
            call = [sys.executable, "-m", "pip", "--python", self.python, command]
            call += ["--yes"] * (command == "uninstall")
        run(*call, *arguments, cwd=cwd or self.folder)

    def query(self, *arguments):
        script = self.folder / "bin" / "structbind"
        return json.loads(run(script, *arguments, "--json", cwd=self.folder))

    def check_life_cycle(self, plugin):
        name, size = PLUGINS[plugin]
        [listed] = self.query("plugins")
        assert (listed["name"], listed["error"]) == (plugin, None)
        assert self.query("sizeof", name) == {name: size}
        report = self.query("probe")[plugin]
        # The environment lacks onnxruntime, and has the same drivers as this process.
        expected = plugin != "onnxruntime" and sb.registry().probe(plugin)["available"]
        assert report["available"] is expected, report
        self.pip("uninstall", listed["distribution"])
        assert self.query("types") == []


def slow(test):
    wanted = os.environ.get("STRUCTBIND_TEST_INSTALLS") == "all"
    skip = pytest.mark.skipif(not wanted, reason="set STRUCTBIND_TEST_INSTALLS=all to run")
    return pytest.mark.optional(skip(test))


@pytest.mark.parametrize("package", FOLDERS)
def test_a_wheel_has_complete_metadata(built, package):
    with zipfile.ZipFile(only(built, f"{package}-*.whl")) as wheel:
        names = wheel.namelist()
        [path] = [name for name in names if name.endswith(".dist-info/METADATA")]
        metadata = email.message_from_string(wheel.read(path).decode())
    assert path.replace("METADATA", "licenses/LICENSE") in names
    assert (metadata["License-Expression"], metadata["Requires-Python"]) == ("MIT", ">=3.11")
    assert metadata["Summary"] and metadata["Keywords"] and metadata["Author"]
    assert "Typing :: Typed" in metadata.get_all("Classifier")
    assert (
        metadata.get_payload().strip()
        == (ROOT / FOLDERS[package] / "README.md").read_text().strip()
    )
    required = [line for line in metadata.get_all("Requires-Dist") if "extra ==" not in line]
    if package == "structbind":
        expected = ["importlib-metadata", "pluggy", "typing-extensions"]
        assert sorted(re.match(r"[\w-]+", line)[0] for line in required) == expected
    else:
        [core] = [line for line in required if re.match(r"structbind[<>]", line)]
        assert ">=" in core and "<" in core


@pytest.mark.parametrize("package", FOLDERS)
def test_a_wheel_holds_its_whole_package_and_no_other(built, package, tmp_path):
    source = ROOT / FOLDERS[package] / "src"
    shutil.copytree(source, tmp_path / "src", ignore=shutil.ignore_patterns(*BUILD_OUTPUTS))
    files = [path for path in (tmp_path / "src").rglob("*") if path.is_file()]
    expected = {path.relative_to(tmp_path / "src").as_posix() for path in files}
    with zipfile.ZipFile(only(built, f"{package}-*.whl")) as wheel:
        names = {name for name in wheel.namelist() if not re.search(r"\.dist-info/|\.so$|/$", name)}
    assert f"{package}/py.typed" in names
    assert names == expected


@pytest.mark.parametrize("package", FOLDERS)
def test_an_sdist_holds_sources_and_no_binary(built, package):
    with tarfile.open(only(built, f"{package}-*.tar.gz")) as sdist:
        names = {name.partition("/")[2] for name in sdist.getnames()}
    folder = ROOT / FOLDERS[package]
    native = {path.relative_to(folder).as_posix() for path in folder.glob("native/**/*.[ch]")}
    assert {"pyproject.toml", "README.md", "LICENSE", *native} <= names
    assert [name for name in names if name.endswith((".so", ".pyc"))] == []


def install_wheels(built, folder, installer, plugin):
    environment = Environment(folder, installer)
    wheels = [only(built, f"{package}-*.whl") for package in ("structbind", f"structbind_{plugin}")]
    environment.pip("install", "--no-index", "--no-cache-dir", "--find-links", built, *wheels)
    return environment


@pytest.mark.parametrize(
    ("installer", "plugin"), [("pip", "jocl_sizeof"), *(("uv", plugin) for plugin in PLUGINS)]
)
def test_the_core_and_one_plugin_install_from_wheels(built, tmp_path, installer, plugin):
    install_wheels(built, tmp_path, installer, plugin).check_life_cycle(plugin)


@slow
@pytest.mark.parametrize("plugin", sorted(PLUGINS.keys() - {"jocl_sizeof"}))
def test_pip_installs_every_other_plugin_from_wheels(built, tmp_path, plugin):
    install_wheels(built, tmp_path, "pip", plugin).check_life_cycle(plugin)


@slow
@pytest.mark.parametrize("plugin", PLUGINS)
@pytest.mark.parametrize("installer", ["pip", "uv"])
def test_the_core_and_one_plugin_install_from_a_git_url(repository, tmp_path, installer, plugin):
    environment = Environment(tmp_path, installer)
    url = f"git+{repository.as_uri()}#subdirectory="
    environment.pip("install", f"{url}core", f"{url}plugins/{plugin}")
    environment.check_life_cycle(plugin)


def install_lines():
    """The arguments of each line in the manual's shell blocks that installs a plugin."""
    pages = [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("plugins/*/README.md")]
    first_party = "|".join(name.replace("_", "[-_]") for name in PLUGINS)
    lines = set()
    for page in pages:
        for block in re.findall(r"```sh\n(.*?)```", page.read_text("utf-8"), re.DOTALL):
            for line in re.findall(r"\bpip install (.*)", block.replace("\\\n", " ")):
                if re.search(rf"(plugins/|structbind[-_])({first_party})", line):
                    lines.add(tuple(shlex.split(line, comments=True)))
    return sorted(lines)


def test_the_manual_installs_the_core_with_a_plugin_and_never_by_a_bare_name():
    # With the core on no index, pip would fetch a stranger's package of that name.
    lines = install_lines()
    assert lines
    for arguments in lines:
        located = [re.search(r"(?:\./|subdirectory=)([\w/]+)", word) for word in arguments]
        folders = {found[1].rstrip("/") for found in located if found}
        assert {"core"} < folders <= set(FOLDERS.values()), arguments


@slow
def test_the_manuals_install_lines_work_in_a_clone(repository, tmp_path):
    lines = [line for line in install_lines() if not any("git+" in word for word in line)]
    assert lines
    for index, arguments in enumerate(lines):
        environment = Environment(tmp_path / str(index), "pip")
        environment.pip("install", *arguments, cwd=repository)
        named = [name for name in PLUGINS if any(name in word for word in arguments)]
        assert [plugin["name"] for plugin in environment.query("plugins")] == named
