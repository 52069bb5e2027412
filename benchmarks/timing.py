"""Times one operation, written for several tools, in many short interleaved rounds."""

from __future__ import annotations

import argparse
import time
import timeit
from operator import truediv
from statistics import median
from typing import Any, NamedTuple

import numpy

ROUNDS = 150
SECONDS_A_ROUND = 0.001

Names = dict[str, Any]


class Row(NamedTuple):
    """`code` has "setup | statement" for each tool; "cffi" serves both of its modes.

    One statement does `items` operations. `check` is an expression that must be true after it.
    """

    title: str
    code: dict[str, str]
    check: str
    items: int = 1


class Result(NamedTuple):
    title: str
    nanoseconds: dict[str, float]

    def speed_against(self, peers: tuple[str, ...]) -> float | None:
        """The time of the fastest of `peers` over ours, or None if none of them can do it."""
        times = [self.nanoseconds[peer] for peer in peers if peer in self.nanoseconds]
        return min(times) / self.nanoseconds["ours"] if times else None


class Timer:
    """Times one statement with its names as locals, unrolled so that the loop costs little."""

    def __init__(self, code: str, names: Names, check: str, items: int) -> None:
        setup, _, statement = (part.strip() for part in code.rpartition("|"))
        names = names | {"numpy": numpy}
        exec(setup, names)
        exec(f"{statement}\nassert {check}, {code!r}", dict(names))
        del names["__builtins__"]
        unrolled = 20 if items < 20 else 1
        local_names = "; ".join(f"{name} = given[{name!r}]" for name in names)
        self._timer = timeit.Timer(
            "\n".join([statement] * unrolled), local_names, time.perf_counter, {"given": names}
        )
        self._loops = 1
        while min(self._timer.repeat(3, self._loops)) < SECONDS_A_ROUND * 0.7:
            self._loops *= 2
        self._operations = self._loops * unrolled * items

    def nanoseconds(self) -> float:
        return self._timer.timeit(self._loops) / self._operations * 1e9


def measure(rows: list[Row], tools: dict[str, Names], rounds: int = ROUNDS) -> list[Result]:
    """A round visits every row, and times a row's tools one straight after another."""
    timers: dict[tuple[str, str], Timer] = {}
    for row in rows:
        for tool, names in tools.items():
            if code := row.code.get(tool.removesuffix(" C")):
                timers[row.title, tool] = Timer(code, names, row.check, row.items)
    samples: dict[str, dict[str, list[float]]] = {row.title: {} for row in rows}
    for _ in range(rounds):
        for (title, tool), timer in timers.items():
            samples[title].setdefault(tool, []).append(timer.nanoseconds())
    return [Result(title, _typical(times)) for title, times in samples.items()]


def _typical(times: dict[str, list[float]]) -> dict[str, float]:
    """The first tool's median time, and for each other its median ratio to that tool, as a time.

    A shared machine changes speed from one moment to the next. Ratios within a round hardly feel
    that, whereas the fastest rounds of two tools may have had different machines, in effect.
    """
    first = next(iter(times.values()))
    return {tool: median(first) * median(map(truediv, own, first)) for tool, own in times.items()}


class Options(NamedTuple):
    words: tuple[str, ...] = ()
    rounds: int = ROUNDS

    @classmethod
    def from_command_line(cls, description: str | None) -> Options:
        parser = argparse.ArgumentParser(description=description)
        parser.add_argument("words", nargs="*", help="run only rows whose title has one of these")
        parser.add_argument("--rounds", type=int, default=ROUNDS, help="default: %(default)s")
        arguments = parser.parse_args()
        return cls(tuple(arguments.words), arguments.rounds)

    def select(self, rows: list[Row]) -> list[Row]:
        return [row for row in rows if any(word in row.title for word in self.words or [""])]
