"""The types that the stored pickles name. Their layouts must never change."""

import enum
from typing import Annotated

import structbind as sb


class Color(enum.IntEnum):
    GREEN = 2


class Value(sb.Union):
    real: sb.float32
    whole: sb.int32


class Record(sb.Struct):
    mode: Annotated[sb.uint8, sb.Bits(3)]
    port: Annotated[sb.uint16, sb.ByteOrder("big")]
    name: Annotated[str, sb.Length(4)]
    color: Annotated[Color, sb.uint32]
    value: Value
    items: Annotated[sb.Array[sb.int16], sb.Flexible()]


class Pair(sb.Vector[sb.float32], length=2): ...


def samples():
    values = sb.StructBuffer[Value]([Value(whole=1), Value(whole=2)])
    values.get()
    return [
        Record(mode=5, port=80, name="abc", color=2, value=Value(real=0.5), items=[3, 4]),
        values,
        sb.Pointer[Annotated[Color, sb.uint8]]([2]),
        sb.Pointer[sb.float64]([1.5]),
        sb.memory.malloc(1).fill(7),
        Pair([1, 2]),
    ]
