"""`sb.vectorize`: a C function of numbers over numpy arrays."""

import enum
import itertools
import pickle
import threading
import time
from typing import Annotated

import numpy
import pytest

import structbind as sb

SOURCE = """
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#define TYPE(name, T) T same_##name(T a) { return a; } T minus_##name(T a, T b) { return a - b; } \\
    T pick_##name(T a, T b, T c) { return a ? b : c; }
TYPE(int8, int8_t) TYPE(uint8, uint8_t) TYPE(int16, int16_t) TYPE(int32, int32_t)
TYPE(uint32, uint32_t) TYPE(int64, int64_t) TYPE(uint64, uint64_t) TYPE(c_bool, bool)
TYPE(float32, float) TYPE(float64, double)
TYPE(complex64, float _Complex) TYPE(complex128, double _Complex)
double mix(int8_t a, float b, uint16_t c, double d, int64_t e, int f, int g, int h, int i,
           int8_t j) {
    return a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + 7 * g + 8 * h + 9 * i + 10 * j;
}
double _Complex turn(int8_t a, double _Complex b, long double c) { return a * b + c; }
static int64_t calls;
int64_t count(int8_t zero) { return ++calls + zero; }
void interrupt_at(int64_t call) { if (++calls == call) raise(SIGINT); }
void reset(void) { calls = 0; }
static volatile int stage;
int wait_for_stage(int wanted) { stage = 1; while (stage != wanted) {} return stage; }
int get_stage(void) { return stage; }
void set_stage(int next) { stage = next; }
static int (*handler)(int);
void listen_with(int (*f)(int)) { handler = f; }
int notify(int value) { return handler(value); }
"""
NAMES = "int8 uint8 int16 int32 uint32 int64 uint64 c_bool float32 float64 complex64 complex128"


def bind(library, symbol, parameters, result):
    return sb.Function[parameters, result].from_address(library.address(symbol))


def of_one_type(library, symbol, name, count):
    number = getattr(sb, name)
    return bind(library, f"{symbol}_{name}", [number] * count, number)


@pytest.fixture
def minus(library):
    return sb.vectorize(of_one_type(library, "minus", "float64", 2))


@pytest.fixture
def count(library):
    bind(library, "reset", [], None)()
    return bind(library, "count", [sb.int8], sb.int64)


@pytest.mark.parametrize("name", NAMES.split())
def test_each_type_of_number_gives_numpys_results(library, name):
    dtype = sb.dtype(getattr(sb, name))
    a, b, c = numpy.random.default_rng(1).integers(-3, 3, (3, 700)).astype(dtype)
    b = b * 1j + c if dtype.kind == "c" else b
    difference = a ^ b if name == "c_bool" else a - b
    for symbol, arrays, expected in (
        ("same", [b], b),
        ("minus", [a, b], difference),
        ("pick", [a, b, c], numpy.where(a, b, c)),
    ):
        found = sb.vectorize(of_one_type(library, symbol, name, len(arrays)))(*arrays)
        assert found.dtype == dtype and found.tolist() == expected.tolist()


def test_parameters_of_mixed_types_also_reach_the_stack(library):
    types = [sb.int8, sb.float32, sb.uint16, sb.float64, sb.int64, *[sb.c_int] * 4, sb.int8]
    columns = numpy.random.default_rng(2).integers(-100, 100, (10, 50))
    columns[2] += 60_000
    found = sb.vectorize(bind(library, "mix", types, sb.float64))(*columns)
    assert found.tolist() == (numpy.arange(1, 11) @ columns).tolist()


def test_numbers_that_need_more_than_a_word_mix_with_others(library):
    turn = bind(library, "turn", [sb.int8, sb.complex128, sb.c_longdouble], sb.complex128)
    assert sb.vectorize(turn)([-1, 2], 1 + 2j, [0.5, 1]).tolist() == [-0.5 - 2j, 3 + 4j]


def test_strided_broadcast_and_empty_arrays_give_numpys_results(minus):
    cube = numpy.arange(600.0).reshape(3, 4, 50) ** 2
    packed = numpy.zeros(50, "u1,f8")
    packed["f1"] = range(50)
    arrays = [cube, cube[::-1], cube[:, :, ::-1], cube[:, :1], cube[..., :1], cube[0], cube[0, 0]]
    arrays += [numpy.asfortranarray(cube), cube.astype(">f8"), cube.astype("i4"), packed["f1"], 2]
    arrays += [cube[:1, :1, :1], numpy.array(1.5), numpy.empty((0, 1, 1, 1)), cube[1, 1].tolist()]
    for a, b in itertools.product(arrays, repeat=2):
        found, expected = minus(a, b), numpy.subtract(a, b, dtype=float)
        assert type(found) is type(expected) and numpy.array_equal(found, expected)
    with pytest.raises(ValueError, match="broadcast"):
        minus([1, 2], [1, 2, 3])


def test_an_output_that_overlaps_an_input_gives_numpys_results(minus):
    windows = [slice(0, 8), slice(1, 9), slice(8, 0, -1), slice(0, 16, 2)]
    for a, b, out in itertools.product(windows, [*windows, slice(3, 4)], windows):
        ours, theirs = numpy.arange(16.0) ** 2, numpy.arange(16.0) ** 2
        minus(ours[a], ours[b], out=ours[out])
        numpy.subtract(theirs[a], theirs[b], out=theirs[out])
        assert ours.tolist() == theirs.tolist()
    square = numpy.arange(9.0).reshape(3, 3)
    expected = square - square.T
    assert numpy.array_equal(minus(square, square.T, out=square), expected)


