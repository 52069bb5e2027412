"""Generated plugins beside each other, and beside installed ones."""

import subprocess
import sys

import pytest

import structbind as sb
from structbind.testing import isolated_registry

KERNEL = "#include <CL/cl.h>\ntypedef struct { cl_float4 at; cl_mem data; } Body;"


def test_two_plugins_share_the_types_of_one_header(project):
    point = "typedef struct { int x, y; } Point;\n"
    first = project(
        point + "typedef struct pen_s Pen; Point make(void); Pen *pen(void);",
        "Point make(void) { return (Point){2, 3}; } Pen *pen(void) { return (Pen *)8; }",
    ).module
    second = project(
        point + "struct pen_s; int area(Point p, struct pen_s *pen);",
        "int area(Point p, struct pen_s *pen) { return p.x * p.y; }",
    ).module
    assert second.area(first.make(), first.pen()) == 6


def test_a_generated_plugin_leaves_a_name_to_any_other(generate_from):
    made = generate_from("typedef int cl_int;\ntypedef int Mine;", name="aaa")
    assert isolated_registry("jocl_sizeof", made.plugin)["cl_int"].plugin == "jocl_sizeof"
    assert made.files["src/structbind_aaa/plugin.names"] == b"cl_int\nMine\n"


def test_use_imports_another_plugins_types(generate_from, installed_header):
    jocl = pytest.importorskip("structbind_jocl_sizeof")
    installed_header("CL/cl.h")
    made = generate_from(KERNEL, "--use", "jocl_sizeof")
    assert type(made.module.Body().at) is jocl.cl_float4
    assert made.module.cl_mem is jocl.cl_mem
    assert b"structbind-jocl-sizeof" in made.files["pyproject.toml"]
    assert "cl_float4" not in made.registered
    made.verify()


@pytest.mark.parametrize(
    ("text", "difference"),
    [
        (
            "typedef struct { float x, y; } cl_float4;",
            "its size would be 16, but the compiler says 8",
        ),
        ("typedef float cl_int;", "but the header says float"),
    ],
)
def test_a_used_type_that_differs_is_an_error(generate_from, text, difference):
    made = generate_from(text, "--use", "jocl_sizeof")
    assert (made.status, made.folder.exists()) == (1, False)
    assert difference in made.stderr


def test_use_takes_a_generated_plugins_structs_and_enums(generate_from, install, monkeypatch):
    types = "typedef enum { LOW, HIGH } Level; struct Point { int x; Level level; };\n"
    base = generate_from(types)
    monkeypatch.syspath_prepend(install(base))
    user = generate_from(types + "typedef struct { struct Point at; } Pin;", "--use", base.name)
    theirs = sys.modules[f"structbind_{base.name}"]
    assert (type(user.module.Pin().at), user.module.HIGH) == (theirs.Point, theirs.Level.HIGH)
    assert sb.sizeof(user.module.Pin) == 8
    refused = generate_from(types.replace("int x", "int y"), "--use", base.name)
    assert "its members would be x, level, but the compiler says y, level" in refused.stderr


def test_use_declares_an_enum_that_the_plugin_lists_in_part(generate, installed_header):
    amd = pytest.importorskip("structbind_vulkan_amd")
    names = ("VkDeviceCreateInfo", "VkPhysicalDeviceProperties", "VkSubmitInfo")
    header = installed_header("vulkan/vulkan_core.h")
    vk = generate(header, "--use", "vulkan_amd", *(f"--only={name}" for name in names)).module
    assert vk.VkDeviceCreateInfo is amd.VkDeviceCreateInfo
    assert vk.VkSubmitInfo(sType=vk.VK_STRUCTURE_TYPE_SUBMIT_INFO).sType == 4


TYPED = """
#include <stddef.h>
typedef struct Db *Handle;
typedef enum { ONE = 1, TWO = 2 } Mode;
typedef void (*Drop)(void *);
typedef struct { int version; } Options;
extern int level;
int open_db(const char *path, Handle parent, Mode mode, Options *options, void *data, Drop drop);
void keep(Handle db, Drop drop, const wchar_t *name, const char *key, size_t keylen);
#define TRANSIENT ((Drop)-1)
#define SPELT_OUT ((int (*)(Mode))0)
#define DEFAULTS ((Options){1})
#define twice(n) ((n) * 2)
#define LEFT_OUT {
"""

PROGRAM = """
from pathlib import Path
import structbind as sb
import structbind_{name} as lib

lib.open_db(b"x", None, lib.ONE | lib.TWO, None, None, None)
lib.open_db(Path("x"), None, 3, lib.DEFAULTS(), b"data", lib.TRANSIENT)
lib.open_db(None, None, lib.ONE, lib.Options(), sb.Handle([]), lib.Drop(print))
lib.keep(None, lambda data: None, "wide", bytearray(2), lib.twice(lib.level[0]))
lib.open_db(1, None, 3, None, None, None)  # type: ignore[arg-type]
lib.open_db("x", lib.Options(), 3, None, None, None)  # type: ignore[arg-type]
lib.open_db("x", None, 3, None, None, print)  # type: ignore[arg-type]
print(lib.LEFT_OUT)  # type: ignore[attr-defined]
"""


def test_mypy_accepts_what_the_calls_accept_and_ruff_the_files(project):
    made = project(TYPED, libraries=["nope"], notes='"keep.drop" = { kept = "db" }')
    (made.folder / "src/program.py").write_text(PROGRAM.format(name=made.name))
    files = ["setup.py", f"src/structbind_{made.name}"]
    for command in (
        ["mypy", "--strict", "src/program.py"],
        ["ruff", "check", "--no-cache", *files],
        ["ruff", "check", "--no-cache", "--ignore-noqa", "--select=F", "--ignore=F403", *files],
        ["ruff", "format", "--no-cache", "--diff", *files],
    ):
        done = subprocess.run(
            [sys.executable, "-m", *command], cwd=made.folder, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
