"""Where an operator can live: opsets, other people's domains, and functions of a model."""

import random
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnx.inliner
import onnxruntime
import pytest
from ort_models import F, Fail, load, op, options_with, parsed, run

import structbind_onnxruntime as sbo
from structbind_onnxruntime._run.models import Model

ONE_NODE = "g (float[n] x) => (float[n] y) { y = test.Op(x) }"


def adding(number, versions):
    return op(versions=versions)(lambda x: x + number)


@pytest.mark.parametrize("order", [1, -1])
def test_the_models_opset_picks_the_implementation(order, tmp_path):
    options = options_with(
        *[adding(10, (1, 1)), adding(20, (2, 4)), adding(30, (7, None))][::order]
    )
    for opset, expected in [(7, 30), (1, 10), (4, 20), (2, 20), (1000, 30)]:
        (tmp_path / "größe.onnx").write_bytes(parsed(ONE_NODE, opset))
        for source in (parsed(ONE_NODE, opset), tmp_path / "größe.onnx"):
            assert run(load(options, source), [0]) == [expected]
    with pytest.raises(Fail, match="No implementation of test.Op .* opset 5"):
        load(options, parsed(ONE_NODE, 5))


def test_threads_load_models_of_different_opsets_from_one_options():
    options = options_with(*(adding(opset, (opset, opset)) for opset in (1, 2, 3)))
    opsets = [1, 2, 3] * 10
    with ThreadPoolExecutor(3) as pool:
        sessions = list(pool.map(lambda opset: load(options, parsed(ONE_NODE, opset)), opsets))
    sessions[0].set_providers(["CPUExecutionProvider"])
    assert [run(session, [0])[0] for session in sessions] == opsets


def test_a_later_opset_may_have_other_inputs_and_more_dtypes():
    old = op(versions=(1, 1))(lambda x: x)
    new = op(inputs=[F, F], versions=(2, None))(lambda x, y: x * y)
    newer = op(inputs=[bool, bool], outputs=[bool], versions=(3, None))(np.logical_xor)
    options = options_with(old, new)
    sbo.register(options, newer)
    assert run(load(options, parsed(ONE_NODE))) == [1, 2, 3]
    two = "g (%s[n] x) => (%s[n] y) { y = test.Op(x, x) }"
    for opset in (2, 3):
        assert run(load(options, parsed(two % ("float", "float"), opset))) == [1, 4, 9]
    session = load(options, parsed(two % ("bool", "bool"), 3))
    assert session.run(None, {"x": np.array([True])}) == [False]
    with pytest.raises(Exception, match=r"tensor\(bool\)"):
        load(options, parsed(two % ("bool", "bool"), 2))


def test_a_load_whose_opsets_were_not_read_gets_no_version_rather_than_a_wrong_one():
    options = options_with(adding(10, (1, 1)), adding(20, (2, None)))
    load(options, parsed(ONE_NODE, 1))
    native = onnxruntime.capi._pybind_state.InferenceSession
    with pytest.raises(Fail, match="is not a registered"):
        native(options, parsed(ONE_NODE, 2), False, False)


def test_opsets_that_overlap_are_refused():
    with pytest.raises(ValueError, match="registered twice"):
        options_with(adding(1, (1, 2)), adding(2, (2, None)))


def test_a_compiler_sees_the_implementation_for_its_model():
    options = options_with(op(inputs=[F, F], versions=(1, 1))(np.add), adding(2, (2, None)))
    compiler = onnxruntime.ModelCompiler(options, parsed(ONE_NODE, 2))
    load(options, parsed(ONE_NODE.replace("(x) }", "(x, x) }")))
    assert run(load(options, compiler.compile_to_bytes())) == [3, 4, 5]


def test_versions_refuse_the_ort_format_which_works_without_them(tmp_path):
    options = options_with(adding(1, None))
    options.optimized_model_filepath = str(tmp_path / "model.ort")
    load(options, parsed(ONE_NODE))
    assert run(load(adding(1, None), tmp_path / "model.ort")) == [2, 3, 4]
    with pytest.raises(Fail, match="not read from the .ort format"):
        load(adding(1, (1, 1)), tmp_path / "model.ort")


