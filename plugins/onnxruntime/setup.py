"""Builds the C extension; everything else is in pyproject.toml."""

import sys
import sysconfig
from glob import glob

from setuptools import Extension, setup

WINDOWS = sys.platform == "win32"
# Free-threaded Python has no stable ABI.
STABLE_ABI = not sysconfig.get_config_var("Py_GIL_DISABLED")

options = {}
if STABLE_ABI:
    options["bdist_wheel"] = {"py_limited_api": "cp311"}
if WINDOWS:
    # The compiler that the core needs there.
    options["build_ext"] = {"compiler": "mingw32"}

setup(
    ext_modules=[
        Extension(
            "structbind_onnxruntime._entry",
            sources=sorted(glob("native/*.c")),
            depends=sorted(glob("native/*.h")),
            extra_compile_args=["-O2", "-Wall", "-Wextra", "-fvisibility=hidden"],
            # Python 3.11's headers tell that Windows is 64-bit only to MSVC.
            define_macros=[("MS_WIN64", "")] if WINDOWS else [],
            # With MinGW, setuptools would tie the module to the DLL of one version of Python.
            libraries=["python3"] if WINDOWS and STABLE_ABI else [],
            extra_link_args=["-static"] if WINDOWS else [],
            py_limited_api=STABLE_ABI,
        )
    ],
    options=options,
)
