"""Questions about a layout, asked of a type, an instance or a registered name."""

from __future__ import annotations

from typing import TYPE_CHECKING

from structbind._close_matches import did_you_mean
from structbind._declare.annotations import ctype_of
from structbind._errors import LayoutError
from structbind._layout.placement import fields_of, measure
from structbind._layout.targets import find_target

if TYPE_CHECKING:
    from structbind._layout.ctype import CType, Member
    from structbind._layout.description import Description
    from structbind._layout.report import Layout
    from structbind._layout.targets import Target


def sizeof(type: object, /, target: str | None = None) -> int:
    """The size in bytes of a type, of a struct's type, or of the type registered as a name.

    `target` names another machine, such as `"i686-linux"`. As in C, a flexible array adds
    nothing. No memory is touched.
    """
    return measure(*_find(type, target))[0]


def alignof(type: object, /, target: str | None = None) -> int:
    """The alignment in bytes of whatever `sizeof` takes. No memory is touched."""
    return measure(*_find(type, target))[1]


def layout(type: object, /, target: str | None = None) -> Layout:
    """The size, alignment and fields of whatever `sizeof` takes. No memory is touched."""
    from structbind._layout.report import lay_out

    return lay_out(*_find(type, target))


def describe(type: object, /) -> Description:
    """What a type is made of on this machine, for writing it out. No memory is touched."""
    from structbind._layout.description import Description

    return Description(_find(type, None)[0])


def offsetof(type: object, /, field: str, target: str | None = None) -> int:
    """The offset in bytes of a field, by its Python or its C name. No memory is touched.

    A dotted path, such as `"extent.width"`, reaches into nested structs and unions.
    """
    if not isinstance(field, str):
        raise TypeError(f"a field's name is a str, not {field.__class__.__name__}")
    ctype, machine = _find(type, target)
    path, bits = ctype.name, 0
    for name in field.split("."):
        member, bit = _member(ctype, name, machine, path)
        ctype, path, bits = member.type, f"{path}.{name}", bits + bit
        if member.bits is not None:
            raise LayoutError(
                f"{path} is a bitfield, so it has no offset in bytes; layout() gives its bit_offset"
            )
    return bits // 8


def _find(type: object, target: str | None) -> tuple[CType, Target]:
    machine = find_target(target)
    if isinstance(type, str):
        from structbind._plugins import registry

        type = registry()._resolve(type, machine).type
    return ctype_of(type), machine


def _member(ctype: CType, name: str, target: Target, path: str) -> tuple[Member, int]:
    if ctype.kind not in ("struct", "union"):
        raise LayoutError(f"{path} has no fields: it is {ctype.kind}, not a struct or a union")
    fields = fields_of(ctype, target)
    # Where one field's C name is another's Python name, the Python name wins.
    known = {member.c_name: (member, bit) for member, bit in fields}
    known |= {member.name: (member, bit) for member, bit in fields}
    if name not in known:
        raise AttributeError(f"{path} has no field {name!r}{did_you_mean(name, known)}")
    return known[name]
