"""What the runtime's C interface cannot do, done by wrapping methods of its Python classes.

- An exception that is meant for the application, such as Ctrl-C, cannot pass through the runtime.
  It is raised when the runtime's method returns.
- No callback learns which opsets a model imports, and shape inference does not learn how many
  outputs a node has. Both are read from the model as it is loaded.
- Nothing tells the garbage collector that a session needs its operators. An attribute does.

The wrappers change nothing for a session that has no Python operators.
"""

from __future__ import annotations

import functools
import io
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

from structbind_onnxruntime import _entry, _shapes
from structbind_onnxruntime._failures import runtime_failure
from structbind_onnxruntime._models import ModelFile
from structbind_onnxruntime._options import Registration, registrations
from structbind_onnxruntime._runtime import require
from structbind_onnxruntime._signature import LAST_OPSET

Method = Callable[..., Any]

_RUNNING = ("run", "run_with_iobinding", "run_with_ort_values", "run_with_ortvaluevector")
_COMPILING = ("compile_to_file", "compile_to_bytes", "compile_to_stream")


class _Load(NamedTuple):
    """A model that one of the runtime's native objects is loading with Python operators."""

    registration: Registration
    opsets: dict[str, int]
    fewest_outputs: dict[tuple[str, str], int]


_loads: weakref.WeakKeyDictionary[Any, _Load] = weakref.WeakKeyDictionary()


@functools.cache
def wrap_onnxruntime() -> None:
    """Put the wrappers in place. Only the first call does anything."""
    public, native = require("onnxruntime"), require("onnxruntime.capi._pybind_state")
    _wrap(native.InferenceSession, _raising_deferred, *_RUNNING)
    _wrap(native.InferenceSession, _loading, "__init__", "initialize_session")
    _wrap(native.InferenceSession, _noting_the_model, "__init__")
    _wrap(native.ModelCompiler, _loading, *_COMPILING)
    _wrap(native.ModelCompiler, _noting_the_model, "__init__")
    _wrap(public.InferenceSession, _keeping_operators, "__init__")
    _wrap(public.ModelCompiler, _keeping_operators, "__init__")


def _wrap(class_: type, wrapper: Callable[[Method], Method], *names: str) -> None:
    for name in names:
        if method := getattr(class_, name, None):
            setattr(class_, name, functools.wraps(method)(wrapper(method)))


def _raising_deferred(method: Method) -> Method:
    # The native methods that run a model take no keywords.
    def run(*arguments: Any) -> Any:
        try:
            return method(*arguments)
        except Exception:
            if (deferred := _entry.take_deferred()) is None:
                raise
        try:
            raise deferred
        finally:
            del deferred  # Its traceback has this frame, and a cycle would keep the inputs alive.

    return run


def _keeping_operators(initialise: Method) -> Method:
    def __init__(self: Any, *arguments: Any, **keywords: Any) -> None:
        for argument in (*arguments, *keywords.values()):
            if registration := _registration_of(argument):
                # A ModelCompiler only copies the options, and they own the operators' slots.
                self._structbind_operators = argument, _entry.keeper_of(registration.anchor)
        initialise(self, *arguments, **keywords)

    return __init__


def _registration_of(argument: object) -> Registration | None:
    is_options = isinstance(argument, require("onnxruntime").SessionOptions)
    return registrations.get(argument) if is_options else None


def _noting_the_model(initialise: Method) -> Method:
    # Both native constructors start with the options, the model, and whether that is a path.
    def __init__(self: Any, *arguments: Any, **keywords: Any) -> None:
        if arguments and (registration := _registration_of(arguments[0])):
            registration.before_loading(arguments[0])
            _loads[self] = _read(registration, *arguments[1:3])
        initialise(self, *arguments, **keywords)

    return __init__


def _read(registration: Registration, source: Any, is_path: bool) -> _Load:
    """Read as much of a model as these operators need, which is usually nothing."""
    load = _Load(registration, {}, {})
    if registration.has_versions or registration.needs_output_counts:
        # The runtime reports a file that cannot be read in its own way.
        with suppress(OSError), open(source, "rb") if is_path else io.BytesIO(source) as file:
            model = ModelFile(file)
            if model.is_ort_format and registration.has_versions:
                raise runtime_failure(
                    "operators with versions= need the model's opsets, which are not read from "
                    "the .ort format; load the .onnx file, or register only one version"
                    " and leave out versions="
                )
            load.opsets.update(model.opsets())
            if registration.needs_output_counts:
                load.fewest_outputs.update(model.fewest_outputs())
    return load


def _loading(method: Method) -> Method:
    def load(self: Any, *arguments: Any, **keywords: Any) -> Any:
        if (present := _loads.get(self)) is None:
            return method(self, *arguments, **keywords)
        with (
            present.registration.showing(present.opsets),
            _shapes.counting_on(present.fewest_outputs),
            _explaining(present),
        ):
            return method(self, *arguments, **keywords)

    return load


@contextmanager
def _explaining(load: _Load) -> Iterator[None]:
    """Raise what an operator deferred, or else add a remedy to the runtime's own failure."""
    try:
        yield
    except Exception as error:
        if (deferred := _entry.take_deferred()) is None:
            if remedy := _remedy(str(error), load):
                error.args = (f"{error}\n{remedy}",)
            raise
    else:
        # The runtime goes on after a failure of shape inference.
        deferred = _entry.take_deferred()
    if deferred is not None:
        raise deferred


def _remedy(message: str, load: _Load) -> str | None:
    if "type inference failed" in message:
        return (
            "ONNX Runtime cannot infer a type that comes from a Python operator inside a "
            "model-local function, or from implementations that differ only in their outputs. "
            "State that value's type in the graph's value_info. For a function, "
            "onnx.inliner.inline_local_functions(model) also works."
        )
    if "Domain already set" in message:
        return (
            "ONNX Runtime gives a domain to only one library of operators in a SessionOptions. "
            f"The Python operators are in {', '.join(map(repr, load.registration.domains))}; "
            "move them to a domain that no registered library uses."
        )
    for group in load.registration.overloads:
        signature = group.variants[0]
        if f"{signature.domain}:{signature.name}(-1) is not a registered" in message:
            opset = load.opsets.get(signature.domain, LAST_OPSET)
            return f"No implementation of {signature} has versions= that include opset {opset}."
    return None
