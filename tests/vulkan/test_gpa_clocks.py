"""Clocks, clock modes and the raw GPA commands, on the layer that plays an AMD driver."""

import math
import threading
import time

import pytest

import structbind as sb
import structbind_vulkan_amd as vk

Buffer = vk.VkGpaDeviceGetClockInfoAMD.Buffer
Mode = vk.VkGpaDeviceClockModeAMD
DEFAULT, PROFILING, PEAK = 0, 2, 5


def engine(readings):
    return [reading.engineClockFrequency for reading in readings]


def test_clock_info_is_the_drivers_answer(device):
    assert device.clock_info() == vk.VkGpaDeviceGetClockInfoAMD(
        memoryClockRatioToPeak=0.75,
        engineClockRatioToPeak=0.5,
        memoryClockFrequency=750,
        engineClockFrequency=1000,
    )


def test_a_driver_without_the_query_can_still_set_modes(layer):
    layer.play("old_driver")
    with vk.devices()[0].open() as device:
        for read in (device.clock_info, lambda: device.record_clocks(1)):
            with pytest.raises(vk.UnsupportedError, match="but not vkGetGpaDeviceClockInfoAMD"):
                read()
        with pytest.raises(sb.NullPointerError):
            device.commands.vkGetGpaDeviceClockInfoAMD(device.handle, Buffer(1))
        with device.clock_mode("peak"):
            assert layer.modes == [PEAK]


def test_the_driver_writes_straight_into_the_buffer(device, layer):
    layer.play("note_addresses")
    readings = device.record_clocks(3)
    assert (type(readings), engine(readings)) == (Buffer, [1000, 1001, 1002])
    assert [int(line, 16) for line in layer.log] == list(map(sb.addressof, readings))
    assert len(device.record_clocks(0)) == 0


def test_recording_into_used_memory_starts_at_its_position(device):
    size = sb.sizeof(vk.VkGpaDeviceGetClockInfoAMD)
    buffer = Buffer(bytearray(b"\xff" * 4 * size))
    buffer.position = 1
    readings = device.record_clocks(2, into=buffer)
    assert (type(readings), engine(readings), buffer.position) == (Buffer, [1000, 1001], 3)
    assert engine(buffer.rewind()) == [0xFFFF_FFFF, 1000, 1001, 0xFFFF_FFFF]


def test_readings_keep_their_schedule_however_late_a_sleep_ends(device, monkeypatch):
    now, wakings = 50.0, []

    def oversleep(seconds):
        nonlocal now
        wakings.append(now + seconds)
        now += seconds + 0.25

    with monkeypatch.context() as patch:
        patch.setattr(time, "monotonic", lambda: now)
        patch.setattr(time, "sleep", oversleep)
        device.record_clocks(4, interval=1)
    assert wakings == [51, 52, 53]


def test_a_lost_device_leaves_the_readings_so_far(device, layer):
    layer.play("lost_after_two")
    buffer = Buffer(5)
    with pytest.raises(vk.DeviceLostError, match="open it again") as caught:
        device.record_clocks(5, into=buffer)
    assert caught.value.result == -4
    assert engine(buffer.flip()) == [1000, 1001]


def test_a_bad_recording_is_refused_before_any_reading(device):
    unaligned = bytearray(100)
    for arguments, error, message in [
        ({"count": -1}, ValueError, "count takes 0 or more; got -1"),
        ({"count": 1.5}, TypeError, "count takes"),
        ({"interval": -1}, ValueError, "interval takes"),
        ({"interval": math.nan}, ValueError, "got nan"),
        ({"interval": math.inf}, ValueError, "got inf"),
        ({"interval": "1"}, TypeError, "interval takes"),
        ({"into": Buffer(1)}, ValueError, "room for 1 more readings; got a count of 2"),
        ({"into": bytearray(64)}, TypeError, r"Buffer\(container\)"),
        ({"into": Buffer(bytes(64))}, TypeError, "read-only"),
        ({"into": Buffer(memoryview(unaligned)[1:])}, ValueError, "aligned"),
    ]:
        with pytest.raises(error, match=message):
            device.record_clocks(**{"count": 2} | arguments)
    assert not any(unaligned)
    assert device.clock_info().engineClockFrequency == 1000


def test_each_mode_is_set_by_name_or_by_enum_and_then_restored(device, layer, xml):
    expected = []
    for name in ("default", "profiling", "min_memory", "min_engine", "peak"):
        constant = f"VK_GPA_DEVICE_CLOCK_MODE_{name.upper()}_AMD"
        for mode in (name, Mode[constant]):
            with device.clock_mode(mode):
                assert device.clock_info().engineClockFrequency // 100 == 10 + Mode[constant]
            expected += [xml.constants[constant], DEFAULT]
    assert layer.modes == expected


@pytest.mark.parametrize("error", [ValueError, KeyboardInterrupt, SystemExit, GeneratorExit])
def test_any_exception_restores_the_default(device, layer, error):
    with pytest.raises(error), device.clock_mode("peak"):
        raise error
    assert layer.modes == [PEAK, DEFAULT]


