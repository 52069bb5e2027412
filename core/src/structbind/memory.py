"""Accounting for the memory that structbind owns, caps on it, and C's mem* functions, checked."""

from __future__ import annotations

import gc
import operator
from typing import Any, SupportsIndex, TypeVar

from structbind import _native
from structbind._codecs.codec import UNKNOWN
from structbind._types.pointer import Pointer, VoidPtr, checked_byte
from structbind._types.views import known_length

__all__ = [
    "available_physical_bytes",
    "calloc",
    "format_bytes",
    "free",
    "malloc",
    "max_bytes",
    "max_physical_bytes",
    "memchr",
    "memcmp",
    "memcpy",
    "memmove",
    "memset",
    "parse_bytes",
    "physical_bytes",
    "realloc",
    "set_max_bytes",
    "set_max_physical_bytes",
    "total_bytes",
    "total_count",
    "total_physical_bytes",
]

_T = TypeVar("_T")
_P = TypeVar("_P", bound=Pointer[Any])

_UNITS = ("", "K", "M", "G", "T")
_caps: dict[str, int] = {}


def total_bytes() -> int:
    """The bytes that structbind owns now: what it allocated, and what it has a deallocator for."""
    return _native.totals()[0]


def total_count() -> int:
    """The number of blocks in `total_bytes`. Views and wrapped buffers do not count."""
    return _native.totals()[1]


def physical_bytes() -> int:
    """This process's resident memory, less what it shares."""
    return _native.physical_memory()[0]


def total_physical_bytes() -> int:
    """The machine's memory."""
    return _native.physical_memory()[1]


def available_physical_bytes() -> int:
    """The machine's memory that is free now."""
    return _native.physical_memory()[2]


def max_bytes() -> int | None:
    """The cap on `total_bytes`, or None."""
    return _caps.get("max_bytes")


def max_physical_bytes() -> int | None:
    """The cap on `physical_bytes`, or None."""
    return _caps.get("max_physical_bytes")


def set_max_bytes(limit: int | str | None, /) -> None:
    """Make an allocation that would take `total_bytes` past `limit` raise MemoryError.

    Text is read by `parse_bytes`, and None lifts the cap. Garbage is collected before a refusal.
    """
    _set_cap("max_bytes", limit)


def set_max_physical_bytes(limit: int | str | None, /) -> None:
    """As `set_max_bytes`, for `physical_bytes`."""
    _set_cap("max_physical_bytes", limit)


def _set_cap(name: str, limit: int | str | None) -> None:
    if limit is None:
        _caps.pop(name, None)
    else:
        _caps[name] = parse_bytes(limit) if isinstance(limit, str) else _size(limit)
    _native.set_admit(_admit if _caps else None)


def _admit(size: int) -> None:
    for name, cap in list(_caps.items()):
        used = total_bytes if name == "max_bytes" else physical_bytes
        if used() + size > cap:
            gc.collect()
        if used() + size > cap:
            raise MemoryError(
                f"cannot allocate {format_bytes(size)} bytes: {format_bytes(used())} are in use "
                f"and {name} is {format_bytes(cap)}; close some, or call sb.memory.set_{name}"
            )


def format_bytes(size: SupportsIndex, /) -> str:
    """A size in the smallest unit that takes it below 102,400, rounded down: `100K`, `1024K`."""
    value = _size(size)
    for unit in _UNITS[:-1]:
        if value < 102_400:
            return f"{value}{unit}"
        value //= 1024
    return f"{value}{_UNITS[-1]}"


