"""Each mistake is an exception that names its cause, and later runs go on."""

import contextlib
import threading
import time

import numpy as np
import onnxruntime
import pytest
from ort_models import DOMAIN, F, Fail, load, model, node, op, options_with, run, tensor

import structbind as sb
import structbind_onnxruntime as sbo


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    """A run that finds a kept view first waits for any other thread to let go of it."""
    monkeypatch.setattr(time, "sleep", lambda seconds: None)


def failure_of(misbehave, dtype=F):
    """The message of a run whose compute is `misbehave`. The next run must work."""
    pending = [misbehave]

    @op(outputs=[dtype], copy=False)
    class Once:
        def compute(self, ctx):
            if pending:
                return pending.pop()(ctx)
            ctx.output(0, 1)[0] = "ok" if dtype is str else 7

    session = load(Once, model(outputs=[tensor("y", dtype)]))
    with pytest.raises(Fail) as caught:
        run(session)
    assert run(session) == ["ok" if dtype is str else 7]
    return str(caught.value)


def throw(error):
    raise error


class Unprintable(Exception):
    def __str__(self):
        raise RuntimeError


@pytest.mark.parametrize(
    ("error", "text"),
    [
        (ZeroDivisionError("by zero"), "ZeroDivisionError: by zero"),
        (TimeoutError("not from a signal"), "TimeoutError: not from a signal"),
        (ValueError("a\0b \udc80 %s %n"), r"ValueError: a\x00b \udc80 %s %n"),
        (ValueError("é" * 100_000 + "end"), "ééend"),
        (Unprintable(), "Unprintable"),
    ],
    ids=lambda value: type(value).__name__,
)
def test_an_exception_in_compute_comes_with_its_traceback(error, text):
    message = failure_of(lambda ctx: throw(error))
    assert "'node of y'" in message and f"{DOMAIN}.Op: " in message and text in message
    assert "Traceback (most recent call last)" in message
    assert "in throw\n    raise error" in message and "kernels.py" not in message


def test_endless_recursion_is_reported():
    def descend(ctx):
        descend(ctx)

    assert "RecursionError" in failure_of(descend)


def test_an_exception_in_init_fails_the_load_and_ends_the_copies():
    copies = []

    @op()
    class Picky:
        def __init__(self, info):
            copies.append(info.copy())
            self.factor = 1 / info.attribute("divisor", int)

        def compute(self, ctx):
            ctx.set_output(0, ctx.input(0) * self.factor)

    options = options_with(Picky)
    nodes = node(outputs=["a"], divisor=1), node(inputs=["a"], divisor=0)
    with pytest.raises(Exception, match=r"(?s)ZeroDivisionError.*Traceback.*in __init__"):
        load(options, model(*nodes))
    with pytest.raises(sb.ClosedError, match="failed to load"):
        copies[1].node_name
    assert run(load(options, model(node(divisor=2)))) == [0.5, 1, 1.5]


@pytest.mark.parametrize(
    ("attributes", "text"),
    [
        ({}, "has no attribute 'by'"),
        ({"by": [1]}, r"'by' was read as list\[float\], but the model has list\[int\]"),
        ({"by": 1.0}, r"'by' was read as list\[float\], but the model has float"),
    ],
)
def test_a_functions_attributes_are_checked_on_loading(attributes, text):
    @op()
    def shift(x, *, by: list[float]):
        return x + by

    with pytest.raises(Exception, match=text):
        load(shift, model(node(**attributes)))


@pytest.mark.parametrize(
    ("misbehave", "text"),
    [
        (lambda ctx: None, "output 0 was left unset"),
        (lambda ctx: ctx.set_output(0, np.zeros(1)), "declared as float32; got float64"),
        (lambda ctx: ctx.set_output(0, np.zeros(1, ">f4")), "declared as float32; got >f4"),
        (lambda ctx: ctx.input(0).fill(0), "read-only"),
        (lambda ctx: ctx.input(1), "IndexError: there is no input 1"),
        (lambda ctx: ctx.input(-1), "IndexError: there is no input -1"),
        (lambda ctx: ctx.input("x"), "TypeError"),
        (lambda ctx: ctx.output(1, 1), "IndexError: there is no output 1"),
        (lambda ctx: ctx.output(0, (-1, -1)), "each from 0 to 2**63 - 1; got (-1, -1)"),
        (lambda ctx: ctx.output(0, [1.5]), "a shape is an int or a sequence of ints"),
        (lambda ctx: ctx.output(0, None), "a shape is an int or a sequence of ints"),
        (lambda ctx: ctx.output(0, (2**64,)), "each from 0 to 2**63 - 1"),
        (lambda ctx: ctx.output(0, (2**40, 2**40)), "OrtError"),
        (lambda ctx: ctx.output(0, (1,) * 100), "at most 64 sizes"),
        (lambda ctx: [ctx.output(0, 1), ctx.output(0, 9)], "Requested shape:{9}"),
    ],
)
def test_a_misused_context_fails_the_run(misbehave, text):
    assert text in failure_of(misbehave)


