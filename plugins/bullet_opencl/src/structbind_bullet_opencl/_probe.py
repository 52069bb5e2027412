"""What `structbind probe` reports: the loader's platforms and devices, or why there are none."""

import structbind as sb
from structbind_bullet_opencl._bullet import bullet
from structbind_bullet_opencl._declarations import DeviceType
from structbind_bullet_opencl._errors import OpenCLError
from structbind_bullet_opencl._fields import full_text
from structbind_bullet_opencl._listing import device_ids, device_info, platform_ids
from structbind_bullet_opencl._opencl import cl_device_id, cl_platform_id


def probe() -> dict[str, object]:
    """OpenCL is available where some platform has a device."""
    try:
        reports = [_platform(platform) for platform in platform_ids()]
    except (sb.LibraryNotFoundError, OpenCLError) as error:
        return {"available": False, "reason": str(error), "platforms": []}
    available = any(report["devices"] for report in reports)
    return {
        "available": available,
        "reason": None if available else "; ".join(str(report["reason"]) for report in reports),
        "platforms": reports,
        "bullet": _bullet_library(),
    }


def _platform(platform: cl_platform_id) -> dict[str, object]:
    """A driver that fails, or has no device, does not hide the others."""
    report: dict[str, object] = {}
    try:
        report["name"] = full_text(platform, "m_platformName")
        report["vendor"] = full_text(platform, "m_platformVendor")
        report["version"] = full_text(platform, "m_platformVersion")
        report["devices"] = [_device(device) for device in device_ids(platform)]
    except OpenCLError as error:
        report |= {"devices": [], "reason": str(error)}
    return report


def _device(device: cl_device_id) -> dict[str, object]:
    info = device_info(device)
    return {
        "name": full_text(device, "m_deviceName"),
        "vendor": full_text(device, "m_deviceVendor"),
        "driver": full_text(device, "m_driverVersion"),
        "type": DeviceType(info.m_deviceType).name,
        "compute_units": info.m_computeUnits,
        "clock_mhz": info.m_clockFrequency,
        "global_memory_bytes": info.m_globalMemSize,
    }


def _bullet_library() -> str | None:
    try:
        return bullet.open().path
    except sb.LibraryNotFoundError:
        return None
