"""What a `T *` accepts, as type checkers see it. Never imported at run time."""

from typing import Any, Protocol, TypeVar

from typing_extensions import Buffer

from structbind._native import Struct

T_co = TypeVar("T_co", covariant=True)


class OneStruct(Protocol[T_co]):
    """`T` itself, but only where that is a struct: a number is no pointer to one."""

    def __copy__(self) -> T_co: ...
    def __deepcopy__(self, memo: object) -> Struct: ...


class OneObject(Protocol[T_co]):
    """An instance of an opaque class, which stands for C's object."""

    def __c_object__(self) -> T_co: ...


class Elements(Buffer, Protocol[T_co]):
    """A pointer, an array, or a buffer such as bytes or a bytearray."""

    def __getitem__(self, index: int, /) -> T_co: ...


class NumpyArray(Protocol):
    @property
    def __array_interface__(self) -> dict[str, Any]: ...
    def __len__(self) -> int: ...


class AnyAddress(Protocol[T_co]):
    """A function or a handle. The property is an `object`, which only `Ref[Any]` accepts."""

    @property
    def _as_parameter_(self) -> T_co: ...


class Text(Protocol[T_co]):
    """A `str`. Its length is an `int`, so only a pointer to integers or to void accepts it."""

    def __len__(self) -> T_co: ...
    def casefold(self) -> str: ...
