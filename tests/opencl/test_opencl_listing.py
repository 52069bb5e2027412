"""Platforms and devices by both routes, against clinfo and against the scripted driver."""

import pickle
import re
from pathlib import Path

import pytest

import structbind as sb
import structbind_bullet_opencl as bullet_opencl
from structbind_bullet_opencl import (
    DeviceType,
    OpenCLError,
    b3OpenCLUtils,
    cl_device_id,
    cl_platform_id,
    device_ids,
    devices,
    full_text,
    platform_ids,
    platforms,
)

PLATFORM_QUERIES = {
    "m_platformVendor": "CL_PLATFORM_VENDOR",
    "m_platformName": "CL_PLATFORM_NAME",
    "m_platformVersion": "CL_PLATFORM_VERSION",
}
NUMBER_QUERIES = {
    "m_computeUnits": "CL_DEVICE_MAX_COMPUTE_UNITS",
    "m_image2dMaxWidth": "CL_DEVICE_IMAGE2D_MAX_WIDTH",
    "m_image2dMaxHeight": "CL_DEVICE_IMAGE2D_MAX_HEIGHT",
    "m_image3dMaxWidth": "CL_DEVICE_IMAGE3D_MAX_WIDTH",
    "m_image3dMaxHeight": "CL_DEVICE_IMAGE3D_MAX_HEIGHT",
    "m_image3dMaxDepth": "CL_DEVICE_IMAGE3D_MAX_DEPTH",
    "m_workgroupSize": "CL_DEVICE_MAX_WORK_GROUP_SIZE",
    "m_clockFrequency": "CL_DEVICE_MAX_CLOCK_FREQUENCY",
    "m_constantBufferSize": "CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE",
    "m_localMemSize": "CL_DEVICE_LOCAL_MEM_SIZE",
    "m_globalMemSize": "CL_DEVICE_GLOBAL_MEM_SIZE",
    "m_errorCorrectionSupport": "CL_DEVICE_ERROR_CORRECTION_SUPPORT",
    "m_localMemType": "CL_DEVICE_LOCAL_MEM_TYPE",
    "m_maxReadImageArgs": "CL_DEVICE_MAX_READ_IMAGE_ARGS",
    "m_maxWriteImageArgs": "CL_DEVICE_MAX_WRITE_IMAGE_ARGS",
    "m_addressBits": "CL_DEVICE_ADDRESS_BITS",
    "m_maxMemAllocSize": "CL_DEVICE_MAX_MEM_ALLOC_SIZE",
    "m_queueProperties": "CL_DEVICE_QUEUE_ON_HOST_PROPERTIES",
    "m_imageSupport": "CL_DEVICE_IMAGE_SUPPORT",
    **{
        f"m_vecWidth{name}": f"CL_DEVICE_PREFERRED_VECTOR_WIDTH_{name.upper()}"
        for name in ("Char", "Short", "Int", "Long", "Float", "Double")
    },
}


@pytest.fixture(scope="module")
def constants(opencl_headers):
    """The value of each number, and each `1 << n`, that CL/cl.h defines."""
    text = Path("/usr/include/CL/cl.h").read_text()
    numbers = re.findall(r"#define (CL_\w+) +(0x\w+|\d+)\b", text)
    bits = re.findall(r"#define (CL_\w+) +\(1 << (\d+)\)", text)
    return {name: int(n, 0) for name, n in numbers} | {name: 1 << int(n) for name, n in bits}


def expected_device(reported, constants):
    def number(text):
        return int(text) if text.isdigit() else sum(constants[w] for w in text.split(" | "))

    return {field: number(reported[query]) for field, query in NUMBER_QUERIES.items()} | {
        "m_deviceName": reported["CL_DEVICE_NAME"],
        "m_deviceVendor": reported["CL_DEVICE_VENDOR"],
        "m_driverVersion": reported["CL_DRIVER_VERSION"],
        "m_deviceExtensions": reported["CL_DEVICE_EXTENSIONS"][:1023].strip(),
        "m_deviceType": number(reported["CL_DEVICE_TYPE"]),
        "m_workitemDims": number(reported["CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS"]),
        "m_workItemSize": [int(n) for n in reported["CL_DEVICE_MAX_WORK_ITEM_SIZES"].split()],
    }


