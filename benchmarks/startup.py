"""Import time, the first query, large and numerous plugins, and how cost grows with size.

Each figure is the best of several fresh interpreters, timed from inside, with bytecode compiled.
"""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

ROUNDS = 25
STRUCTS = 1500
PLUGINS = 25
FIELDS = [
    ("sType", "int32_t", "sb.int32"),
    ("pNext", "void *", "sb.VoidPtr"),
    ("flags", "uint32_t", "sb.uint32"),
    ("ratio", "float", "sb.float32"),
    ("size", "uint64_t", "sb.uint64"),
    ("count", "uint32_t", "sb.uint32"),
]
HARNESS = """
import time
def resident():
    with open("/proc/self/statm") as file:
        return int(file.read().split()[1]) * {page}
{setup}
before, start = resident(), time.process_time()
{code}
print(time.process_time() - start, resident() - before)
"""
ONE_CALL = """
import structbind as sb
class Point(sb.Struct):
    x: sb.c_int
    y: sb.float64
@sb.Library("c").function
def abs(value: sb.c_int) -> sb.c_int: ...
assert abs(Point(x=-3).x) == 3
"""
# Nearly every program has imported `typing`, which is most of what either side waits for.
ONE_CTYPES_CALL = """
import ctypes, typing
class Point(ctypes.Structure):
    _fields_ = [("x", ctypes.c_int), ("y", ctypes.c_double)]
abs = ctypes.CDLL("libc.so.6").abs
abs.argtypes, abs.restype = [ctypes.c_int], ctypes.c_int
assert abs(Point(x=-3).x) == 3
"""


class Cost(NamedTuple):
    milliseconds: float
    mebibytes: float


def costs(folder: Path, *programs: tuple[str, str], rounds: int = ROUNDS) -> list[Cost]:
    """The best cost of each (setup, code), in interleaved rounds after one that compiles."""
    environment = os.environ | {"PYTHONPYCACHEPREFIX": str(folder / "bytecode")}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)

    def run(setup: str, code: str) -> Cost:
        text = HARNESS.format(page=os.sysconf("SC_PAGE_SIZE"), setup=setup, code=code)
        output = subprocess.check_output([sys.executable, "-c", text], cwd=folder, env=environment)
        seconds, grown = map(float, output.split())
        return Cost(1000 * seconds, grown / 2**20)

    samples = [[run(*program) for program in programs] for _ in range(rounds + 1)][1:]
    return [min(each) for each in zip(*samples, strict=True)]


def write_plugin(folder: Path, count: int) -> tuple[str, str]:
    """A plugin as `generate` writes one, in which each struct also points to the one before."""
    lines = ["import structbind as sb"]
    for i in range(count):
        lines += [f"class S{i}(sb.Struct):"]
        lines += [f"    {name}: {annotation} = sb.ZERO" for name, _, annotation in FIELDS]
        lines += [f"    previous: sb.Pointer[S{i - 1}] = sb.ZERO"] * (i % 4 == 1)
    (folder / f"plugin{count}.py").write_text("\n".join(lines))
    return "", f"import plugin{count}; plugin{count}.S5(count=3).count"


def write_cdef(folder: Path, count: int) -> tuple[str, str]:
    fields = " ".join(f"{c_type} {name};" for name, c_type, _ in FIELDS)
    structs = (
        f"typedef struct {{ {fields} {f'S{i - 1} *previous;' * (i % 4 == 1)} }} S{i};"
        for i in range(count)
    )
    (folder / "structs.h").write_text("\n".join(structs))
    code = (
        "import cffi; ffi = cffi.FFI(); ffi.cdef(open('structs.h').read()); ffi.new('S5 *').count"
    )
    return "", code


