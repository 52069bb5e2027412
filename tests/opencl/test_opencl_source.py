"""`opencl_source`: its text, and what it refuses."""

import enum
import re
import shutil
import subprocess
import types
from contextlib import suppress
from typing import Annotated

import pytest

import structbind as sb
from structbind_jocl_sizeof import (
    cl_bool,
    cl_double,
    cl_float3,
    cl_half,
    cl_half4,
    cl_mem,
    opencl_source,
)


class Kind(enum.IntEnum):
    STATIC = 0


class Ray(sb.Struct):
    origin: cl_float3


def test_a_natural_layout_reads_as_written_by_hand_with_each_type_once():
    class Scene(sb.Struct, name="scene"):
        rays: Annotated[sb.Array[sb.Array[Ray]], sb.Length(2, 3)]
        kind: Annotated[Kind, sb.uint8]
        from_: Annotated[cl_bool, sb.Name("from")]
        label: Annotated[bytes, sb.Length(4)]
        time: cl_double

    # C's char is unsigned on ARM Linux, and a kernel's never is.
    assert opencl_source(Scene, Ray, Scene).replace("uchar label", "char label") == (
        "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n\n"
        "typedef struct Ray {\n    float3 origin;\n} Ray;\n\n"
        "typedef struct scene {\n"
        "    Ray rays[2][3];\n    uchar kind;\n    uint from;\n"
        "    char label[4];\n    double time;\n"
        "} scene;\n"
    )


def clang(source, version, *flags):
    if not shutil.which("clang"):
        pytest.skip("clang is not installed")
    command = ["clang", "--target=spir64", f"-cl-std=CL{version}", *flags, "-x", "cl", "-"]
    done = subprocess.run(command, input=source, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def struct_named(name, member):
    body = {"__annotations__": {"value": Annotated[sb.int32, sb.Name(member)]}}
    return types.new_class("Named", (sb.Struct,), {"name": name}, lambda made: made.update(body))


@pytest.mark.parametrize("version", ["1.2", "2.0"])
def test_every_word_of_the_compilers_own_header_is_refused_or_compiles(version):
    include = "#include <opencl-c.h>\n"
    words = sorted(set(re.findall(r"\b[A-Za-z_]\w*", clang(include, version, "-E", "-P", "-dD"))))
    sources = []
    for index, word in enumerate(words):
        for name, member in ((f"Holder{index}", word), (word, "value")):
            with suppress(sb.LayoutError):
                sources.append(opencl_source(struct_named(name, member)))
    assert len(sources) > 1000
    clang(include + "".join(sources), version, "-fsyntax-only", "-ferror-limit=0")


@pytest.mark.parametrize("name", ["step", "length", "min", "convert_int4_sat", "queue_t"])
def test_a_built_in_name_is_refused_for_a_type_and_kept_for_a_member(name):
    with pytest.raises(sb.LayoutError, match=f"'{name}' cannot be a name.*name="):
        opencl_source(struct_named(name, "value"))
    assert f"int {name};" in opencl_source(struct_named("Holder", name))


@pytest.mark.parametrize("name", ["atom_t", "M_POINTS", "Step", "work_group", "half_edge"])
def test_a_name_that_only_resembles_a_reserved_one_is_kept(name):
    clang(opencl_source(struct_named(name, name)), "2.0", "-fsyntax-only")


def test_halves_compile_for_a_device_that_has_them():
    class Halves(sb.Struct):
        one: cl_half
        four: cl_half4

    source = opencl_source(Halves) + f'_Static_assert(sizeof(Halves) == {sb.sizeof(Halves)}, "");'
    clang(source, "1.2", "-fsyntax-only")


class Empty(sb.Struct): ...


@pytest.mark.parametrize(
    ("annotation", "reason"),
    [
        (sb.Pointer[sb.int32], "pointer"),
        (sb.VoidPtr, "pointer"),
        (sb.CString, "pointer"),
        (cl_mem, "pointer"),
        (sb.Function[[], None], "pointer"),
        (Annotated[sb.Array[sb.VoidPtr], sb.Length(2)], "pointer"),
        (sb.size_t, "size of size_t"),
        (sb.ssize_t, "size of ssize_t"),
        (sb.ptrdiff_t, "size of ptrdiff_t"),
        (sb.intptr_t, "size of intptr_t"),
        (sb.uintptr_t, "size of uintptr_t"),
        (Annotated[sb.Vector[sb.size_t], sb.Length(2)], "size of size_t"),
        (sb.c_bool, "use cl_bool"),
        (sb.c_longdouble, "use cl_double"),
        (Annotated[sb.uint32, sb.Bits(3)], "bitfields"),
        (Annotated[sb.Array[sb.int32], sb.Flexible()], "flexible"),
        (Annotated[sb.Vector[sb.int8], sb.Length(32)], "got 32"),
        (Annotated[sb.uint16, sb.ByteOrder("big")], "big-endian"),
        (Annotated[sb.int32, sb.Name("local")], "'local' cannot be a name"),
        (Annotated[sb.int32, sb.Name("M_PI")], "'M_PI' cannot be a name"),
        (Annotated[sb.int32, sb.Name("float4")], "'float4' cannot be a name"),
        (Annotated[sb.int32, sb.Name("_padding0")], "'_padding0' cannot be a name"),
        (Empty, "empty"),
    ],
)
def test_what_a_kernel_cannot_share_is_refused_by_its_path(annotation, reason):
    class Inner(sb.Struct):
        fine: sb.int32
        bad: annotation

    class Outer(sb.Struct):
        fine: sb.int32
        inner: Inner

    with pytest.raises(sb.LayoutError, match=rf"^Outer\.inner\.bad cannot be shared.*{reason}"):
        opencl_source(Outer)


def test_a_big_endian_class_is_refused():
    class Packet(sb.Struct, byte_order="big"):
        flags: sb.uint8
        lengths: Annotated[sb.Array[sb.uint16], sb.Length(2)]

    with pytest.raises(sb.LayoutError, match=r"Packet\.lengths.*big-endian"):
        opencl_source(Packet)


@pytest.mark.parametrize(
    "name", ["kernel", "__global", "größe", "a; } b; kernel void c() {", "a\n"]
)
def test_a_name_never_becomes_code(name):
    with pytest.raises(sb.LayoutError):

        class Named(sb.Struct, name=name):
            value: sb.int32

        opencl_source(Named)


def test_two_types_of_one_name_are_refused():
    class Other(sb.Struct, name="Ray"):
        length: sb.float32

    with pytest.raises(sb.LayoutError, match="another type is named Ray"):
        opencl_source(Ray, Other)


def test_a_type_used_many_times_over_is_written_once():
    level = Ray
    for depth in range(30):

        class Pair(sb.Struct, name=f"Pair{depth}"):
            left: level
            right: level

        level = Pair
    assert opencl_source(level).count("typedef") == 31


@pytest.mark.parametrize("arguments", [(), (Ray(),), (cl_float3,), ("Ray",), (int,), (None,)])
def test_only_struct_and_union_classes_are_taken(arguments):
    with pytest.raises(TypeError, match="struct"):
        opencl_source(*arguments)
