"""One registered type, and when two of them count as the same."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from structbind._declare.annotations import ctype_of
from structbind._layout.placement import measure
from structbind._layout.targets import HOST

if TYPE_CHECKING:
    from structbind._layout.report import Field
    from structbind._layout.targets import Target

KINDS = ("struct", "union", "enum", "scalar", "vector", "array", "pointer", "function", "opaque")


class TypeInfo:
    """A registered type as laid out on this machine. It describes memory and holds none."""

    __module__ = "structbind"
    __slots__ = ("_ctype", "_name", "_plugin", "_type")

    def __init__(self, name: str, plugin: str, type: object) -> None:
        self._name = name
        self._plugin = plugin
        self._type = type
        self._ctype = ctype_of(type)

    @property
    def name(self) -> str:
        """The name that the type is registered under."""
        return self._name

    @property
    def plugin(self) -> str:
        """The name of the plugin that registered it."""
        return self._plugin

    @property
    def type(self) -> Any:
        """The type itself, to call, to allocate or to use in a declaration."""
        return self._type

    @property
    def kind(self) -> str:
        """One of struct, union, enum, scalar, vector, array, pointer, function and opaque."""
        return self._ctype.kind

    @property
    def size(self) -> int | None:
        """The size in bytes; None for an opaque type."""
        return None if self.kind == "opaque" else measure(self._ctype, HOST)[0]

    @property
    def alignment(self) -> int | None:
        """The alignment in bytes; None for an opaque type."""
        return None if self.kind == "opaque" else measure(self._ctype, HOST)[1]

    @property
    def fields(self) -> tuple[Field, ...]:
        """The fields of a struct or a union, with those of anonymous members listed flat."""
        from structbind._layout.report import lay_out

        return () if self.kind == "opaque" else lay_out(self._ctype, HOST).fields

    def __repr__(self) -> str:
        return f"<TypeInfo {self.plugin}:{self.name}, {summary(self, HOST)}>"


def summary(info: TypeInfo, target: Target) -> str:
    """The kind, size and alignment, for a message."""
    if info.kind == "opaque":
        return "opaque"
    size, alignment = measure(ctype_of(info.type), target)
    return f"{info.kind}, size {size}, alignment {alignment}"


def layouts_agree(infos: list[TypeInfo], target: Target) -> bool:
    """Whether all have one size and alignment, and those with fields have them in one place.

    A type without fields may agree with one that has some, because one plugin declares a vector
    where another declares a union. The fields' types are not compared.
    """
    opaque = [info.kind == "opaque" for info in infos]
    if any(opaque):
        return all(opaque)
    from structbind._layout.report import lay_out

    layouts = [lay_out(ctype_of(info.type), target) for info in infos]
    extents = {(layout.size, layout.alignment) for layout in layouts}
    places = {
        tuple((f.c_name, f.offset, f.size, f.bit_offset, f.bit_width) for f in layout.fields)
        for layout in layouts
        if layout.fields
    }
    return len(extents) == 1 and len(places) <= 1