def test_a_missing_or_damaged_model_is_left_to_the_runtime(tmp_path):
    for source, text in [(tmp_path / "none.onnx", "NO_SUCHFILE"), (b"\xff" * 99, "PROTOBUF")]:
        with pytest.raises(Exception, match=text):
            load(adding(1, (1, 1)), source)
    whole, chance = parsed(ONE_NODE.replace("Op(", "Op <by = 1> ("), 300), random.Random(0)
    intact = Model(whole)
    assert intact.opsets == {"": 18, "test": 300} and intact.fewest_outputs == {("test", "Op"): 1}
    assert intact.attributes == {("test", "Op"): {"by"}}
    for _ in range(2000):
        damaged = bytearray(whole[: chance.randrange(1, 2 * len(whole))])
        damaged[chance.randrange(len(damaged))] = chance.randrange(256)
        read = Model(bytes(damaged))
        assert all(type(n) is int for n in (*read.opsets.values(), *read.fewest_outputs.values()))


@pytest.mark.parametrize("domain", ["", "ai.onnx"])
def test_the_default_domain_keeps_its_built_in_operators_at_their_opset(domain):
    # Before opset 13, Softmax would take both of the last axes and give 0.25.
    graph = "g (float[1, 2, 2] x) => (float[1, 2, 2] y) { a = Softmax(x) y = Op(a) }"
    old = op(domain=domain, versions=(1, 17))(lambda x: x)
    new = op(domain=domain, versions=(18, None))(lambda x: x * 4)
    assert run(load([old, new], parsed(graph)), np.ones((1, 2, 2))) == [[[2, 2], [2, 2]]]


def test_com_microsoft_keeps_its_own_operators():
    graph = "g (float[n] x) => (float[n] y) { a = com.microsoft.Gelu(x) y = com.microsoft.Op(a) }"
    operator = op(domain="com.microsoft")(lambda x: x + 1)
    assert run(load(operator, parsed(graph, domains=["com.microsoft"])), [0, 20]) == [1, 21]


CONTRIB = "ai.onnx.contrib"
BESIDE_EXTENSIONS = """g (string[1] x) => (string[1] y) {
    a = ai.onnx.contrib.StringUpper(x)
    y = ai.onnx.contrib.Op(a) }"""


def appending(text):
    return op(inputs=[str], outputs=[str], domain=CONTRIB)(lambda x: x + text)


def test_contrib_works_without_the_extensions():
    graph = "g (string[1] x) => (string[1] y) { y = ai.onnx.contrib.Op(x) }"
    session = load(appending("!"), parsed(graph, domains=[CONTRIB]))
    assert session.run(None, {"x": np.array(["a"], object)}) == ["a!"]


@pytest.mark.optional
def test_contrib_is_shared_with_the_extensions_in_either_order():
    library = pytest.importorskip("onnxruntime_extensions").get_library_path()
    before, after = options_with(), options_with(appending("?"))
    before.register_custom_ops_library(library)
    after.register_custom_ops_library(library)
    sbo.register(before, appending("!"))
    for options, expected in [(before, "A!"), (after, "A?"), (before, "A!")]:
        session = load(options, parsed(BESIDE_EXTENSIONS, domains=[CONTRIB]))
        assert session.run(None, {"x": np.array(["a"], object)}) == [expected]


@pytest.mark.optional
def test_another_domain_that_a_library_has_is_refused_with_the_remedy():
    options = options_with(op(domain="com.microsoft.extensions")(lambda x: x))
    library = pytest.importorskip("onnxruntime_extensions").get_library_path()
    options.register_custom_ops_library(library)
    with pytest.raises(Fail, match="'com.microsoft.extensions'; move them to a domain"):
        load(options)


IN_A_FUNCTION = """g (float[n] x) => (float[n] y) %s { a = local.F(x) y = Neg(a) }
    <domain: "local", opset_import: ["" : 18, "test" : 1]> F (p) => (q) { q = test.Op(p) }"""


def test_an_operator_in_a_function_fails_with_two_remedies_that_work():
    options = options_with(adding(1, None))
    bare, stated = (
        parsed(IN_A_FUNCTION % i, domains=["test", "local"]) for i in ("", "<float[n] a>")
    )
    with pytest.raises(Fail, match="(?s)model-local function.*value_info.*inline_local_functions"):
        load(options, bare)
    inlined = onnx.inliner.inline_local_functions(onnx.load_from_string(bare))
    for serialized in (stated, inlined.SerializeToString()):
        assert run(load(options, serialized)) == [-2, -3, -4]
