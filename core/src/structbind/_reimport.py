"""Gives a second import of structbind the modules of the first, if they left `sys.modules`.

The C core exists once in a process and knows the first import's classes. A second set of classes
would not be those that it raises and returns. The package imports this module before any other.
"""

import sys
from types import ModuleType

from structbind import _native


def _restore(parent: ModuleType, living: ModuleType) -> None:
    for name, child in list(vars(parent).items()):
        is_child = isinstance(child, ModuleType) and child.__name__ == f"{parent.__name__}.{name}"
        if is_child and child.__name__ != __name__:
            sys.modules[child.__name__] = child
            setattr(living, name, child)
            _restore(child, child)


_package = sys.modules["structbind"]
if _native.packages:
    _restore(_native.packages.pop(), _package)
_native.packages.append(_package)
