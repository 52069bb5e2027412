"""Function: a function pointer type, a bound C function, or a callback."""

from __future__ import annotations

import operator
from collections.abc import Callable
from types import FunctionType, GenericAlias, MethodType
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

from structbind import _native
from structbind._codecs.first_use import InUse
from structbind._declare.scope import Scope
from structbind._errors import LayoutError

if TYPE_CHECKING:
    from structbind._calls.function_codec import FunctionCodec

VarArgs = Annotated[Any, "..."]
"""C's `...`: `*args: sb.VarArgs`. What is passed is held only for the call."""

# With these defaults a prototype is a plain subclass to a type checker.
if TYPE_CHECKING:
    import typing_extensions

    P = typing_extensions.ParamSpec("P", default=...)
    R = typing_extensions.TypeVar("R", default=Any)
else:
    P, R = ParamSpec("P"), TypeVar("R")


# The function types that are in use. Each holds the codecs whose ids are its key.
_classes = InUse()


class _SignatureOfInstances:
    """Lets `inspect.signature` show a prototype's parameters for each function of that type."""

    def __init__(self, declaration: FunctionType) -> None:
        self._declaration = declaration

    def __get__(self, instance: object, owner: type) -> object:
        import inspect

        if instance is None:
            return None
        return inspect.signature(MethodType(self._declaration, instance))


class Function(_native.Function, Generic[P, R]):
    """A C function pointer: `Function[[parameter, ...], result]`.

    Calling that type with a Python callable makes a callback. C may call it, from any thread, for
    as long as the callback object lives; a struct field or an `sb.Kept` parameter keeps it alive.
    If the callable raises, `on_error(exception)` runs at once and C gets its result. Arguments
    stay valid until a call returns, and a pointer that it returns is C's unless it is `sb.Owned`.
    A C function of ctypes, cffi or `numba.cfunc` is not wrapped: C calls it directly.

    A subclass with a body-less `__call__` is a prototype: a function type whose parameters have
    names and defaults. It takes the class keywords `release_gil` and `check`.
    """

    __module__ = "structbind"
    __codec__: ClassVar[FunctionCodec]
    _codec: FunctionCodec

    def __init_subclass__(
        cls,
        *,
        release_gil: bool = True,
        check: Callable[..., object] | None = None,
        **keywords: Any,
    ) -> None:
        super().__init_subclass__(**keywords)
        declaration = vars(cls).get("__call__")
        if isinstance(declaration, FunctionType) and not hasattr(cls, "__codec__"):
            from structbind._calls.function_codec import declare_def

            scope = Scope()
            scope.module_name = cls.__module__
            codec = declare_def(declaration, scope, check, prototype=cls.__name__)
            codec.type, codec.keeps_gil = cls, not release_gil
            cls.__codec__ = codec
            cls.__doc__ = cls.__doc__ or declaration.__doc__
            cls.__signature__ = _SignatureOfInstances(declaration)  # type: ignore[attr-defined]
            delattr(cls, "__call__")
        elif check is not None or not release_gil:
            raise LayoutError(f"{cls.__name__} has no __call__, so it is no prototype")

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
            codec.type = type(codec.name, (cls,), body)
            known = _classes.add(key, codec.type)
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
        if not isinstance(callback, FunctionType | MethodType):
            from structbind._interop.native_functions import native_code

            if native := native_code(callback, codec):
                if on_error is not None:
                    raise TypeError("on_error cannot apply to a C function, which raises nothing")
                return cls._at(codec, native[0], callback, native[1])
        _check_callback(codec, callback)
        self = cls._at(codec, 0, None, True)
        self._serve(callback, on_error)
        return self

    @classmethod
    def from_address(
        cls, address: SupportsIndex, owner: object = None, *, release_gil: bool = True
    ) -> Self:
        """The C function at an address, which nothing can check. `owner` is kept alive with it."""
        codec = cls._type()
        releases = release_gil and not codec.keeps_gil
        return cls._at(codec, operator.index(address), owner, releases)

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
    codec.check_callback()
    # Wrapping it would convert every argument, where a C programmer expects a cast.
    is_c = isinstance(callback, Function) and not callback._is_callback
    if is_c and not codec.accepts(callback._codec):  # type: ignore[attr-defined]
        raise TypeError(
            f"{codec} cannot be made from the C function {callback!r}, whose type differs; cast it "
            "with from_address(function.address), or call it from a Python function"
        )
