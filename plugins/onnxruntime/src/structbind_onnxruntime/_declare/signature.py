"""An operator's name, its inputs and outputs, and the opsets that it serves."""

from typing import NamedTuple

# OrtCustomOpInputOutputCharacteristic.
REQUIRED, OPTIONAL, VARIADIC = range(3)

# The runtime knows no later opset of a custom operator's domain, and assumes this one for a model
# that does not import the domain.
LAST_OPSET = 1000
ALL_OPSETS = range(1, LAST_OPSET + 1)


class Port(NamedTuple):
    """One declared input or output. `code` is an ONNXTensorElementDataType."""

    code: int
    characteristic: int
    at_least: int = 1


Ports = tuple[Port, ...]


class Signature(NamedTuple):
    domain: str
    name: str
    inputs: Ports
    outputs: Ports
    opsets: range = ALL_OPSETS

    def __str__(self) -> str:
        return f"{self.domain or 'ai.onnx'}.{self.name}"

    @property
    def has_one_output(self) -> bool:
        return len(self.outputs) == 1 and self.outputs[0].characteristic != VARIADIC


def fixed_count(ports: Ports) -> int:
    """How many of the ports are not variadic."""
    return sum(port.characteristic != VARIADIC for port in ports)


def port_at(ports: Ports, index: int) -> Port:
    """The port of a node's input or output. A variadic port stands for all from its place on."""
    return ports[min(index, len(ports) - 1)]