def test_out_is_filled_and_returned(minus):
    for out in (
        numpy.empty((3, 2), order="F"),
        numpy.empty((3, 2), "f4"),
        numpy.empty((3, 2), ">f8"),
    ):
        assert minus([5, 7], 1, out=out) is out and out.tolist() == [[4, 6]] * 3
    assert list(minus([5, 7], 1, out=sb.Pointer[sb.float64](2))) == [4, 6]


@pytest.mark.parametrize(
    ("out", "error"),
    [
        (numpy.zeros(2, "u8"), TypeError),
        ([0, 0], TypeError),
        (numpy.zeros(1, "i8"), ValueError),
        (numpy.zeros(3, "i8"), ValueError),
        (numpy.broadcast_to(numpy.int64(0), 2), ValueError),
    ],
)
def test_a_wrong_out_is_refused_before_any_call(count, out, error):
    with pytest.raises(error):
        sb.vectorize(count)([0, 0], out=out)
    assert count(0) == 1


def test_a_result_never_wraps_around_in_out(count):
    with pytest.raises(OverflowError, match="int8"):
        sb.vectorize(count)(0, out=numpy.zeros(200, "i1"))


@pytest.mark.parametrize("name", NAMES.split())
def test_a_value_passes_or_is_refused_just_as_in_a_single_call(library, name):
    same = of_one_type(library, "same", name, 1)
    values = [0, 1, 2, -1, 127, 128, 256, 2**31, -(2**31) - 1, 2**32, 2**63, 2**64, -(2**63), True]
    values += [1.0, 1.5, 1e39, -1e39, 1e-60, float("inf"), 2**60 + 2**36 + 1, 10**400, 1j, 1e39j]
    for value in [*values, "1", None]:
        for given in (value, [0, value], numpy.array([value, value])):
            try:
                expected = same(value)
            except (TypeError, OverflowError, ValueError) as error:
                with pytest.raises(type(error), match="argument 1"):
                    sb.vectorize(same)(given)
            else:
                assert numpy.ravel(sb.vectorize(same)(given))[-1].item() == expected


def test_no_call_is_made_if_any_value_is_refused(count):
    with pytest.raises(OverflowError, match="got 128"):
        sb.vectorize(count)(numpy.arange(129))
    with pytest.raises(TypeError, match="masked"):
        sb.vectorize(count)(numpy.ma.array([1, 2], mask=[0, 1]))
    assert sb.vectorize(count)(numpy.zeros((2, 2), "i1", order="F")).tolist() == [[1, 2], [3, 4]]


def test_keywords_defaults_enums_and_checks_work_as_in_a_single_call(library):
    class Level(enum.IntEnum):
        LOW = 1

    def refuse_zero(result, *arguments):
        if result == 0:
            raise ArithmeticError(arguments)

    @library.function(check=refuse_zero)
    def minus_int32(a: sb.int32, b: Annotated[Level, sb.int32] = Level.LOW) -> sb.int32: ...

    minus = sb.vectorize(minus_int32)
    assert (minus([5, 6]).tolist(), minus(b=[1, 2], a=9).tolist()) == ([4, 5], [8, 7])
    with pytest.raises(ArithmeticError):
        minus([2, 1])
    for arguments, keywords in (((), {}), ((1, 2, 3), {}), ((1,), {"a": 1}), ((1,), {"c": 1})):
        with pytest.raises(TypeError, match="minus_int32"):
            minus(*arguments, **keywords)


def test_a_callbacks_exception_is_raised(library):
    Handler = sb.Function[[sb.c_int], sb.c_int]
    handler = Handler(lambda value: 12 // value)
    bind(library, "listen_with", [Handler], None)(handler)
    for function in (handler, bind(library, "notify", [sb.c_int], sb.c_int)):
        assert sb.vectorize(function)([1, 2, 3]).tolist() == [12, 6, 4]
        with pytest.raises(ZeroDivisionError):
            sb.vectorize(function)([1, 0, 3])


def test_ctrl_c_ends_a_loop_that_would_run_for_years(library, count):
    interrupt_at = sb.vectorize(bind(library, "interrupt_at", [sb.int64], None))
    with pytest.raises(KeyboardInterrupt):
        interrupt_at(numpy.broadcast_to(numpy.int64(1000), 2**56))
    assert count(0) > 1000


def test_other_threads_run_during_the_loop(library):
    def release_the_loop():
        while bind(library, "get_stage", [], sb.c_int)() != 1:
            time.sleep(0.001)
        bind(library, "set_stage", [sb.c_int], None)(2)

    thread = threading.Thread(target=release_the_loop)
    thread.start()
    assert sb.vectorize(bind(library, "wait_for_stage", [sb.c_int], sb.c_int))([2]) == [2]
    thread.join()


@pytest.mark.parametrize(
    "function",
    [
        abs,
        sb.Function[[sb.CString], sb.c_int].from_address(8),
        sb.Function[[sb.c_int], sb.VoidPtr].from_address(8),
        sb.Function[[sb.c_int, sb.VarArgs], sb.c_int].from_address(8),
    ],
)
def test_only_a_c_function_of_numbers_is_taken(function):
    with pytest.raises(TypeError, match="vectorize takes"):
        sb.vectorize(function)


def test_null_is_never_called():
    with pytest.raises(sb.NullPointerError):
        sb.vectorize(sb.Function[[sb.c_int], sb.c_int].from_address(0))


@sb.Library("c").function(symbol="abs")
def magnitude(value: sb.c_int) -> sb.c_int: ...


def test_it_pickles_as_its_function_does():
    assert pickle.loads(pickle.dumps(sb.vectorize(magnitude)))([-1, 2]).tolist() == [1, 2]
