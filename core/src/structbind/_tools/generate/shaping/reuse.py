"""`--use`: import the types that an installed plugin has, in place of declaring them again."""

from __future__ import annotations

import enum
import importlib
from collections.abc import Iterator, Sequence
from typing import Any

from importlib_metadata import entry_points

import structbind as sb
from structbind._tools.generate import model
from structbind._tools.generate.shaping.layouts import differences

_GROUP = "structbind"


def use_plugins(declarations: list[model.Declaration], plugins: Sequence[str]) -> list[str]:
    """Mark the types to import, and give the distributions that the project then depends on."""
    types = [d for d in declarations if isinstance(d, model.TypeDeclaration) and d.c_spelling]
    distributions = []
    for plugin in dict.fromkeys(plugins):
        registry = sb.Registry()
        registry.load(only=[plugin], strict=True)
        offered = {info.name: info for info in registry.types(plugin=plugin)}
        entry_point = entry_points(group=_GROUP)[plugin]
        if entry_point.dist:
            distributions.append(entry_point.dist.name)
        modules = _modules_of(entry_point.module)
        for declaration in types:
            info = offered.get(declaration.c_name) or offered.get(declaration.tag)
            # An opaque class is of no use where the header has the members.
            if not info or declaration.imported or (declaration.layout and info.size is None):
                continue
            if _lacks_members(declaration, info.type):
                continue
            if found := list(_differences(declaration, info.type)):
                place = f"{declaration.place.file}:{declaration.place.line}"
                heading = f"{info.name} of the plugin {plugin} differs from that of {place}:"
                raise ValueError("\n  ".join([heading, *found[:10]]))
            declaration.imported = _where(modules, info.name, info.type, declaration)
    return distributions


def _modules_of(hooks: str) -> list[str]:
    """Where a plugin may keep its types: its package first, and the module of its hooks last."""
    parts = hooks.split(".")
    return [".".join(parts[:end]) for end in range(1, len(parts) + 1)]


def _where(
    modules: list[str], name: str, type_: object, declaration: model.TypeDeclaration
) -> model.Import | None:
    """None if the plugin registers a type without offering it for import."""
    wanted = _enum_class(type_) if isinstance(declaration, model.Enum) else type_
    for module in map(importlib.import_module, modules):
        # A generated module has a name in `vars` only once it has been read.
        for attribute in (name, getattr(wanted, "__name__", name), *vars(module)):
            if wanted is not None and getattr(module, attribute, None) is wanted:
                return model.Import(module.__name__, attribute)
    return None


def _enum_class(type_: object) -> type[enum.Enum] | None:
    origin = getattr(type_, "__origin__", type_)
    return origin if isinstance(origin, type) and issubclass(origin, enum.Enum) else None


def _lacks_members(declaration: model.TypeDeclaration, type_: object) -> bool:
    """A plugin may list only some of an enum's values, under names of its own."""
    theirs = _enum_class(type_)
    if not isinstance(declaration, model.Enum) or theirs is None:
        return False
    names = theirs.__members__.keys()
    values = {member.value for member in theirs.__members__.values()}
    return any(m.c_name not in names and m.value not in values for m in declaration.members)


def _differences(declaration: model.TypeDeclaration, type_: Any) -> Iterator[str]:
    if declaration.layout is None:
        return
    layout = sb.layout(type_)
    ours = model.resolved(declaration)
    # OpenCL's header has unions where a plugin has vectors, and only their room can be compared.
    has_members = isinstance(ours, model.Record) and sb.describe(type_).kind in ("struct", "union")
    yield from differences(declaration, layout if has_members else layout._replace(fields=()))
    yield from _other_kinds("it", declaration, sb.describe(type_))
    if isinstance(ours, model.Enum) and (theirs := _enum_class(type_)):
        for member in ours.members:
            other = theirs.__members__.get(member.c_name)
            if other is not None and other.value != member.value:
                yield f"{member.c_name} would be {other.value}, but C says {member.value!r}"


def _other_kinds(title: str, ours: model.Type, theirs: sb.Description) -> Iterator[str]:
    """Two layouts agree even where one has an integer and the other a float."""
    ours = model.resolved(ours)
    if isinstance(ours, model.Record) and theirs.kind in ("struct", "union"):
        members = {member.c_name: member.type for member in theirs.members}
        for field in ours.fields:
            if field.c_name and field.c_name in members:
                yield from _other_kinds(field.c_name, field.type, members[field.c_name])
    elif isinstance(ours, model.Array) and theirs.element:
        yield from _other_kinds(f"each of {title}", ours.element, theirs.element)
    elif isinstance(ours, model.Scalar):
        expected = sb.describe(getattr(sb, ours.name))
        # C has no half of its own, so headers hold one in an integer.
        is_half = theirs.kind == "floating" and theirs.size == 2
        # An array of `char` is how structbind holds `bytes`, of whatever sign.
        is_byte = theirs.size == 1 and "char" in (expected.name, theirs.name)
        if expected.kind != theirs.kind and not (is_half or is_byte):
            yield f"{title} would be {theirs.name}, but the header says {expected.name}"
    elif isinstance(ours, model.Pointer) and theirs.kind != "pointer":
        yield f"{title} would be {theirs.name}, but the header has a pointer"
