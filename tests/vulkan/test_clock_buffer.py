"""VkGpaDeviceGetClockInfoAMD.Buffer, member by member of the Java class."""

import array
import gc
import struct
import weakref

import numpy
import pytest

import structbind as sb
from structbind_vulkan_amd import VkGpaDeviceGetClockInfoAMD

Buffer = VkGpaDeviceGetClockInfoAMD.Buffer
STYPE = 1000133006
C_LAYOUT = struct.Struct("iPffII")
NUMBERS = {
    "sType": 7,
    "memoryClockRatioToPeak": 0.25,
    "engineClockRatioToPeak": 0.5,
    "memoryClockFrequency": 875,
    "engineClockFrequency": 0xFFFF_FFFF,
}
PACKED = C_LAYOUT.pack(7, 0, 0.25, 0.5, 875, 0xFFFF_FFFF)


def test_a_container_gives_its_whole_structs_and_is_not_written():
    container = bytearray(3 * C_LAYOUT.size - 4)
    buffer = Buffer(container)
    assert (type(buffer), buffer.position, buffer.limit, buffer.capacity) == (Buffer, 0, 2, 2)
    assert not any(container)


@pytest.mark.parametrize(
    "make",
    [
        bytes,
        bytearray,
        memoryview,
        lambda data: array.array("Q", data),
        lambda data: numpy.frombuffer(data, numpy.uint8).copy(),
        sb.Pointer[sb.uint8],
    ],
)
def test_any_container_of_bytes_can_be_read(make):
    assert [info.memoryClockFrequency for info in Buffer(make(2 * PACKED))] == [875, 875]


def test_a_container_shares_its_content_but_not_its_cursor():
    container = sb.Pointer[sb.uint8](bytes(C_LAYOUT.size) + 2 * PACKED)
    container.position = C_LAYOUT.size
    buffer = Buffer(container)
    container.position = 0
    buffer.position = 1
    buffer.memoryClockFrequency = 1
    assert (buffer.capacity, container.position) == (2, 0)
    assert [row[4] for row in C_LAYOUT.iter_unpack(bytes(container))] == [0, 875, 1]


def test_the_container_lives_as_long_as_the_buffer():
    container = array.array("B", PACKED)
    buffer, alive = Buffer(container), weakref.ref(container)
    del container
    gc.collect()
    assert alive() is not None
    del buffer
    assert alive() is None


@pytest.mark.parametrize("count", [3, numpy.int64(3)])
def test_a_count_gives_new_memory_with_every_stype_set(count):
    assert bytes(Buffer(count)) == 3 * C_LAYOUT.pack(STYPE, 0, 0, 0, 0, 0)


def test_structs_are_copied_into_new_memory():
    assert bytes(Buffer([VkGpaDeviceGetClockInfoAMD(**NUMBERS)])) == PACKED


def test_an_address_and_a_count_view_foreign_memory():
    memory = array.array("B", 2 * PACKED)
    buffer = Buffer.from_address(memory.buffer_info()[0], 2)
    assert (type(buffer), buffer.capacity, buffer.memoryClockFrequency) == (Buffer, 2, 875)


def test_attributes_read_and_write_at_the_position_and_leave_it():
    container = bytearray(3 * C_LAYOUT.size)
    buffer = Buffer(container)
    buffer.position = 1
    for name, value in NUMBERS.items():
        setattr(buffer, name, value)
    assert container == bytes(C_LAYOUT.size) + PACKED + bytes(C_LAYOUT.size)
    assert {name: getattr(buffer, name) for name in NUMBERS} == NUMBERS
    assert buffer.position == 1


def test_pnext_takes_a_struct_an_address_or_none():
    buffer, target = Buffer(1), VkGpaDeviceGetClockInfoAMD()
    for value, address in [
        (target, sb.addressof(target)),
        (sb.VoidPtr.from_address(0x1000), 0x1000),
        (None, 0),
    ]:
        buffer.pNext = value
        assert buffer.pNext.address == C_LAYOUT.unpack(bytes(buffer))[1] == address


def test_setters_chain():
    container = bytearray(C_LAYOUT.size)
    buffer = Buffer(container)
    assert buffer.set(memoryClockFrequency=1).sType_default().set(engineClockFrequency=2) is buffer
    assert C_LAYOUT.unpack(container) == (STYPE, 0, 0, 0, 1, 2)


def test_a_bad_access_raises_and_changes_nothing():
    buffer = Buffer(bytearray(PACKED))
    with pytest.raises(OverflowError, match="engineClockFrequency"):
        buffer.engineClockFrequency = -1
    with pytest.raises(AttributeError):
        buffer.engineClock = 1
    with pytest.raises(TypeError, match="read-only"):
        Buffer(PACKED).sType_default()
    buffer.position = 1
    with pytest.raises(IndexError):
        buffer.sType
    with pytest.raises(IndexError):
        buffer.sType_default()
    assert bytes(buffer.rewind()) == PACKED


@pytest.mark.parametrize("container", ["text", 1.5, None])
def test_what_is_no_container_is_refused(container):
    with pytest.raises(TypeError):
        Buffer(container)


def test_with_closes_the_buffer_and_its_elements():
    with Buffer(2) as buffer:
        first, _ = buffer
    with pytest.raises(sb.ClosedError):
        buffer.sType
    with pytest.raises(sb.ClosedError):
        first.sType
