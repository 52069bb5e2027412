"""What core Vulkan reports about a physical device. AMD's structs are chained to these."""

import enum
from typing import Annotated

import structbind as sb
from structbind_vulkan_amd._basics import SType, VkBool32, VkDeviceSize, VkFlags
from structbind_vulkan_amd._basics import VkStructureType as Type


class VkPhysicalDeviceType(enum.IntEnum):
    VK_PHYSICAL_DEVICE_TYPE_OTHER = 0
    VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU = 1
    VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU = 2
    VK_PHYSICAL_DEVICE_TYPE_VIRTUAL_GPU = 3
    VK_PHYSICAL_DEVICE_TYPE_CPU = 4


class VkExtensionProperties(sb.Struct):
    extensionName: Annotated[str, sb.Length(256)] = sb.ZERO
    specVersion: sb.uint32 = sb.ZERO


class VkPhysicalDeviceLimits(sb.Struct):
    maxImageDimension1D: sb.uint32 = sb.ZERO
    maxImageDimension2D: sb.uint32 = sb.ZERO
    maxImageDimension3D: sb.uint32 = sb.ZERO
    maxImageDimensionCube: sb.uint32 = sb.ZERO
    maxImageArrayLayers: sb.uint32 = sb.ZERO
    maxTexelBufferElements: sb.uint32 = sb.ZERO
    maxUniformBufferRange: sb.uint32 = sb.ZERO
    maxStorageBufferRange: sb.uint32 = sb.ZERO
    maxPushConstantsSize: sb.uint32 = sb.ZERO
    maxMemoryAllocationCount: sb.uint32 = sb.ZERO
    maxSamplerAllocationCount: sb.uint32 = sb.ZERO
    bufferImageGranularity: VkDeviceSize = sb.ZERO
    sparseAddressSpaceSize: VkDeviceSize = sb.ZERO
    maxBoundDescriptorSets: sb.uint32 = sb.ZERO
    maxPerStageDescriptorSamplers: sb.uint32 = sb.ZERO
    maxPerStageDescriptorUniformBuffers: sb.uint32 = sb.ZERO
    maxPerStageDescriptorStorageBuffers: sb.uint32 = sb.ZERO
    maxPerStageDescriptorSampledImages: sb.uint32 = sb.ZERO
    maxPerStageDescriptorStorageImages: sb.uint32 = sb.ZERO
    maxPerStageDescriptorInputAttachments: sb.uint32 = sb.ZERO
    maxPerStageResources: sb.uint32 = sb.ZERO
    maxDescriptorSetSamplers: sb.uint32 = sb.ZERO
    maxDescriptorSetUniformBuffers: sb.uint32 = sb.ZERO
    maxDescriptorSetUniformBuffersDynamic: sb.uint32 = sb.ZERO
    maxDescriptorSetStorageBuffers: sb.uint32 = sb.ZERO
    maxDescriptorSetStorageBuffersDynamic: sb.uint32 = sb.ZERO
    maxDescriptorSetSampledImages: sb.uint32 = sb.ZERO
    maxDescriptorSetStorageImages: sb.uint32 = sb.ZERO
    maxDescriptorSetInputAttachments: sb.uint32 = sb.ZERO
    maxVertexInputAttributes: sb.uint32 = sb.ZERO
    maxVertexInputBindings: sb.uint32 = sb.ZERO
    maxVertexInputAttributeOffset: sb.uint32 = sb.ZERO
    maxVertexInputBindingStride: sb.uint32 = sb.ZERO
    maxVertexOutputComponents: sb.uint32 = sb.ZERO
    maxTessellationGenerationLevel: sb.uint32 = sb.ZERO
    maxTessellationPatchSize: sb.uint32 = sb.ZERO
    maxTessellationControlPerVertexInputComponents: sb.uint32 = sb.ZERO
    maxTessellationControlPerVertexOutputComponents: sb.uint32 = sb.ZERO
    maxTessellationControlPerPatchOutputComponents: sb.uint32 = sb.ZERO
    maxTessellationControlTotalOutputComponents: sb.uint32 = sb.ZERO
    maxTessellationEvaluationInputComponents: sb.uint32 = sb.ZERO
    maxTessellationEvaluationOutputComponents: sb.uint32 = sb.ZERO
    maxGeometryShaderInvocations: sb.uint32 = sb.ZERO
    maxGeometryInputComponents: sb.uint32 = sb.ZERO
    maxGeometryOutputComponents: sb.uint32 = sb.ZERO
    maxGeometryOutputVertices: sb.uint32 = sb.ZERO
    maxGeometryTotalOutputComponents: sb.uint32 = sb.ZERO
    maxFragmentInputComponents: sb.uint32 = sb.ZERO
    maxFragmentOutputAttachments: sb.uint32 = sb.ZERO
    maxFragmentDualSrcAttachments: sb.uint32 = sb.ZERO
    maxFragmentCombinedOutputResources: sb.uint32 = sb.ZERO
    maxComputeSharedMemorySize: sb.uint32 = sb.ZERO
    maxComputeWorkGroupCount: Annotated[sb.Array[sb.uint32], sb.Length(3)] = sb.ZERO
    maxComputeWorkGroupInvocations: sb.uint32 = sb.ZERO
    maxComputeWorkGroupSize: Annotated[sb.Array[sb.uint32], sb.Length(3)] = sb.ZERO
    subPixelPrecisionBits: sb.uint32 = sb.ZERO
    subTexelPrecisionBits: sb.uint32 = sb.ZERO
    mipmapPrecisionBits: sb.uint32 = sb.ZERO
    maxDrawIndexedIndexValue: sb.uint32 = sb.ZERO
    maxDrawIndirectCount: sb.uint32 = sb.ZERO
    maxSamplerLodBias: sb.float32 = sb.ZERO
    maxSamplerAnisotropy: sb.float32 = sb.ZERO
    maxViewports: sb.uint32 = sb.ZERO
    maxViewportDimensions: Annotated[sb.Array[sb.uint32], sb.Length(2)] = sb.ZERO
    viewportBoundsRange: Annotated[sb.Array[sb.float32], sb.Length(2)] = sb.ZERO
    viewportSubPixelBits: sb.uint32 = sb.ZERO
    minMemoryMapAlignment: sb.size_t = sb.ZERO
    minTexelBufferOffsetAlignment: VkDeviceSize = sb.ZERO
    minUniformBufferOffsetAlignment: VkDeviceSize = sb.ZERO
    minStorageBufferOffsetAlignment: VkDeviceSize = sb.ZERO
    minTexelOffset: sb.int32 = sb.ZERO
    maxTexelOffset: sb.uint32 = sb.ZERO
    minTexelGatherOffset: sb.int32 = sb.ZERO
    maxTexelGatherOffset: sb.uint32 = sb.ZERO
    minInterpolationOffset: sb.float32 = sb.ZERO
    maxInterpolationOffset: sb.float32 = sb.ZERO
    subPixelInterpolationOffsetBits: sb.uint32 = sb.ZERO
    maxFramebufferWidth: sb.uint32 = sb.ZERO
    maxFramebufferHeight: sb.uint32 = sb.ZERO
    maxFramebufferLayers: sb.uint32 = sb.ZERO
    framebufferColorSampleCounts: VkFlags = sb.ZERO
    framebufferDepthSampleCounts: VkFlags = sb.ZERO
    framebufferStencilSampleCounts: VkFlags = sb.ZERO
    framebufferNoAttachmentsSampleCounts: VkFlags = sb.ZERO
    maxColorAttachments: sb.uint32 = sb.ZERO
    sampledImageColorSampleCounts: VkFlags = sb.ZERO
    sampledImageIntegerSampleCounts: VkFlags = sb.ZERO
    sampledImageDepthSampleCounts: VkFlags = sb.ZERO
    sampledImageStencilSampleCounts: VkFlags = sb.ZERO
    storageImageSampleCounts: VkFlags = sb.ZERO
    maxSampleMaskWords: sb.uint32 = sb.ZERO
    timestampComputeAndGraphics: VkBool32 = sb.ZERO
    timestampPeriod: sb.float32 = sb.ZERO
    maxClipDistances: sb.uint32 = sb.ZERO
    maxCullDistances: sb.uint32 = sb.ZERO
    maxCombinedClipAndCullDistances: sb.uint32 = sb.ZERO
    discreteQueuePriorities: sb.uint32 = sb.ZERO
    pointSizeRange: Annotated[sb.Array[sb.float32], sb.Length(2)] = sb.ZERO
    lineWidthRange: Annotated[sb.Array[sb.float32], sb.Length(2)] = sb.ZERO
    pointSizeGranularity: sb.float32 = sb.ZERO
    lineWidthGranularity: sb.float32 = sb.ZERO
    strictLines: VkBool32 = sb.ZERO
    standardSampleLocations: VkBool32 = sb.ZERO
    optimalBufferCopyOffsetAlignment: VkDeviceSize = sb.ZERO
    optimalBufferCopyRowPitchAlignment: VkDeviceSize = sb.ZERO
    nonCoherentAtomSize: VkDeviceSize = sb.ZERO


