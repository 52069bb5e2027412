"""The core structs that create an instance and a device."""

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
    ppEnabledLayerNames: sb.Pointer[sb.CString] = sb.ZERO
    enabledExtensionCount: sb.uint32 = sb.ZERO
    ppEnabledExtensionNames: sb.Pointer[sb.CString] = sb.ZERO


class VkDeviceQueueCreateInfo(sb.Struct):
    sType: SType = Type.VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO
    pNext: sb.VoidPtr = sb.ZERO
    flags: VkFlags = sb.ZERO
    queueFamilyIndex: sb.uint32 = sb.ZERO
    queueCount: sb.uint32 = sb.ZERO
    pQueuePriorities: sb.Pointer[sb.float32] = sb.ZERO


class VkDeviceCreateInfo(sb.Struct):
    sType: SType = Type.VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO
    pNext: sb.VoidPtr = sb.ZERO
    flags: VkFlags = sb.ZERO
    queueCreateInfoCount: sb.uint32 = sb.ZERO
    pQueueCreateInfos: sb.Pointer[VkDeviceQueueCreateInfo] = sb.ZERO
    enabledLayerCount: sb.uint32 = sb.ZERO
    ppEnabledLayerNames: sb.Pointer[sb.CString] = sb.ZERO
    enabledExtensionCount: sb.uint32 = sb.ZERO
    ppEnabledExtensionNames: sb.Pointer[sb.CString] = sb.ZERO
    pEnabledFeatures: sb.Pointer[VkPhysicalDeviceFeatures] = sb.ZERO
