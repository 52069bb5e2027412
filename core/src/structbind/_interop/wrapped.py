"""What the pointer fields stored in another object's memory keep alive.

Those targets must live as long as the object does, not just as long as one view of it. A bytearray
takes no weak reference, so the object is held here until nothing else holds it.
"""

from __future__ import annotations

import gc
import sys
from typing import Any

from structbind import _native

Keeps = dict[int, object]

_OURS = _native.View, _native.Export

_table: dict[int, tuple[object, Keeps]] = {}
_sweep_at = 64


def keeps_of(exporter: Any, create: bool) -> Keeps | None:
    """The keeps of the object that really owns an exporter's memory."""
    while not isinstance(exporter, _OURS) and (base := _base(exporter)) is not None:
        exporter = base
    if isinstance(exporter, _OURS):
        return _native.exported_keeps(exporter)
    if create and id(exporter) not in _table:
        if _on_collection not in gc.callbacks:
            gc.callbacks.append(_on_collection)
        if len(_table) >= _sweep_at:
            _sweep()
        _table.setdefault(id(exporter), (exporter, {}))
    entry = _table.get(id(exporter))
    return entry[1] if entry else None


def _base(exporter: Any) -> Any:
    if isinstance(exporter, memoryview):
        return exporter.obj
    if hasattr(exporter, "__array_interface__"):
        return getattr(exporter, "base", None)
    return getattr(exporter, "_b_base_", None)


def _references(entry: tuple[object, Keeps]) -> int:
    return sys.getrefcount(entry[0])


_ONLY_OURS = _references((object(), {}))


def _sweep() -> None:
    global _sweep_at
    # Newest first: a list that was built by prepending then goes in one sweep.
    for key in reversed(list(_table)):
        # Another thread may be sweeping too. While the entry is held, its key is not reused.
        entry = _table.get(key)
        if entry and _references(entry) <= _ONLY_OURS:
            _table.pop(key, None)
    _sweep_at = max(64, 2 * len(_table))


def _on_collection(phase: str, info: dict[str, int]) -> None:
    if info["generation"] == 2:
        _sweep()
