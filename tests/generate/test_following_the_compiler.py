"""A header is read as the compiler that the user names reads it, or the generator refuses."""

import struct

import pytest

import structbind as sb

BRANCHES = """
#include <stddef.h>
struct Cell {
    char tag;
#if defined WIDE || defined _OPENMP || defined __FMA__ || defined __FAST_MATH__ || __OPTIMIZE__
    long long more;
#endif
    int a : 3;
    char b : 2;
    enum { ONE = 1 } kind;
    wchar_t letter;
    long double last;
};
"""


@pytest.mark.parametrize(
    "flags",
    [
        "-Wp,-DWIDE",
        "-Wp,-D,WIDE,-UOTHER",
        "-Xpreprocessor -DWIDE",
        "--define-macro=WIDE",
        "-fopenmp",
        "-ffast-math",
        "-fshort-enums -fshort-wchar",
        "-fpack-struct=2",
        "-fpack-struct=8 -DWIDE",
        "-mfma",
        "-mlong-double-64",
    ],
)
def test_a_flag_that_changes_a_layout_is_followed(generate_from, build_c, flags):
    source = BRANCHES + "int sizes[] = {sizeof(struct Cell), offsetof(struct Cell, last)};"
    sizes = sb.Library(build_c(source, *flags.split())).variable("sizes", sb.c_int)
    layout = sb.layout(generate_from(BRANCHES, f"--cflags={flags}").module.Cell)
    expected = list(sb.Pointer[sb.c_int].from_address(sizes.address, 2))
    assert [layout.size, layout.fields[-1].offset] == expected


def test_flags_count_wherever_they_hide(generate_from, monkeypatch, tmp_path):
    wrapper = tmp_path / "wrapper"
    wrapper.write_text('#!/bin/sh\nexec cc -DFIRST=2 -fshort-enums "$@"\n')
    wrapper.chmod(0o755)
    (tmp_path / "flags").write_text("-DSECOND=3\r\n")
    monkeypatch.setenv("CC", str(wrapper))
    header = "struct Row { enum { A } cells[FIRST * SECOND]; };"
    assert generate_from(header, f"--cflags=@{tmp_path / 'flags'}").registry["Row"].size == 6


def test_plain_char_has_the_compilers_sign_and_text_stays_text(generate_from):
    header = "struct Level { char value; char name[4]; const char *note; char bits : 2; };"
    for flag, top in (("-funsigned-char", 200), ("-fsigned-char", -56)):
        made = generate_from(header, f"--cflags={flag}")
        level = made.module.Level(value=top, name="abc", note="text")
        assert (bytes(level)[0], level.value, level.name, level.note) == (200, top, "abc", "text")
        made.verify()


@pytest.mark.parametrize(
    "flag",
    [
        "-m32",
        "-mabi=ms",
        "-mlong-double-128",
        "-fpcc-struct-return",
        "-funsigned-bitfields",
        "-fsingle-precision-constant",
        "-fexec-charset=latin1",
    ],
)
def test_a_flag_that_cannot_be_followed_is_refused(generate_from, monkeypatch, flag):
    monkeypatch.setenv("CC", "gcc")
    made = generate_from("struct A { int a; };", f"--cflags={flag}")
    assert (made.status, made.folder.exists()) == (1, False)
    assert "cannot follow" in made.stderr and flag.partition("=")[0] in made.stderr


def test_what_the_compiler_reads_otherwise_than_libclang_is_left_out(generate_from, monkeypatch):
    monkeypatch.setenv("CC", "gcc")
    made = generate_from("""
        #if __has_builtin(__builtin_assume)
        #define WIDTH 2
        typedef short Word;
        #else
        #define WIDTH 4
        typedef int Word;
        #endif
        struct Row { char cells[WIDTH]; };
        struct Table { struct Row row; };
        struct Other { int size; struct Row *row; };
        #define size 5
    """)
    assert made.registered == {"Other"}
    for name in ("WIDTH", "Word", "Row"):
        assert f"left out {name}: libclang and the C compiler disagree" in made.stderr


