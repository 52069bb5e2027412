"""What C gets, and where the exception goes, when a callback raises."""

import gc
import time
import weakref

import pytest

import structbind as sb

SOURCE = """
#include <pthread.h>
#include <signal.h>
#include <unistd.h>
typedef int (*Step)(void);
typedef struct { double x, y; } Point;
typedef struct { long long words[5]; } Large;
void in_turn(Step first, Step second, int count, int *results) {
    for (int i = 0; i < count; i++) results[i] = i % 2 ? second() : first();
}
void until_done(Step step, int *last) { while (!(*last = step())) usleep(1000); }
void keep_point(Point (*make)(void), Point *out) { *out = make(); }
void keep_large(Large (*make)(void), Large *out) { *out = make(); }
void keep_double(double (*make)(void), double *out) { *out = make(); }
void interrupt_then_step(Step step) { raise(SIGINT); step(); }
void interrupt_then_visit(void (*visit)(Point)) { raise(SIGINT); visit((Point){1, 2}); }
static void *run(void *step) { return (void *)(size_t)((Step)step)(); }
int on_a_thread(Step step) {
    pthread_t thread;
    void *result;
    pthread_create(&thread, 0, run, step);
    pthread_join(thread, &result);
    return (int)(size_t)result;
}
"""
Step = sb.Function[[], sb.c_int]


class Point(sb.Struct):
    x: sb.float64
    y: sb.float64


class Large(sb.Struct):
    a: sb.int64
    b: sb.int64
    c: sb.int64
    d: sb.int64
    e: sb.int64


Visit = sb.Function[[Point], None]


@pytest.fixture(scope="module")
def c(build_c):
    class C:
        library = sb.Library(build_c(SOURCE, "-pthread"))

        @library.function
        def in_turn(first: Step, second: Step, n: sb.c_int, results: sb.Ref[sb.c_int]) -> None: ...
        @library.function
        def until_done(step: Step, last: sb.Ref[sb.c_int]) -> None: ...
        @library.function
        def interrupt_then_step(step: Step) -> None: ...
        @library.function
        def interrupt_then_visit(visit: Visit) -> None: ...
        @library.function
        def on_a_thread(step: Step) -> sb.c_int: ...

    return C


def scripted(*outcomes):
    """A callable that raises or returns each outcome in turn, and the list of those left."""
    left = list(outcomes)

    def step():
        outcome = left.pop(0)
        if isinstance(outcome, type):
            raise outcome
        return outcome

    return step, left


def test_a_failed_callback_rests_for_the_call_while_others_go_on(c, unraisable):
    # The rest lasts one second, so a try that a busy machine held up for longer is made again.
    for _ in range(20):
        unraisable.clear()
        step, left = scripted(KeyError, 1, 2, 3)
        failing, results, start = Step(step), sb.Pointer[sb.c_int]([-1] * 4), time.monotonic()
        with pytest.raises(KeyError):
            c.in_turn(failing, Step(lambda: 5), 4, results)
        if time.monotonic() - start < 1:
            break
    assert (list(results), left, unraisable) == ([0, 5, 0, 5], [1, 2, 3], [])
    c.in_turn(failing, failing, 1, results)
    assert results[0] == 1


def test_the_first_of_two_exceptions_is_raised_and_the_second_is_not_lost(c, unraisable):
    first, second = Step(scripted(KeyError)[0]), Step(scripted(IndexError)[0])
    with pytest.raises(KeyError):
        c.in_turn(first, second, 2, sb.Pointer[sb.c_int](2))
    assert IndexError in unraisable


def test_a_loop_that_outlasts_an_exception_reports_it_and_gets_its_callback_back(c, unraisable):
    step, left = scripted(KeyError, 0, 0, 9)
    last = sb.Pointer[sb.c_int]()
    with pytest.raises(KeyError):
        c.until_done(Step(step), last)
    assert (last[0], left, unraisable) == (9, [], [KeyError])


def test_later_exceptions_in_that_loop_are_only_counted(c, unraisable):
    with pytest.raises(KeyError) as caught:
        c.until_done(Step(scripted(KeyError, IndexError, OSError, 9)[0]), sb.Pointer[sb.c_int]())
    assert unraisable == [KeyError]
    assert "raised 2 more times" in caught.value.__notes__[0]


