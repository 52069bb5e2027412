"""Plugins that list their names, and are imported only when a query needs them."""

import shutil

import pytest
from registry.installed_plugins import Site, plugin_source

IMPORTED = "sorted(name[:-7] for name in sys.modules if name.endswith('_plugin'))"


@pytest.fixture(scope="module")
def listed(tmp_path_factory):
    site = Site(tmp_path_factory)
    first = plugin_source("{'shared': sb.int32}", options="tryfirst=True")
    site.add_listed("broken", first, ["shared"], package="raise RuntimeError('no licence')")
    last = plugin_source("{'shared': sb.int32, 'red': sb.int8}", options="trylast=True")
    site.add_listed("colours", last, ["shared", "red"])
    site.add("eager", plugin_source("{'old': sb.int8}"))
    shapes = plugin_source("{'shared': sb.uint32, 'square': sb.int16}")
    site.add_listed("shapes", shapes, ["shared", "square"])
    return site


@pytest.fixture
def site(tmp_path_factory):
    return Site(tmp_path_factory)


@pytest.mark.parametrize(
    ("query", "result", "imported"),
    [
        ("repr(sb.registry())", "<Registry of broken, colours, eager, shapes>", []),
        ("[sb.Sizeof.old, 'absent' in sb.registry(), len(sb.registry())]", [1, False, 4], []),
        ("list(sb.registry())", ["old", "red", "shared", "square"], []),
        (
            "error_of(lambda: sb.Sizeof.sqare)[1]",
            "unknown type 'sqare'; did you mean 'square'?",
            [],
        ),
        (
            "error_of(lambda: sb.sizeof('shapes:red'))[1]",
            "unknown type 'shapes:red'; did you mean 'colours:red'?",
            [],
        ),
        ("['squ' in sb.registry(), 'share' in sb.registry()]", [False, False], []),
        ("[sum(f'x{i}' in sb.registry() for i in range(99)), sb.Sizeof.red]", [0, 1], ["colours"]),
        ("sb.Sizeof.square", 2, ["shapes"]),
        ("sb.sizeof('colours:shared')", 4, ["colours"]),
        ("[t.name for t in sb.registry().types(pattern='r*')]", ["red"], ["colours"]),
        ("len(sb.registry().types(plugin='shapes'))", 2, ["shapes"]),
        ("sb.registry().probe('colours')['available']", True, ["colours"]),
        ("sb.registry()['shared'].plugin", "shapes", ["colours", "shapes"]),
    ],
)
def test_a_query_imports_only_the_plugins_that_it_needs(listed, query, result, imported):
    assert listed.ask(f"answer = [{query}, {IMPORTED}]") == [result, sorted([*imported, "eager"])]


def test_a_plugin_that_fails_when_it_is_needed_is_reported_as_broken(listed):
    qualified, unknown, error = listed.ask("""
        answer = [
            error_of(lambda: sb.sizeof("broken:shared")),
            error_of(lambda: sb.Sizeof.absent),
            sb.registry().plugins()[0].error,
        ]
    """)
    assert qualified[0] == "UnknownTypeError"
    assert "'broken' of broken-dist 1.0 did not load" in qualified[1]
    assert all("RuntimeError: no licence" in text for text in (qualified[1], unknown[1], error))


@pytest.mark.parametrize(
    ("call", "environment"),
    [
        ("sb.registry(strict=True)", {}),
        ("sb.Registry().load(strict=True)", {}),
        ("sb.Sizeof.red", {"STRUCTBIND_STRICT": "1"}),
    ],
)
def test_strict_mode_finds_a_failure_that_no_query_has_met(listed, call, environment):
    kind, message = listed.ask(f"answer = error_of(lambda: {call})", **environment)
    assert kind == "PluginError" and "no licence" in message


def test_the_plugins_command_finds_a_failure_that_no_query_has_met(listed):
    done = listed.cli("plugins", "--strict")
    assert done.returncode == 1 and "no licence" in " ".join(done.stdout.split())


