"""`structbind.testing`, as a plugin's author uses it."""

from types import SimpleNamespace

import pytest

import structbind as sb
from structbind.testing import assert_layouts, isolated_registry


class Point(sb.Struct):
    x: sb.int32
    y: sb.int32


@pytest.fixture
def header(tmp_path):
    path = tmp_path / "point.h"
    path.write_text("#ifndef Y\n#define Y int\n#endif\ntypedef struct { int x; Y y; } Point;\n")
    return path


def plugin(types, headers=None):
    return SimpleNamespace(
        structbind_types=sb.hookimpl(lambda: types),
        structbind_headers=sb.hookimpl(lambda: headers),
    )


def test_an_isolated_registry_holds_only_what_it_was_given():
    registry = isolated_registry(plugin({"IsolatedPoint": Point}), "jocl_sizeof")
    assert [info.name for info in registry.plugins()] == ["SimpleNamespace", "jocl_sizeof"]
    assert (registry.Sizeof.IsolatedPoint, registry.Sizeof.cl_float4) == (8, 16)
    assert "IsolatedPoint" not in sb.registry()


def test_a_plugin_that_is_not_installed_raises():
    with pytest.raises(sb.PluginError, match="not installed; did you mean 'jocl_sizeof'"):
        isolated_registry("jocl_size")


def test_a_layout_passes_until_the_header_differs(header):
    mine = plugin({"Point": Point}, sb.Headers(header))
    assert_layouts(mine)
    with pytest.raises(AssertionError, match="Point: y: offset is declared as 4.* says 8"):
        assert_layouts(mine, headers=sb.Headers(header, flags=["-DY=long long"]))


def test_an_unchecked_type_fails_unless_it_is_allowed(header):
    mine = plugin({"Point": Point, "Newer": Point}, sb.Headers(header))
    with pytest.raises(AssertionError, match="Newer: the headers do not declare"):
        assert_layouts(mine, allow_unchecked=["Other"])
    assert_layouts(mine, allow_unchecked=["New*"])


def test_allowing_a_type_to_go_unchecked_does_not_excuse_a_mismatch(header):
    with pytest.raises(AssertionError, match="Point: "):
        assert_layouts(plugin({"Point": sb.int8}, sb.Headers(header)), allow_unchecked=["*"])


@pytest.mark.parametrize(
    ("mine", "message"),
    [
        (plugin({"Point": Point}), "no headers"),
        (plugin({"Point": Point}, sb.Headers("no/such/header.h")), "not installed"),
        (plugin({}), "no types"),
    ],
)
def test_checking_nothing_is_not_a_pass(mine, message):
    with pytest.raises(AssertionError, match=message):
        assert_layouts(mine)
