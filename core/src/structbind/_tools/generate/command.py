"""The command's arguments and what it prints. This module imports without libclang."""

from __future__ import annotations

import importlib.util
import os
import re
import shlex
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from functools import partial

from structbind._calls.library_search import candidate_files
from structbind._errors import Error
from structbind._plugins.info import printable
from structbind._tools import scaffold
from structbind._tools.cli.output import complain, counted
from structbind._tools.generate import model
from structbind._tools.generate.progress import Progress


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "headers",
        nargs="+",
        metavar="HEADER",
        help="a path, or a name as in #include <...>; a folder adds the included headers in it",
    )
    add(
        "--name",
        required=True,
        type=scaffold.plugin_name,
        help="installs as structbind-NAME, imports as structbind_NAME",
    )
    add("--out", required=True, metavar="DIR", help="the project's folder")
    add("--library", type=_library, metavar="L", help="bind the functions to this shared library")
    add(
        "-I",
        dest="folders",
        action="append",
        default=[],
        metavar="DIR",
        help="also look for headers in DIR",
    )
    add(
        "-D",
        dest="defines",
        action="append",
        default=[],
        type=_define,
        metavar="MACRO",
        help="define MACRO, or MACRO=VALUE",
    )
    add(
        "--only",
        action="append",
        default=[],
        metavar="PATTERN",
        help="take only names that match a shell pattern, and the types they need; repeatable",
    )
    add("--force", action="store_true", help="replace the project's files in an existing folder")


def run(arguments: Namespace) -> int:
    scaffold.check_destination(arguments.out, arguments.force)
    if importlib.util.find_spec("clang") is None:
        raise Error("generate needs libclang; install it with: pip install 'structbind[generate]'")
    from structbind._tools.generate import pipeline, project, stack

    passes = partial(
        pipeline.generate,
        arguments.headers,
        name=arguments.name,
        library=arguments.library,
        folders=arguments.folders,
        defines=arguments.defines,
        patterns=arguments.only,
        progress=Progress(lambda status: print(status, file=sys.stderr)),
    )
    generated = stack.on_a_deep_stack(passes)
    scaffold.write_project(arguments.out, generated.files, arguments.force)

    omissions = generated.header.omissions()
    unbound = sum(omission.reason == pipeline.NO_LIBRARY for omission in omissions)
    for omission in omissions:
        if omission.reason != pipeline.NO_LIBRARY:
            print(project.describe(omission, omission.place.file), file=sys.stderr)
    if arguments.library and not _is_installed(arguments.library):
        complain(f"note: the library {arguments.library!r} is not found here; calls will need it")
    if note := scaffold.replacement_note(arguments.name):
        complain(note)
    path = scaffold.pip_argument(arguments.out)
    types = len(project.registered_types(generated.header))
    print(f"Made {path}: {_inventory(generated.header, types)}.")
    if omissions:
        hint = f", of which {counted(unbound, 'function')} for want of --library" * bool(unbound)
        print(f"Left out {len(omissions)}{hint}; its README.md lists each.")
    for folder, files in generated.passed_over.items():
        print(
            printable(
                f"Passed over {counted(len(files), 'included header')}, such as "
                f"{os.path.basename(files[-1])}; to take all, also name {shlex.quote(folder)}"
            )
        )
    print(f"Next:\n  pip install {path}")
    if types:
        print(f"  structbind verify {arguments.name}")
    return 0


def _inventory(header: model.Header, types: int) -> str:
    written = [d for d in header.declarations if not d.problem]
    constants = sum(isinstance(d, model.Constant) for d in written)
    functions = sum(isinstance(d, model.Function) for d in written)
    counts = {"type": types, "constant": constants, "function": functions}
    return ", ".join(counted(count, noun) for noun, count in counts.items())


def _is_installed(library: str) -> bool:
    """Whether a file is there. Opening it would run the library's constructors."""
    return any(os.sep in file and os.path.isfile(file) for file in candidate_files(library))


def _library(text: str) -> str:
    if not text:
        raise ArgumentTypeError("give a short name such as z, a file name or a path")
    # The plugin will be used from other folders than this one.
    is_path = os.sep in text or ("." in text and os.path.isfile(text))
    return os.path.abspath(text) if is_path else text


def _define(text: str) -> str:
    if not text.isprintable() or not re.fullmatch(r"[A-Za-z_$][\w$]*(\(.*?\))?(=.*)?", text):
        raise ArgumentTypeError(f"a macro is NAME or NAME=VALUE, on one line; got {text!r}")
    return text
