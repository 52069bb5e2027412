# mypy: disable-error-code="empty-body"
"""The twelve commands of VK_AMD_gpa_interface with their contracts, for the forms in `api`."""

from typing import Annotated, Any

import structbind as sb
from structbind_vulkan_amd._basics import VkCommandBuffer, VkDevice
from structbind_vulkan_amd._clock_info import VkGpaDeviceGetClockInfoAMD
from structbind_vulkan_amd._commands import VkAllocationCallbacks, loader, vkGetDeviceProcAddr
from structbind_vulkan_amd._errors import Checked, CheckedForClocks, Complete
from structbind_vulkan_amd._gpa import (
    VkGpaDeviceClockModeInfoAMD,
    VkGpaSampleBeginInfoAMD,
    VkGpaSessionAMD,
    VkGpaSessionCreateInfoAMD,
)

# vkGetInstanceProcAddr would not do: it can answer for an extension that is not enabled.
command = loader.function(loader=vkGetDeviceProcAddr)


@command
def vkDestroyGpaSessionAMD(
    device: VkDevice,
    gpaSession: Annotated[VkGpaSessionAMD, sb.Consumed()],
    pAllocator: sb.Ref[VkAllocationCallbacks] = None,
) -> None: ...


@command
def vkCreateGpaSessionAMD(
    device: VkDevice,
    pCreateInfo: sb.Ref[VkGpaSessionCreateInfoAMD],
    pAllocator: sb.Ref[VkAllocationCallbacks],
    pGpaSession: sb.Mut[Annotated[sb.Id[VkGpaSessionAMD], sb.Owned(vkDestroyGpaSessionAMD)]],
) -> Checked: ...


@command
def vkSetGpaDeviceClockModeAMD(
    device: VkDevice, pInfo: sb.Mut[VkGpaDeviceClockModeInfoAMD]
) -> CheckedForClocks: ...


@command
def vkGetGpaDeviceClockInfoAMD(
    device: VkDevice, pInfo: sb.Mut[VkGpaDeviceGetClockInfoAMD]
) -> CheckedForClocks: ...


@command
def vkCmdBeginGpaSessionAMD(
    commandBuffer: VkCommandBuffer, gpaSession: VkGpaSessionAMD
) -> Checked: ...


@command
def vkCmdEndGpaSessionAMD(
    commandBuffer: VkCommandBuffer, gpaSession: VkGpaSessionAMD
) -> Checked: ...


@command
def vkCmdBeginGpaSampleAMD(
    commandBuffer: VkCommandBuffer,
    gpaSession: VkGpaSessionAMD,
    pGpaSampleBeginInfo: sb.Ref[VkGpaSampleBeginInfoAMD],
    pSampleID: sb.Mut[sb.uint32],
) -> Checked: ...


@command
def vkCmdEndGpaSampleAMD(
    commandBuffer: VkCommandBuffer, gpaSession: VkGpaSessionAMD, sampleID: sb.uint32
) -> None: ...


@command
def vkGetGpaSessionStatusAMD(device: VkDevice, gpaSession: VkGpaSessionAMD) -> Checked: ...


@command
def vkGetGpaSessionResultsAMD(
    device: VkDevice,
    gpaSession: VkGpaSessionAMD,
    sampleID: sb.uint32,
    pSizeInBytes: sb.Mut[sb.size_t],
    pData: Annotated[sb.Mut[Any], sb.Length("pSizeInBytes")],
) -> Complete: ...


@command
def vkResetGpaSessionAMD(device: VkDevice, gpaSession: VkGpaSessionAMD) -> Checked: ...


@command
def vkCmdCopyGpaSessionResultsAMD(
    commandBuffer: VkCommandBuffer, gpaSession: VkGpaSessionAMD
) -> None: ...
