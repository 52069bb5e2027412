"""The generator's notes for all of Vulkan, from Khronos's registry `vk.xml`."""

from pathlib import Path

from structbind_vulkan_amd._notes import commands, registry, types


def notes_from(path: Path) -> dict[str, dict[str, object]] | None:
    """None for a file that is not Vulkan's registry."""
    vulkan = registry.read(path)
    if vulkan is None:
        return None
    notes: dict[str, dict[str, object]] = {}
    for key, options in (*types.notes(vulkan), *commands.notes(vulkan)):
        notes.setdefault(key, {}).update(options)
    return notes
