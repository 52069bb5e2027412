"""Plans for other machines, against what their specifications say. These run on any machine."""

from typing import Annotated

import pytest

import structbind as sb
from structbind._declare.annotations import codec_of
from structbind._layout.conventions import aapcs64, apple_arm64, windows_x64
from structbind._layout.targets import TARGETS

ARM_PLACES = {8 * n: f"x{n}" for n in range(9)} | {80 + 16 * n: f"v{n}" for n in range(8)}
WINDOWS_PLACES = {8 * n: f"xmm{n}" for n in range(4)} | {48: "rcx", 56: "rdx", 64: "r8", 72: "r9"}
LINUX = aapcs64, "aarch64-linux", ARM_PLACES
APPLE = apple_arm64, "aarch64-macos", ARM_PLACES
WINDOWS = windows_x64, "x86_64-windows", WINDOWS_PLACES


class ThreeFloats(sb.Struct):
    x: sb.float32
    rest: Annotated[sb.Array[sb.float32], sb.Length(2)]


class Mixed(sb.Struct):
    x: sb.float32
    n: sb.int32


class Large(sb.Struct):
    words: Annotated[sb.Array[sb.int64], sb.Length(3)]


class AlignedPair(sb.Struct):
    low: Annotated[sb.int64, sb.Align(16)]
    high: sb.int64


def places(machine, arguments, result=None, fixed=None):
    """Each argument's registers or stack offset, then the result's. `*` marks an address."""
    convention, target, names = machine
    ctypes = [codec_of(each).ctype for each in arguments]
    plan = convention.plan(ctypes, result and codec_of(result).ctype, fixed, TARGETS[target])
    return [
        "*" * route.by_address
        + ",".join(names.get(at) or f"+{at - plan.stack_start}" for _, _, at in route.pieces)
        for route in (*plan.arguments, plan.result)
        if route
    ]


@pytest.mark.parametrize("machine", [LINUX, APPLE])
def test_arm_gives_each_float_of_a_homogeneous_struct_a_register(machine):
    arguments = [ThreeFloats, Mixed, Large, ThreeFloats, ThreeFloats, sb.float64]
    expected = ["v0,v1,v2", "x0", "*x1", "v3,v4,v5", "+0", "+16", "*x8"]
    assert places(machine, arguments, Large) == expected


def test_only_apple_packs_the_stack():
    arguments = [sb.int64] * 8 + [sb.int8, sb.int8, sb.int32, sb.int16]
    assert places(LINUX, arguments)[8:] == ["+0", "+8", "+16", "+24"]
    assert places(APPLE, arguments)[8:] == ["+0", "+1", "+4", "+8"]


def test_only_apple_starts_an_aligned_pair_at_an_odd_register():
    assert places(LINUX, [sb.int8, AlignedPair]) == ["x0", "x2,x3"]
    assert places(APPLE, [sb.int8, AlignedPair]) == ["x0", "x1,x2"]


def test_only_apple_puts_variadic_arguments_on_the_stack():
    arguments = [sb.CString, sb.int64, sb.float64]
    assert places(LINUX, arguments, fixed=1) == ["x0", "x1", "v0"]
    assert places(APPLE, arguments, fixed=1) == ["x0", "+0", "+8"]


def test_windows_gives_each_argument_one_word_after_the_address_of_a_large_result():
    arguments = [Mixed, sb.float64, ThreeFloats, sb.float32, Large]
    assert places(WINDOWS, arguments) == ["rcx", "xmm1", "*r8", "xmm3", "*+0"]
    assert places(WINDOWS, arguments, Large) == ["rdx", "xmm2", "*r9", "+0", "*+8", "*rcx"]
