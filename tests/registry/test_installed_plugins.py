"""Discovery, isolation and choice, with really installed distributions."""

import textwrap

import pytest
from registry.installed_plugins import Site, plugin_source

GOOD = plugin_source('{"good_t": sb.uint16}')
REPORT = """
plugins = sb.registry().plugins()
answer = {
    "plugins": {p.name: [p.distribution, p.version, p.types, p.error] for p in plugins},
    "types": [f"{t.plugin}:{t.name}" for t in sb.registry().types()],
}
"""
# Each has a sound type as well, which must not be registered.
BROKEN = {
    "raises": ("raise RuntimeError('no licence')", "raised RuntimeError: no licence"),
    "exits": ("import sys; sys.exit(3)", "raised SystemExit: 3"),
    "syntax": ("def (", "SyntaxError"),
    "needs": ("import absent_module", "No module named 'absent_module'"),
    "hookraises": (
        plugin_source("{'half': sb.int8}", hook_body="1 / 0"),
        "structbind_types raised ZeroDivisionError",
    ),
    "hookexits": (
        plugin_source("{'half': sb.int8}", hook_body="raise SystemExit"),
        "structbind_types raised SystemExit",
    ),
    "nonsense": (plugin_source("['half']"), "returned list, not a mapping"),
    "halfway": (plugin_source("{'half': sb.int8, 'bad': 42}"), "no type for 'bad'"),
    "misspelt": (
        plugin_source("{'half': sb.int8}", "@sb.hookimpl\ndef structbind_prob(): ..."),
        "unknown hook 'structbind_prob'; did you mean 'structbind_probe'?",
    ),
    "hookless": ("", "no structbind_types hook"),
}


@pytest.fixture
def site(tmp_path_factory):
    return Site(tmp_path_factory)


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    site = Site(tmp_path_factory)
    for name, (source, _) in BROKEN.items():
        site.add(name, source)
    site.add("good", GOOD)
    site.add("zlast", plugin_source('{"last_t": sb.uint8}'))
    return site


@pytest.fixture(scope="module")
def report(mixed):
    return mixed.ask(REPORT)


def test_importing_the_core_scans_nothing_and_imports_no_pluggy(mixed):
    modules = mixed.ask("""
        sb.hookimpl, sb.Registry(), repr(sb.Sizeof), hasattr(sb.Sizeof, "__wrapped__")
        answer = list(sys.modules)
    """)
    costly = {"pluggy", "importlib_metadata", "importlib.metadata", "difflib", "good_plugin"}
    assert costly & set(modules) == set()


def test_a_first_query_imports_no_tool(mixed):
    modules = mixed.ask("sb.Sizeof.good_t; answer = list(sys.modules)", STRUCTBIND_PLUGINS="good")
    assert "good_plugin" in modules
    assert {"structbind._tools", "difflib", "ctypes", "argparse"} & set(modules) == set()


def test_queries_leave_the_standard_metadata_module_as_it_was(mixed):
    before, after = mixed.ask("""
        import importlib.metadata

        def observed():
            found = importlib.metadata.distribution("good-dist")
            return [repr(type(found)), repr(type(found.metadata)), repr(sys.meta_path)]

        answer = [observed()]
        sb.Sizeof.good_t, [plugin.version for plugin in sb.registry().plugins()]
        answer.append(observed())
    """)
    assert after == before and "importlib.metadata.PathDistribution" in after[0]


def test_plugins_are_found_after_the_application_imports_importlib_metadata(mixed, report):
    assert mixed.ask("import importlib_metadata\n" + textwrap.dedent(REPORT)) == report


def test_broken_plugins_register_nothing_and_stop_no_other(report):
    assert report["types"] == ["good:good_t", "zlast:last_t"]
    assert report["plugins"]["good"] == ["good-dist", "1.0", 1, None]
    assert list(report["plugins"]) == sorted([*BROKEN, "good", "zlast"])


@pytest.mark.parametrize("name", BROKEN)
def test_the_report_names_the_distribution_and_the_cause(report, name):
    *origin, error = report["plugins"][name]
    assert origin == [f"{name}-dist", "1.0", 0]
    assert BROKEN[name][1] in error


def test_a_failed_lookup_mentions_the_plugins_that_did_not_load(mixed):
    bare, qualified = mixed.ask("""
        answer = [error_of(lambda: sb.Sizeof.half), error_of(lambda: sb.sizeof("raises:half"))]
    """)
    assert bare[0] == qualified[0] == "UnknownTypeError"
    assert all(f"'{name}' of {name}-dist 1.0 did not load" in bare[1] for name in BROKEN)
    assert "no licence" in qualified[1]


def test_strict_mode_raises_and_leaves_the_registry_usable(mixed):
    shared, private, size, sound = mixed.ask("""
        answer = [
            error_of(lambda: sb.registry(strict=True)),
            error_of(lambda: sb.Registry().load(strict=True)),
            sb.Sizeof.good_t,
            error_of(lambda: sb.Registry().load(only=["good"], strict=True)),
        ]
    """)
    assert shared == private
    assert shared[0] == "PluginError"
    assert all(f"{name}-dist" in shared[1] for name in BROKEN)
    assert (size, sound) == (2, None)


