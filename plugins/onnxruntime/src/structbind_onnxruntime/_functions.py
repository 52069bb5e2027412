"""The function form: inputs are positional parameters, and attributes keyword-only ones."""

from __future__ import annotations

import inspect
import sys
import types
import typing
from collections.abc import Callable
from typing import Any

from structbind_onnxruntime._attributes import kind_of
from structbind_onnxruntime._context import KernelContext
from structbind_onnxruntime._kernel_info import NO_DEFAULT, KernelInfo
from structbind_onnxruntime._signature import VARIADIC, Signature, fixed_count


class FunctionForm:
    """A function whose parameters have been checked against a signature."""

    def __init__(self, function: Callable[..., Any], signature: Signature) -> None:
        if not callable(function):
            raise TypeError(f"op decorates a class or a function; got {function!r}")
        self._function = function
        self._signature = signature
        parameters = _parameters_of(function)
        self._positional = [p for p in parameters if p.kind <= p.POSITIONAL_OR_KEYWORD]
        self._check_inputs(any(p.kind is p.VAR_POSITIONAL for p in parameters))
        self._attributes = [
            (p.name, self._type_of(p), NO_DEFAULT if p.default is p.empty else p.default)
            for p in parameters
            if p.kind is p.KEYWORD_ONLY
        ]

    def start(self, info: KernelInfo) -> Callable[[KernelContext], None]:
        """Read one node's attributes, and give its `compute`."""
        function, outputs = self._function, self._signature.outputs
        keywords = {name: info.attribute(name, *how) for name, *how in self._attributes}
        defaults = {
            i: p.default for i, p in enumerate(self._positional) if p.default is not p.empty
        }
        single = len(outputs) == 1 and outputs[0].characteristic != VARIADIC

        def compute(ctx: KernelContext) -> None:
            inputs = [
                defaults.get(index) if (array := ctx.input(index)) is None else array
                for index in range(ctx.input_count)
            ]
            result = function(*inputs, **keywords)
            bare = single and not isinstance(result, tuple)
            for index, value in enumerate([result] if bare else _several(result, ctx)):
                if value is not None:
                    ctx.set_output(index, value)

        return compute

    def _check_inputs(self, takes_any_number: bool) -> None:
        inputs = self._signature.inputs
        fixed = fixed_count(inputs)
        least = fixed + sum(port.at_least for port in inputs[fixed:])
        needed = sum(p.default is p.empty for p in self._positional)
        if fixed < len(inputs) and not takes_any_number:
            raise TypeError(f"{self._signature} has a variadic input, so its function needs *args")
        too_few = len(self._positional) < fixed and not takes_any_number
        # A parameter that no input reaches would keep its default, whatever the node says.
        unreached = len(self._positional) > fixed == len(inputs)
        if needed > least or too_few or unreached:
            raise TypeError(
                f"the count of inputs of {self._signature} is {least}, but its function has "
                f"{len(self._positional)} positional parameters; attributes go after a *"
            )

    def _type_of(self, parameter: inspect.Parameter) -> Any:
        """The annotation without `| None`, or else the type of the default."""
        hint = type(parameter.default)
        try:
            if parameter.annotation is not parameter.empty:
                # One at a time, since the inputs' annotations need not resolve at run time.
                holder = types.SimpleNamespace(__annotations__={"hint": parameter.annotation})
                scope = getattr(inspect.unwrap(self._function), "__globals__", {})
                hint = typing.get_type_hints(holder, scope)["hint"]
            elif parameter.default is parameter.empty:
                raise TypeError("it has neither an annotation nor a default")
            if typing.get_origin(hint) in (typing.Union, types.UnionType):
                choices = [choice for choice in typing.get_args(hint) if choice is not type(None)]
                hint = choices[0] if len(choices) == 1 else hint
            kind_of(hint)
        except (NameError, TypeError) as error:
            message = f"attribute {parameter.name!r} of {self._signature} needs a type: {error}"
            raise TypeError(message) from None
        return hint


def _parameters_of(function: Callable[..., Any]) -> list[inspect.Parameter]:
    if sys.version_info >= (3, 14):
        from annotationlib import Format

        signature = inspect.signature(function, annotation_format=Format.FORWARDREF)
    else:
        signature = inspect.signature(function)
    return list(signature.parameters.values())


def _several(result: object, ctx: KernelContext) -> tuple[Any, ...] | list[Any]:
    wanted = f"a tuple or list of {ctx.output_count} outputs must be returned"
    if not isinstance(result, tuple | list):
        raise TypeError(f"{wanted}; got {type(result).__name__}")
    if len(result) != ctx.output_count:
        raise ValueError(f"{wanted}; got {len(result)}")
    return result
