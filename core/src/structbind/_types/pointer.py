"""Pointer, and the aliases that are pointers."""

from __future__ import annotations

import operator
from collections.abc import Iterable, Mapping, Sequence, Set, Sized
from itertools import islice
from types import GenericAlias, NoneType
from typing import (
    TYPE_CHECKING,
    Annotated,
    Any,
    ClassVar,
    ForwardRef,
    Self,
    SupportsIndex,
    TypeAlias,
    TypeVar,
)

from structbind import _habits, _native
from structbind._codecs import provided
from structbind._codecs.codec import UNKNOWN, VOID, Codec
from structbind._codecs.kinds import BYTES, FLOATS, INTEGERS
from structbind._codecs.pointer import PointerCodec
from structbind._codecs.scalars import SCALARS
from structbind._declare.annotations import codec_of, read
from structbind._declare.forward import Forward
from structbind._declare.markers import (
    Borrowed,
    Const,
    ConstTarget,
    Fails,
    Length,
    Marker,
    Numbered,
    OnlyRead,
    Owned,
    Target,
    Written,
    refuse,
)
from structbind._declare.scope import Scope
from structbind._errors import LayoutError
from structbind._types.views import SharedElements, known_length

if TYPE_CHECKING:
    from structbind._types.array import Array
    from structbind._types.protocols import (
        AnyAddress,
        Elements,
        NumpyArray,
        OneObject,
        OneStruct,
        Text,
    )

T = TypeVar("T")

_OF_OUTPUTS = {Borrowed, Fails, Length, Owned}


