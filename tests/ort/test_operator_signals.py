"""Ctrl-C, and what a signal handler raises, reach the application as themselves."""

import _thread
import functools
import operator
import signal
import sys
import threading
import traceback

import numpy as np
import onnxruntime
import pytest
from ort_models import F, Fail, load, model, op, options_with, run, tensor


class Deadline(Exception):
    pass


def plain(number, frame):
    raise Deadline


def forgetful(number, frame):
    del number, frame
    raise Deadline


def once(*arguments):
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    plain(0, None)


def with_context(context, number, frame):
    raise Deadline(context)


@pytest.fixture(autouse=True)
def default_handler():
    earlier = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, earlier)


def interrupted_once():
    pending = [signal.SIGINT]

    def identity(x):
        if pending:
            signal.raise_signal(pending.pop())
        return x

    return identity


@pytest.mark.parametrize(
    ("handler", "expected"),
    [
        (signal.default_int_handler, KeyboardInterrupt),
        (lambda *_: sys.exit(3), SystemExit),
        (plain, Deadline),
        (forgetful, Deadline),
        (once, Deadline),
        (functools.partial(with_context, "server"), Deadline),
    ],
)
def test_run_raises_what_the_handler_raised_and_later_runs_go_on(handler, expected):
    session = load(op()(interrupted_once()))
    signal.signal(signal.SIGINT, handler)
    with pytest.raises(expected) as caught:
        run(session)
    assert "identity" in [entry.name for entry in traceback.extract_tb(caught.tb)]
    assert run(session) == [1, 2, 3]
    with pytest.raises(Exception, match="Unexpected input data type"):
        session.run(None, {"x": np.ones(1, int)})


def with_binding(session, value):
    binding = session.io_binding()
    binding.bind_ortvalue_input("x", value)
    binding.bind_output("y")
    session.run_with_iobinding(binding)


@pytest.mark.parametrize(
    "start", [with_binding, lambda s, x: s.run_with_ort_values(["y"], {"x": x})]
)
def test_every_way_to_run_is_interrupted(start):
    session = load(op()(interrupted_once()))
    with pytest.raises(KeyboardInterrupt):
        start(session, onnxruntime.OrtValue.ortvalue_from_numpy(np.ones(1, F)))


@pytest.mark.parametrize("kind", [KeyboardInterrupt, SystemExit])
def test_an_interruption_on_a_thread_of_the_runtime_arrives_as_itself(kind):
    pending, threads = [kind("stop")], []

    def stop(x):
        threads.append(threading.get_ident())
        if pending:
            raise pending.pop()
        return x

    options, raised = options_with(op()(stop)), pending[0]
    options.execution_mode = onnxruntime.ExecutionMode.ORT_PARALLEL
    options.inter_op_num_threads = 2
    session = load(options)
    with pytest.raises(kind) as caught:
        run(session)
    assert caught.value is raised and threads[0] != threading.get_ident()
    assert run(session) == [1, 2, 3]


def test_an_interrupt_passes_through_a_session_inside_an_operator():
    inner = load(op()(interrupted_once()))
    signal.signal(signal.SIGINT, plain)
    with pytest.raises(Deadline):
        run(load(op()(lambda x: inner.run(None, {"x": x})[0])))


@pytest.mark.parametrize("place", ["init", "shapes"])
def test_loading_is_interrupted(place):
    interrupt = interrupted_once()

    @op(shapes=interrupt if place == "shapes" else None)
    class Slow:
        def __init__(self, info):
            interrupt(None)

        def compute(self, ctx):
            ctx.set_output(0, ctx.input(0))

    options, serialized = options_with(Slow), model(inputs=[tensor("x", F, ["n"])])
    with pytest.raises(KeyboardInterrupt):
        load(options, serialized)
    assert run(load(options, serialized)) == [1, 2, 3]


def test_a_signal_that_is_pending_on_entering_compute_is_not_lost():
    from structbind_onnxruntime._register.patches import _running

    session = load(op()(lambda x: x))
    native_run = type(session._sess).run.__wrapped__
    start = functools.partial(native_run, session._sess, ["y"], {"x": np.ones(1, F)}, None)
    # `map` calls one built-in after the other, so no Python code runs before the operator's.
    with pytest.raises(KeyboardInterrupt):
        _running(list)(map(operator.call, [_thread.interrupt_main, start]))
    assert run(session) == [1, 2, 3]


def test_the_traceback_of_an_interrupt_holds_no_view_of_a_tensor():
    def inner(part):
        raise ValueError

    @op(copy=False)
    def stop(x):
        try:
            inner(x[1:])
        except ValueError:
            signal.raise_signal(signal.SIGINT)

    with pytest.raises(KeyboardInterrupt) as caught:
        run(load(stop))
    tracebacks = caught.tb, caught.value.__context__.__traceback__
    frames = {f.f_code.co_name: f for tb in tracebacks for f, _ in traceback.walk_tb(tb)}
    assert not frames["stop"].f_locals and not frames["inner"].f_locals


def test_the_same_exception_from_the_operator_itself_is_a_failure():
    signal.signal(signal.SIGINT, plain)

    def late(x):
        raise Deadline

    with pytest.raises(Fail, match="Deadline"):
        run(load(op()(late)))
