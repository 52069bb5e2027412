"""From an annotation to a codec."""

from __future__ import annotations

import enum
import operator
import typing
from types import GenericAlias, NoneType, UnionType
from typing import Any, ForwardRef

from structbind import _native
from structbind._codecs import provided
from structbind._codecs.codec import UNKNOWN, ArrayCodec, Codec, enum_codec, text_codec
from structbind._codecs.kinds import ADDRESSES, FLOATS, INTEGERS, NUMBERS, innermost
from structbind._codecs.scalars import BY_ALIAS_ID, HALF_IN_UINT16
from structbind._declare.markers import (
    HARMLESS,
    Alternatives,
    ByteOrder,
    CEnum,
    Const,
    Flexible,
    Length,
    Marker,
    Target,
    Written,
    refuse,
)
from structbind._declare.scope import NotYet, Scope
from structbind._errors import LayoutError
from structbind._layout import ctype as c
from structbind._layout.placement import MAX_DEPTH

# The arguments of each marker that was given, by the marker's class.
Markers = dict[type[Marker], tuple[Any, ...]]

_REMEDIES = {
    int: "int has no fixed width; use one such as sb.int32 or sb.c_int",
    complex: "complex has no fixed width; use sb.complex64 or sb.complex128",
    float: "float has no fixed width; use sb.float32 or sb.float64",
    bool: "bool is no C type; use sb.c_bool",
    str: "str needs a size, as in Annotated[str, sb.Length(16)]; `const char *` is sb.CString",
    bytes: "bytes needs a size, as in Annotated[bytes, sb.Length(16)]",
}
_TEMPLATES = {
    "Array": "Annotated[sb.Array[T], sb.Length(n)]",
    "Function": "sb.Function[[parameter, ...], result]",
    "Mut": "sb.Mut[T], or sb.Mut[Any] for `void *`",
    "Id": "sb.Id[T], where T is an integer type",
    "Pointer": "sb.Pointer[T], or sb.VoidPtr",
    "Ref": "sb.Ref[T], or sb.Ref[Any] for `const void *`",
    "StructBuffer": "sb.StructBuffer[T]",
    "Vector": "Annotated[sb.Vector[T], sb.Length(n)]",
}


def codec_of(annotation: object, scope: Scope | None = None) -> Codec:
    """The codec of a type that stands alone, where a field's markers have no meaning."""
    codec, markers = read(annotation, scope)
    markers.pop(Const, None)
    refuse(markers)
    return codec


def ctype_of(subject: object) -> c.CType:
    """The C type of an annotation, or of an instance."""
    if isinstance(subject, _native.View):
        codec = _native.codec_of_view(subject)
        if codec.kind == "pointer" or (codec.kind == "array" and codec.length == UNKNOWN):
            raise LayoutError(
                f"an instance of {codec} could mean a pointer, an element or all of them; name "
                "the type, or take memoryview(p).nbytes for the bytes in its window"
            )
        return codec.ctype
    if isinstance(subject, _native.Function):
        subject = subject._codec
    return codec_of(subject).ctype


def read(
    annotation: Any, scope: Scope | None, bounds: tuple[int, ...] = (), depth: int = 0
) -> tuple[Codec, Markers]:
    """An annotation's codec, and the markers that are left for a field or a signature to apply.

    `bounds` are those of an enclosing array's Length that belong to this element.
    """
    if not bounds and (known := BY_ALIAS_ID.get(id(annotation))):
        return known, {}
    if not bounds and isinstance(annotation, type) and "__codec__" in annotation.__dict__:
        return _declared(annotation), {}
    if depth > MAX_DEPTH:
        raise LayoutError(f"structs, unions and arrays nest at most {MAX_DEPTH} deep")
    base, stated, markers, optional = _unwrap(annotation, scope)
    if Length in markers and not _is_data_pointer(stated or base):
        if bounds:
            raise LayoutError("an array's bound is given twice, by two sb.Length markers")
        bounds = _take_bounds(markers)
    if _is_subscripted(base, provided.array_class):
        codec = _array(base, markers, scope, bounds, depth)
    elif base in (str, bytes) and len(bounds) == 1:
        codec = text_codec("text" if base is str else "bytes", bounds[0])
    elif bounds:
        raise LayoutError(
            f"sb.Length has a bound too many, for {_spelled(stated or base)}; "
            "each bound needs an sb.Array[...] around the element"
        )
    elif isinstance(base, enum.EnumType):
        codec = _enum(base, stated, markers)
    else:
        codec = stated or _declared(base)
    if optional and codec.kind not in ADDRESSES:
        raise LayoutError(f"only a pointer can be None; got {codec} | None")
    if Alternatives in markers and codec.kind not in ADDRESSES:
        raise LayoutError(f"a union with Python's own types is no C type; got one with {codec}")
    if Const in markers and codec.kind not in ADDRESSES:
        raise LayoutError(f"sb.Const applies to a pointer; got {codec}")
    if misplaced := markers.keys() & {Flexible, CEnum}:
        raise LayoutError(f"sb.{misplaced.pop().__name__} does not apply to {codec}")
    if ByteOrder in markers:
        codec = _ordered(codec, *markers[ByteOrder])
    return codec, markers


