"""Declaring an operator: `op`, `optional` and `variadic`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

from structbind_onnxruntime._context import KernelContext
from structbind_onnxruntime._functions import FunctionForm
from structbind_onnxruntime._kernel_info import KernelInfo
from structbind_onnxruntime._signature import OPTIONAL, REQUIRED, VARIADIC, Port, Signature

Target = TypeVar("Target", bound=Callable[..., Any])
Compute = Callable[[KernelContext], object]

_DECLARED = "__structbind_operators__"


class Operator(NamedTuple):
    """A signature, and the class or function that implements it."""

    signature: Signature
    target: Any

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
    """A last input or output, for any number of tensors of one dtype. It holds no memory."""
    if not isinstance(at_least, int):
        raise TypeError(f"at_least is an int; got {at_least!r}")
    if not 0 <= at_least < 2**31:
        raise ValueError(f"at_least is from 0 to {2**31 - 1}; got {at_least}")
    return _port(dtype, VARIADIC)._replace(at_least=at_least)


def op(
    name: str, *, domain: str, inputs: Sequence[Any], outputs: Sequence[Any]
) -> Callable[[Target], Target]:
    """Declare a class or a function as a custom operator, for `register`. It is returned as is.

    `inputs` and `outputs` list numpy dtypes, `str`, `optional(...)` or `variadic(...)`. A class
    is made for each node as `cls(info)` and runs as `compute(ctx)`. A function takes the inputs
    and returns the outputs; its keyword-only parameters are the node's attributes. Stack several
    declarations to serve several dtypes.

    The runtime owns the numeric inputs, which are valid until the call returns. What a function
    returns is copied.
    """
    signature = Signature(
        _name("domain", domain),
        _name("name", name),
        _ports("inputs", inputs),
        _ports("outputs", outputs),
    )
    if domain == "ai.onnx":
        raise ValueError("'ai.onnx' is the domain of the built-in operators; choose another")
    if not signature.outputs:
        raise ValueError(f"{signature} needs at least one output")

    def declare(target: Target) -> Target:
        if not isinstance(target, type):
            FunctionForm(target, signature)
        elif not callable(getattr(target, "compute", None)):
            raise TypeError(f"{target.__name__} needs a method compute(self, ctx)")
        try:
            setattr(target, _DECLARED, tuple(dict.fromkeys((*_declared(target), signature))))
        except (AttributeError, TypeError):
            raise TypeError(f"op cannot mark {target!r}; call it from a def of your own") from None
        return target

    return declare


def operators_of(target: object) -> list[Operator]:
    if not (signatures := _declared(target)):
        raise TypeError(f"{target!r} is not an operator; decorate it with op(...)")
    return [Operator(signature, target) for signature in signatures]


def _declared(target: object) -> tuple[Signature, ...]:
    # Not getattr: a subclass of an operator is no operator until it is declared as one.
    declared: tuple[Signature, ...] = getattr(target, "__dict__", {}).get(_DECLARED, ())
    return declared


def _name(what: str, text: str) -> str:
    if not isinstance(text, str):
        raise TypeError(f"an operator's {what} is a str; got {text!r}")
    if not text or not text.isprintable():
        raise ValueError(f"an operator's {what} is printable text, not empty; got {text!r}")
    return text


def _port(dtype: Any, characteristic: int) -> Port:
    from structbind_onnxruntime._tensors import code_of

    if isinstance(dtype, Port):
        raise TypeError("optional and variadic take a dtype, not each other")
    return Port(code_of(dtype), characteristic)


def _ports(what: str, items: Sequence[Any]) -> tuple[Port, ...]:
    if isinstance(items, str | Port) or not isinstance(items, Sequence):
        raise TypeError(f"{what} is a list of dtypes, such as [numpy.float32]; got {items!r}")
    ports = tuple(item if isinstance(item, Port) else _port(item, REQUIRED) for item in items)
    if any(port.characteristic == VARIADIC for port in ports[:-1]):
        raise ValueError(f"only the last of the {what} can be variadic")
    return ports