class Pointer(_native.Pointer[T], SharedElements):
    """`T *`, as an annotation and as a constructor.

    `Pointer[T](n)` and `Pointer[T](values)` allocate and own zeroed memory, aligned for `T` or to
    `align`. Every element, slice and cast is a view that keeps the memory alive. Indexing, `len`,
    the buffer protocol and C all see the window from `position` to `limit`. Pointers compare by
    address, and keep the hash of the address at which they were first hashed.
    """

    __slots__ = ()
    __codec__: ClassVar[PointerCodec]

    if TYPE_CHECKING:
        # These tell a type checker what may be assigned to a field of this type.
        def __get__(self, instance: object, owner: object) -> Self: ...
        def __set__(self, instance: object, value: Ref[T]) -> None: ...

    else:

        def __int__(self):
            # Without this, int() would read the memory as decimal digits.
            raise TypeError(f"{type(self).__name__} is no number; use its address, or index it")

    def __init_subclass__(cls, **keywords: Any) -> None:
        super().__init_subclass__(**keywords)
        if "__codec__" not in vars(cls) and hasattr(cls, "__codec__"):
            cls.__codec__ = cls.__codec__.renamed(cls.__name__)
        if "__codec__" in vars(cls):
            cls.__codec__.type = cls
        _native.accelerate(cls)

    @classmethod
    def _specialise(cls, item: Any) -> Any:
        """`cls[item]`, when C has not found it in the element's `derived`."""
        if isinstance(item, TypeVar):
            return GenericAlias(cls, item)
        if hasattr(cls, "__codec__"):
            raise TypeError(f"{cls.__name__} already has an element type")
        if isinstance(item, ForwardRef):
            item = item.__forward_arg__
        scope = Scope.of_subscript()
        text = str(item) if isinstance(item, str) else None
        try:
            if text is not None:
                if text.isidentifier() and scope.awaits(text):
                    return cls._deferred(text, Forward(text, scope))
                item = scope.evaluate(text)
            return cls._subscript(item, scope)
        except LayoutError as error:
            if text is not None:
                return cls._deferred(text, Forward(text, scope))
            # This may be a hint such as Pointer[int], so only using the class is an error.
            return cls._deferred(getattr(item, "__name__", repr(item)), str(error))

    @classmethod
    def _subscript(cls, item: object, scope: Scope) -> Any:
        if _is_void(item):
            return cls._over(VOID, item)
        element, markers = read(item, scope)
        refuse(markers.keys() - _OF_OUTPUTS - {Const, Numbered})
        if markers.keys() & _OF_OUTPUTS:
            # The class is that of any other pointer to these. Only a signature reads the markers.
            return Annotated[cls._over(element), Target(markers)]
        return cls._over(element, item)

    @classmethod
    def _over(cls, element: Codec, item: object = None) -> type[Self]:
        """The one subclass whose elements have this codec."""
        if cls not in element.derived:
            cls._check_element(element)
            name = f"{cls.__name__}[{element}]"
            made = cls._subclass(PointerCodec(name, element))
            _habits.add_to_pointer(made, [field.name for field in element.fields])
            element.derived.setdefault(cls, made)
        special: type[Self] = element.derived[cls]
        if item is not None and "_item" not in vars(special):
            special._item = item  # type: ignore[attr-defined]
        return special

    @classmethod
    def _deferred(cls, spelling: str, target: Forward | str) -> type[Self]:
        def resolve() -> PointerCodec:
            if isinstance(target, str):
                raise LayoutError(target)
            item = target.resolve()
            return cls._over(VOID if _is_void(item) else codec_of(item), item).__codec__

        codec = PointerCodec(f"{cls.__name__}[{spelling}]", resolve)
        codec.spelling, codec.impossible = spelling, isinstance(target, str)
        return cls._subclass(codec)

    @classmethod
    def _subclass(cls, codec: PointerCodec) -> type[Self]:
        body = {"__slots__": (), "__codec__": codec, "__module__": cls.__module__}
        return type(cls)(codec.name, (cls,), body | {"__doc__": cls.__doc__})  # type: ignore

    @classmethod
    def _check_element(cls, element: Codec) -> None:
        if element.kind == "array" and element.length == UNKNOWN:
            raise LayoutError("a pointer to a flexible array is a pointer to its element")

    @classmethod
    def _wrap_other(cls, obj: object) -> Self:
        """`wrap`, for what is not bytes, a bytearray or one of our views."""
        from structbind._interop import foreign

        place = foreign.locate(obj)
        if place is None:
            return cls._wrap_buffer(foreign.plain_buffer(obj, f"{cls.__name__}.wrap"), obj)
        address, size = place
        element = cls.__codec__.target()
        count = size // element.size if size is not None and element.size else None
        return cls.from_address(address, count, owner=obj)

    def __exit__(self, *exception: object) -> None:
        self.close()

    def get_pointer(self, i: SupportsIndex = 0) -> Self:
        """A view whose address is `i` elements on, and whose limit and capacity are `i` less."""
        skip = operator.index(i)
        if skip == 0 and known_length(self) == UNKNOWN:
            return self.wrap(self)
        if not 0 <= skip <= len(self):
            raise IndexError(f"get_pointer takes 0 to {len(self)} on this pointer; got {skip}")
        view = self._part(skip, self.capacity - skip)
        view.limit, view.position = self.limit - skip, self.position
        return view

    def copy_from(self, source: Iterable[T] | object) -> Self:
        """Copy a pointer's window, a struct, raw bytes or values to the start of the window.

        The source may overlap, and stays its owner's. Copied pointers keep their targets alive.
        """
        from structbind._interop import foreign

        codec = _native.codec_of_view(self)
        element = codec.element
        raw = foreign.same_bytes(source, codec)
        if raw is None:
            if not isinstance(source, Iterable) or isinstance(source, str | Set | Mapping):
                raise TypeError(f"cannot copy {type(source).__name__} to {codec}")
            values = list(islice(source, len(self) + 1))
            if len(values) > len(self):
                given = len(source) if isinstance(source, Sized) else "more"
                raise ValueError(f"{codec} has room for {len(self)} elements; got {given}")
            self[: len(values)] = values
            return self
        size = _native.extent(raw)[1]
        if size > 0 and element.size and size % element.size:
            raise ValueError(f"{codec} takes whole elements of {element.size} bytes; got {size}")
        _native.copy(self, raw)
        return self

    def fill(self, byte: SupportsIndex) -> Self:
        """Set every byte of the window, letting go of what its pointer fields kept alive."""
        _native.fill(self, checked_byte(byte))
        return self

    def zero(self) -> Self:
        """`fill(0)`."""
        return self.fill(0)

    def as_buffer(self) -> memoryview:
        """The window as a memoryview that Python can index: of numbers, or else of bytes.

        It keeps the memory valid, even after `close`.
        """
        kind = _native.codec_of_view(self).element.kind
        indexable = kind in INTEGERS | FLOATS | BYTES and kind not in ("float16", "long double")
        len(self)  # Raises what is wrong with a pointer that has no length.
        return memoryview(self if indexable else VoidPtr.wrap(self))

    def _part(self, start: int, count: int) -> Self:
        """A view of elements that are known to lie within the capacity."""
        codec = _native.codec_of_view(self)
        size = codec.element.size
        part: Self = _native.span_at(codec, self, start * size, count, size)
        return part

    def __dir__(self) -> Iterable[str]:
        return [name for name in super().__dir__() if not _habits.is_absent(self, name)]

    def __repr__(self) -> str:
        name = type(self).__name__
        if _native.is_closed(self):
            return f"<closed {name}>"
        if known_length(self) == UNKNOWN:
            return f"<{name} {'NULL' if self.is_null else f'at {self.address:#x}'}>"
        bounds = f"position={self.position} limit={self.limit} capacity={self.capacity}"
        return f"<{name} at {self.address:#x} {bounds}>"

    def __copy__(self) -> Self:
        if known_length(self) == UNKNOWN:
            return self.wrap(self)
        copied = _native.Pointer.__new__(type(self), self.capacity)
        _native.copy(copied, self._part(0, self.capacity))
        copied.limit, copied.position, copied._mark = self.limit, self.position, self._mark
        return copied

    def __deepcopy__(self, memo: object) -> Self:
        return self.__copy__()

    def __reduce_ex__(self, protocol: SupportsIndex) -> tuple[Any, ...]:
        from structbind._types import pickling

        return pickling.reduce_pointer(self, int(protocol))


