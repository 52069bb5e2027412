"""sb.Fails and sb.CallError, in C's shape and in forms."""

import enum
import operator
import pickle
from typing import Annotated

import pytest
from box_library import Int, box

import structbind as sb

OPERATORS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "==": operator.eq,
    "!=": operator.ne,
}
CONDITIONS = {f"{sign} 3": lambda n, test=test: test(n, 3) for sign, test in OPERATORS.items()} | {
    "in (1, 0x64)": lambda n: n in (1, 100),
    "not in (0, 100, 101)": lambda n: n not in (0, 100, 101),
    "not in (100,)": lambda n: n != 100,
}
RANGES = {
    "int8": (-128, 127),
    "uint8": (0, 255),
    "int32": (-(2**31), 2**31 - 1),
    "uint32": (0, 2**32 - 1),
    "int64": (-(2**63), 2**63 - 1),
    "uint64": (0, 2**64 - 1),
}


def echoes(library, status, fails, gives=int):
    """`echo` with a result that has sb.Fails, as a declaration and as a form."""

    @library.function
    def echo(value: sb.uint64) -> Annotated[status, fails]: ...
    @sb.calls(echo)
    def form(value: int) -> gives: ...

    return echo, form


def error_of(function, *arguments):
    try:
        function(*arguments)
    except sb.CallError as error:
        return error
    return None


@pytest.mark.parametrize("condition", CONDITIONS)
@pytest.mark.parametrize("kind", RANGES)
def test_a_condition_holds_as_it_does_in_python(box_library, kind, condition):
    low, high = RANGES[kind]
    for function in echoes(box_library, getattr(sb, kind), sb.Fails(condition)):
        for status in low, max(low, -1), 0, 1, 2, 3, 4, 99, 100, 101, 102, high:
            # C leaves the bits above a narrow result undefined.
            word = (status % (high - low + 1) + 0x55 * (high - low + 1)) % 2**64
            if CONDITIONS[condition](status):
                assert error_of(function, word).status == status
            else:
                assert function(word) == status


@pytest.mark.parametrize(
    ("status", "condition", "word", "text"),
    [
        (sb.uint32, "== -1", 2**32 - 1, "echo failed with 4294967295"),
        (sb.int32, "== 0x80000000", 2**31, "echo failed with -2147483648"),
        (sb.c_bool, "== 0", 0, "echo failed with False"),
        (sb.VoidPtr, "== 0", 0, "echo failed with NULL"),
        (sb.VoidPtr, "== -1", 2**64 - 1, "echo failed with -1"),
    ],
)
def test_the_integer_is_converted_to_the_c_type(box_library, status, condition, word, text):
    for function in echoes(box_library, status, sb.Fails(condition), object):
        assert str(error_of(function, word)) == text
        assert error_of(function, 1) is None


@pytest.mark.parametrize(
    ("status", "condition", "complaint"),
    [
        (Int, "x < 0", "comparison with integers"),
        (Int, "< 0 or True", "comparison with integers"),
        (Int, "in 1", "comparison with integers"),
        (Int, 0, "comparison with integers"),
        (sb.uint32, "< 0", "never true"),
        (sb.uint32, ">= 0", "always true"),
        (sb.int8, "== 300", "300"),
        (sb.float64, "< 0", "an integer, an enum or a pointer"),
    ],
)
def test_a_senseless_condition_is_refused_when_declared(box_library, status, condition, complaint):
    with pytest.raises(sb.LayoutError, match=complaint):
        echoes(box_library, status, sb.Fails(condition))


def test_an_error_has_the_function_the_status_and_the_librarys_message(c):
    for error in error_of(c.Box.open, -2), error_of(c.box_open, sb.Pointer[sb.Pointer[box]](), -2):
        for each in error, pickle.loads(pickle.dumps(error)):
            assert (each.function, each.status, each.message) == ("box_open", -22, "negative size")
            assert str(each) == "box_open failed with -22: negative size"


def test_a_null_message_is_left_out(plain):
    for function in echoes(plain.library, Int, sb.Fails("!= 0", message=plain.explain)):
        error = error_of(function, 7)
        assert (str(error), error.message) == ("echo failed with 7", None)


def test_a_member_of_an_enum_is_named(box_library):
    class Result(enum.IntEnum):
        FINE = 0
        LOST = 4

    for function in echoes(box_library, Annotated[Result, Int], sb.Fails("!= 0"), Result):
        error = error_of(function, 4)
        assert (str(error), type(error.status)) == ("echo failed with LOST (4)", Result)
        assert str(error_of(function, 5)) == "echo failed with 5"


