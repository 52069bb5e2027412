"""Which types can be passed by value, and how x86-64's System V convention passes a struct.

ctypes describes unions, bitfields and arrays to libffi wrongly. So a struct is classified here, and
libffi only ever sees plain words.
"""

from __future__ import annotations

from collections.abc import Iterator

from structbind._codecs.codec import Codec, without_enum
from structbind._errors import LayoutError
from structbind._layout import ctype as c
from structbind._layout.placement import measure, place
from structbind._layout.targets import HOST

INTEGER, FLOAT = "integer", "float"
MAX_IN_REGISTERS = 16
# A struct is copied to the C stack, where a large one would overflow.
MAX_BY_VALUE = 64 * 1024

_UNNAMED = "unnamed"
_REFUSED = {
    "array": "C passes an array as a pointer, and a vector cannot be passed by value; use sb.Ref",
    "text": "C passes an array as a pointer; use sb.CString or sb.Ref[sb.c_char]",
    "bytes": "C passes an array as a pointer; use sb.Ref[sb.uint8]",
    "float16": "float16 cannot be passed by value; pass a pointer to it",
    "swapped": "a number that is passed by value has the machine's byte order",
    "opaque": "an opaque type can only be passed as sb.Pointer[...]",
}


def check(codec: Codec) -> None:
    """Raise LayoutError unless a value of this type can be an argument or a result."""
    kind = without_enum(codec).kind
    if kind in _REFUSED:
        raise LayoutError(_REFUSED[kind])
    if kind == "struct":
        try:
            word_classes(codec)
        except LayoutError as reason:
            raise LayoutError(
                f"{codec} cannot be passed by value, because {reason}; use a pointer to it"
            ) from None


def word_classes(struct: Codec) -> list[str]:
    """The kind of register for each 8 bytes of a struct; none if it is passed in memory."""
    if HOST.name != "x86_64-linux":
        raise LayoutError("that is only implemented for x86_64-linux")
    if struct.size == 0 or struct.open_ended:
        raise LayoutError("it is empty or has a flexible array")
    if struct.alignment > 16:
        raise LayoutError("it is aligned to more than 16 bytes")
    if struct.size > MAX_BY_VALUE:
        raise LayoutError(f"it is larger than {MAX_BY_VALUE} bytes")
    if struct.size > MAX_IN_REGISTERS:
        return []
    if struct.alignment == 16:
        raise LayoutError("it is small and aligned to 16 bytes")
    words: list[set[str]] = [set() for _ in range(-(-struct.size // 8))]
    for start, bits, word_class in _leaves(struct.ctype, 0):
        for word in words[start // 64 : (start + bits - 1) // 64 + 1]:
            word.add(word_class)
    if any(INTEGER not in word and word != {FLOAT} for word in words):
        raise LayoutError("compilers disagree on how its padding or unnamed bitfields are passed")
    return [INTEGER if INTEGER in word else FLOAT for word in words]


def _leaves(ctype: c.CType, start: int) -> Iterator[tuple[int, int, str]]:
    """The first bit, the width and the class of each number and pointer in a type."""
    ctype = c.without_typedefs(ctype)
    size, alignment = measure(ctype, HOST)
    if isinstance(ctype, c.Record):
        for member, bit in zip(ctype.members, place(ctype, HOST).bit_offsets, strict=True):
            if member.bits is None:
                yield from _leaves(member.type, start + bit)
            elif member.bits:
                yield start + bit, member.bits, _UNNAMED if member.anonymous else INTEGER
    elif isinstance(ctype, c.Array):
        step = measure(ctype.element, HOST)[0]
        for offset in range(0, size, step or 1):
            yield from _leaves(ctype.element, start + 8 * offset)
    elif isinstance(ctype, c.Vector) or size > 8:
        raise LayoutError("it is small and holds a vector or a long double")
    elif start % (8 * alignment):
        raise LayoutError("it is small and has a misaligned field")
    else:
        floating = isinstance(ctype, c.Scalar) and ctype.rank in c.FLOATING_RANKS
        yield start, 8 * size, FLOAT if floating else INTEGER
