"""`sb.Length` that names another parameter, on arguments, results and callbacks."""

from typing import Annotated, Any

import numpy as np
import pytest

import structbind as sb

SOURCE = """
#include <stddef.h>
int calls;
int count(void) { return ++calls; }
int last_byte(const char *text, size_t n) { return text[n - 1]; }
const char *letters(void) { return "a\\0b\\xc3\\xa9"; }
const char *letters_counted(size_t *n) { if (n) *n = 3; return letters(); }
const char *nothing(size_t *n) { *n = 3; return 0; }
const int *numbers(void) { static const int all[] = {1, 2, 3, 4}; return all; }
void *same(void *start) { return start; }
void feed(void (*sink)(const void *, long long), const void *data, long long n) { sink(data, n); }
void feed_counted(void (*sink)(size_t *, const void *)) { size_t n = 3; sink(&n, letters()); }
"""
N = sb.Length("n")
pytestmark = pytest.mark.forked


class Point(sb.Struct):
    x: sb.int32
    y: sb.int32


@pytest.fixture
def taking(library):
    """A function of `data` and its length `n`, which returns how often C has been reached."""

    def bind(pointer, length=sb.size_t):
        @library.function
        def count(data: Annotated[pointer, N], n: length) -> sb.c_int: ...

        return count

    return bind


def assert_holds(function, data, most):
    calls = function(data, most)
    with pytest.raises(ValueError, match=r"data.*\bn\b|\bn\b.*data") as caught:
        function(data, most + 1)
    assert str(most + 1) in str(caught.value)
    with pytest.raises(ValueError):
        function(n=most + 1, data=data)
    assert function(n=most, data=data) == calls + 1


def from_position_two(pointer):
    pointer.position = 2
    return pointer


@pytest.mark.parametrize(
    ("pointer", "make", "most"),
    [
        (sb.Ref[sb.float64], lambda: sb.Pointer[sb.float64](3), 3),
        (sb.Ref[sb.float64], lambda: sb.Pointer[sb.float64](0), 0),
        (sb.Ref[sb.float64], lambda: sb.Pointer[sb.float64](9)[2:5], 3),
        (sb.Ref[sb.float64], lambda: from_position_two(sb.Pointer[sb.float64](5)), 3),
        (sb.Ref[sb.float64], lambda: np.zeros((2, 3)), 6),
        (sb.Ref[sb.float64], lambda: [1.0, 2.0], 2),
        (sb.Ref[sb.float64], lambda: (), 0),
        (sb.Mut[sb.float64], lambda: np.zeros(3), 3),
        (sb.Pointer[Point], Point, 1),
        (sb.Ref[Point], lambda: sb.StructBuffer[Point](4), 4),
        (sb.Ref[sb.uint8], lambda: np.zeros(3), 24),
        (sb.Ref[sb.CString], lambda: ["a", "b"], 2),
        (sb.Mut[Any], lambda: bytearray(4), 4),
        (sb.VoidPtr, Point, 8),
        (sb.VoidPtr, lambda: sb.Pointer[sb.float64](3), 24),
        (sb.VoidPtr, lambda: memoryview(bytes(9))[2:5], 3),
    ],
)
def test_an_argument_must_hold_as_many_elements_as_its_length_says(taking, pointer, make, most):
    assert_holds(taking(pointer), make(), most)


@pytest.mark.parametrize(("text", "most"), [("abc", 4), (b"abc", 4), ("é", 3), ("", 1)])
def test_text_is_counted_in_bytes_and_may_count_its_nul(taking, text, most):
    assert_holds(taking(sb.CString), text, most)


def test_text_with_a_length_may_hold_nuls_and_need_not_end_in_one(library):
    @library.function
    def last_byte(text: Annotated[sb.CString, N], n: sb.size_t) -> sb.c_int: ...

    for text in ("a\0b", b"a\0b", bytearray(b"a\0b"), sb.Pointer[sb.c_char](b"aab")):
        assert last_byte(text, 3) == ord("b")
    with pytest.raises(ValueError):
        last_byte(sb.Pointer[sb.c_char](b"aab"), 4)


ALL_ONES = [(sb.c_int, -1), (sb.ssize_t, -1), (sb.uint32, 2**32 - 1), (sb.uint64, 2**64 - 1)]


@pytest.mark.parametrize(("length", "all_ones"), ALL_ONES)
@pytest.mark.parametrize("pointer", [sb.CString, sb.Ref[sb.c_char]])
def test_a_count_of_all_ones_passes_for_text_that_has_a_nul(taking, pointer, length, all_ones):
    count = taking(pointer, length)
    for text in ("abc", b"abc", b"abc", bytearray(b"abc"), sb.Pointer[sb.c_char](b"a\0c"), None):
        assert count(text, all_ones) > 0
    for text in (sb.Pointer[sb.c_char](b"abc"), memoryview(b"abcd")[:3]):
        with pytest.raises(ValueError, match="NUL"):
            count(text, all_ones)


