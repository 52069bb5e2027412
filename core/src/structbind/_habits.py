"""What to write in place of the names that people type from their habits with ctypes and cffi."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

from structbind._close_matches import did_you_mean

_IN_MODULE = {
    "c_double": "sb.float64",
    "double": "sb.float64",
    "c_float": "sb.float32",
    "float": "sb.float32",
    "int": "sb.c_int",
    "c_byte": "sb.int8",
    "c_ubyte": "sb.uint8",
    "c_wchar": "sb.wchar_t",
    "c_void_p": "sb.VoidPtr",
    "c_char_p": "sb.CString",
    "c_wchar_p": "sb.WString",
    "py_object": "sb.Handle",
    "void": "None as a result, and sb.VoidPtr for a pointer",
    "NULL": "None",
    "Structure": "sb.Struct",
    "POINTER": "sb.Pointer[T]",
    "CFUNCTYPE": "sb.Function[[parameter, ...], result]",
    "CDLL": "sb.Library(name)",
    "cdll": "sb.Library(name)",
    "dlopen": "sb.Library(name)",
    "byref": "a struct as it is, and sb.Pointer[T]() for a number that C writes",
    "cast": "sb.Pointer[T].wrap(pointer)",
    "new": "sb.Pointer[T](n)",
    "create_string_buffer": "sb.Pointer[sb.c_char](n)",
    "string": "pointer.read_text()",
    "string_at": "bytes(pointer.sized(n))",
    "alignment": "sb.alignof",
    "memmove": "sb.memory.memmove",
    "memset": "sb.memory.memset",
}
_ON_POINTERS = {
    "contents": "pointer[0]",
    "value": "pointer[0] for what it points to, pointer.read_text() for text, or pointer.address",
    "raw": "bytes(pointer)",
}


def missing_in_module(name: str, known: Collection[str]) -> str:
    """The message for a name that the package lacks."""
    remedy = _IN_MODULE.get(name)
    for plain in (name.removeprefix("c_"), name.removesuffix("_t"), f"c_{name}"):
        remedy = remedy or (f"sb.{plain}" if plain in known else None)
    hint = f"; use {remedy}" if remedy else "" if name[:1] == "_" else did_you_mean(name, known)
    return f"module 'structbind' has no attribute {name!r}{hint}"


class Absent:
    """Stands in a pointer's class for a name that a pointer lacks, and raises with the remedy.

    A `__getattr__` would do the same, but would slow down every method and property of a pointer.
    """

    __slots__ = ("_home", "_name", "_remedy")

    def __init__(self, home: type, name: str, remedy: str | None = None) -> None:
        self._home, self._name, self._remedy = home, name, remedy

    def __get__(self, instance: object, owner: Any) -> Any:
        try:
            # A mixin that comes later among the bases may really have this name.
            return getattr(super(self._home, owner if instance is None else instance), self._name)
        except AttributeError:
            remedy = self._remedy or f"pointer[0].{self._name}"
            message = f"{owner.__name__} has no attribute {self._name!r}; use {remedy}"
            raise AttributeError(message) from None


def add_to_pointer(cls: type, fields: Collection[str]) -> None:
    """Give the class of a pointer, whose target has these fields, the names that it lacks."""
    present = set().union(*map(vars, cls.__mro__))
    for name, remedy in (_ON_POINTERS | dict.fromkeys(fields)).items():
        if name not in present:
            setattr(cls, name, Absent(cls, name, remedy))


def is_absent(pointer: object, name: str) -> bool:
    found = next((vars(base)[name] for base in type(pointer).__mro__ if name in vars(base)), None)
    return isinstance(found, Absent) and not hasattr(pointer, name)
