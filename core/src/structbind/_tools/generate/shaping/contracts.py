"""Apply the author's notes to what their keys match."""

from __future__ import annotations

import ast
import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from structbind._close_matches import did_you_mean
from structbind._tools.generate import model
from structbind._tools.generate.notes import Note

_OWN_CHECKS = {"structbind": ["check_errno"]}


class _Target(NamedTuple):
    """A parameter, a result or a member, and its siblings. `function` is set for a function's."""

    title: str
    slot: model.Slot
    siblings: Sequence[model.Slot]
    function: model.Function | None


class Annotator:
    """`find` gives the function or variable of a name, even one that was not asked for."""

    def __init__(
        self,
        declarations: list[model.Declaration],
        find: Callable[[str], model.Function | model.Variable | None],
        package_folder: Path,
    ) -> None:
        self._find = functools.cache(find)
        self._names_in = functools.cache(functools.partial(_names_in_module, package_folder))
        self._functions = [d.c_name for d in declarations if isinstance(d, model.Function)]
        self._named = [(name, _behind(d)) for d in declarations for name in _names(d)]

    def apply(self, note: Note) -> None:
        first, *rest = note.patterns
        matches = dict.fromkeys(d for name, d in self._named if fnmatchcase(name, first))
        callbacks = [t for name, t in self._callbacks if rest and fnmatchcase(name, first)]
        if not matches and not callbacks:
            hint = did_you_mean(first, [name for name, _ in self._named])
            raise note.error(f"{first!r} matches nothing that the plugin declares{hint}")
        if not rest:
            for declaration in matches:
                note.applied |= self._apply_to_declaration(note, declaration)
        else:
            parts = [part for d in matches for part in _parts_of(d)]
            parts += (part for callback in callbacks for part in _parts_behind(callback))
            for target in _matching(note, parts, rest):
                note.applied |= self._apply_to_slot(note, target)
        # What a macro that is left out would take cannot be known.
        is_moot = not note.failure and any(d.problem for d in matches) and not note.applied
        if not note.applied and not (is_moot and note.option not in ("type", "signature")):
            raise note.misfit()

    @functools.cached_property
    def _callbacks(self) -> list[tuple[str, _Target]]:
        """A function pointer that a parameter spells out is a type, `FUNCTION_PARAMETER`."""
        functions = (d for _, d in self._named if isinstance(d, model.Function))
        return [
            (f"{function.c_name}_{name}", part)
            for function in functions
            for part in _parts_of(function)
            if model.signature_of(part.slot.type)
            for name in _slot_names(part.slot, part.siblings)
        ]

    def _apply_to_declaration(self, note: Note, declaration: model.Declaration) -> bool:
        match note.option, declaration:
            case "release_gil", model.Function() as function:
                function.release_gil = note.value
            case "check", model.Function() as function:
                function.check = self._check(note) if note.value else None
            case "flags", model.TypeDeclaration() as type_ if isinstance(
                enum := model.resolved(type_), model.Enum
            ):
                enum.flags = note.value
            case "text", model.Typedef() as typedef if changed := _as_text(
                typedef.target, note.value
            ):
                typedef.target = changed
            case "text", model.Variable() as variable if changed := _as_text(
                variable.pointer.target, note.value
            ):
                variable.pointer = replace(variable.pointer, target=changed)
            case _:
                return False
        return True

    def _apply_to_slot(self, note: Note, target: _Target) -> bool:
        slot, function = target.slot, target.function
        type_, contract = model.resolved(slot.type), replace(slot.contract, note=note)
        is_parameter = function is not None and slot in function.signature.parameters
        is_data = isinstance(type_, model.Pointer) and not model.signature_of(type_)
        is_flexible = isinstance(type_, model.Array) and type_.length is None
        if note.option == "text" and (changed := _as_text(slot.type, note.value)):
            slot.type = changed
        elif note.option == "length" and (is_data or is_flexible):
            slot.contract = replace(contract, length=_length(note, target), guessed=False)
        elif note.option == "kept" and is_parameter and isinstance(type_, model.Pointer):
            slot.contract = replace(contract, kept=_keeper(note, target))
        elif note.option == "owned" and function and isinstance(type_, model.Pointer):
            owned = type_.target if is_parameter else type_
            if model.pointee(owned) is None or model.signature_of(owned):
                return False
            slot.contract = replace(contract, owned=self._deallocator(note, target, owned))
        else:
            return False
        return True

    def _deallocator(
        self, note: Note, target: _Target, owned: model.Type
    ) -> model.Function | model.Variable | None:
        if note.value is False:
            return None
        function = self._find(note.value)
        if function is None:
            raise note.unknown(note.value, "a function that the headers declare", self._functions)
        if function is target.function or not model.can_free(function, owned):
            raise note.error(
                f"{note.value} cannot free {target.title}: it must take that pointer, and nothing "
                "else; wrap it in a function of your own with --source"
            )
        return function

    def _check(self, note: Note) -> tuple[str, str]:
        module, name = note.value.split(":")
        try:
            names = _OWN_CHECKS.get(module) or self._names_in(module)
        except (FileNotFoundError, SyntaxError) as error:
            raise note.error(f"check: {error}") from None
        if name not in names:
            raise note.unknown(name, f"defined in the module {module}", names)
        return module, name