@pytest.mark.parametrize(("length", "all_ones"), ALL_ONES)
def test_a_count_of_all_ones_passes_for_wide_text_that_has_a_nul(taking, length, all_ones):
    count = taking(sb.WString, length)
    assert count("abc", all_ones) > 0
    with pytest.raises(ValueError, match="NUL"):
        count(sb.Pointer[sb.wchar_t]([256, 256]), all_ones)


@pytest.mark.parametrize(("length", "all_ones"), ALL_ONES)
@pytest.mark.parametrize(
    "pointer", [sb.Mut[sb.c_char], sb.Ref[sb.uint8], sb.Ref[sb.c_uchar], sb.Mut[Any], sb.VoidPtr]
)
def test_a_count_of_all_ones_passes_for_no_other_memory(taking, pointer, length, all_ones):
    data = sb.Pointer[sb.c_char](4)
    for given in (bytearray(4), data, sb.VoidPtr.from_address(data.address)):
        with pytest.raises(ValueError, match=rf"n is {all_ones}"):
            taking(pointer, length)(given, all_ones)


@pytest.mark.parametrize("huge", [2**32 - 1, 2**61, 2**61 + 1, 2**63, 2**64 - 2])
def test_a_count_whose_bytes_overflow_is_refused(taking, huge):
    with pytest.raises(ValueError):
        taking(sb.Ref[sb.float64], sb.uint64)(np.zeros(4), huge)


def test_null_passes_for_no_elements_and_a_pointer_of_unknown_length_for_any(taking):
    count, values = taking(sb.Ref[sb.float64]), sb.Pointer[sb.float64](4)
    assert count(None, 0) > 0
    assert count(sb.Pointer[sb.float64].from_address(values.address), 100) > 0


def test_a_length_may_be_behind_a_pointer(taking):
    count, data = taking(sb.VoidPtr, sb.Ref[sb.uint16]), bytearray(4)
    for make in (sb.Pointer[sb.uint16], lambda values: np.array(values, np.uint16), list):
        assert count(data, make([4, 9])) > 0
        with pytest.raises(ValueError):
            count(data, make([5, 0]))
    assert count(data, None) > 0


def test_an_empty_pointer_is_not_read_for_a_length(taking):
    with pytest.raises(ValueError):
        taking(sb.VoidPtr, sb.Ref[sb.size_t])(bytearray(4), sb.Pointer[sb.size_t](0))


def test_one_length_may_come_first_have_a_default_and_serve_two_arguments(library):
    Bytes = Annotated[sb.VoidPtr, N]

    @library.function
    def count(n: sb.c_int = 4, left: Bytes = None, right: Bytes = None) -> sb.c_int: ...

    assert count(left=bytes(4), right=bytes(4)) > 0
    for left, right in ((3, 4), (4, 3)):
        with pytest.raises(ValueError, match="left" if left == 3 else "right"):
            count(left=bytes(left), right=bytes(right))


def test_the_count_that_is_checked_is_the_count_that_c_gets(library):
    class Growing:
        value = 1

        def __index__(self):
            self.value += 1
            return self.value

    @library.function
    def last_byte(text: Annotated[sb.VoidPtr, N], n: sb.size_t) -> sb.c_int: ...

    assert last_byte(memoryview(b"abcd")[:2], Growing()) == ord("b")


def test_a_variadic_function_checks_its_lengths(library):
    @library.function
    def count(
        out: Annotated[sb.Mut[sb.c_char], N], n: sb.size_t, *rest: sb.VarArgs
    ) -> sb.c_int: ...

    assert count(bytearray(4), 4, "text", 1.5) > 0
    with pytest.raises(ValueError):
        count(bytearray(4), 5, "text", 1.5)


def test_a_function_type_checks_its_lengths_also_when_read_from_a_field(library):
    Count = sb.Function[[Annotated[sb.VoidPtr, sb.Length("arg2")], sb.size_t], sb.c_int]
    Unchecked = sb.Function[[sb.VoidPtr, sb.size_t], sb.c_int]

    class Table(sb.Struct):
        count: Count

    unchecked = Unchecked.from_address(library.address("count"))
    for count in (Count.from_address(unchecked.address), Table(count=unchecked).count):
        assert count(bytes(4), 4) > 0
        with pytest.raises(ValueError, match="arg2|argument 2"):
            count(bytes(4), 5)
    assert unchecked(bytes(4), 5) > 0


def test_a_result_has_the_length_that_was_asked_for(library):
    @library.function
    def numbers(n: sb.c_int) -> Annotated[sb.Pointer[sb.c_int], N]: ...
    @library.function(symbol="numbers")
    def pair() -> Annotated[sb.Pointer[sb.c_int], sb.Length(2)]: ...

    assert (list(numbers(3)), list(numbers(n=0)), list(pair())) == ([1, 2, 3], [], [1, 2])
    with pytest.raises(IndexError):
        numbers(3)[3]


