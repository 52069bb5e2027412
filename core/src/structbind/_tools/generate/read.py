"""Turn libclang's tree into the model: what the named headers declare, and the types it uses."""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Callable
from typing import Any, TypeVar

from clang.cindex import Cursor, LinkageKind

from structbind._tools.generate import attributes, libclang, model
from structbind._tools.generate.comments import Comments
from structbind._tools.generate.constants import literal_value
from structbind._tools.generate.libclang import CursorKind, TypeKind, kind
from structbind._tools.generate.parsing import Unit
from structbind._tools.generate.progress import Progress
from structbind._tools.generate.read_types import (
    TypeReader,
    is_signed,
    layout_of,
    standard_scalar,
    tag_of,
)

D = TypeVar("D", bound=model.Declaration)

_KEYWORDS: dict[int, str] = {
    CursorKind.STRUCT: "struct",
    CursorKind.UNION: "union",
    CursorKind.ENUM: "enum",
}
_HEXADECIMAL = re.compile(rb"0[xX]|<<")


def read(unit: Unit, cursors: list[Cursor], comments: Comments, progress: Progress) -> model.Header:
    reader = _Reader(unit, cursors, comments)
    for order, cursor in enumerate(progress.over("reading declarations", cursors)):
        if unit.owns(unit.place(cursor)):
            reader.take(cursor, order)
    return reader.header


