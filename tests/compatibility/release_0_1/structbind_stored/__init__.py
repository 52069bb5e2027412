# mypy: disable-error-code="empty-body"
"""The declarations of stored.h, made by `structbind generate`."""

import enum
from typing import TYPE_CHECKING, Annotated

import structbind as sb

_library = sb.Library("c")

STORED_LIMIT = 16
"""Declares a few functions of the C library, and one of each kind of type."""

STORED_TITLE = "stored"


class stored_color(enum.IntEnum):
    STORED_RED = 1
    STORED_GREEN = 2


STORED_RED = stored_color.STORED_RED
STORED_GREEN = stored_color.STORED_GREEN


class stored_device(sb.Opaque):
    pass


class stored_ratio(sb.Struct):
    quot: sb.c_int = sb.ZERO
    rem: sb.c_int = sb.ZERO


stored_compare = sb.Function[[sb.VoidPtr, sb.VoidPtr], sb.c_int]


class _stored_node_1(sb.Union):
    real: sb.float32 = sb.ZERO
    whole: sb.c_int = sb.ZERO


class stored_node(sb.Struct):
    next: sb.Pointer["stored_node"] = sb.ZERO
    leaf: sb.Pointer["stored_leaf"] = sb.ZERO
    device: sb.Pointer[stored_device] = sb.ZERO
    compare: stored_compare = sb.ZERO
    label: sb.CString = sb.ZERO
    name: Annotated[str, sb.Length(16)] = sb.ZERO
    color: Annotated[stored_color, sb.CEnum()] = sb.ZERO
    mode: Annotated[sb.c_uint, sb.Bits(3)] = sb.ZERO
    _1: Annotated[_stored_node_1, sb.Anonymous()] = sb.ZERO

    if TYPE_CHECKING:
        real: sb.float32 = sb.ZERO
        whole: sb.c_int = sb.ZERO


class stored_leaf(sb.Struct):
    parent: sb.Pointer[stored_node] = sb.ZERO
    grid: Annotated[sb.Array[sb.Array[sb.c_short]], sb.Length(2, 3)] = sb.ZERO


@_library.function
def div(numerator: sb.c_int, denominator: sb.c_int) -> stored_ratio: ...


@_library.function
def atoi(text: sb.CString) -> sb.c_int: ...


@_library.function
def qsort(
    base: sb.VoidPtr,
    count: sb.c_ulong,
    size: sb.c_ulong,
    compare: stored_compare,
) -> None: ...
