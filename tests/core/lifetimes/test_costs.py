"""What keeping memory alive may cost. Each cost is counted, and none is timed."""

import contextlib
import gc
import mmap
import sys
import tracemalloc
from typing import Any

import pytest
from lifetimes.ledger import Hook, PausedCall
from memory_types import Node, Nodes, counter

import structbind as sb

pytestmark = pytest.mark.forked

SOURCE = """
#include <stddef.h>
#ifdef _WIN32
#include <windows.h>
#else
#include <sys/mman.h>
#endif
void touch(void *first, void *second) { (void)first; (void)second; }
void run(void *loop, void (*tick)(void), int count) { (void)loop; while (count--) tick(); }
int forbid(void *start, size_t size, int forbidden) {
#ifdef _WIN32
    DWORD old;
    return !VirtualProtect(start, size, forbidden ? PAGE_NOACCESS : PAGE_READWRITE, &old);
#else
    return mprotect(start, size, forbidden ? PROT_NONE : PROT_READ | PROT_WRITE);
#endif
}
"""


@pytest.fixture
def run(library):
    @library.function
    def run(loop: sb.Mut[Node], tick: Hook, count: sb.c_int) -> None: ...

    return run


@pytest.fixture
def touch(library):
    @library.function
    def touch(table: sb.Ref[Node], other: sb.Ref[Any]) -> None: ...

    return touch


@contextlib.contextmanager
def no_collections():
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


def test_a_linked_node_takes_under_480_bytes():
    class Link(sb.Struct):
        value: sb.int64 = 0
        name: sb.CString = None
        next: sb.Pointer["Link"] = sb.ZERO

    head, count = Link(next=Link()), 5000
    tracemalloc.start()
    try:
        for i in range(count):
            head = Link(value=i, next=head)
        traced = tracemalloc.get_traced_memory()[0] / count
    finally:
        tracemalloc.stop()
    # Each of a node's three allocations is rounded up to 16 bytes, and malloc's has a header.
    assert sb.sizeof(Link) < traced < 480 - 3 * 15 - 8


@pytest.mark.parametrize("key", [b"key", bytearray(3), Node(text="key")], ids=type)
def test_a_lookup_does_not_read_a_large_table_that_is_given_as_ref(library, touch, key):
    """All but the table's first pages are made unreadable, so that a scan would be a crash."""

    @library.function
    def forbid(start: sb.size_t, size: sb.size_t, forbidden: sb.c_int) -> sb.c_int: ...

    table = Nodes([Node(text=f"row {i}") for i in range(10_000)])
    start = (table.address // mmap.PAGESIZE + 2) * mmap.PAGESIZE
    size = (len(table) * sb.sizeof(Node) // mmap.PAGESIZE - 3) * mmap.PAGESIZE
    with no_collections():
        assert forbid(start, size, True) == 0
        for _ in range(100):
            touch(table, key)
        assert forbid(start, size, False) == 0
    assert table[-1].text == "row 9999"


@pytest.mark.parametrize("rows", [1, 100])
def test_a_closed_handle_is_freed_at_once_inside_a_running_loop(c, run, touch, rows):
    def on_event():
        with c.make() as handle:
            touch(loop, handle)
        still_open.append(c.living())

    loop, still_open = Nodes(rows), []
    loop[0].text = "it keeps something"
    run(loop, Hook(on_event), 200)
    assert still_open == [0] * 200


def test_stores_to_the_argument_of_a_running_loop_do_not_pile_up(run):
    def on_event():
        loop.next = Node()
        held.append(blocks())

    loop, held = Node(next=Node(value=7)), []
    blocks = counter()
    with no_collections():
        run(loop, Hook(on_event), 2000)
    # The call holds the first target until it returns, and the field holds the newest.
    assert set(held) == {1} and blocks() == 0


def test_calls_on_other_threads_hold_nothing_of_a_struct_that_they_were_not_given(run):
    node = Node(next=Node())
    with contextlib.ExitStack() as calls:
        for _ in range(5):
            calls.enter_context(PausedCall(lambda hook: run(Node(text="other"), hook, 1)))
        blocks = counter()
        for _ in range(100):
            node.next = Node()
            assert blocks() == 0


def test_targets_that_c_overwrote_go_without_a_full_collection():
    """The incremental collector of early Python 3.14 never starts a full one by itself."""
    with no_collections():
        blocks, nodes = counter(), Nodes([Node(next=Node()) for _ in range(1000)])
        with memoryview(nodes).cast("B") as raw:
            raw[:] = bytes(len(raw))
        # Each collection reviews a fixed amount of all the memory that has pointers.
        for _ in range(sb.memory.total_count() + 10):
            if blocks() > 1:
                gc.collect(1)
        assert blocks() == 1


def test_a_function_that_is_kept_again_takes_no_more_memory(c):
    def hook(): ...

    keeper = c.make()
    c.set_hook(keeper, hook)
    references = sys.getrefcount(hook)
    for _ in range(100):
        c.set_hook(keeper, hook)
    assert sys.getrefcount(hook) == references


def test_a_forked_child_lets_go_of_targets_that_are_stored_after_the_fork(run_with_ledger):
    report = run_with_ledger("""
        import os, warnings
        from lifetimes.ledger import Holder, Hook, PausedCall
        warnings.simplefilter("ignore")
        holder = Holder(target=c.make())
        stay = sb.Function[[sb.Mut[Holder], Hook], None]
        code = stay(lambda holder, hook: hook())
        with PausedCall(lambda hook: stay.from_address(code.address)(holder, hook)):
            if (child := os.fork()) == 0:
                for _ in range(100):
                    holder.target = c.make()
                print(c.living(), flush=True)
                os._exit(0)
            os.waitpid(child, 0)
    """)
    assert report[0] == "2"
