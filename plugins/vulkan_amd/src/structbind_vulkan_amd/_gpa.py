"""The types of VK_AMD_gpa_interface, AMD's interface to performance counters and clocks."""

import enum
from typing import Annotated

import structbind as sb
from structbind_vulkan_amd._basics import SType, VkBool32, VkDeviceSize, VkFlags
from structbind_vulkan_amd._basics import VkStructureType as Type

VK_AMD_GPA_INTERFACE_EXTENSION_NAME = "VK_AMD_gpa_interface"
VK_AMD_GPA_INTERFACE_SPEC_VERSION = 1
VK_OBJECT_TYPE_GPA_SESSION_AMD = 1000133000

# A non-dispatchable handle has 64 bits on every target, also where a pointer has 32.
VkGpaSessionAMD = sb.uint64


class VkGpaDeviceClockModeAMD(enum.IntEnum):
    VK_GPA_DEVICE_CLOCK_MODE_DEFAULT_AMD = 0
    VK_GPA_DEVICE_CLOCK_MODE_QUERY_AMD = 1
    VK_GPA_DEVICE_CLOCK_MODE_PROFILING_AMD = 2
    VK_GPA_DEVICE_CLOCK_MODE_MIN_MEMORY_AMD = 3
    VK_GPA_DEVICE_CLOCK_MODE_MIN_ENGINE_AMD = 4
    VK_GPA_DEVICE_CLOCK_MODE_PEAK_AMD = 5


class VkGpaSampleTypeAMD(enum.IntEnum):
    VK_GPA_SAMPLE_TYPE_CUMULATIVE_AMD = 0
    VK_GPA_SAMPLE_TYPE_TRACE_AMD = 1
    VK_GPA_SAMPLE_TYPE_TIMING_AMD = 2


