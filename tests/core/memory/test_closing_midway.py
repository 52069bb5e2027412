"""Python code that runs in the middle of an operation, and closes what is being worked on."""

import contextlib
import copy
import gc
import random
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy
import pytest
from memory_types import (
    Bytes,
    Ints,
    Node,
    Nodes,
    Point,
    Points,
    Sample,
    c_memmove,
    churn,
    counter,
    points,
)

import structbind as sb

pytestmark = pytest.mark.forked


class Closer:
    """The number 1, which closes its victim when it is converted."""

    def __init__(self, victim):
        self.victim = victim

    def __index__(self):
        sb.close(self.victim)
        return 1

    def __float__(self):
        return float(self.__index__())


def closing(victim, values):
    yield from values
    sb.close(victim)


OPERATIONS = {
    "index": lambda b, one: b[one],
    "assign at": lambda b, one: b.__setitem__(one, Sample()),
    "slice": lambda b, one: b[one:],
    "step": lambda b, one: b[::one],
    "field": lambda b, one: setattr(b[0], "kind", one),
    "bitfield": lambda b, one: setattr(b[0], "mode", one),
    "float": lambda b, one: setattr(b[0], "ratio", one),
    "array": lambda b, one: setattr(b[0], "xyz", [0, one, 0]),
    "generator": lambda b, one: setattr(b[0], "xyz", closing(b, [1, 2, 3])),
    "element": lambda b, one: Ints.wrap(b).__setitem__(0, one),
    "slice of values": lambda b, one: Ints.wrap(b).__setitem__(slice(2), [one, 0]),
    "column": lambda b, one: b.column("kind").__setitem__(slice(2), [one, 0]),
    "copy_from": lambda b, one: b.copy_from(closing(b, [Sample()])),
    "source": lambda b, one: sb.Pointer[Sample](closing(b, b)),
    "position": lambda b, one: setattr(b, "position", one),
    "sized": lambda b, one: b.sized(one),
    "get_pointer": lambda b, one: b.get_pointer(one),
    "fill": lambda b, one: b.fill(one),
    "get": lambda b, one: b.get(one),
    "put": lambda b, one: b.put(one, Sample()),
    "set": lambda b, one: b.set(kind=one),
    "cursor slice": lambda b, one: b.slice(0, one),
    "memset": lambda b, one: sb.memory.memset(b, one, 8),
    "memcpy": lambda b, one: sb.memory.memcpy(Bytes(8), b, one),
    "memchr": lambda b, one: sb.memory.memchr(b, one, 8),
    "from_address": lambda b, one: Ints.from_address(b.address, one, owner=b),
}


@pytest.mark.parametrize("operation", OPERATIONS.values(), ids=OPERATIONS)
def test_a_conversion_that_closes_the_memory_gives_closed_error(operation):
    buffer = sb.StructBuffer[Sample](3)
    with pytest.raises(sb.ClosedError):
        operation(buffer, Closer(buffer))


def test_an_index_that_shrinks_or_nulls_the_pointer_is_checked_afterwards():
    class Index:
        def __index__(self):
            self.change()
            return 3

    values, index = Ints(4), Index()
    index.change = lambda: setattr(values, "limit", 1)
    with pytest.raises(IndexError):
        values[index]
    index.change = values.set_null
    with pytest.raises(sb.NullPointerError):
        values[index] = 1


@pytest.mark.parametrize(
    "overwrite",
    [
        lambda nodes: setattr(nodes[0], "user", Ints()),
        lambda nodes: nodes.__setitem__(slice(None), [Node(text="a"), Node(text="b")]),
        lambda nodes: nodes.column("user").__setitem__(slice(None), [None, None]),
        lambda nodes: nodes.zero(),
        lambda nodes: nodes.close(),
    ],
)
def test_a_deallocator_may_close_the_struct_whose_field_is_being_overwritten(overwrite):
    live, nodes = counter(), Nodes(2)
    nodes[0].user = Ints.from_address(4096, deallocator=lambda _: nodes.close())
    with contextlib.suppress(sb.ClosedError):
        overwrite(nodes)
    assert (nodes.is_null, live()) == (True, 0)


def test_a_struct_whose_finalizer_resurrects_it_stays_valid():
    saved = []

    class Phoenix(Point):
        def __del__(self):
            saved.append(self)

    Phoenix(x=3)
    churn()
    assert saved.pop().x == 3


