"""The compiler check finds each kind of fault, and never passes what it could not check."""

import enum
import shutil
from typing import Annotated

import pytest
from verify_cases import (
    ALL_TARGETS,
    LANGUAGES,
    TARGETS,
    faults,
    needs_clang,
    needs_cxx,
    statuses,
    struct,
)

import structbind as sb
from structbind._tools.verify import Mismatch, check_types


def bits(scalar, width):
    return Annotated[scalar, sb.Bits(width)]


def array(element, length):
    return Annotated[sb.Array[element], sb.Length(length)]


class Mode(enum.IntEnum):
    OFF = 0
    ON = 1


Pair = struct(a=sb.int32, b=sb.int32)
PAIR = "typedef struct { int32_t a, b; } Pair;\n"

# C members, the wrong declaration, and everything that is wrong with it.
FAULTS = {
    "swapped": (
        "int32_t a, b;",
        struct(b=sb.int32, a=sb.int32),
        [("b", "offset", 0, 4), ("a", "offset", 4, 0)],
    ),
    "short": ("int32_t a, b;", struct(a=sb.int32), [(None, "size", 4, 8)]),
    "narrow": ("int32_t a, b;", struct(a=sb.int32, b=sb.int16), [("b", "size", 2, 4)]),
    "loose": (
        "int32_t a __attribute__((aligned(8))), b;",
        Pair,
        [(None, "alignment", 4, 8)],
    ),
    "sign": ("uint32_t a;", struct(a=sb.int32), [("a", "signedness", "signed", "unsigned")]),
    "real": ("float a;", struct(a=sb.int32), [("a", "kind", "integer", "floating point")]),
    "half": (
        "uint16_t a; int16_t b;",
        struct(a=sb.float16, b=sb.float16),
        [("b", "kind", "floating point", "integer")],
    ),
    "decayed": (
        "int32_t a[sizeof(void *) / 4] __attribute__((aligned(sizeof(void *))));",
        struct(a=sb.VoidPtr),
        [("a", "kind", "pointer", "array")],
    ),
    "absent": ("int32_t a, c;", Pair, [("b", "presence", "b", None)]),
    "widths": (
        "uint32_t a:3, b:5;",
        struct(a=bits(sb.uint32, 4), b=bits(sb.uint32, 5)),
        [("a", "bit_width", 4, 3), ("b", "bit_offset", 4, 3)],
    ),
    "bit_sign": (
        "int32_t a:3;",
        struct(a=bits(sb.uint32, 3)),
        [("a", "signedness", "unsigned", "signed")],
    ),
    "not_bits": ("uint32_t a;", struct(a=bits(sb.uint32, 3)), [("a", "bit_width", 3, 32)]),
    "not_plain": ("uint32_t a:3;", struct(a=sb.uint32), [("a", "bit_width", None, 3)]),
    "elements": (
        "float a[2];",
        struct(a=array(sb.int32, 2)),
        [("a[0]", "kind", "integer", "floating point")],
    ),
    "nested": (
        "int32_t a; struct { int32_t b, a; } inner[2];",
        struct(a=sb.int32, inner=array(Pair, 2)),
        [("inner[0].a", "offset", 4, 8), ("inner[0].b", "offset", 8, 4)],
    ),
    "second_use": (
        "Pair a; struct { int32_t b, a; } inner;",
        struct(a=Pair, inner=Pair),
        [("inner.a", "offset", 8, 12), ("inner.b", "offset", 12, 8)],
    ),
    "flexible": (
        "int32_t a; int16_t rest[];",
        struct(a=sb.int32, rest=Annotated[sb.Array[sb.int32], sb.Flexible()]),
        [("rest[0]", "size", 4, 2)],
    ),
}


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("language", LANGUAGES)
def test_each_fault_is_named_with_both_values(check, language, target):
    text = PAIR + "".join(f"struct {name}_ {{ {c} }};\n" for name, (c, _, _) in FAULTS.items())
    types = {f"{name}_": declared for name, (_, declared, _) in FAULTS.items()}
    checks = check(
        text, types | {"Pair": struct(a=sb.int32, b=sb.int32)}, target, language=language
    )
    assert checks.pop("Pair").status == "passed"
    assert set(statuses(checks).values()) == {"failed"}
    assert {name: list(check.mismatches) for name, check in checks.items()} == {
        f"{name}_": [Mismatch(*fault) for fault in found] for name, (*_, found) in FAULTS.items()
    }


