"""The commands, their arguments and their help."""

from __future__ import annotations

import argparse
from collections.abc import Callable, Sequence
from itertools import pairwise
from shlex import quote
from typing import Any, NoReturn

from structbind._layout.targets import HOST, TARGETS
from structbind._plugins.info import printable
from structbind._registry.entry import KINDS
from structbind._tools.cli import new, probe, queries, verify

_FOOTER = """\
`structbind COMMAND --help` shows a command's arguments and an example.

environment:
  STRUCTBIND_PLUGINS=a,b        load only these plugins
  STRUCTBIND_BLOCK_PLUGINS=a,b  never load these
  STRUCTBIND_STRICT=1           fail if any plugin does not load

exit status: 0, 1 for a failure, 2 for a wrong call"""


class Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        self.arguments: list[str] = []
        # An abbreviation would stop working as soon as a similar flag was added.
        super().__init__(
            allow_abbrev=False, formatter_class=argparse.RawDescriptionHelpFormatter, **options
        )

    def error(self, message: str) -> NoReturn:
        super().error(printable(message + _remedy(message, self.arguments)))

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        self.arguments = list(args)
        return super().parse_known_args(args, namespace)


def _remedy(message: str, arguments: list[str]) -> str:
    """For a C compiler's flags, which people give to `generate` as they would to the compiler."""
    if message.startswith("argument --cflags") and "--cflags" in arguments[:-1]:
        values = [after for flag, after in pairwise(arguments) if flag == "--cflags"]
        if dashed := [value for value in values if value.startswith("-")]:
            return f"; a value that starts with a dash needs =, as in --cflags={quote(dashed[0])}"
    if message.startswith("unrecognized arguments") and arguments[:1] == ["generate"]:
        for word in message.split()[2:]:
            if word.startswith("-l"):
                return f"; to bind to a library, write --library {quote(word[2:] or 'NAME')}"
            if word.startswith("-L"):
                return "; give the library's path to --library, in place of -L and -l"
            if word.startswith("-") and not word.startswith("--"):
                return f"; to give a flag to the C compiler, write --cflags={quote(word)}"
    return ""


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib_metadata import version

        print(f"structbind {version('structbind')}")
        parser.exit()


def parse(arguments: Sequence[str]) -> argparse.Namespace:
    """The options of one call. Their `run` takes them and gives the exit status."""
    parser = Parser(
        prog="structbind",
        description="Query, check and make bindings to C libraries.",
        epilog=_FOOTER,
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)

    def command(
        name: str, run: Callable[[argparse.Namespace], int], summary: str, example: str
    ) -> Parser:
        added = commands.add_parser(
            name,
            help=summary,
            description=f"{summary[0].upper()}{summary[1:]}.",
            epilog=f"example:\n  structbind {name} {example}",
        )
        added.set_defaults(run=run)
        return added

    sub = command("plugins", queries.plugins, "list the plugins, and why any failed", "--json")
    sub.add_argument("--strict", action="store_true", help="exit with 1 if any did not load")
    _add_json(sub)

    sub = command("types", queries.types, "list the registered types", "'VkGpa*' --kind struct")
    sub.add_argument("pattern", nargs="?", metavar="PATTERN", help="a shell pattern for the name")
    sub.add_argument("--plugin", metavar="PLUGIN", help="only this plugin's types")
    sub.add_argument("--kind", choices=KINDS, metavar="KIND", help=f"one of {', '.join(KINDS)}")
    _add_json(sub)

    sub = command(
        "show",
        queries.show,
        "show a type's layout",
        "cl_float4 --target i686-linux",
    )
    sub.add_argument("name", metavar="NAME", help="a type's name, or PLUGIN:NAME")
    _add_target(sub)
    _add_json(sub)

    sub = command("sizeof", queries.sizeof, "print sizes in bytes, one a line", "cl_int cl_float4")
    sub.add_argument("names", nargs="+", metavar="NAME", help="a type's name, or PLUGIN:NAME")
    _add_target(sub)
    _add_json(sub)

    sub = command("probe", probe.run, "ask the real libraries what they find here", "vulkan_amd")
    _add_plugin(sub)
    _add_json(sub)

    sub = command(
        "verify",
        verify.run,
        "check declarations with the C compiler",
        "jocl_sizeof --header CL/cl.h",
    )
    _add_plugin(sub, "a plugin, or bindings such as mylib._c; default: every plugin")
    verify.add_arguments(sub)
    _add_target(sub)
    _add_json(sub)

    sub = command("new", new.run, "make a plugin project to fill in", "geometry")
    new.add_arguments(sub)

    sub = command(
        "generate",
        _generate,
        "make a plugin project from C headers",
        "zlib.h --name zlib --out structbind-zlib --library z",
    )
    # The generator is the largest part of the tools, and no other call should import it.
    if "generate" in arguments[:1]:
        from structbind._tools.generate.command import add_arguments

        add_arguments(sub)

    sub = command("audit", _audit, "list what a generated project's notes leave open", "--json")
    sub.add_argument("folder", nargs="?", default=".", metavar="DIR", help="default: this folder")
    _add_json(sub)

    sub = command("suggest", _suggest, "draft a generated project's notes", "--write")
    sub.add_argument("folder", nargs="?", default=".", metavar="DIR", help="default: this folder")
    sub.add_argument("--write", action="store_true", help="add them to its pyproject.toml")

    if not arguments:
        parser.exit(2, parser.format_help())
    return parser.parse_args(arguments)


def _generate(options: argparse.Namespace) -> int:
    from structbind._tools.generate.command import run

    return run(options)


def _audit(options: argparse.Namespace) -> int:
    from structbind._tools.generate.command import audit

    return audit(options)


def _suggest(options: argparse.Namespace) -> int:
    from structbind._tools.generate.command import suggest

    return suggest(options)


def _add_json(parser: Parser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON")


def _add_plugin(parser: Parser, text: str = "default: every plugin") -> None:
    parser.add_argument("plugin", nargs="?", metavar="PLUGIN", help=text)


def _add_target(parser: Parser) -> None:
    names = list(dict.fromkeys([*TARGETS, HOST.name]))
    parser.add_argument(
        "--target",
        choices=names,
        metavar="TARGET",
        help=f"one of {', '.join(names)}; default: this machine",
    )
