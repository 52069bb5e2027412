"""Handle: a Python object as a `void *`."""

from __future__ import annotations

import operator
from functools import partial
from itertools import count
from typing import Any, NoReturn, Self, SupportsIndex
from weakref import ref

from structbind import _native
from structbind._types.pointer import Pointer, VoidPtr

_SPACING = 16
_RANGE_BYTES = 2**20


class _Cell:
    """What the handle's memory keeps alive. Not every object takes a weak reference itself."""

    __slots__ = ("__weakref__", "value")

    def __init__(self, value: object) -> None:
        self.value = value


_cells: dict[int, ref[_Cell]] = {}
_offsets = count(0, _SPACING)
_ranges: dict[int, int] = {}


def _new_address() -> int:
    """An address is never used again, so a dead handle can never resolve to a later object.

    The addresses are reserved in ranges that nothing touches, which take no physical memory.
    """
    number, offset = divmod(next(_offsets), _RANGE_BYTES)
    if number not in _ranges:
        _ranges.setdefault(number, _native.reserve_addresses(_RANGE_BYTES))
    return _ranges[number] + offset


class Handle(VoidPtr):
    """A `void *` that stands for a Python object, for C to hand back to a callback.

    The object lives as long as the handle does, or a field or an `sb.Kept` parameter that was
    given the handle. `close()` ends it sooner.
    """

    __module__ = "structbind"
    __slots__ = ()

    def __new__(cls, obj: object, /) -> Self:
        cell, address = _Cell(obj), _new_address()
        # The callback runs no Python code, which would swallow a Ctrl-C that is waiting.
        _cells[address] = ref(cell, partial(_cells.pop, address))
        return cls.from_address(address, 1, owner=cell)

    @staticmethod
    def resolve(pointer: Pointer[Any] | SupportsIndex | None, /) -> Any:
        """The object that a pointer, or an address, stands for; ValueError if there is none."""
        if pointer is None or isinstance(pointer, Pointer):
            address = 0 if pointer is None else pointer.address
        else:
            address = operator.index(pointer)
        cell = known() if (known := _cells.get(address)) else None
        if cell is None:
            raise ValueError(
                f"{address:#x} is not the address of a live sb.Handle; keep the handle for as long "
                "as C holds its address, or declare that parameter sb.Kept"
            )
        return cell.value

    def __copy__(self) -> Self:
        return self

    def __reduce_ex__(self, protocol: SupportsIndex) -> NoReturn:
        raise TypeError("cannot pickle a Handle: an address means nothing in another process")

    def __repr__(self) -> str:
        return super().__repr__() if self.is_null else f"<Handle at {self.address:#x}>"
