"""A form's callbacks: their tokens, and what their callables are given."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, cast

from structbind import _native
from structbind._calls.form_steps import CALLABLE, GIVEN, TOKEN, Step, count_names, steps_of
from structbind._calls.function_codec import FunctionCodec
from structbind._calls.shapes import Wish
from structbind._errors import LayoutError


def take_callables(steps: list[Step], wish_of: Callable[[str], Wish]) -> None:
    """Let each function parameter take any callable. `wish_of` gives a parameter's annotation."""
    left_out = [step for step in steps if step.kind is None and step.is_plain_void]
    notices = {step.contracts.until for step in steps}
    for step in steps:
        is_supplied = step.name in notices and step.value == (None,)
        if step.kind != GIVEN or step.codec.kind != "function" or is_supplied:
            continue
        after = [each for each in left_out if each.index > step.index]
        token = next(iter(after or reversed(left_out)), None)
        if token and token.kind is None:
            token.kind, token.source = TOKEN, step.index
        wish = wish_of(step.name)
        try:
            cast(FunctionCodec, step.codec).check_callback()
        except LayoutError as error:
            # A C function can still stand for this type, unless the form promises to take more.
            if wish.is_callable:
                raise LayoutError(f"{step.name} cannot take a callable: {error}") from None
        else:
            step.kind, step.detail = CALLABLE, _shapes(step, wish, token is not None)


def _shapes(callback: Step, wish: Wish, has_token: bool) -> tuple[_native.Shape | None, ...]:
    """The shape of each of a callback's arguments, or None if its callable is not given that."""
    declared = cast(FunctionCodec, callback.codec).signature.declared
    arguments, wishes = steps_of(declared), wish.parameters()
    hidden: set[str] = set()
    if has_token:
        voids = [each for each in arguments if each.is_plain_void and not each.contracts.constant]
        hidden.update(each.name for each in voids[-1:])
    if has_token or (wishes is not None and len(wishes) != len(arguments)):
        hidden |= count_names(declared)
    shown = [each for each in arguments if each.name not in hidden]
    if wishes is None:
        wishes = [wish.of(Any)] * len(shown)
    if len(wishes) != len(shown):
        types = ", ".join(str(each.codec) for each in shown) or "nothing"
        raise LayoutError(
            f"{callback.name} is given {types}, and its annotation has {len(wishes)} parameters"
        )
    shapes = {}
    for position, (argument, wanted) in enumerate(zip(shown, wishes, strict=True), 1):
        label = f"argument {position} of the callable {callback.name}"
        has_length = argument.contracts.length is not None
        shapes[argument.name] = wanted.shape(argument.codec, has_length, label)
    return tuple(shapes.get(each.name) for each in arguments)
