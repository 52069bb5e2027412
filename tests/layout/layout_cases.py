"""The declarations of layouts.h, in Python."""

import enum
from typing import Annotated

import structbind as sb


class MixedBits(sb.Struct):
    lane: Annotated[sb.uint8, sb.Bits(3)]
    ticks: Annotated[sb.uint32, sb.Bits(19)]
    gear: Annotated[sb.uint8, sb.Bits(2)]
    load: Annotated[sb.uint16, sb.Bits(11)]


class PackedBits(sb.Struct, packed=True):
    kind: Annotated[sb.uint8, sb.Bits(5)]
    serial: Annotated[sb.uint32, sb.Bits(30)]
    crc: Annotated[sb.uint16, sb.Bits(13)]


class FlagBits(sb.Struct):
    armed: Annotated[sb.c_bool, sb.Bits(1)]
    muted: Annotated[sb.c_bool, sb.Bits(1)]
    trim: Annotated[sb.int8, sb.Bits(4)]
    stale: Annotated[sb.c_bool, sb.Bits(1)]


class GapBits(sb.Struct):
    mode: Annotated[sb.uint32, sb.Bits(3)]
    _1: Annotated[sb.uint32, sb.Bits(6), sb.Anonymous()]
    rate: Annotated[sb.uint32, sb.Bits(4)]
    _2: Annotated[sb.uint32, sb.Bits(0)]
    gain: Annotated[sb.uint32, sb.Bits(10)]
    tail: sb.uint8


class GpuRecord(sb.Struct):
    basis: Annotated[sb.Array[sb.Array[sb.float32]], sb.Length(2, 3)]
    index: Annotated[sb.uint32, sb.Bits(24)]
    mask: Annotated[sb.uint32, sb.Bits(8)]
    slot: Annotated[sb.uint32, sb.Bits(20)]
    hints: Annotated[sb.uint32, sb.Bits(12)]
    address: sb.uint64


class PackTwo(sb.Struct, pack=2):
    tag: sb.uint8
    stamp: sb.uint64
    unit: sb.uint8
    count: sb.uint32


class PackedAligned(sb.Struct, packed=True, align=4):
    op: sb.uint8
    level: sb.float64
    port: sb.uint16


class OverAligned(sb.Struct):
    id: sb.uint16
    counters: Annotated[sb.Array[sb.uint32], sb.Length(3), sb.Align(64)]
    done: sb.uint8


class Particle(sb.Struct):
    live: sb.uint8
    position: Annotated[sb.Vector[sb.float32], sb.Length(3)]
    mass: sb.float32


class Halves(sb.Struct):
    lo: sb.int16
    hi: sb.int16


class Payload(sb.Union):
    real: sb.float64
    _1: Annotated[Halves, sb.Anonymous()]
    raw: Annotated[sb.Array[sb.uint8], sb.Length(11)]


class Variant(sb.Struct):
    which: sb.uint8
    _1: Annotated[Payload, sb.Anonymous()]
    after: sb.uint16


class FlexTail(sb.Struct):
    owner: sb.uint64
    used: sb.uint8
    items: Annotated[sb.Array[sb.uint16], sb.Flexible()]


class Tint(enum.IntEnum):
    NONE = 0
    FULL = 200


class Fault(enum.IntEnum):
    NONE = 0
    LOST = 0x80000021


class Span(enum.IntEnum):
    ZERO = 0
    HUGE = 0x200000000


class EnumSizes(sb.Struct):
    tint: Annotated[Tint, sb.CEnum(packed=True)]
    spare: sb.uint8
    fault: Annotated[Fault, sb.CEnum()]
    span: Annotated[Span, sb.CEnum()]


class MacroSized(sb.Struct):
    name: Annotated[str, sb.Length(13)]
    rows: Annotated[sb.Array[sb.c_ushort], sb.Length(3)]
    pad: Annotated[bytes, sb.Length(3)]


class KeywordFields(sb.Struct):
    origin: Annotated[sb.uint8, sb.Name("from")]
    lambda_: Annotated[sb.uint32, sb.Name("lambda")]
    from_: sb.uint16
    class_: Annotated[sb.int64, sb.Name("class")]
    address: sb.uint8
    position: sb.uint8


class OpaqueDevice(sb.Opaque): ...


Visit = sb.Function[[sb.Pointer["ChainNode"], sb.VoidPtr], sb.c_int]


class ChainNode(sb.Struct):
    sType: sb.uint32
    pNext: sb.Pointer["ChainNode"]
    device: sb.Pointer[OpaqueDevice]
    visit: Visit
    depth: sb.uint8


class PaddedInner(sb.Struct):
    weight: sb.float64
    rank: sb.uint8


class PaddedOuter(sb.Struct):
    head: sb.uint8
    pair: Annotated[sb.Array[PaddedInner], sb.Length(2)]
    label: Annotated[str, sb.Length(5)]


class SmallUnion(sb.Union):
    real: sb.float64
    bits: sb.uint64
