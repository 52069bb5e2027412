from collections.abc import Callable
from typing import TypeAlias

from structbind_onnxruntime._tensors import Array, DType

# Takes three addresses, and gives None or an error message.
_Handler: TypeAlias = Callable[[int, int, int], bytes | None]

def serve_registration(handler: _Handler | None, /) -> None:
    """Have `RegisterCustomOps` call `handler(options, api_base, 0)`."""

def serve_create(handler: _Handler, /) -> int:
    """The address of a `CreateKernelV2` that calls `handler(op, info, kernel_out)`."""

def serve_compute(handler: _Handler, /) -> int:
    """The address of a `KernelComputeV2` that calls `handler(kernel, context, 0)`."""

def bind(api: object, ndarray: type, /) -> None:
    """Take the runtime's functions from an `Api`. `input` and `output` need this first."""

def input(context: int, index: int, dtype: DType, /) -> Array:
    """A read-only array over a numeric input that is present."""

def output(context: int, index: int, dtype: DType, shape: object, /) -> Array | None:
    """Allocate a numeric output that the node lists. None unless `shape` is a tuple of sizes."""
