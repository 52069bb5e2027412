"""What needs an interpreter of its own: imports, the probe, shutdown and memory.

STRUCTBIND_TEST_SOAK=full makes the memory tests 100,000 runs, 1,000 sessions and 1,000 models.
STRUCTBIND_TEST_ORT_INCLUDE names a folder that has onnxruntime_cxx_api.h.
"""

import json
import os
import subprocess
import sys
from pathlib import Path

import onnxruntime
import pytest

import structbind as sb

EXAMPLES = Path(__file__).parents[2] / "examples"


def test_the_probe_reads_a_real_node_without_the_onnx_package(run_python):
    report = run_python("""
        import json, os, sys
        import structbind as sb
        sys.modules["onnx"] = None
        print(json.dumps(sb.registry().probe("onnxruntime")))
    """)
    assert json.loads(report) == {
        "available": True,
        "reason": None,
        "version": onnxruntime.__version__,
        "node_name": "probe_node",
        "attributes": {"factor": 2.5},
        "input": [1, 2],
        "output": [2.5, 5],
    }


def test_without_the_extra_the_types_work_and_the_rest_says_what_to_install(run_python):
    printed = run_python("""
        import sys
        sys.modules["numpy"] = sys.modules["onnxruntime"] = None
        import structbind as sb
        from structbind_onnxruntime import *

        assert sb.sizeof("BaseKernelInfo") == 8 and sb.registry()["OrtKernelInfo"].kind == "opaque"
        assert not KernelInfo.array(2)[1].put(BaseKernelInfo())
        report = sb.registry().probe("onnxruntime")
        print(report["available"], report["reason"])
        for call in (lambda: optional("float32"), lambda: register(None)):
            try:
                call()
            except ModuleNotFoundError as error:
                print(error)
    """)
    remedy = "is not installed; run: pip install numpy onnxruntime"
    assert printed.splitlines() == [
        f"False onnxruntime {remedy}",
        f"numpy {remedy}",
        f"onnxruntime {remedy}",
    ]


def test_loading_the_plugin_imports_no_library(run_python):
    run_python("""
        import sys
        import structbind as sb
        sb.registry(only=["onnxruntime"], strict=True).types()
        assert not {"numpy", "onnxruntime"} & set(sys.modules)
    """)


def test_the_struct_of_callbacks_has_the_documented_layout():
    assert sb.sizeof("OrtCustomOp", target="x86_64-linux") == 208
    assert sb.offsetof("OrtCustomOp", "KernelComputeV2", target="x86_64-linux") == 144


@pytest.mark.optional
@pytest.mark.skipif("STRUCTBIND_TEST_ORT_INCLUDE" not in os.environ, reason="needs ORT's headers")
def test_the_declarations_match_the_real_headers():
    include = os.environ["STRUCTBIND_TEST_ORT_INCLUDE"]
    command = [sys.executable, "-m", "structbind", "verify", "onnxruntime", "--strict"]
    done = subprocess.run([*command, "-I", include], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def run_example(run_python, name):
    return run_python(
        f"import runpy; runpy.run_path({str(EXAMPLES / name)!r}, run_name='__main__')"
    )


def test_the_example_agrees_with_numpy(run_python):
    assert "agrees with numpy" in run_example(run_python, "onnx_rms_norm.py")


@pytest.mark.optional
def test_minilm_with_python_operators_agrees_with_the_built_in_model(run_python):
    hub = pytest.importorskip("huggingface_hub")
    pytest.importorskip("tokenizers")
    try:
        hub.hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx")
    except OSError as error:
        pytest.skip(f"the model cannot be downloaded: {error}")
    printed = run_example(run_python, "onnx_minilm.py")
    assert "replaced 13 layer normalisations" in printed
    assert float(printed.split()[-1]) < 1e-4


def test_python_exits_quietly_with_everything_still_alive(run_with_models, tmp_path):
    run_with_models(f"""
        import os
        from ort_models import *

        os.dup2(os.open({str(tmp_path / "stderr")!r}, os.O_WRONLY | os.O_CREAT), 2)
        info, session = inspect_info(sbo.KernelInfo.copy)
        array = sbo.KernelInfo.array(2)
        array[1].put(info.copy())
        loose = info.copy().release()
        cycle = [info.copy(), load(op()(lambda x: x))]
        cycle.append(cycle)
        class Model:
            def __init__(self):
                self.session = load(op()(lambda x: x * len(vars(self))))
        model = Model()
        np.survivors = info.copy(), load(op()(lambda x: x))
    """)
    assert (tmp_path / "stderr").read_text() == ""


def test_runs_and_sessions_leave_memory_flat(run_with_models):
    full = os.environ.get("STRUCTBIND_TEST_SOAK") == "full"
    runs, sessions = (100_000, 1000) if full else (20_000, 200)
    printed = run_with_models(f"""
        import contextlib, gc, sys
        from ort_models import *
        import structbind as sb

        weights = np.ones(5000, F)
        strings = {{"names": ["n" * 5000] * 4}} if RELEASE >= (1, 25) else {{}}
        serialized = model(
            node(outputs=["y", "text"], weights=weights, **strings),
            inputs=[tensor("x", F, ["n"])],
        )

        def new_session():
            @op(outputs=[F, str])
            class Busy:
                ballast = bytearray(b"x" * 20_000)

                def __init__(self, info):
                    self.info = info.copy()
                    self.weights = info.attribute("weights", np.ndarray)
                    info.attribute("names", list[str], None), info.input_shape(0), info.logger

                def compute(self, ctx):
                    ctx.set_output(0, ctx.input(0)[[2]])
                    ctx.set_output(1, "text" * 20)

            return load(Busy, serialized)

        def growth(step, count):
            marks = []
            for rounds in (count // 5, count):
                for index in range(rounds):
                    step(index)
                    if step is one_session and index % 20 == 0:
                        gc.collect()
                gc.collect()
                marks.append(sb.memory.physical_bytes())
            print(marks[1] - marks[0])

        def one_run(index):
            with contextlib.suppress(Fail):
                run(session, [1] if index % 100 == 0 else [1, 2, 3])

        def one_session(index):
            run(new_session())

        session = new_session()
        gc.freeze()
        growth(one_run, {runs})
        growth(one_session, {sessions})
    """)
    print(f"growth in bytes over {runs} runs, then {sessions} sessions:", *printed.split())
    over_runs, over_sessions = map(int, printed.split())
    # A leak of 32 bytes a run, or of one 20 kB attribute a session, is well past these.
    assert over_runs < 300_000 and over_sessions < 1_000_000


def test_model_objects_that_refer_to_themselves_leave_memory_flat(run_with_models):
    count = 1000 if os.environ.get("STRUCTBIND_TEST_SOAK") == "full" else 300
    printed = run_with_models(f"""
        import gc
        from ort_models import *
        import structbind as sb

        class Model:
            def __init__(self, serialized=model()):
                self.weights = np.ones(100_000, F)
                self.session = load(op(shapes=lambda x: x)(self.forward), serialized)

            def forward(self, x):
                return x + self.weights[:3]

        gc.freeze()
        marks = []
        for rounds in (100, {count}):
            for index in range(rounds):
                assert run(Model().session) == [2, 3, 4]
                if index % 20 == 19:
                    gc.collect()
            marks.append(sb.memory.physical_bytes())
        print(marks[1] - marks[0])
    """)
    print(f"growth in bytes over {count} model objects:", printed)
    # Each model has 400 kB of weights, and the allocator may keep those of one round of 20.
    assert int(printed) < 10_000_000
