"""What the process really uses. Each test has an interpreter of its own, and asks the kernel."""

import textwrap

PRELUDE = """
import gc
import structbind as sb

def resident():
    with open("/proc/self/status") as status:
        return next(int(line.split()[1]) * 1024 for line in status if line.startswith("RssAnon"))

class Node(sb.Struct):
    next: sb.Pointer["Node"]
    text: sb.CString
"""


def numbers_from(run_python, code):
    return [int(word) for word in run_python(PRELUDE + textwrap.dedent(code)).split()]


def test_ten_million_clock_structs_cost_one_block(run_python):
    grown, reported, blocks, left = numbers_from(
        run_python,
        """
        from structbind_vulkan_amd import VkGpaDeviceGetClockInfoAMD as Clock

        start, physical, count = resident(), sb.memory.physical_bytes(), sb.memory.total_count()
        buffer = Clock.Buffer(10_000_000)
        assert sum(info.sType == 1000133006 for info in buffer) == 10_000_000
        print(resident() - start, sb.memory.physical_bytes() - physical)
        print(sb.memory.total_count() - count)
        buffer.close()
        print(resident() - start)
        """,
    )
    assert 320e6 * 0.99 <= grown <= 320e6 * 1.05
    assert abs(reported - grown) < 2**21
    assert (blocks, left < 2**21) == (1, True)


def test_a_million_rounds_of_allocate_call_and_close_leave_memory_flat(run_python):
    grown, blocks = numbers_from(
        run_python,
        """
        @sb.Library("c").function
        def memchr(memory: sb.VoidPtr, byte: sb.c_int, size: sb.size_t) -> sb.VoidPtr: ...

        def rounds(count):
            for _ in range(count):
                values = sb.Pointer[sb.int32](16)
                node = Node(text="text")
                assert memchr(values, 0, 64) == values and memchr(node, 0, 16)
                values.close()
                sb.close(node)

        gc.disable()
        rounds(10_000)
        start, count = resident(), sb.memory.total_count()
        rounds(1_000_000)
        print(resident() - start, sb.memory.total_count() - count)
        """,
    )
    assert (grown < 2**18, blocks) == (True, 0)


def test_wrapping_exporting_and_failing_leave_memory_flat(run_python):
    (grown,) = numbers_from(
        run_python,
        """
        import copy, pickle

        def rounds(count):
            for _ in range(count):
                nodes = sb.StructBuffer[Node].wrap(bytearray(32))
                nodes.set(next=Node(), text="text").put(1, copy.copy(nodes[0]))
                raw = sb.Pointer[sb.uint8].wrap(memoryview(nodes))
                pickle.loads(pickle.dumps(raw[::2], 5))
                for bad in (300, "text"):
                    try:
                        raw[:2] = iter([0, bad])
                    except (OverflowError, TypeError):
                        pass

        rounds(2_000)
        start = resident()
        rounds(20_000)
        print(resident() - start)
        """,
    )
    assert grown < 2**19


def test_a_chain_of_a_million_pointer_fields_is_freed_without_recursion(run_python):
    counts = numbers_from(
        run_python,
        """
        gc.disable()
        head = None
        for i in range(1_000_000):
            tail, head = head, Node(next=head)
            if i > 500_000:
                sb.close(tail)
        print(sb.memory.total_count())
        del head, tail
        print(sb.memory.total_count())
        """,
    )
    assert counts == [1_000_000, 0]


def test_types_made_at_run_time_leave_memory_flat(run_python):
    (grown,) = numbers_from(
        run_python,
        """
        def rounds(count):
            for _ in range(count):
                class Item(sb.Struct):
                    next: sb.Pointer["Item"]
                    number: sb.int32 = 1

                assert sb.StructBuffer[Item](2).set(next=Item()).column("number") == [1, 1]
                gc.collect()

        rounds(100)
        gc.freeze()
        start = resident()
        rounds(2_000)
        print(resident() - start)
        """,
    )
    assert grown < 2**20


def test_the_interpreter_exits_cleanly_with_memory_in_every_state(run_python):
    printed = run_python(
        PRELUDE
        + textwrap.dedent("""
        import os

        os.dup2(1, 2)
        ring = Node(text="text")
        ring.next = Node(next=ring)
        closed = sb.VoidPtr(8)
        export = memoryview(closed)
        closed.close()
        wrapped = sb.StructBuffer[Node].wrap(memoryview(bytearray(16))).set(next=ring)
        report = lambda address, write=os.write: write(1, b"once")
        foreign = sb.VoidPtr.from_address(4096, deallocator=report)
        """)
    )
    assert printed == "once"


def test_two_hundred_large_wrapped_buffers_do_not_pile_up(run_python):
    (peak,) = numbers_from(
        run_python,
        """
        start, peak = resident(), 0
        for _ in range(200):
            memory = bytearray(b"\\0" * 2**22)
            sb.StructBuffer[Node].wrap(memory)[0].next = Node()
            peak = max(peak, resident() - start)
        print(peak)
        """,
    )
    assert peak < 24 * 2**20
