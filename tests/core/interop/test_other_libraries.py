"""Sharing memory with numpy, mmap, shared_memory, ctypes and cffi, without a copy."""

import array
import ctypes
import gc
import io
import mmap
import struct
import weakref
from multiprocessing import shared_memory
from typing import Annotated

import cffi
import numpy
import pytest
from memory_types import (
    Bytes,
    Color,
    Ints,
    Node,
    Point,
    Points,
    churn,
    counter,
    ctypes_libc,
    float3,
    points,
)

import structbind as sb

pytestmark = pytest.mark.forked

ffi = cffi.FFI()
ffi.cdef("typedef struct { int x, y; } point;")


class Inner(sb.Struct):
    wide: sb.float64
    tail: sb.uint8


class Padded(sb.Struct):
    flag: sb.c_bool
    inner: Inner
    name: Annotated[str, sb.Length(3)]
    grid: Annotated[sb.Array[sb.Array[sb.int16]], sb.Length(2, 3)]
    pair: Annotated[sb.Array[Inner], sb.Length(2)]
    color: Annotated[Color, sb.uint8]
    big: Annotated[sb.uint32, sb.ByteOrder("big")]
    half: sb.float16
    long: sb.c_longdouble
    last: sb.int8


class Tight(sb.Struct, packed=True):
    tag: sb.uint8
    inner: Inner
    value: sb.int64


class CPoint(ctypes.Structure):
    _fields_ = (("x", ctypes.c_int), ("y", ctypes.c_int))


INNER = numpy.dtype([("wide", "f8"), ("tail", "u1")], align=True)
PADDED = numpy.dtype(
    [
        *(("flag", "?"), ("inner", INNER), ("name", "S3"), ("grid", "i2", (2, 3))),
        *(("pair", INNER, 2), ("color", "u1"), ("big", ">u4"), ("half", "f2"), ("long", "g")),
        ("last", "i1"),
    ],
    align=True,
)
TIGHT = numpy.dtype([("tag", "u1"), ("inner", INNER), ("value", "i8")])


@pytest.mark.parametrize(("cls", "expected"), [(Inner, INNER), (Padded, PADDED), (Tight, TIGHT)])
def test_numpy_sees_the_layout_that_it_computes_itself(cls, expected):
    buffer = sb.StructBuffer[cls](3)
    seen = numpy.asarray(buffer)
    assert seen.dtype == sb.dtype(cls) == expected
    assert (seen.shape, seen.ctypes.data) == ((3,), buffer.address)


def test_writes_cross_in_both_directions():
    buffer = sb.StructBuffer[Padded](2)
    seen = numpy.asarray(buffer)
    seen["pair"]["tail"][1, 1], seen["big"][0] = 9, 258
    buffer[1].grid[1][2], buffer[1].name = -4, "ab"
    assert (buffer[1].pair[1].tail, buffer[0].big) == (9, 258)
    assert (seen["grid"][1, 1, 2], seen["name"][1]) == (-4, b"ab")
    theirs = numpy.zeros(2, PADDED)
    sb.StructBuffer[Padded].wrap(theirs)[1].inner.wide = 1.5
    assert theirs["inner"]["wide"].tolist() == [0, 1.5]


def test_numpy_arrays_are_copied_by_constructors_and_slices():
    theirs = numpy.asarray(points(4))
    buffer = Points(theirs[::-1])
    buffer[:2] = theirs[:2]
    assert [point.y for point in buffer] == [0, 10, 10, 0]
    for dtype in ("i4", ">i4", "u8"):
        assert list(Ints(numpy.arange(200, dtype=dtype)[::2])) == list(range(0, 200, 2))
    for wrong in (numpy.ones(100, "f4"), numpy.ones((100, 1), "f4"), numpy.full(100, 2**31, "u4")):
        with pytest.raises((TypeError, OverflowError)):
            Ints(wrong)


def test_numpy_gets_the_right_size_for_what_it_cannot_name():
    class Flags(sb.Struct):
        bits: Annotated[sb.uint32, sb.Bits(3)]

    class Either(sb.Union):
        small: sb.uint8
        large: sb.uint64

    for cls, size in ((Flags, 4), (Either, 8), (Node, 32)):
        assert numpy.asarray(sb.Pointer[cls](2)).itemsize == sb.dtype(cls).itemsize == size
    unions = numpy.asarray(sb.Pointer[Either]([Either(large=258)]))
    assert (unions["small"], unions.view(sb.dtype(Either)).tolist()) == ([2], [(2, 258)])
    assert numpy.asarray(sb.Pointer[float3]([[1, 2, 3]])).tolist() == [[1, 2, 3, 0]]


