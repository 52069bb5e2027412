"""Callbacks on threads that C started, and more callbacks than there are built-in entry points."""

import gc
import os
import sys
import threading
import weakref

import pytest

import structbind as sb

SOURCE = """
#include <pthread.h>
typedef void (*Tick)(void);
static void *thrice(void *tick) {
    for (int i = 0; i < 3; i++) ((Tick)tick)();
    return 0;
}
void on_threads(Tick tick, int count) {
    pthread_t threads[8];
    for (int i = 0; i < count; i++) pthread_create(&threads[i], 0, thrice, tick);
    for (int i = 0; i < count; i++) pthread_join(threads[i], 0);
}
static pthread_key_t key;
static int delays;
static void at_thread_end(void *tick) {
    if (delays-- > 0) {
        pthread_setspecific(key, tick);
        return;
    }
#ifndef _WIN32 /* MinGW's pthreads hangs if a destructor joins a thread. */
    on_threads(tick, 1); /* A new thread deletes the states of those that have ended. */
#endif
    ((Tick)tick)();
}
static void *once_and_at_the_end(void *tick) {
    ((Tick)tick)();
    pthread_key_create(&key, at_thread_end);
    pthread_setspecific(key, tick);
    return 0;
}
void also_while_a_thread_ends(Tick tick, int rounds_later) {
    pthread_t thread;
    delays = rounds_later;
    pthread_create(&thread, 0, once_and_at_the_end, tick);
    pthread_join(thread, 0);
    pthread_key_delete(key);
}
void here(Tick tick) { tick(); }
typedef struct { double x, y; } Point;
double with_point(Point (*move)(Point, int)) { Point p = move((Point){1, 2}, 3); return p.x + p.y; }
"""
Tick = sb.Function[[], None]


class Point(sb.Struct):
    x: sb.float64
    y: sb.float64


Move = sb.Function[[Point, sb.c_int], Point]


class Token:
    pass


@pytest.fixture(scope="module")
def c(build_c):
    class C:
        library = sb.Library(build_c(SOURCE, "-pthread"))

        @library.function
        def on_threads(tick: Tick, count: sb.c_int) -> None: ...
        @library.function
        def also_while_a_thread_ends(tick: Tick, rounds_later: sb.c_int) -> None: ...
        @library.function
        def here(tick: Tick) -> None: ...
        @library.function(symbol="here", release_gil=False)
        def here_with_the_gil(tick: Tick) -> None: ...
        @library.function
        def with_point(move: Move) -> sb.float64: ...

    return C


@pytest.mark.forked
def test_a_c_thread_keeps_its_thread_locals_between_callbacks(c):
    local, counts = threading.local(), []

    def tick():
        local.count = getattr(local, "count", 0) + 1
        counts.append(local.count)

    for _ in range(2):
        c.on_threads(Tick(tick), 1)
    assert counts == [1, 2, 3, 1, 2, 3]


@pytest.mark.forked
def test_a_c_thread_gives_up_its_state_when_it_ends(c):
    local, tokens = threading.local(), []

    def tick():
        local.token = Token()
        tokens.append(weakref.ref(local.token))

    before = len(sys._current_exceptions())
    for _ in range(25):
        c.on_threads(Tick(tick), 8)
    gc.collect()
    assert (len(tokens), [token for token in tokens if token()]) == (600, [])
    assert len(sys._current_exceptions()) == before


@pytest.mark.parametrize("rounds_later", [0, 1, 2])
@pytest.mark.forked
def test_a_c_thread_may_call_back_from_its_own_destructors(c, rounds_later):
    ticks, before = [], len(sys._current_exceptions())
    for _ in range(20):
        c.also_while_a_thread_ends(Tick(lambda: ticks.append(1)), rounds_later)
    too_late = rounds_later == 2 and sys.version_info >= (3, 15) and sys.platform == "linux"
    by_the_new_thread = 0 if sys.platform == "win32" else 3
    assert len(ticks) == 20 * ((1 if too_late else 2) + by_the_new_thread)
    c.here(Tick(gc.collect))
    assert len(sys._current_exceptions()) == before


@pytest.mark.forked
def test_a_c_thread_may_call_c_and_be_called_back_again(c):
    caught = []

    def tick():
        for call in (c.here, c.here_with_the_gil):
            try:
                call(Tick(lambda: 1 // 0))
            except ZeroDivisionError:
                caught.append(1)

    c.on_threads(Tick(tick), 4)
    assert len(caught) == 4 * 3 * 2


@pytest.mark.forked
def test_an_exception_is_raised_on_the_thread_that_made_the_call(c):
    together, outcomes = threading.Barrier(4), {}

    def work(number):
        def tick():
            together.wait()
            if number % 2:
                raise KeyError(number)

        try:
            outcomes[number] = c.here(Tick(tick))
        except KeyError as error:
            outcomes[number] = error.args

    threads = [threading.Thread(target=work, args=[number]) for number in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert outcomes == {0: None, 1: (1,), 2: None, 3: (3,)}


@pytest.mark.optional
@pytest.mark.skipif(not hasattr(os, "fork"), reason="there is no fork")
@pytest.mark.filterwarnings("ignore:.*multi-threaded:DeprecationWarning")
@pytest.mark.forked
def test_a_forked_child_takes_callbacks_on_new_threads(c):
    ticks, statuses = [], []
    tick = Tick(lambda: ticks.append(1))

    def fork():
        c.on_threads(tick, 2)
        if (child := os.fork()) == 0:
            c.on_threads(tick, 2)
            os._exit(len(ticks))
        statuses.append(os.waitpid(child, 0)[1])

    # The main thread only waits, so the child inherits states that are still to be deleted.
    thread = threading.Thread(target=fork)
    thread.start()
    thread.join()
    assert [os.waitstatus_to_exitcode(status) for status in statuses] == [12]


@pytest.mark.forked
def test_callbacks_past_the_entry_table_work_like_the_first(c):
    moves = [Move(lambda p, by, n=n: Point(x=p.x + n, y=p.y * by)) for n in range(5000)]
    assert len({move.address for move in moves}) == 5000
    assert [c.with_point(move) for move in moves] == [7 + n for n in range(5000)]

    with pytest.raises(ZeroDivisionError):
        c.here(Tick(lambda: 1 // 0))
    local, seen = threading.local(), []
    c.on_threads(Tick(lambda: seen.append(vars(local).setdefault("first", len(seen)))), 1)
    assert seen == [0, 0, 0]


@pytest.mark.forked
def test_entry_points_are_used_again():
    # Where there is no fork, the test above has left a second table.
    tables = 1 if hasattr(os, "fork") else 2
    assert len({Tick(print).address for _ in range(20_000)}) <= 4096 * tables


@pytest.mark.forked
def test_a_callback_may_drop_its_own_last_reference_while_it_runs(c):
    class Holder(sb.Struct):
        tick: Tick

    def tick():
        holder.tick = None
        gc.collect()
        ran.append(1)

    holder, ran = Holder(tick=tick), []
    c.here(Tick.from_address(holder.tick.address))
    assert ran == [1]
