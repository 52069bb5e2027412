"""A pointer that was read from a struct ends when C clears that struct."""

from typing import Annotated

import pytest

import structbind as sb

pytestmark = pytest.mark.forked

SOURCE = r"""
#include <stdlib.h>
typedef struct { int tag; int *value; } Box;
static int living;
int count_living(void) { return living; }
void box_fill(Box *box, int value) { box->value = malloc(4); *box->value = value; living++; }
void box_clear(Box *box) { free(box->value); box->value = NULL; living--; }
"""


class Box(sb.Struct):
    tag: sb.c_int = 0
    value: sb.Pointer[sb.c_int] = sb.ZERO


@pytest.fixture
def c(library):
    class C:
        @library.function
        def count_living() -> sb.c_int: ...
        @library.function
        def box_clear(box: sb.Mut[Box]) -> None: ...
        @library.function
        def box_fill(box: Annotated[sb.Mut[Box], sb.Owned(box_clear)], value: sb.c_int) -> None: ...

    return C


@pytest.mark.parametrize("count", [1, 3, 100])
@pytest.mark.parametrize("end", ["clear", "refill", "overwrite"])
def test_only_the_cleared_structs_pointers_are_closed(c, count, end):
    boxes = sb.Pointer[Box](count)
    for i in range(count):
        c.box_fill(boxes[i], i)
    values = [box.value for box in boxes]
    ended = count // 2
    if end == "clear":
        c.box_clear(boxes[ended])
    elif end == "refill":
        c.box_fill(boxes[ended], -1)
    else:
        boxes[ended] = Box()
    with pytest.raises(sb.ClosedError):
        values.pop(ended)[0]
    assert [value[0] for value in values] == [i for i in range(count) if i != ended]
    boxes.close()
    assert c.count_living() == 0


def test_the_pointer_keeps_the_struct_filled_and_an_export_puts_off_its_end(c):
    box = Box()
    c.box_fill(box, 5)
    value = box.value
    with memoryview(value.sized(1)) as exported:
        with pytest.raises(BufferError):
            c.box_clear(box)
        del box
        assert (exported[0], c.count_living()) == (5, 1)
    del value, exported
    assert c.count_living() == 0
