"""What a form gives: C's result and its outputs, in the shapes that the annotation asks for."""

import enum
import struct
from typing import Annotated, Any

import pytest
from box_library import Int, Note, Point, counted

import structbind as sb

PATTERN = b"ab\0c"


def test_the_result_comes_first_and_then_the_outputs(c):
    @sb.calls(c.divide)
    def divide(dividend: int, divisor: int) -> tuple[int, int]: ...
    @sb.calls(c.extremes)
    def extremes() -> tuple[int, int, float]: ...

    assert divide(17, 5) == divmod(17, 5)
    assert extremes() == (-(2**63), 2**64 - 1, 0.25)


def test_an_output_starts_as_zero(c):
    @sb.calls(c.untouched)
    def untouched() -> int: ...
    @sb.calls(c.fill)
    def fill(room: int, claim: int) -> bytes: ...
    @c.library.function(symbol="fill", check=c.check)
    def fill_all(out: counted(sb.Mut[Any], "room"), room: sb.size_t, claim: sb.int64) -> None: ...
    @sb.calls(fill_all, claim=0)
    def nothing_filled(room: int) -> bytes: ...

    assert untouched() == 0
    for size in 1, 64, 65, 1024, 1025, 100_000:
        fill(size, size)
        assert nothing_filled(size) == bytes(size)


def test_a_status_is_given_only_if_the_annotation_has_a_place_for_it(c):
    @sb.calls(c.halve)
    def half(value: float) -> float: ...
    @sb.calls(c.halve)
    def with_status(value: float) -> tuple[int, float]: ...
    @sb.calls(c.halve)
    def in_place(value: float, half: sb.Pointer[sb.float64]) -> None: ...

    assert (half(3.0), with_status(300.0)) == (1.5, (1, 150.0))
    assert in_place(3.0, out := sb.Pointer[sb.float64]()) is None
    assert out[0] == 1.5


def test_an_annotation_makes_a_bool_or_an_enums_member_of_an_integer(c):
    class Parity(enum.IntEnum):
        EVEN = 0
        ODD = 1

    @sb.calls(c.divide, divisor=2)
    def inspect(dividend: int) -> tuple[bool, Parity]: ...

    assert repr(inspect(5)) == repr((True, Parity.ODD))
    assert repr(inspect(0)) == repr((False, Parity.EVEN))


def test_a_struct_output_is_new_and_has_its_members_defaults(c):
    class Place(Point): ...

    @sb.calls(c.point_at)
    def point_at(x: int) -> Point: ...
    @sb.calls(c.point_at)
    def place_at(x: int) -> Place: ...

    assert [point_at(1), point_at(2)] == [Point(x=1, y=-1), Point(x=2, y=-2)]
    assert (type(place_at(3)), place_at(3).untouched) == (Place, 9)


def test_each_struct_in_a_list_has_memory_of_its_own_and_its_defaults(c):
    @sb.calls(c.points)
    def points(count: int) -> list[Point]: ...

    first, second = points(2)
    sb.close(first)
    assert (second.x, second.y, second.untouched) == (1, -1, 9)


def test_a_struct_output_is_disposed_of_once_and_not_after_a_failure(c):
    @sb.calls(c.note_write)
    def write(fails: bool) -> Note: ...

    before = c.alive()
    with write(False) as note:
        assert (note.text, c.alive()) == ("a note", before + 1)
    with pytest.raises(sb.CallError):
        write(True)
    assert c.alive() == before


def test_a_result_that_points_to_an_output_keeps_it(c):
    @sb.calls(c.identity)
    def identity(value: int) -> tuple[sb.Pointer[Int], int]: ...

    first, second = identity(1), identity(2)
    assert (first[0][0], first[1], second[0][0]) == (1, 1, 2)


def test_a_text_output_is_none_only_where_the_form_says_so(c):
    @sb.calls(c.split)
    def rest(line: str) -> str | None: ...
    @sb.calls(c.split)
    def rest_as_bytes(line: bytes) -> bytes: ...

    assert (rest("a é"), rest("a"), rest_as_bytes(b"a \xff")) == (" é", None, b" \xff")
    with pytest.raises(sb.NullPointerError, match=r"rest.*\| None"):
        rest_as_bytes(b"a")


def test_owned_text_is_copied_and_freed(c):
    class Described(c.Box):
        @sb.calls(c.box_describe)
        def describe(self) -> str: ...

    @sb.calls(c.words)
    def words(count: int) -> list[str]: ...

    made = Described.open(7)
    before = c.alive()
    assert (made.describe(), made.describe(), words(2)) == ("box 7", "box 7", ["one", "two"])
    assert c.alive() == before


