"""Builds the C library into the package. A real project might run CMake or copy a file here."""

from pathlib import Path

from setuptools import Extension, setup
from setuptools.command.bdist_wheel import bdist_wheel
from setuptools.command.build_ext import build_ext


class BuildLibrary(build_ext):
    def get_ext_filename(self, name: str) -> str:
        return f"{Path(*name.split('.'))}.so"


class ForEveryPython(bdist_wheel):
    """The library does not use Python, so only the platform matters."""

    def get_tag(self) -> tuple[str, str, str]:
        return "py3", "none", super().get_tag()[2]


LIBRARY = Extension(
    "squeeze._c.libsqueeze", ["c/squeeze.c"], depends=["c/squeeze.h"], libraries=["zstd"]
)
setup(ext_modules=[LIBRARY], cmdclass={"build_ext": BuildLibrary, "bdist_wheel": ForEveryPython})