def test_a_string_output_takes_only_str():
    message = failure_of(lambda ctx: ctx.set_output(0, ["a", 1.5]), str)
    assert "output 0 holds str; element 1 is float" in message


@pytest.mark.parametrize(
    ("function", "text"),
    [
        (lambda x: x[:2], "tuple or list of 2 outputs must be returned; got ndarray"),
        (lambda x: (x, x, x), "tuple or list of 2 outputs must be returned; got 3"),
        (lambda x: (x, None), "output 1 was left unset"),
        (lambda x: (x, x > 0), "output 1 is declared as float32; got bool"),
    ],
)
def test_a_function_must_return_its_outputs(function, text):
    session = load(op(outputs=[F, F])(function), model(node(outputs=["y", "z"])))
    with pytest.raises(Fail, match=text):
        run(session)


def test_a_model_that_disagrees_with_the_declaration_does_not_load():
    operator = op(inputs=[sbo.variadic(F, at_least=2)])(lambda *x: x[0])
    for serialized, text in [
        (model(node(inputs=["x"])), "input size 1 not in range"),
        (model(node(inputs=["x", "x"]), outputs=[tensor("y", np.int8)]), r"tensor\(int8\)"),
    ]:
        with pytest.raises(Exception, match=text):
            load(operator, serialized)


@pytest.mark.parametrize("fails", [False, True])
def test_a_context_ends_with_its_call(fails):
    kept = []

    @op()
    class Keeper:
        def compute(self, ctx):
            kept.append(ctx)
            ctx.set_output(0, ctx.input(fails))

    session = load(Keeper)
    with pytest.raises(Fail) if fails else contextlib.nullcontext():
        run(session)
    [ctx] = kept
    for use in (
        lambda: ctx.input(0),
        lambda: ctx.output(0, 3),
        lambda: ctx.set_output(0, F(1)),
        lambda: ctx.input_count,
        lambda: ctx.output_count,
    ):
        with pytest.raises(sb.ClosedError, match="compute that has returned"):
            use()


@pytest.mark.parametrize("side", ["input", "output"])
@pytest.mark.parametrize("derive", [np.asarray, lambda a: a[1:].T, memoryview, lambda a: a.flat])
def test_a_view_kept_past_compute_fails_the_run(side, derive):
    kept = []

    def keep(ctx):
        arrays = {"input": ctx.input(0), "output": ctx.output(0, 3)}
        kept.append(derive(arrays[side]))

    message = failure_of(keep)
    assert (
        f"a view of {side} 0 was kept past compute" in message and "without copy=False" in message
    )


def test_a_kept_array_is_emptied_and_a_kept_copy_is_not():
    kept = []

    def keep(ctx):
        kept.extend([ctx.input(0), ctx.output(0, 10**6), ctx.input(0).copy()])

    failure_of(keep)
    assert [array.tolist() for array in kept] == [[], [], [1, 2, 3]]


