"""The facts that Vulkan's specification states and its registry does not."""

# Notes that follow from no rule.
NOTES: dict[str, dict[str, object]] = {
    # Destroying the instance ends its physical devices, which have no destructor of their own.
    "VkDevice": {"parent": "VkInstance"},
    # NULL says that there is no such command.
    "vkGet*ProcAddr.return": {"null": True},
    # A mapping ends with its memory.
    "vkMapMemory.ppData": {"length": "size", "borrowed": "memory"},
    "vkMapMemory2*.ppData": {"length": "pMemoryMapInfo.size", "borrowed": "pMemoryMapInfo.memory"},
    "vkUnmapMemory.memory": {"ends": "borrowed"},
    # No note can end the mapping of a struct's member, and vkUnmapMemory does the same job.
    "vkUnmapMemory2*": {"name": False},
    # What a pool allocates
    "vkFreeCommandBuffers.pCommandBuffers": {"ends": "items"},
    "vkFreeDescriptorSets.pDescriptorSets": {"ends": "items"},
    "vkResetDescriptorPool.descriptorPool": {"ends": "borrowed"},
    # A command buffer needs what its commands name until it is recorded again.
    "vkBeginCommandBuffer.commandBuffer": {"ends": "recorded"},
    "vkBeginCommandBuffer.pBeginInfo": {"recorded": "commandBuffer"},
    "vkResetCommandBuffer.commandBuffer": {"ends": "recorded"},
    "vkResetCommandPool.commandPool": {"ends": "recorded"},
    # A set needs its layout, that layout's immutable samplers, and what is written to it.
    "vkAllocateDescriptorSets.pAllocateInfo": {"recorded": "pAllocateInfo.descriptorPool"},
    "vkCreateDescriptorSetLayout.pCreateInfo": {"kept": "pSetLayout"},
    "vkUpdateDescriptorSets.pDescriptorWrites": {"recorded": "pDescriptorWrites.dstSet"},
    "vkUpdateDescriptorSets.pDescriptorCopies": {"recorded": "pDescriptorCopies.dstSet"},
    # A resource is of no use once its memory is freed.
    "vkBindBufferMemory.memory": {"kept": "buffer"},
    "vkBindImageMemory.memory": {"kept": "image"},
    "vkBindBufferMemory2*.pBindInfos": {"recorded": "pBindInfos.buffer"},
    "vkBindImageMemory2*.pBindInfos": {"recorded": "pBindInfos.image"},
    # The driver takes only the address, and reads nothing through it.
    "vkCmdSetCheckpointNV.pCheckpointMarker": {"length": 0},
    "vkGetMemoryHostPointerPropertiesEXT.pHostPointer": {"length": 0},
    # The program says here how much room the other argument has.
    "vkGetDeviceFaultInfoEXT.pFaultCounts": {"out": False},
    # A struct of the program's choice, which starts as this one does.
    "vkGetPipelinePropertiesEXT.pPipelineProperties": {"out": False},
}

# Such a command ends a handle although it is not named vkDestroy... or vkFree...
OTHER_DESTRUCTORS = frozenset({"vkReleasePerformanceConfigurationINTEL"})

# A new object goes on using these, as a view does its image, if its create info names one.
USED_AFTER_CREATION = frozenset(
    {
        "VkBuffer",
        "VkCuModuleNVX",
        "VkCudaModuleNV",
        "VkImage",
        "VkImageView",
        "VkTensorARM",
        "VkVideoSessionKHR",
    }
)

# The registry counts these as successes, but the command has not made every object.
NOTHING_MADE = frozenset(
    {
        "VK_INCOMPATIBLE_SHADER_BINARY_EXT",
        "VK_PIPELINE_COMPILE_REQUIRED",
        "VK_PIPELINE_COMPILE_REQUIRED_EXT",
    }
)
