"""Whether two declarations are of one C type, as C decides it between two source files.

Structs, unions and enums must have the same name and the same members. An opaque type has only
its name, so it is also one with a struct of that name. Types can refer to themselves, so a pair
that is already being compared is taken to agree, and each pair is looked at once.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any
from weakref import WeakSet

from structbind._codecs.kinds import ADDRESSES, BYTES, without_enum
from structbind._errors import LayoutError
from structbind._layout.placement import fields_of
from structbind._layout.targets import HOST

if TYPE_CHECKING:
    from structbind._codecs.codec import Codec

# Two codecs that must agree, and the name of the member that has them, if it is one.
_Pair = tuple[Any, Any, str]

_CLASSES = "struct", "opaque"
_CHARACTERS = "text", "bytes"


class _Differ(Exception):
    """Says how two types differ. It has no message where their spellings show that."""


def same_type(ours: Codec, theirs: Codec) -> bool:
    """Raises LayoutError if that depends on a pointer's target that is not declared yet."""
    return ours is theirs or _known(ours, theirs) or _difference(ours, theirs) is None


def explain(ours: Codec, theirs: Codec) -> str:
    """A clause for an error that says how two types of one name differ, or else ""."""
    try:
        for pair in _likely_pairs(ours, theirs):
            if difference := _difference(*pair):
                return difference
        our, their = _pointee(ours), _pointee(theirs)
        if (
            our.name == their.name
            and {our.kind, their.kind} <= {*_CLASSES, "enum"}
            and not same_type(our, their)
        ):
            return _clause(our, their, *(f"is {_in_c(c)} in C" for c in (our, their)))
    except LayoutError:
        pass
    return ""


def _in_c(codec: Codec) -> str:
    return f"{codec.ctype.kind} {codec.ctype.name}".removeprefix("opaque ")


def _likely_pairs(ours: Codec, theirs: Codec) -> Iterator[tuple[Codec, Codec]]:
    """A struct or an array also passes for a pointer to it, so look under pointers and arrays."""
    ours, theirs = _pointee(ours), _pointee(theirs)
    if ours.kind == theirs.kind == "function":
        (our_result, our_parameters, _), (result, parameters, _) = ours.parts(), theirs.parts()
        for our, their in zip([our_result, *our_parameters], [result, *parameters], strict=False):
            if our and their:
                yield our, their
    while theirs:
        yield ours, theirs
        theirs = getattr(theirs, "base", None)  # type: ignore[assignment]


def _pointee(codec: Codec) -> Codec:
    while codec.kind in ("pointer", "array"):
        codec = codec.target()
    return codec


def _known(ours: Any, theirs: Any) -> bool:
    if ours.kind not in _CLASSES:
        return False
    return ours.ctype is theirs.ctype or (ours.same_as is not None and theirs in ours.same_as)


def _difference(ours: Codec, theirs: Codec) -> str | None:
    """None for one type. Otherwise the clause for an error, which is "" if no names are alike."""
    seen: set[tuple[Any, Any]] = set()
    # With each pair goes the nearest place around it that is in two types of one name.
    waiting: list[tuple[Any, Any, _Pair | None]] = [(ours, theirs, None)]
    while waiting:
        our, their, place = waiting.pop()
        if our is their or (our, their) in seen or _known(our, their):
            continue
        seen.add((our, their))
        try:
            inner = list(_parts_that_must_agree(our, their))
        except _Differ as differ:
            if differ.args:
                return _clause(our, their, *differ.args)
            return _clause(place[0], place[1], *_members_differ(*place)) if place else ""
        waiting += [(a, b, (our, their, name) if name else place) for a, b, name in reversed(inner)]
    for our, their in seen:
        if our.kind in _CLASSES:
            _remember(our, their)
            _remember(their, our)
    return None


def _remember(ours: Any, theirs: Codec) -> None:
    if ours.same_as is None:
        ours.same_as = WeakSet()
    ours.same_as.add(theirs)


def _parts_that_must_agree(ours: Any, theirs: Any) -> Iterator[_Pair]:
    """Raise _Differ if the two differ in themselves, and give the pairs of their parts."""
    kinds = {ours.kind, theirs.kind}
    if kinds <= set(_CLASSES):
        _require(_same_name(ours, theirs))
        if "opaque" not in kinds:
            yield from _members(ours, theirs)
    elif kinds == {"enum"}:
        _compare_enums(ours, theirs)
    elif "enum" in kinds:
        yield without_enum(ours), without_enum(theirs), ""
    elif kinds == {"function"}:
        yield from _signatures(ours, theirs)
    elif kinds <= ADDRESSES - {"function"}:
        yield ours.target(), theirs.target(), ""
    elif kinds & set(_CHARACTERS):
        _require(ours.size == theirs.size and _holds_bytes(ours) and _holds_bytes(theirs))
    elif kinds in ({"array"}, {"swapped"}, {"bits"}):
        _require(_shape(ours) == _shape(theirs))
        yield ours.element, theirs.element, ""
    else:
        # A half float that C declares as an integer passes for either.
        _require(len(kinds) == 1 or _kind_in_c(ours) == _kind_in_c(theirs))