def test_a_python_message_gets_the_status_and_all_of_cs_arguments(box_library):
    def message(status, data, count):
        return f"{status} für {data!r} and {count}"

    @box_library.function
    def count_of(
        data: Annotated[sb.CString, sb.Length("count")], count: sb.size_t
    ) -> Annotated[sb.size_t, sb.Fails("> 2", message=message)]: ...
    @sb.calls(count_of)
    def measure(data: str) -> int: ...

    assert str(error_of(measure, "abc")) == "count_of failed with 3: 3 für 'abc' and 3"


def test_a_message_function_gets_the_calls_argument_of_its_type(plain):
    @plain.library.function
    def box_size(
        b: sb.Ref[box],
    ) -> Annotated[Int, sb.Fails("> 5", message=plain.box_describe)]: ...
    @sb.calls(box_size)
    def size(b: plain.Box) -> int: ...

    assert size(plain.Box.new(5)) == 5
    assert error_of(size, plain.Box.new(6)).message == "box 6"


def test_a_message_function_gets_an_output_before_that_is_freed(plain):
    @plain.library.function
    def box_open(
        out: sb.Mut[plain.owned], size: Int
    ) -> Annotated[Int, sb.Fails("< 0", message=plain.box_describe)]: ...
    @sb.calls(box_open)
    def opened(size: int) -> plain.Box: ...

    before = plain.alive()
    assert (error_of(opened, -1).message, plain.alive()) == ("box 0", before)


def test_raises_names_a_subclass(box_library):
    class Lost(sb.CallError, LookupError): ...

    for function in echoes(box_library, Int, sb.Fails("!= 0", raises=Lost)):
        assert type(error_of(function, 1)) is Lost
    with pytest.raises(sb.LayoutError, match=r"subclass of sb\.CallError"):
        echoes(box_library, Int, sb.Fails("!= 0", raises=LookupError))


def test_a_failure_while_an_exception_is_handled_has_that_as_its_context(plain):
    try:
        raise KeyError("earlier")
    except KeyError as earlier:
        error, expected = error_of(plain.Box.open, -2), earlier
    assert error.__context__ is expected
    assert error_of(plain.Box.open, -2).__context__ is None


def test_a_failure_is_tested_before_check(box_library):
    checked = []

    @box_library.function(check=lambda result, value: checked.append(result))
    def echo(value: sb.int64) -> Annotated[sb.int64, sb.Fails("< 0")]: ...

    assert (error_of(echo, -1).status, echo(1), checked) == (-1, 1, [1])


def test_a_call_that_fails_frees_its_owned_outputs(c):
    @sb.calls(c.box_open)
    def one(size: int) -> c.Box: ...
    @sb.calls(c.box_pair)
    def pair(size: int) -> tuple[c.Box, c.Box]: ...
    @sb.calls(c.box_many, fails=1)
    def many(count: int) -> list[c.Box]: ...

    before, out = c.alive(), sb.Pointer[sb.Pointer[box]]()
    errors = [
        error_of(one, -1),
        error_of(pair, -1),
        error_of(many, 3),
        error_of(c.box_open, out, -1),
    ]
    assert ([error.status for error in errors], c.alive()) == ([-22] * 4, before)
    assert out[0].is_null


def test_an_output_that_is_a_status_is_tested_and_left_out(c):
    @sb.calls(c.with_code)
    def with_code(code: int) -> int: ...

    assert with_code(0) == c.with_code(0, None) == 5
    for error in error_of(with_code, -22), error_of(c.with_code, -22, None):
        assert (error.status, error.message) == (-22, "negative size")


def test_a_status_that_is_owned_is_freed_after_its_message_is_read(c):
    @sb.calls(c.exact_half)
    def half(number: int) -> int: ...

    before = c.alive()
    assert half(8) == 4
    assert (str(error_of(half, 7)), c.alive()) == ("exact_half failed: it is odd", before)


def test_a_result_that_a_check_tests_may_be_left_out(box_library):
    @box_library.function(check=sb.check_errno)
    def echo(value: sb.int64) -> sb.int64: ...
    @sb.calls(echo)
    def attempt(value: int) -> None: ...

    assert attempt(3) is None
    with pytest.raises(OSError, match="Errno"):
        attempt(-1)


def test_a_status_reaches_a_message_function_of_the_other_sign_as_it_would_in_c(build_c):
    library = sb.Library(
        build_c("""
            unsigned run(void) { return 0x80004005u; }
            const char *explain(int status) { return status == -2147467259 ? "E_FAIL" : "?"; }
            const char *explain_at(int status, int *box) { return box ? "?" : explain(status); }
        """)
    )

    @library.function
    def explain(status: Int) -> sb.CString: ...
    @library.function
    def explain_at(status: Int, box: sb.Ref[Int] = None) -> sb.CString: ...

    for message in explain, explain_at:

        @library.function
        def run() -> Annotated[sb.uint32, sb.Fails("!= 0", message=message)]: ...

        with pytest.raises(sb.CallError, match="2147500037: E_FAIL"):
            run()
