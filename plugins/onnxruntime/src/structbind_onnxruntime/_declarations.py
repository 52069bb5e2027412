"""The part of onnxruntime_c_api.h that kernel infos and custom operators need.

The functions' types are in _prototypes.py.
"""

from typing import Annotated

import structbind as sb
from structbind import Anonymous, Length, Pointer, VoidPtr


class OrtKernelInfo(sb.Opaque):
    """The runtime's description of one node. A `BaseKernelInfo` or the runtime owns it."""


Info = Pointer[OrtKernelInfo]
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

    A gap is named after the number of its first slot.
    """

    CreateStatus: VoidPtr
    _1: Annotated[Unused, Length(1), Anonymous()]
    GetErrorMessage: VoidPtr
    _3: Annotated[Unused, Length(23), Anonymous()]
    CreateCustomOpDomain: VoidPtr
    CustomOpDomain_Add: VoidPtr
    AddCustomOpDomain: VoidPtr
    _29: Annotated[Unused, Length(22), Anonymous()]
    GetTensorMutableData: VoidPtr
    _52: Annotated[Unused, Length(1), Anonymous()]
    GetStringTensorDataLength: VoidPtr
    GetStringTensorContent: VoidPtr
    CastTypeInfoToTensorInfo: VoidPtr
    _56: Annotated[Unused, Length(1), Anonymous()]
    CreateTensorTypeAndShapeInfo: VoidPtr
    SetTensorElementType: VoidPtr
    SetDimensions: VoidPtr
    GetTensorElementType: VoidPtr
    GetDimensionsCount: VoidPtr
    GetDimensions: VoidPtr
    GetSymbolicDimensions: VoidPtr
    _64: Annotated[Unused, Length(1), Anonymous()]
    GetTensorTypeAndShape: VoidPtr
    _66: Annotated[Unused, Length(10), Anonymous()]
    AllocatorFree: VoidPtr
    _77: Annotated[Unused, Length(1), Anonymous()]
    GetAllocatorWithDefaultOptions: VoidPtr
    _79: Annotated[Unused, Length(6), Anonymous()]
    KernelInfoGetAttribute_float: VoidPtr
    KernelInfoGetAttribute_int64: VoidPtr
    KernelInfoGetAttribute_string: VoidPtr
    _88: Annotated[Unused, Length(2), Anonymous()]
    KernelContext_GetInput: VoidPtr
    KernelContext_GetOutput: VoidPtr
    _92: Annotated[Unused, Length(1), Anonymous()]
    ReleaseStatus: VoidPtr
    _94: Annotated[Unused, Length(2), Anonymous()]
    ReleaseValue: VoidPtr
    _97: Annotated[Unused, Length(1), Anonymous()]
    ReleaseTypeInfo: VoidPtr
    ReleaseTensorTypeAndShapeInfo: VoidPtr
    _100: Annotated[Unused, Length(62), Anonymous()]
    KernelInfoGetAttributeArray_float: VoidPtr
    KernelInfoGetAttributeArray_int64: VoidPtr
    _164: Annotated[Unused, Length(53), Anonymous()]
    CopyKernelInfo: VoidPtr
    ReleaseKernelInfo: VoidPtr
    _219: Annotated[Unused, Length(11), Anonymous()]
    KernelInfo_GetInputCount: VoidPtr
    KernelInfo_GetOutputCount: VoidPtr
    KernelInfo_GetInputName: VoidPtr
    KernelInfo_GetOutputName: VoidPtr
    KernelInfo_GetInputTypeInfo: VoidPtr
    KernelInfo_GetOutputTypeInfo: VoidPtr
    KernelInfoGetAttribute_tensor: VoidPtr
    _237: Annotated[Unused, Length(7), Anonymous()]
    KernelInfo_GetNodeName: VoidPtr
    KernelInfo_GetLogger: VoidPtr
    _246: Annotated[Unused, Length(1), Anonymous()]
    Logger_LogMessage: VoidPtr
    Logger_GetLoggingSeverityLevel: VoidPtr
    KernelInfoGetConstantInput_tensor: VoidPtr
    _250: Annotated[Unused, Length(2), Anonymous()]
    GetResizedStringTensorElementBuffer: VoidPtr
    _253: Annotated[Unused, Length(14), Anonymous()]
    ShapeInferContext_GetInputCount: VoidPtr
    ShapeInferContext_GetInputTypeShape: VoidPtr
    ShapeInferContext_GetAttribute: VoidPtr
    ShapeInferContext_SetOutputTypeShape: VoidPtr
    SetSymbolicDimensions: VoidPtr
    ReadOpAttr: VoidPtr
    _273: Annotated[Unused, Length(25), Anonymous()]
    GetKeyValuePairs: VoidPtr
    _299: Annotated[Unused, Length(1), Anonymous()]
    ReleaseKeyValuePairs: VoidPtr
    _301: Annotated[Unused, Length(17), Anonymous()]
    GetTensorSizeInBytes: VoidPtr
    _319: Annotated[Unused, Length(43), Anonymous()]
    OpAttr_GetTensorAttributeAsOrtValue: VoidPtr
    OpAttr_GetType: VoidPtr
    _364: Annotated[Unused, Length(26), Anonymous()]
    TensorTypeAndShape_HasShape: VoidPtr
    KernelInfo_GetConfigEntries: VoidPtr
    KernelInfo_GetOperatorDomain: VoidPtr
    KernelInfo_GetOperatorType: VoidPtr
    KernelInfo_GetOperatorSinceVersion: VoidPtr
    _395: Annotated[Unused, Length(19), Anonymous()]
    GetTensorElementTypeAndShapeDataReference: VoidPtr
    _415: Annotated[Unused, Length(2), Anonymous()]
    KernelInfoGetAttributeArray_string: VoidPtr


class OrtApiBase(sb.Struct):
    """What a library of custom operators is handed first. The runtime owns it."""

    GetApi: VoidPtr
    GetVersionString: VoidPtr
