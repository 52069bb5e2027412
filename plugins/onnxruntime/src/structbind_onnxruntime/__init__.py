"""ONNX Runtime's kernel info, and custom operators written in Python."""

from structbind_onnxruntime._c_api.prototypes import OrtKernelInfo
from structbind_onnxruntime._declare.context import KernelContext
from structbind_onnxruntime._declare.operators import ANY, op, optional, variadic
from structbind_onnxruntime._errors import OrtError, RuntimeVersionError
from structbind_onnxruntime._info.kernel_info import KernelInfo
from structbind_onnxruntime._info.ownership import BaseKernelInfo
from structbind_onnxruntime._register.registration import register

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
