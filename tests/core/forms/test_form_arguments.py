"""What C is given for the parameters that a form has, and for those that it leaves out."""

import array
from typing import Annotated, Any

import numpy
import pytest
from box_library import Int, box, counted

import structbind as sb


def test_parameters_are_matched_by_name_and_not_by_position(c):
    @sb.calls(c.divide)
    def divide(divisor: int, dividend: int) -> tuple[int, int]: ...

    assert divide(2, 7) == divmod(7, 2)


def test_a_fixed_value_is_given_to_c(c):
    @sb.calls(c.divide, divisor=10)
    def last_digit(dividend: int) -> tuple[int, int]: ...

    assert last_digit(123) == divmod(123, 10)


def test_a_fixed_value_that_does_not_fit_raises(c):
    @sb.calls(c.divide, divisor=2**31)
    def divide(dividend: int) -> tuple[int, int]: ...

    with pytest.raises(OverflowError, match="divisor"):
        divide(1)


@pytest.mark.parametrize(
    ("value", "error"), [(2**31, OverflowError), (1.5, TypeError), (None, TypeError)]
)
def test_an_argument_that_does_not_convert_raises_with_its_name(c, value, error):
    with pytest.raises(error, match="size"):
        c.Box.new(value)


def test_a_default_of_the_declaration_is_given_and_a_fixed_value_overrides_it(c):
    @sb.calls(c.many, b=200)
    def many(line: str) -> tuple[int, c.Box]: ...

    total, made = many("xyz")
    assert (total, made.size()) == (sum(range(13)) + 198, ord("z"))


def test_self_is_the_first_parameter_that_points_to_its_class(c):
    class Summed(c.Box):
        @sb.calls(c.box_sum)
        def total(self, other: c.Box, extra: int) -> int: ...
        @sb.calls(c.box_sum)
        def reversed_total(self, b: c.Box, extra: int) -> int: ...

    for _ in range(2):
        assert Summed.open(2).total(c.Box.new(3), 1) == 321
        assert Summed.open(2).reversed_total(c.Box.new(3), 1) == 231


def test_self_must_be_an_object_of_the_class(c):
    c.Box.new(1).size()
    with pytest.raises(sb.NullPointerError):
        c.Box.size(None)
    with pytest.raises(TypeError, match="takes"):
        c.Box.size(c.Box.new(1).top())


def test_none_passes_only_where_the_form_says_so(c):
    @sb.calls(c.box_size)
    def strict(b: c.Box) -> int: ...
    @sb.calls(c.box_size)
    def optional(b: c.Box | None) -> int: ...
    @sb.calls(c.box_size)
    def as_ref(b: sb.Ref[box]) -> int: ...

    assert (optional(None), as_ref(None), optional(c.Box.new(2))) == (-1, -1, 2)
    c.runs_since()
    for null in None, sb.Pointer[box].from_address(0):
        with pytest.raises(sb.NullPointerError, match=r"\bb\b"):
            strict(null)
    assert c.runs_since() == 0


def test_a_form_cannot_let_none_pass_where_the_declaration_refuses_it(box_library):
    @box_library.function
    def box_size(b: Annotated[sb.Ref[box], sb.NotNull()]) -> Int: ...
    @sb.calls(box_size)
    def size(b: box | None) -> int: ...

    with pytest.raises(sb.NullPointerError):
        size(None)


BUFFERS = [b"", b"a\0b", bytearray(5), array.array("i", [1, 2]), numpy.zeros(3), memoryview(b"ab")]


@pytest.mark.parametrize("data", BUFFERS, ids=lambda data: type(data).__name__)
def test_a_count_is_the_length_of_its_buffer(c, data):
    @sb.calls(c.count_of)
    def count_of(data: Any) -> int: ...

    assert count_of(data) == count_of(data) == memoryview(data).nbytes


