"""Codecs: how each C type is read and written on this machine.

The base class, in C, holds what every access needs. These subclasses add the type's declaration
and the slow paths that python_calls.h lists. A codec that is made from another is cached in that
one's `derived`, so both are collected together. Arrays and vectors are cached weakly, because a
program can ask for any number of lengths.
"""

from __future__ import annotations

import enum
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from structbind import _native
from structbind._close_matches import did_you_mean
from structbind._codecs import provided
from structbind._codecs.kinds import (
    ADDRESSES,
    BYTES,
    INTEGERS,
    NUMBERS,
    without_enum,
)
from structbind._errors import LayoutError
from structbind._layout import ctype as c
from structbind._layout.placement import integer_of, measure
from structbind._layout.targets import HOST

if TYPE_CHECKING:
    from weakref import WeakSet

# What C gives as the length of memory that came from C.
UNKNOWN = -1


class Codec(_native.Codec):
    """`name` is the Python spelling. `holds_strings` says that reading it follows pointers."""

    __slots__ = ("__weakref__", "ctype", "holds_strings", "name")

    def __init__(self, kind: str, ctype: c.CType, name: str) -> None:
        if kind == "void":
            size, alignment = 1, 1  # A `void *` counts its length in bytes.
        elif kind == "opaque":
            size, alignment = 0, 1
        else:
            size, alignment = measure(ctype, HOST)
        super().__init__(kind, size, alignment)
        self.ctype = ctype
        self.name = name
        self.derived = {}
        self.holds_pointers = kind in ADDRESSES
        self.holds_strings = kind == "string"
        self.has_no_counts = kind not in ("pointer", "array", "struct")
        if kind in ("int8", "uint8"):
            self.is_char = ctype.name in ("char", "signed char", "unsigned char")
            self.is_text_char = ctype.name == "char"

    def __repr__(self) -> str:
        return self.name

    def check(self) -> None:
        """Raise LayoutError if this is no type to declare anything with."""

    def accepts(self, given: Codec) -> bool:
        """Whether memory that holds `given` may be used as this type."""
        given = without_enum(given)
        return {self.kind, given.kind} <= BYTES or self._is_same(given)

    def _is_same(self, given: Codec) -> bool:
        if given is self:
            return True
        from structbind._codecs import identity

        return identity.same_type(self, given)

    def mismatch(self, given: Codec, label: object) -> str:
        """The message for a value of the type `given`, which this type does not accept."""
        from structbind._codecs import identity

        return f"{label} takes {self}; got {given}{identity.explain(self, given)}"

    def target(self) -> Codec:
        """What a pointer points to, or what an array holds."""
        element: Codec = self.element
        return element

    def parts(self) -> tuple[Codec | None, Sequence[Codec], bool]:
        """A function pointer's result and parameters, and whether it is variadic."""
        raise LayoutError(f"{self} is no function pointer")

    def export(self) -> tuple[bytes, int, tuple[int, ...]]:
        """The format, item size and inner shape of a buffer of these."""
        if self._export is None:
            self._export = provided.buffer_format(self)
        return self._export

    def elements_of(self, array: Any) -> _native.View | None:
        """A numpy array's memory as a pointer to these, if that is exactly what it holds."""
        return provided.same_elements(array, self)

    def find_counts(self) -> None:
        from structbind._codecs import count_paths

        count_paths.find(self)

    def no_field(self, name: str) -> str:
        known = [field.name for field in self.fields]
        return f"{self} has no field {name!r}{did_you_mean(name, known)}"

    def array(self, length: int | None) -> Codec:
        """An array of these; None is a flexible array, or any run of elements."""
        if length is not None:
            return self.run_of(("array", length), lambda: self._new_array(length))
        if "array" not in self.derived:
            self.derived.setdefault("array", self._new_array(None))
        codec: Codec = self.derived["array"]
        return codec

    def _new_array(self, length: int | None) -> Codec:
        return ArrayCodec(c.Array(self.ctype, length), self, length, provided.array_class)

    def run_of(self, key: object, make: Callable[[], Codec]) -> Codec:
        """An array or a vector of these: the one made for `key`, for as long as it is in use."""
        if "runs" not in self.derived:
            from structbind._codecs.first_use import InUse

            self.derived.setdefault("runs", InUse())
        runs = self.derived["runs"]
        codec: Codec = runs.get(key) or runs.add(key, make())
        return codec

    def swapped(self) -> Codec:
        """This type stored big-endian; itself if it has no byte order of its own."""
        if self.size == 1 or self.kind not in NUMBERS:
            return self
        return self._wrapped("swapped", f"big-endian {self}")

    def bitfield(self, width: int, shift: int, big_endian: bool) -> Codec:
        """`width` bits of this type, starting `shift` bits into a byte."""
        if self.kind == "swapped":
            self, big_endian = self.element, True
        codec = self._wrapped("bits", self.name, width, shift, big_endian)
        codec.bit_width, codec.shift, codec.big_endian = width, shift, big_endian
        return codec

    def _wrapped(self, kind: str, name: str, *details: object) -> Codec:
        key = kind, *details
        if key not in self.derived:
            wrapper = Codec(kind, self.ctype, name)
            wrapper.element = self
            self.derived.setdefault(key, wrapper)
        codec: Codec = self.derived[key]
        return codec