def _require(agree: bool) -> None:
    if not agree:
        raise _Differ


def _shape(codec: Codec) -> tuple[object, ...]:
    bits = codec.bit_width, codec.shift, codec.big_endian
    return codec.size, codec.length, codec.ctype.kind == "vector", bits


def _holds_bytes(codec: Codec) -> bool:
    return codec.kind in _CHARACTERS or (codec.kind == "array" and codec.element.kind in BYTES)


def _kind_in_c(codec: Codec) -> str:
    return "uint16" if getattr(codec.ctype, "passed_as_integer", False) else codec.kind


def _same_name(ours: Any, theirs: Any) -> bool:
    """A class and its `name=` are usually a typedef and its tag, so C may know it by either."""
    (our_name, our_class), (their_name, their_class) = _names(ours), _names(theirs)
    return our_name in (their_name, their_class) or their_name == our_class


def _names(codec: Any) -> tuple[str, str]:
    # A subclass that only adds methods is its base's type.
    while codec.base and codec.base.ctype is codec.ctype:
        codec = codec.base
    return codec.ctype.name.removeprefix("struct ").removeprefix("union "), codec.name


def _members(ours: Codec, theirs: Codec) -> Iterator[_Pair]:
    if ours.ctype.kind != theirs.ctype.kind:
        raise _Differ(f"is a {ours.ctype.kind}", f"is a {theirs.ctype.kind}")
    our_fields, their_fields = _by_c_name(ours), _by_c_name(theirs)
    for name in our_fields | their_fields:
        our, their = our_fields.get(name), their_fields.get(name)
        if our is None or their is None or our.offset != their.offset:
            raise _Differ(*_members_differ(ours, theirs, name))
        yield our.codec, their.codec, name
    if (ours.size, ours.alignment) != (theirs.size, theirs.alignment):
        raise _Differ(*(f"has {c.size} bytes aligned to {c.alignment}" for c in (ours, theirs)))


def _by_c_name(struct: Codec) -> dict[str, Any]:
    members = fields_of(struct.ctype, HOST)
    return {member.c_name: field for (member, _), field in zip(members, struct.fields, strict=True)}


def _members_differ(ours: Codec, theirs: Codec, name: str) -> Iterator[str]:
    for struct in (ours, theirs):
        field = _by_c_name(struct).get(name)
        if field is None:
            yield f"has no member {name}"
        else:
            width = without_enum(field.codec).bit_width
            bits = f" in {width} bits" if width else ""
            yield f"has {name}: {field.codec}{bits} at offset {field.offset}"


def _compare_enums(ours: Any, theirs: Any) -> None:
    _require(ours.name == theirs.name)
    our_values, their_values = (
        {name: int(member) for name, member in codec.type.__members__.items()}
        for codec in (ours, theirs)
    )
    for name in our_values | their_values:
        if (ours.partial or theirs.partial) and not (name in our_values and name in their_values):
            continue
        if our_values.get(name) != their_values.get(name):
            raise _Differ(
                *(
                    f"has {name} = {values[name]}" if name in values else f"has no member {name}"
                    for values in (our_values, their_values)
                )
            )
    # The members that they share fit both, so a signed and an unsigned integer store them alike.
    our, their = ours.element, theirs.element
    if _shape(our) != _shape(their) or (our.kind == "swapped") != (their.kind == "swapped"):
        raise _Differ(f"is stored as {our}", f"is stored as {their}")


def _signatures(ours: Codec, theirs: Codec) -> Iterator[_Pair]:
    our_result, our_parameters, our_variadic = ours.parts()
    result, parameters, variadic = theirs.parts()
    _require((len(our_parameters), our_variadic) == (len(parameters), variadic))
    _require((our_result is None) == (result is None))
    for our, their in zip([our_result, *our_parameters], [result, *parameters], strict=True):
        if our and their:
            if "float16" in (our.kind, their.kind):
                # A float and an integer travel in different registers.
                _require(_kind_in_c(our) == _kind_in_c(their))
            yield our, their, ""


def _clause(ours: Codec, theirs: Codec, our_fact: str, their_fact: str) -> str:
    our_name, their_name = (f"{c.type.__module__}.{c.type.__qualname__}" for c in (ours, theirs))
    if our_name == their_name:
        their_name = f"another declaration of {their_name}"
    return f". Two types have one name: {our_name} {our_fact}, but {their_name} {their_fact}"
