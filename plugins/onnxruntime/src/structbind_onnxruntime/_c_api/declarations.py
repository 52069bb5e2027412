"""The part of onnxruntime_c_api.h that kernel infos and custom operators need."""

from typing import Annotated

import structbind as sb
from structbind import Anonymous, CString, Function, Length, Pointer, VoidPtr, c_int, size_t
from structbind_onnxruntime._c_api import prototypes as c
from structbind_onnxruntime._c_api.prototypes import Status

# The members of ONNXTensorElementDataType that the plugin treats specially. To the runtime, an
# undefined input takes any type.
UNDEFINED, FLOAT32, FLOAT16, BFLOAT16 = 0, 1, 10, 16
# Every member that has a dtype.
SUPPORTED = (*range(1, 14), BFLOAT16)

Text = sb.Ref[sb.c_char]
Unused = sb.Array[VoidPtr]


class OrtCustomOp(sb.Struct):
    """The callbacks of one custom operator. It must outlive every session that uses it."""

    version: sb.uint32
    CreateKernel: VoidPtr
    GetName: VoidPtr
    GetExecutionProviderType: VoidPtr
    GetInputType: VoidPtr
    GetInputTypeCount: VoidPtr
    GetOutputType: VoidPtr
    GetOutputTypeCount: VoidPtr
    KernelCompute: VoidPtr
    KernelDestroy: VoidPtr
    GetInputCharacteristic: VoidPtr
    GetOutputCharacteristic: VoidPtr
    GetInputMemoryType: VoidPtr
    GetVariadicInputMinArity: VoidPtr
    GetVariadicInputHomogeneity: VoidPtr
    GetVariadicOutputMinArity: VoidPtr
    GetVariadicOutputHomogeneity: VoidPtr
    CreateKernelV2: VoidPtr
    KernelComputeV2: VoidPtr
    InferOutputShapeFn: VoidPtr
    GetStartVersion: VoidPtr
    GetEndVersion: VoidPtr
    GetMayInplace: VoidPtr
    ReleaseMayInplace: VoidPtr
    GetAliasMap: VoidPtr
    ReleaseAliasMap: VoidPtr


