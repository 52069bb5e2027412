"""The hooks of the vulkan_amd plugin."""

import enum
from pathlib import Path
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
    # Older headers lack the newer extensions, and the newer members of Vulkan's own enums.
    return sb.Headers("vulkan/vulkan_core.h", optional=["*AMD", "VK_*"])


@sb.hookimpl
def structbind_notes(path: Path) -> dict[str, dict[str, object]] | None:
    # Only the generator needs this, and the XML parser with it.
    from structbind_vulkan_amd._notes import notes_from

    return notes_from(path)
