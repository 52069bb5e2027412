"""sb.Id: a handle that is an integer."""

import os
import sys
from typing import Annotated

import pytest
from lifetimes.ledger import Given, Hook, Status

import structbind as sb

pytestmark = pytest.mark.forked

SOURCE = """
int closed[8], count;
void shut(int handle) { closed[count++] = handle; }
int echo(int handle) { return handle; }
int pair(int *ends, int first, int status) { ends[0] = first; ends[1] = first + 1; return status; }
void leave_alone(int *out) { (void)out; }
"""
Int = sb.Id[sb.c_int]


@pytest.fixture
def ints(library):
    class Ints:
        @library.function
        def shut(handle: sb.c_int) -> None: ...

        Owned = Annotated[Int, sb.Owned(shut)]

        @library.function
        def echo(handle: sb.c_int) -> Owned: ...
        @library.function
        def pair(
            ends: Annotated[sb.Mut[Owned], sb.Length(2)], first: sb.c_int, status: sb.c_int = 0
        ) -> Status: ...
        @library.function
        def leave_alone(out: sb.Mut[Owned]) -> None: ...

        def closed():
            count = library.variable("count", sb.c_int)[0]
            return list(sb.Pointer[sb.c_int].from_address(library.address("closed"), count))

    library.variable("count", sb.c_int)[0] = 0
    return Ints


def test_a_file_descriptor_is_an_int_that_with_closes():
    libc, prefix = sb.Library("c"), "_" * (sys.platform == "win32")

    @libc.function(symbol=prefix + "close")
    def close(fd: sb.c_int) -> sb.c_int: ...
    @libc.function(symbol=prefix + "dup")
    def dup(fd: sb.c_int) -> Annotated[Int, sb.Owned(close)]: ...

    with open(__file__) as file, dup(file.fileno()) as fd:
        assert isinstance(fd, int) and os.fstat(fd).st_size == os.path.getsize(__file__)
    with pytest.raises(OSError):
        os.fstat(fd)
    with pytest.raises(sb.ClosedError, match=f"handle {fd}"):
        dup(fd)


@pytest.mark.parametrize("number", [0, 7])
@pytest.mark.parametrize("end", ["drop", "close", "by hand", "by its number"])
def test_it_is_freed_once(ints, number, end):
    handle = ints.echo(number)
    assert ints.closed() == []
    if end != "drop":
        (sb.close if end == "close" else ints.shut)(number if end == "by its number" else handle)
        assert ints.closed() == [number]
    del handle
    assert ints.closed() == [number]


def test_a_negative_one_is_never_freed(ints):
    with ints.echo(-1) as handle:
        assert handle == -1
    assert ints.closed() == []


def test_an_output_owns_each_handle_until_it_is_read_and_dropped(ints):
    ends = sb.Pointer[sb.c_int](2)
    ints.pair(ends, 0)
    first = ends[0]
    del ends
    assert (first, ints.closed()) == (0, [1])
    sb.close(first)
    assert ints.closed() == [1, 0]


def test_an_output_that_is_filled_again_frees_the_old_handles(ints):
    ends = sb.Pointer[sb.c_int](2)
    ints.pair(ends, 3)
    ints.pair(ends, 5)
    assert (list(ends), ints.closed()) == ([5, 6], [3, 4])


def test_a_call_that_fails_frees_its_handles(ints):
    ends = sb.Pointer[sb.c_int]([8, 9])
    with pytest.raises(sb.CallError):
        ints.pair(ends, 3, 1)
    assert (list(ends), ints.closed()) == ([8, 9], [3, 4])


def test_an_output_that_c_left_alone_is_no_handle(ints):
    out = sb.Pointer[sb.c_int]()
    ints.leave_alone(out)
    assert out[0] == 0
    del out
    assert ints.closed() == []


def test_an_output_needs_memory_that_can_own_a_handle(ints):
    with pytest.raises(TypeError, match="structbind allocated"):
        ints.pair(sb.Pointer[sb.c_int].wrap(bytearray(8)), 3)


def test_it_can_be_a_parent_and_a_child(c):
    with c.make() as first:
        second = c.make_number(first)
        third = c.make_from_number(second)
    assert c.ended() == [3, 2, 1] and third.is_null


def test_it_can_be_borrowed(c):
    with c.make() as whole:
        part = c.part_number(whole)
        sb.close(part)
        c.use_number(part)
    with pytest.raises(sb.ClosedError):
        c.use_number(part)


def test_it_can_be_consumed(c):
    handle = c.make_number()
    c.commit_number(handle)
    del handle
    assert c.ended() == [1]


def test_it_can_keep_and_be_kept(c):
    keeper, kept = c.make(), c.make_number()
    c.keep_number(keeper, kept)
    c.keep_in_number(kept, c.make())
    del kept
    assert c.ended() == []
    del keeper
    assert c.ended() == [1, 2, 3]


def test_handle_zero_is_kept_until_it_is_replaced(c, ints):
    Kept = Annotated[Int, sb.Kept(by="arg1", until="replaced")]
    replace = sb.Function[[Given, Kept], None].from_address(c.references.address)
    keeper = c.make()
    replace(keeper, ints.echo(0))
    assert ints.closed() == []
    replace(keeper, -1)
    assert ints.closed() == [0]


def test_a_number_in_a_struct_is_not_taken_for_a_pointer_to_a_kept_handle(c):
    class Record(sb.Struct):
        number: sb.size_t
        text: sb.CString

    touch = sb.Function[[sb.Mut[Record], sb.VoidPtr], sb.c_int].from_address(c.living.address)
    keeper, record = c.make(), Record(number=2, text="any")
    c.keep_number(keeper, c.make_number())
    touch(record, bytearray(1))
    del keeper
    assert c.ended() == [1, 2]


def test_close_waits_for_a_running_call(c):
    handle = c.make_number()
    c.use_number(handle, Hook(lambda: sb.close(handle)))
    assert c.ended() == [1]


def test_vectorize_refuses_a_closed_handle_and_a_function_that_would_lose_one(c):
    references = sb.vectorize(c.references)
    handle = c.make_number()
    assert references(handle) == 1
    sb.close(handle)
    with pytest.raises(sb.ClosedError):
        references(handle)
    with pytest.raises(TypeError, match="has a handle with a lifetime"):
        sb.vectorize(c.commit_number)
