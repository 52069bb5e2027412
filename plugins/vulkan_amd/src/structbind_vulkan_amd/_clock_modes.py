"""The clock modes that this process holds.

A mode is a state of the GPU, shared by every `VkDevice` on it. So the open `clock_mode` blocks of
all devices are kept in one list, and on each GPU the newest block decides.
"""

import atexit
import threading
from contextlib import suppress

import structbind as sb
from structbind_vulkan_amd import api
from structbind_vulkan_amd._basics import VkDevice
from structbind_vulkan_amd._errors import VulkanError
from structbind_vulkan_amd._gpa import VkGpaDeviceClockModeAMD, VkGpaDeviceClockModeInfoAMD

DEFAULT = VkGpaDeviceClockModeAMD.VK_GPA_DEVICE_CLOCK_MODE_DEFAULT_AMD


class Block:
    """One `clock_mode` block. `gpu` identifies the device's GPU, and is None if that is unknown."""

    def __init__(self, handle: VkDevice, gpu: object, mode: VkGpaDeviceClockModeAMD) -> None:
        self.handle = handle
        self.gpu = gpu
        self.mode = mode
        self._address = handle.address

    def shares_gpu_with(self, other: "Block") -> bool | None:
        """None if it cannot be known."""
        if self._address == other._address:
            return True
        return None if self.gpu is None or other.gpu is None else self.gpu == other.gpu

    def set(self, mode: VkGpaDeviceClockModeAMD) -> None:
        api.set_gpa_device_clock_mode(self.handle, VkGpaDeviceClockModeInfoAMD(clockMode=mode))


lock = threading.RLock()
_open_blocks: list[Block] = []


def begin(block: Block) -> None:
    """Set a block's mode. If the driver refuses, the block is not open."""
    with lock:
        _open_blocks.append(block)
        try:
            block.set(block.mode)
        except (VulkanError, sb.ClosedError):
            # AMD's driver changes the mode and then reads the clocks back. It can fail at either
            # step, so the earlier mode is set again.
            _end_quietly(block)
            raise


def end(block: Block) -> None:
    """Give the GPU the mode of its newest remaining block, or the default. Twice is harmless."""
    with lock:
        if block not in _open_blocks:
            return
        _open_blocks.remove(block)
        modes = [other.mode for other in _open_blocks if block.shares_gpu_with(other)]
        block.set(modes[-1] if modes else DEFAULT)
        if any(block.shares_gpu_with(other) is None for other in _open_blocks):
            # That may have undone another block's mode. Setting each again, oldest first, is right
            # whichever devices share a GPU.
            for other in list(_open_blocks):
                with suppress(VulkanError, sb.ClosedError):
                    other.set(other.mode)


def end_blocks_of(handle: VkDevice) -> None:
    """End the blocks of the `Device` that has this very handle object."""
    with lock:
        for block in [block for block in _open_blocks if block.handle is handle]:
            _end_quietly(block)


@atexit.register
def _end_all() -> None:
    """A block in a daemon thread is still open when Python exits."""
    with lock:
        for block in list(_open_blocks):
            _end_quietly(block)


def _end_quietly(block: Block) -> None:
    """A lost or closed device takes no more commands, and nothing can be done about that."""
    with suppress(VulkanError, sb.ClosedError):
        end(block)
