"""Three plugins in one program: run an OpenCL kernel, with no cast between their types.

The platform comes from bullet_opencl, the struct's vectors from jocl_sizeof, and every call from
a plugin generated from the OpenCL header:

    structbind generate CL/cl.h --name cl --out structbind-cl --library OpenCL \\
        --use bullet_opencl --use jocl_sizeof
    pip install ./structbind-cl
"""

import sys
from contextlib import ExitStack

import structbind_cl as cl

import structbind as sb
import structbind_bullet_opencl as bullet
from structbind_jocl_sizeof import cl_float4, cl_int, cl_mem, opencl_source


class Body(sb.Struct):
    position: cl_float4 = sb.ZERO
    velocity: cl_float4 = sb.ZERO


KERNEL = """
kernel void advance(global Body *bodies) {
    global Body *body = &bodies[get_global_id(0)];
    body->position += 2 * body->velocity;
}
"""


def check(status: int, action: str) -> None:
    if status != cl.CL_SUCCESS:
        sys.exit(f"{action} failed with the OpenCL status {status}")


def advance(platform: bullet.cl_platform_id, bodies: sb.StructBuffer[Body]) -> None:
    """Run the kernel on the platform's first device, and read the result back into `bodies`."""
    size = len(bodies) * sb.sizeof(Body)
    status = sb.Pointer[cl_int]()
    device = sb.Pointer[cl.cl_device_id]()
    check(cl.clGetDeviceIDs(platform, cl.CL_DEVICE_TYPE_ALL, 1, device, None), "finding a device")
    print("on", bullet.full_text(device[0], "m_deviceName"))

    with ExitStack() as cleanup:
        context = cl.clCreateContext(None, 1, device, None, None, status)
        check(status[0], "creating the context")
        cleanup.callback(cl.clReleaseContext, context)

        queue = cl.clCreateCommandQueue(context, device[0], 0, status)
        check(status[0], "creating the queue")
        cleanup.callback(cl.clReleaseCommandQueue, queue)

        source = sb.Pointer[sb.CString]([opencl_source(Body) + KERNEL])
        program = cl.clCreateProgramWithSource(context, 1, source, None, status)
        check(status[0], "creating the program")
        cleanup.callback(cl.clReleaseProgram, program)
        check(cl.clBuildProgram(program, 1, device, None, None, None), "building the program")

        kernel = cl.clCreateKernel(program, "advance", status)
        check(status[0], "creating the kernel")
        cleanup.callback(cl.clReleaseKernel, kernel)

        memory = cl.clCreateBuffer(context, cl.CL_MEM_COPY_HOST_PTR, size, bodies, status)
        check(status[0], "creating the buffer")
        cleanup.callback(cl.clReleaseMemObject, memory)

        argument = sb.Pointer[cl_mem]([memory])
        check(cl.clSetKernelArg(kernel, 0, sb.sizeof(cl_mem), argument), "setting the argument")
        count = sb.Pointer[sb.size_t]([len(bodies)])
        check(
            cl.clEnqueueNDRangeKernel(queue, kernel, 1, None, count, None, 0, None, None),
            "running the kernel",
        )
        check(
            cl.clEnqueueReadBuffer(queue, memory, cl.CL_TRUE, 0, size, bodies, 0, None, None),
            "reading the result",
        )


def main() -> None:
    try:
        platform = bullet.platform_ids()[0]
    except sb.Error as error:
        sys.exit(str(error))
    bodies = sb.StructBuffer[Body]([Body(velocity=cl_float4([i, 1, 0, 0])) for i in range(3)])
    advance(platform, bodies)
    for body in bodies:
        print(f"x={body.position.x} y={body.position.y}")


if __name__ == "__main__":
    main()
