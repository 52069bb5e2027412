"""Operators in real sessions, checked against numpy."""

import functools
import gc
import threading
import time
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnxruntime
import pytest
from onnx import helper
from ort_models import F, load, model, node, op, options_with, parsed, run, tensor

import structbind_onnxruntime as sbo

NUMBERS = ["bool", "float16", "float32", "float64"]
NUMBERS += [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]


@op("Scale")
class Scale:
    def __init__(self, info):
        self.factor = info.attribute("factor", float, default=1.0)

    def compute(self, ctx):
        x = ctx.input(0)
        np.multiply(x, self.factor, out=ctx.output(0, x.shape))


@op("Shift")
def shift(x, *, by: list[float]):
    return x + np.asarray(by, F)


def typed(dtype, name="Op"):
    return model(node(name), inputs=[tensor("x", dtype)], outputs=[tensor("y", dtype)])


def test_both_forms_run_between_built_in_operators():
    serialized = model(
        node("Scale", ["x"], ["a"], factor=2.5),
        node("Neg", ["a"], ["b"], domain=""),
        node("Scale", ["b"], ["c"]),
        node("Shift", ["c"], ["y"], by=[10.0, 20.0, 30.0]),
    )
    assert run(load([Scale, shift], serialized), [[1, 2, 3]] * 2) == [[7.5, 15, 22.5]] * 2


def test_a_declaration_leaves_its_target_as_it_was():
    assert isinstance(Scale, type) and shift(F(1), by=[2.0]) == 3


@pytest.mark.parametrize("dtype", NUMBERS)
def test_every_dtype_and_shape_goes_in_and_out(dtype):
    session = load(op(inputs=[dtype], outputs=[dtype])(lambda x: x.T), typed(dtype))
    for shape in [(), (0,), (2, 0, 3), (5,), (2, 3, 4), (1,) * 20]:
        size = int(np.prod(shape)) * np.dtype(dtype).itemsize
        raw = np.random.default_rng(0).integers(2 if dtype == "bool" else 256, size=size, dtype="B")
        x = raw.view(dtype).reshape(shape)
        [y] = session.run(None, {"x": x})
        assert (y.dtype, y.shape, y.tobytes()) == (x.dtype, x.T.shape, x.T.tobytes())


@pytest.mark.parametrize("x", ["one", [], [""], [["größe", ""], ["a\0b\0", "😀" * 1000]]], ids=len)
def test_strings_go_in_and_out_in_both_forms(x):
    @op(inputs=[str], outputs=[str], copy=False)
    class Twice:
        def compute(self, ctx):
            x = ctx.input(0)
            assert x.dtype == object
            np.add(x, x, out=ctx.output(0, x.shape))

    @op(inputs=[np.str_], outputs=[object])
    def twice(x):
        return x + x

    x = np.array(x, object)
    for operator in (Twice, twice):
        [y] = load(operator, typed(str)).run(None, {"x": x})
        assert y.shape == x.shape and list(y.flat) == [text * 2 for text in x.flat]


STRIP = op(inputs=[str], outputs=[str])(lambda x: [text.strip() for text in x])


def test_an_empty_string_replaces_the_text_of_an_earlier_step():
    session = load(
        STRIP,
        parsed("""g (string[n, 1] x) => (string[1] last, string[n, 1] y) {
        first = Constant <value = string[1] {"start"}> ()
        last, y = Scan (first, x) <num_scan_inputs = 1,
            body = b (string[1] state, string[1] row) => (string[1] next, string[1] out) {
                next = test.Op(row)
                out = Identity(state) }> }"""),
    )
    x = np.array([["a"], ["long" * 20], [" "], [" "], ["c"]], object)
    assert session.run(["y"], {"x": x})[0].ravel().tolist() == ["start", "a", "long" * 20, "", ""]


def test_strings_that_are_not_utf8_or_not_contiguous_survive():
    write = op("Write", inputs=[], outputs=[str])(lambda: np.array([list("a\udcffcd")] * 2).T[::-1])
    read = op("Read", inputs=[str], outputs=[np.int64])(lambda x: np.vectorize(ord, "q")(x[:, 0]))
    session = load(
        [write, read], parsed("g () => (int64[n] y) { a = test.Write() y = test.Read(a) }")
    )
    assert session.run(None, {})[0].tolist() == [100, 99, 0xDCFF, 97]


def test_without_copies_an_input_is_the_callers_memory_and_read_only():
    facts = []

    @op(copy=False)
    def look(x):
        facts.append((x.ctypes.data, x.flags.writeable))
        return x

    x = np.ones(100, F)
    load(look).run(None, {"x": x})
    assert facts == [(x.ctypes.data, False)]


def test_several_outputs_of_different_types():
    @op(outputs=[F, np.int64, str])
    def summary(x):
        return np.sort(x), x.argmax(), [f"{value:.1f}" for value in x]

    outputs = [tensor("a"), tensor("b", np.int64), tensor("c", str)]
    session = load(summary, model(node(outputs=["a", "b", "c"]), outputs=outputs))
    results = session.run(None, {"x": np.array([3, 9, 1], F)})
    assert [result.tolist() for result in results] == [[1, 3, 9], 1, ["3.0", "9.0", "1.0"]]


