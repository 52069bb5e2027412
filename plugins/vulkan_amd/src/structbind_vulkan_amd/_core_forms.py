# mypy: disable-error-code="empty-body"
"""The core commands that the device layer makes and lists things with, in Python's shape.

They are declared again here since the package's own names for them leave everything to the caller.
"""

from typing import Annotated

import structbind as sb
from structbind_vulkan_amd._basics import VkDevice, VkInstance, VkPhysicalDevice, VkResult
from structbind_vulkan_amd._commands import (
    VkAllocationCallbacks,
    loader,
    vkDestroyDevice,
    vkDestroyInstance,
)
from structbind_vulkan_amd._creation import VkDeviceCreateInfo, VkInstanceCreateInfo
from structbind_vulkan_amd._errors import Checked
from structbind_vulkan_amd._properties import VkExtensionProperties

Extensions = Annotated[sb.Mut[VkExtensionProperties], sb.Length("pPropertyCount")]


@loader.function
def vkEnumerateInstanceExtensionProperties(
    pLayerName: sb.CString, pPropertyCount: sb.Mut[sb.uint32], pProperties: Extensions
) -> Checked: ...


@loader.function
def vkCreateInstance(
    pCreateInfo: sb.Ref[VkInstanceCreateInfo],
    pAllocator: sb.Ref[VkAllocationCallbacks],
    pInstance: sb.Mut[Annotated[VkInstance, sb.Owned(vkDestroyInstance)]],
) -> Checked: ...


@loader.function
def vkEnumeratePhysicalDevices(
    instance: VkInstance,
    pCount: sb.Mut[sb.uint32],
    pPhysicalDevices: Annotated[
        sb.Mut[Annotated[VkPhysicalDevice, sb.Borrowed("instance")]], sb.Length("pCount")
    ],
) -> Checked: ...


@loader.function
def vkEnumerateDeviceExtensionProperties(
    physicalDevice: VkPhysicalDevice,
    pLayerName: sb.CString,
    pPropertyCount: sb.Mut[sb.uint32],
    pProperties: Extensions,
) -> Checked: ...


@loader.function
def vkCreateDevice(
    physicalDevice: Annotated[VkPhysicalDevice, sb.Kept(by="pDevice")],
    pCreateInfo: sb.Ref[VkDeviceCreateInfo],
    pAllocator: sb.Ref[VkAllocationCallbacks],
    pDevice: sb.Mut[Annotated[VkDevice, sb.Owned(vkDestroyDevice)]],
) -> Checked: ...


@sb.calls(vkEnumerateInstanceExtensionProperties, pLayerName=None)
def instance_extensions() -> tuple[VkResult, list[VkExtensionProperties]]: ...


@sb.calls(vkCreateInstance, pAllocator=None)
def create_instance(pCreateInfo: VkInstanceCreateInfo) -> VkInstance: ...


@sb.calls(vkEnumeratePhysicalDevices)
def physical_devices(instance: VkInstance) -> tuple[VkResult, list[VkPhysicalDevice]]: ...


@sb.calls(vkEnumerateDeviceExtensionProperties, pLayerName=None)
def device_extensions(
    physicalDevice: VkPhysicalDevice,
) -> tuple[VkResult, list[VkExtensionProperties]]: ...


@sb.calls(vkCreateDevice, pAllocator=None)
def create_device(
    physicalDevice: VkPhysicalDevice, pCreateInfo: VkDeviceCreateInfo
) -> VkDevice: ...
