"""Everyday operations in structbind, ctypes and cffi. Arguments pick rows by title."""

from __future__ import annotations

import sys
import tempfile
import time
import timeit
from pathlib import Path
from typing import NamedTuple

import numpy
from peers import Names, bind_all

ROUNDS = 30
SECONDS_A_ROUND = 0.02
MILLION = 1_000_000
PEERS = ("ctypes", "cffi", "cffi compiled")


class Operation(NamedTuple):
    """`code` has "setup | statement" for each tool; "cffi" serves both of its modes.

    One statement does `items` operations. `check` is an expression that must be true after it.
    """

    title: str
    goal: float
    code: dict[str, str]
    check: str
    items: int = 1


class Result(NamedTuple):
    title: str
    goal: float
    nanoseconds: dict[str, float]

    @property
    def ratio(self) -> float:
        peers = (time for tool, time in self.nanoseconds.items() if tool != "structbind")
        return min(peers) / self.nanoseconds["structbind"]


def _everywhere(setups: dict[str, str], statement: str) -> dict[str, str]:
    return {tool: f"{setup} | {statement}" for tool, setup in setups.items()}


ONE = {"structbind": "s = Clock()", "ctypes": "s = Clock()", "cffi": "s = new(Clock)"}
FILLED = {tool: f"{setup}; s.engineClockFrequency = 1500" for tool, setup in ONE.items()}
MANY = {
    "structbind": f"b = Clocks({MILLION})",
    "ctypes": f"b = (Clock * {MILLION})()",
    "cffi": f"b = new(Clocks, {MILLION})",
}
KEYWORDS = "sType=1000133006, engineClockRatioToPeak=0.5, engineClockFrequency=1500"
CFFI_KEYWORDS = "{'sType': 1000133006, 'engineClockRatioToPeak': 0.5, 'engineClockFrequency': 1500}"
CALL = {tool: f"{FILLED[tool]}; p = s" for tool in ONE} | {
    "ctypes": f"{FILLED['ctypes']}; p = byref(s)"
}
COLUMN = f"b = Clocks({MILLION}); a = numpy.zeros({MILLION}, numpy.asarray(b).dtype)"


def _held(statement: str) -> dict[str, str]:
    """cffi cannot keep the GIL, so it runs as it always does."""
    code = _everywhere(CALL, f"r = held_{statement}")
    return code | {"cffi": code["cffi"].replace("held_", "")}


OPERATIONS = [
    Operation(
        "read an integer field", 1.4, _everywhere(FILLED, "r = s.engineClockFrequency"), "r == 1500"
    ),
    Operation(
        "read a float field", 1.4, _everywhere(ONE, "r = s.engineClockRatioToPeak"), "r == 0"
    ),
    Operation(
        "write an integer field",
        1.8,
        _everywhere(ONE, "s.engineClockFrequency = 1500"),
        "s.engineClockFrequency == 1500",
    ),
    Operation(
        "write a float field",
        1.8,
        _everywhere(ONE, "s.engineClockRatioToPeak = 0.5"),
        "s.engineClockRatioToPeak == 0.5",
    ),
    Operation(
        "construct with keywords, and drop",
        2.5,
        {
            "structbind": f" | s = Clock({KEYWORDS})",
            "ctypes": f" | s = Clock({KEYWORDS})",
            "cffi": f" | s = new(Clock, {CFFI_KEYWORDS})",
        },
        "s.engineClockFrequency == 1500",
    ),
    Operation(
        "buffer[i].field", 1.4, _everywhere(MANY, "r = b[500].engineClockFrequency"), "r == 0"
    ),
    Operation(
        "iterate over a million, read a field",
        1.3,
        _everywhere(MANY, "for s in b: r = s.engineClockFrequency"),
        "r == 0",
        MILLION,
    ),
    Operation(
        "wrap a bytearray",
        1.5,
        {
            "structbind": "m = bytearray(320); wrap = Clocks.wrap | b = wrap(m)",
            "ctypes": "m = bytearray(320); wrap = (Clock * 10).from_buffer | b = wrap(m)",
            "cffi": "m = bytearray(320) | b = from_buffer(Clocks, m)",
        },
        "len(b) == 10",
    ),
    Operation("call add(int, int)", 1.4, _everywhere(CALL, "r = add(20, 22)"), "r == 42"),
    Operation(
        "call with a struct pointer", 1.0, _everywhere(CALL, "r = engine_clock(p)"), "r == 1500"
    ),
    Operation("call add, release_gil=False", 2.2, _held("add(20, 22)"), "r == 42"),
    Operation("call with a struct, release_gil=False", 2.2, _held("engine_clock(p)"), "r == 1500"),
    Operation(
        "Sizeof.name",
        1.2,
        {
            "structbind": " | r = Sizeof.VkGpaDeviceGetClockInfoAMD",
            "ctypes": " | r = sizeof(Clock)",
        },
        "r == 32",
    ),
    Operation(
        "a callback from C",
        1.0,
        _everywhere({"structbind": "", "cffi": ""}, "r = repeat(step, 1000)"),
        "r == 1000",
        1000,
    ),
    Operation(
        "sum a column, against numpy",
        0.95,
        {
            "structbind": f"{COLUMN}; b.fill(1) | "
            "r = numpy.asarray(b.column('engineClockFrequency')).sum()",
            "numpy": f"{COLUMN}; a.view('u1')[:] = 1 | r = a['engineClockFrequency'].sum()",
        },
        f"r == 0x01010101 * {MILLION}",
        MILLION,
    ),
]
FLOORS = {
    "a __slots__ attribute": "s = type('Plain', (), {'__slots__': 'x'})(); s.x = 1500 | r = s.x",
    "a built-in call": "f = abs | r = f(20)",
}


