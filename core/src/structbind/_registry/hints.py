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

NONE_LOADED = "no plugin is loaded; a private Registry has none until its load() or register()"


def provider_of(name: str) -> str | None:
    """The first-party plugin that a type of this name would come from."""
    from fnmatch import fnmatchcase

    for plugin, patterns in FIRST_PARTY.items():
        if any(fnmatchcase(name, pattern) for pattern in patterns):
            return plugin
    return None


def remedy(plugin: str) -> str:
    """How to get a first-party plugin that a registry has not come across."""
    from importlib.util import find_spec

    distribution = f"structbind-{plugin.replace('_', '-')}"
    if find_spec(f"structbind_{plugin}"):
        return f"the plugin {plugin!r} of {distribution} is not in this registry; load() adds it"
    return (
        f"the plugin {plugin!r} is not loaded; install {distribution} from plugins/{plugin} in "
        "the structbind repository"
    )


def with_notes(message: str, notes: Iterable[str]) -> str:
    """A message followed by notes, one to a line."""
    return "\n  ".join((message, *notes))
