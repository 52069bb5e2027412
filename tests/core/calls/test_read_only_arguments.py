"""`sb.Mut`, and the arguments that are converted for a call: paths, text, lists and wide text."""

import mmap
import os
from pathlib import Path, PurePath
from typing import Annotated, Any

import numpy as np
import pytest

import structbind as sb

SOURCE = """
#include <string.h>
#include <wchar.h>
int calls;
void fill(void *out, int byte, size_t n) { calls++; memset(out, byte, n); }
void fill_both(void *a, void *b) { fill(a, 7, 1); fill(b, 8, 1); }
void fill_then(void *out, void (*action)(void)) { fill(out, 7, 1); action(); }
void during(void *start, void (*action)(void)) { (void)start; action(); }
const void *same(const void *start) { calls++; return start; }
size_t total_length(char **words) {
    size_t total = 0;
    while (*words) total += strlen(*words++);
    return total;
}
void overwrite_first(char **words) { words[0][0] = '?'; }
size_t wide_length(const wchar_t *text) { return wcslen(text); }
const wchar_t *greeting(void) { return L"h\\u00e9 \\U0001F600"; }
"""
Action = sb.Function[[], None]
pytestmark = pytest.mark.forked


class Point(sb.Struct):
    x: sb.int32
    y: sb.int32


@pytest.fixture
def filling(library):
    def bind(pointer):
        @library.function
        def fill(out: pointer, byte: sb.c_int, n: sb.size_t) -> None: ...

        return fill

    return bind


@pytest.fixture
def echoing(library):
    def bind(parameter, result):
        @library.function
        def same(start: parameter) -> result: ...

        return same

    return bind


@pytest.mark.parametrize(
    "make",
    [
        lambda data: data,
        memoryview,
        lambda data: memoryview(bytearray(data)).toreadonly(),
        lambda data: np.frombuffer(data, np.uint8),
        lambda data: sb.Pointer[sb.uint8].wrap(data),
        lambda data: sb.StructBuffer[Point].wrap(data)[0],
    ],
)
@pytest.mark.parametrize("size", [8, 100_000])
def test_what_c_writes_into_read_only_memory_is_undone(filling, make, size):
    fill, memory = filling(sb.Mut[Any]), make(b"\1" * size)
    before = bytes(memory)
    with pytest.raises(TypeError, match="argument out of fill"):
        fill(memory, 0, len(before))
    assert set(bytes(memory)) == {1}
    # A library that only forgot its const still works.
    fill(memory, 0, 0)
    fill(out=memory, byte=1, n=8)


def test_memory_that_the_system_protects_passes_where_c_only_reads(filling, tmp_path):
    (tmp_path / "data").write_bytes(b"abc")
    with open(tmp_path / "data") as file:
        mapping = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    with mapping:
        filling(sb.Mut[Any])(mapping, 0, 0)
        assert mapping[:] == b"abc"


def test_a_mapped_file_may_change_during_the_call(library, tmp_path):
    @library.function
    def during(start: sb.Mut[Any], action: Action) -> None: ...

    with open(tmp_path / "data", "w+b", buffering=0) as file:
        file.write(b"abc")
        with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as mapping:
            file.seek(0)
            during(mapping, Action(lambda: file.write(b"x")))
            assert mapping[:] == b"xbc"


def test_c_writes_into_writable_memory(filling):
    for memory in (bytearray(8), np.zeros(2, np.int32), Point(), sb.Pointer[sb.int32](2)):
        filling(sb.Mut[Any])(memory, 7, 8)
        assert bytes(memory) == b"\7" * 8


def test_mut_checks_the_type_as_ref_does(filling):
    fill = filling(sb.Mut[Point])
    fill(None, 0, 0)
    with pytest.raises(TypeError, match="Point"):
        fill(sb.Pointer[sb.float64](1), 0, 0)


def test_every_argument_is_put_back_also_when_two_share_their_memory(library):
    @library.function
    def fill_both(a: sb.Mut[Any], b: sb.Mut[Any]) -> None: ...

    first, second = bytes([1, 2]), bytes([3, 4])
    for arguments in ((first, second), (first, first)):
        with pytest.raises(TypeError):
            fill_both(*arguments)
        assert [*first, *second] == [1, 2, 3, 4]


