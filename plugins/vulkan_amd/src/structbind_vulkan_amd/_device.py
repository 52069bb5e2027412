"""Reading and setting the clocks of a logical device."""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import contextmanager
from numbers import Integral, Real
from typing import TYPE_CHECKING, Literal, Self

import structbind as sb
from structbind_vulkan_amd import _clock_modes, api
from structbind_vulkan_amd._basics import VkDevice
from structbind_vulkan_amd._clock_info import VkGpaDeviceGetClockInfoAMD
from structbind_vulkan_amd._commands import GpaCommands
from structbind_vulkan_amd._errors import GPA_DRIVER, UnsupportedError, VulkanError
from structbind_vulkan_amd._gpa import VK_AMD_GPA_INTERFACE_EXTENSION_NAME as GPA
from structbind_vulkan_amd._gpa import (
    VkGpaDeviceClockModeAMD,
    VkPhysicalDeviceGpaFeaturesAMD,
)
from structbind_vulkan_amd._handles import borrow

if TYPE_CHECKING:
    from structbind_vulkan_amd._physical_device import PhysicalDevice

ModeName = Literal["default", "profiling", "min_memory", "min_engine", "peak"]

# The enum's QUERY is left out: it asks for the ratios, and sets nothing.
MODES = {
    "default": VkGpaDeviceClockModeAMD.VK_GPA_DEVICE_CLOCK_MODE_DEFAULT_AMD,
    "profiling": VkGpaDeviceClockModeAMD.VK_GPA_DEVICE_CLOCK_MODE_PROFILING_AMD,
    "min_memory": VkGpaDeviceClockModeAMD.VK_GPA_DEVICE_CLOCK_MODE_MIN_MEMORY_AMD,
    "min_engine": VkGpaDeviceClockModeAMD.VK_GPA_DEVICE_CLOCK_MODE_MIN_ENGINE_AMD,
    "peak": VkGpaDeviceClockModeAMD.VK_GPA_DEVICE_CLOCK_MODE_PEAK_AMD,
}
LONGEST_INTERVAL = 24 * 60 * 60


