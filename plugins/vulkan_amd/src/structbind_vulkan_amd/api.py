# mypy: disable-error-code="empty-body"
"""VK_AMD_gpa_interface in Python's shape. A failure raises a `VulkanError`.

A device or a command buffer may be an object of an `api` that was generated with vk.xml. Each
command comes from the driver of that device, and raises `sb.SymbolNotFoundError` if it has none.
"""

import structbind as sb
from structbind_vulkan_amd import _gpa_commands as c
from structbind_vulkan_amd._basics import VkCommandBuffer, VkDevice, VkResult
from structbind_vulkan_amd._clock_info import VkGpaDeviceGetClockInfoAMD
from structbind_vulkan_amd._gpa import (
    VkGpaDeviceClockModeInfoAMD,
    VkGpaSampleBeginInfoAMD,
    VkGpaSessionCreateInfoAMD,
)

__all__ = [
    "cmd_begin_gpa_sample",
    "cmd_begin_gpa_session",
    "cmd_copy_gpa_session_results",
    "cmd_end_gpa_sample",
    "cmd_end_gpa_session",
    "create_gpa_session",
    "destroy_gpa_session",
    "get_gpa_device_clock_info",
    "get_gpa_session_results",
    "get_gpa_session_status",
    "reset_gpa_session",
    "set_gpa_device_clock_mode",
]

# A type checker cannot know a generated plugin's classes. The call checks their C type.
_Device = VkDevice | sb.Opaque
_CommandBuffer = VkCommandBuffer | sb.Opaque


@sb.calls(c.vkGetGpaDeviceClockInfoAMD)
def get_gpa_device_clock_info(
    device: _Device, pInfo: VkGpaDeviceGetClockInfoAMD | None = None
) -> VkGpaDeviceGetClockInfoAMD:
    """The clocks right now, in `pInfo` or in a new struct."""


@sb.calls(c.vkSetGpaDeviceClockModeAMD)
def set_gpa_device_clock_mode(device: _Device, pInfo: VkGpaDeviceClockModeInfoAMD) -> None:
    """Set the whole GPU's mode until it is set again. `Device.clock_mode` also restores it."""


@sb.calls(c.vkCreateGpaSessionAMD, pAllocator=None)
def create_gpa_session(device: _Device, pCreateInfo: VkGpaSessionCreateInfoAMD) -> sb.Id[int]:
    """A session that is destroyed when it is closed or dropped, and before its device."""


@sb.calls(c.vkDestroyGpaSessionAMD)
def destroy_gpa_session(device: _Device, gpaSession: int) -> None:
    """Destroy a session now."""


@sb.calls(c.vkResetGpaSessionAMD)
def reset_gpa_session(device: _Device, gpaSession: int) -> None:
    """Make a session ready to be recorded again."""


@sb.calls(c.vkGetGpaSessionStatusAMD)
def get_gpa_session_status(device: _Device, gpaSession: int) -> VkResult:
    """VK_SUCCESS once the session's results are there, and VK_NOT_READY until then."""


@sb.calls(c.vkGetGpaSessionResultsAMD)
def get_gpa_session_results(device: _Device, gpaSession: int, sampleID: int) -> bytes:
    """A copy of one sample's data."""


@sb.calls(c.vkCmdBeginGpaSessionAMD)
def cmd_begin_gpa_session(commandBuffer: _CommandBuffer, gpaSession: int) -> None:
    """Record the start of a session."""


@sb.calls(c.vkCmdEndGpaSessionAMD)
def cmd_end_gpa_session(commandBuffer: _CommandBuffer, gpaSession: int) -> None:
    """Record the end of a session."""


@sb.calls(c.vkCmdBeginGpaSampleAMD)
def cmd_begin_gpa_sample(
    commandBuffer: _CommandBuffer, gpaSession: int, pGpaSampleBeginInfo: VkGpaSampleBeginInfoAMD
) -> int:
    """Record the start of a sample, and give its ID."""


@sb.calls(c.vkCmdEndGpaSampleAMD)
def cmd_end_gpa_sample(commandBuffer: _CommandBuffer, gpaSession: int, sampleID: int) -> None:
    """Record the end of a sample."""


@sb.calls(c.vkCmdCopyGpaSessionResultsAMD)
def cmd_copy_gpa_session_results(commandBuffer: _CommandBuffer, gpaSession: int) -> None:
    """Record a copy of the results of the session's `secondaryCopySource` into it."""
