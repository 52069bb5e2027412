"""ONNX Runtime's kernel info, and custom operators written in Python."""

from structbind_onnxruntime._context import KernelContext
from structbind_onnxruntime._declarations import OrtKernelInfo
from structbind_onnxruntime._errors import OrtError, RuntimeVersionError
from structbind_onnxruntime._kernel_info import KernelInfo
from structbind_onnxruntime._operators import ANY, op, optional, variadic
from structbind_onnxruntime._ownership import BaseKernelInfo
from structbind_onnxruntime._registration import register

__all__ = [
    "ANY",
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
