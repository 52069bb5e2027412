"""mypy and pyright, with no stubs or plugins, flag exactly the marked lines of typed_usage.py."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

USAGE = Path(__file__).with_name("typed_usage.py")
LINES = USAGE.read_text().splitlines()
MARKED = {number for number, line in enumerate(LINES, 1) if line.endswith("  # error")}


def run(checker, folder, *arguments):
    """Run in a folder of its own, as a user would, so that the project's settings do not apply."""
    pytest.importorskip(checker)
    shutil.copy(USAGE, folder)
    command = [sys.executable, "-m", checker, *arguments, USAGE.name]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 1, done.stdout + done.stderr
    return done.stdout


def assert_only_marked_lines(errors):
    assert {line: message for line, message in errors.items() if line not in MARKED} == {}
    assert [LINES[line - 1] for line in sorted(MARKED - errors.keys())] == []


def test_mypy(tmp_path):
    reports = map(json.loads, run("mypy", tmp_path, "--strict", "--output=json").splitlines())
    assert_only_marked_lines({r["line"]: r["message"] for r in reports if r["severity"] == "error"})


def test_pyright(tmp_path):
    printed = run("pyright", tmp_path, "--outputjson", "--pythonpath", sys.executable)
    reports = json.loads(printed)["generalDiagnostics"]
    assert_only_marked_lines(
        {r["range"]["start"]["line"] + 1: r["message"] for r in reports if r["severity"] == "error"}
    )