def parse_bytes(text: str, /, relative_to: int | None = None) -> int:
    """The bytes in `512`, `1k`, `1 MB`, `1.5GiB` or `50%`. Units are powers of 1,024.

    A percentage is of `relative_to`, or else of the machine's memory.
    """
    import re

    if not isinstance(text, str):
        raise TypeError(f"parse_bytes takes a str; got {type(text).__name__}")
    pattern = r"(\d{1,30})(?:\.(\d{1,30}))?\s*(?:(%)|(?:([KMGT])I?)?B?)"
    match = re.fullmatch(pattern, text.strip().upper(), re.ASCII)
    if match is None:
        raise ValueError(f"a size looks like 512, 1k, 1.5 GiB or 50%; got {text[:80]!r}")
    whole, fraction, percent, unit = match.groups("")
    number, divisor = int(whole + fraction), int(10 ** len(fraction))
    if percent:
        base = total_physical_bytes() if relative_to is None else _size(relative_to)
        return number * base // (100 * divisor)
    return (number << 10 * _UNITS.index(unit)) // divisor


def malloc(size: SupportsIndex, /) -> VoidPtr:
    """A pointer that owns `size` new bytes. They are zeroed."""
    return VoidPtr(_size(size))


def calloc(count: SupportsIndex, size: SupportsIndex, /) -> VoidPtr:
    """A pointer that owns `count` times `size` zeroed bytes."""
    return VoidPtr(_size(count) * _size(size))


def realloc(pointer: _P | None, size: SupportsIndex, /) -> _P:
    """Move an owner's contents to `size` new bytes, close it, and give the new owner."""
    cls: Any = VoidPtr if pointer is None else type(_pointer(pointer, "realloc"))
    element = cls.__codec__.target()
    count, rest = divmod(_size(size), element.size or 1)
    if rest:
        raise ValueError(f"{cls.__name__} takes whole elements of {element.size} bytes; got {size}")
    if pointer and known_length(pointer) == UNKNOWN:
        raise TypeError(
            f"realloc needs the old length; use {cls.__name__}.from_address(address, n)"
        )
    moved: _P = _native.Pointer.__new__(cls, count)
    if pointer is not None and pointer.address:
        _native.copy(moved, pointer._part(0, min(count, pointer.capacity)))
        _native.inherit_kept(moved, pointer)
        pointer._free()
    return moved


def free(pointer: Pointer[Any] | None, /) -> None:
    """Close an owner. Memory from C that has no deallocator goes to C's `free`.

    None, NULL and a closed pointer are left alone, and a view is refused.
    """
    if pointer is not None and not _pointer(pointer, "free").is_null:
        pointer._free()


def memmove(destination: _T, source: object, size: SupportsIndex, /) -> _T:
    """Copy bytes between pointers, structs or buffers, which may overlap and stay their owners'."""
    _native.copy(_window(destination, size), _window(source, size))
    return destination


def memcpy(destination: _T, source: object, size: SupportsIndex, /) -> _T:
    """The same as `memmove`."""
    return memmove(destination, source, size)


def memset(destination: _T, byte: SupportsIndex, size: SupportsIndex, /) -> _T:
    """Set the first `size` bytes of a pointer, a struct or a buffer, which stays its owner's."""
    _window(destination, size).fill(byte)
    return destination


def memcmp(left: object, right: object, size: SupportsIndex, /) -> int:
    """-1, 0 or 1, by the first `size` bytes of each."""
    return _native.compare(_window(left, size), _window(right, size))


def memchr(source: object, byte: SupportsIndex, size: SupportsIndex, /) -> VoidPtr | None:
    """A view from the first such byte to the end of the `size` bytes, or None."""
    window = _window(source, size)
    offset = _native.find(window, checked_byte(byte))
    return None if offset < 0 else window[offset:]


def _size(size: SupportsIndex) -> int:
    value = operator.index(size)
    if value < 0:
        raise ValueError(f"a size is 0 or more; got {value}")
    return value


def _pointer(pointer: object, function: str) -> Pointer[Any]:
    if not isinstance(pointer, Pointer):
        raise TypeError(f"{function} takes a pointer; got {type(pointer).__name__}")
    return pointer


def _window(memory: object, size: SupportsIndex) -> VoidPtr:
    wanted = _size(size)
    window = VoidPtr.wrap(memory)
    if wanted > len(window):
        raise ValueError(f"{type(memory).__name__} has {len(window)} bytes; got a size of {wanted}")
    return window[:wanted]
