"""One struct definition for host and kernel: step particles in place on an OpenCL device.

Needs structbind-jocl-sizeof, pyopencl and an OpenCL driver with double precision.
"""

import sys

import numpy
import pyopencl as cl

import structbind as sb
from structbind_jocl_sizeof import cl_double16, cl_float3, cl_uint, opencl_source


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
        context = cl.create_some_context(interactive=False)
    except cl.Error as error:
        sys.exit(f"no OpenCL device ({error}); `structbind probe bullet_opencl` says why")
    queue = cl.CommandQueue(context)
    declaration = opencl_source(Particle)
    print(declaration)
    advance = cl.Program(context, declaration + KERNEL).build().advance

    particles = sb.StructBuffer[Particle]([Particle(velocity=[i, 0, 20]) for i in range(4)])
    # The device works on the buffer's own memory, which is aligned to the 128 bytes of a double16.
    flags = cl.mem_flags.READ_WRITE | cl.mem_flags.USE_HOST_PTR
    shared = cl.Buffer(context, flags, hostbuf=particles)
    for _ in range(3):
        advance(queue, (len(particles),), None, shared, numpy.float32(0.5))

    # A device may cache host memory; mapping the buffer brings the host's copy up to date.
    mapped, _ = cl.enqueue_map_buffer(queue, shared, cl.map_flags.READ, 0, shared.size, "uint8")
    with mapped.base:
        for p in particles:
            print(f"x={p.position.x} after {p.steps} steps; heights {list(p.heights)[:3]}")
    queue.finish()


if __name__ == "__main__":
    main()
