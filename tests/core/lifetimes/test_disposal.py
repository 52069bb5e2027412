"""sb.Owned on a struct that C fills: what C put there is cleared once."""

import copy
import gc
from typing import Annotated

import pytest
from lifetimes.ledger import Box, Hook, Status

import structbind as sb

pytestmark = pytest.mark.forked


def filled(c, parent=None):
    box = Box()
    c.fill(box, parent)
    return box


def test_it_runs_before_the_memory_goes(c):
    box = filled(c)
    twin = copy.copy(box)
    assert c.ended() == []
    del box
    assert c.ended() == [1]
    del twin
    assert c.ended() == [1]


@pytest.mark.parametrize("end", ["close", "clear"])
def test_it_runs_once_if_the_struct_is_closed_or_cleared_by_hand(c, end):
    box = filled(c)
    getattr(c, end, sb.close)(box)
    assert c.ended() == [1]
    del box
    assert c.ended() == [1]


def test_a_struct_that_was_cleared_by_hand_can_be_filled_again(c):
    box = filled(c)
    c.clear(box)
    c.fill(box)
    assert box.content == 2
    del box
    assert c.ended() == [1, 2]


def test_it_runs_before_the_struct_is_filled_again(c):
    box = filled(c)
    c.fill(box)
    assert (c.ended(), box.content) == ([1], 2)


def test_it_does_not_run_after_a_call_that_failed(c):
    with pytest.raises(sb.CallError):
        c.fill(Box(), None, 1)
    assert c.ended() == []


@pytest.mark.parametrize(
    "overwrite", [lambda boxes: boxes.__setitem__(1, Box()), lambda boxes: boxes[1:2].zero()]
)
@pytest.mark.parametrize("count", [3, 100])
def test_each_struct_of_a_buffer_is_cleared_by_itself(c, overwrite, count):
    boxes = sb.StructBuffer[Box](count)
    for box in boxes:
        c.fill(box)
    overwrite(boxes)
    assert c.ended() == [2]
    boxes.close()
    assert sorted(c.ended()) == list(range(1, count + 1))


def test_a_struct_with_no_pointers_is_cleared_before_it_is_overwritten(c):
    class Plain(sb.Struct):
        content: sb.size_t = 0

    @c.library.function
    def clear(box: sb.Mut[Plain], parent: sb.VoidPtr = None) -> None: ...
    @c.library.function
    def fill(
        box: Annotated[sb.Mut[Plain], sb.Owned(clear)], parent: sb.VoidPtr, status: sb.c_int
    ) -> Status: ...

    boxes = sb.StructBuffer[Plain](2)
    for overwrite in (
        lambda: boxes.__setitem__(0, Plain()),
        lambda: boxes.copy_from([Plain()]),
        boxes.zero,
    ):
        fill(boxes[0], None, 0)
        overwrite()
        assert c.living() == 0
    assert c.ended() == [1, 2, 3]


@pytest.mark.parametrize("end", ["close", "clear", "fill"])
def test_what_is_borrowed_from_the_struct_is_closed(c, end):
    box = filled(c)
    part = c.part_of_box(box)
    getattr(c, end, sb.close)(box)
    assert part.is_null and c.ended() == [1]


@pytest.mark.parametrize("end", ["clear", "fill"])
def test_it_is_refused_under_an_export_of_what_is_borrowed_or_a_running_call(c, end):
    box = filled(c)
    with memoryview(c.part_of_box(box)), pytest.raises(BufferError):
        getattr(c, end)(box)
    with pytest.raises(BufferError):
        c.use_box(box, Hook(lambda: getattr(c, end)(box)))
    assert c.ended() == []


@pytest.mark.parametrize("end", ["close", "release"])
def test_it_runs_before_the_end_of_what_it_needs_and_the_struct_stays_open(c, end):
    context = c.make()
    box = filled(c, context)
    getattr(c, end, sb.close)(context)
    assert c.ended() == [2, 1] and box.content == 2


def test_once_it_has_run_the_struct_no_longer_holds_what_it_needed(c):
    box = filled(c, c.make())
    c.fill(box)
    assert c.ended() == [2, 1]


def test_it_runs_in_collected_garbage(c):
    cycle = [filled(c, c.make())]
    cycle.append(cycle)
    del cycle
    gc.collect()
    assert c.ended() == [2, 1]


def test_wrapped_memory_is_refused_since_its_end_cannot_be_seen(c):
    with pytest.raises(TypeError, match="wrapped"):
        c.fill(sb.Pointer[Box].wrap(bytearray(64)))
    assert c.living() == 0