def test_a_list_or_bytes_copies_an_owned_result_and_a_pointer_does_not(c):
    @sb.calls(c.squares)
    def as_list(count: int) -> list[int]: ...
    @sb.calls(c.squares)
    def as_bytes(count: int) -> bytes: ...
    @sb.calls(c.squares)
    def as_pointer(count: int) -> sb.Pointer[Int]: ...

    before = c.alive()
    copies = as_list(4), as_bytes(3), as_list(0), as_bytes(0)
    assert (copies, c.alive()) == (([0, 1, 4, 9], struct.pack("3i", 0, 1, 4), [], b""), before)
    with as_pointer(3) as numbers:
        assert (list(numbers), c.alive()) == ([0, 1, 4], before + 1)
    assert c.alive() == before


@pytest.mark.parametrize("shape", [bytes, list[int]])
def test_a_result_with_a_negative_length_is_not_read(c, shape):
    @sb.calls(c.squares)
    def squares(count: int) -> shape: ...

    with pytest.raises(ValueError, match="negative"):
        squares(-2)


def test_an_output_has_the_length_of_the_input_that_shares_its_count(c):
    @sb.calls(c.negate)
    def negate(given: list[int]) -> list[int]: ...

    assert (negate([1, 2, 3]), negate([])) == ([-1, -2, -3], [])


