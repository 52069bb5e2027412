"""Owners that are made from others, the arguments that helpers need, and counted references."""

from types import SimpleNamespace
from typing import Annotated

import pytest
from lifetimes.ledger import Given, Holder, Hook, Object, One

import structbind as sb

pytestmark = pytest.mark.forked


def make_in_output(c, parent):
    out = sb.Pointer[sb.Pointer[Object]]()
    c.make_in(parent, out)
    return out[0]


EACH_WAY = pytest.mark.parametrize(
    "make",
    [
        pytest.param(lambda c, parent: c.make(parent), id="kept-by-return"),
        pytest.param(lambda c, parent: c.make_under(parent), id="parent="),
        pytest.param(lambda c, parent: c.make_with(parent), id="needed-by-the-deallocator"),
        pytest.param(lambda c, parent: c.make(c.bare(parent[0].number)), id="of-a-bare-pointer"),
        make_in_output,
    ],
)


@EACH_WAY
def test_closing_a_parent_ends_its_children_newest_first(c, make):
    with c.make() as parent:
        children = [make(c, parent), make(c, parent)]
        children.append(make(c, children[0]))
    assert c.ended() == [4, 3, 2, 1] and all(child.is_null for child in children)


@EACH_WAY
def test_dropping_a_parent_ends_nothing(c, make):
    child = make(c, c.make())
    assert c.ended() == [] and child[0].number == 2
    del child
    assert c.ended() == [2, 1]


def kept_by_another(c, child):
    keeper = c.make()
    c.keep(keeper, child)
    return keeper


@pytest.mark.parametrize(
    "hold",
    [lambda c, child: memoryview(child), lambda c, child: Holder(target=child), kept_by_another],
)
def test_close_waits_for_what_holds_a_child(c, hold):
    with c.make() as parent:
        holder = hold(c, c.make(parent))
    assert c.ended() == []
    del holder
    assert c.ended()[-2:] == [2, 1]


def test_close_waits_for_a_call_that_is_using_a_child(c):
    parent = c.make()
    c.use(c.make(parent), Hook(parent.close))
    assert c.ended() == [2, 1]


def test_a_parent_that_keeps_its_own_child_is_still_closed_at_once(c):
    with c.make() as parent:
        c.keep(parent, c.make(parent))
    assert c.ended() == [2, 1]


@pytest.mark.parametrize("contract", ["kept", "parent", "deallocator"])
def test_a_child_whose_parent_was_closed_during_the_call_is_closed_too(c, contract):
    def close_and_make(given):
        parent.close()
        return c.make_unowned(sb.Pointer[Object].from_address(given))

    parent = c.make()
    code = sb.Function[[sb.size_t], sb.Pointer[Object]](close_and_make)
    given = Annotated[Given, sb.Kept(by="return")] if contract == "kept" else Given
    free = c.release_with if contract == "deallocator" else c.release
    owned = sb.Owned(free, parent=Object if contract == "parent" else None)
    child = sb.Function[[given], Annotated[One, owned]].from_address(code.address)(parent)
    assert child.is_null
    del code
    assert c.ended() == [2, 1]


class Device(sb.Opaque): ...


class Pool(sb.Opaque): ...


class Item(sb.Opaque): ...


@pytest.fixture
def gpu(c):
    """An item is made from a pool, and freed with the pool's device."""
    function, freed = c.library.function, []

    @sb.Function[[sb.Mut[Device], sb.Mut[Item], sb.VoidPtr], None]
    def record(device, item, allocator):
        freed.append((device.address, allocator.is_null))
        c.release(sb.Pointer[Object].from_address(item.address))

    class Destroy(sb.Function):
        def __call__(
            self, device: sb.Mut[Device], item: sb.Mut[Item], allocator: sb.VoidPtr = None
        ) -> None: ...

    destroy = Destroy.from_address(record.address)

    @function(symbol="release")
    def free(handle: sb.VoidPtr) -> None: ...
    @function(symbol="make")
    def new_device(none: sb.VoidPtr = None) -> Annotated[sb.Pointer[Device], sb.Owned(free)]: ...
    @function(symbol="make")
    def new_pool(
        device: Annotated[sb.Mut[Device], sb.Kept(by="return")],
    ) -> Annotated[sb.Pointer[Pool], sb.Owned(free)]: ...
    @function(symbol="part")
    def pool_of(device: sb.Mut[Device]) -> Annotated[sb.Pointer[Pool], sb.Borrowed("device")]: ...
    @function(symbol="part")
    def loose_pool(device: sb.Mut[Device]) -> sb.Pointer[Pool]: ...
    @function(symbol="make")
    def new_item(
        none: sb.VoidPtr, pool: sb.Mut[Pool]
    ) -> Annotated[sb.Pointer[Item], sb.Owned(destroy)]: ...

    return SimpleNamespace(**locals())