def test_strict_mode_from_the_environment_fails_every_query(mixed):
    code = "answer = [error_of(lambda: sb.Sizeof.good_t)[0] for _ in range(2)]"
    assert mixed.ask(code, STRUCTBIND_STRICT="1") == ["PluginError", "PluginError"]


@pytest.mark.parametrize(
    ("call", "environment", "loaded"),
    [
        ("sb.registry(only=['good'])", {}, ["good"]),
        ("sb.registry()", {"STRUCTBIND_PLUGINS": "zlast, good"}, ["good", "zlast"]),
        ("sb.registry()", {"STRUCTBIND_PLUGINS": ""}, []),
        ("sb.registry(only=['zlast'])", {"STRUCTBIND_PLUGINS": "good"}, ["zlast"]),
        (f"sb.registry(block={list(BROKEN)})", {"STRUCTBIND_BLOCK_PLUGINS": "good"}, ["zlast"]),
        ("sb.Registry(); chosen.load(only=['good'])", {"STRUCTBIND_PLUGINS": ""}, ["good"]),
    ],
)
def test_only_the_chosen_plugins_are_imported(mixed, call, environment, loaded):
    code = f"""
        chosen = {call}
        imported = sorted(name for name in sys.modules if name.endswith("_plugin"))
        answer = [[plugin.name for plugin in chosen.plugins()], imported]
    """
    assert mixed.ask(code, **environment) == [loaded, [f"{name}_plugin" for name in loaded]]


def test_a_lookup_says_that_a_plugin_was_left_out_or_misspelt(mixed):
    _, message = mixed.ask(
        "answer = error_of(lambda: sb.Sizeof.good_t)", STRUCTBIND_PLUGINS="goood"
    )
    assert "'good' is installed, but was left out" in message
    assert "'goood' did not load: it is not installed; did you mean 'good'?" in message


def test_the_choice_can_be_repeated_but_not_changed(mixed):
    same, changed = mixed.ask("""
        first = sb.registry(only=["good"])
        answer = [
            first is sb.registry(only=["good"]) is sb.registry(),
            error_of(lambda: sb.registry(only=["zlast"])),
        ]
    """)
    assert same
    assert changed[0] == "PluginError"
    assert "before the first query" in changed[1]


def test_one_module_under_two_names_registers_once_and_is_blocked_by_either(site):
    site.install("twice", {"second": "twice", "first": "twice"}, {"twice.py": GOOD})
    assert site.ask(REPORT) == {
        "plugins": {"first": ["twice", "1.0", 1, None]},
        "types": ["first:good_t"],
    }
    assert site.ask(REPORT, STRUCTBIND_BLOCK_PLUGINS="first") == {"plugins": {}, "types": []}


def test_of_two_copies_of_a_distribution_the_one_that_python_imports_is_registered(site):
    site.install("copy", {"copy": "copy_new"}, {"copy_new.py": GOOD}, version="2.0")
    site.install("copy", {"copy": "copy_old"}, {"copy_old.py": GOOD})
    assert site.ask(REPORT)["plugins"] == {"copy": ["copy", "2.0", 1, None]}


def test_one_name_in_two_distributions_is_a_conflict_in_any_path_order(site):
    site.install("rival-b", {"rival": "rival_b"}, {"rival_b.py": GOOD})
    site.install("rival-a", {"rival": "rival_a"}, {"rival_a.py": GOOD})
    site.add("two", plugin_source('{"shared_t": sb.int32}'))
    site.add("one", plugin_source('{"shared_t": sb.uint32}'))
    code = REPORT + "answer['winner'] = sb.registry()['shared_t'].plugin"
    forwards = site.ask(code)
    site.path.reverse()
    assert site.ask(code) == forwards
    assert "conflict: rival-a 1.0 and rival-b 1.0" in forwards["plugins"]["rival"][-1]
    assert forwards["types"] == ["one:shared_t", "two:shared_t"]
    assert forwards["winner"] == "one"


def test_an_entry_point_may_name_an_object(site):
    source = """
        import structbind as sb
        class Plugin:
            @sb.hookimpl
            def structbind_types(self):
                return {"member_t": sb.int8}
        instance = Plugin()
    """
    points = {"object": "objects:instance", "absent": "objects:absent"}
    site.install("objects", points, {"objects.py": source})
    report = site.ask(REPORT)
    assert report["types"] == ["object:member_t"]
    assert "has no attribute 'absent'" in report["plugins"]["absent"][-1]


def test_damaged_metadata_stops_no_other_plugin(site):
    for name, damage in (("mine", b"[structbind]\nno equals sign\n"), ("other", b"[x]\n\xff\n")):
        next(site.add(name, GOOD).glob("*.dist-info/entry_points.txt")).write_bytes(damage)
    site.add("good", GOOD)
    report = site.ask(REPORT)
    assert report["types"] == ["good:good_t"]
    assert "entry points cannot be read" in report["plugins"]["mine-dist"][-1]


def test_an_interrupt_passes_through_and_the_next_query_finishes_loading(site):
    first_time = "import sys\nif not hasattr(sys, 'seen'):\n    sys.seen = 1\n"
    site.add("slow", plugin_source('{"t": sb.int8}', first_time + "    raise KeyboardInterrupt"))
    code = """
        try:
            sb.registry()
        except KeyboardInterrupt:
            answer = sb.Sizeof.t
    """
    assert site.ask(code) == 1
