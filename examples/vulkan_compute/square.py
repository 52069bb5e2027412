"""Square 1,024 numbers in a compute shader, through the api that vk.xml gives.

    structbind generate vulkan/vulkan_core.h --name vk --out structbind-vk --library vulkan \\
        --notes-from /usr/share/vulkan/registry/vk.xml
    pip install ./structbind-vk
"""

from pathlib import Path

from structbind_vk import api as vk

import structbind as sb

NUMBERS = range(1024)
GROUP = 64  # the shader's local_size_x
STORAGE = vk.DESCRIPTOR_TYPE_STORAGE_BUFFER
COMPUTE = vk.PIPELINE_BIND_POINT_COMPUTE


def shared_buffer(
    gpu: vk.PhysicalDevice, device: vk.Device, size: int
) -> tuple[vk.Buffer, sb.Pointer[int]]:
    """A buffer for the shader, and its memory as this program sees it."""
    usage = vk.BUFFER_USAGE_STORAGE_BUFFER_BIT
    buffer = device.create_buffer(vk.BufferCreateInfo(size=size, usage=usage))
    needs = device.get_buffer_memory_requirements(buffer)
    wanted = vk.MEMORY_PROPERTY_HOST_VISIBLE_BIT | vk.MEMORY_PROPERTY_HOST_COHERENT_BIT
    kind = next(
        index
        for index, each in enumerate(gpu.get_memory_properties().memoryTypes)
        if needs.memoryTypeBits >> index & 1 and each.propertyFlags & wanted == wanted
    )
    info = vk.MemoryAllocateInfo(allocationSize=needs.size, memoryTypeIndex=kind)
    memory = device.allocate_memory(info)
    device.bind_buffer_memory(buffer, memory, 0)
    return buffer, sb.Pointer[sb.uint32].wrap(device.map_memory(memory, 0, size, 0))


def square(device: vk.Device, family: int, buffer: vk.Buffer) -> None:
    """Run the shader on the buffer, and wait for it."""
    binding = vk.DescriptorSetLayoutBinding(
        descriptorType=STORAGE, descriptorCount=1, stageFlags=vk.SHADER_STAGE_COMPUTE_BIT
    )
    set_layout = device.create_descriptor_set_layout(
        vk.DescriptorSetLayoutCreateInfo(pBindings=[binding])
    )
    layout = device.create_pipeline_layout(vk.PipelineLayoutCreateInfo(pSetLayouts=[set_layout]))
    code = sb.Pointer[sb.uint32].wrap(Path(__file__).with_suffix(".spv").read_bytes())
    stage = vk.PipelineShaderStageCreateInfo(
        stage=vk.SHADER_STAGE_COMPUTE_BIT,
        module=device.create_shader_module(vk.ShaderModuleCreateInfo(pCode=code)),
        pName="main",
    )
    [pipeline] = device.create_compute_pipelines(
        None, [vk.ComputePipelineCreateInfo(stage=stage, layout=layout)]
    )

    room = vk.DescriptorPoolSize(type=STORAGE, descriptorCount=1)
    sets = device.create_descriptor_pool(vk.DescriptorPoolCreateInfo(maxSets=1, pPoolSizes=[room]))
    [bound] = device.allocate_descriptor_sets(
        vk.DescriptorSetAllocateInfo(descriptorPool=sets, pSetLayouts=[set_layout])
    )
    whole = vk.DescriptorBufferInfo(buffer=buffer, range=vk.WHOLE_SIZE)
    device.update_descriptor_sets(
        [vk.WriteDescriptorSet(dstSet=bound, descriptorType=STORAGE, pBufferInfo=[whole])], []
    )

    pool = device.create_command_pool(vk.CommandPoolCreateInfo(queueFamilyIndex=family))
    [commands] = device.allocate_command_buffers(
        vk.CommandBufferAllocateInfo(commandPool=pool, commandBufferCount=1)
    )
    commands.begin(vk.CommandBufferBeginInfo())
    commands.cmd_bind_pipeline(COMPUTE, pipeline)
    commands.cmd_bind_descriptor_sets(COMPUTE, layout, 0, [bound], [])
    commands.cmd_dispatch(len(NUMBERS) // GROUP, 1, 1)
    to_host = vk.MemoryBarrier(
        srcAccessMask=vk.ACCESS_SHADER_WRITE_BIT, dstAccessMask=vk.ACCESS_HOST_READ_BIT
    )
    commands.cmd_pipeline_barrier(
        vk.PIPELINE_STAGE_COMPUTE_SHADER_BIT, vk.PIPELINE_STAGE_HOST_BIT, 0, [to_host], [], []
    )
    commands.end()

    queue = device.get_queue(family, 0)
    queue.submit([vk.SubmitInfo(pCommandBuffers=[commands])])
    queue.wait_idle()


def main() -> None:
    gpu = vk.create_instance(vk.InstanceCreateInfo()).enumerate_physical_devices()[0]
    families = enumerate(gpu.get_queue_family_properties())
    family = next(index for index, each in families if each.queueFlags & vk.QUEUE_COMPUTE_BIT)
    queue = vk.DeviceQueueCreateInfo(queueFamilyIndex=family, pQueuePriorities=[1.0])
    with gpu.create_device(vk.DeviceCreateInfo(pQueueCreateInfos=[queue])) as device:
        buffer, numbers = shared_buffer(gpu, device, len(NUMBERS) * sb.sizeof(sb.uint32))
        numbers[:] = NUMBERS
        square(device, family, buffer)
        assert list(numbers) == [number**2 for number in NUMBERS]
        print(f"{NUMBERS[-1]} squared is {numbers[-1]} on {gpu.get_properties().deviceName}")


if __name__ == "__main__":
    main()
