"""A form that cannot be derived raises LayoutError at its first call, and says what is at fault."""

from collections.abc import Callable
from typing import Annotated, Any, Self

import pytest
from box_library import Int, Point, box, counted, lid

import structbind as sb


class Open(sb.Struct):
    count: Int
    items: Annotated[sb.Array[Int], sb.Flexible()]


def assert_refused(function, form, complaint):
    """`form` is the def's text from its parameters on. C is never reached."""
    names = globals() | {"function": function, "Callable": Callable, "Self": Self, "lid": lid}
    exec(f"@sb.calls(function)\ndef form{form}: ...", names)
    for _ in range(2):
        with pytest.raises(sb.LayoutError, match=rf"the form form\(\): .*{complaint}"):
            names["form"]()


@pytest.mark.parametrize(
    ("name", "form", "complaint"),
    [
        ("divide", "(dividend) -> tuple[int, int]", "leaves out divisor"),
        ("divide", "(dividend, divsor) -> tuple[int, int]", "divsor.*did you mean 'divisor'"),
        ("divide", "(dividend, divisor) -> int", "C's result and remainder.*room for 1 value"),
        ("divide", "(dividend, divisor)", "room for 0 values"),
        ("divide", "(dividend, divisor) -> tuple[int, ...]", "two or more values"),
        ("divide", "(dividend, divisor) -> tuple[int, str]", "remainder.*cannot be given as str"),
        ("divide", "(*numbers) -> tuple[int, int]", r"\*args"),
        ("divide", "(dividend, divisor) -> 'Missing'", "Missing"),
        ("halve", "(value) -> int", "half.*cannot be given as int"),
        ("halve", "(value) -> tuple[float]", "two or more values"),
        ("box_new", "(size) -> lid", "cannot be given as lid"),
        ("box_new", "(size) -> int", "cannot be given as int"),
        ("box_new", "(size) -> sb.Pointer[Point]", "cannot be given as Pointer"),
        ("box_new", "(size) -> Self", "Self needs a method"),
        ("box_size", "() -> int", "output b .*not known"),
        ("box_size", "(self) -> int", "takes self"),
        ("identity", "(value) -> tuple[list[int], int]", "give it an sb.Length"),
        ("points", "() -> list[Point]", "count is the capacity of out"),
        ("dot", "() -> float", "leaves out a"),
        ("box_each", "(b) -> int", "leaves out visit"),
        ("box_each", "(b, visit: Callable[[], int]) -> int", "visit is given"),
        ("box_each", "(b, visit: Callable[[int], int]) -> int", "callable visit.*as int"),
        ("fill_ints", "(count: sb.Pointer[Int], claim) -> list[int]", "count says how much of out"),
    ],
)
def test_a_form_that_does_not_suit_its_declaration(plain, name, form, complaint):
    assert_refused(getattr(plain, name), form, complaint)


NOT_NULL = Annotated[sb.Mut[Int], sb.Length("second"), sb.NotNull()]
KEPT = Annotated[sb.Mut[Int], sb.Kept()]


@pytest.mark.parametrize(
    ("first", "second", "form", "complaint"),
    [
        (sb.Mut[Any], Int, "(second) -> bytes", "output first .*give it an sb.Length"),
        (sb.Mut[sb.c_char], Int, "(second) -> str", "output first .*give it an sb.Length"),
        (sb.Mut[Open], Int, "(second) -> Open", "output first .*not known"),
        (NOT_NULL, sb.Mut[Int], "() -> list[int]", "first cannot be NULL"),
        (KEPT, Int, "(second) -> int", "C keeps the output first"),
        (counted(sb.Ref[Int], "second"), KEPT, "(first) -> None", "C keeps the count second"),
        (
            counted(sb.Mut[Int], "second * second"),
            sb.Mut[Int],
            "() -> list[int]",
            "length of first depends on second",
        ),
        (
            counted(sb.Mut[Int], "second.x"),
            sb.Mut[Point],
            "() -> tuple[list[int], Point]",
            "first",
        ),
        (
            counted(sb.Ref[Int], "second.x"),
            sb.Mut[Point],
            "(first) -> Point",
            "length of first depends on second",
        ),
    ],
)
def test_an_output_that_could_not_be_made_safely(box_library, first, second, form, complaint):
    @box_library.function
    def count_of(first: first, second: second) -> None: ...

    assert_refused(count_of, form, complaint)


def test_c_is_not_asked_for_a_capacity_if_it_consumes_an_argument(box_library):
    @box_library.function
    def count_of(
        b: Annotated[sb.Mut[box], sb.Consumed()], out: counted(sb.Mut[Int], "n"), n: sb.Mut[Int]
    ) -> None: ...

    assert_refused(count_of, "(b) -> list[int]", "consumes b")


@pytest.mark.parametrize(
    ("fixed", "complaint"),
    [({"divisr": 1}, "divisr to fix.*did you mean"), ({"dividend": 1}, "dividend is both")],
)
def test_a_wrong_fixed_parameter(plain, fixed, complaint):
    @sb.calls(plain.divide, **fixed)
    def divide(dividend: int) -> tuple[int, int]: ...

    with pytest.raises(sb.LayoutError, match=complaint):
        divide(1)


def test_self_must_be_the_class_of_what_c_gives(plain):
    class Wrong(plain.Box):
        @sb.calls(plain.box_lid, really=1)
        def wrong(self) -> Self: ...

    with pytest.raises(sb.LayoutError, match="cannot be given as"):
        Wrong.open().wrong()


def test_an_output_whose_length_c_may_change_within_an_expression(box_library):
    @box_library.function(symbol="fill")
    def rows(out: counted(sb.Mut[Int], "n * k"), n: sb.Mut[sb.size_t], k: Int) -> None: ...

    assert_refused(rows, "(n: int, k: int) -> list[int]", "C may change n.*make out a parameter")
