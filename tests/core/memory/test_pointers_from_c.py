"""A pointer that C hands back into our memory is a view of it, whichever way it comes."""

import copy
import gc
from types import SimpleNamespace
from typing import Annotated

import numpy
import pytest
from memory_types import Bytes, Handle, Ints, c_free, c_malloc, c_memmove, churn, counter, libc

import structbind as sb

pytestmark = pytest.mark.forked

SOURCE = """
#include <stddef.h>
typedef struct { char *data; size_t count; } Slice;
typedef struct { char *data; size_t more[9]; } Wide;
typedef struct __attribute__((packed)) { char tag; char *data; } Packed;
typedef struct Link { struct Link *next; char *data; } Link;
char *as_result(char *p, size_t i) { return p + i; }
Slice in_struct(char *p, size_t i) { return (Slice){p + i, 1}; }
Wide in_wide(char *p, size_t i) { return (Wide){p + i, {0}}; }
void in_out(char *p, size_t i, char **out) { *out = p + i; }
void in_packed(char *p, size_t i, Packed *out) { out->data = p + i; }
void to_callback(char *p, size_t i, void (*f)(char *)) { f(p + i); }
void to_callback_in_struct(char *p, size_t i, void (*f)(Slice)) { f((Slice){p + i, 1}); }
char *last_data(Link *link) { while (link->next) link = link->next; return link->data; }
Link *pop(Link *list) { Link *first = list->next; list->next = first->next; return first; }
void give(void *address, void **out) { *out = address; }
"""
Chars = sb.Pointer[sb.c_char]
Slots = sb.Pointer[Chars]


class Slice(sb.Struct):
    data: Chars
    count: sb.size_t


class Wide(sb.Struct):
    data: Chars
    more: Annotated[sb.Array[sb.size_t], sb.Length(9)]


class Packed(sb.Struct, packed=True):
    tag: sb.c_char
    data: Chars


class Link(sb.Struct):
    next: sb.Pointer["Link"]
    data: Chars


TakesChars = sb.Function[[Chars], None]
TakesSlice = sb.Function[[Slice], None]


@pytest.fixture(scope="module")
def c(build_c):
    library = sb.Library(build_c(SOURCE))
    text = sb.Ref[sb.c_char]

    @library.function
    def as_result(p: text, i: sb.size_t) -> Chars: ...
    @library.function
    def in_struct(p: text, i: sb.size_t) -> Slice: ...
    @library.function
    def in_wide(p: text, i: sb.size_t) -> Wide: ...
    @library.function
    def in_out(p: text, i: sb.size_t, out: sb.Ref[Chars]) -> None: ...
    @library.function
    def in_packed(p: text, i: sb.size_t, out: sb.Ref[Packed]) -> None: ...
    @library.function
    def to_callback(p: text, i: sb.size_t, f: TakesChars) -> None: ...
    @library.function
    def to_callback_in_struct(p: text, i: sb.size_t, f: TakesSlice) -> None: ...
    @library.function
    def last_data(link: sb.Ref[Link]) -> Chars: ...
    @library.function
    def pop(head: sb.Ref[Link]) -> sb.Pointer[Link]: ...
    @library.function
    def give(address: sb.size_t, out: sb.Ref[sb.VoidPtr]) -> None: ...

    return SimpleNamespace(**locals())


def through(function, out, read):
    def route(c, memory):
        made = out()
        getattr(c, function)(memory, 4, made)
        return lambda: read(made)

    return route


def from_result(function, read):
    def route(c, memory):
        result = getattr(c, function)(memory, 4)
        return lambda: read(result)

    return route


def from_callback(function, kind, read):
    def route(c, memory):
        seen = []
        getattr(c, function)(memory, 4, kind(seen.append))
        return lambda: read(seen[0])

    return route


