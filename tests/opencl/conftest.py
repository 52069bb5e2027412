"""The drivers of the OpenCL tests: the machine's own, and a scripted one behind the real loader."""

import os
import shutil
import subprocess
import textwrap
from pathlib import Path

import pytest

PRELUDE = """
import os
import structbind as sb
from structbind_bullet_opencl import *

def raised(kind, call, *arguments, **keywords):
    try:
        call(*arguments, **keywords)
    except kind as error:
        return error
    raise AssertionError(f"{call} raised no {kind}")
"""


def require(present, what):
    # Never judged by the code under test, which could then turn its own failure into a skip.
    if not present:
        pytest.skip(f"{what} is not installed")


@pytest.fixture(scope="session")
def opencl_headers():
    require(os.path.exists("/usr/include/CL/cl_icd.h"), "ocl-icd-opencl-dev")


@pytest.fixture(scope="session")
def bullet():
    require(os.path.isdir("/usr/include/bullet/Bullet3OpenCL"), "libbullet-dev")


@pytest.fixture(scope="session")
def clinfo():
    """For each platform, what clinfo says of it and of each of its devices."""
    require(shutil.which("clinfo"), "clinfo")
    text = subprocess.run(["clinfo", "--raw"], capture_output=True, text=True, check=True).stdout
    platforms, sections = [], {}
    for line in text.splitlines():
        section = line.split()[0] if line.startswith("[") else None
        key, _, value = line.removeprefix(section or "").strip().partition(" ")
        if section:
            sections.setdefault(section, {})[key] = value.strip()
        elif key == "CL_PLATFORM_NAME":
            platforms.append({key: value.strip()})
        elif key.startswith("CL_PLATFORM_"):
            platforms[-1][key] = value.strip()
    for platform in platforms:
        prefix = f"[{platform['CL_PLATFORM_ICD_SUFFIX_KHR']}/"
        mine = (name for name in sections if name.startswith(prefix) and "*" not in name)
        platform["devices"] = [sections[name] for name in mine]
    require(any(platform["devices"] for platform in platforms), "an OpenCL driver")
    return platforms


@pytest.fixture(scope="session")
def queue(clinfo):
    """A pyopencl queue. Its wheel has its own loader, so it shares no code with the plugins."""
    pyopencl = pytest.importorskip("pyopencl")
    return pyopencl.CommandQueue(pyopencl.create_some_context(interactive=False))


@pytest.fixture(scope="session")
def run_silently(run_python):
    """Run code in a child, as a loader reads its drivers only once. Nothing may be printed."""

    def run(code, **environment):
        assert run_python(PRELUDE + textwrap.dedent(code), **environment) == ""

    return run


@pytest.fixture(scope="session")
def scripted(opencl_headers, build_c, run_silently):
    """Run code with scripted_driver.c as the only driver; `platforms` counts each one's devices."""
    driver = build_c(Path(__file__).with_name("scripted_driver.c").read_text())

    def run(platforms, code):
        run_silently(
            code,
            OCL_ICD_VENDORS=str(driver),
            OCL_ICD_PLATFORM_SORT="none",
            DRIVER_PLATFORMS=platforms,
        )

    return run


@pytest.fixture(scope="session")
def hiding(build_c):
    """The environment of a child for which an installed library does not exist."""
    auditor = build_c(
        """
        #define _GNU_SOURCE
        #include <link.h>
        #include <stdlib.h>
        #include <string.h>
        unsigned la_version(unsigned version) { return version; }
        char *la_objsearch(const char *name, uintptr_t *cookie, unsigned flag) {
            (void)cookie, (void)flag;
            return strstr(name, getenv("HIDDEN_LIBRARY")) ? NULL : (char *)name;
        }
        """
    )
    return lambda name: {"LD_AUDIT": str(auditor), "HIDDEN_LIBRARY": name}
