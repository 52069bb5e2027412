"""Add two arrays of vectors in a kernel, on the first device that bullet_opencl finds."""

import structbind as sb
import structbind_bullet_opencl as bullet
from structbind_cl import api as cl
from structbind_jocl_sizeof import cl_float4, cl_mem

SOURCE = """
kernel void add(global float4 *sums, global const float4 *steps) {
    sums[get_global_id(0)] += steps[get_global_id(0)];
}
"""

# Handles pass between the two plugins as they are. This gives bullet_opencl's its methods.
device = sb.Pointer[cl.Device].wrap(bullet.device_ids()[0])[0]
sums = sb.Pointer[cl_float4]([cl_float4([n, 1, 2, 3]) for n in range(200)])
steps = sb.Pointer[cl_float4]([cl_float4([n, 10, 20, 30]) for n in range(200)])
size = len(sums) * sb.sizeof(cl_float4)

with cl.create_context([device]) as context, context.create_command_queue(device, 0) as queue:
    program = context.create_program_with_source([SOURCE])
    program.build()
    kernel = program.create_kernel("add")
    buffers = [context.create_buffer(cl.MEM_COPY_HOST_PTR, size, each) for each in (sums, steps)]
    for index, buffer in enumerate(buffers):
        kernel.set_arg(index, sb.Pointer[cl_mem]([buffer]))
    done = queue.enqueue_nd_range_kernel(kernel, None, [len(sums)])
    queue.enqueue_read_buffer(buffers[0], 0, sums, [done])

assert [list(each) for each in sums] == [[2 * n, 11, 22, 33] for n in range(200)]
print(f"the last sum is {list(sums[-1])} on {bullet.full_text(device, 'm_deviceName')}")
