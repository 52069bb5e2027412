"""Which types lead to a counted field, so that a call looks into no argument of any other type."""

from __future__ import annotations

from typing import TYPE_CHECKING

from structbind._errors import LayoutError

if TYPE_CHECKING:
    from structbind._codecs.codec import Codec
    from structbind._native import Field


def find(start: Codec) -> None:
    """Set `leading_fields` or `has_no_counts` in a type, and in every type that it leads to.

    A member of a union is left out: nothing says whether it is the one in use.
    """
    users: dict[Codec, list[Codec]] = {start: []}
    unread, found = [start], []
    while unread:
        codec = unread.pop()
        if codec.has_no_counts:
            continue
        if codec.leading_fields is not None:
            found.append(codec)
            continue
        try:
            parts = _parts_of(codec)
        except LayoutError:
            # Its target is not declared yet, and may turn out to have counts.
            found.append(codec)
            continue
        if any(field.length for field in _fields_of(codec)):
            found.append(codec)
        for part in parts:
            if part not in users:
                unread.append(part)
            users.setdefault(part, []).append(codec)

    leading = set(found)
    while found:
        new = set(users[found.pop()]) - leading
        leading |= new
        found += new

    for codec in users:
        if codec not in leading:
            codec.has_no_counts = True
        elif codec.leading_fields is None:
            codec.leading_fields = tuple(
                field for field in _fields_of(codec) if field.length or field.codec in leading
            )


def _fields_of(codec: Codec) -> list[Field]:
    overlapping = getattr(codec, "overlapping", ())
    return [field for field in codec.fields if field.name not in overlapping]


def _parts_of(codec: Codec) -> list[Codec]:
    if codec.kind in ("pointer", "array"):
        return [codec.target()]
    return [field.codec for field in _fields_of(codec)]
