"""A type's parts, for plugins that write it out in another language."""

from __future__ import annotations

from structbind._layout import ctype as model
from structbind._layout.placement import integer_of, measure, place
from structbind._layout.targets import HOST


class Description:
    """What a complete type is made of on this machine. It describes memory and holds none.

    `name` is its C spelling. `kind` is "signed", "unsigned", "floating", "complex", "bool",
    "pointer", "array", "vector", "struct" or "union"; an enum has the kind of its integer. An array
    or a vector has an `element` and a `length`, which is None for a flexible array.
    """

    __module__ = "structbind"
    __slots__ = ("_ctype", "_declared", "alignment", "element", "kind", "length", "name", "size")

    def __init__(self, declared: model.CType) -> None:
        self._ctype = ctype = model.without_typedefs(declared)
        self._declared = declared
        self.name = declared.name
        self.kind = _kind_of(ctype)
        self.size, self.alignment = measure(declared, HOST)
        self.element: Description | None = None
        self.length: int | None = None
        if isinstance(ctype, model.Array | model.Vector):
            self.element, self.length = Description(ctype.element), ctype.length

    @property
    def members(self) -> tuple[Member, ...]:
        """The direct members of a struct or a union, the anonymous ones included."""
        if not isinstance(self._ctype, model.Record):
            return ()
        placed = zip(self._ctype.members, place(self._ctype, HOST).bit_offsets, strict=True)
        return tuple(Member(member, bit) for member, bit in placed)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Description) and self._declared is other._declared

    def __hash__(self) -> int:
        return id(self._declared)

    def __repr__(self) -> str:
        return f"<Description of {self.name}>"


class Member:
    """One member of a described struct or union. `byte_order` is None unless one is stated."""

    __slots__ = ("anonymous", "bit_width", "byte_order", "c_name", "name", "offset", "type")

    def __init__(self, member: model.Member, bit_offset: int) -> None:
        self.name = member.name
        self.c_name = member.c_name
        self.type = Description(member.type)
        self.offset = bit_offset // 8
        self.bit_width = member.bits
        self.anonymous = member.anonymous
        self.byte_order = member.byte_order

    def __repr__(self) -> str:
        return f"<Member {self.name}: {self.type.name} at {self.offset}>"


def _kind_of(ctype: model.CType) -> str:
    if isinstance(ctype, model.Scalar) and ctype.rank in model.FLOATING_RANKS:
        return "complex" if ctype.rank in model.COMPLEX_RANKS else "floating"
    if isinstance(ctype, model.Scalar) and ctype.rank == "bool":
        return "bool"
    if isinstance(ctype, model.Scalar | model.Enum):
        return "signed" if integer_of(ctype, HOST)[1] else "unsigned"
    return "pointer" if isinstance(ctype, model.Pointer) else ctype.kind
