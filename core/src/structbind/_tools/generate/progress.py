"""Show on a terminal what a run is doing, once it has taken long enough for someone to wonder."""

from __future__ import annotations

import time
from collections.abc import Iterator, Sequence
from typing import TextIO, TypeVar

T = TypeVar("T")

INTERVAL = 1.0


class Progress:
    """A pipe or a file gets nothing, so what a script reads never depends on the machine's load."""

    def __init__(self, stream: TextIO | None) -> None:
        self._terminal = stream if stream and stream.isatty() else None
        self._due = time.monotonic() + INTERVAL

    def over(self, activity: str, items: Sequence[T]) -> Iterator[T]:
        for done, item in enumerate(items):
            if self._terminal and time.monotonic() >= self._due:
                print(f"{activity}: {done} of {len(items)}", file=self._terminal)
                self._due = time.monotonic() + INTERVAL
            yield item