@pytest.mark.parametrize("language", LANGUAGES)
def test_a_fault_in_a_registered_member_is_reported_once(check, language):
    swapped = struct(b=sb.int32, a=sb.int32)
    text = PAIR + "typedef struct { Pair one, two[2]; } Outer;"
    types = {"Outer": struct(one=swapped, two=array(swapped, 2)), "Pair": swapped}
    assert statuses(check(text, types, language=language)) == {"Outer": "passed", "Pair": "failed"}


def test_a_struct_that_doubles_at_each_level_is_not_walked_leaf_by_leaf(check):
    text, declared = "typedef uint8_t T0;", sb.int8
    for level in range(16):
        text += f"typedef struct {{ T{level} a, b; }} T{level + 1};"
        declared = struct(a=declared, b=declared)
    found = check(text, {"T16": declared})["T16"].mismatches
    assert [mismatch.field for mismatch in found] == ["a." * 15 + "a", "a." * 15 + "b"]


def test_a_registered_chain_that_doubles_at_each_level_is_checked_link_by_link(check):
    # Leaf by leaf, this would be 2**90 comparisons.
    text, types = "typedef uint8_t T0;", {"T0": sb.uint8}
    for level in range(90):
        text += f"typedef union {{ T{level} a, b; }} T{level + 1};"
        fields = dict.fromkeys("ab", types[f"T{level}"])
        types[f"T{level + 1}"] = type(sb.Union)("Link", (sb.Union,), {"__annotations__": fields})
    assert set(statuses(check(text, types)).values()) == {"passed"}


@pytest.mark.parametrize("target", [None, *ALL_TARGETS])
def test_complex_numbers_are_told_from_other_types_of_their_size(check, target):
    text = """
        typedef struct { char tag; float _Complex a; double _Complex b[2]; } Right;
        typedef struct { double _Complex a; } Wider;
        typedef struct { float a[2]; struct { int32_t x, y; } b; float _Complex c; } Mixed;
        typedef double _Complex (*Turn)(float _Complex);
    """
    types = {
        "Right": struct(tag=sb.c_char, a=sb.complex64, b=array(sb.complex128, 2)),
        "Wider": struct(a=sb.complex64),
        "Mixed": struct(a=sb.complex64, b=sb.complex64, c=array(sb.float32, 2)),
        "Turn": sb.Function[[sb.float64], sb.float64],
    }
    found = faults(check(text, types, target))
    assert ("a", "size", 8, 16) in found.pop("Wider")
    assert [fault[1:] for fault in found.pop("Turn")] == [("kind", "floating point", "complex")] * 2
    assert found == {
        "Mixed": [("a", "kind", "complex", "array"), ("b", "kind", "complex", "struct or union")]
    }


@needs_cxx
def test_a_complex_number_may_stand_for_the_class_of_cxx(check):
    text = "#include <complex>\nstruct S { std::complex<double> a; _Complex float b; };"
    declared = struct(a=sb.complex128, b=sb.complex64)
    assert faults(check(text, {"S": declared}, language="c++")) == {}


def test_a_mismatch_reads_as_a_sentence():
    assert [str(Mismatch("b", "bit_offset", 4, 3)), str(Mismatch("b_", "presence", "b", None))] == [
        "b: bit offset is declared as 4, but the compiler says 3",
        "b_: the C type has no member 'b'",
    ]


