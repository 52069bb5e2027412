"""Machines with no calling convention of their own, played by a core that is built without one."""

import os
import shutil
import subprocess
import sysconfig
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def run_without_convention(tmp_path_factory, run_python):
    package = tmp_path_factory.mktemp("libffi") / "structbind"
    shutil.copytree(ROOT / "core/src/structbind", package, ignore=shutil.ignore_patterns("*.so"))
    native = ROOT / "core" / "native"
    flags = ["-shared", "-fPIC", "-Wall", "-Wextra", "-Werror", "-DCONVENTION_LIBFFI"]
    folders = [f"-I{native}", f"-I{sysconfig.get_path('include')}"]
    command = ["cc", *flags, *folders, *native.rglob("*.c"), "-o", package / "_native.so"]
    subprocess.run(command, check=True)
    path = os.pathsep.join([str(package.parent), str(ROOT / "tests/core/calls")])
    return lambda code, **environment: run_python(code, PYTHONPATH=path, **environment)


def test_numbers_and_pointers_pass_both_ways_and_structs_are_refused(
    run_without_convention, tmp_path
):
    code = """
        import errno, os, pathlib, pytest
        import structbind as sb
        from random_signatures import RandomSignatures
        from test_call_signatures import check, compile_with

        assert sb._native.CONVENTION == "libffi"
        without = {"float16", "complex", "vector"}
        signatures = RandomSignatures(1, 120, without)
        path, _ = compile_with("cc", signatures.c_source, pathlib.Path(os.environ["FOLDER"]))
        library, passed = sb.Library(path), 0
        for case in signatures.cases:
            if any("record" in each.traits for each in case.types):
                with pytest.raises(sb.LayoutError, match="cannot be passed by value"):
                    case.function_type()
            else:
                passed += check(library, case)

        @sb.Library("c").function
        def close(descriptor: sb.c_int) -> sb.c_int: ...
        assert (close(-1), sb.get_errno()) == (-1, errno.EBADF)

        Compare = sb.Function[[sb.VoidPtr, sb.VoidPtr], sb.c_int]
        @sb.Library("c").function
        def qsort(base: sb.VoidPtr, count: sb.size_t, size: sb.size_t, f: Compare) -> None: ...
        with pytest.raises(ZeroDivisionError):
            qsort(bytearray(2), 2, 1, Compare(lambda a, b: 1 // 0))
        print(passed)
    """
    assert int(run_without_convention(code, FOLDER=str(tmp_path))) > 30
