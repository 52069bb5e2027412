"""Give everything a Python name: its C name where Python allows it, else a near and unique one."""

from __future__ import annotations

import itertools
import keyword
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence

from structbind._tools.generate import model, references

LIBRARY = "_library"
SHIM = "_shim"
API = "_api"

_USED_IN_CLASSES = frozenset({"Annotated", "TYPE_CHECKING", "builtins", "sb"})
_SUBMODULES = {"_bindings", "_compiled", "_runtime", "api", "plugin"}
_USED_IN_MODULE = (
    _USED_IN_CLASSES
    | _SUBMODULES
    | {API, LIBRARY, SHIM, "_Any", "_Callable", "bytes", "enum", "math", "str"}
)
# Spelt out, so that the output is the same under every version of Python.
_ENUM_ATTRIBUTES = frozenset(
    {"as_integer_ratio", "bit_count", "bit_length", "conjugate", "denominator", "from_bytes"}
    | {"imag", "is_integer", "mro", "name", "numerator", "real", "to_bytes", "value"}
)


class _Scope:
    def __init__(self, reserved: Iterable[str] = ()) -> None:
        self._taken = set(reserved)

    def claim(self, wish: str) -> str:
        numbered = (f"{wish}_{number}" for number in itertools.count(2))
        names = itertools.chain([wish], [f"{wish}_"] * (wish.strip("_") != ""), numbered)
        name = next(n for n in names if n not in self._taken and not keyword.iskeyword(n))
        self._taken.add(name)
        return name

    def claim_all(self, c_names: Sequence[str], wishes: Sequence[str]) -> list[str]:
        """Names that can stay as they are go first, so that `from` never displaces `from_`."""
        names = [""] * len(wishes)
        for index, (c_name, wish) in enumerate(zip(c_names, wishes, strict=True)):
            if wish == c_name and wish not in self._taken and not keyword.iskeyword(wish):
                names[index] = self.claim(wish)
        return [name or self.claim(wish) for name, wish in zip(names, wishes, strict=True)]


def assign_names(header: model.Header) -> None:
    module = _Scope(_USED_IN_MODULE)
    # A struct that is left out is still written, as an opaque class.
    declarations = [d for d in header.declarations if not d.problem or isinstance(d, model.Record)]
    records = [d for d in declarations if isinstance(d, model.Record)]
    anonymous = {f.type for r in records for f in r.fields if not f.c_name}
    for record in records:
        if record not in anonymous:
            _name_fields(record)
    _name_declarations(declarations, module)
    _name_untagged(declarations, module)
    for declaration in declarations:
        if isinstance(declaration, model.Record):
            _name_stand_ins(declaration, module)
            _name_prototypes(declaration, module)
        elif isinstance(declaration, model.Function):
            _name_parameters(declaration)
            _name_callbacks(declaration, module)


def _identifier(c_name: str) -> str:
    if c_name.isascii() and c_name.isidentifier():
        return c_name
    name = unicodedata.normalize("NFKC", c_name)
    name = "".join(c if f"_{c}".isidentifier() else "_" for c in name)
    return name if name.isidentifier() else f"_{name}"


def _unmangled(c_name: str) -> str:
    """Inside a class, Python rewrites a name that starts with two underscores."""
    name = re.sub(r"\A__+", "_", _identifier(c_name))
    # Type checkers take `_` for a placeholder, and a suffix would make it two underscores.
    return "_0" if name == "_" and c_name != "_" else name


def _enum_member(c_name: str) -> str:
    name = _unmangled(c_name)
    reserved = name in _ENUM_ATTRIBUTES or re.fullmatch(r"_.*[^_]_", name)
    return f"{name}_" if reserved else name


