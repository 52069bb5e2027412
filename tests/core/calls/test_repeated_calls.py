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
"""


class Row(sb.Struct):
    first: sb.c_int = 0
    rest: Annotated[sb.Array[sb.c_int], sb.Length(3)] = sb.ZERO


class Slice(sb.Struct):
    items: sb.Pointer[sb.c_int]
    count: sb.int64


@pytest.fixture(scope="module")
def library(build_c):
    return sb.Library(build_c(SOURCE))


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