def as_clinfo_shows(info):
    return {k: v.strip() if isinstance(v, str) else v for k, v in sb.asdict(info).items()}


def test_platforms_equal_clinfo(clinfo):
    listed = platforms()
    assert isinstance(listed, sb.StructBuffer)
    assert [as_clinfo_shows(info) for info in listed] == [
        {field: reported[query] for field, query in PLATFORM_QUERIES.items()} for reported in clinfo
    ]


def test_devices_equal_clinfo_in_every_field(clinfo, constants):
    expected = [expected_device(d, constants) for platform in clinfo for d in platform["devices"]]
    listed = [as_clinfo_shows(info) for info in devices()]
    # PoCL derives these from the memory that is free when a process starts.
    for field in ("m_globalMemSize", "m_maxMemAllocSize"):
        for ours, theirs in zip(listed, expected, strict=True):
            assert ours.pop(field) == pytest.approx(theirs.pop(field), rel=0.5)
    assert listed == expected


def test_bullet_gives_the_same_bytes_as_the_loader(clinfo, bullet):
    assert b3OpenCLUtils.getNumPlatforms() == len(clinfo)
    for index, reported in enumerate(clinfo):
        platform = b3OpenCLUtils.getPlatform(index)
        assert platform == platform_ids()[index]
        assert bytes(b3OpenCLUtils.getPlatformInfo(platform)) == bytes(platforms()[index])
        if reported["devices"]:
            with b3OpenCLUtils.createContextFromPlatform(platform) as context:
                count = b3OpenCLUtils.getNumDevices(context)
                handles = [b3OpenCLUtils.getDevice(context, i) for i in range(count)]
            described = [bytes(b3OpenCLUtils.getDeviceInfo(each)) for each in handles]
            assert described == [bytes(info) for info in devices(index)]


def test_probe_reports_what_clinfo_does(clinfo):
    report = sb.registry().probe("bullet_opencl")
    assert (report["available"], report["reason"]) == (True, None)
    for ours, theirs in zip(report["platforms"], clinfo, strict=True):
        for key in ("name", "vendor", "version"):
            assert ours[key].strip() == theirs[f"CL_PLATFORM_{key.upper()}"]
        names = [device["CL_DEVICE_NAME"] for device in theirs["devices"]]
        assert [device["name"].strip() for device in ours["devices"]] == names


def test_device_types_are_the_headers(constants):
    assert {f"CL_DEVICE_TYPE_{name}": value for name, value in DeviceType.__members__.items()} == {
        name: value for name, value in constants.items() if name.startswith("CL_DEVICE_TYPE_")
    }


def test_each_number_comes_from_its_own_query(scripted, constants, bullet):
    codes = {field: constants[query] for field, query in NUMBER_QUERIES.items()}
    scripted(
        "1",
        f"""
        sizes = {{field.name: field.size for field in sb.layout(b3OpenCLDeviceInfo).fields}}
        for info in devices()[0], b3OpenCLUtils.getDeviceInfo(device_ids()[0]):
            for field, code in {codes}.items():
                assert getattr(info, field) == 2 ** (8 * sizes[field] - 1) + code, field
            assert (info.m_workitemDims, list(info.m_workItemSize)) == (3, [11, 22, 33])
        """,
    )