def install_vulkan_plugins(folder: Path, count: int) -> Path:
    """A folder for `sys.path` with `count` copies of the plugin generated from Vulkan's header."""
    generate = ["generate", "vulkan/vulkan_core.h", "--library", "vulkan", "--name", "original"]
    command = [sys.executable, "-m", "structbind", *generate, "--no-shim", "--out", "project"]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    site = folder / "site"
    for name in (f"copy{index}" for index in range(count)):
        package = site / f"structbind_{name}"
        shutil.copytree(folder / "project" / "src" / "structbind_original", package)
        for module in package.glob("*.py"):
            module.write_text(module.read_text().replace("structbind_original", package.name))
        metadata = site / f"{package.name}-1.dist-info"
        metadata.mkdir()
        (metadata / "METADATA").write_text(f"Name: {package.name}\nVersion: 1\n")
        (metadata / "entry_points.txt").write_text(f"[structbind]\n{name} = {package.name}.plugin")
    return site


def report(title: str, ours: float, peer: float, unit: str) -> None:
    print(f"{title:<44}{ours:>8.1f}{peer:>8.1f} {unit:<4}{ours / peer:>6.2f}", flush=True)


def main() -> None:
    print(f"{'start-up and scale':<44}{'ours':>8}{'against':>8}{'ratio':>11}")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        ours, peer = costs(folder, ("", ONE_CALL), ("", ONE_CTYPES_CALL))
        report("one struct and one call, against ctypes", ours[0], peer[0], "ms")

        query = "import structbind; structbind.Sizeof.cl_float4"
        bare = "import pluggy; pluggy.PluginManager('none').load_setuptools_entrypoints('none')"
        ours, peer = costs(folder, ("", query), ("", bare))
        report("import and first query, against pluggy", ours[0], peer[0], "ms")

        site = install_vulkan_plugins(folder, PLUGINS)
        crowded = f"import sys; sys.path.append({str(site)!r})"
        # The copies must really be found, and be sound.
        check = f"{query}; assert len(structbind.registry().types(pattern='VkImageCreateInfo'))"
        costs(folder, (crowded, f"{check} == {PLUGINS}"), rounds=1)
        ours, peer = costs(folder, (crowded, query), ("", query))
        report(f"  with {PLUGINS} Vulkan plugins, against without", ours[0], peer[0], "ms")

        shared = "import structbind; structbind.Sizeof.VkInstanceCreateInfo"
        choose = f"{crowded}; import os; os.environ['STRUCTBIND_PLUGINS'] = 'vulkan_amd"
        ours, peer = costs(folder, (f"{choose},copy0'", shared), (f"{choose}'", shared))
        report("  a name in two plugins, against in one", ours[0], peer[0], "ms")

        programs = write_plugin(folder, STRUCTS), write_cdef(folder, STRUCTS)
        ours, peer = costs(folder, *programs, rounds=5)
        report("1,500 structs, against cffi's cdef", ours[0], peer[0], "ms")
        report("  memory", ours[1], peer[1], "MiB")

        loaded = "import structbind as sb"
        plugins = [(loaded, write_plugin(folder, count)[1]) for count in (10 * STRUCTS, STRUCTS)]
        large, small = costs(folder, *plugins, rounds=5)
        report("a type among 15,000, against 1,500", large[0] / 15, small[0] / 1.5, "us")
        report("  memory", large[1] * 1024 / 15_000, small[1] * 1024 / 1500, "KiB")

        clocks = (
            f"{loaded}; Clocks = sb.StructBuffer[sb.registry()['VkGpaDeviceGetClockInfoAMD'].type]"
        )
        fill = "b = Clocks({})\nfor s in b: s.engineClockFrequency = 1500"
        large, small = costs(folder, *((clocks, fill.format(n)) for n in (10**7, 10**6)), rounds=5)
        report("an element among 10 million, against 1", large[0] / 10, small[0], "ns")
        report("  memory", large[1] * 2**20 / 10**7, small[1] * 2**20 / 10**6, "B")


if __name__ == "__main__":
    main()