@pytest.mark.parametrize("language", LANGUAGES)
def test_types_other_than_records_are_checked(check, language):
    class Device(sb.Opaque): ...

    text = """
        typedef uint32_t flags; typedef enum { OFF, ON } mode; typedef struct device *handle;
        typedef float float4 __attribute__((vector_size(16)));
        typedef int (*callback)(void); typedef int function(void); typedef int16_t row[3];
    """
    callback = sb.Function[[], sb.c_int]
    right = {
        "flags": sb.uint32,
        "mode": Annotated[Mode, sb.int32],
        "handle": sb.Pointer[Device],
        "float4": Annotated[sb.Vector[sb.float32], sb.Length(4)],
        "callback": callback,
        "function": callback,
        "row": array(sb.int16, 3),
    }
    wrong = {
        "flags": Annotated[Mode, sb.int32],
        "mode": Annotated[Mode, sb.uint8],
        "handle": sb.float64,
        "float4": Annotated[sb.Vector[sb.int32], sb.Length(4)],
        "callback": sb.uint16,
        "function": sb.uint8,
        "row": array(sb.uint16, 3),
    }
    checks = check(text, right | {"device": Device, "gadget": Device}, language=language)
    assert statuses(checks) == dict.fromkeys([*right, "device"], "passed") | {"gadget": "failed"}
    assert statuses(check(text, wrong, language=language)) == dict.fromkeys(wrong, "failed")


@pytest.mark.parametrize("language", LANGUAGES)
def test_tags_are_found_beside_functions_of_the_same_name(check, language):
    text = """
        struct __attribute__((aligned(4))) stat_ { int32_t a, b; }; int stat_(void);
        union either { int32_t a; }; enum mode { OFF, ON }; struct only_declared;
        extern struct stat_ variable;
        #define NOTHING
    """
    types = {
        "stat_": Pair,
        "either": struct(a=sb.int32),
        "mode": Annotated[Mode, sb.CEnum()],
        "only_declared": Pair,
        "variable": Pair,
        "NOTHING": sb.c_int,
        "unheard_of": Pair,
    }
    checks = check(text, types, language=language, optional=["*"])
    assert [(c.status, c.reason) for c in checks.values()] == [
        *[("passed", None)] * 3,
        ("unchecked", "the headers leave the type incomplete"),
        *[("unchecked", "the headers do not declare the type")] * 3,
    ]


def test_a_tag_is_preferred_to_a_pointer_typedef_for_a_struct(check):
    text = "typedef struct Node { int32_t a, b; } *Node;"
    assert check(text, {"Node": Pair})["Node"].status == "passed"
    assert check(text, {"Node": sb.Pointer[Pair]})["Node"].status == "passed"


def test_a_member_that_python_mangles_keeps_its_c_name(check):
    class _Padded(sb.Struct):
        __pad: sb.int32

    assert (
        check("struct padded { int32_t __pad; };", {"padded": _Padded})["padded"].status == "passed"
    )


@pytest.mark.parametrize("target", TARGETS)
def test_names_need_not_be_ascii(check, target):
    text = "typedef struct { int32_t größe; } Café; struct Thé { int32_t a; };"
    types = {"Café": struct(größe=sb.int32), "Thé": struct(a=sb.int32)}
    assert statuses(check(text, types, target)) == {"Café": "passed", "Thé": "passed"}


def test_big_endian_bitfields_are_compared_by_the_bits_that_they_occupy(check):
    class Nibbles(sb.Struct, byte_order="big"):
        high: bits(sb.uint8, 4)
        low: bits(sb.uint8, 4)

    class Wide(sb.Struct, byte_order="big"):
        value: bits(sb.uint16, 12)

    text = """
        struct __attribute__((scalar_storage_order("big-endian"))) stated { uint16_t value:12; };
        struct reversed { uint8_t low:4, high:4; };
        struct unstated { uint16_t value:12; };
    """
    checks = check(text, {"stated": Wide, "reversed": Nibbles, "unstated": Wide})
    assert (checks["stated"].status, checks["reversed"].status) == ("passed", "passed")
    assert checks["unstated"].mismatches == (Mismatch("value", "byte_order", "big", "little"),)


def test_gcc_serves_where_there_is_no_cc(check, monkeypatch, tmp_path):
    for program in ("gcc", "as"):
        (tmp_path / program).symlink_to(shutil.which(program))
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("CC", raising=False)
    assert statuses(check(PAIR, {"Pair": Pair})) == {"Pair": "passed"}


def test_qualified_members_are_seen_through(check):
    text = """struct S { void *_Atomic p; _Atomic int32_t a; const volatile uint32_t b:3;
                         char *const restrict q; const float c[2]; };"""
    declared = struct(
        p=sb.VoidPtr, a=sb.int32, b=bits(sb.uint32, 3), q=sb.CString, c=array(sb.float32, 2)
    )
    assert check(text, {"S": declared})["S"].status == "passed"


