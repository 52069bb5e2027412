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
    hookwrapper: bool = False,
    tryfirst: bool = False,
    trylast: bool = False,
) -> Callable[[F], F]: ...
def hookimpl(function: Any = None, /, **options: Any) -> Any:
    """Mark `structbind_types`, `structbind_probe` or `structbind_headers` as a plugin's hook.

    The options are those of pluggy's `HookimplMarker`. On `structbind_types`, `tryfirst` and
    `trylast` decide which plugin gives a name that several have. Each plugin is called on its own,
    so a wrapper sees only the same plugin's hooks.
    """
    import pluggy

    return pluggy.HookimplMarker(PROJECT)(function, **options)
