"""Consuming calls: sb.Consumed in its three kinds, and deallocators that are called by hand."""

from typing import Annotated

import pytest
from lifetimes.ledger import CONSUMED, Given, Holder, Object, One, PausedCall, Status

import structbind as sb

pytestmark = pytest.mark.forked


def by_another_name(c, owner):
    sb.Function[[sb.VoidPtr], None].from_address(c.release.address)(owner)


EACH_WAY = pytest.mark.parametrize(
    "free",
    [
        pytest.param(lambda c, owner: c.commit(owner), id="consumed"),
        pytest.param(lambda c, owner: c.release(owner), id="deallocator"),
        pytest.param(lambda c, owner: c.release(c.bare(1)), id="by-another-variable"),
        by_another_name,
    ],
)


@EACH_WAY
def test_the_argument_is_closed_and_its_deallocator_does_not_run(c, free):
    owner = c.make()
    free(c, owner)
    with pytest.raises(sb.ClosedError):
        c.use(owner)
    del owner
    assert c.ended() == [1]


def test_a_pointer_with_no_deallocator_is_closed_too(c):
    pointer = c.make_unowned()
    c.commit(pointer)
    with pytest.raises(sb.ClosedError):
        c.commit(pointer)
    assert c.ended() == [1]


@EACH_WAY
def test_the_children_end_first_and_the_newest_of_them_first(c, free):
    parent = c.make()
    first, second = c.make(parent), c.make(parent)
    grandchild = c.make(first)
    free(c, parent)
    assert c.ended() == [4, 3, 2, 1]
    assert first.is_null and second.is_null and grandchild.is_null


@EACH_WAY
@pytest.mark.parametrize("used", [0, 1], ids=["itself", "its-child"])
@pytest.mark.parametrize("by", ["export", "call"])
def test_under_an_export_or_a_running_call_it_is_refused(c, free, used, by):
    family = [c.make()]
    family.append(c.make(family[0]))
    using = (
        memoryview(family[used])
        if by == "export"
        else PausedCall(lambda wait: c.use(family[used], wait))
    )
    with using, pytest.raises(BufferError, match="export or a running call"):
        free(c, family[0])
    assert c.ended() == [] and [each[0].number for each in family] == [1, 2]
    free(c, family[0])
    assert c.ended() == [2, 1]


def test_it_is_refused_while_another_thread_is_freeing_a_child(c):
    def drop_a_child(wait):
        c.set_hook(c.make(parent), wait)

    parent = c.make()
    with PausedCall(drop_a_child), pytest.raises(BufferError):
        c.release(parent)
    assert c.ended() == [2]


@EACH_WAY
def test_a_field_or_a_keeper_does_not_stop_it_and_reads_as_closed(c, free):
    owner, keeper = c.make(), c.make()
    holder = Holder(target=owner)
    c.keep(keeper, owner)
    c.announce(1, CONSUMED)
    free(c, owner)
    assert c.ended() == [1]
    with pytest.raises(sb.ClosedError):
        holder.target[0]


@pytest.mark.parametrize("free", ["commit", "release"])
@pytest.mark.parametrize(
    "make", [lambda: Object(number=9), lambda: sb.Pointer[Object].wrap(bytearray(8))]
)
def test_memory_that_structbind_allocated_or_wraps_is_refused(c, free, make):
    c.make()
    with pytest.raises(TypeError, match="allocated or wraps"):
        getattr(c, free)(make())
    assert c.ended() == [1]


def test_a_call_that_is_refused_for_one_argument_consumes_no_other(c):
    Consumed = Annotated[Given, sb.Consumed()]
    commit_both = sb.Function[[Consumed, Consumed], None].from_address(c.commit.address)
    first, second = c.make(), c.make()
    with memoryview(second), pytest.raises(BufferError):
        commit_both(first, second)
    assert (first[0].number, second[0].number, c.ended()) == (1, 2, [])


