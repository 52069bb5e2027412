"""OpenCL's scalar, vector and handle types, their sizes, and structs shared with kernels."""

# ruff: noqa: F403, F405, RUF022

from typing import TYPE_CHECKING

import structbind as sb
from structbind_jocl_sizeof import plugin
from structbind_jocl_sizeof._declarations import *

# fmt: off
__all__ = [
    "POINTER", "Sizeof", "opencl_source", "size_t", "cl_bool",
    "cl_char", "cl_char2", "cl_char3", "cl_char4", "cl_char8", "cl_char16",
    "cl_uchar", "cl_uchar2", "cl_uchar3", "cl_uchar4", "cl_uchar8", "cl_uchar16",
    "cl_short", "cl_short2", "cl_short3", "cl_short4", "cl_short8", "cl_short16",
    "cl_ushort", "cl_ushort2", "cl_ushort3", "cl_ushort4", "cl_ushort8", "cl_ushort16",
    "cl_int", "cl_int2", "cl_int3", "cl_int4", "cl_int8", "cl_int16",
    "cl_uint", "cl_uint2", "cl_uint3", "cl_uint4", "cl_uint8", "cl_uint16",
    "cl_long", "cl_long2", "cl_long3", "cl_long4", "cl_long8", "cl_long16",
    "cl_ulong", "cl_ulong2", "cl_ulong3", "cl_ulong4", "cl_ulong8", "cl_ulong16",
    "cl_half", "cl_half2", "cl_half3", "cl_half4", "cl_half8", "cl_half16",
    "cl_float", "cl_float2", "cl_float3", "cl_float4", "cl_float8", "cl_float16",
    "cl_double", "cl_double2", "cl_double3", "cl_double4", "cl_double8", "cl_double16",
    "cl_platform_id", "cl_device_id", "cl_context", "cl_command_queue",
    "cl_mem", "cl_program", "cl_kernel", "cl_event", "cl_sampler",
]
# fmt: on


def _own_registry() -> sb.Registry:
    """No other plugin is loaded for it, or can claim `size_t`."""
    registry = sb.Registry()
    registry.register(plugin)
    return registry


if TYPE_CHECKING:
    from structbind_jocl_sizeof._source import opencl_source

    Sizeof = _own_registry().Sizeof
else:
    # A query of the shared registry imports this package, and needs neither of these names.
    def __getattr__(name):
        if name == "Sizeof":
            return globals().setdefault(name, _own_registry().Sizeof)
        if name == "opencl_source":
            from structbind_jocl_sizeof._source import opencl_source

            return globals().setdefault(name, opencl_source)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__():
        return sorted({*globals(), *__all__})


del TYPE_CHECKING
