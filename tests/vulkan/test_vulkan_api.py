"""The api that vk.xml gives, on lavapipe. The validation layer prints what it objects to."""

import os
import re
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

EXAMPLE = Path(__file__).parents[2] / "examples" / "vulkan_compute" / "square.py"
PRELUDE = """
import gc
import pytest
import structbind as sb
import structbind_vk as c
from structbind_vk import api as vk

application = vk.ApplicationInfo(apiVersion=vk.API_VERSION_1_3)
info = vk.InstanceCreateInfo(pApplicationInfo=application)
info.ppEnabledExtensionNames = ["VK_EXT_debug_utils"]
instance = vk.create_instance(info)
[gpu] = instance.enumerate_physical_devices()

def open_device(**more):
    queue = vk.DeviceQueueCreateInfo(pQueuePriorities=[1.0])
    return gpu.create_device(vk.DeviceCreateInfo(pQueueCreateInfos=[queue], **more))

def new_buffer(device, usage=vk.BUFFER_USAGE_TRANSFER_DST_BIT):
    return device.create_buffer(vk.BufferCreateInfo(size=64, usage=usage))

def new_memory(device):
    return device.allocate_memory(vk.MemoryAllocateInfo(allocationSize=4096))

def new_commands(device):
    pool = device.create_command_pool(vk.CommandPoolCreateInfo())
    info = vk.CommandBufferAllocateInfo(commandPool=pool, commandBufferCount=1)
    return device.allocate_command_buffers(info)[0]
"""


@pytest.fixture
def run(whole_api, run_python, lavapipe):
    return lambda code: run_python(PRELUDE + textwrap.dedent(code), **whole_api)


@pytest.fixture
def run_silently(run, validation):
    def run_silently(code):
        assert run(code) == ""

    return run_silently


