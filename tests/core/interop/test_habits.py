"""What people type from their habits with ctypes and cffi gets a message with the remedy."""

import re

import pytest
from memory_types import Ints, Point

import structbind as sb
from structbind import _habits


@pytest.mark.parametrize(
    ("name", "remedy"),
    [
        ("c_double", "use sb.float64"),
        ("c_uint32", "use sb.uint32"),
        ("c_size_t", "use sb.size_t"),
        ("int64_t", "use sb.int64"),
        ("long", "use sb.c_long"),
        ("c_void_p", "use sb.VoidPtr"),
        ("Structure", "use sb.Struct"),
        ("Pionter", "did you mean 'Pointer'"),
    ],
)
def test_a_name_that_the_package_lacks(name, remedy):
    with pytest.raises(AttributeError, match=f"'structbind' has no attribute '{name}'; {remedy}"):
        getattr(sb, name)


def test_every_remedy_names_what_exists():
    names = re.findall(r"sb\.[\w.]*\w", " ".join(_habits._IN_MODULE.values()))
    assert len(names) > 20 and all(eval(name) is not None for name in names)


def test_a_name_that_a_pointer_lacks():
    for pointer, name, remedy in (
        (Ints(), "contents", r"use pointer\[0\]$"),
        (Ints(), "value", r"use pointer\[0\] for"),
        (sb.Pointer[Point](), "x", r"use pointer\[0\]\.x$"),
        (sb.StructBuffer[Point](1), "y", r"use pointer\[0\]\.y$"),
    ):
        with pytest.raises(AttributeError, match=remedy):
            getattr(pointer, name)
        with pytest.raises(AttributeError):
            setattr(pointer, name, 1)
        assert name not in dir(pointer)


def test_a_hint_hides_no_attribute():
    class Range(sb.Struct):
        limit: sb.c_int
        step: sb.c_int

    class Named:
        step = "the mixin's"

    class Ranges(sb.Pointer[Range], Named): ...

    ranges = Ranges(3)
    ranges.value = "its own"
    assert (ranges.limit, ranges.step, ranges.value) == (3, "the mixin's", "its own")
    assert {"step", "value"} <= set(dir(ranges))
