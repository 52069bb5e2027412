"""A signature: the types and contracts of a call, joined to the plan of where each value goes."""

import operator
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from structbind import _native
from structbind._close_matches import did_you_mean
from structbind._codecs.codec import Codec
from structbind._codecs.scalars import SCALARS
from structbind._declare.annotations import codec_of
from structbind._declare.contracts import Contracts
from structbind._errors import LayoutError
from structbind._layout.conventions.plans import Plan, Route, round_up
from structbind._layout.targets import HOST
from structbind._types.pointer import CString, VoidPtr

MAX_PARAMETERS = 1000
# Half of a usual thread's stack. A call also checks what its own thread has left.
MAX_BY_VALUE = 4 * 2**20

# `importlib.import_module` would be one more import for the first call to wait for.
convention = __import__(f"structbind._layout.conventions.{_native.CONVENTION}", fromlist=["plan"])

_NO_INDEX = -1
# By the letters with which binding.c describes a variadic call's extra arguments.
_EXTRAS = {
    "i": SCALARS["ssize_t"],
    "u": SCALARS["size_t"],
    "d": SCALARS["float64"],
    "s": codec_of(CString),
    "p": VoidPtr.__codec__,
}


class Declared:
    """A parameter or a result, as its annotation gives it."""

    __slots__ = ("codec", "contracts", "label", "name")

    def __init__(self, name: str, label: str, codec: Codec, contracts: Contracts) -> None:
        self.name, self.label, self.codec, self.contracts = name, label, codec, contracts


class Signature(_native.Signature):
    """`fixed` is the number of parameters before C's `...`, or None if there is no such thing."""

    __slots__ = ("_prototype", "declared", "returned", "title")

    def __init__(
        self,
        title: str,
        declared: Sequence[Declared],
        returned: Declared | None,
        fixed: int | None = None,
        defaults: Mapping[str, object] = {},
        check: Callable[..., object] | None = None,
    ) -> None:
        if len(declared) > MAX_PARAMETERS:
            raise LayoutError(f"a call has at most {MAX_PARAMETERS} arguments; got {len(declared)}")
        self.title, self.declared, self.returned = title, declared, returned
        self._prototype: Any = None
        ctypes = [each.codec.ctype for each in declared]
        result_ctype = None if returned is None else returned.codec.ctype
        plan: Plan = convention.plan(ctypes, result_ctype, fixed, HOST)
        frame = _Frame(plan, declared)
        parameters = tuple(map(frame.parameter, declared, plan.arguments))
        for parameter in parameters:
            if parameter.name in defaults:
                parameter.default = defaults[parameter.name]
        result = None
        if returned is not None and plan.result is not None:
            result = frame.parameter(returned, plan.result, is_result=True)
        stack = plan.stack_size, plan.stack_alignment, plan.detail, plan.in_words
        variadic = fixed == len(declared)
        room = frame.size, frame.alignment
        super().__init__(title.removesuffix("()"), parameters, result, variadic, check, stack, room)

    def __repr__(self) -> str:
        return self.title

    def misfit(self, given: int, keywords: tuple[str, ...] | None) -> str:
        names = [each.name for each in self.declared]
        takes = f"{self} takes {len(names)} argument{'s' * (len(names) != 1)}"
        if given > len(names) and not self.variadic:
            return f"{takes}; got {given}"
        for name in keywords or ():
            if name in names[:given]:
                return f"{self} got argument {name} twice"
            if name not in names:
                return f"{self} has no argument {name!r}{did_you_mean(str(name), names)}"
        missing = [
            parameter.name
            for parameter in self.parameters[given:]
            if parameter.name not in (keywords or ()) and not hasattr(parameter, "default")
        ]
        return f"{takes}; missing {', '.join(missing)}"

    def variant(self, kinds: bytes) -> "Signature":
        fixed = len(self.declared)
        extras = [
            Declared("...", f"argument {position} of {self}", _EXTRAS[kind], Contracts())
            for position, kind in enumerate(kinds[: MAX_PARAMETERS + 1].decode(), fixed + 1)
        ]
        declared = [*self.declared, *extras]
        return Signature(self.title, declared, self.returned, fixed, check=self.check)

    def promote(self, value: Any, position: int) -> object:
        if type(value).__module__ == "numpy" and not hasattr(value, "__len__"):
            value = value.item()
        # Each of these could mean its value or its address.
        if isinstance(value, _native.Struct | complex) or _is_boxed_number(value):
            raise TypeError(
                f"argument {position} of {self} is variadic and cannot take a "
                f"{type(value).__name__}; pass a plain number, or a pointer such as sb.pointer(s)"
            )
        if not hasattr(value, "__len__"):
            if hasattr(value, "__index__"):
                return operator.index(value)
            if hasattr(value, "__float__"):
                return float(value)
        return value

    def invoke(self, where: tuple[int, int], release_gil: bool) -> None:
        self._through_libffi().call(*where, release_gil)

    def serve(self, function: _native.Function) -> int:
        address: int = self._through_libffi().serve(function)
        return address

    def _through_libffi(self) -> Any:
        if self._prototype is None:
            from structbind._calls.libffi import Prototype

            self._prototype = Prototype(self.parameters, self.result)
        return self._prototype


class _Frame:
    """Makes the parameters. Values that travel by address get room after the stack's arguments."""

    def __init__(self, plan: Plan, declared: Sequence[Declared]) -> None:
        self._declared = declared
        self._routes = plan.arguments
        self._by_value = 0
        self._notices = {each.contracts.until for each in declared} - {"replaced", "called"}
        self.size = plan.stack_start + plan.stack_size
        self.alignment = 16

    def parameter(
        self, declared: Declared, route: Route, is_result: bool = False
    ) -> _native.Parameter:
        name, label = declared.name, declared.label
        codec, contracts = declared.codec, declared.contracts
        self._by_value += 0 if is_result else codec.size
        if self._by_value > MAX_BY_VALUE:
            raise LayoutError(
                f"its arguments are larger than the {MAX_BY_VALUE} bytes that are safe to put on "
                "a stack; pass pointers"
            )
        copy_place = _NO_INDEX
        if route.by_address:
            # A struct result is written straight to its own memory.
            copy_place = 0 if is_result and codec.kind == "struct" else self._reserve(codec)
        parameter = _native.Parameter(name, label, codec, route.pieces, copy_place)
        parameter.written, parameter.reads_only = contracts.written, contracts.reads_only
        parameter.not_null, parameter.constant = contracts.not_null, contracts.constant
        parameter.is_id = contracts.is_id
        parameter.notifies = name in self._notices
        if contracts.needs_checking:
            from structbind._calls.contract_steps import apply_contracts

            apply_contracts(contracts, parameter, self._declared, self._routes)
        return parameter

    def _reserve(self, codec: Codec) -> int:
        self.alignment = max(self.alignment, codec.alignment)
        start = round_up(self.size, max(codec.alignment, 16))
        self.size = start + codec.size
        return start


def _is_boxed_number(value: object) -> bool:
    """A numpy array of no dimensions, or a ctypes number."""
    code = getattr(value, "_type_", None)
    return getattr(value, "ndim", None) == 0 or (isinstance(code, str) and code not in "PzZ")