def test_several_platforms_keep_their_order_and_their_devices(scripted):
    scripted(
        "2,0,3",
        """
        def names(*arguments):
            return [info.m_deviceName.removeprefix("device ") for info in devices(*arguments)]

        assert [tuple(sb.asdict(info).values()) for info in platforms()] == [
            (f"vendor {i}", f"platform {i}", f"OpenCL 1.2 scripted {i}") for i in range(3)
        ]
        assert names() == ["0", "1", "200", "201", "202"]
        assert names(2) == names(platform_ids()[2]) == ["200", "201", "202"]
        assert names(None, DeviceType.CPU) == ["1", "201"]
        assert names(0, DeviceType.CPU | DeviceType.GPU) == ["0", "1"]
        last = devices()[-1]
        assert last.m_deviceType is DeviceType.GPU
        assert (last.m_deviceVendor, last.m_driverVersion) == ("maker 202", "driver 202")
        assert last.m_deviceExtensions == "extensions 202"
        assert "'platform 1'" in str(raised(NoDeviceError, devices, 1))
        assert "ACCELERATOR" in str(raised(NoDeviceError, devices, 0, DeviceType.ACCELERATOR))
        """,
    )


def test_strings_are_cut_between_characters_and_can_be_had_whole(scripted, bullet):
    scripted(
        "1",
        r"""
        platform, device = platform_ids()[0], device_ids()[0]
        for given, kept in [
            (b"", 0),
            (b"a" * 1023, 1023),
            (b"a" * 1024, 1023),
            (b"a" * 100_000, 1023),
            (b"a" * 1021 + "\u00e9".encode(), 1023),
            (b"a" * 1022 + "\u00e9".encode(), 1022),
            (b"a" + "\u20ac".encode() * 400, 1021),
            ("\U0001f600".encode() * 300, 1020),
            (b"Caf\xe9 \xff", 6),
            (b"\xe9" * 2000, 1023),
            (b"\x80" * 2000, 1023),
        ]:
            os.environb[b"DRIVER_TEXT"] = given
            for handle, info in [
                (platform, platforms()[0]),
                (platform, b3OpenCLUtils.getPlatformInfo(platform)),
                (device, devices()[0]),
                (device, b3OpenCLUtils.getDeviceInfo(device)),
            ]:
                for field in sb.layout(info).fields:
                    if field.size == 1024:
                        stored = bytes(info)[field.offset :][:1024]
                        assert stored == given[:kept].ljust(1024, b"\0"), (field, given)
                        assert os.fsencode(full_text(handle, field.name)) == given
            b3OpenCLUtils.createContextFromType().close()
            report = sb.registry().probe("bullet_opencl")
            assert os.fsencode(report["platforms"][0]["name"]) == given
        """,
    )


def test_other_numbers_of_dimensions_fill_three_sizes(scripted, bullet):
    scripted(
        "1",
        """
        for dimensions, sizes in (1, [11, 0, 0]), (5, [11, 22, 33]):
            os.environ["DRIVER_DIMENSIONS"] = str(dimensions)
            for info in devices()[0], b3OpenCLUtils.getDeviceInfo(device_ids()[0]):
                assert (info.m_workitemDims, list(info.m_workItemSize)) == (dimensions, sizes)
        """,
    )


def test_no_loader_is_explained(run_silently, hiding):
    run_silently(
        """
        for call in platforms, devices, b3OpenCLUtils.getNumPlatforms:
            assert "ocl-icd-libopencl1" in str(raised(sb.LibraryNotFoundError, call))
        report = sb.registry().probe("bullet_opencl")
        assert not report["available"] and "no OpenCL loader" in report["reason"]
        assert sb.Sizeof.b3OpenCLPlatformInfo == 3072
        """,
        **hiding("libOpenCL"),
    )


def test_no_driver_is_explained(opencl_headers, bullet, run_silently, tmp_path):
    run_silently(
        """
        for call in platforms, devices, b3OpenCLUtils.createContextFromType:
            error = raised(NoDriverError, call)
            assert error.code == -1001 and "pocl-opencl-icd" in str(error)
        raised(NoDriverError, b3OpenCLUtils.getPlatform, 0)
        assert b3OpenCLUtils.getNumPlatforms() == 0
        report = sb.registry().probe("bullet_opencl")
        assert not report["available"] and "no driver" in report["reason"]
        """,
        OCL_ICD_VENDORS=str(tmp_path),
    )


