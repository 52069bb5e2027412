"""`sb.describe` gives the tree behind a type."""

import enum
from typing import Annotated

import pytest

import structbind as sb


class Sign(enum.IntEnum):
    MINUS = -1


class Either(sb.Union):
    small: sb.uint8
    large: sb.uint32


class Packet(sb.Struct):
    from_: Annotated[sb.uint16, sb.Name("from"), sb.ByteOrder("big")]
    flags: Annotated[sb.uint8, sb.Bits(3)]
    _1: Annotated[Either, sb.Anonymous()]
    rows: Annotated[sb.Array[Either], sb.Flexible()]


@pytest.mark.parametrize(
    ("declared", "kind", "size"),
    [
        (sb.int16, "signed", 2),
        (sb.uint64, "unsigned", 8),
        (sb.float16, "floating", 2),
        (sb.c_bool, "bool", 1),
        (Annotated[Sign, sb.CEnum()], "signed", 4),
        (sb.Function[[], None], "pointer", sb.sizeof(sb.VoidPtr)),
        (Annotated[str, sb.Length(5)], "array", 5),
        (Annotated[sb.Vector[sb.float32], sb.Length(3)], "vector", 16),
        (Either, "union", 4),
        (Packet, "struct", 8),
    ],
)
def test_each_kind_is_named(declared, kind, size):
    assert (sb.describe(declared).kind, sb.describe(declared).size) == (kind, size)


def test_members_are_the_direct_ones_with_their_own_types():
    members = sb.describe(Packet).members
    assert [(m.name, m.offset, m.bit_width, m.anonymous, m.byte_order) for m in members] == [
        ("from_", 0, None, False, "big"),
        ("flags", 2, 3, False, None),
        ("_1", 4, None, True, None),
        ("rows", 8, None, False, None),
    ]
    rows = members[3].type
    assert (members[0].c_name, rows.length, rows.members) == ("from", None, ())
    assert {rows.element, members[2].type} == {sb.describe(Either)}
    assert rows.element != sb.describe(Packet)


def test_an_incomplete_type_is_refused():
    class Handle(sb.Opaque): ...

    with pytest.raises(sb.LayoutError, match="Handle"):
        sb.describe(Handle)
