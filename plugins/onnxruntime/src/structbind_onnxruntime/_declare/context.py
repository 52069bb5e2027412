"""`KernelContext`: the inputs and outputs of one call of `compute`."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from structbind_onnxruntime._c_api.tensors import Array


class KernelContext(ABC):
    """The tensors of one call of `compute`. It ends when that call returns.

    Its arrays are ordinary ones, unless the operator has `copy=False`. Then the numeric ones are
    views of the runtime's memory, and a run fails if `compute` keeps one.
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
        """An input; None if it is optional and omitted. Strings are an object array of str."""

    @abstractmethod
    def output(self, index: int, shape: int | Sequence[int], *, zeros: bool = True) -> Array:
        """Allocate an output, and give the array to fill before `compute` returns.

        It starts as zeros or empty strings. `zeros=False` promises that every element is written.
        """

    @abstractmethod
    def set_output(self, index: int, value: object) -> None:
        """Copy an array into an output. It must have the declared dtype."""
