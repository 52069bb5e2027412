"""The hooks of the vulkan_amd plugin."""

import enum
from typing import Annotated

import structbind as sb
import structbind_vulkan_amd as vulkan
from structbind_vulkan_amd._probe import probe


@sb.hookimpl(tryfirst=True)
def structbind_types() -> dict[str, object]:
    types = {name: getattr(vulkan, name) for name in vulkan.__all__ if name.startswith("Vk")}
    return {
        name: Annotated[kind, sb.CEnum(partial=True)] if isinstance(kind, enum.EnumType) else kind
        for name, kind in types.items()
    }


@sb.hookimpl
def structbind_probe() -> dict[str, object]:
    return probe()


@sb.hookimpl
def structbind_headers() -> sb.Headers:
    return sb.Headers("vulkan/vulkan_core.h")
