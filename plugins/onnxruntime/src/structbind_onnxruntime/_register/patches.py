"""The methods of onnxruntime that are wrapped, to do what its C interface cannot.

- The three that load a model tell the operators which model it is, and give the session a
  reference to them that the garbage collector can see.
- The four that run one raise an operator's interruption, such as Ctrl-C, as itself.

The wrappers change nothing for a session that has no Python operators.
"""

import functools
import gc
import json
import weakref
from collections.abc import Callable
from pathlib import Path
from typing import Any

from structbind_onnxruntime import _entry
from structbind_onnxruntime._c_api.runtime import require
from structbind_onnxruntime._register.options import Registration, registrations
from structbind_onnxruntime._run.failures import take_interruption
from structbind_onnxruntime._run.models import Source

Method = Callable[..., Any]


@functools.cache
def patch_onnxruntime() -> None:
    """Put the wrappers in place. Only the first call does anything."""
    public, native = require("onnxruntime"), require("onnxruntime.capi._pybind_state")
    for name in ("run", "run_with_iobinding", "run_with_ort_values", "run_with_ortvaluevector"):
        _wrap(native.InferenceSession, name, _running)
    _wrap(public.InferenceSession, "_create_inference_session", _loading_a_session)
    _wrap(public.ModelCompiler, "__init__", _making_a_compiler)
    _wrap(getattr(public, "ModelPackageComponentContext", None), "create_session", _unpacking)
    gc.callbacks.append(_entry.forget_searches)


def _wrap(class_: type | None, name: str, wrapper: Callable[[Method], Method]) -> None:
    if method := getattr(class_, name, None):
        setattr(class_, name, functools.wraps(method)(wrapper(method)))


def _running(method: Method) -> Method:
    # The native methods that run a model take no keywords.
    def run(*arguments: Any) -> Any:
        try:
            return method(*arguments)
        except Exception as error:
            if (deferred := take_interruption(error)) is None:
                raise
        try:
            raise deferred
        finally:
            del deferred  # Its traceback has this frame, and a cycle would keep the inputs alive.

    return run


def _registration_of(options: object) -> Registration | None:
    is_options = isinstance(options, require("onnxruntime").SessionOptions)
    return registrations.get(options) if is_options else None


def _loading_a_session(method: Method) -> Method:
    def load(self: Any, *arguments: Any, **keywords: Any) -> Any:
        if (registration := _registration_of(options := self._sess_options)) is None:
            return method(self, *arguments, **keywords)
        self._structbind_operators = registration.prepare(options)
        with registration.loading(self._model_path or self._model_bytes) as loaded:
            method(self, *arguments, **keywords)
        loaded.session.native = weakref.ref(self._sess)

    return load


def _making_a_compiler(method: Method) -> Method:
    def __init__(
        self: Any, sess_options: Any, input_model_path_or_bytes: Source, *rest: Any, **keywords: Any
    ) -> None:
        if registration := _registration_of(sess_options):
            self._structbind_operators = registration.prepare(sess_options)
        method(self, sess_options, input_model_path_or_bytes, *rest, **keywords)
        if registration:
            native = self._model_compiler
            self._model_compiler = _Compiler(native, registration, input_model_path_or_bytes)

    return __init__


class _Compiler:
    """Stands in for a native compiler, which loads its model anew for each compilation."""

    def __init__(self, native: object, registration: Registration, source: Source) -> None:
        self._native, self._registration, self._source = native, registration, source

    def __getattr__(self, name: str) -> Any:
        found = getattr(self._native, name)
        return self._registration.loading(self._source)(found) if "compile" in name else found


def _unpacking(method: Method) -> Method:
    def create_session(self: Any, sess_options: Any = None) -> Any:
        if (registration := _registration_of(sess_options)) is None:
            return method(self, sess_options)
        operators = registration.prepare(sess_options)
        with registration.loading(_selected_model(self)) as loaded:
            session = method(self, sess_options)
        loaded.session.native = weakref.ref(session._sess)
        session._structbind_operators = operators
        return session

    return create_session


def _selected_model(component: Any) -> Source:
    """The file of the variant that was selected from a ModelPackage; None if it is in doubt."""
    folder = Path(component.get_selected_variant_folder_path())
    root = next((p for p in (folder, *folder.parents) if (p / "manifest.json").is_file()), None)
    try:
        package = require("onnxruntime").ModelPackage.open(str(root), allow_external_paths=True)
        [name] = {
            json.loads(variant["executor_info"]["ort"])["model_file"]
            for each in package.get_info()["components"]
            for variant in each["variants"]
            if variant["name"] == component.get_selected_variant_name()
            and Path(variant["variant_directory"] or "") == folder
        }
        return Path(package.resolve_string_ref(name, str(folder)))
    except Exception:
        return None
