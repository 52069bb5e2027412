"""The public surface is a promise. A line may be added to a pin, or widened, but never removed."""

import inspect
import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
from public_surface import MODULES, exported, facts_of, members_of

import structbind as sb

HERE = Path(__file__).parent
FLAGS = {
    "": "--version",
    "plugins": "--json --strict",
    "types": "--json --kind --plugin",
    "show": "--json --target",
    "sizeof": "--json --target",
    "probe": "--json",
    "verify": "--header --json --strict --target -D -I",
    "new": "--force --out",
    "generate": "--cflags --check --force --library --name --no-shim --notes-from --only --out "
    "--pkg-config --prefix --source --use -D -I",
    "audit": "--json",
    "suggest": "--write",
}


def command(*arguments):
    return subprocess.check_output([sys.executable, "-m", "structbind", *arguments], text=True)


@pytest.mark.parametrize("module", MODULES)
def test_the_names_and_signatures_are_the_pinned_ones(module):
    assert facts_of(module) == (HERE / f"{module}.txt").read_text().splitlines()


@pytest.mark.parametrize("name", FLAGS)
def test_each_command_has_the_pinned_flags(name):
    listed = re.findall(r"^  (-[-\w]+)", command(*name.split(), "--help"), re.MULTILINE)
    assert sorted(set(listed) - {"-h"}) == FLAGS[name].split()


def test_the_json_has_the_pinned_keys():
    plugin = json.loads(command("plugins", "--json"))[0]
    shown = json.loads(command("show", "b3OpenCLPlatformInfo", "--json"))
    probe = json.loads(command("probe", "jocl_sizeof", "--json"))["jocl_sizeof"]
    assert " ".join(plugin) == "name distribution version types error"
    assert " ".join(shown) == "name plugin kind size alignment fields"
    assert " ".join(shown["fields"][0]) == "name c_name type offset size bit_offset bit_width"
    assert " ".join(probe) == "available reason POINTER size_t"


@pytest.mark.parametrize("module", MODULES[:3])
def test_each_function_and_class_of_the_core_is_documented(module):
    reference = set(re.findall(r"\w+", (HERE.parents[1] / "docs" / "api.md").read_text()))
    names = exported(module)
    for cls in (sb.Pointer, sb.StructBuffer, sb.Library, sb.Function, sb.Registry):
        names |= {name: getattr(cls, name) for name in members_of(cls, True) if name[0] != "_"}
    described = {n: v for n, v in names.items() if inspect.isclass(v) or inspect.isroutine(v)}
    assert [name for name, value in described.items() if not value.__doc__] == []
    assert sorted(names.keys() - reference) == []


@pytest.mark.parametrize("module", MODULES[:3])
def test_the_reference_gives_each_signature(module):
    reference = (HERE.parents[1] / "docs" / "api.md").read_text()
    # The reference spells these as they are called, which their own parameters do not show.
    reference += "Function(callback, /, *, on_error=None) Vector(elements=None, /, *loose) "
    reference += "put(first, second=None, /) allocate(count, /, **fields)"
    signatures = re.findall(r"\w+\((?!\*args, ).*\)$", "\n".join(facts_of(module)), re.MULTILINE)
    assert [signature for signature in signatures if signature not in reference] == []