@pytest.mark.parametrize(
    ("symbol", "result"),
    [("keep_point", Point), ("keep_large", Large), ("keep_double", sb.float64)],
)
def test_c_gets_zero_of_any_type(c, symbol, result):
    Make, out = sb.Function[[], result], sb.Pointer[result]()
    keep = sb.Function[[Make, sb.Ref[result]], None].from_address(c.library.address(symbol))
    out.fill(0x55)
    with pytest.raises(KeyError):
        keep(Make(scripted(KeyError)[0]), out)
    assert bytes(out) == bytes(sb.sizeof(result))


def test_on_error_runs_at_once_and_chooses_what_c_gets(c, unraisable):
    handled, last = [], sb.Pointer[sb.c_int]()
    step = Step(scripted(0, KeyError)[0], on_error=lambda error: handled.append(error) or -7)
    with pytest.raises(KeyError) as caught:
        c.until_done(step, last)
    assert (last[0], handled, unraisable) == (-7, [caught.value], [])
    assert caught.traceback[-1].name == "step"


def test_a_callback_with_on_error_stays_live(c, unraisable):
    step = Step(scripted(KeyError, 1, IndexError, "text", 2)[0], on_error=lambda error: -1)
    results = sb.Pointer[sb.c_int](5)
    with pytest.raises(KeyError):
        c.in_turn(step, step, 5, results)
    assert list(results) == [-1, 1, -1, -1, 2]


def test_on_error_may_return_a_struct(c):
    Make, out = sb.Function[[], Point], Point()
    keep = sb.Function[[Make, sb.Ref[Point]], None].from_address(c.library.address("keep_point"))
    with pytest.raises(KeyError):
        keep(Make(scripted(KeyError)[0], on_error=lambda error: Point(x=1, y=2)), out)
    assert out == Point(x=1, y=2)


@pytest.mark.parametrize(
    ("handler", "second"), [(lambda error: 1 // 0, ZeroDivisionError), (str, TypeError)]
)
def test_when_on_error_fails_too_c_gets_zero_and_both_errors_show(c, unraisable, handler, second):
    step, results = Step(scripted(KeyError)[0], on_error=handler), sb.Pointer[sb.c_int]([-1])
    with pytest.raises((KeyError, second)) as caught:
        c.in_turn(step, step, 1, results)
    shown = {caught.type, type(caught.value.__context__), *unraisable}
    assert results[0] == 0
    assert shown >= {KeyError, second}


def test_on_a_thread_of_cs_own_there_is_no_call_to_raise_from(c, unraisable):
    assert (c.on_a_thread(Step(scripted(KeyError)[0])), unraisable) == (0, [KeyError])
    assert c.on_a_thread(Step(scripted(IndexError)[0], on_error=lambda error: 3)) == 3


def test_on_error_must_be_callable():
    with pytest.raises(TypeError, match="on_error"):
        Step(int, on_error=-1)


def test_a_cycle_through_on_error_is_collected():
    class Loop:
        def stop(self, error):
            return 1

    loop = Loop()
    loop.step = Step(int, on_error=loop.stop)
    alive = weakref.ref(loop)
    del loop
    gc.collect()
    assert alive() is None


def test_an_exception_that_a_callback_catches_stays_inside_it(c):
    def careful():
        with pytest.raises(KeyError):
            Step(scripted(KeyError)[0])()
        return 4

    results = sb.Pointer[sb.c_int](2)
    c.in_turn(Step(careful), Step(careful), 2, results)
    assert list(results) == [4, 4]


@pytest.mark.forked
def test_ctrl_c_while_c_runs_is_raised_from_the_call(c):
    with pytest.raises(KeyboardInterrupt):
        c.interrupt_then_step(Step(lambda: 0))
    with pytest.raises(KeyboardInterrupt):
        c.interrupt_then_visit(Visit(lambda point: None))


def test_a_c_function_of_another_type_is_not_wrapped_as_a_callback(c):
    untyped = sb.Function[[], None].from_address(c.library.address("on_a_thread"))
    with pytest.raises(TypeError, match="from_address"):
        sb.Function[[Step], sb.c_int](untyped)
