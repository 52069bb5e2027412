"""StructBuffer: a pointer to structs, with a cursor."""

from __future__ import annotations

import operator
from typing import Any, Self, SupportsIndex, TypeVar, overload

from structbind import _native
from structbind._close_matches import did_you_mean
from structbind._codecs.codec import Codec
from structbind._declare.scope import annotations_from
from structbind._errors import LayoutError
from structbind._types import contents
from structbind._types.array import Array
from structbind._types.operations import addressable_field, codec_alone
from structbind._types.pointer import Pointer
from structbind._types.struct import Record

S = TypeVar("S", bound=Record)

_NO_MARK = -1


class StructBuffer(Pointer[S]):
    """A `Pointer` to structs with a cursor. It owns or views its memory as any pointer does.

    Every struct that it gives is a view. Methods that change the buffer return it. In a subclass,
    an annotation that names a field becomes an attribute of the struct at the position.
    """

    __module__ = "structbind"
    __slots__ = ()

    def __init_subclass__(cls, **keywords: Any) -> None:
        super().__init_subclass__(**keywords)
        body = vars(cls)
        annotate = body.get("__annotate_func__")
        names = body.get("__annotations__") or (annotations_from(annotate) if annotate else {})
        # A class that is nested in its struct is declared before the fields are known.
        element = cls.__codec__.element if hasattr(cls, "__codec__") else None
        fields = {field.name for field in element.fields} if element else names
        for name in names:
            if name in fields and name not in body and (element or not name.startswith("_")):
                if hasattr(StructBuffer, name):
                    raise LayoutError(
                        f"{cls.__name__}.{name} would hide the buffer's own {name}; "
                        f"read the field as buffer.current.{name}"
                    )
                setattr(cls, name, _at_position(name))
                if cls.__setattr__ is _native.Pointer.__setattr__:
                    cls.__setattr__ = _set_known  # type: ignore[assignment]

    @classmethod
    def _check_element(cls, element: Codec) -> None:
        if element.kind != "struct":
            raise LayoutError(f"a StructBuffer holds structs or unions; use Pointer[{element}]")

    @property
    def remaining(self) -> int:
        """The number of structs from the position to the limit."""
        return len(self)

    @property
    def current(self) -> S:
        """The struct at the position."""
        try:
            return self[0]
        except IndexError:
            raise self._exhausted(1) from None

    def get(self, i: SupportsIndex | None = None) -> S:
        """The struct at the position, which then advances; or struct `i` from the start."""
        if i is not None:
            return self._part(self._absolute(i), 1)[0]
        struct = self.current
        self.position += 1
        return struct

    @overload
    def put(self, value: S | Pointer[S], /) -> Self: ...
    @overload
    def put(self, i: SupportsIndex, value: S, /) -> Self: ...
    def put(self, first: Any, second: Any = None, /) -> Self:
        """Copy a struct, or a pointer's window, to the position and advance past it.

        A source that is another StructBuffer advances too. `put(i, struct)` copies to struct `i`
        from the start, and moves nothing.
        """
        if second is not None:
            self._part(self._absolute(first), 1)[0] = second
            return self
        many = isinstance(first, Pointer)
        count = len(first) if many else 1
        if count > len(self):
            raise self._exhausted(count)
        self[:count] = first if many else [first]
        self.position += count
        if isinstance(first, StructBuffer) and first is not self:
            first.position += count
        return self

    def set(self, /, **fields: Any) -> Self:
        """Set fields of the struct at the position: all of them or, on an error, none."""
        current = self.current
        codec = _native.codec_of_view(current)
        resized = codec.flexible and codec.flexible.name in fields
        trial = _native.allocate_struct(codec, contents.flexible_count(current) if resized else 0)
        _native.Struct.__init__(trial, **fields)
        for field in codec.fields:
            # An iterator is used up by now, and a view of this struct is about to change.
            if field.name in fields and field.codec.kind in ("array", "struct"):
                fields[field.name] = getattr(trial, field.name)
        # Only the named fields are written, since another thread may be writing the others.
        _native.Struct.__init__(current, **fields)
        return self

    def column(self, field: str) -> Array[Any]:
        """One field of every struct in the window, as a strided view. Nothing is copied."""
        element = _native.codec_of_view(self).element
        found = addressable_field(element, field)
        if found is element.flexible:
            raise LayoutError(f"{found.label} is a flexible array, so it has no column")
        count = len(self)
        offset = self.position * element.size + (found.offset if count else 0)
        column: Array[Any] = _native.span_at(
            codec_alone(element, found).array(None), self, offset, count, element.size
        )
        return column

    def mark(self) -> Self:
        """Remember the position, until the position moves before it."""
        self._mark = self.position
        return self

    def reset(self) -> Self:
        """Go back to the mark."""
        len(self)  # Raises if the buffer is closed.
        if self._mark == _NO_MARK:
            raise ValueError(f"{type(self).__name__} has no mark; call mark() first")
        self.position = self._mark
        return self

    def rewind(self) -> Self:
        """Go back to the start, and forget the mark."""
        self.position = 0
        self._mark = _NO_MARK
        return self

    def flip(self) -> Self:
        """Make what lies before the position the window."""
        self.limit = self.position
        return self.rewind()

    def clear(self) -> Self:
        """Make the whole buffer the window. No memory is written."""
        self.limit = self.capacity
        return self.rewind()

    def compact(self) -> Self:
        """Move the window's structs to the start, and make what follows them the window."""
        count = len(self)
        _native.copy(self._part(0, count), self)
        self.clear().position = count
        return self

    def slice(self, offset: SupportsIndex = 0, count: SupportsIndex | None = None) -> Self:
        """A view of the window, or of `count` structs from `offset` in it, with a new cursor."""
        start = operator.index(offset)
        length = len(self) - start if count is None else operator.index(count)
        if start < 0 or length < 0 or start + length > len(self):
            raise IndexError(
                f"{length} structs from {start} are outside {type(self).__name__} "
                f"of length {len(self)}"
            )
        return self._part(self.position + start, length)

    def duplicate(self) -> Self:
        """A view of the same memory, with a copy of the cursor."""
        view = self.get_pointer()
        view._mark = self._mark
        return view

    def _absolute(self, i: SupportsIndex) -> int:
        index = operator.index(i)
        if not -self.limit <= index < self.limit:
            raise IndexError(
                f"index {index} is outside {type(self).__name__} of limit {self.limit}"
            )
        return index % self.limit

    def _exhausted(self, wanted: int) -> IndexError:
        return IndexError(
            f"{type(self).__name__} has {len(self)} structs left, from position {self.position} "
            f"to limit {self.limit}; {wanted} needed"
        )


def _set_known(buffer: StructBuffer[Any], name: str, value: object) -> None:
    """Refuses a misspelt field, which a __dict__ would take in silence."""
    cls = type(buffer)
    if not hasattr(cls, name) and not name.startswith("_"):
        raise AttributeError(f"{cls.__name__} has no field {name!r}{did_you_mean(name, dir(cls))}")
    object.__setattr__(buffer, name, value)


def _at_position(name: str) -> property:
    return property(
        lambda buffer: getattr(buffer.current, name),
        lambda buffer, value: setattr(buffer.current, name, value),
        doc=f"`{name}` of the struct at the position.",
    )
