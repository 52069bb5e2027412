"""Two facts about a model that the runtime does not tell an operator, read from its file.

Only the fields on the way to them are read, so the size of the weights does not matter. A damaged
model is left for the runtime to report.
"""

from __future__ import annotations

import io
from collections.abc import Iterator
from typing import BinaryIO

# The wire types of Protocol Buffers.
_VARINT, _SIZED, _FIXED_SIZES = 0, 2, {1: 8, 5: 4}

# Field numbers from onnx.proto.
_MODEL_OPSET_IMPORT = 8
_OPSET_DOMAIN, _OPSET_VERSION = 1, 2
_NODE_OUTPUT, _NODE_OP_TYPE, _NODE_DOMAIN = 2, 4, 7
# For each kind of message, the fields that lead to nodes, and what kind they hold.
_WAYS_TO_NODES = {
    "model": {7: "graph", 25: "function"},
    "graph": {1: "node"},
    "function": {7: "node"},
    "node": {5: "attribute"},
    "attribute": {6: "graph", 11: "graph"},
}


class ModelFile:
    """A serialized `ModelProto`. A message in it is given as the range of its bytes."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self.is_ort_format = file.read(8)[4:] == b"ORTM"
        self._whole = range(0 if self.is_ort_format else file.seek(0, io.SEEK_END))

    def opsets(self) -> dict[str, int]:
        """The version of each domain that the model imports."""
        opsets = {}
        for number, entry in self._fields(self._whole):
            if number == _MODEL_OPSET_IMPORT and isinstance(entry, range):
                fields = dict(self._fields(entry))
                if isinstance(version := fields.get(_OPSET_VERSION, 0), int):
                    opsets[self._domain(fields.get(_OPSET_DOMAIN))] = version
        return opsets

    def fewest_outputs(self) -> dict[tuple[str, str], int]:
        """For each domain and operator, the fewest outputs that any of its nodes lists."""
        fewest: dict[tuple[str, str], int] = {}
        waiting = [("model", self._whole)]
        while waiting:
            kind, message = waiting.pop()
            fields, ways = list(self._fields(message)), _WAYS_TO_NODES[kind]
            waiting += [(ways[n], part) for n, part in fields if n in ways and type(part) is range]
            if kind == "node":
                node = dict(fields)
                key = self._domain(node.get(_NODE_DOMAIN)), self._text(node.get(_NODE_OP_TYPE))
                count = sum(number == _NODE_OUTPUT for number, _ in fields)
                fewest[key] = min(count, fewest.get(key, count))
        return fewest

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
