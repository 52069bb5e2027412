"""`register`: giving operators to a `SessionOptions`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from structbind_onnxruntime._operators import operators_of
from structbind_onnxruntime._runtime import edit_options, require


def register(options: Any, *operators: Callable[..., Any]) -> None:
    """Make operators known to the sessions that are later made from `options`.

    It may be called again to add more. The `onnxruntime.SessionOptions` keeps the operators
    alive, and so does each session or `ModelCompiler` that is made from it. An operator may refer
    back to the object that holds its session: the garbage collector frees them together.
    """
    if not isinstance(options, require("onnxruntime").SessionOptions):
        raise TypeError(f"register takes an onnxruntime.SessionOptions first; got {options!r}")
    # These need numpy, which the plugin's types do not.
    from structbind_onnxruntime import _options, _sessions

    declared = [operator for target in operators for operator in operators_of(target)]

    def edit(api: Any, pointer: Any) -> None:
        _sessions.wrap_onnxruntime()
        _options.add_operators(api, options, pointer, declared)

    edit_options(options, edit)
