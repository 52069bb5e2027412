"""Pointer: allocation, the window, casts and bulk operations. Rule 4: no length from C."""

import copy
import itertools
import mmap
import struct
from typing import Annotated

import numpy
import pytest
from memory_types import (
    Bytes,
    Floats,
    Handle,
    Ints,
    Message,
    Point,
    Sample,
    c_malloc,
    counter,
    points,
)

import structbind as sb

pytestmark = pytest.mark.forked


def window(position=2, limit=7):
    values = Ints(range(10))
    values.limit, values.position = limit, position
    return values


def test_new_memory_is_zero_but_for_declared_defaults():
    assert (list(Ints()), list(Ints(3)), list(Ints(numpy.int8(2)))) == ([0], [0] * 3, [0] * 2)
    assert [sample.kind for sample in sb.Pointer[Sample](3)] == [7] * 3
    assert sb.Pointer[Sample].wrap(bytearray(sb.sizeof(Sample)))[0].kind == 0


def test_any_iterable_gives_the_elements():
    for values in ([1, 2], (1, 2), range(1, 3), iter([1, 2]), numpy.array([1, 2]), Bytes([1, 2])):
        assert bytes(Ints(values)) == struct.pack("2i", 1, 2)


def test_every_allocation_of_an_aligned_type_is_aligned():
    class Wide(sb.Struct, align=128):
        x: sb.uint8

    class Holder(sb.Struct):
        tag: sb.uint8
        wide: Wide

    made = [
        make()
        for _ in range(20)
        for make in (
            Wide,
            lambda: Holder().wide,
            lambda: sb.Pointer[Wide](3),
            lambda: sb.Pointer[Wide](1, align=8),
            lambda: sb.StructBuffer[Wide]([Wide()]),
            lambda: copy.copy(Wide()),
            lambda: sb.memory.realloc(sb.Pointer[Wide](), 256),
            lambda: Bytes(1, align=128),
        )
    ]
    assert {sb.addressof(each) % 128 for each in made} == {0}


@pytest.mark.parametrize(
    ("allocate", "error"),
    [
        (lambda: Ints(-1), ValueError),
        (lambda: Ints(2**62), OverflowError),
        (lambda: Ints(2**64), OverflowError),
        (lambda: Ints(2**60), MemoryError),
        (lambda: Ints(2**60, align=64), MemoryError),
        (lambda: Ints(1.5), TypeError),
        (lambda: Ints("12"), TypeError),
        (lambda: Ints([1, None]), TypeError),
        (lambda: Ints(1, align=3), ValueError),
        (lambda: Ints(1, align=2**70), ValueError),
        (lambda: sb.Pointer(1), TypeError),
        (lambda: sb.Pointer[int](1), sb.LayoutError),
        (lambda: sb.Pointer[Handle](), sb.LayoutError),
        (lambda: sb.StructBuffer[sb.int32](1), sb.LayoutError),
        (lambda: sb.allocate(Message, -1), ValueError),
        (lambda: sb.allocate(Message, 2**62), OverflowError),
        (lambda: sb.memory.calloc(2**40, 2**40), OverflowError),
    ],
)
def test_an_impossible_allocation_raises_and_allocates_nothing(allocate, error):
    live = counter()
    with pytest.raises(error):
        allocate()
    assert live() == 0


def test_everything_sees_the_window():
    values = window()
    assert (len(values), list(values), values[0], values[-1]) == (5, [2, 3, 4, 5, 6], 2, 6)
    assert bytes(values) == struct.pack("5i", 2, 3, 4, 5, 6)
    assert values.as_buffer().tolist() == numpy.asarray(values).tolist() == [2, 3, 4, 5, 6]
    address = values.zero().address
    values.position, values.limit = 0, 10
    assert (list(values), values.address + 8) == ([0, 1, 0, 0, 0, 0, 0, 7, 8, 9], address)


def test_indices_and_slices_work_as_a_lists_do():
    values, expected = window(), [2, 3, 4, 5, 6]
    for index in (5, -6, 2**31, 2**64, -(2**64)):
        with pytest.raises(IndexError):
            values[index]
        with pytest.raises(IndexError):
            values[index] = 0
    bounds = (None, -(2**70), -6, -2, 0, 1, 5, 9, 2**70)
    for part in itertools.starmap(slice, itertools.product(bounds, bounds, (None, 2, -1, 2**70))):
        assert list(values[part]) == numpy.asarray(values[part]).tolist() == expected[part]
        assert list(values[part][::-2]) == expected[part][::-2]
    assert list(reversed(values)) == expected[::-1]
    with pytest.raises(TypeError, match="an int or a slice"):
        values[1.0]


