"""A digest of what a type's bytes mean, which pickles store. Changing it would refuse them all.

It covers each field's C name, offset, kind of number, width and byte order. It leaves out what
changes no byte's meaning: the names of types, defaults, alignment, and an enum's members.
"""

from __future__ import annotations

from structbind._codecs.codec import Codec
from structbind._codecs.kinds import without_enum
from structbind._layout.placement import fields_of
from structbind._layout.targets import HOST


def fingerprint(codec: Codec) -> bytes:
    if "fingerprint" not in codec.derived:
        from hashlib import sha256

        facts = " ".join(map(str, _facts(without_enum(codec))))
        codec.derived["fingerprint"] = sha256(facts.encode(errors="surrogatepass")).digest()[:8]
    digest: bytes = codec.derived["fingerprint"]
    return digest


def _facts(codec: Codec) -> list[object]:
    facts: list[object] = [codec.kind, codec.size]
    if codec.kind == "struct":
        for (member, _), field in zip(fields_of(codec.ctype, HOST), codec.fields, strict=True):
            facts += [member.c_name, field.offset, fingerprint(field.codec).hex()]
    elif codec.kind == "bits":
        facts += [codec.bit_width, codec.shift, codec.big_endian, codec.element.kind]
    elif codec.kind in ("array", "swapped"):
        facts += [codec.length, fingerprint(codec.element).hex()]
    elif codec.kind == "long double":
        # Machines that agree on its size do not agree on its format.
        facts.append(HOST.name)
    elif codec.name in ("c_char", "wchar_t"):
        # Machines disagree on their sign, and store the same characters all the same.
        facts[0] = codec.name
    return facts
