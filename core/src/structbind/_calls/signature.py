"""A signature, and where a call's frame holds each argument. call.c describes the frame."""

from __future__ import annotations

import operator
import sys
from collections.abc import Sequence
from types import NoneType
from typing import TYPE_CHECKING, Annotated, Any

from structbind import _native
from structbind._calls import passing
from structbind._codecs.codec import Codec
from structbind._codecs.pointer import PointerCodec
from structbind._codecs.scalars import SCALARS
from structbind._declare.annotations import codec_of, whole_number
from structbind._declare.markers import Length
from structbind._errors import LayoutError
from structbind._layout import ctype as c
from structbind._native import FLOAT_REGISTERS, INTEGER_REGISTERS, STACK_WORDS, Field
from structbind._types.pointer import CString, VoidPtr

if TYPE_CHECKING:
    from structbind._calls.libffi import Prototype
    from structbind._declare.scope import Scope

VarArgs = Annotated[Any, "..."]
"""C's `...`: `*args: sb.VarArgs`. What is passed is held only for the call."""

# The most that ctypes hands to libffi, less room for structs that take two registers.
MAX_PARAMETERS = 1000
_REMEMBERED_VARIANTS = 64
_STRING = codec_of(CString)


class Signature(Codec):
    """The codec of a function pointer. `element` is the result, or None for void."""

    __slots__ = ("_prototype", "title")

    # Tests turn this off to send every signature through libffi.
    allow_direct = True

    def __init__(
        self, title: str, parameters: dict[str, Codec], result: Codec | None, variadic: bool
    ) -> None:
        codecs = list(parameters.values())
        spelled = ", ".join([*map(str, codecs), *["VarArgs"] * variadic])
        name = f"Function[[{spelled}], {result}]"
        super().__init__("function", c.Pointer(self._c_name, "function"), name)
        self.title = title or name
        if len(codecs) > MAX_PARAMETERS:
            raise LayoutError(f"a call has at most {MAX_PARAMETERS} arguments; got {len(codecs)}")
        if result is not None:
            self.element = result
        self.variadic = variadic
        self._prototype: Prototype | None = None
        offsets = _direct_offsets(codecs, result) if self.allow_direct else None
        self.direct = offsets is not None
        *starts, self.length = offsets or _general_offsets(codecs, result)
        self.fields = tuple(
            Field(name, f"argument {name} of {self.title}", codec, offset)
            for (name, codec), offset in zip(parameters.items(), starts, strict=True)
        )

    @property
    def prototype(self) -> Prototype:
        if self._prototype is None:
            from structbind._calls.libffi import Prototype

            self._prototype = Prototype(self)
        return self._prototype

    def invoke(self, address: int, frame: int, release_gil: bool) -> None:
        self.prototype.call(address, frame, release_gil)

    def accepts(self, given: Codec) -> bool:
        if given.kind != "function":
            return False
        if (len(self.fields), self.variadic) != (len(given.fields), given.variadic):
            return False
        # The given function must take what our callers pass, and give what they expect.
        pairs = zip(given.fields, self.fields, strict=True)
        takes = all(_passes_alike(theirs.codec, ours.codec) for theirs, ours in pairs)
        return takes and _passes_alike(self.element, given.element)

    def with_extras(self, extras: Sequence[object]) -> Signature:
        """The fixed signature of one variadic call."""
        first = len(self.fields) + 1
        codecs = tuple(self._promoted(value, i) for i, value in enumerate(extras, first))
        variants: dict[object, Signature] = self.derived.setdefault("variants", {})
        variant = variants.get(codecs)
        if variant is None:
            parameters = {field.name: field.codec for field in self.fields}
            parameters |= {str(i): codec for i, codec in enumerate(codecs, first)}
            if len(variants) >= _REMEMBERED_VARIANTS:
                variants.clear()
            variant = variants[codecs] = Signature(self.title, parameters, self.element, False)
        return variant

    def _promoted(self, value: Any, position: int) -> Codec:
        if isinstance(value, str | bytes):
            return _STRING
        if type(value).__module__ == "numpy" and not hasattr(value, "__len__"):
            value = value.item()
        # Each of these could mean its value or its address.
        if isinstance(value, _native.Struct) or _is_boxed_number(value):
            raise TypeError(
                f"argument {position} of {self.title} is variadic and cannot take a "
                f"{type(value).__name__}; pass a plain number, or a pointer such as sb.pointer(s)"
            )
        if not hasattr(value, "__len__"):
            if hasattr(value, "__index__"):
                return SCALARS["ssize_t" if operator.index(value) < 0 else "size_t"]
            if hasattr(value, "__float__"):
                return SCALARS["float64"]
        return VoidPtr.__codec__

    def _c_name(self) -> str:
        names = [field.codec.ctype.name for field in self.fields] + ["..."] * self.variadic
        result = self.element.ctype.name if self.element else "void"
        return c.spell(result, f"(*)({', '.join(names) or 'void'})")


