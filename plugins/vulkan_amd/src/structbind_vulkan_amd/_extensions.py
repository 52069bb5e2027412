"""The types of the other VK_AMD_* extensions, in the order of their extension numbers."""

import enum
from typing import Annotated

import structbind as sb
from structbind_vulkan_amd._basics import SType, VkBool32, VkFlags
from structbind_vulkan_amd._basics import VkStructureType as Type

VkPipelineCompilerControlFlagsAMD = VkFlags
VkShaderCorePropertiesFlagsAMD = VkFlags


# VK_AMD_rasterization_order
class VkRasterizationOrderAMD(enum.IntEnum):
    VK_RASTERIZATION_ORDER_STRICT_AMD = 0
    VK_RASTERIZATION_ORDER_RELAXED_AMD = 1


class VkPipelineRasterizationStateRasterizationOrderAMD(sb.Struct):
    sType: SType = Type.VK_STRUCTURE_TYPE_PIPELINE_RASTERIZATION_STATE_RASTERIZATION_ORDER_AMD
    pNext: sb.VoidPtr = sb.ZERO
    rasterizationOrder: Annotated[VkRasterizationOrderAMD, sb.CEnum(partial=True)] = sb.ZERO


# VK_AMD_texture_gather_bias_lod
class VkTextureLODGatherFormatPropertiesAMD(sb.Struct):
    sType: SType = Type.VK_STRUCTURE_TYPE_TEXTURE_LOD_GATHER_FORMAT_PROPERTIES_AMD
    pNext: sb.VoidPtr = sb.ZERO
    supportsTextureGatherLODBiasAMD: VkBool32 = sb.ZERO


# VK_AMD_shader_info
class VkShaderResourceUsageAMD(sb.Struct):
    numUsedVgprs: sb.uint32 = sb.ZERO
    numUsedSgprs: sb.uint32 = sb.ZERO
    ldsSizePerLocalWorkGroup: sb.uint32 = sb.ZERO
    ldsUsageSizeInBytes: sb.size_t = sb.ZERO
    scratchMemUsageInBytes: sb.size_t = sb.ZERO


class VkShaderStatisticsInfoAMD(sb.Struct):
    shaderStageMask: VkFlags = sb.ZERO
    resourceUsage: VkShaderResourceUsageAMD = sb.ZERO
    numPhysicalVgprs: sb.uint32 = sb.ZERO
    numPhysicalSgprs: sb.uint32 = sb.ZERO
    numAvailableVgprs: sb.uint32 = sb.ZERO
    numAvailableSgprs: sb.uint32 = sb.ZERO
    computeWorkGroupSize: Annotated[sb.Array[sb.uint32], sb.Length(3)] = sb.ZERO


# VK_AMD_mixed_attachment_samples
class VkSampleCountFlagBits(enum.IntEnum):
    VK_SAMPLE_COUNT_1_BIT = 1
    VK_SAMPLE_COUNT_2_BIT = 2
    VK_SAMPLE_COUNT_4_BIT = 4
    VK_SAMPLE_COUNT_8_BIT = 8
    VK_SAMPLE_COUNT_16_BIT = 16
    VK_SAMPLE_COUNT_32_BIT = 32
    VK_SAMPLE_COUNT_64_BIT = 64


class VkAttachmentSampleCountInfoAMD(sb.Struct):
    sType: SType = Type.VK_STRUCTURE_TYPE_ATTACHMENT_SAMPLE_COUNT_INFO_AMD
    pNext: sb.VoidPtr = sb.ZERO
    colorAttachmentCount: sb.uint32 = sb.ZERO
    pColorAttachmentSamples: Annotated[
        sb.Pointer[Annotated[VkSampleCountFlagBits, sb.CEnum(partial=True)]],
        sb.Length("colorAttachmentCount"),
    ] = sb.ZERO
    depthStencilAttachmentSamples: Annotated[VkSampleCountFlagBits, sb.CEnum(partial=True)] = (
        sb.ZERO
    )


# VK_AMD_pipeline_compiler_control
class VkPipelineCompilerControlCreateInfoAMD(sb.Struct):
    sType: SType = Type.VK_STRUCTURE_TYPE_PIPELINE_COMPILER_CONTROL_CREATE_INFO_AMD
    pNext: sb.VoidPtr = sb.ZERO
    compilerControlFlags: VkPipelineCompilerControlFlagsAMD = sb.ZERO


# VK_AMD_shader_core_properties
class VkPhysicalDeviceShaderCorePropertiesAMD(sb.Struct):
    sType: SType = Type.VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_CORE_PROPERTIES_AMD
    pNext: sb.VoidPtr = sb.ZERO
    shaderEngineCount: sb.uint32 = sb.ZERO
    shaderArraysPerEngineCount: sb.uint32 = sb.ZERO
    computeUnitsPerShaderArray: sb.uint32 = sb.ZERO
    simdPerComputeUnit: sb.uint32 = sb.ZERO
    wavefrontsPerSimd: sb.uint32 = sb.ZERO
    wavefrontSize: sb.uint32 = sb.ZERO
    sgprsPerSimd: sb.uint32 = sb.ZERO
    minSgprAllocation: sb.uint32 = sb.ZERO
    maxSgprAllocation: sb.uint32 = sb.ZERO
    sgprAllocationGranularity: sb.uint32 = sb.ZERO
    vgprsPerSimd: sb.uint32 = sb.ZERO
    minVgprAllocation: sb.uint32 = sb.ZERO
    maxVgprAllocation: sb.uint32 = sb.ZERO
    vgprAllocationGranularity: sb.uint32 = sb.ZERO


