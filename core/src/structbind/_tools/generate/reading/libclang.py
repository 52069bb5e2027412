"""The parts of libclang's C interface that its Python bindings lack or serve poorly."""

from __future__ import annotations

import ctypes
import enum
import functools
import os
from collections.abc import Sequence
from typing import Any, NamedTuple

from clang import cindex
from clang.cindex import Cursor, TranslationUnit

MAIN_FILE = "structbind-input.c"

_DETAILED_PREPROCESSING_RECORD = 0x1
_VISIT_IMPLICIT_ATTRIBUTES = 0x2000
_SKIP_FUNCTION_BODIES = 0x40
_TERSE_OUTPUT = 17
_EVALUATED_INT, _EVALUATED_FLOAT = 1, 2
_CONVENTION_C = 1
_CONTINUE = 1


class CursorKind(enum.IntEnum):
    UNEXPOSED = 1
    STRUCT = 2
    UNION = 3
    ENUM = 5
    ENUMERATOR = 7
    FUNCTION = 8
    VARIABLE = 9
    PARAMETER = 10
    TYPEDEF = 20
    IMPLICIT_CAST = 100
    REFERENCE = 101
    CALL = 103
    STRING = 109
    PARENTHESES = 111
    UNARY_OPERATOR = 112
    BINARY_OPERATOR = 114
    CAST = 117
    FIRST_STATEMENT = 200
    BLOCK = 202
    DO = 208
    EMPTY_STATEMENT = 230
    DECLARATION_STATEMENT = 231
    OTHER_ATTRIBUTE = 400
    ANNOTATION = 406
    ASM_LABEL = 407
    PACKED = 408
    ALIGNED = 441
    MACRO = 501
    INCLUDE = 503


class TypeKind(enum.IntEnum):
    VOID = 2
    BOOL = 3
    CHAR_UNSIGNED = 4
    UCHAR = 5
    USHORT = 8
    UINT = 9
    ULONG = 10
    ULONGLONG = 11
    UINT128 = 12
    CHAR_SIGNED = 13
    SCHAR = 14
    SHORT = 16
    INT = 17
    LONG = 18
    LONGLONG = 19
    INT128 = 20
    FLOAT = 21
    DOUBLE = 22
    LONGDOUBLE = 23
    FLOAT128 = 30
    HALF = 31
    FLOAT16 = 32
    COMPLEX = 100
    POINTER = 101
    RECORD = 105
    ENUM = 106
    TYPEDEF = 107
    FUNCTION_WITHOUT_PROTOTYPE = 110
    FUNCTION = 111
    ARRAY = 112
    VECTOR = 113
    INCOMPLETE_ARRAY = 114
    VARIABLE_ARRAY = 115
    ELABORATED = 119
    EXTENDED_VECTOR = 176
    ATOMIC = 177


class _String(ctypes.Structure):
    _fields_ = (("data", ctypes.c_void_p), ("flags", ctypes.c_uint))


_HANDLE = ctypes.c_void_p
_Visitor = ctypes.CFUNCTYPE(ctypes.c_int, Cursor, Cursor, ctypes.py_object)
_PROTOTYPES: dict[str, tuple[Any, ...]] = {
    "Cursor_Evaluate": (_HANDLE, Cursor),
    "Cursor_hasAttrs": (ctypes.c_uint, Cursor),
    "Cursor_isMacroFunctionLike": (ctypes.c_uint, Cursor),
    "EvalResult_dispose": (None, _HANDLE),
    "EvalResult_getAsDouble": (ctypes.c_double, _HANDLE),
    "EvalResult_getAsLongLong": (ctypes.c_longlong, _HANDLE),
    "EvalResult_getAsUnsigned": (ctypes.c_ulonglong, _HANDLE),
    "EvalResult_getKind": (ctypes.c_int, _HANDLE),
    "EvalResult_isUnsignedInt": (ctypes.c_uint, _HANDLE),
    "PrintingPolicy_dispose": (None, _HANDLE),
    "PrintingPolicy_setProperty": (None, _HANDLE, ctypes.c_int, ctypes.c_uint),
    "Type_getValueType": (cindex.Type, cindex.Type),
    "disposeString": (None, _String),
    "getCString": (ctypes.c_char_p, _String),
    "getCursorPrettyPrinted": (_String, Cursor, _HANDLE),
    "getCursorPrintingPolicy": (_HANDLE, Cursor),
    "getDiagnosticSpelling": (_String, cindex.Diagnostic),
    "getExpansionLocation": (None, cindex.SourceLocation, *[_HANDLE] * 4),
    "getIncludedFile": (_HANDLE, Cursor),
    "getFileName": (_String, _HANDLE),
    "getFunctionTypeCallingConv": (ctypes.c_int, cindex.Type),
    "getTypeDeclaration": (Cursor, cindex.Type),
    "isInvalidDeclaration": (ctypes.c_uint, Cursor),
    "visitChildren": (ctypes.c_uint, Cursor, _Visitor, ctypes.py_object),
}


@functools.cache
def _function(name: str) -> Any:
    # Indexing makes a new function object, so the bindings' own prototypes stay as they are.
    function = cindex.conf.lib[f"clang_{name}"]
    function.restype, *function.argtypes = _PROTOTYPES[name]
    return function


def _text(string: _String) -> str:
    data: bytes = _function("getCString")(string) or b""
    _function("disposeString")(string)
    return os.fsdecode(data)


