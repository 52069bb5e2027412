"""What each target says about scalars, and how targets are named and found."""

import enum
import subprocess
from typing import Annotated

import pytest
from layout_oracles import TRIPLES, needs_clang, run_clang

import structbind as sb
from structbind._declare.annotations import ctype_of
from structbind._layout.placement import integer_of
from structbind._layout.targets import HOST, TARGETS, target_of_machine

INTEGERS = {
    **{f"{u}int{n}_t": getattr(sb, f"{u}int{n}") for u in ("", "u") for n in (8, 16, 32, 64)},
    **{name: getattr(sb, name) for name in ("size_t", "ptrdiff_t", "intptr_t", "uintptr_t")},
    "wchar_t": sb.wchar_t,
    "_Bool": sb.c_bool,
    "char": sb.c_char,
    "signed char": sb.c_schar,
    "unsigned char": sb.c_uchar,
    "short": sb.c_short,
    "unsigned short": sb.c_ushort,
    "int": sb.c_int,
    "unsigned": sb.c_uint,
    "long": sb.c_long,
    "unsigned long": sb.c_ulong,
    "long long": sb.c_longlong,
    "unsigned long long": sb.c_ulonglong,
}
OTHERS = {
    "__fp16": sb.float16,
    "float": sb.float32,
    "double": sb.float64,
    "float _Complex": sb.complex64,
    "double _Complex": sb.complex128,
    "long double": sb.c_longdouble,
    "void *": sb.VoidPtr,
}
ENUM_RANGES = [(0, 0), (0, 255), (0, 256), (-128, 127), (-1, 128), (-129, 0), (-5, -2)]
ENUM_RANGES += [(0, 2**32 - 1), (-1, 2**31), (0, 2**32), (-(2**31), 0), (0, 2**64 - 1)]


@needs_clang
@pytest.mark.parametrize("target", TRIPLES)
def test_scalars_and_enums_have_clangs_size_alignment_and_sign(target):
    source = "#include <stddef.h>\n#include <stdint.h>\n"
    integers = dict(INTEGERS)
    for packed in (False, True):
        for low, high in ENUM_RANGES:
            name = f"E{len(integers)}"
            values = f"{name}_low = {low}ll, {name}_high = {high}{'ull' if high >= 2**63 else 'll'}"
            source += f"typedef enum {'__attribute__((packed))' * packed} {{{values}}} {name};\n"
            members = enum.IntEnum(name, {"LOW": low, "HIGH": high})
            integers[name] = Annotated[members, sb.CEnum(packed=packed)]
    claims = []
    for c, declared in (integers | OTHERS).items():
        size, alignment, _ = sb.layout(declared, target=target)
        claims += [f"sizeof({c}) == {size}", f"_Alignof({c}) == {alignment}"]
    for c, declared in integers.items():
        claims.append(f"(({c})-1 < 0) == {integer_of(ctype_of(declared), TARGETS[target])[1]:d}")
    done = run_clang(source + "".join(f'_Static_assert({c}, "");\n' for c in claims), target)
    assert done.returncode == 0, done.stderr


def test_an_unknown_target_is_answered_with_the_list():
    with pytest.raises(ValueError, match=f"'arm64'.*{', '.join(TRIPLES)}"):
        sb.sizeof(sb.int32, target="arm64")
    with pytest.raises(TypeError, match="not int"):
        sb.layout(sb.int32, target=64)


def test_the_host_is_the_machine_that_the_compiler_builds_for():
    triple = subprocess.run(["cc", "-dumpmachine"], capture_output=True, text=True).stdout
    assert HOST.triple.split("-")[0] == triple.split("-")[0]


@pytest.mark.parametrize(
    ("machine", "name"),
    [
        (("linux", "x86_64", 8), "x86_64-linux"),
        (("linux", "x86_64", 4), "i686-linux"),
        (("linux", "aarch64", 8), "aarch64-linux"),
        (("linux", "aarch64", 4), "armv7-linux"),
        (("linux", "armv7l", 4), "armv7-linux"),
        (("win32", "AMD64", 8), "x86_64-windows"),
        (("darwin", "arm64", 8), "aarch64-macos"),
        (("emscripten", "wasm32", 4), "wasm32"),
    ],
)
def test_a_machine_is_recognised(machine, name):
    assert target_of_machine(*machine) is TARGETS[name]


@needs_clang
@pytest.mark.parametrize(
    ("machine", "triple"),
    [
        (("darwin", "x86_64", 8), "x86_64-apple-macos11"),
        (("linux", "riscv64", 8), "riscv64-linux-gnu"),
        (("linux", "ppc64le", 8), "powerpc64le-linux-gnu"),
        (("win32", "ARM64", 8), "aarch64-pc-windows-msvc"),
    ],
)
def test_a_machine_outside_the_seven_gets_its_usual_scalars(machine, triple):
    target = target_of_machine(*machine)
    claims = [
        f"sizeof(long) == {target.ranks['long'][0]}",
        f"sizeof(long double) == {target.ranks['long double'][0]}",
        f"((char)-1 < 0) == {target.char_signed:d}",
        f"((__WCHAR_TYPE__)-1 < 0) == {target.wchar_signed:d}",
    ]
    source = "".join(f'_Static_assert({claim}, "");\n' for claim in claims)
    done = run_clang(source, "wasm32", "-target", triple)
    assert done.returncode == 0, done.stderr