def test_no_device_is_explained(scripted, bullet):
    scripted(
        "0",
        """
        assert len(platforms()) == 1
        for call in devices, b3OpenCLUtils.createContextFromType:
            assert raised(NoDeviceError, call).code == -1
        report = sb.registry().probe("bullet_opencl")
        assert not report["available"] and "no OpenCL device on 'platform 0'" in report["reason"]
        """,
    )


def test_the_hint_for_a_missing_type_names_one_that_finds_a_device(scripted):
    scripted(
        "1,0",
        """
        assert "DeviceType.ALL finds" in str(raised(NoDeviceError, devices, 0, DeviceType.CPU))
        assert "DeviceType" not in str(raised(NoDeviceError, devices, 1, DeviceType.CPU))
        os.environ["DRIVER_CUSTOM"] = "1"
        for wanted in DeviceType.CPU, DeviceType.ALL:
            assert "DeviceType.CUSTOM finds" in str(raised(NoDeviceError, devices, 0, wanted))
        assert len(devices(0, DeviceType.CUSTOM)) == 1
        """,
    )


def test_a_failing_driver_raises_and_hides_no_other_from_the_probe(scripted, bullet):
    scripted(
        "-1,1",
        """
        assert "CL_OUT_OF_HOST_MEMORY" in str(raised(OpenCLError, devices))
        report = sb.registry().probe("bullet_opencl")
        failing, working = report["platforms"]
        assert report["available"] and "CL_OUT_OF_HOST_MEMORY" in failing["reason"]
        assert [device["name"] for device in working["devices"]] == ["device 100"]
        os.environ["DRIVER_FAILS"] = "info"
        assert raised(OpenCLError, devices, 1).code == -5
        assert raised(OpenCLError, b3OpenCLUtils.getDeviceInfo, device_ids(1)[0]).code == -5
        """,
    )


def test_the_loader_route_needs_no_bullet(clinfo, run_silently, hiding):
    run_silently(
        """
        assert len(platforms()) and len(devices())
        assert sb.registry().probe("bullet_opencl")["bullet"] is None
        error = raised(sb.LibraryNotFoundError, b3OpenCLUtils.getNumPlatforms)
        assert "libbullet-dev" in str(error)
        """,
        **hiding("libBullet"),
    )


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: devices(99), IndexError, "no platform 99"),
        (lambda: devices(-1), IndexError, "no platform -1"),
        (lambda: devices(DeviceType.CPU), TypeError, "device_type="),
        (lambda: devices("PoCL"), TypeError, "index is an int; got str"),
        (lambda: devices(platforms()[0]), TypeError, "got b3OpenCLPlatformInfo"),
        (lambda: devices(device_ids()[0]), TypeError, "expected a cl_platform_id"),
        (lambda: devices(cl_platform_id.from_address(0)), sb.NullPointerError, "NULL"),
        (lambda: devices(0, "GPU"), TypeError, "DeviceType.ALL.*got str"),
        (lambda: devices(0, 0), ValueError, "got 0"),
        (lambda: devices(0, 32), ValueError, "got 32"),
        (lambda: full_text(0, "m_platformName"), TypeError, "cl_platform_id; got int"),
        (lambda: full_text(device_ids()[0], "m_platformName"), TypeError, "got cl_device_id"),
        (lambda: full_text(device_ids()[0], "name"), ValueError, "m_deviceName, "),
        (lambda: full_text(cl_device_id.from_address(0), "m_deviceName"), ValueError, "NULL"),
    ],
)
def test_bad_arguments_are_refused(clinfo, call, error, message):
    with pytest.raises(error, match=message):
        call()


def test_errors_cross_process_boundaries():
    error = pickle.loads(pickle.dumps(OpenCLError("lost", -5)))
    assert (str(error), error.code) == ("lost", -5)


def test_an_unknown_name_is_an_attribute_error():
    with pytest.raises(AttributeError, match="clewInit"):
        bullet_opencl.clewInit
