"""Complex numbers and wide strings, against numpy, the struct module and the C compiler."""

import ctypes
import decimal
import struct
from typing import Annotated

import numpy
import pytest

import structbind as sb

pytestmark = pytest.mark.forked


class Tap(sb.Struct):
    gain: sb.complex64 = 0
    poles: Annotated[sb.Array[sb.complex128], sb.Length(2)] = sb.ZERO
    wire: Annotated[sb.complex64, sb.ByteOrder("big")] = 0


class Window(sb.Struct):
    title: sb.WString = None


def test_complex_fields_store_the_real_part_first():
    tap = Tap(gain=1 + 2j, poles=[3, numpy.complex64(4j)], wire=5 - 6j)
    assert bytes(tap) == struct.pack("<2f4d", 1, 2, 3, 0, 0, 4) + struct.pack(">2f", 5, -6)
    assert (tap.gain, tap.poles, tap.wire) == (1 + 2j, [3, 4j], 5 - 6j)


def test_numpy_shares_complex_memory():
    wanted = numpy.dtype([("gain", "c8"), ("poles", "c16", 2), ("wire", ">c8")])
    assert sb.dtype(Tap) == numpy.asarray(sb.Pointer[Tap](1)).dtype == wanted
    values = numpy.arange(100) * (1 + 1j)
    assert numpy.array_equal(sb.Pointer[sb.complex128](values), values)
    assert list(sb.Pointer[sb.complex64](values)) == list(values)


@pytest.mark.parametrize(
    ("value", "error"),
    [
        ("1j", TypeError),
        (None, TypeError),
        (1e39j, OverflowError),
        (10**400, OverflowError),
        (decimal.Decimal("1e400"), OverflowError),
    ],
    ids=lambda value: type(value).__name__,
)
def test_a_complex_field_keeps_its_value_when_one_is_refused(value, error):
    tap = Tap(gain=1j)
    with pytest.raises(error, match="Tap.gain"):
        tap.gain = value
    assert tap.gain == 1j


def test_a_float_does_not_drop_an_imaginary_part():
    with pytest.raises(TypeError, match="takes a float"):
        sb.Pointer[sb.float64]()[0] = numpy.complex64(1j)


def test_wide_text_goes_to_c_and_back(build_c):
    library = sb.Library(
        build_c("""
            #include <wchar.h>
            int is_expected(const wchar_t **p) { return !wcscmp(*p, L"a/\\U0001F600\\xe9"); }
            const wchar_t *after_slash(const wchar_t *text) { return wcschr(text, L'/'); }
        """)
    )

    @library.function
    def is_expected(window: sb.Ref[Window]) -> sb.c_int: ...
    @library.function
    def after_slash(text: sb.WString) -> sb.WString: ...

    window = Window(title="a/" + "😀é")
    assert is_expected(window) and window.title == "a/😀é"
    assert (after_slash("a/😀é"), after_slash("")) == ("/😀é", None)
    assert after_slash(sb.Pointer[sb.wchar_t]([47, 120, 0])) == "/x"
    assert after_slash(ctypes.create_unicode_buffer("a/b")) == "/b"
    assert list(sb.Pointer[sb.WString](["x", None, ""])) == ["x", None, ""]


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (lambda: "a\0b", ValueError, "without a NUL"),
        (lambda: b"abc\0", TypeError, "a str"),
        (lambda: sb.Pointer[sb.wchar_t]([65]), ValueError, "ends in a NUL"),
        (lambda: sb.Pointer[sb.c_char](8), TypeError, "wchar_t"),
    ],
)
def test_what_is_no_wide_text_is_refused(make, error, message):
    with pytest.raises(error, match=f"Window.title.*{message}"):
        Window(title=make())


@pytest.mark.parametrize("dtype", ["f8", "i2"])
@pytest.mark.parametrize("shape", [(2, 2), (70, 3), (2, 1, 3), (0, 4)])
def test_a_pointer_takes_a_matrix_in_c_order(shape, dtype):
    matrix = numpy.arange(numpy.prod(shape), dtype=dtype).reshape(shape).T
    assert list(sb.Pointer[sb.float64](matrix)) == list(matrix.flat)
    assert list(sb.Pointer[sb.float64](matrix.size).copy_from(matrix)) == list(matrix.flat)


def test_rows_stay_rows_for_an_array_element():
    rows = sb.Pointer[Annotated[sb.Array[sb.int32], sb.Length(2)]](numpy.eye(2, dtype=int))
    assert list(rows) == [[1, 0], [0, 1]]
