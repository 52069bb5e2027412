"""From a function's annotations to the codec of a pointer to it.

This module, with the calling convention, is imported when the first function is declared. A program
that only uses data does not wait for it.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Mapping, Sequence
from types import FunctionType
from typing import Annotated, Any

from structbind import _native
from structbind._calls.signature import MAX_BY_VALUE, Declared, Signature, convention
from structbind._codecs.codec import Codec
from structbind._codecs.kinds import ADDRESSES, INTEGERS, without_enum
from structbind._declare.contracts import read_parameter, read_result
from structbind._declare.scope import Scope, annotations_from
from structbind._errors import LayoutError
from structbind._layout import ctype as c
from structbind._layout.targets import HOST

_VARIADIC_FLAG, _KEYWORDS_FLAG = 4, 8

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
        values = *signature.declared, signature.returned
        self.has_siblings = any(each and each.contracts.needs_table for each in values)

    def check_callback(self) -> None:
        """Raise LayoutError if no Python callable can stand for this type."""
        if self.signature.variadic:
            raise LayoutError(f"a callback cannot be variadic; got {self}")
        for each in self.signature.declared:
            contracts = each.contracts
            if contracts.owned is not None or (
                contracts.target and contracts.target.owned is not None
            ):
                raise LayoutError(
                    f"{each.label} is sb.Owned, and a callback cannot hand memory to C that way; "
                    "leave that contract out, and detach() what the callback stores"
                )
            if contracts.borrowed is not None:
                raise LayoutError(f"{each.label} is sb.Borrowed, which no callback can honour")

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


def annotations_of(declaration: FunctionType, scope: Scope | None) -> dict[str, Any]:
    annotate = getattr(declaration, "__annotate__", None) if sys.version_info >= (3, 14) else None
    return annotations_from(annotate, scope) if annotate else declaration.__annotations__


def parameters_of(declaration: FunctionType) -> tuple[tuple[str, ...], dict[str, object]]:
    """The names of a def's parameters, without any *args, and their defaults."""
    code = declaration.__code__
    positional = code.co_varnames[: code.co_argcount]
    defaults = dict(zip(positional[::-1], (declaration.__defaults__ or ())[::-1], strict=False))
    names = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
    return names, defaults | (declaration.__kwdefaults__ or {})


def declare_def(
    declaration: FunctionType,
    scope: Scope,
    check: Callable[..., object] | None,
    prototype: str = "",
) -> FunctionCodec:
    """The type that a def declares. For a prototype's `__call__`, `self` is no parameter."""
    title = f"{prototype or declaration.__name__}()"
    code = declaration.__code__
    annotations = annotations_of(declaration, scope)
    names, defaults = parameters_of(declaration)
    variadic = bool(code.co_flags & _VARIADIC_FLAG)
    if code.co_flags & _KEYWORDS_FLAG or (variadic and code.co_kwonlyargcount):
        raise LayoutError(f"{title} cannot take **keywords, or anything after *args")
    if variadic:
        rest = annotations.get(name := code.co_varnames[len(names)])
        if (scope.evaluate(rest) if isinstance(rest, str) else rest) != Annotated[Any, "..."]:
            raise LayoutError(f"{title} is variadic, so write *{name}: sb.VarArgs")
    names = names[bool(prototype) :]
    for name in (*names, "return"):
        if name not in annotations:
            where = "the result (None for void)" if name == "return" else f"argument {name}"
            raise LayoutError(f"{where} of {title} needs a C type as its annotation")
    parameters = {name: annotations[name] for name in names}
    result = annotations["return"]
    return declare(title, parameters, result, variadic, scope, defaults, check, bool(prototype))


def declare(
    title: str,
    annotations: dict[str, Any],
    result: Any,
    variadic: bool,
    scope: Scope,
    defaults: Mapping[str, object] = {},
    check: Callable[..., object] | None = None,
    is_prototype: bool = False,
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
        for value in *parameters, outcome:
            if value and value.contracts.needs_checking:
                from structbind._calls.contract_checks import check_contracts

                where = "the result" if value is outcome else read[value.name][0]
                check_contracts(value, parameters, outcome, is_prototype or not title)
        where = "the result"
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