def test_a_tuple_is_always_the_outputs_and_never_a_dimension():
    assert run(load(op()(lambda x: (x,)))) == [1, 2, 3]


def test_a_shape_may_be_any_sequence_of_integers():
    @op()
    class Ones:
        def compute(self, ctx):
            ctx.output(np.int8(0), shapes.pop()).fill(1)

    shapes = [2, np.int64(2), [2], (np.int32(2),), np.array([2]), range(2, 3)]
    session = load(Ones)
    assert [run(session) for _ in range(6)] == [[1, 1]] * 6


def test_a_context_takes_keywords_and_any_integer():
    @op(outputs=[F, F])
    class Keywords:
        def compute(self, ctx):
            ctx.output(index=0, shape=(3,))[:] = ctx.input(index=0)
            ctx.set_output(np.int8(1), value=ctx.input(np.int8(0))[::-1])

    session = load(Keywords, model(node(outputs=["y", "z"]), outputs=[tensor("y"), tensor("z")]))
    results = session.run(None, {"x": np.array([1, 2, 3], F)})
    assert [result.tolist() for result in results] == [[1, 2, 3], [3, 2, 1]]


def test_an_operator_may_have_no_input():
    @op(inputs=[])
    def ramp(*, count: int):
        return np.arange(count, dtype=F)

    assert run(load(ramp, model(node(inputs=[], count=3)))) == [0, 1, 2]


@pytest.mark.parametrize(
    ("names", "expected"),
    [(["x"], 13), (["x", "x"], 19), (["x", "", "x"], 6), (["x", "x", ""], 19), (["x"] * 3, 12)],
)
def test_an_omitted_input_is_none_or_the_parameters_default(names, expected):
    ports = [F, sbo.optional(F), sbo.optional(F)]

    @op(inputs=ports)
    def affine(x, scale, bias=10):
        return (x if scale is None else x * scale) + bias

    @op(inputs=ports)
    class Affine:
        def compute(self, ctx):
            x, scale, bias = map(ctx.input, range(ctx.input_count))
            ctx.set_output(0, affine(x, scale, 10 if bias is None else bias))

    for operator in (affine, Affine):
        assert run(load(operator, model(node(inputs=names))), 3) == expected


@pytest.mark.parametrize("names", [["y"], ["y", ""], ["y", "", "z"], ["", "y"], ["", "", "y"]])
def test_an_omitted_output_is_discarded(names):
    @op(outputs=[sbo.optional(F)] * 3)
    def multiples(x):
        return x, 2 * x, 3 * x

    assert run(load(multiples, model(node(outputs=names))), 5) == 5 * (names.index("y") + 1)


@pytest.mark.parametrize("count", [0, 1, 40])
def test_a_variadic_input_takes_any_number(count):
    @op(inputs=[F, sbo.variadic(F, at_least=0)])
    def join(first, *rest):
        return np.concatenate([-first, *rest])

    session = load(join, model(node(inputs=["x"] * (1 + count))))
    assert run(session, [1, 2]) == [-1, -2] + [1, 2] * count


def test_a_variadic_output_gives_any_number():
    @op(outputs=[sbo.variadic(F)])
    def rows(x):
        return list(x)

    session = load(rows, model(node(outputs=list("abc")), outputs=list(map(tensor, "abc"))))
    x = np.arange(6, dtype=F).reshape(3, 2)
    np.testing.assert_array_equal(session.run(None, {"x": x}), x)


def test_one_name_serves_several_dtypes():
    @op(inputs=[F], outputs=[F])
    @op(inputs=[np.int32], outputs=[np.int32])
    def double(x):
        return x + x

    @op(inputs=[str], outputs=[str])
    def shout(x):
        return [text.upper() for text in x]

    options = options_with(double, shout)
    for dtype, x, y in [(F, 1.5, 3), (np.int32, 4, 8), (object, "a", "A")]:
        [result] = load(options, typed(dtype)).run(None, {"x": np.array([x], dtype)})
        assert result.dtype == dtype and result.tolist() == [y]
    with pytest.raises(Exception, match=r"tensor\(double\)"):
        load(options, typed(np.float64))


def test_attribute_types_come_from_annotations_or_defaults():
    def logged(function):
        return functools.wraps(function)(lambda *a, **k: function(*a, **k))

    @op()
    @logged
    def mix(x: "Unknown", *, a: "list[int]", b=0.5, c: int | None = None, d: np.ndarray):  # noqa: F821
        return np.array([*a, b, c or -1, *d], F)

    d = np.array([9])
    assert run(load(mix, model(node(a=[1, 2], d=d)))) == [1, 2, 0.5, -1, 9]
    assert run(load(mix, model(node(a=[1], b=2.0, c=3, d=d)))) == [1, 2, 3, 9]


