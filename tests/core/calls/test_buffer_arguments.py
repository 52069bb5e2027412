"""numpy arrays and other buffers as pointer arguments."""

import array
import mmap
from typing import Any

import numpy as np
import pytest

import structbind as sb

SOURCE = """
#include <stdint.h>
int calls;
uintptr_t address_of(void *start) { calls++; return (uintptr_t)start; }
void during(void *start, void (*action)(void)) { (void)start; action(); }
void *same(void *start) { return start; }
"""
Action = sb.Function[[], None]
NUMBERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
NUMBERS += ["float16", "float32", "float64", "complex64", "complex128"]


class Point(sb.Struct):
    x: sb.int32
    y: sb.int32


@pytest.fixture(scope="module")
def taking(library):
    """A function with one parameter of a given type, which returns the address that C got."""

    def bind(annotation):
        @library.function
        def address_of(start: annotation) -> sb.uintptr_t: ...

        return address_of

    return bind


@pytest.mark.parametrize("name", NUMBERS)
def test_an_array_passes_without_a_copy_only_for_its_own_element_type(taking, name):
    address_of = taking(sb.Ref[getattr(sb, name)])
    # Twice, because what is remembered about one array must not let the next one through.
    for other in NUMBERS * 2:
        values = np.zeros(8, other)
        if other == name or name in ("int8", "uint8"):
            assert address_of(values) == values.ctypes.data
        else:
            with pytest.raises(TypeError, match="argument start of address_of"):
                address_of(values)


def test_two_spellings_of_one_integer_type_pass_alike(taking):
    address_of = taking(sb.Ref[sb.int64])
    for values in (np.zeros(2, np.longlong), np.zeros(2, "=i8"), np.zeros(2, "<i8")):
        assert address_of(values) == values.ctypes.data


@pytest.mark.parametrize(
    "make",
    [
        lambda: np.zeros((3, 4)),
        lambda: np.zeros((3, 4))[1],
        lambda: np.zeros(8)[3:],
        lambda: np.zeros(8)[::8],
        lambda: np.zeros(()),
        lambda: np.frombuffer(bytes(32)),
        lambda: np.zeros(4).view(type("Subclass", (np.ndarray,), {})),
        lambda: array.array("d", [1, 2]),
        lambda: memoryview(bytearray(32)).cast("d")[1:],
    ],
)
def test_contiguous_doubles_pass_whatever_holds_them(taking, make):
    values = make()
    assert taking(sb.Ref[sb.float64])(values) == np.asarray(values).ctypes.data


@pytest.mark.parametrize("annotation", [sb.Ref[sb.float64], sb.Ref[sb.uint8], sb.VoidPtr])
@pytest.mark.parametrize(
    "make",
    [
        lambda: np.zeros(8)[::2],
        lambda: np.zeros(8)[::-1],
        lambda: np.zeros((3, 4))[:, 1],
        lambda: np.broadcast_to(1.0, 8),
        lambda: memoryview(bytearray(32)).cast("d")[::2],
        lambda: np.array([None, None]),
        lambda: np.zeros(2, [("number", "f8"), ("thing", "O")]),
    ],
)
def test_scattered_elements_and_python_objects_never_reach_c(library, taking, annotation, make):
    calls = sb.Pointer[sb.c_int].from_address(library.address("calls"))
    address_of = taking(annotation)
    address_of(np.zeros(8))
    before = calls[0]
    with pytest.raises((TypeError, ValueError), match="argument start of address_of"):
        address_of(make())
    assert calls[0] == before


@pytest.mark.parametrize(
    ("make", "error"),
    [
        (lambda: np.zeros(4, ">f8"), TypeError),
        (lambda: np.zeros(4, np.complex64), TypeError),
        (lambda: np.zeros(4, "datetime64[s]"), (TypeError, ValueError)),
        (lambda: bytearray(32), TypeError),
        (lambda: np.zeros(40, np.uint8)[1:33].view(np.float64), (TypeError, ValueError)),
    ],
    ids=["swapped", "complex", "dates", "bytes", "misaligned"],
)
def test_memory_that_c_would_misread_as_doubles_is_refused(taking, make, error):
    address_of = taking(sb.Ref[sb.float64])
    address_of(np.zeros(4))
    with pytest.raises(error, match="argument start of address_of"):
        address_of(make())


def test_an_array_is_checked_again_after_its_dtype_has_changed(taking):
    address_of, values = taking(sb.Ref[sb.float64]), np.zeros(4)
    address_of(values)
    with pytest.raises(TypeError, match="int64"):
        address_of(values.view(np.int64))


def test_a_structured_array_must_have_the_structs_fields(taking):
    address_of, points = taking(sb.Ref[Point]), np.zeros(3, sb.dtype(Point))
    for _ in range(2):
        assert address_of(points) == points.ctypes.data
        for fields in ([("x", "f4"), ("y", "f4")], [("x", "i4")], [("x", ">i4"), ("y", ">i4")]):
            with pytest.raises(TypeError, match="argument start of address_of"):
                address_of(np.zeros(3, fields))


@pytest.mark.parametrize("annotation", [sb.VoidPtr, sb.Ref[sb.uint8], sb.Ref[Any]])
def test_a_buffer_cannot_be_resized_or_closed_until_the_call_returns(library, annotation):
    @library.function
    def during(start: annotation, action: Action) -> None: ...

    data, mapping = bytearray(8), mmap.mmap(-1, 4096)
    for buffer, change in ((data, data.clear), (mapping, mapping.close)):
        with pytest.raises(BufferError):
            during(buffer, Action(change))
        change()
    assert (data, mapping.closed) == (b"", True)


def test_a_buffer_is_given_back_when_a_later_argument_is_refused(library):
    @library.function
    def during(start: sb.VoidPtr, action: Action) -> None: ...

    data = bytearray(8)
    with pytest.raises(TypeError):
        during(data, "no function")
    data.clear()
    assert not data


@pytest.mark.forked
def test_a_result_inside_an_array_keeps_the_array_and_its_bounds(library):
    @library.function
    def same(start: sb.Ref[sb.float64]) -> sb.Pointer[sb.float64]: ...

    result = same(np.arange(4.0))
    others = [np.full(4, -1.0) for _ in range(100)]
    assert (list(result.sized(4)), len(others)) == ([0, 1, 2, 3], 100)
    with pytest.raises(ValueError, match="room for 4"):
        result.sized(5)
    with pytest.raises(TypeError, match="read-only"):
        same(np.frombuffer(bytes(8)))[0] = 1


def test_numpy_scalars_pass_as_numbers():
    echo = sb.Function[[sb.int8, sb.float32], sb.float64](lambda whole, real: whole + real)
    assert echo(np.int64(-3), np.float16(0.5)) == -2.5
    with pytest.raises(OverflowError):
        echo(np.int64(128), 0)
    with pytest.raises(TypeError):
        echo(np.float64(1), 0)


def test_a_pointer_made_from_a_matrix_has_its_elements_in_row_order():
    assert list(sb.Pointer[sb.float64](np.arange(4.0).reshape(2, 2).T)) == [0, 2, 1, 3]
