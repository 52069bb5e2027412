"""Names in annotations: looking them up where they were written, now or once they exist."""

from __future__ import annotations

import builtins
import sys
from contextlib import suppress
from functools import lru_cache
from typing import TYPE_CHECKING, Any
from weakref import WeakSet, finalize

from structbind._errors import LayoutError

if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping
    from types import CodeType, FrameType

    from structbind._codecs.codec import ClassCodec

_MISSING: Any = object()
_FUNCTION_FLAG = 1  # CO_OPTIMIZED
_MACHINERY = ("structbind._", "typing", "types", "annotationlib")

# A class's name -> the references to it that are not bound yet.
_waiting: dict[str, WeakSet[Forward]] = {}


class Scope:
    """The names that the code which called structbind can see. It must not outlive that call.

    `owner` is the class being declared, and `members` are the names in its body that are no fields.
    """

    __slots__ = ("_frames", "_missing", "_stale", "_start", "members", "module_name", "owner")

    def __init__(self, owner: str = "") -> None:
        self.owner = owner
        self.module_name: str | None = None
        self.members: Mapping[str, object] = {}
        # Our own frames hold this scope, so holding one would be a cycle through the whole stack.
        self._start = sys._getframe(1)
        while self._start.f_back and _is_machinery(self._start):
            self._start = self._start.f_back
        self._frames: list[FrameType] = []
        self._missing: list[str] = []
        self._stale = False

    @staticmethod
    def of_subscript() -> Scope:
        """The scope of a subscript, which may be part of an annotation that is being evaluated."""
        scope = Scope()
        frame = scope._start
        if frame.f_code.co_filename == "<annotation>" and isinstance(frame.f_locals, Scope):
            return frame.f_locals
        if frame.f_back and frame.f_back.f_code is annotations_from.__code__:
            return frame.f_back.f_locals["scope"] or scope
        if _is_class_body(frame):
            scope.owner = frame.f_code.co_name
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
        own = self._start.f_globals
        if self.module_name in sys.modules and self.module_name != own.get("__name__", "builtins"):
            return vars(sys.modules[self.module_name])
        return own

    def find(self, name: str) -> Any:
        if name in self.members:
            return self.members[name]
        for frame in self.frames:
            code = frame.f_code
            if code.co_flags & _FUNCTION_FLAG:
                # As in Python, a local hides outer names even before it has a value.
                if name in code.co_varnames + code.co_cellvars + code.co_freevars:
                    return _local(frame, name)
            elif (value := _named(frame, name)) is not _MISSING:
                return value
        return self.globals.get(name, vars(builtins).get(name, _MISSING))

    def awaits(self, name: str) -> bool:
        """Whether a quoted name may stand for a class that is still to be declared."""
        found = _MISSING if name == self.owner else self.find(name)
        if found is _MISSING or self._is_stale(found):
            return True
        # A notebook's cell may have been edited since it declared the class.
        return bool(self.owner) and found is self.globals.get(name) and hasattr(found, "__codec__")

    def _is_stale(self, found: object) -> bool:
        """Whether this is a class from an earlier run of the declarations, as in a notebook.

        The owner had to wait for it then, and so waits for its successor now.
        """
        return self.owner in getattr(getattr(found, "__codec__", None), "awaited_by", ())

    def __getitem__(self, name: str) -> Any:
        # A name that does not exist yet stands for itself, as if it had been quoted.
        found = _MISSING if name == self.owner else self.find(name)
        if found is _MISSING:
            self._missing.append(name)
            return name
        self._stale = self._stale or self._is_stale(found)
        return found

    def evaluate(self, text: str) -> Any:
        """The value of an annotation that was written, or stored, as text."""
        # A subscript in the text may evaluate more text.
        enclosing = self._missing, self._stale
        self._missing, self._stale = [], False
        try:
            return self._evaluate(text)
        finally:
            self._missing, self._stale = enclosing

    def _evaluate(self, text: str) -> Any:
        try:
            value = eval(_compiled(text), self.globals, self)  # type: ignore[arg-type]
        except LayoutError:
            raise
        except Exception as error:
            if (quoted := _quote_targets(text)) != text:
                return self.evaluate(quoted)
            if not self._missing:
                raise LayoutError(f"cannot evaluate {text!r}: {error}") from error
            value = self._missing[0]
        if isinstance(value, str) and value in self._missing:
            if value == self.owner:
                raise LayoutError(f"{value} cannot contain itself; use sb.Pointer[{value!r}]")
            raise LayoutError(
                f"{value!r} is not defined yet; only a pointer's target may come later"
            )
        if self._stale and (quoted := _quote_targets(text)) != text:
            return self.evaluate(quoted)
        return value


