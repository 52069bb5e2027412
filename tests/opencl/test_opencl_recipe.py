"""The recipe examples/libraries/opencl, whose plugin shares the two OpenCL plugins' types."""

import json
import os
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"
RECIPE = EXAMPLES / "libraries" / "opencl"
PRELUDE = """
import gc
import pytest
import structbind as sb
import structbind_bullet_opencl as bullet
import structbind_cl as c
from structbind_cl import api as cl

device = cl.get_platforms()[0].get_devices(cl.DEVICE_TYPE_ALL)[0]
context = cl.create_context([device])
queue = context.create_command_queue(device, 0)

def number(answer):
    return sb.Pointer[sb.uint32].wrap(answer)[0]
"""


def python(project, *arguments):
    environment = os.environ | {"PYTHONPATH": str(project / "src")}
    command = [sys.executable, *arguments]
    done = subprocess.run(command, cwd=project, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def project(opencl_headers, tmp_path_factory):
    folder = shutil.copytree(RECIPE, tmp_path_factory.mktemp("recipe") / "opencl")
    python(folder, "-m", "structbind", "generate")
    return folder


@pytest.fixture
def run(project, clinfo, run_python):
    return lambda code: run_python(PRELUDE + textwrap.dedent(code), PYTHONPATH=str(project / "src"))


def test_most_functions_are_settled(project):
    found = json.loads(python(project, "-m", "structbind", "audit", "--json"))
    assert found["functions"] > 110 and found["settled"] >= 0.85 * found["functions"]


def test_the_recipes_example_runs(project, clinfo):
    device = clinfo[0]["devices"][0]["CL_DEVICE_NAME"]
    printed = python(project, "-W", "error", "example.py")
    assert printed == f"the last sum is [398.0, 11.0, 22.0, 33.0] on {device}\n"


def test_a_struct_is_shared_with_a_kernel(project, clinfo):
    printed = python(project, "-W", "error", EXAMPLES / "shared_struct_kernel.py")
    # Half-second steps at 15, 10 and 5 upwards, and at 3 along x.
    assert printed.endswith("x=4.5 after 3 steps; heights [15.0, 12.5, 7.5]\n")


def test_the_examples_pass_mypy(project):
    pytest.importorskip("mypy")
    programs = ["example.py", EXAMPLES / "shared_struct_kernel.py"]
    programs += ["src/structbind_cl/errors.py", "src/structbind_cl/programs.py"]
    assert "Success" in python(project, "-m", "mypy", "--strict", *programs)


def test_a_size_past_the_memory_is_refused(run):
    run(
        """
        buffer = context.create_buffer(0, 3200)
        with pytest.raises(ValueError, match="3200"):
            c.clEnqueueReadBuffer(queue, buffer, cl.TRUE, 0, 3200, bytearray(8), 0, None, None)
        with pytest.raises(ValueError, match="3200"):
            context.create_buffer(cl.MEM_COPY_HOST_PTR, 3200, bytearray(8))
        with pytest.raises(ValueError):
            queue.enqueue_copy_buffer_rect(
                buffer, buffer, [0, 0], [8, 0, 0], [1, 1, 1], 0, 0, 0, 0
            )
        """
    )


def test_a_part_of_a_buffer_is_filled_with_a_pattern(run):
    run(
        """
        buffer = context.create_buffer(cl.MEM_COPY_HOST_PTR, 8, bytearray(b"........"))
        queue.enqueue_fill_buffer(buffer, b"ab", 2, 4)
        queue.enqueue_read_buffer(buffer, 0, copied := bytearray(8))
        assert copied == b"..abab.."
        """
    )


def test_each_reference_is_given_back_once(run):
    run(
        """
        def references():
            return number(context.get_info(cl.CONTEXT_REFERENCE_COUNT))

        before = references()
        dropped, closed, released = (context.create_buffer(0, 8) for _ in range(3))
        event = context.create_user_event()
        assert references() == before + 4
        sb.close(closed)
        released.release_object()
        del dropped, released, event
        assert references() == before
        with pytest.raises(sb.ClosedError):
            closed.release_object()
        with pytest.raises(AttributeError, match="nothing would give back"):
            context.retain()
        """
    )


def test_a_buffer_keeps_its_host_memory_and_a_mapping_ends_with_its_block(run):
    run(
        """
        buffer = context.create_buffer(cl.MEM_USE_HOST_PTR, 4096, bytearray(b"a" * 4096))
        gc.collect()
        litter = [bytearray(b"z" * 4096) for _ in range(50)]
        with queue.enqueue_map_buffer(buffer, cl.MAP_READ, 8, 4) as mapped:
            assert bytes(mapped) == b"aaaa"
            assert number(buffer.get_object_info(cl.MEM_MAP_COUNT)) == 1
        queue.finish()
        assert not mapped and number(buffer.get_object_info(cl.MEM_MAP_COUNT)) == 0
        """
    )


def test_a_kernel_keeps_each_argument_until_it_is_replaced(run):
    run(
        """
        def references():
            return number(context.get_info(cl.CONTEXT_REFERENCE_COUNT))

        def set_buffer(index, buffer):
            kernel.set_arg(index, sb.Pointer[c.cl_mem]([buffer]))

        source = "kernel void copy(global char *to, global char *from) { *to = *from; }"
        program = context.create_program_with_source([source])
        program.build()
        kernel, target = program.create_kernel("copy"), context.create_buffer(0, 1)
        before = references()
        set_buffer(0, target)
        for letter in b"abc":
            set_buffer(1, context.create_buffer(cl.MEM_COPY_HOST_PTR, 1, bytearray([letter])))
            assert references() == before + 1
        with pytest.raises(cl.Error, match="CL_INVALID_ARG_SIZE"):
            kernel.set_arg(1, b"x")
        assert references() == before + 1
        queue.enqueue_nd_range_kernel(kernel, None, [1])
        queue.enqueue_read_buffer(target, 0, copied := bytearray(1))
        assert copied == b"c"
        """
    )


def test_a_programs_binaries_get_room(run):
    run(
        """
        from structbind_cl.programs import binaries

        program = context.create_program_with_source(["kernel void only_here() {}"])
        program.build()
        with pytest.raises(ValueError, match="programs.binaries"):
            program.get_info(param_name=cl.PROGRAM_BINARIES)
        [binary] = binaries(program)
        assert b"only_here" in binary
        """
    )


def test_a_failure_has_its_name_and_a_build_its_log(run):
    run(
        """
        with pytest.raises(cl.Error, match="CL_INVALID_BUFFER_SIZE") as raised:
            context.create_buffer(0, 0)
        assert raised.value.status == -61
        with pytest.raises(cl.Error, match="CL_DEVICE_NOT_FOUND"):
            cl.get_platforms()[0].get_devices(cl.DEVICE_TYPE_CUSTOM)
        program = context.create_program_with_source(["kernel void f() { missing; }"])
        with pytest.raises(cl.Error, match="(?s)CL_BUILD_PROGRAM_FAILURE.*undeclared.*missing"):
            program.build()
        with pytest.raises(cl.Error, match="undeclared"):
            c.clBuildProgram(sb.pointer(program), 0, None, None, None, None)
        """
    )


def test_a_callback_is_kept_until_it_has_run(run):
    code = """
        event = context.create_user_event()
        event.set_callback(cl.COMPLETE, lambda event, status: print("status", status))
        gc.collect()
        event.set_user_status(cl.COMPLETE)
    """
    assert run(code) == "status 0\n"


def test_handles_pass_to_and_from_bullet(run, bullet, clinfo):
    code = """
        utils = bullet.b3OpenCLUtils
        assert utils.getDevice(context, 0) == sb.pointer(device) == bullet.device_ids()[0]
        assert bullet.devices(cl.get_platforms()[0])[0] == utils.getDeviceInfo(device)
        source = "kernel void made_by_bullet() {}"
        with utils.compileCLKernelFromString(context, device, source, "made_by_bullet") as kernel:
            print(cl.Kernel.get_info(kernel, cl.KERNEL_FUNCTION_NAME))
        print(bullet.full_text(device, "m_deviceName"))
    """
    name = clinfo[0]["devices"][0]["CL_DEVICE_NAME"]
    assert run(code).splitlines() == [repr(b"made_by_bullet\0"), name]