ORDERS = """
#define BIG _Pragma("scalar_storage_order big-endian")
#define USUAL _Pragma("scalar_storage_order default")
#include "big.h"
struct Included { short n; };
struct Nested { union { short n; }; struct { short m; } inner[1]; struct { short b : 16; }; };
#include "usual.h"
#if 0
#pragma scalar_storage_order big-endian
#endif
struct After { short n; };
BIG struct ByMacro { short n; }; USUAL
struct __attribute__((scalar_storage_order("big-endian"))) Outer { struct { short n; }; };
"""
PRAGMAS = {
    "big.h": "#pragma scalar_storage_order big-endian\n",
    "usual.h": "#pragma scalar_storage_order default\n",
}


@pytest.mark.parametrize(
    ("compiler", "flags"), [("gcc", []), ("gcc", ["-fsso-struct=big-endian"]), ("clang", [])]
)
def test_byte_order_is_the_compilers_however_it_is_set(project, monkeypatch, compiler, flags):
    monkeypatch.setenv("CC", compiler)
    names = ["Included", "After", "ByMacro", "Outer"]
    made = project(ORDERS, files=PRAGMAS, cflags=flags)
    reversed_ = {"gcc": names if flags else ["Included", "ByMacro"], "clang": []}[compiler]
    for name in names:
        order = ">" if name in reversed_ else "<"
        assert bytes(getattr(made.module, name)(n=1)) == struct.pack(f"{order}h", 1), name
    nested = made.module.Nested(n=1, b=3)
    nested.inner[0].m = 2
    assert bytes(nested) == struct.pack(">3h" if reversed_ else "<3h", 1, 2, 3)
    made.verify()


def test_a_byte_order_is_not_lost_when_the_compiler_cannot_help(generate_from, monkeypatch):
    header = "#pragma scalar_storage_order big-endian\nstruct Wire { short n; };\n"
    monkeypatch.setenv("CC", "gcc")
    only_for_clang = generate_from(f"{header}int *_Nonnull pointer;")
    assert bytes(only_for_clang.module.Wire(n=1)) == b"\0\1"
    monkeypatch.setenv("CC", "no-such-compiler")
    made = generate_from(header)
    assert made.status == 1 and "sets a byte order" in made.stderr


def test_a_type_that_only_gcc_knows_costs_only_itself(generate_from, monkeypatch):
    monkeypatch.setenv("CC", "gcc")
    made = generate_from(
        """
        typedef _Decimal128 Huge;
        struct Price { char c; _Decimal32 small; _Decimal64 amounts[2]; Huge huge; __float80 old; };
        _Decimal64 strtod64(const char *text);
        #define CENT 0.01DD
        int abs(int);
        """,
        *("--library", "c"),
    )
    assert [field.offset for field in sb.layout(made.module.Price).fields] == [0, 4, 8, 32, 48]
    assert "left out strtod64: structbind has no type for _Decimal64" in made.stderr
    assert made.module.abs(-2) == 2
    made.verify()


def test_the_systems_integers_keep_their_size_on_other_targets(generate_from):
    made = generate_from("""
        #define _GNU_SOURCE
        #include <stdint.h>
        #include <sys/types.h>
        #include <time.h>
        struct Stamp { time_t when; struct timespec exact; };
        struct Wide { intmax_t a; uintmax_t b; int_least64_t c; uint_fast64_t d; off64_t e; };
    """).module
    # As in Microsoft's and glibc's headers.
    assert sb.sizeof(made.time_t, target="x86_64-windows") == 8
    assert sb.sizeof(made.timespec, target="x86_64-windows") == 16
    assert sb.sizeof(made.time_t, target="i686-linux") == 4
    assert {sb.sizeof(made.Wide, target=name) for name in ("x86_64-windows", "i686-linux")} == {40}


def test_a_header_is_found_in_a_framework(generate, monkeypatch, build_c, tmp_path):
    """clang searches frameworks on Linux as it does on macOS."""
    monkeypatch.setenv("CC", "clang")
    headers = tmp_path / "Go.framework" / "Headers"
    headers.mkdir(parents=True)
    (headers / "go.h").write_text("#include <Go/types.h>\nCount go(void);")
    (headers / "types.h").write_text("typedef short Count;")
    build_c("short go(void) { return 7; }").rename(headers.with_name("Go"))
    made = generate("Go/go.h", f"--cflags=-F {tmp_path} -framework Go")
    assert made.module.go() == 7
    assert not any("include" in path for path in made.files)
    made.verify()
