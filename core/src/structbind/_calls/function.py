"""Function: a function pointer type, a bound C function, or a callback."""

from __future__ import annotations

import operator
from collections.abc import Callable
from types import GenericAlias
from typing import (
    TYPE_CHECKING,
    Annotated,
    Any,
    ClassVar,
    Generic,
    ParamSpec,
    Self,
    SupportsIndex,
    TypeVar,
)
from weakref import WeakValueDictionary

from structbind import _native
from structbind._declare.scope import Scope
from structbind._errors import LayoutError

if TYPE_CHECKING:
    from structbind._calls.function_codec import FunctionCodec

VarArgs = Annotated[Any, "..."]
"""C's `...`: `*args: sb.VarArgs`. What is passed is held only for the call."""

P = ParamSpec("P")
R = TypeVar("R")

# Each class holds the codecs whose ids are its key.
_classes: WeakValueDictionary[tuple[object, ...], type] = WeakValueDictionary()


class Function(_native.Function, Generic[P, R]):
    """A C function pointer: `Function[[parameter, ...], result]`.

    Calling that type with a Python callable makes a callback. C may call it, from any thread, for
    as long as the callback object lives; a struct field or an `sb.Kept` parameter keeps it alive.
    If the callable raises, `on_error(exception)` runs at once and C gets its result. Arguments
    stay valid until a call returns, and a pointer that it returns is C's unless it is `sb.Owned`.
    """

    __codec__: ClassVar[FunctionCodec]
    _codec: FunctionCodec

    def __class_getitem__(cls, item: Any) -> Any:
        from structbind._calls.function_codec import declare

        if not isinstance(item, tuple) or len(item) != 2:
            raise LayoutError("a function type is written Function[[parameter, ...], result]")
        parameters, result = item
        if parameters is ... or isinstance(parameters, ParamSpec) or isinstance(result, TypeVar):
            return GenericAlias(cls, item)
        if not isinstance(parameters, list | tuple):
            raise LayoutError("a function type's parameters are a list: Function[[...], result]")
        variadic = bool(parameters) and parameters[-1] is VarArgs
        fixed = parameters[:-1] if variadic else parameters
        named = {f"arg{i}": each for i, each in enumerate(fixed, 1)}
        codec = declare("", named, result, variadic, Scope.of_subscript())
        values = *codec.signature.declared, codec.signature.returned
        key = cls, variadic, *(each and (id(each.codec), each.contracts.key) for each in values)
        known = _classes.get(key)
        if known is None:
            body = {"__codec__": codec, "__module__": cls.__module__, "__slots__": ()}
            known = codec.type = _classes[key] = type(codec.name, (cls,), body)
        return known

    def __new__(
        cls,
        callback: Callable[P, R],
        /,
        *,
        on_error: Callable[[BaseException], R | None] | None = None,
    ) -> Self:
        codec = cls._type()
        if not callable(callback):
            remedy = "; for an address use from_address" if isinstance(callback, int) else ""
            raise TypeError(f"{codec} takes a callable; got {type(callback).__name__}{remedy}")
        if on_error is not None and not callable(on_error):
            raise TypeError(f"on_error takes a callable; got {type(on_error).__name__}")
        _check_callback(codec, callback)
        self = cls._at(codec, 0, None, True)
        self._serve(callback, on_error)
        return self

    @classmethod
    def from_address(
        cls, address: SupportsIndex, owner: object = None, *, release_gil: bool = True
    ) -> Self:
        """The C function at an address, which nothing can check. `owner` is kept alive with it."""
        return cls._at(cls._type(), operator.index(address), owner, release_gil)

    if TYPE_CHECKING:

        def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R: ...

        # These tell a type checker what may be assigned to a field of this type.
        def __get__(self, instance: object, owner: object) -> Self: ...
        def __set__(self, instance: object, value: Callable[P, R] | None) -> None: ...

    @classmethod
    def _type(cls) -> FunctionCodec:
        if not hasattr(cls, "__codec__"):
            raise TypeError("Function needs a signature, as in Function[[sb.c_int], None]")
        return cls.__codec__

    @property
    def _as_parameter_(self) -> object:
        import ctypes

        argument: Any = ctypes.c_void_p(self.address)
        argument.function = self
        return argument

    def __repr__(self) -> str:
        if "__name__" in vars(self):
            return f"<C function {self._codec.signature}: {self._codec}>"
        return f"<{self._codec} {f'at {self.address:#x}' if self else 'NULL'}>"

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __reduce__(self) -> str:
        if "__qualname__" not in vars(self):
            raise TypeError(f"cannot pickle {self._codec}: an address means nothing elsewhere")
        return str(vars(self)["__qualname__"])


def _check_callback(codec: FunctionCodec, callback: object) -> None:
    if codec.signature.variadic:
        raise LayoutError(f"a callback cannot be variadic; got {codec}")
    for each in codec.signature.declared:
        if each.contracts.owned_target is not None:
            raise LayoutError(
                f"{each.label} is sb.Owned, and a callback cannot hand memory to C that way; "
                "leave that contract out, and detach() what the callback stores"
            )
    # Wrapping it would convert every argument, where a C programmer expects a cast.
    is_c = isinstance(callback, Function) and not callback._is_callback
    if is_c and not codec.accepts(callback._codec):  # type: ignore[attr-defined]
        raise TypeError(
            f"{codec} cannot be made from the C function {callback!r}, whose type differs; cast it "
            "with from_address(function.address), or call it from a Python function"
        )
