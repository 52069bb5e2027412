"""The commands that only read the registry: plugins, types, show and sizeof."""

from __future__ import annotations

from argparse import Namespace

from structbind._declare.annotations import ctype_of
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
    with plugins_print_to_stderr():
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
    loaded = loaded_registry()
    infos = loaded.types(options.plugin, options.kind, options.pattern)
    if options.plugin is None:
        for plugin in loaded.plugins():
            if plugin.error is not None:
                complain(describe_failure(plugin))
    if options.json:
        print_json([_describe(info, HOST) for info in infos])
    elif infos:
        rows = [(info.name, info.plugin, info.kind, info.size, info.alignment) for info in infos]
        print(*table(("name", "plugin", "kind", "size", "align"), rows), sep="\n")
    elif options.pattern and loaded.types(options.plugin, options.kind, f"*{options.pattern}*"):
        complain(f"no type matches; a pattern covers the whole name, so try '*{options.pattern}*'")
    else:
        complain("no type matches")
    return 0


def show(options: Namespace) -> int:
    target = find_target(options.target)
    info = loaded_registry()._resolve(options.name, target)
    if options.json:
        print_json(_describe(info, target))
    else:
        print(format_layout(info.name, ctype_of(info.type), target))
    return 0


def sizeof(options: Namespace) -> int:
    loaded_registry()
    sizes = [size_of(name, options.target) for name in options.names]
    if options.json:
        print_json(dict(zip(options.names, sizes, strict=True)))
    else:
        print(*sizes, sep="\n")
    return 0


def _describe(info: TypeInfo, target: Target) -> dict[str, object]:
    layout = None if info.kind == "opaque" else lay_out(ctype_of(info.type), target)
    return {
        "name": info.name,
        "plugin": info.plugin,
        "kind": info.kind,
        "size": None if layout is None else layout.size,
        "alignment": None if layout is None else layout.alignment,
        "fields": [] if layout is None else [field._asdict() for field in layout.fields],
    }