class _Reader:
    """A type that is referred to is made at once and filled in later, so cycles need no care."""

    def __init__(self, unit: Unit, cursors: list[Cursor], comments: Comments) -> None:
        self.header = model.Header()
        self._unit = unit
        self._comments = comments
        self._types = TypeReader(self._declared)
        self._orders = {cursor: order for order, cursor in enumerate(cursors)}
        self._order = 0
        self._typedefs = _naming_typedefs(cursors)
        self._named_by = {typedef.spelling: type_ for type_, typedef in self._typedefs.items()}
        self._known: dict[Cursor, model.Type] = {}
        self._by_name: dict[str, model.Declaration] = {}
        self._unfilled: deque[Callable[[], None]] = deque()

    def take(self, cursor: Cursor, order: int) -> None:
        self._order = order
        if kind(cursor) == CursorKind.FUNCTION:
            self._function(cursor)
        elif kind(cursor) == CursorKind.VARIABLE:
            self._variable(cursor)
        elif kind(cursor) == CursorKind.TYPEDEF or kind(cursor) in _KEYWORDS:
            declared = self._declared(cursor)
            if isinstance(declared, model.Declaration):
                declared.own = True
        while self._unfilled:
            self._unfilled.popleft()()

    def _declared(self, cursor: Cursor) -> model.Type:
        key = cursor.canonical
        if key not in self._known:
            if kind(cursor) == CursorKind.TYPEDEF:
                self._known[key] = self._typedef(key)
            elif kind(cursor) == CursorKind.ENUM and cursor.get_definition():
                self._known[key] = self._enum(cursor.get_definition())
            else:
                self._known[key] = self._record(cursor.get_definition() or key)
        return self._known[key]

    def _add(self, cls: type[D], cursor: Cursor, **details: Any) -> D:
        place = self._unit.place(cursor)
        common: dict[str, Any] = {
            "c_name": cursor.spelling,
            "place": place,
            "own": self._unit.owns(place),
            "order": self._orders.get(cursor, self._order),
            "doc": self._comments.of(cursor),
        }
        declaration = cls(**common | details)
        self.header.declarations.append(declaration)
        return declaration

    def _name(self, declaration: model.TypeDeclaration, cursor: Cursor) -> None:
        """Name a struct, union or enum by its typedef, or else by its tag."""
        declaration.c_name = declaration.tag = tag_of(cursor)
        declaration.layout = layout_of(cursor.type)
        if typedef := self._typedefs.get(cursor.canonical):
            declaration.c_name = declaration.c_spelling = typedef.spelling
            inline = (
                typedef.extent.start.offset <= cursor.location.offset <= typedef.location.offset
            )
            typedef_doc = self._comments.of(typedef)
            declaration.doc = typedef_doc if inline else declaration.doc or typedef_doc
            declaration.layout = layout_of(typedef.type)
        elif declaration.tag and declaration.place.file:
            declaration.c_spelling = f"{_KEYWORDS[kind(cursor)]} {declaration.tag}"

    def _typedef(self, cursor: Cursor) -> model.Type:
        name, canonical = cursor.spelling, cursor.type.get_canonical()
        underlying = cursor.underlying_typedef_type
        if name in self._named_by:
            return self._declared(self._named_by[name])
        own = self._unit.owns(self._unit.place(cursor))
        align = self._alignment(cursor)
        if not own and not align:
            if scalar := standard_scalar(name, canonical):
                return scalar
            if kind(canonical) == TypeKind.VOID:
                return model.Void()
            if name.startswith("__") and is_signed(canonical) is not None:
                # The C library's inner names for numbers mean nothing to a reader.
                return self._types.of(underlying)
        typedef = self._add(
            model.Typedef, cursor, c_spelling=name, layout=layout_of(cursor.type), align=align
        )
        typedef.loosens = cursor.type.get_align() < underlying.get_align()

        def fill() -> None:
            target = standard_scalar(name, canonical)
            typedef.target = target or self._types.of_declarator(cursor, underlying)

        self._unfilled.append(fill)
        return typedef

    def _enum(self, cursor: Cursor) -> model.Type:
        storage = self._types.of(cursor.enum_type.get_canonical())
        if not isinstance(storage, model.Scalar):
            self._add(model.Constant, cursor, problem="its values do not fit in 64 bits")
            return storage
        children = list(cursor.get_children())
        members = [child for child in children if kind(child) == CursorKind.ENUMERATOR]
        if not tag_of(cursor) and cursor.canonical not in self._typedefs:
            for member in members:
                self.header.declarations.append(self._enumerator(member, cursor))
            return storage
        enum = self._add(model.Enum, cursor, storage=storage)
        self._name(enum, cursor)
        enum.members = [self._enumerator(member, cursor) for member in members]
        enum.packed = attributes.is_packed(children)
        enum.fixed = attributes.has_fixed_type(cursor)
        return enum

    def _enumerator(self, cursor: Cursor, enum: Cursor) -> model.Constant:
        place = self._unit.place(cursor)
        return model.Constant(
            c_name=cursor.spelling,
            place=place,
            own=self._unit.owns(self._unit.place(enum)),
            order=self._orders.get(enum, self._order),
            doc=self._comments.of(cursor, member=True),
            value=libclang.enumerator_value(cursor, signed=bool(is_signed(enum.type))),
            hexadecimal=bool(_HEXADECIMAL.search(self._unit.text(cursor))),
        )

    def _record(self, cursor: Cursor) -> model.Record:
        record = self._add(model.Record, cursor, union=kind(cursor) == CursorKind.UNION)
        self._name(record, cursor)
        if record.layout:
            self._unfilled.append(lambda: self._fill(record, cursor))
        return record

    def _fill(self, record: model.Record, cursor: Cursor) -> None:
        children = list(cursor.get_children())
        record.packed = attributes.is_packed(children)
        record.under_pragma = attributes.is_under_pragma(children)
        typedef = self._typedefs.get(cursor.canonical)
        record.align = (typedef and self._alignment(typedef)) or self._alignment(cursor)
        stated = children + (libclang.attributes(typedef) if typedef else [])
        record.byte_order = attributes.byte_order(stated) or self._unit.byte_order_at(cursor)
        for child in children:
            if kind(child) in _KEYWORDS:
                self._declared(child)
        record.fields = [self._field(member) for member in cursor.type.get_fields()]

    def _field(self, cursor: Cursor) -> model.Field:
        # An anonymous member's spelling is a description of its type.
        name = cursor.spelling if re.fullmatch(r"[\w$]+", cursor.spelling) else ""
        return model.Field(
            c_name=name,
            type=self._types.of_member(cursor),
            bit_offset=cursor.get_field_offsetof(),
            size=max(cursor.type.get_size(), 0),
            bits=cursor.get_bitfield_width() if cursor.is_bitfield() else None,
            align=self._alignment(cursor),
            packed=attributes.is_packed(libclang.attributes(cursor)),
            doc=self._comments.of(cursor, member=True) if name else "",
        )

    def _alignment(self, cursor: Cursor) -> model.Alignment | None:
        alignment = attributes.alignment(cursor)
        if alignment:
            self.header.alignments.append(alignment)
        return alignment

    def _function(self, cursor: Cursor) -> None:
        labels = [a for a in libclang.attributes(cursor) if kind(a) == CursorKind.ASM_LABEL]
        symbol = labels[0].spelling if labels else cursor.spelling
        signature = self._types.of_function(cursor)
        names = [parameter.spelling for parameter in cursor.get_arguments()]
        if isinstance(earlier := self._by_name.get(cursor.spelling), model.Function):
            # A later declaration may add the prototype, the label or an array's bound.
            earlier.symbol = symbol
            if len(names) > len(earlier.parameter_names):
                earlier.signature, earlier.parameter_names = signature, names
            for index, type_ in enumerate(signature.parameters):
                if isinstance(type_, model.Pointer) and type_.length:
                    earlier.signature.parameters[index] = type_
            return
        function = self._add(
            model.Function, cursor, signature=signature, symbol=symbol, parameter_names=names
        )
        if cursor.linkage != LinkageKind.EXTERNAL:
            function.problem = "a static function is not in the library"
        self._by_name[cursor.spelling] = function

    def _variable(self, cursor: Cursor) -> None:
        if cursor.spelling in self._by_name:
            return
        constant = self._by_name[cursor.spelling] = self._add(model.Constant, cursor)
        canonical = cursor.type.get_canonical()
        if kind(canonical) == TypeKind.POINTER:
            canonical = canonical.get_pointee()
        value = literal_value(cursor) if canonical.is_const_qualified() else None
        if value is None:
            constant.problem = "variables are not bound"
        else:
            constant.value = value
            constant.hexadecimal = bool(_HEXADECIMAL.search(self._unit.text(cursor)))


def _naming_typedefs(cursors: list[Cursor]) -> dict[Cursor, Cursor]:
    """For each struct, union and enum that has typedefs, the one that best serves as its name."""
    best: dict[Cursor, tuple[tuple[bool, bool], Cursor]] = {}
    for cursor in cursors:
        if kind(cursor) != CursorKind.TYPEDEF:
            continue
        target = cursor.underlying_typedef_type
        if kind(target) == TypeKind.ELABORATED:
            target = target.get_named_type()
        if kind(target) not in (TypeKind.RECORD, TypeKind.ENUM):
            continue
        declaration = target.get_declaration()
        tag = tag_of(declaration)
        if tag and attributes.alignment(cursor):
            # The tag and such a typedef are types with different layouts.
            continue
        rank = (cursor.spelling.startswith("_"), cursor.spelling != tag)
        if declaration.canonical not in best or rank < best[declaration.canonical][0]:
            best[declaration.canonical] = (rank, cursor)
    return {declaration: typedef for declaration, (_, typedef) in best.items()}
