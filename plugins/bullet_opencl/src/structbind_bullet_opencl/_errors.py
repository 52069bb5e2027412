"""What OpenCL's status codes become."""

import enum
from collections.abc import Callable

import structbind as sb


class Status(enum.IntEnum):
    """The codes that the calls of this package can return."""

    CL_SUCCESS = 0
    CL_DEVICE_NOT_FOUND = -1
    CL_DEVICE_NOT_AVAILABLE = -2
    CL_COMPILER_NOT_AVAILABLE = -3
    CL_OUT_OF_RESOURCES = -5
    CL_OUT_OF_HOST_MEMORY = -6
    CL_BUILD_PROGRAM_FAILURE = -11
    CL_INVALID_VALUE = -30
    CL_INVALID_DEVICE_TYPE = -31
    CL_INVALID_PLATFORM = -32
    CL_INVALID_DEVICE = -33
    CL_INVALID_CONTEXT = -34
    CL_INVALID_BUILD_OPTIONS = -43
    CL_INVALID_KERNEL_NAME = -46
    CL_INVALID_OPERATION = -59
    CL_PLATFORM_NOT_FOUND_KHR = -1001


class OpenCLError(sb.CallError):
    """An OpenCL call failed."""

    def __init__(self, message: str, code: int = 0) -> None:
        super().__init__(message)
        self.status = code

    @property
    def code(self) -> int:
        """OpenCL's status, such as -5 for CL_OUT_OF_RESOURCES."""
        return int(self.status)

    @classmethod
    def for_status(cls, status: int, /) -> type["OpenCLError"]:
        """The exception for a status."""
        return _EXCEPTIONS.get(status, OpenCLError)


class NoDriverError(OpenCLError):
    """The OpenCL loader is installed and finds no driver, so there is no platform."""


class NoDeviceError(OpenCLError):
    """A driver is installed and has no device of the type that was asked for."""


_EXCEPTIONS: dict[int, type[OpenCLError]] = {
    Status.CL_PLATFORM_NOT_FOUND_KHR: NoDriverError,
    Status.CL_DEVICE_NOT_FOUND: NoDeviceError,
}


def fails(message: Callable[..., str] | None = None) -> sb.Fails:
    """The contract of a status."""
    return sb.Fails("!= 0", message, OpenCLError)
