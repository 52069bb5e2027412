"""Write a type of the model as a structbind annotation."""

from __future__ import annotations

from collections.abc import Set
from dataclasses import dataclass, replace

from structbind._tools.generate import model
from structbind._tools.generate.shaping import lifetimes
from structbind._tools.generate.writing.markers import Markers, Unwritable, const
from structbind._tools.generate.writing.source import (
    Brackets,
    Expression,
    literal,
    subscript,
    union,
)

_CHAR = model.Scalar("c_char")
_WIDE_CHAR = model.Scalar("wchar_t")
_VOID_POINTER = "sb.VoidPtr"


def annotated(base: Expression, *markers: str) -> Expression:
    if isinstance(base, Brackets) and base.opening == "Annotated[":
        return subscript("Annotated", *base.items, *markers)
    return subscript("Annotated", base, *markers) if markers else base


@dataclass(frozen=True)
class Speller:
    """`defined` are the declarations written so far, and `hidden` the fields of the open class.

    `prefix` goes before each name of the bindings, in another module.
    """

    defined: Set[model.Declaration]
    hidden: Set[str] = frozenset()
    prefix: str = ""

    def value(self, type_: model.Type) -> Expression:
        """The annotation of a field, an element or a result."""
        match _written(type_):
            case model.Scalar(name):
                return f"sb.{name}"
            case model.Pointer() as pointer:
                return self._pointer(pointer, "sb.Pointer")
            case model.Array() as array:
                return self._array(array)
            case model.Vector(element, length):
                return annotated(
                    subscript("sb.Vector", self.value(element)), f"sb.Length({length})"
                )
            case model.Signature() as signature:
                return self.function(signature)
            case model.Enum() as enum:
                return annotated(self.name(enum), enum_marker(enum))
            case model.Record() as record if record.problem:
                raise Unwritable(f"{record.title} is left out")
            case model.TypeDeclaration() as declaration:
                return self.name(declaration)
            case model.RawBytes(size=size):
                return annotated(self._builtin("bytes"), f"sb.Length({size})")
            case model.Unsupported(spelling):
                raise Unwritable(f"structbind has no type for {spelling}")
        raise Unwritable("void has no values; a pointer to it is sb.VoidPtr")

    def parameter(self, function: model.Function, slot: model.Slot) -> Expression:
        """The annotation of a function's parameter, which tells a checker all that it takes."""
        type_, contract = slot.type, slot.contract
        pointer, markers = model.resolved(type_), Markers(self.defined, function.table)
        if isinstance(pointer, model.Enum) and not pointer.problem:
            return subscript("_runtime.OrInt", self.value(type_))
        if not isinstance(pointer, model.Pointer):
            return annotated(self._passed(type_), *markers.of_argument(contract))
        if (stored := lifetimes.given_type(function, slot)) is not None:
            return self._output(function, slot, pointer, stored)
        target = model.resolved(pointer.target)
        is_handle = isinstance(target, model.Record) and target.opaque
        is_text = pointer.text or (pointer.const and target == _WIDE_CHAR and not pointer.length)
        if pointer.length and contract.length is None and not (is_text or is_handle):
            contract = replace(contract, length=pointer.length)
        if is_text:
            spelled: Expression = "_runtime.WideText" if target == _WIDE_CHAR else "_runtime.Text"
        elif isinstance(target, model.Signature) and not target.problem:
            callables = ["_Callable[..., _Any]"] if contract.kept or contract.until else []
            name = function.callback_names.get(slot) or str(self.value(type_))
            spelled = union(name, *callables, "None")
        elif is_handle and isinstance(_written(type_), model.Typedef):
            spelled = subscript("_runtime.OrObject", self.value(type_), self.value(target))
        elif pointer.const or is_handle:
            spelled = self._reference(pointer, "sb.Ref")
        else:
            spelled = self._reference(pointer, "sb.Mut", *const(pointer.target))
        return annotated(spelled, *markers.length(contract), *markers.of_argument(contract))

    def result(self, slot: model.Slot, markers: Markers) -> Expression:
        if model.resolved(slot.type) == model.Void():
            return "None"
        contract = slot.contract
        stated = (
            *const(slot.type),
            *markers.length(contract),
            *markers.of_given(contract, slot.type),
        )
        return annotated(_as_id(self._passed(slot.type), slot.type, contract), *stated)

    def member(self, field: model.Field) -> Expression:
        if field.method:
            return field.method.python_name
        length = Markers(self.defined).length(field.contract)
        return annotated(self.value(field.type), *const(field.type), *length)

    def default(self, slot: model.Slot) -> str:
        """The default of a member or a parameter, which has one."""
        default, type_ = slot.contract.default, _written(model.resolved(slot.type))
        if isinstance(default, model.PointerConstant):
            if default.in_shim or default.problem:
                raise Unwritable(f"only the loader knows the address {default.c_name}")
            return self.prefix + default.python_name
        if isinstance(default, model.SizeOf):
            if isinstance(slot, model.Field):
                return "_runtime.OWN_SIZE"
            if default.struct not in self.defined:
                raise Unwritable(f"{default.struct.title} cannot use its own size; give the number")
            return f"sb.sizeof({self.name(default.struct)})"
        if isinstance(type_, model.Pointer):
            return "sb.ZERO" if isinstance(slot, model.Field) else "None"
        number = default.value if isinstance(default, model.Constant) else default or 0
        if isinstance(type_, model.Enum) and not type_.imported:
            members = [default] if default in type_.members else type_.members
            for member in members:
                if isinstance(member, model.Constant) and member.value == number:
                    return f"{self.name(type_)}.{member.python_name}"
        return literal(bool(number) if type_ == model.Scalar("c_bool") else number)

    def function(self, signature: model.Signature) -> Expression:
        if signature.problem:
            raise Unwritable(signature.problem)

        def name_of(slot: model.Slot) -> str:
            return f"arg{signature.parameters.index(slot) + 1}"

        markers = Markers(self.defined, name_of=name_of)
        parameters = [
            annotated(
                self._given_to_a_pointer(slot.type),
                *const(slot.type),
                *markers.length(slot.contract),
            )
            for slot in signature.parameters
        ]
        parameters += ["sb.VarArgs"] * signature.variadic
        result = self.result(signature.result, markers)
        return subscript("sb.Function", Brackets("[", parameters, "]"), result)

    def pointer_class(self, type_: model.Type) -> Expression:
        """As `value`, but never text: something that has `from_address`."""
        pointer = model.resolved(type_)
        if isinstance(pointer, model.Pointer) and pointer.text:
            return self.value(replace(pointer, text=False))
        return self.value(type_)

    def name(self, declaration: model.TypeDeclaration) -> str:
        name = declaration.python_name
        if name in self.hidden:
            name = declaration.stand_in or name
        return self.prefix + name if declaration in self.defined else f'"{name}"'

    def _builtin(self, name: str) -> str:
        return f"builtins.{name}" if name in self.hidden else name

    def _passed(self, type_: model.Type) -> Expression:
        match model.resolved(type_):
            case model.Vector():
                raise Unwritable("structbind cannot pass a vector by value")
            case model.Record(holds_raw_bytes=True) as record:
                raise Unwritable(f"{record.title} holds raw bytes, so it cannot go by value")
        return self.value(type_)

    def _given_to_a_pointer(self, type_: model.Type) -> Expression:
        """A function pointer's parameter: `sb.Mut` to structbind, a pointer to a callback."""
        pointer, target = model.resolved(type_), model.pointee(type_)
        is_handle = isinstance(target, model.Record) and target.opaque
        if not isinstance(pointer, model.Pointer) or pointer.const or is_handle:
            return self._passed(type_)
        spelled = self._pointer(pointer, "_runtime.Writable")
        if isinstance(target, model.Signature):
            return self._passed(type_)
        return "_runtime.WritableVoid" if spelled == _VOID_POINTER else spelled

    def _output(
        self, function: model.Function, slot: model.Slot, pointer: model.Pointer, stored: model.Type
    ) -> Expression:
        """What is said of the value that C stores goes inside `Mut`, and all else outside."""
        contract, markers = slot.contract, Markers(self.defined, function.table)
        inner = [*const(stored), *markers.of_given(contract, stored)]
        outer = list(markers.of_argument(contract))
        if lifetimes.length_is_of_given(function, slot):
            inner += markers.length(contract)
        elif contract.length is None:
            outer += markers.length(replace(contract, length=pointer.length))
        else:
            outer += markers.length(contract)
        if isinstance(model.resolved(stored), model.Record):
            # The struct is the program's, and `Owned` is about what C puts in it.
            inner, outer = [], [*outer, *inner]
        if not inner:
            return annotated(self._reference(replace(pointer, text=False), "sb.Mut"), *outer)
        element = annotated(_as_id(self.value(stored), stored, contract), *inner)
        return annotated(subscript("sb.Mut", element), *outer)

    def _reference(self, pointer: model.Pointer, generic: str, *markers: str) -> Expression:
        """A pointer to data as a parameter, which takes structs and buffers too."""
        if markers:
            return subscript(generic, annotated(self.value(pointer.target), *markers))
        spelled = self._pointer(pointer, generic)
        return subscript(generic, "_Any") if spelled == _VOID_POINTER else spelled

    def _pointer(self, pointer: model.Pointer, generic: str) -> Expression:
        target = model.resolved(pointer.target)
        if pointer.text:
            return "sb.WString" if target == _WIDE_CHAR else "sb.CString"
        if isinstance(record := _written(pointer.target), model.Record):
            return subscript(generic, self.name(record))
        if isinstance(target, model.Array) and target.length is None:
            return self._pointer(model.Pointer(target.element), generic)
        try:
            spelled = self.value(pointer.target)
        except Unwritable:
            return _VOID_POINTER
        return spelled if isinstance(target, model.Signature) else subscript(generic, spelled)

    def _array(self, array: model.Array) -> Expression:
        if array.length is None:
            return annotated(subscript("sb.Array", self.value(array.element)), "sb.Flexible()")
        if _is_text(array):
            name = "bytes" if array.text is False else "str"
            return annotated(self._builtin(name), f"sb.Length({array.length})")
        bounds, element = [array.length], array.element
        while isinstance(element, model.Array) and element.length and not _is_text(element):
            bounds.append(element.length)
            element = element.element
        spelled = self.value(element)
        for _ in bounds:
            spelled = subscript("sb.Array", spelled)
        return annotated(spelled, f"sb.Length({', '.join(map(str, bounds))})")


def _as_id(spelled: Expression, type_: model.Type, contract: model.Contract) -> Expression:
    is_handle = model.is_integer(type_) and (contract.owned or contract.borrowed)
    return subscript("sb.Id", spelled) if is_handle else spelled


def enum_marker(enum: model.Enum) -> str:
    if enum.fixed:
        return f"sb.{enum.storage.name}"
    return "sb.CEnum(packed=True)" if enum.packed else "sb.CEnum()"


def _is_text(array: model.Array) -> bool:
    """Whether it is one value in Python, a `str` or a `bytes`."""
    return bool(array.length) and (model.resolved(array.element) == _CHAR or bool(array.text))


def _written(type_: model.Type) -> model.Type:
    """A typedef or an enum that is left out gives way to the type behind it."""
    while isinstance(type_, model.Typedef) and type_.problem:
        if type_.too_large:
            return model.Unsupported(type_.c_name)
        type_ = type_.target
    return type_.storage if isinstance(type_, model.Enum) and type_.problem else type_
