"""Find what the value of a note names: a sibling, a formula, a constant or a helper function."""

from __future__ import annotations

import ast
import functools
import re
from collections.abc import Callable, Sequence
from pathlib import Path

from structbind._close_matches import did_you_mean
from structbind._tools.generate import model
from structbind._tools.generate.notes import Note
from structbind._tools.generate.shaping.keys import Index, Target, slot_names

Find = Callable[[str], model.Function | model.Variable | None]

_OWN_CHECKS = {"structbind": ["check_errno"]}
_TOKEN = re.compile(r"[\w$.]+|\S")
_COMPARISON = re.compile(r"\s*([<>]=?|[=!]=)\s*([+-]?[\w$]+)\s*")
_MEMBERSHIP = re.compile(r"\s*(not\s+in|in)\s*\(([^()]+?),?\s*\)\s*")


class Values:
    """`find` gives the function or variable of a name, even one that was not asked for."""

    def __init__(
        self,
        index: Index,
        everything: Sequence[model.Declaration],
        find: Find,
        package_folder: Path,
    ) -> None:
        self._index = index
        self._everything = everything
        self._find = functools.cache(find)
        self._names_in = functools.cache(functools.partial(_names_in_module, package_folder))

    @functools.cached_property
    def _constants(self) -> dict[str, model.Constant | model.PointerConstant]:
        members = [m for d in self._everything if isinstance(d, model.Enum) for m in d.members]
        return {
            d.c_name: d
            for d in (*members, *self._everything)
            if isinstance(d, model.Constant | model.PointerConstant) and not d.problem
        }

    def constant(self, note: Note, name: str) -> model.Constant | model.PointerConstant:
        if name not in self._constants:
            known = () if note.optional else self._constants
            raise note.unknown(name, "a constant that the plugin declares", known)
        return self._constants[name]

    def look_up(self, name: str) -> model.Function | model.Variable | None:
        """A function, a variable that may point to one, or `TABLE.MEMBER`."""
        table, _, member = name.partition(".")
        if not member:
            return self._find(name)
        records = (model.resolved(d) for d in self._index.types(table))
        methods = (m for r in records if isinstance(r, model.Record) for m in r.methods)
        return next((m for m in methods if m.c_name.partition(".")[2] == member), None)

    def helper(self, note: Note, name: str) -> model.Function | model.Variable:
        found = self.look_up(name)
        if found is None or model.helper_signature(found) is None:
            known = self._index.names(model.Function)
            raise note.unknown(name, "a function that the headers declare", known)
        return found

    def type(self, note: Note) -> model.TypeDeclaration:
        holders = (model.holder_of_notes(d) for d in self._index.types(note.value))
        if (found := next(filter(None, holders), None)) is None:
            known = set(self._index.names(model.TypeDeclaration)) - {note.value}
            raise note.unknown(
                note.value, "a struct or a handle that the plugin declares", sorted(known)
            )
        return found

    def python_function(self, note: Note) -> tuple[str, str]:
        module, name = note.value.split(":")
        try:
            names = _OWN_CHECKS.get(module) or self._names_in(module)
        except (FileNotFoundError, SyntaxError) as error:
            raise note.error(f"{note.option}: {error}") from None
        if name not in names:
            raise note.unknown(name, f"defined in the module {module}", names)
        return module, name

    def condition(self, note: Note) -> str:
        """The condition of `fails`, with a number for each constant's name."""
        if found := _COMPARISON.fullmatch(note.value):
            return f"{found[1]} {self.integer(note, found[2])}"
        if found := _MEMBERSHIP.fullmatch(note.value):
            numbers = [str(self.integer(note, each.strip())) for each in found[2].split(",")]
            negated = found[1] != "in"
            if len(numbers) == 1:
                return f"{'!=' if negated else '=='} {numbers[0]}"
            return f"{'not in' if negated else 'in'} ({', '.join(numbers)})"
        raise note.error(
            'fails takes one comparison with an integer or a constant, such as "< 0", "!= 0" or '
            f'"not in (0, 100)"; got {note.value!r}'
        )

    def length(self, note: Note, target: Target) -> model.Length | None:
        if not isinstance(note.value, str):
            return None if note.value is False else int(note.value)
        tokens = _TOKEN.findall(note.value)
        if not _is_formula(tokens):
            raise note.error(
                f"{note.value!r} is no formula; a length has names, integers, + - * / and brackets"
            )
        if len(tokens) == 1 and (function := self._measure(note, target, tokens[0])):
            return function
        parts = [t if t in "+-*/()" else self._operand(note, target, t) for t in tokens]
        match parts:
            case [(model.Slot() as count,)]:
                return count
            case [int(number)] if 0 <= number < 2**63:
                return number
        return model.Formula(tuple(parts))

    def _measure(self, note: Note, target: Target, name: str) -> model.Function | None:
        """The function that gives the length of a result, if the name is a function's."""
        if target.is_parameter or not target.function or _sibling_named(target, name):
            return None
        function = None if name[0].isdigit() else self.look_up(name)
        if not isinstance(function, model.Function):
            return None
        theirs, ours = (
            [model.pointee(slot.type) or model.resolved(slot.type) for slot in parameters]
            for parameters in (function.signature.parameters, target.siblings)
        )
        if theirs != ours or not model.is_integer(function.signature.result.type):
            raise note.error(
                f"{name} cannot give the length of {target.title}: it must return an integer, and "
                f"have the same parameters as {target.function.c_name}"
            )
        return function

    def _operand(self, note: Note, target: Target, name: str) -> int | model.Path:
        is_constant = name in self._constants and not _sibling_named(target, name)
        if name[0].isdigit() or is_constant:
            return self.integer(note, name)
        found = path(note, target, name)
        count = found[-1].type
        stored = model.pointee(count)
        if stored and not isinstance(found[-1], model.Field) and stored != model.Scalar("c_char"):
            count = stored
        if not model.is_integer(count) and not isinstance(model.resolved(count), model.Enum):
            raise note.error(f"{name} is no integer, so it is no length of {target.title}")
        return found

    def integer(self, note: Note, text: str) -> int:
        if re.fullmatch(r"[+-]?(0|[1-9][0-9]*|0[xX][0-9a-fA-F]+)", text):
            return int(text, 0)
        constant = self.constant(note, text.lstrip("+-"))
        value = constant.value if isinstance(constant, model.Constant) else constant.address
        if not isinstance(value, int):
            raise note.error(f"{note.option}: {text} is {value!r}, which is no integer")
        return -value if text.startswith("-") else value


