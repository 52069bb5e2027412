"""The part of onnxruntime_c_api.h that kernel infos and custom operators need."""

from typing import Annotated

import structbind as sb
from structbind import Anonymous, CString, Function, Length, Pointer, VoidPtr, c_int, size_t


class OrtKernelInfo(sb.Opaque):
    """The runtime's description of one node. Only its functions can read it."""


class OrtKernelContext(sb.Opaque): ...


class OrtStatus(sb.Opaque): ...


class OrtValue(sb.Opaque): ...


class OrtTypeInfo(sb.Opaque): ...


class OrtTensorTypeAndShapeInfo(sb.Opaque): ...


class OrtLogger(sb.Opaque): ...


class OrtKeyValuePairs(sb.Opaque): ...


class OrtSessionOptions(sb.Opaque): ...


class OrtCustomOpDomain(sb.Opaque): ...


Info = Pointer[OrtKernelInfo]
Context = Pointer[OrtKernelContext]
Status = Pointer[OrtStatus]
Value = Pointer[OrtValue]
TypeInfo = Pointer[OrtTypeInfo]
ShapeInfo = Pointer[OrtTensorTypeAndShapeInfo]
Logger = Pointer[OrtLogger]
Pairs = Pointer[OrtKeyValuePairs]
Options = Pointer[OrtSessionOptions]
Domain = Pointer[OrtCustomOpDomain]
Op = Pointer["OrtCustomOp"]
Allocator = VoidPtr
Bytes = Pointer[sb.uint8]
Strings = Pointer[CString]
Ints = Pointer[c_int]
Sizes = Pointer[size_t]
Floats = Pointer[sb.float32]
Int64s = Pointer[sb.int64]
Unused = sb.Array[VoidPtr]


class OrtCustomOp(sb.Struct):
    """The callbacks of one custom operator. It must outlive every session that uses it."""

    version: sb.uint32
    CreateKernel: VoidPtr = sb.ZERO
    GetName: Function[[Op], CString]
    GetExecutionProviderType: Function[[Op], CString]
    GetInputType: Function[[Op, size_t], c_int]
    GetInputTypeCount: Function[[Op], size_t]
    GetOutputType: Function[[Op, size_t], c_int]
    GetOutputTypeCount: Function[[Op], size_t]
    KernelCompute: VoidPtr = sb.ZERO
    KernelDestroy: Function[[VoidPtr], None]
    GetInputCharacteristic: Function[[Op, size_t], c_int]
    GetOutputCharacteristic: Function[[Op, size_t], c_int]
    GetInputMemoryType: Function[[Op, size_t], c_int]
    GetVariadicInputMinArity: Function[[Op], c_int]
    GetVariadicInputHomogeneity: Function[[Op], c_int]
    GetVariadicOutputMinArity: Function[[Op], c_int]
    GetVariadicOutputHomogeneity: Function[[Op], c_int]
    CreateKernelV2: VoidPtr = sb.ZERO
    KernelComputeV2: VoidPtr = sb.ZERO
    InferOutputShapeFn: VoidPtr = sb.ZERO
    GetStartVersion: VoidPtr = sb.ZERO
    GetEndVersion: VoidPtr = sb.ZERO
    GetMayInplace: VoidPtr = sb.ZERO
    ReleaseMayInplace: VoidPtr = sb.ZERO
    GetAliasMap: VoidPtr = sb.ZERO
    ReleaseAliasMap: VoidPtr = sb.ZERO


