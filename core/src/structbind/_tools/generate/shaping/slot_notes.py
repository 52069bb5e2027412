"""Apply a note whose key names a parameter, a result or a member.

Each option has a function that gives the fields of the contract to change, or None if the option
does not fit.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeAlias

import structbind as sb
from structbind._tools.generate import helping, model
from structbind._tools.generate.notes import Note
from structbind._tools.generate.shaping import declaration_notes, lifetimes
from structbind._tools.generate.shaping.keys import Target
from structbind._tools.generate.shaping.values import Values, own_member, path, sibling

Changes: TypeAlias = dict[str, Any] | None


def apply(note: Note, target: Target, values: Values) -> bool:
    """Whether the option fits."""
    slot = target.slot
    method = slot.method if isinstance(slot, model.Field) else None
    if method and note.option not in _OPTIONS:
        return declaration_notes.apply(note, method.c_name, method, values)
    changes = _OPTIONS[note.option](note, target, values) if note.option in _OPTIONS else None
    if changes is None:
        return False
    stated = {
        option: each for option, each in slot.contract.stated.items() if option != note.option
    }
    slot.contract = replace(slot.contract, **changes, stated=stated | {note.option: note})
    return True


def _is_data(type_: model.Type) -> bool:
    return model.pointee(type_) is not None and not model.signature_of(type_)


def _can_be_output(target: Target) -> bool:
    pointer = model.resolved(target.slot.type)
    if not target.is_parameter or not isinstance(pointer, model.Pointer) or pointer.const:
        return False
    stored = model.resolved(pointer.target)
    return _is_data(pointer) and not (isinstance(stored, model.Record) and stored.opaque)


def _given(target: Target) -> model.Type | None:
    """The type of what C gives here: a result, or what it stores in an output."""
    if target.is_parameter:
        pointer = model.resolved(target.slot.type)
        is_output = isinstance(pointer, model.Pointer) and _can_be_output(target)
        return pointer.target if is_output and isinstance(pointer, model.Pointer) else None
    return target.slot.type if target.function else None


def _as_output(note: Note, target: Target) -> dict[str, Any]:
    """A note about what C stores there says that it is an output, unless `out` is stated."""
    is_implied = target.is_parameter and note.value and "out" not in target.slot.contract.stated
    return {"out": True} if is_implied else {}


def _text(note: Note, target: Target, _: Values) -> Changes:
    if (changed := declaration_notes.as_text(target.slot.type, note.value)) is None:
        return None
    target.slot.type = changed
    # Text that was guessed to be counted bytes ends at its NUL again.
    is_undone = note.value and target.slot.contract.guessed and target.names == ["return"]
    return {"text": note.value} | ({"length": None, "guessed": False} if is_undone else {})


def _length(note: Note, target: Target, values: Values) -> Changes:
    type_ = model.resolved(target.slot.type)
    element = model.pointee(type_)
    if target.is_parameter and model.is_integer(type_) and not note.is_pattern:
        # It answers the question whether this number chooses a part of a buffer.
        return {} if note.value is False else None
    if isinstance(element, model.Record) and element.opaque and note.value is not False:
        return None
    if not _is_data(type_) and not (isinstance(type_, model.Array) and type_.length is None):
        return None
    length = values.length(note, target)
    if isinstance(length, int) and isinstance(target.slot, model.Field):
        length = model.Formula((length,))
    return {"length": length, "guessed": False}


def _used(note: Note, target: Target, _: Values) -> Changes:
    if not _can_be_output(target):
        return None
    count = sibling(note, target, note.value) if note.value else None
    if count:
        is_result = count not in target.siblings
        stored = count.type if is_result else model.pointee(count.type)
        if stored is None or not model.is_integer(stored):
            raise note.error(
                f"used: {note.value} cannot say how much of {target.title} is filled; name an "
                'output that is an integer, or "return" if the result is one'
            )
    return {"used": count} | _as_output(note, target)


def _out(note: Note, target: Target, _: Values) -> Changes:
    fits = _can_be_output(target) or (target.is_parameter and not note.value)
    return {"out": note.value} if fits else None


def _null(note: Note, target: Target, _: Values) -> Changes:
    return {"null": note.value} if model.pointee(target.slot.type) else None


def _default(note: Note, target: Target, values: Values) -> Changes:
    type_ = model.resolved(target.slot.type)
    is_settable = target.is_parameter or isinstance(target.slot, model.Field)
    if not is_settable or not isinstance(type_, model.Pointer | model.Scalar | model.Enum):
        return None
    if note.value is False:
        return {"default": None}
    default = _size(note, target) if note.value == "sizeof" else note.value
    if isinstance(default, str):
        default = values.constant(note, default)
    number = default.value if isinstance(default, model.Constant) else default
    if isinstance(type_, model.Pointer):
        if number == 0 or (isinstance(default, model.PointerConstant) and target.is_parameter):
            return {"default": 0 if number == 0 else default}
        allowed = "0, or a constant that is a pointer" if target.is_parameter else "0"
        raise note.error(f"{target.title} is a pointer, so its default is {allowed}")
    is_whole = model.is_integer(type_) or isinstance(type_, model.Enum)
    if not isinstance(number, (int if is_whole else int | float) | model.SizeOf):
        kind = "an integer" if is_whole else "a number"
        raise note.error(f"{target.title} is {kind}, and its default {note.value} is not")
    if isinstance(type_, model.Scalar) and isinstance(number, int | float):
        pointer: Any = sb.Pointer
        try:
            pointer[getattr(sb, type_.name)]([number])
        except OverflowError:
            raise note.error(f"the default {note.value} does not fit {target.title}") from None
    return {"default": default}


def _size(note: Note, target: Target) -> model.SizeOf:
    """That of a member's struct, or of the one struct that a function takes."""
    pointees: list[object] = [model.pointee(slot.type) for slot in target.siblings]
    structs = [target.holder] if isinstance(target.slot, model.Field) else pointees
    sizes = [model.SizeOf(s) for s in structs if isinstance(s, model.Record) and s.layout]
    if len(sizes) != 1:
        raise note.error(
            f'default = "sizeof" needs one pointer to a struct beside {target.title}, and there '
            f"are {len(sizes)}; give the number"
        )
    return sizes[0]


