"""An exception for each failure that the bound commands can return."""

import structbind as sb
from structbind_vulkan_amd._basics import VkResult


class VulkanError(sb.Error, RuntimeError):
    """Vulkan failed. `result` is the command's `VkResult`, or None if no command returned one."""

    def __init__(self, message: str, result: int | None = None) -> None:
        super().__init__(message)
        self.result = result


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
    VkResult.VK_ERROR_DEVICE_LOST: "; close the device and open it again",
    VkResult.VK_ERROR_LAYER_NOT_PRESENT: "; check VK_INSTANCE_LAYERS and VK_LAYER_PATH",
    VkResult.VK_ERROR_INCOMPATIBLE_DRIVER: (
        f"; the loader found no usable Vulkan driver, so install your GPU's. {GPA_DRIVER}, "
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
    message = f"{command} failed with {name}{_REMEDIES.get(result, '')}"
    raise _EXCEPTIONS.get(result, VulkanError)(message, result)


def check_clock_result(result: int, command: str) -> None:
    """`check_result` for the two clock commands, where VK_ERROR_UNKNOWN has a known meaning."""
    if result == VkResult.VK_ERROR_UNKNOWN:
        raise UnsupportedError(
            f"{command} failed with VK_ERROR_UNKNOWN, which is how AMD's driver says that the "
            "clocks are unavailable or that the change was refused. On Linux, check that this user "
            "may read pp_dpm_sclk and pp_dpm_mclk and, for a mode, write "
            "power_dpm_force_performance_level, in /sys/class/drm/card*/device",
            VkResult.VK_ERROR_UNKNOWN,
        )
    check_result(result, command)
