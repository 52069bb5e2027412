"""b3OpenCLUtils: start-up, silence, indices and ownership."""

import logging

import pytest

import structbind as sb
from structbind_bullet_opencl import (
    OpenCLError,
    b3OpenCLUtils,
    cl_context,
    cl_device_id,
    cl_platform_id,
)

pytestmark = pytest.mark.usefixtures("bullet")

SOURCE = "kernel void fill(global int *out) { *out = VALUE; }"
CL_CONTEXT_REFERENCE_COUNT = 0x1080
CL_KERNEL_FUNCTION_NAME = 0x1190


def ask(function, handle, query, answer):
    parameters = [sb.VoidPtr, sb.uint32, sb.size_t, sb.VoidPtr, sb.VoidPtr]
    address = sb.Library("libOpenCL.so.1").address(function)
    get_info = sb.Function[parameters, sb.int32].from_address(address)
    assert get_info(handle, query, memoryview(answer).nbytes, answer, None) == 0
    return answer


def references(context):
    return ask("clGetContextInfo", context, CL_CONTEXT_REFERENCE_COUNT, sb.Pointer[sb.uint32]())[0]


@pytest.fixture
def context(clinfo):
    with b3OpenCLUtils.createContextFromType() as context:
        yield context


@pytest.mark.parametrize(
    "call",
    [
        "getNumPlatforms()",
        "getPlatform(0)",
        "getPlatformInfo(platform_ids()[0])",
        "getDeviceInfo(device_ids()[0])",
        "createContextFromType()",
        "createContextFromPlatform(platform_ids()[0])",
        "getSdkVendorName()",
    ],
)
def test_any_function_may_come_first_and_prints_nothing(scripted, call):
    scripted("2", f"assert b3OpenCLUtils.{call}")


def test_bullets_messages_go_to_a_logger(clinfo, caplog):
    with caplog.at_level(logging.DEBUG, "structbind_bullet_opencl"):
        b3OpenCLUtils.getNumPlatforms()
    assert "clewInit" in caplog.text


def test_contexts_are_released_exactly_once(scripted):
    scripted(
        "1",
        """
        driver = sb.Library(os.environ["OCL_ICD_VENDORS"])
        live = sb.Function[[], sb.c_int].from_address(driver.address("live_contexts"))
        with b3OpenCLUtils.createContextFromType() as context:
            assert live() == 1
        assert live() == 0
        context.close()
        raised(sb.ClosedError, b3OpenCLUtils.getNumDevices, context)
        context = b3OpenCLUtils.createContextFromPlatform(b3OpenCLUtils.getPlatform(0))
        assert live() == 1
        del context
        assert live() == 0
        os.environ["DRIVER_FAILS"] = "context"
        assert raised(OpenCLError, b3OpenCLUtils.createContextFromType).code == -5
        assert live() == 0
        """,
    )


def test_the_chosen_devices_are_in_the_context(scripted):
    scripted(
        "0,1,3,17,0,0,0,0,0,0,0,1",
        """
        utils = b3OpenCLUtils

        def names(*arguments, platform=-1, device=-1):
            with utils.createContextFromType(
                *arguments, preferredPlatformIndex=platform, preferredDeviceIndex=device
            ) as context:
                handles = [utils.getDevice(context, i) for i in range(utils.getNumDevices(context))]
            return [int(utils.getDeviceInfo(each).m_deviceName.split()[1]) for each in handles]

        assert utils.getNumPlatforms() == 12
        assert utils.getPlatformInfo(utils.getPlatform(11)).m_platformName == "platform 11"
        assert names() == [100]
        assert names(DeviceType.CPU) == [201]
        assert names(platform=2) == [200, 201, 202]
        assert names(DeviceType.GPU, platform=2, device=1) == [202]
        assert names(platform=3, device=15) == [315]
        raised(NoDeviceError, names, platform=0)
        raised(IndexError, names, platform=12)
        raised(IndexError, names, platform=-2)
        raised(IndexError, names, platform=2, device=3)
        raised(IndexError, names, platform=2, device=-2)
        assert "first 16 devices" in str(raised(ValueError, names, platform=3))
        assert "first 16 devices" in str(raised(ValueError, names, platform=3, device=16))

        with utils.createContextFromType() as context:
            foreign = device_ids(2)[0]
            error = raised(ValueError, utils.compileCLProgramFromString, context, foreign, "")
        assert "not in the context" in str(error)
        """,
    )


