"""How storing, sorting and then reading pointer fields grows with their number.

Each run is a fresh interpreter with the garbage collector on, and the least time counts.
"""

from __future__ import annotations

import argparse
import json
import subprocess
import sys
import time

import numpy

import structbind as sb

COUNTS = [10_000, 100_000, 1_000_000]
STEPS = ("store", "sort", "read")


class Leaf(sb.Struct):
    value: sb.int64


class Item(sb.Struct):
    key: sb.int64
    leaf: sb.Pointer[Leaf]


def run_once(count: int) -> dict[str, float]:
    """Milliseconds for each step, and the most MiB that were resident after one."""
    keys = numpy.random.default_rng(0).permutation(count).tolist()
    before = sb.memory.physical_bytes()
    items = sb.StructBuffer[Item](count)

    def store() -> None:
        for item, key in zip(items, keys, strict=True):
            item.key = key
            item.leaf = Leaf(value=key)

    def sort() -> None:
        rows = numpy.asarray(items)
        rows[:] = rows[rows["key"].argsort()]

    def read() -> None:
        for index, item in enumerate(items):
            assert item.leaf[0].value == index

    figures = {"MiB": 0.0}
    for step in (store, sort, read):
        start = time.process_time()
        step()
        figures[step.__name__] = (time.process_time() - start) * 1e3
        figures["MiB"] = max(figures["MiB"], (sb.memory.physical_bytes() - before) / 2**20)
    return figures


def _best(counts: list[int], rounds: int) -> list[dict[str, float]]:
    runs: dict[int, list[dict[str, float]]] = {count: [] for count in counts}
    for _ in range(rounds):
        for count in counts:
            command = [sys.executable, __file__, "--once", str(count)]
            runs[count].append(json.loads(subprocess.check_output(command)))
    return [{key: min(run[key] for run in each) for key in each[0]} for each in runs.values()]


def main(counts: list[int], rounds: int) -> None:
    headings = (*STEPS, "all", "MiB", "x time", "x MiB")
    print(f"{'pointer fields, in ms':<22}" + "".join(f"{word:>9}" for word in headings))
    previous = None
    for count, figures in zip(counts, _best(counts, rounds), strict=True):
        total, memory = sum(figures[step] for step in STEPS), figures["MiB"]
        cells = [*(figures[step] for step in STEPS), total, memory]
        if previous:
            cells += [total / previous[0], memory / previous[1]]
        print(f"{count:<22,}" + "".join(f"{cell:9.1f}" for cell in cells))
        previous = total, memory


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("counts", nargs="*", type=int, default=COUNTS)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--once", action="store_true", help="one run in this process, as JSON")
    arguments = parser.parse_args()
    if arguments.once:
        print(json.dumps(run_once(arguments.counts[0])))
    else:
        main(arguments.counts, arguments.rounds)
