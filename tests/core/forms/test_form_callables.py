"""A form's function parameter takes any callable."""

import functools
import gc
import weakref
from collections.abc import Callable
from typing import Annotated, Any, Self

import pytest
from box_library import BoxVisitor, Int, Visitor

import structbind as sb


class Length:
    def __call__(self, data):
        return len(data)


def test_a_callable_is_given_neither_the_token_nor_a_count(c):
    chunks = []
    for _ in range(2):
        assert c.Box.new(3).each(lambda data: chunks.append(data) or 2) == 6
    assert chunks == [b"a", b"a\0", b"a\0b"] * 2


@pytest.mark.parametrize("visit", [len, functools.partial(len), Length()])
def test_any_callable_serves(c, visit):
    assert c.Box.new(3).each(visit) == 1 + 2 + 3


def test_a_callback_of_the_declared_type_is_passed_as_it_is(c):
    assert c.Box.new(3).each(Visitor(lambda data, count, user: count)) == 1 + 2 + 3


@pytest.mark.parametrize(("value", "error"), [(None, sb.NullPointerError), (5, TypeError)])
def test_what_is_not_callable_is_refused(c, value, error):
    with pytest.raises(error, match="visit"):
        c.Box.new(1).each(value)


def test_the_token_may_come_first_and_a_const_void_pointer_is_no_token(c):
    class Visited(c.Box):
        @sb.calls(c.user_first)
        def visit(self, visit: Callable[[sb.VoidPtr, Self, str], int]) -> int: ...

    seen = []

    def visitor(data, made, name):
        seen.append((sb.Pointer[Int].from_address(data.address)[0], type(made), name))
        return made.size()

    assert Visited.open(8).visit(visitor) == 8
    assert seen == [(c.alive() + 1, Visited, "name")]


def test_null_reaches_a_callable_as_none_only_where_its_annotation_says_so(c):
    @sb.calls(c.user_first, b=None)
    def lenient(visit: Callable[[Any, c.Box | None, str | None], int]) -> int: ...
    @sb.calls(c.user_first, b=None)
    def strict(visit: Callable[[Any, c.Box, str | None], int]) -> int: ...

    assert lenient(lambda data, made, name: (made, name) == (None, None)) == 1
    with pytest.raises(sb.NullPointerError, match="argument 2 of the callable visit"):
        strict(lambda data, made, name: 0)


def test_with_no_callback_the_token_is_null(c):
    @sb.calls(c.user_first, b=None)
    def optional(visit: Callable[..., int] | None = None) -> int: ...
    @sb.calls(c.user_first, visit=None, b=None)
    def never() -> int: ...

    assert (optional(), never()) == (-1, -1)


def test_a_fixed_callable_is_a_callback_too(c):
    @sb.calls(c.box_each, visit=len)
    def total(b: c.Box) -> int: ...

    assert total(c.Box.new(4)) == 1 + 2 + 3 + 4


def test_user_data_that_is_a_parameter_reaches_the_callable(c):
    @sb.calls(c.user_first, b=None)
    def visit(user: sb.Handle, visit: BoxVisitor) -> int: ...

    assert visit(sb.Handle(42), lambda user, data, made, name: sb.Handle.resolve(user)) == 42


def test_memory_that_is_lent_to_a_callable_is_closed_afterwards(c):
    @sb.calls(c.box_each)
    def each(b: c.Box, visit: Callable[[sb.Pointer[sb.uint8]], int]) -> int: ...

    kept = []
    assert each(c.Box.new(2), lambda data: kept.append(data) or len(data)) == 1 + 2
    with pytest.raises(sb.ClosedError):
        kept[0][0]


def test_an_exception_is_raised_when_the_call_returns_and_the_callable_is_skipped(c):
    seen, made = [], c.Box.new(3)
    made.each(len)
    with pytest.raises(ZeroDivisionError):
        made.each(lambda data: seen.append(data) or 1 // 0)
    assert seen == [b"a"]


def test_an_owned_output_is_freed_if_the_callable_raises(c):
    @sb.calls(c.box_made_by)
    def made_by(size: Callable[[], int]) -> c.Box: ...

    before = c.alive()
    assert made_by(lambda: 3).size() == 3
    with pytest.raises(ZeroDivisionError):
        made_by(lambda: 1 // 0)
    with pytest.raises(TypeError, match="result"):
        made_by(lambda: "3")
    assert c.alive() == before


def test_a_callable_is_let_go_after_the_call(c):
    def visit(data):
        return 0

    made, watch = c.Box.new(1), weakref.ref(visit)
    for _ in range(2):
        made.each(visit)
    del visit
    assert watch() is None


HOOK = """
#include <stddef.h>
static int (*hook)(int, void *);
static void *hook_user;
static void (*hook_end)(void *);
void set_hook(int (*f)(int, void *), void *user, void (*end)(void *)) {
    hook = f; hook_user = user; hook_end = end;
}
int run_hook(int number) { return hook(number, hook_user); }
void end_hook(void) { hook_end(hook_user); }
"""


def test_a_kept_callable_lives_until_c_calls_the_function_that_the_form_supplies(build_c):
    library = sb.Library(build_c(HOOK))
    kept = Annotated[sb.Function[[Int, sb.VoidPtr], Int], sb.Kept(until="end")]

    @library.function
    def set_hook(f: kept, user: sb.Mut[Any], end: sb.Function[[sb.VoidPtr], None]) -> None: ...
    @library.function
    def run_hook(number: Int) -> Int: ...
    @library.function
    def end_hook() -> None: ...
    @sb.calls(set_hook)
    def install(f: Callable[[int], int]) -> None: ...

    def double(number):
        return 2 * number

    watch = weakref.ref(double)
    install(double)
    del double
    gc.collect()
    assert run_hook(21) == 42
    end_hook()
    assert watch() is None


def test_a_function_type_that_no_callable_can_be_still_takes_a_c_function(box_library):
    variadic = sb.Function[[sb.CString, sb.VarArgs], Int]

    @box_library.function
    def count_of(data: variadic, count: sb.size_t = 3) -> sb.size_t: ...
    @sb.calls(count_of)
    def takes_c(data: variadic) -> int: ...
    @sb.calls(count_of)
    def takes_any(data: Callable[..., int]) -> int: ...

    assert takes_c(variadic.from_address(count_of.address)) == 3
    with pytest.raises(sb.LayoutError, match="data cannot take a callable"):
        takes_any(print)
