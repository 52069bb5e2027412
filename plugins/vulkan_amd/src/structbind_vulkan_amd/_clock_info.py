"""One reading of a GPU's clocks, and a buffer of them."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Self, SupportsIndex

import structbind as sb
from structbind_vulkan_amd._basics import SType
from structbind_vulkan_amd._basics import VkStructureType as Type

if TYPE_CHECKING:
    from typing_extensions import Buffer as Bytes
    from typing_extensions import TypeIs


class VkGpaDeviceGetClockInfoAMD(sb.Struct):
    """Frequencies are in MHz, and a ratio is the current frequency over the peak."""

    sType: SType = Type.VK_STRUCTURE_TYPE_GPA_DEVICE_GET_CLOCK_INFO_AMD
    pNext: sb.VoidPtr = sb.ZERO
    memoryClockRatioToPeak: sb.float32 = sb.ZERO
    engineClockRatioToPeak: sb.float32 = sb.ZERO
    memoryClockFrequency: sb.uint32 = sb.ZERO
    engineClockFrequency: sb.uint32 = sb.ZERO

    class Buffer(sb.StructBuffer["VkGpaDeviceGetClockInfoAMD"]):
        """An array of readings, whose attributes are the fields of the one at `position`.

        `Buffer(container)` views the whole structs in an object that has the buffer protocol. It
        keeps the container alive and writes nothing to it. `Buffer(count)` and `Buffer(structs)`
        own new memory.
        """

        __slots__ = ()

        sType: int
        pNext: sb.VoidPtr
        memoryClockRatioToPeak: float
        engineClockRatioToPeak: float
        memoryClockFrequency: int
        engineClockFrequency: int

        def __new__(
            cls, container: "Bytes | SupportsIndex | Iterable[VkGpaDeviceGetClockInfoAMD]" = 1
        ) -> Self:
            if _is_memory(container):
                return cls.wrap(container)
            return super().__new__(cls, container)

        def sType_default(self) -> Self:
            """Give the struct at `position` its proper `sType`, as wrapped memory needs."""
            return self.set(sType=Type.VK_STRUCTURE_TYPE_GPA_DEVICE_GET_CLOCK_INFO_AMD)


def _is_memory(value: Any) -> "TypeIs[Bytes]":
    # A numpy integer has the buffer protocol too, and is a count.
    if hasattr(value, "__index__") and not hasattr(value, "__len__"):
        return False
    if isinstance(value, sb.Pointer):
        return True
    try:
        memoryview(value).release()
    except TypeError:
        return False
    return True
