"""The hooks through which structbind finds these types."""

import structbind as sb
from structbind_jocl_sizeof import _declarations


@sb.hookimpl(tryfirst=True)
def structbind_types() -> dict[str, object]:
    return {
        name: declared
        for name, declared in vars(_declarations).items()
        if name.startswith("cl_") or name in ("POINTER", "size_t")
    }


@sb.hookimpl
def structbind_probe() -> dict[str, object]:
    """Sizes need no library. Only these two differ from one machine to the next."""
    return {
        "available": True,
        "POINTER": sb.sizeof(_declarations.POINTER),
        "size_t": sb.sizeof(_declarations.size_t),
    }


@sb.hookimpl
def structbind_headers() -> sb.Headers:
    return sb.Headers(
        "CL/cl.h", flags=["-DCL_TARGET_OPENCL_VERSION=120"], spellings={"POINTER": "void *"}
    )
