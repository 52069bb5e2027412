"""Sharing memory with numpy, DLPack, ctypes, cffi and the buffer protocol.

These are what C asks of this room. Most programs never ask, so each imports what it needs.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from structbind import _native
from structbind._codecs import provided

if TYPE_CHECKING:
    from structbind._codecs.codec import Codec


def _adapt(value: Any, pointer: Codec, label: object) -> _native.View:
    from structbind._interop import foreign

    return foreign.adapt(value, pointer, label)


def _same_elements(array: Any, element: Codec) -> _native.View | None:
    from structbind._interop import foreign

    return foreign.same_elements(array, element)


def _buffer_format(codec: Codec) -> tuple[bytes, int, tuple[int, ...]]:
    from structbind._interop import formats

    return formats.describe(codec)


provided.adapt = _adapt
provided.same_elements = _same_elements
provided.buffer_format = _buffer_format
