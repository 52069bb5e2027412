"""The order in which owners go when no reference count decides: in garbage, and at exit."""

import gc
import itertools
import weakref
from typing import Annotated

import numpy
import pytest
from lifetimes.ledger import Holder

import structbind as sb

ALL_FREED = "living: 0; faults:"


def collect(items):
    """Empties the list into a cycle, and collects that."""
    cycle = items.copy()
    cycle.append(cycle)
    items.clear()
    del cycle
    gc.collect()


@pytest.mark.forked
@pytest.mark.parametrize("order", list(itertools.permutations(range(3))))
def test_in_garbage_a_keeper_goes_before_what_it_keeps_whichever_is_older(c, order):
    owners = [c.make() for _ in range(3)]
    for keeper, kept in itertools.pairwise(order):
        c.keep(owners[keeper], owners[kept])
    collect(owners)
    assert c.ended() == [i + 1 for i in order]


@pytest.mark.forked
def test_in_garbage_a_child_goes_before_its_parent(c):
    owners = [c.make(c.make())]
    owners.append(Holder(target=c.make(owners[0])))
    collect(owners)
    assert c.ended() == [3, 2, 1]


@pytest.mark.forked
def test_in_garbage_a_keeper_goes_before_the_owner_behind_a_pointer_with_no_contract(c):
    owners = [c.make(), c.make()]
    c.keep(owners[0], c.loose_part(owners[1]))
    collect(owners)
    assert c.ended() == [1, 2]


@pytest.mark.forked
def test_in_garbage_a_deallocator_still_has_the_buffer_that_it_keeps():
    def deallocate(_address):
        seen.append(buffer_alive() is not None)

    seen, buffer = [], numpy.zeros(8)
    buffer_alive = weakref.ref(buffer)
    code = sb.Function[[sb.size_t], sb.size_t](lambda address: 4096)
    kept = Annotated[sb.VoidPtr, sb.Kept(by="return")]
    stream = sb.Function[[kept], Annotated[sb.Pointer[Holder], sb.Owned(deallocate)]]

    class Options(sb.Struct):
        log: sb.Pointer[Holder]

    items = [Options(log=stream.from_address(code.address)(buffer))]
    del buffer
    collect(items)
    assert seen == [True] and buffer_alive() is None


@pytest.mark.forked
def test_of_owners_that_keep_each_other_the_newest_goes_first(c):
    owners = [c.make() for _ in range(4)]
    for keeper, kept in (0, 1), (1, 2), (2, 0), (0, 3):
        c.keep(owners[keeper], owners[kept])
    collect(owners)
    gc.collect()
    assert c.ended() == [3, 2, 1, 4]


@pytest.mark.forked
def test_a_child_still_goes_before_a_newer_object_that_took_its_parent_over(c):
    part = c.make()
    child, whole = c.make(part), c.make()
    c.adopt(whole, part)
    c.keep(whole, child)
    del part, child, whole
    gc.collect()
    gc.collect()
    assert c.ended() == [2, 3]


@pytest.mark.forked
def test_an_export_that_a_finalizer_revives_keeps_its_owner_whatever_else_is_collected(c):
    class Reviver:
        def __del__(self):
            revived.append(self.export)

    revived, first, second = [], c.make(), c.make()
    c.keep(first, second)
    c.keep(second, first)
    del first, second
    gc.collect()
    items = [Reviver()]
    items[0].export = memoryview(c.make())
    collect(items)
    assert c.ended() == [2, 1]
    revived.clear()
    assert c.ended() == [2, 1, 3]


@pytest.mark.forked
@pytest.mark.parametrize("export", [memoryview, numpy.asarray])
def test_a_cycle_through_an_export_of_our_own_memory_is_collected(export):
    class Link(sb.Struct):
        other: sb.VoidPtr = sb.ZERO

    before = sb.memory.total_count()
    first, second = sb.StructBuffer[Link](1), sb.StructBuffer[Link](1)
    first[0].other, second[0].other = export(second), export(first)
    del first, second
    gc.collect()
    assert sb.memory.total_count() == before


def test_a_scripts_owners_are_freed_at_exit_after_its_exit_handlers(run_with_ledger):
    report = run_with_ledger("""
        import atexit
        atexit.register(lambda: print(c.living(), child[0].number))
        parent = c.make()
        child = c.make(parent)
        number = c.make_number(child)
        c.keep(parent, child)
        c.set_hook(child, lambda: None)
    """)
    assert report == ["3 2", ALL_FREED]


def test_exit_releases_nothing_under_a_running_call(run_with_ledger):
    report = run_with_ledger("""
        import threading
        from lifetimes.ledger import Hook
        inside = threading.Event()
        wait = Hook(lambda: (inside.set(), threading.Event().wait()))
        child, other = c.make(c.make()), c.make()
        threading.Thread(target=c.use, args=(child, wait), daemon=True).start()
        inside.wait()
    """)
    assert report == ["living: 2; faults:"]


def test_exit_releases_nothing_that_a_fork_inherited(run_with_ledger):
    report = run_with_ledger("""
        import os
        from lifetimes.ledger import Box
        inherited, box = c.make(), Box()
        c.fill(box)
        if child := os.fork():
            os.waitpid(child, 0)
        else:
            own = c.make(inherited)
    """)
    assert report == ["living: 2; faults:", ALL_FREED]
