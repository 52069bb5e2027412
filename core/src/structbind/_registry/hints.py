"""What to tell someone who asked for a name that does not exist."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Iterable

# The names that each first-party plugin registers, so that a miss can say what to install.
FIRST_PARTY = {
    "bullet_opencl": ("b3OpenCL*",),
    "jocl_sizeof": ("cl_*", "POINTER", "size_t"),
    "onnxruntime": ("Ort*", "ONNX*", "BaseKernelInfo"),
    "vulkan_amd": ("Vk*",),
}


def provider_of(name: str) -> str | None:
    """The first-party plugin that a type of this name would come from."""
    from fnmatch import fnmatchcase

    for plugin, patterns in FIRST_PARTY.items():
        if any(fnmatchcase(name, pattern) for pattern in patterns):
            return plugin
    return None


def with_notes(message: str, notes: Iterable[str]) -> str:
    """A message followed by notes, one to a line."""
    return "\n  ".join((message, *notes))