# Each passes memory to C, and gives a function that reads the pointer that C handed back.
ROUTES = {
    "result": from_result("as_result", lambda result: result),
    "struct in registers": from_result("in_struct", lambda result: result.data),
    "struct in memory": from_result("in_wide", lambda result: result.data),
    "out-parameter": through("in_out", Slots, lambda out: out[0]),
    "large out-parameter": through("in_out", lambda: Slots(5000), lambda out: out[0]),
    "wrapped out-parameter": through("in_out", lambda: Slots.wrap(bytearray(8)), lambda o: o[0]),
    "packed field": through("in_packed", Packed, lambda out: out.data),
    "callback": from_callback("to_callback", TakesChars, lambda pointer: pointer),
    "callback's struct": from_callback("to_callback_in_struct", TakesSlice, lambda s: s.data),
}


def from_c(deallocator):
    address = c_malloc(10).sized(10).copy_from(b"key=value\0").address
    return Chars.from_address(address, deallocator=deallocator)


MEMORY = {
    "allocated": lambda: Chars(b"key=value\0"),
    "bytes": lambda: b"key=" + bytes(bytearray(b"value")),
    "str": lambda: "".join(["key=", "value"]),
    "bytearray": lambda: bytearray(b"key=value\0"),
    "numpy": lambda: numpy.frombuffer(b"key=value\0", "i1").copy(),
    "owner for free": lambda: from_c(c_free),
    "owner for a callable": lambda: from_c(lambda at: c_free(sb.VoidPtr.from_address(at))),
}


@pytest.mark.parametrize("memory", MEMORY.values(), ids=MEMORY)
@pytest.mark.parametrize("route", ROUTES.values(), ids=ROUTES)
def test_a_pointer_into_a_temporary_argument_keeps_it_alive(c, route, memory):
    read = route(c, memory())
    churn()
    pointer = read()
    del read
    churn()
    assert pointer.read_text() == "value"


@pytest.mark.parametrize("memory", ["allocated", "owner for free"])
@pytest.mark.parametrize("route", ROUTES.values(), ids=ROUTES)
def test_a_pointer_into_an_argument_is_closed_with_it(c, route, memory):
    with MEMORY[memory]() as owner:
        read = route(c, owner)
    with pytest.raises(sb.ClosedError):
        read().read_text()


def test_a_getter_of_something_stored_three_levels_down_gives_a_view(c):
    data = c.last_data(Link(next=Link(next=Link(data=Chars(b"deep\0")))))
    churn()
    assert data.read_text() == "deep"
    with pytest.raises(ValueError, match="room for 5"):
        data.sized(6)


def test_a_pointer_that_c_copied_up_into_an_argument_keeps_its_target(c):
    head = Link(next=Link(next=Link(data=Chars(b"second\0"))))
    c.pop(head)[0].next = None
    churn()
    assert head.next[0].data.read_text() == "second"


@pytest.mark.parametrize("count", [2, 5000])
def test_pointers_that_c_copied_between_arguments_outlive_their_first_slots(count):
    source, copied = Slots(count), Slots(count)
    for text in (b"first\0", b"second\0", b"third\0"):
        source[1] = Chars(text)
        c_memmove(copied, source, 8 * count)
        source.zero()
        rubbish = [Chars(b"rubbish") for _ in range(40)]
        assert copied[1].read_text() == text[:-1].decode(), rubbish


def test_a_copy_of_a_struct_that_c_aimed_at_itself_keeps_the_original(c):
    original = Wide(more=[int.from_bytes(b"inline", "little")] * 9)
    c.in_out(Chars.wrap(original.more), 0, sb.pointer(original, "data"))
    copied = copy.copy(original)
    del original
    rubbish = [Wide() for _ in range(40)]
    assert copied.data.read_text() == "inline", rubbish


def test_an_out_parameter_that_is_used_again_and_again_holds_few_old_targets(c):
    gc.disable()
    for out, most in ((Slots(), 10), (Slots(5000), 200)):
        live = counter()
        for _ in range(2000):
            c.in_out(Chars(8), 0, out)
            assert live() <= most


def test_a_large_argument_delays_neither_a_deallocator_nor_a_resize(c):
    freed, data, table = [], bytearray(8), Slots(5000)
    with Chars.from_address(4096, 8, deallocator=freed.append) as owner:
        c_memmove(table, owner, 0)
    c_memmove(table, data, 0)
    data.clear()
    assert freed == [4096]


