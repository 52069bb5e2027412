"""Which command is this machine's compiler."""

from __future__ import annotations

import os
import shlex
import shutil
import sys

from structbind._layout.targets import HOST

_C_COMPILERS = ("cc", "gcc", "clang")
_CXX_COMPILERS = ("c++", "g++", "clang++")


class Unavailable(Exception):
    """A compiler or a header is not on this machine, so nothing can be said."""


def host_compiler(is_cxx: bool = False) -> list[str]:
    """The words of `$CC` (for C++, `$CXX` first), or else a usual compiler. Raises Unavailable.

    They end with any flag that the compiler needs to follow this machine's ABI.
    """
    stated = (is_cxx and os.environ.get("CXX")) or os.environ.get("CC") or ""
    usual = (_CXX_COMPILERS if is_cxx else ()) + _C_COMPILERS
    try:
        command = split_command(stated) or [next(filter(shutil.which, usual), "cc")]
    except ValueError as error:
        raise Unavailable(f"{stated!r} is not a compiler's command line: {error}") from None
    if not shutil.which(command[0]):
        raise Unavailable(f"the compiler {command[0]!r} is not installed; install one or set CC")
    if HOST.name == "x86_64-windows":
        # Python and its libraries follow Microsoft's ABI. MinGW's long double has 16 bytes.
        command.append("-mlong-double-64")
    return command


def split_command(text: str) -> list[str]:
    """The words of a command line. On Windows a backslash is part of a path, and no escape."""
    return shlex.split(text.replace("\\", "\\\\") if sys.platform == "win32" else text)
