"""Memory that nothing can reach any more goes: cycles, wrapped objects and chains of views."""

import gc
import weakref

import numpy
import pytest
from memory_types import Ints, Node, Nodes, counter

import structbind as sb

pytestmark = pytest.mark.forked


class Resource:
    """Its deallocator leads back to it, and so to the pointer field that pins its memory."""

    def __init__(self, address, log):
        self.log = log
        self.memory = Ints.from_address(address, deallocator=self.free)
        self.argv = sb.Pointer[sb.VoidPtr]([self.memory])

    def free(self, address):
        self.log.append(address)


def test_a_cycle_through_a_deallocator_and_a_pointer_field_is_collected():
    freed = []
    for address in (4096, 8192):
        Resource(address, freed)
    gc.collect()
    gc.collect()
    assert sorted(freed) == [4096, 8192]


def test_a_cycle_through_a_deallocator_and_an_export_is_collected():
    freed = []
    resource = Resource(4096, freed)
    resource.argv = memoryview(resource.memory.sized(0))
    del resource
    gc.collect()
    gc.collect()
    assert freed == [4096]


def test_finalizers_in_such_a_cycle_run_before_the_deallocator():
    class Finalized(Resource):
        def __del__(self):
            self.log.append(self.argv[0].address + 1)

    log = []
    Finalized(4096, log)
    gc.collect()
    gc.collect()
    assert log == [4097, 4096]


def test_such_a_cycle_that_a_finalizer_brings_back_keeps_its_memory():
    class Phoenix(Resource):
        def __del__(self):
            saved.append(self)

    freed, saved = [], []
    Phoenix(4096, freed)
    for _ in range(3):
        gc.collect()
    assert (freed, saved[0].argv[0].address) == ([], 4096)
    saved.clear()
    gc.collect()
    assert freed == [4096]


@pytest.mark.parametrize("order", [(0, 1, 2), (2, 1, 0), (1, 2, 0)])
def test_in_such_a_cycle_memory_is_freed_before_what_it_points_to(order):
    class Chain:
        def __init__(self):
            self.owners = {
                i: Nodes.from_address(space[i:].address, 1, None, self.free) for i in order
            }
            self.first = Node(next=self.owners[0])
            self.owners[0][0].next = Node(next=self.owners[1])
            self.owners[1][0].next = self.owners[2]

        def free(self, address):
            freed.append((address - space.address) // sb.sizeof(Node))

    space, freed = Nodes(3), []
    Chain()
    gc.collect()
    gc.collect()
    assert freed == [0, 1, 2]


def test_an_owner_that_only_a_cycle_points_to_goes_in_one_collection():
    freed = []
    first = Node(user=Ints.from_address(4096, deallocator=freed.append))
    first.next = Node(next=first)
    del first
    gc.collect()
    assert freed == [4096]


def test_a_wrapped_object_that_only_its_pointer_holds_goes_with_that_pointer():
    gc.disable()
    live = counter()
    Nodes.wrap(bytearray(32))[0].next = Node()
    Nodes.wrap(numpy.zeros(8, "u8")[4:])[0].next = Node()
    assert live() == 0


def test_large_wrapped_objects_go_without_a_collection():
    gc.disable()
    arrays = []
    for _ in range(20):
        array = numpy.zeros(2**20, "u1")
        Nodes.wrap(array)[0].next = Node()
        arrays.append(weakref.ref(array))
        assert sum(array() is not None for array in arrays) <= 2


NEXT_LINK = {
    "memoryview": lambda p: Ints.wrap(memoryview(p)),
    "numpy": lambda p: Ints.wrap(numpy.asarray(p)),
    "slice": lambda p: p[:],
    "from_address": lambda p: Ints.from_address(p.address, 1, owner=p),
}


@pytest.mark.parametrize("wrapped", [False, True])
@pytest.mark.parametrize("next_link", NEXT_LINK.values(), ids=NEXT_LINK)
def test_a_view_of_a_view_of_a_view_does_not_hold_every_step(next_link, wrapped):
    first = Ints([7])
    pointer = Ints.from_address(first.address, 1, owner=[first]) if wrapped else first
    del first
    before = sum(isinstance(found, Ints) for found in gc.get_objects())
    for _ in range(1000):
        pointer = next_link(pointer)
    assert sum(isinstance(found, Ints) for found in gc.get_objects()) - before <= 3
    assert pointer[0] == 7


@pytest.mark.parametrize("close", [False, True])
def test_a_long_chain_of_owners_that_depend_on_each_other_is_freed_without_recursion(close):
    freed = []
    link = Ints.from_address(4096, deallocator=freed.append)
    for _ in range(100_000):
        previous, link = link, Ints.from_address(4096, owner=link, deallocator=freed.append)
        if close:
            previous.close()
    del previous, link
    assert len(freed) == 100_001
