"""`KernelContext`: the inputs and outputs of one call of `compute`."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from structbind_onnxruntime._tensors import Array


class KernelContext(ABC):
    """The tensors of one call of `compute`. It ends when that call returns.

    Numeric arrays are views of the runtime's memory, which later runs overwrite or free. A run
    fails if `compute` keeps one, or a view of one; keep a `.copy()` instead, or declare the
    operator with `copy=True`.
    """

    __slots__ = ()

    @property
    @abstractmethod
    def input_count(self) -> int:
        """How many inputs there are, counting the optional ones that the node omits."""

    @property
    @abstractmethod
    def output_count(self) -> int:
        """How many outputs there are, counting the optional ones that the node omits."""

    # Not `Array | None`: type checkers would then demand a test for None on each required input.
    @abstractmethod
    def input(self, index: int) -> Array | Any:
        """An input, read-only and not copied; None if it is optional and omitted.

        Strings are copied, into an object array of str.
        """

    @abstractmethod
    def output(self, index: int, shape: int | Sequence[int]) -> Array:
        """Allocate an output, and give the array to fill. Numbers start uninitialised.

        The runtime owns the output, and the array is valid until `compute` returns.
        """

    @abstractmethod
    def set_output(self, index: int, value: object) -> None:
        """Copy an array into an output. It must have the declared dtype."""
