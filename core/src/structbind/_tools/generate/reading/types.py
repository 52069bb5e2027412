"""Turn one of libclang's types into the model's."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import replace

from clang import cindex

import structbind as sb
from structbind._layout.targets import HOST
from structbind._tools.generate import model, references
from structbind._tools.generate.reading import attributes, libclang
from structbind._tools.generate.reading.libclang import CursorKind, TypeKind, kind

# The C standard asks for 12 levels of pointers, arrays and functions in one declarator.
MAX_DEPTH = 40

# `sb.c_char` has this machine's usual sign, which a flag such as -funsigned-char changes.
_SIGNED: dict[int, str] = {
    TypeKind.CHAR_SIGNED: "c_char" if HOST.char_signed else "c_schar",
    TypeKind.SCHAR: "c_schar",
    TypeKind.SHORT: "c_short",
    TypeKind.INT: "c_int",
    TypeKind.LONG: "c_long",
    TypeKind.LONGLONG: "c_longlong",
}
_UNSIGNED: dict[int, str] = {
    TypeKind.BOOL: "c_bool",
    TypeKind.CHAR_UNSIGNED: "c_uchar" if HOST.char_signed else "c_char",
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
_COMPLEX: dict[int, str] = {TypeKind.FLOAT: "complex64", TypeKind.DOUBLE: "complex128"}
_OTHER_CHAR = TypeKind.CHAR_UNSIGNED if HOST.char_signed else TypeKind.CHAR_SIGNED
_SCALARS = _SIGNED | _UNSIGNED | FLOATING
ARRAYS = (TypeKind.ARRAY, TypeKind.INCOMPLETE_ARRAY, TypeKind.VARIABLE_ARRAY)
FUNCTIONS = (TypeKind.FUNCTION, TypeKind.FUNCTION_WITHOUT_PROTOTYPE)
_LENGTH = re.compile(r"len|size|count|\A_*n\Z", re.IGNORECASE)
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


# The system's typedefs that are `long` on 64-bit Linux, but not wherever `long` has 32 bits. Each
# gets the first of its scalars that fits here. `time_t` is as wide as a pointer on every target,
# unless a 32-bit system is asked for 64 bits.
_SYSTEM_TYPES = {
    re.compile(r"_*time_t"): ("intptr_t", "int64"),
    re.compile(
        r"_*(u?intmax|u?int_(least|fast)64|(u_)?quad|loff|dev"
        r"|(time|off|ino|blkcnt|fsblkcnt|fsfilcnt|rlim|suseconds)64)_t"
    ): ("int64", "uint64"),
}


def standard_scalar(name: str, canonical: cindex.Type) -> model.Scalar | None:
    """The scalar for `uint32_t` and its kin, unless a header gave the name another meaning."""
    return _if_it_fits(_STANDARD[name], canonical) if name in _STANDARD else None


def system_scalar(name: str, canonical: cindex.Type) -> model.Scalar | None:
    """For `time_t` and its kin, a scalar that has the right size on other targets too."""
    scalars = next((each for names, each in _SYSTEM_TYPES.items() if names.fullmatch(name)), ())
    return next(filter(None, (_if_it_fits(scalar, canonical) for scalar in scalars)), None)


def _if_it_fits(scalar: str, canonical: cindex.Type) -> model.Scalar | None:
    signed = is_signed(canonical)
    if signed is None or sb.sizeof(getattr(sb, scalar)) != canonical.get_size():
        return None
    right_sign = scalar == "wchar_t" or signed != scalar.startswith(("u", "size_t"))
    return model.Scalar(scalar) if right_sign else None


def is_signed(type_: cindex.Type) -> bool | None:
    """None for anything but an integer or an enum."""
    canonical = type_.get_canonical()
    if kind(canonical) == TypeKind.ENUM:
        canonical = libclang.declaration_of(canonical).enum_type.get_canonical()
    return True if kind(canonical) in _SIGNED else False if kind(canonical) in _UNSIGNED else None


def layout_of(type_: cindex.Type) -> model.Layout | None:
    if kind(type_.get_canonical()) in FUNCTIONS or type_.get_size() < 0:
        return None
    return model.Layout(type_.get_size(), type_.get_align())


def tag_of(declaration: cindex.Cursor) -> str:
    """The tag. An untagged type's `spelling` is its typedef or a description; its type's is too."""
    found = re.fullmatch(r"(?:struct|union|enum) ([\w$]+)", declaration.type.spelling)
    return found[1] if found else ""


def parameter_spellings(function: cindex.Type) -> list[str]:
    """The types of a function's parameters, as C that is valid outside its declaration too."""
    written, decayed = libclang.parameters(function), libclang.parameters(function.get_canonical())
    spellings = []
    for type_, plain in zip(written, decayed, strict=True):
        # Bounds such as `[static 4]` and `[count]` mean something only there.
        is_local = re.search(r"\[\s*[^\]\d\s]", type_.spelling)
        spellings.append(
            re.sub(r"\brestrict\b", "", (plain if is_local else type_).spelling).strip()
        )
    return spellings


