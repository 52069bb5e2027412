"""Turn one of libclang's types into the model's."""

from __future__ import annotations

import re
from collections.abc import Callable

from clang import cindex

import structbind as sb
from structbind._tools.generate import libclang, model
from structbind._tools.generate.libclang import TypeKind, kind

# The C standard asks for 12 levels of pointers, arrays and functions in one declarator.
MAX_DEPTH = 40

_SIGNED: dict[int, str] = {
    TypeKind.CHAR_SIGNED: "c_char",
    TypeKind.SCHAR: "c_schar",
    TypeKind.SHORT: "c_short",
    TypeKind.INT: "c_int",
    TypeKind.LONG: "c_long",
    TypeKind.LONGLONG: "c_longlong",
}
_UNSIGNED: dict[int, str] = {
    TypeKind.BOOL: "c_bool",
    TypeKind.CHAR_UNSIGNED: "c_char",
    TypeKind.UCHAR: "c_uchar",
    TypeKind.USHORT: "c_ushort",
    TypeKind.UINT: "c_uint",
    TypeKind.ULONG: "c_ulong",
    TypeKind.ULONGLONG: "c_ulonglong",
}
FLOATING: dict[int, str] = {
    TypeKind.HALF: "float16",
    TypeKind.FLOAT16: "float16",
    TypeKind.FLOAT: "float32",
    TypeKind.DOUBLE: "float64",
    TypeKind.LONGDOUBLE: "c_longdouble",
}
_SCALARS = _SIGNED | _UNSIGNED | FLOATING
_ARRAYS = (TypeKind.ARRAY, TypeKind.INCOMPLETE_ARRAY, TypeKind.VARIABLE_ARRAY)
_FUNCTIONS = (TypeKind.FUNCTION, TypeKind.FUNCTION_WITHOUT_PROTOTYPE)
_VA_LISTS = ("__builtin_va_list", "__gnuc_va_list", "va_list")

# Typedefs whose meaning holds on every target, unlike the type that they stand for on this one.
_STANDARD = {
    **{name: name for name in ("size_t", "ssize_t", "ptrdiff_t", "intptr_t", "uintptr_t")},
    "wchar_t": "wchar_t",
    "__ssize_t": "ssize_t",
    "__intptr_t": "intptr_t",
    **{
        pattern.format(bits): f"{scalar}{bits}"
        for bits in (8, 16, 32, 64)
        for scalar, patterns in (
            ("int", ("int{}_t", "__int{}_t", "__s{}")),
            ("uint", ("uint{}_t", "__uint{}_t", "u_int{}_t", "__u{}")),
        )
        for pattern in patterns
    },
}


def standard_scalar(name: str, canonical: cindex.Type) -> model.Scalar | None:
    """The scalar for `uint32_t` and its kin, unless a header gave the name another meaning."""
    scalar = _STANDARD.get(name)
    signed = is_signed(canonical)
    if scalar is None or signed is None or sb.sizeof(getattr(sb, scalar)) != canonical.get_size():
        return None
    right_sign = scalar == "wchar_t" or signed != scalar.startswith(("u", "size_t"))
    return model.Scalar(scalar) if right_sign else None


def is_signed(type_: cindex.Type) -> bool | None:
    """None for anything but an integer or an enum."""
    canonical = type_.get_canonical()
    if kind(canonical) == TypeKind.ENUM:
        canonical = canonical.get_declaration().enum_type.get_canonical()
    return True if kind(canonical) in _SIGNED else False if kind(canonical) in _UNSIGNED else None


def layout_of(type_: cindex.Type) -> model.Layout | None:
    if kind(type_.get_canonical()) in _FUNCTIONS or type_.get_size() < 0:
        return None
    return model.Layout(type_.get_size(), type_.get_align())


def tag_of(declaration: cindex.Cursor) -> str:
    """The tag. An untagged type's `spelling` is its typedef or a description; its type's is too."""
    found = re.fullmatch(r"(?:struct|union|enum) ([\w$]+)", declaration.type.spelling)
    return found[1] if found else ""


class TypeReader:
    def __init__(self, declared: Callable[[cindex.Cursor], model.Type]) -> None:
        self._declared = declared

    def of(self, type_: cindex.Type, depth: int = 0) -> model.Type:
        if depth > MAX_DEPTH:
            return model.Unsupported(f"a type more than {MAX_DEPTH} levels deep")
        depth += 1
        match kind(type_):
            case scalar if scalar in _SCALARS:
                return model.Scalar(_SCALARS[scalar])
            case TypeKind.VOID:
                return model.Void()
            case TypeKind.ELABORATED:
                return self.of(type_.get_named_type(), depth - 1)
            case TypeKind.TYPEDEF if not type_.get_declaration().location.file:
                return self.of(type_.get_canonical(), depth)
            case TypeKind.TYPEDEF | TypeKind.RECORD | TypeKind.ENUM:
                return self._declared(type_.get_declaration())
            case TypeKind.POINTER:
                return self._pointer(type_.get_pointee(), depth)
            case TypeKind.ARRAY:
                return model.Array(self.of(type_.element_type, depth), type_.get_array_size())
            case TypeKind.INCOMPLETE_ARRAY:
                return model.Array(self.of(type_.element_type, depth), None)
            case TypeKind.VECTOR | TypeKind.EXTENDED_VECTOR:
                return model.Vector(self.of(type_.element_type, depth), type_.element_count)
            case TypeKind.FUNCTION:
                return self.signature(type_, list(type_.argument_types()), depth)
            case TypeKind.FUNCTION_WITHOUT_PROTOTYPE:
                return self.signature(type_, [], depth)
            case TypeKind.ATOMIC:
                return self.of(libclang.atomic_value(type_), depth)
        canonical = type_.get_canonical()
        if kind(canonical) != kind(type_):
            return self.of(canonical, depth)
        return model.Unsupported(canonical.spelling)

    def signature(
        self, function: cindex.Type, parameters: list[cindex.Type], depth: int = 0
    ) -> model.Signature:
        canonical = function.get_canonical()
        signature = model.Signature(
            [self._parameter(parameter, depth) for parameter in parameters],
            self.of(function.get_result(), depth),
            kind(canonical) == TypeKind.FUNCTION and canonical.is_function_variadic(),
        )
        if not libclang.has_c_convention(canonical):
            signature.problem = "it does not use the C calling convention"
        return signature

    def _pointer(self, target: cindex.Type, depth: int) -> model.Pointer:
        return model.Pointer(self.of(target, depth), target.get_canonical().is_const_qualified())

    def _parameter(self, type_: cindex.Type, depth: int) -> model.Type:
        """A parameter's type as it is passed: arrays and functions decay to pointers."""
        canonical = type_.get_canonical()
        if type_.spelling in _VA_LISTS or canonical.spelling.startswith("struct __va_list_tag"):
            return model.Pointer(model.Void())
        if kind(canonical) in _FUNCTIONS:
            return self._pointer(type_, depth)
        if kind(canonical) not in _ARRAYS:
            return self.of(type_, depth)
        while kind(type_) in (TypeKind.ELABORATED, TypeKind.TYPEDEF):
            type_ = type_.get_declaration().underlying_typedef_type
        element = (type_ if kind(type_) in _ARRAYS else canonical).element_type
        return model.Pointer(self.of(element, depth), canonical.is_const_qualified())