class Position(NamedTuple):
    """`file` is empty for what the compiler declares itself. `offset` counts bytes."""

    file: str
    line: int
    column: int
    offset: int


class Locator:
    """Decodes the locations of one parse, several times as fast as the bindings do."""

    def __init__(self) -> None:
        self._results = (_HANDLE(), ctypes.c_uint(), ctypes.c_uint(), ctypes.c_uint())
        self._addresses = [ctypes.addressof(result) for result in self._results]
        self._names: dict[int | None, str] = {}

    def __call__(self, location: cindex.SourceLocation) -> Position:
        _function("getExpansionLocation")(location, *self._addresses)
        file, line, column, offset = self._results
        if file.value not in self._names:
            self._names[file.value] = _text(_function("getFileName")(file))
        return Position(self._names[file.value], line.value, column.value, offset.value)


def parse(source: str, flags: Sequence[str], *, macros: bool, bodies: bool) -> TranslationUnit:
    options = _VISIT_IMPLICIT_ATTRIBUTES | (_DETAILED_PREPROCESSING_RECORD if macros else 0)
    options |= 0 if bodies else _SKIP_FUNCTION_BODIES
    try:
        return cindex.Index.create().parse(MAIN_FILE, flags, [(MAIN_FILE, source)], options)
    except cindex.LibclangError as error:
        raise OSError(f"libclang did not load: {error}") from None
    except cindex.TranslationUnitLoadError:
        raise ValueError("libclang could not read the headers and gave no reason") from None


def kind(node: Cursor | cindex.Type) -> int:
    """The kind as a number; the bindings' `kind` raises for those that they do not list."""
    return int(node._kind_id)


def identity(type_: cindex.Type) -> int:
    """A number that is the same for each use of one type, qualifiers included, in one parse."""
    return int(type_.data[0] or 0)


def children(parent: Cursor) -> list[Cursor]:
    """This and `declaration_of` are in the bindings too, where checks make them far slower."""
    found: list[Cursor] = []
    _function("visitChildren")(parent, _COLLECT, found)
    for child in found:
        child._tu = parent._tu
    return found


def declaration_of(type_: cindex.Type) -> Cursor:
    declaration = _function("getTypeDeclaration")(type_)
    declaration._tu = type_._tu
    return declaration


def _append(child: Cursor, _parent: Cursor, found: list[Cursor]) -> int:
    found.append(child)
    return _CONTINUE


_COLLECT = _Visitor(_append)


def element(array: cindex.Type) -> cindex.Type:
    """This and `parameters` are in the bindings too, where they raise for a `_Float16`."""
    return cindex.conf.lib.clang_getElementType(array)


def parameters(function: cindex.Type) -> list[cindex.Type]:
    library = cindex.conf.lib
    count = library.clang_getNumArgTypes(function)
    return [library.clang_getArgType(function, index) for index in range(count)]


def message(diagnostic: cindex.Diagnostic) -> str:
    return _text(_function("getDiagnosticSpelling")(diagnostic))


def evaluate(node: Cursor) -> int | float | None:
    """The value of a constant expression, or the number that a variable is initialized with."""
    result = _function("Cursor_Evaluate")(node)
    if not result:
        return None
    value: int | float | None = None
    evaluated = _function("EvalResult_getKind")(result)
    if evaluated == _EVALUATED_FLOAT:
        value = _function("EvalResult_getAsDouble")(result)
    elif evaluated == _EVALUATED_INT and _function("EvalResult_isUnsignedInt")(result):
        value = _function("EvalResult_getAsUnsigned")(result)
    elif evaluated == _EVALUATED_INT:
        value = _function("EvalResult_getAsLongLong")(result)
    _function("EvalResult_dispose")(result)
    return value


def printed(declaration: Cursor, *, body: bool = False) -> str:
    """A declaration as C, with macros expanded."""
    policy = _function("getCursorPrintingPolicy")(declaration)
    _function("PrintingPolicy_setProperty")(policy, _TERSE_OUTPUT, not body)
    text = _text(_function("getCursorPrettyPrinted")(declaration, policy))
    _function("PrintingPolicy_dispose")(policy)
    return text


def included_file(directive: Cursor) -> str:
    return _text(_function("getFileName")(_function("getIncludedFile")(directive)))


def is_invalid(declaration: Cursor) -> bool:
    return bool(_function("isInvalidDeclaration")(declaration))


def is_function_like(macro: Cursor) -> bool:
    return bool(_function("Cursor_isMacroFunctionLike")(macro))


def attributes(declaration: Cursor) -> list[Cursor]:
    if not _function("Cursor_hasAttrs")(declaration):
        return []
    return [child for child in children(declaration) if kind(child) >= CursorKind.OTHER_ATTRIBUTE]


def enumerator_value(enumerator: Cursor, *, signed: bool) -> int:
    library = cindex.conf.lib
    if signed:
        return int(library.clang_getEnumConstantDeclValue(enumerator))
    return int(library.clang_getEnumConstantDeclUnsignedValue(enumerator))


def has_c_convention(function: cindex.Type) -> bool:
    return bool(_function("getFunctionTypeCallingConv")(function) == _CONVENTION_C)


def atomic_value(atomic: cindex.Type) -> cindex.Type:
    value = _function("Type_getValueType")(atomic)
    return cindex.Type.from_result(value, None, [atomic])


def initializer(variable: Cursor) -> Cursor:
    """The expression that a variable is initialized with. Its type keeps the names of typedefs."""
    return children(variable)[-1]