class TypeReader:
    def __init__(self, declared: Callable[[cindex.Cursor], model.Type]) -> None:
        self._declared = declared
        # Each value holds libclang's type too, so that its parse lives and its key stays unique.
        self._known: dict[int, tuple[model.Type, cindex.Type]] = {}

    def of(self, type_: cindex.Type, depth: int = 0) -> model.Type:
        if known := self._known.get(key := libclang.identity(type_)):
            return known[0]
        read = self._read(type_, depth)
        # A signature has contracts of its own at each place where it is spelt out.
        if not any(
            isinstance(part, model.Signature | model.Unsupported)
            for part, _ in references.walk(read)
        ):
            self._known[key] = read, type_
        return read

    def _read(self, type_: cindex.Type, depth: int) -> model.Type:
        if depth > MAX_DEPTH:
            return model.Unsupported(f"a type more than {MAX_DEPTH} levels deep")
        depth += 1
        match kind(type_):
            case TypeKind.LONGDOUBLE if type_.get_size() != sb.sizeof(sb.c_longdouble):
                is_double = type_.get_size() == 8
                return model.Scalar("float64") if is_double else model.Unsupported("long double")
            case scalar if scalar in _SCALARS:
                return model.Scalar(_SCALARS[scalar])
            case TypeKind.VOID:
                return model.Void()
            case TypeKind.COMPLEX if _complex_name(type_):
                return model.Scalar(_complex_name(type_))
            case TypeKind.ELABORATED:
                return self.of(type_.get_named_type(), depth - 1)
            case TypeKind.TYPEDEF if not libclang.declaration_of(type_).location.file:
                return self.of(type_.get_canonical(), depth)
            case TypeKind.TYPEDEF | TypeKind.RECORD | TypeKind.ENUM:
                return self._declared(libclang.declaration_of(type_))
            case TypeKind.POINTER:
                return self._pointer(type_.get_pointee(), depth)
            case TypeKind.ARRAY if kind(libclang.element(type_).get_canonical()) == _OTHER_CHAR:
                # It is text, whatever the sign.
                return model.Array(model.Scalar("c_char"), type_.get_array_size())
            case TypeKind.ARRAY:
                return model.Array(self.of(libclang.element(type_), depth), type_.get_array_size())
            case TypeKind.INCOMPLETE_ARRAY:
                return model.Array(self.of(libclang.element(type_), depth), None)
            case TypeKind.VECTOR if libclang.element(type_).spelling.startswith("_BitInt"):
                # dialect.py has put this in the place of gcc's type.
                return model.Unsupported(f"_Decimal{8 * type_.get_size()}")
            case TypeKind.VECTOR | TypeKind.EXTENDED_VECTOR:
                return model.Vector(self.of(libclang.element(type_), depth), type_.element_count)
            case TypeKind.FUNCTION:
                return self._signature(type_, libclang.parameters(type_), depth)
            case TypeKind.FUNCTION_WITHOUT_PROTOTYPE:
                return self._signature(type_, [], depth)
            case TypeKind.ATOMIC:
                return self.of(libclang.atomic_value(type_), depth)
        canonical = type_.get_canonical()
        if kind(canonical) != kind(type_):
            return self.of(canonical, depth)
        return model.Unsupported(canonical.spelling)

    def of_declarator(self, declarator: cindex.Cursor, type_: cindex.Type) -> model.Type:
        """As `of`, for a typedef or a member, whose parameters' names can be seen."""
        return _with_parameter_names(self.of(type_), declarator)

    def of_member(self, member: cindex.Cursor) -> model.Type:
        element = type_ = member.type
        while kind(element := element.get_canonical()) == TypeKind.ARRAY:
            element = libclang.element(element)
        is_number = kind(element) not in (TypeKind.POINTER, TypeKind.RECORD, *ARRAYS)
        held = self.of(element) if is_number and not member.is_bitfield() else None
        if isinstance(held, model.Unsupported):
            return model.RawBytes(held.spelling, type_.get_size(), type_.get_align())
        return self.of_declarator(member, type_)

    def of_function(self, function: cindex.Cursor) -> model.Signature:
        parameters = list(function.get_arguments())
        types = [parameter.type for parameter in parameters]
        if types and kind(function.type) not in FUNCTIONS:
            # A function that is declared through a typedef has its array bounds only there.
            types = libclang.parameters(function.type)
        signature = self._signature(function.type, types, 0)
        for slot, parameter in zip(signature.parameters, parameters, strict=True):
            slot.c_name = parameter.spelling
            _with_parameter_names(slot.type, parameter)
        return signature

    def of_variable(self, variable: cindex.Cursor) -> model.Pointer:
        """A pointer to the variable, or to the elements of an array."""
        canonical = variable.type.get_canonical()
        if kind(canonical) in ARRAYS:
            return replace(self._decayed(variable.type, 0), text=False)
        target = self.of_declarator(variable, variable.type)
        length = 1 if layout_of(variable.type) else None
        return model.Pointer(target, const=canonical.is_const_qualified(), length=length)

    def _signature(
        self, function: cindex.Type, parameters: list[cindex.Type], depth: int
    ) -> model.Signature:
        canonical = function.get_canonical()
        # A typedef of `void` may be a handle, but only behind a pointer.
        is_void = kind(canonical.get_result()) == TypeKind.VOID
        result = model.Void() if is_void else self.of(function.get_result(), depth)
        signature = model.Signature(
            [model.Slot(type=self._parameter(parameter, depth)) for parameter in parameters],
            model.Slot(c_name="return", type=result),
            kind(canonical) == TypeKind.FUNCTION and canonical.is_function_variadic(),
        )
        if not libclang.has_c_convention(canonical):
            signature.problem = "it does not use the C calling convention"
        return signature

    def _pointer(self, target: cindex.Type, depth: int) -> model.Pointer:
        const = bool(target.get_canonical().is_const_qualified())
        return model.Pointer(self.of(target, depth), const and _is_char(target), const)

    def _parameter(self, type_: cindex.Type, depth: int) -> model.Type:
        """A parameter's type as it is passed: arrays and functions decay to pointers."""
        canonical = type_.get_canonical()
        if _is_va_list(type_):
            return model.Pointer(model.Void())
        if kind(canonical) == TypeKind.RECORD and _stands_for_pointers(canonical):
            return model.Pointer(model.Void())
        if kind(canonical) in FUNCTIONS:
            return self._pointer(type_, depth)
        if kind(canonical) in ARRAYS:
            return self._decayed(type_, depth)
        return self.of(type_, depth)

    def _decayed(self, type_: cindex.Type, depth: int) -> model.Pointer:
        canonical = type_.get_canonical()
        while kind(type_) in (TypeKind.ELABORATED, TypeKind.TYPEDEF):
            type_ = libclang.declaration_of(type_).underlying_typedef_type
        element = libclang.element(type_ if kind(type_) in ARRAYS else canonical)
        length = canonical.get_array_size() if kind(canonical) == TypeKind.ARRAY else None
        # clang moves an element's `const` to its array.
        const = bool(canonical.is_const_qualified())
        return model.Pointer(self.of(element, depth), const and _is_char(element), const, length)


