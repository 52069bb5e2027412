"""The Python that runs around a form of `api` which has a `guard` or an `again` note."""

from __future__ import annotations

from collections.abc import Callable
from functools import wraps
from typing import Any, ParamSpec, TypeVar, TypeVarTuple, overload

from structbind._errors import Error

P = ParamSpec("P")
T = TypeVar("T")
U = TypeVar("U")
Rest = TypeVarTuple("Rest")

_MOST_ATTEMPTS = 100


def guarded(guard: Callable[..., object]) -> Callable[[Callable[P, T]], Callable[P, T]]:
    """`guard` gets the form's arguments first, all by position, and raises to refuse them."""

    def decorate(form: Callable[P, T]) -> Callable[P, T]:
        import inspect

        signature = inspect.signature(form)

        @wraps(form)
        def call(*arguments: P.args, **keywords: P.kwargs) -> T:
            bound = signature.bind(*arguments, **keywords)
            bound.apply_defaults()
            guard(*bound.args)
            return form(*arguments, **keywords)

        return call

    return decorate


def repeated_while(status: int) -> Callable[[Callable[P, T]], Callable[P, T]]:
    """The form is called again for as long as it gives this status."""

    def decorate(form: Callable[P, T]) -> Callable[P, T]:
        @wraps(form)
        def call(*arguments: P.args, **keywords: P.kwargs) -> T:
            for _ in range(_MOST_ATTEMPTS):
                given = form(*arguments, **keywords)
                if (given[0] if isinstance(given, tuple) else given) != status:
                    return given
            raise Error(
                f"{form.__qualname__}() gave the status {status}, which asks for another call, "
                f"{_MOST_ATTEMPTS} times in a row"
            )

        return call

    return decorate


@overload
def without_status(form: Callable[P, tuple[Any, T]]) -> Callable[P, T]: ...
@overload
def without_status(
    form: Callable[P, tuple[Any, T, U, *Rest]],
) -> Callable[P, tuple[T, U, *Rest]]: ...
def without_status(form: Callable[..., tuple[Any, ...]]) -> Callable[..., object]:
    @wraps(form)
    def call(*arguments: object, **keywords: object) -> object:
        given = form(*arguments, **keywords)
        return given[1] if len(given) == 2 else given[1:]

    return call
