"""The names in an annotation that is text, or that Python evaluates late.

A name means what Python would find where it was written: in the class body, in the functions
around it, in the module or among the built-ins. A name that is not there yet, dotted or not,
counts as quoted. Only a pointer can wait for a quoted name; forward.py does that.
"""

from __future__ import annotations

import builtins
import sys
from contextlib import suppress
from functools import lru_cache
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

from structbind import _native
from structbind._errors import LayoutError

if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping
    from types import CodeType, FrameType

MISSING: Any = object()

_IS_FUNCTION = 1  # The flag CO_OPTIMIZED.
_FILE_OF_TEXT = "<annotation>"


class NotYet(str):
    """A name that was not there when its annotation was evaluated, and so counts as quoted."""

    __slots__ = ()


class Scope:
    """The names that the code which called structbind can see. It must not outlive that call.

    `owner` is the class being declared, and `members` are the names in its body that are no fields.
    """

    __slots__ = ("_frames", "_not_yet", "caller", "members", "module_name", "owner")

    def __init__(self, owner: str = "") -> None:
        self.owner = owner
        self.module_name: str | None = None
        self.members: Mapping[str, object] = {}
        # Our own frames hold this scope, so holding one would be a cycle through the whole stack.
        self.caller = sys._getframe(1)
        while self.caller.f_back and _is_machinery(self.caller):
            self.caller = self.caller.f_back
        self._frames: list[FrameType] = []
        self._not_yet: list[str] = []

    @staticmethod
    def of_subscript() -> Scope:
        """The scope of a subscript, which may be part of an annotation that is being evaluated."""
        scope = Scope()
        frame = scope.caller
        if frame.f_code.co_filename == _FILE_OF_TEXT and isinstance(frame.f_locals, Scope):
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
            self._frames = list(_enclosing(self.caller))
        return self._frames

    @property
    def globals(self) -> dict[str, Any]:
        """The caller's globals, unless it declares on behalf of the module `module_name`."""
        own = self.caller.f_globals
        if self.module_name in sys.modules and self.module_name != own.get("__name__", "builtins"):
            return vars(sys.modules[self.module_name])
        return own

    def find(self, name: str) -> Any:
        """What a name without dots stands for now, or MISSING."""
        if name in self.members:
            return self.members[name]
        for frame in self.frames:
            code = frame.f_code
            if code.co_flags & _IS_FUNCTION:
                # As in Python, a local hides outer names even before it has a value.
                if name in code.co_varnames + code.co_cellvars + code.co_freevars:
                    return _native.frame_variable(frame, name, MISSING)
            elif (value := _in_body(frame, name)) is not MISSING:
                return value
        return self.globals.get(name, vars(builtins).get(name, MISSING))

    def _follow(self, dotted: str) -> Any:
        """What a name with any dots stands for now. The class being declared is not there yet."""
        first, *attributes = dotted.split(".")
        found = MISSING if first == self.owner else self.find(first)
        for attribute in attributes:
            if found is not MISSING:
                found = getattr(found, attribute, MISSING)
        return found

    def awaits(self, name: str) -> bool:
        """Whether a quoted name may stand for a class that is still to be declared."""
        found = self._follow(name)
        if found is MISSING or self.is_from_earlier_run(found):
            return True
        # A notebook's cell may have been edited since it declared the class.
        return bool(self.owner) and found is self.globals.get(name) and hasattr(found, "__codec__")

    def is_from_earlier_run(self, found: object) -> bool:
        """Whether this class is left from an earlier run of the declarations, as in a notebook.

        It is if a class of the owner's name had to wait for it. The new owner then waits for the
        class that is about to replace it.
        """
        return self.owner in getattr(getattr(found, "__codec__", None), "awaited_by", ())

    def __getitem__(self, dotted: str) -> Any:
        """`eval` asks for each name in an annotation here."""
        found = self._follow(dotted)
        if found is MISSING:
            self._not_yet.append(dotted)
        return NotYet(dotted) if found is MISSING or self.is_from_earlier_run(found) else found

    def evaluate(self, text: str) -> Any:
        """The value of an annotation that was written, or stored, as text."""
        if _is_dotted_name(text):
            found = self._follow(text)
            if found is MISSING:
                raise self.undefined(text)
            return found
        # A subscript in this text may evaluate other text, which adds to the same list.
        earlier = len(self._not_yet)
        try:
            # Python's own lookup of dotted names is quicker, and the same if they are all there.
            with suppress(AttributeError):
                return eval(_compiled(text), self.globals, self)  # type: ignore[arg-type]
            return eval(_with_whole_names(text), self.globals, self)  # type: ignore[arg-type]
        except LayoutError:
            raise
        except Exception as error:
            if len(self._not_yet) > earlier:
                raise self.undefined(self._not_yet[-1]) from error
            raise LayoutError(f"cannot evaluate {text!r}: {error}") from error

    def undefined(self, name: str) -> LayoutError:
        if name == self.owner:
            return LayoutError(f"{name} cannot contain itself; use sb.Pointer[{name!r}]")
        holder, _, attribute = name.rpartition(".")
        if holder and self._follow(holder) is not MISSING:
            return LayoutError(f"cannot evaluate {name!r}: {holder} has no attribute {attribute!r}")
        return LayoutError(f"{name!r} is not defined yet; only a pointer's target may come later")


