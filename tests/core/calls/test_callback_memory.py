"""Memory that C lends to a callback, and memory that a callback returns to C."""

import gc
from typing import Annotated

import numpy
import pytest
from memory_types import churn, counter

import structbind as sb

SOURCE = """
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
typedef void (*Sink)(char *, size_t);
typedef const char *(*Name)(int);
/* Gives what the first chunk held after its callback. */
const char *feed(Sink sink) {
    static char after[4];
    for (int i = 0; i < 2; i++) {
        char *chunk = malloc(3);
        memcpy(chunk, i ? "two" : "one", 3);
        sink(chunk, 3);
        memcpy(after, chunk, i ? 0 : 3);
        memset(chunk, '?', 3);
        free(chunk);
    }
    return after;
}
void pass_on(char *data, size_t size, Sink sink) { sink(data, size); }
const char *join(Name name) {
    static char joined[100];
    const char *first = name(1), *second = name(2);
    name(3);
    return strcat(strcpy(joined, first), second);
}
static void *run(void *name) { return (void *)join((Name)name); }
const char *join_on_a_thread(Name name) {
    pthread_t thread;
    void *result;
    pthread_create(&thread, 0, run, name);
    pthread_join(thread, &result);
    return result;
}
"""
Chunk = Annotated[sb.Pointer[sb.uint8], sb.Length("arg2")]
Sink = sb.Function[[Chunk, sb.size_t], None]
Name = sb.Function[[sb.c_int], sb.CString]
pytestmark = pytest.mark.forked


@pytest.fixture(scope="module")
def library(build_c):
    return sb.Library(build_c(SOURCE, "-pthread"))


@pytest.fixture
def feed(library):
    @library.function
    def feed(sink: Sink) -> sb.CString: ...

    return lambda action: feed(Sink(lambda chunk, size: action(chunk)))


@pytest.mark.parametrize(
    "keep", [lambda chunk: chunk, lambda chunk: chunk[1:], sb.Pointer[sb.int8].wrap]
)
def test_a_chunk_and_its_views_are_closed_when_the_callback_returns(feed, keep):
    kept = []
    feed(lambda chunk: kept.append(keep(chunk)))
    with pytest.raises(sb.ClosedError):
        kept[0][0]


def test_a_chunk_is_closed_also_if_the_callback_raises(feed):
    kept = []
    with pytest.raises(ZeroDivisionError):
        feed(lambda chunk: (kept.append(chunk), 1 / 0))
    assert kept[0].is_null


def test_a_field_that_points_to_a_chunk_reads_as_closed(feed):
    slot = sb.Pointer[sb.Pointer[sb.uint8]]()
    feed(lambda chunk: slot.__setitem__(0, chunk))
    with pytest.raises(sb.ClosedError):
        slot[0][0]


EACH_EXPORT = pytest.mark.parametrize(
    "export",
    [
        memoryview,
        numpy.asarray,
        numpy.from_dlpack,
        pytest.param(lambda chunk: chunk.as_buffer(), id="as_buffer"),
        pytest.param(lambda chunk: numpy.ndarray(3, numpy.uint8, chunk), id="ndarray"),
        pytest.param(lambda chunk: sb.Pointer[sb.uint8].wrap(numpy.asarray(chunk)), id="wrapped"),
    ],
)


@EACH_EXPORT
def test_no_export_of_a_chunk_dangles(feed, export):
    kept = []
    feed(lambda chunk: kept.append(export(chunk)))
    churn()
    assert [bytes(each) for each in kept] == [b"one", b"two"]


@EACH_EXPORT
@pytest.mark.parametrize("outlives", [False, True])
def test_c_sees_what_the_callback_writes_through_an_export_and_beside_it(feed, export, outlives):
    def write(chunk):
        exported = export(chunk)
        sb.Pointer[sb.VoidPtr]([exported])
        exported[0] = ord("a")
        chunk[1] = ord("b")
        assert bytes(chunk)[:2] == bytes(exported)[:2] == b"ab"
        kept.extend([exported] * outlives)

    kept = []
    assert feed(write) == "abe"


def test_a_chunk_in_an_argument_of_ours_stays_a_view_of_that(library):
    @library.function
    def pass_on(data: sb.Mut[sb.uint8], size: sb.size_t, sink: Sink) -> None: ...

    kept, data = [], bytearray(b"own")
    pass_on(data, 3, Sink(lambda chunk, size: kept.append(chunk)))
    data[0] = ord("d")
    assert bytes(kept[0]) == b"dwn"


@pytest.mark.parametrize("symbol", ["join", "join_on_a_thread"])
def test_each_text_that_a_callback_returns_lives_until_the_call_returns(library, symbol):
    def name(number):
        churn()
        return f"name number {number};"

    join = sb.Function[[Name], sb.CString].from_address(library.address(symbol))
    assert join(Name(name)) == "name number 1;name number 2;"


def test_those_results_go_when_the_call_returns(library):
    Make = sb.Function[[sb.c_int], sb.Pointer[sb.c_char]]
    join = sb.Function[[Make], sb.CString].from_address(library.address("join"))
    blocks, held = counter(), []
    make = Make(lambda _: held.append(blocks()) or sb.Pointer[sb.c_char](1))
    join(make)
    assert (held, blocks()) == ([0, 1, 2], 0)


def test_a_callback_that_no_call_was_lent_keeps_only_its_last_result():
    make = sb.Function[[], sb.VoidPtr](lambda: sb.Pointer[sb.c_char](1))
    call, blocks = sb.Function[[], sb.size_t].from_address(make.address), counter()
    for _ in range(10):
        call()
    gc.collect()
    assert blocks() == 1


def test_a_pointer_that_a_call_finds_in_a_chunk_is_closed_with_it(feed):
    @sb.Library("c").function
    def memchr(start: sb.Ref[sb.uint8], byte: sb.c_int, n: sb.size_t) -> sb.Pointer[sb.uint8]: ...

    found, seen = [], []

    def look(chunk):
        found.append(memchr(chunk, chunk[1], 3))
        seen.append(chr(found[-1][0]))

    feed(look)
    assert seen == ["n", "w"]
    with pytest.raises(sb.ClosedError):
        found[0][0]
