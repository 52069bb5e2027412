"""Calls and callbacks through the life of a process: what is imported, and what happens at exit."""

import importlib.util
import textwrap

import pytest

SOURCE = """
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
typedef struct { double x, y; } Point;
typedef double (*Measure)(Point);
static Measure saved;
Point twice(Point p) { return (Point){2 * p.x, 2 * p.y}; }
double apply(Measure measure) { return measure((Point){1, 2}); }
double first(const double *values) { return values[0]; }
double second(int first, ...) {
    va_list rest;
    va_start(rest, first);
    double value = va_arg(rest, double);
    va_end(rest);
    return value;
}
static void last_words(void) { printf("%d\\n", (int)apply(saved)); fflush(stdout); }
void at_the_end(Measure measure) { saved = measure; atexit(last_words); }
static void *for_ever(void *measure) { for (;;) apply((Measure)measure); return 0; }
void keep_calling(Measure measure) {
    pthread_t thread;
    pthread_create(&thread, 0, for_ever, measure);
}
static pthread_t worker;
static volatile int stopping;
static void *once_then_wait(void *measure) {
    apply((Measure)measure);
    while (!stopping) usleep(1000);
    apply((Measure)measure);
    return 0;
}
static void join_worker(void) { stopping = 1; pthread_join(worker, 0); puts("joined"); }
void outlive_python(Measure measure) {
    pthread_create(&worker, 0, once_then_wait, measure);
    atexit(join_worker);
}
"""
DECLARATIONS = """
import sys
import structbind as sb

library = sb.Library({path!r})

class Point(sb.Struct):
    x: sb.float64
    y: sb.float64

Measure = sb.Function[[Point], sb.float64]

@library.function
def twice(point: Point) -> Point: ...
@library.function
def apply(measure: Measure) -> sb.float64: ...
@library.function
def first(values: sb.Ref[sb.float64] = None) -> sb.float64: ...
@library.function
def second(first: sb.c_int, *rest: sb.VarArgs) -> sb.float64: ...
@library.function
def at_the_end(measure: Measure) -> None: ...
@library.function
def keep_calling(measure: Measure) -> None: ...
@library.function
def outlive_python(measure: Measure) -> None: ...
"""
FILL_THE_TABLE = "others = [Measure(print) for _ in range(4200)]"
EITHER_ENTRY = pytest.mark.parametrize("crowd", ["", FILL_THE_TABLE], ids=["first", "4201st"])


@pytest.fixture(scope="module")
def declarations(build_c):
    return DECLARATIONS.format(path=str(build_c(SOURCE, "-pthread")))


@pytest.fixture
def run(declarations, run_python):
    return lambda code: run_python(declarations + textwrap.dedent(code)).split()


def test_no_kind_of_call_imports_ctypes(run):
    assert run("""
        import array
        print(twice(point=Point(x=1, y=2)).y, apply(Measure(lambda point: point.y)))
        print(second(0, 0.5), first(array.array("d", [1.5])), "_ctypes" in sys.modules)
    """) == ["4.0", "2.0", "0.5", "1.5", "False"]


@EITHER_ENTRY
def test_a_callback_after_python_has_exited_does_nothing(run, crowd):
    assert run(f"""
        {crowd}
        measure = Measure(lambda point: 7)
        at_the_end(measure)
    """) == ["0"]


@EITHER_ENTRY
def test_threads_may_go_on_calling_back_while_python_exits(run, crowd):
    assert run(f"""
        import threading
        {crowd}
        running = threading.Event()
        measure = Measure(lambda point, signal=running.set: signal() or point.x)
        for _ in range(3):
            keep_calling(measure)
        running.wait()
        print("leaving")
    """) == ["leaving"]


def test_a_thread_that_called_back_can_be_joined_after_python_has_exited(run):
    assert run("""
        import threading
        called = threading.Event()
        measure = Measure(lambda point: called.set() or 0)
        outlive_python(measure)
        called.wait()
    """) == ["joined"]


def test_a_daemon_thread_may_be_inside_a_call_when_python_exits(run):
    assert run("""
        import threading
        running = threading.Event()

        def work(measure=Measure(lambda point: running.set() or 0)):
            while True:
                apply(measure)

        threading.Thread(target=work, daemon=True).start()
        running.wait()
        print("leaving")
    """) == ["leaving"]


def test_calls_and_callbacks_work_in_pythons_own_exit_handlers(run_python, declarations):
    early = "import atexit; atexit.register(lambda: print(apply(Measure(lambda point: point.y))))"
    assert run_python(early + declarations) == "2.0\n"


@pytest.mark.optional
@pytest.mark.skipif(not importlib.util.find_spec("_testcapi"), reason="Python has no _testcapi")
def test_an_import_in_a_subinterpreter_is_refused_and_harms_nothing(run):
    assert run("""
        import _testcapi
        measure = Measure(lambda point: point.y)
        _testcapi.run_in_subinterp(
            "try: import structbind\\nexcept ImportError: print('refused', flush=True)"
        )
        print(apply(measure), twice(Point(x=1, y=2)).y)
    """) == ["refused", "2.0", "4.0"]


def test_a_second_import_leaves_the_first_ones_functions_working(run, declarations):
    assert run(f"""
        import gc
        measure = Measure(lambda point: point.y)
        for name in [name for name in sys.modules if name.partition(".")[0] == "structbind"]:
            del sys.modules[name]
        again = {{}}
        exec({declarations!r}, again)
        gc.collect()
        print(apply(measure), twice(Point(x=1, y=2)).y, first(sb.Pointer[sb.float64]([3])))
        print(again["apply"](again["Measure"](lambda point: point.x)))
        try:
            twice(None)
        except TypeError:
            print("refused")
    """) == ["2.0", "4.0", "3.0", "1.0", "refused"]


@pytest.mark.parametrize("kib", [256, 8192])
def test_endless_recursion_through_c_is_an_error_on_any_stack(run, kib):
    assert run(f"""
        import threading

        def recurse():
            measure = Measure(lambda point: apply(measure))
            try:
                apply(measure)
            except RecursionError:
                print("stopped")

        sys.setrecursionlimit(10**6)
        threading.stack_size({kib} * 1024)
        thread = threading.Thread(target=recurse)
        thread.start()
        thread.join()
    """) == ["stopped"]