def test_a_plugin_that_is_not_imported_yet_holds_its_name_and_can_be_removed(listed):
    again, taken, names = listed.ask("""
        import colours_plugin.plugin, eager_plugin
        registry = sb.registry()
        registry.unregister("eager")
        again = registry.register(colours_plugin.plugin, name="other").name
        taken = error_of(lambda: registry.register(eager_plugin, name="shapes"))
        registry.unregister("shapes")
        answer = [again, taken, list(registry)]
    """)
    assert (again, names) == ("colours", ["red", "shared"])
    assert "another plugin has that name" in taken[1]


def test_a_size_is_not_kept_past_a_later_load_that_disputes_it(site):
    site.add_listed("narrow", plugin_source("{'T': sb.int8}"), ["T"])
    site.add_listed("wide", plugin_source("{'T': sb.int64}"), ["T"])
    size, (kind, _) = site.ask("""
        registry = sb.Registry()
        registry.load(only=["narrow"])
        size = registry.Sizeof.T
        registry.load()
        answer = [size, error_of(lambda: registry.Sizeof.T)]
    """)
    assert (size, kind) == (1, "AmbiguousTypeError")


def test_a_list_that_is_out_of_date_fails_the_load_and_says_what_to_change(site):
    site.add_listed("stale", plugin_source("{'kept': sb.int8, 'new': sb.int8}"), ["kept", "gone"])
    errors = site.ask("""
        from stale_plugin import plugin
        calls = [lambda: sb.Sizeof.kept, lambda: sb.Registry().register(plugin)]
        answer = [error_of(call)[1] for call in calls]
    """)
    for message in errors:
        assert "plugin.names must list" in message and "add 'new' and remove 'gone'" in message


def test_a_list_may_be_saved_by_any_editor_and_another_encoding_is_named(site):
    text = "# The types\r\n\r\n  one \r\ntwo"
    for name, encoding in (("marked", "utf-8-sig"), ("wide", "utf-16")):
        folder = site.add_listed(name, plugin_source("{'one': sb.int8, 'two': sb.int8}"), [])
        (folder / f"{name}_plugin" / "plugin.names").write_bytes(text.encode(encoding))
    marked, wide = site.ask("answer = [plugin.error for plugin in sb.registry().plugins()]")
    assert marked is None and "plugin.names is not UTF-8" in wide


def test_a_list_is_found_beside_a_lone_module_in_a_nested_package_and_in_a_zip(site):
    source = plugin_source("{'T': sb.int8}")
    lone = {"lone_plugin.py": source, "lone_plugin.names": "T"}
    site.install("lone", {"lone": "lone_plugin"}, lone)
    deep = {"deep_plugin/a/__init__.py": "", "deep_plugin/a/b.py": source}
    site.install("deep", {"deep": "deep_plugin.a.b"}, deep | {"deep_plugin/a/b.names": "T"})
    folder = site.add_listed("zipped", source, ["T"])
    site.path[-1] = shutil.make_archive(folder, "zip", folder)
    code = f"answer = [list(sb.registry()), {IMPORTED}, sb.Sizeof.T, {IMPORTED}]"
    assert site.ask(code) == [["T"], [], 1, ["deep", "lone", "zipped"]]


@pytest.mark.parametrize(
    ("name", "plugin"),
    [
        ("b3OpenCLDeviceInfo", "bullet_opencl"),
        ("cl_int", "jocl_sizeof"),
        ("OrtKernelInfo", "onnxruntime"),
        ("VkResult", "vulkan_amd"),
    ],
)
def test_a_query_imports_one_first_party_plugin(run_python, name, plugin):
    printed = run_python(f"""
        import sys, structbind as sb
        sb.registry()[{name!r}]
        print(*{{module.partition(".")[0] for module in sys.modules if "structbind_" in module}})
    """)
    assert [word for word in printed.split() if word.startswith("structbind_")] == [
        f"structbind_{plugin}"
    ]
