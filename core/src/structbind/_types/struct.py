"""Struct and Union."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self, SupportsIndex, dataclass_transform

from structbind import _native
from structbind._codecs.codec import ClassCodec
from structbind._codecs.scalars import BY_ALIAS_ID
from structbind._declare.forward import announce
from structbind._declare.markers import OWN_SIZE, ZERO
from structbind._declare.records import OPTIONS, apply_defaults, declare, is_class_variable
from structbind._declare.scope import Scope, annotations_from, is_type
from structbind._errors import LayoutError
from structbind._types.views import Shared


class RecordType(type):
    """Lays a class out as it is declared, so that an impossible one never exists."""

    def __new__(
        cls, name: str, bases: tuple[type, ...], body: dict[str, Any], /, **keywords: Any
    ) -> RecordType:
        if body.get("__module__") == __name__:
            return super().__new__(cls, name, bases, body, **keywords)
        scope = Scope(name)
        scope.module_name = body.get("__module__")
        written = body.get("__annotations__") or _lazy_annotations(body, scope)
        fields = {key: value for key, value in written.items() if not is_class_variable(value)}
        scope.members = {key: value for key, value in body.items() if key not in fields}
        options = {key: keywords.pop(key) for key in OPTIONS if key in keywords} if keywords else {}
        if keywords:
            _check_keywords(name, bases, keywords)
        codec = declare(scope, _is_union(name, bases), _base_of(name, bases), fields, options)
        if not codec.fields:
            _check_unannotated(name, body)

        namespace = {"__codec__": codec, "__slots__": (), "__module__": None, **body}
        namespace["__codec__"] = codec
        namespace["__module__"] = namespace["__module__"] or scope.globals.get("__name__")
        for field in codec.fields:
            if field.name in body:
                default = body[field.name]
                _check_no_form(name, field.name, default)
                codec.defaults[field.name] = codec.size if default is OWN_SIZE else default
            namespace[field.name] = field
        for key in fields.keys() & body.keys() - codec.defaults.keys():
            if namespace.pop(key) not in (ZERO, 0):
                raise LayoutError(f"{name}.{key}: an anonymous member's only default is sb.ZERO")
        record = super().__new__(cls, name, bases, namespace, **keywords)
        _native.accelerate(record)  # type: ignore[arg-type]
        announce(name, codec, scope)
        apply_defaults(codec)
        return record


def _check_no_form(owner: str, field: str, value: Any) -> None:
    """A form that is defined under a field's name would be taken for that field's default."""
    inner = value.fget if isinstance(value, property) else getattr(value, "__func__", value)
    is_form = isinstance(inner, _native.Form)
    if is_form and vars(inner)["__qualname__"].endswith(f"{owner}.{field}"):
        raise LayoutError(f"{owner}.{field} is a field, so give the form another name")


def _lazy_annotations(body: dict[str, Any], scope: Scope) -> dict[str, Any]:
    annotate = body.get("__annotate_func__") or body.get("__annotate__")
    if annotate is None:
        return {}
    scope.members = {key: value for key, value in body.items() if is_type(value)}
    return annotations_from(annotate, scope)


def _check_keywords(name: str, bases: tuple[type, ...], keywords: dict[str, Any]) -> None:
    if not any("__init_subclass__" in vars(cls) for base in bases for cls in base.__mro__[:-1]):
        raise LayoutError(
            f"{name} has the unknown keyword {next(iter(keywords))!r}; "
            f"the keywords are {', '.join(OPTIONS)}"
        )


def _check_unannotated(name: str, body: dict[str, Any]) -> None:
    """Other libraries declare fields by assignment, which here would make an empty struct."""
    for key, value in body.items():
        if key == "_fields_" or id(value) in BY_ALIAS_ID:
            raise LayoutError(f"{name}.{key}: a field is an annotation, as in `count: sb.int32`")


def _is_union(name: str, bases: tuple[type, ...]) -> bool:
    kinds = {issubclass(base, Union) for base in bases if issubclass(base, Struct | Union)}
    if len(kinds) != 1:
        raise LayoutError(f"{name} must be either a struct or a union")
    return kinds.pop()


def _base_of(name: str, bases: tuple[type, ...]) -> ClassCodec | None:
    codecs: list[ClassCodec] = [base.__codec__ for base in bases if hasattr(base, "__codec__")]
    with_fields = [codec for codec in codecs if codec.fields]
    if len({codec.ctype for codec in with_fields}) > 1:
        raise LayoutError(f"{name} can extend one class that has fields; got {with_fields}")
    return next(iter(with_fields or codecs), None)


class Record(_native.Struct, Shared, metaclass=RecordType):
    """What structs and unions share."""

    __slots__ = ()
    __codec__: ClassVar[ClassCodec]

    if TYPE_CHECKING:

        def __init_subclass__(
            cls,
            *,
            pack: int | None = None,
            packed: bool = False,
            align: int | None = None,
            byte_order: Literal["big", "little"] | None = None,
            name: str | None = None,
        ) -> None: ...

    def __eq__(self, other: object) -> bool:
        from structbind._types import contents

        if not isinstance(other, Record) or not contents.are_one_type(self, other):
            return NotImplemented
        return contents.equal(self, other)

    def __repr__(self) -> str:
        from structbind._types import contents

        name = type(self).__name__
        if _native.is_closed(self):
            return f"<closed {name}>"
        return f"{name}({', '.join(contents.shown(self))})"

    def __copy__(self) -> Self:
        from structbind._types import contents

        return contents.duplicate(self)

    def __deepcopy__(self, memo: object) -> Self:
        return self.__copy__()

    def __reduce_ex__(self, protocol: SupportsIndex) -> tuple[Any, ...]:
        from structbind._types import pickling

        return pickling.reduce_struct(self, int(protocol))


@dataclass_transform(kw_only_default=True)
class Struct(Record):
    """A C struct: subclass it and annotate its fields.

    The class keywords are `pack`, `packed`, `align`, `byte_order` and `name`. Calling the class
    allocates a struct that owns its memory. One read from a field or a buffer is a view that
    keeps that memory alive. A copy owns new memory, and shares what its pointers point to.
    """

    __slots__ = ()


@dataclass_transform(kw_only_default=True)
class Union(Record):
    """A C union. It is declared, and owns its memory, as a `Struct` does."""

    __slots__ = ()


# In a class's body this would make RecordType take it for a user's class.
Struct.__module__ = Union.__module__ = "structbind"
