# mypy: disable-error-code="empty-body"
"""The loader's core commands, and the twelve of VK_AMD_gpa_interface, in C's shape.

An array is checked against its count. Vulkan's other rules of valid usage are the caller's to keep.
"""

from typing import Annotated, Any, get_type_hints

import structbind as sb
from structbind_vulkan_amd._basics import (
    Result,
    VkCommandBuffer,
    VkDevice,
    VkInstance,
    VkPhysicalDevice,
)
from structbind_vulkan_amd._clock_info import VkGpaDeviceGetClockInfoAMD
from structbind_vulkan_amd._creation import VkDeviceCreateInfo, VkInstanceCreateInfo
from structbind_vulkan_amd._gpa import (
    VkGpaDeviceClockModeInfoAMD,
    VkGpaSampleBeginInfoAMD,
    VkGpaSessionAMD,
    VkGpaSessionCreateInfoAMD,
)
from structbind_vulkan_amd._handles import borrow
from structbind_vulkan_amd._properties import (
    VkExtensionProperties,
    VkPhysicalDeviceFeatures2,
    VkPhysicalDeviceProperties,
    VkPhysicalDeviceProperties2,
)

loader = sb.Library("libvulkan.so.1", "vulkan-1", "vulkan")

PFN_vkVoidFunction = sb.Function[[], None]


class VkAllocationCallbacks(sb.Opaque):
    """Pass None, or the application's own callbacks as a `VoidPtr`."""


@loader.function
def vkCreateInstance(
    pCreateInfo: sb.Ref[VkInstanceCreateInfo],
    pAllocator: sb.Ref[VkAllocationCallbacks],
    pInstance: sb.Mut[VkInstance],
) -> Result:
    """The caller owns the new instance, and ends it with `vkDestroyInstance`."""


@loader.function
def vkDestroyInstance(
    instance: VkInstance, pAllocator: sb.Ref[VkAllocationCallbacks] = None
) -> None:
    """End an instance that the caller owns. Its physical devices' handles end with it."""


@loader.function
def vkEnumeratePhysicalDevices(
    instance: VkInstance,
    pPhysicalDeviceCount: sb.Mut[sb.uint32],
    pPhysicalDevices: Annotated[sb.Mut[VkPhysicalDevice], sb.Length("pPhysicalDeviceCount")],
) -> Result:
    """The instance owns the handles."""


@loader.function
def vkEnumerateDeviceExtensionProperties(
    physicalDevice: VkPhysicalDevice,
    pLayerName: sb.CString,
    pPropertyCount: sb.Mut[sb.uint32],
    pProperties: Annotated[sb.Mut[VkExtensionProperties], sb.Length("pPropertyCount")],
) -> Result:
    """Fill an array that the caller owns, or with None give only the count."""


@loader.function
def vkGetPhysicalDeviceProperties(
    physicalDevice: VkPhysicalDevice, pProperties: sb.Mut[VkPhysicalDeviceProperties]
) -> None:
    """Fill a struct that the caller owns."""


@loader.function
def vkGetPhysicalDeviceProperties2(
    physicalDevice: VkPhysicalDevice, pProperties: sb.Mut[VkPhysicalDeviceProperties2]
) -> None:
    """Fill a struct and its `pNext` chain, all of which the caller owns."""


@loader.function
def vkGetPhysicalDeviceFeatures2(
    physicalDevice: VkPhysicalDevice, pFeatures: sb.Mut[VkPhysicalDeviceFeatures2]
) -> None:
    """Fill a struct and its `pNext` chain, all of which the caller owns."""


@loader.function
def vkCreateDevice(
    physicalDevice: VkPhysicalDevice,
    pCreateInfo: sb.Ref[VkDeviceCreateInfo],
    pAllocator: sb.Ref[VkAllocationCallbacks],
    pDevice: sb.Mut[VkDevice],
) -> Result:
    """The caller owns the new device, and ends it with `vkDestroyDevice`."""


@loader.function
def vkDestroyDevice(device: VkDevice, pAllocator: sb.Ref[VkAllocationCallbacks] = None) -> None:
    """End a device that the caller owns."""


@loader.function
def vkGetDeviceProcAddr(device: VkDevice, pName: sb.CString) -> PFN_vkVoidFunction:
    """The function is NULL, and false, unless the device has the command. The driver owns it."""


class GpaCommands:
    """The commands of VK_AMD_gpa_interface for one device, valid for as long as it is.

    The driver owns the functions. The caller owns the device, every argument, and each session
    that it creates. A command that the device lacks is false, and calling it raises
    NullPointerError.
    """

    vkCreateGpaSessionAMD: sb.Function[
        [
            VkDevice,
            sb.Ref[VkGpaSessionCreateInfoAMD],
            sb.Ref[VkAllocationCallbacks],
            sb.Mut[VkGpaSessionAMD],
        ],
        Result,
    ]
    vkDestroyGpaSessionAMD: sb.Function[
        [VkDevice, VkGpaSessionAMD, sb.Ref[VkAllocationCallbacks]], None
    ]
    vkSetGpaDeviceClockModeAMD: sb.Function[[VkDevice, sb.Mut[VkGpaDeviceClockModeInfoAMD]], Result]
    vkGetGpaDeviceClockInfoAMD: sb.Function[[VkDevice, sb.Mut[VkGpaDeviceGetClockInfoAMD]], Result]
    vkCmdBeginGpaSessionAMD: sb.Function[[VkCommandBuffer, VkGpaSessionAMD], Result]
    vkCmdEndGpaSessionAMD: sb.Function[[VkCommandBuffer, VkGpaSessionAMD], Result]
    vkCmdBeginGpaSampleAMD: sb.Function[
        [VkCommandBuffer, VkGpaSessionAMD, sb.Ref[VkGpaSampleBeginInfoAMD], sb.Mut[sb.uint32]],
        Result,
    ]
    vkCmdEndGpaSampleAMD: sb.Function[[VkCommandBuffer, VkGpaSessionAMD, sb.uint32], None]
    vkGetGpaSessionStatusAMD: sb.Function[[VkDevice, VkGpaSessionAMD], Result]
    vkGetGpaSessionResultsAMD: sb.Function[
        [
            VkDevice,
            VkGpaSessionAMD,
            sb.uint32,
            sb.Mut[sb.size_t],
            Annotated[sb.Mut[Any], sb.Length("arg4")],
        ],
        Result,
    ]
    vkResetGpaSessionAMD: sb.Function[[VkDevice, VkGpaSessionAMD], Result]
    vkCmdCopyGpaSessionResultsAMD: sb.Function[[VkCommandBuffer, VkGpaSessionAMD], None]

    def __init__(self, device: VkDevice | sb.Opaque) -> None:
        handle = borrow(device, VkDevice, "VkDevice")
        for name, signature in get_type_hints(GpaCommands, include_extras=True).items():
            address = vkGetDeviceProcAddr(handle, name).address
            setattr(self, name, signature.from_address(address, owner=handle))
