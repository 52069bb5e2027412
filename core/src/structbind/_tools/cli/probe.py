"""`structbind probe`: what each plugin's real library reports on this machine."""

from __future__ import annotations

from argparse import Namespace
from typing import Any

from structbind._errors import PluginError
from structbind._plugins import registry
from structbind._tools.cli.output import (
    complain,
    outline,
    paragraph,
    plugins_print_to_stderr,
    print_json,
)
from structbind._tools.cli.queries import NO_PLUGINS


def run(options: Namespace) -> int:
    """An absent driver is an answer. Only a broken plugin or an unknown one is a failure."""
    reports = {}
    broken = []
    with plugins_print_to_stderr():
        shared = registry()
        if options.plugin is None:
            names = [info.name for info in shared.plugins()]
        else:
            names = [options.plugin]
        for name in names:
            try:
                reports[name] = shared.probe(name)
            except PluginError as error:
                if all(info.name != name for info in shared.plugins()):
                    raise
                reports[name] = {"available": False, "reason": str(error)}
                broken.append(name)

    if options.json:
        print_json(reports)
    else:
        print("\n\n".join(_format(*item) for item in reports.items()) or NO_PLUGINS)
    if broken:
        complain(f"could not probe {', '.join(broken)}")
    return 1 if broken else 0


def _format(name: str, report: dict[str, Any]) -> str:
    details = dict(report)
    lines = paragraph(f"{name}: {'available' if details.pop('available') else 'unavailable'}")
    if reason := details.pop("reason"):
        lines += paragraph(reason, "  ", "  ")
    for key, value in details.items():
        lines += outline(value, f"{key}: ", "  ")
    return "\n".join(lines)