class VkPhysicalDeviceSparseProperties(sb.Struct):
    residencyStandard2DBlockShape: VkBool32 = sb.ZERO
    residencyStandard2DMultisampleBlockShape: VkBool32 = sb.ZERO
    residencyStandard3DBlockShape: VkBool32 = sb.ZERO
    residencyAlignedMipSize: VkBool32 = sb.ZERO
    residencyNonResidentStrict: VkBool32 = sb.ZERO


class VkPhysicalDeviceProperties(sb.Struct):
    apiVersion: sb.uint32 = sb.ZERO
    driverVersion: sb.uint32 = sb.ZERO
    vendorID: sb.uint32 = sb.ZERO
    deviceID: sb.uint32 = sb.ZERO
    deviceType: Annotated[VkPhysicalDeviceType, sb.CEnum(partial=True)] = sb.ZERO
    deviceName: Annotated[str, sb.Length(256)] = sb.ZERO
    pipelineCacheUUID: Annotated[bytes, sb.Length(16)] = sb.ZERO
    limits: VkPhysicalDeviceLimits = sb.ZERO
    sparseProperties: VkPhysicalDeviceSparseProperties = sb.ZERO


class VkPhysicalDeviceProperties2(sb.Struct):
    sType: SType = Type.VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2
    pNext: sb.VoidPtr = sb.ZERO
    properties: VkPhysicalDeviceProperties = sb.ZERO


