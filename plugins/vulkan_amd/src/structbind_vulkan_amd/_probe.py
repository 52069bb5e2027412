"""What `structbind probe` says about the machine's Vulkan devices."""

import math

from structbind_vulkan_amd._errors import GPA_DRIVER, UnsupportedError, VulkanError
from structbind_vulkan_amd._gpa import VK_AMD_GPA_INTERFACE_EXTENSION_NAME as GPA
from structbind_vulkan_amd._physical_device import PhysicalDevice, devices


def probe() -> dict[str, object]:
    try:
        found = devices()
    except VulkanError as error:
        return {"available": False, "reason": str(error)}
    if not found:
        reason = "a Vulkan driver is installed but finds no device; check access to the GPU"
        return {"available": False, "reason": reason}
    return {"available": True, "devices": [_describe(device) for device in found]}


def _describe(device: PhysicalDevice) -> dict[str, object]:
    version = device.properties.apiVersion
    clocks, reason = None, None
    try:
        clocks = _clocks(device)
    except VulkanError as error:
        reason = f"no AMD clocks: {error}"
    return {
        "name": device.name,
        "vendor_id": f"{device.properties.vendorID:#06x}",
        "api_version": f"{version >> 22 & 0x7F}.{version >> 12 & 0x3FF}.{version & 0xFFF}",
        "amd_extensions": sorted(name for name in device.extensions if name.startswith("VK_AMD_")),
        "reports_clocks": clocks is not None,
        "clocks": clocks,
        "reason": reason,
    }


def _clocks(physical_device: PhysicalDevice) -> dict[str, float | None]:
    # Creating a logical device is slow on some drivers, so it is not done in vain.
    if GPA not in physical_device.extensions:
        raise UnsupportedError(f"it does not have {GPA}. {GPA_DRIVER}")
    with physical_device.open() as device:
        info = device.clock_info()
    readings = {
        "engine_mhz": info.engineClockFrequency,
        "engine_ratio_to_peak": round(info.engineClockRatioToPeak, 4),
        "memory_mhz": info.memoryClockFrequency,
        "memory_ratio_to_peak": round(info.memoryClockRatioToPeak, 4),
    }
    # A driver leaves zero for a clock that it cannot read, and may divide by that for the ratio.
    return {name: value if 0 < value < math.inf else None for name, value in readings.items()}
