"""Builds the C extension; everything else is in pyproject.toml."""

import os
import re
import subprocess
import sys
import sysconfig
from glob import glob

from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

# The core uses GNU C's assembly and attributes, which MSVC lacks, so Windows needs MinGW-w64.
WINDOWS = sys.platform == "win32"
if WINDOWS and not re.search("amd64|x86_64", sysconfig.get_platform()):
    sys.exit(
        f"structbind does not support {sysconfig.get_platform()}. On Windows it needs a Python for "
        "x86-64, which Windows on ARM can run too."
    )
PLATFORM_FLAGS = {"linux": ["-fno-plt"], "win32": ["-mlong-double-64"]}.get(sys.platform, [])


class BuildWithFastThreadLocals(build_ext):
    """Before glibc 2.39, the usual way to a thread-local turns slow once another library loads."""

    def build_extensions(self) -> None:
        flag = "-mtls-dialect=gnu2"
        if sys.platform == "linux":
            probe = [*self.compiler.compiler_so, flag, "-fsyntax-only", "-xc", os.devnull]
            if subprocess.run(probe, capture_output=True).returncode == 0:
                self.extensions[0].extra_compile_args.append(flag)
        super().build_extensions()


setup(
    cmdclass={"build_ext": BuildWithFastThreadLocals},
    ext_modules=[
        Extension(
            "structbind._native",
            sources=sorted(glob("native/**/*.c", recursive=True)),
            depends=sorted(glob("native/**/*.h", recursive=True)),
            include_dirs=["native"],
            extra_compile_args=["-O2", "-Wall", "-Wextra", "-fvisibility=hidden", *PLATFORM_FLAGS],
            # Python 3.11's headers tell that Windows is 64-bit only to MSVC.
            define_macros=[("MS_WIN64", "")] if WINDOWS else [],
            extra_link_args=["-static"] if WINDOWS else [],
        )
    ],
    options={"build_ext": {"compiler": "mingw32"}} if WINDOWS else {},
)
