"""examples/clock_monitor.py and the manual, run as a user runs them."""

import csv
import signal
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
MONITOR = [sys.executable, ROOT / "examples/clock_monitor.py"]


def monitor(*arguments):
    return subprocess.run([*MONITOR, *arguments], capture_output=True, text=True, timeout=120)


def rows_of(path):
    return list(csv.DictReader(path.read_text().splitlines()))


def test_readings_are_shown_and_written_as_csv(layer, tmp_path):
    path = tmp_path / "clocks.csv"
    done = monitor("--count", "3", "--interval", "0", "--mode", "peak", "--csv", path)
    assert (done.returncode, done.stderr) == (0, "")
    assert [row["engine_mhz"] for row in rows_of(path)] == ["1500", "1501", "1502"]
    assert list(rows_of(path)[0].values())[1:] == ["1500", "0.5", "750", "0.75"]
    assert done.stdout.splitlines()[0] == "test layer"
    assert "1502 MHz" in done.stdout.splitlines()[3]
    assert layer.modes == [5, 0]


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_restores_the_clocks_and_keeps_the_rows(layer, tmp_path, stop):
    path = tmp_path / "clocks.csv"
    command = [*MONITOR, "--interval", "600", "--mode", "profiling", "--csv", path]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        assert "MHz" in process.stdout.readline() + process.stdout.readline()
        process.send_signal(stop)
    assert (process.returncode, layer.modes, len(rows_of(path))) == (0, [2, 0], 1)


def test_a_lost_device_ends_the_run_and_keeps_the_rows(layer, tmp_path):
    layer.play("lost_after_two no_memory_clock")
    done = monitor("--interval", "0", "--csv", path := tmp_path / "clocks.csv")
    assert done.returncode == 1
    assert "VK_ERROR_DEVICE_LOST" in done.stderr and "Traceback" not in done.stderr
    assert [list(row.values())[1:] for row in rows_of(path)] == [
        ["1000", "0.5", "", ""],
        ["1001", "0.5", "", ""],
    ]


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ([], 1, "does not have VK_AMD_gpa_interface"),
        (["--device", "1"], 1, "there is no device 1"),
        (["--interval", "nan"], 2, "--interval takes"),
    ],
)
def test_a_run_that_cannot_start_says_why_and_leaves_the_file(
    lavapipe, tmp_path, arguments, status, message
):
    path = tmp_path / "clocks.csv"
    path.write_text("an earlier run")
    done = monitor("--csv", path, *arguments)
    assert (done.returncode, done.stdout, path.read_text()) == (status, "", "an earlier run")
    assert message in done.stderr and "Traceback" not in done.stderr


def test_the_manual_also_runs_where_a_device_has_clocks(layer, tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=":")
    command = [sys.executable, ROOT / "tests/docs/page_runner.py", ROOT / "docs/vulkan-amd.md"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "VK_GPA_PERF_BLOCK_SQ_AMD" in done.stdout and "MHz" in done.stdout
    assert layer.modes == [2, 0]
