"""From a function's annotations to the codec of a pointer to it.

This module, with the calling convention, is imported when the first function is declared. A program
that only uses data does not wait for it.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from structbind import _native
from structbind._calls.signature import MAX_BY_VALUE, Declared, Signature, convention
from structbind._close_matches import did_you_mean
from structbind._codecs.codec import Codec
from structbind._codecs.kinds import ADDRESSES, INTEGERS, without_enum
from structbind._declare.contracts import read_parameter, read_result
from structbind._errors import LayoutError
from structbind._layout import ctype as c
from structbind._layout.targets import HOST

if TYPE_CHECKING:
    from structbind._declare.scope import Scope

_REFUSED = {
    "array": "C passes an array as a pointer; use sb.Ref",
    "text": "C passes an array as a pointer; use sb.CString or sb.Ref[sb.c_char]",
    "bytes": "C passes an array as a pointer; use sb.Ref[sb.uint8]",
    "swapped": "a number that is passed by value has the machine's byte order",
    "opaque": "an opaque type can only be passed as sb.Pointer[...]",
}


class FunctionCodec(Codec):
    """The codec of a function pointer. Its `signature` knows how to make the call."""

    __slots__ = ()
    signature: Signature

    def __init__(self, name: str, signature: Signature) -> None:
        super().__init__("function", c.Pointer(self._c_name, "function"), name)
        self.signature = signature

    def parts(self) -> tuple[Codec | None, Sequence[Codec], bool]:
        signature = self.signature
        result = signature.returned.codec if signature.returned else None
        return result, [each.codec for each in signature.declared], signature.variadic

    def accepts(self, given: Codec) -> bool:
        if given.kind != "function":
            return False
        result, parameters, variadic = self.parts()
        their_result, their_parameters, their_variadic = given.parts()
        if (len(parameters), variadic) != (len(their_parameters), their_variadic):
            return False
        # The given function must take what our callers pass, and give what they expect.
        takes = all(map(_passes_alike, their_parameters, parameters))
        return takes and _passes_alike(result, their_result)

    def _c_name(self) -> str:
        result, parameters, variadic = self.parts()
        names = [codec.ctype.name for codec in parameters] + ["..."] * variadic
        declarator = f"(*)({', '.join(names) or 'void'})"
        return c.spell(result.ctype.name if result else "void", declarator)


def declare(
    title: str,
    annotations: dict[str, Any],
    result: Any,
    variadic: bool,
    scope: Scope,
    defaults: Mapping[str, object] = {},
    check: Callable[..., object] | None = None,
) -> FunctionCodec:
    """Raises LayoutError for what could not be called correctly. A Function type has no title."""
    where = "the result"
    try:
        returned, returned_contracts = read_result(result, scope)
        if returned:
            _check_passable(returned)
        read = {}
        for position, (name, annotation) in enumerate(annotations.items(), 1):
            where = f"argument {name if title else position}"
            read[name] = where, *read_parameter(annotation, scope)
            _check_passable(read[name][1])

        codecs = {name: codec for name, (_, codec, _) in read.items()}
        spelled = ", ".join([*map(str, codecs.values()), *["VarArgs"] * variadic])
        spelling = f"Function[[{spelled}], {returned}]"
        subject = title or spelling
        parameters = [
            Declared(name, f"{place} of {subject}", codec, contracts)
            for name, (place, codec, contracts) in read.items()
        ]
        # Only a callback's result is ever converted, and so only that is named in an error.
        label = "the callback's result"
        outcome = Declared("return", label, returned, returned_contracts) if returned else None
        for parameter in parameters:
            if parameter.contracts:
                where = read[parameter.name][0]
                _check_contracts(parameter, codecs, outcome)
        where = "the result"
        if outcome and outcome.contracts:
            _check_contracts(outcome, codecs, outcome)
        _check_check(check, returned)
        where = "the signature"
        fixed = len(parameters) if variadic else None
        signature = Signature(subject, parameters, outcome, fixed, defaults, check)
        return FunctionCodec(spelling, signature)
    except LayoutError as error:
        raise LayoutError(f"{where} of {title or 'a Function'}: {error}") from error.__cause__


def _check_passable(codec: Codec) -> None:
    kind = without_enum(codec).kind
    if codec.ctype.kind == "vector":
        kind = "swapped" if codec.element.kind == "swapped" else "vector"
    if kind in _REFUSED:
        raise LayoutError(_REFUSED[kind])
    if kind in ADDRESSES or kind in INTEGERS:
        return
    try:
        if codec.open_ended:
            raise LayoutError("its flexible array would be left behind")
        if codec.size > MAX_BY_VALUE:
            raise LayoutError(f"it is larger than {MAX_BY_VALUE} bytes")
        convention.check(codec.ctype, HOST)
    except LayoutError as reason:
        raise LayoutError(
            f"{codec} cannot be passed by value, because {reason}; use a pointer to it"
        ) from None


def _check_contracts(
    declared: Declared, parameters: dict[str, Codec], result: Declared | None
) -> None:
    contracts = declared.contracts
    if isinstance(contracts.length, str):
        count = _other_parameter("sb.Length", contracts.length, declared, parameters)
        if (count.target() if count.kind == "pointer" else count).kind not in INTEGERS:
            raise LayoutError(
                f"sb.Length names an integer, or a pointer to one; {contracts.length} is {count}"
            )
    element = declared.codec.element
    if contracts.length is not None and element and element.kind == "opaque":
        raise LayoutError(f"sb.Length does not apply to a pointer to {element}, which is opaque")
    if contracts.kept_by == "return":
        if result is None or result.codec.kind != "pointer" or result.contracts.owned is None:
            raise LayoutError('sb.Kept(by="return") needs a result that is a pointer with sb.Owned')
    elif contracts.kept_by is not None:
        holder = _other_parameter("sb.Kept", contracts.kept_by, declared, parameters)
        if holder.kind != "pointer":
            raise LayoutError(f"sb.Kept names a pointer; {contracts.kept_by} is {holder}")
    for free in (contracts.owned, contracts.owned_target):
        if isinstance(free, _native.Function):
            _check_deallocator(free)


def _other_parameter(
    marker: str, name: str, declared: Declared, parameters: dict[str, Codec]
) -> Codec:
    others = [other for other in parameters if other != declared.name]
    if name not in others:
        hint = did_you_mean(name, others) or f"; the others are {', '.join(others) or 'none'}"
        raise LayoutError(f"{marker} names {name!r}, which is no other parameter{hint}")
    return parameters[name]


def _check_deallocator(free: _native.Function) -> None:
    signature = free._codec.signature
    first, *others = signature.parameters or [None]
    takes_address = (
        first is not None
        and first.codec.kind in ("pointer", "string", *INTEGERS)
        and first.codec.size == HOST.pointer_size
    )
    if not free or not takes_address or not all(hasattr(other, "default") for other in others):
        raise LayoutError(
            f"sb.Owned takes a function of one pointer; got {signature}, which is {free._codec}"
        )


def _check_check(check: object, result: Codec | None) -> None:
    if check is _native.check_errno and (
        result is None or without_enum(result).kind not in INTEGERS | ADDRESSES
    ):
        raise LayoutError(f"sb.check_errno looks for -1 or NULL, which {result} cannot be")


def _passes_alike(ours: Codec | None, theirs: Codec | None) -> bool:
    if ours is None or theirs is None:
        return ours is theirs
    if ours.kind in ("int8", "uint8") and theirs.kind != "enum":
        return ours.kind == theirs.kind
    if ours.size != theirs.size or not ours.accepts(theirs):
        return False
    # Types that share their memory may still travel apart, as a vector and an array of floats do.
    plans = [convention.plan([each.ctype], None, None, HOST) for each in (ours, theirs)]
    return bool(plans[0] == plans[1])
