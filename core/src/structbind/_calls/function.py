"""Function: a function pointer type, a bound C function, or a callback."""

from __future__ import annotations

import operator
from collections.abc import Callable
from types import GenericAlias
from typing import TYPE_CHECKING, Any, ClassVar, Generic, ParamSpec, Self, SupportsIndex, TypeVar
from weakref import WeakValueDictionary

from structbind import _native
from structbind._calls.signature import Signature, VarArgs, declare
from structbind._close_matches import did_you_mean
from structbind._declare.scope import Scope
from structbind._errors import LayoutError

P = ParamSpec("P")
R = TypeVar("R")

# Each class holds the codecs whose ids are its key.
_classes: WeakValueDictionary[tuple[object, ...], type] = WeakValueDictionary()


class Function(_native.Function, Generic[P, R]):
    """A C function pointer: `Function[[parameter, ...], result]`.

    Calling that type with a Python callable makes a callback. C may call it, from any thread, for
    as long as the callback object lives; a struct field that holds it keeps it alive. Arguments
    stay valid until a call returns, and a pointer that it returns is C's.
    """

    __codec__: ClassVar[Signature]
    _codec: Signature

    def __class_getitem__(cls, item: Any) -> Any:
        if not isinstance(item, tuple) or len(item) != 2:
            raise LayoutError("a function type is written Function[[parameter, ...], result]")
        parameters, result = item
        if parameters is ... or isinstance(parameters, ParamSpec) or isinstance(result, TypeVar):
            return GenericAlias(cls, item)
        if not isinstance(parameters, list | tuple):
            raise LayoutError("a function type's parameters are a list: Function[[...], result]")
        variadic = bool(parameters) and parameters[-1] is VarArgs
        named = {str(i): each for i, each in enumerate(parameters[: -1 if variadic else None], 1)}
        codec = declare("", named, result, variadic, Scope.of_subscript())
        key = cls, variadic, codec.direct, id(codec.element), *(id(f.codec) for f in codec.fields)
        known = _classes.get(key)
        if known is None:
            body = {"__codec__": codec, "__module__": cls.__module__, "__slots__": ()}
            known = codec.type = _classes[key] = type(codec.name, (cls,), body)
        return known

    def __new__(cls, callback: Callable[P, R], /) -> Self:
        signature = cls._signature()
        if not callable(callback):
            remedy = "; for an address use from_address" if isinstance(callback, int) else ""
            raise TypeError(f"{signature} takes a callable; got {type(callback).__name__}{remedy}")
        if signature.variadic:
            raise LayoutError(f"a callback cannot be variadic; got {signature}")
        self = cls._at(signature, 0, None, True)
        if not self._serve(callback):
            self._move(signature.prototype.serve(self))
        return self

    @classmethod
    def from_address(
        cls, address: SupportsIndex, owner: object = None, *, release_gil: bool = True
    ) -> Self:
        """The C function at an address, which nothing can check. `owner` is kept alive with it."""
        return cls._at(cls._signature(), operator.index(address), owner, release_gil)

    if TYPE_CHECKING:

        def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R: ...

        # These tell a type checker what may be assigned to a field of this type.
        def __get__(self, instance: object, owner: object) -> Self: ...
        def __set__(self, instance: object, value: Callable[P, R] | None) -> None: ...

    @classmethod
    def _signature(cls) -> Signature:
        if not hasattr(cls, "__codec__"):
            raise TypeError("Function needs a signature, as in Function[[sb.c_int], None]")
        return cls.__codec__

    def _call(self, args: tuple[object, ...], keywords: dict[str, object]) -> object:
        """A call with keywords, defaults, variadic arguments or the wrong number of arguments."""
        signature = self._codec
        count = len(signature.fields)
        if len(args) > count and not signature.variadic:
            raise TypeError(f"{signature.title} takes {_arguments(count)}; got {len(args)}")
        values = [*args, *self._rest(len(args), keywords)]
        target: Any = self
        if signature.variadic:
            variant = signature.with_extras(values[count:])
            target = Function._at(variant, self.address, self, self._release_gil)
        return target(*values)

    def _rest(self, given: int, keywords: dict[str, object]) -> list[object]:
        """The values of the parameters that were not given by position."""
        title = self._codec.title
        names = [field.name for field in self._codec.fields]
        for name in keywords:
            if name in names[:given]:
                raise TypeError(f"{title} got argument {name} twice")
            if name not in names:
                raise TypeError(f"{title} has no argument {name!r}{did_you_mean(name, names)}")
        known = vars(self).get("_defaults", {}) | keywords
        if missing := [name for name in names[given:] if name not in known]:
            raise TypeError(f"{title} takes {_arguments(len(names))}; missing {', '.join(missing)}")
        return [known[name] for name in names[given:]]

    @property
    def _as_parameter_(self) -> object:
        import ctypes

        argument: Any = ctypes.c_void_p(self.address)
        argument.function = self
        return argument

    def __repr__(self) -> str:
        if "__name__" in vars(self):
            return f"<C function {self._codec.title}: {self._codec}>"
        return f"<{self._codec} {f'at {self.address:#x}' if self else 'NULL'}>"

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __reduce__(self) -> str:
        if "__qualname__" not in vars(self):
            raise TypeError(f"cannot pickle {self._codec}: an address means nothing elsewhere")
        return str(vars(self)["__qualname__"])


def _arguments(count: int) -> str:
    return f"{count} argument{'s' * (count != 1)}"
