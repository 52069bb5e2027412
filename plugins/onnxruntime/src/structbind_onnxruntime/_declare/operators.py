"""Declaring an operator: `op`, `optional` and `variadic`."""

from __future__ import annotations

import functools
import types
from collections.abc import Callable, Sequence
from enum import Enum
from typing import Any, Final, NamedTuple, TypeVar, cast

from structbind_onnxruntime._c_api.declarations import UNDEFINED
from structbind_onnxruntime._declare.context import KernelContext
from structbind_onnxruntime._declare.functions import FunctionForm, check_inputs, python_function
from structbind_onnxruntime._declare.signature import (
    ALL_OPSETS,
    LAST_OPSET,
    OPTIONAL,
    REQUIRED,
    VARIADIC,
    Port,
    Ports,
    Signature,
)
from structbind_onnxruntime._info.kernel_info import KernelInfo

Target = TypeVar("Target", bound=Callable[..., Any])
Compute = Callable[[KernelContext], object]

_DECLARED = "__structbind_operators__"


class _Wildcard(Enum):
    ANY = "ANY"


ANY: Final = _Wildcard.ANY
"""In `inputs`, a tensor of any dtype. In `outputs`, one with the dtype of the first input."""


class _Declared(functools.partial[Any]):
    """Stands in for a callable that cannot carry its declarations, such as a bound method."""


class Operator(NamedTuple):
    """One declaration, and the class or callable that implements it."""

    signature: Signature
    shapes: Callable[..., Any] | None
    copy: bool
    target: Any = None  # Left out of what a target carries, which would otherwise be a cycle.

    def is_same_as(self, other: Operator) -> bool:
        # Each look-up of a method makes a new object. Other targets may have any `__eq__`.
        same = self.target is other.target or (
            isinstance(self.target, types.MethodType) and self.target == other.target
        )
        return same and self.signature == other.signature

    def start(self, info: KernelInfo) -> Compute:
        """Make the implementation for one node."""
        if not isinstance(self.target, type):
            return FunctionForm(self.target, self.signature).start(info)
        target: Any = self.target
        instance = target() if target.__init__ is object.__init__ else target(info)
        compute: Compute = instance.compute
        return compute


def optional(dtype: Any) -> Port:
    """An input or output that a node may omit. It holds no memory."""
    return _port(dtype, OPTIONAL)


def variadic(dtype: Any, *, at_least: int = 1) -> Port:
    """A last input or output, for any number of tensors. With `ANY`, inputs may differ in dtype."""
    if not isinstance(at_least, int):
        raise TypeError(f"at_least is an int; got {at_least!r}")
    if not 0 <= at_least < 2**31:
        raise ValueError(f"at_least is from 0 to {2**31 - 1}; got {at_least}")
    return _port(dtype, VARIADIC)._replace(at_least=at_least)


def op(
    name: str,
    *,
    domain: str,
    inputs: Sequence[Any],
    outputs: Sequence[Any],
    shapes: Callable[..., Any] | None = None,
    versions: tuple[int, int | None] | None = None,
    copy: bool = True,
) -> Callable[[Target], Target]:
    """Declare a class or any callable as a custom operator; pass the result to `register`.

    `inputs` and `outputs` list numpy dtypes, `str`, `ANY`, `optional(...)` or `variadic(...)`. A
    class is made for each node as `cls(info)` and runs as `compute(ctx)`. A callable takes the
    inputs and returns the outputs; its keyword-only parameters are the node's attributes. Stack
    several declarations to serve several dtypes or opsets.

    `shapes` takes each input's shape, and attributes by keyword. It gives the output's shape, or a
    tuple of them. `versions` are the first and last opsets that are served; the last may be None.

    Tensors are copies that Python owns. With `copy=False` the numeric ones are views of the
    runtime's memory, which are valid until the call returns. What a callable returns is copied.
    """
    signature = Signature(
        "" if domain in ("", "ai.onnx") else _name("domain", domain),
        _name("name", name),
        _ports("inputs", inputs),
        _ports("outputs", outputs),
        _opsets(versions),
    )
    _check_outputs(signature)
    if shapes is not None:
        if not callable(shapes):
            raise TypeError(f"shapes is a function of the inputs' shapes; got {shapes!r}")
        check_inputs(shapes, signature, "its shapes function")
    if not isinstance(copy, bool):
        raise TypeError(f"copy is True or False; got {copy!r}")
    operator = Operator(signature, shapes, copy)

    def declare(target: Target) -> Target:
        _check_target(_as_registered(target), signature)
        others = [other for other in _declared(target) if other.signature != signature]
        return _marked(target, (*others, operator))

    return declare


