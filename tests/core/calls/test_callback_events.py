"""No event and no Ctrl-C is lost to an exception, in an event loop's handlers or in a greenlet."""

import os
import sys
from typing import Annotated, Any

import numpy
import pytest
from memory_types import Node

import structbind as sb

SOURCE = """
#include <signal.h>
typedef void (*Handler)(int);
static Handler handlers[2];
void on(int which, Handler handler) { handlers[which] = handler; }
void spin(int count) {
    for (int i = 0; i < count; i++) {
        handlers[0](i);
        if (handlers[1]) handlers[1](i);
    }
}
void each(Handler handler, int count) { for (int i = 0; i < count; i++) handler(i); }
void both(Handler first, Handler second) { first(0); second(1); }
void interrupted(void *first, void *second) { (void)first; (void)second; raise(SIGINT); }
"""
Handler = sb.Function[[sb.c_int], None]


@pytest.fixture
def c(library):
    class C:
        @library.function
        def on(which: sb.c_int, handler: Annotated[Handler, sb.Kept(until="replaced")]) -> None: ...
        @library.function(symbol="on")
        def on_too(which: sb.c_int, handler: Annotated[Handler, sb.Kept()]) -> None: ...
        @library.function
        def spin(count: sb.c_int) -> None: ...
        @library.function
        def each(handler: Annotated[Handler, sb.Kept()], count: sb.c_int) -> None: ...
        @library.function
        def interrupted(rows: sb.Mut[Node], other: sb.Ref[Any]) -> None: ...

    C.on_too(1, None)
    return C


def failing(seen, errors):
    """A handler that raises for the events that `errors` names."""

    def handle(event):
        seen.append(event)
        if event in errors:
            raise errors[event]

    return handle


@pytest.mark.parametrize("given", ["before", "as a kept argument"])
def test_a_handler_loses_no_event_and_its_later_exceptions_are_counted(c, monkeypatch, given):
    seen, reported = [], []
    monkeypatch.setattr(sys, "unraisablehook", reported.append)
    handler = failing(seen, {0: KeyError} | dict.fromkeys(range(1, 1000, 2), OSError))
    c.on(0, handler)
    with pytest.raises(KeyError) as caught:
        c.spin(1000) if given == "before" else c.each(handler, 1000)
    assert seen == list(range(1000))
    assert caught.value.__notes__ == ["The callback raised 500 more times during this call."]
    # The first is reported as well if a busy machine makes the call last for a second.
    assert [report.exc_value for report in reported] in ([], [caught.value])


def test_a_second_handlers_first_exception_is_reported_once(c, unraisable):
    first, second = [], []
    c.on(0, failing(first, {1: KeyError}))
    c.on_too(1, failing(second, dict.fromkeys(range(2, 50), OSError)))
    with pytest.raises(KeyError):
        c.spin(50)
    assert first == second == list(range(50)) and unraisable.count(OSError) == 1


@pytest.mark.parametrize("ending", [KeyboardInterrupt, SystemExit])
@pytest.mark.parametrize("raiser", ["the same", "another"])
def test_an_exception_that_ends_the_program_is_raised_after_any_other(
    c, unraisable, ending, raiser
):
    later = {2: ending, 3: OSError}
    c.on(0, failing([], {0: KeyError} | (later if raiser == "the same" else {})))
    c.on_too(1, failing([], later if raiser == "another" else {}))
    with pytest.raises(ending):
        c.spin(5)
    assert unraisable.count(KeyError) == 1


@pytest.mark.parametrize(
    "other",
    [
        lambda: None,
        lambda: b"bytes",
        lambda: sb.Handle([]),
        lambda: sb.VoidPtr.from_address(4096, deallocator=lambda address: None),
    ],
    ids=["None", "bytes", "handle", "owner"],
)
@pytest.mark.parametrize("rows", [lambda: Node(), lambda: numpy.zeros(1000, sb.dtype(Node))])
def test_ctrl_c_during_a_call_is_not_lost_when_its_temporaries_go(c, unraisable, rows, other):
    with pytest.raises(KeyboardInterrupt):
        c.interrupted(rows(), other())
        # Python looks for signals at the end of each round of a loop.
        for _ in range(1000):
            pass
    assert unraisable == []


@pytest.fixture
def run_plain(run_python):
    """greenlet copies whole stacks, which AddressSanitizer takes for overflows. So under that, the
    child uses the installed build."""
    sanitized = "asan" in os.environ.get("LD_PRELOAD", "")
    environment = {"LD_PRELOAD": "", "PYTHONPATH": ""} if sanitized else {}
    return lambda code: run_python(code, **environment)


def test_a_greenlet_may_wait_in_a_callback_after_another_has_raised(library, run_plain):
    """The main greenlet reuses the waiting one's stack while the first exception is reported."""
    output = run_plain(f"""
        import sys, threading
        from greenlet import getcurrent, greenlet
        import structbind as sb

        Handler = sb.Function[[sb.c_int], None]
        @sb.Library({library.path!r}).function
        def both(first: Handler, second: Handler) -> None: ...

        def task():
            try:
                both(Handler(lambda _: 1 / 0), Handler(main.switch))
            except ZeroDivisionError:
                print("raised")

        def deep(depth):
            return list(map(deep, [depth - 1])) if depth else print(reported.wait(120))

        main, reported = getcurrent(), threading.Event()
        sys.unraisablehook = lambda _: reported.set()
        waiting = greenlet(task)
        waiting.switch()
        deep(30)
        waiting.switch()
    """)
    assert output.split() == ["True", "raised"]


def test_greenlets_may_leave_their_calls_in_any_order(library, run_plain):
    output = run_plain(f"""
        from greenlet import getcurrent, greenlet
        import structbind as sb

        Handler = sb.Function[[sb.c_int], None]
        @sb.Library({library.path!r}).function
        def both(first: Handler, second: Handler) -> None: ...

        def task(name):
            try:
                both(Handler(main.switch), Handler(lambda _: {{}}[name]))
            except KeyError as error:
                print(name, *error.args)

        main, tasks = getcurrent(), [greenlet(task) for _ in range(3)]
        for each, name in zip(tasks, "abc"):
            each.switch(name)
        for i in 1, 0, 2:
            tasks[i].switch()
    """)
    assert output.split() == list("bbaacc")
