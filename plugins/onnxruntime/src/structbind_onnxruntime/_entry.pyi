from collections.abc import Callable, Sequence
from typing import Any, Self
from weakref import ref

from structbind_onnxruntime._frames import Node
from structbind_onnxruntime._tensors import Array, DType

class Anchor:
    """Keeps a dict alive, out of the garbage collector's sight; see native/keeper.c."""

def serve_registration(handler: Callable[[int, int], None] | None, /) -> None:
    """Have `RegisterCustomOps` call `handler(options, api_base)`."""

def serve_operators(
    create: Callable[[int, int], bytes | tuple[Anchor, object, Callable[[], None]]],
    compute: Callable[[Any, int], bytes | None],
    infer: Callable[[int, int], None],
    /,
) -> dict[str, int]:
    """The addresses for the members of `OrtCustomOp`, by name. Bytes are a failure's message.

    `create(op, info)` gives an anchor, the key of the kernel in its contents, and a built-in to
    call when the kernel is destroyed. The others are `compute(kernel, context)` and
    `infer(op, context)`. What any of them raises is kept for `take_deferred`.
    """

def take_deferred() -> BaseException | None:
    """The first exception that a handler raised on this thread since the last call."""

def new_anchor(options: object, /) -> Anchor:
    """An anchor for the operators of a SessionOptions. It does not keep the options alive."""

def contents(anchor: Anchor, /) -> dict[object, Any]:
    """The dict that an anchor keeps."""

def keeper_of(anchor: Anchor, /) -> object:
    """What a session must hold, so that the garbage collector sees it use the anchor's dict."""

def forget_options(anchor: Anchor, /) -> None:
    """Call this when the options are gone."""

class Frame:
    """The usual cases of a `KernelContext`; see native/frame.c."""

    _node: Node
    _context: int
    _loans: list[tuple[ref[Array], str, int]]
    _set: set[int]
    _staged: dict[int, Array] | None
    def __new__(cls, node: Node, context: int, /) -> Self: ...
    def input(self, index: int) -> Array | Any: ...
    def output(self, index: int, shape: int | Sequence[int]) -> Array: ...
    def set_output(self, index: int, value: object) -> None: ...
    def finish(self) -> None:
        """Complete the outputs once `compute` has returned, and see that it kept no view."""

def bind(api: object, ndarray: type, string: DType, lends_shapes: bool, /) -> None:
    """Take the runtime's functions from an `Api`. Everything about tensors needs this first."""

def input(context: int, index: int, dtype: DType, /) -> Array:
    """An input that is present: a read-only view of numbers, or a copy of strings."""

def store(context: int, index: int, dtype: DType, shape: tuple[int, ...], array: Array, /) -> None:
    """Allocate an output that the node lists, and copy an array of that shape into it."""

def read_strings(value: int, strings: Array, /) -> None:
    """Fill a contiguous object array from an `OrtValue` of strings that has its shape."""