@pytest.mark.parametrize("pool", ["new_pool", "pool_of"])
def test_a_deallocator_gets_the_nearest_parent_of_its_type_and_else_its_default(c, gpu, pool):
    device = gpu.new_device()
    address, item = device.address, gpu.new_item(None, getattr(gpu, pool)(device))
    device.close()
    assert gpu.freed == [(address, True)] and item.is_null
    assert c.ended().index(3) < c.ended().index(1)


def test_a_call_whose_deallocator_would_lack_an_argument_does_not_reach_c(c, gpu):
    stranger = sb.Pointer[Pool].from_address(c.make_unowned().address)
    with pytest.raises(TypeError, match="needs .*Device"):
        gpu.new_item(None, stranger)
    assert c.living() == 1


def test_a_call_whose_deallocator_would_get_a_freed_argument_does_not_reach_c(c, gpu):
    with gpu.new_device() as device:
        pool = gpu.loose_pool(device)
    with pytest.raises(sb.ClosedError, match="Device"):
        gpu.new_item(None, pool)
    assert c.living() == 0


def test_an_output_counts_as_an_argument(c):
    @c.library.function(symbol="release_with")
    def destroy(item: sb.Mut[Item], device: sb.Mut[Device]) -> None: ...
    @c.library.function(symbol="release")
    def free(device: sb.Mut[Device]) -> None: ...

    @sb.Function[[sb.Pointer[sb.size_t], sb.Pointer[sb.size_t]], None]
    def make_both(item, device):
        made = c.make_unowned()
        device[0], item[0] = made.address, c.make_unowned(made).address

    outputs = [
        sb.Mut[Annotated[sb.Pointer[Item], sb.Owned(destroy)]],
        sb.Mut[Annotated[sb.Pointer[Device], sb.Owned(free)]],
    ]
    item, device = sb.Pointer[sb.Pointer[Item]](), sb.Pointer[sb.Pointer[Device]]()
    sb.Function[outputs, None].from_address(make_both.address)(item, device)
    device[0].close()
    assert c.ended() == [2, 1]


def test_a_loader_finds_the_code_for_each_calls_own_parent(c, gpu):
    asked, used = [], []
    Use = sb.Function[[sb.Mut[Pool]], None]
    codes = [Use(lambda pool, i=i: used.append(i)) for i in range(2)]
    devices = [gpu.new_device(), gpu.new_device()]

    @sb.Function[[sb.Mut[Device], sb.CString], sb.VoidPtr]
    def load(device, name):
        asked.append(name)
        known = name == "trim_pool"
        return sb.VoidPtr.from_address(codes[devices.index(device)].address) if known else None

    @c.library.function(loader=load)
    def trim_pool(pool: sb.Mut[Pool]) -> None: ...
    @c.library.function(loader=load)
    def missing(pool: sb.Mut[Pool]) -> None: ...

    for i in 0, 1, 1, 0:
        trim_pool(gpu.new_pool(devices[i]))
    assert used == [0, 1, 1, 0] and set(asked) == {"trim_pool"}
    with pytest.raises(sb.SymbolNotFoundError, match="missing"):
        missing(gpu.new_pool(devices[0]))


def test_a_result_at_its_arguments_address_is_one_more_reference(c):
    first = c.make(c.make())
    second = c.retain(first)
    assert c.references(2) == 2
    first.close()
    assert (c.references(2), second[0].number, c.ended()) == (1, 2, [])
    del second
    assert c.ended() == [2, 1]


def test_retain_takes_a_reference_to_what_c_lends(c):
    c.make_unowned()
    with c.look_up(1) as lent:
        assert (lent[0].number, c.references(1)) == (1, 2)
    assert c.references(1) == 1


def test_a_retained_object_that_we_own_already_has_the_same_parents_and_keeps(c):
    first = c.make(c.make())
    c.keep(first, c.make())
    second = c.look_up(2)
    del first
    assert c.ended() == []
    del second
    assert c.ended()[0] == 2 and c.living() == 0


def test_what_a_retained_object_keeps_outlives_our_reference(c):
    c.make_unowned()
    seen = []
    c.set_hook(c.look_up(1), lambda: seen.append("fired"))
    c.fire(c.bare(1))
    assert seen == ["fired"]
