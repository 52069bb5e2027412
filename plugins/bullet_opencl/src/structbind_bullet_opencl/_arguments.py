"""Checks on what callers pass, since neither OpenCL nor Bullet can be trusted to make them."""

import operator
from typing import Any, TypeVar

import structbind as sb
from structbind_bullet_opencl._declarations import DeviceType

Handle = TypeVar("Handle", bound=sb.Pointer[Any])


def checked_handle(handle: object, kind: type[Handle]) -> Handle:
    """A view of a handle of this C type, which may be any plugin's pointer or `api` object.

    NULL is refused: the loader reads it as "the default", and Bullet may crash on it.
    """
    wrong = TypeError(f"expected a {kind.__name__}; got {type(handle).__name__}")
    pointer = sb.pointer(handle) if isinstance(handle, sb.Opaque) else handle
    if not isinstance(pointer, sb.Pointer) or isinstance(pointer, sb.VoidPtr):
        raise wrong
    try:
        # Storing a pointer applies C's rule of identity, and raises ClosedError for a closed one.
        sb.Pointer[kind]([pointer])  # type: ignore[valid-type]
    except TypeError:
        raise wrong from None
    if not pointer.address:
        raise sb.NullPointerError(f"the {kind.__name__} is NULL")
    return kind.wrap(pointer)


def checked_index(index: int, count: int, noun: str) -> int:
    """An index from 0 to `count - 1`."""
    try:
        index = operator.index(index)
    except TypeError:
        raise TypeError(f"a {noun} index is an int; got {type(index).__name__}") from None
    if not 0 <= index < count:
        raise IndexError(f"there is no {noun} {index}; the indices run from 0 to {count - 1}")
    return index


def checked_device_type(device_type: int) -> DeviceType:
    """`ALL`, or one or more of the other bits."""
    allowed = "a device type is DeviceType.ALL or an OR of DEFAULT, CPU, GPU, ACCELERATOR, CUSTOM"
    try:
        bits = operator.index(device_type)
    except TypeError:
        raise TypeError(f"{allowed}; got {type(device_type).__name__}") from None
    if bits != DeviceType.ALL and not 0 < bits < 2 * DeviceType.CUSTOM:
        raise ValueError(f"{allowed}; got {bits}")
    return DeviceType(bits)
