"""A parameter remembers what it has taken, to be faster. That must never change what it takes."""

import array
import ctypes
from typing import Annotated, Any

import numpy as np
import pytest

import structbind as sb


class Point(sb.Struct):
    x: sb.int32
    y: sb.int32


class Point3(Point):
    z: sb.int32


Ints = sb.Pointer[sb.int32]
Hook = sb.Function[[], sb.c_int]
PARAMETERS = [
    sb.CString,
    sb.VoidPtr,
    sb.Mut[Any],
    sb.Ref[sb.c_char],
    sb.Ref[sb.int32],
    sb.Mut[sb.int32],
    sb.Ref[Point],
    sb.Ref[Point3],
    sb.Ref[sb.CString],
    sb.Ref[Annotated[sb.Array[sb.int32], sb.Length(2)]],
    Annotated[sb.Ref[sb.int32], sb.Length(3)],
    Annotated[sb.VoidPtr, sb.Length(9)],
    Hook,
]


def closed(memory):
    sb.close(memory)
    return memory


def many_values():
    ints, points = np.zeros(8, np.int32), np.zeros(4, sb.dtype(Point))
    odd = memoryview(bytearray(33))[1:]
    return [
        *(None, 0, "text", "a\0b", b"", b"abcd\0efg", bytearray(), bytearray(16), [1, 2, 3]),
        *(ints, ints[:0], ints[:1], ints[:3], ints[::2], ints.reshape(4, 2), ints.reshape(2, 4)),
        *(ints.reshape(4, 2).T, ints.view(np.float32), ints.view(">i4"), np.frombuffer(odd, "i4")),
        *(np.frombuffer(bytes(16), "i4"), np.array(1, "i4"), np.array([None]), ints.view("u1")),
        *(points, points[:0], points[::2], points[0], np.zeros(2, sb.dtype(Point3))),
        *(array.array("i", [1, 2, 3]), array.array("f", [1]), odd, odd.cast("i"), odd[::2]),
        *(ctypes.c_int(), (ctypes.c_int * 4)(), ctypes.pointer(ctypes.c_int())),
        *(Point(), Point3(), closed(Point()), sb.StructBuffer[Point](2)[2:]),
        *(sb.StructBuffer[Point](2), sb.StructBuffer[Point3](2)),
        *(sb.StructBuffer[Point](2).column("x"), sb.Pointer[Point].from_address(0)),
        *(Ints(4), Ints(2), Ints(4)[::2], closed(Ints(4)), Ints.wrap(bytes(16))),
        *(Ints.from_address(4096), Ints.from_address(4097), sb.Pointer[sb.float32](4)),
        *(sb.VoidPtr(16), sb.VoidPtr(4), sb.Handle(None), sb.Pointer[sb.CString](1)),
        *(Hook(int), Hook.from_address(0), sb.Function[[], None](int), int),
    ]


def outcome(function, value):
    try:
        return function(value)
    except (TypeError, ValueError, sb.ClosedError) as error:
        return type(error)


@pytest.fixture(scope="module")
def library(build_c):
    return sb.Library(build_c("void *same(void *start) { return start; }"))


@pytest.mark.parametrize("annotation", PARAMETERS)
def test_earlier_arguments_do_not_change_what_becomes_of_a_later_one(library, annotation):
    def declare():
        @library.function
        def same(start: annotation) -> sb.uintptr_t: ...

        # A list is copied to a new place each time, so its address cannot be compared.
        return lambda value: same(value) > 0 if isinstance(value, list) else same(value)

    values = many_values()
    at_first = [outcome(declare(), value) for value in values]
    accepted = [v for v, result in zip(values, at_first, strict=True) if isinstance(result, int)]
    assert 1 < len(accepted) < len(values)
    for earlier in accepted:
        same = declare()
        for value, expected in zip(values, at_first, strict=True):
            for _ in range(3):
                same(earlier)
            assert outcome(same, value) == expected, (earlier, value)
