"""Calling a `shapes` function with sizes that are not all known, and checking what it gives."""

import operator
from collections.abc import Callable, Sequence
from typing import Any

from structbind_onnxruntime._c_api.tensors import Shape
from structbind_onnxruntime._run.failures import is_interruption


class Symbol(str):
    """A dimension's name. Arithmetic on it gives an unknown size, where `2 * "n"` would be "nn"."""

    __slots__ = ()

    def _unknown(self, other: object = None) -> Any:
        return _UNKNOWN

    def __add__(self, other: object) -> Any:
        # Adding plain text makes a new name, as in `batch + "_twice"`.
        return f"{self}{other}" if self and type(other) is str else _UNKNOWN

    def __radd__(self, other: object) -> Any:
        return f"{other}{self}" if self and type(other) is str else _UNKNOWN

    __sub__ = __rsub__ = __mul__ = __rmul__ = __floordiv__ = __rfloordiv__ = _unknown
    __truediv__ = __rtruediv__ = __mod__ = __rmod__ = __pow__ = __rpow__ = __neg__ = _unknown

    def _unordered(self, other: object) -> Any:
        return NotImplemented

    # `max(a, b)` must not pick a size by the alphabet.
    __lt__ = __le__ = __gt__ = __ge__ = _unordered


_UNKNOWN = Symbol()


def call_with_shapes(function: Callable[..., Any], shapes: Sequence[Shape | None]) -> Any:
    """What the function gives, or None if it fails for lack of a size."""
    if all(shape is not None and all(type(size) is int for size in shape) for shape in shapes):
        return function(*shapes)
    # The second try lets `2 * None` work, so that the other dimensions are not lost with it.
    for unknown in (None, _UNKNOWN):
        try:
            return function(*(_with_symbols(shape, unknown) for shape in shapes))
        except TypeError as error:
            if is_interruption(error):
                raise
    return None


def _with_symbols(shape: Shape | None, unknown: Symbol | None) -> Shape | None:
    if shape is None:
        return None
    sizes = (Symbol(size) if isinstance(size, str) else size for size in shape)
    return tuple(unknown if size is None else size for size in sizes)


def checked_shapes(result: Any, *, single: bool) -> list[Shape | None]:
    """A shape for each output, or None for one that is unknown."""
    if result is None:
        return []
    if not isinstance(result, tuple | list):
        raise TypeError(f"shapes must give a tuple, or None; got {result!r}")
    is_wrapped = len(result) == 1 and isinstance(result[0], tuple | list)
    return [_checked(shape) for shape in ([result] if single and not is_wrapped else result)]


def _checked(shape: Any) -> Shape | None:
    if shape is None:
        return None
    if not isinstance(shape, tuple | list):
        raise TypeError(f"shapes must give a tuple or None for each output; got {shape!r}")
    return tuple(map(_checked_size, shape))


def _checked_size(size: Any) -> int | str | None:
    if size is None or isinstance(size, str):
        return str(size) if size else None
    try:
        number = operator.index(size)
    except TypeError:
        raise TypeError(f"a dimension is an int, a symbol's name or None; got {size!r}") from None
    if not -1 <= number < 2**63:
        raise ValueError(f"a size is from 0 to 2**63 - 1, or None if it is unknown; got {number}")
    return None if number == -1 else number
