"""No kind of call, accepted or refused, leaves a reference or an allocation behind."""

import contextlib
import gc
import sys
import time
import tracemalloc
from pathlib import PurePath
from typing import Annotated, Any

import numpy as np
import pytest

import structbind as sb

SOURCE = """
void *same(void *start) { return start; }
void scribble(char *out) { out[0] ^= 1; }
void ignore(void) {}
"""
ROUNDS = 100
N = sb.Length("n")


class Point(sb.Struct):
    x: sb.float64
    y: sb.float64


class Large(sb.Struct):
    name: sb.CString
    data: Annotated[bytes, sb.Length(5000)]


Move = sb.Function[[Point, sb.CString], Point]


def fail(*arguments):
    raise KeyError


def traced_bytes():
    return tracemalloc.get_traced_memory()[0]


def assert_leaves_nothing(action, watched):
    def repeat():
        for _ in range(ROUNDS):
            action()
        gc.collect()
        return [sys.getrefcount(thing) for thing in watched]

    tracemalloc.start()
    try:
        counts_before = repeat()
        # The smallest object has 16 bytes, so one lost in each round would exceed this limit.
        limit = traced_bytes() + 8 * ROUNDS
        assert repeat() == counts_before
        # A callback that raised leaves a thread, which frees its lock when it next gets to run.
        deadline = time.monotonic() + 60
        while traced_bytes() >= limit and time.monotonic() < deadline:
            time.sleep(0.01)
        assert traced_bytes() < limit
    finally:
        tracemalloc.stop()


ARGUMENTS = {
    "a struct by value": (Point, Point),
    "a large struct by value": (Large, lambda: Large(name="name")),
    "a struct": (sb.Ref[Point], Point),
    "a large integer": (sb.int64, lambda: int("1" * 18)),
    "a numpy integer": (sb.int64, lambda: np.int64(10**12)),
    "a complex number": (sb.complex128, lambda: complex(1, 2)),
    "str": (sb.CString, lambda: "é" * 9),
    "str with an escape": (sb.CString, lambda: "\udce9" * 9),
    "str for char *": (sb.Ref[sb.c_char], lambda: "é" * 9),
    "wide text": (sb.WString, lambda: "é" * 9),
    "a path": (sb.CString, lambda: PurePath("name")),
    "bytes for Mut": (sb.Mut[Any], lambda: bytes(900)),
    "a bytearray": (sb.VoidPtr, lambda: bytearray(9)),
    "a numpy array": (sb.Ref[sb.float64], lambda: np.zeros(9)),
    "a structured array": (sb.Ref[Point], lambda: np.zeros(9, sb.dtype(Point))),
    "a list": (sb.Ref[sb.CString], lambda: ["one", "two"]),
    "a handle": (sb.VoidPtr, lambda: sb.Handle([])),
    "a callback": (Move, lambda: Move(fail)),
}


@pytest.mark.forked
@pytest.mark.parametrize("kind", ARGUMENTS)
def test_an_argument_is_let_go_however_the_call_ends(library, kind):
    annotation, make = ARGUMENTS[kind]

    def ignore(
        first: annotation, data: Annotated[sb.VoidPtr, N], n: sb.uint8 = 0, *rest: sb.VarArgs
    ) -> None: ...

    plain, checked = library.function(ignore), library.function(check=fail)(ignore)
    value, data = make(), bytearray(4)

    def every_ending():
        plain(value, data)
        plain(data=data, first=value)
        plain(value, data, 4, data, "é", 2**40)
        for error, call in (
            (ValueError, lambda: plain(value, data, 5)),
            (OverflowError, lambda: plain(value, data, 256)),
            (TypeError, lambda: plain(value, data, 0, data, object())),
            (TypeError, lambda: plain(value, data, count=1)),
            (KeyError, lambda: checked(value, data=data)),
        ):
            try:
                call()
            except error:
                continue
            raise AssertionError(f"no {error}")

    assert_leaves_nothing(every_ending, [value, data, type(value), plain])


@pytest.mark.forked
@pytest.mark.parametrize(
    "result",
    [
        sb.VoidPtr,
        sb.CString,
        Annotated[sb.CString, N],
        Annotated[sb.Pointer[sb.uint8], N],
        Move,
    ],
)
def test_a_result_that_points_into_an_argument_lets_it_go(library, result):
    @library.function
    def same(start: sb.VoidPtr, n: sb.size_t) -> result: ...

    data, owner = bytearray(b"abc\0"), sb.Pointer[sb.uint8](b"abc\0")
    assert_leaves_nothing(lambda: (same(data, 3), same(owner, 3)), [data, owner])


@pytest.mark.forked
def test_putting_bytes_back_leaves_nothing(library):
    @library.function
    def scribble(out: sb.Mut[sb.c_char]) -> None: ...

    values = [bytes(900), "é" * 9, [1, 2]]

    def write_to_each():
        for value in values:
            with contextlib.suppress(TypeError):
                scribble(value)

    assert_leaves_nothing(write_to_each, values)


@pytest.mark.forked
def test_a_callback_leaves_nothing_however_it_ends():
    point = Point()

    def recover(error):
        return point

    def every_ending():
        Move(lambda moved, text: point)(point, "text")
        for move in (Move(fail), Move(fail, on_error=recover), Move(lambda moved, text: text)):
            with contextlib.suppress(KeyError, TypeError):
                move(point, "text")

    assert_leaves_nothing(every_ending, [point, fail, recover, Move, Point])


@pytest.mark.forked
def test_a_declaration_that_is_dropped_leaves_nothing(library):
    default = bytearray(4)

    def declare_and_call():
        @library.function(check=lambda *_: None)
        def same(start: Annotated[sb.VoidPtr, N] = default, n: sb.size_t = 4) -> None: ...

        same()

    assert_leaves_nothing(declare_and_call, [default, library])
