"""`shapes=`: what the runtime learns, and that an unknown size stays unknown."""

import numpy as np
import onnx
import pytest
from ort_models import F, Fail, load, op, options_with, parsed, run, since

import structbind_onnxruntime as sbo

MAYBE = sbo.optional(F)


def inferred(shapes, given="batch, 3", attributes=""):
    """The shape that the runtime reports, with None for a name that the model does not have."""
    operator = op(shapes=shapes)(lambda x: x)
    graph = f"g (float[{given}] x) => (float[] y) {{ y = test.Op {attributes} (x) }}"
    shape = load(operator, parsed(graph)).get_outputs()[0].shape
    return [None if str(size).startswith("unknown_") else size for size in shape]


@pytest.mark.parametrize(
    ("shapes", "given", "expected"),
    [
        (lambda x: (x[0], 2 * x[1]), "batch, 3", ["batch", 6]),
        (lambda x: [np.int64(0), *x], "batch, 3", [0, "batch", 3]),
        (lambda x: (x[::-1],), "batch, 3", [3, "batch"]),
        (lambda x: (x[0] + "_half", None, -1), "batch, 3", ["batch_half", None, None]),
        (lambda x: (x[0], 2 * x[1], x[1] // 2, x[0] + x[1]), "a, b", ["a", None, None, None]),
        (lambda x: (x[0], x[1] + 1, 5), "batch, ?", ["batch", None, 5]),
        (lambda x: (int(x[1] is None),), "batch, ?", [1]),
        (lambda x: (max(x),), "a, b", []),
        (lambda x: (x[0], 4), "", []),
        (lambda x: (4,), "", [4]),
        (lambda x: None, "batch, 3", []),
    ],
)
def test_the_runtime_learns_what_is_known_and_no_more(shapes, given, expected):
    assert inferred(shapes, given) == expected


def test_an_unknown_rank_is_not_taken_for_a_scalar():
    graph = "g (float[] x) => (int64[n] y) { a = test.Op(x) y = Shape(a) }"
    assert run(load(op(shapes=lambda x: x)(lambda x: x), parsed(graph)), [[1, 2, 3]]) == [1, 3]


def test_unknown_sizes_are_neither_minus_one_nor_equal_to_each_other():
    operator = op(shapes=lambda x: (None, None))(lambda x, *, times=1: np.tile(x, times))
    graph = """g (float[?, ?] x) => (int64[2] first, int64[2] second) {
        a = test.Op <times = 2> (x)
        b = test.Op <times = 3> (x)
        p = Neg(a)
        first = Shape(p)
        q = Neg(b)
        second = Shape(q) }"""
    results = load(operator, parsed(graph)).run(None, {"x": np.ones((2, 5), F)})
    assert [result.tolist() for result in results] == [[2, 10], [2, 15]]


def test_the_nodes_after_an_operator_are_fused_only_with_shapes(tmp_path):
    graph = """g (float[n, 2] x) => (float[n, 2] y)
        <float[2, 2] w = {1, 2, 3, 4}, float[2] b = {5, 6}> {
        a = test.Op(x)
        m = MatMul(a, w)
        y = Add(m, b) }"""
    for shapes, expected in [(None, ["Op", "MatMul", "Add"]), (lambda x: x, ["Op", "Gemm"])]:
        options = options_with(op(shapes=shapes)(lambda x: -x))
        options.optimized_model_filepath = str(tmp_path / "optimised.onnx")
        assert run(load(options, parsed(graph)), [[1, 1]]) == [[1, 0]]
        nodes = onnx.load(options.optimized_model_filepath).graph.node
        assert [node.op_type for node in nodes] == expected


def test_attributes_come_by_keyword_in_the_models_types():
    seen = []

    def shapes(x, *, a, b, c, d, e, f, g, h, absent=7):
        seen.append([a, b, c, d, e, f, g.tolist(), h, absent])

    text = 'a = 0, b = 2.5, c = "é", d = [1, -2], e = [1.5], f = ["x", ""], g = int8[1] {4}, h = ""'
    inferred(shapes, attributes=f"<{text}>")
    assert seen[0] == [0, 2.5, "é", [1, -2], [1.5], ["x", ""], [4], "", 7]


def test_an_attribute_has_the_operators_default():
    operator = op(shapes=lambda x, *, times: (x[0] * times,))(lambda x, *, times=4: x)
    session = load(operator, parsed("g (float[3] x) => (float[] y) { y = test.Op(x) }"))
    assert session.get_outputs()[0].shape == [12]


@pytest.mark.parametrize(
    ("outputs", "names"),
    [([F, F, F], "abc"), ([F, MAYBE, MAYBE], "ab"), ([MAYBE] * 3, "a"), ([sbo.variadic(F)], "ab")],
)
def test_each_output_that_the_node_lists_gets_its_shape(outputs, names):
    operator = op(outputs=outputs, shapes=lambda x: ((1,), (2,), (3,)))(lambda x: x)
    results = ", ".join(f"float[] {name}" for name in names)
    graph = f"g (float[3] x) => ({results}) {{ {', '.join(names)} = test.Op(x) }}"
    shapes = [output.shape for output in load(operator, parsed(graph)).get_outputs()]
    assert shapes == [[1], [2], [3]][: len(names)]


def test_a_node_with_fewer_outputs_in_a_subgraph_does_not_crash_the_runtime():
    operator = op(outputs=[F, MAYBE], shapes=lambda x: (x, x))(lambda x: (-x, x))
    graph = """g (float[3] x) => (float[3] y) <bool c = {1}> {
        a, b = test.Op(x)
        y = If (c) <then_branch = t () => (float[3] p) { p = test.Op(b) },
                    else_branch = e () => (float[3] q) { q = Neg(a) }> }"""
    assert run(load(operator, parsed(graph))) == [-1, -2, -3]


def load_with_an_omitted_input(seen):
    def shapes(x, scale=(1,), bias=None):
        seen.append((x, scale, bias))

    operator = op(inputs=[F, MAYBE, MAYBE], shapes=shapes)(lambda x, scale, bias: x + bias)
    return load(operator, parsed('g (float[n] x) => (float[] y) { y = test.Op(x, "", x) }'))


def test_an_omitted_input_loads_on_every_runtime():
    assert run(load_with_an_omitted_input([])) == [2, 4, 6]


@since(24)
def test_an_omitted_input_has_its_parameters_default():
    load_with_an_omitted_input(seen := [])
    assert seen[0] == (("n",), (1,), ("n",))


def test_each_implementation_has_its_own_shapes():
    floats = op(shapes=lambda x: (1,))(lambda x: x)
    others = op(inputs=[sbo.ANY], outputs=[sbo.ANY], shapes=lambda x: (2,))(lambda x: x)
    plain = op(inputs=[bool], outputs=[bool])(lambda x: x)
    options = options_with(plain, floats, others)
    for dtype, expected in [("float", [1]), ("int8", [2]), ("bool", [])]:
        graph = f"g ({dtype}[3] x) => ({dtype}[] y) {{ y = test.Op(x) }}"
        [output] = load(options, parsed(graph)).get_outputs()
        assert (output.type, output.shape) == (f"tensor({dtype})", expected)


@pytest.mark.parametrize(
    ("shapes", "text"),
    [
        (lambda x: x[5], r"(?s)test.Op: IndexError.*Traceback.*<lambda>"),
        (lambda x: x + 1, "TypeError: can only concatenate"),
        (lambda x: 3, "must give a tuple"),
        (lambda x: (x[0] / 2,), "a dimension is an int, a symbol's name or None; got 1.0"),
        (lambda x: (-2,), "a size is from 0"),
        (lambda x: (2**63,), "a size is from 0"),
        (lambda x, *, axis: x, "no attribute 'axis'"),
    ],
)
def test_a_mistake_in_shapes_fails_the_load_and_no_later_one(shapes, text):
    with pytest.raises(Fail, match=text):
        inferred(shapes, "2, 3")
    assert inferred(lambda x: x) == ["batch", 3]


def test_the_count_of_shapes_is_checked():
    operator = op(outputs=[F, F], shapes=lambda x: (x,))(lambda x: (x, x))
    with pytest.raises(Fail, match="must give 2 shapes; got 1"):
        load(operator, parsed("g (float[3] x) => (float[] y) { y, z = test.Op(x) }"))
