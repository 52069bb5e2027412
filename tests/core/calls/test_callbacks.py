"""Calls from C into Python."""

import ctypes
import errno
import gc
import threading
import weakref

import pytest

import structbind as sb

SOURCE = """
#include <errno.h>
#include <pthread.h>
typedef int (*Step)(int);
typedef struct { Step step; } Holder;
static Step saved;
int apply(Step step, int value) { return step(value); }
int apply_held(Holder *holder, int value) { return holder->step(value); }
int read_after(Step step, int *value) { step(0); return *value; }
int follow_after(Step step, int **place) { int *value = *place; step(0); return *value; }
int errno_after(Step step) { errno = EDOM; step(0); return errno; }
void save(Step step) { saved = step; }
int apply_saved(int value) { return saved(value); }
static void *count_up(void *total) {
    for (int i = 0; i < 100; i++) *(int *)total += saved(i);
    return 0;
}
int sum_on_threads(void) {
    pthread_t threads[4];
    int totals[4] = {0};
    for (int i = 0; i < 4; i++) pthread_create(&threads[i], 0, count_up, &totals[i]);
    for (int i = 0; i < 4; i++) pthread_join(threads[i], 0);
    return totals[0] + totals[1] + totals[2] + totals[3];
}
"""


@pytest.fixture(scope="module")
def library(build_c):
    return sb.Library(build_c(SOURCE, "-pthread"))


@pytest.fixture(scope="module")
def c(library):
    class C:
        Step = sb.Function[[sb.c_int], sb.c_int]

        @library.function
        def apply(step: Step, value: sb.c_int) -> sb.c_int: ...
        @library.function
        def apply_held(holder: sb.VoidPtr, value: sb.c_int) -> sb.c_int: ...
        @library.function
        def read_after(step: Step, value: sb.Ref[sb.c_int]) -> sb.c_int: ...
        @library.function
        def follow_after(step: Step, place: sb.VoidPtr) -> sb.c_int: ...
        @library.function
        def errno_after(step: Step) -> sb.c_int: ...
        @library.function
        def save(step: Step) -> None: ...
        @library.function
        def apply_saved(value: sb.c_int) -> sb.c_int: ...
        @library.function
        def sum_on_threads() -> sb.c_int: ...

    return C


def test_qsort_sorts_with_a_python_comparison():
    Compare = sb.Function[[sb.Pointer[sb.int32], sb.Pointer[sb.int32]], sb.int32]

    @sb.Library("c").function
    def qsort(base: sb.VoidPtr, count: sb.size_t, size: sb.size_t, compare: Compare) -> None: ...

    numbers = [(i * 7919) % 1009 - 500 for i in range(500)]
    values = sb.Pointer[sb.int32](numbers)
    qsort(values, 500, 4, Compare(lambda a, b: a[0] - b[0]))
    assert list(values) == sorted(numbers)


@pytest.mark.parametrize("error", [ZeroDivisionError, KeyboardInterrupt, SystemExit])
def test_an_exception_is_raised_from_the_enclosing_call(c, error):
    def fail(value):
        raise error("in the callback")

    with pytest.raises(error, match="in the callback") as caught:
        c.apply(c.Step(lambda value: c.apply(c.Step(fail), value)), 1)
    assert caught.traceback[-1].name == "fail"
    assert c.apply(c.Step(abs), -4) == 4


@pytest.mark.parametrize(("result", "error"), [(None, TypeError), (2**31, OverflowError)])
def test_a_result_that_does_not_fit_is_an_exception_too(c, result, error):
    with pytest.raises(error, match="callback's result"):
        c.apply(c.Step(lambda value: result), 1)


def test_with_no_enclosing_call_an_exception_is_unraisable_and_c_gets_zero(c, unraisable):
    step = c.Step(lambda value: 1 // value)
    assert ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_int)(step.address)(0) == 0
    assert unraisable == [ZeroDivisionError]