def _name_declarations(declarations: list[model.Declaration], module: _Scope) -> None:
    members = [m for d in declarations if isinstance(d, model.Enum) for m in d.members]
    wishes: dict[model.Declaration, str] = {m: _enum_member(m.c_name) for m in members}
    tags = [d for d in declarations if isinstance(d, model.TypeDeclaration) and " " in d.c_spelling]
    outranks_tags = {d.c_name for d in {*declarations, *members}.difference(tags) if _rank(d) < 2}
    for declaration in sorted(declarations, key=_rank):
        name = _identifier(declaration.c_name)
        if isinstance(declaration, model.TypeDeclaration) or name.endswith("__"):
            name = _unmangled(name)
        if declaration.c_name:
            wishes[declaration] = name
    for tag in tags:
        if tag.c_name in outranks_tags:
            wishes[tag] = _identifier(tag.c_spelling)
    for member in members:
        if member.hidden:
            # It is reached only through its enum.
            member.python_name = wishes.pop(member)
    # What else a macro hides gets a name once all others have theirs.
    for hidden in (False, True):
        group = {d: wish for d, wish in wishes.items() if d.hidden == hidden}
        names = module.claim_all([d.c_name for d in group], list(group.values()))
        for declaration, name in zip(group, names, strict=True):
            declaration.python_name = name


def _rank(declaration: model.Declaration) -> int:
    """Who gets a contested name first. A tag yields to ranks 0 and 1, and keeps it from rank 2."""
    target = declaration.target if isinstance(declaration, model.Synonym) else declaration
    if isinstance(target, model.Linked) and (
        target.in_shim or not isinstance(target, model.Function)
    ):
        return 2
    return 1 if isinstance(declaration, model.Constant) else 0


def _name_untagged(declarations: list[model.Declaration], module: _Scope) -> None:
    """A struct that C leaves unnamed is called after the place where it is used."""
    parents = [d for d in declarations if d.python_name]
    for parent in parents:
        for wish, type_ in _uses(parent):
            for part, _ in references.walk(type_):
                if isinstance(part, model.Record) and not part.python_name:
                    part.python_name = module.claim(_unmangled(wish))
                    parents.append(part)


def _uses(parent: model.Declaration) -> Iterator[tuple[str, model.Type]]:
    if isinstance(parent, model.Record):
        for field in parent.fields:
            private = "" if field.c_name else "_"
            yield f"{private}{parent.python_name}_{field.python_name.lstrip('_')}", field.type
    else:
        yield from (
            (f"{parent.python_name}_struct", type_) for type_ in references.types_of(parent)
        )


def _name_fields(record: model.Record) -> None:
    scope = _Scope(_USED_IN_CLASSES)
    fields = list(record.reachable_fields())
    names = scope.claim_all([f.c_name for f in fields], [_unmangled(f.c_name) for f in fields])
    for field, name in zip(fields, names, strict=True):
        field.python_name = name
    for number, field in enumerate(_unnamed_fields(record), 1):
        field.python_name = scope.claim(f"_{number}")


def _unnamed_fields(record: model.Record) -> Iterator[model.Field]:
    for field in record.fields:
        if not field.c_name:
            yield field
            if isinstance(field.type, model.Record):
                yield from _unnamed_fields(field.type)


def _name_stand_ins(record: model.Record, module: _Scope) -> None:
    fields = list(record.reachable_fields())
    hidden = {field.python_name for field in fields}
    for field in fields:
        for part, _ in references.walk(field.type):
            if not isinstance(part, model.TypeDeclaration) or part.python_name not in hidden:
                continue
            while not part.stand_in or part.stand_in in hidden:
                part.stand_in = module.claim(_unmangled(f"_{part.python_name}_type"))


def _name_prototypes(table: model.Record, module: _Scope) -> None:
    for member in table.fields:
        if member.method:
            member.method.python_name = module.claim(f"{table.python_name}_{member.python_name}")
            _name_parameters(member.method, reserved=["self"])


def _name_parameters(function: model.Function, reserved: Sequence[str] = ()) -> None:
    c_names = [parameter.c_name for parameter in function.signature.parameters]
    # The C library hides its parameters' names from macros behind underscores.
    stripped = (_identifier(name).lstrip("_") for name in c_names)
    wishes = [name if name.isidentifier() else f"arg{n}" for n, name in enumerate(stripped, 1)]
    *names, function.rest_name = _Scope(reserved).claim_all([*c_names, ""], [*wishes, "args"])
    for parameter, name in zip(function.signature.parameters, names, strict=True):
        parameter.python_name = name
    function.signature.result.python_name = "return"


def _name_callbacks(function: model.Function, module: _Scope) -> None:
    """A caller needs the type to make a callback."""
    for slot in function.signature.parameters:
        if isinstance(slot.type, model.Pointer) and isinstance(slot.type.target, model.Signature):
            function.callback_names[slot] = module.claim(
                f"{function.python_name}_{slot.python_name}"
            )
