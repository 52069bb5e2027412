"""Which implementation a node gets: `ANY`, bfloat16, float16 and the outputs' dtypes."""

import ml_dtypes
import numpy as np
import pytest
from ort_models import F, load, model, node, op, options_with, parsed, run, tensor

import structbind_onnxruntime as sbo

ANY, HALF = sbo.ANY, np.float16


def through(operators, x, result=None):
    serialized = model(inputs=[tensor("x", x.dtype)], outputs=[tensor("y", result or x.dtype)])
    return load(operators, serialized).run(None, {"x": x})[0]


@pytest.mark.parametrize("dtype", ["bool", "uint8", "int16", "uint64", HALF, F, "float64", object])
def test_any_takes_every_dtype_and_gives_the_same(dtype):
    x = np.array(["a", ""] if dtype is object else [1, 0], dtype)
    y = through(op(inputs=[ANY], outputs=[ANY])(lambda x: x[::-1]), x)
    np.testing.assert_array_equal(y, x[::-1], strict=True)


@pytest.mark.parametrize("first", [ANY, np.int16])
def test_an_any_output_follows_the_first_input_and_not_the_last(first):
    take = op(inputs=[first, ANY], outputs=[ANY, ANY])(lambda x, index: (x[index], x))
    graph = "g (int16[3] x, uint8[1] i) => (int16[1] y) { a, b = test.Op(x, i) y = Identity(a) }"
    feed = {"x": np.array([5, 6, 7], np.int16), "i": np.array([2], np.uint8)}
    assert load(take, parsed(graph)).run(None, feed)[0].tolist() == [7]


@pytest.mark.parametrize("dtype", [np.uint8, np.int32, HALF, F])
def test_arithmetic_on_a_scalar_keeps_its_dtype_with_every_numpy(dtype):
    y = through(op(inputs=[ANY], outputs=[ANY])(lambda x: x * 2 + 1), np.array(3, dtype))
    np.testing.assert_array_equal(y, np.array(7, dtype), strict=True)


@pytest.mark.parametrize("result", [np.int64(256), np.float64(1), np.ones(1, np.int64)], ids=repr)
def test_a_result_that_would_lose_something_is_refused_with_every_numpy(result):
    with pytest.raises(Exception, match="declared as uint8"):
        through(op(inputs=[ANY], outputs=[ANY])(lambda x: result), np.array(3, np.uint8))


def test_any_may_be_optional_or_variadic():
    join = op(inputs=[sbo.variadic(ANY)], outputs=[sbo.variadic(ANY)])(lambda *x: [sum(x), x[0]])
    graph = "g (int8[1] x) => (int8[1] y) { y, z = test.Op(x, x, x) }"
    assert load(join, parsed(graph)).run(None, {"x": np.array([2], np.int8)}) == [6]
    assert run(load(op(inputs=[F, sbo.optional(ANY)])(lambda x, y=1: x + y))) == [2, 3, 4]


@pytest.mark.parametrize(
    ("inputs", "output", "type_"),
    [
        ([sbo.variadic(ANY)], F, "float"),
        ([sbo.variadic(ANY, at_least=0)], F, "float"),
        ([sbo.variadic(ANY, at_least=3)], ANY, "float"),
        ([F, sbo.variadic(ANY)], ANY, "float"),
        ([ANY, sbo.variadic(ANY)], ANY, "float"),
        ([sbo.variadic(ANY)], np.int8, "int8"),
    ],
)
def test_variadic_inputs_of_any_may_have_mixed_dtypes(inputs, output, type_):
    dtypes = []

    @op(inputs=inputs, outputs=[output], shapes=lambda first=None, *rest: first)
    def total(*parts):
        dtypes.extend(part.dtype for part in parts)
        return sum(part.astype(F if output is ANY else output) for part in parts)

    graph = f"""g (float[1] x, string[1] s, int64[1] k) => ({type_}[1] y) {{
        a = test.Op(x, s, k) y = Neg(a) }}"""
    feed = {"x": np.ones(1, F), "s": np.array(["2"], object), "k": np.array([4], np.int64)}
    assert load(total, parsed(graph)).run(None, feed) == [-7]
    assert dtypes == [F, object, np.int64]


def test_the_first_tensor_picks_between_variadic_inputs_of_a_named_dtype_and_of_any():
    named = op(inputs=[sbo.variadic(F)])(lambda *x: -x[0])
    general = op(inputs=[sbo.variadic(ANY)], outputs=[ANY])(lambda *x: x[0])
    graph = "g (float[1] x, int64[1] k) => (%s[1] y) { y = test.Op(%s) }"
    feed = {"x": np.ones(1, F), "k": np.ones(1, np.int64)}
    for case, expected in [(("float", "x"), -1), (("float", "x, x"), -1), (("int64", "k, x"), 1)]:
        assert load([general, named], parsed(graph % case)).run(None, feed) == [expected]
    for operators in (named, [general, named]):
        with pytest.raises(Exception, match="int64|Could not find an implementation"):
            load(operators, parsed(graph % ("float", "x, k")))


def test_a_named_dtype_goes_before_any_in_either_order():
    general, special = op(inputs=[ANY], outputs=[ANY])(lambda x: x), op()(lambda x: -x)
    for operators in ([general, special], [special, general]):
        assert through(operators, np.ones(1, F)) == -1
        assert through(operators, np.ones(1, np.int8)) == 1


