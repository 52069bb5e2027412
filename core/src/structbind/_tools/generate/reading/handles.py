"""Tell a handle such as `typedef void CURL` from another name for `void`, such as `GLvoid`."""

from __future__ import annotations

from collections.abc import Iterator

from clang import cindex

from structbind._tools.generate.reading import libclang
from structbind._tools.generate.reading.libclang import CursorKind, TypeKind, kind
from structbind._tools.generate.reading.parsing import Unit


def void_handles(unit: Unit) -> set[str]:
    """The typedefs of `void` that some function gives out, as its result or through `T **`.

    One that no function gives out stands for the caller's own data. So does one named "void".
    """
    functions = (entry.cursor.type for entry in unit.entries if entry.kind == CursorKind.FUNCTION)
    names = (_name_of_void(target) for function in functions for target in _given_out(function))
    return {name for name in names if name}


def _given_out(function: cindex.Type) -> Iterator[cindex.Type]:
    if (target := _pointee(function.get_result())) is not None:
        yield target
    for parameter in libclang.parameters(function):
        if (output := _pointee(parameter)) is not None and (target := _pointee(output)) is not None:
            yield target


def _pointee(type_: cindex.Type) -> cindex.Type | None:
    """What a pointer points to, with the names of its typedefs."""
    while kind(type_) in (TypeKind.ELABORATED, TypeKind.TYPEDEF):
        type_ = libclang.declaration_of(type_).underlying_typedef_type
    return type_.get_pointee() if kind(type_) == TypeKind.POINTER else None


def _name_of_void(type_: cindex.Type) -> str:
    """The innermost of the typedefs that lead to `void`. The others are then its aliases."""
    name = ""
    while kind(type_) in (TypeKind.ELABORATED, TypeKind.TYPEDEF):
        typedef = libclang.declaration_of(type_)
        name = name if "void" in typedef.spelling.lower() else typedef.spelling
        type_ = typedef.underlying_typedef_type
    return name if kind(type_) == TypeKind.VOID else ""
