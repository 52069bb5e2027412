"""A plan: for every piece of every value in a call, its place in the frame.

Plans are compared to tell whether two types travel alike, so they are equal by value.
"""

from collections.abc import Iterable
from types import SimpleNamespace

from structbind._layout import ctype as c
from structbind._layout.placement import measure
from structbind._layout.targets import Target

# The offset of some bytes in a value, their number, and their offset in the frame.
Piece = tuple[int, int, int]


class Route(SimpleNamespace):
    """How one value travels.

    With `by_address` the pieces carry a pointer: to a copy of an argument, or to where the callee
    writes the result. A number is read as if extended to 8 bytes, so a piece may be that large.
    """

    def __init__(self, pieces: tuple[Piece, ...], by_address: bool = False) -> None:
        self.pieces, self.by_address = pieces, by_address


class Plan(SimpleNamespace):
    """The frame holds the registers, and then from `stack_start` the arguments on the stack.

    `stack_size` is a multiple of 8. `detail` is for the convention's own assembly.
    `in_words` says that C can make the call as one of six integers; see `fits_six_words`.
    """

    def __init__(
        self,
        arguments: tuple[Route, ...],
        result: Route | None,
        stack_start: int,
        stack_size: int,
        stack_alignment: int = 16,
        detail: int = 0,
        in_words: bool = False,
    ) -> None:
        self.arguments, self.result = arguments, result
        self.stack_start, self.stack_size = stack_start, stack_size
        self.stack_alignment = stack_alignment
        self.detail, self.in_words = detail, in_words


def fits_six_words(arguments: Iterable[Route], result: Route | None) -> bool:
    """For a frame that starts with six integer registers, the first of which takes the result."""
    places = [place for route in arguments for _, _, place in route.pieces]
    returned = [place for _, _, place in result.pieces] if result else []
    return max(places, default=0) < 48 and not any(returned)


def is_aggregate(ctype: c.CType) -> bool:
    return isinstance(c.without_typedefs(ctype), c.Record | c.Array | c.Vector)


def carried_size(ctype: c.CType, target: Target) -> int:
    """The bytes that may be read from a value: a number's whole word, or anything else's size."""
    size = measure(ctype, target)[0]
    is_number = isinstance(c.without_typedefs(ctype), c.Scalar | c.Enum)
    return max(size, 8) if is_number else size


def round_up(size: int, alignment: int) -> int:
    return size + -size % alignment
