"""`vectorize`: a C function of numbers, applied to each element of numpy arrays."""

from __future__ import annotations

import sys
from collections.abc import Callable
from typing import Any

from structbind import _native
from structbind._calls.function import Function
from structbind._codecs.kinds import NUMBERS, without_enum
from structbind._errors import NullPointerError
from structbind._interop.formats import import_numpy, numpy_dtype
from structbind._types.scalars import c_bool, uintptr_t

_Advance = Function[[uintptr_t], c_bool]
# For the kind of a parameter's dtype, the kinds of array whose values need only a check of range.
_CONVERTIBLE = {"b": "biu", "i": "biu", "u": "biu", "f": "biuf", "c": "biufc"}


def vectorize(function: Callable[..., Any], /) -> Callable[..., Any]:
    """Make a C function of numbers take arrays, which it broadcasts as numpy does, and `out=`.

    The loop runs in C, in C order, and releases the GIL if a call does. Every value is checked as a
    single call checks it, before the first call is made.
    """
    if not isinstance(function, Function):
        raise TypeError(
            f"vectorize takes a C function as it is declared, not a form or a Python function; "
            f"got {type(function).__name__}"
        )
    return Vectorized(function)


class Vectorized:
    """What `sb.vectorize` gives. It keeps its function alive."""

    def __init__(self, function: Function[..., Any]) -> None:
        self._function = function
        self._signature = signature = function._codec.signature
        values = [each for each in (*signature.parameters, signature.result) if each]
        kinds = {without_enum(each.codec).kind for each in values}
        if signature.variadic or not kinds <= NUMBERS | {"bool"}:
            raise TypeError(
                f"vectorize takes a function of numbers that gives a number or nothing; got "
                f"{function._codec}"
            )
        contracts = [each.contracts for each in (*signature.declared, signature.returned) if each]
        if any(each.owned or each.borrowed or each.consumed or each.kept for each in contracts):
            raise TypeError(
                f"{signature} has a handle with a lifetime, which an array of numbers would lose; "
                "call it in a loop"
            )
        if not function:
            raise NullPointerError(f"cannot vectorize {function._codec}, which is NULL")
        self._dtypes = [numpy_dtype(each.codec) for each in values]
        # A check, a contract or a callback can stop the loop at any element, so Python runs it.
        is_plain = not (signature.check or function._is_callback or any(contracts))
        advance = _native.advance_for(signature) if is_plain else None
        self._advance = None
        if advance is not None:
            self._advance = _Advance.from_address(advance, release_gil=function._releases_gil)
        for name in ("__name__", "__doc__"):
            if name in vars(function):
                setattr(self, name, vars(function)[name])

    def __repr__(self) -> str:
        return f"vectorize({self._function!r})"

    def __reduce__(self) -> tuple[Any, ...]:
        return Vectorized, (self._function,)

    def __call__(self, /, *arguments: Any, out: Any = None, **keywords: Any) -> Any:
        numpy = import_numpy()
        parameters = self._signature.parameters
        given = self._in_order(arguments, keywords)
        inputs = list(map(_converted, given, parameters, self._dtypes))
        if isinstance(out, tuple) and len(out) == 1:
            (out,) = out
        target = None if out is None else self._checked_out(out)
        shapes = {array.shape for array in (*inputs, target) if array is not None}
        shape = shapes.pop() if len(shapes) == 1 else numpy.broadcast_shapes(*shapes)
        if target is not None and target.shape != shape:
            raise ValueError(f"out has the shape {target.shape}; the arguments have {shape}")

        result = None
        if target is not None and target.dtype == self._dtypes[-1]:
            result = target
            inputs = [_apart_from(target, array) for array in inputs]
        elif self._signature.result:
            result = numpy.empty(shape, self._dtypes[-1])
        inputs = [
            each if each.shape == shape else numpy.broadcast_to(each, shape) for each in inputs
        ]
        self._run(inputs, result, shape)

        if target is None:
            return result if result is None or shape else result[()]
        if result is not target:
            _store(target, result)
        return out

    def _in_order(self, arguments: tuple[Any, ...], keywords: dict[str, Any]) -> list[Any]:
        rest = self._signature.parameters[len(arguments) :]
        named = {each.name: each.default for each in rest if hasattr(each, "default")} | keywords
        if len(arguments) > len(self._signature.parameters) or named.keys() != {
            each.name for each in rest
        }:
            raise TypeError(self._signature.misfit(len(arguments), tuple(keywords)))
        return [*arguments, *(named[each.name] for each in rest)]

    def _checked_out(self, out: Any) -> Any:
        numpy = import_numpy()
        if self._signature.result is None:
            raise TypeError(f"{self._signature} gives nothing, so it takes no out=")
        if not isinstance(out, numpy.ndarray | _native.Span):
            raise TypeError(f"out takes a numpy array or a pointer; got {type(out).__name__}")
        target = numpy.asarray(out)
        if not target.flags.writeable:
            raise ValueError("out is read-only")
        if not numpy.can_cast(self._dtypes[-1], target.dtype, "same_kind"):
            raise TypeError(f"{self._signature} gives {self._dtypes[-1]}; out holds {target.dtype}")
        return target

    def _run(self, inputs: list[Any], result: Any, shape: tuple[int, ...]) -> None:
        arrays = tuple(inputs) if result is None else (*inputs, result)
        if self._advance is not None and arrays and all(each.dtype != object for each in inputs):
            loop = _native.ArrayLoop(self._function, arrays)
            while self._advance(loop.address):
                pass
            return
        for index in import_numpy().ndindex(shape) if 0 not in shape else ():
            value = self._function(*[array.item(index) for array in inputs])
            if result is not None:
                result[index] = value


