"""Find the function to which a macro passes its parameters, so that its contracts carry over."""

from __future__ import annotations

from clang.cindex import Cursor

from structbind._tools.generate import model
from structbind._tools.generate.reading import libclang
from structbind._tools.generate.reading.libclang import CursorKind, TypeKind, kind
from structbind._tools.generate.reading.symbols import Symbols

# These have the value of their last part.
_TRANSPARENT = (
    CursorKind.IMPLICIT_CAST,
    CursorKind.PARENTHESES,
    CursorKind.CAST,
    CursorKind.DECLARATION_STATEMENT,
    CursorKind.VARIABLE,
)
# These always run their first part, as in `f(x) == 0` and `do f(x); while (0)`.
_FIRST_PART_RUNS = (
    CursorKind.UNARY_OPERATOR,
    CursorKind.BINARY_OPERATOR,
    CursorKind.BLOCK,
    CursorKind.DO,
)


def forward_of(
    wrapper: Cursor, signature: model.Signature, symbols: Symbols
) -> model.Forward | None:
    """`wrapper` is the C function around the macro, and `signature` its signature in the model."""
    call, gives_result = _inner(libclang.children(libclang.children(wrapper)[-1])[0]), True
    while kind(call) in _FIRST_PART_RUNS and (parts := libclang.children(call)):
        call, gives_result = _inner(parts[0]), False
    if kind(call) != CursorKind.CALL:
        return None
    callee, *given = libclang.children(call)
    name = _inner(callee)
    function = symbols.named(name.spelling) if kind(name) == CursorKind.REFERENCE else None
    if not isinstance(function, model.Function):
        return None
    names = (parameter.spelling for parameter in wrapper.get_arguments())
    own = dict(zip(names, signature.parameters, strict=True))
    arguments: dict[model.Slot, model.Slot | int] = {}
    for parameter, argument in zip(function.signature.parameters, given, strict=False):
        inner = _inner(argument)
        if kind(inner) == CursorKind.REFERENCE and inner.spelling in own:
            arguments[parameter] = own[inner.spelling]
        elif isinstance(value := libclang.evaluate(argument), int):
            arguments[parameter] = value
    # A cast to `void` or to a number makes something else of a pointer.
    result = model.resolved(signature.result.type)
    gives_result &= kind(call.type.get_canonical()) != TypeKind.VOID
    gives_result &= type(result) is type(model.resolved(function.signature.result.type))
    return model.Forward(function, arguments, gives_result)


def _inner(node: Cursor) -> Cursor:
    while kind(node) in _TRANSPARENT and (parts := libclang.children(node)):
        node = parts[-1]
    return node
