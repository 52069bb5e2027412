"""Runs a one-node model, and reports what its operator read from the real kernel info."""

import os
import struct
from typing import Any

from structbind_onnxruntime._c_api.runtime import require
from structbind_onnxruntime._declare.context import KernelContext
from structbind_onnxruntime._declare.operators import op
from structbind_onnxruntime._errors import RuntimeVersionError
from structbind_onnxruntime._info.kernel_info import KernelInfo
from structbind_onnxruntime._register.registration import register

_DOMAIN = "structbind"
_TELEMETRY = "ORT_DISABLE_TELEMETRY"


def probe() -> dict[str, object]:
    # The variable is put back, since the application's child processes are not ours to decide for.
    unset = _TELEMETRY not in os.environ
    os.environ.setdefault(_TELEMETRY, "1")
    try:
        return {"available": True, **_run(require("onnxruntime"), require("numpy"))}
    except (ImportError, RuntimeVersionError) as error:
        return {"available": False, "reason": str(error)}
    finally:
        if unset:
            del os.environ[_TELEMETRY]


def _run(onnxruntime: Any, numpy: Any) -> dict[str, object]:
    report: dict[str, object] = {"version": onnxruntime.__version__}

    @op("Scale", domain=_DOMAIN, inputs=["float32"], outputs=["float32"])
    class Scale:
        def __init__(self, info: KernelInfo) -> None:
            self.factor = info.attribute("factor", float)
            report.update(node_name=info.node_name, attributes={"factor": self.factor})

        def compute(self, ctx: KernelContext) -> None:
            ctx.set_output(0, ctx.input(0) * self.factor)

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    register(options, Scale)
    session = onnxruntime.InferenceSession(_model(), options, providers=["CPUExecutionProvider"])
    x = numpy.array([1, 2], "float32")
    [y] = session.run(None, {"x": x})
    return {**report, "input": x.tolist(), "output": y.tolist()}


def _model() -> bytes:
    """`y = Scale(x, factor=2.5)`, with the field numbers of onnx.proto."""
    attribute = _message((1, "factor"), (2, 2.5), (20, 1))
    node = _message(
        (1, "x"), (2, "y"), (3, "probe_node"), (4, "Scale"), (5, attribute), (7, _DOMAIN)
    )
    floats = _message((1, _message((1, 1))))
    x, y = (_message((1, name), (2, floats)) for name in "xy")
    graph = _message((1, node), (2, "probe"), (11, x), (12, y))
    onnx, ours = _message((2, 18)), _message((1, _DOMAIN), (2, 1))
    return _message((1, 8), (7, graph), (8, onnx), (8, ours))


def _message(*fields: tuple[int, int | float | str | bytes]) -> bytes:
    """Numbered fields in the wire format of Protocol Buffers."""
    encoded = b""
    for number, value in fields:
        if isinstance(value, int):
            encoded += _varint(number << 3) + _varint(value)
        elif isinstance(value, float):
            encoded += _varint(number << 3 | 5) + struct.pack("<f", value)
        else:
            content = value.encode() if isinstance(value, str) else value
            encoded += _varint(number << 3 | 2) + _varint(len(content)) + content
    return encoded


def _varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + _varint(number >> 7)