@pytest.mark.parametrize(
    ("name", "value"),
    [("position", -1), ("position", 8), ("limit", 1), ("limit", 11), ("capacity", 6)],
)
def test_position_limit_and_capacity_stay_in_order(name, value):
    values = window()
    with pytest.raises(ValueError, match=f"the {name} of .* got {value}"):
        setattr(values, name, value)
    assert (values.position, values.limit, values.capacity) == (2, 7, 10)


def test_capacity_shrinks_and_never_grows():
    values = window()
    values.capacity = 8
    with pytest.raises(ValueError, match="can be 7 to 8"):
        values.capacity = 9


def test_get_pointer_advances_the_address_and_shrinks_limit_and_capacity():
    values = window()
    view = values.get_pointer(3)
    assert (view.position, view.limit, view.capacity) == (2, 4, 7)
    assert (view.address - values.address, list(view)) == (12, [5, 6])
    for outside in (-1, 6):
        with pytest.raises(IndexError):
            values.get_pointer(outside)


def test_a_cast_starts_at_the_position_and_rescales():
    floats = Floats(10)
    start = floats.address
    floats.position = 3
    raw = Bytes.wrap(floats)
    assert (raw.address - start, len(raw), len(sb.Pointer[sb.float64].wrap(raw))) == (12, 28, 3)
    raw[:4] = struct.pack("f", 1.5)
    assert floats[0] == 1.5


def test_a_view_past_two_gibibytes_addresses_that_byte():
    offset = 2**31 + 8
    with mmap.mmap(-1, offset + 8) as mapping, Bytes.wrap(mapping) as raw:
        raw[offset] = 1
        Ints.wrap(raw.get_pointer(offset + 4))[0] = 2
        raw.position = offset
        assert mapping[offset:] == bytes(raw) == struct.pack("2i", 1, 2)


@pytest.mark.parametrize(
    "use",
    [
        lambda p: p[1],
        lambda p: p[-1],
        lambda p: p[:1],
        lambda p: p.limit,
        lambda p: p.zero(),
        lambda p: p.get_pointer(1),
        lambda p: p.copy_from([1]),
        lambda p: Ints(9).copy_from(p),
        lambda p: sb.memory.memset(p, 0, 4),
        len,
        list,
        bytes,
        numpy.asarray,
        Ints,
    ],
)
def test_a_pointer_from_c_needs_sized_for_more_than_its_first_element(use):
    raw = c_malloc(8)
    values = Ints.wrap(raw)
    values.sized(2)[:] = [1, 2]
    with pytest.raises((IndexError, TypeError), match=r"sized\(n\)"):
        use(values)
    assert (values[0], list(values.sized(2)), bool(values)) == (1, [1, 2], True)
    sb.memory.free(raw)


def test_sized_cannot_lengthen_what_is_known():
    assert list(window().sized(2)) == [2, 3]
    for count in (6, -1):
        with pytest.raises(ValueError, match=f"got {count}"):
            window().sized(count)


def test_an_empty_tail_of_a_column_lies_within_the_block():
    tail = points(2).column("y")[2:]
    unknown = Ints.wrap(sb.Pointer[Handle].wrap(tail))
    with pytest.raises(ValueError, match="room for"):
        unknown.sized(100)


def test_null_is_never_read_or_written():
    nulled = Bytes(4)
    nulled.set_null()
    for null in (nulled, Bytes.from_address(0), Bytes.from_address(0, 4)):
        assert (null.is_null, bool(null), null.address, null.capacity) == (True, False, 0, 0)
        uses = (len, list, bytes, Bytes.read_text, Bytes.zero, lambda p: p.__setitem__(0, 1))
        for use in (*uses, lambda p: p[0], lambda p: p.sized(1)):
            with pytest.raises(sb.NullPointerError):
                use(null)


def test_from_address_checks_what_it_can():
    for arguments, error in (
        ((-1,), OverflowError),
        ((2**64,), OverflowError),
        ((None,), TypeError),
        ((Ints(),), TypeError),
        ((4096, -1), ValueError),
        ((2**64 - 8, 3), ValueError),
    ):
        with pytest.raises(error):
            Ints.from_address(*arguments)


