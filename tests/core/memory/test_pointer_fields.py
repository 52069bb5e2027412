"""Memory rule 1: a pointer field keeps its target alive, however it got there."""

import copy
import ctypes
import gc
from typing import Annotated

import numpy
import pytest
from memory_types import (
    Bytes,
    Compare,
    Ints,
    Node,
    Nodes,
    c_free,
    c_malloc,
    c_memmove,
    c_qsort,
    churn,
    counter,
)

import structbind as sb

pytestmark = pytest.mark.forked

SIZE = sb.sizeof(Node)


class CNode(ctypes.Structure):
    """Reads a Node as C does, with no help from structbind."""


CNode._fields_ = [
    ("value", ctypes.c_int64),
    ("next", ctypes.POINTER(CNode)),
    ("text", ctypes.c_char_p),
    ("user", ctypes.c_void_p),
]


class Outer(sb.Struct):
    first: Node
    rest: Annotated[sb.Array[Node], sb.Length(2)]


class Packed(sb.Struct, packed=True):
    tag: sb.uint8
    node: Node


def linked(number=42):
    return Node(value=number, next=Node(value=number), text=f"text {number}")


def as_c_sees(node):
    churn()
    seen = CNode.from_buffer_copy(bytes(node))
    return seen.next[0].value, seen.text.decode()


def assigned(buffer, index=0):
    buffer[index] = linked()
    return buffer[index]


def compacted():
    buffer = Nodes([Node(), linked()])
    buffer.position = 1
    return buffer.compact().put(Node()).get(0)


def through_a_cast(cast):
    owner = Node()
    assigned(cast(owner))
    return owner


def in_a_struct_of_bytes():
    class Raw(sb.Struct):
        words: Annotated[sb.Array[sb.uint64], sb.Length(4)]

    raw = Raw()
    assigned(Nodes.wrap(raw))
    return Nodes.wrap(sb.Pointer[Raw]([raw]))[0]


def in_wrapped(memory):
    assigned(Nodes.wrap(memory))
    return Nodes.wrap(memory)[0]


ROUTES = {
    "constructor": linked,
    "copy": lambda: copy.copy(linked()),
    "deepcopy": lambda: copy.deepcopy(linked()),
    "nested": lambda: Outer(first=linked()).first,
    "array field": lambda: Outer(rest=[Node(), linked()]).rest[1],
    "copied array": lambda: copy.copy(Outer(rest=[Node(), linked()]).rest)[1],
    "packed": lambda: copy.copy(Packed(node=linked())).node,
    "buffer of values": lambda: Nodes([linked()])[0],
    "copied buffer": lambda: copy.copy(Nodes([linked()]))[0],
    "element": lambda: assigned(Nodes(3), 2),
    "stepped slice": lambda: assigned(Nodes(4)[::-2], 1),
    "put": lambda: Nodes(1).put(linked()).get(0),
    "put many": lambda: Nodes(2).put(Nodes([Node(), linked()])).get(1),
    "set": lambda: Nodes(1).set(next=Node(value=42), text="text 42").current,
    "compact": compacted,
    "copy_from": lambda: Nodes(1).copy_from(linked())[0],
    "copy_from numpy": lambda: Nodes(1).copy_from(numpy.asarray(Nodes([linked()])))[0],
    "memcpy": lambda: sb.memory.memcpy(Node(), linked(), SIZE),
    "realloc": lambda: sb.memory.realloc(Nodes([linked()]), 9 * SIZE)[0],
    "cast": lambda: through_a_cast(lambda owner: Nodes.wrap(Bytes.wrap(owner))),
    "memoryview": lambda: through_a_cast(lambda owner: Nodes.wrap(memoryview(owner))),
    "numpy": lambda: through_a_cast(lambda owner: Nodes.wrap(numpy.asarray(owner)[:])),
    "struct of bytes": in_a_struct_of_bytes,
    "wrapped bytearray": lambda: in_wrapped(bytearray(SIZE)),
    "wrapped numpy": lambda: in_wrapped(numpy.zeros(4, "u8")),
    "out of wrapped": lambda: copy.copy(in_wrapped(bytearray(SIZE))),
}


@pytest.mark.parametrize("route", ROUTES.values(), ids=ROUTES)
def test_a_temporary_in_a_pointer_field_survives_a_collection(route):
    node = route()
    assert as_c_sees(node) == (42, "text 42")
    assert (node.next[0].value, node.text) == (42, "text 42")


def test_a_closed_target_stays_valid_for_c_until_the_field_lets_go():
    live = counter()
    target = Node(value=42)
    node = Node(next=target, text="")
    sb.close(target)
    assert (as_c_sees(node), live()) == ((42, ""), 2)
    with pytest.raises(sb.ClosedError):
        node.next[0]
    node.next = None
    assert live() == 1


LETTING_GO = {
    "None": lambda buffer: setattr(buffer[0], "next", None),
    "struct": lambda buffer: buffer.put(Node()),
    "zero": lambda buffer: buffer[:1].zero(),
    "memset": lambda buffer: sb.memory.memset(buffer, 0, 16),
    "bytes": lambda buffer: buffer.copy_from(bytes(SIZE)),
    "column": lambda buffer: buffer.column("next").__setitem__(0, None),
}


@pytest.mark.parametrize("overwrite", LETTING_GO.values(), ids=LETTING_GO)
def test_overwriting_a_pointer_lets_go_of_its_target_alone(overwrite):
    live = counter()
    buffer = Nodes([linked(1), linked(2)])
    overwrite(buffer)
    assert (live(), as_c_sees(buffer.get(1))) == (2, (2, "text 2"))


