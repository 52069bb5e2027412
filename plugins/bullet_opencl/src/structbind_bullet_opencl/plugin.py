"""The hooks through which structbind finds these types."""

import structbind as sb
from structbind_bullet_opencl._declarations import b3OpenCLDeviceInfo, b3OpenCLPlatformInfo


@sb.hookimpl
def structbind_types() -> dict[str, object]:
    return {"b3OpenCLPlatformInfo": b3OpenCLPlatformInfo, "b3OpenCLDeviceInfo": b3OpenCLDeviceInfo}


@sb.hookimpl
def structbind_probe() -> dict[str, object]:
    from structbind_bullet_opencl._probe import probe

    return probe()


@sb.hookimpl
def structbind_headers() -> sb.Headers:
    return sb.Headers(
        "bullet/Bullet3OpenCL/Initialize/b3OpenCLUtils.h",
        flags=["-DCL_TARGET_OPENCL_VERSION=120"],
        language="c++",
    )
