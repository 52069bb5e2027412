"""Two ONNX operators written in Python, with attributes, checked against numpy.

Needs numpy, onnxruntime and, to write the model, onnx.
"""

from typing import Any

import numpy as np
import onnx.parser
import onnxruntime
from numpy.typing import NDArray

import structbind_onnxruntime as sbo

MODEL = """
<ir_version: 9, opset_import: ["" : 18, "example" : 1]>
layer (float[batch, 4] x) => (float[batch, 4] y, int64[batch, 4] bucket) {
    y = example.RmsNorm <epsilon = 0.001, gain = float[4] {1.0, 0.5, 2.0, 1.5}> (x)
    bucket = example.Bucketize <edges = [-1.0, 0.0, 1.0]> (y)
}
"""


@sbo.op("RmsNorm", domain="example", inputs=[np.float32], outputs=[np.float32])
class RmsNorm:
    """The class form: it reads its node once, and fills an output in place."""

    def __init__(self, info: sbo.KernelInfo) -> None:
        self.epsilon = info.attribute("epsilon", float, default=1e-5)
        self.gain = info.attribute("gain", np.ndarray)

    def compute(self, ctx: sbo.KernelContext) -> None:
        x = ctx.input(0)
        y = ctx.output(0, x.shape)
        np.divide(x, np.sqrt(np.mean(x * x, axis=-1, keepdims=True) + self.epsilon), out=y)
        y *= self.gain


@sbo.op("Bucketize", domain="example", inputs=[np.float32], outputs=[np.int64])
def bucketize(x: NDArray[np.float32], *, edges: list[float], right: bool = False) -> NDArray[Any]:
    """The function form: keyword-only parameters are the node's attributes."""
    return np.digitize(x, edges, right=right).astype(np.int64)


def main() -> None:
    options = onnxruntime.SessionOptions()
    sbo.register(options, RmsNorm, bucketize)
    model = onnx.parser.parse_model(MODEL).SerializeToString()
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])

    x = np.random.default_rng(0).normal(size=(3, 4)).astype(np.float32)
    y, bucket = session.run(None, {"x": x})

    lengths = np.linalg.norm(x.astype(np.float64), axis=1, keepdims=True)
    expected = x / np.sqrt(lengths**2 / 4 + 0.001) * [1.0, 0.5, 2.0, 1.5]
    np.testing.assert_allclose(y, expected, rtol=1e-5)
    np.testing.assert_array_equal(bucket, sum(expected >= edge for edge in (-1, 0, 1)))
    print(f"{y}\n{bucket}\nThe model agrees with numpy.")


if __name__ == "__main__":
    main()
