"""The command's arguments and what it prints. This module imports without libclang."""

from __future__ import annotations

import contextlib
import gc
import importlib.util
import os
import shlex
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from structbind._errors import Error
from structbind._plugins.info import printable
from structbind._tools import scaffold
from structbind._tools.cli.output import complain, counted, print_json
from structbind._tools.generate import model, settings
from structbind._tools.generate.api import audit as auditing
from structbind._tools.generate.progress import Progress
from structbind._tools.generate.reading import flags
from structbind._tools.generate.settings import Settings, recorded_path
from structbind._tools.toolchain import split_command

if TYPE_CHECKING:
    from structbind._tools.generate.pipeline import Generated, Study

# Each flag that may be repeated: its key in [tool.structbind], its value and its help.
_REPEATABLE = {
    "--library": ("libraries", "L", "bind the functions to this shared library"),
    "--pkg-config": ("pkg-config", "NAME", "take this package's flags and libraries"),
    "-I": ("include-dirs", "DIR", "also look for headers in DIR"),
    "-D": ("defines", "MACRO", "define MACRO, or MACRO=VALUE"),
    "--cflags": ("cflags", "FLAGS", "flags for the C compiler, as in --cflags='-std=c11 -pthread'"),
    "--only": ("only", "PATTERN", "take only names that match a shell pattern, and their types"),
    "--use": ("use", "PLUGIN", "import the types that this installed plugin has"),
    "--source": (
        "sources",
        "FILE",
        "compile your C or C++ into the plugin, and bind its functions",
    ),
    "--notes-from": (
        "notes-from",
        "FILE",
        "take notes from a TOML file, or one that a plugin reads",
    ),
    "--prefix": ("prefix", "WORD", "drop this from the start of names in the module api"),
}
_EXTRA = ("clang", "elftools", "tomlkit")


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "headers",
        nargs="*",
        metavar="HEADER",
        help="a path, or a name as in #include <...>; a folder adds the included headers in it; "
        "with none, a project is made again from its pyproject.toml",
    )
    add(
        "--name",
        type=scaffold.plugin_name,
        help="installs as structbind-NAME, imports as structbind_NAME",
    )
    add("--out", metavar="DIR", help="the project's folder; with no header, this one by default")
    for flag, (key, value, summary) in _REPEATABLE.items():
        add(
            flag,
            dest=key.replace("-", "_"),
            action="extend",
            default=[],
            type=partial(_items, key),
            metavar=value,
            help=f"{summary}; repeatable",
        )
    add("--no-shim", action="store_true", help="compile nothing, and leave out what would need it")
    add("--force", action="store_true", help="replace the project's files in an existing folder")
    add("--check", action="store_true", help="write nothing; exit with 1 if a file would change")
    parser.set_defaults(wrong_call=parser.error)


def run(arguments: Namespace) -> int:
    try:
        _check_call(arguments)
    except SystemExit as request:  # argparse has printed what was wrong.
        return int(request.code or 0)
    folder = arguments.out or os.curdir
    root = Path(os.path.realpath(folder))
    if arguments.headers:
        scaffold.check_destination(folder, arguments.force or arguments.check)
    _require_the_extra("generate")
    from structbind._tools.generate import pipeline, stack
    from structbind._tools.generate.writing import authored

    earlier = authored.Earlier(
        root,
        _from_arguments(arguments, root) if arguments.headers else None,
        [recorded_path(path, root) for path in arguments.notes_from],
    )
    wanted = earlier.settings
    with _without_collections():
        generated = stack.on_a_deep_stack(partial(pipeline.generate, wanted, Progress(sys.stderr)))
    files = earlier.files(
        generated.files, generated.titles, generated.dependencies, force=arguments.force
    )
    if arguments.check:
        return _check(root, files, generated.outdated)
    scaffold.write_project(folder, files, True)
    for path in generated.outdated:
        path.unlink()

    _report(generated, wanted, folder, earlier.readme)
    for warning in (*generated.warnings, *earlier.warnings(generated.dependencies)):
        complain(f"note: {warning}")
    if arguments.headers and (note := scaffold.replacement_note(wanted.name)):
        complain(note)
    return 0


def _check(root: Path, files: dict[str, str | bytes], outdated: list[Path]) -> int:
    def is_current(path: Path, content: str | bytes) -> bool:
        new = content.encode() if isinstance(content, str) else content
        # git may have given a checkout the line ends of Windows.
        return path.is_file() and path.read_bytes().splitlines() == new.splitlines()

    stale = [root / path for path, content in files.items() if not is_current(root / path, content)]
    for path in sorted([*stale, *outdated]):
        print(printable(f"Would change {path.relative_to(root).as_posix()}"))
    print(
        "Run structbind generate." if stale or outdated else "The generated files are up to date."
    )
    return int(bool(stale or outdated))


def audit(arguments: Namespace) -> int:
    _require_the_extra("audit")
    studied = study(settings.load(Path(os.path.realpath(arguments.folder))))
    report = auditing.audit(studied.header)
    if arguments.json:
        print_json(report.as_json())
    else:
        print(*report.lines(), sep="\n")
    for warning in studied.warnings:
        complain(f"note: {warning}")
    return 0


