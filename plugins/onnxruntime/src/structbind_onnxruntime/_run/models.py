"""The facts about a model that the runtime does not tell an operator, read from its file.

Only the fields on the way to them are read, so the size of the weights does not matter. A damaged
model is left for the runtime to report.
"""

import io
import os
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import BinaryIO

Source = bytes | str | os.PathLike[str] | None

# The wire types of Protocol Buffers.
_VARINT, _SIZED, _FIXED_SIZES = 0, 2, {1: 8, 5: 4}

# Field numbers from onnx.proto.
_OPSET_DOMAIN, _OPSET_VERSION = 1, 2
_NODE_OUTPUT, _NODE_OP_TYPE, _NODE_DOMAIN = 2, 4, 7
_ATTRIBUTE_NAME = 1
# For each kind of message, the fields that are followed, and what kind they hold.
_WAYS = {
    "model": {7: "graph", 8: "opset", 25: "function"},
    "graph": {1: "node"},
    "function": {7: "node"},
    "node": {5: "attribute"},
    "attribute": {6: "graph", 11: "graph"},
}


class Model:
    """What a serialized `ModelProto` says. It is empty unless `is_known`.

    An operator is given as its domain and name, and a message as the range of its bytes.
    """

    def __init__(self, source: Source) -> None:
        self.is_known = source is not None
        self.opsets: dict[str, int] = {}  # The version of each domain that the model imports.
        # Over all the nodes of an operator: the fewest outputs, and every attribute's name.
        self.fewest_outputs: dict[tuple[str, str], int] = {}
        self.attributes: defaultdict[tuple[str, str], set[str]] = defaultdict(set)
        if source is None:
            return
        # The runtime reports a file that cannot be read in its own way.
        with (
            suppress(OSError),
            io.BytesIO(source) if isinstance(source, bytes) else open(source, "rb") as file,
        ):
            self._file: BinaryIO = file
            self.is_known = file.read(8)[4:] != b"ORTM"  # The .ort format.
            if self.is_known:
                self._read(range(file.seek(0, io.SEEK_END)))

    def _read(self, whole: range) -> None:
        waiting = [("model", whole, ("", ""))]
        while waiting:
            kind, message, operator = waiting.pop()
            fields, ways = list(self._fields(message)), _WAYS.get(kind, {})
            last = dict(fields)
            if kind == "opset" and isinstance(version := last.get(_OPSET_VERSION, 0), int):
                self.opsets.setdefault(self._domain(last.get(_OPSET_DOMAIN)), version)
            elif kind == "attribute":
                self.attributes[operator].add(self._text(last.get(_ATTRIBUTE_NAME)))
            elif kind == "node":
                operator = self._domain(last.get(_NODE_DOMAIN)), self._text(last.get(_NODE_OP_TYPE))
                count = sum(number == _NODE_OUTPUT for number, _ in fields)
                self.fewest_outputs[operator] = min(count, self.fewest_outputs.get(operator, count))
            waiting += [
                (ways[n], at, operator) for n, at in fields if n in ways and type(at) is range
            ]

    def _fields(self, message: range) -> Iterator[tuple[int, int | range]]:
        """Each field's number, with its integer or with the range of its content."""
        position = message.start
        while position < message.stop:
            self._file.seek(position)
            if (key := self._varint()) is None:
                return
            wire_type = key & 7
            value = (
                self._varint() if wire_type in (_VARINT, _SIZED) else _FIXED_SIZES.get(wire_type)
            )
            if value is None:
                return
            start = self._file.tell()
            position = start if wire_type == _VARINT else start + value
            if position <= message.stop:
                yield key >> 3, value if wire_type == _VARINT else range(start, position)

    def _varint(self) -> int | None:
        """None at the end of the file, and for a number that never ends."""
        number = 0
        for shift in range(0, 70, 7):
            if not (byte := self._file.read(1)):
                break
            number |= (byte[0] & 127) << shift
            if byte[0] < 128:
                return number
        return None

    def _text(self, field: int | range | None) -> str:
        if not isinstance(field, range):
            return ""
        self._file.seek(field.start)
        return self._file.read(len(field)).decode(errors="replace")

    def _domain(self, field: int | range | None) -> str:
        domain = self._text(field)
        return "" if domain == "ai.onnx" else domain