def test_a_results_length_is_read_after_the_call(library):
    @library.function
    def letters_counted(n: sb.Ref[sb.size_t]) -> Annotated[sb.Pointer[sb.uint8], N]: ...
    @library.function(symbol="letters_counted")
    def text_counted(n: sb.Ref[sb.size_t]) -> Annotated[sb.CString, N]: ...

    assert bytes(letters_counted(sb.Pointer[sb.size_t]([99]))) == b"a\0b"
    assert text_counted(np.zeros(1, np.uintp)) == "a\0b"
    # With no count, a result is as it would be without the contract.
    assert (text_counted(None), letters_counted(None)[0]) == ("a", ord("a"))


def test_a_text_result_is_exactly_that_many_bytes(library):
    @library.function
    def letters(n: sb.c_int) -> Annotated[sb.CString, N]: ...

    assert [letters(n) for n in (0, 2, 5, -1)] == ["", "a\0", "a\0bé", "a"]


def test_a_null_result_stays_null_whatever_its_length(library):
    @library.function
    def nothing(n: sb.Ref[sb.size_t]) -> Annotated[sb.Pointer[sb.uint8], N]: ...
    @library.function(symbol="nothing")
    def no_text(n: sb.Ref[sb.size_t]) -> Annotated[sb.CString, N]: ...

    result = nothing(sb.Pointer[sb.size_t]())
    assert (result.is_null, no_text(sb.Pointer[sb.size_t]())) == (True, None)
    with pytest.raises((sb.NullPointerError, IndexError)):
        result[0]


@pytest.mark.parametrize("result", [sb.Pointer[sb.uint8], sb.CString])
def test_a_result_inside_an_argument_cannot_reach_past_it(library, result):
    @library.function
    def same(start: sb.VoidPtr, n: sb.size_t) -> Annotated[result, N]: ...

    assert len(same(bytearray(b"abcd"), 4)) == 4
    with pytest.raises(ValueError):
        same(bytearray(b"abcd"), 4096)


def feed(library, pointer, convert, data, count):
    Sink = sb.Function[[Annotated[pointer, sb.Length("arg2")], sb.c_longlong], None]

    @library.function
    def feed(sink: Sink, data: sb.VoidPtr, n: sb.c_longlong) -> None: ...

    chunks = []
    feed(Sink(lambda chunk, n: chunks.append(convert(chunk))), data, count)
    return chunks[0]


def test_a_callback_gets_a_chunk_of_the_stated_length(library):
    foreign = sb.Function[[], sb.VoidPtr].from_address(library.address("letters"))()
    for data in (foreign, b"a\0bcd"):
        assert feed(library, sb.Pointer[sb.uint8], bytes, data, 3) == b"a\0b"
        assert feed(library, sb.VoidPtr, bytes, data, 3) == b"a\0b"
        assert feed(library, sb.CString, str, data, 3) == "a\0b"
        assert feed(library, sb.CString, str, data, -1) == "a"
    assert feed(library, sb.Pointer[sb.int32], list, np.arange(5, dtype="i4"), 2) == [0, 1]
    assert feed(library, sb.CString, repr, None, 3) == "None"


def test_a_callback_gets_no_data_as_an_empty_chunk(library):
    assert feed(library, sb.Pointer[sb.uint8], bytes, b"abc", 0) == b""
    assert feed(library, sb.Pointer[sb.uint8], bytes, None, 0) == b""


def test_a_negative_count_from_c_gives_a_callback_no_length(library):
    assert feed(library, sb.CString, str, b"abc", -2) == "abc"


def test_a_callbacks_length_may_come_first_and_be_behind_a_pointer(library):
    Sink = sb.Function[[sb.Pointer[sb.size_t], Annotated[sb.CString, sb.Length("arg1")]], None]

    @library.function
    def feed_counted(sink: Sink) -> None: ...

    chunks = []
    feed_counted(Sink(lambda n, text: chunks.append(text)))
    assert chunks == ["a\0b"]


def test_c_reads_the_count_that_assigning_a_field_has_set(library):
    class Line(sb.Struct):
        text: Annotated[sb.CString, sb.Length("size")] = None
        size: sb.size_t = 0

    class Raw(sb.Struct):
        text: sb.Pointer[sb.uint8]
        size: sb.size_t

    @library.function
    def same(line: sb.Ref[Line]) -> sb.Pointer[Raw]: ...

    raw = same(Line(text="hé\0llo"))[0]
    assert bytes(raw.text.sized(raw.size)) == "hé\0llo".encode()


def test_a_callbacks_result_must_be_as_long_as_c_asked():
    Read = sb.Function[[sb.size_t], Annotated[sb.VoidPtr, sb.Length("arg1")]]
    read = Read(lambda n: b"abc")
    assert bytes(read(3)) == b"abc"
    with pytest.raises(ValueError, match="callback's result"):
        read(4)


@pytest.mark.parametrize(("length", "n"), [(sb.c_int, -2), (sb.uint32, 2**32 - 2)])
def test_no_other_impossible_count_reaches_c(taking, length, n):
    with pytest.raises(ValueError):
        taking(sb.CString, length)("abc", n)