def _owned(note: Note, target: Target, values: Values) -> Changes:
    if (given := _given(target)) is None:
        return None
    if note.value is False:
        return {"owned": None}
    struct = model.resolved(given) if target.is_parameter else None
    if isinstance(struct, model.Record):
        given, helper, option = target.slot.type, struct.dispose, "dispose"
    elif _is_data(given) or model.is_integer(given):
        holder = model.object_type(given)
        helper, option = holder.free if holder else None, "free"
    else:
        return None
    if note.value is not True:
        helper = values.helper(note, note.value)
        declaration_notes.check_helper(note, helper, given, target.title)
    if helper is None:
        holder = model.object_type(given)
        note_on_type = f', or add {holder.c_name} = {{ {option} = "FUNCTION" }}' if holder else ""
        raise note.error(
            f"the type of {target.title} has no {option} note, so owned = true does not say what "
            f'frees it; write owned = "FUNCTION"{note_on_type}'
        )
    if helper is target.function:
        raise note.error(f"{helper.c_name} cannot free {target.title}, which it gives itself")
    return {"owned": helper, "borrowed": None} | _as_output(note, target)


def _borrowed(note: Note, target: Target, _: Values) -> Changes:
    given = _given(target)
    if not given or not target.function:
        return None
    is_filled = target.is_parameter and isinstance(model.resolved(given), model.Record)
    if not (_is_data(given) or model.object_type(given) or is_filled):
        return None
    if note.value is False:
        return {"borrowed": None}
    lender: model.Path = ()
    if note.value is True:
        if not (lender := lifetimes.first_handle(target.function, but=target.slot)):
            raise note.error(
                f"{target.function.c_name} takes no handle for {target.title} to be borrowed from; "
                'name a parameter, or write borrowed = "static" if it lives for good'
            )
    elif note.value != "static":
        lender = path(note, target, note.value)
        _check_is_object(note, lender[-1], f"lend {target.title}")
    return {"borrowed": lender, "owned": None} | _as_output(note, target)


def _consumed(note: Note, target: Target, _: Values) -> Changes:
    type_ = target.slot.type
    is_integer = model.is_integer(type_) and not note.is_pattern
    if target.is_parameter and note.value is False:
        return {"consumed": False}
    if not target.is_parameter or not (_is_data(type_) or model.object_type(type_) or is_integer):
        return None
    if isinstance(note.value, bool) or note.value == "unless_failed":
        return {"consumed": note.value}
    taker = sibling(note, target, note.value)
    _check_is_object(note, taker, f"take over {target.title}")
    return {"consumed": taker}


