"""A pytest plugin that skips what skips.toml lists for this platform: `-p tests.platforms.skips`.

STRUCTBIND_TEST_EMULATOR names the emulator, if there is one.
"""

import gc
import os
import sys
import tomllib
from fnmatch import fnmatchcase
from pathlib import Path

import pytest

HERE = {sys.platform, os.environ.get("STRUCTBIND_TEST_EMULATOR")}
TABLE = tomllib.loads(Path(__file__).with_name("skips.toml").read_text("utf-8"))
REASONS = {
    f"tests/{pattern}*": skip["reason"]
    for skip in TABLE["skip"]
    if HERE & set(skip["on"])
    for pattern in skip["tests"]
}


def pytest_collection_modifyitems(items):
    for item in items:
        # A test may also state its own condition. CI fails any other skip.
        if item.get_closest_marker("skipif"):
            item.add_marker(pytest.mark.optional)
        for pattern, reason in REASONS.items():
            if fnmatchcase(item.nodeid, pattern):
                item.add_marker(pytest.mark.skip(reason=reason))
                item.add_marker(pytest.mark.optional)
                break


def pytest_collection_finish():
    # Without fork, the leak checks would otherwise walk all that pytest holds, twice for each test.
    gc.freeze()
