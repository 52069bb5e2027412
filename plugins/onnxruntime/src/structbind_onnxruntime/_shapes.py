"""Shape inference: answering the runtime from an operator's `shapes` function."""

from __future__ import annotations

import functools
import itertools
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from types import MappingProxyType
from typing import Any

import structbind as sb
from structbind_onnxruntime import _entry, _tensors
from structbind_onnxruntime._dimensions import call_with_shapes, checked_shapes
from structbind_onnxruntime._errors import OrtError
from structbind_onnxruntime._failures import report, runtime_failure
from structbind_onnxruntime._functions import input_defaults, keyword_parameters
from structbind_onnxruntime._kernels import operators_in
from structbind_onnxruntime._operators import Operator
from structbind_onnxruntime._overloads import Overloads
from structbind_onnxruntime._prototypes import (
    Attribute,
    InferContext,
    Int64s,
    Ints,
    ShapeInfo,
    Sizes,
    Strings,
    Value,
)
from structbind_onnxruntime._runtime import Api, Lease, current_api
from structbind_onnxruntime._signature import (
    OPTIONAL,
    REQUIRED,
    UNDEFINED,
    VARIADIC,
    Signature,
    fixed_count,
    port_at,
)
from structbind_onnxruntime._tensors import Shape

# OrtOpAttrType.
_INT, _INTS, _FLOAT, _FLOATS, _STRING, _STRINGS, _GRAPH, _TENSOR = range(1, 9)

# The runtime would store a dimension with neither size nor name as a real size of -1, and then fold
# that into the shapes of Reshape nodes. So each gets a name that nothing else has, not even in a
# model that an earlier process optimised and saved.
_unknown_numbers = itertools.count()
_PROCESS = os.urandom(4).hex()


_fewest_outputs: ContextVar[Mapping[tuple[str, str], int]] = ContextVar(
    "fewest_outputs", default=MappingProxyType({})
)


@contextmanager
def counting_on(fewest_outputs: Mapping[tuple[str, str], int]) -> Iterator[None]:
    """While a model loads, say how many outputs each operator's nodes have at least."""
    token = _fewest_outputs.set(fewest_outputs)
    try:
        yield
    finally:
        _fewest_outputs.reset(token)


def can_infer(api: Api, operators: list[Operator], overloads: Overloads) -> bool:
    """Whether to ask the runtime for shape inference."""
    # Before 1.24 it would crash on a node that omits an input by an empty name.
    has_optional = any(port.characteristic == OPTIONAL for port in overloads.variants[0].inputs)
    if has_optional and not api.is_at_least(24):
        return False
    return any(operators[choice.number].shapes for choice in overloads.choices)


def infer(anchor: _entry.Anchor, overloads: Overloads, context_address: int) -> None:
    """Set the shapes of one node's outputs. The runtime asks again whenever its graph changes."""
    try:
        _infer(operators_in(anchor), overloads, _Context(context_address))
    except BaseException as error:
        raise runtime_failure(report(overloads.variants[0], error).decode()) from None


def _infer(operators: list[Operator], overloads: Overloads, context: _Context) -> None:
    inputs = context.inputs()
    choices = overloads.matching([[code] if code else [] for code, _ in inputs])
    # The outputs' types cannot be seen here, so implementations that differ in them must agree.
    answers = [_answer(operators[choice.number], inputs, context) for choice in choices]
    if not answers or any(answer != answers[0] for answer in answers):
        return
    variant = overloads.variant_of(choices[0])
    for index, shape in enumerate(answers[0][: _certain_output_count(variant)]):
        if shape is not None:
            context.set_output(index, port_at(variant.outputs, index).code, shape)


def _certain_output_count(variant: Signature) -> int:
    """How many outputs the node has at least. The runtime would crash on a shape for any other."""
    required = sum(port.characteristic == REQUIRED for port in variant.outputs)
    return max(required, _fewest_outputs.get().get((variant.domain, variant.name), 0))


def _answer(
    operator: Operator, inputs: list[tuple[int, Shape | None]], context: _Context
) -> list[Shape | None]:
    if operator.shapes is None:
        return []
    signature = operator.signature
    inputs = inputs + [(UNDEFINED, None)] * (fixed_count(signature.inputs) - len(inputs))
    defaults = input_defaults(operator.shapes)
    shapes = [shape if code else defaults.get(i) for i, (code, shape) in enumerate(inputs)]
    function = functools.partial(operator.shapes, **_attributes(operator, context))
    result = checked_shapes(call_with_shapes(function, shapes), single=signature.has_one_output)
    is_variadic = signature.outputs[-1].characteristic == VARIADIC
    if result and not is_variadic and len(result) != len(signature.outputs):
        raise ValueError(f"shapes must give {len(signature.outputs)} shapes; got {len(result)}")
    return result