def annotations_from(annotate: Any, scope: Scope | None = None) -> dict[str, Any]:
    """The annotations that Python 3.14 evaluates late: as text, if one names what comes later."""
    code = getattr(annotate, "__code__", None)
    names = code.co_names + code.co_freevars if code else ()
    # Python would find last run's class under such a name, where the new one is meant.
    replaced = scope and any(
        name == scope.owner or scope.is_from_earlier_run(scope.find(name)) for name in names
    )
    if not replaced:
        with suppress(NameError, AttributeError):
            return dict(annotate(1))  # 1 is Format.VALUE.
    # This module takes half as long to import as all of structbind, so only those who need it do.
    from typing_extensions import Format, get_annotations

    return get_annotations(SimpleNamespace(__annotate__=annotate), format=Format.STRING)


def is_type(value: object) -> bool:
    return isinstance(value, type) or hasattr(value, "__origin__")


@lru_cache(maxsize=1024)
def _compiled(text: str) -> CodeType:
    return compile(text.strip(), _FILE_OF_TEXT, "eval")


def _with_whole_names(text: str) -> CodeType:
    """An annotation's code, which looks up each dotted name, such as `a.B`, as a single name."""
    import ast

    class JoinDottedNames(ast.NodeTransformer):
        def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
            inner = self.visit(node.value)
            if isinstance(inner, ast.Name):
                return ast.copy_location(ast.Name(f"{inner.id}.{node.attr}", ast.Load()), node)
            node.value = inner
            return node

        def visit_Lambda(self, node: ast.AST) -> ast.AST:
            """These have names of their own, which Python looks up itself."""
            return node

        visit_DictComp = visit_GeneratorExp = visit_ListComp = visit_SetComp = visit_Lambda

    tree = JoinDottedNames().visit(ast.parse(text.strip(), _FILE_OF_TEXT, "eval"))
    code: CodeType = compile(tree, _FILE_OF_TEXT, "eval")
    return code


def _is_dotted_name(text: str) -> bool:
    return text != "None" and text.isascii() and all(map(str.isidentifier, text.split(".")))


def _is_class_body(frame: FrameType) -> bool:
    return not frame.f_code.co_flags & _IS_FUNCTION and frame.f_code.co_name != "<module>"


def _is_machinery(frame: FrameType) -> bool:
    """Whether this frame only passes the user's declaration on."""
    module = str(frame.f_globals.get("__name__"))
    return module.startswith("structbind._") or module in ("typing", "types", "annotationlib")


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


def _in_body(frame: FrameType, name: str) -> Any:
    """What a name stands for at the top level of a module or of a class body."""
    names = frame.f_locals
    value = names.get(name, MISSING) if isinstance(names, dict) else MISSING
    # A class body also holds its fields' defaults, and `struct node *node` is common.
    return value if frame.f_code.co_name == "<module>" or is_type(value) else MISSING
