"""sb.Kept with `until`, and functions that are given to it again."""

import weakref
from typing import Annotated

import pytest
from lifetimes.ledger import Given, Hook

import structbind as sb

pytestmark = pytest.mark.forked


def give_function(give, seen=None):
    """Gives a weak reference to a new function that only C's side holds."""

    def function():
        seen.append("called")

    give(function)
    return weakref.ref(function)


def test_an_argument_is_kept_until_the_next_one_for_the_same_keeper(c):
    first, second = c.make(), c.make()
    c.replace(first, c.make())
    c.replace(second, c.make())
    assert c.ended() == []
    c.replace(first, c.make())
    c.replace(second, None)
    assert c.ended() == [3, 4]
    del first
    assert c.ended() == [3, 4, 1, 5]


def test_the_keeper_is_known_by_its_address(c):
    c.make_unowned()
    c.replace(c.bare(1), c.make())
    c.replace(c.bare(1), None)
    assert c.ended() == [2]


def test_a_call_that_fails_replaces_nothing(c):
    keeper = c.make()
    c.replace(keeper, c.make())
    with pytest.raises(sb.CallError):
        c.replace(keeper, c.make(), 1)
    assert c.ended() == [3]


def test_a_call_whose_check_raises_lets_go_of_neither_argument(c):
    def check(status, *_):
        if status:
            raise OSError

    @c.library.function(check=check)
    def replace(
        keeper: Given,
        kept: Annotated[Given, sb.Kept(by="keeper", until="replaced")],
        status: sb.c_int,
    ) -> sb.c_int: ...

    keeper = c.make()
    replace(keeper, c.make(), 0)
    replace(keeper, c.make(), 0)
    assert c.ended() == [2]
    with pytest.raises(OSError):
        replace(keeper, c.make(), 1)
    assert c.ended() == [2]


def test_a_function_is_kept_until_it_has_been_called(c):
    keeper, seen = c.make(), []
    alive = give_function(lambda function: c.set_once(keeper, function), seen)
    assert alive()
    c.fire(keeper)
    assert seen == ["called"] and not alive()


def test_one_that_is_never_called_goes_with_its_keeper(c):
    keeper = c.make()
    alive = give_function(lambda function: c.set_once(keeper, function))
    keeper.close()
    assert not alive()


def test_one_whose_call_failed_is_not_kept(c):
    def give(function):
        with pytest.raises(sb.CallError):
            c.set_once(keeper, function, 1)

    keeper = c.make()
    assert not give_function(give)()


def test_a_callback_that_is_given_twice_is_kept_until_its_second_call(c):
    first, second, seen = c.make(), c.make(), []
    callback = Hook(lambda: seen.append("called"))
    c.set_once(first, callback)
    c.set_once(second, callback)
    alive = weakref.ref(callback)
    del callback
    c.fire(first)
    assert alive()
    c.fire(second)
    assert len(seen) == 2 and not alive()


def test_an_argument_is_kept_until_c_calls_the_function_that_structbind_supplies(c):
    keeper = c.make()
    c.watch(keeper, c.make(), None)
    assert c.ended() == []
    c.fire(keeper)
    assert c.ended() == [2]


def test_a_function_of_the_programs_own_runs_before_the_argument_goes(c):
    keeper, seen = c.make(), []
    c.watch(keeper, c.make(), lambda: seen.append(c.references(2)))
    c.fire(keeper)
    assert seen == [1] and c.ended() == [2]


def test_the_argument_goes_then_even_if_its_keeper_has_been_taken_over(c):
    whole, part = c.make(), c.make()
    c.watch(part, c.make())
    c.adopt(whole, part)
    c.fire(part)
    assert c.ended() == [3]


def test_an_argument_whose_call_failed_is_not_kept(c):
    keeper = c.make()
    with pytest.raises(sb.CallError):
        c.watch(keeper, c.make(), None, 1)
    assert c.ended() == [2]


class Listener:
    def on_event(self): ...


@pytest.mark.parametrize("get", [lambda listener: Listener, lambda listener: listener.on_event])
def test_the_same_callable_is_kept_once(c, get):
    class Echo(sb.Function):
        def __call__(
            self, hook: Annotated[Hook, sb.Kept(by="keeper")], keeper: Given
        ) -> sb.size_t: ...

    address_of = Echo.from_address(c.bare.address)
    keeper, listener = c.make(), Listener()
    assert len({address_of(get(listener), keeper) for _ in range(100)}) == 1
    assert address_of(Listener().on_event, keeper) != address_of(listener.on_event, keeper)


@pytest.mark.parametrize("until", ["called", "arg1", "never"])
def test_until_must_suit_the_signature(until):
    with pytest.raises(sb.LayoutError, match="until"):
        sb.Function[[Given, Annotated[Given, sb.Kept(until=until)]], None]


def test_a_callback_for_two_keepers_outlives_the_one_that_has_called_it(c):
    first, second, seen = c.make(), c.make(), []
    callback = Hook(lambda: seen.append("called"))
    c.set_once(first, callback)
    c.set_once(second, callback)
    del callback
    c.fire(second)
    second.close()
    c.fire(first)
    assert len(seen) == 2


def test_a_keeper_that_waits_for_a_function_lets_go_of_everything_when_it_is_closed(c):
    with c.make() as keeper:
        c.keep(keeper, c.make())
        c.watch(keeper, c.make())
    assert c.ended() == [1, 2, 3]


def test_a_callable_that_both_a_part_and_its_new_owner_keep_serves_both(c):
    def hook():
        seen.append("called")

    whole, part, seen = c.make(), c.make(), []
    c.set_hook(whole, hook)
    c.set_hook(part, hook)
    c.adopt(whole, part)
    c.fire(part)
    c.fire(whole)
    assert len(seen) == 2
