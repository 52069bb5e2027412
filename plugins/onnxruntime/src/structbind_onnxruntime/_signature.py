"""What the runtime is told about an operator."""

from __future__ import annotations

from typing import NamedTuple

# OrtCustomOpInputOutputCharacteristic.
REQUIRED, OPTIONAL, VARIADIC = range(3)


class Port(NamedTuple):
    """One declared input or output. `code` is an ONNXTensorElementDataType."""

    code: int
    characteristic: int
    at_least: int = 1


class Signature(NamedTuple):
    domain: str
    name: str
    inputs: tuple[Port, ...]
    outputs: tuple[Port, ...]

    def __str__(self) -> str:
        return f"{self.domain}.{self.name}"

    def check_overload(self, other: Signature) -> None:
        """Refuse two signatures of one name that the runtime could not choose between."""
        if (self.domain, self.name) != (other.domain, other.name):
            return
        if self.inputs == other.inputs:
            raise ValueError(f"{self} is registered twice for the same input dtypes")
        if self._without_types() != other._without_types():
            raise ValueError(
                f"the declarations of {self} may differ only in dtypes, not in the number of "
                "inputs and outputs or in which are optional or variadic"
            )

    def _without_types(self) -> list[list[Port]]:
        return [[port._replace(code=0) for port in side] for side in (self.inputs, self.outputs)]


def fixed_count(ports: tuple[Port, ...]) -> int:
    """How many of the ports are not variadic."""
    return sum(port.characteristic != VARIADIC for port in ports)
