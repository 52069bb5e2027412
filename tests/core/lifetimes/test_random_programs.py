"""Random programs that mix every lifetime contract. STRUCTBIND_TEST_PROGRAMS says how many."""

import contextlib
import gc
import os
import random
import sys
import threading

import pytest
from lifetimes.ledger import CONSUMED
from lifetimes.machine import run_to_the_end

import structbind as sb

PROGRAMS = int(os.environ.get("STRUCTBIND_TEST_PROGRAMS", "400"))


@pytest.mark.forked
@pytest.mark.parametrize("steps", [20, 80])
def test_nothing_is_freed_twice_early_after_its_parent_or_never(c, steps):
    # Only the programs' own collections run, so that a seed always gives the same program.
    gc.disable()
    try:
        for seed in range(PROGRAMS):
            run_to_the_end(c, seed, steps)
    finally:
        gc.enable()


def test_what_the_programs_leave_behind_is_freed_in_order_at_exit(run_with_ledger):
    """The extra reference stands for a leak in some other extension, so Python drops nothing."""
    report = run_with_ledger("""
        import ctypes, gc
        from lifetimes.machine import Machine

        gc.disable()
        machines = [Machine(c, seed) for seed in range(40)]
        for machine in machines:
            machine.run(50)
            machine.stop_using()
        for machine in machines[::2]:
            ctypes.pythonapi.Py_IncRef(ctypes.py_object(machine))
        print(c.living() > 100)
    """)
    assert report == ["True", "living: 0; faults:"]


def race(c, handles, seed):
    """Which of the threads wins a step is left to chance, and any outcome must keep the rules."""
    choose = random.Random(seed).choice
    places = range(len(handles))

    def free_by_hand(handle):
        c.announce(handle[0].number, CONSUMED)
        c.release(handle)

    def put(handle):
        handles[choose(places)] = handle

    steps = [
        lambda handle: put(c.make()),
        lambda handle: put(c.make(handle)),
        lambda handle: put(c.make(handle)),
        lambda handle: put(c.part(handle)),
        lambda handle: c.keep(handle, choose(handles)),
        lambda handle: gc.collect(0),
        c.use,
        sb.close,
        free_by_hand,
    ]
    for _ in range(600):
        with contextlib.suppress(sb.ClosedError, BufferError, TypeError):
            choose(steps)(choose(handles))


@pytest.mark.forked
@pytest.mark.parametrize("seed", range(3))
def test_threads_that_race_to_make_use_and_free_break_no_rule(c, seed):
    sys.setswitchinterval(1e-6)
    handles = [c.make() for _ in range(4)]
    threads = [threading.Thread(target=race, args=(c, handles, 4 * seed + i)) for i in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    handles.clear()
    gc.collect()
    gc.collect()
    assert len(c.ended()) > 100 and c.living() == 0


@pytest.mark.parametrize(
    ("misuse", "fault"),
    [
        (lambda c, parent, child: [c.release(c.bare(2)) for _ in range(2)], "2 is freed twice"),
        (lambda c, parent, child: c.release(parent), "1 ends before its child"),
        (
            lambda c, parent, child: (c.keep(parent, c.make_unowned()), c.release(c.bare(3))),
            "keeper",
        ),
    ],
)
def test_the_ledger_notices_what_no_contract_prevents(c, misuse, fault):
    parent = c.make_unowned()
    misuse(c, parent, c.make_unowned(parent))
    assert fault in c.faults()
