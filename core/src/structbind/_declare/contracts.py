"""From the annotation of a parameter or a result to its codec and its contracts."""

from __future__ import annotations

import sys
from collections.abc import Callable
from types import FunctionType, NoneType

from structbind import _native
from structbind._codecs.codec import Codec
from structbind._codecs.kinds import ADDRESSES, INTEGERS
from structbind._declare.annotations import Markers, read, whole_number
from structbind._declare.markers import (
    Alternatives,
    Borrowed,
    Const,
    ConstTarget,
    Consumed,
    Ends,
    Fails,
    Kept,
    Length,
    NotNull,
    Numbered,
    OnlyRead,
    Owned,
    Recorded,
    Target,
    Used,
    Written,
    identities,
    refuse,
)
from structbind._declare.scope import Scope
from structbind._errors import LayoutError

# The modules of sb.memory.free and sb.close, which look like deallocators but take no address.
_FREE_OBJECTS = "structbind.memory", "structbind._types.operations"
# What a signature applies without looking at any other parameter or function.
_SIMPLE = frozenset({"constant", "is_id", "not_null", "reads_only", "written"})

# A function, or in a table the name of a member.
Helper = Callable[..., object] | str
# What `sb.Borrowed()` is borrowed from. No parameter can have this name.
NO_LENDER = "for good"
# What `sb.Ends` takes, in the order of native/calls/records.h.
ENDS = None, "borrowed", "items", "recorded"


class Contracts:
    """What a declaration says about one parameter or result. Names in it are not yet checked.

    An instance has only the attributes that were stated. `length` is a number of elements, or text
    for `lengths.Expression` to parse. `target` describes what C stores in an output.
    """

    written = False  # sb.Mut
    reads_only = False  # sb.Ref
    not_null = False
    constant = False
    is_id = False
    length: int | str | None = None
    length_function: _native.Function | None = None
    used: str | None = None
    owned: Helper | None = None
    retain: Helper | None = None
    parent: Codec | None = None
    borrowed: str | None = None
    consumed = False
    consumed_by: str | None = None
    unless_failed = False
    kept = False
    kept_by: str | None = None
    until: str | None = None
    recorded_by: str | None = None
    recorded_at: str | None = None
    ends: str | None = None
    condition: str | None = None  # The three arguments of sb.Fails.
    message: Helper | None = None
    raises: type | None = None
    target: Contracts | None = None

    def changed(self, **stated: object) -> Contracts:
        """A copy in which these are stated too."""
        copy = Contracts()
        vars(copy).update(vars(self), **stated)
        return copy

    @property
    def key(self) -> tuple[object, ...]:
        """Equal for equal contracts, while the functions that they name live."""
        own = {name: value for name, value in sorted(vars(self).items()) if name != "target"}
        return *own, *identities(own.values()), self.target and self.target.key

    @property
    def needs_checking(self) -> bool:
        return not vars(self).keys() <= _SIMPLE

    @property
    def needs_table(self) -> bool:
        """Whether a function with these must know the table that it is a member of."""
        names_member = isinstance(self.owned, str) or isinstance(self.retain, str)
        fails = self.condition is not None  # Its exception has the member's name.
        return names_member or fails or (self.target is not None and self.target.needs_table)

    def __bool__(self) -> bool:
        return bool(vars(self))


_NONE = Contracts()


def read_parameter(annotation: object, scope: Scope | None) -> tuple[Codec, Contracts]:
    """A parameter's codec, and the contracts that are left for the signature to apply."""
    codec, markers = read(annotation, scope)
    if not markers:
        return codec, _NONE
    contracts = Contracts()
    markers.pop(Alternatives, None)
    for marker, name in (Written, "written"), (OnlyRead, "reads_only"), (Const, "constant"):
        if markers.pop(marker, None) is not None:
            setattr(contracts, name, True)
    if markers.pop(NotNull, None) is not None:
        _require(codec.kind in ADDRESSES, "sb.NotNull", "a pointer, text or a function", codec)
        contracts.not_null = True
    _take_length(markers, contracts, is_parameter=True)
    if Target in markers or ConstTarget in markers:
        inner = dict(markers.pop(Target, ({},))[0])
        if markers.pop(ConstTarget, None) is not None:
            inner[Const] = ()
        contracts.target = _from_c(codec.target(), inner)
    is_struct = codec.kind == "pointer" and contracts.written and contracts.target is None
    if Owned in markers and is_struct and codec.target().kind == "struct":
        dispose, *others = markers.pop(Owned)
        if others != [None, None]:
            raise LayoutError("sb.Owned on a struct that C fills takes only what clears it")
        contracts.owned = _helper("sb.Owned", dispose)
    if markers.get(Borrowed) and is_struct and codec.target().holds_pointers:
        contracts.borrowed = _name("sb.Borrowed", *markers.pop(Borrowed))
    if Numbered in markers and codec.kind in INTEGERS:
        contracts.is_id = True
    is_handle = codec.kind in ADDRESSES or contracts.is_id
    if Kept in markers:
        _require(is_handle, "sb.Kept", "a pointer, text or a function, or to an sb.Id", codec)
        by, until = markers.pop(Kept)
        contracts.kept = True
        contracts.kept_by = by if by is None else _name("sb.Kept", by, " as by=")
        contracts.until = until if until is None else _name("sb.Kept", until, " as until=")
    if Consumed in markers:
        is_object = (is_handle or codec.kind in INTEGERS) and codec.kind != "function"
        _require(is_object, "sb.Consumed", "a pointer or an sb.Id", codec)
        by, contracts.unless_failed = markers.pop(Consumed)
        contracts.consumed = True
        contracts.consumed_by = by if by is None else _name("sb.Consumed", by, " as by=")
    _take_records(markers, contracts, codec)
    refuse(markers)
    return codec, contracts


