"""What is known about each live `OrtKernelInfo *`: who releases it, and whether it can be read.

A BaseKernelInfo is one pointer and nothing else, so these facts are kept here by address.
"""

from collections.abc import Callable

import structbind as sb
from structbind_onnxruntime._c_api.prototypes import Info
from structbind_onnxruntime._c_api.runtime import api

# Inputs and outputs of a node, each as "Input" or "Output" and its index.
Places = frozenset[tuple[str, int]]

known: dict[int, "Handle"] = {}


class Session:
    """The life of one native session, outside which its infos and its logger cannot be used."""

    has_ended = False
    native: Callable[[], object] = object  # A weak reference to it, once it has loaded.

    def hold(self) -> object:
        """An object that keeps the session alive, even if another thread drops it."""
        if (native := self.native()) is None or self.has_ended:
            raise sb.ClosedError(
                "the InferenceSession of this kernel info is gone, or failed to load; keep the "
                "session for as long as you use the info or its logger"
            )
        return native


class _Loan(Info):
    _kept: object


class Handle:
    """One native kernel info.

    Every pointer that users get is a view of `pointer` or keeps it alive, so closing `pointer`
    closes them all. That matters because the runtime may give the same address to a later info.
    """

    def __init__(self, pointer: Info, session: Session, *, borrowed: bool = False) -> None:
        self.pointer, self.address = pointer, pointer.address
        self.session, self.borrowed = session, borrowed
        self.claim: object | None = None  # A token for the field that owns the info now.
        self.widened: Places = frozenset()  # float16 in the model, and float32 to the runtime.
        self.constants: frozenset[int] = frozenset()  # The inputs that were so when it was copied.
        self.asked: set[str] = set()  # The attributes that have been asked for.
        self.is_copied = False
        known[self.address] = self

    def lend(self, kept: object) -> Info:
        """A pointer that keeps an object alive."""
        loan = _Loan.wrap(self.pointer)
        loan._kept = kept
        return loan

    def own(self) -> Info:
        """A pointer for a struct's field. The info is released when no field holds it any more."""
        claim = self.claim = object()

        def dropped(address: int) -> None:
            if self.claim is claim:
                self.end()

        return Info.from_address(self.address, owner=self.pointer, deallocator=dropped)

    def end(self) -> None:
        """Forget the info, close every pointer to it, and release it if it is owned."""
        known.pop(self.address, None)
        self.pointer.close()


def adopt(pointer: Info) -> Info:
    """Take over a pointer that is not NULL, and give the value for the new owner's field."""
    handle = known.get(pointer.address)
    if handle is not None and handle.borrowed:
        raise ValueError("this OrtKernelInfo is borrowed from the runtime; adopt a copy() of it")
    if pointer.deallocator or (handle is not None and handle.claim is not None):
        raise ValueError(
            "this OrtKernelInfo already has an owner; take it with release(), or move the owner"
        )
    if handle is None:
        try:
            # Only a pointer that came from C can be detached; a cast of other memory cannot.
            pointer.detach()
        except ValueError:
            raise ValueError("this pointer views other memory, and is no OrtKernelInfo") from None
        # Nothing says when the session of an info from other C code ends, so it can always be read.
        handle = Handle(pointer, Session())
    handle.pointer.deallocator = api().ReleaseKernelInfo
    return handle.own()
