"""Fields with `Length("n")`, whose length is stated by other fields of the same struct."""

from __future__ import annotations

from structbind._codecs.codec import ClassCodec, Codec
from structbind._declare.lengths import (
    AT_PLACE,
    Expression,
    Operand,
    fields_by_name,
    find_integer,
)
from structbind._errors import LayoutError
from structbind._native import Field


def count_text(codec: Codec, arguments: tuple[object, ...]) -> str:
    """The text of a field's Length."""
    text = arguments[0]
    if len(arguments) > 1 or not isinstance(text, str):
        raise LayoutError(
            "sb.Length on a pointer field takes the name of the field that holds its count, as in "
            f'sb.Length("count"); got {", ".join(map(repr, arguments))}'
        )
    if codec.element and codec.element.kind == "opaque":
        raise LayoutError(f"{codec.element} is opaque, so a pointer to it has no length")
    return text


def link_counts(struct: ClassCodec, counts: dict[str, str]) -> None:
    """Tie each of these fields to those that it names, by their Python names or their C names."""
    fields = fields_by_name(struct)
    for name, text in counts.items():
        try:
            _link(struct, fields, fields[name], Expression(text))
        except LayoutError as error:
            raise LayoutError(f"{fields[name].label}: {error}") from None
        struct.counts[name] = text


def _link(struct: ClassCodec, fields: dict[str, Field], field: Field, length: Expression) -> None:
    def locate(name: str) -> Operand:
        path = name.split(".")
        try:
            codec, offset = find_integer(struct, path)
            if field.offset <= offset < field.offset + field.codec.size:
                raise LayoutError("names a field that shares its memory")
        except LayoutError as error:
            raise LayoutError(f"sb.Length({length.text!r}) {error}") from None
        first = fields[path[0]]
        shown = ".".join([first.label, *path[1:]])
        return shown, codec, AT_PLACE, struct.fields.index(first), offset, 0

    struct.count_by(field, length.compile(locate))
