"""`@hookimpl`, which imports pluggy only when a plugin uses it."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar, overload

PROJECT = "structbind"

F = TypeVar("F", bound=Callable[..., object])


@overload
def hookimpl(function: F, /) -> F: ...
@overload
def hookimpl(
    *,
    specname: str | None = None,
    optionalhook: bool = False,
    wrapper: bool = False,
    tryfirst: bool = False,
    trylast: bool = False,
) -> Callable[[F], F]: ...
def hookimpl(
    function: Any = None,
    /,
    *,
    specname: str | None = None,
    optionalhook: bool = False,
    wrapper: bool = False,
    tryfirst: bool = False,
    trylast: bool = False,
) -> Any:
    """Mark a plugin's hook: `structbind_types`, `_probe`, `_headers` or `_notes`.

    The options are those of pluggy's `HookimplMarker`. On `structbind_types`, `tryfirst` and
    `trylast` decide which plugin gives a name that several have. Each plugin is called on its own,
    so a wrapper sees only the same plugin's hooks.
    """
    import pluggy

    return pluggy.HookimplMarker(PROJECT)(
        function,
        specname=specname,
        optionalhook=optionalhook,
        wrapper=wrapper,
        tryfirst=tryfirst,
        trylast=trylast,
    )
