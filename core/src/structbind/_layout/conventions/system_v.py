"""The System V convention of x86-64. native/calls/convention_system_v.c draws its frame.

A value of up to 16 bytes is cut into words, and what lies in each word picks its kind of register.
gcc and clang read that rule differently in a few corners. So a type is classified as each of them
does it, and refused where they differ: a library does not say which one built it.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from structbind._errors import LayoutError
from structbind._layout import ctype as c
from structbind._layout.conventions.plans import (
    Piece,
    Plan,
    Route,
    carried_size,
    fits_six_words,
    is_aggregate,
    round_up,
)
from structbind._layout.placement import measure, place
from structbind._layout.targets import Target

_INTEGER_PLACES = range(0, 48, 8)
_SSE_PLACES = range(48, 112, 8)
_TO_HIGH_HALF = 64
_ST0 = 16
_STACK = 192
_USES_HIGH_HALF, _RETURNS_IN_ST0 = 1 << 8, 1 << 9

# The classes of a word. SSEUP and X87UP continue the register of the word before.
_NONE, _INTEGER, _SSE, _SSEUP, _X87, _X87UP, _MEMORY = range(7)
_Words = tuple[int, int]
_EMPTY, _IN_MEMORY = (_NONE, _NONE), (_MEMORY, _MEMORY)

_DISAGREE = "gcc and clang pass it in different ways"
_ON_APPLE = "clang for macOS departs from the standard for it"


def check(ctype: c.CType, target: Target) -> None:
    _classify(ctype, target)


def plan(
    arguments: Sequence[c.CType], result: c.CType | None, fixed: int | None, target: Target
) -> Plan:
    integers, floats = list(_INTEGER_PLACES), list(_SSE_PLACES)
    returned = None
    detail = 0
    if result is not None:
        words = _classify(result, target)
        if words == _IN_MEMORY:
            returned = Route(((0, 8, integers.pop(0)),), by_address=True)
        elif words[0] == _X87:
            returned = Route(((0, 10, _ST0),))
            detail |= _RETURNS_IN_ST0
        else:
            size = carried_size(result, target)
            returned = _in_registers(words, size, list(_INTEGER_PLACES), list(_SSE_PLACES))

    routes = []
    stack, stack_alignment = 0, 16
    for argument in arguments:
        words, size = _classify(argument, target), carried_size(argument, target)
        fits = words.count(_INTEGER) <= len(integers) and words.count(_SSE) <= len(floats)
        if fits and words[0] not in (_MEMORY, _X87):
            routes.append(_in_registers(words, size, integers, floats))
            detail |= _USES_HIGH_HALF if _SSEUP in words else 0
        else:
            alignment = max(measure(c.without_typedefs(argument), target)[1], 8)
            stack = round_up(stack, alignment)
            routes.append(Route(((0, size, _STACK + stack),)))
            stack += round_up(size, 8)
            stack_alignment = max(stack_alignment, alignment)
    detail |= len(_SSE_PLACES) - len(floats)
    stack = round_up(stack, 16)
    in_words = fits_six_words(routes, returned)
    return Plan(tuple(routes), returned, _STACK, stack, stack_alignment, detail, in_words)


def _in_registers(words: _Words, size: int, integers: list[int], floats: list[int]) -> Route:
    """Takes the registers that it uses out of the lists."""
    pieces: list[Piece] = []
    for offset, word in zip((0, 8), words, strict=True):
        if word == _SSEUP:
            pieces.append((offset, 8, pieces[0][2] + _TO_HIGH_HALF))
        elif word != _NONE:
            register = (integers if word == _INTEGER else floats).pop(0)
            pieces.append((offset, min(size - offset, 8), register))
    return Route(tuple(pieces))


def _classify(ctype: c.CType, target: Target) -> _Words:
    if not is_aggregate(ctype):
        return _scalar(c.without_typedefs(ctype), 0, target)
    size = measure(ctype, target)[0]
    if size > 16:
        if _is_wide_vector(ctype, size, target, set()):
            raise LayoutError("a compiler option decides where a vector of over 16 bytes goes")
        return _IN_MEMORY
    by_gcc, by_clang = (_Classifier(target, gcc).words(ctype, 0) for gcc in (True, False))
    if by_gcc != by_clang:
        raise LayoutError(_DISAGREE)
    return by_gcc


def _is_wide_vector(ctype: c.CType, size: int, target: Target, seen: set[c.CType]) -> bool:
    """Whether one vector fills the type, so that code built for AVX may pass it in a register."""
    ctype = c.without_typedefs(ctype)
    if ctype in seen or measure(ctype, target)[0] != size:
        return False
    seen.add(ctype)
    if isinstance(ctype, c.Record):
        return any(_is_wide_vector(member.type, size, target, seen) for member in ctype.members)
    if isinstance(ctype, c.Array):
        return _is_wide_vector(ctype.element, size, target, seen)
    return isinstance(ctype, c.Vector) and not ctype.passed_as_array


def _covering(start: int, bits: int, word_class: int) -> _Words:
    """That class for each word that holds one of these bits."""
    last = start + max(bits, 1) - 1
    return word_class if start < 64 else _NONE, word_class if last >= 64 > start - 64 else _NONE


def _scalar(ctype: c.CType, start: int, target: Target) -> _Words:
    size, alignment = measure(ctype, target)
    if start % (8 * alignment):
        return _IN_MEMORY
    if not isinstance(ctype, c.Scalar) or ctype.passed_as_integer:
        return _covering(start, 8 * size, _INTEGER)
    if ctype.rank == "long double":
        return _X87, _X87UP
    return _covering(start, 8 * size, _SSE if ctype.rank in c.FLOATING_RANKS else _INTEGER)


def _merge(first: int, second: int) -> int:
    both = {first, second} - {_NONE}
    if len(both) <= 1:
        return max(both, default=_NONE)
    if _INTEGER in both and _MEMORY not in both:
        return _INTEGER
    return _SSE if both == {_SSE, _SSEUP} else _MEMORY


class _Classifier:
    """One compiler's reading of the rule. `start` is a part's first bit in the whole value."""

    def __init__(self, target: Target, gcc: bool) -> None:
        self._target = target
        self._gcc = gcc
        self._apple = target.name.endswith("macos")
        self._known: dict[tuple[c.CType, int], _Words] = {}

    def words(self, ctype: c.CType, start: int) -> _Words:
        ctype = c.without_typedefs(ctype)
        if not is_aggregate(ctype):
            return _scalar(ctype, start, self._target)
        if (ctype, start) not in self._known:
            low, high = _EMPTY
            for part in self._parts(ctype, start):
                low, high = _merge(low, part[0]), _merge(high, part[1])
            if high == _SSEUP and low != _SSE:
                high = _SSE
            is_half_a_long_double = high == _X87UP and low not in (_X87, _MEMORY)
            if is_half_a_long_double and self._apple:
                raise LayoutError(_ON_APPLE)
            in_memory = _MEMORY in (low, high) or is_half_a_long_double
            self._known[ctype, start] = _IN_MEMORY if in_memory else (low, high)
        return self._known[ctype, start]

    def _parts(self, ctype: c.CType, start: int) -> Iterator[_Words]:
        if isinstance(ctype, c.Vector):
            yield self._vector(ctype, start)
        elif isinstance(ctype, c.Array):
            yield from self._elements(ctype, start)
        elif isinstance(ctype, c.Record):
            offsets = place(ctype, self._target).bit_offsets
            for member, offset in zip(ctype.members, offsets, strict=True):
                yield self._member(ctype, member, start + offset)

    def _vector(self, vector: c.Vector, start: int) -> _Words:
        size = measure(vector, self._target)[0]
        lane = _scalar(vector.element, 0, self._target)[0]
        if start % (8 * size):
            return _IN_MEMORY
        if vector.passed_as_array:
            return _covering(start, 8 * size, lane)
        if lane != _INTEGER and (vector.length == 1 or size < 8):
            raise LayoutError(_DISAGREE)
        if size == 8 and vector.length == 1 and self._apple:
            raise LayoutError(_ON_APPLE)
        if size == 16:
            return _SSE, _SSEUP
        return _covering(start, 8 * size, _SSE if size == 8 else _INTEGER)

    def _member(self, record: c.Record, member: c.Member, start: int) -> _Words:
        if member.bits is None:
            # gcc looks only at the alignment of the numbers inside, and clang at each member's.
            alignment = measure(c.without_typedefs(member.type), self._target)[1]
            misaligned = not self._gcc and start % (8 * alignment)
            return _IN_MEMORY if misaligned else self.words(member.type, start)
        if not self._gcc:
            return _EMPTY if member.anonymous else _covering(start, member.bits, _INTEGER)
        if record.kind == "union":
            # Here gcc takes a bitfield for the narrowest integer that holds it.
            width = max(1 << (member.bits - 1).bit_length(), 8)
            return _IN_MEMORY if start % width else _covering(start, width, _INTEGER)
        return _covering(start, member.bits, _INTEGER) if member.bits else _EMPTY

    def _elements(self, array: c.Array, start: int) -> Iterator[_Words]:
        bits = 8 * measure(array.element, self._target)[0]
        if array.length is None:
            yield _EMPTY if self._gcc else _IN_MEMORY
        elif not self._gcc:
            offsets = range(start, start + bits * array.length, bits or 1)
            yield from (self.words(array.element, offset) for offset in offsets)
        elif array.length * bits or start % 64:
            # gcc classifies the first element, even of none, and repeats its words.
            first = self.words(array.element, start) if start % 64 + bits <= 128 else _IN_MEMORY
            if start < 64 and start + bits <= 64:
                first = first[0], first[0]
            used = _covering(start, array.length * bits, _INTEGER)
            low, high = (word if each else _NONE for word, each in zip(first, used, strict=True))
            yield _IN_MEMORY if _MEMORY in first else (low, high)
