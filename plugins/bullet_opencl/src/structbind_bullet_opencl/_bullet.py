"""Bullet's own functions as it exports them, their forms, and the start-up that they need."""

# mypy: disable-error-code="empty-body"

import logging
import threading
from typing import Annotated

import structbind as sb
from structbind_bullet_opencl._declarations import (
    b3OpenCLDeviceInfo,
    b3OpenCLPlatformInfo,
    cl_device_type,
)
from structbind_bullet_opencl._errors import fails
from structbind_bullet_opencl._listing import open_loader
from structbind_bullet_opencl._opencl import (
    cl_context,
    cl_device_id,
    cl_int,
    cl_kernel,
    cl_platform_id,
    cl_program,
    clReleaseContext,
    clReleaseKernel,
    clReleaseProgram,
    listing_lock,
    opencl,
)

bullet = sb.Library("Bullet3OpenCL_clew")
Printer = sb.Function[[sb.CString], None]
SetPrinter = sb.Function[[Annotated[Printer, sb.Kept()]], None]
StatusOutput = sb.Mut[Annotated[cl_int, fails()]]


def _kernel_name(
    status: int, context: object, device: object, source: None, name: str, *rest: object
) -> str:
    return f"the kernel is {name!r}"


# These three close and reopen Bullet's handle on the loader, so callers hold `listing_lock`.
@bullet.function
def clewInit(path: sb.CString) -> sb.c_int: ...


@bullet.function(symbol="b3OpenCLUtils_getNumPlatforms")
def getNumPlatforms(status: StatusOutput) -> sb.c_int: ...


@bullet.function(symbol="b3OpenCLUtils_getPlatform")
def getPlatform(index: sb.c_int, status: StatusOutput) -> cl_platform_id: ...


@bullet.function(
    symbol="_ZN13b3OpenCLUtils15getPlatformInfoEP15_cl_platform_idP20b3OpenCLPlatformInfo"
)
def getPlatformInfo(platform: cl_platform_id, info: sb.Mut[b3OpenCLPlatformInfo]) -> None: ...


@bullet.function(symbol="b3OpenCLUtils_createContextFromPlatform")
def createContextFromPlatform(
    platform: cl_platform_id,
    device_type: cl_device_type,
    status: StatusOutput,
    gl_context: sb.Ref[None],
    gl_device_context: sb.Ref[None],
    device_index: sb.c_int,
    platform_index: sb.c_int = -1,
) -> Annotated[cl_context, sb.Owned(clReleaseContext)]: ...


@bullet.function(symbol="b3OpenCLUtils_getNumDevices")
def getNumDevices(context: cl_context) -> sb.c_int: ...


@bullet.function(symbol="b3OpenCLUtils_getDevice")
def getDevice(context: cl_context, index: sb.c_int) -> cl_device_id: ...


@bullet.function(symbol="_ZN13b3OpenCLUtils13getDeviceInfoEP13_cl_device_idP18b3OpenCLDeviceInfo")
def getDeviceInfo(device: cl_device_id, info: sb.Mut[b3OpenCLDeviceInfo]) -> None: ...


@bullet.function(symbol="b3OpenCLUtils_compileCLProgramFromString")
def compileCLProgramFromString(
    context: cl_context,
    device: cl_device_id,
    source: sb.CString,
    status: sb.Mut[Annotated[cl_int, fails(lambda *call: last_error.text.rstrip())]],
    macros: sb.CString,
    cache_name: sb.CString = None,
    disable_caching: sb.c_bool = True,
) -> Annotated[cl_program, sb.Owned(clReleaseProgram)]: ...


@bullet.function(symbol="b3OpenCLUtils_compileCLKernelFromString")
def compileCLKernelFromString(
    context: cl_context,
    device: cl_device_id,
    source: sb.CString,
    name: sb.CString,
    status: sb.Mut[Annotated[cl_int, fails(_kernel_name)]],
    program: cl_program,
    macros: sb.CString = None,
) -> Annotated[cl_kernel, sb.Owned(clReleaseKernel)]: ...


@bullet.function(symbol="b3OpenCLUtils_getSdkVendorName")
def getSdkVendorName() -> sb.CString: ...


@sb.calls(getNumPlatforms)
def count_platforms() -> int: ...


@sb.calls(getPlatform)
def platform_at(index: int) -> cl_platform_id: ...


@sb.calls(getPlatformInfo)
def platform_info(platform: cl_platform_id) -> b3OpenCLPlatformInfo: ...


@sb.calls(getDeviceInfo)
def device_info(device: cl_device_id) -> b3OpenCLDeviceInfo: ...


@sb.calls(createContextFromPlatform, gl_context=None, gl_device_context=None)
def create_context(
    platform: cl_platform_id, device_type: int, device_index: int
) -> cl_context | None:
    """None if Bullet finds no device, for which it gives no status."""


@sb.calls(compileCLProgramFromString)
def compile_program(
    context: cl_context, device: cl_device_id, source: str, macros: str
) -> cl_program: ...


@sb.calls(compileCLKernelFromString, source=None)
def create_kernel(
    context: cl_context, device: cl_device_id, name: str, program: cl_program
) -> cl_kernel: ...


class _LastError(threading.local):
    """Bullet prints a failed build's log, and gives no other way to it."""

    text = ""


last_error = _LastError()
_logger = logging.getLogger("structbind_bullet_opencl")


@Printer
def _log(message: str | None) -> None:
    _logger.debug("%s", (message or "").rstrip())


@Printer
def _log_error(message: str | None) -> None:
    last_error.text = message or ""
    _log(message)


# The setter of each of Bullet's output channels, and what replaces its default.
_CHANNELS = {
    "b3SetCustomPrintfFunc": _log,
    "b3SetCustomWarningMessageFunc": _log,
    "b3SetCustomErrorMessageFunc": _log_error,
}


_started = threading.Event()


def start() -> None:
    """Make the functions above safe to call: until clewInit succeeds, they call through NULL."""
    if not _started.is_set():
        with listing_lock:
            if not _started.is_set():
                _start()
                _started.set()


def _start() -> None:
    # Held open from here on, the loader also survives Bullet's closing and reopening it.
    open_loader()
    try:
        bullet.open()
    except sb.LibraryNotFoundError as error:
        raise sb.LibraryNotFoundError(
            "b3OpenCLUtils needs Bullet (Debian: libbullet-dev), "
            f"while platforms() and devices() do not: {error}"
        ) from None
    if status := clewInit(opencl.path):
        raise sb.LibraryNotFoundError(f"Bullet cannot open {opencl.path}: clewInit gave {status}")
    for setter, printer in _CHANNELS.items():
        SetPrinter.from_address(bullet.address(setter))(printer)