class VkGpaPerfBlockAMD(enum.IntEnum):
    VK_GPA_PERF_BLOCK_CPF_AMD = 0
    VK_GPA_PERF_BLOCK_IA_AMD = 1
    VK_GPA_PERF_BLOCK_VGT_AMD = 2
    VK_GPA_PERF_BLOCK_PA_AMD = 3
    VK_GPA_PERF_BLOCK_SC_AMD = 4
    VK_GPA_PERF_BLOCK_SPI_AMD = 5
    VK_GPA_PERF_BLOCK_SQ_AMD = 6
    VK_GPA_PERF_BLOCK_SX_AMD = 7
    VK_GPA_PERF_BLOCK_TA_AMD = 8
    VK_GPA_PERF_BLOCK_TD_AMD = 9
    VK_GPA_PERF_BLOCK_TCP_AMD = 10
    VK_GPA_PERF_BLOCK_TCC_AMD = 11
    VK_GPA_PERF_BLOCK_TCA_AMD = 12
    VK_GPA_PERF_BLOCK_DB_AMD = 13
    VK_GPA_PERF_BLOCK_CB_AMD = 14
    VK_GPA_PERF_BLOCK_GDS_AMD = 15
    VK_GPA_PERF_BLOCK_SRBM_AMD = 16
    VK_GPA_PERF_BLOCK_GRBM_AMD = 17
    VK_GPA_PERF_BLOCK_GRBM_SE_AMD = 18
    VK_GPA_PERF_BLOCK_RLC_AMD = 19
    VK_GPA_PERF_BLOCK_DMA_AMD = 20
    VK_GPA_PERF_BLOCK_MC_AMD = 21
    VK_GPA_PERF_BLOCK_CPG_AMD = 22
    VK_GPA_PERF_BLOCK_CPC_AMD = 23
    VK_GPA_PERF_BLOCK_WD_AMD = 24
    VK_GPA_PERF_BLOCK_TCS_AMD = 25
    VK_GPA_PERF_BLOCK_ATC_AMD = 26
    VK_GPA_PERF_BLOCK_ATC_L2_AMD = 27
    VK_GPA_PERF_BLOCK_MC_VM_L2_AMD = 28
    VK_GPA_PERF_BLOCK_EA_AMD = 29
    VK_GPA_PERF_BLOCK_RPB_AMD = 30
    VK_GPA_PERF_BLOCK_RMI_AMD = 31
    VK_GPA_PERF_BLOCK_UMCCH_AMD = 32
    VK_GPA_PERF_BLOCK_GE_AMD = 33
    VK_GPA_PERF_BLOCK_GL1A_AMD = 34
    VK_GPA_PERF_BLOCK_GL1C_AMD = 35
    VK_GPA_PERF_BLOCK_GL1CG_AMD = 36
    VK_GPA_PERF_BLOCK_GL2A_AMD = 37
    VK_GPA_PERF_BLOCK_GL2C_AMD = 38
    VK_GPA_PERF_BLOCK_CHA_AMD = 39
    VK_GPA_PERF_BLOCK_CHC_AMD = 40
    VK_GPA_PERF_BLOCK_CHCG_AMD = 41
    VK_GPA_PERF_BLOCK_GUS_AMD = 42
    VK_GPA_PERF_BLOCK_GCR_AMD = 43
    VK_GPA_PERF_BLOCK_PH_AMD = 44
    VK_GPA_PERF_BLOCK_UTCL1_AMD = 45
    VK_GPA_PERF_BLOCK_GE1_AMD = VK_GPA_PERF_BLOCK_GE_AMD
    VK_GPA_PERF_BLOCK_GE_DIST_AMD = 46
    VK_GPA_PERF_BLOCK_GE_SE_AMD = 47
    VK_GPA_PERF_BLOCK_DF_MALL_AMD = 48
    VK_GPA_PERF_BLOCK_SQ_WGP_AMD = 49
    VK_GPA_PERF_BLOCK_PC_AMD = 50
    VK_GPA_PERF_BLOCK_GL1XA_AMD = 51
    VK_GPA_PERF_BLOCK_GL1XC_AMD = 52
    VK_GPA_PERF_BLOCK_WGS_AMD = 53
    VK_GPA_PERF_BLOCK_EACPWD_AMD = 54
    VK_GPA_PERF_BLOCK_EASE_AMD = 55
    VK_GPA_PERF_BLOCK_RLCUSER_AMD = 56
    VK_GPA_PERF_BLOCK_RLCLOCAL_AMD = VK_GPA_PERF_BLOCK_RLCUSER_AMD


class VkGpaSqShaderStageFlagBitsAMD(enum.IntFlag):
    VK_GPA_SQ_SHADER_STAGE_PS_BIT_AMD = 1 << 0
    VK_GPA_SQ_SHADER_STAGE_VS_BIT_AMD = 1 << 1
    VK_GPA_SQ_SHADER_STAGE_GS_BIT_AMD = 1 << 2
    VK_GPA_SQ_SHADER_STAGE_ES_BIT_AMD = 1 << 3
    VK_GPA_SQ_SHADER_STAGE_HS_BIT_AMD = 1 << 4
    VK_GPA_SQ_SHADER_STAGE_LS_BIT_AMD = 1 << 5
    VK_GPA_SQ_SHADER_STAGE_CS_BIT_AMD = 1 << 6


VkGpaSqShaderStageFlagsAMD = Annotated[VkGpaSqShaderStageFlagBitsAMD, sb.uint32]
VkGpaPerfBlockPropertiesFlagsAMD = VkFlags
VkPhysicalDeviceGpaPropertiesFlagsAMD = VkFlags


class VkGpaPerfBlockPropertiesAMD(sb.Struct):
    blockType: Annotated[VkGpaPerfBlockAMD, sb.CEnum(partial=True)] = sb.ZERO
    flags: VkGpaPerfBlockPropertiesFlagsAMD = sb.ZERO
    instanceCount: sb.uint32 = sb.ZERO
    maxEventID: sb.uint32 = sb.ZERO
    maxGlobalOnlyCounters: sb.uint32 = sb.ZERO
    maxGlobalSharedCounters: sb.uint32 = sb.ZERO
    maxStreamingCounters: sb.uint32 = sb.ZERO