def _names(declaration: model.Declaration) -> Iterator[str]:
    if declaration.c_name and not declaration.hidden:
        yield declaration.c_name
    if isinstance(declaration, model.TypeDeclaration) and declaration.tag:
        yield declaration.tag


def _behind(declaration: model.Declaration) -> model.Declaration:
    return declaration.target if isinstance(declaration, model.Synonym) else declaration


def _parts_of(declaration: model.Declaration) -> Iterator[_Target]:
    if isinstance(declaration, model.Function):
        signature = declaration.signature
        yield from _targets(declaration.c_name, signature.slots, signature.parameters, declaration)
    elif isinstance(declaration, model.TypeDeclaration):
        yield from _parts_of_type(declaration.title, declaration)


def _parts_behind(target: _Target) -> Iterator[_Target]:
    return _parts_of_type(target.title, target.slot.type)


def _parts_of_type(title: str, type_: model.Type) -> Iterator[_Target]:
    if signature := model.signature_of(type_):
        yield from _targets(title, signature.slots, signature.parameters, None)
    elif isinstance(record := model.resolved(type_), model.Record):
        members = list(record.reachable_fields())
        yield from _targets(title, members, members, None)


def _targets(
    title: str,
    slots: Sequence[model.Slot],
    siblings: Sequence[model.Slot],
    function: model.Function | None,
) -> Iterator[_Target]:
    for slot in slots:
        yield _Target(f"{title}.{_slot_names(slot, siblings)[0]}", slot, siblings, function)


def _slot_names(slot: model.Slot, siblings: Sequence[model.Slot]) -> list[str]:
    """A parameter also goes by its name without leading underscores, and by `argN`."""
    if isinstance(slot, model.Field):
        return [slot.c_name]
    if slot not in siblings:
        return ["return"]
    names = (slot.c_name, slot.c_name.lstrip("_"), f"arg{siblings.index(slot) + 1}")
    return list(filter(None, names))


def _matching(note: Note, parts: list[_Target], patterns: Sequence[str]) -> list[_Target]:
    pattern, *rest = patterns
    # `argN` is only for naming one parameter, or `a*` would match them all.
    found = [
        part
        for part in parts
        if pattern in (names := _slot_names(part.slot, part.siblings))
        or fnmatchcase(names[0], pattern)
        or fnmatchcase(names[0].lstrip("_"), pattern)
    ]
    if not found:
        names = list(dict.fromkeys(_slot_names(p.slot, p.siblings)[0] for p in parts))
        listing = f"; there are {', '.join(names[:20])}" if names else ""
        hint = did_you_mean(pattern, names) or listing
        raise note.error(f"{pattern!r} matches no parameter, result or member{hint}")
    if rest:
        return _matching(note, [part for each in found for part in _parts_behind(each)], rest)
    return found


def _sibling(note: Note, target: _Target) -> model.Slot:
    others = [slot for slot in target.siblings if slot is not target.slot]
    for slot in others:
        if note.value in _slot_names(slot, target.siblings):
            return slot
    names = [_slot_names(slot, target.siblings)[0] for slot in others]
    raise note.unknown(note.value, f"beside {target.title}", names)


def _length(note: Note, target: _Target) -> model.Slot | int | None:
    if not isinstance(note.value, str):
        return None if note.value is False else int(note.value)
    count = _sibling(note, target)
    is_member = isinstance(count, model.Field)
    if not model.is_integer(count.type if is_member else model.pointee(count.type) or count.type):
        raise note.error(f"{note.value} is no integer, so it is no length of {target.title}")
    return count


def _keeper(note: Note, target: _Target) -> model.Slot | bool:
    if isinstance(note.value, bool):
        return note.value
    if note.value == "return" and target.function:
        keeper = target.function.signature.result
    else:
        keeper = _sibling(note, target)
    if model.pointee(keeper.type) is None:
        raise note.error(f"{note.value} is no pointer, so it cannot keep {target.title}")
    return keeper


def _as_text(type_: model.Type, text: bool) -> model.Type | None:
    """The same type with its characters as text, or not. None if it has no characters."""
    match behind := model.resolved(type_):
        case model.Pointer(target) if model.scalar_name(target) in (*model.CHARACTERS, "wchar_t"):
            return replace(behind, text=text)
        case model.Pointer(target) if model.resolved(target) == model.Void() and text:
            return replace(behind, target=model.Scalar("c_char"), text=True)
        case model.Pointer(target) if isinstance(model.resolved(target), model.Pointer):
            inner = _as_text(target, text)
            return replace(behind, target=inner) if inner else None
        case model.Array(element, length) if (
            length and model.scalar_name(element) in model.CHARACTERS
        ):
            return replace(behind, text=text)
    return None


def _names_in_module(package_folder: Path, module: str) -> list[str]:
    """The names that one of the author's modules binds. It is read, not run."""
    stem = package_folder.joinpath(*module.split("."))
    path = stem / "__init__.py" if stem.is_dir() else stem.with_suffix(".py")
    if not path.is_file():
        own = [file.stem for file in package_folder.glob("*.py")]
        raise FileNotFoundError(f"{path} does not exist{did_you_mean(module, own)}")
    names = []
    for node in ast.walk(ast.parse(path.read_bytes(), path)):
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            names.append(node.name)
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            names.append(node.id)
        elif isinstance(node, ast.alias):
            names.append(node.asname or node.name)
    return names
