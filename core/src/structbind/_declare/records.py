"""From a class body to the codec of a struct or a union."""

from __future__ import annotations

import typing
from typing import Any

from structbind import _native
from structbind._codecs.codec import UNKNOWN, ClassCodec, Codec
from structbind._codecs.kinds import ADDRESSES, NUMBERS, innermost
from structbind._codecs.scalars import BY_ALIAS_ID
from structbind._declare.annotations import Markers, is_big_endian, read, whole_number
from structbind._declare.markers import (
    ZERO,
    Align,
    Anonymous,
    Bits,
    ByteOrder,
    Const,
    Length,
    Name,
    Packed,
    refuse,
)
from structbind._declare.scope import Scope
from structbind._errors import LayoutError
from structbind._layout.ctype import Member, Record
from structbind._layout.placement import fields_of, place
from structbind._layout.targets import HOST
from structbind._native import Field

OPTIONS = ("pack", "packed", "align", "byte_order", "name")

_OF_FIELDS = Align, Anonymous, Bits, ByteOrder, Const, Length, Name, Packed

_Part = tuple[Member, Codec]


def declare(
    scope: Scope,
    union: bool,
    base: ClassCodec | None,
    annotations: dict[str, Any],
    options: dict[str, Any],
) -> ClassCodec:
    """The codec of the class `scope.owner`, without its own defaults."""
    name = scope.owner
    stated = bool(options)
    if base:
        options = {key: value for key, value in base.options.items() if key != "name"} | options
    try:
        _check_options(options)
    except LayoutError as error:
        raise LayoutError(f"{name}: {error}") from None
    inherited = {member.name: member for member, _ in fields_of(base.ctype, HOST)} if base else {}
    counts: dict[str, str] = {}
    constants: set[str] = set()
    parts = _parts(scope, annotations, inherited, options.get("byte_order"), counts, constants)
    if base and inherited:
        if parts and base.open_ended:
            raise LayoutError(
                f"{name}.{parts[0][0].name}: nothing can follow {base}'s flexible array"
            )
        parts.insert(0, (Member(base.name, base.ctype, anonymous=True), base))
    record = Record(
        options.get("name") or name,
        tuple([member for member, _ in parts]),
        union=union,
        pack=options.get("pack"),
        packed=bool(options.get("packed")),
        align=options.get("align"),
    )
    unchanged = base and inherited and len(parts) == 1 and not stated
    codec = ClassCodec(
        base.ctype if base and unchanged else record, name, base if inherited else None
    )
    codec.options = options
    _fill_in(codec, record, parts, constants)
    if counts or codec.counts:
        from structbind._declare.counts import link_counts

        link_counts(codec, codec.counts | counts)
    return codec


def _check_options(options: dict[str, Any]) -> None:
    for key, value in options.items():
        if value is None:
            continue
        if key in ("pack", "align"):
            options[key] = whole_number(key, value)
        elif key == "packed" and not isinstance(value, bool):
            raise LayoutError(f"packed takes True or False; got {value!r}; pack= takes a number")
        elif key == "byte_order":
            is_big_endian(key, value)
        elif key == "name":
            check_c_name(key, value)


def check_c_name(what: str, name: object) -> str:
    if not isinstance(name, str) or not name or not name.isprintable():
        raise LayoutError(f"{what} takes a name in C; got {name!r}")
    return name


def is_class_variable(annotation: object) -> bool:
    if isinstance(annotation, str):
        return annotation.partition("[")[0].rpartition(".")[2] == "ClassVar"
    return annotation is typing.ClassVar or getattr(annotation, "__origin__", 0) is typing.ClassVar


def _parts(
    scope: Scope,
    annotations: dict[str, Any],
    inherited: dict[str, Member],
    order: str | None,
    counts: dict[str, str],
    constants: set[str],
) -> list[_Part]:
    """The new members. What each one's Length names is added to `counts`, and each
    Const pointer to `constants`."""
    parts = []
    for name, annotation in annotations.items():
        try:
            if not name.isidentifier() or (name.startswith("__") and name.endswith("__")):
                raise LayoutError(
                    "Python cannot use this as a field's name; rename it with sb.Name"
                )
            codec = BY_ALIAS_ID.get(id(annotation))
            if codec and not order:
                member = Member(name, codec.ctype)
            else:
                codec, markers = read(annotation, scope)
                member = _member(name, codec, markers, order)
                if Length in markers:
                    from structbind._declare.counts import count_text

                    counts[name] = count_text(codec, markers[Length])
                if Const in markers:
                    constants.add(name)
                if order == "big" and ByteOrder not in markers:
                    codec = codec.swapped()
            if name[0] == "_" and member.c_name == name:
                member.c_name = _unmangled(name, scope.owner)
            if name not in inherited:
                parts.append((member, codec))
            elif not _repeats(member, inherited[name]):
                raise LayoutError("a subclass may give a field a new default, but no new type")
        except LayoutError as error:
            raise LayoutError(f"{scope.owner}.{name}: {error}") from error.__cause__
    return parts


