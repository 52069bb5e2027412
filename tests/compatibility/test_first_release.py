"""What structbind 0.1.0 wrote keeps working. Users have files like these: never regenerate them.

`release_0_1/` holds the package that its `generate` made, and `format_1.pickle` is what it pickled.
"""

import importlib
import pickle
from pathlib import Path
from typing import Annotated

import pickled_types
import pytest

import structbind as sb
from structbind.testing import assert_layouts, isolated_registry

HERE = Path(__file__).parent


@pytest.mark.parametrize("name", ["format_1.pickle", "format_2.pickle"])
def test_a_stored_pickle_opens(name):
    restored = pickle.loads((HERE / name).read_bytes())
    for found, wanted in zip(restored, pickled_types.samples(), strict=True):
        assert (type(found), bytes(found)) == (type(wanted), bytes(wanted))
    assert (restored[0].port, restored[0].items, restored[1].position) == (80, [3, 4], 1)


def declare_row(monkeypatch, fields):
    row = type("Row", (sb.Struct,), {"__annotations__": fields, "__module__": "pickled_types"})
    monkeypatch.setattr(pickled_types, "Row", row, raising=False)
    return row


def bits(width):
    return Annotated[sb.uint32, sb.Bits(width)]


def pair(element):
    return Annotated[sb.Array[element], sb.Length(2)]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({"a": sb.int32, "b": sb.int32}, {"b": sb.int32, "a": sb.int32}),
        ({"a": sb.int32}, {"a": sb.float32}),
        ({"a": sb.int32}, {"a": sb.uint32}),
        ({"a": sb.int32}, {"a": Annotated[sb.int32, sb.ByteOrder("big")]}),
        ({"a": bits(3), "b": bits(4)}, {"a": bits(4), "b": bits(3)}),
        ({"a": pair(pickled_types.Value)}, {"a": pair(sb.int32)}),
    ],
)
@pytest.mark.parametrize("make", [lambda row: row(), lambda row: sb.StructBuffer[row](2)])
def test_a_pickle_of_another_layout_of_the_same_size_is_refused(monkeypatch, before, after, make):
    stored = pickle.dumps(make(declare_row(monkeypatch, before)))
    declare_row(monkeypatch, after)
    with pytest.raises(ValueError, match="another layout of Row"):
        pickle.loads(stored)


def test_a_change_that_moves_no_byte_keeps_its_pickles(monkeypatch):
    stored = pickle.dumps(declare_row(monkeypatch, {"a": sb.uint32})(a=2))
    declare_row(monkeypatch, {"color": Annotated[pickled_types.Color, sb.c_uint, sb.Name("a")]})
    assert pickle.loads(stored).color is pickled_types.Color.GREEN


@pytest.fixture
def plugin(monkeypatch):
    monkeypatch.syspath_prepend(HERE / "release_0_1")
    return importlib.import_module("structbind_stored.plugin")


def test_a_generated_plugin_registers_and_verifies(plugin):
    assert isolated_registry(plugin)["stored_ratio"].size == 8
    assert_layouts(plugin)


def test_a_generated_plugin_links_its_structs_and_calls_c(plugin):
    c = plugin.c
    node = c.stored_node(leaf=c.stored_leaf(grid=[[1, 2, 3], [4, 5, 6]]), name="top", color=2)
    assert (node.leaf[0].grid[1][2], node.name, node.color) == (6, "top", c.STORED_GREEN)
    assert (c.atoi("42"), c.div(7, 2)) == (42, c.stored_ratio(quot=3, rem=1))
    Ints = sb.Pointer[sb.c_int]
    numbers = Ints([3, 1, 2])
    c.qsort(numbers, 3, 4, c.stored_compare(lambda a, b: Ints.wrap(a)[0] - Ints.wrap(b)[0]))
    assert list(numbers) == [1, 2, 3]