def test_an_inner_block_restores_the_outer_mode(device, layer):
    with device.clock_mode("profiling"), device.clock_mode("peak"):
        pass
    assert layer.modes == [PROFILING, PEAK, PROFILING, DEFAULT]


def test_blocks_of_two_threads_may_end_in_any_order(device, layer):
    entered, may_leave = threading.Event(), threading.Event()

    def hold():
        with device.clock_mode("peak"):
            entered.set()
            may_leave.wait(60)

    thread = threading.Thread(target=hold)
    with device.clock_mode("profiling"):
        thread.start()
        entered.wait(60)
    may_leave.set()
    thread.join()
    assert layer.modes == [PROFILING, PEAK, PEAK, DEFAULT]


def test_closing_inside_a_block_restores_first(device, layer):
    with device.clock_mode("peak"):
        device.close()
    assert layer.log == [f"mode {PEAK}", f"mode {DEFAULT}", "destroy device"]


def test_a_block_still_open_at_exit_is_restored(layer, run_python):
    run_python("""
        import threading
        import structbind_vulkan_amd as vk

        def hold():
            with vk.devices()[0].open() as device, device.clock_mode("peak"):
                entered.set()
                threading.Event().wait()

        entered = threading.Event()
        threading.Thread(target=hold, daemon=True).start()
        entered.wait(60)
    """)
    assert layer.modes == [PEAK, DEFAULT]


def test_a_mode_that_the_driver_refuses_runs_no_block(device, layer):
    layer.play("no_peak")
    with device.clock_mode("profiling"):
        with pytest.raises(vk.VulkanError, match="VK_ERROR_UNKNOWN"), device.clock_mode("peak"):
            pytest.fail("the block ran")
        assert layer.modes[-1] == PROFILING
    assert layer.modes[-1] == DEFAULT


@pytest.mark.parametrize(
    ("fault", "modes"), [("modes_refused", []), ("clocks_unavailable", [PEAK, DEFAULT])]
)
def test_a_refusal_is_explained_and_leaves_no_mode_to_restore(device, layer, fault, modes):
    layer.play(fault)
    with pytest.raises(vk.UnsupportedError, match="refused") as caught, device.clock_mode("peak"):
        pytest.fail("the block ran")
    assert caught.value.result == vk.VkResult.VK_ERROR_UNKNOWN
    assert not hasattr(caught.value, "__notes__")
    assert layer.modes == modes


@pytest.mark.parametrize("instances", [1, 2])
def test_two_devices_of_one_gpu_restore_each_others_mode(layer, instances):
    found = [vk.devices()[0] for _ in range(instances)]
    with found[0].open() as first, found[-1].open() as second:
        with first.clock_mode("profiling"), second.clock_mode("peak"):
            pass
        assert layer.modes == [PROFILING, PEAK, PROFILING, DEFAULT]
        with first.clock_mode("profiling"), second.clock_mode("peak"):
            first.close()
            assert second.clock_info().engineClockFrequency // 100 == 10 + PEAK
    assert layer.modes[-1] == DEFAULT


def test_a_block_on_one_gpu_does_not_pass_its_mode_to_another(device, layer):
    with device.clock_mode("profiling"), vk.devices()[0].open() as other:
        layer.play("second_gpu")
        with other.clock_mode("peak"):
            pass
        assert layer.modes == [PROFILING, PEAK, DEFAULT]


@pytest.mark.parametrize("unknown", ["borrowed", "no_uuid"])
def test_a_device_whose_gpu_is_unknown_leaves_another_blocks_mode_in_force(device, layer, unknown):
    layer.play(unknown)
    with device.clock_mode("profiling"), vk.devices()[0].open() as opened:
        with (vk.Device(opened.handle) if unknown == "borrowed" else opened).clock_mode("peak"):
            pass
        assert layer.modes == [PROFILING, PEAK, DEFAULT, PROFILING]
    assert layer.modes[-1] == DEFAULT


def test_a_failed_restore_is_raised_but_hides_no_other_exception(device, layer):
    layer.play("lost_at_once")
    with pytest.raises(vk.DeviceLostError, match="vkSetGpa"), device.clock_mode("profiling"):
        with pytest.raises(vk.DeviceLostError) as caught, device.clock_mode("peak"):
            device.clock_info()
        assert str(caught.value).startswith("vkGetGpa")
        assert "was not restored" in caught.value.__notes__[0]


def test_what_is_no_mode_is_refused(device, layer):
    for mode in ("fast", Mode.VK_GPA_DEVICE_CLOCK_MODE_QUERY_AMD, "query", 6, 2.0, False, None):
        with pytest.raises(ValueError, match="'min_engine', 'peak'"), device.clock_mode(mode):
            pass
    assert layer.modes == []