class ArrayCodec(Codec):
    """An array or a vector."""

    __slots__ = ()

    def __init__(self, ctype: c.CType, element: Codec, length: int | None, cls: type) -> None:
        super().__init__("array", ctype, f"{cls.__name__}[{element}]")
        self.type = cls
        self.element = element
        self.length = UNKNOWN if length is None else length
        self.holds_pointers = element.holds_pointers
        self.packed_pointers = element.packed_pointers
        self.holds_strings = element.holds_strings

    def accepts(self, given: Codec) -> bool:
        same_shape = (given.kind, given.length, given.size) == ("array", self.length, self.size)
        if given.kind in ("text", "bytes"):
            return self._is_same(given)
        return same_shape and self.element.accepts(given.element)

    def swapped(self) -> Codec:
        length = None if self.length == UNKNOWN else self.length
        return ArrayCodec(self.ctype, self.element.swapped(), length, self.type)


class EnumCodec(Codec):
    """An IntEnum or IntFlag over the integer codec `element`. C's may have more members."""

    __slots__ = ("partial",)

    def __init__(self, ctype: c.CType, cls: type[enum.Enum], storage: Codec, partial: bool) -> None:
        super().__init__("enum", ctype, cls.__name__)
        self.partial = partial
        self.type = cls
        self.element = storage
        self.members = {member._value_: member for member in cls.__members__.values()}

    def unlisted(self, value: int) -> int:
        """A value that is no member: a combination of flags, or else the plain number."""
        if not issubclass(self.type, enum.Flag) or value < 0:
            return value
        try:
            flags: int = self.type(value)
        except ValueError:
            return value
        return flags if flags == value else value

    def accepts(self, given: Codec) -> bool:
        if given.kind == "enum":
            return self._is_same(given)
        return bool(self.element.accepts(given))

    def swapped(self) -> Codec:
        return EnumCodec(self.ctype, self.type, self.element.swapped(), self.partial)

    def bitfield(self, width: int, shift: int, big_endian: bool) -> Codec:
        return EnumCodec(
            self.ctype, self.type, self.element.bitfield(width, shift, big_endian), self.partial
        )


class ClassCodec(Codec):
    """A struct, a union or an opaque type: what a class statement declares.

    `base` is the codec that it extends. `overlapping` names the fields that share memory with
    another. `defaults` holds the declared values. `counts` gives, for each field that has a
    Length by name, the text of that Length. `same_as` holds the other declarations of this C type
    that were met so far. `awaited_by` names the classes whose pointers named this one before it
    existed.
    """

    __slots__ = ("awaited_by", "base", "counts", "defaults", "options", "overlapping", "same_as")

    def __init__(self, ctype: c.CType, name: str, base: ClassCodec | None) -> None:
        super().__init__("opaque" if ctype.kind == "opaque" else "struct", ctype, name)
        self.base = base
        self.counts: dict[str, str] = {}
        self.same_as: WeakSet[Codec] | None = None
        self.awaited_by: frozenset[str] = frozenset()
        self.overlapping: frozenset[str] = frozenset()
        self.defaults: dict[str, object] = {}
        self.options: dict[str, Any] = {}

    def __set_name__(self, owner: type, name: str) -> None:
        # A user's __init_subclass__ may make an instance, so the class must be known by then.
        # Python calls this method first.
        if self.type is None:
            self.type = owner

    def accepts(self, given: Codec | None) -> bool:
        while isinstance(given, ClassCodec):
            if self._is_same(given):
                return True
            given = given.base
        return False


class FullText(str):
    """Text that was read from an array with no NUL in it.

    Other text must leave room for a NUL. This may be assigned back, so that copying a field works.
    """

    __slots__ = ()

    def __reduce__(self) -> tuple[Any, ...]:
        return str, (str(self),)


_CHAR = c.Scalar("char", "char", None)


def text_codec(kind: str, length: int) -> Codec:
    """`char[length]`, read as "text" or as "bytes"."""

    def make() -> Codec:
        codec = Codec(kind, c.Array(_CHAR, length), f"char[{length}]")
        codec.type = FullText
        return codec

    # Text is a run of raw bytes, as what a `void *` points to is.
    return VOID.run_of((kind, length), make)


def integer_kind(ctype: c.CType) -> str:
    size, signed = integer_of(ctype, HOST)
    return f"{'' if signed else 'u'}int{8 * size}"


def enum_codec(cls: type[enum.Enum], storage: Codec | None, packed: bool, partial: bool) -> Codec:
    """An enum of a stated width, or with no `storage` of the width that the compiler picks."""
    if "__codecs__" not in vars(cls):
        from structbind._codecs.first_use import set_once

        set_once(cls, "__codecs__", {})
    known: dict[object, Codec] = vars(cls)["__codecs__"]
    key = storage, packed, partial
    if key not in known:
        values = [member._value_ for member in cls.__members__.values()] or [0]
        ctype: c.CType = c.Enum(cls.__name__, min(values), max(values), packed)
        if storage is None:
            kind = integer_kind(ctype)
            storage = Codec(kind, ctype, kind)
        else:
            ctype = _stated_enum(cls.__name__, values, storage)
        known.setdefault(key, EnumCodec(ctype, cls, storage, partial))
    return known[key]


def _stated_enum(name: str, values: list[int], storage: Codec) -> c.CType:
    scalar = storage.ctype
    if storage.kind not in INTEGERS or not isinstance(scalar, c.Scalar):
        raise LayoutError(f"{name} needs an integer type as its width; got {storage}")
    low = 0 if storage.kind.startswith("u") else -(1 << 8 * storage.size - 1)
    high = low + (1 << 8 * storage.size) - 1
    for value in (min(values), max(values)):
        if not low <= value <= high:
            raise LayoutError(f"{storage} holds {low} to {high}; {name} has the value {value}")
    return c.Scalar(name, scalar.rank, scalar.signed, "enum")


VOID = Codec("void", c.Incomplete("void"), "void")
