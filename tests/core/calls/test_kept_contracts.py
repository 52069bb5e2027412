"""`sb.Kept`: an argument that C stores lives for as long as C can use it."""

import gc
import weakref
from pathlib import PurePath
from typing import Annotated

import numpy as np
import pytest

import structbind as sb

SOURCE = """
#include <stdlib.h>
static void *stored;
void store(void *holder, void *value) { (void)holder; stored = value; }
void *load(void) { return stored; }
int fire(void) { return ((int (*)(void))stored)(); }
void *create(void) { return malloc(8); }
int last_fired;
void destroy(void *holder) { last_fired = fire(); free(holder); }
"""
Hook = sb.Function[[], sb.c_int]
BY_HOLDER = sb.Kept(by="holder")


class Engine(sb.Struct):
    state: sb.int64
    more: sb.int64


@pytest.fixture(scope="module")
def c(build_c):
    class C:
        library = sb.Library(build_c(SOURCE))

        @library.function
        def store(holder: sb.VoidPtr, value: Annotated[Hook, BY_HOLDER]) -> None: ...
        @library.function
        def fire() -> sb.c_int: ...
        @library.function
        def create() -> sb.VoidPtr: ...
        @library.function
        def destroy(holder: sb.VoidPtr) -> None: ...

    return C


def store_a_hook(store, holder):
    """Gives a weak reference to a callable that nothing but the contract keeps."""

    def hook():
        return 42

    store(holder, hook)
    return weakref.ref(hook)


def reuse_freed_memory():
    gc.collect()
    sizes = [*range(1, 100)] * 4
    return [(sb.Pointer[sb.uint8]([255] * size), b"\xff" * size) for size in sizes]


@pytest.mark.forked
@pytest.mark.parametrize("make", [lambda: sb.memory.malloc(8), Engine])
@pytest.mark.parametrize("closing", [True, False])
def test_a_plain_callable_lives_until_its_holder_is_released(c, make, closing):
    holder = make()
    alive = store_a_hook(c.store, holder)
    gc.collect()
    assert c.fire() == 42
    if closing:
        sb.close(holder)
    else:
        del holder
    gc.collect()
    assert alive() is None


@pytest.mark.forked
def test_a_view_as_the_holder_stands_for_its_whole_block(c):
    engines = sb.StructBuffer[Engine](2)
    alive = store_a_hook(c.store, engines[1])
    gc.collect()
    assert c.fire() == 42
    del engines
    gc.collect()
    assert alive() is None


@pytest.mark.forked
def test_the_holders_deallocator_can_still_use_what_is_kept(c):
    holder = c.create()
    holder.deallocator = c.destroy
    alive = store_a_hook(c.store, holder)
    del holder
    gc.collect()
    assert (c.library.variable("last_fired", sb.c_int)[0], alive()) == (42, None)


@pytest.mark.forked
def test_a_holder_keeps_everything_that_it_was_given(c):
    holder = Engine()
    hooks = [store_a_hook(c.store, holder) for _ in range(3)]
    c.store(holder, None)
    gc.collect()
    assert all(alive() for alive in hooks)


@pytest.mark.forked
def test_a_callback_that_refers_to_its_holder_is_collected_with_it(c):
    class Player:
        def __init__(self):
            self.engine = Engine()
            c.store(value=self.on_event, holder=self.engine)

        def on_event(self):
            return 1

    alive = weakref.ref(Player())
    gc.collect()
    gc.collect()
    assert alive() is None


def test_with_no_holder_it_is_kept_for_good_even_if_the_function_goes(c):
    Store = sb.Function[[sb.VoidPtr, Annotated[Hook, sb.Kept()]], None]
    alive = store_a_hook(Store.from_address(c.library.address("store")), Engine())
    del Store
    gc.collect()
    assert (alive() is not None, c.fire()) == (True, 42)


@pytest.mark.forked
def test_a_function_type_names_the_holder_by_its_position(c):
    Store = sb.Function[[sb.VoidPtr, Annotated[Hook, sb.Kept(by="arg1")]], None]
    holder = Engine()
    alive = store_a_hook(Store.from_address(c.library.address("store")), holder)
    gc.collect()
    assert c.fire() == 42
    del holder
    gc.collect()
    assert alive() is None


