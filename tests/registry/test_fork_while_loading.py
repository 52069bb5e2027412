"""A child that is forked while another thread makes the first query."""

import os

import pytest

pytestmark = [
    pytest.mark.optional,
    pytest.mark.skipif(not hasattr(os, "fork"), reason="the platform has no fork"),
]

# The querying thread stops at every STEP-th function call, and the main thread forks there.
PROGRAM = """
import os, queue, signal, sys, threading, warnings
import structbind as sb

warnings.simplefilter("ignore", DeprecationWarning)
STEP = int(os.environ["STEP"])
stops, go_on, calls = queue.SimpleQueue(), queue.SimpleQueue(), 0

def stop_now_and_then(frame, event, argument):
    global calls
    calls += 1
    # Python itself makes a fork wait while a finder runs.
    if calls % STEP == 0 and not sys.modules["_imp"].lock_held():
        stops.put(f"{frame.f_code.co_filename}:{frame.f_lineno}")
        go_on.get()

def query():
    sys.settrace(stop_now_and_then)
    size = sb.Sizeof.cl_int
    sys.settrace(None)
    stops.put(size)

threading.Thread(target=query).start()
while isinstance(place := stops.get(), str):
    if (child := os.fork()) == 0:
        signal.alarm(100)
        os._exit(sb.Sizeof.cl_int)
    print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), place)
    go_on.put(None)
print(place, "the parent")
"""


def test_a_child_forked_at_any_moment_of_the_first_query_can_query(run_python):
    results = run_python(PROGRAM, STEP="1499").splitlines()
    assert len(results) > 5
    assert [line for line in results if not line.startswith("4 ")] == []
