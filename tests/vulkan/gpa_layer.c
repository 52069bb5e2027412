/* A Vulkan layer that plays an AMD driver over lavapipe. Every number in it is made up.
 *
 * It refuses calls that break the extension's rules, appends what it is asked to the file
 * $GPA_LAYER_LOG, and plays the faults that $GPA_LAYER_FAULTS names. As in AMD's driver, the clock
 * mode belongs to the GPU: every device sees and changes the same one. */
#include <math.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <vulkan/vk_layer.h>

#include "from_vk_xml.h"

#define LENGTH(array) ((uint32_t)(sizeof(array) / sizeof(*(array))))
#define NEXT(command) next_##command = (PFN_##command)next_instance_proc(*instance, #command)
#define OFFER(command, function)                                                                   \
    if (strcmp(name, #command) == 0) {                                                             \
        return (PFN_vkVoidFunction)function;                                                       \
    }

static const VkExtensionProperties extensions[] = {
    {"VK_AMD_shader_core_properties", 2}, {"VK_AMD_shader_core_properties2", 1},
    {"VK_AMD_device_coherent_memory", 1}, {"VK_AMD_gpa_interface", 1},
    {"VK_KHR_portability_subset", 1},
};
static const VkGpaPerfBlockPropertiesAMD blocks[] = {
    {VK_GPA_PERF_BLOCK_CPF_AMD, 0, 1, 11, 12, 13, 14},
    {VK_GPA_PERF_BLOCK_SQ_AMD, 0, 2, 21, 22, 23, 24},
    {VK_GPA_PERF_BLOCK_RLCUSER_AMD, 0, 3, 31, 32, 33, 34},
};

static PFN_vkGetInstanceProcAddr next_instance_proc;
static PFN_vkGetDeviceProcAddr next_device_proc;
static PFN_vkDestroyInstance next_vkDestroyInstance;
static PFN_vkCreateDevice next_vkCreateDevice;
static PFN_vkGetPhysicalDeviceProperties next_vkGetPhysicalDeviceProperties;
static PFN_vkGetPhysicalDeviceProperties2 next_vkGetPhysicalDeviceProperties2;
static PFN_vkGetPhysicalDeviceFeatures2 next_vkGetPhysicalDeviceFeatures2;

static struct Gpu {
    bool extension_enabled, modes_enabled, lost;
    uint32_t readings;
} gpu;
static VkGpaDeviceClockModeAMD gpu_mode;
static uint32_t live_devices;
static uint32_t extension_counts_given;

static bool plays(const char *fault) {
    const char *faults = getenv("GPA_LAYER_FAULTS");
    return faults && strstr(faults, fault);
}

__attribute__((format(printf, 1, 2))) static VkResult note(const char *format, ...) {
    const char *path = getenv("GPA_LAYER_LOG");
    FILE *log = fopen(path ? path : "/dev/null", "a");
    va_list arguments;
    va_start(arguments, format);
    vfprintf(log, format, arguments);
    va_end(arguments);
    fputc('\n', log);
    fclose(log);
    return VK_SUCCESS;
}

static void *find(const void *head, VkStructureType type) {
    VkBaseOutStructure *link = ((const VkBaseOutStructure *)head)->pNext;
    while (link && link->sType != type) {
        link = link->pNext;
    }
    return link;
}

static VkResult create_instance(const VkInstanceCreateInfo *info,
                                const VkAllocationCallbacks *allocator, VkInstance *instance) {
    VkLayerInstanceCreateInfo *link = find(info, VK_STRUCTURE_TYPE_LOADER_INSTANCE_CREATE_INFO);
    while (link->function != VK_LAYER_LINK_INFO) {
        link = find(link, VK_STRUCTURE_TYPE_LOADER_INSTANCE_CREATE_INFO);
    }
    next_instance_proc = link->u.pLayerInfo->pfnNextGetInstanceProcAddr;
    link->u.pLayerInfo = link->u.pLayerInfo->pNext;
    PFN_vkCreateInstance create =
        (PFN_vkCreateInstance)next_instance_proc(NULL, "vkCreateInstance");
    VkResult result = create(info, allocator, instance);
    if (result == VK_SUCCESS) {
        NEXT(vkDestroyInstance);
        NEXT(vkCreateDevice);
        NEXT(vkGetPhysicalDeviceProperties);
        NEXT(vkGetPhysicalDeviceProperties2);
        NEXT(vkGetPhysicalDeviceFeatures2);
        extension_counts_given = 0;
    }
    return result;
}

static void destroy_instance(VkInstance instance, const VkAllocationCallbacks *allocator) {
    note("destroy instance");
    next_vkDestroyInstance(instance, allocator);
}

/* What the loader says when it has drivers and they have no hardware. */
static VkResult list_no_devices(VkInstance, uint32_t *, VkPhysicalDevice *) {
    return VK_ERROR_INITIALIZATION_FAILED;
}

static VkResult list_extensions(VkPhysicalDevice, const char *, uint32_t *count,
                                VkExtensionProperties *out) {
    uint32_t offered = LENGTH(extensions) - !plays("portability_subset");
    if (out == NULL) {
        *count = offered - (plays("late_extension") && extension_counts_given++ == 0);
        return VK_SUCCESS;
    }
    *count = *count < offered ? *count : offered;
    memcpy(out, extensions, *count * sizeof(*out));
    return *count < offered ? VK_INCOMPLETE : VK_SUCCESS;
}

static void get_properties(VkPhysicalDevice physical, VkPhysicalDeviceProperties *out) {
    next_vkGetPhysicalDeviceProperties(physical, out);
    strcpy(out->deviceName, "test layer");
    if (plays("vulkan_1_0")) {
        out->apiVersion = VK_API_VERSION_1_0;
    }
}

static void get_properties2(VkPhysicalDevice physical, VkPhysicalDeviceProperties2 *out) {
    next_vkGetPhysicalDeviceProperties2(physical, out);
    VkPhysicalDeviceIDProperties *id = find(out, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_ID_PROPERTIES);
    if (id) {
        memset(id->deviceUUID, 0, VK_UUID_SIZE);
        id->deviceUUID[VK_UUID_SIZE - 1] = plays("no_uuid") ? 0 : plays("second_gpu") ? 2 : 1;
    }
    VkPhysicalDeviceShaderCorePropertiesAMD *core =
        find(out, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_CORE_PROPERTIES_AMD);
    if (core) {
        *core = (VkPhysicalDeviceShaderCorePropertiesAMD){
            core->sType, core->pNext, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14};
    }
    VkPhysicalDeviceShaderCoreProperties2AMD *core2 =
        find(out, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_CORE_PROPERTIES_2_AMD);
    if (core2) {
        core2->activeComputeUnitCount = 15;
    }
    VkPhysicalDeviceGpaPropertiesAMD *gpa =
        find(out, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_GPA_PROPERTIES_AMD);
    if (gpa) {
        gpa->maxSqttSeBufferSize = 1ull << 40;
        gpa->shaderEngineCount = 16;
        if (gpa->pPerfBlocks == NULL) {
            /* A driver may count blocks that it then leaves out. */
            gpa->perfBlockCount = LENGTH(blocks) + 2;
        } else if (gpa->perfBlockCount >= LENGTH(blocks)) {
            gpa->perfBlockCount = LENGTH(blocks);
            memcpy(gpa->pPerfBlocks, blocks, sizeof(blocks));
        }
    }
    VkPhysicalDeviceGpaProperties2AMD *gpa2 =
        find(out, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_GPA_PROPERTIES_2_AMD);
    if (gpa2 && !plays("old_driver")) {
        gpa2->revisionId = 17;
    }
}

static void get_features2(VkPhysicalDevice physical, VkPhysicalDeviceFeatures2 *out) {
    next_vkGetPhysicalDeviceFeatures2(physical, out);
    VkPhysicalDeviceGpaFeaturesAMD *gpa =
        find(out, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_GPA_FEATURES_AMD);
    if (gpa) {
        gpa->perfCounters = VK_TRUE;
        gpa->clockModes = !plays("no_modes");
    }
    VkPhysicalDeviceCoherentMemoryFeaturesAMD *memory =
        find(out, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_COHERENT_MEMORY_FEATURES_AMD);
    if (memory) {
        memory->deviceCoherentMemory = VK_TRUE;
    }
}

static VkResult create_device(VkPhysicalDevice physical, const VkDeviceCreateInfo *info,
                              const VkAllocationCallbacks *allocator, VkDevice *device) {
    if (plays("no_device_memory")) {
        return VK_ERROR_OUT_OF_DEVICE_MEMORY;
    }
    VkLayerDeviceCreateInfo *link = find(info, VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO);
    while (link->function != VK_LAYER_LINK_INFO) {
        link = find(link, VK_STRUCTURE_TYPE_LOADER_DEVICE_CREATE_INFO);
    }
    next_device_proc = link->u.pLayerInfo->pfnNextGetDeviceProcAddr;
    link->u.pLayerInfo = link->u.pLayerInfo->pNext;
    VkPhysicalDeviceGpaFeaturesAMD *features =
        find(info, VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_GPA_FEATURES_AMD);
    gpu = (struct Gpu){.modes_enabled = features && features->clockModes};
    if (gpu.modes_enabled && plays("no_modes")) {
        return VK_ERROR_FEATURE_NOT_PRESENT;
    }
    bool subset_enabled = false;
    for (uint32_t i = 0; i < info->enabledExtensionCount; i++) {
        gpu.extension_enabled |= !strcmp(info->ppEnabledExtensionNames[i], "VK_AMD_gpa_interface");
        subset_enabled |= !strcmp(info->ppEnabledExtensionNames[i], "VK_KHR_portability_subset");
    }
    if (subset_enabled != plays("portability_subset")) {
        return VK_ERROR_VALIDATION_FAILED;
    }
    VkResult result = next_vkCreateDevice(physical, info, allocator, device);
    if (result == VK_SUCCESS && live_devices++ == 0) {
        gpu_mode = VK_GPA_DEVICE_CLOCK_MODE_DEFAULT_AMD;
    }
    return result;
}

static void destroy_device(VkDevice device, const VkAllocationCallbacks *allocator) {
    note("destroy device");
    live_devices--;
    ((PFN_vkDestroyDevice)next_device_proc(device, "vkDestroyDevice"))(device, allocator);
}

/* The engine clock tells the mode and the number of readings so far. */
static VkResult get_clocks(VkDevice, VkGpaDeviceGetClockInfoAMD *info) {
    if (info->sType != VK_STRUCTURE_TYPE_GPA_DEVICE_GET_CLOCK_INFO_AMD || info->pNext) {
        return VK_ERROR_VALIDATION_FAILED;
    }
    gpu.lost |= plays("lost_at_once") || (plays("lost_after_two") && gpu.readings == 2);
    if (gpu.lost) {
        return VK_ERROR_DEVICE_LOST;
    }
    if (plays("clocks_unavailable")) {
        return VK_ERROR_UNKNOWN;
    }
    if (plays("blank_reading")) {
        return VK_SUCCESS;
    }
    if (plays("note_addresses")) {
        note("%p", (void *)info);
    }
    info->engineClockFrequency = 1000 + 100 * gpu_mode + gpu.readings++;
    info->engineClockRatioToPeak = 0.5f;
    info->memoryClockFrequency = plays("no_memory_clock") ? 0 : 750;
    info->memoryClockRatioToPeak = plays("no_memory_clock") ? NAN : 0.75f;
    return VK_SUCCESS;
}

static VkResult set_mode(VkDevice, VkGpaDeviceClockModeInfoAMD *info) {
    if (info->sType != VK_STRUCTURE_TYPE_GPA_DEVICE_CLOCK_MODE_INFO_AMD || !gpu.modes_enabled) {
        return VK_ERROR_VALIDATION_FAILED;
    }
    if (gpu.lost) {
        return VK_ERROR_DEVICE_LOST;
    }
    bool peak = info->clockMode == VK_GPA_DEVICE_CLOCK_MODE_PEAK_AMD;
    if (plays("modes_refused") || (plays("no_peak") && peak)) {
        return VK_ERROR_UNKNOWN;
    }
    gpu_mode = info->clockMode;
    note("mode %u", gpu_mode);
    /* AMD's driver reads the clocks back after the change, and reports that failure too. */
    return plays("clocks_unavailable") ? VK_ERROR_UNKNOWN : VK_SUCCESS;
}

#define ID(handle) ((unsigned long long)(handle))

static VkResult create_session(VkDevice, const VkGpaSessionCreateInfoAMD *info,
                               const VkAllocationCallbacks *, VkGpaSessionAMD *session) {
    *session = (VkGpaSessionAMD)0xfedcba9876543210;
    return note("create %u %llx", info->sType, ID(info->secondaryCopySource));
}

static void destroy_session(VkDevice, VkGpaSessionAMD session, const VkAllocationCallbacks *) {
    note("destroy %llx", ID(session));
}

static VkResult begin_session(VkCommandBuffer commands, VkGpaSessionAMD session) {
    return note("begin %llx %llx", ID(commands), ID(session));
}

static VkResult end_session(VkCommandBuffer commands, VkGpaSessionAMD session) {
    return note("end %llx %llx", ID(commands), ID(session));
}

static VkResult begin_sample(VkCommandBuffer commands, VkGpaSessionAMD session,
                             const VkGpaSampleBeginInfoAMD *info, uint32_t *sample) {
    const VkGpaPerfCounterAMD *last = &info->pPerfCounters[info->perfCounterCount - 1];
    *sample = 7;
    return note("begin sample %llx %llx mask %u block %u event %u post %u", ID(commands),
                ID(session), info->sqShaderMask, last->blockType, last->eventID,
                info->timingPostSample);
}

static void end_sample(VkCommandBuffer commands, VkGpaSessionAMD session, uint32_t sample) {
    note("end sample %llx %llx %u", ID(commands), ID(session), sample);
}

static VkResult get_status(VkDevice, VkGpaSessionAMD session) {
    note("status %llx", ID(session));
    return VK_NOT_READY;
}

static VkResult get_results(VkDevice, VkGpaSessionAMD session, uint32_t sample, size_t *size,
                            void *data) {
    const uint64_t counters[] = {sample, ID(session)};
    if (data) {
        memcpy(data, counters, *size);
    }
    *size = sizeof(counters);
    return VK_SUCCESS;
}

static VkResult reset_session(VkDevice, VkGpaSessionAMD session) {
    return note("reset %llx", ID(session));
}

static void copy_results(VkCommandBuffer commands, VkGpaSessionAMD session) {
    note("copy %llx %llx", ID(commands), ID(session));
}

PFN_vkVoidFunction layer_device_proc(VkDevice device, const char *name) {
    OFFER(vkGetDeviceProcAddr, layer_device_proc)
    OFFER(vkDestroyDevice, destroy_device)
    if (gpu.extension_enabled) {
        OFFER(vkGetGpaDeviceClockInfoAMD, (plays("old_driver") ? NULL : get_clocks))
        OFFER(vkSetGpaDeviceClockModeAMD, set_mode)
        OFFER(vkCreateGpaSessionAMD, create_session)
        OFFER(vkDestroyGpaSessionAMD, destroy_session)
        OFFER(vkCmdBeginGpaSessionAMD, begin_session)
        OFFER(vkCmdEndGpaSessionAMD, end_session)
        OFFER(vkCmdBeginGpaSampleAMD, begin_sample)
        OFFER(vkCmdEndGpaSampleAMD, end_sample)
        OFFER(vkGetGpaSessionStatusAMD, get_status)
        OFFER(vkGetGpaSessionResultsAMD, get_results)
        OFFER(vkResetGpaSessionAMD, reset_session)
        OFFER(vkCmdCopyGpaSessionResultsAMD, copy_results)
    }
    return next_device_proc(device, name);
}

PFN_vkVoidFunction layer_instance_proc(VkInstance instance, const char *name) {
    OFFER(vkGetInstanceProcAddr, layer_instance_proc)
    OFFER(vkGetDeviceProcAddr, layer_device_proc)
    OFFER(vkCreateInstance, create_instance)
    OFFER(vkDestroyInstance, destroy_instance)
    OFFER(vkEnumerateDeviceExtensionProperties, list_extensions)
    OFFER(vkGetPhysicalDeviceProperties, get_properties)
    OFFER(vkGetPhysicalDeviceProperties2, get_properties2)
    OFFER(vkGetPhysicalDeviceFeatures2, get_features2)
    OFFER(vkCreateDevice, create_device)
    if (plays("no_hardware")) {
        OFFER(vkEnumeratePhysicalDevices, list_no_devices)
    }
    /* As on a real driver, the instance offers a command that its device may lack. */
    OFFER(vkGetGpaDeviceClockInfoAMD, get_clocks)
    return next_instance_proc(instance, name);
}
