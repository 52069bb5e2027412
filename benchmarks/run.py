"""Every benchmark, in one run. `--chart FILE` also draws the everyday operations as an SVG."""

from __future__ import annotations

import argparse
import os
import platform
from pathlib import Path

import chart
import generator
import onnx_operators
import operations
import startup


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--chart", type=Path, metavar="FILE")
    arguments = parser.parse_args()
    print(f"Python {platform.python_version()} on {platform.machine()}, {os.cpu_count()} cores\n")
    results = operations.main([])
    if arguments.chart:
        arguments.chart.write_text(chart.draw(results), encoding="utf-8")
    for benchmark in (startup, generator, onnx_operators):
        print(flush=True)
        benchmark.main()


if __name__ == "__main__":
    main()
