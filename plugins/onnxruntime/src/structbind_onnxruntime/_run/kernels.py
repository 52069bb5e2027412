"""A kernel's life: made for one node, computed by each run, destroyed with its session."""

from __future__ import annotations

import sys
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass
from functools import partial

from structbind_onnxruntime import _entry
from structbind_onnxruntime._c_api.prototypes import Info
from structbind_onnxruntime._declare.functions import keyword_parameters
from structbind_onnxruntime._declare.operators import Compute, Operator
from structbind_onnxruntime._declare.overloads import Overloads
from structbind_onnxruntime._declare.signature import Signature
from structbind_onnxruntime._info import attributes
from structbind_onnxruntime._info.handles import Handle, Session
from structbind_onnxruntime._info.kernel_info import KernelInfo
from structbind_onnxruntime._run.choosing import choose
from structbind_onnxruntime._run.failures import hand_over, report
from structbind_onnxruntime._run.frames import Frame, Node, describe
from structbind_onnxruntime._run.models import Model

_NOT_COVERED = (
    b"Python operators need a model that is loaded by onnxruntime.InferenceSession, ModelCompiler "
    b"or a ModelPackage's create_session; this one came by another way"
)


@dataclass(slots=True)
class _Kernel:
    signature: Signature
    node: Node
    compute: Compute


@dataclass
class Load:
    """The load of one model, which the runtime's callbacks find in `current_load`."""

    anchor: _entry.Anchor  # Of the operators that the model is loaded with.
    model: Model
    session: Session  # Shared by the kernels that have been made so far.


current_load: ContextVar[Load | None] = ContextVar("current_load", default=None)


def operators_in(anchor: _entry.Anchor) -> list[Operator]:
    """The list of a registration's operators. Its anchor keeps that, and each live kernel."""
    operators: list[Operator] = _entry.keeper_of(anchor).contents.setdefault("operators", [])
    return operators


def create(
    anchor: _entry.Anchor, overloads: Overloads, info_address: int
) -> bytes | tuple[_entry.Anchor, object, Callable[[], None]]:
    """What the runtime holds as the kernel of one node, or the message of a failure."""
    if (load := current_load.get()) is None or load.anchor is not anchor:
        return _NOT_COVERED
    # The first kernel to be destroyed ends the infos of all: by then the session is half gone.
    # One that only folded a constant has gone before the session's own are made.
    if load.session.has_ended:
        load.session = Session()
    session = load.session
    handle = Handle(Info.from_address(info_address), session, borrowed=True)
    try:
        info = KernelInfo()
        info.p_ = handle.pointer
        (number, signature), handle.widened = choose(overloads, info)
        operator = operators_in(anchor)[number]
        node, name = describe(signature, info, handle.widened, copy=operator.copy), info.node_name
        kernel = _Kernel(signature, node, operator.start(info))
        _refuse_unknown_attributes(operator, name, handle, load.model)
    except BaseException as error:
        session.has_ended = True
        return report(overloads.variants[0], error)
    finally:
        handle.end()
    key = object()
    _entry.keeper_of(anchor).contents[key] = kernel
    return anchor, key, partial(setattr, session, "has_ended", True)


def compute(kernel: _Kernel, context_address: int) -> bytes | None:
    frame = Frame(kernel.node, context_address)
    try:
        kernel.compute(frame)
        frame.finish()
    except BaseException as error:
        try:
            return report(kernel.signature, error)
        except BaseException as interruption:
            # A thread of the runtime's own has no Python caller to raise it to.
            if sys._getframe().f_back is None:
                return hand_over(interruption)
            raise
        finally:
            frame.abandon()
    return None


def _refuse_unknown_attributes(operator: Operator, node: str, info: Handle, model: Model) -> None:
    """The runtime lists no node's attributes, so each name that the model has is tried."""
    # A copy can read any attribute later.
    if info.is_copied:
        return
    known = info.asked | {p.name for p in keyword_parameters(operator.shapes)}
    for name in sorted(model.attributes[operator.signature[:2]] - known):
        # ONNX leaves names that start with two underscores to the tools.
        is_meant = name.isprintable() and not name.startswith("__")
        if is_meant and attributes.exists(info.pointer, name):
            raise TypeError(
                f"node {node!r} has the attribute {name!r}, but the operator knows "
                f"{', '.join(map(repr, sorted(known))) or 'none'}. Correct the model, or else take "
                "it as a keyword-only parameter or read it in __init__"
            )
