"""The types of ctypes and cffi: whether one is a type of ours, and ours as ctypes spells them."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from structbind._codecs.kinds import ADDRESSES, BYTES, without_enum
from structbind._interop.formats import number_kind

if TYPE_CHECKING:
    from structbind._codecs.codec import Codec

_CTYPES_NAMES = {"float32": "float", "float64": "double", "long double": "longdouble"}
_TEXT_CODES = {"z": "c_char", "Z": "c_wchar"}


class ForeignType:
    """One type of another library. `kind` is that of a codec, or "other".

    `parts` are a pointer's target or an array's element, or a function's result and parameters.
    They are found on demand, as are `members`, since a struct may point to itself.
    """

    kind: str
    size: int
    raw: Any

    def parts(self) -> Sequence[ForeignType]:
        raise NotImplementedError

    def members(self) -> list[tuple[int, ForeignType]] | None:
        """A struct's members with their offsets, or None if it is opaque."""
        raise NotImplementedError


class CtypesType(ForeignType):
    def __init__(self, raw: Any) -> None:
        ctypes = sys.modules["ctypes"]
        self.raw, self.kind, self.size = raw, "void" if raw is None else "other", 0
        families = {
            "pointer": ctypes._Pointer,
            "function": ctypes._CFuncPtr,
            "array": ctypes.Array,
            "struct": ctypes.Structure | ctypes.Union,
            "simple": ctypes._SimpleCData,
        }
        for kind, family in families.items():
            if isinstance(raw, type) and issubclass(raw, family):
                self.size = ctypes.sizeof(raw)
                self.kind = self._simple_kind() if kind == "simple" else kind

    def _simple_kind(self) -> str:
        code = self.raw._type_
        if code in "PzZ":
            return "pointer"
        if self.size > 1 and getattr(self.raw, "__ctype_be__", None) is self.raw:
            return "other"
        return "char" if code == "c" else number_kind(code, self.size) or "other"

    def parts(self) -> Sequence[ForeignType]:
        if self.kind == "function":
            return [
                CtypesType(each)
                for each in (self.raw._restype_, *getattr(self.raw, "_argtypes_", ()))
            ]
        target = getattr(self.raw, "_type_", None)
        if isinstance(target, str):
            target = getattr(sys.modules["ctypes"], _TEXT_CODES.get(target, ""), None)
        return [CtypesType(target)]

    def members(self) -> list[tuple[int, ForeignType]] | None:
        fields = [each for cls in self.raw.__mro__[::-1] for each in vars(cls).get("_fields_", ())]
        # A bitfield has a third item, and is taken for no type.
        return [
            (getattr(self.raw, name).offset, CtypesType(NotImplemented if bits else member))
            for name, member, *bits in fields
        ] or None


class CffiType(ForeignType):
    def __init__(self, ffi: Any, raw: Any) -> None:
        self._ffi, self.raw = ffi, raw
        self.kind = "struct" if raw.kind == "union" else raw.kind
        try:
            self.size = ffi.sizeof(raw)
        except (ffi.error, TypeError, ValueError):
            self.size = 0
        if self.kind in ("primitive", "enum"):
            self.kind = self._number_kind()

    def _number_kind(self) -> str:
        name, bits = str(self.raw.cname), 8 * self.size
        if "omplex" in name:
            return f"complex{bits}"
        if name in ("float", "double"):
            return f"float{bits}"
        if name in ("char", "long double", "_Bool"):
            return name.removeprefix("_").lower()
        return f"int{bits}" if int(self._ffi.cast(self.raw, -1)) < 0 else f"uint{bits}"

    def parts(self) -> Sequence[ForeignType]:
        raw = self.raw
        parts = (raw.result, *raw.args) if self.kind == "function" else (raw.item,)
        found: list[ForeignType] = [CffiType(self._ffi, each) for each in parts]
        if self.kind == "function" and raw.ellipsis:
            # No parameter of ours is one of these, so a variadic function never matches.
            found.append(CffiType(self._ffi, self._ffi.typeof("void")))
        return found

    def members(self) -> list[tuple[int, ForeignType]] | None:
        if self.raw.fields is None:
            return None
        void = self._ffi.typeof("void")
        return [
            (field.offset, CffiType(self._ffi, field.type if field.bitsize < 0 else void))
            for _, field in self.raw.fields
        ]


