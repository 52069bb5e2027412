"""mypy and pyright, with no stubs or plugins, flag exactly the marked lines of typed_*.py."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

USAGES = sorted(Path(__file__).parent.glob("typed_*.py"))
MARKED = {
    (usage.name, number): line
    for usage in USAGES
    for number, line in enumerate(usage.read_text().splitlines(), 1)
    if line.endswith("  # error")
}


def run(checker, folder, *arguments):
    """Run in a folder of its own, as a user would, so that the project's settings do not apply."""
    pytest.importorskip(checker)
    for usage in USAGES:
        shutil.copy(usage, folder)
    command = [sys.executable, "-m", checker, *arguments, *(usage.name for usage in USAGES)]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 1, done.stdout + done.stderr
    return done.stdout


def assert_only_marked_lines(errors):
    """`errors` has a file's path, a line's number and a message for each."""
    found = {(Path(path).name, number): message for path, number, message in errors}
    assert {place: message for place, message in found.items() if place not in MARKED} == {}
    assert [line for place, line in MARKED.items() if place not in found] == []


def test_mypy(tmp_path):
    reports = map(json.loads, run("mypy", tmp_path, "--strict", "--output=json").splitlines())
    assert_only_marked_lines(
        (r["file"], r["line"], r["message"]) for r in reports if r["severity"] == "error"
    )


def test_pyright(tmp_path):
    printed = run("pyright", tmp_path, "--outputjson", "--pythonpath", sys.executable)
    assert_only_marked_lines(
        (r["file"], r["range"]["start"]["line"] + 1, r["message"])
        for r in json.loads(printed)["generalDiagnostics"]
        if r["severity"] == "error"
    )
