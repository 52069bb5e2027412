"""The codec of a pointer, whose target may be declared after it."""

from __future__ import annotations

from collections.abc import Callable

from structbind import _native
from structbind._codecs import provided
from structbind._codecs.codec import Codec
from structbind._errors import LayoutError
from structbind._layout import ctype as c


class PointerCodec(Codec):
    """`target` is the element's codec. Where that is not known yet, it is a function, which is
    called on first use and gives the codec of the pointer that was meant.

    `spelling` is the name of such a target. `impossible` says that it is no C type at all, as in
    the type hint `Pointer[int]`.
    """

    __slots__ = ("_resolve", "impossible", "spelling")

    def __init__(
        self, name: str, target: Codec | Callable[[], PointerCodec], kind: str = "pointer"
    ) -> None:
        super().__init__(kind, c.Pointer(self._c_name, "pointer"), name)
        self.spelling = ""
        self.impossible = False
        self._resolve = None if isinstance(target, Codec) else target
        if isinstance(target, Codec):
            self.element = target

    def target(self) -> Codec:
        if (resolve := self._resolve) is not None:
            actual = resolve()
            element = actual.target()
            if self.type.__name__ == f"{self.type.__base__.__name__}[{self.spelling}]":
                # Pointers that are read from fields get the class that Pointer[T] names.
                self.type = actual.type
            self.element, self._resolve = element, None
        codec: Codec = self.element
        return codec

    def renamed(self, name: str) -> PointerCodec:
        """The codec of a subclass."""
        codec = PointerCodec(name, self.element or (lambda: self))
        codec.spelling, codec.impossible = self.spelling, self.impossible
        return codec

    def check(self) -> None:
        if self.impossible:
            self.target()

    def accepts(self, given: Codec) -> bool:
        if not isinstance(given, PointerCodec):
            return False
        wanted, offered = self.target(), given.target()
        return "void" in (wanted.kind, offered.kind) or wanted.accepts(offered)

    def adapt(self, value: object, label: object) -> _native.View:
        """A view of another library's object, if it holds what this pointer points to."""
        return provided.adapt(value, self, label)

    def _c_name(self) -> str:
        try:
            target = self.target().ctype
        except LayoutError:
            return f"{self.spelling} *"
        return f"const {target.name} *" if self.kind == "string" else c.spell(target.name, "*")
