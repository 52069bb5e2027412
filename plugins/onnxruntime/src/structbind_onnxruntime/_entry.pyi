from collections.abc import Callable, Sequence
from typing import Any, Self
from weakref import ref

from structbind_onnxruntime._c_api.tensors import Array, DType
from structbind_onnxruntime._run.frames import Node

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

def forget_searches(phase: str, info: object, /) -> None:
    """For `gc.callbacks`; see native/holders.c."""

def new_anchor(options: object, options_type: type, /) -> Anchor:
    """An anchor for the operators of a SessionOptions. It does not keep the options alive."""

def keeper_of(anchor: Anchor, /) -> Keeper: ...

class Keeper:
    """What a session must hold, so that the garbage collector sees it use the anchor's dict."""

    contents: dict[object, Any]
    options_address: int  # Set it to 0 when the options are gone.

class Frame:
    """The usual cases of a `KernelContext`; see native/frame.c."""

    _node: Node
    _is_open: int
    _loans: list[tuple[ref[Array], str, int]]
    _set: set[int]
    _staged: dict[int, Array]
    def __new__(cls, node: Node, context: int, /) -> Self: ...
    def input(self, index: int) -> Array | Any: ...
    def output(self, index: int, shape: int | Sequence[int], *, zeros: bool = True) -> Array: ...
    def set_output(self, index: int, value: object) -> None: ...
    def end(self) -> None: ...
    def finish(self) -> None:
        """Complete the outputs once `compute` has returned, and see that it kept no view."""

def bind(
    api: object, error: type, array: type, blank: object, string: DType, is_new: bool, /
) -> None:
    """Take the runtime's functions from an `Api`. Everything about tensors needs this first."""

def view(value: int, dtype: DType, /) -> Array:
    """A read-only view of an `OrtValue`'s numbers, or a copy of its strings."""
