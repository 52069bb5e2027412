"""sb.memory: accounting, caps, sizes as text, and the checked mem* functions."""

import gc
import mmap
import tracemalloc
from pathlib import Path

import numpy
import pytest
from memory_types import Bytes, Ints, Node, Point, c_malloc, counter, points

import structbind as sb
from structbind import memory

pytestmark = pytest.mark.forked


def test_totals_count_owners_only():
    count, size = memory.total_count(), memory.total_bytes()
    owners = [points(10), Point()]
    others = [owners[0][1:], Bytes.wrap(owners[1]), Ints.wrap(bytearray(64)), Ints.from_address(8)]
    assert (memory.total_count() - count, memory.total_bytes() - size) == (2, 88)
    del others


def test_there_is_no_cap_until_one_is_set():
    assert (memory.max_bytes(), memory.max_physical_bytes()) == (None, None)


def test_the_cap_refuses_what_would_pass_it():
    memory.set_max_bytes(memory.total_bytes() + 1024)
    first = Bytes(1000)
    for allocate in (lambda: Bytes(25), Node, lambda: memory.realloc(first, 1001)):
        with pytest.raises(MemoryError, match="max_bytes is"):
            allocate()
    assert (len(first), len(Bytes(24)), memory.max_physical_bytes()) == (1000, 24, None)
    memory.set_max_bytes(None)
    assert len(Bytes(2000)) == 2000


def test_garbage_is_collected_before_a_refusal():
    gc.disable()
    memory.set_max_bytes(memory.total_bytes() + 1000)
    garbage = [Bytes(900)]
    garbage.append(garbage)
    del garbage
    assert len(Bytes(900)) == 900


def test_the_physical_cap_is_separate():
    memory.set_max_physical_bytes("1k")
    assert (memory.max_physical_bytes(), memory.max_bytes()) == (1024, None)
    with pytest.raises(MemoryError, match="max_physical_bytes is 1024"):
        Point()
    memory.set_max_physical_bytes("1t")
    assert Point().x == 0


def test_a_bad_cap_leaves_the_old_one():
    memory.set_max_bytes("1g")
    for bad, error in ((-1, ValueError), ("lots", ValueError), (1.5, TypeError)):
        with pytest.raises(error):
            memory.set_max_bytes(bad)
    assert memory.max_bytes() == 2**30


def test_the_machines_memory_is_what_the_kernel_reports():
    total = int(Path("/proc/meminfo").read_text().split()[1]) * 1024
    assert abs(memory.total_physical_bytes() - total) < mmap.PAGESIZE
    assert 0 < memory.available_physical_bytes() < total


def test_format_bytes_changes_unit_at_102400():
    sizes = (0, 102399, 102400, 2**20, 100 * 2**20, 100 * 2**30, 100 * 2**40, 2**60)
    expected = ["0", "102399", "100K", "1024K", "100M", "100G", "100T", "1048576T"]
    assert [memory.format_bytes(size) for size in sizes] == expected


def test_parse_bytes_reads_units_fractions_and_percentages():
    sizes = {"512": 512, "1k": 2**10, "1 MB": 2**20, "1t": 2**40, "1.5G": 3 * 2**29, "1KiB": 1024}
    assert {text: memory.parse_bytes(text) for text in sizes} == sizes
    assert memory.parse_bytes("50%") == memory.total_physical_bytes() // 2
    assert memory.parse_bytes("12.5%", 800) == 100
    for bad in ("-1", "", "k", "1x", "1e3", "1 k b", "nan", "\N{FULLWIDTH DIGIT ONE}", "9" * 10**6):
        with pytest.raises(ValueError, match="a size looks like"):
            memory.parse_bytes(bad)


def test_malloc_and_calloc_give_zeroed_owners():
    live = counter()
    blocks = [memory.malloc(5), memory.calloc(2, 3), memory.malloc(0), memory.realloc(None, 2)]
    assert [bytes(block) for block in blocks] == [bytes(5), bytes(6), b"", bytes(2)]
    for block in (*blocks, *blocks, None, Ints.from_address(0)):
        memory.free(block)
    assert live() == 0
    with pytest.raises(ValueError, match="0 or more"):
        memory.calloc(-1, -1)


def test_realloc_moves_the_contents_and_closes_the_old_owner():
    old = Ints([1, 2])
    array, view = numpy.asarray(old), old[1:]
    grown = memory.realloc(old, 12)
    assert (type(grown), list(grown), array.tolist()) == (Ints, [1, 2, 0], [1, 2])
    with pytest.raises(sb.ClosedError):
        view[0]
    with pytest.raises(ValueError, match="whole elements"):
        memory.realloc(grown, 5)
    assert list(memory.realloc(grown, 4)) == [1]


def test_free_and_realloc_refuse_what_another_object_owns():
    owner, array = Ints([1, 2]), numpy.zeros(2, "i4")
    foreign = Ints.from_address(array.ctypes.data, 2, owner=array)
    for view in (owner[1:], owner[:], Ints.wrap(array), foreign, Node(user=owner).user):
        for use in (memory.free, lambda pointer: memory.realloc(pointer, 16)):
            with pytest.raises(ValueError, match="cannot free"):
                use(view)
    with pytest.raises(TypeError, match="takes a pointer"):
        memory.free(owner.address)
    assert list(owner) == [1, 2]


def test_memory_from_c_is_freed_once():
    raw = c_malloc(8)
    view = raw.sized(8)
    with pytest.raises(TypeError, match="from_address"):
        memory.realloc(raw, 16)
    memory.free(raw)
    memory.free(raw)
    with pytest.raises(sb.ClosedError):
        bytes(view)


def test_the_mem_functions_work_on_pointers_structs_and_buffers():
    data = bytearray(b"abcdefgh")
    assert memory.memcpy(Point(), b"\1\0\0\0\2\0\0\0", 8) == Point(x=1, y=2)
    memory.memmove(memoryview(data)[1:], data, 4)
    assert memory.memset(data, ord("z"), 1) == b"zabcdfgh"
    assert [
        memory.memcmp(Bytes(b"ab\xff"), other, 3) for other in (b"ac\0", b"ab\xff", b"ab\0")
    ] == [-1, 0, 1]
    assert bytes(memory.memchr(data, ord("c"), 5)) == b"cd"
    assert memory.memchr(data, ord("h"), 7) is None


@pytest.mark.parametrize("size", [5, -1, 2**70])
def test_a_size_past_either_side_is_refused(size):
    short, long = Bytes(b"abcd"), Bytes(8)
    for use in (
        lambda: memory.memcpy(short, long, size),
        lambda: memory.memmove(long, short, size),
        lambda: memory.memset(short, 0, size),
        lambda: memory.memcmp(long, short, size),
        lambda: memory.memchr(short, 0, size),
    ):
        with pytest.raises(ValueError, match=str(size)):
            use()
    assert (bytes(short), bytes(long)) == (b"abcd", bytes(8))


def test_tracemalloc_gives_an_allocation_its_source_line():
    def sizes():
        traces = tracemalloc.take_snapshot().traces
        return [(trace.size, trace.traceback[0]) for trace in traces if trace.size > 100_000]

    tracemalloc.start()
    leak = Ints(123_456)
    ((size, frame),) = sizes()
    line = Path(frame.filename).read_text().splitlines()[frame.lineno - 1]
    assert (size, line.strip()) == (493_824, "leak = Ints(123_456)")
    leak.close()
    assert sizes() == []