def sibling(note: Note, target: Target, name: str) -> model.Slot:
    """Another parameter of the same function, or another member of the same struct."""
    if name == "return" and target.is_parameter and target.function:
        return target.function.signature.result
    if found := _sibling_named(target, name):
        return found
    names = [slot_names(s, target.siblings)[0] for s in target.siblings if s is not target.slot]
    noun = "member" if isinstance(target.slot, model.Field) else "parameter"
    holder = target.title.rpartition(".")[0]
    hint = did_you_mean(name, names) or f"; it has {', '.join(names[:20]) or 'none'}"
    raise note.error(f"{note.option}: {holder} has no other {noun} named {name!r}{hint}")


def path(note: Note, target: Target, dotted: str) -> model.Path:
    """A sibling, or a member of one, as in `info.count`."""
    first, *rest = dotted.split(".")
    found = sibling(note, target, first)
    if found not in target.siblings:
        raise note.error(
            f"{note.option} cannot name the result. To say how much of a buffer C has filled, give "
            'its capacity as length, and add used = "return"'
        )
    return _with_members(note, found, rest)


def own_member(note: Note, target: Target) -> model.Path:
    """A member of the struct that the target itself points to, as in `writes.set`."""
    first, *rest = note.value.split(".")
    if first not in slot_names(target.slot, target.siblings) or len(rest) != 1:
        raise note.error(f"{note.option}: {note.value} is no member of {target.title} itself")
    return _with_members(note, target.slot, rest)


def _with_members(note: Note, slot: model.Slot, names: Sequence[str]) -> model.Path:
    found = [slot]
    for name in names:
        record = model.pointee(found[-1].type) or model.resolved(found[-1].type)
        if not isinstance(record, model.Record) or record.opaque:
            raise note.error(f"{note.option}: {found[-1].c_name} is no struct with known members")
        members = {member.c_name: member for member in record.reachable_fields()}
        if name not in members:
            raise note.unknown(name, f"a member of {record.title}", members)
        found.append(members[name])
    return tuple(found)


def _sibling_named(target: Target, name: str) -> model.Slot | None:
    others = (slot for slot in target.siblings if slot is not target.slot)
    return next((slot for slot in others if name in slot_names(slot, target.siblings)), None)


def _is_formula(tokens: Sequence[str]) -> bool:
    """Whether operands and operators take turns. The brackets are known to be balanced."""
    shape = "".join(t if t in "()" else "+" if t in "+-*/" else "x" for t in tokens)
    return bool(re.fullmatch(r"\(*x\)*(\+\(*x\)*)*", shape))


def _names_in_module(package_folder: Path, module: str) -> list[str]:
    """The names that one of the author's modules binds. It is read, not run."""
    stem = package_folder.joinpath(*module.split("."))
    file = stem / "__init__.py" if stem.is_dir() else stem.with_suffix(".py")
    if not file.is_file():
        own = [each.stem for each in package_folder.glob("*.py")]
        raise FileNotFoundError(f"{file} does not exist{did_you_mean(module, own)}")
    names = []
    for node in ast.walk(ast.parse(file.read_bytes(), file)):
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            names.append(node.name)
        elif isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            names.append(node.id)
        elif isinstance(node, ast.alias):
            names.append(node.asname or node.name)
    return names
