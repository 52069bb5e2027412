"""`KernelInfo`: what a custom operator can learn about its node."""

import re
from typing import TYPE_CHECKING, Any, Literal, Self, TypeVar, overload

import structbind as sb
from structbind_onnxruntime._c_api.declarations import FLOAT16
from structbind_onnxruntime._c_api.prototypes import Info, ShapeInfo, Value
from structbind_onnxruntime._c_api.runtime import api, checked_index, need
from structbind_onnxruntime._info import attributes
from structbind_onnxruntime._info.handles import Handle
from structbind_onnxruntime._info.ownership import BaseKernelInfo

if TYPE_CHECKING:
    import logging

    from structbind_onnxruntime._c_api.tensors import Array, DType, Shape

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
        kind = attributes.kind_of(type)
        info = self._open()
        self._live_handle().asked.add(name)
        if attributes.exists(info, name):
            return attributes.read(info, name, kind)
        if default is NO_DEFAULT:
            raise KeyError(
                f"node {self.node_name!r} has no attribute {name!r}; "
                "add it to the model, or give a default"
            )
        return default

    @property
    def node_name(self) -> str:
        """The node's name in the model, which may be empty."""
        return api().node_name(self._open())

    @property
    def operator_type(self) -> str:
        """The node's `op_type`. Needs onnxruntime 1.24."""
        return api().operator_type(self._open(24, "operator_type"))

    @property
    def operator_domain(self) -> str:
        """The node's domain. Needs onnxruntime 1.24."""
        return api().operator_domain(self._open(24, "operator_domain"))

    @property
    def operator_version(self) -> int:
        """The first opset version that has this operator. Needs onnxruntime 1.24."""
        return api().operator_version(self._open(24, "operator_version"))

    @property
    def input_count(self) -> int:
        """How many inputs the node lists, counting those that an empty name omits."""
        return api().input_count(self._open())

    @property
    def output_count(self) -> int:
        """How many outputs the node lists, counting those that an empty name omits."""
        return api().output_count(self._open())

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
        from structbind_onnxruntime._c_api import tensors

        info = self._open()
        if value := self._constant(info, index):
            return tensors.copy(value).astype(self.input_type(index), copy=False)
        if index in self._live_handle().constants:
            raise sb.ClosedError(
                f"input {index} is a constant that the runtime offers only while the session "
                "loads, as it does with one of an outer graph; read it in __init__"
            )
        return None

    @property
    def config_entries(self) -> dict[str, str]:
        """What `SessionOptions.add_session_config_entry` set. Needs onnxruntime 1.24."""
        keys, values = api().keys_and_values(api().config(self._open(24, "config_entries")))
        return dict(zip(keys or (), values or (), strict=True))

    @property
    def logger(self) -> "logging.Logger":
        """A new logger that writes to the session's log, for as long as the session lives."""
        from structbind_onnxruntime._info.logger import session_logger

        info = self._open()
        return session_logger(self._live_handle().session, api().logger(info), self.node_name)

    def copy(self) -> Self:
        """A new info that the caller owns. It can be closed at any time, even after its session."""
        info, original, duplicate = self._open(), self._live_handle(), type(self)()
        handle = Handle(api().copy_info(info), original.session)
        duplicate.p_ = handle.own()
        original.is_copied, handle.widened = True, original.widened
        constants = (i for i in range(self.input_count) if self._constant(info, i))
        handle.constants = original.constants.union(constants)
        return duplicate

    def _open(self, minor: int = 0, feature: str = "") -> Info:
        """The handle, which keeps its session alive. `feature` needs onnxruntime 1.`minor`."""
        handle = self._live_handle()
        need(minor, feature)
        return handle.lend(handle.session.hold())

    def _live_handle(self) -> Handle:
        handle = self._handle()
        if handle is None:
            if self.p_.is_null:
                raise sb.NullPointerError("this KernelInfo is empty: new, moved from or released")
            raise ValueError(
                "this KernelInfo holds an address of unknown origin; if that is a kernel info, "
                "adopt it with KernelInfo(info.release())"
            )
        return handle

    def _constant(self, info: Info, index: int) -> Value | None:
        found, value = api().constant(info, index) if self.input_name(index) else (False, None)
        return value if found else None

    def _name(self, side: Side, index: int) -> str:
        count = self.input_count if side == "Input" else self.output_count
        read = api().input_name if side == "Input" else api().output_name
        name = read(self._open(), checked_index(index, count, side.lower()))
        is_widened = (side, index) in self._live_handle().widened
        return WIDENED_PREFIX.sub("", name) if is_widened else name

    def _tensor(self, side: Side, index: int) -> ShapeInfo:
        read = api().input_type if side == "Input" else api().output_type
        if (tensor := api().as_tensor(read(self._open(), index))) is None:
            raise TypeError(f"{side.lower()} {index} of node {self.node_name!r} is no tensor")
        return tensor

    def _type(self, side: Side, index: int) -> "DType | None":
        from structbind_onnxruntime._c_api.tensors import dtype_of

        if not self._name(side, index):
            return None
        is_widened = (side, index) in self._live_handle().widened
        return dtype_of(FLOAT16 if is_widened else api().element_type(self._tensor(side, index)))

    def _shape(self, side: Side, index: int) -> "Shape | None":
        from structbind_onnxruntime._c_api.tensors import symbolic_shape

        if not self._name(side, index):
            return None
        if shape := symbolic_shape(tensor := self._tensor(side, index)):
            return shape
        need(24, "telling a scalar from a tensor of unknown rank")
        return () if api().TensorTypeAndShape_HasShape(tensor) else None