@pytest.mark.parametrize("room", [0, 1, 7, 64, 1024, 1025, 70_000])
def test_bytes_are_cut_to_what_c_filled(c, room):
    @sb.calls(c.fill)
    def fill(room: int, claim: int) -> bytes: ...

    for claim in {0, room // 2, room}:
        assert fill(room, claim) == (PATTERN * room)[:claim]


def test_an_output_copied_as_str_ends_at_its_first_nul(c):
    @sb.calls(c.fill)
    def fill(room: int, claim: int) -> str: ...
    @sb.calls(c.wide)
    def wide(room: int) -> str: ...

    assert (fill(8, 1), fill(8, 8), fill(2, 2)) == ("a", "ab", "ab")
    assert (wide(10), wide(2)) == ("wïde", "wï")


def test_a_pointer_is_the_output_itself_with_the_element_that_the_annotation_names(c):
    @sb.calls(c.fill)
    def fill(room: int, claim: int) -> sb.Pointer[sb.uint16]: ...

    with fill(16, 4) as pairs:
        assert list(pairs) == list(struct.unpack("2H", PATTERN))
        view = pairs[1:]
    with pytest.raises(sb.ClosedError):
        view[0]


def test_a_count_that_is_the_result_is_given_if_the_annotation_has_a_place_for_it(c):
    @sb.calls(c.fill)
    def fill(room: int, claim: int) -> tuple[int, bytes]: ...

    assert fill(8, 3) == (3, PATTERN[:3])


def test_a_count_behind_a_pointer_is_the_capacity_and_then_what_c_filled(c):
    @sb.calls(c.fill_ints)
    def fill(count: int, claim: int) -> list[int]: ...

    assert fill(5, 3) == [0, 1, 2]
    with pytest.raises(ValueError, match=r"filled 6 elements.*room for 5"):
        fill(5, 6)
    with pytest.raises(OverflowError, match="count"):
        fill(-1, 0)


@pytest.mark.parametrize("shape", [bytes, str, sb.VoidPtr])
@pytest.mark.parametrize("claim", [9, 2**31, 2**63 - 1, -1])
def test_c_that_claims_more_than_it_was_given_raises(c, shape, claim):
    @sb.calls(c.fill)
    def fill(room: int, claim: int) -> shape: ...

    with pytest.raises(ValueError, match=r"room for 8|negative or too large"):
        fill(8, claim)


@pytest.mark.parametrize("room", [-1, 2**62, 2**63 - 1, 2**64 - 1])
def test_a_senseless_capacity_raises_before_the_call(c, room):
    @sb.calls(c.fill, claim=0)
    def fill(room: int) -> bytes: ...

    c.runs_since()
    with pytest.raises((ValueError, OverflowError, MemoryError)):
        fill(room)
    assert c.runs_since() == 0


def test_a_capacity_whose_bytes_overflow_raises(box_library):
    @box_library.function
    def fill(out: counted(sb.Mut[sb.int64], "room"), room: sb.size_t, claim: sb.int64) -> None: ...
    @sb.calls(fill, claim=0)
    def numbers(room: int) -> list[int]: ...

    with pytest.raises((ValueError, OverflowError)):
        numbers(2**61 + 1)


def test_a_capacity_behind_a_null_pointer_raises(box_library):
    @box_library.function
    def fill_ints(out: counted(sb.Mut[Int], "at.x"), at: sb.Ref[Point], claim: Int) -> None: ...
    @sb.calls(fill_ints, claim=0)
    def fill(at: Point | None) -> list[int]: ...

    assert fill(Point(x=2)) == [0, 0]
    with pytest.raises(sb.NullPointerError, match=r"at\.x"):
        fill(None)


def test_an_output_of_a_fixed_length_is_a_list(box_library):
    @box_library.function
    def negate(given: sb.Ref[Int], out: counted(sb.Mut[Int], 3), n: Int = 2) -> None: ...
    @sb.calls(negate)
    def padded(given: list[int]) -> list[int]: ...

    assert padded([4, 5]) == [-4, -5, 0]


def test_an_output_that_c_keeps_is_real_memory(box_library):
    @box_library.function
    def identity(out: Annotated[sb.Mut[Int], sb.Kept()], value: Int) -> sb.size_t: ...
    @sb.calls(identity)
    def register(value: int) -> tuple[int, sb.Pointer[Int]]: ...

    address, number = register(5)
    assert (number.address, number[0]) == (address, 5)


@pytest.mark.parametrize("count", [1, 4, 256, 257, 20_000])
def test_c_is_asked_for_a_capacity_and_then_called_once_more(c, count):
    @sb.calls(c.list_numbers)
    def numbers(first: int, second: int) -> list[int]: ...

    c.runs_since()
    assert (numbers(count, count), c.runs_since()) == (list(range(count)), 2)


def test_c_is_not_called_again_if_it_needs_no_room(c):
    @sb.calls(c.list_numbers)
    def numbers(first: int, second: int) -> list[int]: ...

    c.runs_since()
    assert (numbers(0, 5), c.runs_since()) == ([], 1)


def test_a_second_answer_may_be_smaller_but_not_larger(c):
    @sb.calls(c.list_numbers)
    def numbers(first: int, second: int) -> list[int]: ...

    assert numbers(4, 2) == [0, 1]
    with pytest.raises(ValueError, match="filled 5 elements"):
        numbers(4, 5)


@pytest.mark.parametrize(("first", "second", "runs"), [(13, 1, 1), (20, 13, 2), (2000, 13, 2)])
def test_either_call_may_fail(c, first, second, runs):
    @sb.calls(c.list_numbers)
    def numbers(first: int, second: int) -> list[int]: ...

    c.runs_since()
    with pytest.raises(sb.CallError):
        numbers(first, second)
    assert c.runs_since() == runs


def test_an_answer_comes_through_used_with_or_without_room_for_the_nul(c):
    @sb.calls(c.print_number)
    def spell(number: int) -> str: ...
    @sb.calls(c.name_of)
    def name() -> str: ...
    @sb.calls(c.name_of)
    def name_as_bytes() -> bytes: ...

    assert (spell(-12345), name(), name_as_bytes()) == ("-12345", "a box", b"a box\0")


def test_outputs_that_share_a_capacity_get_the_largest_answer(c):
    @sb.calls(c.two_lists)
    def two_lists() -> tuple[list[int], list[int]]: ...

    assert two_lists() == ([7], [8, 8, 8])


@pytest.mark.parametrize("check", [None, lambda *arguments: None])
def test_text_that_is_asked_for_as_bytes_has_room_for_its_nul(build_c, check):
    source = '#include <stdio.h>\nint greet(char *o, size_t n) { return snprintf(o, n, "hello"); }'

    @sb.Library(build_c(source)).function(check=check)
    def greet(
        out: Annotated[sb.Mut[sb.c_char], sb.Length("n", used="return")], n: sb.size_t
    ) -> Int: ...
    @sb.calls(greet)
    def greeting() -> bytes: ...

    assert greeting() == b"hello"


def test_a_value_that_an_enum_does_not_list_stays_an_int(c):
    class Small(enum.IntEnum):
        TWO = 2

    @sb.calls(c.divide)
    def divide(dividend: int, divisor: int) -> tuple[Small, Small]: ...

    assert [(type(each), each) for each in divide(17, 5)] == [(int, 3), (Small, 2)]