@pytest.mark.forked
@pytest.mark.parametrize(
    ("pointer", "make", "expected"),
    [
        (sb.CString, lambda: "".join(["a long ", "name"]), b"a long name\0"),
        (sb.CString, lambda: "".join(["caf", "\udce9"]), b"caf\xe9\0"),
        (sb.CString, lambda: bytes(range(1, 9)), bytes(range(1, 9))),
        (sb.CString, lambda: PurePath("name"), b"name\0"),
        (sb.Ref[sb.c_char], lambda: "".join(["a long ", "name"]), b"a long name\0"),
        (sb.Ref[sb.uint8], lambda: [1, 2, 3], b"\1\2\3"),
        (sb.Ref[sb.uint8], lambda: np.arange(3, dtype="u1"), b"\0\1\2"),
        (sb.VoidPtr, lambda: bytearray(b"abc"), b"abc"),
        (sb.VoidPtr, lambda: sb.Pointer[sb.uint8]([1, 2, 3]), b"\1\2\3"),
    ],
)
def test_memory_of_every_kind_is_kept(c, pointer, make, expected):
    @c.library.function
    def store(holder: sb.VoidPtr, value: Annotated[pointer, BY_HOLDER]) -> None: ...
    @c.library.function
    def load() -> sb.Pointer[sb.uint8]: ...

    holder = Engine()
    store(holder, make())
    others = reuse_freed_memory()
    assert bytes(load().sized(len(expected))) == expected
    del others


@pytest.mark.forked
def test_kept_memory_can_be_neither_resized_nor_freed_under_c(c):
    @c.library.function
    def store(holder: sb.VoidPtr, value: Annotated[sb.VoidPtr, BY_HOLDER]) -> None: ...

    holder, data, block = Engine(), bytearray(8), sb.memory.malloc(8)
    store(holder, data)
    store(holder, block)
    before = sb.memory.total_count()
    block.close()
    with pytest.raises(BufferError):
        data.clear()
    assert sb.memory.total_count() == before
    sb.close(holder)
    data.clear()
    assert sb.memory.total_count() == before - 2


@pytest.mark.forked
def test_a_handle_is_kept(c):
    @c.library.function
    def store(holder: sb.VoidPtr, value: Annotated[sb.VoidPtr, BY_HOLDER]) -> None: ...
    @c.library.function
    def load() -> sb.VoidPtr: ...

    holder = Engine()
    store(holder, sb.Handle(["mine"]))
    gc.collect()
    assert sb.Handle.resolve(load()) == ["mine"]


@pytest.mark.forked
def test_a_refused_call_keeps_nothing(c):
    @c.library.function
    def store(
        holder: Annotated[sb.VoidPtr, sb.Length("n")],
        hook: Annotated[Hook, sb.Kept()],
        n: sb.uint8,
    ) -> None: ...

    def hook():
        return 42

    for n, error in ((9, ValueError), (256, OverflowError), ("1", TypeError)):
        with pytest.raises(error):
            store(bytes(8), hook, n)
    alive = weakref.ref(hook)
    hook = None
    gc.collect()
    assert alive() is None


@pytest.mark.forked
def test_an_argument_that_reached_c_is_kept_even_when_the_check_raises(c):
    @c.library.function(check=lambda *_: 1 // 0)
    def store(holder: sb.VoidPtr, value: Annotated[Hook, BY_HOLDER]) -> None: ...

    holder = Engine()
    with pytest.raises(ZeroDivisionError):
        store(holder, lambda: 42)
    gc.collect()
    assert c.fire() == 42


@pytest.mark.parametrize("make", [lambda c: c.create(), lambda c: None, lambda c: np.zeros(4)])
def test_a_holder_that_structbind_does_not_own_keeps_for_good(c, make):
    alive = store_a_hook(c.store, make(c))
    gc.collect()
    assert (alive() is not None, c.fire()) == (True, 42)


@pytest.mark.forked
def test_what_is_kept_moves_with_a_holder_that_is_reallocated(c):
    holder = sb.memory.malloc(8)
    store_a_hook(c.store, holder)
    holder = sb.memory.realloc(holder, 800)
    gc.collect()
    assert c.fire() == 42


def test_a_holder_that_is_detached_keeps_for_good(c):
    holder = sb.memory.malloc(8)
    store_a_hook(c.store, holder)
    holder.detach()
    del holder
    gc.collect()
    assert c.fire() == 42


@pytest.mark.forked
def test_holders_that_keep_each_other_are_collected(c):
    @c.library.function
    def store(holder: sb.VoidPtr, value: Annotated[sb.VoidPtr, BY_HOLDER]) -> None: ...

    before = sb.memory.total_count()
    first, second = Engine(), Engine()
    for pair in ((first, first), (first, second), (second, first)):
        store(*pair)
    del first, second, pair
    gc.collect()
    assert sb.memory.total_count() == before
