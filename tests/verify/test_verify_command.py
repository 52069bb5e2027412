"""`structbind verify`: what it prints, and when it succeeds."""

import json

import pytest
from registry.installed_plugins import Site, plugin_source

HEADER = "#ifndef Y\n#define Y int\n#endif\ntypedef struct { int x; Y y; } Point;\n"
POINT = """
class Point(sb.Struct):
    x: sb.int32
    y: sb.int32
"""
HOOK = """
@sb.hookimpl
def structbind_headers():
    return sb.Headers(__file__.replace(".py", ".h"), optional=["New*"])
"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    site = Site(tmp_path_factory)
    source = plugin_source("{'Point': Point, 'Newer': Point}", POINT + HOOK)
    site.install("points", {"points": "points"}, {"points.py": source, "points.h": HEADER})
    site.add("bare", plugin_source("{'Point': Point}", POINT))
    (site.folder / "my includes").mkdir()
    (site.folder / "my includes" / "other.h").write_text(HEADER)
    return site


def test_unchecked_types_are_listed_apart_from_those_that_passed(site):
    done = site.cli("verify")
    assert done.returncode == 0
    assert done.stdout.splitlines() == [
        "bare: 1 unchecked",
        "  unchecked: Point",
        "    no headers are named",
        "points: 1 passed, 1 unchecked",
        "  unchecked: Newer",
        "    the headers do not declare the type",
    ]


@pytest.mark.parametrize(
    ("arguments", "environment", "message"),
    [
        (["points", "--strict"], {}, "1 type could not be checked"),
        (["bare"], {}, "nothing could be checked"),
        (["points", "--header", "absent.h"], {}, "nothing could be checked"),
        (["points"], {"CC": "no-such-compiler"}, "nothing could be checked"),
    ],
)
def test_checking_too_little_is_a_failure(site, arguments, environment, message):
    done = site.cli("verify", *arguments, **environment)
    assert (done.returncode, done.stderr) == (1, f"structbind: {message}\n")


def test_a_mismatch_gives_both_values_and_exits_with_1(site):
    done = site.cli("verify", "points", "-D", "Y=long long")
    assert (done.returncode, done.stderr) == (1, "structbind: 1 type failed the check\n")
    assert "y: offset is declared as 4, but the compiler says 8" in done.stdout

    newer, point = json.loads(site.cli("verify", "points", "-DY=long long", "--json").stdout)
    assert (newer["plugin"], newer["status"], point["status"]) == ("points", "unchecked", "failed")
    assert {"field": "y", "property": "offset", "declared": 4, "compiler": 8} in point["mismatches"]


def test_a_header_can_be_named_on_the_command_line(site):
    done = site.cli("verify", "bare", "--header", "other.h", "-I", "my includes", "--strict")
    assert (done.returncode, done.stdout) == (0, "bare: 1 passed\n")


def test_a_broken_plugin_fails_the_run_after_the_others_are_checked(site, tmp_path_factory):
    troubled = Site(tmp_path_factory)
    troubled.path += site.path
    troubled.add("broken", "raise ValueError")
    done = troubled.cli("verify")
    assert done.returncode == 1
    assert "points: 1 passed" in done.stdout
    assert "'broken' of broken-dist 1.0 did not load" in done.stderr


UPGRADED = """
import enum
from typing import Annotated

class Level(enum.IntEnum):
    LOW = 1

@sb.Library("unopened").function
def grow(by: sb.c_int) -> sb.c_int: ...

@sb.hookimpl
def structbind_headers():
    values = {"LOW": Level.LOW, "SLOTS": 4, "grow": grow}
    return sb.Headers(__file__.replace(".py", ".h"), values=values)
"""


def test_an_upgrade_shows_in_enums_constants_and_signatures(tmp_path_factory):
    site = Site(tmp_path_factory)
    files = {
        "lib.py": plugin_source("{'Level': Annotated[Level, sb.CEnum()]}", UPGRADED),
        "lib.h": "enum Level { LOW = 1 };\n#define SLOTS 4\nint grow(int by);",
    }
    site.install("lib", {"lib": "lib"}, files)
    assert site.cli("verify", "lib", "--strict").stdout == "lib: 3 passed\n"

    newer = "enum Level { LOW = 2 };\n#define SLOTS 8\nint grow(double by);"
    (site.folder / "newer.h").write_text(newer)
    done = site.cli("verify", "lib", "--header", "newer.h")
    assert done.returncode == 1
    assert done.stderr == "structbind: 1 type, 1 constant and 1 function failed the check\n"
    assert done.stdout.splitlines() == [
        "lib: 3 failed",
        "  failed: Level",
        "    LOW: value is declared as 1, but the compiler says 2",
        "  failed: SLOTS",
        "    value is declared as 4, but the compiler says 8",
        "  failed: grow",
        "    by: kind is declared as integer, but the compiler says floating point",
    ]
    report = json.loads(site.cli("verify", "lib", "--header", "newer.h", "--json").stdout)
    assert report[1] == {
        "name": "SLOTS",
        "plugin": "lib",
        "status": "failed",
        "reason": None,
        "mismatches": [{"field": None, "property": "value", "declared": 4, "compiler": 8}],
    }


def test_a_package_of_bindings_is_verified_by_its_import_name(site):
    package = site.path[0] / "mine" / "_c"
    package.mkdir(parents=True)
    (package / "__init__.py").touch()
    (package / "plugin.py").write_text(plugin_source("{'Point': Point}", POINT + HOOK))
    (package / "plugin.h").write_text(HEADER)
    done = site.cli("verify", "mine._c")
    assert (done.returncode, done.stdout) == (0, "mine._c: 1 passed\n"), done.stderr
    assert site.cli("verify", "mine._c", "-DY=short").returncode == 1
    for name in ("mine._d", "yours._c"):
        done = site.cli("verify", name)
        assert done.returncode == 1 and name in done.stderr and "Traceback" not in done.stderr