def _is_data_pointer(base: object) -> bool:
    if _is_subscripted(base, _native.Pointer):
        return True
    codec = getattr(base, "__codec__", base)
    return isinstance(codec, Codec) and codec.kind in ADDRESSES and codec.kind != "function"


def _take_bounds(markers: Markers) -> tuple[int, ...]:
    """The numbers in sb.Length. The name of a flexible array's count is left for its struct."""
    bounds = markers.pop(Length)
    if isinstance(bounds[0], str):
        if Flexible not in markers:
            raise LayoutError(
                "sb.Length takes an int here; a name applies to a pointer, to sb.CString or to "
                f"a flexible array; got {bounds[0]!r}"
            )
        markers[Length], bounds = bounds[:1], bounds[1:]
    return tuple(whole_number("sb.Length", bound) for bound in bounds)


def whole_number(what: str, value: Any) -> int:
    try:
        if not isinstance(value, bool):
            return operator.index(value)
    except TypeError:
        pass
    raise LayoutError(f"{what} takes an int; got {value!r}")


def is_big_endian(what: str, order: object) -> bool:
    if order not in ("big", "little"):
        raise LayoutError(f"{what} is 'big' or 'little'; got {order!r}")
    return order == "big"


def vector_codec(
    cls: type,
    element: Codec,
    length: int,
    align: int | None = None,
    name: str = "",
    as_array: bool = False,
) -> Codec:
    scalar = element.ctype
    if element.kind not in INTEGERS | FLOATS or not isinstance(scalar, c.Scalar):
        raise LayoutError(f"a vector holds integers or floats; got {element}")
    ctype: c.CType = c.Vector(
        name or f"{scalar.name} vector({min(length, 2**64)})",
        scalar,
        length,
        passed_as_array=as_array,
    )
    if align is not None:
        ctype = c.Aligned(ctype.name, ctype, align)
    codec = ArrayCodec(ctype, element, length, cls)
    codec.name = name or codec.name
    return codec


def _unwrap(annotation: Any, scope: Scope | None) -> tuple[Any, Codec | None, Markers, bool]:
    """The type under any text, aliases and Annotated; its stated codec; markers; `| None`."""
    stated: Codec | None = None
    markers: Markers = {}
    optional = False
    for _ in range(MAX_DEPTH):
        if isinstance(annotation, type | GenericAlias | Codec):
            return annotation, stated, markers, optional
        if hasattr(annotation, "__metadata__"):
            stated = _collect(annotation.__metadata__, markers) or stated
            annotation = annotation.__origin__
        elif isinstance(annotation, ForwardRef):
            annotation = annotation.__forward_arg__
        elif isinstance(annotation, str) and scope:
            annotation = scope.evaluate(annotation)
        elif isinstance(annotation, typing.NewType):
            annotation = annotation.__supertype__
        elif type(annotation).__name__ == "TypeAliasType":
            annotation = annotation.__value__
        elif typing.get_origin(annotation) in (typing.Union, UnionType):
            choices = [choice for choice in annotation.__args__ if choice is not NoneType]
            optional = optional or len(choices) < len(annotation.__args__)
            if len(choices) > 1:
                markers[Alternatives] = ()
                choices = [choice for choice in choices if not _is_python_type(choice)]
            if len(choices) != 1:
                break
            annotation = choices[0]
        else:
            break
    raise LayoutError(f"{_spelled(annotation)} is no C type")


def _is_python_type(annotation: object) -> bool:
    """Whether this is a class such as `bytes` or `list[str]`, which has no meaning in C."""
    if hasattr(annotation, "__metadata__") or _is_subscripted(annotation, _native.View):
        return False
    cls = typing.get_origin(annotation) or annotation
    return isinstance(cls, type) and not hasattr(cls, "__codec__")


