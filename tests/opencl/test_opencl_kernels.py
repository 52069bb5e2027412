"""Real kernels, run through pyopencl, see the host's sizes, offsets and values."""

import enum
import random
import sys
import types
from typing import Annotated

import pytest

import structbind as sb
import structbind_jocl_sizeof as jocl

cl = pytest.importorskip("pyopencl")

ELEMENTS = ["char", "uchar", "short", "ushort", "int", "uint", "long", "ulong", "float", "double"]
LENGTHS = ["", 2, 3, 4, 8, 16]
KERNEL_TYPES = [f"{element}{length}" for element in ELEMENTS for length in LENGTHS]


class Level(enum.IntEnum):
    LOW = -1


def run(queue, source, memory, count=1):
    """Run the kernel `run` on host memory, in place."""
    kernel = cl.Program(queue.context, source).build(cache_dir=False).run
    shared = cl.Buffer(queue.context, cl.mem_flags.USE_HOST_PTR, hostbuf=memory)
    kernel(queue, (count,), None, shared)
    mapped, _ = cl.enqueue_map_buffer(queue, shared, cl.map_flags.READ, 0, shared.size, "uint8")
    mapped.base.release()
    queue.finish()


def evaluate(queue, declarations, expressions):
    """What the device's compiler makes of each constant expression."""
    results = sb.Pointer[jocl.cl_ulong](len(expressions))
    body = "".join(f"out[{i}] = {expression};\n" for i, expression in enumerate(expressions))
    run(queue, f"{declarations}\nkernel void run(global ulong *out) {{\n{body}}}", results)
    return dict(zip(expressions, results, strict=True))


def test_a_kernel_reports_each_types_size_and_alignment(queue):
    names, pragma = [*KERNEL_TYPES, "half"], ""
    if "cl_khr_fp16" in queue.device.extensions:
        names += [f"half{length}" for length in LENGTHS[1:]]
        pragma = "#pragma OPENCL EXTENSION cl_khr_fp16 : enable"
    expected = {f"sizeof({name})": jocl.Sizeof[f"cl_{name}"] for name in names}
    expected |= {f"__alignof__({name})": sb.alignof(f"cl_{name}") for name in names}
    assert evaluate(queue, pragma, list(expected)) == expected


def random_records(count):
    """Nested structs and unions with arrays, anonymous members, packing and stated alignment."""
    chance = random.Random(6)
    simple = [getattr(jocl, f"cl_{name}") for name in KERNEL_TYPES]
    simple += [sb.c_long, sb.wchar_t, Annotated[Level, sb.CEnum()], Annotated[str, sb.Length(5)]]
    simple += [Annotated[sb.Vector[sb.float32], sb.Length(3)]]
    simple += [types.new_class("loose", (sb.Vector[sb.int32],), {"length": 4, "align": 4})]
    records = []
    names = (f"f{i}" for i in range(sys.maxsize))

    def record(name, depth):
        annotations = {}
        for _ in range(chance.randint(1, 5)):
            small = [each for each in records if sb.sizeof(each) < 2000]
            member = chance.choice(small if small and chance.random() < 0.2 else simple)
            roll = chance.random()
            if roll < 0.15 and depth < 2:
                member = Annotated[record("Unnamed", depth + 1), sb.Anonymous()]
            elif roll < 0.3:
                member = Annotated[sb.Array[chance.choice(small + simple[:60])], sb.Length(3)]
            elif roll < 0.45:
                member = Annotated[member, chance.choice([sb.Align(32), sb.Packed()])]
            annotations[next(names)] = member
        if chance.random() < 0.1:
            annotations[next(names)] = Annotated[sb.Array[sb.uint32], sb.Length(3), sb.Anonymous()]
        base = chance.choice([sb.Struct, sb.Struct, sb.Union])
        options = chance.choice([{}, {}, {}, {"pack": 2}, {"packed": True}, {"align": 256}])
        return types.new_class(
            name, (base,), options, lambda b: b.update(__annotations__=annotations)
        )

    for index in range(count):
        records.append(record(f"Record{index}", 0))
    return records


def test_a_kernel_places_every_field_of_random_structs_as_the_host_does(queue):
    records = random_records(150)
    expected = {}
    for record in records:
        name, layout = record.__name__, sb.layout(record)
        expected |= {f"sizeof({name})": layout.size, f"__alignof__({name})": layout.alignment}
        for field in layout.fields:
            expected[f"__builtin_offsetof({name}, {field.c_name})"] = field.offset
            expected[f"sizeof(((global {name} *)0)->{field.c_name})"] = field.size
    assert evaluate(queue, jocl.opencl_source(*records), list(expected)) == expected


def test_a_kernel_updates_a_struct_buffer_in_place(queue):
    class Body(sb.Struct):
        tag: jocl.cl_char
        position: jocl.cl_float3
        alive: jocl.cl_bool
        state: jocl.cl_double16

    bodies = sb.StructBuffer[Body](
        [Body(tag=-i, position=[i, 2, 3], alive=0, state=range(i, i + 16)) for i in range(100)]
    )
    kernel = """
    kernel void run(global Body *bodies) {
        global Body *body = &bodies[get_global_id(0)];
        body->position = body->position.zyx * 2;
        body->state = body->state * 0.5 + body->tag;
        body->alive = body->tag < 0;
    }
    """
    run(queue, jocl.opencl_source(Body) + kernel, bodies, len(bodies))
    for i, body in enumerate(bodies):
        assert (body.position.x, body.position.y, body.position.z) == (6, 4, 2 * i)
        assert list(body.state) == [(i + k) * 0.5 - i for k in range(16)]
        assert (body.tag, body.alive) == (-i, i > 0)