class Bitfields(sb.Struct):
    low: Annotated[sb.uint8, sb.Bits(3)]
    _bytes0: sb.uint8
    high: Annotated[sb.uint16, sb.Bits(16)]


class Overlaid(sb.Union):
    padded: Inner
    raw: Annotated[bytes, sb.Length(24)]


class Mixed(sb.Struct):
    bits: Annotated[sb.Array[Bitfields], sb.Length(2)]
    either: Overlaid


class Inline(sb.Struct):
    _1: Annotated[Overlaid, sb.Anonymous()]
    _2: Annotated[sb.Array[sb.uint64], sb.Length(2), sb.Anonymous()]


@pytest.mark.parametrize("cls", [Bitfields, Overlaid, Mixed, Inline])
def test_reordering_rows_with_numpy_moves_all_their_data(cls):
    size = sb.sizeof(cls)
    rows = [bytes(range(start, start + size)) for start in (1, 70, 140)]
    buffer = sb.StructBuffer[cls](3)
    for seen in (numpy.asarray(buffer), numpy.frombuffer(buffer, sb.dtype(cls))):
        Bytes.wrap(buffer).copy_from(b"".join(rows))
        seen[:] = seen[[2, 0, 1]]
        assert bytes(buffer) == rows[2] + rows[0] + rows[1]
        assert bytes(sb.StructBuffer[cls](seen[::-1])) == rows[1] + rows[0] + rows[2]
        assert sb.Function[[sb.Ref[cls]], sb.size_t](lambda p: p.address)(seen) == buffer.address


@pytest.mark.parametrize(
    ("given", "error", "message"),
    [
        (numpy.zeros(8, "i4")[::2], ValueError, "in one piece"),
        (numpy.zeros((2, 2), "i4", order="F"), ValueError, r"C order.*a\.T.*ascontiguousarray"),
        (memoryview(bytes(8))[::-1], ValueError, "in one piece"),
        (numpy.array([None]), TypeError, "Python objects"),
        (memoryview(numpy.zeros(1, [("a", "O")])), TypeError, "Python objects"),
        ((ctypes.py_object * 2)(), TypeError, "Python objects"),
        (ffi.cast("int", 5), TypeError, "no memory"),
        (4096, TypeError, "from_address"),
        (None, TypeError, "got None"),
        ([1, 2], TypeError, "got list"),
    ],
)
def test_wrap_refuses_what_is_not_plain_memory(given, error, message):
    with pytest.raises(error, match=message):
        Ints.wrap(given)


@pytest.mark.parametrize("resizable", [bytearray(8), array.array("i", [0, 0])])
def test_a_wrapped_buffer_cannot_be_resized_until_it_is_let_go(resizable):
    with Ints.wrap(resizable) as values:
        view = values[1:]
        with pytest.raises(BufferError):
            resizable.append(0)
    resizable.append(0)
    with pytest.raises(sb.ClosedError):
        view[0]


def test_read_only_memory_is_never_written():
    data = struct.pack("2i", 1, 2)
    buffer = Points.wrap(data)
    writes = [
        lambda: setattr(buffer[0], "x", 0),
        lambda: buffer.put(Point()),
        lambda: buffer.put(Points(1)),
        lambda: buffer.set(x=0),
        lambda: buffer.copy_from(Point()),
        lambda: buffer.column("x").__setitem__(slice(None), [0]),
        lambda: Bytes.wrap(Node(user=buffer).user).__setitem__(0, 0),
        lambda: sb.memory.memset(data, 0, 8),
        lambda: io.BytesIO(bytes(8)).readinto(buffer),
        buffer.zero,
        buffer.compact,
    ]
    for write in writes:
        with pytest.raises(TypeError, match="read-only|read-write"):
            write()
    assert not numpy.asarray(buffer).flags.writeable
    assert struct.unpack("2i", data) == (1, 2)


def test_wrap_rounds_down_and_keeps_its_object_alive():
    theirs = numpy.arange(23, dtype="u1")
    alive = weakref.ref(theirs)
    buffer = Points.wrap(theirs)
    del theirs
    assert (len(buffer), bytes(buffer)) == (2, bytes(range(16)))
    buffer.close()
    assert alive() is None


