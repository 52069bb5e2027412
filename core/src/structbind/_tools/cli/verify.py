"""`structbind verify`: every declaration checked by the C compiler."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from collections import Counter
from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING

from structbind._errors import PluginError
from structbind._plugins import Headers, Registry
from structbind._tools.cli.output import (
    complain,
    counted,
    paragraph,
    plugins_print_to_stderr,
    print_json,
)
from structbind._tools.cli.queries import loaded_registry

if TYPE_CHECKING:
    from structbind._tools.verify import Check

_STATUSES = ("passed", "failed", "unchecked")
_SUBJECTS = ("type", "constant", "function")
_NAMES_SHOWN = 12


def add_arguments(parser: ArgumentParser) -> None:
    for flag, destination, metavar, summary in (
        ("--header", "headers", "HEADER", "check against this header, not the plugin's own"),
        ("-I", "includes", "DIR", "search this folder for headers first"),
        ("-D", "macros", "MACRO[=VALUE]", "define a macro"),
    ):
        parser.add_argument(
            flag,
            dest=destination,
            action="append",
            default=[],
            metavar=metavar,
            help=f"{summary}; may be repeated",
        )
    parser.add_argument(
        "--strict", action="store_true", help="exit with 1 if anything is unchecked"
    )


def run(options: Namespace) -> int:
    """Succeed only if something was checked and nothing was wrong."""
    registry = loaded_registry()
    known = [info.name for info in registry.plugins()]
    if options.plugin not in (None, *known):
        registry = _registry_of_package(options.plugin) or registry
    results = {}
    broken = False
    for name in known if options.plugin is None else [options.plugin]:
        try:
            results[name] = _check(registry, name, options)
        except PluginError as error:
            if options.plugin is not None:
                raise
            complain(str(error))
            broken = True
        else:
            if not options.json:
                print(*_format(name, results[name]), sep="\n", flush=True)
    if options.json:
        print_json([_describe(name, check) for name in results for check in results[name]])

    by_status: dict[str, list[Check]] = {status: [] for status in _STATUSES}
    for checks in results.values():
        for check in checks:
            by_status[check.status].append(check)
    if by_status["failed"]:
        complain(f"{_tally(by_status['failed'])} failed the check")
    elif not by_status["passed"]:
        complain("nothing could be checked")
    elif options.strict and by_status["unchecked"]:
        complain(f"{_tally(by_status['unchecked'])} could not be checked")
    elif not broken:
        return 0
    return 1


def _registry_of_package(name: str) -> Registry | None:
    """A registry of just the hooks in `NAME.plugin`, for bindings that are no installed plugin."""
    if not all(part.isidentifier() for part in name.split(".")):
        return None
    try:
        with plugins_print_to_stderr():
            found = find_spec(name)
            if not (found and found.submodule_search_locations and find_spec(f"{name}.plugin")):
                return None
            hooks = import_module(f"{name}.plugin")
    except Exception as error:
        raise PluginError(f"cannot import {name}: {type(error).__name__}: {error}") from error
    registry = Registry()
    registry.register(hooks, name=name)
    return registry


def _tally(checks: list[Check]) -> str:
    """Such as "1 type, 2 constants and 1 function"."""
    counts = Counter[str](check.subject for check in checks)
    *first, last = (counted(counts[subject], subject) for subject in _SUBJECTS if counts[subject])
    return f"{', '.join(first)} and {last}" if first else last


def _check(registry: Registry, plugin: str, options: Namespace) -> list[Check]:
    from structbind._tools.verify import check_types

    types = {info.name: info.type for info in registry.types(plugin)}
    with plugins_print_to_stderr():
        own = registry.headers(plugin)
    return check_types(types, _headers(own, options), options.target)


def _headers(own: Headers | None, options: Namespace) -> Headers | None:
    """The plugin's headers as the command line changes them."""
    # The compiler takes the first folder that has a header, and the last definition of a macro.
    includes = [word for folder in options.includes for word in ("-I", folder)]
    macros = [word for macro in options.macros for word in ("-D", macro)]
    if own is None:
        return Headers(*options.headers, flags=includes + macros) if options.headers else None
    return Headers(
        *(options.headers or own.files),
        flags=[*includes, *own.flags, *macros],
        language=own.language,
        spellings=own.spellings,
        growing=own.growing,
        values=own.values,
        optional=own.optional,
    )


def _describe(plugin: str, check: Check) -> dict[str, object]:
    keys = ("field", "property", "declared", "compiler")
    return {
        "name": check.name,
        "plugin": plugin,
        "status": check.status,
        "reason": check.reason,
        "mismatches": [{key: getattr(found, key) for key in keys} for found in check.mismatches],
    }


def _format(plugin: str, checks: list[Check]) -> list[str]:
    counts = Counter[str](check.status for check in checks)
    totals = ", ".join(f"{counts[status]} {status}" for status in _STATUSES if counts[status])
    lines = paragraph(f"{plugin}: {totals or 'no types'}")
    # A missing header is one reason for hundreds of types, and is said once.
    by_reason: dict[tuple[str, str | None], list[str]] = {}
    for check in checks:
        if check.mismatches:
            lines += paragraph(f"failed: {check.name}", "  ")
            for mismatch in check.mismatches:
                lines += paragraph(str(mismatch), " " * 4, " " * 6)
        elif check.status != "passed":
            by_reason.setdefault((check.status, check.reason), []).append(check.name)
    for (status, reason), names in by_reason.items():
        more = f" and {len(names) - _NAMES_SHOWN} more" if len(names) > _NAMES_SHOWN else ""
        lines += paragraph(f"{status}: {', '.join(names[:_NAMES_SHOWN])}{more}", "  ", " " * 6)
        lines += paragraph(str(reason), " " * 4, " " * 6)
    return lines
