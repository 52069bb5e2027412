"""Loading from many threads, and from inside a plugin that is loading."""

import pytest
from registry.installed_plugins import Site, plugin_source

ERRORS = "[plugin.error for plugin in sb.registry().plugins()]"


@pytest.fixture
def site(tmp_path_factory):
    site = Site(tmp_path_factory)
    site.add("zbase", plugin_source('{"base_t": sb.uint32}'))
    return site


def test_first_use_from_many_threads_loads_once_and_each_sees_everything(site):
    slow = "import sys, time; sys.events.append('import'); time.sleep(1.2)"
    # The import outlasts the short wait. Any longer delay gives the same result.
    site.add("slow", plugin_source('{"slow_t": sb.int8}', slow, "sys.events.append('hook')"))
    site.add("broken", "import sys; sys.events.append('broken'); raise ValueError")
    seen, events = site.ask("""
        import threading
        sys.events, seen, barrier = [], [], threading.Barrier(16)
        def query():
            barrier.wait()
            seen.append([sb.Sizeof.slow_t, *sb.registry()])
        threads = [threading.Thread(target=query) for _ in range(16)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        answer = [seen, sys.events]
    """)
    assert seen == [[1, "base_t", "slow_t"]] * 16
    assert events == ["broken", "import", "hook"]


def test_a_loading_plugin_gets_the_types_of_one_later_in_the_order(site):
    uses = '{"mine": sb.registry()["base_t"].type}'
    site.add("asks", plugin_source(uses, "assert sb.Sizeof.base_t == 4"))
    assert site.ask(f"answer = [sb.Sizeof.mine, {ERRORS}]") == [4, [None, None]]


def test_a_size_read_during_loading_is_not_kept_past_a_conflict(site):
    site.add("asks", plugin_source('{"base_t": sb.uint8}', "assert sb.Sizeof.base_t == 4"))
    assert site.ask("answer = error_of(lambda: sb.Sizeof.base_t)")[0] == "AmbiguousTypeError"


def test_strict_mode_does_not_break_a_sound_plugin_that_queries(site):
    site.add("asks", plugin_source("{}", "sb.registry(strict=True)"))
    site.add("broken", "raise ValueError")
    assert [error is None for error in site.ask(f"answer = {ERRORS}")] == [True, False, True]


def test_a_loading_plugin_may_wait_for_a_thread_that_queries(site):
    waits = """
        from concurrent.futures import ThreadPoolExecutor
        with ThreadPoolExecutor() as pool:
            assert pool.submit(sb.sizeof, "base_t").result() == 4
    """
    site.add("asks", plugin_source('{"mine": sb.int8}', waits))
    assert site.ask(f"answer = [sb.Sizeof.mine, {ERRORS}]") == [1, [None, None]]


def test_a_plugin_that_queries_may_be_imported_before_the_first_query(site):
    site.add("asks", plugin_source('{"mine": sb.int8}', "assert sb.Sizeof.base_t == 4"))
    assert site.ask(f"import asks_plugin; answer = [sb.Sizeof.mine, {ERRORS}]") == [1, [None] * 2]


def test_a_package_that_queries_may_be_imported_before_its_plugin(site):
    files = {
        "asks/__init__.py": "import structbind as sb\nMine = sb.registry()['base_t'].type\n",
        "asks/plugin.py": plugin_source('{"mine": Mine}', "from asks import Mine"),
    }
    site.install("asks", {"asks": "asks.plugin"}, files)
    assert site.ask(f"import asks; answer = [sb.Sizeof.mine, {ERRORS}]") == [4, [None, None]]


def test_a_loading_plugin_may_wait_in_any_way_for_a_thread_that_queries(site):
    waits = """
        import threading, time
        sizes = []
        threading.Thread(target=lambda: sizes.append(sb.Sizeof.base_t)).start()
        while not sizes:
            time.sleep(0.01)
    """
    site.add("asks", plugin_source('{"mine": sb.int8}', waits))
    assert site.ask(f"answer = [sb.Sizeof.mine, {ERRORS}]") == [1, [None, None]]


def test_a_query_that_waits_in_vain_says_that_the_plugin_is_still_loading(site):
    waits = """
        import sys
        from concurrent.futures import ThreadPoolExecutor
        with ThreadPoolExecutor() as pool:
            sys.outcome = str(pool.submit(sb.sizeof, "mine").exception())
    """
    site.add_listed("asks", plugin_source('{"mine": sb.int8}', waits), ["mine"])
    size, message = site.ask("""
        __import__("structbind._plugins.host", fromlist=["Registry"]).LONG_WAIT_SECONDS = 0
        answer = [sb.Sizeof.mine, sys.outcome]
    """)
    assert (size, message) == (1, "unknown type 'mine'\n  the plugin 'asks' is still loading")


def test_one_thread_may_import_a_plugin_that_another_is_loading(site):
    # The first plugin to load releases the import of `asks`, which is next in the order.
    site.add("ahead", plugin_source("{}", "import sys; sys.loading.set()"))
    asks = """
        import sys
        sys.importing.set()
        sys.loading.wait()
        assert sb.Sizeof.base_t == 4
    """
    site.add("asks", plugin_source('{"mine": sb.int8}', asks))
    code = f"""
        import threading
        sys.importing, sys.loading = threading.Event(), threading.Event()
        thread = threading.Thread(target=__import__, args=["asks_plugin"])
        thread.start()
        sys.importing.wait()
        answer = [sb.Sizeof.mine, {ERRORS}]
        thread.join()
    """
    assert site.ask(code) == [1, [None] * 3]
