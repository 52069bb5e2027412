"""What KernelInfo reads equals what the model was built with."""

import ml_dtypes
import numpy as np
import numpy.typing as npt
import pytest
from onnx import AttributeProto, helper
from ort_models import DOMAIN, RELEASE, F, inspect_info, model, node, parsed, seen, since, tensor

import structbind as sb
import structbind_onnxruntime as sbo
from structbind_onnxruntime._c_api import runtime

STRING_LISTS = RELEASE >= (1, 25)
ONE_OF_EACH = {
    float: 0.0,
    int: 0,
    str: "",
    list[float]: [0.5, -2.0],
    list[int]: [1, -(2**63)],
    list[str]: ["a", "", "größe"],
    np.ndarray: np.zeros(1, F),
}


def attribute(value, type_):
    return seen(lambda info: info.attribute("a", type_), model(node(a=value)))


@pytest.mark.parametrize(
    ("value", "type_"),
    [
        (-1.25, float),
        (2**63 - 1, int),
        (True, bool),
        (False, bool),
        ("", str),
        ("größe\0after", str),
        ("long" * 50_000, str),
        (b"\xff\0", bytes),
        ([0.5, -2.0], list[float]),
        (list(range(-5000, 5000)), list[int]),
        pytest.param(["a", "", "größe"], list[str], marks=since(25)),
    ],
    ids=lambda value: repr(value)[:20],
)
def test_an_attribute_reads_as_it_was_written(value, type_):
    read = attribute(value, type_)
    assert read == value and type(read) is type(value)


@pytest.mark.parametrize(
    ("kind", "type_"),
    [
        (AttributeProto.FLOATS, list[float]),
        (AttributeProto.INTS, list[int]),
        pytest.param(AttributeProto.STRINGS, list[str], marks=since(25)),
    ],
)
def test_an_empty_list_is_a_value(kind, type_):
    empty = helper.make_attribute("a", [], attr_type=kind)
    assert attribute(empty, type_) == []
    with pytest.raises(TypeError, match="read as int, but the model has an empty list"):
        attribute(empty, int)


@pytest.mark.parametrize(
    "value",
    [
        np.arange(6, dtype=np.float16).reshape(2, 3),
        np.array(7, np.int64),
        np.array([1.5, -2], ml_dtypes.bfloat16),
        np.array([True, False]),
        np.zeros((0, 2), F),
        np.array([["a\0b", "é"]], object),
    ],
    ids=lambda value: f"{value.dtype}{value.shape}",
)
def test_tensor_attributes_and_constant_inputs_are_copies(value):
    def look(info):
        tensors = [info.attribute("a", type_) for type_ in (np.ndarray, npt.NDArray[F])]
        return [info.constant_input(0), info.constant_input(1), *tensors]

    serialized = model(node(inputs=["x", "c"], a=value), constants={"c": value})
    variable, *arrays = seen(look, serialized, inputs=[F, value.dtype])
    assert variable is None
    for array in arrays:
        np.testing.assert_array_equal(array, value, strict=True)
        assert array.flags.writeable


def test_a_tensor_that_numpy_cannot_hold_is_refused():
    with pytest.raises(TypeError, match="no dtype for ONNX element type 17"):
        attribute(np.ones(2, ml_dtypes.float8_e4m3fn), np.ndarray)


def test_a_constant_of_an_outer_graph_is_right_or_refused():
    serialized = parsed("""g (float[2] x, bool c) => (float[2] y) <float[2] outer = {3, 4}> {
        y = If (c) <
            then_branch = a () => (float[2] p) <float[2] inner = {5, 6}> {
                p = test.Op(x, outer, inner) },
            else_branch = b () => (float[2] q) { q = Neg(x) }> }""")

    def look(info):
        return info.copy(), *map(info.constant_input, range(3))

    (later, variable, outer, inner), _session = inspect_info(look, serialized, inputs=[F] * 3)
    assert variable is None and later.constant_input(0) is None
    assert inner.tolist() == later.constant_input(2).tolist() == [5, 6]
    if outer is None:
        assert RELEASE < (1, 32)
    else:
        assert outer.tolist() == [3, 4]
        with pytest.raises(sb.ClosedError, match="only while the session loads"):
            later.copy().constant_input(1)


@pytest.mark.parametrize("stored", ONE_OF_EACH, ids=str)
def test_every_wrong_type_is_refused_even_with_a_default(stored):
    info, _session = inspect_info(sbo.KernelInfo.copy, model(node(a=ONE_OF_EACH[stored])))
    if stored == list[str] and not STRING_LISTS:
        pytest.skip("needs onnxruntime 1.25")
    spelt = {float: "float", int: "int", str: "str", np.ndarray: "numpy.ndarray"}
    for asked in ONE_OF_EACH.keys() - {stored} - (set() if STRING_LISTS else {list[str]}):
        with pytest.raises(TypeError) as caught:
            info.attribute("a", asked, default=None)
        assert str(caught.value) == (
            f"attribute 'a' was read as {spelt.get(asked, asked)}, "
            f"but the model has {spelt.get(stored, stored)}"
        )


