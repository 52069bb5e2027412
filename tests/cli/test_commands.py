"""The query commands, run as a user runs them, against installed plugins."""

import json
import os
import shlex

import pytest
from registry.installed_plugins import Site, plugin_source

import structbind as sb
from structbind._tools.cli.running import main

LONG = "AStructWhoseNameIsFarTooLongToShareALineOfEightyColumnsWithAnythingElse"
SHAPES = """
from typing import Annotated

class Sample(sb.Struct):
    tag: sb.uint8
    user: sb.VoidPtr
    from_: Annotated[sb.uint32, sb.Name("from"), sb.Bits(3)]

class Device(sb.Opaque): ...

@sb.hookimpl
def structbind_probe():
    import ctypes
    print("chatter from Python")
    ctypes.CDLL(sb.Library("c").path).puts(b"chatter from C")
    return {
        "available": True,
        "devices": [
            {"name": "first\\x1b[2J", "clocks": False, "limits": {"sizes": [1, 2, 3]}},
            {"name": "second", "extensions": "word " * 20, "driver": None},
        ],
    }
"""
ABSENT = """
@sb.hookimpl
def structbind_probe():
    return {"available": False, "reason": "no driver; install one"}
"""
COMMANDS = ["plugins", "types", "show", "sizeof", "probe", "verify", "new", "generate"]


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    site = Site(tmp_path_factory)
    types = f"{{'Sample': Sample, 'Device': Device, '{LONG}': Sample, 'word': sb.uint16}}"
    site.add("shapes", plugin_source(types, SHAPES, "print('chatter from a hook')"))
    site.add("other", plugin_source("{'word': sb.uint32}", ABSENT))
    return site


@pytest.fixture(scope="module")
def troubled(tmp_path_factory):
    site = Site(tmp_path_factory)
    site.add("broken", "raise RuntimeError('no\\x1b[31m licence')")
    site.add("crashes", plugin_source("{}", "@sb.hookimpl\ndef structbind_probe(): 1 / 0"))
    site.add("good", plugin_source("{'byte': sb.uint8}"))
    return site


def output_of(site, *arguments):
    done = site.cli(*arguments)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_plugins_lists_each_with_its_count(site):
    assert json.loads(output_of(site, "plugins", "--json"))[1] == {
        "name": "shapes",
        "distribution": "shapes-dist",
        "version": "1.0",
        "types": 4,
        "error": None,
    }
    assert output_of(site, "plugins").splitlines() == [
        "plugin  distribution  version  types",
        "other   other-dist    1.0          1",
        "shapes  shapes-dist   1.0          4",
    ]


def test_plugins_shows_a_failure_and_fails_only_when_strict(troubled):
    text = output_of(troubled, "plugins")
    assert "broken   broken-dist   1.0      failed" in text
    assert "RuntimeError: no\\x1b[31m licence" in " ".join(text.split())
    strict = troubled.cli("plugins", "--strict")
    assert (strict.returncode, strict.stdout) == (1, text)


def test_with_no_plugin_the_list_is_empty_and_the_text_says_what_to_do(site):
    assert site.cli("plugins", "--json", STRUCTBIND_PLUGINS="").stdout == "[]\n"
    assert "structbind new" in site.cli("plugins", STRUCTBIND_PLUGINS="").stdout


def test_show_gives_every_key_for_the_target(site):
    shown = json.loads(output_of(site, "show", "Sample", "--json", "--target", "i686-linux"))
    fields = shown.pop("fields")
    assert shown == {
        "name": "Sample",
        "plugin": "shapes",
        "kind": "struct",
        "size": 12,
        "alignment": 4,
    }
    assert [(field["offset"], field["bit_offset"]) for field in fields[:2]] == [
        (0, None),
        (4, None),
    ]
    assert fields[2] == {
        "name": "from_",
        "c_name": "from",
        "type": "uint32_t",
        "offset": 8,
        "size": 1,
        "bit_offset": 64,
        "bit_width": 3,
    }
    assert "3 bytes of padding" in output_of(site, "show", "Sample", "--target", "i686-linux")