def _attributes(operator: Operator, context: _Context) -> dict[str, Any]:
    """The keywords for `shapes`. One with no default of its own has that of the operator."""
    assert operator.shapes is not None
    own = [] if isinstance(operator.target, type) else keyword_parameters(operator.target)
    defaults = {p.name: p.default for p in own if p.default is not p.empty}
    attributes = {}
    for parameter in keyword_parameters(operator.shapes):
        name = parameter.name
        if (value := context.attribute(name)) is not None:
            attributes[name] = value
        elif parameter.default is parameter.empty:
            if name not in defaults:
                raise KeyError(
                    f"the node has no attribute {name!r}, which shapes needs; "
                    "add it to the model, or give a default"
                )
            attributes[name] = defaults[name]
    return attributes


class _Context:
    """An `OrtShapeInferContext`. It does not outlive the callback."""

    def __init__(self, address: int) -> None:
        self._pointer = InferContext.from_address(address)
        self._api = current_api()
        self._lease = Lease(self._api)

    def inputs(self) -> list[tuple[int, Shape | None]]:
        """Each input's element type and shape. An omitted input's type is undefined."""
        api, lease = self._api, self._lease
        inputs = []
        for index in range(lease.get(Sizes, api.ShapeInferContext_GetInputCount, self._pointer)):
            read = api.ShapeInferContext_GetInputTypeShape
            info = lease.get(sb.Pointer[ShapeInfo], read, self._pointer, index)
            # Here a scalar and an unknown rank look the same, and neither has dimensions.
            shape = _tensors.symbolic_shape(lease, info)
            inputs.append((lease.get(Ints, api.GetTensorElementType, info), shape or None))
        return inputs

    def attribute(self, name: str) -> Any:
        """An attribute in the type that the model gives it; None if the node has none."""
        api, lease = self._api, self._lease
        try:
            find = api.ShapeInferContext_GetAttribute
            attribute = lease.get(sb.Pointer[Attribute], find, self._pointer, name)
        except OrtError:
            return None
        kind = lease.get(Ints, api.OpAttr_GetType, attribute)
        if kind == _TENSOR:
            value = lease.get(sb.Pointer[Value], api.OpAttr_GetTensorAttributeAsOrtValue, attribute)
            try:
                return _tensors.copy(lease, value)
            finally:
                api.ReleaseValue(value)
        if not _INT <= kind <= _STRINGS:
            raise TypeError(f"attribute {name!r} is no number, string, list of those, or tensor")
        content = self._content(attribute, kind)
        if kind in (_STRING, _STRINGS):
            text = content.decode(errors="surrogateescape")
            return text if kind == _STRING else text.split("\0")[:-1]
        numbers = memoryview(content).cast("q" if kind in (_INT, _INTS) else "f").tolist()
        return numbers[0] if kind in (_INT, _FLOAT) else numbers

    def set_output(self, index: int, code: int, shape: Shape) -> None:
        api, lease = self._api, self._lease
        sizes = [size if isinstance(size, int) else -1 for size in shape]
        names = ["" if isinstance(size, int) else size or _made_up_name() for size in shape]
        info = lease.get(sb.Pointer[ShapeInfo], api.CreateTensorTypeAndShapeInfo)
        try:
            lease.call(api.SetTensorElementType, info, code)
            lease.call(api.SetDimensions, info, Int64s(sizes), len(shape))
            lease.call(api.SetSymbolicDimensions, info, Strings(names), len(shape))
            lease.call(api.ShapeInferContext_SetOutputTypeShape, self._pointer, index, info)
        finally:
            api.ReleaseTensorTypeAndShapeInfo(info)

    def _content(self, attribute: Attribute, kind: int) -> bytearray:
        api, size = self._api, Sizes()
        # The call that asks for the size also fails, for lack of room.
        api.ReleaseStatus(api.ReadOpAttr(attribute, kind, None, 0, size))
        content = bytearray(size[0])
        if content:
            self._lease.call(api.ReadOpAttr, attribute, kind, content, len(content), size)
        return content


def _made_up_name() -> str:
    return f"unknown_{_PROCESS}_{next(_unknown_numbers)}"
