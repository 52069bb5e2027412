"""Apply a note whose key names a function, a type or a variable."""

from __future__ import annotations

from dataclasses import replace

from structbind._tools.generate import helping, model
from structbind._tools.generate.notes import Note
from structbind._tools.generate.shaping.values import Values


def apply(note: Note, name: str, declaration: model.Declaration, values: Values) -> bool:
    """Whether the option fits. `name` is the one of the declaration's names that matched."""
    match note.option, declaration:
        case "release_gil", model.Function() as function:
            function.release_gil = note.value
        case "check", model.Function() as function:
            function.check = values.python_function(note) if note.value else None
        case "guard", model.Function() as function:
            function.guard = values.python_function(note) if note.value else None
        case "loader", model.Function() as function if not (function.in_shim or function.table):
            function.loader = _loader(note, function, values) if note.value else None
        case "name", model.Function():
            declaration.renamed = note
        case "name", model.TypeDeclaration() as type_:
            if "." in str(note.value):
                raise note.error(f"{name} is a type, so its name has no dot; got {note.value!r}")
            (model.handle_of(type_) or type_).renamed = note
        case "flags", model.TypeDeclaration() as type_ if isinstance(
            enum := model.resolved(type_), model.Enum
        ):
            enum.flags = note.value
        case "text", model.Typedef() as typedef if changed := as_text(typedef.target, note.value):
            typedef.target, typedef.text = changed, note.value
        case "text", model.Variable() as variable if changed := as_text(
            variable.pointer.target, note.value
        ):
            variable.pointer = replace(variable.pointer, target=changed)
        case "parent", model.TypeDeclaration() as type_ if holder := model.holder_of_notes(type_):
            parent = values.type(note) if note.value else None
            if parent is not holder or not note.is_pattern:
                holder.parent = parent or False
        case "free" | "retain" | "dispose", model.TypeDeclaration() as type_:
            return _give_helper(note, name, type_, values)
        case _:
            return False
    return True


def as_text(type_: model.Type, value: bool | str) -> model.Type | None:
    """The same type with its characters as text, or not. None if it has no characters."""
    text = bool(value)
    match behind := model.resolved(type_):
        case model.Pointer(target) if model.scalar_name(target) in (*model.CHARACTERS, "wchar_t"):
            return replace(behind, text=text)
        case model.Pointer(target) if model.resolved(target) == model.Void() and text:
            return replace(behind, target=model.Scalar("c_char"), text=True)
        case model.Pointer(target) if isinstance(model.resolved(target), model.Pointer):
            inner = as_text(target, value)
            return replace(behind, target=inner) if inner else None
        case model.Array(element, length) if (
            length and model.scalar_name(element) in model.CHARACTERS
        ):
            return replace(behind, text=value is True)
    return None


def check_helper(note: Note, helper: model.Helper, type_: model.Type, title: str) -> None:
    """Raise unless the helper can be given a value of this type, and all else that it takes."""
    own = helping.object_parameter(helper, type_)
    problem = helping.unsupplied(helper, own) if own else "it must take exactly one of that type"
    if problem:
        verb = {"retain": "retain", "dispose": "dispose of"}.get(note.option, "free")
        raise note.error(f"{helper.c_name} cannot {verb} {title}: {problem}")


def _give_helper(note: Note, name: str, type_: model.TypeDeclaration, values: Values) -> bool:
    holder = model.holder_of_notes(type_)
    is_record = isinstance(holder, model.Record)
    if holder is None or (note.option == "dispose" and not (is_record and holder.layout)):
        return False
    helper = None
    if note.value:
        wish = note.value.replace("{name}", name.removesuffix("_t"))
        # Most types that a pattern matches have no such function, and a close match is slow.
        if note.is_pattern and note.failure and values.look_up(wish) is None:
            return False
        helper = values.helper(note, wish)
        check_helper(note, helper, model.Pointer(holder) if is_record else holder, name)
    setattr(holder, note.option, helper)
    # One function cannot both free a struct and only clear it, so the later note holds.
    for first, second in ("free", "dispose"), ("dispose", "free"):
        if note.option == first and helper and getattr(holder, second) is helper:
            setattr(holder, second, None)
    return True


def _loader(note: Note, function: model.Function, values: Values) -> model.Helper | None:
    loader = values.helper(note, note.value)
    signature = model.helper_signature(loader)
    names = [s for s in signature.parameters if _is_text(s.type)] if signature else []
    problem = "it must take the name as its only text, and return an address"
    if signature and len(names) == 1 and model.pointee(signature.result.type):
        problem = helping.unsupplied(loader, names[0]) or ""
    if problem:
        raise note.error(f"{loader.c_name} cannot find {function.c_name}: {problem}")
    return None if loader is function else loader


def _is_text(type_: model.Type) -> bool:
    return model.scalar_name(model.pointee(type_) or model.Void()) in model.CHARACTERS
