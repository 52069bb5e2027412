"""Write the types of a form's parameters and results, as Python's own where it has them."""

from __future__ import annotations

import copy
import functools
from collections.abc import Set
from typing import Self

from structbind._tools.generate import model
from structbind._tools.generate.api import forms, roles
from structbind._tools.generate.api.names import BINDINGS, Names
from structbind._tools.generate.shaping import lifetimes
from structbind._tools.generate.writing.spelling import Speller

_WIDE_CHAR = model.Scalar("wchar_t")


class FormSpeller:
    """`hidden` are the names of the module, and of the open class, which may hide a builtin."""

    def __init__(self, header: model.Header, names: Names, hidden: Set[str]) -> None:
        self.in_c = Speller(set(header.declarations), prefix=f"{BINDINGS}.")
        self._names = names
        self._hidden = [hidden]

    def hiding(self, names: Set[str]) -> Self:
        inner = copy.copy(self)
        inner._hidden = [*self._hidden, names]
        return inner

    def builtin(self, name: str) -> str:
        return f"builtins.{name}" if any(name in names for names in self._hidden) else name

    def parameter(self, function: model.Function, form: forms.Form, slot: model.Slot) -> str:
        pointer = model.resolved(slot.type)
        if not isinstance(pointer, model.Pointer):
            return self._taken(slot.type)
        if model.is_integer(pointer.target) and forms.is_capacity(function, slot):
            return self.builtin("int")
        if isinstance(signature := model.pointee(pointer), model.Signature):
            spelled = self._callable(signature, has_token=slot in form.with_token)
        else:
            spelled = self._reference(slot, pointer)
        return _or_none(spelled, slot)

    def results(self, function: model.Function, form: forms.Form) -> str:
        spelled = [self._result(function, slot) for slot in form.results]
        if len(spelled) > 1:
            return f"{self.builtin('tuple')}[{', '.join(spelled)}]"
        return spelled[0] if spelled else "None"

    def _value(self, type_: model.Type) -> str:
        """One that is passed or given as it is."""
        match behind := model.resolved(type_):
            case model.Scalar(name):
                return self.builtin(_python_number(name))
            case model.Record() if behind in self._names.classes:
                return self._names.classes[behind]
            case model.Enum() if behind.problem:
                return self.builtin("int")
            case model.Record() | model.Enum():
                return self._names.aliases.get(behind) or self.in_c.name(behind)
        return str(self.in_c.value(type_))

    def _taken(self, type_: model.Type) -> str:
        spelled = self._value(type_)
        if isinstance(model.resolved(type_), model.Enum):
            return f"{spelled} | {self.builtin('int')}"
        if model.scalar_name(type_) == "c_char":
            return " | ".join([spelled, *map(self.builtin, ("str", "bytes"))])
        return spelled

    def _reference(self, slot: model.Slot, pointer: model.Pointer) -> str:
        target = model.resolved(pointer.target)
        if model.takes_text(pointer) and not pointer.length:
            return self.builtin("str") if target == _WIDE_CHAR else "_runtime.String"
        if isinstance(model.object_type(slot.type), model.Typedef):
            return str(self.in_c.pointer_class(slot.type))
        if model.is_bytes(target):
            is_text_too = pointer.const and model.scalar_name(target) == "c_char"
            return "_runtime.Bytes" + f" | {self.builtin('str')}" * is_text_too
        is_one = slot.contract.length in (None, 1) and (pointer.length or 1) == 1
        if isinstance(target, model.Record) and (is_one or target.opaque):
            return self._value(target)
        return f"_runtime.Items[{self._element(pointer.target)}]"

    def _element(self, type_: model.Type) -> str:
        pointer = model.resolved(type_)
        if isinstance(pointer, model.Pointer) and model.takes_text(pointer):
            return self.builtin("str")
        if record := model.handle_of(type_):
            return self._value(record)
        if isinstance(pointer, model.Pointer) and model.scalar_name(pointer.target) == "c_char":
            return self.builtin("str")
        return self._value(type_) if model.scalar_name(type_) or _is_named(pointer) else "_Any"

    def _callable(self, signature: model.Signature, *, has_token: bool) -> str:
        if signature.problem or signature.variadic:
            return "sb.VoidPtr" if signature.problem else str(self.in_c.function(signature))
        given = roles.given_to_callable(signature, has_token=has_token)
        arguments = ", ".join(map(self._lent, given))
        result = signature.result.type
        if model.resolved(result) == model.Void():
            return f"_Callable[[{arguments}], {self.builtin('object')}]"
        returned = "_Any" if model.pointee(result) else self._taken(result)
        return f"_Callable[[{arguments}], {returned}]"

    def _lent(self, slot: model.Slot) -> str:
        """What C gives to a callback. A counted row of handles or of text is a list."""
        element = model.pointee(slot.type)
        # User data that another function sets is NULL until the program does so.
        if roles.is_plain_void_pointer(slot) and slot.contract.null is None:
            return f"{self._given(slot, slot.type)} | None"
        if isinstance(element, model.Pointer) and slot.contract.length is not None:
            if record := model.handle_of(element):
                return _or_none(f"{self.builtin('list')}[{self._value(record)}]", slot)
            if element.text:
                return _or_none(f"{self.builtin('list')}[{self.builtin('str')} | None]", slot)
        return self._given(slot, slot.type)

    def _result(self, function: model.Function, slot: model.Slot) -> str:
        given, pointer = lifetimes.given_type(function, slot), model.resolved(slot.type)
        assert given is not None
        if lifetimes.length_is_of_given(function, slot) or not isinstance(pointer, model.Pointer):
            return self._given(slot, given)
        length = pointer.length if slot.contract.length is None else slot.contract.length
        if model.is_bytes(model.resolved(given)) and length is not None:
            return self._text(slot, slot.type) if pointer.text else self.builtin("bytes")
        if pointer.text:
            return self.builtin("str")
        if length in (None, 1):
            return self._given(slot, given, is_counted=False)
        element = self._given(slot, given, is_counted=False).removesuffix(" | None")
        return f"{self.builtin('list')}[{element}]"

    def _given(self, slot: model.Slot, type_: model.Type, *, is_counted: bool = True) -> str:
        """A result, what C stores in an output, or what it lends to a callback."""
        contract, pointer = slot.contract, model.resolved(type_)
        if not isinstance(pointer, model.Pointer):
            is_id = model.is_integer(type_) and (contract.owned or contract.borrowed)
            return f"sb.Id[{self.in_c.value(type_)}]" if is_id else self._value(type_)
        target = model.resolved(pointer.target)
        has_length = is_counted and contract.length is not None
        if pointer.text:
            spelled = self._text(slot, type_)
        elif isinstance(target, model.Record) and (not has_length or contract.length == 1):
            spelled = self._value(target)
        elif has_length and model.is_bytes(target) and _is_copied(contract, pointer):
            spelled = self.builtin("bytes")
        elif has_length and _is_plain(pointer.target) and _is_copied(contract, pointer):
            spelled = f"{self.builtin('list')}[{self._element(pointer.target)}]"
        else:
            spelled = str(self.in_c.value(type_))
        return _or_none(spelled, slot)

    def _text(self, slot: model.Slot, type_: model.Type) -> str:
        stated = (slot.contract.text, *(typedef.text for typedef in model.typedefs_in(type_)))
        is_bytes = next(filter(None, stated), None) == "bytes"
        return self.builtin("bytes" if is_bytes else "str")


def _or_none(spelled: str, slot: model.Slot) -> str:
    return f"{spelled} | None" if slot.contract.null else spelled


def _python_number(name: str) -> str:
    if name.startswith(("float", "c_longdouble")):
        return "float"
    return "complex" if name.startswith("complex") else "bool" if name == "c_bool" else "int"


def _is_named(type_: model.Type) -> bool:
    return isinstance(type_, model.Record | model.Enum) and not type_.problem


def _is_copied(contract: model.Contract, pointer: model.Pointer) -> bool:
    """Data is copied. Memory for the program to write to is not, such as a mapping or a block."""
    count = contract.length
    is_told_by_c = isinstance(count, model.Slot) and model.pointee(count.type) is not None
    return pointer.const or bool(contract.owned and is_told_by_c)


@functools.cache
def _is_plain(type_: model.Type) -> bool:
    """Whether a copy of it is whole, which that of a pointer is not."""
    held = model.innermost(type_)
    if isinstance(held, model.Record):
        return not held.opaque and all(_is_plain(member.type) for member in held.fields)
    return isinstance(held, model.Scalar | model.Enum)
