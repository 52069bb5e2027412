"""A parameter remembers what has passed, and the checks must hold on later calls all the same."""

import gc
from typing import Annotated, Any

import numpy as np
import pytest

import structbind as sb

pytestmark = pytest.mark.forked

SOURCE = """
#include <string.h>
typedef struct { const int *items; long long count; } Slice;
int total(const int *items, int n) { int sum = 0; while (n--) sum += items[n]; return sum; }
const int *last(Slice slice) { return slice.items + slice.count - 1; }
int bytes_in(const char *text) { return (int)strlen(text); }
int first_of(const int *row) { return *row; }
unsigned long long word_at(const unsigned long long *address) { return *address; }
unsigned long long same_word(unsigned long long word) { return word; }
"""


class Row(sb.Struct):
    first: sb.c_int = 0
    rest: Annotated[sb.Array[sb.c_int], sb.Length(3)] = sb.ZERO


class Slice(sb.Struct):
    items: sb.Pointer[sb.c_int]
    count: sb.int64


@pytest.mark.parametrize("element", [sb.c_int, Any])
def test_arrays_are_checked_on_every_call(library, element):
    @library.function
    def total(items: Annotated[sb.Ref[element], sb.Length("n")], n: sb.c_int) -> sb.c_int: ...

    rows = sb.StructBuffer[Row]([Row(first=9, rest=[1, 2, 3]), Row(first=8)])
    for _ in range(3):
        assert (total(rows[0].rest, 3), total(rows[0].rest[1:], 2)) == (6, 5)
        with pytest.raises(TypeError, match="gaps"):
            total(rows.column("first"), 2)
        with pytest.raises(ValueError, match="at least"):
            total(rows[0].rest[1:], 9)
    rest = rows[0].rest
    total(rest, 3)
    rows.close()
    with pytest.raises(sb.ClosedError):
        total(rest, 3)


def test_numpy_arrays_are_checked_on_every_call(library):
    @library.function
    def total(items: Annotated[sb.Ref[sb.c_int], sb.Length("n")], n: sb.c_int) -> sb.c_int: ...

    values = np.arange(6, dtype=np.intc)
    misaligned = np.zeros(13, np.uint8)[1:].view(values.dtype)
    for _ in range(4):
        assert (total(values, 6), total(values.reshape(2, 3)[1], 3)) == (15, 12)
    for wrong, count, error in [
        (values[::2], 3, ValueError),
        (values.reshape(2, 3).T, 6, ValueError),
        (values[:2], 3, ValueError),
        (misaligned, 3, ValueError),
        (values.astype(np.float32), 6, TypeError),
    ]:
        total(values, 6)
        with pytest.raises(error):
            total(wrong, count)


def test_a_struct_by_value_lends_its_targets_on_every_call(library):
    @library.function
    def last(slice: Slice) -> sb.Pointer[sb.c_int]: ...

    before = sb.memory.total_count()
    ends = [last(Slice(items=sb.Pointer[sb.c_int]([0, n]), count=2)) for n in range(3)]
    gc.collect()
    assert sb.memory.total_count() == before + 3
    assert [end[0] for end in ends] == [0, 1, 2]


def test_text_beyond_ascii_is_checked_too(library):
    @library.function
    def bytes_in(text: sb.CString) -> sb.c_int: ...

    assert (bytes_in("né"), bytes_in("n\udcff")) == (3, 2)
    with pytest.raises(ValueError, match="NUL"):
        bytes_in("é\0é")


def test_structs_are_checked_on_every_call(library):
    @library.function
    def first_of(row: sb.Mut[Row]) -> sb.c_int: ...

    @library.function(symbol="first_of")
    def first_of_any(row: sb.Mut[Any]) -> sb.c_int: ...

    closed = Row()
    sb.close(closed)
    for function in (first_of, first_of_any):
        assert [function(Row(first=n)) for n in range(3)] == [0, 1, 2]
        with pytest.raises(sb.ClosedError, match="argument row of first_of.*Row is closed"):
            function(closed)
    with pytest.raises(TypeError, match="got Slice"):
        first_of(Slice(items=None, count=0))


@pytest.mark.parametrize(
    ("ctype", "wanted"),
    [(sb.c_int, "an int"), (sb.float64, "a float"), (sb.complex128, "a complex")],
)
def test_an_array_in_place_of_a_number_is_refused_by_name(library, ctype, wanted):
    @library.function(symbol="first_of")
    def never_reached(row: sb.Ref[Row], n: ctype) -> None: ...

    with pytest.raises(TypeError, match=f"argument n of .* takes {wanted}; got numpy.ndarray"):
        never_reached(Row(), np.zeros(2))


@pytest.mark.parametrize("name", [f"{u}int{bits}" for u in ("", "u") for bits in (8, 16, 32, 64)])
def test_an_integer_result_ignores_the_rest_of_its_register(library, name):
    @library.function
    def word_at(address: sb.Ref[sb.uint64]) -> getattr(sb, name): ...

    @library.function
    def same_word(word: sb.uint64) -> getattr(sb, name): ...

    for word in (0, 1, 0x7F, 0x1234_5680, 0x0123_4567_89AB_CDEF, 2**63, 2**64 - 1):
        expected = int(np.array([word], np.uint64).view(name)[0])
        memory = sb.Pointer[sb.uint64]([word])
        assert [word_at(memory), word_at(memory), same_word(word)] == [expected] * 3