class OrtApi(sb.Struct):
    """The runtime's table of functions, as far as API 25. The runtime owns it.

    A gap is named after the number of its first slot.
    """

    CreateStatus: VoidPtr
    _1: Annotated[Unused, Length(1), Anonymous()]
    GetErrorMessage: Function[[Status], CString]
    _3: Annotated[Unused, Length(23), Anonymous()]
    CreateCustomOpDomain: Function[[CString, Pointer[Domain]], Status]
    CustomOpDomain_Add: Function[[Domain, Op], Status]
    AddCustomOpDomain: Function[[Options, Domain], Status]
    _29: Annotated[Unused, Length(22), Anonymous()]
    GetTensorMutableData: Function[[Value, Pointer[Bytes]], Status]
    _52: Annotated[Unused, Length(1), Anonymous()]
    GetStringTensorDataLength: Function[[Value, Sizes], Status]
    GetStringTensorContent: Function[[Value, Bytes, size_t, Sizes, size_t], Status]
    CastTypeInfoToTensorInfo: Function[[TypeInfo, Pointer[ShapeInfo]], Status]
    _56: Annotated[Unused, Length(4), Anonymous()]
    GetTensorElementType: Function[[ShapeInfo, Ints], Status]
    GetDimensionsCount: Function[[ShapeInfo, Sizes], Status]
    GetDimensions: Function[[ShapeInfo, Int64s, size_t], Status]
    GetSymbolicDimensions: Function[[ShapeInfo, Strings, size_t], Status]
    _64: Annotated[Unused, Length(1), Anonymous()]
    GetTensorTypeAndShape: Function[[Value, Pointer[ShapeInfo]], Status]
    _66: Annotated[Unused, Length(10), Anonymous()]
    AllocatorFree: Function[[Allocator, VoidPtr], Status]
    _77: Annotated[Unused, Length(1), Anonymous()]
    GetAllocatorWithDefaultOptions: Function[[Pointer[Allocator]], Status]
    _79: Annotated[Unused, Length(6), Anonymous()]
    KernelInfoGetAttribute_float: Function[[Info, CString, Floats], Status]
    KernelInfoGetAttribute_int64: Function[[Info, CString, Int64s], Status]
    KernelInfoGetAttribute_string: Function[[Info, CString, Bytes, Sizes], Status]
    _88: Annotated[Unused, Length(2), Anonymous()]
    KernelContext_GetInput: Function[[Context, size_t, Pointer[Value]], Status]
    KernelContext_GetOutput: Function[[Context, size_t, Int64s, size_t, Pointer[Value]], Status]
    _92: Annotated[Unused, Length(1), Anonymous()]
    ReleaseStatus: Function[[Status], None]
    _94: Annotated[Unused, Length(2), Anonymous()]
    ReleaseValue: Function[[Value], None]
    _97: Annotated[Unused, Length(1), Anonymous()]
    ReleaseTypeInfo: Function[[TypeInfo], None]
    ReleaseTensorTypeAndShapeInfo: Function[[ShapeInfo], None]
    _100: Annotated[Unused, Length(62), Anonymous()]
    KernelInfoGetAttributeArray_float: Function[[Info, CString, Floats, Sizes], Status]
    KernelInfoGetAttributeArray_int64: Function[[Info, CString, Int64s, Sizes], Status]
    _164: Annotated[Unused, Length(53), Anonymous()]
    CopyKernelInfo: Function[[Info, Pointer[Info]], Status]
    ReleaseKernelInfo: Function[[Info], None]
    _219: Annotated[Unused, Length(11), Anonymous()]
    KernelInfo_GetInputCount: Function[[Info, Sizes], Status]
    KernelInfo_GetOutputCount: Function[[Info, Sizes], Status]
    KernelInfo_GetInputName: Function[[Info, size_t, Bytes, Sizes], Status]
    KernelInfo_GetOutputName: Function[[Info, size_t, Bytes, Sizes], Status]
    KernelInfo_GetInputTypeInfo: Function[[Info, size_t, Pointer[TypeInfo]], Status]
    KernelInfo_GetOutputTypeInfo: Function[[Info, size_t, Pointer[TypeInfo]], Status]
    KernelInfoGetAttribute_tensor: Function[[Info, CString, Allocator, Pointer[Value]], Status]
    _237: Annotated[Unused, Length(7), Anonymous()]
    KernelInfo_GetNodeName: Function[[Info, Bytes, Sizes], Status]
    KernelInfo_GetLogger: Function[[Info, Pointer[Logger]], Status]
    _246: Annotated[Unused, Length(1), Anonymous()]
    Logger_LogMessage: Function[[Logger, c_int, CString, CString, c_int, CString], Status]
    Logger_GetLoggingSeverityLevel: Function[[Logger, Ints], Status]
    KernelInfoGetConstantInput_tensor: Function[[Info, size_t, Ints, Pointer[Value]], Status]
    _250: Annotated[Unused, Length(2), Anonymous()]
    GetResizedStringTensorElementBuffer: Function[[Value, size_t, size_t, Pointer[Bytes]], Status]
    _253: Annotated[Unused, Length(45), Anonymous()]
    GetKeyValuePairs: Function[[Pairs, Pointer[Strings], Pointer[Strings], Sizes], None]
    _299: Annotated[Unused, Length(1), Anonymous()]
    ReleaseKeyValuePairs: Function[[Pairs], None]
    _301: Annotated[Unused, Length(17), Anonymous()]
    GetTensorSizeInBytes: Function[[Value, Sizes], Status]
    _319: Annotated[Unused, Length(71), Anonymous()]
    TensorTypeAndShape_HasShape: Function[[ShapeInfo], sb.c_bool]
    KernelInfo_GetConfigEntries: Function[[Info, Pointer[Pairs]], Status]
    KernelInfo_GetOperatorDomain: Function[[Info, Bytes, Sizes], Status]
    KernelInfo_GetOperatorType: Function[[Info, Bytes, Sizes], Status]
    KernelInfo_GetOperatorSinceVersion: Function[[Info, Ints], Status]
    _395: Annotated[Unused, Length(22), Anonymous()]
    KernelInfoGetAttributeArray_string: Function[
        [Info, CString, Allocator, Pointer[Strings], Sizes], Status
    ]


class OrtApiBase(sb.Struct):
    """What a library of custom operators is handed first. The runtime owns it."""

    GetApi: Function[[sb.uint32], Pointer[OrtApi]]
    GetVersionString: Function[[], CString]


# The functions that arrived after onnxruntime 1.23, with their minor version.
SINCE = {
    "TensorTypeAndShape_HasShape": 24,
    "KernelInfo_GetConfigEntries": 24,
    "KernelInfo_GetOperatorDomain": 24,
    "KernelInfo_GetOperatorType": 24,
    "KernelInfo_GetOperatorSinceVersion": 24,
    "KernelInfoGetAttributeArray_string": 25,
}
