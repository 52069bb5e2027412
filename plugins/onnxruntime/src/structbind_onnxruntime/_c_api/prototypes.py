# mypy: disable-error-code="empty-body"
"""The runtime's handles, and the prototypes of the members of `OrtApi` that have outputs.

A quoted name in a contract is another member of that table.
"""

from typing import Annotated

import structbind as sb
from structbind import Borrowed, CString, Function, Length, Mut, Owned, Pointer, c_int, size_t
from structbind_onnxruntime._errors import OrtError


class OrtKernelInfo(sb.Opaque):
    """The runtime's description of one node. A `BaseKernelInfo` or the runtime owns it."""


class OrtAllocator(sb.Opaque): ...


class OrtCustomOpDomain(sb.Opaque): ...


class OrtKeyValuePairs(sb.Opaque): ...


class OrtLogger(sb.Opaque): ...


class OrtOpAttr(sb.Opaque): ...


class OrtSessionOptions(sb.Opaque): ...


class OrtShapeInferContext(sb.Opaque): ...


class OrtStatus(sb.Opaque): ...


class OrtTensorTypeAndShapeInfo(sb.Opaque): ...


class OrtTypeInfo(sb.Opaque): ...


class OrtValue(sb.Opaque): ...


Allocator = Pointer[OrtAllocator]
Attribute = Pointer[OrtOpAttr]
DomainPointer = Pointer[OrtCustomOpDomain]
InferContext = Pointer[OrtShapeInferContext]
Info = Pointer[OrtKernelInfo]
Logger = Pointer[OrtLogger]
Options = Pointer[OrtSessionOptions]
Pairs = Pointer[OrtKeyValuePairs]
ShapeInfo = Pointer[OrtTensorTypeAndShapeInfo]
TypeInfo = Pointer[OrtTypeInfo]
Value = Pointer[OrtValue]

_FAILS = sb.Fails("!= 0", message="GetErrorMessage", raises=OrtError)
Status = Annotated[Pointer[OrtStatus], Owned("ReleaseStatus"), _FAILS]
NewInfo = Mut[Annotated[Info, Owned("ReleaseKernelInfo")]]
NewPairs = Mut[Annotated[Pairs, Owned("ReleaseKeyValuePairs")]]
NewShapeInfo = Mut[Annotated[ShapeInfo, Owned("ReleaseTensorTypeAndShapeInfo")]]
NewTypeInfo = Mut[Annotated[TypeInfo, Owned("ReleaseTypeInfo")]]
NewValue = Mut[Annotated[Value, Owned("ReleaseValue")]]

Size = Mut[size_t]
Chars = Annotated[Mut[sb.c_char], Length("size")]
Floats = Annotated[Mut[sb.float32], Length("size")]
Int64s = Annotated[Mut[sb.int64], Length("size")]
Strings = Annotated[Mut[CString], Length("size")]
StringArray = Mut[Annotated[Pointer[CString], Length("size")]]


class CreateDomain(Function):
    def __call__(self, name: CString, out: Mut[DomainPointer]) -> Status: ...


class GetAllocator(Function):
    def __call__(self, out: Mut[Allocator]) -> Status: ...


class CopyInfo(Function):
    def __call__(self, info: Info, out: NewInfo) -> Status: ...


class GetCount(Function):
    def __call__(self, info: Info, out: Size) -> Status: ...


class GetName(Function):
    def __call__(self, info: Info, index: size_t, out: Chars, size: Size) -> Status: ...


class GetTypeInfo(Function):
    def __call__(self, info: Info, index: size_t, out: NewTypeInfo) -> Status: ...


class GetText(Function):
    def __call__(self, info: Info, out: Chars, size: Size) -> Status: ...


class GetVersion(Function):
    def __call__(self, info: Info, out: Mut[c_int]) -> Status: ...


class GetConstant(Function):
    def __call__(self, info: Info, index: size_t, found: Mut[c_int], out: Mut[Value]) -> Status: ...


class GetConfig(Function):
    def __call__(self, info: Info, out: NewPairs) -> Status: ...


class GetPairs(Function):
    def __call__(
        self, pairs: Pairs, keys: StringArray, values: StringArray, size: Size
    ) -> None: ...


class GetLogger(Function):
    def __call__(self, info: Info, out: Mut[Logger]) -> Status: ...


class GetSeverity(Function):
    def __call__(self, logger: Logger, out: Mut[c_int]) -> Status: ...


class GetFloat(Function):
    def __call__(self, info: Info, name: CString, out: Mut[sb.float32]) -> Status: ...


class GetInt(Function):
    def __call__(self, info: Info, name: CString, out: Mut[sb.int64]) -> Status: ...


class GetString(Function):
    def __call__(self, info: Info, name: CString, out: Chars, size: Size) -> Status: ...


class GetFloats(Function):
    def __call__(self, info: Info, name: CString, out: Floats, size: Size) -> Status: ...


class GetInts(Function):
    def __call__(self, info: Info, name: CString, out: Int64s, size: Size) -> Status: ...


class GetStrings(Function):
    def __call__(
        self, info: Info, name: CString, allocator: Allocator, out: StringArray, size: Size
    ) -> Status: ...


class GetTensor(Function):
    def __call__(
        self, info: Info, name: CString, allocator: Allocator, out: NewValue
    ) -> Status: ...


class CreateShapeInfo(Function):
    def __call__(self, out: NewShapeInfo) -> Status: ...


class GetShapeInfo(Function):
    def __call__(self, value: Value, out: NewShapeInfo) -> Status: ...


class CastTypeInfo(Function):
    def __call__(
        self, type: TypeInfo, out: Mut[Annotated[ShapeInfo, Borrowed("type")]]
    ) -> Status: ...


class GetElementType(Function):
    def __call__(self, tensor: ShapeInfo, out: Mut[c_int]) -> Status: ...


class GetRank(Function):
    def __call__(self, tensor: ShapeInfo, out: Size) -> Status: ...


class Sizes(Function):
    def __call__(self, tensor: ShapeInfo, sizes: Int64s, size: size_t) -> Status: ...


class Symbols(Function):
    def __call__(self, tensor: ShapeInfo, symbols: Strings, size: size_t) -> Status: ...


class InferCount(Function):
    def __call__(self, context: InferContext, out: Size) -> Status: ...


class InferInput(Function):
    def __call__(self, context: InferContext, index: size_t, out: Mut[ShapeInfo]) -> Status: ...


class InferAttribute(Function):
    def __call__(self, context: InferContext, name: CString, out: Mut[Attribute]) -> Status: ...


class GetAttributeType(Function):
    def __call__(self, attribute: Attribute, out: Mut[c_int]) -> Status: ...


class GetAttributeTensor(Function):
    def __call__(self, attribute: Attribute, out: NewValue) -> Status: ...
