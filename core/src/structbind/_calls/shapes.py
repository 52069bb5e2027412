"""What a form's annotations ask for: whether None passes, and what a value from C becomes."""

from __future__ import annotations

import collections.abc
import enum
import typing
from collections.abc import Callable
from types import NoneType, UnionType
from typing import Any, ForwardRef, Self

from structbind import _native
from structbind._codecs.codec import UNKNOWN, Codec
from structbind._codecs.kinds import ADDRESSES, BYTES, INTEGERS, NUMBERS, without_enum
from structbind._codecs.pointer import PointerCodec
from structbind._codecs.scalars import SCALARS
from structbind._declare.markers import NotNull, OnlyRead, Written
from structbind._errors import LayoutError

# In the order of native/calls/forms.h.
AS_IT_IS, AS_BYTES, AS_TEXT_BYTES, AS_STR, AS_LIST, AS_OBJECT, AS_POINTER, AS_CAST = range(8)

_LISTS = list, collections.abc.Sequence, collections.abc.Iterable
_MAX_DEPTH = 100

# A kind of shape and its detail, or None if there is no such conversion.
_Conversion = tuple[int, object] | None


class Wish:
    """An annotation, with text, aliases and Annotated taken off.

    `choices` are the members of its union other than None, and `base` is the first of them.
    `own` is the codec of the class that the form is a method of. That is what Self means, but in a
    result, where it `follows_receiver`: a subclass gets instances of itself.
    """

    def __init__(
        self,
        annotation: object,
        evaluate: Callable[[str], Any],
        own: Codec | None,
        follows_receiver: bool,
    ) -> None:
        self._evaluate, self._own, self._follows_receiver = evaluate, own, follows_receiver
        self.choices: list[Any] = []
        self.takes_none = self._refuses_none = False
        self._add(annotation, 0)
        self.takes_none &= not self._refuses_none
        self.base: Any = self.choices[0] if self.choices else None
        self.origin: Any = typing.get_origin(self.base) or self.base

    def _add(self, annotation: Any, depth: int) -> None:
        if depth > _MAX_DEPTH:
            raise LayoutError("an annotation refers to itself")
        inner: tuple[object, ...]
        if isinstance(annotation, str | ForwardRef):
            inner = (self._evaluate(getattr(annotation, "__forward_arg__", annotation)),)  # type: ignore[arg-type]
        elif hasattr(annotation, "__metadata__"):
            kinds = {type(each) for each in annotation.__metadata__}
            self.takes_none |= bool(kinds & {OnlyRead, Written})
            self._refuses_none |= NotNull in kinds
            inner = (annotation.__origin__,)
        elif isinstance(annotation, typing.NewType):
            inner = (annotation.__supertype__,)
        elif type(annotation).__name__ == "TypeAliasType":
            inner = (annotation.__value__,)
        elif typing.get_origin(annotation) in (typing.Union, UnionType):
            inner = annotation.__args__
        else:
            self.takes_none |= annotation in (None, NoneType, Any, object)
            if annotation not in (None, NoneType):
                self.choices.append(annotation)
            return
        for each in inner:
            self._add(each, depth + 1)

    def of(self, annotation: object) -> Wish:
        return Wish(annotation, self._evaluate, self._own, self._follows_receiver)

    @property
    def is_many(self) -> bool:
        """Whether it asks for a run of elements, and not for one."""
        return self.origin in (bytes, str) or self.is_list or self.is_pointer

    @property
    def is_list(self) -> bool:
        return self.origin in _LISTS

    @property
    def is_callable(self) -> bool:
        callable_ = collections.abc.Callable
        return any((typing.get_origin(each) or each) is callable_ for each in self.choices)

    @property
    def is_pointer(self) -> bool:
        return isinstance(self.origin, type) and issubclass(self.origin, _native.Span)

    @property
    def class_codec(self) -> Codec | None:
        """The codec, if it names a struct or an opaque class."""
        codec = getattr(self.base, "__codec__", None) if isinstance(self.base, type) else None
        return codec if isinstance(codec, Codec) and codec.kind in ("struct", "opaque") else None

    def places(self) -> list[Wish]:
        """What a result's annotation has room for: nothing, one value, or a tuple of several."""
        if self.origin is tuple and len(self.choices) == 1:
            items = typing.get_args(self.base)
            if len(items) < 2 or ... in items:
                raise LayoutError(
                    f"it cannot give {self.base}: a tuple lists two or more values, one value is "
                    "given as itself, and an output's elements as a list"
                )
            return [self.of(each) for each in items]
        return [self] if self.choices else []

    def parameters(self) -> list[Wish] | None:
        """What a `Callable[[...], R]` takes, or None if it does not say."""
        for choice in self.choices:
            arguments = typing.get_args(choice)
            is_callable = typing.get_origin(choice) is collections.abc.Callable
            if is_callable and arguments and isinstance(arguments[0], list):
                return [self.of(each) for each in arguments[0]]
        return None

    def shape(self, codec: Codec, has_length: bool, label: str) -> _native.Shape:
        """How a value of this C type becomes what the annotation says."""
        conversion = self._conversion(codec, has_length, label)
        if conversion is None:
            name = self.base.__name__ if isinstance(self.base, type) else self.base
            lacks_length = codec.kind == "pointer" and (self.is_list or self.base is bytes)
            remedy = "; give it an sb.Length" if lacks_length and not has_length else ""
            raise LayoutError(f"{label} is {codec}, which cannot be given as {name}{remedy}")
        return _native.Shape(conversion[0], self.takes_none, conversion[1], label)

    def _conversion(self, codec: Codec, has_length: bool, label: str) -> _Conversion:
        if self.base in (Any, object) or len(self.choices) != 1:
            return AS_IT_IS, None
        has_length |= codec.kind == "array" and codec.length != UNKNOWN
        if self.base is str:
            return _to_str(codec)
        if self.base is bytes:
            return _to_bytes(codec, has_length)
        if self.is_list:
            return self._to_list(codec, label) if has_length else None
        if self.base is Self or self.class_codec:
            return self._to_object(codec)
        if self.is_pointer:
            return self._to_pointer(codec)
        return self._to_number(codec)

    def _to_list(self, codec: Codec, label: str) -> _Conversion:
        if codec.kind not in ("pointer", "array") or codec.target().kind in ("void", "opaque"):
            return None
        (item,) = typing.get_args(self.base) or (Any,)
        return AS_LIST, self.of(item).shape(codec.target(), False, f"an element of {label}")

    def _to_object(self, codec: Codec) -> _Conversion:
        wanted = self._own if self.base is Self else self.class_codec
        if wanted is None:
            raise LayoutError(
                "Self needs a method of a struct or an opaque class, with self or cls"
            )
        element = codec.target() if codec.kind == "pointer" else codec
        is_same = element.accepts(wanted) and wanted.size == element.size
        if not is_same and element.kind != "void":
            return None
        return AS_OBJECT, None if self.base is Self and self._follows_receiver else wanted

    def _to_pointer(self, codec: Codec) -> _Conversion:
        if codec.kind not in ("pointer", "array"):
            return None
        wanted = getattr(self.origin, "__codec__", None)
        if not isinstance(wanted, PointerCodec) or wanted.impossible or codec.kind == "array":
            return AS_IT_IS, None
        element, target = codec.target(), wanted.target()
        if target is element and issubclass(codec.type, self.origin):
            return AS_IT_IS, None
        is_same = target.size == element.size and (
            element.accepts(target) or target.accepts(element)
        )
        return (AS_POINTER, wanted) if is_same or "void" in (element.kind, target.kind) else None

    def _to_number(self, codec: Codec) -> _Conversion:
        """An annotation that means nothing here leaves a number or a function as it is."""
        base, stored = self.base, without_enum(codec)
        is_cast = base is bool or (isinstance(base, enum.EnumType) and base is not codec.type)
        if is_cast and stored.kind in INTEGERS:
            return AS_CAST, base
        names_number = isinstance(self.origin, type) and issubclass(
            self.origin, int | float | complex
        )
        if codec.kind == "function":
            return None if names_number else (AS_IT_IS, None)
        if codec.kind in ADDRESSES | {"struct", "array", "text", "bytes"}:
            return None
        if names_number and issubclass(self.origin, int) and stored.kind in NUMBERS - INTEGERS:
            return None
        return AS_IT_IS, None


def _to_str(codec: Codec) -> _Conversion:
    if codec.kind in ("string", "text"):
        return AS_IT_IS, None
    if codec.kind not in ("pointer", "array"):
        return None
    element = codec.target()
    return (AS_STR, None) if element.kind in BYTES or element is SCALARS["wchar_t"] else None


def _to_bytes(codec: Codec, has_length: bool) -> _Conversion:
    if codec.kind == "bytes":
        return AS_IT_IS, None
    if codec.kind == "text" or (codec.kind == "string" and codec.element.size == 1):
        return AS_BYTES, None
    if codec.kind not in ("pointer", "array"):
        return None
    if has_length:
        return AS_BYTES, None
    return (AS_TEXT_BYTES, None) if codec.target().is_char else None
