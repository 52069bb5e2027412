"""A target stays alive wherever in its block C or numpy moves the pointer, and no longer."""

import copy
import ctypes
import gc
import itertools
import mmap
import sys
import threading

import numpy
import pytest
from memory_types import Bytes, Ints, c_free, c_malloc, c_memmove, churn, counter, libc

import structbind as sb

pytestmark = pytest.mark.forked


class Leaf(sb.Struct):
    value: sb.int64


class Item(sb.Struct):
    key: sb.int64
    leaf: sb.Pointer[Leaf]


class PackedItem(sb.Struct, packed=True):
    leaf: sb.Pointer[Leaf]
    key: sb.int8


Items = sb.StructBuffer[Item]
Order = sb.Function[[sb.Pointer[Item], sb.Pointer[Item]], sb.c_int]
SIZE = sb.sizeof(Item)


@libc.function
def qsort(base: sb.VoidPtr, count: sb.size_t, size: sb.size_t, compare: Order) -> None: ...


def filled(buffer, keys):
    for item, key in zip(buffer, keys, strict=False):
        item.key, item.leaf = key, Leaf(value=100 + key)
    return buffer


def as_c_sees(item):
    """The leaf's value, read with no help from structbind."""
    address = ctypes.c_void_p.from_address(sb.pointer(item, "leaf").address).value
    return ctypes.c_int64.from_address(address).value


def owned_from_c(size):
    return Bytes.from_address(c_malloc(size).address, size, deallocator=c_free).zero()


MEMORY = {
    "allocated": Bytes,
    "bytearray": bytearray,
    "numpy": lambda size: numpy.zeros(size, "u1"),
    "mmap": lambda size: mmap.mmap(-1, size),
    "our own, through numpy": lambda size: numpy.asarray(Bytes(size)),
    "from C, with a count": owned_from_c,
}


@pytest.mark.parametrize("count", [3, 1000])
@pytest.mark.parametrize("kind", [Item, PackedItem])
@pytest.mark.parametrize("allocate", MEMORY.values(), ids=MEMORY)
def test_shifting_to_insert_keeps_the_shifted_targets_and_no_others(allocate, kind, count):
    size = sb.sizeof(kind)
    memory = allocate(count * size)
    live, wrap = counter(), sb.StructBuffer[kind].wrap
    filled(wrap(memory), [1])
    ctypes.memmove(wrap(memory).address + size, wrap(memory).address, size)
    wrap(memory)[0] = kind()
    churn()
    assert (as_c_sees(wrap(memory)[1]), len(wrap(memory)[1].leaf), live()) == (101, 1, 1)
    wrap(memory)[1].leaf = None
    gc.collect()
    assert live() == 0


def test_a_pointer_that_was_moved_by_a_few_bytes_keeps_its_target():
    memory = Bytes(40)
    filled(Items.wrap(memory), [1])
    c_memmove(memory[19:], memory, SIZE)
    Items.wrap(memory)[0].leaf = None
    churn()
    assert Items.wrap(memory[19:])[0].leaf[0].value == 101


def test_a_pointer_that_was_sorted_into_an_empty_slot_is_a_view_of_its_target():
    items = Items([Item(key=2, leaf=Leaf(value=7)), Item(key=1)])
    qsort(items, 2, SIZE, Order(lambda a, b: a[0].key - b[0].key))
    moved = items[1].leaf
    del items
    churn()
    assert (moved[0].value, len(moved)) == (7, 1)


def test_moved_pointers_into_one_block_keep_their_own_lengths():
    arena = Ints(range(10))
    rows = sb.Pointer[Ints]([arena[:1], arena[1:4], arena[4:]])
    numpy.asarray(rows)[:] = numpy.asarray(rows)[::-1].copy()
    rows[1] = None
    del arena
    churn()
    assert (list(rows[0]), list(rows[2])) == ([4, 5, 6, 7, 8, 9], [0])


