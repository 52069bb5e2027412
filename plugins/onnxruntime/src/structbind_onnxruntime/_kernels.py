"""A kernel's life: made for one node, computed by each run, destroyed with its session."""

from __future__ import annotations

import itertools
import os
import traceback
from dataclasses import dataclass
from weakref import WeakValueDictionary

import structbind as sb
from structbind_onnxruntime._declarations import Info
from structbind_onnxruntime._frames import Frame, Node
from structbind_onnxruntime._handles import Handle
from structbind_onnxruntime._kernel_info import KernelInfo
from structbind_onnxruntime._operators import Compute, Operator
from structbind_onnxruntime._prototypes import Logger
from structbind_onnxruntime._runtime import Lease, c_text, current_api
from structbind_onnxruntime._signature import Signature

# The runtime cuts a message at 4096 bytes, even in the middle of a character.
_MESSAGE_BYTES = 4000
_PACKAGE = os.path.dirname(__file__)


@dataclass(slots=True)
class _Kernel:
    signature: Signature
    node: Node
    compute: Compute
    session: Lease


# The runtime holds a kernel by its number here, which is never used again.
_kernels: dict[int, _Kernel] = {}
_numbers = itertools.count(1)
_sessions: WeakValueDictionary[int, Lease] = WeakValueDictionary()


def create(operator: Operator, info_address: int, kernel_out: int) -> bytes | None:
    pointer = Info.from_address(info_address)
    session = _session_of(pointer)
    handle = Handle(pointer, session, borrowed=True)
    try:
        info = KernelInfo()
        info.p_ = handle.pointer
        node = Node(operator.signature, info)
        kernel = _Kernel(operator.signature, node, operator.start(info), session)
    except BaseException as error:
        session.ended = "the InferenceSession of this kernel info failed to load"
        return _report(operator.signature, error)
    finally:
        handle.end()
    number = sb.Pointer[sb.uintptr_t].from_address(kernel_out)[0] = next(_numbers)
    _kernels[number] = kernel
    return None


def compute(number: int, context_address: int, _: int) -> bytes | None:
    kernel = _kernels[number]
    frame = Frame(kernel.node, context_address)
    try:
        kernel.compute(frame)
        frame.finish()
    except BaseException as error:
        try:
            return _report(kernel.signature, error)
        finally:
            frame.abandon()
    return None


def destroy(number: sb.VoidPtr) -> None:
    kernel = _kernels.pop(number.address)
    kernel.session.ended = kernel.session.ended or (
        "the InferenceSession of this kernel info is gone; keep the session for as long as you "
        "use the info or its logger"
    )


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


def _report(signature: Signature, error: BaseException) -> bytes:
    """The exception and its traceback. A long one loses its middle, and never its cause."""
    trace = traceback.TracebackException.from_exception(error)
    trace.stack[:] = [entry for entry in trace.stack if os.path.dirname(entry.filename) != _PACKAGE]
    cause = _shortened(
        f"{signature}: {''.join(trace.format_exception_only())}", _MESSAGE_BYTES // 2
    )
    if not (trace.stack or trace.__cause__):
        return cause.rstrip()
    return cause + _shortened("".join(trace.format()), _MESSAGE_BYTES - len(cause)).rstrip()


def _shortened(text: str, size: int) -> bytes:
    encoded, gap = c_text(text), b"\n[...]\n"
    if len(encoded) <= size:
        return encoded
    half = (size - len(gap)) // 2
    return (encoded[:half] + gap + encoded[-half:]).decode(errors="ignore").encode()
