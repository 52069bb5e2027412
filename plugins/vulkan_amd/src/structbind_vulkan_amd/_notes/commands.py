"""Notes on Vulkan's commands: their outputs, lengths, owners, failures and loaders."""

from collections.abc import Iterator

from structbind_vulkan_amd._notes import specification
from structbind_vulkan_amd._notes.registry import Command, Note, Registry, Slot
from structbind_vulkan_amd._notes.types import destroyed_by

_QUERIES = ("vkGet", "vkEnumerate")


def notes(vulkan: Registry) -> Iterator[Note]:
    yield "vk*.return: VkResult", {"fails": "< 0"}
    yield "vk*.*: const VkAllocationCallbacks *", {"default": 0}
    # A deferred command goes on using its arguments after it returns, so no form defers one.
    yield "vk*.deferredOperation: VkDeferredOperationKHR", {"default": 0}
    destructors = _destructors(vulkan)
    lasting = _lasting_structs(vulkan)
    with_objects = _types_with_objects(vulkan)
    for command in vulkan.commands.values():
        outputs = [slot for slot in command.parameters if _is_output(vulkan, command, slot)]
        made = [slot.name for slot in outputs if slot.type in destructors and not slot.length]
        yield from _about_the_call(vulkan, command, outputs)
        for slot in command.parameters:
            if slot in outputs:
                options = _output(vulkan, command, slot, destructors)
            else:
                options = _input(vulkan, command, slot)
            if slot.type in lasting and len(made) == 1:
                options["kept"] = made[0]
            is_recorded = command.name.startswith("vkCmd") and slot != command.parameters[0]
            if is_recorded and slot.type in with_objects and slot not in outputs:
                options["recorded"] = command.parameters[0].name
            if options:
                yield f"{command.name}.{slot.name}", options
            if slot.stride:
                yield f"{command.name}.{slot.stride}", {"default": "sizeof"}
    yield from specification.NOTES.items()


def _about_the_call(vulkan: Registry, command: Command, outputs: list[Slot]) -> Iterator[Note]:
    if command.parameters and vulkan.is_handle(command.parameters[0]):
        # vkGetInstanceProcAddr answers for a device's extension even if that is not enabled.
        is_instances = command.parameters[0].type in ("VkInstance", "VkPhysicalDevice")
        loader = "vkGetInstanceProcAddr" if is_instances else "vkGetDeviceProcAddr"
        if command.name != loader:
            yield command.name, {"loader": loader}
    # An array can grow between the call that asks for its length and the one that fills it.
    counts = {slot.name for slot in command.parameters if slot.is_writable}
    is_asked_for = any(slot.is_optional and slot.length in counts for slot in outputs)
    unshown = {"VK_SUCCESS"}
    if is_asked_for and "VK_INCOMPLETE" in command.success_codes:
        unshown.add("VK_INCOMPLETE")
        yield f"{command.name}.return", {"again": "VK_INCOMPLETE"}
    # A form gives the status beside its outputs if the condition lists several.
    successes = [code for code in command.success_codes if code not in specification.NOTHING_MADE]
    if outputs and set(command.success_codes) - unshown:
        yield f"{command.name}.return", {"fails": f"not in ({', '.join(successes)})"}


def _is_output(vulkan: Registry, command: Command, slot: Slot) -> bool:
    """Whether C only writes it, so that a form can allocate it."""
    is_count = any(other.length == slot.name for other in command.parameters)
    if not slot.is_writable or is_count or slot.type in vulkan.foreign:
        return False
    if slot.length or slot.type not in vulkan.structs:
        return True
    # Through such a member the program gives the driver room for an array.
    has_room = any(m.is_writable and m.name != "pNext" for m in vulkan.members(slot.type))
    return command.name.startswith(_QUERIES) and not has_room


def _input(vulkan: Registry, command: Command, slot: Slot) -> dict[str, object]:
    options: dict[str, object] = {}
    is_handle = vulkan.is_handle(slot)
    if slot.type == "VkAllocationCallbacks" or not (is_handle or slot.stars):
        return options
    if slot.is_optional:
        options["null"] = True
    elif not slot.length and not slot.has_own_rules:
        options["null"] = False
    if is_handle:
        options["consumed"] = slot == destroyed_by(vulkan, command)
        if slot != command.parameters[0]:
            options["kept"] = False
    elif slot.length:
        options["length"] = slot.length
    elif slot.type == "char" or slot.type in vulkan.structs:
        options["length"] = False
    elif slot.is_const and slot.type != "void":
        options["length"] = 1
    return options


def _output(
    vulkan: Registry, command: Command, slot: Slot, destructors: dict[str, list[str]]
) -> dict[str, object]:
    options: dict[str, object] = {"out": True}
    if slot.length:
        # Given NULL for an optional array, the command says how long it must be.
        options |= {"length": slot.length} | ({"null": True} if slot.is_optional else {})
    elif slot.type != "void":
        options["length"] = False
    if slot.type not in vulkan.parents:
        return options
    if slot.type in destructors and not command.name.startswith(_QUERIES):
        return options | {"owned": _destructor(command, destructors[slot.type])}
    return options | {"borrowed": _lender(vulkan, command, slot)}


def _destructors(vulkan: Registry) -> dict[str, list[str]]:
    """For each handle that has one, its destructor and then the aliases of that."""
    found: dict[str, list[str]] = {}
    for command in vulkan.commands.values():
        if handle := destroyed_by(vulkan, command):
            found.setdefault(handle.type, []).append(command.name)
    return found


def _destructor(command: Command, names: list[str]) -> str:
    """A device that has `vkCreate...KHR` may be too old to have the core's `vkDestroy...`."""
    vendor = command.name.removeprefix(command.original)
    return next((name for name in names if name == names[0] + vendor), names[0])


def _lender(vulkan: Registry, command: Command, output: Slot) -> str:
    """The pool that an info struct names, or else the last handle among the arguments."""
    for slot in command.parameters:
        for member in vulkan.members(slot.type):
            if member.type == vulkan.parents[output.type]:
                return f"{slot.name}.{member.name}"
    return [slot.name for slot in command.parameters if vulkan.is_handle(slot)][-1]


def _types_with_objects(vulkan: Registry) -> set[str]:
    """The handles, and the structs that can lead to one, also through their `pNext` chains."""
    found, before = set(vulkan.parents), 0
    while len(found) > before:
        before = len(found)
        for name, struct in vulkan.structs.items():
            if any(member.type in found for member in struct.members):
                found |= {name, *struct.extends}
    return found


def _lasting_structs(vulkan: Registry) -> set[str]:
    """The create infos that lead to a callback or an object which is used after the call."""
    found = set()
    for name, struct in vulkan.structs.items():
        types = {member.type for member in struct.members}
        if any(each.startswith("PFN_") for each in types):
            found |= {name, *struct.extends}
        elif types & specification.USED_AFTER_CREATION:
            found.add(name)
    return found - {"VkAllocationCallbacks"}
