"""Any callable is an operator, and by default its tensors are Python's own."""

import dataclasses
import functools
import logging
import operator

import numpy as np
import pytest
from ort_models import F, Fail, load, model, node, op, options_with, run, tensor

import structbind_onnxruntime as sbo


class Scaler:
    def __init__(self, factor):
        self.factor = factor

    __hash__ = None

    def __call__(self, x, *, sign: "int | None" = None):
        return x * self.factor * (sign or 1)

    def forward(self, x, *, sign: "int" = 1):
        return x * self.factor * sign

    @classmethod
    def doubled(cls, x, *, sign=1):
        return x * 2 * sign

    @op()
    def declared(self, x, *, sign=1):
        return x * self.factor * sign


@dataclasses.dataclass(frozen=True, slots=True)
class Frozen:
    factor: int

    def __call__(self, x, *, sign=1):
        return x * self.factor * sign


def look_up(x, *, table, sign: "int"):
    return x * table["factor"] * sign


@pytest.mark.parametrize(
    "target",
    [
        Scaler(2),
        Scaler(2).forward,
        Scaler.doubled,
        Frozen(2),
        functools.partial(Scaler.forward, Scaler(2)),
        functools.partial(look_up, table={"factor": 2}),
    ],
    ids=["object", "method", "classmethod", "frozen", "partial", "partial with keywords"],
)
def test_a_callable_gets_its_inputs_and_attributes(target):
    declared = op()(op("Other")(target))
    assert declared(1, sign=1) == 2
    options = options_with(declared, declared, op("Third")(Scaler(5)))
    for name in ("Op", "Other"):
        assert run(load(options, model(node(name, sign=-1)))) == [-2, -4, -6]


@pytest.mark.parametrize("target", [abs, np.abs, operator.abs, operator.methodcaller("__abs__")])
def test_a_built_in_is_an_operator_and_is_not_changed(target):
    assert run(load(op()(target)), [-1, 2]) == [1, 2]
    with pytest.raises(TypeError, match="not an operator.* register the result"):
        options_with(target)


def test_a_method_that_is_declared_in_its_class_is_registered_bound():
    two, three = Scaler(2), Scaler(3)
    assert run(load([two.declared, two.declared])) == [2, 4, 6]
    assert run(load(three.declared)) == [3, 6, 9]
    with pytest.raises(TypeError, match="has 2 positional parameters"):
        options_with(Scaler.declared)


def test_copies_may_be_kept_changed_and_logged(caplog):
    kept = []

    @op()
    def negate(x):
        logging.getLogger("operator").warning("got %s", x[1:])
        kept.append(x)
        return np.negative(x, out=x)

    session, x = load(negate), np.array([1, 2], F)
    assert (run(session, x), run(session, [5, 6])) == ([-1, -2], [-5, -6])
    assert x.tolist() == [1, 2] and kept[0].tolist() == [-1, -2]
    assert caplog.records[0].args[0].tolist() == [-2]


@pytest.mark.parametrize(("dtype", "value"), [(F, 2), (object, "b")])
def test_the_class_form_may_keep_its_outputs_too(dtype, value):
    kept = []

    @op(inputs=[dtype], outputs=[dtype])
    class Twice:
        def compute(self, ctx):
            x, y = ctx.input(0), ctx.output(0, 1)
            x += x
            ctx.set_output(0, x)
            y += y
            kept.append(y)

    serialized = model(inputs=[tensor("x", dtype)], outputs=[tensor("y", dtype)])
    [y] = load(Twice, serialized).run(None, {"x": np.array([value], dtype)})
    assert y.tolist() == kept[0].tolist() == [value * 4]


def test_a_copied_output_keeps_its_first_shape():
    @op(outputs=[sbo.optional(F)])
    class Fickle:
        def compute(self, ctx):
            ctx.output(0, 1)
            ctx.output(0, 2)

    with pytest.raises(Fail, match=r"already has the shape \(1,\); got \(2,\)"):
        run(load(Fickle))


@pytest.mark.parametrize("copy", [True, False])
def test_an_output_starts_as_zeros_and_keeps_what_was_written(copy):
    @op(outputs=[F, F], copy=copy)
    class Positive:
        def compute(self, ctx):
            x = ctx.input(0)
            np.copyto(ctx.output(0, x.shape), x, where=x > 0)
            ctx.output(0, x.shape)[0] += 1
            ctx.set_output(1, x)
            ctx.output(1, x.shape, zeros=False)[0] += 1

    session = load(Positive, model(node(outputs=["y", "z"]), outputs=[tensor("y"), tensor("z")]))
    session.run(None, {"x": np.full(1000, 42, F)})
    y, z = session.run(None, {"x": np.full(1000, -1, F)})
    assert (y.tolist(), z.tolist()) == ([1] + [0] * 999, [0] + [-1] * 999)


def test_a_slice_of_an_inner_value_outlives_later_runs():
    kept = []
    keep = op()(lambda x: kept.append(x[:2]) or x)
    session = load(keep, model(node("Neg", outputs=["a"], domain=""), node(inputs=["a"])))
    for value in (1, 2):
        run(session, [value] * 1000)
    assert [each.tolist() for each in kept] == [[-1, -1], [-2, -2]]
