"""Runs one command, and turns what goes wrong into a message and an exit status."""

from __future__ import annotations

import errno
import io
import os
import sys
from collections.abc import Callable, Sequence
from contextlib import redirect_stdout
from typing import TextIO, cast

from structbind._errors import Error
from structbind._tools.cli.output import complain
from structbind._tools.cli.parser import parse

_INTERRUPTED = 130


class _Output:
    """Standard output, which goes quiet once its reader, such as `head`, has all that it wants.

    The command runs on, so that a failed check still exits with 1.
    """

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def write(self, text: str) -> int:
        self._attempt(self._stream.write, text)
        return len(text)

    def flush(self) -> None:
        self._attempt(self._stream.flush)

    def __getattr__(self, name: str) -> object:
        return getattr(self._stream, name)

    def _attempt(self, operation: Callable[..., object], *arguments: str) -> None:
        try:
            operation(*arguments)
        except OSError as error:
            # What is still buffered must not fail again in the interpreter's last flush.
            with open(os.devnull, "w") as nowhere:
                os.dup2(nowhere.fileno(), self._stream.fileno())
            # Windows reports a closed pipe as an invalid argument.
            if error.errno != errno.EPIPE and (sys.platform, error.errno) != (
                "win32",
                errno.EINVAL,
            ):
                raise


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command line. The status is 0, 1 for a failure or 2 for a wrong call."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    output = _Output(sys.stdout or io.StringIO())
    try:
        with redirect_stdout(cast("TextIO", output)):
            try:
                return _run(sys.argv[1:] if arguments is None else arguments)
            finally:
                output.flush()
    except (Error, OSError, ValueError) as error:
        complain(_message(error))
        return 1
    except KeyboardInterrupt:
        return _INTERRUPTED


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