def target_of(value: Any) -> ForeignType | None:
    """The type of the memory that a ctypes or cffi object stands for, or None for any other."""
    if "ctypes" in sys.modules:
        if type(value).__name__ == "CArgObject":
            return CtypesType(type(value._obj))
        if (theirs := CtypesType(type(value))).kind != "other":
            return theirs.parts()[0] if theirs.kind == "pointer" else theirs
    if (cffi := sys.modules.get("_cffi_backend")) and isinstance(value, cffi._CDataBase):
        ffi = cffi.FFI()
        cdata = CffiType(ffi, ffi.typeof(value))
        return cdata.parts()[0] if cdata.kind == "pointer" else cdata
    return None


def holds(theirs: ForeignType, element: Codec) -> bool:
    """Whether memory of their type is one `element`, or an array of them of any rank."""
    while not Comparison().same(element, theirs):
        if theirs.kind != "array":
            return False
        (theirs,) = theirs.parts()
    return True


class Comparison:
    """Compares types by their shape, since two libraries' names for one type need not agree."""

    def __init__(self) -> None:
        self._assumed: set[tuple[Codec, object]] = set()

    def same(self, ours: Codec | None, theirs: ForeignType) -> bool:
        if ours is None:
            return theirs.kind == "void"
        ours = without_enum(ours)
        if ours.kind in ADDRESSES:
            return self._same_address(ours, theirs)
        if theirs.kind == "array" and ours.kind in ("array", "text", "bytes"):
            (element,) = theirs.parts()
            alike = self.same(ours.element, element) if ours.element else element.size == 1
            return alike and ours.size == theirs.size
        if theirs.kind == "struct" == ours.kind:
            return ours.size == theirs.size and self._same_members(ours, theirs)
        return ours.kind == theirs.kind or (
            theirs.kind == "char" and ours.kind in ("int8", "uint8")
        )

    def same_signature(self, ours: Codec, parts: Sequence[ForeignType]) -> bool:
        """`parts` are their result and parameters."""
        result, parameters, variadic = ours.parts()
        if variadic or len(parts) != 1 + len(parameters):
            return False
        return all(map(self.same, (result, *parameters), parts))

    def _same_address(self, ours: Codec, theirs: ForeignType) -> bool:
        if theirs.kind == "function":
            if ours.kind == "function":
                return self.same_signature(ours, theirs.parts())
            return ours.target().kind == "void"
        if theirs.kind != "pointer":
            return False
        (target,) = theirs.parts()
        if target.kind == "void" or ours.kind == "function":
            return target.kind == "void"
        element = ours.target()
        if element.kind == "void" or (element.kind in BYTES and target.size == 1):
            return True
        if target.kind == "struct" and (element.kind == "opaque" or target.members() is None):
            return element.kind in ("opaque", "struct")
        return self.same(element, target)

    def _same_members(self, ours: Codec, theirs: ForeignType) -> bool:
        if (ours, theirs.raw) in self._assumed:
            return True
        self._assumed.add((ours, theirs.raw))
        members = theirs.members() or []
        return len(members) == len(ours.fields) and all(
            field.offset == offset and self.same(field.codec, member)
            for field, (offset, member) in zip(ours.fields, members, strict=True)
        )


def ctypes_number(codec: Codec) -> Any:
    """The ctypes type of a number, or None if ctypes has none or this is no number."""
    import ctypes

    kind = without_enum(codec).kind
    return getattr(ctypes, f"c_{_CTYPES_NAMES.get(kind, kind)}", None)


def ctypes_type(codec: Codec | None) -> Any:
    """The type of a parameter or a result. A pointer to what ctypes has no type for is `void *`."""
    import ctypes

    if codec is None:
        return None
    if codec.kind == "string":
        return ctypes.c_char_p if codec.element.size == 1 else ctypes.c_wchar_p
    if codec.kind == "pointer":
        element = codec.target()
        if element.kind in ADDRESSES:
            return ctypes.POINTER(ctypes_type(element))
        target = ctypes.c_char if element.is_text_char else ctypes_number(element)
        return ctypes.POINTER(target) if target else ctypes.c_void_p
    number = ctypes.c_void_p if codec.kind == "function" else ctypes_number(codec)
    if number is None:
        raise TypeError(
            f"as_ctypes takes a function of pointers, integers and floats; got one with {codec} "
            "by value, which ctypes cannot be relied on to pass"
        )
    return number
