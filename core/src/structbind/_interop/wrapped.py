"""Finds the object that really owns a wrapped buffer's memory.

The targets of the pointers in that memory must live as long as this object does, whichever
memoryview, array or slice they were stored through.
"""

from __future__ import annotations

from typing import Any

from structbind import _native

_OURS = _native.View, _native.Export


def root_of(exporter: Any) -> object:
    """The last of an exporter's bases, or our own block if the memory came from one."""
    while not isinstance(exporter, _OURS) and (base := _base(exporter)) is not None:
        exporter = base
    return _native.exported_block(exporter) if isinstance(exporter, _OURS) else exporter


def _base(exporter: Any) -> Any:
    if isinstance(exporter, memoryview):
        return exporter.obj
    if hasattr(exporter, "__array_interface__"):
        return getattr(exporter, "base", None)
    return getattr(exporter, "_b_base_", None)
