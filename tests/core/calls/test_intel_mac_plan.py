"""The System V plans against the code that clang writes for an Intel Mac, run on x86-64 Linux."""

import os
import re
import subprocess
from typing import Annotated

import pytest
from random_signatures import RandomSignatures
from test_call_signatures import SEED, check

import structbind as sb
from structbind._declare.annotations import codec_of
from structbind._layout.conventions import system_v
from structbind._layout.placement import measure
from structbind._layout.targets import target_of_machine

INTEL_MAC = target_of_machine("darwin", "x86_64", 8)
WITHOUT_SANITIZER = os.environ | {"LD_PRELOAD": ""}


def compile_for_apple(source, folder):
    """clang settles how each value is passed before LLVM's code, which then only changes format."""
    flags = ["-ffreestanding", "-fno-stack-protector", "-fno-stack-check", "-w", "-S", "-emit-llvm"]
    command = ["clang", "--target=x86_64-apple-macos11", *flags, "-xc", "-", "-o-"]
    code = subprocess.check_output(command, input=source, text=True, env=WITHOUT_SANITIZER)
    (folder / "code.ll").write_text(re.sub(r"(?m)^target .*", "", code))
    command = ["clang", "-w", "-shared", "-fPIC", "code.ll", "-o", "code.so"]
    subprocess.run(command, cwd=folder, check=True, env=WITHOUT_SANITIZER)
    return sb.Library(folder / "code.so")


@pytest.fixture
def as_on_a_mac(monkeypatch):
    classify = system_v._classify
    monkeypatch.setattr(system_v, "_classify", lambda ctype, _: classify(ctype, INTEL_MAC))


def test_random_signatures_reach_clangs_code_and_come_back(tmp_path, as_on_a_mac):
    signatures = RandomSignatures(f"{SEED} intel mac", 100, {"float16", "vector"})
    library = compile_for_apple(signatures.c_source, tmp_path)
    assert sum(bool(check(library, case)) for case in signatures.cases) > 90


def test_what_apples_clang_passes_in_its_own_way_is_refused():
    class Mixed(sb.Union):
        real: sb.c_longdouble
        whole: sb.int64

    for declared in (Mixed, Annotated[sb.Vector[sb.int64], sb.Length(1)]):
        with pytest.raises(sb.LayoutError, match="macOS"):
            system_v.check(codec_of(declared).ctype, INTEL_MAC)


@pytest.mark.parametrize("lanes", [2, 4, 8, 16])
def test_a_vector_is_aligned_as_clang_does_it(lanes, tmp_path):
    vector = f"float __attribute__((vector_size({4 * lanes})))"
    library = compile_for_apple(f"int alignment = _Alignof({vector});", tmp_path)
    declared = codec_of(Annotated[sb.Vector[sb.float32], sb.Length(lanes)])
    assert measure(declared.ctype, INTEL_MAC)[1] == library.variable("alignment", sb.c_int)[0]
