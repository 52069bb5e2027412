"""Reading a node's attributes, and telling a missing one from one of another type."""

import sys
from collections.abc import Callable
from typing import Any, get_origin

import structbind as sb
from structbind_onnxruntime._c_api.prototypes import Info
from structbind_onnxruntime._c_api.runtime import api, need
from structbind_onnxruntime._errors import OrtError, RuntimeVersionError


def _bool(info: Info, name: str) -> bool:
    if (value := api().get_int(info, name)) not in (0, 1):
        raise ValueError(f"attribute {name!r} is read as bool, so it is 0 or 1; got {value}")
    return bool(value)


def _strs(info: Info, name: str) -> list[str]:
    need(25, "an attribute that is a list of strings")
    if (array := api().get_strs(info, name, api().allocator())) is None:
        return []
    strings = [string or "" for string in array]
    for memory in (*sb.Pointer[sb.VoidPtr].wrap(array), array):
        api().AllocatorFree(api().allocator(), memory)
    return strings


def _tensor(info: Info, name: str) -> Any:
    from structbind_onnxruntime._c_api import tensors

    return tensors.copy(api().get_tensor(info, name, api().allocator()))


_READERS: dict[str, Callable[[Info, str], Any]] = {
    "float": lambda info, name: api().get_float(info, name),
    "int": lambda info, name: api().get_int(info, name),
    "str": lambda info, name: _READERS["bytes"](info, name).decode(errors="surrogateescape"),
    "list[float]": lambda info, name: api().get_floats(info, name),
    "list[int]": lambda info, name: api().get_ints(info, name),
    "list[str]": _strs,
    "numpy.ndarray": _tensor,
    "bool": _bool,
    "bytes": lambda info, name: api().get_string_and_nul(info, name)[:-1],
}
_LISTS = ("list[float]", "list[int]", "list[str]")


def kind_of(type_: Any) -> str:
    """The name of a Python type that an attribute can be read as."""
    origin = get_origin(type_) or type_
    if isinstance(type_, type) and type_ in (float, int, str, bool, bytes):
        return str(type_.__name__)
    if origin is list and (kind := repr(type_).replace("typing.List", "list")) in _LISTS:
        return kind
    # Whoever names an ndarray has imported numpy. NDArray is an alias object in newer releases.
    origin = get_origin(getattr(origin, "__value__", None)) or origin
    if "numpy" in sys.modules and origin is sys.modules["numpy"].ndarray:
        return "numpy.ndarray"
    raise TypeError(f"an attribute is read as one of {', '.join(_READERS)}; got {type_!r}")


def exists(info: Info, name: str) -> bool:
    # The runtime reads anything that exists as a list, if an empty one. Where it does refuse, a
    # missing attribute and a mistyped one have one error code and differ only in their text.
    try:
        api().get_ints(info, name)
    except OrtError as error:
        return not str(error.message).startswith("No attribute")
    return True


def read(info: Info, name: str, kind: str) -> Any:
    """The value of an attribute that exists."""
    try:
        value = _READERS[kind](info, name)
    except OrtError as error:
        if "type don't match" not in str(error):
            raise
        actual = _actual_kind(info, name) or "an empty list, or a type that cannot be read"
    else:
        # Only a look at the other types shows whether an empty list is the truth.
        if kind not in _LISTS or value or not (found := _actual_kind(info, name)):
            return value
        actual = found
    raise TypeError(f"attribute {name!r} was read as {kind}, but the model has {actual}")


def _actual_kind(info: Info, name: str) -> str | None:
    for kind, reader in _READERS.items():
        try:
            value = reader(info, name)
        except (OrtError, RuntimeVersionError):
            continue
        except TypeError:
            return "a tensor that numpy cannot hold"
        if kind not in _LISTS or value:
            return kind
    return None