# VK_AMD_memory_overallocation_behavior
class VkMemoryOverallocationBehaviorAMD(enum.IntEnum):
    VK_MEMORY_OVERALLOCATION_BEHAVIOR_DEFAULT_AMD = 0
    VK_MEMORY_OVERALLOCATION_BEHAVIOR_ALLOWED_AMD = 1
    VK_MEMORY_OVERALLOCATION_BEHAVIOR_DISALLOWED_AMD = 2


class VkDeviceMemoryOverallocationCreateInfoAMD(sb.Struct):
    sType: SType = Type.VK_STRUCTURE_TYPE_DEVICE_MEMORY_OVERALLOCATION_CREATE_INFO_AMD
    pNext: sb.VoidPtr = sb.ZERO
    overallocationBehavior: Annotated[VkMemoryOverallocationBehaviorAMD, sb.CEnum(partial=True)] = (
        sb.ZERO
    )


# VK_AMD_display_native_hdr
class VkDisplayNativeHdrSurfaceCapabilitiesAMD(sb.Struct):
    sType: SType = Type.VK_STRUCTURE_TYPE_DISPLAY_NATIVE_HDR_SURFACE_CAPABILITIES_AMD
    pNext: sb.VoidPtr = sb.ZERO
    localDimmingSupport: VkBool32 = sb.ZERO


class VkSwapchainDisplayNativeHdrCreateInfoAMD(sb.Struct):
    sType: SType = Type.VK_STRUCTURE_TYPE_SWAPCHAIN_DISPLAY_NATIVE_HDR_CREATE_INFO_AMD
    pNext: sb.VoidPtr = sb.ZERO
    localDimmingEnable: VkBool32 = sb.ZERO


# VK_AMD_shader_core_properties2
class VkPhysicalDeviceShaderCoreProperties2AMD(sb.Struct):
    sType: SType = Type.VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_CORE_PROPERTIES_2_AMD
    pNext: sb.VoidPtr = sb.ZERO
    shaderCoreFeatures: VkShaderCorePropertiesFlagsAMD = sb.ZERO
    activeComputeUnitCount: sb.uint32 = sb.ZERO


# VK_AMD_device_coherent_memory
class VkPhysicalDeviceCoherentMemoryFeaturesAMD(sb.Struct):
    sType: SType = Type.VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_COHERENT_MEMORY_FEATURES_AMD
    pNext: sb.VoidPtr = sb.ZERO
    deviceCoherentMemory: VkBool32 = sb.ZERO


# VK_AMD_shader_early_and_late_fragment_tests
class VkPhysicalDeviceShaderEarlyAndLateFragmentTestsFeaturesAMD(sb.Struct):
    sType: SType = (
        Type.VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_EARLY_AND_LATE_FRAGMENT_TESTS_FEATURES_AMD
    )
    pNext: sb.VoidPtr = sb.ZERO
    shaderEarlyAndLateFragmentTests: VkBool32 = sb.ZERO


# VK_AMD_anti_lag
class VkAntiLagModeAMD(enum.IntEnum):
    VK_ANTI_LAG_MODE_DRIVER_CONTROL_AMD = 0
    VK_ANTI_LAG_MODE_ON_AMD = 1
    VK_ANTI_LAG_MODE_OFF_AMD = 2


class VkAntiLagStageAMD(enum.IntEnum):
    VK_ANTI_LAG_STAGE_INPUT_AMD = 0
    VK_ANTI_LAG_STAGE_PRESENT_AMD = 1


class VkPhysicalDeviceAntiLagFeaturesAMD(sb.Struct):
    sType: SType = Type.VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_ANTI_LAG_FEATURES_AMD
    pNext: sb.VoidPtr = sb.ZERO
    antiLag: VkBool32 = sb.ZERO


class VkAntiLagPresentationInfoAMD(sb.Struct):
    sType: SType = Type.VK_STRUCTURE_TYPE_ANTI_LAG_PRESENTATION_INFO_AMD
    pNext: sb.VoidPtr = sb.ZERO
    stage: Annotated[VkAntiLagStageAMD, sb.CEnum(partial=True)] = sb.ZERO
    frameIndex: sb.uint64 = sb.ZERO


class VkAntiLagDataAMD(sb.Struct):
    sType: SType = Type.VK_STRUCTURE_TYPE_ANTI_LAG_DATA_AMD
    pNext: sb.VoidPtr = sb.ZERO
    mode: Annotated[VkAntiLagModeAMD, sb.CEnum(partial=True)] = sb.ZERO
    maxFPS: sb.uint32 = sb.ZERO
    pPresentationInfo: sb.Pointer[VkAntiLagPresentationInfoAMD] = sb.ZERO
