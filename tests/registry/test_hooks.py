"""What `register` takes, and what each hook may return."""

from collections import ChainMap
from pathlib import Path
from types import MappingProxyType, ModuleType, SimpleNamespace

import pluggy
import pytest

import structbind as sb


def plugin(**hooks):
    hooks.setdefault("structbind_types", lambda: {"byte": sb.uint8})
    return SimpleNamespace(**{name: sb.hookimpl(hook) for name, hook in hooks.items()})


def registry_with(**hooks):
    registry = sb.Registry()
    registry.register(plugin(**hooks), name="mine")
    return registry


def raising(error):
    def hook():
        raise error

    return hook


class Unreadable(ChainMap):
    def __getitem__(self, name):
        raise OSError("gone")


def test_a_name_defaults_to_the_module_or_the_class():
    class Shapes:
        @sb.hookimpl
        def structbind_types(self):
            return {}

    module = ModuleType("structbind_zlib.plugin")
    module.structbind_types = sb.hookimpl(lambda: {"byte": sb.uint8})
    registry = sb.Registry()
    assert [registry.register(each).name for each in (module, Shapes())] == ["zlib", "Shapes"]


def test_hookimpl_takes_the_options_of_pluggy_whose_own_marker_works_too():
    class Plugin:
        @sb.hookimpl(specname="structbind_types", tryfirst=True)
        def scalars(self):
            return {"byte": sb.uint8}

        @pluggy.HookimplMarker("structbind")
        def structbind_types(self):
            return {"word": sb.uint16}

        @sb.hookimpl(optionalhook=True)
        def structbind_of_a_later_version(self): ...

    registry = sb.Registry()
    registry.register(Plugin())
    assert list(registry) == ["byte", "word"]


def test_any_mapping_will_do_and_later_changes_to_it_do_not_leak_in():
    types = {"byte": sb.uint8}
    registry = registry_with(structbind_types=lambda: MappingProxyType(types))
    types["late"] = sb.uint8
    assert list(registry) == ["byte"]


def test_a_plugin_registers_once_and_a_name_is_taken_once():
    registry, mine = sb.Registry(), plugin()
    assert registry.register(mine, name="first") is registry.register(mine, name="second")
    with pytest.raises(sb.PluginError, match="another plugin has that name"):
        registry.register(plugin(), name="first")
    assert [info.name for info in registry.plugins()] == ["first"]


@pytest.mark.parametrize(
    ("broken", "cause"),
    [
        (plugin(structbind_types=lambda: None), "returned None, not a mapping"),
        (plugin(structbind_types=lambda: {1: sb.int8}), "returned int as a name"),
        (plugin(structbind_types=lambda: {"a:b": sb.int8}), "the name 'a:b'"),
        (plugin(structbind_types=lambda: {"a\x1b": sb.int8}), r"the name 'a\\x1b'"),
        (plugin(structbind_types=lambda: {"ok": sb.int8, "t": int}), "no type for 't'"),
        (plugin(structbind_types=lambda: {"t": "int8"}), "no type for 't'"),
        (plugin(structbind_types=lambda: {"t": sb.Pointer[sb.int8]()}), "no type for 't'"),
        (plugin(structbind_types=lambda: Unreadable({"t": 1})), "raised OSError: gone"),
        (plugin(structbind_types=lambda extra: {}), "hooks are invalid.*extra"),
        (plugin(structbind_types=raising(ValueError("a\n\x1bb"))), r"ValueError: a \\x1bb"),
        (plugin(structbind_header=lambda: None), "did you mean 'structbind_headers'"),
        (
            SimpleNamespace(structbind_types=lambda: {"t": sb.int8}),
            "not marked with @structbind.hookimpl",
        ),
        (object(), "no structbind_types hook"),
        (None, "no structbind_types hook"),
    ],
)
def test_a_broken_plugin_raises_and_changes_nothing(broken, cause):
    registry = sb.Registry()
    with pytest.raises(sb.PluginError, match=f"the plugin 'mine' did not load: .*{cause}"):
        registry.register(broken, name="mine")
    assert (registry.plugins(), registry.types()) == ([], [])


def test_the_error_keeps_the_plugins_own_exception_as_its_cause():
    error = KeyError("mine")
    with pytest.raises(sb.PluginError) as caught:
        registry_with(structbind_types=raising(error))
    assert caught.value.__cause__ is error


@pytest.mark.parametrize("name", ["", "a:b", "a\nb"])
def test_a_name_that_could_not_qualify_a_type_is_refused(name):
    with pytest.raises(ValueError, match="a plugin's name"):
        sb.Registry().register(plugin(), name=name)


def test_a_string_is_not_taken_for_a_list_of_names():
    with pytest.raises(TypeError, match="a list of plugin names"):
        sb.Registry().load(only="vulkan_amd")


def test_a_probe_runs_anew_each_time_it_is_asked_for_and_not_before():
    calls = []

    def probe():
        calls.append(None)
        return MappingProxyType({"calls": (len(calls),), "available": True})

    registry = registry_with(structbind_probe=probe)
    assert registry.probe("mine") == {"available": True, "reason": None, "calls": [1]}
    assert registry.probe("mine")["calls"] == [2]


def test_a_missing_library_is_an_answer():
    registry = registry_with(structbind_probe=raising(sb.LibraryNotFoundError("install libx")))
    assert registry.probe("mine") == {"available": False, "reason": "install libx"}


@pytest.mark.parametrize(
    ("probe", "cause"),
    [
        (raising(SystemExit(2)), "raised SystemExit"),
        (lambda: "fine", "returned str, not a mapping"),
        (lambda: {"reason": None}, "'available' as a bool"),
        (lambda: {"available": False, "reason": 3}, "'reason' as a str"),
        (lambda: {"available": True, "data": b""}, "type bytes"),
        (lambda: {"available": True, "ratio": float("nan")}, "more than JSON holds"),
    ],
)
def test_a_broken_probe_raises_and_the_types_stay(probe, cause):
    registry = registry_with(structbind_probe=probe)
    with pytest.raises(sb.PluginError, match=f"'mine' is broken: .*{cause}"):
        registry.probe("mine")
    assert registry.Sizeof.byte == 1


def test_the_probe_and_the_headers_are_optional():
    assert registry_with().probe("mine")["available"] is True
    assert registry_with().headers("mine") is None


def test_headers_come_back_as_given_and_nonsense_is_reported():
    headers = sb.Headers("a.h", Path("c.h"), flags=["-DX"], spellings={"stat": "struct stat"})
    assert registry_with(structbind_headers=lambda: headers).headers("mine") is headers
    assert (headers.files, headers.flags, headers.language) == (("a.h", "c.h"), ("-DX",), "c")
    assert eval(repr(headers), {"Headers": sb.Headers}) == headers
    with pytest.raises(sb.PluginError, match="returned list, not a structbind.Headers"):
        registry_with(structbind_headers=lambda: ["a.h"]).headers("mine")


@pytest.mark.parametrize(
    ("files", "options", "error"),
    [
        ((), {}, TypeError),
        ((["a.h"],), {}, TypeError),
        (("a.h\n#error",), {}, ValueError),
        (("a.h",), {"flags": "-DX"}, TypeError),
        (("a.h",), {"language": "rust"}, ValueError),
        (("a.h",), {"spellings": {"t": ""}}, ValueError),
        (("a.h",), {"growing": "Table"}, TypeError),
    ],
)
def test_headers_refuse_what_no_compiler_could_take(files, options, error):
    with pytest.raises(error, match="Headers"):
        sb.Headers(*files, **options)
