"""Borrowing an application's dispatchable handles."""

from typing import Any, TypeVar

import structbind as sb

Handle = TypeVar("Handle", bound=sb.Pointer[Any])


def borrow(handle: Handle | sb.Opaque, kind: type[Handle], name: str) -> Handle:
    """A view of a handle, so that closing it leaves the handle itself alone.

    The loader follows a handle without checking it, so a wrong one must stop here.
    """
    pointer = sb.pointer(handle) if isinstance(handle, sb.Opaque) else handle
    if not _is_handle(pointer, kind):
        raise TypeError(
            f"expected a {name}; got {type(handle).__name__}. "
            f"For another library's handle, pass {name}.from_address(address)"
        )
    view = kind.wrap(pointer)
    if view.is_null:
        raise sb.NullPointerError(f"expected a {name}; got VK_NULL_HANDLE")
    return view


def _is_handle(value: object, kind: type[sb.Pointer[Any]]) -> bool:
    """Whether it is a handle of this C type, from any plugin."""
    if not isinstance(value, sb.Pointer) or isinstance(value, sb.VoidPtr):
        return False
    try:
        # Storing a pointer applies C's rule of identity.
        sb.Pointer[kind]([value])  # type: ignore[valid-type]
    except TypeError:
        return False
    return True
