"""A kernel's life: made for one node, computed by each run, destroyed with its session."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from weakref import WeakValueDictionary

import structbind as sb
from structbind_onnxruntime import _entry
from structbind_onnxruntime._choosing import choose
from structbind_onnxruntime._declarations import Info
from structbind_onnxruntime._failures import report
from structbind_onnxruntime._frames import Frame, Node
from structbind_onnxruntime._handles import Handle
from structbind_onnxruntime._kernel_info import KernelInfo
from structbind_onnxruntime._operators import Compute, Operator
from structbind_onnxruntime._overloads import Overloads
from structbind_onnxruntime._prototypes import Logger
from structbind_onnxruntime._runtime import Lease, current_api
from structbind_onnxruntime._signature import Signature

_GONE = (
    "the InferenceSession of this kernel info is gone, or failed to load; keep the session for as "
    "long as you use the info or its logger"
)


@dataclass(slots=True)
class _Kernel:
    signature: Signature
    node: Node
    compute: Compute


_sessions: WeakValueDictionary[int, Lease] = WeakValueDictionary()


def operators_in(anchor: _entry.Anchor) -> list[Operator]:
    """The list of a registration's operators. Its anchor keeps that, and each live kernel."""
    operators: list[Operator] = _entry.contents(anchor).setdefault("operators", [])
    return operators


def create(
    anchor: _entry.Anchor, overloads: Overloads, info_address: int
) -> bytes | tuple[_entry.Anchor, object, Callable[[], None]]:
    """What the runtime holds as the kernel of one node, or the message of a failure."""
    pointer = Info.from_address(info_address)
    session = _session_of(pointer)
    handle = Handle(pointer, session, borrowed=True)
    try:
        info = KernelInfo()
        info.p_ = handle.pointer
        (number, signature), handle.widened = choose(overloads, info)
        operator = operators_in(anchor)[number]
        node = Node(signature, info, handle.widened, copy=operator.copy)
        kernel = _Kernel(signature, node, operator.start(info))
    except BaseException as error:
        session.ended = _GONE
        return report(overloads.variants[0], error)
    finally:
        handle.end()
    key = object()
    _entry.contents(anchor)[key] = kernel
    return anchor, key, partial(setattr, session, "ended", _GONE)


def compute(kernel: _Kernel, context_address: int) -> bytes | None:
    frame = Frame(kernel.node, context_address)
    try:
        kernel.compute(frame)
        frame.finish()
    except BaseException as error:
        try:
            return report(kernel.signature, error)
        finally:
            frame.abandon()
    return None


def _session_of(info: Info) -> Lease:
    """One lease for all the kernels of a session, which is known by its logger.

    The first kernel to be destroyed must end them all: by then the session is half gone, and the
    operator's `__del__` may be about to read another node's info.
    """
    new = Lease(current_api())
    logger = new.get(sb.Pointer[Logger], new.api.KernelInfo_GetLogger, info).address
    session = _sessions.get(logger)
    if session is None or session.ended:
        session = _sessions[logger] = new
    return session