def test_many_threads_may_start_bullet_at_once(clinfo, run_silently):
    run_silently(
        """
        from concurrent.futures import ThreadPoolExecutor

        def describe(_):
            with b3OpenCLUtils.createContextFromType() as context:
                b3OpenCLUtils.getPlatform(0)
                return b3OpenCLUtils.getDeviceInfo(b3OpenCLUtils.getDevice(context, 0))

        with ThreadPoolExecutor(8) as pool:
            assert all(info == devices()[0] for info in list(pool.map(describe, range(64))))
        """
    )


def test_indices_are_checked(clinfo, context):
    for index in (-1, len(clinfo), 2**40):
        with pytest.raises(IndexError, match=f"no platform {index};"):
            b3OpenCLUtils.getPlatform(index)
    for index in (-1, b3OpenCLUtils.getNumDevices(context)):
        with pytest.raises(IndexError, match=f"no device {index};"):
            b3OpenCLUtils.getDevice(context, index)


@pytest.mark.parametrize(
    ("name", "handle_type"),
    [
        ("getPlatformInfo", cl_platform_id),
        ("createContextFromPlatform", cl_platform_id),
        ("getDeviceInfo", cl_device_id),
        ("getNumDevices", cl_context),
    ],
)
def test_null_and_foreign_handles_never_reach_bullet(clinfo, name, handle_type):
    function = getattr(b3OpenCLUtils, name)
    with pytest.raises(sb.NullPointerError):
        function(handle_type.from_address(0))
    for wrong in (None, 0, sb.VoidPtr(8)):
        with pytest.raises(TypeError, match="expected a cl_"):
            function(wrong)


def test_a_kernel_is_compiled_and_everything_is_released(context, capfd):
    device = b3OpenCLUtils.getDevice(context, 0)
    before = references(context)
    with b3OpenCLUtils.compileCLKernelFromString(
        context, device, SOURCE, "fill", additionalMacros="-DVALUE=7"
    ) as kernel:
        name = ask("clGetKernelInfo", kernel, CL_KERNEL_FUNCTION_NAME, sb.Pointer[sb.c_char](16))
        assert name.read_text() == "fill"
        assert references(context) > before
    with pytest.raises(OpenCLError, match="CL_INVALID_KERNEL_NAME.*'empty'"):
        b3OpenCLUtils.compileCLKernelFromString(
            context, device, SOURCE, "empty", additionalMacros="-DVALUE=7"
        )
    assert references(context) == before
    assert capfd.readouterr().out == ""


def test_a_failed_build_raises_with_its_log(context, capfd):
    device = b3OpenCLUtils.getDevice(context, 0)
    with pytest.raises(OpenCLError, match=r"(?s)CL_BUILD_PROGRAM_FAILURE.*undeclared.*VALUE"):
        b3OpenCLUtils.compileCLProgramFromString(context, device, SOURCE)
    with pytest.raises(OpenCLError, match="CL_INVALID_BUILD_OPTIONS"):
        b3OpenCLUtils.compileCLProgramFromString(context, device, SOURCE, additionalMacros="-x")
    for macros in ("-D", "-DVALUE=7 -I "):
        with pytest.raises(ValueError, match="ends in -D or -I"):
            b3OpenCLUtils.compileCLProgramFromString(
                context, device, SOURCE, additionalMacros=macros
            )
    with pytest.raises(TypeError, match="kernelSource is a str; got NoneType"):
        b3OpenCLUtils.compileCLProgramFromString(context, device, None)
    assert capfd.readouterr().out == ""