@pytest.mark.parametrize("target", TARGETS)
def test_a_field_may_share_its_name_with_a_macro(check, target):
    text = """
        struct Hidden { int32_t a; int32_t b:4; };
        struct Reached { struct { int32_t first, second; } both; };
        #define a 17
        #define b both.second
    """
    types = {"Hidden": struct(a=sb.int32, b=bits(sb.int32, 4)), "Reached": Pair}
    checks = check(text, types, target)
    assert checks["Hidden"].status == "passed"
    assert checks["Reached"].mismatches == (Mismatch("a", "presence", "a", None),)


CLASSES = """
    namespace ort { template <class T, int N> class Base {
        protected: T *p_ = nullptr; ~Base() {} }; }
    struct Info;
    class Private { Private(); uint32_t a:3, b:5; };
    struct Defaults { int32_t a = 7; uint32_t b:5; };
    struct Referring { int8_t &a; static int b; };
"""


@needs_cxx
def test_cxx_private_members_templates_and_defaults(check):
    types = {
        "Base": struct(p_=sb.VoidPtr),
        "Private": struct(a=bits(sb.uint32, 3), b=bits(sb.uint32, 6)),
        "Defaults": struct(a=sb.int32, b=bits(sb.uint32, 5)),
        "Referring": struct(a=sb.VoidPtr),
    }
    checks = check(CLASSES, types, language="c++", spellings={"Base": "ort::Base<Info, 2>"})
    assert checks.pop("Private").mismatches == (Mismatch("b", "bit_width", 6, 5),)
    assert statuses(checks) == dict.fromkeys(checks, "passed")


@needs_clang
def test_bits_that_only_a_running_program_shows_are_unchecked_on_another_target(check):
    types = {"Private": struct(a=bits(sb.uint32, 3), b=bits(sb.uint32, 5))}
    result = check(CLASSES, types, "wasm32", language="c++")["Private"]
    assert result.status == "unchecked"
    assert "a, b" in result.reason


def test_a_bitfield_in_a_huge_struct_is_checked(check):
    declared = struct(data=array(sb.uint32, 2**24 + 1), a=bits(sb.uint32, 3))
    text = "struct Huge { uint32_t data[(1 << 24) + 1]; uint32_t :1, a:3; };"
    start = 32 * (2**24 + 1)
    mismatches = check(text, {"Huge": declared})["Huge"].mismatches
    assert mismatches == (Mismatch("a", "bit_offset", start, start + 1),)


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("language", LANGUAGES)
def test_a_header_large_enough_to_be_precompiled_is_checked_alike(check, language, target):
    text = f'#define FILLER "{"x" * 10**6}"\n#define SLOTS 8\ntypedef struct {{ int32_t b, a; }} P;'
    checks = check(text, {"P": Pair}, target, language=language, values={"SLOTS": 4})
    assert faults(checks) == {
        "P": [("a", "offset", 0, 4), ("b", "offset", 4, 0)],
        "SLOTS": [(None, "value", 4, 8)],
    }


def test_flags_reach_the_compiler(check):
    text = "typedef WIDTH word; static int unused;"
    flags = ["-DWIDTH=unsigned short", "-Wall", "-Werror", "-Wfatal-errors", "-O2", "-flto"]
    checks = check(text, {"unused": sb.c_int, "word": sb.uint16}, flags=flags)
    assert statuses(checks) == {"unused": "failed", "word": "passed"}


def test_without_headers_nothing_passes():
    for headers, reason in [
        (None, "no headers are named"),
        (sb.Headers("no/such.h"), "header 'no/such.h' is not installed"),
    ]:
        [result] = check_types({"int": sb.c_int}, headers)
        assert (result.status, result.reason) == ("unchecked", reason)


def test_installed_headers_are_used_when_another_is_missing():
    found, lost = check_types({"uint8_t": sb.uint8, "X": Pair}, sb.Headers("stdint.h", "gone.h"))
    assert (found.status, lost.status) == ("passed", "unchecked")
    assert "'gone.h' is not installed" in lost.reason


