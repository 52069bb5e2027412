"""Real models, built with the onnx package and loaded by the real runtime."""

import contextlib

import numpy as np
import onnx.parser
import onnxruntime
import pytest
from onnx import helper, numpy_helper

import structbind_onnxruntime as sbo

DOMAIN = "test"
RELEASE = tuple(int(part) for part in onnxruntime.__version__.split(".")[:2])
F = np.float32
Fail = onnxruntime.capi.onnxruntime_pybind11_state.Fail


def since(minor):
    return pytest.mark.skipif((1, minor) > RELEASE, reason=f"needs onnxruntime 1.{minor}")


def op(name="Op", inputs=(F,), outputs=(F,), domain=DOMAIN, **options):
    return sbo.op(name, domain=domain, inputs=inputs, outputs=outputs, **options)


def parsed(text, opset=1, domains=(DOMAIN,)):
    """A model from ONNX's text form, without its header."""
    imports = "".join(f', "{domain}" : {opset}' for domain in domains)
    header = f'<ir_version: 9, opset_import: ["" : 18{imports}]>'
    return onnx.parser.parse_model(header + text).SerializeToString()


def tensor(name, dtype=F, shape=None):
    code = helper.np_dtype_to_tensor_dtype(np.dtype(object if dtype is str else dtype))
    return helper.make_tensor_value_info(name, code, shape)


def node(name="Op", inputs=("x",), outputs=("y",), domain=DOMAIN, **attributes):
    """An attribute may be a plain value, an array or a ready AttributeProto."""
    made = helper.make_node(name, inputs, outputs, name=f"node of {outputs[0]}", domain=domain)
    for key, value in attributes.items():
        if isinstance(value, np.ndarray):
            value = numpy_helper.from_array(value)
        made.attribute.append(
            value if hasattr(value, "ints") else helper.make_attribute(key, value)
        )
    return made


def model(*nodes, inputs=None, outputs=None, constants=None):
    """By default x and y are float32 of unknown rank."""
    nodes = nodes or [node()]
    graph = helper.make_graph(
        nodes,
        "graph",
        [tensor("x")] if inputs is None else inputs,
        [tensor("y")] if outputs is None else outputs,
        [numpy_helper.from_array(value, name) for name, value in (constants or {}).items()],
    )
    domains = {each.domain for each in nodes} - {""}
    opsets = [helper.make_opsetid("", 18), *(helper.make_opsetid(name, 1) for name in domains)]
    return helper.make_model(graph, ir_version=9, opset_imports=opsets).SerializeToString()


def options_with(*operators):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    sbo.register(options, *operators)
    return options


def load(operators, serialized=None):
    """`operators` is one operator, a list of them, or a SessionOptions."""
    if not isinstance(operators, onnxruntime.SessionOptions):
        operators = options_with(*(operators if isinstance(operators, list) else [operators]))
    return onnxruntime.InferenceSession(
        serialized or model(), operators, providers=["CPUExecutionProvider"]
    )


def run(session, x=(1, 2, 3)):
    [y] = session.run(None, {"x": np.asarray(x, F)})
    return y.tolist()


def inspect_info(look, serialized=None, inputs=(F,), outputs=(F,), prepare=None):
    """Call `look` with a borrowed info. Give its result and the session, or raise its error."""
    results, errors = [], []
    nodes = onnx.load_from_string(serialized).graph.node if serialized else []
    names = [attribute.name for each in nodes for attribute in each.attribute]

    @op(inputs=inputs, outputs=outputs)
    class Looker:
        def __init__(self, info):
            for name in names:
                with contextlib.suppress(TypeError):
                    info.attribute(name, int, None)
            try:
                results.append(look(info))
            except Exception as error:
                errors.append(error)

        def compute(self, ctx):
            ctx.set_output(0, ctx.input(0))

    options = options_with(Looker)
    if prepare:
        prepare(options)
    session = load(options, serialized)
    if errors:
        raise errors.pop()
    return results.pop(), session


def seen(look, *arguments, **keywords):
    return inspect_info(look, *arguments, **keywords)[0]
