"""The machine's platforms and devices, from the OpenCL loader alone."""

from contextlib import suppress

import structbind as sb
from structbind_bullet_opencl import _fields
from structbind_bullet_opencl._arguments import checked_device_type, checked_handle, checked_index
from structbind_bullet_opencl._declarations import (
    DeviceType,
    b3OpenCLDeviceInfo,
    b3OpenCLPlatformInfo,
)
from structbind_bullet_opencl._errors import NoDeviceError, NoDriverError, OpenCLError, Status
from structbind_bullet_opencl._opencl import (
    cl_device_id,
    cl_platform_id,
    list_devices,
    list_platforms,
    listing_lock,
    opencl,
)

# An index, a handle, an object of a generated `api`, or None for all.
Platform = int | cl_platform_id | sb.Opaque | None


def platforms() -> sb.StructBuffer[b3OpenCLPlatformInfo]:
    """Describe each platform, in the order of `platform_ids`. The caller owns the buffer.

    Raises LibraryNotFoundError with no OpenCL loader, and NoDriverError with no driver.
    """
    return sb.StructBuffer[b3OpenCLPlatformInfo]([platform_info(each) for each in platform_ids()])


def devices(
    platform: Platform = None, device_type: int = DeviceType.ALL
) -> sb.StructBuffer[b3OpenCLDeviceInfo]:
    """Describe each device, in the order of `device_ids`. The caller owns the buffer.

    `platform` is an index into `platforms()`, a handle, or None for all of them. Raises what
    `platforms` raises, and NoDeviceError where no device matches.
    """
    handles = device_ids(platform, device_type)
    return sb.StructBuffer[b3OpenCLDeviceInfo]([device_info(each) for each in handles])


def platform_ids() -> list[cl_platform_id]:
    """The handles of `platforms()`. The driver owns them, and they need no release."""
    open_loader()
    with listing_lock, suppress(NoDriverError):
        if handles := list_platforms():
            return handles
    raise NoDriverError(
        "the OpenCL loader finds no driver; install your GPU vendor's, or PoCL for the CPU "
        "(Debian: pocl-opencl-icd), and check OCL_ICD_VENDORS if it is set",
        Status.CL_PLATFORM_NOT_FOUND_KHR,
    )


def device_ids(platform: Platform = None, device_type: int = DeviceType.ALL) -> list[cl_device_id]:
    """The handles of `devices(...)`. The driver owns them, and they need no release."""
    wanted = checked_device_type(device_type)
    searched = chosen_platforms(platform)
    found = [device for each in searched for device in devices_on(each, wanted)]
    if not found:
        raise no_device(searched, wanted)
    return found


def open_loader() -> None:
    """Open the OpenCL loader, or say how to get one."""
    try:
        opencl.open()
    except sb.LibraryNotFoundError as error:
        raise sb.LibraryNotFoundError(
            f"there is no OpenCL loader; install one (Debian: ocl-icd-libopencl1): {error}"
        ) from None


def devices_on(platform: cl_platform_id, device_type: DeviceType) -> list[cl_device_id]:
    """One platform's devices of a type, which may be none."""
    with listing_lock, suppress(NoDeviceError):
        return list_devices(platform, device_type)
    return []


def no_device(searched: list[cl_platform_id], device_type: DeviceType) -> NoDeviceError:
    """The error for platforms that have no device of a type. It names a type that they do have."""
    names = ", ".join(repr(_fields.fitted_text(each, "m_platformName")) for each in searched)
    wanted = "" if device_type == DeviceType.ALL else f"{device_type.name} "
    # OpenCL's ALL leaves out custom devices, so those are asked for separately.
    for other in (DeviceType.ALL, DeviceType.CUSTOM):
        if any(_has_device(each, other) for each in searched):
            remedy = f"DeviceType.{other.name} finds one of another type"
            break
    else:
        remedy = "check that the hardware is visible to this user"
    return NoDeviceError(
        f"no OpenCL {wanted}device on {names}; {remedy}", Status.CL_DEVICE_NOT_FOUND
    )


def _has_device(platform: cl_platform_id, device_type: DeviceType) -> bool:
    # A driver older than OpenCL 1.2 refuses CUSTOM as an unknown type.
    try:
        return bool(devices_on(platform, device_type))
    except OpenCLError:
        return False


def platform_info(platform: cl_platform_id) -> b3OpenCLPlatformInfo:
    """A new struct that describes one platform."""
    texts = {field: _fields.fitted_text(platform, field) for field in _fields.PLATFORM_TEXTS}
    return b3OpenCLPlatformInfo(**texts)


def device_info(device: cl_device_id) -> b3OpenCLDeviceInfo:
    """A new struct that describes one device."""
    info = b3OpenCLDeviceInfo(m_workItemSize=_fields.work_item_sizes(device))
    for field in _fields.DEVICE_TEXTS:
        setattr(info, field, _fields.fitted_text(device, field))
    for field in _fields.DEVICE_NUMBERS:
        setattr(info, field, _fields.number(device, field))
    return info


def chosen_platforms(platform: Platform) -> list[cl_platform_id]:
    """The platforms that an index, a handle or None stands for."""
    known = platform_ids()
    if platform is None:
        return known
    if isinstance(platform, DeviceType):
        # It is an int, and would pass for an index.
        raise TypeError("the platform comes first; pass a DeviceType as device_type=")
    if isinstance(platform, sb.Pointer | sb.Opaque):
        return [checked_handle(platform, cl_platform_id)]
    return [known[checked_index(platform, len(known), "platform")]]
