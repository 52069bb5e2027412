"""A plugin's load while it is under way: who waits for it, and what a fork does to it."""

from __future__ import annotations

import sys
import time
from _thread import allocate_lock, get_ident
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from types import FrameType

# A loading plugin may itself be waiting for the thread that queries, so every wait has an end.
# Both limits count from the start of the load. The first is for a query that other plugins can
# answer, and the second for one that may need this plugin.
SHORT_WAIT_SECONDS = 1.0
LONG_WAIT_SECONDS = 20.0


class Load:
    """The current thread's load of one plugin."""

    def __init__(self) -> None:
        self._thread = get_ident()
        self._start = time.monotonic()
        self._running = allocate_lock()
        self._running.acquire()

    @property
    def in_this_thread(self) -> bool:
        return self._thread == get_ident()

    def finish(self) -> None:
        self._running.release()

    def wait(self, seconds: float) -> bool:
        """Wait until the load ends or is `seconds` old, and say whether it has ended."""
        remaining = max(self._start + seconds - time.monotonic(), 0)
        if self.in_this_thread or not self._running.acquire(timeout=remaining):
            return False
        self._running.release()
        return True


def modules_being_imported() -> set[str]:
    """The modules whose top level this thread is in the middle of."""
    names = set()
    frame: FrameType | None = sys._getframe()
    while frame is not None:
        if frame.f_code.co_name == "<module>":
            names.add(str(frame.f_globals.get("__name__")))
        frame = frame.f_back
    return names


def forget_imports_of_lost_threads() -> None:
    """In the child of a fork, undo the imports that the parent's other threads were making.

    Python leaves such a module half made and locked, so importing it in the child would never
    return. It has no public way to clear the lock.
    """
    locks = getattr(sys.modules["_frozen_importlib"], "_module_locks", {})
    for name, reference in list(locks.items()):
        owner = getattr(reference(), "owner", None)
        if owner == get_ident():
            continue
        locks.pop(name, None)
        if owner is not None:
            # A package that runs again must import its modules again to get them as attributes.
            for module in list(sys.modules):
                if module == name or module.startswith(f"{name}."):
                    del sys.modules[module]
