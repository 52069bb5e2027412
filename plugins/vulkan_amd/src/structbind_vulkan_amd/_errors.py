"""An exception for each failure that the bound commands can return."""

from typing import Annotated

import structbind as sb
from structbind_vulkan_amd._basics import Result, VkResult


class VulkanError(sb.CallError):
    """Vulkan failed."""

    def __init__(self, message: str, result: int | None = None) -> None:
        super().__init__(message)
        self.status = result or 0

    @property
    def result(self) -> int | None:
        """The command's `VkResult`, or None if no command returned one."""
        return self.status or None

    @classmethod
    def for_status(cls, status: int, /) -> type["VulkanError"]:
        """The exception for a `VkResult`."""
        return _EXCEPTIONS.get(status, VulkanError)


class UnsupportedError(VulkanError):
    """The device or its driver cannot do what was asked."""


class OutOfHostMemoryError(VulkanError, MemoryError):
    """VK_ERROR_OUT_OF_HOST_MEMORY."""


class OutOfDeviceMemoryError(VulkanError, MemoryError):
    """VK_ERROR_OUT_OF_DEVICE_MEMORY."""


class InitializationFailedError(VulkanError):
    """VK_ERROR_INITIALIZATION_FAILED."""


class DeviceLostError(VulkanError):
    """VK_ERROR_DEVICE_LOST."""


class LayerNotPresentError(VulkanError):
    """VK_ERROR_LAYER_NOT_PRESENT."""


class ExtensionNotPresentError(UnsupportedError):
    """VK_ERROR_EXTENSION_NOT_PRESENT."""


class FeatureNotPresentError(UnsupportedError):
    """VK_ERROR_FEATURE_NOT_PRESENT."""


class IncompatibleDriverError(VulkanError):
    """VK_ERROR_INCOMPATIBLE_DRIVER, which is also how the loader says that it found no driver."""


class TooManyObjectsError(VulkanError):
    """VK_ERROR_TOO_MANY_OBJECTS."""


class ValidationFailedError(VulkanError):
    """VK_ERROR_VALIDATION_FAILED."""


_EXCEPTIONS: dict[int, type[VulkanError]] = {
    VkResult.VK_ERROR_OUT_OF_HOST_MEMORY: OutOfHostMemoryError,
    VkResult.VK_ERROR_OUT_OF_DEVICE_MEMORY: OutOfDeviceMemoryError,
    VkResult.VK_ERROR_INITIALIZATION_FAILED: InitializationFailedError,
    VkResult.VK_ERROR_DEVICE_LOST: DeviceLostError,
    VkResult.VK_ERROR_LAYER_NOT_PRESENT: LayerNotPresentError,
    VkResult.VK_ERROR_EXTENSION_NOT_PRESENT: ExtensionNotPresentError,
    VkResult.VK_ERROR_FEATURE_NOT_PRESENT: FeatureNotPresentError,
    VkResult.VK_ERROR_INCOMPATIBLE_DRIVER: IncompatibleDriverError,
    VkResult.VK_ERROR_TOO_MANY_OBJECTS: TooManyObjectsError,
    VkResult.VK_ERROR_VALIDATION_FAILED: ValidationFailedError,
}

GPA_DRIVER = (
    "AMD's clocks need an AMD GPU with AMD's own Vulkan driver (AMDVLK on Linux); "
    "Mesa's RADV does not have VK_AMD_gpa_interface"
)

_REMEDIES: dict[int, str] = {
    VkResult.VK_ERROR_DEVICE_LOST: "close the device and open it again",
    VkResult.VK_ERROR_LAYER_NOT_PRESENT: "check VK_INSTANCE_LAYERS and VK_LAYER_PATH",
    VkResult.VK_ERROR_INCOMPATIBLE_DRIVER: (
        f"the loader found no usable Vulkan driver, so install your GPU's. {GPA_DRIVER}, "
        "so Debian's mesa-vulkan-drivers only lets you list and query devices"
    ),
}


def check_result(result: int, command: str = "a Vulkan command") -> int:
    """Raise the exception of a failed `VkResult`. A status, such as VK_NOT_READY, is returned.

    No memory is touched.
    """
    if not isinstance(result, int):
        raise TypeError(f"check_result takes a VkResult; got {type(result).__name__}")
    if result >= 0:
        return result
    try:
        result = VkResult(result)
        name = result.name
    except ValueError:
        name = f"VkResult {result}"
    remedy = f": {_REMEDIES[result]}" if result in _REMEDIES else ""
    raise VulkanError.for_status(result)(f"{command} failed with {name}{remedy}", result)


def _remedy(result: int, *arguments: object) -> str | None:
    return _REMEDIES.get(result)


class _ClockFailure(VulkanError):
    """Chooses the exception of the two clock commands, where VK_ERROR_UNKNOWN has a meaning."""

    @classmethod
    def for_status(cls, status: int, /) -> type[VulkanError]:
        is_refused = status == VkResult.VK_ERROR_UNKNOWN
        return UnsupportedError if is_refused else VulkanError.for_status(status)


def _clock_remedy(result: int, *arguments: object) -> str | None:
    if result != VkResult.VK_ERROR_UNKNOWN:
        return _remedy(result)
    return (
        "that is how AMD's driver says that the clocks are unavailable or that the change was "
        "refused. On Linux, check that this user may read pp_dpm_sclk and pp_dpm_mclk and, for a "
        "mode, write power_dpm_force_performance_level, in /sys/class/drm/card*/device"
    )


# The results of commands that raise. A `Complete` one has no success but VK_SUCCESS.
Checked = Annotated[Result, sb.Fails("< 0", _remedy, VulkanError)]
Complete = Annotated[Result, sb.Fails("!= 0", _remedy, VulkanError)]
CheckedForClocks = Annotated[Result, sb.Fails("< 0", _clock_remedy, _ClockFailure)]
