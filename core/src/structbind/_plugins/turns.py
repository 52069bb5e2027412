"""Lets one thread at a time load a plugin while the others wait, but never for ever.

A plain lock would deadlock when a loading plugin waits for a thread that queries the registry,
or for the import of a module that does.
"""

from __future__ import annotations

import sys
import threading
from types import FrameType

_PATIENCE_SECONDS = 1.0


class Turn:
    """The current thread's turn at loading one plugin."""

    def __init__(self) -> None:
        self._thread = threading.get_ident()
        self._over = threading.Event()
        self._stuck_at: FrameType | None = None

    def finish(self) -> None:
        self._over.set()

    def wait(self) -> bool:
        """Wait until the turn is over, or give False if its thread may be waiting for this one."""
        previous = None
        while not self._over.is_set():
            # There is no frame in the child of a fork, which has lost that thread.
            frame = sys._current_frames().get(self._thread)
            if frame is None or self._thread == threading.get_ident():
                return self._over.is_set()
            if frame in (previous, self._stuck_at) and _waits_for_a_thread(frame):
                self._stuck_at = frame
                return False
            previous = frame
            self._over.wait(_PATIENCE_SECONDS)
        return True


def _waits_for_a_thread(frame: FrameType) -> bool:
    module = frame.f_globals.get("__name__")
    return module == "threading" or (
        module == "importlib._bootstrap" and frame.f_code.co_name == "acquire"
    )


def modules_being_imported() -> set[str]:
    """The modules whose top level this thread is in the middle of."""
    names = set()
    frame: FrameType | None = sys._getframe()
    while frame is not None:
        if frame.f_code.co_name == "<module>":
            names.add(str(frame.f_globals.get("__name__")))
        frame = frame.f_back
    return names
