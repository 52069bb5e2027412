"""A layout as users see it."""

from typing import NamedTuple

from structbind._layout.ctype import CType, Member
from structbind._layout.placement import fields_of, measure
from structbind._layout.targets import Target


class Field(NamedTuple):
    """Where one field lies in its struct or union. It describes memory and holds none.

    `name` is the Python attribute, `c_name` the member's name in C, and `type` its C spelling.
    `offset` and `size` are in bytes; for a bitfield they cover the bytes that its bits touch.
    `bit_offset` counts from the start of the struct. It and `bit_width` are None for a field
    that is not a bitfield.
    """

    name: str
    c_name: str
    type: str
    offset: int
    size: int
    bit_offset: int | None
    bit_width: int | None


class Layout(NamedTuple):
    """A type's size and alignment in bytes, and its fields. It describes memory and holds none.

    Members of anonymous structs and unions are listed flat, and unnamed bitfields are left out.
    Only a struct or a union has fields.
    """

    size: int
    alignment: int
    fields: tuple[Field, ...]


Field.__module__ = Layout.__module__ = "structbind"


def lay_out(ctype: CType, target: Target) -> Layout:
    """The layout of any complete type."""
    size, alignment = measure(ctype, target)
    fields = (_describe(member, bit, target) for member, bit in fields_of(ctype, target))
    return Layout(size, alignment, tuple(fields))


def _describe(member: Member, bit: int, target: Target) -> Field:
    if member.bits is None:
        size = measure(member.type, target)[0]
        return Field(member.name, member.c_name, member.type.name, bit // 8, size, None, None)
    size = (bit % 8 + member.bits + 7) // 8
    return Field(member.name, member.c_name, member.type.name, bit // 8, size, bit, member.bits)