@pytest.mark.parametrize("type_", ONE_OF_EACH, ids=str)
def test_a_missing_attribute_gives_the_default_or_names_the_node(type_):
    assert seen(lambda info: info.attribute("b", type_, default=None), model(node(a=1))) is None
    with pytest.raises(KeyError, match="node 'node of y' has no attribute 'b'"):
        seen(lambda info: info.attribute("b", type_))


def test_bad_arguments_to_attribute_are_refused():
    info, _session = inspect_info(sbo.KernelInfo.copy, model(node(a=2)))
    for type_ in (list, dict, "float", list[bool], None, np.zeros(2)):
        with pytest.raises(TypeError, match="is read as one of float, int"):
            info.attribute("a", type_)
    with pytest.raises(TypeError, match="name is a str"):
        info.attribute(None, int)
    with pytest.raises(ValueError, match="NUL"):
        info.attribute("a\0b", int)
    with pytest.raises(ValueError, match="0 or 1; got 2"):
        info.attribute("a", bool)


def test_inputs_and_outputs_have_names_types_and_shapes():
    serialized = model(
        node(inputs=["x", "", "text"], outputs=["y", ""]),
        inputs=[tensor("x", F, ["batch", 3, None]), tensor("text", str, [0])],
        outputs=[tensor("y", np.int64, [5])],
    )
    ports = {"inputs": [F, sbo.optional(F), str], "outputs": [np.int64, sbo.optional(F)]}
    info, _session = inspect_info(sbo.KernelInfo.copy, serialized, **ports)
    assert (info.node_name, info.input_count, info.output_count) == ("node of y", 3, 2)
    assert [(info.input_name(i), info.input_type(i), info.input_shape(i)) for i in range(3)] == [
        ("x", F, ("batch", 3, None)),
        ("", None, None),
        ("text", object, (0,)),
    ]
    assert [(info.output_name(i), info.output_type(i), info.output_shape(i)) for i in (0, 1)] == [
        ("y", np.int64, (5,)),
        ("", None, None),
    ]
    assert info.constant_input(1) is None
    for method in (info.input_name, info.input_shape, info.output_type, info.constant_input):
        for index in (-1, 3, 2**70):
            with pytest.raises(IndexError, match=f"there is no (in|out)put {index}"):
                method(index)
        with pytest.raises(TypeError):
            method(0.0)


@since(24)
def test_a_scalar_differs_from_an_unknown_rank():
    serialized = model(inputs=[tensor("x", F, [])], outputs=[tensor("y", F, None)])
    assert seen(lambda info: (info.input_shape(0), info.output_shape(0)), serialized) == ((), None)


@since(24)
def test_the_operator_and_the_config_entries():
    def look(info):
        return info.operator_type, info.operator_domain, info.operator_version, info.config_entries

    *operator, entries = seen(look, prepare=lambda o: o.add_session_config_entry("mine.k", "é"))
    assert operator == ["Op", DOMAIN, 1]
    assert entries["mine.k"] == "é"


@pytest.mark.parametrize(
    ("minor", "look"),
    [
        (24, lambda info: info.operator_type),
        (24, lambda info: info.operator_domain),
        (24, lambda info: info.operator_version),
        (24, lambda info: info.config_entries),
        (24, lambda info: info.input_shape(0)),
        (25, lambda info: info.attribute("a", list[str])),
    ],
)
def test_a_feature_that_is_too_new_names_its_version(minor, look, monkeypatch):
    # On onnxruntime 1.23 itself this changes nothing.
    runtime.api()
    monkeypatch.setattr(runtime, "_version", "1.23.0")
    with pytest.raises(sbo.RuntimeVersionError, match=f"needs onnxruntime 1.{minor} or later"):
        seen(look, model(node(a=["text"])))


def test_the_logger_writes_to_the_sessions_log_at_its_level(capfd):
    def prepare(options):
        options.log_severity_level = 2
        options.logid = "my-session"

    logger, _session = inspect_info(lambda info: info.logger, prepare=prepare)
    logger.info("unheard")
    logger.warning("%d%% of %s", 50, "a\0b %s")
    log = capfd.readouterr().err
    assert "unheard" not in log
    assert "[W:onnxruntime:my-session, test_kernel_info_reading.py:" in log
    assert r"50% of a\x00b %s" in log
