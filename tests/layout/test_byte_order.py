"""Explicit byte order, against the struct module and gcc's scalar_storage_order."""

import enum
import struct
from typing import Annotated

import pytest
from layout_oracles import run_on_host

import structbind as sb


class Kind(enum.IntEnum):
    DATA = 0x0102


@pytest.mark.parametrize(("order", "prefix"), [("big", ">"), ("little", "<")])
def test_a_classs_order_applies_to_every_number(order, prefix):
    class Packet(sb.Struct, packed=True, byte_order=order):
        small: sb.int16
        large: sb.uint64
        half: sb.float16
        single: sb.float32
        double: sb.float64
        kind: Annotated[Kind, sb.uint16]
        pair: Annotated[sb.Array[sb.int32], sb.Length(2)]
        name: Annotated[str, sb.Length(4)]

    numbers = {"small": -2, "large": 2**63 + 5, "half": 1.5, "single": 0.25, "double": 0.1}
    data = struct.pack(prefix + "hQefdH2i4s", *numbers.values(), 0x0102, 3, -4, b"abc")
    assert bytes(Packet(**numbers, kind=Kind.DATA, pair=[3, -4], name="abc")) == data
    read = sb.Pointer[Packet].wrap(data)[0]
    assert {name: getattr(read, name) for name in numbers} == numbers
    assert (read.kind, list(read.pair), read.name) == (Kind.DATA, [3, -4], "abc")


def test_a_fields_order_overrides_its_classs_and_a_nested_struct_keeps_its_own():
    class Inner(sb.Struct, byte_order="little"):
        value: sb.uint16

    class Outer(sb.Struct, byte_order="big"):
        big: sb.uint16
        little: Annotated[sb.uint16, sb.ByteOrder("little")]
        inner: Inner

    assert bytes(Outer(big=1, little=2, inner=Inner(value=3))) == b"\0\1\2\0\3\0"


def test_a_value_that_does_not_fit_leaves_a_swapped_field_unchanged():
    class Port(sb.Struct, byte_order="big"):
        number: sb.uint16

    port = Port(number=80)
    with pytest.raises(OverflowError):
        port.number = 65536
    assert bytes(port) == b"\0P"


def test_big_endian_bitfields_fill_bytes_from_the_top_as_in_gcc(build_c):
    class Header(sb.Struct, byte_order="big"):
        version: Annotated[sb.uint8, sb.Bits(4)]
        words: Annotated[sb.uint8, sb.Bits(4)]
        flags: Annotated[sb.uint16, sb.Bits(3)]
        fragment: Annotated[sb.uint16, sb.Bits(13)]
        delta: Annotated[sb.int32, sb.Bits(19)]

    source = """
        #include <stdint.h>
        typedef struct __attribute__((scalar_storage_order("big-endian"))) {
            uint8_t version:4, words:4; uint16_t flags:3, fragment:13; int32_t delta:19;
        } Header;
    """
    values = {"version": 4, "words": 5, "flags": 2, "fragment": 0x1234, "delta": -0x12345}
    stored = run_on_host(build_c, source, [f"STORE(Header, {n}, {v})" for n, v in values.items()])
    for (name, value), data in zip(values.items(), stored, strict=True):
        assert bytes(Header(**{name: value})).hex() == data
        assert getattr(sb.Pointer[Header].wrap(bytes.fromhex(data))[0], name) == value