def test_types_lists_what_show_prints(site):
    listed = json.loads(output_of(site, "types", "[DS]*", "--plugin", "shapes", "--json"))
    assert listed == [
        json.loads(output_of(site, "show", n, "--json")) for n in ("Device", "Sample")
    ]
    assert (listed[0]["size"], listed[0]["fields"]) == (None, [])


def test_a_long_name_gets_a_line_of_its_own(site):
    assert output_of(site, "types").splitlines() == [
        "name    plugin  kind    size  align  also in",
        LONG,
        "        shapes  struct    24      8",
        "Device  shapes  opaque     -      -",
        "Sample  shapes  struct    24      8",
        "word    other   scalar     4      4  shapes",
        "word    shapes  scalar     2      2  other",
    ]


def test_types_and_show_name_the_other_plugins_that_have_a_name(site):
    assert output_of(site, "types", "word", "--plugin", "other").split()[-1] == "shapes"
    last = output_of(site, "show", "shapes:word").splitlines()[-1]
    assert last == "/* from shapes; the name is also in other */"
    assert json.loads(output_of(site, "show", "shapes:word", "--json"))["also_in"] == ["other"]
    assert "also in" not in output_of(site, "types", "Sample")


def test_show_lists_the_members_of_an_enum(tmp_path_factory):
    site = Site(tmp_path_factory)
    declarations = """
        import enum, typing
        Mode = enum.IntEnum("Mode", {"OFF": 0, "BACK": -1, "NONE": 0})
        Access = enum.IntFlag("Access", {"READ": 1, "WRITE": 2, "BOTH": 3})
        print("chatter")
    """
    types = (
        "{'Mode': typing.Annotated[Mode, sb.CEnum()], 'Access': typing.Annotated[Access, sb.uint8]}"
    )
    site.add_listed("modes", plugin_source(types, declarations), ["Mode", "Access"])
    assert output_of(site, "show", "Mode", "--target", "wasm32").splitlines() == [
        "Mode: signed enum",
        "    OFF = 0",
        "    BACK = -1",
        "    NONE = 0",
        "/* wasm32: size 4, alignment 4 */",
    ]
    assert json.loads(output_of(site, "show", "Access", "--json"))["members"] == [
        {"name": "READ", "value": 1},
        {"name": "WRITE", "value": 2},
        {"name": "BOTH", "value": 3},
    ]


def test_types_says_why_a_list_may_be_short(site, troubled):
    assert "try '*amp*'" in site.cli("types", "amp").stderr
    assert "'broken' of broken-dist 1.0 did not load" in troubled.cli("types").stderr


def test_sizeof_prints_one_number_a_line(site):
    names = ["shapes:word", "Sample", "other:word", "--target", "wasm32"]
    assert output_of(site, "sizeof", *names) == "2\n12\n4\n"
    sizes = json.loads(output_of(site, "sizeof", *names, "--json"))
    assert sizes == {"shapes:word": 2, "Sample": 12, "other:word": 4}


def test_probe_renders_nested_results_in_80_columns(site):
    assert output_of(site, "probe").splitlines() == [
        "other: unavailable",
        "  no driver; install one",
        "",
        "shapes: available",
        "  devices:",
        "    - name: first\\x1b[2J",
        "      clocks: no",
        "      limits:",
        "        sizes: 1, 2, 3",
        "    - name: second",
        "      extensions:" + " word" * 12,
        "         " + " word" * 8,
        "      driver: none",
    ]


def test_what_a_plugin_prints_stays_out_of_the_json(site):
    done = site.cli("probe", "shapes", "--json")
    assert json.loads(done.stdout)["shapes"]["reason"] is None
    assert all(f"chatter from {source}" in done.stderr for source in ("a hook", "Python", "C"))