def test_a_window_keeps_its_length_when_it_swaps_places_with_its_whole_block():
    arena = Ints(range(10))
    rows = sb.Pointer[Ints]([arena[1:4], arena])
    c_memmove(rows, numpy.asarray(rows)[::-1].copy(), 16)
    gc.collect()
    assert (len(rows[0]), list(rows[1])) == (10, [1, 2, 3])


def test_a_field_that_is_advanced_by_its_bare_address_keeps_its_target():
    live, cursor = counter(), sb.Pointer[Ints]([Ints([1, 2, 3])])
    cursor[0] = Ints.from_address(cursor[0].address + 4, 2)
    churn()
    assert (list(cursor[0]), live()) == ([2, 3], 2)


def test_moved_strings_and_callbacks_stay_alive():
    class Entry(sb.Struct):
        name: sb.CString
        action: sb.Function[[], sb.c_int]

    entries = sb.StructBuffer[Entry](2)
    entries[0] = Entry(name="".join(["na", "me"]), action=lambda: 7)
    c_memmove(entries[1:], entries, sb.sizeof(Entry))
    entries[0] = Entry()
    churn()
    assert (entries[1].name, entries[1].action()) == ("name", 7)


@pytest.mark.parametrize("target", [Bytes, bytearray, lambda size: numpy.zeros(size, "u1")])
def test_a_pointer_that_c_advanced_to_the_end_of_its_target_keeps_it(target):
    slots = sb.Pointer[Bytes]([target(8), None])
    slots[0][7] = 42
    words = numpy.asarray(slots)
    words[1] = words[0] + 8
    slots[0] = None
    churn()
    assert ctypes.c_uint8.from_address(int(words[1]) - 1).value == 42
    assert slots[1].sized(0).address == words[1]
    with pytest.raises(ValueError, match="room for 0"):
        slots[1].sized(1)


def test_a_bytearray_that_grew_keeps_its_targets():
    memory = bytearray(SIZE)
    filled(Items.wrap(memory), [1])
    memory[:0] = bytes(1000 * SIZE)
    churn()
    assert as_c_sees(Items.wrap(memory)[1000]) == 101


@pytest.mark.parametrize("count", [2, 1000])
def test_a_target_whose_pointer_c_overwrote_goes_at_a_full_collection(count):
    items = Items(count)
    live = counter()
    filled(items, [1, 2])
    numpy.asarray(items)["leaf"][0] = 0
    gc.collect()
    assert (live(), as_c_sees(items[1])) == (1, 102)


def test_stores_in_a_large_block_do_not_pile_up():
    gc.disable()
    items, peak = Items(10_000), 0
    live, start = counter(), sb.memory.total_bytes()
    for _ in range(20_000):
        items[0].leaf = Leaf()
        peak = max(peak, live())
    assert peak < 1000
    for _ in range(20):
        items[0].leaf = sb.Pointer[Leaf](100_000)
        assert sb.memory.total_bytes() - start < 2_000_000


def test_clearing_a_large_block_lets_go_at_once():
    gc.disable()
    items = Items(10_000)
    live = counter()
    filled(items, range(5)).zero()
    assert live() == 0


def test_pointers_that_are_swapped_and_read_in_turn_keep_their_targets():
    items = filled(Items(3000), range(3000))
    rows, live = numpy.asarray(items), counter()
    for i in range(0, 3000, 2):
        rows[i : i + 2] = rows[i : i + 2][::-1].copy()
        assert items[i].leaf[0].value == 101 + i
    gc.collect()
    assert live() == 0
    assert [as_c_sees(item) for item in copy.copy(items)[:4]] == [101, 100, 103, 102]


HOLDS_A_POINTER = """
void lift(void **slot, void (*meanwhile)(void)) {
    void *held = *slot;
    *slot = 0;
    meanwhile();
    *slot = held;
}
void lift_deep(void ***outer, void (*meanwhile)(void)) { lift(*outer, meanwhile); }
"""
Meanwhile = sb.Function[[], None]