def _kept(note: Note, target: Target, _: Values) -> Changes:
    type_ = target.slot.type
    if note.value is False:
        is_member = isinstance(target.slot, model.Field)
        return {"kept": False, "until": None} if target.is_parameter or is_member else None
    if not target.is_parameter or not (model.pointee(type_) or model.object_type(type_)):
        return None
    if note.value is True:
        return {"kept": True}
    keeper = sibling(note, target, note.value)
    _check_is_object(note, keeper, f"keep {target.title}")
    return {"kept": keeper}


def _until(note: Note, target: Target, _: Values) -> Changes:
    if not target.is_parameter or not model.pointee(target.slot.type):
        return None
    if note.value == "called" and not model.signature_of(target.slot.type):
        raise note.error(f'{target.title} is no function, so it cannot be kept until "called"')
    if note.value in (False, "called", "replaced"):
        return {"until": note.value or None}
    function = sibling(note, target, note.value)
    if not model.signature_of(function.type):
        raise note.error(f"{note.value} is no function, so C cannot call it to end {target.title}")
    return {"until": function}


def _recorded(note: Note, target: Target, _: Values) -> Changes:
    if not target.is_parameter or not _is_data(target.slot.type):
        return None
    if note.value is False:
        return {"recorded": None, "at": None}
    user = own_member(note, target) if "." in note.value else (sibling(note, target, note.value),)
    _check_is_object(note, user[-1], f"use what {target.title} leads to")
    return {"recorded": user}


def _at(note: Note, target: Target, _: Values) -> Changes:
    if not target.slot.contract.recorded:
        return None
    return {"at": sibling(note, target, note.value) if note.value else None}


def _ends(note: Note, target: Target, _: Values) -> Changes:
    fits = target.is_parameter and _is_data(target.slot.type)
    return {"ends": note.value or None} if fits else None


def _again(note: Note, target: Target, values: Values) -> Changes:
    if target.is_parameter or not target.function or not target.slot.contract.fails:
        return None
    return {"again": None if note.value is False else values.integer(note, str(note.value))}


def _check_is_object(note: Note, slot: model.Slot, deed: str) -> None:
    is_id = model.object_type(slot.type) or (model.is_integer(slot.type) and slot.contract.owned)
    if model.pointee(slot.type) is None and not is_id:
        raise note.error(f"{note.value} is no pointer, so it cannot {deed}")


def _fails(note: Note, target: Target, values: Values) -> Changes:
    status = model.resolved(_given(target) or model.Void())
    is_status = isinstance(status, model.Pointer | model.Enum) or model.is_integer(status)
    if not is_status and model.scalar_name(status) != "c_bool":
        return None
    if note.value is False:
        return {"fails": None}
    return {"fails": values.condition(note)} | _as_output(note, target)


def _message(note: Note, target: Target, values: Values) -> Changes:
    status = _given(target)
    if status is None or "fails" not in target.slot.contract.stated:
        return None
    if note.value is False or ":" in note.value:
        return {"message": values.python_function(note) if note.value else None}
    helper = values.helper(note, note.value)
    signature = model.helper_signature(helper)
    text = signature and declaration_notes.as_text(signature.result.type, True)
    if signature is None or not isinstance(text, model.Pointer) or not text.text:
        raise note.error(
            f"{helper.c_name} returns no text; for a message that takes more to get, name a Python "
            'function, as in message = "errors:last"'
        )
    numbers = (s for s in signature.parameters if not model.pointee(s.type))
    own = helping.object_parameter(helper, status) or next(numbers, None)
    taken, given = model.resolved(own.type) if own else None, model.resolved(status)
    if isinstance(taken, model.Enum) and isinstance(given, model.Enum) and taken is not given:
        raise note.error(
            f"{helper.c_name} explains a {taken.title}, and {target.title} is a {given.title}; "
            'name a Python function that asks for the former, as in message = "errors:last"'
        )
    if problem := helping.unsupplied(helper, own):
        raise note.error(f"{helper.c_name} cannot explain {target.title}: {problem}")
    signature.result.type = text
    return {"message": None if helper is target.function else helper}


_OPTIONS: dict[str, Callable[[Note, Target, Values], Changes]] = {
    "text": _text,
    "length": _length,
    "used": _used,
    "out": _out,
    "null": _null,
    "default": _default,
    "owned": _owned,
    "borrowed": _borrowed,
    "consumed": _consumed,
    "kept": _kept,
    "until": _until,
    "recorded": _recorded,
    "at": _at,
    "ends": _ends,
    "again": _again,
    "fails": _fails,
    "message": _message,
}
