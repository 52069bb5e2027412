"""Operators work in a session that comes from a ModelPackage, and refuse an unknown way in."""

import gc
import json
import weakref

import onnxruntime
import pytest
from ort_models import op, options_with, parsed, run

ONE_NODE = "g (float[n] x) => (float[n] y) { y = test.Op %s (x) }"


@pytest.fixture
def unpack(tmp_path):
    if not hasattr(onnxruntime, "ModelPackageContext"):
        pytest.skip("this onnxruntime has no model packages")

    def session_of(options, attributes="", opset=1):
        (tmp_path / "cpu").mkdir(exist_ok=True)
        (tmp_path / "cpu/chosen.onnx").write_bytes(parsed(ONE_NODE % attributes, opset))
        (tmp_path / "cpu/another.onnx").write_bytes(parsed(ONE_NODE % "", 9))
        variant = {
            "variant_directory": "cpu",
            "ep": "CPUExecutionProvider",
            "executor_info": {"ort": {"model_file": "chosen.onnx"}},
        }
        manifest = {"schema_version": "1.0", "components": {"main": {"variants": {"v": variant}}}}
        (tmp_path / "manifest.json").write_text(json.dumps(manifest))
        package = onnxruntime.ModelPackageContext(str(tmp_path))
        component = package.select_component("main", onnxruntime.ModelPackageOptions(options))
        return component.create_session(options)

    return session_of


def test_the_opset_and_the_attributes_are_those_of_the_chosen_model(unpack):
    options = options_with(op(versions=(1, 1))(lambda x: x), op(versions=(2, 2))(lambda x: -x))
    assert run(unpack(options, opset=2)) == [-1, -2, -3]
    with pytest.raises(Exception, match="has the attribute 'by'"):
        unpack(options, "<by = 1>")


def test_the_session_keeps_its_operator_and_is_collected_with_it(unpack):
    class Model:
        def __init__(self):
            self.factor = 2
            self.session = unpack(options_with(op()(lambda x: x * self.factor)))

    session = Model().session
    gc.collect()
    assert run(session) == [2, 4, 6]
    reference = weakref.ref(session)
    del session
    gc.collect()
    assert reference() is None


def test_an_interrupt_while_it_loads_arrives_as_itself(unpack):
    def stop(x):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        unpack(options_with(op(shapes=stop)(lambda x: x)))


def test_a_session_that_is_made_in_another_way_says_so():
    options = options_with(op()(lambda x: x))
    native = onnxruntime.capi._pybind_state.InferenceSession
    session = native(options, parsed(ONE_NODE % ""), False, False)
    with pytest.raises(Exception, match="loaded by onnxruntime.InferenceSession.*another way"):
        session.initialize_session(["CPUExecutionProvider"], [{}], set())
