"""Bullet's OpenCL platform and device info, filled by the OpenCL loader or by Bullet itself."""

import importlib
from typing import TYPE_CHECKING

from structbind_bullet_opencl._declarations import (
    DeviceType,
    b3OpenCLDeviceInfo,
    b3OpenCLPlatformInfo,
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

if TYPE_CHECKING:
    from structbind_bullet_opencl._checked_bullet import b3OpenCLUtils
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
else:
    # Loading the plugin imports this package, and needs only the two structs.
    def __getattr__(name):
        if name in __all__:
            for part in ("_errors", "_opencl", "_fields", "_listing", "_checked_bullet"):
                module = importlib.import_module(f"{__name__}.{part}")
                if hasattr(module, name):
                    return globals().setdefault(name, getattr(module, name))
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__():
        return __all__
