"""Types that are made at run time go away with their last user."""

import enum
import gc
import pickle
import weakref
from typing import Annotated

import numpy
import pytest

import structbind as sb

pytestmark = pytest.mark.forked


def declare_and_use():
    class Kind(enum.IntEnum):
        ONE = 1

    class Handle(sb.Opaque): ...

    class Pair(sb.Vector[sb.float32], length=2): ...

    class Item(sb.Struct):
        name: sb.CString = "item"
        next: sb.Pointer["Item"]
        handle: sb.Pointer[Handle]
        pair: Pair
        visit: sb.Function[[sb.Pointer["Item"]], None]
        kind: Annotated[Kind, sb.uint8] = Kind.ONE

    class Items(sb.StructBuffer[Item]):
        name: str

    items = Items(2).set(next=Item(), visit=lambda item: None)
    items[1].next = items
    assert (numpy.asarray(items).shape, items.column("pair")[0]) == ((2,), [0, 0])
    with pytest.raises(TypeError):
        pickle.dumps(items)
    types = Kind, Handle, Pair, Item, Items, sb.Pointer[Item], sb.StructBuffer[Item]
    return items[0], [weakref.ref(each) for each in types]


def test_types_live_as_long_as_an_instance_and_no_longer():
    item, types = declare_and_use()
    gc.collect()
    assert item.next[0].name == "item"
    del item
    # typing remembers its most recent subscripts, so these push out Annotated[Kind, ...].
    for number in range(300):
        Annotated[int, number]
    gc.collect()
    gc.collect()
    assert [alive() for alive in types if alive()] == []


@pytest.mark.parametrize("base", [sb.Array[sb.uint8], sb.Vector[sb.uint8], str])
def test_arrays_of_many_lengths_do_not_accumulate(base):
    kept = sb.Pointer[Annotated[base, sb.Length(7)]]
    made = [weakref.ref(sb.Pointer[Annotated[base, sb.Length(n)]]) for n in range(5000, 5050)]
    gc.collect()
    assert [alive() for alive in made if alive()] == []
    assert sb.Pointer[Annotated[base, sb.Length(7)]] is kept
