"""Names in annotations: looking them up where they were written, now or once they exist."""

from __future__ import annotations

import builtins
import sys
from functools import lru_cache
from typing import TYPE_CHECKING, Any
from weakref import WeakSet, finalize

from structbind._errors import LayoutError

if TYPE_CHECKING:
    from collections.abc import Callable, Iterator, Mapping
    from types import CodeType, FrameType

    from structbind._types.codecs import ClassCodec

_MISSING: Any = object()
_FUNCTION_FLAG = 1  # CO_OPTIMIZED
_MACHINERY = ("structbind._", "typing", "types", "annotationlib")

# A class's name -> the references to it that are not bound yet.
_waiting: dict[str, WeakSet[Forward]] = {}


class Scope:
    """The names that the code which called structbind can see. It must not outlive that call.

    `owner` is the class being declared, and `members` are the names in its body that are no fields.
    """

    __slots__ = ("_frames", "_missing", "_start", "members", "module_name", "owner")

    def __init__(self, owner: str = "") -> None:
        self.owner = owner
        self.module_name: str | None = None
        self.members: Mapping[str, object] = {}
        self._start = sys._getframe(1).f_back or sys._getframe(1)
        self._frames: list[FrameType] = []
        self._missing: list[str] = []

    @staticmethod
    def of_subscript() -> Scope:
        """The scope of a subscript, which may be part of an annotation that is being evaluated."""
        scope = Scope()
        frame = scope.frames[0]
        if frame.f_code.co_filename == "<annotation>" and isinstance(frame.f_locals, Scope):
            return frame.f_locals
        if _is_class_body(frame):
            scope.owner = frame.f_code.co_qualname.removesuffix(".__annotate__").rpartition(".")[2]
        return scope

    @property
    def frames(self) -> list[FrameType]:
        """The calling frame and the running frames that enclose it in the source."""
        if not self._frames:
            self._frames = list(_enclosing(self._start))
        return self._frames

    @property
    def globals(self) -> dict[str, Any]:
        """The caller's globals, unless it declares on behalf of the module `module_name`."""
        own = self.frames[0].f_globals
        if self.module_name in sys.modules and self.module_name != own.get("__name__", "builtins"):
            return vars(sys.modules[self.module_name])
        return own

    @property
    def key(self) -> object:
        """Tells this run of a function, or this module, from any other."""
        frame = next((f for f in self.frames if not _is_class_body(f)), self.frames[-1])
        if frame.f_code.co_flags & _FUNCTION_FLAG:
            return id(frame), frame.f_code
        return id(frame.f_globals)

    def find(self, name: str) -> Any:
        if name in self.members:
            return self.members[name]
        for frame in self.frames:
            if (value := _local(frame, name)) is not _MISSING:
                return value
        return self.globals.get(name, vars(builtins).get(name, _MISSING))

    def awaits(self, name: str) -> bool:
        """Whether the name stands for a class that is still to be declared.

        When declarations run a second time, as in a notebook, the old classes are still there. One
        that had to be waited for then is waited for again.
        """
        found = _MISSING if name == self.owner else self.find(name)
        return found is _MISSING or getattr(getattr(found, "__codec__", None), "awaited", False)

    def __getitem__(self, name: str) -> Any:
        # A name that does not exist yet stands for itself, as if it had been quoted.
        found = _MISSING if name == self.owner else self.find(name)
        if found is _MISSING:
            self._missing.append(name)
            return name
        return found

    def evaluate(self, text: str) -> Any:
        """The value of an annotation that was written, or stored, as text."""
        self._missing.clear()
        try:
            value = eval(_compiled(text), self.globals, self)  # type: ignore[arg-type]
        except LayoutError:
            raise
        except Exception as error:
            if not self._missing:
                raise LayoutError(f"cannot evaluate {text!r}: {error}") from error
            value = self._missing[0]
        if isinstance(value, str) and value in self._missing:
            if value == self.owner:
                raise LayoutError(f"{value} cannot contain itself; use sb.Pointer[{value!r}]")
            raise LayoutError(
                f"{value!r} is not defined yet; only a pointer's target may come later"
            )
        return value


class Forward:
    """A pointer's target that is named before it exists."""

    __slots__ = ("__weakref__", "_globals", "_key", "_owner", "_value", "text")

    def __init__(self, text: str, scope: Scope) -> None:
        self.text = text
        self._globals = scope.globals
        self._key = scope.key
        self._owner = scope.owner
        self._value = scope.find(text)
        if text not in _waiting:
            _waiting[text] = WeakSet()
        _waiting[text].add(self)
        finalize(self, _forget, text).atexit = False

    def resolve(self) -> Any:
        """The target, or LayoutError if there is still none."""
        if self.text in _waiting:
            _waiting[self.text].discard(self)
        if self._value is not _MISSING:
            return self._value
        try:
            return eval(_compiled(self.text), self._globals)
        except Exception as error:
            if self.text in _waiting:
                _waiting[self.text].add(self)
            raise LayoutError(f"cannot find the pointer's target {self.text!r}: {error}") from None


def _forget(name: str) -> None:
    if name in _waiting and not list(_waiting[name]):
        del _waiting[name]


def announce(name: str, codec: ClassCodec, scope: Scope) -> None:
    """Bind the references that were waiting, in this scope, for a class of this name."""
    for forward in list(_waiting.get(name, ())):
        if forward._key == scope.key:
            _waiting[name].discard(forward)
            forward._value = codec.type
            codec.awaited |= forward._owner != name


def annotations_from(annotate: Callable[[int], dict[str, Any]]) -> dict[str, Any]:
    """Evaluate the lazy annotations of Python 3.14, as text if one names what comes later."""
    try:
        return annotate(1)
    except NameError:
        library = __import__("annotationlib")
        return dict(library.call_annotate_function(annotate, library.Format.STRING))


@lru_cache(maxsize=1024)
def _compiled(text: str) -> CodeType:
    return compile(text.strip(), "<annotation>", "eval")


def _is_class_body(frame: FrameType) -> bool:
    code = frame.f_code
    plain = not code.co_flags & _FUNCTION_FLAG and code.co_name != "<module>"
    return plain or code.co_name == "__annotate__"


def _is_machinery(frame: FrameType) -> bool:
    module = str(frame.f_globals.get("__name__"))
    return module.startswith(_MACHINERY[0]) or module in _MACHINERY


def _enclosing(frame: FrameType) -> Iterator[FrameType]:
    while frame.f_back and _is_machinery(frame):
        frame = frame.f_back
    yield frame
    inner, outer = frame, frame.f_back
    while outer and inner.f_code.co_name != "<module>":
        if outer.f_globals is inner.f_globals and _encloses(outer, inner):
            yield outer
            inner = outer
        elif "." not in inner.f_code.co_qualname and not _is_class_body(inner):
            return
        outer = outer.f_back


def _encloses(outer: FrameType, inner: FrameType) -> bool:
    name = outer.f_code.co_qualname
    if name == "<module>":
        return _is_class_body(inner)
    return inner.f_code.co_qualname.startswith(name + ".")


def _local(frame: FrameType, name: str) -> Any:
    code = frame.f_code
    if not code.co_flags & _FUNCTION_FLAG:
        names = frame.f_locals
        return names.get(name, _MISSING) if isinstance(names, dict) else _MISSING
    if name not in code.co_varnames + code.co_cellvars + code.co_freevars:
        return _MISSING
    names = frame.f_locals
    value = names.get(name, _MISSING)
    if isinstance(names, dict) and sys.gettrace() is None:
        # Before Python 3.13 the frame holds on to this snapshot, and so to every local.
        names.clear()
    return value
