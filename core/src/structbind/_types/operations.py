"""Operations on structs. They are functions because a struct's attributes are its fields."""

from __future__ import annotations

import operator
from typing import Any, SupportsIndex, TypeVar, overload

from structbind import _native
from structbind._codecs.codec import Codec
from structbind._codecs.kinds import without_enum
from structbind._codecs.scalars import SCALARS
from structbind._declare.annotations import codec_of
from structbind._errors import LayoutError
from structbind._interop.formats import numpy_dtype
from structbind._types import contents
from structbind._types.array import Array
from structbind._types.pointer import Pointer
from structbind._types.struct import Record
from structbind._types.views import known_length, pointer_into, pointer_to_object

T = TypeVar("T")
S = TypeVar("S", bound=Record)
_Object = TypeVar("_Object", bound=_native.Opaque)


def allocate(cls: type[S], count: SupportsIndex, /, **fields: Any) -> S:
    """A new struct that owns its memory, with `count` elements in its flexible array.

    If the array has a Length by name, that field starts as `count` unless it is given.
    """
    codec = codec_of(cls)
    if codec.flexible is None:
        raise TypeError(f"{codec} has no flexible array; sb.Pointer[T](n) allocates n of T")
    length = operator.index(count)
    if length < 0:
        raise ValueError(f"{codec.flexible.label} takes a count of 0 or more; got {length}")
    struct: S = _native.allocate_struct(codec, length)
    _native.Struct.__init__(struct, **fields)
    counter, formula = codec.flexible.count, codec.flexible.length
    if counter and formula and counter.name not in fields and codec.flexible.name not in fields:
        if (value := formula.derive(length)) is None:
            raise ValueError(f"no value of {counter.label} gives {length} elements")
        _native.Struct.__init__(struct, **{counter.name: value})
    return struct


def addressof(obj: Record | _native.Opaque | Pointer[Any] | Array[Any], /) -> int:
    """The address of a struct, an array or a pointer's window. The int keeps nothing alive."""
    return _native.extent(_view(obj, "addressof"))[0]


def close(obj: Record | _native.Opaque | Pointer[Any] | Array[Any] | _native.Id[Any], /) -> None:
    """End a view, and if it owns its memory, every view of that memory. Closing twice is harmless.

    The objects that were made from it are closed first. The memory is released once no export,
    pointer field, keeper or running call holds it.
    """
    if isinstance(obj, Pointer):
        obj.close()
    elif isinstance(obj, _native.Id):
        obj.__exit__()
    else:
        _native.close(_view(obj, "close"))


@overload
def pointer(obj: S, /) -> Pointer[S]: ...
@overload
def pointer(obj: _Object, /) -> Pointer[_Object]: ...
@overload
def pointer(obj: Array[T], /) -> Pointer[T]: ...
@overload
def pointer(obj: Record, /, field: str) -> Pointer[Any]: ...
def pointer(obj: Record | _native.Opaque | Array[Any], /, field: str | None = None) -> Pointer[Any]:
    """A pointer to a struct or an object, to a field or to an array's elements. It is a view.

    For an array, text or bytes field it points to the elements.
    """
    if isinstance(obj, _native.Opaque) and field is None:
        return pointer_to_object(obj)
    if not isinstance(obj, Record if field is not None else Record | Array):
        raise TypeError(f"pointer takes a struct, or an array alone; got {type(obj).__name__}")
    codec = _native.codec_of_view(obj)
    if isinstance(obj, Array):
        _native.extent(obj)  # Raises for a column, which has gaps.
        return pointer_into(obj, codec.element, 0, known_length(obj))
    if field is None:
        return pointer_into(obj, codec, 0, 1)
    found = addressable_field(codec, field)
    kind = found.codec.kind
    if kind == "array":
        return pointer(getattr(obj, field))
    if kind in ("text", "bytes"):
        char = SCALARS["c_char" if kind == "text" else "uint8"]
        return pointer_into(obj, char, found.offset, found.codec.size)
    return pointer_into(obj, codec_alone(codec, found), found.offset, 1)


def asdict(struct: Record, /) -> dict[str, Any]:
    """A copy of the fields, with structs as dicts and arrays as lists. Pointers stay views."""
    if not isinstance(struct, Record):
        raise TypeError(f"asdict takes a struct or a union; got {type(struct).__name__}")
    fields: dict[str, Any] = contents.plain(struct)
    return fields


def dtype(type: object, /) -> Any:
    """The numpy dtype with a type's exact layout, less its bitfields. No memory is touched."""
    return numpy_dtype(codec_of(type))


def addressable_field(struct: Codec, name: str) -> _native.Field:
    if not isinstance(name, str):
        raise TypeError(f"a field's name is a str; got {type(name).__name__}")
    for field in struct.fields:
        if field.name == name:
            if without_enum(field.codec).kind == "bits":
                raise LayoutError(f"{field.label} is a bitfield, so it has no address")
            return field
    raise AttributeError(struct.no_field(name))


def codec_alone(struct: Any, field: _native.Field) -> Codec:
    """How a field is read apart from its struct. Counted text need have no NUL, so as a pointer."""
    is_counted_text = field.codec.kind == "string" and field.name in struct.counts
    return field.codec.type.__codec__ if is_counted_text else field.codec


def _view(obj: object, function: str) -> _native.View:
    if not isinstance(obj, _native.View):
        raise TypeError(
            f"{function} takes a struct, an array or a pointer; got {type(obj).__name__}"
        )
    return obj
