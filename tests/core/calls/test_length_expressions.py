"""`sb.Length` with arithmetic, and with members of a struct argument."""

import random
from typing import Annotated

import pytest

import structbind as sb

SOURCE = """
int reached(void) { return 1; }
const int *numbers(void) { static const int all[] = {1, 2, 3, 4, 5, 6, 7, 8}; return all; }
struct small { double weight; short rows, columns; };
struct large { long long padding[4]; struct small shape; };
const int *grow(struct small *shape) { shape->rows = 3; return numbers(); }
void show_small(void (*f)(struct small, const int *)) { f((struct small){1, 2, 3}, numbers()); }
void show_large(void (*f)(struct large, const int *)) {
    f((struct large){{0}, {1, 2, 3}}, numbers());
}
"""
pytestmark = pytest.mark.forked


class Small(sb.Struct):
    weight: sb.float64 = 0
    rows: sb.int16 = 0
    columns: sb.int16 = 0


class Large(sb.Struct):
    padding: Annotated[sb.Array[sb.int64], sb.Length(4)] = sb.ZERO
    shape: Small = sb.ZERO


def taking(library, text, number=sb.int64):
    @library.function
    def reached(
        data: Annotated[sb.VoidPtr, sb.Length(text)], a: number, b: number = 0, c: number = 0
    ) -> sb.c_int: ...

    return reached


def assert_needs(call, size):
    assert call(bytearray(size)) == 1
    if size:
        with pytest.raises(ValueError, match=f"at least {size} bytes"):
            call(bytearray(size - 1))


@pytest.mark.parametrize(
    "text",
    [
        "a*b",
        "a + b * c",
        "(a + b) * c",
        "a - b - c",
        "a / b / c",
        "a / b * c",
        "(a - b) / c + 9",
        "(a + 31) / 32",
        "2 * (a)",
        "a * 4 / 3",
        "0x10 * a",
        "4 * 4",
        "a - (b - c)",
    ],
)
def test_an_expression_has_the_value_that_python_gives_it(library, text):
    function, chance = taking(library, text), random.Random(text)
    for _ in range(30):
        values = {name: chance.randint(1, 40) for name in "abc"}
        size = eval(text.replace("/", "//"), {}, values)
        if size >= 0:
            assert_needs(lambda data, values=values: function(data, **values), size)
        else:
            with pytest.raises(ValueError, match="0 or more"):
                function(bytearray(99), **values)


@pytest.mark.parametrize(
    ("text", "number", "a", "b"),
    [
        ("a * b", sb.uint64, 2**32, 2**32),
        ("a * b", sb.uint32, 2**16, 2**16),
        ("a * b", sb.uint64, 2**64 - 1, 2**64 - 1),
        ("a + b", sb.uint64, 2**64 - 1, 2),
        ("a - b", sb.uint32, 1, 2),
        ("a * b", sb.int32, -1, 1),
        ("a * b", sb.int32, -2, -2),
        ("a / b", sb.int32, 4, 0),
        ("a / b", sb.int64, -(2**63), -1),
        ("a / b", sb.int32, -1, 2),
    ],
)
def test_nothing_wraps_and_the_message_gives_each_value(library, text, number, a, b):
    with pytest.raises(ValueError, match=f"a is {a} and b is {b}"):
        taking(library, text, number)(bytearray(16), a, b)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "a +",
        "a b",
        "(a",
        "a)",
        "()",
        "-a",
        "a ** 2",
        "a // 2",
        "a % 2",
        "f(a)",
        "1.5",
        "a..b",
        "__import__('os')",
        "d",
        "a.b",
        "data",
        "a" + "+a" * 16,
        "(" * 9999,
        str(2**63),
    ],
    ids=lambda text: text[:20],
)
def test_any_other_text_is_refused_when_it_is_declared(library, text):
    with pytest.raises(sb.LayoutError, match="sb.Length"):
        taking(library, text)(bytearray(1), 1)


@pytest.mark.parametrize("declared", [sb.Ref[Small], Small, sb.Ref[Large], Large], ids=str)
def test_a_length_may_be_in_a_struct_argument(library, declared):
    is_large = declared in (sb.Ref[Large], Large)
    text = "info.shape.rows * info.shape.columns" if is_large else "info.rows * info.columns"

    @library.function
    def reached(data: Annotated[sb.VoidPtr, sb.Length(text)], info: declared) -> sb.c_int: ...

    shape = Small(rows=3, columns=5)
    assert_needs(lambda data: reached(data, Large(shape=shape) if is_large else shape), 15)


def test_a_result_has_the_length_that_the_arguments_give_after_the_call(library):
    Numbers = sb.Pointer[sb.c_int]

    @library.function
    def numbers(a: sb.c_int, b: sb.c_int) -> Annotated[Numbers, sb.Length("a * b - 1")]: ...
    @library.function
    def grow(shape: sb.Mut[Small]) -> Annotated[Numbers, sb.Length("shape.rows")]: ...

    assert (list(numbers(2, 3)), list(grow(Small(rows=1)))) == ([1, 2, 3, 4, 5], [1, 2, 3])


@pytest.mark.parametrize(
    ("symbol", "struct", "text"),
    [
        ("show_small", Small, "arg1.rows * arg1.columns"),
        ("show_large", Large, "arg1.shape.rows * arg1.shape.columns"),
    ],
)
def test_a_callbacks_parameter_has_the_length_of_its_expression(library, symbol, struct, text):
    Show = sb.Function[[struct, Annotated[sb.Pointer[sb.c_int], sb.Length(text)]], None]

    @library.function(symbol=symbol)
    def show(f: Show) -> None: ...

    seen = []
    show(Show(lambda _, numbers: seen.extend(numbers)))
    assert seen == [1, 2, 3, 4, 5, 6]


def test_a_field_sets_a_scaled_count_and_only_checks_any_other():
    class Module(sb.Struct):
        size: sb.size_t = 0
        code: Annotated[sb.Pointer[sb.uint32], sb.Length("size / 4")] = sb.ZERO
        points: sb.uint8 = 0
        xyz: Annotated[sb.Pointer[sb.float32], sb.Length("3 * points")] = sb.ZERO
        shape: Small = sb.ZERO
        cells: Annotated[sb.Pointer[sb.int8], sb.Length("shape.rows * shape.columns")] = sb.ZERO

    module = Module(code=[1, 2, 3], xyz=[0.5] * 6, cells=[1, 2, 3, 4, 5])
    assert (module.size, module.points, module.shape, list(module.cells)) == (12, 2, Small(), [])
    with pytest.raises(ValueError, match=r"3 \* points, which cannot be 4"):
        module.xyz = [0.5] * 4
    module.shape = Small(rows=2, columns=2)
    assert (list(module.cells), len(module.xyz)) == ([1, 2, 3, 4], 6)
    module.shape.rows = 3
    with pytest.raises(ValueError, match="is 6, where Module.shape.rows is 3 .* only 5"):
        _ = module.cells


def test_allocate_derives_a_scaled_count():
    class Message(sb.Struct):
        size: sb.uint32 = 0
        words: Annotated[sb.Array[sb.uint32], sb.Flexible(), sb.Length("size / 4")]

    assert sb.allocate(Message, 3).size == Message(words=[1, 2, 3]).size == 12
