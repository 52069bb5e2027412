"""`from ._bindings import *` in the package's `__init__.py`, without building every name.

That statement gets only the names that the file mentions, so the author's code there can use any
of them. The package gets the others when they are first read from it.
"""

from __future__ import annotations

from types import CodeType
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from collections.abc import Iterator
    from types import FrameType

    from structbind.generated._lazy import LazyModule

# A file that mentions one of these may reach names that it does not spell, so it gets them all.
_REACH_ANY_NAME = {"__all__", "__getattr__", "dir", "eval", "exec", "globals", "locals", "vars"}
_PUNCTUATION = str.maketrans(dict.fromkeys("[](),.|'\"", " "))


def import_into_package(bindings: LazyModule, package: str, importer: FrameType) -> list[str]:
    """The `__all__` of `bindings` for the code that is running in `importer`."""
    namespace = importer.f_globals
    if namespace.get("__name__") != package or importer.f_code.co_name != "<module>":
        return bindings.exported()

    def attribute(name: str) -> Any:
        if name == "__all__":
            names = dict.fromkeys([*namespace, *bindings.exported()])
            return [name for name in names if not name.startswith("_")]
        value = bindings.value(name, package)
        return namespace.setdefault(name, value) if bindings.is_constant(name) else value

    def names() -> list[str]:
        return list({*namespace, *bindings.declared()})

    namespace.update(__getattr__=attribute, __dir__=names)
    mentioned = set(_mentioned(importer.f_code))
    if mentioned & _REACH_ANY_NAME:
        return bindings.exported()
    return bindings.exported_among(mentioned)


def _mentioned(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    constants = list(code.co_consts)
    while constants:
        constant = constants.pop()
        if isinstance(constant, CodeType):
            yield from _mentioned(constant)
        elif isinstance(constant, tuple):
            constants += constant
        elif isinstance(constant, str):
            # It may be an annotation.
            yield from set(constant.translate(_PUNCTUATION).split()) - _REACH_ANY_NAME