def test_a_pointer_read_from_a_field_has_the_length_and_the_life_of_its_target():
    user = Ints.wrap(Node(user=Ints([1, 2, 3])[1:]).user)
    churn()
    assert list(user) == [2, 3]


def test_set_stores_a_text_buffer_itself_and_swaps_views_of_the_struct():
    text = sb.Pointer[sb.c_char](b"old\0")
    nodes = Nodes(1).set(text=text)
    text.copy_from(b"new")
    assert nodes[0].text == "new"
    outers = sb.StructBuffer[Outer]([Outer(first=linked(1), rest=[linked(2), linked(3)])])
    now = outers.current
    outers.set(first=now.rest[0], rest=iter([now.first, now.first]))
    assert [as_c_sees(node)[0] for node in (now.first, *now.rest)] == [2, 1, 1]


def test_a_bytearray_in_a_field_cannot_be_resized():
    data = bytearray(8)
    node = Node(user=data)
    with pytest.raises(BufferError):
        data.clear()
    sb.close(node)
    data.clear()


def test_a_string_that_python_owns_cannot_be_written_through_a_cast():
    chars = sb.Pointer[Bytes].wrap(sb.pointer(Node(text=b"abc"), "text"))[0]
    churn()
    assert chars.read_text() == "abc"
    with pytest.raises(TypeError, match="read-only"):
        chars[0] = 0


def test_targets_follow_their_pointers_when_c_sorts_a_buffer():
    buffer = Nodes([linked(number) for number in (3, 0, 2, 1)])
    c_qsort(buffer, 4, SIZE, Compare(lambda a, b: a[0].value - b[0].value))
    first = copy.copy(buffer[0])
    buffer[0] = Node()
    assert [as_c_sees(node) for node in buffer[1:]] == [(i, f"text {i}") for i in (1, 2, 3)]
    buffer.close()
    assert as_c_sees(first) == (0, "text 0")


def test_reading_a_slot_that_c_changed_frees_nothing():
    left, right = linked(1), linked(2)
    saved = bytes(left)
    c_memmove(left, right, SIZE)
    c_memmove(right, saved, SIZE)
    assert (left.next[0].value, left.text) == (2, "text 2")
    assert as_c_sees(right) == (1, "text 1")


def test_a_pointer_that_c_advanced_still_keeps_its_target_and_knows_its_end():
    node = Node(user=Ints([1, 2, 3]))
    CNode.from_buffer(node).user += 4
    rest = Ints.wrap(node.user)
    del node
    churn()
    assert list(rest.sized(2)) == [2, 3]
    with pytest.raises(ValueError, match="room for 2"):
        rest.sized(3)


def test_a_pointer_that_c_aimed_just_past_a_wrapped_part_is_followed():
    record = bytearray(SIZE) + b"payload\0"
    node = Nodes.wrap(memoryview(record)[:SIZE])[0]
    ctypes.c_void_p.from_buffer(record, CNode.text.offset).value = sb.addressof(node) + SIZE
    assert node.text == "payload"


def test_an_array_of_pointers_is_copied_with_its_closed_targets():
    target = Node(value=42)
    links = sb.Pointer[sb.Pointer[Node]]([target])
    sb.close(target)
    copied = type(links)(links)
    links.close()
    churn()
    assert ctypes.POINTER(CNode).from_address(copied.address)[0].value == 42


def test_a_struct_that_points_to_itself_is_freed_by_close():
    live = counter()
    node = Node(value=1)
    node.next, node.user = node, numpy.asarray(node)
    assert node.next[0].next[0].value == 1
    sb.close(node)
    assert live() == 0


def test_links_between_two_wraps_of_one_object_do_not_hold_it():
    arena = bytearray(2 * SIZE)
    Nodes.wrap(arena)[0].next = Nodes.wrap(arena)[1]
    Nodes.wrap(arena)[1].value = 5
    assert Nodes.wrap(arena)[0].next[0].value == 5
    arena.clear()


@pytest.mark.parametrize("close", [False, True])
def test_a_cycle_of_pointer_fields_is_collected(close):
    live = counter()
    ring = [Node() for _ in range(3)]
    for i in range(3):
        ring[i].next = ring[i - 1]
    for i in range(3 * close):
        sb.close(ring[i])
    del ring
    gc.collect()
    assert live() == 0


def test_a_cycle_through_a_wrapped_object_ends_when_a_field_is_cleared():
    live, node = counter(), Node()
    wrapped = Nodes.wrap(bytearray(SIZE)).set(next=node)
    node.next = wrapped
    wrapped.set(next=None)
    del node, wrapped
    assert live() == 0


def test_memory_from_c_keeps_its_targets_until_it_is_freed():
    live = counter()
    raw = c_malloc(SIZE)
    assigned(Nodes.wrap(raw).sized(1).zero())
    assert as_c_sees(Nodes.from_address(raw.address)[0]) == (42, "text 42")
    sb.memory.free(Nodes.from_address(raw.address))
    assert live() == 0


def test_detached_memory_keeps_its_targets_until_its_next_owner_closes():
    live = counter()
    address = Nodes([linked()]).detach()
    assert as_c_sees(Nodes.from_address(address)[0]) == (42, "text 42")
    Nodes.from_address(address, 1, deallocator=c_free).close()
    assert live() == 0


def test_a_default_that_is_a_pointer_reaches_every_element():
    class Named(sb.Struct):
        name: sb.CString = "default".upper()

    names = sb.StructBuffer[Named](3).column("name")
    churn()
    assert list(names) == ["DEFAULT"] * 3