def test_a_broken_probe_is_reported_beside_the_others(troubled):
    done = troubled.cli("probe", "--json")
    reports = json.loads(done.stdout)
    assert [report["available"] for report in reports.values()] == [False, False, True]
    assert "ZeroDivisionError" in reports["crashes"]["reason"]
    assert (done.returncode, done.stderr) == (1, "structbind: could not probe broken, crashes\n")


@pytest.mark.parametrize(
    ("call", "status", "message"),
    [
        ("show Smaple", 1, "did you mean 'Sample'?"),
        ("show VkGpaDeviceGetClockInfoAMD", 1, "install structbind-vulkan-amd"),
        ("sizeof cl_mem", 1, "from plugins/jocl_sizeof in the structbind repository"),
        ("probe onnxruntime", 1, "from plugins/onnxruntime in the structbind repository"),
        ("sizeof Sample word", 1, "'other:word'"),
        ("sizeof Device", 1, "Device"),
        ("types --plugin shape", 1, "did you mean 'shapes'?"),
        ("probe shape", 1, "did you mean 'shapes'?"),
        ("verify shape", 1, "did you mean 'shapes'?"),
        ("show Sample --target vax", 2, "x86_64-linux"),
        ("sizeof", 2, "NAME"),
        ("plugins --js", 2, "unrecognized"),
        ("plugins \x1b[2J", 2, "\\x1b[2J"),
        ("", 2, "COMMAND"),
    ],
)
def test_bad_input_gets_a_message_on_standard_error_and_no_output(site, call, status, message):
    done = site.cli(*call.split())
    assert (done.returncode, done.stdout) == (status, "")
    assert message in done.stderr
    assert "Traceback" not in done.stderr


@pytest.mark.parametrize(
    ("flags", "remedy"),
    [
        ("-lz", "write --library z"),
        ("-L/opt/lib", "path to --library"),
        ("--cflags -std=c11", "as in --cflags=-std=c11"),
        ("-pthread", "write --cflags=-pthread"),
    ],
)
def test_a_compilers_flag_gets_the_spelling_that_generate_takes(flags, remedy, capsys):
    assert main(["generate", "zlib.h", "--name", "z", *flags.split()]) == 2
    assert remedy in capsys.readouterr().err


def test_a_closed_pipe_ends_quietly(troubled):
    reader, writer = os.pipe()
    os.close(reader)
    done = troubled.cli("plugins", stdout=writer)
    os.close(writer)
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize("unbuffered", ["", "1"])
def test_a_closed_pipe_does_not_hide_a_failure(troubled, unbuffered):
    reader, writer = os.pipe()
    os.close(reader)
    done = troubled.cli("plugins", "--strict", stdout=writer, PYTHONUNBUFFERED=unbuffered)
    os.close(writer)
    assert (done.returncode, done.stderr) == (1, "structbind: not every plugin loaded: broken\n")


@pytest.mark.optional
@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="the platform has no /dev/full")
def test_a_full_disk_is_one_message(troubled):
    with open("/dev/full", "w") as full:
        done = troubled.cli("plugins", stdout=full)
    assert (done.returncode, done.stderr) == (1, "structbind: No space left on device\n")


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_has_help_with_an_example_that_parses(command, capsys, monkeypatch):
    from structbind._tools.cli import main
    from structbind._tools.cli.parser import parse

    monkeypatch.setenv("COLUMNS", "80")
    assert main([command, "--help"]) == main(["--help"]) == 0
    lines = capsys.readouterr().out.splitlines()
    assert max(map(len, lines)) <= 80
    example = next(line for line in lines if line.startswith(f"  structbind {command} "))
    assert callable(parse(shlex.split(example)[1:]).run)


def test_version_is_that_of_the_distribution(site):
    from importlib.metadata import version

    assert output_of(site, "--version") == f"structbind {version('structbind')}\n"
    assert sb.__version__ == version("structbind")