def test_what_is_taken_over_lives_on_as_borrowed(c):
    whole, part = c.make(), c.make()
    c.adopt(whole, part)
    del whole
    assert part[0].number == 2 and c.ended() == []
    with pytest.raises(TypeError, match="borrowed"):
        c.release(part)
    del part
    assert c.ended() == [1] and c.living() == 0


def test_taking_over_ends_no_children_and_the_new_owner_does(c):
    part = c.make()
    child, whole = c.make(part), c.make()
    with part:
        c.adopt(whole, part)
    assert child[0].number == 2
    whole.close()
    assert c.ended() == [2, 3] and child.is_null


def test_the_new_owner_keeps_what_the_old_one_did(c):
    whole, part = c.make(), c.make(c.make())
    c.keep(part, c.make())
    c.adopt(whole, part)
    del part
    assert c.ended() == []
    del whole
    assert c.ended()[0] == 1 and c.living() == 0


def test_the_new_owner_keeps_a_parent_that_it_held_only_for_a_while(c):
    whole, parent = c.make(), c.make()
    c.replace(whole, parent)
    c.adopt(whole, c.make(parent))
    c.replace(whole, None)
    del parent
    whole.close()
    assert c.ended() == [1, 2]


def test_a_null_result_leaves_the_argument_alone(c):
    old = c.make()
    part = c.part(old)
    assert not c.resize(old, False)
    assert (old[0].number, part[0].number) == (1, 2)
    new = c.resize(old, True)
    assert old.is_null and part.is_null and new[0].number == 3
    del new
    assert c.ended() == [1, 3]


def test_a_status_that_fails_leaves_the_argument_alone(c):
    @c.library.function(symbol="replace")
    def hand_to(
        keeper: Given, handle: Annotated[Given, sb.Consumed(unless_failed=True)], status: sb.c_int
    ) -> Status: ...

    keeper, handle = c.make(), c.make()
    with pytest.raises(sb.CallError):
        hand_to(keeper, handle, 1)
    assert handle[0].number == 2
    hand_to(keeper, handle, 0)
    assert handle.is_null and c.ended() == []


def test_a_call_that_may_fail_refuses_an_argument_with_children(c):
    old = c.make()
    child = c.make(old)
    with pytest.raises(BufferError, match="close them first"):
        c.resize(old, True)
    assert child[0].number == 2 and c.ended() == []


def test_beside_such_an_argument_anothers_children_still_end_before_c_runs(c):
    @c.library.function(symbol="commit")
    def commit(
        surely: Annotated[Given, sb.Consumed()],
        maybe: Annotated[Given, sb.Consumed(unless_failed=True)],
    ) -> None: ...

    parent = c.make()
    child = c.make(parent)
    commit(parent, c.make())
    assert c.ended() == [2, 1] and child.is_null


def test_a_resized_object_has_the_parents_of_the_old_one_and_keeps_what_that_did(c):
    parent = c.make()
    old = c.make(parent)
    c.keep(old, c.make())
    new = c.resize(old, True)
    assert c.ended() == [2]
    c.release(parent)
    assert c.ended() == [2, 4, 3, 1] and new.is_null


def test_a_callback_may_consume_what_c_lends_it(c):
    take = sb.Function[[One], None](lambda handle: c.commit(handle))
    sb.Function[[sb.size_t], None].from_address(take.address)(c.make_unowned().address)
    assert c.ended() == [1]


def test_a_struct_that_c_only_reads_is_refused_while_a_field_aims_at_what_was_freed(c):
    by_pointer = sb.Function[[sb.Ref[Holder]], sb.c_int].from_address(c.living.address)
    by_value = sb.Function[[Holder], sb.c_int].from_address(c.living.address)
    to_fill = sb.Function[[sb.Mut[Holder]], sb.c_int].from_address(c.living.address)
    owner = c.make()
    holder = Holder(target=owner)
    assert by_pointer(holder) == by_value(holder) == 1
    c.commit(owner)
    for function in by_pointer, by_value:
        with pytest.raises(sb.ClosedError, match="has been freed; assign that field again"):
            function(holder)
    assert to_fill(holder) == 0
    holder.target = None
    assert by_pointer(holder) == 0
