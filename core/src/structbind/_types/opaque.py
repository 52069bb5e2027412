"""Incomplete types."""

from __future__ import annotations

from typing import Any, ClassVar, Self

from structbind._codecs.codec import ClassCodec
from structbind._declare.forward import announce
from structbind._declare.records import check_c_name
from structbind._declare.scope import Scope
from structbind._layout.ctype import Incomplete


class Opaque:
    """A struct that C declares and never defines: `class Device(sb.Opaque): ...`.

    It has no size and no instances. `Pointer[Device]` is a hashable handle to memory that C owns.
    The class keyword `name` gives its name in C.
    """

    __codec__: ClassVar[ClassCodec]

    def __init_subclass__(cls, *, name: str | None = None, **keywords: Any) -> None:
        c_name = cls.__name__ if name is None else check_c_name(f"{cls.__name__}: name", name)
        codec = ClassCodec(Incomplete(c_name), cls.__name__, getattr(cls, "__codec__", None))
        codec.type = cls
        cls.__codec__ = codec
        announce(cls.__name__, codec, Scope(cls.__name__))
        super().__init_subclass__(**keywords)

    def __new__(cls, *args: object, **keywords: object) -> Self:
        raise TypeError(
            f"{cls.__name__} is opaque; C makes one and gives a Pointer[{cls.__name__}]"
        )
