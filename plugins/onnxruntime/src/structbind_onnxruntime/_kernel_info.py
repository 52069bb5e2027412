"""`KernelInfo`: what a custom operator can learn about its node."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, Literal, Self, TypeVar, overload

import structbind as sb
from structbind_onnxruntime import _attributes
from structbind_onnxruntime._declarations import Info
from structbind_onnxruntime._handles import Handle
from structbind_onnxruntime._ownership import BaseKernelInfo
from structbind_onnxruntime._prototypes import (
    Ints,
    Logger,
    Pairs,
    ShapeInfo,
    Sizes,
    Strings,
    TypeInfo,
    Value,
)
from structbind_onnxruntime._runtime import Lease, checked_index
from structbind_onnxruntime._signature import FLOAT16

if TYPE_CHECKING:
    import logging

    from structbind_onnxruntime._tensors import Array, DType, Shape

T = TypeVar("T")
D = TypeVar("D")
Side = Literal["Input", "Output"]

NO_DEFAULT: Any = object()
# The runtime puts one of these before the name of a float16 value to name its float32 copy.
WIDENED_PREFIX = re.compile("^(InsertedPrecisionFreeCast|FusedBack)_")


class KernelInfo(BaseKernelInfo):
    """A BaseKernelInfo that can be read. Whatever it gives is a copy that Python owns.

    The info that an operator's `__init__` gets is borrowed, and ends when that call returns.
    Its `copy()` can be read for as long as the `InferenceSession` lives.
    """

    if TYPE_CHECKING:
        # Without this, type checkers would make up a constructor that takes the field.
        def __init__(self, source: BaseKernelInfo | Info | None = None) -> None: ...

    @overload
    def attribute(self, name: str, type: type[T]) -> T: ...
    @overload
    def attribute(self, name: str, type: type[T], default: D) -> T | D: ...
    def attribute(self, name: str, type: Any, default: Any = NO_DEFAULT) -> Any:
        """An attribute as float, int, bool, str, bytes, numpy.ndarray, or list[float | int | str].

        A missing attribute gives `default`, or raises KeyError. Another type raises TypeError.
        """
        if not isinstance(name, str):
            raise TypeError(f"an attribute's name is a str; got {name!r}")
        kind = _attributes.kind_of(type)
        lease, info = self._open()
        if _attributes.exists(lease, info, name):
            return _attributes.read(lease, info, name, kind)
        if default is NO_DEFAULT:
            raise KeyError(
                f"node {self.node_name!r} has no attribute {name!r}; "
                "add it to the model, or give a default"
            )
        return default

    @property
    def node_name(self) -> str:
        """The node's name in the model, which may be empty."""
        return self._text("KernelInfo_GetNodeName", "node_name")

    @property
    def operator_type(self) -> str:
        """The node's `op_type`. Needs onnxruntime 1.24."""
        return self._text("KernelInfo_GetOperatorType", "operator_type")

    @property
    def operator_domain(self) -> str:
        """The node's domain. Needs onnxruntime 1.24."""
        return self._text("KernelInfo_GetOperatorDomain", "operator_domain")

    @property
    def operator_version(self) -> int:
        """The first opset version that has this operator. Needs onnxruntime 1.24."""
        lease, info = self._open()
        lease.api.need("KernelInfo_GetOperatorSinceVersion", "operator_version")
        return int(lease.get(Ints, lease.api.KernelInfo_GetOperatorSinceVersion, info))

    @property
    def input_count(self) -> int:
        """How many inputs the node lists, counting those that an empty name omits."""
        return self._count("Input")

    @property
    def output_count(self) -> int:
        """How many outputs the node lists, counting those that an empty name omits."""
        return self._count("Output")

    def input_name(self, index: int) -> str:
        """The name of an input; empty if it is omitted."""
        return self._name("Input", index)

    def output_name(self, index: int) -> str:
        """The name of an output; empty if it is omitted."""
        return self._name("Output", index)

    def input_type(self, index: int) -> "DType | None":
        """The dtype of an input, `object` for strings; None if it is omitted."""
        return self._type("Input", index)

    def output_type(self, index: int) -> "DType | None":
        """The dtype of an output, `object` for strings; None if it is omitted."""
        return self._type("Output", index)

    def input_shape(self, index: int) -> "Shape | None":
        """The model's shape of an input; None if it is omitted or its rank is unknown.

        A dimension is a size, a symbol's name, or None.
        """
        return self._shape("Input", index)

    def output_shape(self, index: int) -> "Shape | None":
        """The model's shape of an output, in the form that `input_shape` has."""
        return self._shape("Output", index)

    def constant_input(self, index: int) -> "Array | None":
        """A copy of an input that is a constant initializer; None for any other input.

        Read it in `__init__`: the runtime may let go of a constant once the session has loaded.
        """
        from structbind_onnxruntime import _tensors

        if (value := self._constant(index)) is not None:
            lease, _ = self._open()
            return _tensors.copy(lease, value).astype(self.input_type(index), copy=False)
        if index in self._live_handle().constants:
            raise sb.ClosedError(
                f"input {index} is a constant that the runtime offers only while the session "
                "loads, as it does with one of an outer graph; read it in __init__"
            )
        return None

    @property
    def config_entries(self) -> dict[str, str]:
        """What `SessionOptions.add_session_config_entry` set. Needs onnxruntime 1.24."""
        lease, info = self._open()
        lease.api.need("KernelInfo_GetConfigEntries", "config_entries")
        pairs = lease.get(sb.Pointer[Pairs], lease.api.KernelInfo_GetConfigEntries, info)
        try:
            keys, values, count = sb.Pointer[Strings](), sb.Pointer[Strings](), Sizes()
            lease.api.GetKeyValuePairs(pairs, keys, values, count)
            return {
                keys[0].sized(count[0])[i] or "": values[0].sized(count[0])[i] or ""
                for i in range(count[0])
            }
        finally:
            lease.api.ReleaseKeyValuePairs(pairs)

    @property
    def logger(self) -> "logging.Logger":
        """A new logger that writes to the session's log, for as long as the session lives."""
        from structbind_onnxruntime._logger import session_logger

        lease, info = self._open()
        target = lease.get(sb.Pointer[Logger], lease.api.KernelInfo_GetLogger, info)
        return session_logger(lease, target, self.node_name)

    def copy(self) -> Self:
        """A new info that the caller owns. It can be closed at any time, even after its session."""
        lease, info = self._open()
        duplicate = type(self)()
        pointer = lease.get(sb.Pointer[Info], lease.api.CopyKernelInfo, info)
        handle = Handle(pointer, lease)
        duplicate.p_ = handle.own()
        original = self._live_handle()
        handle.widened = original.widened
        constants = (i for i in range(self.input_count) if self._constant(i) is not None)
        handle.constants = original.constants.union(constants)
        return duplicate

    def _open(self) -> tuple[Lease, Info]:
        handle = self._live_handle()
        return handle.session, handle.pointer

    def _live_handle(self) -> Handle:
        handle = self._handle()
        if handle is None:
            if self.p_.is_null:
                raise sb.NullPointerError("this KernelInfo is empty: new, moved from or released")
            raise ValueError(
                "this KernelInfo holds an address of unknown origin; if that is a kernel info, "
                "adopt it with KernelInfo(info.release())"
            )
        handle.session.check()
        return handle

    def _constant(self, index: int) -> Value | None:
        if not self.input_name(index):
            return None
        lease, info = self._open()
        is_constant, read = Ints(), lease.api.KernelInfoGetConstantInput_tensor
        value: Value = lease.get(sb.Pointer[Value], read, info, index, is_constant)
        return value if is_constant[0] else None

    def _is_widened(self, side: Side, index: int) -> bool:
        return (side, index) in self._live_handle().widened

    def _text(self, function: str, feature: str, *arguments: int) -> str:
        lease, info = self._open()
        lease.api.need(function, feature)
        text = lease.text(getattr(lease.api, function), info, *arguments)
        return text.decode(errors="surrogateescape")

    def _count(self, side: Side) -> int:
        lease, info = self._open()
        return int(lease.get(Sizes, getattr(lease.api, f"KernelInfo_Get{side}Count"), info))

    def _name(self, side: Side, index: int) -> str:
        index = checked_index(index, self._count(side), side.lower())
        name = self._text(f"KernelInfo_Get{side}Name", "a name", index)
        return WIDENED_PREFIX.sub("", name) if self._is_widened(side, index) else name

    @contextmanager
    def _tensor_info(self, side: Side, index: int) -> Iterator[tuple[Lease, ShapeInfo]]:
        lease, info = self._open()
        read = getattr(lease.api, f"KernelInfo_Get{side}TypeInfo")
        type_info = lease.get(sb.Pointer[TypeInfo], read, info, index)
        try:
            tensor = lease.get(sb.Pointer[ShapeInfo], lease.api.CastTypeInfoToTensorInfo, type_info)
            if not tensor:
                raise TypeError(f"{side.lower()} {index} of node {self.node_name!r} is no tensor")
            yield lease, tensor
        finally:
            lease.api.ReleaseTypeInfo(type_info)

    def _type(self, side: Side, index: int) -> "DType | None":
        from structbind_onnxruntime import _tensors

        if not self._name(side, index):
            return None
        if self._is_widened(side, index):
            return _tensors.dtype_of(FLOAT16)
        with self._tensor_info(side, index) as (lease, tensor):
            return _tensors.dtype_of(lease.get(Ints, lease.api.GetTensorElementType, tensor))

    def _shape(self, side: Side, index: int) -> "Shape | None":
        from structbind_onnxruntime import _tensors

        if not self._name(side, index):
            return None
        with self._tensor_info(side, index) as (lease, tensor):
            if shape := _tensors.symbolic_shape(lease, tensor):
                return shape
            feature = "telling a scalar from a tensor of unknown rank"
            lease.api.need("TensorTypeAndShape_HasShape", feature)
            return () if lease.api.TensorTypeAndShape_HasShape(tensor) else None
