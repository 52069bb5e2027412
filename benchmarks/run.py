"""Every benchmark, in one run. `--chart FILE` also draws the calls and the data as an SVG."""

from __future__ import annotations

import argparse
import os
import platform
import subprocess
import sys
from pathlib import Path

import calls
import chart
import data
from timing import Options


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--chart", type=Path, metavar="FILE")
    arguments = parser.parse_args()
    print(f"Python {platform.python_version()} on {platform.machine()}, {os.cpu_count()} cores\n")
    tables = [calls.main(Options()), data.main(Options())]
    if arguments.chart:
        arguments.chart.write_text(chart.draw(tables), encoding="utf-8")
    # Each has a process of its own, because a child inherits its parent's peak memory.
    for name in (
        "forms.py",
        "contracts.py",
        "arrays.py",
        "pointer_fields.py",
        "startup.py",
        "generated_plugins.py",
        "generator.py",
        "onnx_operators.py",
    ):
        subprocess.run([sys.executable, Path(__file__).with_name(name)], check=True)
        print(flush=True)


if __name__ == "__main__":
    main()
