"""Builds the C extension; everything else is in pyproject.toml."""

from glob import glob

from setuptools import Extension, setup

setup(
    ext_modules=[
        Extension(
            "structbind._native",
            sources=sorted(glob("native/**/*.c", recursive=True)),
            depends=sorted(glob("native/**/*.h", recursive=True)),
            include_dirs=["native"],
            extra_compile_args=["-O2", "-Wall", "-Wextra", "-fvisibility=hidden", "-fno-plt"],
        )
    ]
)