def declare(
    title: str, parameters: dict[str, Any], result: Any, variadic: bool, scope: Scope
) -> Signature:
    """The signature for annotations, or LayoutError if it could not be called correctly."""
    where = "the result"
    try:
        if isinstance(result, str) and result == "None":
            result = None
        returned = None if result is None or result is NoneType else _passable(result, scope)
        codecs = {}
        for name, annotation in parameters.items():
            where = f"argument {name}"
            codecs[name] = _parameter(annotation, scope)
        where = "the signature"
        return Signature(title, codecs, returned, variadic)
    except LayoutError as error:
        raise LayoutError(f"{where} of {title or 'a Function'}: {error}") from error.__cause__


def _is_boxed_number(value: object) -> bool:
    """A numpy array of no dimensions, or a ctypes number."""
    code = getattr(value, "_type_", None)
    return getattr(value, "ndim", None) == 0 or (isinstance(code, str) and code not in "PzZ")


def _parameter(annotation: Any, scope: Scope) -> Codec:
    """A pointer parameter may state the elements that C uses: `Annotated[Ref[T], Length(n)]`."""
    if isinstance(annotation, str):
        annotation = scope.evaluate(annotation)
    bounds = [item for item in getattr(annotation, "__metadata__", ()) if isinstance(item, Length)]
    pointer = getattr(annotation.__origin__, "__codec__", None) if bounds else None
    if not isinstance(pointer, PointerCodec):
        return _passable(annotation, scope)
    first, *others = (bound for marker in bounds for bound in marker._arguments)
    least = whole_number("sb.Length", first)
    if others or not 0 <= least <= sys.maxsize:
        raise LayoutError("a pointer takes one sb.Length, of 0 or more elements")
    pointer.check()
    codec = pointer.renamed(pointer.name)
    codec.type, codec.length = pointer.type, least
    return codec


def _passable(annotation: object, scope: Scope) -> Codec:
    codec = codec_of(annotation, scope)
    passing.check(codec)
    return codec


def _passes_alike(ours: Codec | None, theirs: Codec | None) -> bool:
    if ours is None or theirs is None:
        return ours is theirs
    if ours.kind in ("int8", "uint8") and theirs.kind != "enum":
        return ours.kind == theirs.kind
    return ours.size == theirs.size and ours.accepts(theirs)


def _direct_offsets(parameters: list[Codec], result: Codec | None) -> list[int] | None:
    """Each parameter's offset and the frame's length, if registers and a few words suffice."""
    kinds = {codec.kind for codec in (*parameters, result) if codec}
    if not INTEGER_REGISTERS or kinds & {"struct", "long double"}:
        return None
    integers = iter(range(INTEGER_REGISTERS))
    floats = iter(range(INTEGER_REGISTERS, INTEGER_REGISTERS + FLOAT_REGISTERS))
    words = INTEGER_REGISTERS + FLOAT_REGISTERS
    offsets = []
    for codec in parameters:
        word = next(floats if codec.kind in ("float32", "float64") else integers, words)
        words += word == words
        offsets.append(8 * word)
    fits = words <= INTEGER_REGISTERS + FLOAT_REGISTERS + STACK_WORDS
    return [*offsets, 8 * words] if fits else None


def _general_offsets(parameters: list[Codec], result: Codec | None) -> list[int]:
    offsets = [0]
    for codec in parameters:
        offsets.append(offsets[-1] + _slot(codec))
    return [*offsets[:-1], max(offsets[-1], _slot(result) if result else 16)]


def _slot(codec: Codec) -> int:
    return -(-codec.size // 16) * 16
