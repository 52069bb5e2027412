"""Structs, unions and vectors as arguments and results, and the limits on them."""

import math
import platform
import sys
from typing import Annotated

import pytest

import structbind as sb

SOURCE = """
#include <stdint.h>
typedef struct { double x, y; } Point;
typedef struct __attribute__((packed)) { uint8_t tag; uint32_t value; } Packed;
typedef union { double real; uint64_t bits; } Either;
typedef float Lanes __attribute__((vector_size(16)));
typedef struct { unsigned char data[65536]; } Page;
typedef struct { int *values; long long count; } Slice;
int calls;
Point twice(Point p) { calls++; return (Point){2 * p.x, 2 * p.y}; }
double sum_made(Point (*make)(void)) { Point p = make(); return p.x + 10 * p.y; }
Packed advance(int by, Packed p) { p.value += by; return p; }
Either twice_either(Either value) { value.real *= 2; return value; }
Lanes scale(Lanes lanes, float factor) { return lanes * factor; }
Page swap_ends(Page page) {
    unsigned char first = page.data[0];
    page.data[0] = page.data[65535];
    page.data[65535] = first;
    return page;
}
int first_after(Slice slice, void (*between)(void)) { between(); return slice.values[0]; }
int first_of_made(Slice (*make)(void), void (*between)(void)) {
    return first_after(make(), between);
}
uint64_t same(uint64_t bits) { return bits; }
void give(void (*take)(uint64_t), uint64_t bits) { take(bits); }
"""
Action = sb.Function[[], None]


class Point(sb.Struct):
    x: sb.float64 = 0
    y: sb.float64 = 0


class Page(sb.Struct):
    data: Annotated[sb.Array[sb.uint8], sb.Length(65536)] = sb.ZERO


class Slice(sb.Struct):
    values: sb.Pointer[sb.c_int]
    count: sb.c_longlong


@pytest.fixture(scope="module")
def library(build_c):
    return sb.Library(build_c(SOURCE, "-Wno-psabi"))


@pytest.fixture(scope="module")
def twice(library):
    @library.function
    def twice(point: Point) -> Point: ...

    return twice


def test_a_struct_result_is_a_new_owner_each_time(twice):
    point = Point(x=1, y=2)
    first, second = twice(point), twice(point=twice(point))
    sb.close(point)
    first.x = 7
    assert (first, second) == (Point(x=7, y=4), Point(x=4, y=8))


def test_a_view_or_a_subclass_passes_by_value(twice):
    class Box(sb.Struct, packed=True):
        tag: sb.uint8
        corner: Point

    class Named(Point):
        def norm(self):
            return math.hypot(self.x, self.y)

    points = sb.StructBuffer[Point]([Point(), Point(x=1, y=2)])
    unwritable = sb.StructBuffer[Point].wrap(bytes(points))
    misaligned = Box(tag=1, corner=points[1]).corner
    for point in (points[1], unwritable[1], misaligned, Named(x=1, y=2)):
        assert twice(point) == Point(x=2, y=4)


def test_only_an_open_struct_of_the_type_reaches_c(library, twice):
    class Size(sb.Struct):
        width: sb.float64
        height: sb.float64

    calls = sb.Pointer[sb.c_int].from_address(library.address("calls"))
    before = calls[0]
    for wrong in (Size(), None, (1.0, 2.0), bytes(16), sb.pointer(Point()), Point):
        with pytest.raises(TypeError, match="argument point of twice"):
            twice(wrong)
    with Point() as closed:
        pass
    with pytest.raises(sb.ClosedError):
        twice(closed)
    assert calls[0] == before


def test_a_callback_returns_a_struct_in_two_registers(library):
    Make = sb.Function[[], Point]

    @library.function
    def sum_made(make: Make) -> sb.float64: ...

    assert sum_made(Make(lambda: Point(x=1, y=2))) == 21
    with pytest.raises(TypeError, match="callback's result"):
        sum_made(Make(lambda: (1, 2)))


def test_a_small_packed_struct_is_passed_and_returned(library):
    class Packed(sb.Struct, packed=True):
        tag: sb.uint8
        value: sb.uint32

    @library.function
    def advance(by: sb.c_int, packed: Packed) -> Packed: ...

    assert advance(2, Packed(tag=1, value=40)) == Packed(tag=1, value=42)


def test_a_union_keeps_its_bits(library):
    class Either(sb.Union):
        real: sb.float64
        bits: sb.uint64

    @library.function
    def twice_either(value: Either) -> Either: ...

    assert twice_either(Either(real=math.pi)).real == math.tau


def test_a_vector_is_passed_and_returned(library):
    class Lanes(sb.Vector[sb.float32], length=4): ...

    @library.function
    def scale(lanes: Lanes, factor: sb.float32) -> Lanes: ...

    result = scale(Lanes([1, 2, 3, 4]), 2)
    assert (type(result), list(result)) == (Lanes, [2, 4, 6, 8])


@pytest.mark.forked
def test_a_struct_of_64_kib_is_copied_both_ways(library):
    @library.function
    def swap_ends(page: Page) -> Page: ...

    page = Page()
    page.data[0] = 9
    result = swap_ends(page)
    assert (page.data[0], page.data[-1], result.data[0], result.data[-1]) == (9, 0, 0, 9)


