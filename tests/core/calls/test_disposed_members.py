"""A pointer that was read from a struct ends when C clears that struct."""

import copy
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
typedef struct { char *text; int *value; } Note;
void note_fill(Note *note) {
    note->text = calloc(1, 2); note->text[0] = 'a';
    note->value = malloc(4); *note->value = 7;
}
void note_clear(Note *note) { free(note->text); free(note->value); } /* It leaves the pointers. */
int note_value(const Note *note) { return *note->value; }
"""


class Box(sb.Struct):
    tag: sb.c_int = 0
    value: sb.Pointer[sb.c_int] = sb.ZERO


class Note(sb.Struct):
    text: sb.CString = None
    value: sb.Pointer[sb.c_int] = sb.ZERO


class Folder(sb.Struct):
    note: Note


@pytest.fixture
def c(library):
    class C:
        @library.function
        def count_living() -> sb.c_int: ...
        @library.function
        def box_clear(box: sb.Mut[Box]) -> None: ...
        @library.function
        def box_fill(box: Annotated[sb.Mut[Box], sb.Owned(box_clear)], value: sb.c_int) -> None: ...
        @library.function
        def note_clear(note: sb.Mut[Note]) -> None: ...
        @library.function
        def note_fill(note: Annotated[sb.Mut[Note], sb.Owned(note_clear)]) -> None: ...
        @library.function
        def note_value(note: sb.Ref[Note]) -> sb.c_int: ...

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


def assert_closed(c, note):
    for use in lambda: note.text, lambda: note.value[0], lambda: c.note_value(note):
        with pytest.raises(sb.ClosedError):
            use()
    assert "closed" in repr(note)


def test_pointers_that_c_leaves_in_a_cleared_struct_are_closed_until_it_is_filled_again(c):
    note = Note()
    for _ in range(2):
        c.note_fill(note)
        assert (note.text, note.value[0], c.note_value(note)) == ("a", 7, 7)
        c.note_clear(note)
        assert_closed(c, note)


@pytest.mark.parametrize("end", ["drop", "clear", "close", "refill"])
@pytest.mark.parametrize(
    "duplicate",
    [
        copy.copy,
        lambda note: copy.copy(copy.deepcopy(note)),
        lambda note: Folder(note=note).note,
        lambda note: sb.StructBuffer[Note](1000).put(500, note)[500],
    ],
)
def test_the_pointers_of_a_copy_end_with_the_original(c, duplicate, end):
    note = Note()
    c.note_fill(note)
    twin = duplicate(note)
    assert (twin.text, twin.value[0], c.note_value(twin)) == ("a", 7, 7)
    if end == "drop":
        del note
    else:
        {"clear": c.note_clear, "close": sb.close, "refill": c.note_fill}[end](note)
    assert_closed(c, twin)


def test_a_pointer_that_was_read_from_a_copy_keeps_the_original_filled(c):
    box = Box()
    c.box_fill(box, 5)
    value = copy.copy(box).value
    del box
    assert (value[0], c.count_living()) == (5, 1)
    del value
    assert c.count_living() == 0