def test_the_example_computes_and_the_validation_layer_is_silent(whole_api, validation):
    command = [sys.executable, "-W", "error", EXAMPLE]
    done = subprocess.run(command, env=os.environ | whole_api, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert re.fullmatch(r"1023 squared is 1046529 on llvmpipe.*\n", done.stdout)


def test_the_example_passes_mypy_and_does_no_bookkeeping(whole_api, tmp_path):
    pytest.importorskip("mypy")
    command = [sys.executable, "-m", "mypy", "--strict", EXAMPLE]
    environment = os.environ | whole_api
    done = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    text = EXAMPLE.read_text()
    assert not re.search("sType|SUCCESS|destroy|free_|type: ignore|cast", text)
    # These two say how many to make. No array goes with them.
    assert set(re.findall(r"\w+Count", text)) == {"descriptorCount", "commandBufferCount"}


def test_the_validation_layer_would_speak(run, validation):
    assert "VUID-VkBufferCreateInfo-usage" in run("new_buffer(open_device(), usage=0)")


@pytest.mark.parametrize(
    "end",
    [
        "sb.close(device)",
        "device.destroy()",
        "sb.close(instance)",
        "instance.destroy()",
        "objects.append(objects); del objects, device, gpu, instance; gc.collect(); sys.exit()",
        "sys.exit()",
    ],
)
def test_objects_are_destroyed_before_their_parents(run_silently, end):
    run_silently(
        f"""
        import sys
        device = open_device()
        objects = [new_buffer(device), new_memory(device), new_commands(device)]
        objects.append(device.get_queue(0, 0))
        device.bind_buffer_memory(*objects[:2], 0)
        {end}
        with pytest.raises(sb.ClosedError):
            objects[2].begin(vk.CommandBufferBeginInfo())
        with pytest.raises(sb.ClosedError):
            objects[3].wait_idle()
        assert all("closed" in repr(each) for each in objects)
        """
    )


def test_a_view_keeps_its_buffer_and_that_its_memory(run_silently):
    run_silently(
        """
        device = open_device()
        buffer = new_buffer(device, vk.BUFFER_USAGE_STORAGE_TEXEL_BUFFER_BIT)
        device.bind_buffer_memory(buffer, new_memory(device), 0)
        view = device.create_buffer_view(
            vk.BufferViewCreateInfo(buffer=buffer, format=vk.FORMAT_R32_UINT, range=64)
        )
        address = sb.pointer(buffer).address
        del buffer
        gc.collect()
        commands = new_commands(device)
        commands.begin(vk.CommandBufferBeginInfo())
        # The layer knows whether the buffer and its memory still exist.
        barrier = vk.BufferMemoryBarrier(buffer=c.VkBuffer.from_address(address), size=64)
        stage = vk.PIPELINE_STAGE_TRANSFER_BIT
        commands.cmd_pipeline_barrier(stage, stage, 0, [], [barrier], [])
        """
    )


def test_a_mapping_has_its_length_and_ends_with_its_memory(run_silently):
    run_silently(
        """
        device = open_device()
        with new_memory(device) as memory:
            mapped = device.map_memory(memory, 16, 32, 0)
            assert len(mapped) == 32
            with memoryview(mapped), pytest.raises(BufferError):
                device.unmap_memory(memory)
            numbers = sb.Pointer[sb.uint32].wrap(mapped)
            numbers[0] = 1
            device.unmap_memory(memory)
            with pytest.raises(sb.ClosedError):
                bytes(mapped)
            with pytest.raises(sb.ClosedError):
                numbers[0] = 2
            whole = device.map_memory(memory, 0, vk.WHOLE_SIZE, 0)
            with pytest.raises(TypeError, match="no known length"):
                len(whole)
        with pytest.raises(sb.ClosedError):
            whole.sized(1)
        """
    )


SETS = """
import array, weakref
from typing import Annotated

device = open_device()
STORAGE = vk.DESCRIPTOR_TYPE_STORAGE_BUFFER
pool = device.create_descriptor_pool(
    vk.DescriptorPoolCreateInfo(
        flags=vk.DESCRIPTOR_POOL_CREATE_FREE_DESCRIPTOR_SET_BIT,
        maxSets=2,
        pPoolSizes=[vk.DescriptorPoolSize(type=STORAGE, descriptorCount=2)],
    )
)
binding = vk.DescriptorSetLayoutBinding(descriptorType=STORAGE, descriptorCount=1)
layout = device.create_descriptor_set_layout(vk.DescriptorSetLayoutCreateInfo(pBindings=[binding]))
first, second = device.allocate_descriptor_sets(
    vk.DescriptorSetAllocateInfo(descriptorPool=pool, pSetLayouts=[layout, layout])
)
del layout

def storage():
    buffer = new_buffer(device, vk.BUFFER_USAGE_STORAGE_BUFFER_BIT)
    device.bind_buffer_memory(buffer, new_memory(device), 0)
    return buffer

def write(set_, buffer):
    whole = vk.DescriptorBufferInfo(buffer=buffer, range=vk.WHOLE_SIZE)
    return vk.WriteDescriptorSet(dstSet=set_, descriptorType=STORAGE, pBufferInfo=[whole])

@sb.Library("c").function
def memcmp(a: sb.VoidPtr, b: Annotated[sb.VoidPtr, sb.Kept(by="a")], n: sb.size_t) -> sb.c_int: ...

def watch(buffer):
    "A weak reference that dies when the buffer is destroyed."
    witness = array.array("b", [0])
    memcmp(buffer, witness, 0)
    return weakref.ref(witness)

def exists(watched):
    return watched() is not None
"""


def test_what_a_pool_takes_back_is_closed(run_silently):
    run_silently(
        SETS
        + textwrap.dedent(
            """
            with pytest.raises(BufferError):
                device.free_descriptor_sets(pool, [first, first])
            device.free_descriptor_sets(pool, [first])
            with pytest.raises(sb.ClosedError):
                device.free_descriptor_sets(pool, [first])
            device.update_descriptor_sets([write(second, storage())], [])
            device.reset_descriptor_pool(pool, 0)
            with pytest.raises(sb.ClosedError):
                write(second, storage())

            pool = device.create_command_pool(vk.CommandPoolCreateInfo())
            info = vk.CommandBufferAllocateInfo(commandPool=pool, commandBufferCount=2)
            freed, other = device.allocate_command_buffers(info)
            submission = vk.SubmitInfo(pCommandBuffers=[freed])
            device.free_command_buffers(pool, [freed])
            with pytest.raises(sb.ClosedError, match="pCommandBuffers"):
                device.get_queue(0, 0).submit([submission])
            with pytest.raises(sb.ClosedError):
                freed.begin(vk.CommandBufferBeginInfo())
            other.begin(vk.CommandBufferBeginInfo())
            """
        )
    )


def test_each_set_keeps_what_was_written_to_it_until_it_ends(run_silently):
    code = """
        writes = [write(first, storage()), write(second, storage())]
        one, two = (watch(each.pBufferInfo[0].buffer) for each in writes)
        device.update_descriptor_sets(writes, [])
        for each in writes:
            each.pBufferInfo[0].buffer = None
        gc.collect()
        assert exists(one) and exists(two)
        device.free_descriptor_sets(pool, [first])
        assert not exists(one) and exists(two)
        del second, writes, each
        device.reset_descriptor_pool(pool, 0)
        assert not exists(two)
    """
    run_silently(SETS + textwrap.dedent(code))


def test_a_command_buffer_keeps_what_it_names_until_it_is_recorded_again(run_silently):
    code = """
        usage = vk.BUFFER_USAGE_TRANSFER_SRC_BIT | vk.BUFFER_USAGE_TRANSFER_DST_BIT
        source, target = new_buffer(device, usage), new_buffer(device, usage)
        memory = new_memory(device)
        device.bind_buffer_memory(source, new_memory(device), 0)
        device.bind_buffer_memory(target, memory, 0)
        flags = vk.COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT
        pool = device.create_command_pool(vk.CommandPoolCreateInfo(flags=flags))
        info = vk.CommandBufferAllocateInfo(commandPool=pool, commandBufferCount=2)
        commands, other = device.allocate_command_buffers(info)
        commands.begin(vk.CommandBufferBeginInfo())
        commands.cmd_fill_buffer(source, 0, 64, 0x61616161)
        barrier = vk.BufferMemoryBarrier(buffer=storage(), size=64)
        stage = vk.PIPELINE_STAGE_TRANSFER_BIT
        commands.cmd_pipeline_barrier(stage, stage, 0, [], [barrier], [])
        commands.cmd_copy_buffer(source, target, [vk.BufferCopy(size=64)])
        commands.end()
        buffers = watch(source), watch(barrier.buffer)
        del source, target, barrier
        other.begin(vk.CommandBufferBeginInfo())
        gc.collect()
        queue = device.get_queue(0, 0)
        queue.submit([vk.SubmitInfo(pCommandBuffers=[commands])])
        queue.wait_idle()
        assert bytes(device.map_memory(memory, 0, 4, 0)) == b"aaaa"
        assert all(map(exists, buffers))
        commands.begin(vk.CommandBufferBeginInfo())
        assert not any(map(exists, buffers))
    """
    run_silently(SETS + textwrap.dedent(code))


def test_a_wrong_count_or_a_missing_handle_never_reaches_the_driver(run_silently):
    run_silently(
        """
        queue = vk.DeviceQueueCreateInfo(queueCount=9, pQueuePriorities=[1.0] * 9)
        queue.pQueuePriorities, queue.queueCount = [1.0], 9
        with pytest.raises(ValueError, match="queueCount"):
            gpu.create_device(vk.DeviceCreateInfo(pQueueCreateInfos=[queue]))
        with pytest.raises(sb.NullPointerError):
            c.vkGetPhysicalDeviceProperties(None, vk.PhysicalDeviceProperties())
        with pytest.raises(ValueError):
            c.vkEnumeratePhysicalDevices(instance, [5], sb.Pointer[c.VkPhysicalDevice](1))
        """
    )


def test_a_failure_raises_and_another_success_is_given(run):
    run(
        """
        with pytest.raises(vk.Error, match="VK_ERROR_EXTENSION_NOT_PRESENT") as raised:
            open_device(ppEnabledExtensionNames=["VK_NO_such_extension"])
        assert raised.value.status == -7
        device = open_device()
        fence = device.create_fence(vk.FenceCreateInfo())
        assert device.get_fence_status(fence) == vk.NOT_READY
        assert device.wait_for_fences([fence], vk.TRUE, 0) == vk.TIMEOUT
        none, room = sb.Pointer[sb.uint32](), sb.Pointer[c.VkPhysicalDevice]()
        assert c.vkEnumeratePhysicalDevices(instance, none, room) == vk.INCOMPLETE
        """
    )


def test_a_chain_goes_in_and_comes_back(run_silently):
    run_silently(
        """
        driver = vk.PhysicalDeviceDriverProperties()
        gpu.get_properties2(vk.PhysicalDeviceProperties2(pNext=driver))
        assert driver.driverID == vk.DRIVER_ID_MESA_LLVMPIPE
        assert gpu.get_properties2().properties.deviceName.startswith("llvmpipe")

        device = open_device(pNext=vk.PhysicalDeviceVulkan12Features(timelineSemaphore=vk.TRUE))
        kind = vk.SemaphoreTypeCreateInfo(semaphoreType=vk.SEMAPHORE_TYPE_TIMELINE, initialValue=41)
        semaphore = device.create_semaphore(vk.SemaphoreCreateInfo(pNext=kind))
        assert device.get_semaphore_counter_value(semaphore) == 41
        [family] = gpu.get_queue_family_properties2()
        assert family.queueFamilyProperties.queueCount == 1
        """
    )


def test_extension_commands_come_through_their_loaders(run_silently):
    run_silently(
        """
        device = open_device(ppEnabledExtensionNames=["VK_EXT_calibrated_timestamps"])
        assert vk.TIME_DOMAIN_DEVICE_EXT in gpu.get_calibrateable_time_domains_ext()
        info = vk.CalibratedTimestampInfoEXT(timeDomain=vk.TIME_DOMAIN_CLOCK_MONOTONIC_EXT)
        import time
        before = time.monotonic_ns()
        [stamp], deviation = device.get_calibrated_timestamps_ext([info])
        assert before <= stamp <= time.monotonic_ns()

        commands = new_commands(device)
        commands.begin(vk.CommandBufferBeginInfo())
        commands.cmd_insert_debug_utils_label_ext(vk.DebugUtilsLabelEXT(pLabelName="here"))
        with pytest.raises(sb.Error, match="vkGetCalibratedTimestampsEXT"):
            open_device().get_calibrated_timestamps_ext([info])
        assert open_device().get_proc_addr("vkGetCalibratedTimestampsEXT") is None
        """
    )


def test_a_messenger_keeps_its_callback(run):
    code = """
        severity = vk.DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT
        kind = vk.DEBUG_UTILS_MESSAGE_TYPE_GENERAL_BIT_EXT
        messenger = instance.create_debug_utils_messenger_ext(
            vk.DebugUtilsMessengerCreateInfoEXT(
                messageSeverity=severity,
                messageType=kind,
                pfnUserCallback=lambda severity, kind, data, user: print(data[0].pMessage) or 0,
            )
        )
        gc.collect()
        for text in "heard", "unheard":
            data = vk.DebugUtilsMessengerCallbackDataEXT(pMessage=text)
            instance.submit_debug_utils_message_ext(severity, kind, data)
            sb.close(messenger)
    """
    assert run(code) == "heard\n"


AMD = """
import structbind_vulkan_amd as amd
from structbind_vulkan_amd import api as gpa

features = amd.VkPhysicalDeviceGpaFeaturesAMD(clockModes=1)
device = open_device(pNext=features, ppEnabledExtensionNames=["VK_AMD_gpa_interface"])
"""


def test_the_device_layer_takes_the_apis_devices(run, layer):
    code = """
        with amd.Device(device, amd.PhysicalDevice(gpu)) as clocks, clocks.clock_mode("peak"):
            print(gpa.get_gpa_device_clock_info(device).engineClockFrequency)
        clocks = amd.Device(device)
        print(clocks.clock_info().engineClockFrequency)
        with pytest.raises(TypeError, match="expected a VkDevice"):
            amd.Device(gpu)
        with pytest.raises(TypeError):
            gpa.get_gpa_device_clock_info(gpu)
        sb.close(device)
        with pytest.raises(sb.ClosedError):
            clocks.clock_info()
        with pytest.raises(sb.SymbolNotFoundError, match="vkGetGpaDeviceClockInfoAMD"):
            gpa.get_gpa_device_clock_info(open_device())
    """
    assert run(AMD + textwrap.dedent(code)).split() == ["1500", "1001"]
    assert layer.modes == [5, 0]


def test_a_session_records_into_the_apis_command_buffer_and_ends_before_its_device(run, layer):
    code = """
        session = gpa.create_gpa_session(device, amd.VkGpaSessionCreateInfoAMD())
        commands = new_commands(device)
        gpa.cmd_begin_gpa_session(commands, session)
        info = amd.VkGpaSampleBeginInfoAMD(pPerfCounters=[amd.VkGpaPerfCounterAMD(eventID=9)])
        sample = gpa.cmd_begin_gpa_sample(commands, session, info)
        gpa.cmd_end_gpa_sample(commands, session, sample)
        gpa.cmd_end_gpa_session(commands, session)
        gpa.cmd_copy_gpa_session_results(commands, session)
        assert gpa.get_gpa_session_status(device, session) is amd.VkResult.VK_NOT_READY
        results = gpa.get_gpa_session_results(device, session, sample)
        assert list(sb.Pointer[sb.uint64].wrap(results)) == [7, 0xFEDCBA9876543210]
        gpa.reset_gpa_session(device, session)
        gpa.destroy_gpa_session(device, session)
        with pytest.raises(sb.ClosedError):
            gpa.reset_gpa_session(device, session)
        session = gpa.create_gpa_session(device, amd.VkGpaSessionCreateInfoAMD())
        print(f"{sb.addressof(commands):x}")
        sb.close(device)
    """
    commands, session = run(AMD + textwrap.dedent(code)).strip(), "fedcba9876543210"
    assert layer.log == [
        "create 1000133003 0",
        f"begin {commands} {session}",
        f"begin sample {commands} {session} mask 0 block 0 event 9 post 0",
        f"end sample {commands} {session} 7",
        f"end {commands} {session}",
        f"copy {commands} {session}",
        f"status {session}",
        f"reset {session}",
        f"destroy {session}",
        "create 1000133003 0",
        f"destroy {session}",
        "destroy device",
        "destroy instance",
    ]