@pytest.mark.parametrize("way", ["argument", "another wrap", "through a pointer", "thread"])
def test_nothing_is_released_while_c_has_a_pointer_in_a_temporary(build_c, way):
    library = sb.Library(build_c(HOLDS_A_POINTER))

    @library.function
    def lift(slot: sb.VoidPtr, meanwhile: Meanwhile) -> None: ...
    @library.function
    def lift_deep(outer: sb.VoidPtr, meanwhile: Meanwhile) -> None: ...

    def disturb():
        if way != "through a pointer":
            slots[0] = slots[1] = None
        churn()

    def on_a_thread():
        thread = threading.Thread(target=disturb)
        thread.start()
        thread.join()

    memory = bytearray(16) if way == "another wrap" else Bytes(16)
    slots = sb.Pointer[Ints].wrap(memory)
    slots[0], slots[1] = Ints([7]), Ints([8])
    if way == "through a pointer":
        lift_deep(sb.Pointer[sb.VoidPtr]([slots]), Meanwhile(disturb))
    else:
        lift(memory, Meanwhile(on_a_thread if way == "thread" else disturb))
    churn()
    assert ctypes.c_int32.from_address(int(numpy.asarray(slots)[0])).value == 7


def shift(items):
    """Not with numpy, which itself crashes when some of its allocations fail."""
    ctypes.memmove(items.address + SIZE, items.address, 5 * SIZE)


def shift_and_overwrite(items):
    shift(items)
    items[0].leaf = Leaf(value=100)


# None of these makes a list: free-threaded Python 3.14 can crash if that runs out of memory.
CHANGES = {
    "store": lambda items: setattr(items[6], "leaf", Leaf(value=100)),
    "shift": shift_and_overwrite,
    "copy": lambda items: items[6:].copy_from(filled(Items(10), (0,) * 10)),
    "overlap": lambda items: items[1:].copy_from(items[:9]),
    "fill": lambda items: items[:4].zero(),
    "collect": lambda items: (shift(items), gc.collect()),
}


@pytest.mark.parametrize("memory", [Bytes, bytearray])
@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
def test_no_pointer_dangles_whichever_allocation_fails(change, memory):
    testcapi = pytest.importorskip("_testcapi")
    sys.unraisablehook = lambda report: None  # The collector reports that it has no memory.
    change(filled(Items(16), range(6)))  # The first use may import a module.
    outcomes = set()
    for failing, run in itertools.product(range(70), (1, 1000)):
        items = filled(Items.wrap(memory(16 * SIZE)), [5, 4, 3, 2, 1, 0])
        testcapi.set_nomemory(failing, failing + run)
        try:
            change(items)
        except Exception:  # ctypes turns a MemoryError into an error of its own.
            testcapi.remove_mem_hooks()
            outcomes.add("failed")
        else:
            testcapi.remove_mem_hooks()
            outcomes.add("done")
        rubbish = [Leaf(value=-1) for _ in range(40)]
        assert all(100 <= as_c_sees(item) <= 105 for item in items if item.leaf), rubbish[0]
    assert outcomes == {"failed", "done"}


def test_a_pointer_that_c_wrote_survives_when_there_is_no_memory_to_record_it(run_python):
    pytest.importorskip("_testcapi")
    # The target is then leaked, so this has a process of its own.
    printed = run_python("""
import _testcapi, structbind as sb
@sb.Library("c").function
def memmove(to: sb.VoidPtr, source: sb.VoidPtr, size: sb.size_t) -> None: ...
Ints = sb.Pointer[sb.int32]
seen = set()
for failing in range(12):
    source, copied = sb.Pointer[Ints]([Ints([7]) for _ in range(9)]), sb.Pointer[Ints](9)
    memmove(copied, source, 0)
    _testcapi.set_nomemory(failing)
    memmove(copied, source, 72)
    _testcapi.remove_mem_hooks()
    del source
    rubbish = [Ints([-1]) for _ in range(40)]
    seen |= {pointer[0] for pointer in copied}
print(seen)
""")
    assert printed.strip() == "{7}"
