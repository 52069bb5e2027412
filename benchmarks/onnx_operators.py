"""Doubling float32 values in one `run()`: a Python operator against PyOp and the built-in Mul."""

from __future__ import annotations

import importlib.util
import os
import time
from typing import Any

# Elements: the runs in one timing, and the timings. Many short ones escape the scheduler.
SIZES = {16: (50, 300), 10_000: (20, 60), 1_000_000: (1, 25)}
NEEDED = ("numpy", "onnx", "onnxruntime", "onnxruntime_extensions")
MODEL = """
<ir_version: 9, opset_import: ["" : 18, "bench" : 1, "ai.onnx.contrib" : 1]>
double (float[n] x) => (float[n] y) %s { y = %s }
"""


def make_sessions() -> dict[str, Any]:
    import numpy as np
    import onnx.parser
    import onnxruntime
    from onnxruntime_extensions import PyOp, get_library_path, onnx_op

    import structbind_onnxruntime as sbo

    two = np.float32(2)

    @sbo.op("Class", domain="bench", inputs=[np.float32], outputs=[np.float32])
    class Double:
        def compute(self, ctx: sbo.KernelContext) -> None:
            x = ctx.input(0)
            np.multiply(x, two, out=ctx.output(0, x.shape))

    def double(x: Any) -> Any:
        return x * two

    sbo.op("Function", domain="bench", inputs=[np.float32], outputs=[np.float32])(double)
    onnx_op(op_type="Double", inputs=[PyOp.dt_float], outputs=[PyOp.dt_float])(double)

    options = onnxruntime.SessionOptions()
    # numpy multiplies on one thread, so Mul does too.
    options.intra_op_num_threads = 1
    options.register_custom_ops_library(get_library_path())
    sbo.register(options, Double, double)
    models = {
        "Mul": MODEL % ("<float two = {2}>", "Mul(x, two)"),
        "PyOp": MODEL % ("", "ai.onnx.contrib.Double(x)"),
        "class": MODEL % ("", "bench.Class(x)"),
        "function": MODEL % ("", "bench.Function(x)"),
    }
    return {
        name: onnxruntime.InferenceSession(
            onnx.parser.parse_model(text).SerializeToString(),
            options,
            providers=["CPUExecutionProvider"],
        )
        for name, text in models.items()
    }


def measure(sessions: dict[str, Any], size: int, runs: int, rounds: int) -> dict[str, float]:
    """The best microseconds for one run. The sessions take turns, to share any noise."""
    import numpy as np

    feed = {"x": np.random.default_rng(0).random(size, np.float32)}
    best = dict.fromkeys(sessions, float("inf"))
    for _ in range(rounds):
        for name, session in sessions.items():
            np.testing.assert_array_equal(session.run(None, feed)[0], feed["x"] + feed["x"])
            session.run(None, feed)
            start = time.perf_counter()
            for _ in range(runs):
                session.run(None, feed)
            best[name] = min(best[name], (time.perf_counter() - start) / runs * 1e6)
    return best


def main() -> None:
    if missing := [name for name in NEEDED if importlib.util.find_spec(name) is None]:
        print(f"onnx operators: skipped, since it needs {', '.join(missing)}")
        return
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    sessions = make_sessions()
    times = {size: measure(sessions, size, *counts) for size, counts in SIZES.items()}

    print(f"{'onnx operators, µs a run':<26}" + "".join(f"{name:>11}" for name in sessions))
    for size, row in times.items():
        print(f"{f'{size:,} elements':<26}" + "".join(f"{cost:>11.1f}" for cost in row.values()))
    small, medium, large = times.values()
    print(f"class form at 16: {small['PyOp'] / small['class']:.2f}x PyOp's speed (goal: 1 or more)")
    print(f"at 10,000: {medium['PyOp'] / medium['class']:.1f}x PyOp's speed (goal: 25 or more)")
    print(f"at a million: {large['class'] / large['Mul']:.2f}x Mul's time (goal: at most 1.3)")


if __name__ == "__main__":
    main()
