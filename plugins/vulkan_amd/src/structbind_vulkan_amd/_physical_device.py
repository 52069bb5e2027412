"""Listing the machine's Vulkan devices, and asking each for AMD's properties and features."""

from collections.abc import Callable
from typing import Annotated, TypeVar

import structbind as sb
from structbind_vulkan_amd import _commands as vk
from structbind_vulkan_amd import _core_forms as forms
from structbind_vulkan_amd import _extensions as amd
from structbind_vulkan_amd import _gpa as gpa
from structbind_vulkan_amd._basics import (
    VK_API_VERSION_1_1,
    VkBool32,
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
from structbind_vulkan_amd._errors import InitializationFailedError, UnsupportedError
from structbind_vulkan_amd._handles import borrow
from structbind_vulkan_amd._properties import (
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

    `PhysicalDevice(handle)` borrows an application's, such as an `api.PhysicalDevice`. Its instance
    must be of Vulkan 1.1 or later.
    """

    def __init__(self, handle: VkPhysicalDevice | sb.Opaque) -> None:
        self.handle = borrow(handle, VkPhysicalDevice, "VkPhysicalDevice")
        self.properties = VkPhysicalDeviceProperties()
        vk.vkGetPhysicalDeviceProperties(self.handle, self.properties)
        self.name = self.properties.deviceName
        extensions = _complete(lambda: forms.device_extensions(self.handle))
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
        queue = VkDeviceQueueCreateInfo(pQueuePriorities=[1.0])
        info = VkDeviceCreateInfo(pQueueCreateInfos=[queue])
        if extensions := sorted(self.extensions & {GPA, PORTABILITY_SUBSET}):
            info.ppEnabledExtensionNames = extensions
        if GPA in extensions:
            chain(info, self.query(gpa.VkPhysicalDeviceGpaFeaturesAMD))
        owner = forms.create_device(self.handle, info)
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
        handles = _complete(lambda: forms.physical_devices(instance))
    except InitializationFailedError:
        # This is the loader's answer when it has drivers and none of them has a device.
        return []
    return [PhysicalDevice(handle) for handle in handles]


def _create_instance() -> VkInstance:
    try:
        vk.loader.open()
    except sb.LibraryNotFoundError as error:
        raise sb.LibraryNotFoundError(
            f"no Vulkan loader; install your GPU's driver, or on Debian libvulkan1\n{error}"
        ) from None
    application = VkApplicationInfo(pEngineName="structbind", apiVersion=VK_API_VERSION_1_1)
    info = VkInstanceCreateInfo(pApplicationInfo=application)
    offered = _complete(forms.instance_extensions)
    if any(extension.extensionName == PORTABILITY_ENUMERATION for extension in offered):
        info.flags = VK_INSTANCE_CREATE_ENUMERATE_PORTABILITY_BIT_KHR
        info.ppEnabledExtensionNames = [PORTABILITY_ENUMERATION]
    return forms.create_instance(info)


def _complete(listing: Callable[[], tuple[VkResult, list[Element]]]) -> list[Element]:
    """List again if more have come since the driver gave their count."""
    while True:
        result, elements = listing()
        if result != VkResult.VK_INCOMPLETE:
            return elements
