"""The plugin's two exceptions."""

import structbind as sb


class OrtError(sb.CallError):
    """A call into ONNX Runtime failed. Its `message` is the runtime's own."""


class RuntimeVersionError(sb.Error, NotImplementedError):
    """The installed ONNX Runtime is too old. The message names the version that is needed."""
