"""`b3OpenCLUtils` with the checks that Bullet leaves out."""

from contextlib import suppress

import structbind as sb
from structbind_bullet_opencl import _bullet, _fields, _listing
from structbind_bullet_opencl._arguments import checked_device_type, checked_handle, checked_index
from structbind_bullet_opencl._declarations import (
    DeviceType,
    b3OpenCLDeviceInfo,
    b3OpenCLPlatformInfo,
)
from structbind_bullet_opencl._errors import NoDriverError
from structbind_bullet_opencl._opencl import (
    cl_context,
    cl_device_id,
    cl_kernel,
    cl_platform_id,
    cl_program,
    listing_lock,
)

# Bullet lists a platform's devices into an array of this length, and reads past it for more.
B3_MAX_CL_DEVICES = 16


class b3OpenCLUtils:
    """Bullet's functions under their own names. Results are returned, and failures raised.

    The caller owns each struct, context, program and kernel: `close()`, the end of a `with`
    block or the last reference releases it. The driver owns platform and device handles.
    """

    @staticmethod
    def getNumPlatforms() -> int:
        """The number of platforms, which is 0 with no driver."""
        _bullet.start()
        with listing_lock, suppress(NoDriverError):
            return _bullet.count_platforms()
        return 0

    @staticmethod
    def getPlatform(nr: int) -> cl_platform_id:
        """The platform at an index; the driver owns it."""
        _bullet.start()
        nr = checked_index(nr, len(_listing.platform_ids()), "platform")
        with listing_lock:
            return _bullet.platform_at(nr)

    @staticmethod
    def getPlatformInfo(platform: cl_platform_id | sb.Opaque) -> b3OpenCLPlatformInfo:
        """A new struct that the caller owns."""
        _bullet.start()
        platform = checked_handle(platform, cl_platform_id)
        texts = [_fields.full_text(platform, field) for field in _fields.PLATFORM_TEXTS]
        if max(map(_fields.encoded_size, texts)) > _fields.TEXT_ROOM:
            # Bullet would drop the string, and complain with a printf that cannot be silenced.
            return _listing.platform_info(platform)
        return _bullet.platform_info(platform)

    @staticmethod
    def createContextFromType(
        deviceType: int = DeviceType.ALL,
        *,
        preferredDeviceIndex: int = -1,
        preferredPlatformIndex: int = -1,
    ) -> cl_context:
        """A context that the caller owns, on the first platform that has such a device.

        An index other than -1 is binding, where Bullet would quietly take another.
        """
        _bullet.start()
        # Bullet's own search fails on a vendor name of 128 bytes, and skips the checks below.
        platform = None if preferredPlatformIndex == -1 else preferredPlatformIndex
        wanted = checked_device_type(deviceType)
        searched = _listing.chosen_platforms(platform)
        for each in searched:
            if _listing.devices_on(each, wanted):
                return b3OpenCLUtils.createContextFromPlatform(
                    each, wanted, preferredDeviceIndex=preferredDeviceIndex
                )
        raise _listing.no_device(searched, wanted)

    @staticmethod
    def createContextFromPlatform(
        platform: cl_platform_id | sb.Opaque,
        deviceType: int = DeviceType.ALL,
        *,
        preferredDeviceIndex: int = -1,
    ) -> cl_context:
        """A context that the caller owns, of one device of the type or, for -1, all of them."""
        _bullet.start()
        platform = checked_handle(platform, cl_platform_id)
        wanted = checked_device_type(deviceType)
        count = len(_listing.device_ids(platform, wanted))
        if preferredDeviceIndex != -1:
            count = checked_index(preferredDeviceIndex, count, "device") + 1
        if count > B3_MAX_CL_DEVICES:
            raise ValueError(
                f"Bullet reaches a platform's first {B3_MAX_CL_DEVICES} devices, and this needs "
                f"{count}; give a preferredDeviceIndex below {B3_MAX_CL_DEVICES}"
            )
        context = _bullet.create_context(platform, wanted, preferredDeviceIndex)
        if context is None:
            raise _listing.no_device([platform], wanted)
        return context

    @staticmethod
    def getNumDevices(context: cl_context | sb.Opaque) -> int:
        """The number of devices in a context."""
        _bullet.start()
        context = checked_handle(context, cl_context)
        return _bullet.getNumDevices(context)

    @staticmethod
    def getDevice(context: cl_context | sb.Opaque, nr: int) -> cl_device_id:
        """The context's device at an index; the driver owns it."""
        context = checked_handle(context, cl_context)
        nr = checked_index(nr, b3OpenCLUtils.getNumDevices(context), "device")
        return _bullet.getDevice(context, nr)

    @staticmethod
    def getDeviceInfo(device: cl_device_id | sb.Opaque) -> b3OpenCLDeviceInfo:
        """A new struct that the caller owns."""
        _bullet.start()
        device = checked_handle(device, cl_device_id)
        info = _bullet.device_info(device)
        # Bullet ignores a failed query, so an answer too long for its field comes back empty.
        for field in _fields.DEVICE_TEXTS:
            if not getattr(info, field):
                setattr(info, field, _fields.fitted_text(device, field))
        if info.m_workitemDims > len(info.m_workItemSize):
            info.m_workItemSize = _fields.work_item_sizes(device)
        return info

    @staticmethod
    def compileCLProgramFromString(
        context: cl_context | sb.Opaque,
        device: cl_device_id | sb.Opaque,
        kernelSource: str,
        *,
        additionalMacros: str = "",
    ) -> cl_program:
        """A built program that the caller owns. A failed build raises OpenCLError with its log."""
        _check_text(kernelSource, "kernelSource")
        _check_text(additionalMacros, "additionalMacros")
        if additionalMacros.split()[-1:] in (["-D"], ["-I"]):
            # PoCL reads the missing word through NULL.
            raise ValueError("additionalMacros ends in -D or -I; give the name or folder after it")
        device = checked_handle(device, cl_device_id)
        context = checked_handle(context, cl_context)
        count = b3OpenCLUtils.getNumDevices(context)
        if device not in [_bullet.getDevice(context, nr) for nr in range(count)]:
            # Bullet would size the build log from a query that fails.
            raise ValueError("the device is not in the context; take it from getDevice(context, i)")
        _bullet.last_error.text = ""
        return _bullet.compile_program(context, device, kernelSource, additionalMacros)

    @staticmethod
    def compileCLKernelFromString(
        context: cl_context | sb.Opaque,
        device: cl_device_id | sb.Opaque,
        kernelSource: str,
        kernelName: str,
        *,
        additionalMacros: str = "",
    ) -> cl_kernel:
        """One kernel of a program, built from source. The caller owns it."""
        _check_text(kernelName, "kernelName")
        context, device = checked_handle(context, cl_context), checked_handle(device, cl_device_id)
        # Left to build the program itself, Bullet leaks it when the kernel is not there.
        with b3OpenCLUtils.compileCLProgramFromString(
            context, device, kernelSource, additionalMacros=additionalMacros
        ) as program:
            return _bullet.create_kernel(context, device, kernelName, program)

    @staticmethod
    def getSdkVendorName() -> str:
        """The OpenCL SDK that Bullet was built against."""
        _bullet.start()
        return _bullet.getSdkVendorName() or ""


def _check_text(text: object, name: str) -> None:
    if not isinstance(text, str):
        raise TypeError(f"{name} is a str; got {type(text).__name__}")
