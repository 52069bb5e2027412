"""Pickles of structs and buffers."""

import multiprocessing
import pickle
from base64 import b64decode
from concurrent.futures import ProcessPoolExecutor
from typing import Annotated

import pytest
from memory_types import (
    Color,
    Handle,
    Ints,
    Message,
    Node,
    Nodes,
    Point,
    Points,
    Sample,
    float3,
    points,
)

import structbind as sb

pytestmark = pytest.mark.forked

PROTOCOLS = range(pickle.HIGHEST_PROTOCOL + 1)


class Path(Points): ...


class Wide(sb.Struct, align=256):
    x: sb.uint8


class Deep(sb.Struct):
    number: sb.int32
    nodes: Annotated[sb.Array[Node], sb.Length(2)]


class Unspelled(sb.Struct):
    number: sb.c_ulonglong
    color: Annotated[Color, sb.int16]


def doubled(buffer):
    for point in buffer:
        point.x *= 2
    return buffer


@pytest.mark.parametrize(
    "make",
    [
        lambda: Sample(mode=5, name="é", xyz=[1, 2, 3], inner=Point(y=4)),
        lambda: points(3)[1],
        lambda: Message(items=range(20)),
        lambda: float3([1, 2, 3]),
        lambda: points(3),
        lambda: points(3)[1:2],
        lambda: Points(0),
        lambda: Path([Point(x=1)]),
        lambda: Ints.wrap(b"12345678"),
        lambda: sb.memory.malloc(3).fill(7),
        lambda: sb.Pointer[float3]([[1, 2, 3]]),
        lambda: sb.Pointer[Annotated[Color, sb.uint8]]([1, 2]),
        lambda: sb.Pointer[Annotated[str, sb.Length(4)]](["abc"]),
        lambda: sb.pointer(Unspelled(number=5), "number"),
    ],
)
def test_pointer_free_memory_survives_every_protocol(make):
    original = make()
    for protocol in PROTOCOLS:
        restored = pickle.loads(pickle.dumps(original, protocol))
        assert (type(restored), bytes(restored)) == (type(original), bytes(original))
        assert sb.addressof(restored) != sb.addressof(original)


def test_the_cursor_survives():
    buffer = points(5)
    buffer.position, buffer.limit = 1, 4
    buffer.mark().get()
    restored = pickle.loads(pickle.dumps(buffer))
    assert (restored.position, restored.limit, restored.reset().position) == (2, 4, 1)
    assert restored.clear()[4].y == 40


def test_out_of_band_data_is_not_copied():
    buffer, parts = points(1000), []
    stream = pickle.dumps(buffer, 5, buffer_callback=parts.append)
    address = buffer.address
    buffer.close()
    restored = pickle.loads(stream, buffers=parts)
    assert (len(stream) < 300, restored.address, restored[999].y) == (True, address, 9990)


def test_restored_memory_is_writable_and_aligned():
    parts = []
    stream = pickle.dumps(sb.StructBuffer[Wide](2), 5, buffer_callback=parts.append)
    misaligned = sb.VoidPtr(513, align=256)[1:]
    for data in (bytes(parts[0]), misaligned):
        restored = pickle.loads(stream, buffers=[data]).set(x=1)
        assert (restored.address % 256, len(restored)) == (0, 2)


def test_data_of_another_size_is_refused():
    for original in (Point(), points(2)):
        stream = pickle.dumps(original, 5, buffer_callback=lambda _: False)
        with pytest.raises(ValueError, match="the pickle holds 12 bytes"):
            pickle.loads(stream, buffers=[bytearray(12)])


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (Node, "Node.next holds a pointer"),
        (Deep, "Node.next holds a pointer"),
        (lambda: Nodes(2), "Node.next holds a pointer"),
        (lambda: sb.Pointer[sb.CString](), "holds a pointer"),
        (lambda: sb.Pointer[Handle].from_address(8), "another process"),
        (lambda: Ints.from_address(8), "sized"),
        (lambda: sb.pointer(Unspelled(), "color"), "spell out"),
    ],
)
def test_what_cannot_be_pickled_says_why(make, reason):
    with pytest.raises(TypeError, match=reason):
        pickle.dumps(make())


# The other thread only watches the time limit, and Python 3.15 makes the warning about it count.
@pytest.mark.filterwarnings("ignore:.*multi-threaded:DeprecationWarning")
def test_a_buffer_crosses_a_process_pool():
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
        assert [point.x for point in pool.submit(doubled, points(3)).result()] == [0, 2, 4]


# Written by structbind 0.1.0. Users have files like it, so it is never regenerated.
STORED = b64decode(
    "gASV1AEAAAAAAABdKIwac3RydWN0YmluZC5fdHlwZXMucGlja2xpbmeUjA5yZXN0b3JlX3N0cnVjdJOUjAxtZW1vcnlf"
    "dHlwZXOUjAVQb2ludJOUSwBDCAEAAAACAAAAh1JoAWgCjAdNZXNzYWdlk0sCQxAAAAAAAAAAAAAAAwAEAAAAh1JoAIwP"
    "cmVzdG9yZV9wb2ludGVyk5QojApzdHJ1Y3RiaW5klIwMU3RydWN0QnVmZmVyk2gDhkMQAAAAAAAAAAABAAAACgAAAEsC"
    "SwJLAUr/////dFJoBChoBYwHUG9pbnRlcpOUjAVpbnQzMoZDCAUAAAAGAAAASwJLAksASv////90UmgEKGgGToZDAQdL"
    "AUsBSwBK/////3RSaAQoaAaMCV9vcGVyYXRvcowHZ2V0aXRlbZOUjAZ0eXBpbmeMCUFubm90YXRlZJOUaAKMBUNvbG9y"
    "k2gHaAiMCGJ1aWx0aW5zjANpbnSTjBlzdHJ1Y3RiaW5kLl90eXBlcy5zY2FsYXJzjAZfbmFtZWSTjAV1aW50OIVShoZS"
    "hoZShkMBAksBSwFLAEr/////dFJoAowGZmxvYXQzk10oRz/wAAAAAAAAR0AAAAAAAAAAR0AIAAAAAAAAZYVSZS4="
)


def test_a_pickle_from_the_first_release_still_opens():
    point, message, buffer, values, raw, colors, vector = pickle.loads(STORED)
    assert (point, message.items, vector) == (Point(x=1, y=2), [3, 4], float3([1, 2, 3]))
    assert (type(buffer), buffer.position, buffer[0].y, buffer.capacity) == (Points, 1, 10, 2)
    assert (type(values), list(values), bytes(raw)) == (Ints, [5, 6], b"\7")
    assert colors[0] is Color.GREEN
