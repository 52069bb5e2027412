"""The structs and C functions that the memory tests share."""

import ctypes
import enum
import gc
import sys
from typing import Annotated

import structbind as sb

Ints = sb.Pointer[sb.int32]
Bytes = sb.Pointer[sb.uint8]
Floats = sb.Pointer[sb.float32]


class Color(enum.IntEnum):
    RED = 1
    GREEN = 2


class Point(sb.Struct):
    x: sb.int32
    y: sb.int32


class Sample(sb.Struct):
    kind: sb.uint32 = 7
    small: sb.uint8
    mode: Annotated[sb.uint32, sb.Bits(3)]
    ratio: sb.float32
    name: Annotated[str, sb.Length(8)]
    raw: Annotated[bytes, sb.Length(4)]
    xyz: Annotated[sb.Array[sb.float32], sb.Length(3)]
    inner: Point


class Node(sb.Struct):
    value: sb.int64
    next: sb.Pointer["Node"]
    text: sb.CString
    user: sb.VoidPtr


class Message(sb.Struct):
    used: sb.uint64
    kind: sb.uint8
    items: Annotated[sb.Array[sb.uint16], sb.Flexible()]


class Handle(sb.Opaque): ...


class float3(sb.Vector[sb.float32], length=3): ...


Points = sb.StructBuffer[Point]
Nodes = sb.StructBuffer[Node]

libc = sb.Library("c")
ctypes_libc = ctypes.CDLL("ucrtbase" if sys.platform == "win32" else None)
Compare = sb.Function[[sb.Pointer[Node], sb.Pointer[Node]], sb.c_int]


def global_symbol(name):
    """A preloaded sanitizer replaces malloc and free here, and not inside libc."""
    return ctypes.cast(ctypes_libc[name], ctypes.c_void_p).value


c_malloc = sb.Function[[sb.size_t], sb.VoidPtr].from_address(global_symbol("malloc"))
c_free = sb.Function[[sb.VoidPtr], None].from_address(global_symbol("free"))


@libc.function(symbol="memmove")
def c_memmove(to: sb.VoidPtr, source: sb.VoidPtr, size: sb.size_t) -> sb.VoidPtr: ...


@libc.function(symbol="qsort")
def c_qsort(base: sb.VoidPtr, count: sb.size_t, size: sb.size_t, compare: Compare) -> None: ...


def points(count):
    """A buffer whose struct i is (i, 10 * i)."""
    return Points([Point(x=i, y=10 * i) for i in range(count)])


def churn():
    """Collect, then overwrite what was freed, so that a dangling pointer reads rubbish."""
    gc.collect()
    for size in (8, 16, 32, 48, 64):
        rubbish = [(Bytes(size).fill(0xAA), b"\xaa" * size) for _ in range(20)]
    del rubbish


def counter():
    """A function that gives the number of blocks allocated since now and still there."""
    start = sb.memory.total_count()
    return lambda: sb.memory.total_count() - start
