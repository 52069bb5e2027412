"""Shape inference: answering the runtime from an operator's `shapes` function."""

from __future__ import annotations

import functools
import itertools
import os
from contextlib import suppress
from typing import Any

import structbind as sb
from structbind_onnxruntime import _entry
from structbind_onnxruntime._c_api import tensors
from structbind_onnxruntime._c_api.declarations import UNDEFINED
from structbind_onnxruntime._c_api.prototypes import InferContext
from structbind_onnxruntime._c_api.runtime import api, is_at_least
from structbind_onnxruntime._c_api.tensors import Shape
from structbind_onnxruntime._declare.functions import input_defaults, keyword_parameters
from structbind_onnxruntime._declare.operators import Operator
from structbind_onnxruntime._declare.overloads import Overloads
from structbind_onnxruntime._declare.signature import (
    OPTIONAL,
    REQUIRED,
    VARIADIC,
    fixed_count,
    port_at,
)
from structbind_onnxruntime._errors import OrtError
from structbind_onnxruntime._run.dimensions import call_with_shapes, checked_shapes
from structbind_onnxruntime._run.failures import report, runtime_failure
from structbind_onnxruntime._run.kernels import current_load, operators_in
from structbind_onnxruntime._run.models import Model

# OrtOpAttrType.
_INT, _INTS, _FLOAT, _FLOATS, _STRING, _STRINGS, _GRAPH, _TENSOR = range(1, 9)

# The runtime would store a dimension with neither size nor name as a real size of -1, and then fold
# that into the shapes of Reshape nodes. So each gets a name that nothing else has, not even in a
# model that an earlier process optimised and saved.
_made_up_names = map(f"unknown_{os.urandom(4).hex()}_{{}}".format, itertools.count())


def can_infer(operators: list[Operator], overloads: Overloads) -> bool:
    """Whether to ask the runtime for shape inference."""
    # Before 1.24 it would crash on a node that omits an input by an empty name.
    has_optional = any(port.characteristic == OPTIONAL for port in overloads.variants[0].inputs)
    if has_optional and not is_at_least(24):
        return False
    return any(operators[choice.number].shapes for choice in overloads.choices)


def infer(anchor: _entry.Anchor, overloads: Overloads, context_address: int) -> None:
    """Set the shapes of one node's outputs. The runtime asks again whenever its graph changes."""
    # Any other load has nobody to raise an exception to. It fails when its kernels are made.
    if (load := current_load.get()) is None or load.anchor is not anchor:
        return
    try:
        _infer(
            operators_in(anchor), overloads, load.model, InferContext.from_address(context_address)
        )
    except BaseException as error:
        raise runtime_failure(report(overloads.variants[0], error).decode()) from None


def _infer(
    operators: list[Operator], overloads: Overloads, model: Model, context: InferContext
) -> None:
    count = api().inferred_input_count(context)
    # An omitted input's type is undefined. A scalar and an unknown rank both have no dimensions.
    inputs = [
        (api().element_type(tensor), tensors.symbolic_shape(tensor) or None)
        for tensor in (api().inferred_input(context, index) for index in range(count))
    ]
    choices = overloads.matching([[code] if code else [] for code, _ in inputs])
    # The outputs' types cannot be seen here, so implementations that differ in them must agree.
    answers = [_answer(operators[choice.number], inputs, context) for choice in choices]
    if not answers or any(answer != answers[0] for answer in answers):
        return
    variant = overloads.variant_of(choices[0])
    # The runtime would crash on a shape for an output that the node does not list.
    required = sum(port.characteristic == REQUIRED for port in variant.outputs)
    listed = max(required, model.fewest_outputs.get((variant.domain, variant.name), 0))
    for index, shape in enumerate(answers[0][:listed]):
        if shape is not None:
            _set_output(context, index, port_at(variant.outputs, index).code, shape)


def _answer(
    operator: Operator, inputs: list[tuple[int, Shape | None]], context: InferContext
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


def _attributes(operator: Operator, context: InferContext) -> dict[str, Any]:
    """The keywords for `shapes`. One with no default of its own has that of the operator."""
    assert operator.shapes is not None
    own = [] if isinstance(operator.target, type) else keyword_parameters(operator.target)
    defaults = {p.name: p.default for p in own if p.default is not p.empty}
    attributes = {}
    for parameter in keyword_parameters(operator.shapes):
        name = parameter.name
        if (value := _attribute(context, name)) is not None:
            attributes[name] = value
        elif parameter.default is parameter.empty:
            if name not in defaults:
                raise KeyError(
                    f"the node has no attribute {name!r}, which shapes needs; "
                    "add it to the model, or give a default"
                )
            attributes[name] = defaults[name]
    return attributes


def _attribute(context: InferContext, name: str) -> Any:
    """An attribute in the type that the model gives it; None if the node has none."""
    try:
        attribute = api().find_attribute(context, name)
    except OrtError:
        return None
    if (kind := api().attribute_type(attribute)) == _TENSOR:
        return tensors.copy(api().attribute_tensor(attribute))
    if not _INT <= kind <= _STRINGS:
        raise TypeError(f"attribute {name!r} is no number, string, list of those, or tensor")
    # The call that asks for the size also fails, for lack of room, so no form can make it.
    size = sb.Pointer[sb.size_t]()
    with suppress(OrtError):
        api().ReadOpAttr(attribute, kind, None, 0, size)
    if content := bytearray(size[0]):
        api().ReadOpAttr(attribute, kind, content, len(content), size)
    if kind in (_STRING, _STRINGS):
        text = content.decode(errors="surrogateescape")
        return text if kind == _STRING else text.split("\0")[:-1]
    numbers = memoryview(content).cast("q" if kind in (_INT, _INTS) else "f").tolist()
    return numbers[0] if kind in (_INT, _FLOAT) else numbers


def _set_output(context: InferContext, index: int, code: int, shape: Shape) -> None:
    sizes = [size if isinstance(size, int) else -1 for size in shape]
    names = ["" if isinstance(size, int) else size or next(_made_up_names) for size in shape]
    tensor = api().new_shape_info()
    api().SetTensorElementType(tensor, code)
    api().SetDimensions(tensor, sb.Pointer[sb.int64](sizes), len(shape))
    api().SetSymbolicDimensions(tensor, sb.Pointer[sb.CString](names), len(shape))
    api().ShapeInferContext_SetOutputTypeShape(context, index, tensor)
