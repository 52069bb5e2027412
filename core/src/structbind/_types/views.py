"""What the Python classes of structs, arrays and pointers share."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from structbind import _native
from structbind._codecs import provided
from structbind._codecs.codec import UNKNOWN, Codec
from structbind._errors import NullPointerError

if TYPE_CHECKING:
    from structbind._native import View as _Base
    from structbind._types.pointer import Pointer
else:
    _Base = object


class Shared(_Base):
    """Only special names live here, since every other name of a struct belongs to its fields."""

    __slots__ = ()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        # numpy asks for this only after the buffer protocol failed, and hides that error.
        import numpy

        return (numpy.array if copy else numpy.asarray)(memoryview(self), dtype)

    @property
    def _as_parameter_(self) -> object:
        from structbind._interop.foreign import as_ctypes_argument

        return as_ctypes_argument(self)


class SharedElements(Shared):
    """What arrays and pointers have, and structs do not."""

    __slots__ = ()

    def __dlpack__(
        self: Any,
        *,
        stream: object = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> Any:
        from structbind._interop import dlpack

        return dlpack.export(self, stream, max_version, dl_device, copy)

    def __dlpack_device__(self) -> tuple[int, int]:
        from structbind._interop import dlpack

        return dlpack.CPU, 0


def known_length(span: _native.Span[Any]) -> int:
    """The length of an open span, or UNKNOWN."""
    try:
        return len(span)
    except (TypeError, NullPointerError):
        return UNKNOWN


def pointer_into(view: _native.View, element: Codec, offset: int, count: int) -> Pointer[Any]:
    """A pointer to elements that are known to lie in a view, at a byte offset from its data."""
    codec = provided.pointer_class(element).__codec__
    pointer: Pointer[Any] = _native.span_at(codec, view, offset, count, element.size)
    return pointer


def pointer_to_object(view: _native.Opaque) -> Pointer[Any]:
    """A pointer to C's object, which is a view of the instance that stands for it."""
    pointer: Pointer[Any] = provided.pointer_class(_native.codec_of_view(view)).wrap(view)
    return pointer
