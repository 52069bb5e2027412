"""`register`: giving operators to a `SessionOptions`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from structbind_onnxruntime._operators import operators_of
from structbind_onnxruntime._runtime import edit_options, require


def register(options: Any, *operators: Callable[..., Any]) -> None:
    """Make operators known to the sessions that are later made from `options`.

    It may be called again to add more. The `onnxruntime.SessionOptions` keeps the operators
    alive, and so does each session that uses them.
    """
    if not isinstance(options, require("onnxruntime").SessionOptions):
        raise TypeError(f"register takes an onnxruntime.SessionOptions first; got {options!r}")
    from structbind_onnxruntime._domains import add_operators

    declared = [operator for target in operators for operator in operators_of(target)]
    edit_options(options, lambda api, pointer: add_operators(api, options, pointer, declared))
