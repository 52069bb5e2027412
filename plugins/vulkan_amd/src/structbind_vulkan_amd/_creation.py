"""The core structs that create an instance and a device."""

from typing import Annotated

import structbind as sb
from structbind_vulkan_amd._basics import SType, VkFlags
from structbind_vulkan_amd._basics import VkStructureType as Type
from structbind_vulkan_amd._properties import VkPhysicalDeviceFeatures


class VkApplicationInfo(sb.Struct):
    sType: SType = Type.VK_STRUCTURE_TYPE_APPLICATION_INFO
    pNext: sb.VoidPtr = sb.ZERO
    pApplicationName: sb.CString = sb.ZERO
    applicationVersion: sb.uint32 = sb.ZERO
    pEngineName: sb.CString = sb.ZERO
    engineVersion: sb.uint32 = sb.ZERO
    apiVersion: sb.uint32 = sb.ZERO


class VkInstanceCreateInfo(sb.Struct):
    sType: SType = Type.VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO
    pNext: sb.VoidPtr = sb.ZERO
    flags: VkFlags = sb.ZERO
    pApplicationInfo: sb.Pointer[VkApplicationInfo] = sb.ZERO
    enabledLayerCount: sb.uint32 = sb.ZERO
    ppEnabledLayerNames: Annotated[sb.Pointer[sb.CString], sb.Length("enabledLayerCount")] = sb.ZERO
    enabledExtensionCount: sb.uint32 = sb.ZERO
    ppEnabledExtensionNames: Annotated[
        sb.Pointer[sb.CString], sb.Length("enabledExtensionCount")
    ] = sb.ZERO


class VkDeviceQueueCreateInfo(sb.Struct):
    sType: SType = Type.VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO
    pNext: sb.VoidPtr = sb.ZERO
    flags: VkFlags = sb.ZERO
    queueFamilyIndex: sb.uint32 = sb.ZERO
    queueCount: sb.uint32 = sb.ZERO
    pQueuePriorities: Annotated[sb.Pointer[sb.float32], sb.Length("queueCount")] = sb.ZERO


class VkDeviceCreateInfo(sb.Struct):
    sType: SType = Type.VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO
    pNext: sb.VoidPtr = sb.ZERO
    flags: VkFlags = sb.ZERO
    queueCreateInfoCount: sb.uint32 = sb.ZERO
    pQueueCreateInfos: Annotated[
        sb.Pointer[VkDeviceQueueCreateInfo], sb.Length("queueCreateInfoCount")
    ] = sb.ZERO
    enabledLayerCount: sb.uint32 = sb.ZERO
    ppEnabledLayerNames: Annotated[sb.Pointer[sb.CString], sb.Length("enabledLayerCount")] = sb.ZERO
    enabledExtensionCount: sb.uint32 = sb.ZERO
    ppEnabledExtensionNames: Annotated[
        sb.Pointer[sb.CString], sb.Length("enabledExtensionCount")
    ] = sb.ZERO
    pEnabledFeatures: sb.Pointer[VkPhysicalDeviceFeatures] = sb.ZERO
