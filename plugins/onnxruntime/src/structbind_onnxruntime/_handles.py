"""What is known about each live `OrtKernelInfo *`: who releases it, and whether it can be read.

A BaseKernelInfo is one pointer and nothing else, so these facts are kept here by address.
"""

from __future__ import annotations

import sys

from structbind_onnxruntime._declarations import Info
from structbind_onnxruntime._runtime import Lease, current_api

# Inputs and outputs of a node, each as "Input" or "Output" and its index.
Places = frozenset[tuple[str, int]]

known: dict[int, Handle] = {}


class Handle:
    """One native kernel info.

    Every pointer that users get is a view of `pointer` or keeps it alive, so closing `pointer`
    closes them all. That matters because the runtime may give the same address to a later info.
    """

    # While Python shuts down, modules lose their globals and the runtime may be torn down.
    _exiting = staticmethod(sys.is_finalizing)

    def __init__(self, pointer: Info, session: Lease, *, borrowed: bool = False) -> None:
        self.pointer = pointer
        self.address = pointer.address
        self.session = session
        self.borrowed = borrowed
        self.claim: object | None = None  # A token for the field that owns the info now.
        self.widened: Places = frozenset()  # float16 in the model, and float32 to the runtime.
        self.constants: frozenset[int] = frozenset()  # The inputs that were so when it was copied.
        known[self.address] = self

    def own(self) -> Info:
        """A pointer for a struct's field. The info is released when no field holds it any more."""
        claim = self.claim = object()

        def dropped(address: int) -> None:
            if self.claim is claim and not self._exiting():
                self.pointer.close()

        self.pointer.deallocator = self._release
        return Info.from_address(self.address, owner=self.pointer, deallocator=dropped)

    def disown(self) -> None:
        self.claim = None
        self.pointer.detach()

    def end(self) -> None:
        """Forget the info, and close every pointer to it."""
        self.pointer.close()
        known.pop(self.address, None)

    def _release(self, address: int) -> None:
        if not self._exiting():
            self.end()
            self.session.api.ReleaseKernelInfo(Info.from_address(address))


def adopt(pointer: Info) -> Info:
    """Take over a pointer that is not NULL, and give the value for the new owner's field."""
    handle = known.get(pointer.address)
    if handle is not None and handle.borrowed:
        raise ValueError("this OrtKernelInfo is borrowed from the runtime; adopt a copy() of it")
    if pointer.deallocator or (handle is not None and handle.claim is not None):
        raise ValueError(
            "this OrtKernelInfo already has an owner; take it with release(), or move the owner"
        )
    return (handle or _foreign_handle(pointer)).own()


def _foreign_handle(pointer: Info) -> Handle:
    try:
        # Only a pointer that came from C can be detached; a cast of other memory cannot.
        pointer.detach()
    except ValueError:
        raise ValueError("this pointer views other memory, and is no OrtKernelInfo") from None
    # Nothing says when the session of an info from other C code ends, so reading is never refused.
    return Handle(pointer, Lease(current_api()))
