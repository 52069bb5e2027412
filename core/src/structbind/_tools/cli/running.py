"""Runs one command, and turns what goes wrong into a message and an exit status."""

from __future__ import annotations

import io
import os
import sys
from collections.abc import Sequence

from structbind._errors import Error
from structbind._tools.cli.output import complain
from structbind._tools.cli.parser import parse

_INTERRUPTED = 130


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command line. The status is 0, 1 for a failure or 2 for a wrong call."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        status = _run(sys.argv[1:] if arguments is None else arguments)
        if sys.stdout is not None:
            sys.stdout.flush()
    except BrokenPipeError:
        # The reader, such as `head`, has all that it wants.
        _drop_output()
        return 0
    except (Error, OSError, ValueError) as error:
        complain(_message(error))
        _flush_or_drop_output()
        return 1
    except KeyboardInterrupt:
        return _INTERRUPTED
    return status


def _run(arguments: Sequence[str]) -> int:
    try:
        options = parse(arguments)
    except SystemExit as request:  # argparse has printed the help, or what was wrong.
        return int(request.code or 0)
    status: int = options.run(options)
    return status


def _message(error: Exception) -> str:
    if not isinstance(error, OSError) or not error.strerror:
        return str(error)
    return f"{error.filename}: {error.strerror}" if error.filename else error.strerror


def _flush_or_drop_output() -> None:
    try:
        if sys.stdout is not None:
            sys.stdout.flush()
    except OSError:
        _drop_output()


def _drop_output() -> None:
    """Keep the interpreter's last flush from failing as this one did."""
    with open(os.devnull, "w") as nowhere:
        os.dup2(nowhere.fileno(), sys.stdout.fileno())
