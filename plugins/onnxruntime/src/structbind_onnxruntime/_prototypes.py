"""The types of the function pointers in `OrtApiBase` and `OrtApi`."""

import structbind as sb
from structbind import CString, Function, Pointer, VoidPtr, c_int, size_t
from structbind_onnxruntime._declarations import Info, OrtApi, OrtCustomOp


class OrtKernelContext(sb.Opaque): ...


class OrtStatus(sb.Opaque): ...


class OrtValue(sb.Opaque): ...


class OrtTypeInfo(sb.Opaque): ...


class OrtTensorTypeAndShapeInfo(sb.Opaque): ...


class OrtLogger(sb.Opaque): ...


class OrtKeyValuePairs(sb.Opaque): ...


class OrtSessionOptions(sb.Opaque): ...


class OrtCustomOpDomain(sb.Opaque): ...


class OrtShapeInferContext(sb.Opaque): ...


class OrtOpAttr(sb.Opaque): ...


Context = Pointer[OrtKernelContext]
InferContext = Pointer[OrtShapeInferContext]
Attribute = Pointer[OrtOpAttr]
Status = Pointer[OrtStatus]
Value = Pointer[OrtValue]
TypeInfo = Pointer[OrtTypeInfo]
ShapeInfo = Pointer[OrtTensorTypeAndShapeInfo]
Logger = Pointer[OrtLogger]
Pairs = Pointer[OrtKeyValuePairs]
Options = Pointer[OrtSessionOptions]
DomainPointer = Pointer[OrtCustomOpDomain]
Op = Pointer[OrtCustomOp]
Allocator = VoidPtr
Bytes = Pointer[sb.uint8]
Strings = Pointer[CString]
Ints = Pointer[c_int]
Sizes = Pointer[size_t]
Floats = Pointer[sb.float32]
Int64s = Pointer[sb.int64]

# OrtApiBase
GetApi = Function[[sb.uint32], Pointer[OrtApi]]
GetVersionString = Function[[], CString]