@pytest.mark.parametrize(
    ("first", "second", "text"),
    [
        (([F, ANY], [F]), ([F, F], [F]), "fit the same input dtypes"),
        (([F, ANY], [F]), ([F, ANY], [bool]), "ANY only in the first input"),
        (([ANY], [ANY]), ([ANY], [ANY]), "registered twice"),
        (([F], [ANY]), ([F], [F]), "registered twice"),
    ],
)
def test_declarations_that_cannot_be_told_apart_are_refused(first, second, text):
    with pytest.raises(ValueError, match=text):
        options_with(*(op("Op", *ports)(lambda *x: x[0]) for ports in (first, second)))


@pytest.mark.parametrize("declared", [ml_dtypes.bfloat16, "bfloat16", ANY])
@pytest.mark.parametrize("copy", [False, True])
def test_bfloat16_goes_in_and_out(declared, copy):
    seen = []
    operator = op(inputs=[declared], outputs=[declared], copy=copy)
    graph = """g (float[n] x) => (float[n] y) {
        a = Cast <to = 16> (x)
        b = test.Op(a)
        y = Cast <to = 1> (b) }"""
    session = load(operator(lambda x: seen.append(x.dtype) or x + x), parsed(graph))
    assert run(session, [1.5, 257, 2.0**100]) == [3, 512, 2.0**101]
    assert seen == [ml_dtypes.bfloat16]


def test_without_ml_dtypes_only_bfloat16_is_missing(run_with_models):
    printed = run_with_models("""
        import sys
        from ort_models import *
        sys.modules["ml_dtypes"] = None
        print(run(load(op(inputs=[sbo.ANY], outputs=[sbo.ANY])(lambda x: x))))
        try:
            sbo.optional("bfloat16")
        except ModuleNotFoundError as error:
            print(error)
    """)
    assert "[1.0, 2.0, 3.0]" in printed and "pip install ml_dtypes" in printed


# The runtime computes both Sqrt nodes in float32, and would rather not cast in between.
BETWEEN_WIDENED_NODES = """g (float16[2] x) => (float16[2] y) <float16[2] w = {15360, 15360}> {
    a = Sqrt(x)
    b = test.Op(a, w)
    y = Sqrt(b) }"""


@pytest.mark.parametrize("order", [1, -1])
def test_a_float16_node_gets_the_float16_implementation(order):
    half = op(inputs=[HALF, HALF], outputs=[HALF])(lambda x, w: x * x * w)
    single = op(inputs=[F, F])(lambda x, w: x * 100)
    session = load([half, single][::order], parsed(BETWEEN_WIDENED_NODES))
    assert session.run(None, {"x": np.array([4, 9], HALF)})[0].tolist() == [2, 3]


def test_a_float16_node_is_float16_in_its_info_and_its_context():
    seen = []

    @op(inputs=[ANY, ANY], outputs=[ANY])
    class Square:
        def __init__(self, info):
            info = info.copy()
            assert (info.input_name(0), info.output_name(0)) == ("a", "b")
            seen.extend([info.input_type(0), info.output_type(0), info.constant_input(1).dtype])

        def compute(self, ctx):
            x, y = ctx.input(0), ctx.output(0, 2)
            seen.extend([x.dtype, ctx.input(1).dtype, y.dtype])
            np.square(x, out=y)

    session = load(Square, parsed(BETWEEN_WIDENED_NODES))
    assert session.run(None, {"x": np.array([4, 9], HALF)})[0].tolist() == [2, 3]
    assert seen == [HALF] * 6


def test_a_float32_node_after_a_widened_one_stays_float32():
    half, single = op(inputs=[HALF], outputs=[HALF])(lambda x: x), op()(lambda x: -x)
    graph = "g (float16[1] x) => (float[1] y) { a = Sqrt(x) b = Cast <to = 1> (a) y = test.Op(b) }"
    assert load([half, single], parsed(graph)).run(None, {"x": np.array([4], HALF)}) == [-2]


def converters():
    whole = op(outputs=[np.int64, bool], shapes=lambda x: (x, x))(lambda x: (x.astype("q"), x > 0))
    wide = op(outputs=[np.float64, bool], shapes=lambda x: (x, x))(lambda x: (x.astype("d"), x > 0))
    return [whole, wide]


@pytest.mark.parametrize(("name", "expected"), [("int64", [-1]), ("double", [-1.5])])
def test_the_type_that_the_model_states_picks_among_output_dtypes(name, expected):
    graph = f"g (float[1] x) => ({name}[] y) <{name}[] a> {{ a, b = test.Op(x) y = Neg(a) }}"
    session = load(converters(), parsed(graph))
    assert run(session, [1.5]) == expected and session.get_outputs()[0].shape == [1]


@pytest.mark.parametrize(
    ("graph", "text"),
    [
        ("(int64[1] y) { a, b = test.Op(x) y = Neg(a) }", "State that value's type"),
        ("(int8[1] y) { y, b = test.Op(x) }", r"takes \(float32\) and gives \(int8, bool\)"),
    ],
)
def test_an_output_dtype_that_is_not_stated_or_not_served_is_refused(graph, text):
    with pytest.raises(Exception, match=text):
        load(converters(), parsed(f"g (float[1] x) => {graph}"))


def test_a_later_input_may_decide_the_outputs_dtype():
    operators = [op(inputs=[F, d], outputs=[d])(lambda x, like: like) for d in (np.int8, str)]
    nodes = node(inputs=["x", "like"], outputs=["a"]), node("Identity", ["a"], domain="")
    serialized = model(*nodes, outputs=[tensor("y", np.int8)], constants={"like": np.ones(1, "b")})
    assert run(load(operators, serialized)) == [1]
