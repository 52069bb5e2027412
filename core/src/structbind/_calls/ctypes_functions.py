"""`as_ctypes`: a C function in the form that numba and scipy call without Python."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from structbind._calls.function import Function
from structbind._errors import NullPointerError
from structbind._interop.foreign_types import ctypes_type


def as_ctypes(function: Callable[..., Any], /) -> Any:
    """A ctypes function with the same address and signature, which keeps this one alive.

    Its callers reach C directly, so no contract or check applies to them.
    """
    import ctypes

    if not isinstance(function, Function):
        raise TypeError(
            f"as_ctypes takes a C function as it is declared, not a form or a Python function; "
            f"got {type(function).__name__}"
        )
    if not function:
        raise NullPointerError(f"as_ctypes cannot take {function._codec}, which is NULL")
    result, parameters, variadic = function._codec.parts()
    if variadic:
        raise TypeError(f"a ctypes signature cannot be variadic; got {function._codec}")
    types = [ctypes_type(codec) for codec in (result, *parameters)]
    prototype = ctypes.CFUNCTYPE if function._releases_gil else ctypes.PYFUNCTYPE
    theirs: Any = prototype(*types)(function.address)
    theirs.structbind_function = function
    return theirs