@pytest.mark.forked
def test_what_a_struct_argument_points_to_lasts_until_the_call_returns(library):
    @library.function
    def first_after(slice: Slice, between: Action) -> sb.c_int: ...

    argument, others = Slice(values=sb.Pointer[sb.c_int]([7]), count=1), []

    def replace():
        argument.values = None
        others.extend(sb.Pointer[sb.c_int]([-1]) for _ in range(100))

    assert first_after(argument, Action(replace)) == 7


@pytest.mark.forked
def test_what_a_callbacks_struct_result_points_to_outlives_the_callback(library):
    Make = sb.Function[[], Slice]

    @library.function
    def first_of_made(make: Make, between: Action) -> sb.c_int: ...

    others = []
    make = Make(lambda: Slice(values=sb.Pointer[sb.c_int]([7]), count=1))
    reuse = Action(lambda: others.extend(sb.Pointer[sb.c_int]([-1]) for _ in range(100)))
    assert first_of_made(make, reuse) == 7


@pytest.mark.parametrize(
    ("annotation", "expected"),
    [
        (sb.int8, -0x80),
        (sb.uint8, 0x80),
        (sb.int16, 0x7F80),
        (sb.int32, 0x9ABC7F80 - 2**32),
        (sb.uint32, 0x9ABC7F80),
    ],
)
def test_the_unused_bits_of_a_register_are_ignored(library, annotation, expected):
    bits = 0x12345678_9ABC7F80
    same = sb.Function[[sb.uint64], annotation].from_address(library.address("same"))
    Take, taken = sb.Function[[annotation], None], []
    give = sb.Function[[Take, sb.uint64], None].from_address(library.address("give"))
    give(Take(taken.append), bits)
    assert [same(bits), *taken] == [expected, expected]


def test_a_bool_is_read_from_its_own_byte(library):
    same = sb.Function[[sb.uint64], sb.c_bool].from_address(library.address("same"))
    assert (same(0xFF00), same(0xFF01)) == (False, True)


@pytest.mark.forked
def test_more_bytes_than_a_stack_holds_are_refused(library):
    with pytest.raises(sb.LayoutError, match="stack"):
        sb.Function[[Page] * 200, sb.uint64].from_address(library.address("same"))(*[Page()] * 200)


@pytest.mark.parametrize("kib", [64, 256, 1024])
def test_large_arguments_never_overflow_a_small_thread_stack(library, run_python, kib):
    printed = run_python(f"""
        import threading
        from typing import Annotated
        import structbind as sb

        address = sb.Library({library.open().path!r}).address("same")
        outcomes = []

        def call_with(size, count):
            class Large(sb.Struct):
                data: Annotated[bytes, sb.Length(size)]
            try:
                function = sb.Function[[sb.uint64] + [Large] * count, sb.uint64]
                outcomes.append(function.from_address(address)(5, *[Large()] * count))
            except sb.LayoutError as error:
                outcomes.append("stack" in str(error) or error)

        def grow():
            for size, count in [(256, 1), (2**14, 1), *((2**16, 2**n) for n in range(6))]:
                call_with(size, count)

        call_with(256, 1)     # Python cannot compile a module on the smallest stack
        outcomes.clear()
        try:
            threading.stack_size({kib} * 1024)
        except ValueError:    # less than this system's least
            threading.stack_size(256 * 1024)
        thread = threading.Thread(target=grow)
        thread.start()
        thread.join()
        print(len(outcomes), outcomes[0], set(outcomes) - {{5, True}})
    """)
    assert printed.split() == ["8", "5", "set()"]


@pytest.mark.forked
def test_a_variadic_call_with_too_many_arguments_is_refused(library):
    same = sb.Function[[sb.uint64, sb.VarArgs], sb.uint64].from_address(library.address("same"))
    assert same(5, *range(900)) == 5
    with pytest.raises((TypeError, ValueError), match="at most"):
        same(5, *[0] * 100_000)


def _record(base, options=None, **members):
    return type(base)("Record", (base,), {"__annotations__": members}, **options or {})


UNEVEN = _record(sb.Struct, {"packed": True}, wide=sb.int16, narrow=sb.int8)
BITS = _record(sb.Struct, bits=Annotated[sb.int32, sb.Bits(8)])
DISPUTED = {
    "unnamed bits": _record(
        sb.Struct, real=sb.float32, _1=Annotated[sb.uint32, sb.Bits(10), sb.Anonymous()]
    ),
    "zero bits": _record(sb.Union, real=sb.float32, _1=Annotated[sb.uint32, sb.Bits(0)]),
    "a misaligned second element": _record(
        sb.Struct, items=Annotated[sb.Array[UNEVEN], sb.Length(2)]
    ),
    "a misaligned inner struct": _record(sb.Struct, {"packed": True}, tag=sb.int8, inner=BITS),
    "one lane": Annotated[sb.Vector[sb.float64], sb.Length(1)],
}


@pytest.mark.optional
@pytest.mark.skipif(
    sys.platform == "win32" or platform.machine() != "x86_64", reason="System V on x86-64 only"
)
@pytest.mark.parametrize("name", DISPUTED)
def test_a_type_that_gcc_and_clang_return_differently_is_refused(name):
    with pytest.raises(sb.LayoutError, match="the result"):
        sb.Function[[], DISPUTED[name]]