def test_threads_that_c_started_can_call_back(c):
    callers = set()
    step = c.Step(lambda value: callers.add(threading.get_native_id()) or value)
    c.save(step)
    assert c.sum_on_threads() == 4 * sum(range(100))
    assert len(callers - {threading.get_native_id()}) == 4


def test_a_struct_field_keeps_its_callback_alive(c):
    class Holder(sb.Struct):
        step: c.Step

    holders = sb.StructBuffer[Holder](1)
    holders[0] = Holder(step=lambda value: value + 1)
    gc.collect()
    assert c.apply_held(holders, 41) == holders[0].step(41) == 42


def test_a_late_call_to_a_dead_callback_is_reported(c, unraisable):
    c.save(c.Step(lambda value: 5))
    gc.collect()
    assert c.apply_saved(1) == 0
    assert unraisable == [sb.ClosedError]


def test_closing_an_argument_inside_a_callback_waits_for_the_call(c):
    value = sb.Pointer[sb.c_int]([99])
    assert c.read_after(c.Step(lambda _: value.close() or 0), value) == 99
    with pytest.raises(sb.ClosedError):
        value[0]


def test_a_callback_sees_and_sets_errno(c):
    seen = []
    step = c.Step(lambda _: seen.append(sb.get_errno()) or sb.set_errno(errno.EIO) or 0)
    assert (c.errno_after(step), seen) == (errno.EIO, [errno.EDOM])


def test_a_parameter_takes_only_a_callback_of_its_type(c):
    with pytest.raises(TypeError, match="make a callback"):
        c.apply(abs, 1)
    with pytest.raises(TypeError, match=r"Function\[\[c_int\], c_int\]; got .*float64"):
        c.apply(sb.Function[[sb.float64], sb.c_int](round), 1)


def test_endless_recursion_through_c_is_a_recursion_error(c):
    step = c.Step(lambda value: c.apply(step, value))
    with pytest.raises(RecursionError):
        c.apply(step, 1)


def test_a_callback_in_a_cycle_is_collected(c):
    class Owner:
        def step(self, value):
            return value

    owner = Owner()
    owner.callback = c.Step(owner.step)
    alive = weakref.ref(owner)
    del owner
    gc.collect()
    assert alive() is None


def test_a_callback_cannot_be_variadic():
    with pytest.raises(sb.LayoutError, match="variadic"):
        sb.Function[[sb.CString, sb.VarArgs], None](print)


def test_what_an_argument_pointed_to_lasts_until_the_call_returns(c):
    freed = []
    memory = sb.Pointer[sb.c_int]([7])
    place = sb.Pointer[sb.Pointer[sb.c_int]]()

    def overwrite(_):
        place[0] = None
        return len(freed)

    for calls in (1, 2):
        place[0] = sb.Pointer[sb.c_int].from_address(memory.address, 1, deallocator=freed.append)
        seen = []
        assert c.follow_after(c.Step(lambda _, s=seen: s.append(overwrite(0)) or 0), place) == 7
        assert (seen, len(freed)) == ([calls - 1], calls)


def test_a_callback_may_take_a_base_of_what_c_passes_but_not_more():
    class Base(sb.Struct):
        first: sb.int32

    class Derived(Base):
        second: sb.int32

    class Table(sb.Struct):
        on_base: sb.Function[[sb.Pointer[Base]], None]
        on_derived: sb.Function[[sb.Pointer[Derived]], None]

    table = Table(on_base=print, on_derived=print)
    with pytest.raises(TypeError, match="on_base"):
        table.on_base = table.on_derived
    table.on_derived = table.on_base
    assert table.on_derived.address == table.on_base.address


def test_a_callback_still_runs_while_the_interpreter_exits(run_python):
    printed = run_python("""
        import os
        import structbind as sb

        class Late:
            callback = sb.Function[[], sb.c_int](lambda: 7)
            callback()

            def __del__(self, write=os.write):
                write(1, b"%d" % self.callback())

        late = Late()
    """)
    assert printed == "7"