class VkPhysicalDeviceGpaFeaturesAMD(sb.Struct):
    sType: SType = Type.VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_GPA_FEATURES_AMD
    pNext: sb.VoidPtr = sb.ZERO
    perfCounters: VkBool32 = sb.ZERO
    streamingPerfCounters: VkBool32 = sb.ZERO
    sqThreadTracing: VkBool32 = sb.ZERO
    clockModes: VkBool32 = sb.ZERO


class VkPhysicalDeviceGpaPropertiesAMD(sb.Struct):
    sType: SType = Type.VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_GPA_PROPERTIES_AMD
    pNext: sb.VoidPtr = sb.ZERO
    flags: VkPhysicalDeviceGpaPropertiesFlagsAMD = sb.ZERO
    maxSqttSeBufferSize: VkDeviceSize = sb.ZERO
    shaderEngineCount: sb.uint32 = sb.ZERO
    perfBlockCount: sb.uint32 = sb.ZERO
    pPerfBlocks: Annotated[sb.Pointer[VkGpaPerfBlockPropertiesAMD], sb.Length("perfBlockCount")] = (
        sb.ZERO
    )


class VkPhysicalDeviceGpaProperties2AMD(sb.Struct):
    sType: SType = Type.VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_GPA_PROPERTIES_2_AMD
    pNext: sb.VoidPtr = sb.ZERO
    revisionId: sb.uint32 = sb.ZERO


class VkGpaPerfCounterAMD(sb.Struct):
    blockType: Annotated[VkGpaPerfBlockAMD, sb.CEnum(partial=True)] = sb.ZERO
    blockInstance: sb.uint32 = sb.ZERO
    eventID: sb.uint32 = sb.ZERO


class VkGpaSampleBeginInfoAMD(sb.Struct):
    sType: SType = Type.VK_STRUCTURE_TYPE_GPA_SAMPLE_BEGIN_INFO_AMD
    pNext: sb.VoidPtr = sb.ZERO
    sampleType: Annotated[VkGpaSampleTypeAMD, sb.CEnum(partial=True)] = sb.ZERO
    sampleInternalOperations: VkBool32 = sb.ZERO
    cacheFlushOnCounterCollection: VkBool32 = sb.ZERO
    sqShaderMaskEnable: VkBool32 = sb.ZERO
    sqShaderMask: VkGpaSqShaderStageFlagsAMD = sb.ZERO
    perfCounterCount: sb.uint32 = sb.ZERO
    pPerfCounters: Annotated[sb.Pointer[VkGpaPerfCounterAMD], sb.Length("perfCounterCount")] = (
        sb.ZERO
    )
    streamingPerfTraceSampleInterval: sb.uint32 = sb.ZERO
    perfCounterDeviceMemoryLimit: VkDeviceSize = sb.ZERO
    sqThreadTraceEnable: VkBool32 = sb.ZERO
    sqThreadTraceSuppressInstructionTokens: VkBool32 = sb.ZERO
    sqThreadTraceDeviceMemoryLimit: VkDeviceSize = sb.ZERO
    timingPreSample: VkFlags = sb.ZERO
    timingPostSample: VkFlags = sb.ZERO


class VkGpaSessionCreateInfoAMD(sb.Struct):
    sType: SType = Type.VK_STRUCTURE_TYPE_GPA_SESSION_CREATE_INFO_AMD
    pNext: sb.VoidPtr = sb.ZERO
    secondaryCopySource: VkGpaSessionAMD = sb.ZERO


class VkGpaDeviceClockModeInfoAMD(sb.Struct):
    sType: SType = Type.VK_STRUCTURE_TYPE_GPA_DEVICE_CLOCK_MODE_INFO_AMD
    pNext: sb.VoidPtr = sb.ZERO
    clockMode: Annotated[VkGpaDeviceClockModeAMD, sb.CEnum(partial=True)] = sb.ZERO
    memoryClockRatioToPeak: sb.float32 = sb.ZERO
    engineClockRatioToPeak: sb.float32 = sb.ZERO
