"""A pointer's target that is named before it exists.

It is the next class of that name to be declared in a module, function or class body that the
pointer can see. If none has come when the pointer is first used, the module is asked.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from structbind._declare.scope import MISSING, Scope
from structbind._errors import LayoutError

if TYPE_CHECKING:
    from types import FrameType
    from weakref import WeakSet

    from structbind._codecs.codec import ClassCodec

# For each name, the references to it that are not bound yet.
_waiting: dict[str, WeakSet[Forward]] = {}


class Forward:
    """One such reference. It holds no frame, so it keeps none of the caller's locals alive."""

    __slots__ = ("__weakref__", "_globals", "_namespaces", "_owner", "_value", "text")

    def __init__(self, text: str, scope: Scope) -> None:
        from weakref import WeakSet, finalize

        self.text = text
        self._globals = scope.globals
        self._namespaces = {id(self._globals), *map(_namespace, scope.frames)}
        self._owner = scope.owner
        self._value = scope.find(text)
        _waiting.setdefault(text, WeakSet()).add(self)
        finalize(self, _forget, text).atexit = False

    def resolve(self) -> Any:
        """The target, or LayoutError if there is still none."""
        target = self._value
        if target is MISSING:
            try:
                target = eval(self.text.strip(), self._globals)
            except Exception as error:
                message = f"cannot find the pointer's target {self.text!r}: {error}"
                raise LayoutError(message) from None
        if waiting := _waiting.get(self.text):
            waiting.discard(self)
        return target


def announce(name: str, codec: ClassCodec, scope: Scope) -> None:
    """Bind the references that were waiting for a class of this name, and can see this one."""
    if (waiting := _waiting.get(name)) is None:
        return
    for forward in list(waiting):
        # A later call of a function can get the id of an earlier call's frame. So a reference that
        # has a target moves on only if this class is about to replace that very target.
        unbound = forward._value is MISSING or forward._value is scope.find(name)
        if unbound and _namespace(scope.caller) in forward._namespaces:
            waiting.discard(forward)
            forward._value = codec.type
            codec.awaited_by |= {forward._owner}


def _forget(name: str) -> None:
    if not list(_waiting.get(name, ())):
        _waiting.pop(name, None)


def _namespace(frame: FrameType) -> object:
    """Tells this module, or this run of a function or a class body, from any other."""
    return id(frame.f_globals) if frame.f_code.co_name == "<module>" else (id(frame), frame.f_code)
