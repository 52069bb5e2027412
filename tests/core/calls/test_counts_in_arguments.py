"""A call refuses a struct whose count is more than its target holds, and part of one value."""

import enum
from typing import Annotated, Any

import numpy as np
import pytest

import structbind as sb

SOURCE = "int reached(void) { return 1; }"
pytestmark = pytest.mark.forked


class Span(sb.Struct):
    data: Annotated[sb.Pointer[sb.int32], sb.Length("size")] = sb.ZERO
    size: sb.ssize_t = 0


class Node(sb.Struct):
    next: sb.Pointer["Node"] = sb.ZERO
    span: Span = sb.ZERO


class Holder(sb.Struct):
    one: sb.Pointer[Span] = sb.ZERO
    many: Annotated[sb.Pointer[Span], sb.Length("count")] = sb.ZERO
    count: sb.uint32 = 0
    each: sb.Pointer[sb.Pointer[Span]] = sb.ZERO
    pair: Annotated[sb.Array[Span], sb.Length(2)] = sb.ZERO


def taking(library, declared):
    @library.function
    def reached(value: declared) -> sb.c_int: ...

    return reached


def span_of(size):
    return Span(data=[1, 2], size=size)


@pytest.mark.parametrize(
    ("declared", "make"),
    [
        (sb.Ref[Span], lambda span: span),
        (Span, lambda span: span),
        (sb.VoidPtr, lambda span: span),
        (sb.Mut[Span], sb.pointer),
        (sb.Ref[Span], lambda span: sb.VoidPtr.wrap(span)),
        (sb.Ref[Span], lambda span: [Span(), span]),
        (sb.Mut[Any], lambda span: sb.StructBuffer[Span]([Span(), span])),
        (sb.Ref[Span], lambda span: np.asarray(sb.StructBuffer[Span]([span]))),
        (sb.Ref[sb.Pointer[Span]], lambda span: [None, span]),
        (sb.Ref[Holder], lambda span: Holder(one=span)),
        (Holder, lambda span: Holder(many=[Span(), span])),
        (sb.Ref[Holder], lambda span: Holder(each=[Span(), span])),
        (sb.Ref[Holder], lambda span: Holder(pair=[Span(), span])),
        (sb.Ref[Node], lambda span: Node(next=Node(next=Node(span=span)))),
    ],
)
def test_a_false_count_is_refused_wherever_the_struct_is(library, declared, make):
    reached = taking(library, declared)
    for _ in range(3):
        assert reached(make(span_of(2))) == 1
    with pytest.raises(ValueError, match="Span.size is 3, but Span.data has room for only 2"):
        reached(make(span_of(3)))
    with pytest.raises(ValueError, match="Span.size is -1, which cannot be"):
        reached(make(span_of(-1)))


def test_null_and_memory_of_unknown_length_pass_with_any_count(library):
    reached = taking(library, sb.Ref[Span])
    assert reached(Span(size=5)) == 1
    assert (
        reached(
            Span(data=sb.Pointer[sb.int32].from_address(library.address("reached") & ~3), size=5)
        )
        == 1
    )
    assert reached(sb.Pointer[Span].from_address(8)) == 1


def test_structs_past_a_count_are_not_looked_at(library):
    @library.function
    def reached(spans: Annotated[sb.Ref[Span], sb.Length("n")], n: sb.c_int) -> sb.c_int: ...

    spans = [span_of(2), span_of(3)]
    assert reached(spans, 1) == taking(library, sb.Ref[Holder])(Holder(count=1, many=spans)) == 1


def test_text_may_count_its_nul_or_be_read_up_to_it(library):
    class Line(sb.Struct):
        text: Annotated[sb.CString, sb.Length("size")]
        size: sb.c_int

    reached = taking(library, sb.Ref[Line])
    assert [reached(Line(text="ab", size=size)) for size in (2, 3, -1)] == [1, 1, 1]
    for line in (Line(text="ab", size=4), Line(text=sb.Pointer[sb.c_char](b"ab"), size=-1)):
        with pytest.raises(ValueError, match="Line.size"):
            reached(line)


def test_a_flexible_array_is_checked(library):
    class Packet(sb.Struct):
        used: sb.uint64
        spans: Annotated[sb.Array[Span], sb.Flexible(), sb.Length("used")]

    reached = taking(library, sb.Ref[Packet])
    assert reached(Packet(spans=[span_of(2)])) == 1
    for packet in (sb.allocate(Packet, 1, used=2), Packet(spans=[span_of(3)])):
        with pytest.raises(ValueError, match="room for only"):
            reached(packet)


@pytest.mark.parametrize("length", [1, 2, 50_000])
def test_a_ring_of_any_length_is_followed_to_its_end(library, length):
    reached = taking(library, sb.Ref[Node])
    nodes = sb.Pointer[Node](length)
    for index, node in enumerate(nodes):
        node.next = nodes.get_pointer((index + 1) % length)
    assert reached(nodes[0]) == reached(nodes) == 1
    nodes[length - 1].span = span_of(3)
    with pytest.raises(ValueError):
        reached(nodes[0])


def test_a_member_of_a_union_may_not_be_the_one_in_use(library):
    class Either(sb.Union):
        span: Span
        words: Annotated[sb.Array[sb.ssize_t], sb.Length(2)]

    either = Either(span=span_of(2))
    either.words[1] = 99
    assert taking(library, sb.Ref[Either])(either) == 1


def test_a_pointer_to_an_array_takes_a_whole_one(library):
    reached = taking(library, sb.Mut[Annotated[sb.Array[sb.float32], sb.Length(16)]])
    numbers = np.ones(32, "f4")
    for _ in range(3):
        assert reached(numbers) == reached(numbers[:16].reshape(1, 16)) == 1
    for few in (numbers[:1], numbers[:0], sb.VoidPtr(63)):
        with pytest.raises((TypeError, ValueError)):
            reached(few)


@pytest.mark.parametrize("declared", [sb.VoidPtr, sb.Mut[Any]])
def test_a_used_up_struct_buffer_does_not_pass_as_void(library, declared):
    class Point(sb.Struct):
        x: sb.int32

    reached, points = taking(library, declared), sb.StructBuffer[Point](1)
    assert reached(points) == reached(points) == reached(sb.StructBuffer[Point](0)) == 1
    points.get()
    with pytest.raises(ValueError, match="rewind"):
        reached(points)


def test_an_enum_may_be_a_count():
    class Samples(enum.IntEnum):
        ONE = 1
        MANY = 64

    class Masked(sb.Struct):
        samples: Annotated[Samples, sb.CEnum()] = Samples.ONE
        mask: Annotated[sb.Pointer[sb.uint32], sb.Length("(samples + 31) / 32")] = sb.ZERO

    assert list(Masked(samples=Samples.MANY, mask=[7, 8, 9]).mask) == [7, 8]
    with pytest.raises(ValueError):
        Masked(samples=Samples.MANY, mask=[7]).mask
