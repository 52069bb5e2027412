"""The commands that only read the registry: plugins, types, show and sizeof."""

from __future__ import annotations

from argparse import Namespace

from structbind._declare.annotations import codec_of, ctype_of
from structbind._layout.report import lay_out
from structbind._layout.targets import HOST, Target, find_target
from structbind._plugins import Registry, registry
from structbind._plugins.info import describe_failure
from structbind._queries import sizeof as size_of
from structbind._registry import TypeInfo
from structbind._tools.cli.output import (
    complain,
    paragraph,
    plugins_print_to_stderr,
    print_json,
    table,
)
from structbind._tools.show import format_layout

NO_PLUGINS = "No plugin is loaded. Install one, or start your own with `structbind new NAME`."


def loaded_registry() -> Registry:
    """The shared registry, with every plugin imported."""
    with plugins_print_to_stderr():
        registry().plugins()
        return registry()


def plugins(options: Namespace) -> int:
    infos = loaded_registry().plugins()
    broken = [info for info in infos if info.error is not None]
    if options.json:
        keys = ("name", "distribution", "version", "types", "error")
        print_json([{key: getattr(info, key) for key in keys} for info in infos])
    elif infos:
        rows = [
            (info.name, info.distribution, info.version, "failed" if info.error else info.types)
            for info in infos
        ]
        print(*table(("plugin", "distribution", "version", "types"), rows), sep="\n")
        for info in broken:
            print("", *paragraph(f"{info.name} did not load: {info.error}"), sep="\n")
    else:
        print(NO_PLUGINS)
    if options.strict and broken:
        complain(f"not every plugin loaded: {', '.join(info.name for info in broken)}")
        return 1
    return 0


def types(options: Namespace) -> int:
    with plugins_print_to_stderr():
        infos = registry().types(options.plugin, options.kind, options.pattern)
        if options.plugin is None:
            for plugin in registry()._failures():
                complain(describe_failure(plugin))
        if not infos and not options.json:
            complain(_why_no_match(options))
            return 0
    if options.json:
        print_json([_describe(info, HOST) for info in infos])
        return 0
    titles = ["name", "plugin", "kind", "size", "align"]
    rows = [[info.name, info.plugin, info.kind, info.size, info.alignment] for info in infos]
    others = [", ".join(_other_plugins(info)) for info in infos]
    if any(others):
        titles.append("also in")
        for row, names in zip(rows, others, strict=True):
            row.append(names)
    print(*table(titles, rows), sep="\n")
    return 0


def _why_no_match(options: Namespace) -> str:
    wider = f"*{options.pattern}*"
    if options.pattern and registry().types(options.plugin, options.kind, wider):
        return f"no type matches; a pattern covers the whole name, so try '{wider}'"
    return "no type matches"


def show(options: Namespace) -> int:
    target = find_target(options.target)
    with plugins_print_to_stderr():
        info = registry()._resolve(options.name, target)
    if options.json:
        print_json(_describe(info, target))
        return 0
    print(format_layout(info.name, ctype_of(info.type), target, _enum_members(info)))
    if others := _other_plugins(info):
        note = f"from {info.plugin}; the name is also in {', '.join(others)} */"
        print(*paragraph(note, "/* ", "   "), sep="\n")
    return 0


def sizeof(options: Namespace) -> int:
    with plugins_print_to_stderr():
        sizes = [size_of(name, options.target) for name in options.names]
    if options.json:
        print_json(dict(zip(options.names, sizes, strict=True)))
    else:
        print(*sizes, sep="\n")
    return 0


def _other_plugins(info: TypeInfo) -> list[str]:
    return [plugin for plugin in registry()._owners(info.name) if plugin != info.plugin]


def _enum_members(info: TypeInfo) -> dict[str, int] | None:
    """An enum's values by name, aliases included; None for any other type."""
    if info.kind != "enum":
        return None
    return {name: member.value for name, member in codec_of(info.type).type.__members__.items()}


def _describe(info: TypeInfo, target: Target) -> dict[str, object]:
    layout = None if info.kind == "opaque" else lay_out(ctype_of(info.type), target)
    description: dict[str, object] = {
        "name": info.name,
        "plugin": info.plugin,
        "kind": info.kind,
        "size": None if layout is None else layout.size,
        "alignment": None if layout is None else layout.alignment,
        "fields": [] if layout is None else [field._asdict() for field in layout.fields],
    }
    if (members := _enum_members(info)) is not None:
        description["members"] = [{"name": name, "value": n} for name, n in members.items()]
    if others := _other_plugins(info):
        description["also_in"] = others
    return description
