"""Listing, querying, owning and probing devices through the real loader."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from unittest.mock import ANY

import pytest

import structbind as sb
import structbind_vulkan_amd as vk
from structbind.testing import isolated_registry

GPA = "VK_AMD_gpa_interface"


def probe():
    return isolated_registry("vulkan_amd").probe("vulkan_amd")


def test_lavapipe_is_listed_as_vulkaninfo_lists_it(lavapipe):
    if not shutil.which("vulkaninfo"):
        pytest.skip("vulkaninfo is missing; on Debian, install vulkan-tools")
    text = subprocess.run(["vulkaninfo"], capture_output=True, text=True, check=True).stdout
    listed = dict(reversed(re.findall(r"^\t(\w+) += (.+)$", text, re.MULTILINE)))
    extensions = re.search(r"\nDevice Extensions.*\n(?:-+\n)?((?:\t.*\n)+)", text)[1]
    [found] = vk.devices()
    assert found.name == listed["deviceName"]
    assert found.properties.deviceType.name == f"VK_{listed['deviceType']}"
    assert found.properties.limits.nonCoherentAtomSize == int(listed["nonCoherentAtomSize"], 0)
    assert found.extensions == set(re.findall(r"VK_\w+", extensions))
    assert probe() == {
        "available": True,
        "reason": None,
        "devices": [
            {
                "name": listed["deviceName"],
                "vendor_id": listed["vendorID"],
                "api_version": re.search(r"\d+\.\d+\.\d+", listed["apiVersion"])[0],
                "amd_extensions": sorted(re.findall(r"VK_AMD_\w+", extensions)),
                "reports_clocks": False,
                "clocks": None,
                "reason": ANY,
            }
        ],
    }


def test_a_query_names_the_extension_that_vk_xml_gives_its_struct(lavapipe, xml):
    [found] = vk.devices()
    needs = {
        name: extension
        for extension in xml.amd_extensions()
        for name in xml.required(extension, "type")
        if "VkPhysicalDevice" in xml.types[name].get("structextends", "")
    }
    assert len(needs) == 8
    for name, extension in needs.items():
        with pytest.raises(vk.UnsupportedError, match=f"does not have {extension}$"):
            found.query(getattr(vk, name))
    for wrong in (vk.VkGpaPerfCounterAMD, vk.VkPhysicalDeviceGpaFeaturesAMD(), "features"):
        with pytest.raises(TypeError, match="query takes one of the classes"):
            found.query(wrong)


def test_the_lavapipe_path_is_clean_under_the_validation_layer(validation, run_python):
    printed = run_python("""
        import structbind as sb
        import structbind_vulkan_amd as vk

        sb.registry(only=["vulkan_amd"]).probe("vulkan_amd")
        [found] = vk.devices()
        with found.open() as device:
            try:
                device.clock_info()
            except vk.UnsupportedError as error:
                assert "does not have" in str(error)
        found.open()
        del found, device
        left_open = vk.devices()[0].open()
    """)
    assert printed == ""


def test_the_validation_layer_does_report_a_mistake(validation, run_python):
    printed = run_python("""
        import structbind_vulkan_amd as vk
        info = vk.VkPhysicalDeviceProperties2(sType=0)
        vk.vkGetPhysicalDeviceProperties2(vk.devices()[0].handle, info)
    """)
    assert "VUID-VkPhysicalDeviceProperties2-sType-sType" in printed


def test_no_loader_is_explained(monkeypatch):
    commands = sys.modules[vk.GpaCommands.__module__]
    monkeypatch.setattr(commands, "loader", sb.Library("libvulkan-absent.so.1"))
    with pytest.raises(sb.LibraryNotFoundError, match="no Vulkan loader; install"):
        vk.devices()
    report = probe()
    assert not report["available"] and "libvulkan1" in report["reason"]


def test_no_driver_is_explained(lavapipe, monkeypatch, tmp_path):
    for variable in ("VK_DRIVER_FILES", "VK_ICD_FILENAMES"):
        monkeypatch.setenv(variable, str(tmp_path / "absent.json"))
    with pytest.raises(vk.IncompatibleDriverError) as caught:
        vk.devices()
    assert caught.value.result == -9
    report = probe()
    assert not report["available"] and "AMDVLK" in report["reason"]


def test_a_device_without_the_extension_names_the_driver_that_has_it(lavapipe):
    with vk.devices()[0].open() as device, pytest.raises(vk.UnsupportedError) as caught:
        device.clock_info()
    for message in (str(caught.value), probe()["devices"][0]["reason"]):
        assert re.search(f"does not have {GPA}.*AMDVLK", message)


def test_a_portability_driver_is_listed(lavapipe, monkeypatch, tmp_path):
    manifest = json.loads(Path(os.environ["VK_DRIVER_FILES"].split(":")[-1]).read_text())
    manifest["file_format_version"] = "1.0.1"
    manifest["ICD"]["is_portability_driver"] = True
    (tmp_path / "portable.json").write_text(json.dumps(manifest))
    for variable in ("VK_DRIVER_FILES", "VK_ICD_FILENAMES"):
        monkeypatch.setenv(variable, str(tmp_path / "portable.json"))
    unasked = vk.vkCreateInstance(vk.VkInstanceCreateInfo(), None, sb.Pointer[vk.VkInstance]())
    assert unasked == vk.VkResult.VK_ERROR_INCOMPATIBLE_DRIVER
    assert len(vk.devices()) == 1


def test_a_portability_device_is_opened_with_the_subset_extension(layer):
    layer.play("portability_subset")
    with vk.devices()[0].open() as device:
        assert device.clock_info().engineClockFrequency == 1000


def test_no_device_is_explained(layer):
    layer.play("no_hardware")
    assert vk.devices() == []
    report = probe()
    assert not report["available"] and "finds no device" in report["reason"]


def test_amd_properties_and_features_are_read(layer):
    [found] = vk.devices()
    core = sb.asdict(found.query(vk.VkPhysicalDeviceShaderCorePropertiesAMD))
    assert list(core.values())[2:] == list(range(1, 15))
    assert found.query(vk.VkPhysicalDeviceShaderCoreProperties2AMD).activeComputeUnitCount == 15
    assert found.query(vk.VkPhysicalDeviceGpaProperties2AMD).revisionId == 17
    assert found.query(vk.VkPhysicalDeviceCoherentMemoryFeaturesAMD).deviceCoherentMemory == 1
    features = found.query(vk.VkPhysicalDeviceGpaFeaturesAMD)
    assert (features.perfCounters, features.sqThreadTracing, features.clockModes) == (1, 0, 1)


def test_gpa_properties_come_with_the_blocks_that_the_driver_wrote(layer):
    gpa = vk.devices()[0].query(vk.VkPhysicalDeviceGpaPropertiesAMD)
    assert (gpa.maxSqttSeBufferSize, gpa.shaderEngineCount, gpa.perfBlockCount) == (1 << 40, 16, 3)
    assert [(block.blockType.name, block.maxStreamingCounters) for block in gpa.pPerfBlocks] == [
        ("VK_GPA_PERF_BLOCK_CPF_AMD", 14),
        ("VK_GPA_PERF_BLOCK_SQ_AMD", 24),
        ("VK_GPA_PERF_BLOCK_RLCUSER_AMD", 34),
    ]


@pytest.mark.parametrize(
    ("fault", "message"), [("old_driver", "does not fill in"), ("vulkan_1_0", "needs 1.1")]
)
def test_a_struct_that_the_driver_would_skip_is_not_an_answer(layer, fault, message):
    layer.play(fault)
    with pytest.raises(vk.UnsupportedError, match=message):
        vk.devices()[0].query(vk.VkPhysicalDeviceGpaProperties2AMD)


def test_a_list_that_grows_between_the_two_calls_is_read_again(layer):
    layer.play("late_extension")
    assert GPA in vk.devices()[0].extensions


def test_an_array_shorter_than_its_count_never_reaches_the_driver(device):
    count, one = sb.Pointer[sb.uint32]([2]), sb.Pointer[vk.VkExtensionProperties](1)
    with pytest.raises(ValueError, match="pPropertyCount"):
        vk.vkEnumerateDeviceExtensionProperties(vk.devices()[0].handle, None, count, one)
    size, data = sb.Pointer[sb.size_t]([16]), bytearray(15)
    with pytest.raises(ValueError, match="16"):
        device.commands.vkGetGpaSessionResultsAMD(device.handle, 1, 7, size, data)
    assert not any(bytes(one) + data)


def test_a_device_is_destroyed_once_and_before_its_instance(layer):
    device = vk.devices()[0].open()
    assert layer.log == []
    device.close()
    device.close()
    assert layer.log == ["destroy device"]
    del device
    assert layer.log == ["destroy device", "destroy instance"]
    vk.devices()[0].open()
    assert layer.log == 2 * ["destroy device", "destroy instance"]


def test_closing_a_physical_handle_leaves_its_device_working(layer):
    [found] = vk.devices()
    with found.open() as device:
        found.handle.close()
        assert device.clock_info().engineClockFrequency == 1000
        with pytest.raises(sb.ClosedError):
            found.open()


@pytest.mark.parametrize("borrower", [vk.Device, vk.GpaCommands, vk.PhysicalDevice])
def test_a_wrong_handle_never_reaches_the_loader(borrower):
    kind = vk.VkPhysicalDevice if borrower is vk.PhysicalDevice else vk.VkDevice
    for wrong in (None, 0x1000, vk.VkInstance.from_address(0x1000)):
        with pytest.raises(TypeError, match=r"from_address\(address\)"):
            borrower(wrong)
    with pytest.raises(sb.NullPointerError, match="VK_NULL_HANDLE"):
        borrower(kind.from_address(0))


def test_the_probe_command_shows_the_clocks(layer):
    command = [sys.executable, "-m", "structbind", "probe", "vulkan_amd", "--json"]
    printed = subprocess.run(command, capture_output=True, check=True).stdout
    [report] = json.loads(printed)["vulkan_amd"]["devices"]
    assert (report["name"], report["reports_clocks"], report["reason"]) == (
        "test layer",
        True,
        None,
    )
    assert report["clocks"] == {
        "engine_mhz": 1000,
        "engine_ratio_to_peak": 0.5,
        "memory_mhz": 750,
        "memory_ratio_to_peak": 0.75,
    }
    assert layer.log == ["destroy device", "destroy instance"]


@pytest.mark.parametrize(
    ("fault", "reason"),
    [
        ("old_driver", "but not vkGetGpaDeviceClockInfoAMD"),
        ("lost_at_once", "VK_ERROR_DEVICE_LOST"),
        ("clocks_unavailable", "the clocks are unavailable"),
        ("blank_reading", "reports no frequency"),
        ("no_device_memory", "vkCreateDevice failed with VK_ERROR_OUT_OF_DEVICE_MEMORY"),
    ],
)
def test_the_probe_says_why_a_device_has_no_clocks(layer, fault, reason):
    layer.play(fault)
    [report] = probe()["devices"]
    assert (report["reports_clocks"], report["clocks"]) == (False, None)
    assert reason in report["reason"]


def test_the_probe_shows_no_zero_for_a_clock_that_was_not_read(layer):
    layer.play("no_memory_clock")
    assert list(probe()["devices"][0]["clocks"].values()) == [1000, 0.5, None, None]
