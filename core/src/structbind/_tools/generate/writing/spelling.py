"""Write a type of the model as a structbind annotation."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Set
from dataclasses import dataclass, replace

from structbind._tools.generate import model
from structbind._tools.generate.shaping.naming import ON_DEMAND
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


class Unwritable(Exception):
    """structbind has no spelling for a type. The message says why."""


def annotated(base: Expression, *markers: str) -> Expression:
    if isinstance(base, Brackets) and base.opening == "Annotated[":
        return subscript("Annotated", *base.items, *markers)
    return subscript("Annotated", base, *markers) if markers else base


def _python_name(slot: model.Slot) -> str:
    return slot.python_name


@dataclass(frozen=True)
class Speller:
    """`defined` are the declarations written so far, and `hidden` the fields of the open class."""

    defined: Set[model.Declaration]
    hidden: Set[str] = frozenset()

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

    def parameter(self, slot: model.Slot, callback_name: str | None) -> Expression:
        """The annotation of a function's parameter, which tells a checker all that it takes."""
        type_, contract = slot.type, slot.contract
        pointer = model.resolved(type_)
        if isinstance(pointer, model.Enum) and not pointer.problem:
            return subscript("_runtime.OrInt", self.value(type_))
        if not isinstance(pointer, model.Pointer):
            return self._passed(type_)
        target = model.resolved(pointer.target)
        is_handle = isinstance(target, model.Record) and target.opaque
        is_text = pointer.text or (pointer.const and target == _WIDE_CHAR and not pointer.length)
        markers = list(self._markers(contract, _python_name))
        if pointer.length and contract.length is None and not (is_text or is_handle):
            markers.insert(0, f"sb.Length({pointer.length})")
        if is_text:
            spelled: Expression = "_runtime.WideText" if target == _WIDE_CHAR else "_runtime.Text"
        elif isinstance(target, model.Signature) and not target.problem:
            callables = ["_Callable[..., _Any]"] if contract.kept else []
            spelled = union(callback_name or str(self.value(type_)), *callables, "None")
        elif is_handle and isinstance(_written(type_), model.Typedef):
            spelled = union(str(self.value(type_)), "None")
        else:
            spelled = self._reference(pointer, contract, writes=not (pointer.const or is_handle))
        return annotated(spelled, *markers)

    def result(
        self, slot: model.Slot, name_of: Callable[[model.Slot], str] = _python_name
    ) -> Expression:
        if model.resolved(slot.type) == model.Void():
            return "None"
        owned = [self._owned(slot.contract.owned)] if slot.contract.owned else []
        return annotated(self._passed(slot.type), *self._markers(slot.contract, name_of), *owned)

    def member(self, field: model.Field) -> Expression:
        return annotated(self.value(field.type), *self._markers(field.contract, _python_name))

    def function(self, signature: model.Signature) -> Expression:
        if signature.problem:
            raise Unwritable(signature.problem)

        def name_of(slot: model.Slot) -> str:
            return f"arg{signature.parameters.index(slot) + 1}"

        parameters = [
            annotated(self._passed(slot.type), *self._markers(slot.contract, name_of))
            for slot in signature.parameters
        ]
        parameters += ["sb.VarArgs"] * signature.variadic
        result = self.result(signature.result, name_of)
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
        return name if declaration in self.defined else f'"{name}"'

    def _builtin(self, name: str) -> str:
        return f"builtins.{name}" if name in self.hidden else name

    def _passed(self, type_: model.Type) -> Expression:
        match model.resolved(type_):
            case model.Vector():
                raise Unwritable("structbind cannot pass a vector by value")
            case model.Record(holds_raw_bytes=True) as record:
                raise Unwritable(f"{record.title} holds raw bytes, so it cannot go by value")
        return self.value(type_)

    def _markers(
        self, contract: model.Contract, name_of: Callable[[model.Slot], str]
    ) -> Iterator[str]:
        if isinstance(contract.length, model.Slot):
            yield f"sb.Length({literal(name_of(contract.length))})"
        elif contract.length is not None:
            yield f"sb.Length({contract.length})"
        if isinstance(contract.kept, model.Slot):
            yield f"sb.Kept(by={literal(name_of(contract.kept))})"
        elif contract.kept:
            yield "sb.Kept()"

    def _owned(self, deallocator: model.Function | model.Variable) -> str:
        if deallocator.problem or deallocator not in self.defined:
            reason = deallocator.problem or "it needs this function itself"
            raise Unwritable(f"its deallocator {deallocator.c_name} is left out: {reason}")
        if isinstance(deallocator, model.Variable):
            return f"sb.Owned({ON_DEMAND}.deallocator({literal(deallocator.python_name)}))"
        return f"sb.Owned({deallocator.python_name})"

    def _reference(
        self, pointer: model.Pointer, contract: model.Contract, *, writes: bool
    ) -> Expression:
        """A pointer to data as a parameter, which takes structs and buffers too."""
        generic = "sb.Mut" if writes else "sb.Ref"
        if contract.owned:
            return subscript(
                generic, annotated(self.value(pointer.target), self._owned(contract.owned))
            )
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
