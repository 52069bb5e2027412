"""Plugins from installed headers, checked by the compiler and against Python's own bindings."""

import os
import re
import shutil
import signal
import stat
import subprocess
import sys
import sysconfig
import zlib
from pathlib import Path

import pytest

import structbind as sb


@pytest.fixture(scope="module")
def zlib_plugin(generate, installed_header):
    return generate(installed_header("zlib.h"), "--library", "z")


def test_a_z_stream_deflates_what_python_inflates(zlib_plugin):
    z = zlib_plugin.module
    data = b"structbind " * 1000
    source, packed = sb.Pointer[z.Bytef](list(data)), sb.Pointer[z.Bytef](len(data))
    stream = z.z_stream(next_in=source, avail_in=len(data), next_out=packed, avail_out=len(packed))
    assert z.deflateInit_(stream, z.Z_BEST_SPEED, z.ZLIB_VERSION, sb.sizeof(z.z_stream)) == z.Z_OK
    assert z.deflate(stream, z.Z_FINISH) == z.Z_STREAM_END
    assert z.deflateEnd(stream) == z.Z_OK
    assert zlib.decompress(bytes(packed[: stream.total_out])) == data
    assert z.crc32(0, data, len(data)) == zlib.crc32(data)


def test_zlib_verifies(zlib_plugin):
    assert {"z_stream", "gz_header", "gzFile_s"} <= zlib_plugin.registered
    zlib_plugin.verify()


def test_every_struct_of_vulkan_verifies(generate, installed_header):
    header = installed_header("vulkan/vulkan_core.h")
    text = subprocess.check_output(["cc", "-E", "-"], input=f"#include <{header}>", text=True)
    structs = set(re.findall(r"^typedef (?:struct|union) (Vk\w+) \{", text, re.MULTILINE))
    made = generate(header, "--library", "vulkan")
    assert len(structs) > 700
    assert structs <= made.registered
    assert "left out vk" not in made.stderr
    made.verify()


def test_opencl_needs_no_clang(generate, installed_header, tmp_path, monkeypatch):
    headers = [installed_header("CL/cl.h"), "CL/cl_platform.h"]
    for program in ("gcc", "as", "ld"):
        (tmp_path / program).symlink_to(shutil.which(program) or pytest.skip(f"no {program}"))
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("CC", "gcc")
    made = generate(*headers, "--library", "OpenCL")
    assert (made.registry["cl_double16"].size, made.registry["cl_double16"].alignment) == (128, 128)
    assert "cl_image_desc" in made.registered
    assert not re.search(r"left out cl", made.stderr)
    made.verify()


def test_the_c_library_agrees_with_pythons_view_of_it(generate, tmp_path):
    headers = ("sys/stat.h", "signal.h", "stdio.h", "netinet/ip.h", "elf.h")
    made = generate(*headers, "--library", "c")
    made.verify()
    c = made.module
    assert (c.S_IFDIR, c.SIGTERM) == (stat.S_IFDIR, signal.SIGTERM)
    status = c.struct_stat()
    assert c.stat(str(tmp_path), status) == 0
    assert status.st_ino == tmp_path.stat().st_ino


def test_python_h_stands_for_the_headers_that_it_gathers(generate):
    made = generate(Path(sysconfig.get_path("include"), "Python.h"), "--only", "Py*Object")
    assert made.registry["PyFloatObject"].size == float.__basicsize__
    number = 2.5
    assert sb.Pointer[made.module.PyFloatObject].from_address(id(number))[0].ob_fval == 2.5
    made.verify()


def test_an_installed_plugin_verifies_and_runs_without_libclang(generate_from, install, tmp_path):
    made = generate_from("#include <stdint.h>\ntypedef struct { uint64_t a, b, c; } Installed;")
    site = install(made)

    def python(*arguments):
        environment = os.environ | {"PYTHONPATH": str(site)}
        command = [sys.executable, *arguments]
        done = subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    (site / "clang.py").write_text("raise ImportError('libclang is not installed')")
    python("-m", "pytest", "-q", made.folder)
    shutil.rmtree(made.folder)
    assert python("-m", "structbind", "sizeof", "Installed") == "24\n"
    python("-m", "structbind", "verify", made.name)


def test_pkg_config_gives_the_library_and_the_macros_work(generate, installed_header):
    z = generate(installed_header("zlib.h"), "--pkg-config", "zlib").build_shim().module
    stream = z.z_stream()
    assert (z.deflateInit(stream, 6), z.deflateEnd(stream)) == (z.Z_OK, z.Z_OK)


def test_only_reaches_what_an_include_declares(generate):
    termios = pytest.importorskip("termios")
    made = generate("sys/ioctl.h", "--library", "c", "--only", "TIOCGWINSZ", "--only", "winsize")
    assert made.module.TIOCGWINSZ == termios.TIOCGWINSZ
    assert made.registered == {"winsize"}
