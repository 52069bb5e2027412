"""The way to the runtime's function table."""

import importlib
import operator
import threading
from collections.abc import Callable
from typing import Any

import structbind as sb
from structbind_onnxruntime import _entry
from structbind_onnxruntime._c_api.declarations import OrtApiBase
from structbind_onnxruntime._c_api.forms import Api
from structbind_onnxruntime._c_api.prototypes import Options
from structbind_onnxruntime._errors import OrtError, RuntimeVersionError

OLDEST = 23

_lock = threading.RLock()
_api: Api | None = None
_version = ""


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


def is_at_least(minor: int) -> bool:
    return tuple(map(int, _version.split(".")[:2])) >= (1, minor)


def need(minor: int, feature: str) -> None:
    """Refuse a feature that came with onnxruntime 1.`minor`, if an older one is installed."""
    if not is_at_least(minor):
        raise RuntimeVersionError(
            f"{feature} needs onnxruntime 1.{minor} or later; {_version} is installed. "
            "Run: pip install --upgrade onnxruntime"
        )


def _connect(base: OrtApiBase) -> None:
    from structbind_onnxruntime._c_api.tensors import STRING, blank

    global _api, _version
    _version = base.GetVersionString() or ""
    need(OLDEST, "structbind-onnxruntime")
    table = sb.Pointer[Api].wrap(base.GetApi(OLDEST))[0]
    _entry.bind(table, OrtError, require("numpy").ndarray, blank, STRING, is_at_least(24))
    _api = table


def edit_options(options: Any, edit: Callable[[Options], None]) -> None:
    """Run `edit`, one thread at a time, on the C object behind a `SessionOptions`."""

    def enter(handle: int, base: int) -> None:
        # The wheel's libonnxruntime.so is a second copy; only this table is the session's.
        if _api is None:
            _connect(sb.Pointer[OrtApiBase].from_address(base)[0])
        edit(Options.from_address(handle))

    with _lock:
        _entry.serve_registration(enter)
        try:
            options.register_custom_ops_library(_entry.__file__)
        finally:
            error = _entry.take_deferred()
            _entry.serve_registration(None)
    if error is not None:
        raise error


def api() -> Api:
    """The table of the `onnxruntime` package, which is imported if need be."""
    if _api is None:
        edit_options(require("onnxruntime").SessionOptions(), lambda options: None)
    assert _api is not None
    return _api
