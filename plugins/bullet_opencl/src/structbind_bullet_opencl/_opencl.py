"""The handles and functions of CL/cl.h that this package calls."""

# mypy: disable-error-code="empty-body"

import threading
from typing import Annotated

import structbind as sb
from structbind_bullet_opencl._declarations import DeviceType, cl_device_type
from structbind_bullet_opencl._errors import Status, fails


# fmt: off
class _cl_platform_id(sb.Opaque): ...
class _cl_device_id(sb.Opaque): ...
class _cl_context(sb.Opaque): ...
class _cl_program(sb.Opaque): ...
class _cl_kernel(sb.Opaque): ...
# fmt: on


class cl_platform_id(sb.Pointer[_cl_platform_id]):
    """An OpenCL platform. The driver owns it."""


class cl_device_id(sb.Pointer[_cl_device_id]):
    """An OpenCL device. The driver owns it."""


class cl_context(sb.Pointer[_cl_context]):
    """An OpenCL context. One from `b3OpenCLUtils` is released when it is closed or dropped."""


class cl_program(sb.Pointer[_cl_program]):
    """A built program. One from `b3OpenCLUtils` is released when it is closed or dropped."""


class cl_kernel(sb.Pointer[_cl_kernel]):
    """A kernel. One from `b3OpenCLUtils` is released when it is closed or dropped."""


opencl = sb.Library("libOpenCL.so.1", "OpenCL")
cl_int = Annotated[Status, sb.int32]
Checked = Annotated[cl_int, fails()]
Answered = Annotated[cl_int, fails(lambda status, handle, name, *rest: f"the query is {name:#x}")]
Answer = Annotated[sb.Mut[sb.uint8], sb.Length("size", used="size_ret")]

# Drivers start up inside the first call that lists platforms or devices, and some tell a second
# thread that they have none meanwhile. So whoever lists holds this.
listing_lock = threading.RLock()


@opencl.function
def clGetPlatformIDs(
    num_entries: sb.uint32,
    platforms: Annotated[sb.Mut[cl_platform_id], sb.Length("num_entries", used="num_platforms")],
    num_platforms: sb.Mut[sb.uint32],
) -> Checked: ...


@opencl.function
def clGetDeviceIDs(
    platform: cl_platform_id,
    device_type: cl_device_type,
    num_entries: sb.uint32,
    devices: Annotated[sb.Mut[cl_device_id], sb.Length("num_entries", used="num_devices")],
    num_devices: sb.Mut[sb.uint32],
) -> Checked: ...


@opencl.function
def clGetPlatformInfo(
    platform: cl_platform_id,
    name: sb.uint32,
    size: sb.size_t,
    value: Answer,
    size_ret: sb.Mut[sb.size_t],
) -> Answered: ...


@opencl.function
def clGetDeviceInfo(
    device: cl_device_id,
    name: sb.uint32,
    size: sb.size_t,
    value: Answer,
    size_ret: sb.Mut[sb.size_t],
) -> Answered: ...


@opencl.function
def clReleaseContext(context: cl_context) -> sb.int32: ...


@opencl.function
def clReleaseProgram(program: cl_program) -> sb.int32: ...


@opencl.function
def clReleaseKernel(kernel: cl_kernel) -> sb.int32: ...


@sb.calls(clGetPlatformIDs)
def list_platforms() -> list[cl_platform_id]: ...


@sb.calls(clGetDeviceIDs)
def list_devices(platform: cl_platform_id, device_type: DeviceType) -> list[cl_device_id]: ...


@sb.calls(clGetPlatformInfo)
def ask_platform(platform: cl_platform_id, name: int) -> bytes: ...


@sb.calls(clGetDeviceInfo)
def ask_device(device: cl_device_id, name: int) -> bytes: ...
