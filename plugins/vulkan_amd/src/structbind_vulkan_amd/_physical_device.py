"""Listing the machine's Vulkan devices, and asking each for AMD's properties and features."""

from collections.abc import Callable
from functools import partial
from typing import Annotated, Any, TypeVar

import structbind as sb
from structbind_vulkan_amd import _commands as vk
from structbind_vulkan_amd import _extensions as amd
from structbind_vulkan_amd import _gpa as gpa
from structbind_vulkan_amd._basics import (
    VK_API_VERSION_1_1,
    VkBool32,
    VkDevice,
    VkInstance,
    VkPhysicalDevice,
    VkResult,
)
from structbind_vulkan_amd._chain import chain
from structbind_vulkan_amd._creation import (
    VkApplicationInfo,
    VkDeviceCreateInfo,
    VkDeviceQueueCreateInfo,
    VkInstanceCreateInfo,
)
from structbind_vulkan_amd._device import Device
from structbind_vulkan_amd._errors import InitializationFailedError, UnsupportedError, check_result
from structbind_vulkan_amd._handles import borrow, own
from structbind_vulkan_amd._properties import (
    VkExtensionProperties,
    VkPhysicalDeviceFeatures2,
    VkPhysicalDeviceProperties,
    VkPhysicalDeviceProperties2,
)

Answer = TypeVar("Answer", bound=sb.Struct)
Element = TypeVar("Element")

GPA = gpa.VK_AMD_GPA_INTERFACE_EXTENSION_NAME
UNWRITTEN = 0xFFFF_FFFF

# A portability driver, such as MoltenVK, implements only part of Vulkan. The loader hides it unless
# the instance asks for it, and its devices must be created with the subset extension.
PORTABILITY_ENUMERATION = "VK_KHR_portability_enumeration"
PORTABILITY_SUBSET = "VK_KHR_portability_subset"
VK_INSTANCE_CREATE_ENUMERATE_PORTABILITY_BIT_KHR = 1

# The extension that a driver must have before it fills in each struct.
PROPERTIES: dict[type[sb.Struct], str] = {
    amd.VkPhysicalDeviceShaderCorePropertiesAMD: "VK_AMD_shader_core_properties",
    amd.VkPhysicalDeviceShaderCoreProperties2AMD: "VK_AMD_shader_core_properties2",
    gpa.VkPhysicalDeviceGpaPropertiesAMD: GPA,
    gpa.VkPhysicalDeviceGpaProperties2AMD: GPA,
}
FEATURES: dict[type[sb.Struct], str] = {
    amd.VkPhysicalDeviceAntiLagFeaturesAMD: "VK_AMD_anti_lag",
    amd.VkPhysicalDeviceCoherentMemoryFeaturesAMD: "VK_AMD_device_coherent_memory",
    amd.VkPhysicalDeviceShaderEarlyAndLateFragmentTestsFeaturesAMD: (
        "VK_AMD_shader_early_and_late_fragment_tests"
    ),
    gpa.VkPhysicalDeviceGpaFeaturesAMD: GPA,
}


class VkPhysicalDeviceIDProperties(sb.Struct):
    """What `PhysicalDevice._identify` asks the driver for."""

    sType: sb.int32 = 1000071004
    pNext: sb.VoidPtr = sb.ZERO
    deviceUUID: Annotated[bytes, sb.Length(16)] = sb.ZERO
    driverUUID: Annotated[bytes, sb.Length(16)] = sb.ZERO
    deviceLUID: Annotated[bytes, sb.Length(8)] = sb.ZERO
    deviceNodeMask: sb.uint32 = sb.ZERO
    deviceLUIDValid: VkBool32 = sb.ZERO


