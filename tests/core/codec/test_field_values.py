"""Memory rule 5: a value that does not fit raises, and the field keeps its old value."""

import ctypes
import itertools
import struct
from decimal import Decimal
from typing import Annotated

import numpy
import pytest
from memory_types import Color, Floats, Ints, Message, Node, Point, Points, Sample, float3

import structbind as sb

pytestmark = pytest.mark.forked


def filled_sample():
    return Sample(
        small=1, mode=2, ratio=0.5, name="old", raw=b"old", xyz=[1, 2, 3], inner=Point(x=4, y=5)
    )


@pytest.mark.parametrize(
    ("field", "value", "error", "message"),
    [
        ("kind", 2**32, OverflowError, r"Sample.kind holds uint32 \(0 to 4294967295\); got 4294"),
        ("kind", -1, OverflowError, "got -1"),
        pytest.param("kind", 10**5000, OverflowError, "over 60 digits", id="huge"),
        ("small", 300, OverflowError, r"\(0 to 255\); got 300"),
        ("mode", 8, OverflowError, r"Sample.mode holds 3 bits \(0 to 7\); got 8"),
        ("ratio", 1e40, OverflowError, "Sample.ratio holds float32"),
        ("ratio", 10**400, OverflowError, "Sample.ratio holds float32"),
        ("ratio", Decimal("1e400"), OverflowError, "Sample.ratio holds float32"),
        ("ratio", "1.5", TypeError, "takes a float; got str"),
        ("ratio", 1j, TypeError, "takes a float; got complex"),
        ("kind", 1.0, TypeError, "Sample.kind takes an int; got float"),
        ("kind", numpy.float32(1), TypeError, "takes an int"),
        ("kind", None, TypeError, "got None"),
        ("name", "12345678", ValueError, "7 bytes of UTF-8 and a NUL; got 8"),
        ("name", "éééé", ValueError, "got 8 bytes"),
        ("name", "a\0b", ValueError, "without a NUL"),
        ("name", b"abc", TypeError, "takes a str; got bytes"),
        ("raw", b"12345", ValueError, "holds 4 bytes; got 5"),
        ("raw", "abc", TypeError, "takes bytes; got str"),
        ("raw", numpy.int32(3), TypeError, "takes bytes"),
        ("xyz", [7, 8], ValueError, "holds 3 elements; got 2"),
        ("xyz", [7, 8, 9, 10], ValueError, "holds 3 elements; got 4"),
        ("xyz", [7, 8, "9"], TypeError, "Sample.xyz takes a float"),
        ("xyz", [7, 8, 1e40], OverflowError, "Sample.xyz"),
        ("xyz", itertools.count(), ValueError, "holds 3 elements; got more"),
        ("xyz", range(10**12), ValueError, "holds 3 elements; got more"),
        ("xyz", {7, 8, 9}, TypeError, "a sequence"),
        ("inner", (1, 2), TypeError, "Sample.inner takes Point; got tuple"),
        ("inner", Node(), TypeError, "takes Point; got Node"),
    ],
)
def test_a_value_that_does_not_fit_changes_nothing(field, value, error, message):
    sample = filled_sample()
    before = bytes(sample)
    with pytest.raises(error, match=message):
        setattr(sample, field, value)
    assert bytes(sample) == before
    with pytest.raises(error, match=message):
        Sample(**{field: value})


@pytest.mark.parametrize("name", [f"{s}int{bits}" for s in ("", "u") for bits in (8, 16, 32, 64)])
def test_every_integer_holds_exactly_its_range(name):
    limits = numpy.iinfo(name)
    values = sb.Pointer[getattr(sb, name)]([limits.min, limits.max])
    for outside in (limits.min - 1, limits.max + 1, 2**64, -(2**64)):
        with pytest.raises(OverflowError):
            values[0] = outside
    assert list(values) == [limits.min, limits.max]
    assert bytes(values) == numpy.array([limits.min, limits.max], name).tobytes()


def test_numpy_integers_and_enum_members_are_integers():
    sample = Sample(kind=numpy.uint64(9), small=Color.GREEN, mode=numpy.int8(5), ratio=2)
    assert (sample.kind, sample.small, sample.mode, sample.ratio) == (9, 2, 5, 2.0)


def test_infinity_and_nan_fit_a_float():
    values = Floats([Decimal("inf"), float("nan"), 3.4028235e38])
    assert bytes(values) == struct.pack("3f", float("inf"), float("nan"), 3.4028235e38)


def test_a_misspelt_field_gets_its_close_match():
    with pytest.raises(AttributeError, match="Sample has no field 'knid'; did you mean 'kind'"):
        Sample().knid = 1
    with pytest.raises(TypeError, match="did you mean 'ratio'"):
        Sample(ration=1)
    with pytest.raises(AttributeError, match="cannot be deleted"):
        del Sample().kind


