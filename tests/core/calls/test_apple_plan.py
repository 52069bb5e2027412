"""Apple's plans against the code that clang writes for macOS, run on an aarch64 Linux machine.

The processor is the same, so only the way that the assembly names its symbols has to change.
`make check-macos` runs this under qemu.
"""

import os
import platform
import re
import subprocess
import sys

import pytest
from random_signatures import RandomSignatures
from test_call_signatures import IN_ONE_LIBRARY, SEED, check, take_wrong

import structbind as sb
from structbind._calls import function_codec, signature
from structbind._layout.conventions import aapcs64, apple_arm64

COUNT = int(os.environ.get("STRUCTBIND_TEST_APPLE_SIGNATURES", "100"))
# The types are laid out for Linux here, and macOS lays these out in another way.
LINUX_ONLY = {"long double", "unnamed bits", "zero bits"}

pytestmark = [
    pytest.mark.optional,
    pytest.mark.skipif(
        (sys.platform, platform.machine()) != ("linux", "aarch64"),
        reason="needs aarch64 Linux: run make check-macos",
    ),
]


def compile_for_apple(source, folder):
    flags = ["-ffreestanding", "-fno-stack-protector", "-fno-stack-check", "-fno-addrsig", "-w"]
    command = ["clang", "--target=arm64-apple-macos11-elf", *flags, "-O1", "-S", "-xc", "-o-", "-"]
    assembly = subprocess.check_output(command, input=source, text=True)
    for apple, elf in (("GOTPAGEOFF", ":got_lo12:"), ("GOTPAGE", ":got:"), ("PAGEOFF", ":lo12:")):
        assembly = re.sub(rf"([\w.]+)@{apple}\b", rf"{elf}\1", assembly)
    (folder / "code.s").write_text(assembly.replace("@PAGE", ""))
    subprocess.run(["cc", "-shared", "code.s", "-o", "code.so"], cwd=folder, check=True)
    return sb.Library(folder / "code.so")


def failures_with(convention, signatures, library, monkeypatch):
    for module in (signature, function_codec):
        monkeypatch.setattr(module, "convention", convention)
    failures = []
    for case in signatures.cases:
        try:
            assert check(library, case), "refused"
        except Exception as error:
            take_wrong(library)
            failures.append(f"{signatures.declaration(case)}\n{type(error).__name__}: {error}")
    return failures


@pytest.mark.parametrize("first", range(0, COUNT, IN_ONE_LIBRARY))
def test_random_signatures_reach_clangs_code_and_come_back(first, tmp_path, monkeypatch):
    count = min(IN_ONE_LIBRARY, COUNT - first)
    signatures = RandomSignatures(f"{SEED} apple {first}", count, LINUX_ONLY)
    library = compile_for_apple(signatures.c_source, tmp_path)
    failures = failures_with(apple_arm64, signatures, library, monkeypatch)
    assert not failures, "\n\n".join([f"{len(failures)} failed", *sorted(failures, key=len)[:5]])


def test_clangs_code_tells_apples_plan_from_the_standard_one(tmp_path, monkeypatch):
    parameters = ", ".join(f"short a{i}" for i in range(10))
    library = compile_for_apple(f"short last({parameters}) {{ return a9; }}", tmp_path)

    def last_by(convention):
        monkeypatch.setattr(signature, "convention", convention)

        @library.function
        def last(
            a: sb.int16, b: sb.int16, c: sb.int16, d: sb.int16, e: sb.int16,
            f: sb.int16, g: sb.int16, h: sb.int16, i: sb.int16, j: sb.int16,
        ) -> sb.int16: ...  # fmt: skip

        return last(*range(1, 11))

    assert (last_by(apple_arm64), last_by(aapcs64)) == (10, 0)
