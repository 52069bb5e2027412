"""Owners, callbacks and forms under races. The C counts every misuse that it meets."""

import array
import gc
from collections.abc import Callable
from typing import Annotated

import numpy
import pytest
from racing import ROUNDS, at_random, together

import structbind as sb

pytestmark = [pytest.mark.forked, pytest.mark.parametrize("seed", [1, 2])]

SOURCE = r"""
#include <stdatomic.h>
#include <stdlib.h>

/* A thing is never really freed, so that a late use is counted and does not crash. */
typedef struct Thing {
    atomic_int alive, children;
    struct Thing *parent;
    _Atomic(int (*)(int)) hook;
} Thing;
static atomic_int living, misuses;

int count_living(void) { return living; }
int count_misuses(void) { return misuses; }
Thing *thing_new(void) {
    Thing *thing = calloc(1, sizeof(Thing));
    thing->alive = 1;
    living++;
    return thing;
}
void thing_use(Thing *thing) {
    for (int i = 0; i < 50; i++)
        misuses += !thing->alive || (thing->parent && !thing->parent->alive);
}
Thing *thing_child(Thing *parent) {
    thing_use(parent);
    Thing *thing = thing_new();
    thing->parent = parent;
    parent->children++;
    return thing;
}
void thing_free(Thing *thing) {
    thing_use(thing);
    misuses += !atomic_exchange(&thing->alive, 0) || thing->children > 0;
    if (thing->parent) thing->parent->children--;
    living--;
}
Thing *thing_same(Thing *thing) { return thing; }
void thing_hook(Thing *thing, int (*hook)(int)) { thing_use(thing); thing->hook = hook; }
int thing_fire(Thing *thing, int x) { int (*hook)(int) = thing->hook; return hook ? hook(x) : x; }
int apply(int (*f)(int), int x) { return f(x); }
int sum(const int *items, size_t count, long *out) {
    *out = 0;
    while (count > 0) *out += items[--count];
    return *out < 0 ? -1 : 0;
}
"""


class Thing(sb.Opaque):
    pass


Hook = sb.Function[[sb.c_int], sb.c_int]


def declare(library):
    class C:
        @library.function
        def count_living() -> sb.c_int: ...
        @library.function
        def count_misuses() -> sb.c_int: ...
        @library.function
        def thing_use(thing: sb.Ref[Thing]) -> None: ...
        @library.function
        def thing_free(thing: sb.Ref[Thing]) -> None: ...
        @library.function
        def thing_new() -> Annotated[sb.Pointer[Thing], sb.Owned(thing_free)]: ...
        @library.function
        def thing_child(
            parent: Annotated[sb.Ref[Thing], sb.Kept(by="return")],
        ) -> Annotated[sb.Pointer[Thing], sb.Owned(thing_free)]: ...
        @library.function
        def thing_same(
            thing: sb.Ref[Thing],
        ) -> Annotated[sb.Pointer[Thing], sb.Borrowed("thing")]: ...
        @library.function
        def thing_hook(
            thing: sb.Ref[Thing], hook: Annotated[Hook, sb.Kept(by="thing")]
        ) -> None: ...
        @library.function
        def thing_fire(thing: sb.Ref[Thing], x: sb.c_int) -> sb.c_int: ...
        @library.function
        def apply(f: Hook, x: sb.c_int) -> sb.c_int: ...
        @library.function
        def sum(
            items: Annotated[sb.Ref[sb.c_int], sb.Length("count")],
            count: sb.size_t,
            out: sb.Mut[sb.c_long],
        ) -> Annotated[sb.c_int, sb.Fails("< 0")]: ...

    return C


def assert_all_freed_once(c):
    gc.collect()
    assert (c.count_living(), c.count_misuses()) == (0, 0)


def test_an_owner_is_freed_once_and_after_its_children(library, seed):
    c = declare(library)
    things = [c.thing_new() for _ in range(3)]

    def job(choices):
        for _ in range(2 * ROUNDS):
            at, other, action = choices.randrange(3), choices.randrange(3), choices.randrange(7)
            try:
                if action == 0:
                    things[at].close()
                elif action == 1:
                    c.thing_free(things[at])
                elif action == 2:
                    things[other] = c.thing_child(things[at])
                elif action == 3:
                    things[other] = c.thing_new()
                elif action == 4:
                    c.thing_use(c.thing_same(things[at]))
                else:
                    c.thing_use(things[at])
            except (sb.ClosedError, BufferError):
                continue

    together(job, job, job, lambda _: [gc.collect() for _ in range(5)], seed=seed)
    things.clear()
    assert_all_freed_once(c)


def test_a_python_deallocator_runs_once(seed):
    freed, made = [], []

    def owner():
        made.append(address := 4096 * (len(made) + 1))
        return sb.Pointer[Thing].from_address(address, deallocator=freed.append)

    box = [owner()]

    def replace():
        box[0] = owner()

    close = at_random(lambda: box[0].close(), lambda: box[0].deallocator)
    together(at_random(replace), close, close, seed=seed)
    box.clear()
    gc.collect()
    assert sorted(freed) == made


def test_kept_callbacks_live_as_long_as_their_keeper(library, seed):
    c = declare(library)
    box = [c.thing_new()]

    def fire():
        assert c.thing_fire(box[0], 3) == 3

    def replace():
        old, box[0] = box[0], c.thing_new()
        old.close()

    job = at_random(
        lambda: c.thing_hook(box[0], lambda x: x), fire, fire, replace, allowed=sb.ClosedError
    )
    together(job, job, job, seed=seed)
    box.clear()
    assert_all_freed_once(c)


def test_each_call_reaches_its_own_callback(library, seed):
    c = declare(library)
    shared = Hook(lambda x: -x)

    def job(choices):
        for _ in range(ROUNDS):
            mine = choices.randrange(1000)
            assert c.apply(Hook(lambda x, mine=mine: x + mine), 1) == mine + 1
            assert c.apply(shared, mine) == -mine
        with pytest.raises(ZeroDivisionError):
            c.apply(Hook(lambda x: 1 // x), 0)

    together(job, job, job, seed=seed)


def test_threads_make_the_first_calls_of_functions_and_forms(library, seed):
    kinds = [list, tuple, sb.Pointer[sb.c_int], lambda items: array.array("i", items)]
    kinds.append(lambda items: numpy.array(items, numpy.intc))

    def race(c):
        @sb.calls(c.sum)
        def total(items) -> int: ...

        @sb.calls(c.apply)
        def apply(f: Callable[[int], int], x: int) -> int: ...

        def job(choices):
            for _ in range(20):
                number = choices.randrange(1000)
                assert total(choices.choice(kinds)([number, 1])) == number + 1
                assert apply(lambda x: 2 * x, number) == 2 * number
                with pytest.raises(sb.CallError):
                    total([-1])

        together(job, job, job, seed=seed)

    for _ in range(ROUNDS // 200):
        race(declare(library))