def test_threads_are_inside_one_kernel_at_once():
    together = threading.Barrier(4, timeout=600)

    @op(copy=False)
    class Meet:
        def compute(self, ctx):
            x = ctx.input(0)
            y = ctx.output(0, x.shape)
            together.wait()
            np.negative(x, out=y)

    session = load(Meet)
    inputs = [[value] * (1 + value % 7) for value in range(400)]
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda x: run(session, x), inputs))
    assert results == [[-value for value in x] for x in inputs]


def test_the_runtimes_own_threads_can_compute():
    options = options_with(Scale)
    options.execution_mode = onnxruntime.ExecutionMode.ORT_PARALLEL
    options.intra_op_num_threads = options.inter_op_num_threads = 2
    session = load(options, model(node("Scale", factor=2.0)))
    results, done = [], threading.Event()

    def finished(outputs, data, error):
        results.append((outputs[0].tolist(), error))
        done.set()

    feed = {"x": np.array([4], F)}
    session.run_async(["y"], feed, finished, None)
    assert done.wait(600) and results == [([8], "")]
    assert run(session) == [2, 4, 6]


def test_compute_may_leave_its_views_in_garbage():
    @op(copy=False)
    def negate(x):
        cycle = [x]
        cycle.append(cycle)
        return -x

    assert run(load(negate)) == [-1, -2, -3]


def test_a_run_waits_for_another_thread_to_let_go_of_a_view(monkeypatch):
    held, may_end = [], threading.Event()
    worker = threading.Thread(target=lambda: (may_end.wait(), held.clear()))
    # The worker lets go exactly when the run begins to wait, so the machine's load has no say.
    monkeypatch.setattr(time, "sleep", lambda seconds: (may_end.set(), worker.join()))
    worker.start()
    try:
        assert run(load(op(copy=False)(lambda x: held.append(x) or -x))) == [-1, -2, -3]
        assert may_end.is_set()
    finally:
        may_end.set()


def test_compute_may_run_another_session():
    inner = load(Scale, model(node("Scale", factor=3.0)))
    assert run(load(op()(lambda x: inner.run(None, {"x": x})[0]))) == [3, 6, 9]


def test_an_operator_runs_inside_a_subgraph():
    branches = {
        name: helper.make_graph(
            [node("Scale", ["x"], [name], factor=factor)], name, [], [tensor(name)]
        )
        for name, factor in [("then_branch", 2.0), ("else_branch", 3.0)]
    }
    nodes = node("If", ["c"], ["a"], domain="", **branches), node("Scale", ["a"])
    session = load(Scale, model(*nodes, inputs=[tensor("x"), tensor("c", bool)]))
    for choice, expected in [(True, 2), (False, 3)]:
        assert session.run(None, {"x": np.ones(1, F), "c": np.array(choice)}) == [expected]


def test_sessions_have_their_own_operators_of_one_name():
    # Each SessionOptions is dropped, so that the next one gets the same native structs.
    sessions = []
    for value in range(5):
        options = options_with(op()(lambda x, *, add=float(value): x + F(add)))
        sessions.append(load(options)._sess)
        del options
    feed = {"x": np.zeros(1, F)}
    assert [session.run(["y"], feed, None)[0][0] for session in sessions] == [0, 1, 2, 3, 4]
    together = [load(op()(lambda x, *, add=float(value): x + F(add))) for value in range(5)]
    assert [run(session, 0) for session in together] == [0, 1, 2, 3, 4]


def test_operators_of_earlier_options_are_not_seen():
    options_with(Scale, shift)
    gc.collect()
    with pytest.raises(Exception, match="Shift.* is not a registered"):
        load(Scale, model(node("Shift", by=[1.0])))


def test_a_compiler_keeps_the_operators_of_options_that_were_dropped(tmp_path):
    compiler = onnxruntime.ModelCompiler(options_with(Scale), model(node("Scale", factor=2.0)))
    gc.collect()
    options_with(shift)
    compiler.compile_to_file(str(tmp_path / "compiled.onnx"))
    assert run(load(Scale, str(tmp_path / "compiled.onnx"))) == [2, 4, 6]


def test_register_adds_to_what_is_there():
    other = sbo.op("Scale", domain="other", inputs=[F], outputs=[F])(lambda x: -x)
    options = options_with(Scale)
    first = load(options, model(node("Scale", factor=2.0)))
    sbo.register(options, Scale, shift, other)
    serialized = model(node("Shift", ["x"], ["a"], by=[1.0]), node("Scale", ["a"], domain="other"))
    assert run(load(options, serialized)) == [-2, -3, -4]
    first.set_providers(["CPUExecutionProvider"])
    assert run(first) == [2, 4, 6]


def test_a_session_keeps_its_operator_alive_and_no_longer():
    instances = weakref.WeakSet()

    @op()
    class Temporary(Scale):
        def __init__(self, info):
            super().__init__(info)
            instances.add(self)

    session, class_ = load(Temporary), weakref.ref(Temporary)
    del Temporary
    gc.collect()
    assert run(session) == [1, 2, 3] and len(instances) == 1
    del session
    assert len(instances) == 0
    gc.collect()
    assert class_() is None
