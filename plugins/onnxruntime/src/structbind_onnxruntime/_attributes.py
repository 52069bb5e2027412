"""Reading a node's attributes, and telling a missing one from one of another type."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any, get_origin

import structbind as sb
from structbind_onnxruntime._declarations import Info
from structbind_onnxruntime._errors import OrtError, RuntimeVersionError
from structbind_onnxruntime._prototypes import Allocator, Floats, Int64s, Sizes, Strings, Value
from structbind_onnxruntime._runtime import Lease


def _float(lease: Lease, info: Info, name: str) -> Any:
    return lease.get(Floats, lease.api.KernelInfoGetAttribute_float, info, name)


def _int(lease: Lease, info: Info, name: str) -> Any:
    return lease.get(Int64s, lease.api.KernelInfoGetAttribute_int64, info, name)


def _bool(lease: Lease, info: Info, name: str) -> bool:
    value = _int(lease, info, name)
    if value not in (0, 1):
        raise ValueError(f"attribute {name!r} is read as bool, so it is 0 or 1; got {value}")
    return bool(value)


def _bytes(lease: Lease, info: Info, name: str) -> bytes:
    return lease.text(lease.api.KernelInfoGetAttribute_string, info, name)


def _str(lease: Lease, info: Info, name: str) -> str:
    return _bytes(lease, info, name).decode(errors="surrogateescape")


def _numbers(lease: Lease, function: Any, buffer: Any, info: Info, name: str) -> list[Any]:
    count = Sizes()
    lease.call(function, info, name, None, count)
    values = buffer(count[0])
    lease.call(function, info, name, values, count)
    return list(values)


def _floats(lease: Lease, info: Info, name: str) -> list[float]:
    return _numbers(lease, lease.api.KernelInfoGetAttributeArray_float, Floats, info, name)


def _ints(lease: Lease, info: Info, name: str) -> list[int]:
    return _numbers(lease, lease.api.KernelInfoGetAttributeArray_int64, Int64s, info, name)


def _allocator(lease: Lease) -> Any:
    return lease.get(sb.Pointer[Allocator], lease.api.GetAllocatorWithDefaultOptions)


def _strs(lease: Lease, info: Info, name: str) -> list[str]:
    api, allocator, out = lease.api, _allocator(lease), sb.Pointer[Strings]()
    api.need("KernelInfoGetAttributeArray_string", "an attribute that is a list of strings")
    count = lease.get(Sizes, api.KernelInfoGetAttributeArray_string, info, name, allocator, out)
    if not count:
        return []
    array = out[0].sized(count)
    strings = [string or "" for string in array]
    for memory in (*sb.Pointer[sb.VoidPtr].wrap(array), array):
        api.check(api.AllocatorFree(allocator, memory))
    return strings


def _tensor(lease: Lease, info: Info, name: str) -> Any:
    read = lease.api.KernelInfoGetAttribute_tensor
    value = lease.get(sb.Pointer[Value], read, info, name, _allocator(lease))
    try:
        from structbind_onnxruntime import _tensors

        return _tensors.copy(lease, value)
    finally:
        lease.api.ReleaseValue(value)


_READERS: dict[str, Callable[[Lease, Info, str], Any]] = {
    "float": _float,
    "int": _int,
    "str": _str,
    "list[float]": _floats,
    "list[int]": _ints,
    "list[str]": _strs,
    "numpy.ndarray": _tensor,
    "bool": _bool,
    "bytes": _bytes,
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


def exists(lease: Lease, info: Info, name: str) -> bool:
    # The runtime reads anything that exists as a list, if an empty one. Where it does refuse, a
    # missing attribute and a mistyped one have one error code and differ only in their text.
    try:
        lease.get(Sizes, lease.api.KernelInfoGetAttributeArray_int64, info, name, None)
    except OrtError as error:
        return not str(error).startswith("No attribute")
    return True


def read(lease: Lease, info: Info, name: str, kind: str) -> Any:
    """The value of an attribute that exists."""
    try:
        value = _READERS[kind](lease, info, name)
    except OrtError as error:
        if "type don't match" not in str(error):
            raise
        actual = _actual_kind(lease, info, name) or "an empty list, or a type that cannot be read"
    else:
        # Only a look at the other types shows whether an empty list is the truth.
        if kind not in _LISTS or value or not (found := _actual_kind(lease, info, name)):
            return value
        actual = found
    raise TypeError(f"attribute {name!r} was read as {kind}, but the model has {actual}")


def _actual_kind(lease: Lease, info: Info, name: str) -> str | None:
    for kind, reader in _READERS.items():
        try:
            value = reader(lease, info, name)
        except (OrtError, RuntimeVersionError):
            continue
        except TypeError:
            return "a tensor that numpy cannot hold"
        if kind not in _LISTS or value:
            return kind
    return None
