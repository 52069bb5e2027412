"""The hooks through which structbind finds these types."""

import structbind as sb
from structbind_bullet_opencl import _declarations, _opencl
from structbind_bullet_opencl._probe import probe


@sb.hookimpl(tryfirst=True)
def structbind_types() -> dict[str, object]:
    return {
        "b3OpenCLDeviceInfo": _declarations.b3OpenCLDeviceInfo,
        "b3OpenCLPlatformInfo": _declarations.b3OpenCLPlatformInfo,
        "cl_context": _opencl.cl_context,
        "cl_device_id": _opencl.cl_device_id,
        "cl_kernel": _opencl.cl_kernel,
        "cl_platform_id": _opencl.cl_platform_id,
        "cl_program": _opencl.cl_program,
    }


@sb.hookimpl
def structbind_probe() -> dict[str, object]:
    return probe()


@sb.hookimpl
def structbind_headers() -> sb.Headers:
    return sb.Headers(
        "bullet/Bullet3OpenCL/Initialize/b3OpenCLUtils.h",
        flags=["-DCL_TARGET_OPENCL_VERSION=120"],
        language="c++",
    )
