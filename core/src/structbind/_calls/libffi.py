"""Calls and callbacks that go through the libffi inside ctypes.

C has already converted and checked each argument into a frame, so only raw words move here.
"""

from __future__ import annotations

import ctypes
import weakref
from _ctypes import CFuncPtr
from collections import deque
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any

from structbind import _native
from structbind._calls.passing import FLOAT, INTEGER, word_classes
from structbind._codecs.codec import ADDRESSES, Codec, without_enum
from structbind._errors import LayoutError

if TYPE_CHECKING:
    from structbind._calls.signature import Signature

_NAMES = {"float32": "float", "float64": "double", "long double": "longdouble", "bool": "uint8"}
_WORDS = {INTEGER: ctypes.c_uint64, FLOAT: ctypes.c_double}
_KEEPS_GIL, _USES_ERRNO = 4, 8

# The code of callbacks that are gone, so that a late call from C is reported instead of crashing.
_retired: deque[object] = deque(maxlen=4096)


class Prototype:
    """A signature as libffi sees it.

    `_arguments` has the type and frame offset of each piece. A struct result that is returned in
    memory is written where a hidden first argument points.
    """

    def __init__(self, signature: Signature) -> None:
        result = signature.element
        self._length = signature.length
        self._result_size = result.size if result else 0
        self._hidden = bool(result and result.kind == "struct" and not word_classes(result))
        self._result: Any = ctypes.c_void_p if self._hidden else result and _whole(result)
        self._arguments = [(_raw(piece), at) for piece, at in _pieces(signature, self._hidden)]
        self._types = [ctypes.c_void_p] * self._hidden + [piece for piece, _ in self._arguments]
        returned = self._result and _raw(self._result)
        self._callers = [self._pointer_type(returned, flags) for flags in (_KEEPS_GIL, 0)]

    def _pointer_type(self, result: object, flags: int) -> Any:
        # CFUNCTYPE would keep every signature for ever.
        body = {"_argtypes_": self._types, "_restype_": result, "_flags_": 1 | _USES_ERRNO | flags}
        return type("Pointer", (CFuncPtr,), body)

    def call(self, address: int, frame: int, release_gil: bool) -> None:
        arguments = [piece.from_address(frame + offset) for piece, offset in self._arguments]
        function = self._callers[release_gil](address)
        theirs = ctypes.set_errno(_native.get_errno())
        result = function(*[frame] * self._hidden, *arguments)
        _native.set_errno(ctypes.set_errno(theirs))
        if self._result and not self._hidden:
            _write(frame, result)

    def serve(self, function: _native.Function) -> int:
        """An address at which C can call a callback, for as long as that lives."""
        if self._result and issubclass(self._result, ctypes.Structure):
            raise LayoutError("a callback cannot return a struct of 9 to 16 bytes")
        alive = weakref.ref(function)

        def enter(*pieces: Any) -> object:
            # ctypes would give C an uninitialised result for an exception.
            target, failure = alive(), None
            try:
                if target is not None:
                    return self._run(target, pieces)
            except BaseException as error:
                failure = error
            _native.fail_callback(target, failure)
            if self._hidden:
                ctypes.memset(pieces[0], 0, self._result_size)
            return pieces[0] if self._hidden else 0

        code = self._pointer_type(self._result, 0)(enter)
        weakref.finalize(function, _retired.append, code).atexit = False
        return ctypes.c_void_p.from_buffer(code).value or 0

    def _run(self, function: _native.Function, pieces: tuple[Any, ...]) -> object:
        memory = bytearray(self._length)
        frame = ctypes.addressof(ctypes.c_char.from_buffer(memory))
        for piece, (_, offset) in zip(pieces[self._hidden :], self._arguments, strict=True):
            _write(frame + offset, piece)
        outer = _native.get_errno()
        _native.set_errno(ctypes.get_errno())
        _native.dispatch(function, frame)
        ctypes.set_errno(_native.get_errno())
        _native.set_errno(outer)
        if self._hidden:
            ctypes.memmove(pieces[0], frame, self._result_size)
            return pieces[0]
        return self._result and self._result.from_address(frame).value


def _write(address: int, piece: Any) -> None:
    # ctypes.memmove would release the GIL.
    data = bytes(piece)
    memoryview((ctypes.c_char * len(data)).from_address(address)).cast("B")[:] = data


def _pieces(signature: Signature, hidden: bool) -> list[tuple[Any, int]]:
    """A small struct goes as separate words while registers last, and else whole on the stack."""
    free = {INTEGER: _native.INTEGER_REGISTERS - hidden, FLOAT: _native.FLOAT_REGISTERS}
    pieces = []
    for field in signature.fields:
        codec = field.codec
        if codec.kind == "struct":
            classes = word_classes(codec)
        else:
            classes = [FLOAT if codec.kind in ("float32", "float64") else INTEGER]
        fits = all(classes.count(kind) <= free[kind] for kind in free)
        if fits and codec.kind != "long double":
            for kind in classes:
                free[kind] -= 1
        if fits and classes and codec.kind == "struct":
            pieces += [(_WORDS[kind], field.offset + 8 * i) for i, kind in enumerate(classes)]
        else:
            pieces.append((_whole(codec), field.offset))
    return pieces


def _whole(codec: Codec) -> Any:
    codec = without_enum(codec)
    if codec.kind in ADDRESSES:
        return ctypes.c_size_t
    if codec.kind != "struct":
        return getattr(ctypes, f"c_{_NAMES.get(codec.kind, codec.kind)}")
    words = [_WORDS[kind] for kind in word_classes(codec)]
    if len(words) == 1:
        return words[0]
    if not words:
        unit = ctypes.c_longdouble if codec.alignment == 16 else ctypes.c_uint64
        words = [unit] * -(-codec.size // ctypes.sizeof(unit))
    return _structure(tuple(words))


@lru_cache(maxsize=256)
def _structure(words: tuple[Any, ...]) -> Any:
    fields = [(f"word{i}", word) for i, word in enumerate(words)]
    return type("Words", (ctypes.Structure,), {"_fields_": fields})


def _raw(piece: Any) -> Any:
    """A type whose values ctypes does not turn into Python numbers."""
    return piece if issubclass(piece, ctypes.Structure) else _subclass(piece)


@cache
def _subclass(number: Any) -> Any:
    return type(number.__name__, (number,), {})
