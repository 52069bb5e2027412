"""What the two conventions of 64-bit ARM share. native/calls/convention_arm64.c draws the frame.

A value that is made of one to four floats of one size, or vectors of one size, is *homogeneous* and
takes a floating-point register for each. Any other value takes one or two integer registers, or
travels by address if it has over 16 bytes. A value that does not fit goes on the stack whole, and
no later argument uses a register of its kind.
"""

from collections.abc import Callable, Sequence

from structbind._errors import LayoutError
from structbind._layout import ctype as c
from structbind._layout.conventions.plans import (
    Plan,
    Route,
    carried_size,
    fits_six_words,
    is_aggregate,
    round_up,
)
from structbind._layout.placement import measure
from structbind._layout.targets import Target

_INTEGER_PLACES = range(0, 64, 8)
_RESULT_ADDRESS = 64
_FLOAT_PLACES = range(80, 208, 16)
_STACK = 208
_MOST_PARTS = 4

_ADDRESS = c.Pointer("void *", "pointer")


class Parts:
    """The `number` equal parts of a homogeneous value, each of `size` bytes."""

    def __init__(self, number: int, size: int, are_vectors: bool = False) -> None:
        self.number, self.size, self.are_vectors = number, size, are_vectors

    def with_number(self, number: int) -> "Parts":
        return Parts(number, self.size, self.are_vectors)


class Slot:
    """What a value needs on the stack, and whether it must start at an even integer register."""

    def __init__(self, size: int, alignment: int, even_register: bool = False) -> None:
        self.size, self.alignment, self.even_register = size, alignment, even_register


SlotRule = Callable[[c.CType, Parts | None, Target], Slot]


def check(ctype: c.CType, target: Target) -> None:
    _homogeneous(ctype, target)


def plan_with(
    slot_of: SlotRule,
    arguments: Sequence[c.CType],
    result: c.CType | None,
    first_on_stack: int | None,
    target: Target,
) -> Plan:
    """Arguments from the index `first_on_stack` on use no register, and 8 bytes each at least."""
    integers, floats = list(_INTEGER_PLACES), list(_FLOAT_PLACES)
    routes = []
    stack = 0
    for index, argument in enumerate(arguments):
        parts = _homogeneous(argument, target)
        by_address = parts is None and measure(argument, target)[0] > 16
        carried = _ADDRESS if by_address else c.without_typedefs(argument)
        slot = slot_of(carried, parts, target)
        if first_on_stack is not None and index >= first_on_stack:
            integers, floats = [], []
            slot = Slot(round_up(slot.size, 8), max(slot.alignment, 8))
        if slot.even_register and len(integers) % 2:
            del integers[0]
        route = _in_registers(carried, parts, floats if parts else integers, target)
        if route is None:
            stack = round_up(stack, slot.alignment)
            route = Route(((0, min(carried_size(carried, target), slot.size), _STACK + stack),))
            stack += slot.size
        routes.append(Route(route.pieces, by_address))
    returned = None if result is None else _returned(result, target)
    in_words = fits_six_words(routes, returned)
    return Plan(tuple(routes), returned, _STACK, round_up(stack, 8), in_words=in_words)


def _returned(result: c.CType, target: Target) -> Route | None:
    parts = _homogeneous(result, target)
    if parts is None and measure(result, target)[0] > 16:
        return Route(((0, 8, _RESULT_ADDRESS),), by_address=True)
    return _in_registers(result, parts, list(_FLOAT_PLACES if parts else _INTEGER_PLACES), target)


def _in_registers(
    ctype: c.CType, parts: Parts | None, free: list[int], target: Target
) -> Route | None:
    """Takes the registers that it uses out of `free`, or all of them if they are too few."""
    size = carried_size(ctype, target)
    step = 8 if parts is None else parts.size if parts.number > 1 else size
    starts = range(0, step * parts.number if parts else size, step)
    if len(starts) > len(free):
        free.clear()
        return None
    return Route(tuple((start, min(step, size - start), free.pop(0)) for start in starts))


def _homogeneous(ctype: c.CType, target: Target) -> Parts | None:
    bare = c.without_typedefs(ctype)
    size = measure(bare, target)[0]
    if isinstance(bare, c.Vector) and not bare.passed_as_array and size < 8:
        raise LayoutError("gcc and clang pass a vector of under 8 bytes in different ways")
    if size > 16 * _MOST_PARTS:
        return None
    finder = _PartFinder(target)
    parts = finder.parts(bare)
    if parts is None or not 1 <= parts.number <= _MOST_PARTS:
        return None
    if finder.met_empty_bitfield:
        raise LayoutError("compilers disagree on floats beside a bitfield of no width")
    return parts


class _PartFinder:
    def __init__(self, target: Target) -> None:
        self._target = target
        self._known: dict[c.CType, Parts | None] = {}
        self.met_empty_bitfield = False

    def parts(self, ctype: c.CType) -> Parts | None:
        """None unless parts of one kind fill the type with no padding."""
        ctype = c.without_typedefs(ctype)
        if ctype not in self._known:
            size = measure(ctype, self._target)[0]
            parts = self._inside(ctype, size) if is_aggregate(ctype) else _of_scalar(ctype, size)
            self._known[ctype] = parts if parts and parts.number * parts.size == size else None
        return self._known[ctype]

    def _inside(self, ctype: c.CType, size: int) -> Parts | None:
        if isinstance(ctype, c.Record):
            return self._of_members(ctype)
        if isinstance(ctype, c.Vector) and not ctype.passed_as_array:
            return Parts(1, size, are_vectors=True) if size in (8, 16) else None
        assert isinstance(ctype, c.Array | c.Vector)
        element = self.parts(ctype.element) if ctype.length else None
        return element and element.with_number(size // (element.size or 1))

    def _of_members(self, record: c.Record) -> Parts | None:
        found = []
        for member in record.members:
            if member.bits == 0:
                self.met_empty_bitfield = True
            elif (parts := self.parts(member.type)) is None:
                return None
            elif parts.number:
                found.append(parts)
        if len({(parts.size, parts.are_vectors) for parts in found}) > 1:
            return None
        if not found:
            return Parts(0, 0)
        numbers = [parts.number for parts in found]
        return found[0].with_number(max(numbers) if record.kind == "union" else sum(numbers))


def _of_scalar(ctype: c.CType, size: int) -> Parts | None:
    if not isinstance(ctype, c.Scalar) or ctype.passed_as_integer:
        return None
    if ctype.rank in c.COMPLEX_RANKS:
        return Parts(2, size // 2)
    return Parts(1, size) if ctype.rank in c.FLOATING_RANKS else None
