"""The vulkan_amd plugin beside one generated from the installed vulkan_core.h."""

import pytest
from registry.installed_plugins import generate_and_install


@pytest.fixture(scope="module")
def generated(installed_header, tmp_path_factory):
    """The environment for a plugin whose name sorts before vulkan_amd."""
    wanted = ["vkCreateDevice", "vkDestroyDevice", "vkGetPhysicalDeviceProperties*", "Vk*AMD"]
    arguments = ["vulkan/vulkan_core.h", "--library", "vulkan", *(f"--only={w}" for w in wanted)]
    return generate_and_install(tmp_path_factory.mktemp("generated"), "vk", *arguments)


def test_a_query_for_another_plugins_name_does_not_import_it(generated, run_python):
    code = """
        import sys, structbind as sb
        print(sb.Sizeof.cl_int, "structbind_vk" in sys.modules)
        info = sb.registry()["VkDeviceCreateInfo"]
        print(info.plugin, info.type().sType.name, "structbind_vk" in sys.modules)
    """
    assert run_python(code, **generated).splitlines() == [
        "4 False",
        "vulkan_amd VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO True",
    ]


def test_structs_and_handles_pass_in_both_directions(generated, lavapipe, run_python):
    code = """
        import structbind as sb, structbind_vk as whole, structbind_vulkan_amd as amd

        for info in sb.registry().types(plugin="vulkan_amd", kind="struct"):
            if hasattr(whole, info.name) and info.name != "VkBaseOutStructure":
                sb.Pointer[getattr(whole, info.name)]([info.type()])

        [gpu] = amd.devices()
        properties = whole.VkPhysicalDeviceProperties()
        amd.vkGetPhysicalDeviceProperties(gpu.handle, properties)
        assert properties.deviceName == gpu.name

        queue = amd.VkDeviceQueueCreateInfo(pQueuePriorities=sb.Pointer[sb.float32]([1]))
        info, made = amd.VkDeviceCreateInfo(pQueueCreateInfos=queue), sb.Pointer[whole.VkDevice]()
        amd.check_result(whole.vkCreateDevice(gpu.handle, info, None, made))
        with amd.Device(made[0], gpu) as device:
            print(device.handle == made[0])
            whole.vkDestroyDevice(device.handle, None)
    """
    assert run_python(code, **generated) == "True\n"