@pytest.mark.parametrize("written", [b"12345678", b"\xff\xfe\xc3", b"\xffull\xc3\xa9\xe2\x82"])
def test_text_that_c_wrote_is_read_within_its_array_and_round_trips(written):
    sample = Sample(raw=b"next")
    ctypes.memmove(sb.addressof(sample) + sb.offsetof(Sample, "name"), written, len(written))
    assert sample.name == written.decode("utf-8", "surrogateescape")
    assert bytes(Sample(name=sample.name, raw=b"next")) == bytes(sample)


def test_shorter_text_leaves_nothing_of_the_old():
    sample = Sample(name="longest")
    sample.name = "é"
    assert bytes(sb.pointer(sample, "name")) == b"\xc3\xa9\0\0\0\0\0\0"


def test_bytes_after_a_nul_land():
    sample = Sample(raw=b"A\0BC")
    assert sample.raw == ctypes.string_at(sb.pointer(sample, "raw").address, 4) == b"A\0BC"


def test_a_slice_is_assigned_whole_or_not_at_all():
    values = Ints([1, 2, 3, 4])
    for window, bad in ((slice(0, 3), [7, 8, 2**31]), (slice(0, 4, 2), [7, "8"]), (slice(2), [7])):
        with pytest.raises((OverflowError, TypeError, ValueError)):
            values[window] = bad
    assert list(values) == [1, 2, 3, 4]
    values[:] = values[::-1]
    assert list(values) == [4, 3, 2, 1]


def test_set_writes_all_of_its_fields_or_none():
    buffer = Points([Point(x=1, y=2)])
    with pytest.raises(OverflowError):
        buffer.set(x=5, y=2**31)
    with pytest.raises(TypeError, match="no field 'z'"):
        buffer.set(x=5, z=1)
    assert buffer[0] == Point(x=1, y=2)


def test_a_vector_takes_exactly_its_length():
    for bad in ([1, 2], [1, 2, 3, 4], itertools.count()):
        with pytest.raises(ValueError, match="holds 3 elements"):
            float3(bad)


def test_a_flexible_array_ends_with_its_count_and_not_with_the_padding():
    message = sb.allocate(Message, 1)
    assert sb.sizeof(Message) == 16
    assert len(message.items) == 1
    with pytest.raises(IndexError):
        message.items[1] = 0
    with pytest.raises(ValueError, match="holds 1 elements; got 2"):
        message.items = [1, 2]


@pytest.mark.parametrize(
    ("value", "message"),
    [
        (Point(), r"Node.next takes Pointer\[Node\]; got Point"),
        (Ints(8), r"got Pointer\[int32\]"),
        (4096, "from_address"),
        ("text", "sb.CString"),
        (numpy.zeros(8), "an array of float64"),
    ],
)
def test_a_pointer_field_refuses_another_type_and_keeps_its_target(value, message):
    node = Node(next=Node(value=3))
    with pytest.raises(TypeError, match=message):
        node.next = value
    assert node.next[0].value == 3


def test_a_pointer_field_refuses_memory_that_is_misaligned_or_has_no_nul():
    node = Node(text="old")
    with pytest.raises(ValueError, match="aligned to 8 bytes"):
        node.next = sb.Pointer[Node].wrap(sb.VoidPtr(64)[1:])
    with pytest.raises(ValueError, match="ends in a NUL"):
        node.text = sb.Pointer[sb.c_char](b"abc")
    assert (node.next.is_null, node.text) == (True, "old")


@pytest.mark.parametrize("byte", [0x01, 0x41, 0xFF])
def test_an_address_made_of_arbitrary_bytes_is_not_followed(byte):
    node = sb.Pointer[Node]().fill(byte)[0]
    chars = sb.Pointer[sb.c_char].wrap(node.user)
    for follow in (lambda: node.text, lambda: node.next[0], lambda: repr(node), chars.read_text):
        with pytest.raises(ValueError, match="where this process has no memory"):
            follow()


def test_a_string_in_a_union_is_not_followed_by_repr_or_comparison():
    class Value(sb.Union):
        number: sb.uint64
        text: sb.CString
        texts: Annotated[sb.Array[sb.CString], sb.Length(1)]

    value = Value(number=12345)
    assert "number=12345" in repr(value)
    assert value == Value(number=12345) != Value(number=1)
    assert sb.asdict(value)["text"].address == 12345


def test_assigning_a_class_does_not_change_the_layout():
    point = Point(x=1, y=2)
    point.__class__ = Node
    assert sb.asdict(point) == {"x": 1, "y": 2}
    with pytest.raises(TypeError, match="no field of"):
        point.user


def test_a_class_cannot_be_a_struct_and_a_pointer():
    with pytest.raises(TypeError):

        class Both(Point, Ints): ...