@pytest.mark.parametrize(
    ("change", "error", "text"),
    [
        ({"name": ""}, ValueError, "name is printable text"),
        ({"name": "a\0b"}, ValueError, "name is printable text"),
        ({"name": len}, TypeError, "name is a str"),
        ({"domain": "a\nb"}, ValueError, "domain is printable text"),
        ({"domain": None}, TypeError, "domain is a str"),
        ({"copy": "yes"}, TypeError, "copy is True or False"),
        ({"shapes": (1, 2)}, TypeError, "shapes is a function"),
        ({"shapes": lambda x, y: x}, TypeError, "its shapes function has 2 positional"),
        *(
            ({"versions": v}, TypeError, "versions is")
            for v in (1, (1,), (None, 2), "12", (1.0, 2))
        ),
        *(({"versions": v}, ValueError, "versions go") for v in ((0, 1), (3, 2), (1001, None))),
        *(
            ({"inputs": inputs, "outputs": [sbo.ANY]}, ValueError, "needs a first input")
            for inputs in ([], [sbo.optional(F)], [sbo.variadic(F, at_least=0)])
        ),
        ({"inputs": F}, TypeError, "inputs is a list of dtypes"),
        ({"inputs": "float32"}, TypeError, "inputs is a list of dtypes"),
        ({"outputs": sbo.variadic(F)}, TypeError, "outputs is a list of dtypes"),
        ({"outputs": []}, ValueError, "at least one output"),
        ({"inputs": [sbo.variadic(F), F]}, ValueError, "only the last"),
        *(
            ({"inputs": [dtype]}, TypeError, "a tensor holds one of float32")
            for dtype in (None, "flaot", dict, ">f4", np.longdouble, "M8[s]", bytes, np.complex64)
            # On Windows and macOS, a long double is a float64.
            if dtype is not np.longdouble or np.dtype(dtype).itemsize > 8
        ),
    ],
)
def test_an_impossible_signature_is_refused(change, error, text):
    with pytest.raises(error, match=text):
        sbo.op(**{"name": "Op", "domain": DOMAIN, "inputs": [F], "outputs": [F]} | change)


def test_ports_check_their_arguments():
    with pytest.raises(TypeError, match="not each other"):
        sbo.optional(sbo.variadic(F))
    with pytest.raises(ValueError, match="at_least is from 0"):
        sbo.variadic(F, at_least=-1)
    with pytest.raises(TypeError, match="at_least is an int"):
        sbo.variadic(F, at_least=1.0)


def with_dict_attribute(x, *, a: dict): ...


@pytest.mark.parametrize(
    ("inputs", "target", "text"),
    [
        ([F], dict, r"needs a method compute\(self, ctx\)"),
        ([F], 3, "a class or a function"),
        ([F], lambda x, factor: x, "attributes go after a"),
        ([F], lambda x, hi=1.0: x, "attributes go after a"),
        ([F], lambda x, hi=1.0, *rest: x, "attributes go after a"),
        ([F, sbo.optional(F)], lambda x, low=None, hi=1.0: x, "attributes go after a"),
        ([F, F], lambda x: x, "has 1 positional"),
        ([sbo.variadic(F)], lambda x: x, r"needs \*args"),
        ([F], lambda x, *, a: x, "'a' .* neither an annotation nor a default"),
        ([F], lambda x, *, a=None: x, "'a' .* needs a type"),
        ([F], with_dict_attribute, "'a' .* needs a type.* got <class 'dict'>"),
    ],
)
def test_an_implementation_that_does_not_fit_is_refused(inputs, target, text):
    with pytest.raises(TypeError, match=text):
        op(inputs=inputs)(target)


def test_a_refused_registration_changes_nothing():
    first = op()(lambda x: x)
    options = options_with(first)
    extra = op("Extra")(lambda x: x)
    for bad, error, text in [
        (lambda x: x, TypeError, "not an operator"),
        (op()(lambda x: -x), ValueError, "registered twice for the same input dtypes"),
        (op(inputs=[F, F])(lambda x, y: x), ValueError, "may differ only in dtypes"),
    ]:
        with pytest.raises(error, match=text):
            sbo.register(options, extra, bad)
    assert run(load(options)) == [1, 2, 3]
    with pytest.raises(Exception, match="Extra.* is not a registered"):
        load(options, model(node("Extra")))
    with pytest.raises(TypeError, match="SessionOptions first"):
        sbo.register(onnxruntime.RunOptions(), first)


def test_a_thread_that_outlives_compute_gets_whole_inputs_or_an_error():
    results, threads = [], []

    def read(ctx, started):
        with contextlib.suppress(sb.ClosedError):
            while True:
                results.append(ctx.input(0)[::50_000].tolist())
                started.set()

    @op()
    class Careless:
        def compute(self, ctx):
            started = threading.Event()
            threads.append(threading.Thread(target=read, args=[ctx, started]))
            threads[-1].start()
            started.wait()
            ctx.output(0, 1)

    session = load(Careless, model(node("Neg", outputs=["a"], domain=""), node(inputs=["a"])))
    for value in range(10):
        run(session, np.full(200_000, value))
    for thread in threads:
        thread.join()
    assert {tuple(result) for result in results} == {(-value,) * 4 for value in range(10)}
