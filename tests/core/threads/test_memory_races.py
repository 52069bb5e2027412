"""Threads that share memory get a valid access or a ClosedError, and nothing is left behind."""

import gc
import itertools
from typing import Annotated, Any

import pytest
from racing import ROUNDS, at_random, together

import structbind as sb

pytestmark = [pytest.mark.forked, pytest.mark.parametrize("seed", [1, 2])]

libc = sb.Library("c")


class Node(sb.Struct):
    value: sb.int64 = 0
    name: sb.CString = None
    next: sb.Pointer["Node"] = sb.ZERO


@libc.function
def memset(
    out: Annotated[sb.Mut[Any], sb.Length("n"), sb.NotNull()], byte: sb.c_int, n: sb.size_t
) -> None: ...


@libc.function
def memmove(out: sb.Mut[Any], source: sb.VoidPtr, n: sb.size_t) -> sb.VoidPtr: ...


def seven():
    return Node(value=7, name="".join(["sev", "en"]))


def test_a_read_of_a_pointer_field_sees_the_old_target_or_the_new(seed):
    shared = Node(next=seven())

    def read():
        target = shared.next[0]
        assert (target.value, target.name) == (7, "seven")

    def copy_and_read():
        copies = sb.Pointer[Node](1)
        copies[0] = shared
        assert copies[0].next[0].name == "seven"

    def store_a_copy():
        sb.Pointer[Node].wrap(shared)[0] = Node(next=seven())

    job = at_random(
        lambda: setattr(shared, "next", seven()),
        lambda: memmove(Node(), Node(next=seven()), sb.sizeof(Node)),
        lambda: memset(shared, 0, 8),
        read,
        copy_and_read,
        store_a_copy,
    )
    together(job, job, job, at_random(lambda: gc.collect(0), rounds=ROUNDS // 100), seed=seed)


def test_a_list_that_threads_relink_stays_whole(seed):
    nodes = [seven() for _ in range(8)]
    for node in nodes:
        node.next = node

    def job(choices):
        for _ in range(ROUNDS):
            node = choices.choice(nodes)
            if choices.random() < 0.4:
                made = seven()
                made.next = node.next
                choices.choice(nodes).next = made
                nodes[choices.randrange(8)] = made
            else:
                assert node.next[0].next[0].next[0].name == "seven"

    together(job, job, job, lambda _: [gc.collect() for _ in range(5)], seed=seed)


@pytest.mark.parametrize("end", ["close", "set_null", "release_reference", "free", "drop"])
def test_memory_that_is_closed_while_it_is_used(seed, end):
    def ones():
        return sb.Pointer[sb.uint8](b"\1" * 4096)

    box, holder = [ones()], Node()

    def replace():
        old, box[0] = box[0], ones()
        if end == "free":
            sb.memory.free(old)
        elif end != "drop":
            getattr(old, end)()

    def store():
        holder.next = sb.Pointer[Node].wrap(box[0])
        pointer = holder.next
        assert pointer.is_null or pointer[0].value == 0x0101010101010101

    def read_elements():
        pointer = box[0]
        assert pointer[4095] == pointer[4000:][0] == 1
        assert all(itertools.islice(pointer, 5))

    def export():
        assert set(bytes(memoryview(box[0])[4000:])) == {1}

    def copy():
        target = sb.Pointer[sb.uint8](4096)
        target[:] = box[0]
        assert target[4095] == 1

    # NULL has no elements and no length.
    allowed = sb.ClosedError, *((sb.NullPointerError, ValueError) if end == "set_null" else ())
    use = at_random(
        lambda: memset(box[0], 1, 4096), store, read_elements, export, copy, allowed=allowed
    )
    together(at_random(replace), use, use, seed=seed)


def test_structs_that_two_threads_close(seed):
    box = [seven()]

    def close():
        with box[0]:
            box[0] = seven()

    def read():
        node = box[0]
        assert (node.value, node.name) == (7, "seven")

    job = at_random(close, read, read, allowed=sb.ClosedError)
    together(job, job, job, seed=seed)


def test_a_window_that_moves_never_shows_other_memory(seed):
    pointer = sb.Pointer[sb.int32]([5] * 64)

    def move(choices):
        for _ in range(ROUNDS):
            pointer.position = choices.randrange(64)

    def read():
        assert pointer[-1] == 5
        assert set(memoryview(pointer)) == {5}

    together(move, move, at_random(read), seed=seed)


def test_a_wrapped_object_keeps_its_targets(seed):
    memory = bytearray(sb.sizeof(Node))
    sb.Pointer[Node].wrap(memory)[0].next = seven()

    def store():
        sb.Pointer[Node].wrap(memory)[0].next = seven()

    def read():
        assert sb.Pointer[Node].wrap(memoryview(memory))[0].next[0].name == "seven"

    job = at_random(store, read, lambda: memset(memory, 0, 8))
    together(job, job, job, seed=seed)
    store = read = job = memory = None
    gc.collect()


def test_threads_share_one_iterator_and_get_each_element_once(seed):
    elements = iter(sb.Pointer[sb.int32](range(ROUNDS)))
    parts = together(*[lambda _: list(elements)] * 3, seed=seed)
    assert sorted(itertools.chain(*parts)) == list(range(ROUNDS))


def test_references_and_totals_are_counted_exactly(seed):
    pointer = sb.Pointer[sb.uint8](1)
    before = sb.memory.total_count()

    def job(_):
        for _ in range(ROUNDS):
            pointer.get_pointer().retain_reference()
        return [Node() for _ in range(ROUNDS)]

    made = together(job, job, job, seed=seed)
    assert pointer.reference_count == 3 * ROUNDS == sum(map(len, made))
    assert sb.memory.total_count() == before + 3 * ROUNDS
