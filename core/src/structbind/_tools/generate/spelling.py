"""Write a type of the model as a structbind annotation."""

from __future__ import annotations

from collections.abc import Set
from dataclasses import dataclass

from structbind._tools.generate import model
from structbind._tools.generate.source import Brackets, Expression, subscript

_CHAR = model.Scalar("c_char")
_VOID_POINTER = "sb.VoidPtr"


class Unwritable(Exception):
    """structbind has no spelling for a type. The message says why."""


def annotated(base: Expression, *markers: str) -> Expression:
    if isinstance(base, Brackets) and base.opening == "Annotated[":
        return subscript("Annotated", *base.items, *markers)
    return subscript("Annotated", base, *markers) if markers else base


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

    def parameter(self, type_: model.Type) -> Expression:
        """As `value`, but a pointer to data becomes a Ref, which takes structs and buffers too."""
        pointer = model.resolved(type_)
        if not isinstance(pointer, model.Pointer):
            return self._passed(type_)
        target = model.resolved(pointer.target)
        is_handle = isinstance(target, model.Record) and target.opaque
        keeps_name = is_handle or isinstance(target, model.Signature | model.Void)
        if keeps_name and isinstance(type_, model.Typedef):
            return self.value(type_)
        spelled = self._pointer(pointer, "sb.Ref")
        is_ref = isinstance(spelled, Brackets) and spelled.opening == "sb.Ref["
        if pointer.length and is_ref and not is_handle:
            return annotated(spelled, f"sb.Length({pointer.length})")
        return spelled

    def result(self, type_: model.Type) -> Expression:
        return "None" if model.resolved(type_) == model.Void() else self._passed(type_)

    def function(self, signature: model.Signature) -> Expression:
        if signature.problem:
            raise Unwritable(signature.problem)
        parameters = [self._passed(type_) for type_ in signature.parameters]
        parameters += ["sb.VarArgs"] * signature.variadic
        result = self.result(signature.result)
        return subscript("sb.Function", Brackets("[", parameters, "]"), result)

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

    def _pointer(self, pointer: model.Pointer, generic: str) -> Expression:
        target = model.resolved(pointer.target)
        if pointer.text:
            return "sb.CString"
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
            return annotated(self._builtin("str"), f"sb.Length({array.length})")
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
    return bool(array.length) and model.resolved(array.element) == _CHAR


def _written(type_: model.Type) -> model.Type:
    """A typedef or an enum that is left out gives way to the type behind it."""
    while isinstance(type_, model.Typedef) and type_.problem:
        type_ = type_.target
    return type_.storage if isinstance(type_, model.Enum) and type_.problem else type_