class Forward:
    """A pointer's target that is named before it exists."""

    __slots__ = ("__weakref__", "_globals", "_namespaces", "_owner", "_value", "text")

    def __init__(self, text: str, scope: Scope) -> None:
        self.text = text
        self._globals = scope.globals
        self._namespaces = {id(self._globals), *map(_namespace, scope.frames)}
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
    """Bind the references that were waiting for a class of this name, and can see this one."""
    for forward in list(_waiting.get(name, ())):
        # Frames' ids are reused, so a reference that has a target only follows its replacement.
        unbound = forward._value is _MISSING or forward._value is scope.find(name)
        if unbound and _namespace(scope._start) in forward._namespaces:
            _waiting[name].discard(forward)
            forward._value = codec.type
            codec.awaited_by |= {forward._owner}


def annotations_from(annotate: Any, scope: Scope | None = None) -> dict[str, Any]:
    """Evaluate the lazy annotations of Python 3.14, as text if one names what comes later."""
    code = getattr(annotate, "__code__", None)
    names = code.co_names + code.co_freevars if code else ()
    if not (scope and any(n == scope.owner or scope._is_stale(scope.find(n)) for n in names)):
        with suppress(NameError, AttributeError):
            return dict(annotate(1))
    library = __import__("annotationlib")
    return dict(library.call_annotate_function(annotate, library.Format.STRING))


def is_type(value: object) -> bool:
    return isinstance(value, type) or hasattr(value, "__origin__")


def _quote_targets(text: str) -> str:
    """`Pointer[a.B]` as `Pointer['a.B']`, which leaves it to the pointer to find its target."""
    import re

    return re.sub(r"(Pointer|Ref|Buffer)\[([\w.]+)\]", r"\1['\2']", text)


@lru_cache(maxsize=1024)
def _compiled(text: str) -> CodeType:
    return compile(text.strip(), "<annotation>", "eval")


def _namespace(frame: FrameType) -> object:
    """Tells this module, or this run of a function or a class body, from any other."""
    return id(frame.f_globals) if frame.f_code.co_name == "<module>" else (id(frame), frame.f_code)


def _is_class_body(frame: FrameType) -> bool:
    return not frame.f_code.co_flags & _FUNCTION_FLAG and frame.f_code.co_name != "<module>"


def _is_machinery(frame: FrameType) -> bool:
    module = str(frame.f_globals.get("__name__"))
    return module.startswith(_MACHINERY[0]) or module in _MACHINERY


def _enclosing(frame: FrameType) -> Iterator[FrameType]:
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


def _named(frame: FrameType, name: str) -> Any:
    """What a name stands for at the top level of a module or of a class body."""
    names = frame.f_locals
    value = names.get(name, _MISSING) if isinstance(names, dict) else _MISSING
    # A class body also holds its fields' defaults, and `struct node *node` is common.
    return value if frame.f_code.co_name == "<module>" or is_type(value) else _MISSING


def _local(frame: FrameType, name: str) -> Any:
    names = frame.f_locals
    value = names.get(name, _MISSING)
    # Before Python 3.13 the frame holds on to this snapshot, and so to every local. A fourth
    # reference is that of somebody who called locals().
    if isinstance(names, dict) and sys.getrefcount(names) <= 3 and sys.gettrace() is None:
        names.clear()
    return value
