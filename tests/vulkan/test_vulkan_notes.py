"""The notes that the plugin makes of vk.xml."""

import json
import re
import subprocess
import sys

import newest_headers
import pytest

from structbind_vulkan_amd.plugin import structbind_notes


@pytest.fixture(scope="module")
def notes():
    return structbind_notes(newest_headers.VK_XML)


def audit(folder):
    command = [sys.executable, "-m", "structbind", "audit", "--json", folder]
    done = subprocess.run(command, capture_output=True, text=True)
    # A note that does not fit the header is reported here.
    assert (done.returncode, done.stderr) == (0, "")
    return json.loads(done.stdout)


@pytest.mark.parametrize("release", ["installed", "newest"])
def test_nearly_every_command_is_settled(release, installed_header, installed_xml, tmp_path):
    header, xml = installed_header, installed_xml
    if release == "newest":
        newest_headers.write(tmp_path)
        header, xml = (tmp_path / "vulkan" / "vulkan_core.h").read_text(), newest_headers.VK_XML
    (tmp_path / "pyproject.toml").write_text(
        f"""
        [tool.structbind]
        name = "vk"
        headers = ["vulkan/vulkan_core.h"]
        include-dirs = ["."]
        libraries = ["vulkan"]
        notes-from = ['{xml}']
        """
    )
    commands = set(re.findall(r"\(VKAPI_PTR \*PFN_(vk\w+)\)", header))
    found = audit(tmp_path)
    waiting = {function for question in found["open"] for function in question["functions"]}
    assert found["functions"] > 550 and waiting <= commands
    assert len(waiting) < 0.03 * len(commands)
    # All that is left is memory whose size only the driver or a template knows.
    assert {question["key"].partition(".")[2] for question in found["open"]} <= {
        *("pData", "ppData", "pAddress", "pTimings", "pMetricValues")
    }


def test_every_struct_has_the_structure_type_that_the_registry_gives(notes, xml):
    structs = [name for name in xml.types if xml.category(name) == "struct"]
    expected = {
        f"{name}.sType": field.value
        for name in structs
        for field in xml.fields(name)
        if field.value
    }
    assert len(expected) > 1000
    assert {key: notes[key]["default"] for key in notes if key.endswith(".sType")} == expected


@pytest.mark.parametrize(
    ("key", "option", "value"),
    [
        ("VkShaderModuleCreateInfo.pCode", "length", "codeSize / 4"),
        ("VkInstanceCreateInfo.ppEnabledLayerNames", "length", "enabledLayerCount"),
        ("VkDeviceMemory", "free", "vkFreeMemory"),
        ("VkPerformanceConfigurationINTEL", "free", "vkReleasePerformanceConfigurationINTEL"),
        ("vkAllocateDescriptorSets.pDescriptorSets", "borrowed", "pAllocateInfo.descriptorPool"),
        ("vkGetSwapchainImagesKHR.pSwapchainImages", "borrowed", "swapchain"),
        ("vkCreateDisplayModeKHR.pMode", "borrowed", "display"),
        ("vkRegisterDeviceEventEXT.pFence", "owned", "vkDestroyFence"),
        ("vkCreatePrivateDataSlotEXT.pPrivateDataSlot", "owned", "vkDestroyPrivateDataSlotEXT"),
        ("vkCreateRenderPass2KHR.pRenderPass", "owned", "vkDestroyRenderPass"),
        ("vkDestroyPrivateDataSlotEXT.privateDataSlot", "consumed", True),
        ("vkFreeCommandBuffers.commandPool", "consumed", False),
        ("vkCreateDebugReportCallbackEXT.pCreateInfo", "kept", "pCallback"),
        ("vkCreateInstance.pCreateInfo", "kept", "pInstance"),
        ("vkCreateImageView.pCreateInfo", "kept", "pView"),
        ("vkCreateSwapchainKHR.pCreateInfo", "kept", None),
        ("vkSetGpaDeviceClockModeAMD.pInfo", "out", None),
        ("vkGetLatencyTimingsNV.pLatencyMarkerInfo", "out", None),
        ("vkEnumeratePhysicalDevices.return", "again", "VK_INCOMPLETE"),
        ("vkCmdPipelineBarrier2.pDependencyInfo", "recorded", "commandBuffer"),
        ("vkCmdSetViewport.pViewports", "recorded", None),
        ("vkCmdDrawMultiEXT.stride", "default", "sizeof"),
        ("vkCreateComputePipelines.return", "fails", "not in (VK_SUCCESS)"),
        ("vkGetQueryPoolResults.return", "fails", "not in (VK_SUCCESS, VK_NOT_READY)"),
        ("vkGetPhysicalDeviceSurfaceSupportKHR", "loader", "vkGetInstanceProcAddr"),
        ("vkCmdBeginGpaSessionAMD", "loader", "vkGetDeviceProcAddr"),
    ],
)
def test_a_note_agrees_with_the_specification(notes, key, option, value):
    assert notes[key].get(option) == value


def test_another_kind_of_file_is_left_to_other_plugins(tmp_path):
    (tmp_path / "notes.json").write_text("{}")
    assert structbind_notes(tmp_path / "notes.json") is None
    assert structbind_notes(newest_headers.VK_XML.with_name("video.xml")) is None


def test_a_registry_that_is_cut_short_is_named(installed_xml, tmp_path):
    (tmp_path / "vk.xml").write_bytes(installed_xml.read_bytes()[:5000])
    command = [sys.executable, "-m", "structbind", "generate", "vulkan/vulkan_core.h"]
    command += ["--name", "vk", "--out", "made", "--notes-from", "vk.xml"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 1 and re.search(r"cannot read .*vk.xml: .*line \d+", done.stderr)
