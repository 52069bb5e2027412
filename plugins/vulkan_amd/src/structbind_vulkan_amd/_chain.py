"""Linking structs through `pNext`, and reading a chain back."""

from collections.abc import Iterable, Iterator
from functools import cache
from itertools import pairwise
from typing import TypeVar

import structbind as sb
from structbind_vulkan_amd import _clock_info, _creation, _extensions, _gpa, _properties
from structbind_vulkan_amd._basics import VkBaseOutStructure

Head = TypeVar("Head", bound=sb.Struct)


def chain(head: Head, *structs: sb.Struct) -> Head:
    """Append `structs` to the `pNext` chain of `head`, and return `head`.

    Every tail stays, that of `head` and those of `structs`. Nothing is copied: the chain keeps
    its structs alive, and the driver's answers appear in them.
    """
    runs = [list(_links(start)) for start in (_start_of(head), *map(_start_of, structs))]
    _refuse_repeats([link for run in runs for link in run])
    joined = []
    try:
        for before, after in pairwise(runs):
            last = _view(before[-1], VkBaseOutStructure)
            last.pNext = after[0]
            joined.append(last)
    except BaseException:
        for last in joined:
            last.pNext = None
        raise
    return head


def walk_chain(
    start: sb.Struct | sb.VoidPtr, types: Iterable[type[sb.Struct]] = ()
) -> list[sb.Struct]:
    """The structs of a chain, from `start` on, each as the type that its `sType` names.

    They are views, not copies. `types` adds struct classes of your own that have a default
    `sType`. A struct of any other type comes as a `VkBaseOutStructure`.
    """
    known = _declared_types() | {_structure_type(kind): kind for kind in types}
    return [
        _view(link, known.get(_view(link, VkBaseOutStructure).sType, VkBaseOutStructure))
        for link in _links(start if isinstance(start, sb.VoidPtr) else _start_of(start))
    ]


def _links(link: sb.VoidPtr) -> Iterator[sb.VoidPtr]:
    seen: set[int] = set()
    while link.address:
        if link.address in seen:
            raise ValueError(f"the pNext chain is a loop: it comes back after {len(seen)} structs")
        seen.add(link.address)
        yield link
        link = _view(link, VkBaseOutStructure).pNext


def _refuse_repeats(links: list[sb.VoidPtr]) -> None:
    """Vulkan lets a few structs come twice in a chain, but none of those declared here."""
    addresses, kinds = set(), set()
    for link in links:
        sType = _view(link, VkBaseOutStructure).sType
        kind = _declared_types().get(sType)
        if link.address in addresses or (kind and kind in kinds):
            name = kind.__name__ if kind else f"struct of sType {sType}"
            raise ValueError(f"the chain already has a {name}, and may have it only once")
        addresses.add(link.address)
        kinds.add(kind)


def _view(link: sb.VoidPtr, kind: type[Head]) -> Head:
    try:
        return sb.Pointer[kind].wrap(link)[0]  # type: ignore[valid-type]
    except IndexError:
        raise ValueError(
            f"the pNext chain has {len(link)} bytes where a {kind.__name__} needs {sb.sizeof(kind)}"
        ) from None


def _start_of(struct: sb.Struct) -> sb.VoidPtr:
    if not _is_chainable(type(struct)):
        raise TypeError(
            f"a chain takes structs that start with sType and pNext; got {type(struct).__name__}"
        )
    return sb.VoidPtr.wrap(struct)


def _is_chainable(kind: object) -> bool:
    if not (isinstance(kind, type) and issubclass(kind, sb.Struct)):
        return False
    return _first_fields(kind) == _first_fields(VkBaseOutStructure)


def _first_fields(kind: type[sb.Struct]) -> list[tuple[str, int, int]]:
    return [(field.c_name, field.offset, field.size) for field in sb.layout(kind).fields[:2]]


def _structure_type(kind: type[sb.Struct]) -> int:
    sType = _view(_start_of(kind()), VkBaseOutStructure).sType if _is_chainable(kind) else 0
    # Zero is what a class without a default gives, and is VkApplicationInfo's own.
    if sType == 0 and kind is not _creation.VkApplicationInfo:
        raise TypeError(
            f"types takes struct classes that start with a preset sType and pNext; got {kind!r}"
        )
    return sType


@cache
def _declared_types() -> dict[int, type[sb.Struct]]:
    modules = (_clock_info, _creation, _extensions, _gpa, _properties)
    return {
        _structure_type(kind): kind
        for module in modules
        for kind in vars(module).values()
        if _is_chainable(kind)
    }
