"""Incomplete types."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, ClassVar, NoReturn, Self, SupportsIndex

from structbind import _native
from structbind._codecs.codec import ClassCodec
from structbind._declare.forward import announce
from structbind._declare.records import check_c_name
from structbind._declare.scope import Scope
from structbind._layout.ctype import Incomplete
from structbind._types.views import pointer_to_object


class OpaqueType(type):
    """Gives an opaque class no `__dict__` unless it asks for one, as a struct has none."""

    def __new__(
        cls, name: str, bases: tuple[type, ...], body: dict[str, Any], /, **keywords: Any
    ) -> OpaqueType:
        return super().__new__(cls, name, bases, {"__slots__": (), **body}, **keywords)


class Opaque(_native.Opaque, metaclass=OpaqueType):
    """A struct that C declares and never defines: `class Device(sb.Opaque): ...`.

    It has no size. `Pointer[Device]` is a hashable handle to memory that C owns. An instance of a
    subclass stands for C's object, and only a form makes one. The class keyword `name` gives its
    name in C.
    """

    __module__ = "structbind"

    __codec__: ClassVar[ClassCodec]

    def __init_subclass__(cls, *, name: str | None = None, **keywords: Any) -> None:
        c_name = cls.__name__ if name is None else check_c_name(f"{cls.__name__}: name", name)
        codec = ClassCodec(Incomplete(c_name), cls.__name__, getattr(cls, "__codec__", None))
        codec.type, codec.is_object = cls, codec.base is not None
        cls.__codec__ = codec
        _native.accelerate(cls)
        announce(cls.__name__, codec, Scope(cls.__name__))
        super().__init_subclass__(**keywords)

    def __new__(cls, *args: object, **keywords: object) -> Self:
        raise TypeError(
            f"{cls.__name__} is opaque; C makes one and gives a Pointer[{cls.__name__}]"
        )

    if TYPE_CHECKING:

        def __c_object__(self) -> Self: ...

    @property
    def _as_parameter_(self) -> object:
        return pointer_to_object(self)._as_parameter_

    def __repr__(self) -> str:
        name = type(self).__name__
        if _native.is_closed(self):
            return f"<closed {name}>"
        return f"<{name} at {_native.extent(self)[0]:#x}>"

    def __reduce_ex__(self, protocol: SupportsIndex) -> NoReturn:
        raise TypeError(f"cannot copy or pickle {type(self).__name__}, which is C's own object")
