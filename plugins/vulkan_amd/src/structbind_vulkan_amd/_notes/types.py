"""Notes on Vulkan's types: each struct's `sType` and counts, and each handle's destructor."""

from collections.abc import Iterator

from structbind_vulkan_amd._notes import specification
from structbind_vulkan_amd._notes.registry import Command, Note, Registry, Slot


def notes(vulkan: Registry) -> Iterator[Note]:
    for name, struct in vulkan.structs.items():
        for member in struct.members:
            if member.value:
                yield f"{name}.{member.name}", {"default": member.value}
            elif member.stars and member.length:
                yield f"{name}.{member.name}", {"length": member.length}
    for command in vulkan.commands.values():
        if command.name == command.original and (handle := destroyed_by(vulkan, command)):
            yield handle.type, {"free": command.name}


def destroyed_by(vulkan: Registry, command: Command) -> Slot | None:
    """The handle of which this is the destructor. `vkFreeCommandBuffers` is none: it takes many."""
    is_named_so = command.name.startswith(("vkDestroy", "vkFree"))
    if not is_named_so and command.name not in specification.OTHER_DESTRUCTORS:
        return None
    last = [slot for slot in command.parameters if slot.type != "VkAllocationCallbacks"][-1]
    return last if vulkan.is_handle(last) else None
