"""The function form: inputs are positional parameters, and attributes keyword-only ones."""

import functools
import inspect
import sys
import types
import typing
from collections.abc import Callable, Iterable
from typing import Any

from structbind_onnxruntime._declare.context import KernelContext
from structbind_onnxruntime._declare.signature import Signature, fixed_count
from structbind_onnxruntime._info.attributes import kind_of
from structbind_onnxruntime._info.kernel_info import NO_DEFAULT, KernelInfo


class FunctionForm:
    """A callable whose parameters have been checked against a signature."""

    def __init__(self, function: Callable[..., Any], signature: Signature) -> None:
        if not callable(function):
            raise TypeError(f"op decorates a class or a function; got {function!r}")
        check_inputs(function, signature, "its function")
        self._function = function
        self._signature = signature
        self._attributes = []
        bound = function.keywords if isinstance(function, functools.partial) else {}
        for p in keyword_parameters(function):
            try:
                default = NO_DEFAULT if p.default is p.empty else p.default
                self._attributes.append((p.name, self._type_of(p), default))
            except TypeError:
                # What a partial binds need not be an attribute: it may be a whole tokenizer.
                if p.name not in bound:
                    raise

    def start(self, info: KernelInfo) -> Callable[[KernelContext], None]:
        """Read one node's attributes, and give its `compute`."""
        function, single = self._function, self._signature.has_one_output
        keywords = {name: info.attribute(name, *how) for name, *how in self._attributes}
        function = functools.partial(function, **keywords) if keywords else function
        indices = range(max(info.input_count, fixed_count(self._signature.inputs)))
        defaults = {
            index: default
            for index, default in input_defaults(function).items()
            if index >= info.input_count or not info.input_name(index)
        }

        def compute(ctx: KernelContext) -> None:
            inputs: Iterable[Any] = map(ctx.input, indices)
            if defaults:
                inputs = [defaults.get(index, array) for index, array in enumerate(inputs)]
            result = function(*inputs)
            if isinstance(result, tuple) or not single:
                for index, value in enumerate(_several(result, ctx)):
                    if value is not None:
                        ctx.set_output(index, value)
            elif result is not None:
                ctx.set_output(0, result)

        return compute

    def _type_of(self, parameter: inspect.Parameter) -> Any:
        """The annotation without `| None`, or else the type of the default."""
        hint = type(parameter.default)
        try:
            if parameter.annotation is not parameter.empty:
                # One at a time, since the inputs' annotations need not resolve at run time.
                holder = types.SimpleNamespace(__annotations__={"hint": parameter.annotation})
                scope = getattr(python_function(self._function, unwrap=True), "__globals__", {})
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


def python_function(target: Any, *, unwrap: bool = False) -> types.FunctionType | None:
    """The Python function that calling `target` runs; None if there is none.

    With `unwrap`, it is the one inside any decorators.
    """
    while True:
        if isinstance(target, functools.partial):
            target = target.func
        elif isinstance(target, types.MethodType):
            target = target.__func__
        elif isinstance(target, types.FunctionType) and not unwrap:
            return target
        elif hasattr(target, "__wrapped__") and not isinstance(target, type):
            target = inspect.unwrap(target)
        elif isinstance(target, types.FunctionType):
            return target
        elif callable(target) and isinstance(type(target).__call__, types.FunctionType):
            target = type(target).__call__
        else:
            return None


def check_inputs(function: Callable[..., Any], signature: Signature, what: str) -> None:
    """Refuse a function whose positional parameters are not one for each input."""
    if python_function(function) is None:
        return
    parameters = _parameters_of(function)
    positional = [p for p in parameters if p.kind <= p.POSITIONAL_OR_KEYWORD]
    takes_any_number = any(p.kind is p.VAR_POSITIONAL for p in parameters)
    fixed = fixed_count(signature.inputs)
    least = fixed + sum(port.at_least for port in signature.inputs[fixed:])
    needed = sum(p.default is p.empty for p in positional)
    if fixed < len(signature.inputs) and not takes_any_number:
        raise TypeError(f"{signature} has a variadic input, so {what} needs *args")
    too_few = len(positional) < fixed and not takes_any_number
    # A parameter that no input reaches would keep its default, whatever the node says.
    unreached = len(positional) > fixed == len(signature.inputs)
    if needed > least or too_few or unreached:
        raise TypeError(
            f"the count of inputs of {signature} is {least}, but {what} has "
            f"{len(positional)} positional parameters; attributes go after a *"
        )


def keyword_parameters(function: Any) -> list[inspect.Parameter]:
    return [p for p in _parameters_of(function) if p.kind is p.KEYWORD_ONLY]


def input_defaults(function: Callable[..., Any]) -> dict[int, Any]:
    """The default of each positional parameter that has one, by its place."""
    return {
        index: p.default
        for index, p in enumerate(_parameters_of(function))
        if p.kind <= p.POSITIONAL_OR_KEYWORD and p.default is not p.empty
    }


def _parameters_of(function: Callable[..., Any]) -> list[inspect.Parameter]:
    # A built-in or a ufunc has no signature, or one whose keywords are not meant as attributes.
    if python_function(function) is None:
        return []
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
