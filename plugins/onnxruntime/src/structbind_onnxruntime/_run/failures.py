"""An exception inside an operator: a message for the runtime, or the application's own affair."""

import inspect
import os
import signal
import traceback
from itertools import pairwise
from types import FrameType

from structbind_onnxruntime import _entry
from structbind_onnxruntime._c_api.runtime import c_text, require
from structbind_onnxruntime._declare.functions import python_function
from structbind_onnxruntime._declare.signature import Signature

# The runtime cuts a message at 4096 bytes, even in the middle of a character.
_MESSAGE_BYTES = 4000
_PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep

# Interruptions from the runtime's own threads, by the message of the failure that each became.
# Nobody takes those of `run_async`, so only the newest are kept.
_handed_over: dict[str, BaseException] = {}
_MOST_HANDED_OVER = 64


def is_interruption(error: BaseException) -> bool:
    """Whether an exception is meant to stop the program, or came from a signal handler."""
    if not isinstance(error, Exception):
        return True
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    handlers = [python_function(signal.getsignal(number)) for number in signal.valid_signals()]
    installed = {handler.__code__ for handler in handlers if handler}
    # A handler may uninstall itself before it raises, or delete its arguments, so both are tried.
    return any(
        frame.f_code in installed or _has_signal_arguments(frame, interrupted)
        for interrupted, frame in pairwise(frames)
    )


def _has_signal_arguments(frame: FrameType, interrupted: FrameType) -> bool:
    """Python calls a handler with the signal's number and the frame that it interrupts."""
    names, rest, _, values = inspect.getargvalues(frame)
    arguments = [values.get(name) for name in names]
    if rest is not None and isinstance(values.get(rest), tuple):
        arguments += values[rest]
    return any(isinstance(a, int) and b is interrupted for a, b in pairwise(arguments))


def report(signature: Signature, error: BaseException) -> bytes:
    """The exception and its traceback, shortened. An interruption is raised again instead."""
    if is_interruption(error):
        _clear_variables(error)
        raise error
    trace = traceback.TracebackException.from_exception(error)
    trace.stack[:] = [entry for entry in trace.stack if not entry.filename.startswith(_PACKAGE)]
    cause = _shortened(
        f"{signature}: {''.join(trace.format_exception_only())}", _MESSAGE_BYTES // 2
    )
    if not (trace.stack or trace.__cause__):
        return cause.rstrip()
    return cause + _shortened("".join(trace.format()), _MESSAGE_BYTES - len(cause)).rstrip()


def hand_over(interruption: BaseException) -> bytes:
    """The message by which the thread that started the run finds an interruption."""
    message = f"a Python operator was stopped by {object.__repr__(interruption)}"
    _handed_over[message] = interruption
    for old in list(_handed_over)[:-_MOST_HANDED_OVER]:
        _handed_over.pop(old, None)
    return c_text(message)


def take_interruption(failure: Exception) -> BaseException | None:
    """What an operator raised for the application, if that is why the runtime failed."""
    named = [_handed_over.pop(key, None) for key in list(_handed_over) if key in str(failure)]
    own = _entry.take_deferred()
    return next(iter(named), None) if own is None else own


def runtime_failure(message: str) -> Exception:
    """The exception that onnxruntime itself raises when an operator fails."""
    failure: Exception = require("onnxruntime.capi.onnxruntime_pybind11_state").Fail(message)
    return failure


def _clear_variables(error: BaseException) -> None:
    """The operator's variables may view tensors, which a later debugger or log must not read."""
    inside = {frame for frame, _ in traceback.walk_tb(error.__traceback__)}
    traceback.clear_frames(error.__traceback__)
    # An exception that the application was handling before the run is not ours to clear.
    earlier = error.__context__
    if earlier and earlier.__traceback__ and earlier.__traceback__.tb_frame in inside:
        _clear_variables(earlier)


def _shortened(text: str, size: int) -> bytes:
    encoded, gap = c_text(text), b"\n[...]\n"
    if len(encoded) <= size:
        return encoded
    half = (size - len(gap)) // 2
    return (encoded[:half] + gap + encoded[-half:]).decode(errors="ignore").encode()
