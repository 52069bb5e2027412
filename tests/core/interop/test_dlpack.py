"""DLPack in both directions, with numpy as the other library."""

import gc
import weakref
from typing import Annotated

import numpy
import pytest
from memory_types import Ints, Point, counter, points

import structbind as sb

pytestmark = pytest.mark.forked

NAMES = "int8 uint8 int16 uint32 int64 c_bool float16 float32 float64 complex64 complex128"


class Tensor:
    """Has DLPack and no buffer, and converts to a number, as a tensor of torch does."""

    def __init__(self, source):
        self.__dlpack__, self.__dlpack_device__ = source.__dlpack__, source.__dlpack_device__

    def __float__(self):
        return 0.0


class OldTensor:
    """From before DLPack 1.0."""

    def __init__(self, source):
        self.__dlpack_device__ = source.__dlpack_device__
        self.__dlpack__ = lambda stream=None: source.__dlpack__()


@pytest.mark.parametrize("name", NAMES.split())
@pytest.mark.parametrize("through", [Tensor, OldTensor])
def test_each_number_crosses_in_both_directions_with_no_copy(name, through):
    Numbers = sb.Pointer[getattr(sb, name)]
    ours = Numbers([1, 0, 1])
    theirs = numpy.from_dlpack(through(ours))
    assert (theirs.dtype, theirs.tolist()) == (numpy.dtype(name.removeprefix("c_")), [1, 0, 1])
    assert theirs.ctypes.data == ours.address
    back = Numbers.wrap(through(numpy.asarray(ours)[1:]))
    assert (back.address, list(back)) == (ours[1:].address, [0, 1])


def test_windows_columns_and_rows_keep_their_shape():
    Row = Annotated[sb.Array[sb.int32], sb.Length(2)]
    assert numpy.from_dlpack(points(3).column("y")).tolist() == [0, 10, 20]
    assert numpy.from_dlpack(Ints([1, 2, 3])[::-1]).tolist() == [3, 2, 1]
    assert numpy.from_dlpack(sb.Pointer[Row]([[1, 2], [3, 4]])).tolist() == [[1, 2], [3, 4]]
    assert numpy.from_dlpack(sb.VoidPtr.wrap(b"ab")).tolist() == [97, 98]
    assert numpy.from_dlpack(Ints(0)).shape == (0,) and len(Ints.wrap(Tensor(numpy.ones(0)))) == 0


def test_our_memory_lives_until_the_consumer_is_done():
    live, ours = counter(), Ints([1, 2])
    theirs, unused = numpy.from_dlpack(ours), ours.__dlpack__()
    theirs[0] = 5
    assert ours[0] == 5
    ours.close()
    assert (theirs.tolist(), live()) == ([5, 2], 1)
    del theirs, unused
    assert live() == 0
    with pytest.raises(sb.ClosedError):
        ours.__dlpack__()


@pytest.mark.parametrize("through", [Tensor, OldTensor])
def test_their_memory_lives_until_our_pointer_is_closed(through):
    theirs = numpy.zeros(2, "i4")
    alive, ours = weakref.ref(theirs), Ints.wrap(through(theirs))
    ours[1] = 7
    assert theirs[1] == 7
    del theirs
    gc.collect()
    assert alive() is not None
    ours.close()
    assert alive() is None


def test_read_only_memory_stays_so_and_a_copy_is_apart():
    ours = Ints.wrap(bytes(8))
    assert not numpy.from_dlpack(ours).flags.writeable
    with pytest.raises(BufferError, match="read-only"):
        ours.__dlpack__()
    with pytest.raises(TypeError, match="read-only"):
        Ints.wrap(Tensor(numpy.frombuffer(bytes(8), "i4")))[0] = 1
    numpy.from_dlpack(ours, copy=True)[0] = 1
    assert ours[0] == 0


def test_what_dlpack_cannot_describe_is_refused():
    class Tight(sb.Struct, packed=True):
        tag: sb.uint8
        value: sb.int32

    swapped = sb.Pointer[Annotated[sb.int32, sb.ByteOrder("big")]](2)
    for ours in (sb.Pointer[Point](1), swapped, sb.StructBuffer[Tight](2).column("value")):
        with pytest.raises(BufferError):
            ours.__dlpack__()
    with pytest.raises(BufferError, match="CPU"):
        Ints(1).__dlpack__(dl_device=(2, 0))


def test_only_the_cpus_memory_in_c_order_is_wrapped():
    elsewhere = Tensor(numpy.ones(2))
    elsewhere.__dlpack_device__ = lambda: (2, 0)
    with pytest.raises(BufferError, match="CPU"):
        Ints.wrap(elsewhere)
    with pytest.raises(ValueError, match="in one piece"):
        Ints.wrap(Tensor(numpy.ones(4)[::2]))
    with pytest.raises(ValueError, match="Fortran"):
        Ints.wrap(Tensor(numpy.ones((2, 3), order="F")))


def test_a_tensor_is_an_argument_if_it_has_the_right_type():
    first = sb.Function[[sb.Ref[sb.float32]], sb.float32](lambda values: values[0])
    assert first(Tensor(numpy.full(2, 1.5, "f4"))) == 1.5
    with pytest.raises(TypeError, match="a tensor of float64"):
        first(Tensor(numpy.ones(2)))
