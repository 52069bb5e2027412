"""ONNX Runtime's kernel info, and custom operators written in Python."""

from typing import TYPE_CHECKING

__all__ = [
    "BaseKernelInfo",
    "KernelContext",
    "KernelInfo",
    "OrtError",
    "OrtKernelInfo",
    "RuntimeVersionError",
    "op",
    "optional",
    "register",
    "variadic",
]

if TYPE_CHECKING:
    from structbind_onnxruntime._context import KernelContext
    from structbind_onnxruntime._declarations import OrtKernelInfo
    from structbind_onnxruntime._errors import OrtError, RuntimeVersionError
    from structbind_onnxruntime._kernel_info import KernelInfo
    from structbind_onnxruntime._operators import op, optional, variadic
    from structbind_onnxruntime._ownership import BaseKernelInfo
    from structbind_onnxruntime._registration import register
else:
    # Loading the plugin imports this package, and needs few of these.
    _MODULES = {
        "BaseKernelInfo": "_ownership",
        "KernelContext": "_context",
        "KernelInfo": "_kernel_info",
        "OrtError": "_errors",
        "OrtKernelInfo": "_declarations",
        "RuntimeVersionError": "_errors",
        "op": "_operators",
        "optional": "_operators",
        "register": "_registration",
        "variadic": "_operators",
    }

    def __getattr__(name):
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from importlib import import_module

        module = import_module(f"{__name__}.{_MODULES[name]}")
        return globals().setdefault(name, getattr(module, name))

    def __dir__():
        return __all__
