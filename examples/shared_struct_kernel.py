"""One struct definition for host and kernel: step particles in place on an OpenCL device.

Needs the plugin of the recipe examples/libraries/opencl, and a driver with double precision.
"""

import sys

from structbind_cl import api as cl

import structbind as sb
from structbind_jocl_sizeof import cl_double16, cl_float, cl_float3, cl_mem, cl_uint, opencl_source


class Particle(sb.Struct):
    steps: cl_uint = 0
    position: cl_float3 = sb.ZERO
    velocity: cl_float3 = sb.ZERO
    heights: cl_double16 = sb.ZERO


KERNEL = """
kernel void advance(global Particle *particles, float seconds) {
    global Particle *p = &particles[get_global_id(0)];
    p->velocity.z -= 10 * seconds;
    p->position += p->velocity * seconds;
    p->heights = p->heights.sF0123456789ABCDE;
    p->heights.s0 = p->position.z;
    p->steps++;
}
"""


def main() -> None:
    try:
        device = cl.get_platforms()[0].get_devices(cl.DEVICE_TYPE_ALL)[0]
    except (cl.Error, sb.LibraryNotFoundError) as error:
        sys.exit(f"no OpenCL device ({error}); `structbind probe bullet_opencl` says why")
    context = cl.create_context([device])
    queue = context.create_command_queue(device, 0)
    declaration = opencl_source(Particle)
    print(declaration)
    program = context.create_program_with_source([declaration, KERNEL])
    program.build()
    advance = program.create_kernel("advance")

    particles = sb.StructBuffer[Particle]([Particle(velocity=[i, 0, 20]) for i in range(4)])
    size = len(particles) * sb.sizeof(Particle)
    # The device works on the buffer's own memory, which is aligned to the 128 bytes of a double16.
    shared = context.create_buffer(cl.MEM_USE_HOST_PTR, size, particles)
    advance.set_arg(0, sb.Pointer[cl_mem]([shared]))
    advance.set_arg(1, sb.Pointer[cl_float]([0.5]))
    for _ in range(3):
        queue.enqueue_nd_range_kernel(advance, None, [len(particles)])

    # A device may cache host memory; mapping the buffer brings the host's copy up to date.
    with queue.enqueue_map_buffer(shared, cl.MAP_READ, 0, size):
        for p in particles:
            print(f"x={p.position.x} after {p.steps} steps; heights {list(p.heights)[:3]}")
    queue.finish()


if __name__ == "__main__":
    main()