def _complex_name(type_: cindex.Type) -> str:
    if kind(type_) != TypeKind.COMPLEX:
        return ""
    return _COMPLEX.get(kind(libclang.element(type_).get_canonical()), "")


def _is_va_list(type_: cindex.Type) -> bool:
    # The spelling of a whole type can be enormous, so only names are asked for.
    canonical = type_.get_canonical()
    if kind(canonical) in (TypeKind.ARRAY, TypeKind.POINTER):
        is_array = kind(canonical) == TypeKind.ARRAY
        element = libclang.element(canonical) if is_array else canonical.get_pointee()
        if (
            kind(element) == TypeKind.RECORD
            and tag_of(libclang.declaration_of(element)) == "__va_list_tag"
        ):
            return True
    is_named = kind(type_) in (TypeKind.ELABORATED, TypeKind.TYPEDEF)
    return is_named and type_.spelling in _VA_LISTS


def _stands_for_pointers(record: cindex.Type) -> bool:
    """glibc's socket functions take such a union, to accept every kind of address."""
    return attributes.is_transparent(libclang.declaration_of(record)) and all(
        kind(member.type.get_canonical()) == TypeKind.POINTER for member in record.get_fields()
    )


def _with_parameter_names(type_: model.Type, declarator: cindex.Cursor) -> model.Type:
    """Name the parameters of a function type that a declarator spells out."""
    signature = type_.target if isinstance(type_, model.Pointer) else type_
    if not isinstance(signature, model.Signature):
        return type_
    children = [c for c in libclang.children(declarator) if kind(c) == CursorKind.PARAMETER]
    if len(children) != len(signature.parameters):
        return type_
    for index, (slot, child) in enumerate(zip(signature.parameters, children, strict=True)):
        slot.c_name = child.spelling
        _with_parameter_names(slot.type, child)
        # A callback's `const char *` that comes with a length may lack a NUL, so it is no text.
        following = children[index + 1 : index + 2]
        if (
            isinstance(slot.type, model.Pointer)
            and slot.type.text
            and any(map(_is_length, following))
        ):
            slot.type = replace(slot.type, text=False)
    return type_


def _is_length(parameter: cindex.Cursor) -> bool:
    name = parameter.spelling or parameter.type.spelling
    return is_signed(parameter.type) is not None and bool(_LENGTH.search(name))


def _is_char(type_: cindex.Type) -> bool:
    return kind(type_.get_canonical()) in (TypeKind.CHAR_SIGNED, TypeKind.CHAR_UNSIGNED)