class Timer:
    """Times one statement with its names as locals, unrolled so that the loop costs little."""

    def __init__(self, code: str, names: Names, check: str = "True", items: int = 1) -> None:
        setup, statement = (part.strip() for part in code.split("|"))
        names = names | {"numpy": numpy}
        exec(setup, names)
        exec(f"{statement}\nassert {check}", trial := dict(names))
        del trial, names["__builtins__"]
        unrolled = 20 if items == 1 else 1
        local_names = "; ".join(f"{name} = given[{name!r}]" for name in names)
        self._timer = timeit.Timer(
            "\n".join([statement] * unrolled), local_names, time.process_time, {"given": names}
        )
        self._loops = 1
        while self._timer.timeit(self._loops) < SECONDS_A_ROUND / 2:
            self._loops *= 2
        self._operations = self._loops * unrolled * items

    def nanoseconds(self) -> float:
        return self._timer.timeit(self._loops) / self._operations * 1e9


def _fastest(timers: dict[str, Timer]) -> dict[str, float]:
    rounds = [{tool: timer.nanoseconds() for tool, timer in timers.items()} for _ in range(ROUNDS)]
    return {tool: min(each[tool] for each in rounds) for tool in timers}


def measure(operation: Operation, tools: dict[str, Names]) -> Result:
    code = dict(operation.code)
    if "cffi" in code:
        code["cffi compiled"] = code["cffi"]
    timers = {
        tool: Timer(text, tools.get(tool, tools["structbind"]), operation.check, operation.items)
        for tool, text in code.items()
    }
    return Result(operation.title, operation.goal, _fastest(timers))


def main(words: list[str]) -> list[Result]:
    with tempfile.TemporaryDirectory() as folder:
        tools = bind_all(Path(folder))
    headings = "".join(f"{word:>7}" for word in ("ctypes", "cffi", "cffi C", "ratio"))
    print(f"{'nanoseconds':<38}{'ours':>6}{headings}{'goal':>6}")
    results = []
    for operation in OPERATIONS:
        if words and not any(word in operation.title for word in words):
            continue
        result = measure(operation, tools)
        times = result.nanoseconds
        peers = "".join(f"{times[peer]:7.1f}" if peer in times else f"{'':7}" for peer in PEERS)
        verdict = "" if result.ratio >= result.goal else " short"
        print(
            f"{result.title:<38}{times['structbind']:6.1f}{peers}"
            f"{result.ratio:7.2f}{result.goal:6.2f}{verdict}",
            flush=True,
        )
        results.append(result)
    floors = _fastest({title: Timer(code, {}) for title, code in FLOORS.items()})
    for title, nanoseconds in floors.items():
        print(f"{'floor: ' + title:<38}{nanoseconds:6.1f}")
    return results


if __name__ == "__main__":
    main(sys.argv[1:])
