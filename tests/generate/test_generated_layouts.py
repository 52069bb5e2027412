"""The generated types against recorded compiler output, and against the compiler itself."""

import json
import platform
import shutil
import struct
from pathlib import Path

import pytest

import structbind as sb
from structbind._tools.generate.reading import attributes as attribute_reader

HEADERS = Path(__file__).with_name("headers")
CASES = Path(__file__).parents[1] / "layout" / "layouts.h"
RECORDED = json.loads(CASES.with_suffix(".x86_64-linux.json").read_text())

needs_clang = pytest.mark.skipif(not shutil.which("clang"), reason="clang is not installed")


@pytest.fixture(scope="module")
def cases(generate):
    return generate(CASES)


@pytest.fixture(scope="module")
def attributes(generate):
    return generate(HEADERS / "attributes.h")


def test_no_layout_case_is_left_out(cases):
    assert "left out" not in cases.stderr
    assert RECORDED.keys() <= cases.registered
    cases.verify()


@pytest.mark.optional
@pytest.mark.skipif(platform.machine() != "x86_64", reason="recorded on x86-64")
def test_sizes_and_alignments_are_those_that_gcc_recorded(cases):
    made = {name: (cases.registry[name].size, cases.registry[name].alignment) for name in RECORDED}
    assert made == {name: (case["size"], case["align"]) for name, case in RECORDED.items()}


@needs_clang
@pytest.mark.parametrize("target", ["i686-linux", "aarch64-macos", "armv7-linux"])
def test_the_declarations_stay_right_on_other_targets(cases, target):
    cases.verify(target)


def test_the_source_reads_like_the_header(cases):
    assert "class PackTwo(sb.Struct, pack=2):" in cases.source
    assert "class PackedAligned(sb.Struct, packed=True, align=4):" in cases.source
    assert "    ticks: Annotated[sb.uint32, sb.Bits(19)] = sb.ZERO\n" in cases.source
    assert [field.name for field in sb.layout(cases.module.PaddedInner).fields] == [
        "weight",
        "rank",
    ]


def test_values_go_through_anonymous_members_enums_and_text(cases):
    made = cases.module
    assert bytes(made.Variant(lo=1, hi=2))[8:12] == b"\1\0\2\0"
    assert made.EnumSizes(span=made.SPAN_HUGE).span is made.Span.SPAN_HUGE
    assert bytes(made.MacroSized(name="hé"))[:4] == b"h\xc3\xa9\0"
    assert made.ChainNode(pNext=made.ChainNode(depth=3)).pNext[0].depth == 3


def test_pragmas_and_attributes_are_recovered(attributes):
    structs = (HEADERS / "attributes.h").read_text().count("\ntypedef struct")
    assert len(attributes.registry.types(kind="struct")) == structs
    attributes.verify()


def test_an_alignment_without_effect_here_is_kept_for_other_targets(attributes):
    # On i686 a plain uint64_t would be at 4, and a double aligns its struct to 4, not 8.
    on_i686 = sb.layout(attributes.module.KeepsAlignmentOn32Bits, target="i686-linux")
    assert on_i686.fields[1].offset == 8
    assert sb.layout(attributes.module.WeakerThanNatural, target="i686-linux").alignment == 4


def test_a_typedef_whose_alignment_cannot_be_stated_is_not_registered(attributes):
    assert "attributes.h:7: left out Spaced32: its alignment would be 4" in attributes.stderr
    assert "Spaced32" not in attributes.registered


def test_standard_typedefs_keep_their_meaning_on_every_target(generate_from):
    made = generate_from("""
        #include <stddef.h>
        #include <stdint.h>
        typedef struct { size_t size; uint64_t wide; long word; uintptr_t address; } Sizes;
    """)
    layout = sb.layout(made.module.Sizes, target="x86_64-windows")
    assert [field.size for field in layout.fields] == [8, 8, 4, 8]
    assert made.registered == {"Sizes"}


def test_a_standard_name_with_another_meaning_is_not_trusted(generate_from):
    made = generate_from("typedef short uint32_t; typedef struct { uint32_t v; } Odd;")
    assert made.module.Odd(v=-1).v == -1
    made.verify()


