"""What a plugin's `structbind_headers` hook returns."""

from __future__ import annotations

import os
from types import MappingProxyType
from typing import TYPE_CHECKING, Literal

if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping


class Headers:
    """The headers that a plugin's types are checked against, and how to compile them.

    Each of `files` is an include name (`"CL/cl.h"`) or a path. `flags` go to the compiler, one
    argument each. `spellings` maps a registered name to its spelling in the headers, where the
    two differ: `{"stat": "struct stat"}`. `growing` names the structs that gain members at the end
    from one release to the next; only the part that both sides have is compared. `values` maps
    the C names of constants and functions to what the plugin declares for them, so that their
    values and signatures are compared too. A name that the headers lack fails the check, unless it
    matches a shell pattern in `optional`, as one that only newer headers have should.
    """

    __module__ = "structbind"
    __slots__ = ("files", "flags", "growing", "language", "optional", "spellings", "values")

    def __init__(
        self,
        *files: str | os.PathLike[str],
        flags: Iterable[str] = (),
        language: Literal["c", "c++"] = "c",
        spellings: Mapping[str, str] | None = None,
        growing: Iterable[str] = (),
        values: Mapping[str, object] | None = None,
        optional: Iterable[str] = (),
    ) -> None:
        if not files:
            raise TypeError("Headers takes at least one header, such as Headers('zlib.h')")
        if isinstance(flags, str):
            raise TypeError(f"Headers.flags is a list of arguments, not one string; got {flags!r}")
        for key, names in (("growing", growing), ("optional", optional)):
            if isinstance(names, str):
                raise TypeError(f"Headers.{key} is a list of names, not one string; got {names!r}")
        if language not in ("c", "c++"):
            raise ValueError(f"Headers.language is 'c' or 'c++'; got {language!r}")
        paths = (os.fspath(file) if isinstance(file, os.PathLike) else file for file in files)
        self.files: tuple[str, ...] = _lines("files", paths)
        self.flags: tuple[str, ...] = _lines("flags", flags)
        self.language: Literal["c", "c++"] = language
        self.spellings: Mapping[str, str] = MappingProxyType(dict(spellings or {}))
        _lines("spellings", (*self.spellings, *self.spellings.values()))
        self.growing: tuple[str, ...] = _lines("growing", growing)
        self.values: Mapping[str, object] = MappingProxyType(dict(values or {}))
        _lines("values", self.values)
        self.optional: tuple[str, ...] = _lines("optional", optional)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Headers):
            return NotImplemented
        return all(getattr(self, name) == getattr(other, name) for name in self.__slots__)

    def __repr__(self) -> str:
        values = f", values=<{len(self.values)} names>" if self.values else ""
        optional = f", optional={self.optional!r}" if self.optional else ""
        return (
            f"Headers({', '.join(map(repr, self.files))}, flags={self.flags!r}, "
            f"language={self.language!r}, spellings={dict(self.spellings)!r}, "
            f"growing={self.growing!r}{values}{optional})"
        )


def _lines(attribute: str, values: Iterable[str]) -> tuple[str, ...]:
    """Each value ends up inside one line of C source or one argument of a command."""
    values = tuple(values)
    for value in values:
        if not isinstance(value, str):
            raise TypeError(f"Headers.{attribute} holds strings; got {type(value).__name__}")
        if not value or not value.isprintable():
            raise ValueError(f"Headers.{attribute} holds printable text; got {value!r}")
    return values
