"""`sb.calls`: a def with no body becomes a call in Python's shape.

Its steps are derived at its first call, so its annotations may name classes that come later.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import update_wrapper
from types import FunctionType
from typing import Any, TypeVar

from structbind import _native
from structbind._declare.scope import MISSING, Scope
from structbind._errors import LayoutError

F = TypeVar("F", bound=Callable[..., Any])


def calls(function: Callable[..., Any] | str, /, **fixed: object) -> Callable[[F], F]:
    """Make a def a form of a declared function, or of a table's member by its name.

    The def's parameters have the declaration's names, and `fixed` gives others a value. What is
    left out comes from the contracts: counts from their buffers, and outputs become results.
    """
    if not isinstance(function, _native.Function | str):
        raise TypeError(
            f"calls takes a declared C function, or a member's name; got {type(function).__name__}"
        )

    def decorate(definition: F) -> F:
        if not isinstance(definition, FunctionType):
            raise TypeError(
                f"calls decorates a def, below any @staticmethod; got {type(definition).__name__}"
            )
        form: Any = _native.Form(Source(definition, function, fixed))
        update_wrapper(form, definition)
        typed: F = form
        return typed

    return decorate


class Source:
    """What a form is derived from. `owner` is the class that it is a method of, if that is known.

    A form in a function holds that function's frame until it is derived, so that quoted names in
    its annotations can mean local classes.
    """

    def __init__(
        self, definition: FunctionType, callee: _native.Function | str, fixed: dict[str, object]
    ) -> None:
        self.definition, self.callee, self.fixed = definition, callee, fixed
        self.owner: type | None = None
        self._scope = Scope() if "<locals>" in definition.__qualname__ else None
        if self._scope:
            self._scope.frames  # noqa: B018  They can only be found while they run.

    def __repr__(self) -> str:
        name = self.callee if isinstance(self.callee, str) else self.callee._codec.signature
        return f"<form {self.definition.__qualname__} of {name}>"

    def place(self, owner: type, name: str) -> None:
        self.owner = self.owner or owner

    def evaluate(self, text: str) -> Any:
        """The value of an annotation that is text."""
        try:
            return eval(text.strip(), self.definition.__globals__, self)  # type: ignore[arg-type]
        except Exception as error:
            raise LayoutError(f"cannot evaluate {text!r}: {error}") from error

    def __getitem__(self, name: str) -> object:
        """`eval` asks for each name here, and then looks in the module."""
        if self.owner and name == self.owner.__name__:
            return self.owner
        if self._scope and (found := self._scope.find(name)) is not MISSING:
            return found
        raise KeyError(name)

    def derive(self, receiver: object) -> tuple[Any, ...]:
        from structbind._calls.form_plan import plan_form

        try:
            plan = plan_form(self, receiver)
        except LayoutError as error:
            name = self.definition.__qualname__
            raise LayoutError(f"the form {name}(): {error}") from error.__cause__
        self._scope = None
        return plan

    def misfit(self, given: int, keywords: tuple[str, ...] | None) -> str:
        """What is wrong with a call that has these arguments."""
        import inspect

        try:
            inspect.signature(self.definition).bind(
                *[None] * given, **dict.fromkeys(keywords or ())
            )
        except TypeError as error:
            return f"{self.definition.__qualname__}(): {error}"
        return f"{self.definition.__qualname__}() got an argument twice"