class Device:
    """A `VkDevice` and its GPA commands. `PhysicalDevice.open()` gives one that owns its handle.

    `Device(handle)` borrows an application's, such as an `api.Device`, and never destroys it. That
    device must have enabled VK_AMD_gpa_interface and, for `clock_mode`, `clockModes`.
    With `physical_device`, errors name the GPU, a GPU without clock modes is noticed, and the
    clock modes of devices on one GPU nest without passing through the default.
    """

    def __init__(
        self, handle: VkDevice | sb.Opaque, physical_device: PhysicalDevice | None = None
    ) -> None:
        self.handle = borrow(handle, VkDevice, "VkDevice")
        if physical_device is not None and not hasattr(physical_device, "query"):
            raise TypeError(
                f"physical_device takes a PhysicalDevice; got {type(physical_device).__name__}. "
                "PhysicalDevice(handle) makes one"
            )
        self.commands = GpaCommands(self.handle)
        self._physical_device = physical_device
        self._name = "this VkDevice" if physical_device is None else physical_device.name

    def __repr__(self) -> str:
        return f"<Device {self._name!r}{'' if self.handle else ', closed'}>"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """End its open `clock_mode` blocks, and destroy the device if this owns it."""
        with _clock_modes.lock:
            _clock_modes.end_blocks_of(self.handle)
            self.handle.close()

    def clock_info(self) -> VkGpaDeviceGetClockInfoAMD:
        """The clocks right now, in a new struct that the caller owns."""
        self._require("vkGetGpaDeviceClockInfoAMD")
        info = VkGpaDeviceGetClockInfoAMD()
        self._read_clocks(info)
        return info

    def record_clocks(
        self,
        count: int,
        interval: float = 0.0,
        *,
        into: VkGpaDeviceGetClockInfoAMD.Buffer | None = None,
    ) -> VkGpaDeviceGetClockInfoAMD.Buffer:
        """Take `count` readings, `interval` seconds apart, and return a buffer of just those.

        The driver writes straight into the buffer, which the caller owns. With `into`, the result
        is a view of it, and its position passes each reading, so a failure loses none.
        """
        _check_schedule(count, interval)
        if into is not None:
            _check_room(into, count)
        self._require("vkGetGpaDeviceClockInfoAMD")

        readings = VkGpaDeviceGetClockInfoAMD.Buffer(count) if into is None else into[:count]
        cursor = readings.duplicate() if into is None else into
        blank = VkGpaDeviceGetClockInfoAMD()
        start = time.monotonic()
        for index in range(count):
            if (wait := start + index * interval - time.monotonic()) > 0:
                time.sleep(wait)
            # The command needs its sType and a NULL pNext, which used memory may not have.
            cursor[0] = blank
            self._read_clocks(cursor.current)
            cursor.position += 1
        return readings

    def _read_clocks(self, info: VkGpaDeviceGetClockInfoAMD) -> None:
        api.get_gpa_device_clock_info(self.handle, info)
        if not (info.engineClockFrequency or info.memoryClockFrequency):
            raise UnsupportedError(f"the driver of {self._name} reports no frequency for any clock")

    @contextmanager
    def clock_mode(self, mode: ModeName | VkGpaDeviceClockModeAMD) -> Iterator[None]:
        """Hold the GPU's clocks in a mode for a `with` block, and restore the default on any exit.

        The mode belongs to the GPU: while another block is open on any of its devices, the newest
        such block's mode is restored instead.
        """
        chosen = _mode_of(mode)
        self._require("vkSetGpaDeviceClockModeAMD")
        physical = self._physical_device
        if physical is not None and not physical.query(VkPhysicalDeviceGpaFeaturesAMD).clockModes:
            raise UnsupportedError(f"{self._name} does not have the clockModes feature")
        gpu = None if physical is None else physical._identify()
        block = _clock_modes.Block(self.handle, gpu, chosen)
        try:
            _clock_modes.begin(block)
            yield
        except BaseException as error:
            try:
                _clock_modes.end(block)
            except (VulkanError, sb.ClosedError) as failure:
                error.add_note(f"The clock mode was not restored: {failure}")
            raise
        _clock_modes.end(block)

    def _require(self, command: str) -> None:
        if not self.handle:
            raise sb.ClosedError(f"the device is closed ({self._name})")
        if getattr(self.commands, command):
            return
        if self.commands.vkCreateGpaSessionAMD:
            reason = f"the driver of {self._name} has {GPA} but not {command}; a newer driver may"
        elif self._physical_device is None or GPA in self._physical_device.extensions:
            reason = f"{self._name} was created without {GPA}; enable it in VkDeviceCreateInfo"
        else:
            reason = f"{self._name} does not have {GPA}. {GPA_DRIVER}"
        raise UnsupportedError(reason)


def _mode_of(mode: object) -> VkGpaDeviceClockModeAMD:
    for name, value in MODES.items():
        if type(mode) in (str, int, VkGpaDeviceClockModeAMD) and mode in (name, value):
            return value
    raise ValueError(
        f"clock_mode takes {', '.join(map(repr, MODES))} or the VkGpaDeviceClockModeAMD of one; "
        f"got {mode!r}"
    )


def _check_schedule(count: int, interval: float) -> None:
    if not isinstance(count, Integral):
        raise TypeError(f"count takes an int; got {type(count).__name__}")
    if not isinstance(interval, Real):
        raise TypeError(f"interval takes a number of seconds; got {type(interval).__name__}")
    if count < 0:
        raise ValueError(f"count takes 0 or more; got {count}")
    if not 0 <= interval <= LONGEST_INTERVAL:
        raise ValueError(f"interval takes 0 to {LONGEST_INTERVAL} seconds; got {interval}")


def _check_room(buffer: VkGpaDeviceGetClockInfoAMD.Buffer, count: int) -> None:
    if not isinstance(buffer, VkGpaDeviceGetClockInfoAMD.Buffer):
        raise TypeError(
            f"into takes a VkGpaDeviceGetClockInfoAMD.Buffer; got {type(buffer).__name__}. "
            "Buffer(container) views other memory as one"
        )
    if count > len(buffer):
        raise ValueError(f"into has room for {len(buffer)} more readings; got a count of {count}")
    alignment = sb.alignof(VkGpaDeviceGetClockInfoAMD)
    if count and buffer.address % alignment:
        raise ValueError(f"into takes memory aligned to {alignment} bytes; got {buffer.address:#x}")
