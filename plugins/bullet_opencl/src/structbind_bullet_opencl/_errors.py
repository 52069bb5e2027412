"""What OpenCL's status codes become."""

import structbind as sb

CL_DEVICE_NOT_FOUND = -1
CL_PLATFORM_NOT_FOUND_KHR = -1001

# The codes that the calls of this package can return.
_NAMES = {
    -1: "CL_DEVICE_NOT_FOUND",
    -2: "CL_DEVICE_NOT_AVAILABLE",
    -3: "CL_COMPILER_NOT_AVAILABLE",
    -5: "CL_OUT_OF_RESOURCES",
    -6: "CL_OUT_OF_HOST_MEMORY",
    -11: "CL_BUILD_PROGRAM_FAILURE",
    -30: "CL_INVALID_VALUE",
    -31: "CL_INVALID_DEVICE_TYPE",
    -32: "CL_INVALID_PLATFORM",
    -33: "CL_INVALID_DEVICE",
    -34: "CL_INVALID_CONTEXT",
    -43: "CL_INVALID_BUILD_OPTIONS",
    -46: "CL_INVALID_KERNEL_NAME",
    -59: "CL_INVALID_OPERATION",
}


class OpenCLError(sb.Error, RuntimeError):
    """An OpenCL call failed. `code` is its status, such as -5 for CL_OUT_OF_RESOURCES."""

    def __init__(self, message: str, code: int) -> None:
        super().__init__(message, code)
        self.code = code

    def __str__(self) -> str:
        return str(self.args[0])


class NoDriverError(OpenCLError):
    """The OpenCL loader is installed and finds no driver, so there is no platform."""


class NoDeviceError(OpenCLError):
    """A driver is installed and has no device of the type that was asked for."""


def check(status: int, action: str, detail: str = "") -> None:
    """Raise OpenCLError unless `status` is CL_SUCCESS."""
    if status:
        message = f"{action} failed with {_NAMES.get(status, 'OpenCL status')} ({status})"
        raise OpenCLError(f"{message}\n{detail}".rstrip(), status)