def test_an_enum_with_a_stated_type_has_that_width(generate_from):
    made = generate_from("typedef enum : unsigned char { LOW, HIGH = 255 } Level;")
    assert made.registry["Level"].size == 1
    assert made.module.HIGH == 255


def test_a_member_without_a_python_type_keeps_its_room_as_bytes(generate_from):
    made = generate_from(
        "struct Big { char bytes; __int128 value; _Complex float pair[2]; };\n"
        "struct __attribute__((packed)) Tight { char tag; __int128 value; _Complex double *z; };"
    )
    assert "input.h:1: left out the type of Big.value: " in made.stderr
    assert made.module.Big(value=b"\1" * 16).value == b"\1" * 16
    assert made.registered == {"Big", "Tight"}
    made.verify()


def test_a_struct_that_cannot_be_declared_stays_usable_behind_pointers(generate_from):
    made = generate_from(
        "struct Big { __int128 value : 100; };\n"
        "struct Holds { struct Big big; };\n"
        "struct Points { struct Big *big; };\n"
    )
    assert (
        "input.h:1: left out Big: member value: structbind has no type for __int128" in made.stderr
    )
    assert "input.h:2: left out Holds: member big: Big is left out" in made.stderr
    assert "input.h:1: left out Big" in (made.folder / "README.md").read_text()
    assert issubclass(made.module.Big, sb.Opaque)
    assert made.registered == {"Points"}
    made.verify()


def test_halves_work_in_arrays_and_signatures(generate_from):
    made = generate_from("struct Halves { _Float16 pair[2]; void (*take)(_Float16); };")
    assert bytes(made.module.Halves(pair=[1, -2]))[:4] == struct.pack("2e", 1, -2)


def test_gccs_byte_order_is_kept_although_clang_ignores_it(generate_from):
    made = generate_from("""
        struct __attribute__((__scalar_storage_order__("big-endian"))) Stated { short n; };
        #pragma scalar_storage_order big-endian
        struct Under { short n; };
        #pragma scalar_storage_order default
        struct After { short n; };
    """).module
    assert bytes(made.Stated(n=1)) == bytes(made.Under(n=1)) == struct.pack(">h", 1)
    assert bytes(made.After(n=1)) == struct.pack("h", 1)


def test_the_fast_integers_are_those_of_the_compiler(generate_from):
    made = generate_from("#include <stdatomic.h>\nstruct Count { atomic_int_fast16_t n; };")
    made.verify()


def test_a_layout_that_differs_from_the_compilers_is_left_out(generate_from, monkeypatch):
    monkeypatch.setattr(attribute_reader, "is_packed", lambda children: False)
    made = generate_from(
        "struct __attribute__((packed)) Tight { char a; int b; };\nstruct Ok {int a;};"
    )
    assert "left out Tight: its size would be 8, but the compiler says 5" in made.stderr
    assert made.registered == {"Ok"}


def test_types_may_be_used_before_they_are_defined(generate_from):
    made = generate_from("""
        typedef struct Late Late;
        typedef Late Again;
        typedef Again *Handle;
        typedef int (*Visit)(struct Late by_value);
        struct Early { Handle handle; };
        struct Late { struct Early early; Visit visit; int n; };
    """)
    assert made.module.Early(handle=made.module.Again(n=4)).handle[0].n == 4
    made.verify()


def test_a_struct_is_written_before_a_function_pointer_that_takes_it(generate_from):
    made = generate_from("""
        struct Point;
        struct Early { int (*x_of)(struct Point); };
        struct Point { int x; };
    """).module
    assert made.Early(x_of=lambda point: point.x).x_of(made.Point(x=3)) == 3


def test_a_long_chain_of_types_needs_no_recursion(generate_from):
    count = 1200
    chain = "".join(f"struct S{n} {{ struct S{n + 1} *next; }};\n" for n in range(count))
    made = generate_from(chain, "--only", "S0")
    assert len(made.registered) == count + 1