def _converted(value: Any, parameter: _native.Parameter, dtype: Any) -> Any:
    """An array of the parameter's dtype, or the error that a call gives for one of its values."""
    numpy = import_numpy()
    if (masked := sys.modules.get("numpy.ma")) and masked.is_masked(value):
        raise TypeError(f"{parameter.label} cannot take masked values; pass array.filled(value)")
    if isinstance(value, _native.Id):
        # Each call gets the handle itself, so that it is refused once it is closed.
        return numpy.array([value], object).reshape(())
    array = numpy.asarray(value)
    if array.dtype == dtype:
        return array
    if array.dtype.kind not in _CONVERTIBLE[dtype.kind]:
        # numpy makes floats of a list such as [-1, 2**63], and text of [1, "a"].
        items = array if isinstance(value, numpy.ndarray) else numpy.asarray(value, object)
        values = [_native.as_argument(parameter, item) for item in items.flat]
        return numpy.array(values, dtype).reshape(array.shape)
    if not numpy.can_cast(array.dtype, dtype, "safe"):
        for extreme in _extremes(array):
            _native.as_argument(parameter, extreme)
    if dtype.kind in "fc" and array.dtype.kind in "iu":
        # A call rounds an integer to a double first.
        array = array.astype(float)
    with numpy.errstate(under="ignore"):
        return array.astype(dtype)


def _extremes(array: Any) -> list[Any]:
    """The least and the greatest finite value, or part of a complex one."""
    if array.dtype.kind == "c":
        return _extremes(array.real) + _extremes(array.imag)
    finite = import_numpy().isfinite(array) if array.dtype.kind == "f" else True
    return [array.min(initial=0, where=finite).item(), array.max(initial=0, where=finite).item()]


def _apart_from(target: Any, array: Any) -> Any:
    """An input that writing the results cannot change before it has been read."""
    if not import_numpy().may_share_memory(array, target):
        return array
    places = [
        (each.__array_interface__["data"][0], each.shape, each.strides, each.itemsize)
        for each in (array, target)
    ]
    return array if places[0] == places[1] and 0 not in array.strides else array.copy()


def _store(target: Any, result: Any) -> None:
    """numpy would let an integer that does not fit wrap around."""
    numpy = import_numpy()
    if target.dtype.kind in "iu":
        limits = numpy.iinfo(target.dtype)
        for extreme in _extremes(result):
            if not limits.min <= extreme <= limits.max:
                raise OverflowError(
                    f"out holds {target.dtype} ({limits.min} to {limits.max}); got {extreme}"
                )
    numpy.copyto(target, result)