READS = {
    "struct": lambda nodes: nodes[1].value,
    "pointer": lambda nodes: nodes[1].next[0].value,
    "text": lambda nodes: int(nodes[1].text),
    "iterate": lambda nodes: [node.value for node in nodes][1],
    "step": lambda nodes: nodes[::-1][0].value,
    "export": lambda nodes: numpy.asarray(nodes)["value"][1],
    "copy": lambda nodes: copy.copy(nodes)[1].next[0].value,
    "copy out": lambda nodes: Nodes.wrap(bytearray(64)).copy_from(nodes)[1].next[0].value,
    "assign": lambda nodes: nodes.put(nodes[1]).get(0).next[0].value,
}


@pytest.mark.parametrize("read", READS.values(), ids=READS)
def test_the_collector_may_close_the_memory_at_any_allocation(read):
    class Garbage:
        def __init__(self, victim, lives):
            self.victim, self.lives, self.cycle = victim, lives, self

        def __del__(self):
            if self.lives:
                Garbage(self.victim, self.lives - 1)
            else:
                self.victim.close()

    outcomes = set()
    for lives in (*range(12), 200):
        nodes = Nodes([Node(), Node(value=7, next=Node(value=7), text="7")])
        gc.collect()
        gc.set_threshold(1, 1, 1)
        Garbage(nodes, lives)
        try:
            outcomes.add(read(nodes))
        except sb.ClosedError:
            outcomes.add(None)
        gc.set_threshold(700, 10, 10)
        while not nodes.is_null:
            gc.collect()
    assert outcomes - {None} == {7}


def run_together(work):
    sys.setswitchinterval(1e-6)
    barrier = threading.Barrier(8)

    def start(seed):
        barrier.wait()
        return work(random.Random(seed))

    with ThreadPoolExecutor(8) as pool:
        return list(pool.map(start, range(8)))


def test_eight_threads_read_write_call_and_close_together():
    def fresh():
        return Nodes([Node(value=7, next=Node(value=7), text="7")] * 4)

    def read(node):
        return node.value, node.next[0].value, int(node.text)

    def call(nodes):
        values = sb.Pointer[sb.int64](16)
        c_memmove(values, nodes, 128)
        return values[::4]

    def replace(nodes):
        shared[nodes is shared[1]] = fresh()
        nodes.close()

    steps = [
        lambda nodes: read(nodes[1]),
        lambda nodes: read(copy.copy(nodes[1])),
        lambda nodes: read(Nodes.wrap(bytearray(32)).put(nodes[1]).get(0)),
        lambda nodes: numpy.asarray(nodes)["value"].tolist(),
        lambda nodes: setattr(nodes[1], "next", Node(value=7)),
        lambda nodes: setattr(nodes[1], "text", str(7)),
        lambda nodes: nodes.__setitem__(1, nodes[2]),
        call,
        replace,
    ]
    shared = [fresh(), fresh()]

    def work(rng):
        seen = set()
        for _ in range(2500):
            with contextlib.suppress(sb.ClosedError):
                seen.update(rng.choice(steps)(rng.choice(shared)) or ())
        return seen

    assert run_together(work) == [{7}] * 8


def test_eight_threads_that_share_a_cursor_stay_within_the_block():
    buffer = points(8)
    steps = [
        Points.get,
        Points.rewind,
        Points.rewind,
        Points.slice,
        Points.duplicate,
        lambda buffer: Ints.wrap(buffer.get_pointer(1)),
        lambda buffer: buffer.column("y")[-1:],
    ]
    start, end = buffer.address, buffer.address + 64

    def work(rng):
        views = []
        for _ in range(3000):
            with contextlib.suppress(IndexError, ValueError):
                if (view := rng.choice(steps)(buffer)) is not buffer:
                    views.append(view)
        return views

    views = [view for views in run_together(work) for view in views]
    assert views and all(start <= sb.addressof(v) <= end - len(bytes(v)) for v in views)


def test_eight_threads_store_pointers_in_short_lived_wrapped_objects():
    def work(rng):
        texts = set()
        for _ in range(500):
            arena = bytearray(32)
            Nodes.wrap(arena).set(text=str(7))
            texts.add(Nodes.wrap(arena)[0].text)
        return texts

    assert run_together(work) == [{"7"}] * 8


def test_eight_threads_that_close_together_run_a_deallocator_once():
    freed = []
    addresses = list(range(4096, 4096 + 300))
    owners = [Bytes.from_address(address, deallocator=freed.append) for address in addresses]
    run_together(lambda _: [owner.close() for owner in owners])
    assert sorted(freed) == addresses
