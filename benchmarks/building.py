"""Compiles the benchmarks' C library and the peers that need a compiler, once, under build/."""

from __future__ import annotations

import functools
import hashlib
import importlib
import subprocess
import sys
import sysconfig
from pathlib import Path
from types import ModuleType

import cffi
import nanobind

SOURCES = Path(__file__).resolve().with_name("library")
BUILD = SOURCES.parents[1] / "build" / "benchmarks"
CFFI_CALLBACKS = """
extern "Python" { int step(int, int); double visitor(Point); int visit_key(int, void *); }
"""


def library() -> Path:
    return _built() / "liblibrary.so"


def extension(name: str) -> ModuleType:
    """One of `cffi_peer`, `cffi_compiled_peer` and `nanobind_peer`."""
    if (folder := str(_built())) not in sys.path:
        sys.path.append(folder)
    return importlib.import_module(name)


@functools.cache
def _built() -> Path:
    """A folder that is named after all that went into it, so a stale one is never used."""
    versions = f"{sys.version} {cffi.__version__} {nanobind.__version__} {BUILD}".encode()
    sources = [path.read_bytes() for path in (Path(__file__), *sorted(SOURCES.iterdir()))]
    folder = BUILD / hashlib.sha256(b"".join([versions, *sources])).hexdigest()[:16]
    if not (folder / "finished").exists():
        print("compiling the peers", file=sys.stderr)
        folder.mkdir(parents=True, exist_ok=True)
        shared = folder / "liblibrary.so"
        command = ["cc", "-O2", "-shared", "-fPIC", SOURCES / "library.c", "-o", shared]
        subprocess.run(command, check=True)
        _build_cffi(shared)
        _build_nanobind(shared)
        (folder / "finished").touch()
    return folder


def _build_cffi(shared: Path) -> None:
    header = (SOURCES / "library.h").read_text(encoding="utf-8")
    # Out-of-line ABI mode has its `ffi` all in C, and so is faster than the in-line mode.
    plain = cffi.FFI()
    plain.cdef(header)
    plain.set_source("cffi_peer", None)
    plain.compile(str(shared.parent))
    compiled = cffi.FFI()
    compiled.cdef(header + CFFI_CALLBACKS)
    compiled.set_source("cffi_compiled_peer", header, extra_objects=[str(shared)])
    compiled.compile(str(shared.parent))


def _build_nanobind(shared: Path) -> None:
    """With the flags of nanobind's own release build, but optimised for speed and not size."""
    root = Path(nanobind.include_dir()).parent
    includes = [root / "include", root / "ext/robin_map/include", sysconfig.get_path("include")]
    flags = "-std=c++17 -O3 -shared -fPIC -fvisibility=hidden -fno-strict-aliasing"
    flags += " -fno-stack-protector -DNDEBUG -DNB_COMPACT_ASSERTIONS"
    sources = [*sorted(SOURCES.glob("*.cpp")), root / "src/nb_combined.cpp", shared]
    output = shared.with_name("nanobind_peer" + sysconfig.get_config_var("EXT_SUFFIX"))
    command = ["c++", *flags.split(), *(f"-I{path}" for path in includes), *sources, "-o", output]
    subprocess.run(command, check=True)