def test_an_object_that_holds_a_wrap_of_itself_is_collected():
    class Arena(bytearray): ...

    arena = Arena(8)
    arena.values = Ints.wrap(arena)
    alive = weakref.ref(arena)
    cycle = [Ints.wrap(memoryview(bytearray(8)))]
    cycle.append(cycle)
    del arena, cycle
    gc.collect()
    assert alive() is None


def test_files_read_and_write_structs_directly():
    file, point = io.BytesIO(), Point()
    file.write(points(3)[1:])
    assert file.getvalue() == struct.pack("4i", 1, 10, 2, 20)
    file.seek(8)
    assert (file.readinto(point), point) == (8, Point(x=2, y=20))


def test_a_mapped_file_cannot_be_closed_under_a_buffer(tmp_path):
    path = tmp_path / "points"
    path.write_bytes(bytes(16))
    with open(path, "r+b") as file, mmap.mmap(file.fileno(), 0) as mapping:
        with Points.wrap(mapping) as buffer:
            buffer[1].y = 7
            with pytest.raises(BufferError):
                mapping.close()
        mapping.flush()
    assert path.read_bytes() == struct.pack("4i", 0, 0, 0, 7)


def test_shared_memory_is_wrapped_and_kept_alive():
    made = shared_memory.SharedMemory(create=True, size=16)
    try:
        attached = Points.wrap(shared_memory.SharedMemory(made.name))
        gc.collect()
        with Points.wrap(made.buf) as buffer:
            buffer[1].x = 5
        assert attached[1].x == 5
        attached.close()
        made.close()
    finally:
        made.unlink()


@pytest.mark.parametrize(
    ("make", "has_length"),
    [
        (lambda: CPoint(1, 2), True),
        (lambda: (ctypes.c_int * 2)(1, 2), True),
        (lambda: ctypes.byref(CPoint(1, 2)), True),
        (lambda: ctypes.byref((ctypes.c_int * 3)(0, 1, 2), 4), True),
        (lambda: ctypes.pointer(CPoint(1, 2)), False),
        (lambda: ctypes.cast((ctypes.c_int * 2)(1, 2), ctypes.c_void_p), False),
        (lambda: ffi.new("point *", (1, 2)), True),
        (lambda: ffi.new("point *", (1, 2))[0], True),
        (lambda: ffi.new("int[]", (1, 2)), True),
        (lambda: ffi.from_buffer(Ints([1, 2])), True),
    ],
)
def test_ctypes_and_cffi_objects_are_wrapped_as_what_they_stand_for(make, has_length):
    values = Ints.wrap(make())
    churn()
    assert list(values if has_length else values.sized(2)) == [1, 2]
    with pytest.raises(IndexError):
        values[2]


def test_a_ctypes_function_stands_for_its_code():
    function = ctypes_libc.strlen
    assert Node(user=function).user.address == ctypes.cast(function, ctypes.c_void_p).value


def test_their_null_is_ours():
    for null in (ffi.NULL, ctypes.c_void_p(), ctypes.POINTER(CPoint)()):
        assert Ints.wrap(null).is_null


def test_ours_are_passed_to_ctypes_functions():
    libc = ctypes_libc
    point, exponent = Point(), Ints([0, 0])
    libc.memcpy(point, points(3)[2:], ctypes.c_size_t(8))
    ctypes.memset(point, 0, 4)
    libc.frexp.argtypes = ctypes.c_double, ctypes.POINTER(ctypes.c_int)
    exponent.position = 1
    libc.frexp(8.0, exponent)
    assert (point, exponent[0]) == (Point(x=0, y=20), 4)
    assert CPoint.from_buffer(point).y == 20


def test_a_ctypes_call_finishes_on_memory_that_its_callback_closed():
    live, values, seen = counter(), Ints([3, 1, 2]), []

    @ctypes.CFUNCTYPE(ctypes.c_int, *[ctypes.POINTER(ctypes.c_int)] * 2)
    def compare(a, b):
        values.close()
        seen.append((live(), {a[0], b[0]} <= {1, 2, 3}))
        return a[0] - b[0]

    ctypes_libc.qsort(values, ctypes.c_size_t(3), ctypes.c_size_t(4), compare)
    assert (set(seen), live()) == ({(1, True)}, 0)
