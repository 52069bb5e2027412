"""How much more work two threads do than one on free-threaded Python. They share only types and
functions, and each has its own memory."""

from __future__ import annotations

import ctypes
import ctypes.util
import os
import sys
import threading
import time
from itertools import islice
from statistics import median
from typing import Annotated, Any

import cffi

import structbind as sb

ROUNDS = 60
SECONDS_A_ROUND = 0.015

libc = sb.Library("c")


class Point(sb.Struct):
    x: sb.int32 = 0
    y: sb.int32 = 0


class Link(sb.Struct):
    to: sb.Pointer[Point] = sb.ZERO


@libc.function
def labs(value: sb.c_long) -> sb.c_long: ...
@libc.function
def strnlen(text: Annotated[sb.Ref[Any], sb.Length("n")], n: sb.size_t) -> sb.size_t: ...


def ours() -> dict[str, Any]:
    return {"Point": Point, "Link": Link, "labs": labs, "strnlen": strnlen}


def with_ctypes() -> dict[str, Any]:
    class Point(ctypes.Structure):
        _fields_ = (("x", ctypes.c_int32), ("y", ctypes.c_int32))

    class Link(ctypes.Structure):
        _fields_ = (("to", ctypes.POINTER(Point)),)

    c = ctypes.CDLL(ctypes.util.find_library("c"))
    c.labs.argtypes, c.labs.restype = [ctypes.c_long], ctypes.c_long
    c.strnlen.argtypes, c.strnlen.restype = (
        [ctypes.POINTER(Point), ctypes.c_size_t],
        ctypes.c_size_t,
    )
    names = {"Point": Point, "Link": Link, "pointer": ctypes.pointer}
    return names | {"labs": c.labs, "strnlen": c.strnlen}


def with_cffi() -> dict[str, Any]:
    ffi = cffi.FFI()
    ffi.cdef("""
        typedef struct { int32_t x, y; } Point;
        typedef struct { Point *to; } Link;
        long labs(long);
        size_t strnlen(const Point *, size_t);
    """)
    c = ffi.dlopen(ctypes.util.find_library("c"))
    names = {"new": ffi.new, "POINT": ffi.typeof("Point *"), "LINK": ffi.typeof("Link *")}
    return names | {"labs": c.labs, "strnlen": c.strnlen, "library": c}


TOOLS = {"ours": ours, "ctypes": with_ctypes, "cffi": with_cffi}
SETUP = {
    "ours": "p = Point(); link = Link(); target = p",
    "ctypes": "p = Point(); link = Link(); target = pointer(p)",
    "cffi": "p = new(POINT); link = new(LINK); target = p",
}
ROWS = {
    "plain Python, for the machine": dict.fromkeys(TOOLS, "count + count"),
    "call with a number": dict.fromkeys(TOOLS, "labs(-5)"),
    "call with a struct": dict.fromkeys(TOOLS, "strnlen(p, 8)"),
    "read and write a field": dict.fromkeys(TOOLS, "p.x = p.y"),
    "make and drop a struct": {"ours": "Point()", "ctypes": "Point()", "cffi": "new(POINT)"},
    "store in a pointer field": dict.fromkeys(TOOLS, "link.to = target"),
}


def make_loop(tool: str, statement: str, names: dict[str, Any]) -> Any:
    """The shared names are globals, as in a program. Each call makes its own memory."""
    body = "\n".join([f"        {statement}"] * 20)
    exec(f"def loop(count):\n    {SETUP[tool]}\n    for _ in range(count):\n{body}", names)
    return names["loop"]


def seconds(loop: Any, count: int, thread_count: int) -> float:
    """Each thread has a processor to itself, since the scheduler is slow to move a new one."""

    def run(processor: int) -> None:
        os.sched_setaffinity(0, {processor})
        ready.wait()
        loop(count)

    processors = sorted(os.sched_getaffinity(0))[:thread_count]
    threads = [threading.Thread(target=run, args=(each,)) for each in processors]
    starts: list[float] = []
    ready = threading.Barrier(thread_count, lambda: starts.append(time.perf_counter()))
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    return time.perf_counter() - starts[0]


def measure(loops: list[Any]) -> list[tuple[float, float]]:
    """For each loop, one thread's nanoseconds for an operation, and two threads' work over one's.

    A round visits every loop, so that a slow spell of a shared machine does not fall on one.
    """
    counts = [max(1, int(2000 * SECONDS_A_ROUND / seconds(loop, 2000, 1))) for loop in loops]
    alone: list[list[float]] = [[] for _ in loops]
    gains: list[list[float]] = [[] for _ in loops]
    for _ in range(ROUNDS):
        for i, (loop, count) in enumerate(zip(loops, counts, strict=True)):
            one, two = seconds(loop, count, 1), seconds(loop, count, 2)
            alone[i].append(one / (20 * count) * 1e9)
            gains[i].append(2 * one / two)
    return [(median(times), median(ratios)) for times, ratios in zip(alone, gains, strict=True)]


def main() -> None:
    tools = {tool: make() for tool, make in TOOLS.items()}
    if getattr(sys, "_is_gil_enabled", lambda: True)():
        sys.exit("this benchmark needs a free-threaded Python; run make bench-threads")
    print(f"{'two threads over one (ns alone)':34}" + "".join(f"{tool:>14}" for tool in tools))
    loops = [make_loop(tool, code[tool], tools[tool]) for code in ROWS.values() for tool in tools]
    results = iter(measure(loops))
    for title in ROWS:
        cells = (f"{gain:.2f} ({alone:.0f})" for alone, gain in islice(results, len(tools)))
        print(f"{title:34}" + "".join(f"{cell:>14}" for cell in cells), flush=True)


if __name__ == "__main__":
    main()
