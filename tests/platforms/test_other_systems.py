"""Code for systems that cannot run here, against the doubles in `doubles/`."""

import runpy
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

import structbind as sb

CORE = Path(__file__).parents[2] / "core"
DOUBLES = Path(__file__).with_name("doubles")
FOLDERS = [f"-I{path}" for path in (DOUBLES, CORE / "native", sysconfig.get_path("include"))]


@pytest.fixture
def build_double(build_c):
    return lambda name: build_c(f'#include "{name}"', *FOLDERS, "-Wl,-z,lazy")


def test_musls_main_thread_may_use_its_whole_stack(build_double, run_python):
    code = f"""
        import resource, threading, structbind as sb

        @sb.Library({str(build_double("musl.c"))!r}).function
        def system_stack_left() -> sb.size_t: ...

        resource.setrlimit(resource.RLIMIT_STACK, (4 << 20, 4 << 20))
        print(system_stack_left() >> 20)
        threading.stack_size(2 << 20)
        threading.Thread(target=lambda: print(system_stack_left() >> 20)).start()
    """
    assert run_python(code).split() == ["3", "1"]


def test_musls_stack_is_whole_wherever_the_kernel_starts_it(build_c):
    """With no environment, it starts in its very top page about every other time."""
    source = '#include "musl.c"\nint main(void) { return system_stack_left() < 1 << 20; }'
    program = build_c(source, *FOLDERS, "-ffunction-sections", "-Wl,--gc-sections", shared=False)
    assert {subprocess.run([program], env={}).returncode for _ in range(30)} == {0}


def test_macos_is_asked_about_the_region_inside_a_submap(build_double):
    @sb.Library(build_double("macos.c"), lazy=True).function
    def system_is_writable(address: sb.uintptr_t) -> sb.c_bool: ...

    addresses = [0x8000, 0x18000, 0x28000, 0x38000]
    assert list(map(system_is_writable, addresses)) == [False, False, True, False]


@pytest.mark.parametrize("platform", ["win-arm64", "win32"])
def test_building_for_another_windows_than_x86_64_says_that_it_is_not_supported(
    platform, monkeypatch
):
    pytest.importorskip("setuptools.command.build_ext")
    monkeypatch.setattr(sys, "platform", "win32")
    monkeypatch.setattr(sysconfig, "get_platform", lambda: platform)
    with pytest.raises(SystemExit, match=f"does not support {platform}"):
        runpy.run_path(str(CORE / "setup.py"))
