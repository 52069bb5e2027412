"""`register`: giving operators to a `SessionOptions`."""

from collections.abc import Callable
from typing import Any

from structbind_onnxruntime._c_api.runtime import edit_options, require
from structbind_onnxruntime._declare.operators import operators_of


def register(options: Any, *operators: Callable[..., Any]) -> None:
    """Make operators known to the sessions that are later made from `options`.

    It may be called again to add more. The `onnxruntime.SessionOptions` keeps the operators
    alive, and so does each session or `ModelCompiler` that is made from it. An operator may refer
    back to the object that holds its session: the garbage collector frees them together.
    """
    if not isinstance(options, require("onnxruntime").SessionOptions):
        raise TypeError(f"register takes an onnxruntime.SessionOptions first; got {options!r}")
    # These need numpy, which the plugin's types do not.
    from structbind_onnxruntime._register.options import Registration, registrations
    from structbind_onnxruntime._register.patches import patch_onnxruntime

    declared = [operator for target in operators for operator in operators_of(target)]

    def edit(pointer: Any) -> None:
        patch_onnxruntime()
        if options not in registrations:
            registrations[options] = Registration(options)
        registrations[options].add(pointer, declared)

    edit_options(options, edit)