@pytest.mark.parametrize("text", ["#error broken \x1b[2J", "int broken(", '#include "broken.h"'])
def test_a_header_that_does_not_compile_fails(check, text):
    result = check(PAIR + text + "\n", {"Pair": Pair})["Pair"]
    assert result.status == "failed"
    assert "do not compile" in result.reason
    assert result.reason.isprintable()


@needs_clang
def test_a_header_that_needs_another_systems_library_is_unchecked(check):
    result = check("#include <windows.h>\n" + PAIR, {"Pair": Pair}, "x86_64-windows")["Pair"]
    assert result.status == "unchecked"
    assert "'windows.h'" in result.reason


def test_a_declaration_that_the_target_refuses_fails(check):
    class Wide(sb.Struct, align=16384):
        a: sb.int32

    result = check(PAIR, {"Wide": Wide}, "x86_64-windows")["Wide"]
    assert result.status == "failed"
    assert "8192" in result.reason


@pytest.mark.parametrize("compiler", ["no-such-compiler", "false", "'unclosed"])
def test_without_a_compiler_nothing_passes(check, monkeypatch, compiler):
    monkeypatch.setenv("CC", compiler)
    result = check(PAIR, {"Pair": Pair})["Pair"]
    assert result.status == "unchecked"
    assert compiler in result.reason