class OrtApi(sb.Struct):
    """The runtime's table of functions, as far as API 25. The runtime owns it.

    A gap is named after the number of its first slot. Only the extension calls a `VoidPtr`.
    """

    CreateStatus: VoidPtr
    _1: Annotated[Unused, Length(1), Anonymous()]
    GetErrorMessage: Function[[Pointer[c.OrtStatus]], CString]
    _3: Annotated[Unused, Length(23), Anonymous()]
    CreateCustomOpDomain: c.CreateDomain
    CustomOpDomain_Add: Function[[c.DomainPointer, Pointer[OrtCustomOp]], Status]
    AddCustomOpDomain: Function[[c.Options, c.DomainPointer], Status]
    _29: Annotated[Unused, Length(22), Anonymous()]
    GetTensorMutableData: VoidPtr
    _52: Annotated[Unused, Length(1), Anonymous()]
    GetStringTensorDataLength: VoidPtr
    GetStringTensorContent: VoidPtr
    CastTypeInfoToTensorInfo: c.CastTypeInfo
    _56: Annotated[Unused, Length(1), Anonymous()]
    CreateTensorTypeAndShapeInfo: c.CreateShapeInfo
    SetTensorElementType: Function[[c.ShapeInfo, c_int], Status]
    SetDimensions: c.Sizes
    GetTensorElementType: c.GetElementType
    GetDimensionsCount: c.GetRank
    GetDimensions: c.Sizes
    GetSymbolicDimensions: c.Symbols
    _64: Annotated[Unused, Length(1), Anonymous()]
    GetTensorTypeAndShape: c.GetShapeInfo
    _66: Annotated[Unused, Length(10), Anonymous()]
    AllocatorFree: Function[[c.Allocator, VoidPtr], Status]
    _77: Annotated[Unused, Length(1), Anonymous()]
    GetAllocatorWithDefaultOptions: c.GetAllocator
    _79: Annotated[Unused, Length(6), Anonymous()]
    KernelInfoGetAttribute_float: c.GetFloat
    KernelInfoGetAttribute_int64: c.GetInt
    KernelInfoGetAttribute_string: c.GetString
    _88: Annotated[Unused, Length(2), Anonymous()]
    KernelContext_GetInput: VoidPtr
    KernelContext_GetOutput: VoidPtr
    _92: Annotated[Unused, Length(1), Anonymous()]
    ReleaseStatus: Function[[Pointer[c.OrtStatus]], None]
    _94: Annotated[Unused, Length(2), Anonymous()]
    ReleaseValue: Function[[c.Value], None]
    _97: Annotated[Unused, Length(1), Anonymous()]
    ReleaseTypeInfo: Function[[c.TypeInfo], None]
    ReleaseTensorTypeAndShapeInfo: Function[[c.ShapeInfo], None]
    _100: Annotated[Unused, Length(62), Anonymous()]
    KernelInfoGetAttributeArray_float: c.GetFloats
    KernelInfoGetAttributeArray_int64: c.GetInts
    _164: Annotated[Unused, Length(53), Anonymous()]
    CopyKernelInfo: c.CopyInfo
    ReleaseKernelInfo: Function[[c.Info], None]
    _219: Annotated[Unused, Length(11), Anonymous()]
    KernelInfo_GetInputCount: c.GetCount
    KernelInfo_GetOutputCount: c.GetCount
    KernelInfo_GetInputName: c.GetName
    KernelInfo_GetOutputName: c.GetName
    KernelInfo_GetInputTypeInfo: c.GetTypeInfo
    KernelInfo_GetOutputTypeInfo: c.GetTypeInfo
    KernelInfoGetAttribute_tensor: c.GetTensor
    _237: Annotated[Unused, Length(7), Anonymous()]
    KernelInfo_GetNodeName: c.GetText
    KernelInfo_GetLogger: c.GetLogger
    _246: Annotated[Unused, Length(1), Anonymous()]
    Logger_LogMessage: Function[[c.Logger, c_int, Text, Text, c_int, Text], Status]
    Logger_GetLoggingSeverityLevel: c.GetSeverity
    KernelInfoGetConstantInput_tensor: c.GetConstant
    _250: Annotated[Unused, Length(2), Anonymous()]
    GetResizedStringTensorElementBuffer: VoidPtr
    _253: Annotated[Unused, Length(14), Anonymous()]
    ShapeInferContext_GetInputCount: c.InferCount
    ShapeInferContext_GetInputTypeShape: c.InferInput
    ShapeInferContext_GetAttribute: c.InferAttribute
    ShapeInferContext_SetOutputTypeShape: Function[[c.InferContext, size_t, c.ShapeInfo], Status]
    SetSymbolicDimensions: c.Symbols
    ReadOpAttr: Function[[c.Attribute, c_int, sb.Mut[sb.uint8], size_t, c.Size], Status]
    _273: Annotated[Unused, Length(25), Anonymous()]
    GetKeyValuePairs: c.GetPairs
    _299: Annotated[Unused, Length(1), Anonymous()]
    ReleaseKeyValuePairs: Function[[c.Pairs], None]
    _301: Annotated[Unused, Length(17), Anonymous()]
    GetTensorSizeInBytes: VoidPtr
    _319: Annotated[Unused, Length(43), Anonymous()]
    OpAttr_GetTensorAttributeAsOrtValue: c.GetAttributeTensor
    OpAttr_GetType: c.GetAttributeType
    _364: Annotated[Unused, Length(26), Anonymous()]
    TensorTypeAndShape_HasShape: Function[[c.ShapeInfo], sb.c_bool]
    KernelInfo_GetConfigEntries: c.GetConfig
    KernelInfo_GetOperatorDomain: c.GetText
    KernelInfo_GetOperatorType: c.GetText
    KernelInfo_GetOperatorSinceVersion: c.GetVersion
    _395: Annotated[Unused, Length(19), Anonymous()]
    GetTensorElementTypeAndShapeDataReference: VoidPtr
    _415: Annotated[Unused, Length(2), Anonymous()]
    KernelInfoGetAttributeArray_string: c.GetStrings


class OrtApiBase(sb.Struct):
    """What a library of custom operators is handed first. The runtime owns it."""

    GetApi: Function[[sb.uint32], Pointer[OrtApi]]
    GetVersionString: Function[[], CString]