def test_a_gpu_without_clock_modes_still_reports(layer):
    layer.play("no_modes")
    with vk.devices()[0].open() as device:
        assert device.clock_info().memoryClockFrequency == 750
        with pytest.raises(vk.UnsupportedError, match="clockModes"), device.clock_mode("peak"):
            pass


def test_a_closed_device_refuses_everything(device):
    device.close()
    for use in (
        device.clock_info,
        lambda: device.record_clocks(1),
        device.clock_mode("peak").__enter__,
        lambda: device.commands.vkGetGpaSessionStatusAMD(device.handle, 1),
        lambda: vk.Device(device.handle),
    ):
        with pytest.raises(sb.ClosedError):
            use()


def create_as_an_application_does(physical_device, extensions):
    queue = vk.VkDeviceQueueCreateInfo(queueCount=1, pQueuePriorities=sb.Pointer[sb.float32]([1]))
    info = vk.VkDeviceCreateInfo(
        pNext=vk.VkPhysicalDeviceGpaFeaturesAMD(clockModes=True),
        queueCreateInfoCount=1,
        pQueueCreateInfos=queue,
        enabledExtensionCount=len(extensions),
        ppEnabledExtensionNames=sb.Pointer[sb.CString](extensions),
    )
    created = sb.Pointer[vk.VkDevice]()
    vk.check_result(vk.vkCreateDevice(physical_device.handle, info, None, created))
    return vk.VkDevice.from_address(created[0].address)


def test_an_applications_device_is_used_and_never_destroyed(layer):
    [found] = vk.devices()
    handle = create_as_an_application_does(found, ["VK_AMD_gpa_interface"])
    with vk.Device(handle) as device, device.clock_mode("peak"):
        assert engine(device.record_clocks(2)) == [1500, 1501]
    del device
    assert layer.log == [f"mode {PEAK}", f"mode {DEFAULT}"]
    vk.vkDestroyDevice(handle, None)


def test_an_applications_device_without_the_extension_is_explained(layer):
    [found] = vk.devices()
    handle = create_as_an_application_does(found, [])
    for physical_device in (None, vk.PhysicalDevice(found.handle)):
        with pytest.raises(vk.UnsupportedError, match="enable it in VkDeviceCreateInfo"):
            vk.Device(handle, physical_device).clock_info()
    with pytest.raises(TypeError, match=r"PhysicalDevice\(handle\)"):
        vk.Device(handle, found.handle)
    vk.vkDestroyDevice(handle, None)


def test_a_counter_session_reaches_the_driver_intact(device, layer):
    gpa, handle = device.commands, device.handle
    commands = vk.VkCommandBuffer.from_address(0xC0)
    created, sample = sb.Pointer[vk.VkGpaSessionAMD](), sb.Pointer[sb.uint32]()
    counter = vk.VkGpaPerfCounterAMD(blockType=vk.VkGpaPerfBlockAMD(6), eventID=4)
    begin = vk.VkGpaSampleBeginInfoAMD(
        sqShaderMask=vk.VkGpaSqShaderStageFlagBitsAMD(65),
        perfCounterCount=2,
        pPerfCounters=sb.Pointer[vk.VkGpaPerfCounterAMD]([vk.VkGpaPerfCounterAMD(), counter]),
        timingPostSample=8192,
    )
    info = vk.VkGpaSessionCreateInfoAMD(secondaryCopySource=1 << 63)
    assert gpa.vkCreateGpaSessionAMD(handle, info, None, created) is vk.VkResult.VK_SUCCESS
    session = created[0]
    gpa.vkCmdBeginGpaSessionAMD(commands, session)
    gpa.vkCmdBeginGpaSampleAMD(commands, session, begin, sample)
    gpa.vkCmdEndGpaSampleAMD(commands, session, sample[0])
    gpa.vkCmdEndGpaSessionAMD(commands, session)
    gpa.vkCmdCopyGpaSessionResultsAMD(commands, session)
    assert gpa.vkGetGpaSessionStatusAMD(handle, session) is vk.VkResult.VK_NOT_READY
    size = sb.Pointer[sb.size_t]()
    gpa.vkGetGpaSessionResultsAMD(handle, session, sample[0], size, None)
    results = sb.Pointer[sb.uint64](size[0] // 8)
    gpa.vkGetGpaSessionResultsAMD(handle, session, sample[0], size, results)
    gpa.vkResetGpaSessionAMD(handle, session)
    gpa.vkDestroyGpaSessionAMD(handle, session, None)

    assert list(results) == [7, 0xFEDCBA9876543210]
    assert layer.log == [
        "create 1000133003 8000000000000000",
        "begin c0 fedcba9876543210",
        "begin sample c0 fedcba9876543210 mask 65 block 6 event 4 post 8192",
        "end sample c0 fedcba9876543210 7",
        "end c0 fedcba9876543210",
        "copy c0 fedcba9876543210",
        "status fedcba9876543210",
        "reset fedcba9876543210",
        "destroy fedcba9876543210",
    ]
