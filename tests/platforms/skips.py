"""A pytest plugin that skips what skips.toml lists for this platform: `-p tests.platforms.skips`.

STRUCTBIND_TEST_EMULATOR names the emulator, if there is one. STRUCTBIND_TEST_SLOW=1 also runs the
tests that are left out only for their time.
"""

import os
import platform
import sys
import tomllib
from fnmatch import fnmatchcase
from pathlib import Path

import pytest

HERE = {sys.platform, platform.machine(), os.environ.get("STRUCTBIND_TEST_EMULATOR")}
SKIPS = [
    skip
    for skip in tomllib.loads(Path(__file__).with_name("skips.toml").read_text("utf-8"))["skip"]
    if HERE & set(skip["on"]) and not (skip.get("slow") and os.environ.get("STRUCTBIND_TEST_SLOW"))
]


def applies(skip, item):
    named = any(fnmatchcase(item.nodeid, f"tests/{start}*") for start in skip.get("tests", ()))
    return named or set(skip.get("fixtures", ())) & set(item.fixturenames)


def pytest_ignore_collect(collection_path):
    files = (file for skip in SKIPS for file in skip.get("files", ()))
    return any(map(collection_path.match, files)) or None


def pytest_collection_modifyitems(items):
    for item in items:
        if skip := next((skip for skip in SKIPS if applies(skip, item)), None):
            item.add_marker(pytest.mark.skip(reason=skip["reason"]))
        # A test may also state its own condition. CI fails any other skip.
        if skip or item.get_closest_marker("skipif"):
            item.add_marker(pytest.mark.optional)
