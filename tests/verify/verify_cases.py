"""The languages and targets that the compiler check is tried on, and short ways to declare."""

import shutil
from dataclasses import astuple

import pytest

import structbind as sb

needs_clang = pytest.mark.skipif(not shutil.which("clang"), reason="clang is not installed")
needs_cxx = pytest.mark.skipif(not shutil.which("c++"), reason="no C++ compiler is installed")
LANGUAGES = ["c", pytest.param("c++", marks=needs_cxx)]
TARGETS = [None, pytest.param("armv7-linux", marks=needs_clang)]
ALL_TARGETS = [
    pytest.param(name, marks=needs_clang)
    for name in (
        "x86_64-linux",
        "aarch64-linux",
        "i686-linux",
        "armv7-linux",
        "x86_64-windows",
        "aarch64-macos",
        "wasm32",
    )
]


def struct(**fields):
    return type(sb.Struct)("Declared", (sb.Struct,), {"__annotations__": fields})


def statuses(checks):
    return {name: check.status for name, check in checks.items()}


def faults(checks):
    """The mismatches as tuples, or else the reason, of each check that did not pass."""
    return {
        name: [astuple(mismatch) for mismatch in check.mismatches] or check.reason
        for name, check in checks.items()
        if check.status != "passed"
    }