def test_the_bytes_are_put_back_when_a_callback_raises_too(library):
    @library.function
    def fill_then(out: sb.Mut[Any], action: Action) -> None: ...

    data = bytes([1, 2])
    with pytest.raises((ZeroDivisionError, TypeError)):
        fill_then(data, Action(lambda: 1 // 0))
    assert list(data) == [1, 2]


def test_mut_combines_with_length_on_a_function_type(library):
    Fill = sb.Function[[Annotated[sb.Mut[Any], sb.Length("arg3")], sb.c_int, sb.size_t], None]
    fill, data = Fill.from_address(library.address("fill")), bytes([1, 2])
    with pytest.raises(ValueError):
        fill(data, 0, 3)
    with pytest.raises(TypeError):
        fill(data, 0, 2)
    assert list(data) == [1, 2]


def test_a_path_passes_for_text(echoing):
    class BytesPath:
        def __fspath__(self):
            return b"raw"

    same = echoing(sb.CString, sb.CString)
    name = "e" if os.name == "nt" else "é"  # Windows spells a path in its own code page.
    assert (same(Path("a", name)), same(BytesPath())) == (os.path.join("a", name), "raw")
    with pytest.raises(ValueError, match="NUL|null"):
        same(PurePath("a\0b"))


@pytest.mark.parametrize("pointer", [sb.Ref[sb.c_char], sb.Pointer[sb.c_char], sb.Mut[sb.c_char]])
def test_str_passes_for_a_pointer_to_char_and_stays_unchanged(echoing, filling, pointer):
    for parts in (["plain ", "text"], ["caf", "é"]):
        text = "".join(parts)
        assert echoing(pointer, sb.CString)(text) == text
        with pytest.raises(TypeError, match="argument out of fill"):
            filling(pointer)(text, ord("x"), 2)
        assert (text, text.encode()) == ("".join(parts), "".join(parts).encode())


def test_str_does_not_pass_for_a_pointer_to_numbers(echoing):
    with pytest.raises(TypeError, match="argument start of same"):
        echoing(sb.Ref[sb.int32], sb.VoidPtr)("text")


@pytest.mark.parametrize("sequence", [list, tuple])
@pytest.mark.parametrize(
    ("element", "make"),
    [
        (sb.int16, lambda: [1, -2, 3]),
        (sb.uint8, lambda: [1, 2, 255]),
        (sb.float64, lambda: [0.5] * 5000),
        (Point, lambda: [Point(x=1, y=2), Point(x=3, y=4)]),
        (sb.CString, lambda: ["".join(["a", "b"]), None, "é"]),
    ],
)
def test_a_list_or_a_tuple_passes_as_an_array(echoing, sequence, element, make):
    result = echoing(sb.Ref[element], sb.Pointer[element])(sequence(make()))
    others = [sb.Pointer[sb.uint8]([255] * size) for size in range(1, 100)]
    assert list(result.sized(len(make()))) == make()
    del others


def test_a_list_of_strings_passes_as_argv(library):
    @library.function
    def total_length(words: sb.Ref[sb.CString]) -> sb.size_t: ...
    @library.function(symbol="total_length")
    def total_without_const(words: sb.Ref[sb.Pointer[sb.c_char]]) -> sb.size_t: ...

    assert total_length(["ab", b"cde", None]) == 5
    assert total_without_const([sb.Pointer[sb.c_char](b"ab\0"), None]) == 2
    for total in (total_length, total_without_const):
        assert total(["ab", PurePath("cde"), None]) == 5
        # A list that lacks its None is still not overrun.
        assert total(["ab", "cde"]) == 5


@pytest.mark.parametrize("pointer", [sb.Ref[sb.int32], sb.Mut[sb.int32]])
def test_a_list_is_no_out_parameter(filling, pointer):
    values = [1, 2]
    with pytest.raises(TypeError, match="argument out of fill"):
        filling(pointer)(values, 0, 8)
    assert values == [1, 2]


@pytest.mark.parametrize(
    ("pointer", "values", "error"),
    [
        (sb.Ref[sb.uint8], [1, 256], OverflowError),
        (sb.Ref[sb.int32], [1, 2.5], TypeError),
        (sb.Ref[sb.int32], [[1]], TypeError),
        (sb.Ref[sb.CString], ["a", "b\0"], ValueError),
        (sb.Ref[Point], [(1, 2)], TypeError),
        (sb.VoidPtr, [1, 2], TypeError),
    ],
)
def test_a_list_with_a_wrong_element_never_reaches_c(library, echoing, pointer, values, error):
    calls = library.variable("calls", sb.c_int)
    before = calls[0]
    with pytest.raises(error, match="argument start of same"):
        echoing(pointer, sb.VoidPtr)(values)
    assert calls[0] == before


def test_a_list_that_shrinks_while_it_is_converted_does_no_harm(echoing):
    class Clearing:
        def __index__(self):
            values.clear()
            return 1

    values = [Clearing(), *range(1000, 2000)]
    assert echoing(sb.Ref[sb.int32], sb.Pointer[sb.int32])(values)[0] == 1


def test_wide_text_goes_in_and_comes_back(library, echoing):
    @library.function
    def wide_length(text: sb.WString) -> sb.size_t: ...
    @library.function
    def greeting() -> sb.WString: ...

    same = echoing(sb.WString, sb.WString)
    assert (greeting(), wide_length("hé"), wide_length("")) == ("hé 😀", 2, 0)
    assert (same("a/😀é" * 500), same(None)) == ("a/😀é" * 500, None)
    with pytest.raises(ValueError, match="NUL"):
        wide_length("a\0b")
    with pytest.raises(TypeError, match="argument text of wide_length"):
        wide_length(b"narrow")


def test_a_callback_takes_and_returns_wide_text():
    shout = sb.Function[[sb.WString], sb.WString](str.upper)
    assert shout("é😀a") == "É😀A"


def test_c_writes_to_a_copy_of_bytes_in_a_list_of_strings(library):
    @library.function
    def overwrite_first(words: sb.Ref[sb.Pointer[sb.c_char]]) -> None: ...

    word = bytes([65, 66])
    overwrite_first([word])
    assert list(word) == [65, 66]