class PhysicalDevice:
    """A GPU, or a driver's stand-in for one.

    `PhysicalDevice(handle)` borrows an application's `VkPhysicalDevice`. Its instance must be of
    Vulkan 1.1 or later, and must outlive this object.
    """

    def __init__(self, handle: VkPhysicalDevice) -> None:
        self.handle = borrow(handle, VkPhysicalDevice, "VkPhysicalDevice")
        self.properties = VkPhysicalDeviceProperties()
        vk.vkGetPhysicalDeviceProperties(self.handle, self.properties)
        self.name = self.properties.deviceName
        extensions = _enumerate(
            "vkEnumerateDeviceExtensionProperties",
            partial(vk.vkEnumerateDeviceExtensionProperties, self.handle, None),
            sb.Pointer[VkExtensionProperties],
        )
        self.extensions = frozenset(extension.extensionName for extension in extensions)

    def __repr__(self) -> str:
        return f"<PhysicalDevice {self.name!r}>"

    def query(self, kind: type[Answer]) -> Answer:
        """A new `VkPhysicalDevice...AMD` struct, filled in by the driver. The caller owns it.

        A driver skips a struct that it does not know, which would leave zeros that look like
        answers. That raises UnsupportedError instead.
        """
        extensions = PROPERTIES | FEATURES
        if not isinstance(kind, type) or kind not in extensions:
            names = ", ".join(known.__name__ for known in extensions)
            raise TypeError(f"query takes one of the classes {names}; got {kind!r}")
        if extensions[kind] not in self.extensions:
            raise UnsupportedError(f"{self.name} does not have {extensions[kind]}")
        if self.properties.apiVersion < VK_API_VERSION_1_1:
            raise UnsupportedError(f"{self.name} has Vulkan 1.0, and this query needs 1.1")

        answer = kind()
        if kind in FEATURES:
            vk.vkGetPhysicalDeviceFeatures2(self.handle, chain(VkPhysicalDeviceFeatures2(), answer))
        elif isinstance(answer, gpa.VkPhysicalDeviceGpaPropertiesAMD):
            self._read_perf_blocks(answer)
        elif isinstance(answer, gpa.VkPhysicalDeviceGpaProperties2AMD):
            self._read_revision(answer)
        else:
            self._read_properties(answer)
        return answer

    def _identify(self) -> tuple[int, int, bytes] | None:
        """What tells this GPU from others, also across instances; None if the driver gives none."""
        answer = VkPhysicalDeviceIDProperties()
        self._read_properties(answer)
        if not any(answer.deviceUUID):
            return None
        return self.properties.vendorID, self.properties.deviceID, answer.deviceUUID

    def _read_properties(self, answer: sb.Struct) -> None:
        vk.vkGetPhysicalDeviceProperties2(self.handle, chain(VkPhysicalDeviceProperties2(), answer))

    def _read_perf_blocks(self, answer: gpa.VkPhysicalDeviceGpaPropertiesAMD) -> None:
        self._read_properties(answer)
        answer.pPerfBlocks = sb.Pointer[gpa.VkGpaPerfBlockPropertiesAMD](answer.perfBlockCount)
        self._read_properties(answer)

    def _read_revision(self, answer: gpa.VkPhysicalDeviceGpaProperties2AMD) -> None:
        # The extension grew without a new version, so only the struct can show who knows it.
        answer.revisionId = UNWRITTEN
        self._read_properties(answer)
        if answer.revisionId == UNWRITTEN:
            raise UnsupportedError(
                f"the driver of {self.name} has {GPA} but does not fill in "
                f"{type(answer).__name__}; a newer driver may"
            )

    def open(self) -> Device:
        """Create a logical device, with VK_AMD_gpa_interface and its features if there are any.

        The result owns the `VkDevice`, which has one queue of family 0.
        """
        queue = VkDeviceQueueCreateInfo(pQueuePriorities=sb.Pointer[sb.float32]([1.0]))
        info = VkDeviceCreateInfo(pQueueCreateInfos=queue)
        if extensions := sorted(self.extensions & {GPA, PORTABILITY_SUBSET}):
            info.ppEnabledExtensionNames = sb.Pointer[sb.CString](extensions)
        if GPA in extensions:
            chain(info, self.query(gpa.VkPhysicalDeviceGpaFeaturesAMD))
        created = sb.Pointer[VkDevice]()
        check_result(vk.vkCreateDevice(self.handle, info, None, created), "vkCreateDevice")
        owner = own(created[0], vk.vkDestroyDevice, parent=self.handle)
        device = Device(owner, self)
        device.handle = owner
        return device


def devices() -> list[PhysicalDevice]:
    """The machine's Vulkan devices, in the loader's order; none if no driver finds hardware.

    They share a new instance, which lives until they and the devices opened on them are gone.
    No loader raises LibraryNotFoundError, and no driver IncompatibleDriverError.
    """
    instance = _create_instance()
    try:
        handles = _enumerate(
            "vkEnumeratePhysicalDevices",
            partial(vk.vkEnumeratePhysicalDevices, instance),
            sb.Pointer[VkPhysicalDevice],
        )
    except InitializationFailedError:
        # This is the loader's answer when it has drivers and none of them has a device.
        return []
    return [
        PhysicalDevice(VkPhysicalDevice.from_address(handle.address, owner=instance))
        for handle in handles
    ]


def _create_instance() -> VkInstance:
    try:
        vk.loader.open()
    except sb.LibraryNotFoundError as error:
        raise sb.LibraryNotFoundError(
            f"no Vulkan loader; install your GPU's driver, or on Debian libvulkan1\n{error}"
        ) from None
    application = VkApplicationInfo(pEngineName="structbind", apiVersion=VK_API_VERSION_1_1)
    info = VkInstanceCreateInfo(pApplicationInfo=application)
    offered = _enumerate(
        "vkEnumerateInstanceExtensionProperties",
        partial(vk.vkEnumerateInstanceExtensionProperties, None),
        sb.Pointer[VkExtensionProperties],
    )
    if any(extension.extensionName == PORTABILITY_ENUMERATION for extension in offered):
        info.flags = VK_INSTANCE_CREATE_ENUMERATE_PORTABILITY_BIT_KHR
        info.ppEnabledExtensionNames = sb.Pointer[sb.CString]([PORTABILITY_ENUMERATION])
    created = sb.Pointer[VkInstance]()
    check_result(vk.vkCreateInstance(info, None, created), "vkCreateInstance")
    return own(created[0], vk.vkDestroyInstance)


def _enumerate(
    name: str, command: Callable[[Any, Any], int], allocate: Callable[[int], sb.Pointer[Element]]
) -> list[Element]:
    """Ask for the count and then for the elements, again if more have come in between."""
    count = sb.Pointer[sb.uint32]()
    while True:
        check_result(command(count, None), name)
        elements = allocate(count[0])
        if check_result(command(count, elements), name) != VkResult.VK_INCOMPLETE:
            return list(elements[: count[0]])
