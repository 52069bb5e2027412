"""The way to the runtime's function table, and calls that are refused once a pointer is stale."""

from __future__ import annotations

import importlib
import operator
import threading
from collections.abc import Callable
from typing import Any

import structbind as sb
from structbind_onnxruntime import _entry, _prototypes
from structbind_onnxruntime._declarations import OrtApiBase
from structbind_onnxruntime._errors import OrtError, RuntimeVersionError
from structbind_onnxruntime._prototypes import SINCE, Options, Status

OLDEST = 23


def require(module: str) -> Any:
    """Import a package that the plugin's types do not need."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        packages = "ml_dtypes" if error.name == "ml_dtypes" else "numpy onnxruntime"
        message = f"{error.name} is not installed; run: pip install {packages}"
        raise ModuleNotFoundError(message, name=error.name) from None


def c_text(text: str) -> bytes:
    """A message as valid UTF-8 that no NUL cuts short."""
    return text.replace("\0", "\\x00").encode(errors="backslashreplace")


def checked_index(index: int, count: int, what: str) -> int:
    position = operator.index(index)
    if not 0 <= position < count:
        raise IndexError(f"there is no {what} {position}; the count of {what}s is {count}")
    return position


def _function(table: sb.Struct, name: str) -> Any:
    # The GIL stays held, so no other thread can end a Lease between its check and the call.
    address = getattr(table, name).address
    return getattr(_prototypes, name).from_address(address, release_gil=False)


class Api:
    """The functions of `OrtApi` as attributes."""

    def __init__(self, base: OrtApiBase) -> None:
        self.version: str = _function(base, "GetVersionString")()
        major, minor = map(int, self.version.split(".")[:2])
        self._release = major, minor
        self.need("GetApi", "structbind-onnxruntime")
        self._table = _function(base, "GetApi")(OLDEST)[0]
        numpy = require("numpy")
        _entry.bind(self, numpy.ndarray, numpy.dtype(object), self.is_at_least(24))

    def is_at_least(self, minor: int) -> bool:
        return self._release >= (1, minor)

    def need(self, function: str, feature: str) -> None:
        minor = SINCE.get(function, OLDEST)
        if not self.is_at_least(minor):
            raise RuntimeVersionError(
                f"{feature} needs onnxruntime 1.{minor} or later; {self.version} is installed. "
                "Run: pip install --upgrade onnxruntime"
            )

    def __getattr__(self, name: str) -> Any:
        # An old runtime's table is shorter, so reading a newer function would go past its end.
        self.need(name, name)
        function = _function(self._table, name)
        setattr(self, name, function)
        return function

    def check(self, status: Status) -> None:
        """Release a status, and raise it unless it is NULL."""
        if status:
            message = self.GetErrorMessage(status)
            self.ReleaseStatus(status)
            raise OrtError(message or "ONNX Runtime failed, and gave no reason")

    def raise_status(self, address: int) -> None:
        """`check`, for the extension."""
        self.check(Status.from_address(address))


class Lease:
    """The time for which the runtime lends some pointers: one call, or a session's life."""

    __slots__ = ("__weakref__", "api", "ended")

    def __init__(self, api: Api) -> None:
        self.api = api
        self.ended: str | None = None  # What to tell a late caller.

    def check(self) -> None:
        if self.ended:
            raise sb.ClosedError(self.ended)

    def call(self, function: Callable[..., Any], *arguments: object) -> None:
        """Call a function that takes lent pointers and gives a status."""
        # Python runs no other thread and no finalizer between this test and the call.
        if self.ended:
            raise sb.ClosedError(self.ended)
        if status := function(*arguments):
            self.api.check(status)

    def get(self, out: Any, function: Callable[..., Any], *arguments: object) -> Any:
        """The same, for a function whose result comes through a last parameter of type `out`."""
        result = out()
        self.call(function, *arguments, result)
        return result[0]

    def text(self, function: Callable[..., Any], *arguments: object) -> bytes:
        """The same, for a function that is asked for a size and then fills a buffer."""
        size = sb.Pointer[sb.size_t]()
        self.call(function, *arguments, None, size)
        buffer = bytearray(size[0])
        self.call(function, *arguments, buffer, size)
        return bytes(buffer[:-1])


_lock = threading.RLock()
_api: Api | None = None


def edit_options(options: Any, edit: Callable[[Api, Options], None]) -> None:
    """Run `edit`, one thread at a time, on the C object behind a `SessionOptions`."""

    def enter(handle: int, base: int) -> None:
        global _api
        # The wheel's libonnxruntime.so is a second copy; only this table is the session's.
        _api = _api or Api(sb.Pointer[OrtApiBase].from_address(base)[0])
        edit(_api, Options.from_address(handle))

    with _lock:
        _entry.serve_registration(enter)
        try:
            options.register_custom_ops_library(_entry.__file__)
        finally:
            error = _entry.take_deferred()
            _entry.serve_registration(None)
    if error is not None:
        raise error


def current_api() -> Api:
    """The table of the `onnxruntime` package, which is imported if need be."""
    if _api is None:
        edit_options(require("onnxruntime").SessionOptions(), lambda api, options: None)
    assert _api is not None
    return _api