def test_int_does_not_read_the_memory_as_digits():
    with pytest.raises(TypeError, match="use its address"):
        int(Bytes(b"123"))


def test_a_handle_is_hashable_and_has_nothing_to_read():
    handle = sb.Pointer[Handle].from_address(8)
    names = {handle: "device"}
    assert names[sb.Pointer[Handle].from_address(8)] == "device"
    assert handle != sb.Pointer[Handle].from_address(16)
    with pytest.raises(TypeError, match="handle"):
        handle[0]
    handle.close()
    assert names.pop(handle) == "device"


def test_a_dict_finds_a_pointer_that_has_moved():
    values = Ints(4)
    names = {values: "values"}
    assert names[values.get_pointer()] == "values"
    values.position = 2
    assert names[values] == "values"
    values.set_null()
    assert names.pop(values) == "values"


def test_copy_from_takes_pointers_structs_buffers_and_values():
    grid = numpy.array([[1, 0], [2, 0]], "i4")
    sources = (Ints([1, 2]), struct.pack("2i", 1, 2), [1, 2], iter([1, 2]), Ints([1, 0, 2])[::2])
    for source in (*sources, grid[:, :1], numpy.array([1, 2], "i8"), numpy.array([1, 2], ">i4")):
        assert list(Ints([9, 9, 9]).copy_from(source)) == [1, 2, 9]
    assert points(2).copy_from(Point(x=5))[0] == Point(x=5)


@pytest.mark.parametrize(
    ("source", "error"),
    [
        (Ints(4), ValueError),
        ([1, 2, 3, 4], ValueError),
        (itertools.count(), ValueError),
        (b"12345", ValueError),
        ([1, 2**31], OverflowError),
        (Floats(1), TypeError),
        (numpy.ones(2), TypeError),
        ({1, 2}, TypeError),
        ("12", TypeError),
        (5, TypeError),
    ],
)
def test_a_copy_that_does_not_fit_changes_nothing(source, error):
    values = Ints([9, 9, 9])
    with pytest.raises(error):
        values.copy_from(source)
    assert list(values) == [9, 9, 9]


def test_an_overlapping_copy_is_a_move():
    values = Ints(range(5))
    values[1:].copy_from(values[:4])
    assert list(values) == [0, 0, 1, 2, 3]


def test_fill_takes_one_byte():
    assert list(Ints(2).fill(0xFF)) == [-1, -1]
    for byte in (256, -1):
        with pytest.raises(OverflowError):
            Ints().fill(byte)


def test_a_copy_owns_new_memory_and_has_the_same_window():
    values = window()
    copied = copy.copy(values)
    values.close()
    assert (list(copied), copied.position, copied.capacity) == ([2, 3, 4, 5, 6], 2, 10)


def test_read_text_stops_at_a_nul_or_the_limit():
    chars = sb.Pointer[sb.c_char](b"ab\0cd")
    assert (chars.read_text(), chars[3:].read_text(), chars[:1].read_text()) == ("ab", "cd", "a")


def test_types_of_no_size_allocate_and_iterate():
    class Empty(sb.Struct): ...

    assert (list(sb.Pointer[Empty](2)), bytes(sb.Pointer[Empty](2))) == ([Empty()] * 2, b"")
    assert len(sb.Pointer[Annotated[sb.Array[Empty], sb.Length(8)]](2**62)) == 2**62


def test_a_pointer_to_a_field_is_a_view_of_that_field_alone():
    sample = Sample(name="abc")
    sb.pointer(sample, "inner")[0].y = 4
    sb.pointer(sample, "xyz")[2] = 1.5
    assert (sample.inner.y, sample.xyz[2]) == (4, 1.5)
    assert [len(sb.pointer(sample, name)) for name in ("kind", "name", "xyz")] == [1, 8, 3]
    with pytest.raises(sb.LayoutError, match="bitfield"):
        sb.pointer(sample, "mode")


def test_a_closed_pointer_equals_only_itself_and_can_leave_a_dict():
    owner = sb.Pointer[sb.int32](4)
    closed = owner[:]
    handles = {closed: "value"}
    closed.close()
    assert closed != owner
    assert owner not in handles
    assert handles.pop(closed) == "value"


def test_the_size_of_a_pointer_instance_is_not_guessed():
    numbers = sb.Pointer[sb.int32](10)
    for view in (numbers, numbers[::2]):
        with pytest.raises(sb.LayoutError, match="nbytes"):
            sb.sizeof(view)