def operators_of(target: object) -> list[Operator]:
    if not (declared := _declared(target)):
        raise TypeError(
            f"{target!r} is not an operator; decorate it with op(...), and register the result"
        )
    # A partial adds a little time to every call.
    target = target.func if isinstance(target, _Declared) else target
    for operator in declared:
        _check_target(target, operator.signature)
    return [operator._replace(target=target) for operator in declared]


def _declared(target: object) -> tuple[Operator, ...]:
    # Not getattr: a subclass of an operator is no operator until it is declared as one.
    declared: tuple[Operator, ...] = getattr(target, "__dict__", {}).get(_DECLARED, ())
    return declared


def _marked(target: Target, declared: tuple[Operator, ...]) -> Target:
    # numpy's ufuncs take attributes, but the whole program shares them.
    if isinstance(target, type | functools.partial) or python_function(target):
        try:
            setattr(target, _DECLARED, declared)
        except (AttributeError, TypeError):
            pass
        else:
            return target
    stand_in = _Declared(target)
    setattr(stand_in, _DECLARED, declared)
    return cast(Target, stand_in)


def _as_registered(target: Any) -> Any:
    """A method that is declared in its class's body is registered later, bound to an object."""
    if isinstance(target, types.FunctionType):
        code, scope = target.__code__, target.__qualname__.rpartition(".")[0]
        in_class = scope and not scope.endswith("<locals>")
        if in_class and code.co_argcount and code.co_varnames[0] in ("self", "cls"):
            return types.MethodType(target, object())
    return target


def _check_target(target: Any, signature: Signature) -> None:
    if not isinstance(target, type):
        FunctionForm(target, signature)
    elif not callable(getattr(target, "compute", None)):
        raise TypeError(f"{target.__name__} needs a method compute(self, ctx)")


def _check_outputs(signature: Signature) -> None:
    if not signature.outputs:
        raise ValueError(f"{signature} needs at least one output")
    first = signature.inputs[0] if signature.inputs else None
    has_first = first is not None and first.characteristic != OPTIONAL and first.at_least > 0
    if not has_first and any(port.code == UNDEFINED for port in signature.outputs):
        raise ValueError(
            f"an ANY output has the dtype of the first input, so {signature} needs a first input "
            "that no node can omit"
        )


def _opsets(versions: tuple[int, int | None] | None) -> range:
    match versions:
        case None:
            return ALL_OPSETS
        case (int(first), int() | None as last):
            end = LAST_OPSET if last is None else min(last, LAST_OPSET)
            if not 1 <= first <= end:
                raise ValueError(
                    f"versions go from a first opset of 1 to {LAST_OPSET} to a last one that is "
                    f"no lower; got {versions!r}"
                )
            return range(first, end + 1)
    raise TypeError(f"versions is (first, last), where last may be None; got {versions!r}")


def _name(what: str, text: str) -> str:
    if not isinstance(text, str):
        raise TypeError(f"an operator's {what} is a str; got {text!r}")
    if not text or not text.isprintable():
        raise ValueError(f"an operator's {what} is printable text, not empty; got {text!r}")
    return text


def _port(dtype: Any, characteristic: int) -> Port:
    from structbind_onnxruntime._c_api.tensors import code_of

    if isinstance(dtype, Port):
        raise TypeError("optional and variadic take a dtype, not each other")
    return Port(UNDEFINED if dtype is ANY else code_of(dtype), characteristic)


def _ports(what: str, items: Sequence[Any]) -> Ports:
    if isinstance(items, str | Port) or not isinstance(items, Sequence):
        raise TypeError(f"{what} is a list of dtypes, such as [numpy.float32]; got {items!r}")
    ports = tuple(item if isinstance(item, Port) else _port(item, REQUIRED) for item in items)
    if any(port.characteristic == VARIADIC for port in ports[:-1]):
        raise ValueError(f"only the last of the {what} can be variadic")
    return ports
