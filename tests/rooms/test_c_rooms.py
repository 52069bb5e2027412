"""Each folder of the C core needs only the folders before it."""

import ast
import re
import shutil
import subprocess
import sysconfig
from pathlib import Path

import pytest

CORE = Path(__file__).parents[2] / "core"
NATIVE = CORE / "native"
ROOMS = ["base", "memory", "codec", "views", "calls"]


def symbols(native, room, folder):
    """The symbols that a room's object files define, and those that they need."""
    folder.mkdir()
    include = sysconfig.get_path("include")
    sources = sorted((native / room).rglob("*.c"))
    subprocess.run(["cc", "-c", f"-I{native}", f"-I{include}", *sources], cwd=folder, check=True)
    listing = subprocess.check_output(["nm", "-gP", *folder.glob("*.o")], text=True)
    rows = [words for line in listing.splitlines() if len(words := line.split()) > 1]
    return {row[0] for row in rows if row[1] != "U"}, {row[0] for row in rows if row[1] == "U"}


def backward_uses(found):
    return [
        f"{room} uses {name} of {later}"
        for position, room in enumerate(ROOMS)
        for later in ROOMS[position + 1 :]
        for name in sorted(found[room][1] & found[later][0])
    ]


@pytest.fixture(scope="module")
def found(tmp_path_factory):
    folder = tmp_path_factory.mktemp("objects")
    return {room: symbols(NATIVE, room, folder / room) for room in ROOMS}


def test_no_room_uses_a_symbol_of_a_later_one(found):
    assert sorted(path.name for path in NATIVE.iterdir()) == sorted([*ROOMS, "module.c"])
    assert backward_uses(found) == []


def test_a_backward_call_is_noticed(found, tmp_path):
    native = shutil.copytree(NATIVE, tmp_path / "native")
    (native / "base" / "stray.c").write_text(
        "int views_setup(void *module);\nint stray(void) { return views_setup(0); }\n"
    )
    changed = found | {"base": symbols(native, "base", tmp_path / "objects")}
    assert backward_uses(changed) == ["base uses views_setup of views"]


@pytest.mark.parametrize("room", ROOMS)
def test_no_room_includes_a_header_of_a_later_one(room):
    text = "".join(path.read_text() for path in (NATIVE / room).rglob("*.[ch]"))
    included = set(re.findall(r'#include "([^/"]+)', text))
    assert included <= set(ROOMS[: ROOMS.index(room) + 1])


def test_no_header_is_over_250_lines():
    lengths = {path.name: path.read_text().count("\n") for path in NATIVE.rglob("*.h")}
    assert max(lengths.values()) <= 250, lengths


def test_the_stub_declares_exactly_the_methods_that_c_calls():
    table = (NATIVE / "base" / "python_calls.h").read_text()
    stub = ast.parse((CORE / "src" / "structbind" / "_native.pyi").read_text())
    declared = {
        method.name
        for node in stub.body
        if isinstance(node, ast.ClassDef) and node.name.endswith("Methods")
        for method in node.body
        if isinstance(method, ast.FunctionDef)
    }
    assert declared == set(re.findall(r'X\(\w+, "(\w+)"\)', table))
    assert not [path for path in NATIVE.rglob("*.c") if "PyObject_CallMethod" in path.read_text()]
