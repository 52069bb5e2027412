"""sb.Borrowed, and pointers from C that have no contract."""

import tracemalloc
from typing import Annotated

import pytest
from lifetimes.ledger import Given, Holder, Number, Object, One

import structbind as sb

pytestmark = pytest.mark.forked


def borrow_in_output(c, whole):
    @c.library.function(symbol="make_in")
    def find(
        whole: Given, out: sb.Mut[Annotated[One, sb.Borrowed("whole")]], status: sb.c_int = 0
    ) -> sb.c_int: ...

    out = sb.Pointer[sb.Pointer[Object]]()
    find(whole, out)
    c.adopt(c.bare(1), c.bare(2))
    return out[0]


def borrow_from_member(c, whole):
    @c.library.function(symbol="part")
    def new_part(whole: Given) -> None: ...
    @c.library.function(symbol="look_up")
    def find(
        number: sb.size_t, holder: sb.Ref[Holder]
    ) -> Annotated[One, sb.Borrowed("holder.target")]: ...

    new_part(whole)
    return find(2, Holder(target=whole))


EACH_WAY = pytest.mark.parametrize(
    "borrow",
    [
        pytest.param(lambda c, whole: c.part(whole), id="result"),
        pytest.param(lambda c, whole: c.part(c.part(c.part(whole))), id="of-a-borrowed-one"),
        pytest.param(lambda c, whole: c.part(c.bare(1)), id="through-a-bare-pointer"),
        borrow_in_output,
        borrow_from_member,
    ],
)


@EACH_WAY
def test_a_borrowed_pointer_keeps_its_owner_alive(c, borrow):
    part = borrow(c, c.make())
    assert part[0].number > 1 and c.ended() == []
    del part
    assert c.ended() == [1]


@EACH_WAY
@pytest.mark.parametrize("end", ["close", "release", "commit"])
def test_a_borrowed_pointer_is_closed_with_its_owner(c, borrow, end):
    whole = c.make()
    part = borrow(c, whole)
    getattr(c, end, sb.close)(whole)
    assert c.ended() == [1]
    with pytest.raises(sb.ClosedError):
        part[0]


def test_closing_a_borrowed_pointer_ends_only_that_pointer(c):
    whole = c.make()
    c.part(whole).close()
    c.use(whole)
    assert c.ended() == []


def test_an_export_of_a_borrowed_pointer_delays_the_close_of_its_owner(c):
    with c.make() as whole:
        export = memoryview(c.part(whole))
    assert c.ended() == []
    export.release()
    assert c.ended() == [1]


@pytest.mark.parametrize("free", ["release", "commit"])
def test_a_borrowed_pointer_cannot_be_freed(c, free):
    part = c.part(c.make())
    with pytest.raises(TypeError, match="borrowed"):
        getattr(c, free)(part)
    assert c.ended() == [] and part[0].number == 2


def test_nor_can_it_be_freed_by_a_form_of_the_deallocator_or_by_another_name(c):
    @sb.calls(c.release)
    def release(handle: Object) -> None: ...

    part = c.part(c.make())
    for free in release, sb.Function[[Given], None].from_address(c.release.address):
        with pytest.raises(TypeError, match="borrowed"):
            free(part[0])
    assert c.ended() == []


def test_a_walk_from_node_to_node_holds_only_the_last_one(c):
    @c.library.function(symbol="look_up")
    def following(number: sb.size_t, node: Given) -> Annotated[One, sb.Borrowed("node")]: ...

    node = c.part(c.make())
    tracemalloc.start()
    try:
        for _ in range(5000):
            node = following(2, node)
        assert tracemalloc.get_traced_memory()[0] < 20_000
    finally:
        tracemalloc.stop()


def test_what_a_borrowed_object_keeps_lives_as_long_as_its_owner(c):
    whole = c.make()
    c.keep(c.part(whole), c.make())
    assert c.ended() == []
    del whole
    assert c.ended() == [1, 3]


def test_a_borrowed_object_that_keeps_its_own_owner_does_not_delay_the_close(c):
    with c.make() as whole:
        c.keep(c.part(whole), whole)
    assert c.ended() == [1]


def test_borrowed_names_another_parameter():
    with pytest.raises(sb.LayoutError, match="Borrowed names 'tree'"):
        sb.Function[[Given], Annotated[One, sb.Borrowed("tree")]]


def test_a_pointer_with_no_contract_keeps_the_owners_of_its_call_and_passes_them_on(c):
    part = c.loose_part(c.make())
    part = c.loose_part(part)
    assert part[0].number == 3 and c.ended() == []
    del part
    assert c.ended() == [1]


def test_an_integer_handle_is_such_an_owner(c):
    @c.library.function(symbol="loose_part")
    def loose_part(whole: Number) -> One: ...

    part = loose_part(c.make_number())
    assert c.ended() == []
    del part
    assert c.ended() == [1]


def test_it_keeps_them_only_until_it_gets_a_deallocator(c):
    @c.library.function(symbol="look_up")
    def find(number: sb.size_t, near: Given) -> One: ...

    c.make_unowned()
    found = find(1, c.make())
    assert c.ended() == []
    found.deallocator = c.release
    assert c.ended() == [2]
    del found
    assert c.ended() == [2, 1]


def test_it_is_not_closed_with_an_object_and_does_not_delay_that(c):
    with c.make() as whole:
        part = c.loose_part(whole)
    assert c.ended() == [1] and not part.is_null


def test_it_delays_the_close_of_text_or_numbers_of_unknown_length(c):
    Numbers = sb.Pointer[sb.c_int]

    @c.library.function(symbol="release")
    def release(numbers: Numbers) -> None: ...
    @c.library.function(symbol="make")
    def make(parent: Numbers = None) -> Annotated[Numbers, sb.Owned(release)]: ...
    @c.library.function(symbol="part")
    def search(numbers: Numbers) -> Numbers: ...

    with make() as numbers:
        found = search(numbers)
    assert found[0] == 2 and c.ended() == []
    del found
    assert c.ended() == [1]


def test_a_pointer_into_what_cs_free_owns_is_a_view(c):
    libc = sb.Library("c")

    @libc.function
    def free(memory: sb.VoidPtr) -> None: ...
    @libc.function
    def calloc(count: sb.size_t, size: sb.size_t) -> Annotated[sb.VoidPtr, sb.Owned(free)]: ...
    @libc.function
    def memchr(memory: sb.VoidPtr, byte: sb.c_int, size: sb.size_t) -> sb.Pointer[sb.uint8]: ...

    with calloc(64, 1) as memory:
        sb.Pointer[sb.uint8].from_address(memory.address, 64)[40] = 7
        found = memchr(memory, 7, 64)
        assert found[0] == 7
    with pytest.raises(sb.ClosedError):
        found[0]
