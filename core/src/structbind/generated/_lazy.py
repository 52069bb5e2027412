"""A module whose names are built when they are first used, by running their part of its stub."""

# No `from __future__ import annotations` here: the statements that `exec` runs would inherit it.
import os
import sys
from _thread import RLock
from collections.abc import Iterable
from types import ModuleType
from typing import Any

from structbind.generated._enums import long_enum
from structbind.generated._package import import_into_package
from structbind.generated._stub import IMPORTS, Entry, Stub
from structbind.generated._variables import Variable

# One lock serves all modules, since building a name in one may build names in another.
_lock = RLock()


def _after_fork() -> None:
    """A build that a lost thread had begun is taken up again by the next use of its name."""
    global _lock
    _lock = RLock()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)


def load(name: str, index: str) -> None:
    """Give the module `name` the names that the `.pyi` file beside it declares."""
    module = sys.modules[name]
    stub = _stub_of(module, index)
    # A module that is reloaded builds its names anew.
    if (earlier := getattr(vars(module).get("__getattr__"), "__self__", None)) is not None:
        earlier.forget()
    lazy = LazyModule(vars(module), stub)
    vars(module).update(__getattr__=lazy.attribute, __dir__=lazy.names)


def _stub_of(module: ModuleType, index: str) -> Stub:
    name = module.__name__
    loader: Any = module.__spec__ and module.__spec__.loader
    path = os.path.join(os.path.dirname(module.__file__ or ""), f"{name.rpartition('.')[2]}.pyi")
    try:
        text = loader.get_data(path)
    except OSError as error:
        message = f"{name} needs {path}; ship it as the package's data: {error}"
        raise ImportError(message, name=name) from None
    if not index.startswith(f"{len(text)}\n"):
        # Somebody has edited the stub, or git has changed its line ends.
        from structbind.generated._indexing import index_of

        text = text.replace(b"\r\n", b"\n")
        index = index_of(text)
    return Stub(path, text, index)


class LazyModule:
    """Statements run in a namespace of their own, and their names are moved to the module last.

    So no thread sees a struct before the target of its pointer exists, and a program that patches
    the module does not change what is built later.
    """

    def __init__(self, public: dict[str, Any], stub: Stub) -> None:
        self._public = public
        self._stub = stub
        self._name: str = public["__name__"]
        self._space = {key: public[key] for key in ("__name__", "__package__", "__spec__")}
        self._built: dict[str, Any] = {}
        self._imported = False

    def attribute(self, name: str) -> Any:
        if name == "__all__":
            return import_into_package(self, self._public["__package__"], sys._getframe(1))
        value = self.value(name, self._name)
        if self.is_constant(name):
            return self._public.setdefault(name, value)
        return value

    def value(self, name: str, asked_of: str) -> Any:
        if name not in self._built:
            entry = self._stub.find(name) if name.isidentifier() else None
            if entry is None:
                message = f"module {asked_of!r} has no attribute {name!r}"
                raise AttributeError(message, name=name, obj=sys.modules.get(asked_of))
            if not entry.rank:
                raise AttributeError(f"{asked_of} lacks {name}: {self._stub.reason(entry)}")
            self._build([name])
        value = self._built[name]
        return value.pointer() if isinstance(value, Variable) else value

    def is_constant(self, name: str) -> bool:
        """Whether a name that has been built is the same object in every thread."""
        value = self._built[name]
        return not (isinstance(value, Variable) and value.thread_local)

    def names(self) -> list[str]:
        return list({*self._public, *self.declared()})

    def declared(self) -> list[str]:
        entries = self._stub.starting_with("")
        return [entry.name for entry in entries if entry.rank and entry.name.isidentifier()]

    def exported(self) -> list[str]:
        """What `import *` takes."""
        if self._stub.find("__all__"):
            return list(self.value("__all__", self._name))
        return [name for name in self.declared() if not name.startswith("_")]

    def exported_among(self, names: Iterable[str]) -> list[str]:
        entries = (self._stub.find(name) for name in names if name.isidentifier())
        found = [entry.name for entry in entries if entry and entry.rank]
        self._build(found)
        return [name for name in found if not isinstance(self._built[name], Variable)]

    def forget(self) -> None:
        for name in self._built:
            self._public.pop(name, None)

    def _build(self, names: Iterable[str]) -> None:
        wanted: dict[str, Entry] = {}
        stack = list(names)
        while stack:
            name = stack.pop()
            if name not in wanted and name not in self._built and (entry := self._stub.find(name)):
                wanted[name] = entry
                stack += entry.needs
        if not wanted:
            return
        self._import()
        with _lock:
            for entry in sorted(wanted.values(), key=lambda entry: entry.rank):
                if entry.name not in self._space:
                    # A finalizer or a signal handler may build the same name meanwhile.
                    self._space.setdefault(entry.name, self._run(entry))
            for name in wanted:
                value = self._built[name] = self._space[name]
                if not isinstance(value, Variable) and name != "__all__":
                    self._public.setdefault(name, value)

    def _import(self) -> None:
        """This takes no lock: a thread that is importing one of these modules may need it."""
        if not self._imported and (entry := self._stub.find(IMPORTS)):
            imported: dict[str, Any] = {}
            exec(self._stub.source(entry), self._space, imported)
            self._space.update(imported)
            # `typing.get_type_hints` looks for them there.
            self._public.update(imported)
        self._imported = True

    def _run(self, entry: Entry) -> Any:
        source = self._stub.source(entry)
        is_class = source.startswith("class ")
        if is_class and (enum := long_enum(source, self._space)) is not None:
            return enum
        members = list(self._stub.starting_with(f"{entry.name}.")) if is_class else []
        made: dict[str, Any] = {}
        # `compile` could name the file, but its first call makes all the classes of `ast`.
        exec(source + "    pass\n" * bool(members), self._space, made)
        value = made[entry.name]
        if source.startswith("@"):
            self._stub.locate(value, entry.line - 1)
        for member in members:
            setattr(value, member.name.partition(".")[2], _Member(self, value, member))
        return value

    def build_member(self, placeholder: "_Member") -> Any:
        """Run a method's statement in the body of a class of its own, and move it to its owner."""
        entry, owner = placeholder.entry, placeholder.owner
        class_name, _, name = entry.name.partition(".")
        if not entry.rank:
            raise AttributeError(f"{class_name} lacks {name}: {self._stub.reason(entry)}")
        self._build(entry.needs)
        with _lock:
            if not placeholder.built:
                made: dict[str, Any] = {"_body_of": lambda name, bases, body: body}
                source = f"class {class_name}(metaclass=_body_of):\n{self._stub.source(entry)}"
                exec(source, self._space, made)
                value = made[class_name][name]
                self._stub.locate(value, entry.line - 2)
                if hasattr(value, "__set_name__"):
                    value.__set_name__(owner, name)
                placeholder.built.append(value)
            if vars(owner).get(name) is placeholder:
                setattr(owner, name, placeholder.built[0])
        return placeholder.built[0]


class _Member:
    """Stands in a class for a method that is not built yet, or that is left out."""

    def __init__(self, module: LazyModule, owner: type, entry: Entry) -> None:
        self._module = module
        self.owner = owner
        self.entry = entry
        self.built: list[Any] = []

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        value = self._module.build_member(self)
        bind = getattr(type(value), "__get__", None)
        return bind(value, instance, owner) if bind else value
