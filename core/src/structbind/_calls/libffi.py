"""Calls and callbacks through the libffi inside ctypes, on machines that have no convention.

C has already converted and checked each argument into a frame, so only raw numbers move here.
"""

from __future__ import annotations

import ctypes
import weakref
from _ctypes import CFuncPtr
from collections import deque
from collections.abc import Sequence
from functools import cache
from typing import Any

from structbind import _native
from structbind._codecs.kinds import ADDRESSES, without_enum
from structbind._layout.conventions.libffi import SLOT

_NAMES = {"float32": "float", "float64": "double", "long double": "longdouble", "bool": "uint8"}
_KEEPS_GIL, _USES_ERRNO = 4, 8

# The code of callbacks that are gone, so that a late call from C is reported instead of crashing.
_retired: deque[object] = deque(maxlen=4096)


class Prototype:
    """A signature as libffi sees it."""

    def __init__(
        self, parameters: Sequence[_native.Parameter], result: _native.Parameter | None
    ) -> None:
        self._result: Any = None if result is None else _number(result)
        self._types = [_raw(_number(parameter)) for parameter in parameters]
        # ctypes makes a variadic call when it gets more arguments than were declared.
        self._fixed = self._types[: sum(parameter.name != "..." for parameter in parameters)]
        returned = self._result and _raw(self._result)
        self._callers = [self._pointer_type(returned, flags) for flags in (_KEEPS_GIL, 0)]

    def _pointer_type(self, result: object, flags: int) -> Any:
        # CFUNCTYPE would keep every signature for ever.
        body = {"_argtypes_": self._fixed, "_restype_": result, "_flags_": 1 | _USES_ERRNO | flags}
        return type("Pointer", (CFuncPtr,), body)

    def call(self, address: int, frame: int, release_gil: bool) -> None:
        arguments = [each.from_address(frame + SLOT * i) for i, each in enumerate(self._types, 1)]
        function = self._callers[release_gil](address)
        theirs = ctypes.set_errno(_native.get_errno())
        result = function(*arguments)
        _native.set_errno(ctypes.set_errno(theirs))
        if self._result:
            _write(frame, result)

    def serve(self, function: _native.Function) -> int:
        """An address at which C can call a callback, for as long as that lives."""
        alive = weakref.ref(function)

        def enter(*arguments: Any) -> object:
            # ctypes would give C an uninitialised result for an exception.
            target, failure = alive(), None
            try:
                if target is not None:
                    return self._run(target, arguments)
            except BaseException as error:
                failure = error
            _native.fail_callback(target, failure)
            return 0

        code = self._pointer_type(self._result, 0)(enter)
        weakref.finalize(function, _retired.append, code).atexit = False
        return ctypes.c_void_p.from_buffer(code).value or 0

    def _run(self, function: _native.Function, arguments: tuple[Any, ...]) -> object:
        memory = bytearray(SLOT * (len(arguments) + 1))
        frame = ctypes.addressof(ctypes.c_char.from_buffer(memory))
        for slot, argument in enumerate(arguments, 1):
            _write(frame + SLOT * slot, argument)
        outer = _native.get_errno()
        _native.set_errno(ctypes.get_errno())
        _native.run_callback(function, frame)
        ctypes.set_errno(_native.get_errno())
        _native.set_errno(outer)
        return self._result and self._result.from_address(frame).value


def _write(address: int, piece: Any) -> None:
    # ctypes.memmove would release the GIL.
    data = bytes(piece)
    memoryview((ctypes.c_char * len(data)).from_address(address)).cast("B")[:] = data


def _number(parameter: _native.Parameter) -> Any:
    kind = without_enum(parameter.codec).kind
    return ctypes.c_size_t if kind in ADDRESSES else getattr(ctypes, f"c_{_NAMES.get(kind, kind)}")


@cache
def _raw(number: Any) -> Any:
    """A type whose values ctypes does not turn into Python numbers."""
    return type(number.__name__, (number,), {})
