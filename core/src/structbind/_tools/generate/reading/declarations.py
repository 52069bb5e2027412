"""Turn libclang's declarations into the model's: those that are wanted, and the types they use."""

from __future__ import annotations

import functools
import re
from collections import deque
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from clang.cindex import Cursor

from structbind._tools.generate import model
from structbind._tools.generate.reading import attributes, libclang
from structbind._tools.generate.reading.comments import Comments
from structbind._tools.generate.reading.handles import void_handles
from structbind._tools.generate.reading.libclang import CursorKind, TypeKind, kind
from structbind._tools.generate.reading.parsing import Entry, Unit
from structbind._tools.generate.reading.scope import Scope
from structbind._tools.generate.reading.types import (
    TypeReader,
    is_signed,
    layout_of,
    standard_scalar,
    system_scalar,
    tag_of,
)
from structbind._tools.generate.reading.weights import Weights

D = TypeVar("D", bound=model.Declaration)

HEXADECIMAL = re.compile(rb"0[xX]|<<")

_KEYWORDS: dict[int, str] = {
    CursorKind.STRUCT: "struct",
    CursorKind.UNION: "union",
    CursorKind.ENUM: "enum",
}


class Reader:
    """A type that is referred to is made at once and filled in by `finish`, so cycles need no care.

    `sources` are the parses of the project's own C files.
    """

    def __init__(self, unit: Unit, scope: Scope, sources: Iterable[list[Cursor]]) -> None:
        self.header = model.Header()
        self.comments = Comments(unit)
        self.types = TypeReader(self.type_of)
        self._unit = unit
        self._scope = scope
        self._orders = {
            entry.cursor: entry.order for entry in unit.entries if entry.kind < CursorKind.MACRO
        }
        self._order = 0
        cursors = [entry.cursor for entry in unit.entries]
        cursors += (c for source in sources for c in source if c.get_usr() not in self._by_usr)
        self._trees = {cursor.translation_unit for cursor in cursors}
        self._typedefs = _naming_typedefs(cursors)
        self._named_by = {typedef.spelling: type_ for type_, typedef in self._typedefs.items()}
        self._known: dict[Cursor, model.Type] = {}
        self._unfilled: deque[Callable[[], None]] = deque()
        self._unplaced: list[tuple[model.Record, list[Cursor]]] = []
        self._weights = Weights()
        self._weighed = 0

    def take_type(self, entry: Entry) -> None:
        """Read a typedef, struct, union or enum if any of its names is wanted."""
        self._order = entry.order
        if entry.kind != CursorKind.TYPEDEF and entry.kind not in _KEYWORDS:
            return
        if self._scope.wants(entry.name, entry.place):
            declared = self.type_of(entry.cursor)
            if isinstance(declared, model.Declaration):
                declared.own = True
        elif entry.kind == CursorKind.ENUM and self._scope.has_patterns:
            members = libclang.children(entry.cursor)
            if any(self._scope.wants(member.spelling, entry.place) for member in members):
                self.type_of(entry.cursor)
        self.finish()

    def finish(self) -> None:
        while self._unfilled:
            self._unfilled.popleft()()
        for declaration in self.header.declarations[self._weighed :]:
            if isinstance(declaration, model.TypeDeclaration):
                self._weights.check(declaration)
        self._weighed = len(self.header.declarations)
        for record, members in self._unplaced:
            if not record.problem:
                for field, member in zip(record.fields, members, strict=True):
                    field.bit_offset = member.get_field_offsetof()
        self._unplaced.clear()

    def type_of(self, cursor: Cursor) -> model.Type:
        """The type that a declaration of any parse stands for."""
        if cursor.translation_unit is not self._unit.tree:
            cursor = self._by_usr.get(cursor.get_usr(), cursor)
            if cursor.translation_unit not in self._trees:
                return model.Unsupported("a type that a macro declares")
        key = cursor.canonical
        if key not in self._known:
            if kind(cursor) == CursorKind.TYPEDEF:
                self._known[key] = self._typedef(key)
            elif kind(cursor) == CursorKind.ENUM and cursor.get_definition():
                self._known[key] = self._enum(cursor.get_definition())
            else:
                self._known[key] = self._record(cursor.get_definition() or key)
        return self._known[key]

    def add(self, cls: type[D], cursor: Cursor, **details: Any) -> D:
        place = self._unit.place(cursor)
        common: dict[str, Any] = {
            "c_name": cursor.spelling,
            "place": place,
            "own": self._scope.wants(cursor.spelling, place),
            "order": self._orders.get(cursor, self._order),
            "doc": self.comments.of(cursor, member=kind(cursor) == CursorKind.MACRO),
        }
        declaration = cls(**common | details)
        if isinstance(declaration, model.TypeDeclaration):
            declaration.in_headers = cursor.translation_unit is self._unit.tree
        self.header.declarations.append(declaration)
        return declaration

    @functools.cached_property
    def _by_usr(self) -> dict[str, Cursor]:
        """The headers' types, by the names that libclang gives them alike in every parse."""
        entries = self._unit.entries
        cursors = [e.cursor for e in entries if e.kind == CursorKind.TYPEDEF or e.kind in _KEYWORDS]
        for cursor in cursors:
            if kind(cursor) in (CursorKind.STRUCT, CursorKind.UNION):
                cursors += (
                    child for child in libclang.children(cursor) if _is_defined_in(child, cursor)
                )
        return {cursor.get_usr(): cursor for cursor in cursors}

    @functools.cached_property
    def _void_handles(self) -> set[str]:
        return void_handles(self._unit)

    def _name(self, declaration: model.TypeDeclaration, cursor: Cursor) -> None:
        """Name a struct, union or enum by its typedef, or else by its tag."""
        declaration.c_name = declaration.tag = tag_of(cursor)
        declaration.layout = layout_of(cursor.type)
        if typedef := self._typedefs.get(cursor.canonical):
            declaration.c_name = declaration.c_spelling = typedef.spelling
            inline = (
                typedef.extent.start.offset <= cursor.location.offset <= typedef.location.offset
            )
            typedef_doc = self.comments.of(typedef)
            declaration.doc = typedef_doc if inline else declaration.doc or typedef_doc
            declaration.layout = layout_of(typedef.type)
        elif declaration.tag and declaration.place.file:
            declaration.c_spelling = f"{_KEYWORDS[kind(cursor)]} {declaration.tag}"
        names = filter(None, (declaration.c_name, declaration.tag))
        declaration.own = any(self._scope.wants(name, declaration.place) for name in names)

    def _typedef(self, cursor: Cursor) -> model.Type:
        name, canonical = cursor.spelling, cursor.type.get_canonical()
        underlying = cursor.underlying_typedef_type
        if name in self._named_by:
            return self.type_of(self._named_by[name])
        place = self._unit.place(cursor)
        own = self._scope.owns(place) or self._scope.wants(name, place)
        if kind(canonical) == TypeKind.VOID and name in self._void_handles:
            return self.add(model.Record, cursor, c_spelling=name, union=False)
        align = self._alignment(cursor)
        if not own and not align:
            if scalar := standard_scalar(name, canonical):
                return scalar
            if kind(canonical) == TypeKind.VOID:
                return self.types.of(underlying)
            if name.startswith("__") and is_signed(canonical) is not None:
                # The C library's inner names for numbers mean nothing to a reader.
                return system_scalar(name, canonical) or self.types.of(underlying)
        typedef = self.add(
            model.Typedef, cursor, c_spelling=name, layout=layout_of(cursor.type), align=align
        )
        typedef.loosens = cursor.type.get_align() < underlying.get_align()

        def fill() -> None:
            target = standard_scalar(name, canonical) or system_scalar(name, canonical)
            typedef.target = target or self.types.of_declarator(cursor, underlying)

        self._unfilled.append(fill)
        return typedef

    def _enum(self, cursor: Cursor) -> model.Type:
        storage = self.types.of(cursor.enum_type.get_canonical())
        if not isinstance(storage, model.Scalar):
            self.add(model.Constant, cursor, problem="its values do not fit in 64 bits")
            return storage
        children = libclang.children(cursor)
        members = [child for child in children if kind(child) == CursorKind.ENUMERATOR]
        if not tag_of(cursor) and cursor.canonical not in self._typedefs:
            for member in members:
                self.header.declarations.append(self._enumerator(member, cursor))
            return storage
        enum = self.add(model.Enum, cursor, storage=storage)
        self._name(enum, cursor)
        enum.members = [self._enumerator(member, cursor) for member in members]
        enum.own |= any(member.own for member in enum.members)
        enum.fixed = attributes.has_fixed_type(cursor)
        # Without a stated type, only `packed` and -fshort-enums make an enum smaller than an int.
        enum.packed = attributes.is_packed(children) or cursor.type.get_size() < 4
        return enum

    def _enumerator(self, cursor: Cursor, enum: Cursor) -> model.Constant:
        place = self._unit.place(cursor)
        return model.Constant(
            c_name=cursor.spelling,
            place=place,
            own=self._scope.wants(cursor.spelling, self._unit.place(enum)),
            order=self._orders.get(enum, self._order),
            doc=self.comments.of(cursor, member=True),
            value=libclang.enumerator_value(cursor, signed=bool(is_signed(enum.type))),
            hexadecimal=bool(HEXADECIMAL.search(self._unit.text(cursor))),
        )

    def _record(self, cursor: Cursor) -> model.Record:
        record = self.add(model.Record, cursor, union=kind(cursor) == CursorKind.UNION)
        self._name(record, cursor)
        if record.layout:
            self._unfilled.append(lambda: self._fill(record, cursor))
        return record

    def _fill(self, record: model.Record, cursor: Cursor) -> None:
        children = libclang.children(cursor)
        record.packed = attributes.is_packed(children)
        packs_all = self._unit.dialect.packs_structs
        record.under_pragma = packs_all or attributes.is_under_pragma(children)
        typedef = self._typedefs.get(cursor.canonical)
        record.align = (typedef and self._alignment(typedef)) or self._alignment(cursor)
        stated = children + (libclang.attributes(typedef) if typedef else [])
        record.byte_order = attributes.byte_order(stated)
        for child in children:
            if kind(child) in _KEYWORDS:
                self.type_of(child)
        members = list(cursor.type.get_fields())
        record.fields = [self._field(member) for member in members]
        self._unplaced.append((record, members))
        by_name = {field.c_name: field for field in record.fields}
        for field, member in zip(record.fields, members, strict=True):
            if (count := attributes.counted_by(member)) and count in by_name:
                field.contract = model.Contract(length=by_name[count])

    def _field(self, cursor: Cursor) -> model.Field:
        # An anonymous member's spelling is a description of its type.
        name = cursor.spelling if re.fullmatch(r"[\w$]+", cursor.spelling) else ""
        return model.Field(
            c_name=name,
            type=self.types.of_member(cursor),
            size=max(cursor.type.get_size(), 0),
            bits=cursor.get_bitfield_width() if cursor.is_bitfield() else None,
            align=self._alignment(cursor),
            packed=attributes.is_packed(libclang.attributes(cursor)),
            doc=self.comments.of(cursor, member=True) if name else "",
        )

    def _alignment(self, cursor: Cursor) -> model.Alignment | None:
        alignment = attributes.alignment(cursor)
        if alignment:
            self.header.alignments.append(alignment)
        return alignment


def _is_defined_in(child: Cursor, record: Cursor) -> bool:
    return kind(child) in _KEYWORDS and child.lexical_parent == record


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
        declaration = libclang.declaration_of(target)
        tag = tag_of(declaration)
        if tag and attributes.alignment(cursor):
            # The tag and such a typedef are types with different layouts.
            continue
        rank = (cursor.spelling.startswith("_"), cursor.spelling != tag)
        if declaration.canonical not in best or rank < best[declaration.canonical][0]:
            best[declaration.canonical] = (rank, cursor)
    return {declaration: typedef for declaration, (_, typedef) in best.items()}
