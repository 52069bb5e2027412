"""Where threads that make the same type at once agree on one of them."""

import os
from _thread import RLock
from typing import Any, TypeVar

T = TypeVar("T")

_lock = RLock()


def _after_fork() -> None:
    global _lock
    _lock = RLock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)


class InUse:
    """A table that lists each value for as long as something else refers to it."""

    # Made by the first `add`, since importing weakref takes time.
    _values: Any = None

    def get(self, key: object) -> Any:
        return self._values.get(key) if self._values else None

    def add(self, key: object, value: T) -> T:
        """Give the value that is listed, which is this one unless another came first."""
        from weakref import WeakValueDictionary

        with _lock:
            if self._values is None:
                self._values = WeakValueDictionary()
            first: T = self._values.setdefault(key, value)
        return first


def set_once(cls: type, name: str, value: object) -> None:
    """Give a class an attribute of its own, unless another thread just has."""
    with _lock:
        if name not in vars(cls):
            type.__setattr__(cls, name, value)
