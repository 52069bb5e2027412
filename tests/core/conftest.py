"""Tests marked `forked` run in a child process, so a crash is one failure and ends nothing else.

The child also fails its test for memory that is left allocated, and for any ignored exception.
Where there is no fork, the test runs in this process with the same checks.
"""

import contextlib
import faulthandler
import gc
import inspect
import os
import sys
import traceback
import warnings

import pytest

import structbind as sb

TIME_LIMIT = 240


def pytest_configure(config):
    config.addinivalue_line("markers", "forked: runs in a child process, with a check for leaks")


@pytest.hookimpl(tryfirst=True)
def pytest_pyfunc_call(pyfuncitem):
    if not pyfuncitem.get_closest_marker("forked"):
        return None
    test = pyfuncitem.obj
    arguments = {name: pyfuncitem.funcargs[name] for name in inspect.signature(test).parameters}
    if not hasattr(os, "fork"):
        run_here(test, arguments)
        return True
    reading, writing = os.pipe()
    with warnings.catch_warnings():
        # The other threads are pytest-xdist's and numpy's, and the child uses neither.
        warnings.simplefilter("ignore", DeprecationWarning)
        child = os.fork()
    if child == 0:
        run_and_exit(test, arguments, writing)
    os.close(writing)
    with open(reading) as pipe:
        report = pipe.read()
    if status := os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]):
        pytest.fail(f"the child ended with status {status}\n{report}", pytrace=False)
    return True


def run_here(test, arguments):
    """Afterwards undo the settings that a test leaves to the end of its process."""
    interval = sys.getswitchinterval()
    gc.freeze()
    try:
        with nothing_left_behind():
            test(**arguments)
    finally:
        sys.setswitchinterval(interval)
        sb.memory.set_max_bytes(None)
        sb.memory.set_max_physical_bytes(None)


def run_and_exit(test, arguments, descriptor):
    status = 1
    with open(descriptor, "w", buffering=1, closefd=False) as report:
        try:
            faulthandler.enable(report)
            faulthandler.dump_traceback_later(TIME_LIMIT, exit=True, file=report)
            gc.freeze()
            with nothing_left_behind():
                test(**arguments)
            status = 0
        except BaseException:
            traceback.print_exc(file=report)
        finally:
            os._exit(status)


@contextlib.contextmanager
def nothing_left_behind():
    gc.collect()
    ignored, usual_hook = [], sys.unraisablehook
    sys.unraisablehook = lambda unraisable: ignored.append(repr(unraisable.exc_value))
    try:
        before = sb.memory.total_count(), sb.memory.total_bytes()
        yield
        gc.collect()
        after = sb.memory.total_count(), sb.memory.total_bytes()
    finally:
        sys.unraisablehook = usual_hook
    assert after == before, f"blocks and bytes went from {before} to {after}"
    assert not ignored, ignored


@pytest.fixture
def unraisable(monkeypatch):
    """The types of the exceptions that reach `sys.unraisablehook`, in a test that is not forked."""
    seen = []
    monkeypatch.setattr(sys, "unraisablehook", lambda report: seen.append(report.exc_type))
    return seen


@pytest.fixture(scope="module")
def library(request, build_c):
    """The C text that the test's module has as SOURCE, compiled and opened."""
    return sb.Library(build_c(request.module.SOURCE))