def suggest(arguments: Namespace) -> int:
    _require_the_extra("suggest")
    from structbind._tools.generate.suggest.command import run

    run(Path(os.path.realpath(arguments.folder)), study, write=arguments.write)
    return 0


def study(project: Settings) -> Study:
    """Read a project's headers and apply its notes, as generating does."""
    from structbind._tools.generate import pipeline, stack

    with _without_collections():
        return stack.on_a_deep_stack(partial(pipeline.study, project, Progress(sys.stderr)))


def _require_the_extra(command: str) -> None:
    if not all(map(importlib.util.find_spec, _EXTRA)):
        raise Error(
            f"{command} needs libclang, pyelftools and tomlkit; install them with: "
            "pip install 'structbind[generate]'"
        )


@contextlib.contextmanager
def _without_collections() -> Iterator[None]:
    """The model only grows, so the garbage collector would search it again and again in vain.

    It is then frozen: the command is about to end, and need not take the model apart first.
    """
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        if was_enabled:
            gc.enable()


def _check_call(arguments: Namespace) -> None:
    if arguments.headers:
        if missing := [f"--{name}" for name in ("name", "out") if not getattr(arguments, name)]:
            arguments.wrong_call(f"with a header, these are required: {', '.join(missing)}")
        return
    keys = {flag: key for flag, (key, _, _) in _REPEATABLE.items()}
    for flag, key in {**keys, "--name": "name", "--no-shim": "no-shim"}.items():
        if key != "notes-from" and getattr(arguments, key.replace("-", "_")):
            arguments.wrong_call(
                f"{flag} needs a HEADER; to change how a project is made again, edit "
                "[tool.structbind] in its pyproject.toml"
            )


def _items(key: str, text: str) -> list[str]:
    try:
        items = split_command(text) if key == "cflags" else [text]
        return [settings.checked_item(key, item) for item in items]
    except ValueError as error:
        raise ArgumentTypeError(str(error)) from None


def _from_arguments(arguments: Namespace, root: Path) -> Settings:
    recorded = partial(recorded_path, root=root)

    def library(text: str) -> str:
        if os.path.isabs(text) or not settings.is_library_path(text, os.curdir):
            return text
        path = recorded(text)
        return path if os.path.dirname(path) else f"./{path}"

    return Settings(
        root,
        arguments.name,
        headers=[recorded(h) if os.path.exists(h) else h for h in arguments.headers],
        libraries=[library(text) for text in arguments.libraries],
        pkg_config=arguments.pkg_config,
        include_dirs=[recorded(folder) for folder in arguments.include_dirs],
        defines=arguments.defines,
        cflags=flags.with_paths(arguments.cflags, recorded),
        only=arguments.only,
        use=arguments.use,
        sources=[recorded(path) for path in arguments.sources],
        notes_from=[recorded(path) for path in arguments.notes_from],
        prefix=arguments.prefix,
        shim=not arguments.no_shim,
    )


def _report(generated: Generated, made: Settings, folder: str, readme: str) -> None:
    header = generated.header
    omissions = header.omissions()
    unbound = sum(omission.reason == model.NO_LIBRARY for omission in omissions)
    for omission in omissions:
        if omission.reason != model.NO_LIBRARY:
            print(printable(omission.describe(omission.place.file)), file=sys.stderr)
    path = scaffold.pip_argument(folder) if folder != os.curdir else os.curdir
    title = made.subpackage or ("this project" if path == os.curdir else path)
    print(f"Made {title}: {_inventory(header)}.")
    if (report := auditing.audit(header)).open:
        print(f"{report.summary()} `structbind audit` lists the notes that the rest need.")
    if omissions:
        hint = f", of which {counted(unbound, 'function')} for want of --library" * bool(unbound)
        print(f"Left out {len(omissions)}{hint}; its {readme} lists each.")
    if absent := [function.c_name for function in header.absent_functions()]:
        examples = ", ".join(absent[:5]) + ", ..." * (len(absent) > 5)
        print(printable(f"No named library has {counted(len(absent), 'function')}: {examples}"))
    for included, files in generated.passed_over.items():
        print(
            printable(
                f"Passed over {counted(len(files), 'included header')}, such as "
                f"{os.path.basename(files[-1])}; to take all, also name {shlex.quote(included)}"
            )
        )
    print(f"Next:\n  pip install {path}")
    if header.registered_types():
        print(f"  structbind verify {made.subpackage or made.name}")


def _inventory(header: model.Header) -> str:
    written = [d for d in header.declarations if not d.problem]
    counts = {
        "type": len(header.registered_types()),
        "constant": sum(isinstance(d, model.Constant | model.PointerConstant) for d in written),
        "function": sum(isinstance(d, model.Function) for d in written),
    }
    if variables := sum(isinstance(d, model.Variable) for d in written):
        counts["variable"] = variables
    return ", ".join(counted(count, noun) for noun, count in counts.items())