def test_a_new_allocation_after_an_owner_of_unknown_length_is_its_own(c):
    freed = []
    first = Chars.from_address(4096, deallocator=freed.append)
    second = c.as_result(first, 64)
    second.deallocator = freed.append
    first.close()
    assert freed == [4096]
    second.close()
    assert freed == [4096, 4160]


def test_closing_a_handle_does_not_wait_for_a_pointer_that_a_call_on_it_returned():
    @libc.function(symbol="memmove")
    def first_of(to: sb.size_t, handle: sb.Ref[Handle], size: sb.size_t) -> sb.VoidPtr: ...

    freed = []
    handle = sb.Pointer[Handle].from_address(4096, deallocator=freed.append)
    borrowed = first_of(5000, handle, 0)
    handle.close()
    assert (freed, borrowed.address) == ([4096], 5000)
    borrowed = first_of(9000, sb.Pointer[Handle].from_address(8192, deallocator=freed.append), 0)
    assert freed == [4096]
    del borrowed
    assert freed == [4096, 8192]


def test_calling_an_owners_deallocator_by_hand_closes_the_owner():
    for argument in (lambda p: p, Bytes.wrap, lambda p: Ints.from_address(p.address)):
        live, text = counter(), from_c(c_free)
        c_free(argument(text))
        with pytest.raises(sb.ClosedError):
            text.read_text()
        assert live() == 0


def test_a_deallocator_that_is_set_on_a_slot_stays_with_it(c):
    freed, out = [], sb.Pointer[sb.VoidPtr]()
    c.give(4096, out)
    out[0].deallocator = freed.append
    gc.collect()
    assert (freed, out[0].deallocator) == ([], freed.append)
    c.give(8192, out)
    out[0].deallocator = freed.append
    assert freed == [4096]
    second = out[0]
    del out
    assert freed == [4096]
    del second
    assert freed == [4096, 8192]


def test_the_owner_in_a_slot_can_be_closed_or_detached_and_its_address_used_again(c):
    freed, out = [], sb.Pointer[sb.VoidPtr]()
    for count in (1, 2):
        c.give(4096, out)
        with out[0] as pointer:
            pointer.deallocator = freed.append
        assert (freed, out[0].is_null) == ([4096] * count, True)
    c.give(8192, out)
    out[0].deallocator = freed.append
    assert out[0].detach() == 8192
    del out
    assert 8192 not in freed


def test_an_address_that_c_gives_twice_takes_a_deallocator_each_time(c):
    freed, outs = [], [sb.Pointer[sb.VoidPtr]() for _ in range(2)]
    for out in outs:
        c.give(4096, out)
        out[0].deallocator = freed.append
    del out, outs
    assert freed == [4096, 4096]


def test_owners_in_slots_follow_their_pointers_when_those_move(c):
    freed, out = [], sb.Pointer[sb.VoidPtr](2)
    c.give(4096, out)
    out[0].deallocator = freed.append
    numpy.asarray(out)[:] = [0, 4096]
    gc.collect()
    assert freed == []
    out[1] = None
    assert freed == [4096]


def test_pointers_that_c_copied_out_of_a_numpy_array_outlive_its_slots():
    source, copied = numpy.zeros(1, "u8"), Slots(5000)
    Slots.wrap(source)[0] = Chars(b"first\0")
    c_memmove(copied, Slots.wrap(source), 8)
    Slots.wrap(source)[0] = None
    churn()
    assert copied[0].read_text() == "first"


def test_what_c_keeps_in_a_block_moves_with_it_in_realloc():
    @libc.function(symbol="memmove")
    def keep(
        to: sb.VoidPtr, kept: Annotated[sb.VoidPtr, sb.Kept(by="to")], n: sb.size_t
    ) -> None: ...

    live, holder = counter(), sb.memory.malloc(8)
    keep(holder, Bytes(8), 0)
    holder = sb.memory.realloc(holder, 800)
    assert live() == 2
    holder.close()
    assert live() == 0