# OrtApi
GetErrorMessage = Function[[Status], CString]
CreateCustomOpDomain = Function[[CString, Pointer[DomainPointer]], Status]
CustomOpDomain_Add = Function[[DomainPointer, Op], Status]
AddCustomOpDomain = Function[[Options, DomainPointer], Status]
GetTensorMutableData = Function[[Value, Pointer[Bytes]], Status]
GetStringTensorDataLength = Function[[Value, Sizes], Status]
GetStringTensorContent = Function[[Value, Bytes, size_t, Sizes, size_t], Status]
CastTypeInfoToTensorInfo = Function[[TypeInfo, Pointer[ShapeInfo]], Status]
CreateTensorTypeAndShapeInfo = Function[[Pointer[ShapeInfo]], Status]
SetTensorElementType = Function[[ShapeInfo, c_int], Status]
SetDimensions = Function[[ShapeInfo, Int64s, size_t], Status]
GetTensorElementType = Function[[ShapeInfo, Ints], Status]
GetDimensionsCount = Function[[ShapeInfo, Sizes], Status]
GetDimensions = Function[[ShapeInfo, Int64s, size_t], Status]
GetSymbolicDimensions = Function[[ShapeInfo, Strings, size_t], Status]
GetTensorTypeAndShape = Function[[Value, Pointer[ShapeInfo]], Status]
AllocatorFree = Function[[Allocator, VoidPtr], Status]
GetAllocatorWithDefaultOptions = Function[[Pointer[Allocator]], Status]
KernelInfoGetAttribute_float = Function[[Info, CString, Floats], Status]
KernelInfoGetAttribute_int64 = Function[[Info, CString, Int64s], Status]
KernelInfoGetAttribute_string = Function[[Info, CString, Bytes, Sizes], Status]
KernelContext_GetInput = Function[[Context, size_t, Pointer[Value]], Status]
KernelContext_GetOutput = Function[[Context, size_t, Int64s, size_t, Pointer[Value]], Status]
ReleaseStatus = Function[[Status], None]
ReleaseValue = Function[[Value], None]
ReleaseTypeInfo = Function[[TypeInfo], None]
ReleaseTensorTypeAndShapeInfo = Function[[ShapeInfo], None]
KernelInfoGetAttributeArray_float = Function[[Info, CString, Floats, Sizes], Status]
KernelInfoGetAttributeArray_int64 = Function[[Info, CString, Int64s, Sizes], Status]
CopyKernelInfo = Function[[Info, Pointer[Info]], Status]
ReleaseKernelInfo = Function[[Info], None]
KernelInfo_GetInputCount = Function[[Info, Sizes], Status]
KernelInfo_GetOutputCount = Function[[Info, Sizes], Status]
KernelInfo_GetInputName = Function[[Info, size_t, Bytes, Sizes], Status]
KernelInfo_GetOutputName = Function[[Info, size_t, Bytes, Sizes], Status]
KernelInfo_GetInputTypeInfo = Function[[Info, size_t, Pointer[TypeInfo]], Status]
KernelInfo_GetOutputTypeInfo = Function[[Info, size_t, Pointer[TypeInfo]], Status]
KernelInfoGetAttribute_tensor = Function[[Info, CString, Allocator, Pointer[Value]], Status]
KernelInfo_GetNodeName = Function[[Info, Bytes, Sizes], Status]
KernelInfo_GetLogger = Function[[Info, Pointer[Logger]], Status]
Logger_LogMessage = Function[[Logger, c_int, CString, VoidPtr, c_int, CString], Status]
Logger_GetLoggingSeverityLevel = Function[[Logger, Ints], Status]
KernelInfoGetConstantInput_tensor = Function[[Info, size_t, Ints, Pointer[Value]], Status]
GetResizedStringTensorElementBuffer = Function[[Value, size_t, size_t, Pointer[Bytes]], Status]
ShapeInferContext_GetInputCount = Function[[InferContext, Sizes], Status]
ShapeInferContext_GetInputTypeShape = Function[[InferContext, size_t, Pointer[ShapeInfo]], Status]
ShapeInferContext_GetAttribute = Function[[InferContext, CString, Pointer[Attribute]], Status]
ShapeInferContext_SetOutputTypeShape = Function[[InferContext, size_t, ShapeInfo], Status]
SetSymbolicDimensions = Function[[ShapeInfo, Strings, size_t], Status]
ReadOpAttr = Function[[Attribute, c_int, VoidPtr, size_t, Sizes], Status]
GetKeyValuePairs = Function[[Pairs, Pointer[Strings], Pointer[Strings], Sizes], None]
ReleaseKeyValuePairs = Function[[Pairs], None]
GetTensorSizeInBytes = Function[[Value, Sizes], Status]
OpAttr_GetTensorAttributeAsOrtValue = Function[[Attribute, Pointer[Value]], Status]
OpAttr_GetType = Function[[Attribute, Ints], Status]
TensorTypeAndShape_HasShape = Function[[ShapeInfo], sb.c_bool]
KernelInfo_GetConfigEntries = Function[[Info, Pointer[Pairs]], Status]
KernelInfo_GetOperatorDomain = Function[[Info, Bytes, Sizes], Status]
KernelInfo_GetOperatorType = Function[[Info, Bytes, Sizes], Status]
KernelInfo_GetOperatorSinceVersion = Function[[Info, Ints], Status]
GetTensorElementTypeAndShapeDataReference = Function[[Value, Ints, Pointer[Int64s], Sizes], Status]
KernelInfoGetAttributeArray_string = Function[
    [Info, CString, Allocator, Pointer[Strings], Sizes], Status
]

# The functions that arrived after onnxruntime 1.23, with their minor version.
SINCE = {
    "TensorTypeAndShape_HasShape": 24,
    "KernelInfo_GetConfigEntries": 24,
    "KernelInfo_GetOperatorDomain": 24,
    "KernelInfo_GetOperatorType": 24,
    "KernelInfo_GetOperatorSinceVersion": 24,
    "GetTensorElementTypeAndShapeDataReference": 24,
    "KernelInfoGetAttributeArray_string": 25,
}
