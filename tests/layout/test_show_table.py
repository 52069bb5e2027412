"""The table behind `structbind show`. Its figures are those of layouts.x86_64-linux.json."""

import textwrap
from typing import Annotated

import layout_cases
import pytest

import structbind as sb
from structbind._declare.annotations import ctype_of
from structbind._layout.targets import TARGETS
from structbind._tools.show import format_layout


def table(name, declared, target="x86_64-linux"):
    return format_layout(name, ctype_of(declared), TARGETS[target])


def test_anonymous_members_holes_and_tail_padding():
    assert table("Variant", layout_cases.Variant) == textwrap.dedent("""\
        struct Variant {                                      /* offset   size   bits */
            uint8_t  which;                                   /*      0      1        */
            /* hole: 7 bytes of padding */
            union {                                           /*      8     16        */
                double  real;                                 /*      8      8        */
                struct {                                      /*      8      4        */
                    int16_t lo;                               /*      8      2        */
                    int16_t hi;                               /*     10      2        */
                };
                uint8_t raw[11];                              /*      8     11        */
                /* tail padding: 5 bytes */
            };
            uint16_t after;                                   /*     24      2        */
            /* tail padding: 6 bytes */
        };
        /* x86_64-linux: size 32, alignment 8 */""")


def test_bitfields_show_their_bits_from_the_first_byte_they_touch():
    assert table("GapBits", layout_cases.GapBits) == textwrap.dedent("""\
        struct GapBits {                                      /* offset   size   bits */
            uint32_t mode:3;                                  /*      0      1   0..2 */
            uint32_t :6;                                      /*      0      2   3..8 */
            uint32_t rate:4;                                  /*      1      1   1..4 */
            /* hole: 2 bytes 3 bits of padding */
            uint32_t :0;                                      /*      4      0        */
            uint32_t gain:10;                                 /*      4      2   0..9 */
            /* hole: 6 bits of padding */
            uint8_t  tail;                                    /*      6      1        */
            /* tail padding: 1 byte */
        };
        /* x86_64-linux: size 8, alignment 4 */""")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("PackTwo", "} /* #pragma pack(2) */;"),
        ("PackedAligned", "} __attribute__((packed, aligned(4)));"),
        ("OverAligned", "counters[3]; /* aligned(64) */"),
        ("KeywordFields", "class; /* as class_ */"),
        ("FlexTail", "items[];"),
        ("ChainNode", "    int (*visit)(ChainNode *, void *);"),
        ("SmallUnion", "union SmallUnion {"),
        ("OpaqueDevice", "opaque"),
    ],
)
def test_what_shapes_a_layout_is_shown(name, text):
    assert text in table(name, getattr(layout_cases, name))


def test_a_fields_type_is_spelt_as_c_spells_it(build_c):
    Row = Annotated[sb.Array[sb.c_int], sb.Length(3)]
    Callback = sb.Function[[sb.Pointer[Row]], sb.CString]

    class Spelt(sb.Struct):
        rows: Annotated[sb.Array[sb.Pointer[Row]], sb.Length(2)]
        names: sb.Pointer[sb.CString]
        callbacks: Annotated[sb.Array[Callback], sb.Length(2)]
        slot: sb.Pointer[Callback]
        factory: sb.Function[[sb.c_long, sb.VarArgs], Callback]

    source = """
        typedef int Row[3];
        typedef const char *(*Callback)(Row *);
        extern Row *rows[2];
        extern const char **names;
        extern Callback callbacks[2], *slot, (*factory)(long, ...);
    """
    for field in sb.layout(Spelt).fields:
        same = f"__builtin_types_compatible_p(__typeof__({field.name}), {field.type})"
        source += f'_Static_assert({same}, "{field.name}");\n'
    build_c(source + table("Spelt", Spelt))


def test_types_without_fields_are_described():
    assert table("cl_long", sb.c_long, "i686-linux").splitlines() == [
        "cl_long: long (signed integer)",
        "/* i686-linux: size 4, alignment 4 */",
    ]
    vector = Annotated[sb.Vector[sb.float32], sb.Length(3)]
    assert table("float3", vector).startswith("float3: vector of 3 float\n")


def test_long_names_wrap_and_control_characters_are_escaped():
    class Long(sb.Struct):
        a_name_that_is_about_as_long_as_the_longest_ones_in_vulkans_registry: sb.uint64

    lines = table("Long\x1b[2J", Long).splitlines()
    assert lines[0].startswith("struct Long\\x1b[2J {")
    assert lines[-3].split() == ["/*", "0", "8", "*/"]
    assert max(map(len, lines)) == 80