def _unmangled(name: str, owner: str) -> str:
    """Python turns `__pad`, in the body of the class `S`, into `_S__pad`."""
    prefix = "_" + owner.lstrip("_")
    return name.removeprefix(prefix) if name.startswith(prefix + "__") else name


def _repeats(member: Member, inherited: Member) -> bool:
    details = ("bits", "align", "packed", "anonymous", "c_name", "byte_order")
    same_type = member.type is inherited.type or member.type.name == inherited.type.name
    return same_type and all(getattr(member, key) == getattr(inherited, key) for key in details)


def _member(name: str, codec: Codec, markers: Markers, order: str | None) -> Member:
    member = Member(name, codec.ctype, byte_order=order)
    if markers:
        refuse(marker for marker in markers if marker not in _OF_FIELDS)
        member.packed = Packed in markers
        member.byte_order = markers.get(ByteOrder, (order,))[0]
        if Bits in markers:
            member.bits = whole_number("sb.Bits", *markers[Bits])
        if Align in markers:
            member.align = whole_number("sb.Align", *markers[Align])
        if Name in markers:
            member.c_name = check_c_name("sb.Name", *markers[Name])
        member.anonymous = Anonymous in markers or member.bits == 0
    return member


def _fill_in(codec: ClassCodec, record: Record, parts: list[_Part], constants: set[str]) -> None:
    """Give the codec its fields, with those of anonymous members listed flat."""
    fields = []
    for (member, part), bit in zip(parts, place(record, HOST).bit_offsets, strict=True):
        if member.bits is not None and not member.anonymous:
            part = part.bitfield(member.bits, bit % 8, member.byte_order == "big")
        if not member.anonymous:
            fields.append(Field(member.name, f"{codec.name}.{member.name}", part, bit // 8))
        elif isinstance(part, ClassCodec):
            fields += [
                Field(
                    field.name, f"{codec.name}.{field.name}", field.codec, bit // 8 + field.offset
                )
                for field in part.fields
            ]
            constants.update(field.name for field in part.fields if field.constant)
            codec.overlapping |= part.overlapping
            codec.defaults |= part.defaults
            codec.counts |= part.counts
        if part.holds_pointers:
            codec.holds_pointers = True
            aligned = bit // 8 % HOST.pointer_size == 0 and codec.size % HOST.pointer_size == 0
            codec.packed_pointers |= part.packed_pointers or not aligned
            codec.holds_strings |= part.holds_strings
    for field in fields if constants else ():
        field.constant = field.name in constants
    codec.fields = tuple(fields)
    if record.kind == "union" and len(parts) > 1:
        codec.overlapping = frozenset(field.name for field in fields)
    if fields:
        last = fields[-1].codec
        if last.kind == "array" and last.length == UNKNOWN:
            codec.flexible = fields[-1]
        codec.open_ended = last.open_ended or codec.flexible is not None


def apply_defaults(codec: ClassCodec) -> None:
    """Fill in the template that every new struct is copied from. A struct of zeros needs none."""
    nested = [
        field
        for field in codec.fields
        if innermost(field.codec).has_defaults and field.name not in codec.overlapping
    ]
    values = {name: value for name, value in codec.defaults.items() if value is not ZERO}
    if values:
        kinds = {field.name: field.codec.kind for field in codec.fields}
        values = {name: value for name, value in values.items() if not _is_zero(kinds[name], value)}
    if nested or values:
        template = _native.begin_defaults(codec)
        for field in nested:
            _native.nest_defaults(codec, field.codec, field.offset)
        for name, value in values.items():
            _native.Struct.__setattr__(template, name, value)


def _is_zero(kind: str, value: object) -> bool:
    if value is None:
        return kind in ADDRESSES
    if type(value) is int:
        return value == 0 and (kind in NUMBERS or kind == "bits")
    return kind == "text" and value == ""