class VkPhysicalDeviceFeatures(sb.Struct):
    robustBufferAccess: VkBool32 = sb.ZERO
    fullDrawIndexUint32: VkBool32 = sb.ZERO
    imageCubeArray: VkBool32 = sb.ZERO
    independentBlend: VkBool32 = sb.ZERO
    geometryShader: VkBool32 = sb.ZERO
    tessellationShader: VkBool32 = sb.ZERO
    sampleRateShading: VkBool32 = sb.ZERO
    dualSrcBlend: VkBool32 = sb.ZERO
    logicOp: VkBool32 = sb.ZERO
    multiDrawIndirect: VkBool32 = sb.ZERO
    drawIndirectFirstInstance: VkBool32 = sb.ZERO
    depthClamp: VkBool32 = sb.ZERO
    depthBiasClamp: VkBool32 = sb.ZERO
    fillModeNonSolid: VkBool32 = sb.ZERO
    depthBounds: VkBool32 = sb.ZERO
    wideLines: VkBool32 = sb.ZERO
    largePoints: VkBool32 = sb.ZERO
    alphaToOne: VkBool32 = sb.ZERO
    multiViewport: VkBool32 = sb.ZERO
    samplerAnisotropy: VkBool32 = sb.ZERO
    textureCompressionETC2: VkBool32 = sb.ZERO
    textureCompressionASTC_LDR: VkBool32 = sb.ZERO
    textureCompressionBC: VkBool32 = sb.ZERO
    occlusionQueryPrecise: VkBool32 = sb.ZERO
    pipelineStatisticsQuery: VkBool32 = sb.ZERO
    vertexPipelineStoresAndAtomics: VkBool32 = sb.ZERO
    fragmentStoresAndAtomics: VkBool32 = sb.ZERO
    shaderTessellationAndGeometryPointSize: VkBool32 = sb.ZERO
    shaderImageGatherExtended: VkBool32 = sb.ZERO
    shaderStorageImageExtendedFormats: VkBool32 = sb.ZERO
    shaderStorageImageMultisample: VkBool32 = sb.ZERO
    shaderStorageImageReadWithoutFormat: VkBool32 = sb.ZERO
    shaderStorageImageWriteWithoutFormat: VkBool32 = sb.ZERO
    shaderUniformBufferArrayDynamicIndexing: VkBool32 = sb.ZERO
    shaderSampledImageArrayDynamicIndexing: VkBool32 = sb.ZERO
    shaderStorageBufferArrayDynamicIndexing: VkBool32 = sb.ZERO
    shaderStorageImageArrayDynamicIndexing: VkBool32 = sb.ZERO
    shaderClipDistance: VkBool32 = sb.ZERO
    shaderCullDistance: VkBool32 = sb.ZERO
    shaderFloat64: VkBool32 = sb.ZERO
    shaderInt64: VkBool32 = sb.ZERO
    shaderInt16: VkBool32 = sb.ZERO
    shaderResourceResidency: VkBool32 = sb.ZERO
    shaderResourceMinLod: VkBool32 = sb.ZERO
    sparseBinding: VkBool32 = sb.ZERO
    sparseResidencyBuffer: VkBool32 = sb.ZERO
    sparseResidencyImage2D: VkBool32 = sb.ZERO
    sparseResidencyImage3D: VkBool32 = sb.ZERO
    sparseResidency2Samples: VkBool32 = sb.ZERO
    sparseResidency4Samples: VkBool32 = sb.ZERO
    sparseResidency8Samples: VkBool32 = sb.ZERO
    sparseResidency16Samples: VkBool32 = sb.ZERO
    sparseResidencyAliased: VkBool32 = sb.ZERO
    variableMultisampleRate: VkBool32 = sb.ZERO
    inheritedQueries: VkBool32 = sb.ZERO


class VkPhysicalDeviceFeatures2(sb.Struct):
    sType: SType = Type.VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2
    pNext: sb.VoidPtr = sb.ZERO
    features: VkPhysicalDeviceFeatures = sb.ZERO
