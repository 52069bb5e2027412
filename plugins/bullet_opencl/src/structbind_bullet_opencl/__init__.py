"""Bullet's OpenCL platform and device info, filled by the OpenCL loader or by Bullet itself."""

from structbind_bullet_opencl._checked_bullet import b3OpenCLUtils
from structbind_bullet_opencl._declarations import (
    DeviceType,
    b3OpenCLDeviceInfo,
    b3OpenCLPlatformInfo,
)
from structbind_bullet_opencl._errors import NoDeviceError, NoDriverError, OpenCLError
from structbind_bullet_opencl._fields import full_text
from structbind_bullet_opencl._listing import device_ids, devices, platform_ids, platforms
from structbind_bullet_opencl._opencl import (
    cl_context,
    cl_device_id,
    cl_kernel,
    cl_platform_id,
    cl_program,
)

__all__ = [
    "DeviceType",
    "NoDeviceError",
    "NoDriverError",
    "OpenCLError",
    "b3OpenCLDeviceInfo",
    "b3OpenCLPlatformInfo",
    "b3OpenCLUtils",
    "cl_context",
    "cl_device_id",
    "cl_kernel",
    "cl_platform_id",
    "cl_program",
    "device_ids",
    "devices",
    "full_text",
    "platform_ids",
    "platforms",
]