def _collect(metadata: tuple[object, ...], markers: Markers) -> Codec | None:
    """Add the markers, and give the codec among them. Other tools' metadata is ignored."""
    stated = None
    for item in metadata:
        if isinstance(item, Marker):
            if markers.setdefault(type(item), item._arguments) != item._arguments:
                raise LayoutError(f"sb.{type(item).__name__} is given twice")
        elif isinstance(item, NotYet) and "." in item:
            raise LayoutError(f"{item} is not defined")
        elif isinstance(item, Codec):
            stated = item
        elif isinstance(item, type) and issubclass(item, Marker):
            raise LayoutError(f"sb.{item.__name__} must be called: sb.{item.__name__}(...)")
        elif hasattr(item, "__metadata__"):
            width = _collect(item.__metadata__, markers)
            halved = stated and width and (stated.kind, width.kind) == ("float16", "uint16")
            stated = HALF_IN_UINT16 if halved else width or stated
    return stated


def _is_subscripted(annotation: object, generic: type) -> bool:
    origin = annotation.__origin__ if isinstance(annotation, GenericAlias) else None
    return isinstance(origin, type) and issubclass(origin, generic)


def _declared(base: Any) -> Codec:
    if isinstance(base, Codec):
        return base
    if _is_subscripted(base, _native.Pointer):
        base = base.__origin__[base.__args__[0]]
    codec = getattr(base, "__codec__", None) if isinstance(base, type) else None
    if not isinstance(codec, Codec):
        raise LayoutError(_why_no_type(base))
    codec.check()
    return codec


def _why_no_type(base: object) -> str:
    if isinstance(base, type):
        library = str(base.__module__).partition(".")[0]
        if base in _REMEDIES:
            return _REMEDIES[base]
        if library == "structbind" and base.__name__ in _TEMPLATES:
            return f"sb.{base.__name__} alone is no C type; write {_TEMPLATES[base.__name__]}"
        if library in ("ctypes", "numpy"):
            return f"{library}.{base.__name__} is not structbind's; use a type such as sb.int32"
    return f"{_spelled(base)} is no C type"


def _enum(cls: Any, storage: Codec | None, markers: Markers) -> Codec:
    if not issubclass(cls, int):
        raise LayoutError(f"{cls.__name__} must be an enum.IntEnum or an enum.IntFlag")
    chosen = markers.pop(CEnum, None)
    if chosen is None and storage is None and hasattr(cls, "__width__"):
        # A generated enum knows its width, so that `Pointer[Enum]` can be allocated for an output.
        return codec_of(typing.Annotated[cls, cls.__width__])
    packed, partial = chosen or (False, False)
    picks_width = chosen is not None and (storage is None or packed or not partial)
    if picks_width == (storage is not None):
        raise LayoutError(
            f"{cls.__name__} needs one width: Annotated[{cls.__name__}, sb.uint32] states it, "
            f"and Annotated[{cls.__name__}, sb.CEnum()] takes the compiler's"
        )
    return enum_codec(cls, storage, packed, partial)


def _array(
    alias: Any, markers: Markers, scope: Scope | None, bounds: tuple[int, ...], depth: int
) -> Codec:
    cls = alias.__origin__
    flexible = cls is provided.array_class and markers.pop(Flexible, None) is not None
    if not flexible and not bounds:
        raise LayoutError(f"sb.{cls.__name__} needs sb.Length(n) beside it, in Annotated[...]")
    element, inner = read(alias.__args__[0], scope, bounds if flexible else bounds[1:], depth + 1)
    refuse(marker for marker in inner if marker in (Alternatives, Target, Written))
    if misplaced := inner.keys() - HARMLESS - {Const}:
        raise LayoutError(f"sb.{misplaced.pop().__name__} does not apply to an array's element")
    if cls is provided.array_class:
        return element.array(None if flexible else bounds[0])
    return element.run_of((cls, bounds[0]), lambda: vector_codec(cls, element, bounds[0]))


def _ordered(codec: Codec, order: object) -> Codec:
    if innermost(codec).kind not in NUMBERS | {"enum", "bool"}:
        raise LayoutError(f"sb.ByteOrder applies to numbers and arrays of them; got {codec}")
    return codec.swapped() if is_big_endian("sb.ByteOrder", order) else codec


def _spelled(annotation: object) -> str:
    return annotation.__name__ if isinstance(annotation, type) else repr(annotation)