provided.pointer_class = Pointer._over


def _is_void(item: object) -> bool:
    return item is None or item is NoneType or item is Any


def checked_byte(byte: SupportsIndex) -> int:
    value = operator.index(byte)
    if not 0 <= value <= 255:
        given = f"; got {value}" if value.bit_length() < 64 else ""
        raise OverflowError(f"a byte is 0 to 255{given}")
    return value


def _string_codec(name: str, character: Codec) -> Codec:
    codec = PointerCodec(name, character, "string")
    codec.type = Pointer._over(character)
    return codec


VoidPtr: TypeAlias = Pointer[Any]
"""`void *`. It takes any pointer, struct or buffer, and counts its length in bytes."""

CString = Annotated[str | None, _string_codec("CString", SCALARS["c_char"])]
"""`const char *`. It reads as a copy of the text, and a field keeps what was assigned alive."""

WString = Annotated[str | None, _string_codec("WString", SCALARS["wchar_t"])]
"""`const wchar_t *`. C gets a copy of the text, which a field keeps alive."""

if TYPE_CHECKING:
    Ref: TypeAlias = (
        OneStruct[T]
        | OneObject[T]
        | Elements[T]
        | Elements[Array[T]]
        | AnyAddress[T]
        | NumpyArray
        | Sequence[T]
        # For an array of handles. No protocol can say that `T` points to the objects' class.
        | Sequence[OneObject[object]]
        | Text[T]
        | None
    )
    """A `T *` parameter. It takes a struct, a pointer, a buffer, a list or None for the call."""

    Mut: TypeAlias = Ref[T]
    """A `T *` parameter that C may write to."""
else:

    class Ref:
        """`Ref[T]` is a `const T *` parameter. It owns nothing."""

        def __class_getitem__(cls, item):
            return _parameter(item, OnlyRead())

        def __new__(cls, *args, **keywords):
            raise TypeError("Ref[T] annotates a parameter; allocate memory with Pointer[T](n)")

    class Mut:
        """`Mut[T]` is a `T *` parameter that C may write to. It owns nothing.

        Read-only memory still passes, since many libraries forget `const`. C gets a private copy
        of it, and if C changes that, the call raises TypeError.
        """

        def __class_getitem__(cls, item):
            return _parameter(item, Written())

        def __new__(cls, *args, **keywords):
            raise TypeError("Mut[T] annotates a parameter; allocate memory with Pointer[T](n)")


def _parameter(item: Any, access: Marker) -> object:
    pointer: Any = Pointer[item]
    if any(isinstance(each, Const) for each in getattr(item, "__metadata__", ())):
        return Annotated[pointer, access, ConstTarget()]
    return Annotated[pointer, access]
