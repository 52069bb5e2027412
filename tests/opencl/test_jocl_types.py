"""JOCL's constants and the types behind them, against CL/cl.h."""

import struct
import subprocess

import pytest

import structbind as sb
import structbind_jocl_sizeof as jocl
from structbind.testing import assert_layouts

FORMATS = {
    "char": "b",
    "uchar": "B",
    "short": "h",
    "ushort": "H",
    "int": "i",
    "uint": "I",
    "long": "q",
    "ulong": "Q",
    "half": "e",
    "float": "f",
    "double": "d",
}
HANDLES = ["platform_id", "device_id", "context", "command_queue", "mem"]
HANDLES += ["program", "kernel", "event", "sampler"]
ON_JOCLS_PAGE = [
    *(f"cl_{name}" for name in (*FORMATS, *HANDLES)),
    *(f"cl_{name}{n}" for name in FORMATS if name != "half" for n in (2, 4, 8, 16)),
    "POINTER",
    "size_t",
]
ADDED = ["cl_bool", *(f"cl_{name}3" for name in FORMATS), *(f"cl_half{n}" for n in (2, 4, 8, 16))]
NAMES = ON_JOCLS_PAGE + ADDED


def test_exactly_these_names_are_registered_and_exported():
    assert len(ON_JOCLS_PAGE) == 62
    assert sorted(info.name for info in sb.registry().types(plugin="jocl_sizeof")) == sorted(NAMES)
    assert sorted(jocl.Sizeof) == sorted(NAMES)
    assert sorted(jocl.__all__) == sorted([*NAMES, "Sizeof", "opencl_source"])


def test_every_size_equals_the_compilers(opencl_headers, build_c):
    lines = "".join(f'printf("%zu ", sizeof({name}));\n' for name in NAMES)
    program = build_c(
        f"#include <CL/cl.h>\n#include <stdio.h>\n#define POINTER void *\nint main() {{ {lines} }}",
        "-DCL_TARGET_OPENCL_VERSION=120",
        shared=False,
    )
    expected = [int(word) for word in subprocess.check_output([program]).split()]
    assert [getattr(jocl.Sizeof, name) for name in NAMES] == expected
    assert [getattr(sb.Sizeof, name) for name in NAMES] == expected
    assert [sb.sizeof(getattr(jocl, name)) for name in NAMES] == expected


def test_layouts_equal_the_header(opencl_headers):
    assert_layouts("jocl_sizeof")


def test_sizeof_loads_no_other_plugin_and_suggests_a_name(run_python):
    printed = run_python(
        """
        import sys
        from structbind_jocl_sizeof import Sizeof
        assert "structbind_bullet_opencl" not in sys.modules
        try:
            Sizeof.cl_flaot4
        except AttributeError as error:
            print(error)
        """
    )
    assert "did you mean 'cl_float4'" in printed


@pytest.mark.parametrize("length", [2, 3, 4, 8, 16])
@pytest.mark.parametrize(("element", "code"), FORMATS.items())
def test_a_vector_works_alone_as_a_field_and_in_a_buffer(element, code, length):
    vector_type = getattr(jocl, f"cl_{element}{length}")
    values = list(range(1, length + 1))
    packed = struct.pack(
        f"{length}{code}" + ("x" * struct.calcsize(code) if length == 3 else ""), *values
    )

    class Holder(sb.Struct):
        tag: jocl.cl_char
        vector: vector_type

    assert list(vector_type(values)) == values
    assert bytes(Holder(tag=0, vector=values)) == bytes(len(packed)) + packed
    buffer = sb.Pointer[vector_type]([vector_type(), values])
    assert buffer.address % len(packed) == 0
    assert bytes(buffer) == bytes(len(packed)) + packed
    assert [getattr(buffer[1], f"s{i:x}") for i in range(length)] == values
    assert [getattr(buffer[1], f"s{i:X}") for i in range(length)] == values
    assert [getattr(buffer[1], name) for name in "xyzw"[:length]] == values[:4]


def test_named_elements_write_through_to_the_struct():
    class Body(sb.Struct):
        at: jocl.cl_int3
        wide: jocl.cl_uchar16

    body = Body()
    body.at.x, body.at.s1, body.at[2], body.wide.sF = 1, 2, 3, 4
    assert bytes(body) == struct.pack("3i19xB", 1, 2, 3, 4)


def test_a_wrong_element_or_value_changes_nothing():
    vector = jocl.cl_uchar3([1, 2, 3])
    for name in ("w", "s3", "xy"):
        with pytest.raises(AttributeError):
            setattr(vector, name, 9)
        assert not hasattr(vector, name)
    with pytest.raises(OverflowError):
        vector.x = 256
    with pytest.raises(IndexError):
        vector[3] = 9
    with pytest.raises(ValueError):
        jocl.cl_uchar3([1, 2, 3, 4])
    assert list(vector) == [1, 2, 3]


def test_a_half_is_a_number():
    assert bytes(sb.Pointer[jocl.cl_half]([1.5])) == struct.pack("e", 1.5)


def test_halves_travel_as_the_host_compiler_passes_them(opencl_headers, build_c):
    class Pair(sb.Struct):
        a: jocl.cl_half
        b: jocl.cl_half

    source = """
    #include <CL/cl_platform.h>
    typedef struct { cl_half a, b; } Pair;
    int bits(Pair pair) { return pair.b; }
    cl_half negate(cl_half half) { return half ^ 0x8000; }
    """
    library = sb.Library(build_c(source, "-DCL_TARGET_OPENCL_VERSION=120"))

    @library.function
    def bits(pair: Pair) -> sb.c_int: ...

    @library.function
    def negate(half: jocl.cl_half) -> jocl.cl_half: ...

    assert bits(Pair(a=0.5, b=1.0)) == struct.unpack("H", struct.pack("e", 1.0))[0]
    assert negate(1.5) == -1.5


def test_every_vector_travels_as_the_host_compiler_passes_it(opencl_headers, build_c):
    lengths = {f"cl_{element}{n}": n for element in FORMATS for n in (2, 3, 4, 8, 16)}
    source = "#include <CL/cl_platform.h>\n" + "".join(
        f"{name} copy_{name}(double before, {name} v, int after) {{"
        "  if (before == 0.5 && after == 7) v.s[0] = v.s[1]; return v; }\n"
        for name in lengths
    )
    library = sb.Library(build_c(source, "-DCL_TARGET_OPENCL_VERSION=120", "-Wno-psabi"))
    for name, length in lengths.items():
        vector = getattr(jocl, name)
        signature = sb.Function[[sb.float64, vector, sb.c_int], vector]
        copy = signature.from_address(library.address(f"copy_{name}"))
        values = list(range(1, length + 1))
        assert list(copy(0.5, vector(values), 7)) == [2, *values[1:]], name


def test_handles_are_distinct_types():
    class Arguments(sb.Struct):
        memory: jocl.cl_mem

    assert Arguments(memory=jocl.cl_mem.from_address(64)).memory.address == 64
    with pytest.raises(TypeError, match="cl_event"):
        Arguments(memory=jocl.cl_event.from_address(64))
