"""Say what a run is doing, once it has taken long enough for someone to wonder."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

T = TypeVar("T")

INTERVAL = 1.0


class Progress:
    def __init__(self, show: Callable[[str], None]) -> None:
        self._show = show
        self._due = time.monotonic() + INTERVAL

    def over(self, activity: str, items: Sequence[T]) -> Iterator[T]:
        for done, item in enumerate(items):
            if time.monotonic() >= self._due:
                self._show(f"{activity}: {done} of {len(items)}")
                self._due = time.monotonic() + INTERVAL
            yield item