def test_another_target_without_clang_is_unchecked(check, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    result = check(PAIR, {"Pair": Pair}, "wasm32")["Pair"]
    assert result.status == "unchecked"
    assert "needs clang" in result.reason


def test_names_stay_text(check):
    names = ["Pair; int x", "Pair /*", "Pair)", "Pair\n#error", "<:Pair:>", "*", "Pair // x"]
    checks = check(PAIR, dict.fromkeys([*names, "Pair"], Pair))
    assert statuses(checks) == dict.fromkeys(names, "unchecked") | {"Pair": "passed"}


@pytest.mark.parametrize("name", ['a "b" <c>.h', "-rf $HOME.h", "naïve\\??=.h"])
def test_paths_stay_text(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "beside.h").write_text("#include <stdint.h>\n" + PAIR)
    (tmp_path / name).write_text('#include "beside.h"\n')
    assert check_types({"Pair": Pair}, sb.Headers(name))[0].status == "passed"


def test_compiler_runs_do_not_grow_with_the_number_of_types(check, monkeypatch, tmp_path):
    log = tmp_path / "runs"
    wrapper = tmp_path / "counting-cc"
    wrapper.write_text(f'#!/bin/sh\necho >> "{log}"\nexec cc "$@"\n')
    wrapper.chmod(0o755)
    monkeypatch.setenv("CC", str(wrapper))
    # A third are right, a third lack a member, and a third are not declared.
    text = "".join(f"struct S{i} {{ int32_t a, {'bc'[i % 2]}; }};" for i in range(200))
    checks = check(text, {f"S{i}": Pair for i in range(300)})
    assert list(statuses(checks).values()) == ["passed", "failed"] * 100 + ["failed"] * 100
    assert len(log.read_text()) <= 12


@pytest.mark.parametrize(
    ("members", "wrong"),
    [
        ("*first, *a, *b, *fourth", []),
        ("*first, *a, *b, *fourth, *newer", []),
        ("*first, *a", []),
        ("*first, *a, *fourth", [("fourth", "offset")]),
        ("*first, *a, *b, *renamed", [("fourth", "presence")]),
    ],
)
def test_a_growing_table_with_a_gap_is_compared_as_far_as_both_go(check, members, wrong):
    gap = Annotated[sb.Array[sb.VoidPtr], sb.Length(2), sb.Anonymous()]
    table = struct(first=sb.VoidPtr, _1=gap, fourth=sb.VoidPtr)
    assert [field.name for field in sb.layout(table).fields] == ["first", "fourth"]
    text = f"typedef struct {{ void {members}; }} Table;"
    found = check(text, {"Table": table}, growing=["Table"])["Table"]
    assert [(each.field, each.property) for each in found.mismatches] == wrong
    assert found.status == ("failed" if wrong else "passed")


@pytest.mark.parametrize(
    ("before", "flags"),
    [
        ('struct __attribute__((scalar_storage_order("big-endian")))', []),
        ("#pragma scalar_storage_order big-endian\nstruct", []),
        ("struct", ["-fsso-struct=big-endian"]),
    ],
)
def test_a_number_that_gcc_reverses_must_be_declared_so(check, monkeypatch, before, flags):
    monkeypatch.setenv("CC", "gcc")
    more = Annotated[sb.Array[sb.float32], sb.Length(2)]
    fields = {"port": sb.uint16, "tag": sb.uint8, "more": more}
    big = type(sb.Struct)("Big", (sb.Struct,), {"__annotations__": fields}, byte_order="big")
    text = f"{before} Wire {{ uint16_t port; uint8_t tag; float more[2]; }};"
    types = {"Wire": struct(**fields), "Right": big}
    assert faults(check(text, types, flags=flags, spellings={"Right": "struct Wire"})) == {
        "Wire": [("port", "byte_order", "little", "big"), ("more", "byte_order", "little", "big")]
    }


def test_a_plain_integer_may_be_declared_in_network_order(check):
    declared = struct(port=Annotated[sb.uint16, sb.ByteOrder("big")])
    assert faults(check("struct Address { uint16_t port; };", {"Address": declared})) == {}


@pytest.mark.parametrize("language", LANGUAGES)
def test_what_each_pointer_in_a_type_points_to_is_compared(check, language):
    text = """
        struct Pair { int32_t a, b; };
        struct Other { int32_t a, b; };
        typedef double *Reals;
        struct Holder {
            double *numbers; int64_t **rows; struct Other *pair; struct { float *deep; } inner[2];
            struct { int64_t a, b; } *unnamed; int32_t *function;
            void *any; uintptr_t number; struct Pair *right; const unsigned char *text; void *call;
        };
    """
    int32, call = sb.Pointer[sb.int32], sb.Function[[], None]
    holder = struct(
        numbers=sb.Pointer[sb.float32],
        rows=sb.Pointer[int32],
        pair=sb.Pointer[Pair],
        inner=Annotated[sb.Array[struct(deep=int32)], sb.Length(2)],
        unnamed=sb.Pointer[struct(a=sb.int64)],
        function=call,
        any=int32,
        number=sb.Pointer[Pair],
        right=sb.Pointer[Pair],
        text=sb.CString,
        call=call,
    )
    found = faults(check(text, {"Pair": Pair, "Reals": int32, "Holder": holder}, language=language))
    assert found.pop("Reals") == [("[0]", "kind", "integer", "floating point")]
    wrong = {path: rest for path, *rest in found.pop("Holder")}
    assert "Other" in wrong.pop("pair")[2]
    assert wrong == {
        "numbers[0]": ["size", 4, 8],
        "rows[0][0]": ["size", 4, 8],
        "inner[0].deep[0]": ["kind", "integer", "floating point"],
        "unnamed[0]": ["size", 8, 16],
        "function[0]": ["kind", "function", "integer"],
    }
    assert not found


def test_a_name_that_the_headers_lack_fails_unless_it_is_optional(check):
    class Level(enum.IntEnum):
        LOW = 0
        GONE = 1

    @sb.Library("absent").function
    def grow(by: sb.c_int) -> sb.c_int: ...

    text = """
        enum Level { LEVEL_LOW };
        struct Hidden;
        int other(int shrink, int SIZE);
        #define became_macro(by) other(by, 0)
    """
    types = {"Removed": Pair, "Hidden": Pair, "Level": Annotated[Level, sb.CEnum()]}
    values = {"grow": grow, "shrink": grow, "became_macro": grow, "SLOTS": 4, "SIZE": 2}
    checks = check(text, types, values=values)
    assert statuses(checks) == dict.fromkeys([*types, *values], "failed")
    assert "Headers(optional=" in checks["grow"].reason
    assert faults(checks)["Level"] == [("GONE", "presence", "GONE", None)]
    checks = check(text, types, values=values, optional=["*"])
    assert statuses(checks) == dict.fromkeys([*types, *values], "unchecked") | {"Level": "passed"}
