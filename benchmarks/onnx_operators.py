"""One `run()` of a model with one node: Python operators against PyOp and a built-in operator.

The numeric rows double float32 values. The string rows give their input back, so that they time
only the way of the strings into Python and out again. Each row is shown with the default
copies, and with `copy=False`. The class fills its whole output, so it passes `zeros=False`.
"""

from __future__ import annotations

import importlib.util
import os
import time
from typing import Any

# Type and elements: the runs in one timing, and the timings. Many short ones escape the scheduler.
ROWS = {
    ("float", 16): (50, 300),
    ("float", 10_000): (20, 60),
    ("float", 1_000_000): (1, 25),
    ("string", 16): (50, 150),
    ("string", 10_000): (1, 60),
}
FORMS = ("class", "function")
NEEDED = ("numpy", "onnx", "onnxruntime", "onnxruntime_extensions")
MODEL = """
<ir_version: 9, opset_import: ["" : 18, "bench" : 1, "ai.onnx.contrib" : 1]>
one_node ({type}[n] x) => ({type}[n] y) {constants} {{ y = {node} }}
"""


def make_options() -> Any:
    import numpy as np
    import onnxruntime
    from onnxruntime_extensions import PyOp, get_library_path, onnx_op

    import structbind_onnxruntime as sbo

    two = np.float32(2)

    class Double:
        def compute(self, ctx: sbo.KernelContext) -> None:
            x = ctx.input(0)
            np.multiply(x, two, out=ctx.output(0, x.shape, zeros=False))

    class Same:
        def compute(self, ctx: sbo.KernelContext) -> None:
            ctx.set_output(0, ctx.input(0))

    def double(x: Any) -> Any:
        return x * two

    def same(x: Any) -> Any:
        return x

    targets: list[tuple[str, Any, Any]] = [
        ("class", np.float32, Double),
        ("class", str, Same),
        ("function", np.float32, double),
        ("function", str, same),
    ]
    for form, dtype, target in targets:
        for copy in (True, False):
            name = f"{form}_{copy}"
            sbo.op(name, domain="bench", inputs=[dtype], outputs=[dtype], copy=copy)(target)

    onnx_op(op_type="PyOp_float", inputs=[PyOp.dt_float], outputs=[PyOp.dt_float])(double)
    onnx_op(op_type="PyOp_string", inputs=[PyOp.dt_string], outputs=[PyOp.dt_string])(same)

    options = onnxruntime.SessionOptions()
    # numpy multiplies on one thread, so Mul does too.
    options.intra_op_num_threads = 1
    options.register_custom_ops_library(get_library_path())
    sbo.register(options, Double, Same, double, same)
    return options


def make_sessions(options: Any, type_: str) -> dict[str, Any]:
    import onnx.parser
    import onnxruntime

    nodes = {
        "built-in": "Mul(x, two)" if type_ == "float" else "Identity(x)",
        "PyOp": f"ai.onnx.contrib.PyOp_{type_}(x)",
        **{f"{form}_{copy}": f"bench.{form}_{copy}(x)" for form in FORMS for copy in (True, False)},
    }
    sessions = {}
    for name, node in nodes.items():
        constants = "<float two = {2}>" if "two" in node else ""
        model = onnx.parser.parse_model(MODEL.format(type=type_, constants=constants, node=node))
        sessions[name] = onnxruntime.InferenceSession(
            model.SerializeToString(), options, providers=["CPUExecutionProvider"]
        )
    return sessions


def measure(options: Any, type_: str, size: int, runs: int, rounds: int) -> dict[str, float]:
    """The best microseconds for one run. The sessions take turns, to share any noise."""
    import numpy as np

    x: Any = np.random.default_rng(0).random(size, np.float32)
    expected = x + x
    if type_ == "string":
        x = expected = np.array([f"word number {index}" for index in range(size)], object)
    sessions, feed = make_sessions(options, type_), {"x": x}
    best = dict.fromkeys(sessions, float("inf"))
    for _ in range(rounds):
        for name, session in sessions.items():
            np.testing.assert_array_equal(session.run(None, feed)[0], expected)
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
    options = make_options()
    times = {row: measure(options, *row, *counts) for row, counts in ROWS.items()}

    columns = ["built-in", "PyOp", *FORMS, "PyOp/class"]
    print(f"{'onnx operators, µs a run':<30}" + "".join(f"{name:>11}" for name in columns))
    for (type_, size), row in times.items():
        for copy, remark in (True, ""), (False, ", copy=False"):
            costs = [row["built-in"], row["PyOp"], *(row[f"{form}_{copy}"] for form in FORMS)]
            figures = "".join(f"{cost:>11.1f}" for cost in costs)
            print(f"{f'{size:,} {type_}s{remark}':<30}{figures}{costs[1] / costs[2]:>11.2f}")


if __name__ == "__main__":
    main()
