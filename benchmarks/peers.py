"""One small C library, bound by structbind, by ctypes and by both modes of cffi."""

from __future__ import annotations

import ctypes
import importlib
import subprocess
import sys
from pathlib import Path
from typing import Any

import cffi

import structbind as sb

DECLARATIONS = """
typedef struct {
    int32_t sType;
    void *pNext;
    float memoryClockRatioToPeak, engineClockRatioToPeak;
    uint32_t memoryClockFrequency, engineClockFrequency;
} Clock;
int add(int a, int b);
uint32_t engine_clock(Clock *clock);
int repeat(int (*step)(int, int), int count);
"""
DEFINITIONS = """
int add(int a, int b) { return a + b; }
uint32_t engine_clock(Clock *clock) { return clock->engineClockFrequency; }
int repeat(int (*step)(int, int), int count) {
    int last = 0;
    for (int i = 0; i < count; i++) last = step(i, 1);
    return last;
}
"""
HEADER = f"#include <stdint.h>\n{DECLARATIONS}"

Names = dict[str, Any]


def bind_all(folder: Path) -> dict[str, Names]:
    """For each tool, the names that its statements use."""
    library = folder / "libclock.so"
    (folder / "clock.c").write_text(HEADER + DEFINITIONS)
    subprocess.run(["cc", "-O2", "-shared", "-fPIC", folder / "clock.c", "-o", library], check=True)
    return {
        "structbind": _structbind(library),
        "ctypes": _ctypes(library),
        "cffi": _cffi(library),
        "cffi compiled": _cffi_compiled(library),
    }


def _step(a: int, b: int) -> int:
    return a + b


def _structbind(path: Path) -> Names:
    clock = sb.registry()["VkGpaDeviceGetClockInfoAMD"].type
    step = sb.Function[[sb.c_int, sb.c_int], sb.c_int]
    library = sb.Library(path)

    def add(a: sb.c_int, b: sb.c_int) -> sb.c_int: ...
    def engine_clock(info: sb.Ref[clock]) -> sb.uint32: ...
    def repeat(callback: step, count: sb.c_int) -> sb.c_int: ...

    return {
        "Clock": clock,
        "Clocks": sb.StructBuffer[clock],
        "Sizeof": sb.Sizeof,
        "add": library.function(add),
        "engine_clock": library.function(engine_clock),
        "held_add": library.function(release_gil=False)(add),
        "held_engine_clock": library.function(release_gil=False)(engine_clock),
        "repeat": library.function(repeat),
        "step": step(_step),
    }


def _ctypes(path: Path) -> Names:
    class Clock(ctypes.Structure):
        _fields_ = (
            ("sType", ctypes.c_int32),
            ("pNext", ctypes.c_void_p),
            ("memoryClockRatioToPeak", ctypes.c_float),
            ("engineClockRatioToPeak", ctypes.c_float),
            ("memoryClockFrequency", ctypes.c_uint32),
            ("engineClockFrequency", ctypes.c_uint32),
        )

    names: Names = {"Clock": Clock, "sizeof": ctypes.sizeof, "byref": ctypes.byref}
    # Without argtypes ctypes checks nothing, and is at its fastest. PyDLL keeps the GIL.
    for prefix, library in (("", ctypes.CDLL(path)), ("held_", ctypes.PyDLL(path))):
        library.engine_clock.restype = ctypes.c_uint32
        names |= {f"{prefix}add": library.add, f"{prefix}engine_clock": library.engine_clock}
    return names


def _cffi_names(ffi: Any, library: Any, step: object) -> Names:
    return {
        "new": ffi.new,
        "from_buffer": ffi.from_buffer,
        "Clock": ffi.typeof("Clock *"),
        "Clocks": ffi.typeof("Clock[]"),
        "add": library.add,
        "engine_clock": library.engine_clock,
        "repeat": library.repeat,
        "step": step,
    }


def _cffi(path: Path) -> Names:
    """Out-of-line ABI mode, whose `ffi` is all in C and so faster than the in-line one."""
    module = _cffi_module("clock_abi", None, "", path)
    step = module.ffi.callback("int(int, int)", _step)
    library = module.ffi.dlopen(str(path))
    return _cffi_names(module.ffi, library, step) | {"library": library}


def _cffi_compiled(path: Path) -> Names:
    module = _cffi_module("clock_api", HEADER, 'extern "Python" int step(int, int);', path)
    module.ffi.def_extern("step")(_step)
    return _cffi_names(module.ffi, module.lib, module.lib.step)


def _cffi_module(name: str, source: str | None, more: str, library: Path) -> Any:
    builder = cffi.FFI()
    builder.cdef(DECLARATIONS + more)
    builder.set_source(name, source, **({"extra_objects": [str(library)]} if source else {}))
    builder.compile(str(library.parent))
    sys.path.insert(0, str(library.parent))
    try:
        importlib.invalidate_caches()
        return importlib.import_module(name)
    finally:
        del sys.path[0]
