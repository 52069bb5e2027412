"""Fields with `Length("n")`, whose length is in the field `n` of the same struct."""

from __future__ import annotations

from structbind._close_matches import did_you_mean
from structbind._codecs.codec import INTEGERS, ClassCodec, Codec
from structbind._errors import LayoutError
from structbind._layout.report import fields_of
from structbind._layout.targets import HOST


def count_name(codec: Codec, arguments: tuple[object, ...]) -> str:
    """The name in a field's Length."""
    name = arguments[0]
    if len(arguments) > 1 or not isinstance(name, str):
        raise LayoutError(
            "sb.Length on a pointer field takes the name of the field that holds its count, as in "
            f'sb.Length("count"); got {", ".join(map(repr, arguments))}'
        )
    if codec.element and codec.element.kind == "opaque":
        raise LayoutError(f"{codec.element} is opaque, so a pointer to it has no length")
    return name


def link_counts(struct: ClassCodec, counts: dict[str, str]) -> None:
    """Tie each of these fields to the one that it names, by its Python name or its C name."""
    members = zip(fields_of(struct.ctype, HOST), struct.fields, strict=True)
    fields = {member.c_name: field for (member, _), field in members}
    fields |= {field.name: field for field in struct.fields}
    for name, count_name in counts.items():
        field, count = fields[name], fields.get(count_name)
        where = f"{field.label}: sb.Length({count_name!r})"
        if count is None:
            raise LayoutError(f"{where} names no field{did_you_mean(count_name, fields)}")
        if not _is_integer(count.codec):
            integers = [other.name for other in struct.fields if _is_integer(other.codec)]
            raise LayoutError(
                f"{where} must name an integer; {count.label} is {count.codec}"
                f"{did_you_mean(count_name, integers)}"
            )
        if field.offset <= count.offset < field.offset + field.codec.size:
            raise LayoutError(f"{where} names a field that shares its memory")
        struct.count_by(field, count)
        struct.counts[name] = count.name


def _is_integer(codec: Codec) -> bool:
    return (codec.element if codec.kind in ("bits", "swapped") else codec).kind in INTEGERS
