"""From the annotation of a parameter or a result to its codec and its contracts."""

from __future__ import annotations

import sys
from collections.abc import Callable
from types import FunctionType, NoneType
from typing import Any

from structbind._codecs.codec import ADDRESSES, Codec
from structbind._declare.annotations import Markers, read, whole_number
from structbind._declare.markers import (
    Alternatives,
    Kept,
    Length,
    Owned,
    OwnedTarget,
    Written,
    refuse,
)
from structbind._declare.scope import Scope
from structbind._errors import LayoutError

# The modules of sb.memory.free and sb.close, which look like deallocators but take no address.
_FREE_OBJECTS = "structbind.memory", "structbind._types.operations"


class Contracts:
    """What a declaration says about one parameter or result. Names in it are not yet checked.

    `length` is a number of elements, or the name of the parameter that gives it. `owned` frees
    a result, and `owned_target` frees what C stores in an out-parameter. `kept_by` names the
    parameter that a `kept` argument must outlive. `written` is `sb.Mut`.
    """

    __slots__ = ("kept", "kept_by", "length", "owned", "owned_target", "written")

    def __init__(self) -> None:
        self.length: int | str | None = None
        self.owned: Callable[[Any], object] | None = None
        self.owned_target: Callable[[Any], object] | None = None
        self.kept = False
        self.kept_by: str | None = None
        self.written = False

    @property
    def key(self) -> tuple[object, ...]:
        """Equal for equal contracts, while their deallocators live."""
        freed_by = id(self.owned), id(self.owned_target)
        return self.length, *freed_by, self.kept, self.kept_by, self.written

    def __bool__(self) -> bool:
        return self.key != _NONE.key


_NONE = Contracts()


def read_parameter(annotation: object, scope: Scope | None) -> tuple[Codec, Contracts]:
    """A parameter's codec, and the contracts that are left for the signature to apply."""
    codec, markers = read(annotation, scope)
    if not markers:
        return codec, _NONE
    contracts = Contracts()
    markers.pop(Alternatives, None)
    contracts.written = markers.pop(Written, None) is not None
    contracts.length = _take_length(markers)
    if OwnedTarget in markers:
        contracts.owned_target = _deallocator(markers.pop(OwnedTarget)[0], codec.element)
    if Kept in markers:
        (by,) = markers.pop(Kept)
        if by is not None and not isinstance(by, str):
            raise LayoutError(f"sb.Kept takes a parameter's name as by=; got {by!r}")
        if codec.kind not in ADDRESSES:
            raise LayoutError(f"sb.Kept applies to a pointer, text or a function; got {codec}")
        contracts.kept, contracts.kept_by = True, by
    refuse(markers)
    return codec, contracts


def read_result(annotation: object, scope: Scope | None) -> tuple[Codec | None, Contracts]:
    """A result's codec, which is None for void, and its contracts."""
    while isinstance(annotation, str) and scope:
        annotation = scope.evaluate(annotation)
    if annotation is None or annotation is NoneType:
        return None, _NONE
    codec, markers = read(annotation, scope)
    if not markers:
        return codec, _NONE
    contracts = Contracts()
    contracts.length = _take_length(markers)
    if Owned in markers:
        contracts.owned = _deallocator(markers.pop(Owned)[0], codec)
    refuse(markers)
    return codec, contracts


def _take_length(markers: Markers) -> int | str | None:
    if Length not in markers:
        return None
    length, *others = markers.pop(Length)
    if not isinstance(length, str):
        length = whole_number("sb.Length", length)
    if others or (isinstance(length, int) and not 0 <= length <= sys.maxsize):
        raise LayoutError("a pointer takes one sb.Length: a name, or 0 or more elements")
    checked: int | str = length
    return checked


def _deallocator(free: object, codec: Codec) -> Callable[[Any], object]:
    if codec.kind not in ADDRESSES or codec.kind == "function":
        raise LayoutError(f"sb.Owned applies to a pointer or to text; got {codec}")
    if not callable(free):
        raise LayoutError(
            f"sb.Owned takes the function that frees the memory, declared above it; got {free!r}"
        )
    if isinstance(free, FunctionType) and free.__module__ in _FREE_OBJECTS:
        raise LayoutError(
            f"sb.Owned takes a function that frees an address, and structbind's {free.__name__} "
            "takes an object; declare the C function, as in `def free(p: sb.VoidPtr) -> None: ...`"
        )
    return free