def _take_records(markers: Markers, contracts: Contracts, codec: Codec) -> None:
    if Recorded in markers:
        _require(codec.kind == "pointer", "sb.Recorded", "a pointer", codec)
        by, at = markers.pop(Recorded)
        contracts.recorded_by = _name("sb.Recorded", by, " as by=")
        contracts.recorded_at = at if at is None else _name("sb.Recorded", at, " as at=")
    if Ends in markers:
        _require(codec.kind == "pointer", "sb.Ends", "a pointer", codec)
        (contracts.ends,) = markers.pop(Ends)
        if contracts.ends not in ENDS[1:]:
            raise LayoutError(
                f'sb.Ends takes "borrowed", "items" or "recorded"; got {contracts.ends!r}'
            )
        if contracts.consumed:
            raise LayoutError("sb.Ends leaves its argument open, so it cannot be sb.Consumed too")
        if contracts.ends == "items":
            is_array = codec.target().kind == "pointer" and contracts.length is not None
            _require(is_array, 'sb.Ends("items")', "pointers that have an sb.Length", codec)


def read_result(annotation: object, scope: Scope | None) -> tuple[Codec | None, Contracts]:
    """A result's codec, which is None for void, and its contracts."""
    while isinstance(annotation, str) and scope:
        annotation = scope.evaluate(annotation)
    if annotation is None or annotation is NoneType:
        return None, _NONE
    codec, markers = read(annotation, scope)
    return codec, _from_c(codec, markers) if markers else _NONE


def _from_c(codec: Codec, markers: Markers) -> Contracts:
    """The contracts of a result, or of what C stores in an output."""
    contracts = Contracts()
    if markers.pop(Const, None) is not None:
        contracts.constant = True
    if markers.pop(Numbered, None) is not None:
        fits = codec.kind in INTEGERS and codec.size <= (sys.maxsize.bit_length() + 1) // 8
        _require(fits, "sb.Id", "an integer that is no wider than a pointer", codec)
        contracts.is_id = True
    _take_length(markers, contracts, is_parameter=False)
    is_object = contracts.is_id or codec.kind in ("pointer", "string")
    if Owned in markers:
        _require(is_object, "sb.Owned", "a pointer or to text, or to an sb.Id", codec)
        free, retain, parent = markers.pop(Owned)
        contracts.owned = _helper("sb.Owned", free)
        if retain is not None:
            contracts.retain = _helper("retain=", retain)
        if parent is not None:
            contracts.parent = _class_codec(parent)
    if Borrowed in markers:
        has_pointers = is_object or (codec.kind == "struct" and codec.holds_pointers)
        _require(has_pointers, "sb.Borrowed", "a pointer, text or an sb.Id", codec)
        if contracts.owned is not None:
            raise LayoutError("it is either sb.Owned or sb.Borrowed, and cannot be both")
        lender = markers.pop(Borrowed)
        contracts.borrowed = _name("sb.Borrowed", *lender) if lender else NO_LENDER
    if Fails in markers:
        contracts.condition, message, contracts.raises = markers.pop(Fails)
        if message is not None:
            contracts.message = _helper("message=", message)
    refuse(markers)
    return contracts


def _take_length(markers: Markers, contracts: Contracts, is_parameter: bool) -> None:
    if Length not in markers:
        return
    length, *others = markers.pop(Length)
    if others and isinstance(others[-1], Used):
        if not (is_parameter and contracts.written):
            raise LayoutError("used= in sb.Length applies only to an output, which is sb.Mut")
        contracts.used = str(others.pop())
    if isinstance(length, _native.Function) and not is_parameter and not others:
        contracts.length_function = length
        return
    if not isinstance(length, str):
        length = whole_number("sb.Length", length)
    if others or (isinstance(length, int) and not 0 <= length <= sys.maxsize):
        raise LayoutError("a pointer takes one sb.Length: a name, or 0 or more elements")
    contracts.length = length


def _require(holds: bool, marker: str, wanted: str, codec: Codec) -> None:
    if not holds:
        raise LayoutError(f"{marker} applies to {wanted}; got {codec}")


def _name(marker: str, name: object, keyword: str = "") -> str:
    if not isinstance(name, str):
        raise LayoutError(f"{marker} takes a parameter's name{keyword}; got {name!r}")
    return name


def _class_codec(cls: object) -> Codec:
    codec = getattr(cls, "__codec__", None)
    if not isinstance(codec, Codec) or codec.kind not in ("opaque", "struct"):
        raise LayoutError(f"parent= takes an opaque class or a struct; got {cls!r}")
    return codec


def _helper(marker: str, function: object) -> Helper:
    if isinstance(function, str) and function.isidentifier():
        return function
    if not callable(function):
        purpose = "gives the text" if marker == "message=" else "frees the memory"
        purpose = "takes a reference" if marker == "retain=" else purpose
        raise LayoutError(
            f"{marker} takes the function that {purpose}, declared above it; got {function!r}"
        )
    if isinstance(function, FunctionType) and function.__module__ in _FREE_OBJECTS:
        raise LayoutError(
            f"{marker} takes a function that frees an address, and structbind's "
            f"{function.__name__} takes an object; declare the C function, as in "
            "`def free(p: sb.VoidPtr) -> None: ...`"
        )
    return function
