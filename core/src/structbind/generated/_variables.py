"""A library's variables. Declaring one opens no library; reading it from its module does."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import structbind as sb

if TYPE_CHECKING:
    from collections.abc import Callable


class Variable:
    def __init__(self, find: Callable[[], object], thread_local: bool) -> None:
        self.thread_local = thread_local
        self._find = find
        self._found: list[object] = []

    def pointer(self) -> Any:
        if self.thread_local:
            return self._find()
        # The one pointer is kept, since it keeps alive what is assigned through it.
        if not self._found:
            self._found.append(self._find())
        return self._found[0]


def variable(
    pointer_type: Any,
    library: sb.Library,
    symbol: str,
    *,
    length: int | None = None,
    thread_local: bool = False,
) -> Any:
    """Declare a variable, which its module then gives as a `pointer_type`."""

    def find() -> object:
        if issubclass(pointer_type, sb.Function):
            return pointer_type.from_address(library.address(symbol))
        # This pointer is read-only if the variable is.
        pointer = pointer_type.wrap(library.variable(symbol, Any))
        return pointer if length is None else pointer.sized(length)

    return Variable(find, thread_local)


def deallocator(declared: Any) -> Callable[[int], object]:
    """Frees an address with the function that a variable points to at that time."""

    def free(address: int) -> object:
        return declared.pointer()[0](sb.VoidPtr.from_address(address))

    return free