@pytest.mark.parametrize(
    ("declared", "given", "count"),
    [
        (sb.CString, "a\0é", 4),
        (sb.CString, b"a\0b", 3),
        (sb.CString, "", 0),
        (sb.CString, None, 0),
        (sb.Ref[sb.c_char], "aé", 3),
        (sb.Ref[sb.c_char], b"ab\0", 3),
        (sb.WString, "a\0é", 3),
        (sb.Ref[sb.int16], [1, 2, 3], 3),
        (sb.Ref[sb.int16], numpy.zeros(5, numpy.int16), 5),
        (sb.Ref[sb.CString], ["a", "b"], 2),
    ],
)
def test_a_count_is_in_elements_and_leaves_out_the_nul_of_text(box_library, declared, given, count):
    @box_library.function
    def count_of(data: counted(declared, "count"), count: sb.size_t) -> sb.size_t: ...
    @sb.calls(count_of)
    def measure(data: Any) -> int: ...

    assert measure(given) == measure(given) == count


def test_a_count_is_the_window_of_a_pointer(c):
    @sb.calls(c.count_of)
    def count_of(data: Any) -> int: ...

    numbers = sb.Pointer[sb.int32](10)
    numbers.position = 3
    assert count_of(numbers) == count_of(numbers) == 7 * 4


def test_a_scaled_count_is_derived_or_refused(box_library):
    @box_library.function
    def count_of(data: counted(sb.Ref[Int], "count * 2"), count: sb.size_t) -> sb.size_t: ...
    @sb.calls(count_of)
    def pairs(data: list[int]) -> int: ...

    assert pairs([1, 2, 3, 4]) == 2
    with pytest.raises(ValueError, match="3 elements"):
        pairs([1, 2, 3])


def test_buffers_that_share_a_count_must_agree(c):
    @sb.calls(c.dot)
    def dot(a: list[float], b: list[float] | None) -> float: ...

    assert (dot([1, 2], [3, 4]), dot([1, 2], None)) == (11, 3)
    with pytest.raises(ValueError, match="must agree; got 2 and 1"):
        dot([1, 2], [3])


def test_a_pointer_of_unknown_length_gives_no_count(c):
    @sb.calls(c.count_of)
    def count_of(data: Any) -> int: ...

    memory = sb.Pointer[sb.uint8](4)
    count_of(memory)
    with pytest.raises(TypeError, match="sized"):
        count_of(sb.Pointer[sb.uint8].from_address(memory.address))


@pytest.mark.parametrize(("name", "largest"), [("narrow_count", 255), ("count_behind", 127)])
def test_a_count_that_does_not_fit_its_type_raises_before_the_call(c, name, largest):
    @sb.calls(getattr(c, name))
    def count(data: bytes) -> int: ...

    assert count(bytes(largest)) == largest
    c.runs_since()
    with pytest.raises(OverflowError, match="count"):
        count(bytes(largest + 1))
    assert c.runs_since() == 0


def test_a_count_that_is_a_parameter_is_still_checked(c):
    @sb.calls(c.count_of)
    def count_of(data: bytes, count: int) -> int: ...

    assert count_of(b"abc", 2) == count_of(b"abc", 2) == 2
    with pytest.raises(ValueError, match="at least 4"):
        count_of(b"abc", 4)


def test_a_refused_call_lets_go_of_its_earlier_arguments(c):
    @sb.calls(c.count_of)
    def count_of(data: bytearray, count: int) -> int: ...

    data = bytearray(2)
    count_of(data, 1)
    with pytest.raises(TypeError):
        count_of(data, "1")
    data.append(0)
    assert count_of(data, 3) == 3


def test_a_form_of_a_variadic_function_gives_it_no_more_arguments(box_library):
    @box_library.function
    def first_of(first: sb.float64, *rest: sb.VarArgs) -> sb.float64: ...
    @sb.calls(first_of)
    def same(first: float) -> float: ...

    assert same(1.5) == 1.5
    with pytest.raises(TypeError, match="too many"):
        same(1.5, 2)


def test_a_form_of_a_function_with_a_loader_asks_that(box_library, plain):
    asked = []
    loader = sb.Function[[sb.CString], sb.VoidPtr](
        lambda name: asked.append(name) or sb.VoidPtr.from_address(plain.divide.address)
    )

    @box_library.function(loader=loader)
    def hidden(dividend: Int, divisor: Int, remainder: sb.Mut[Int]) -> Int: ...
    @sb.calls(hidden)
    def divide(dividend: int, divisor: int) -> tuple[int, int]: ...

    assert (divide(7, 2), asked) == (divmod(7, 2), ["hidden"])
