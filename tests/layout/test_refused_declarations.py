"""An impossible declaration raises LayoutError that names the class and the field."""

import ctypes
import enum
import sys
import types
from typing import Annotated

import pytest
from layout_oracles import TRIPLES, needs_clang, run_clang

import structbind as sb


class Handle(sb.Opaque): ...


class Inner(sb.Struct):
    first: sb.int8


class Overaligned(sb.Vector[sb.float32], length=2, align=16): ...


Huge = enum.IntEnum("Huge", {"BIG": 2**64})
Byte = enum.IntEnum("Byte", {"BIG": 256})
Rest = Annotated[sb.Array[sb.uint8], sb.Flexible()]


def declare(base=sb.Struct, keywords=None, /, **fields):
    body = {"__annotations__": fields, "__module__": __name__}
    return types.new_class("Bad", (base,), keywords, lambda namespace: namespace.update(body))


def array(element, *lengths):
    return Annotated[sb.Array[element], sb.Length(*lengths)]


# The annotations are text because a marker may refuse its argument as soon as it is made.
@pytest.mark.parametrize(
    ("annotation", "message"),
    [
        ("int", "int"),
        ("float", "float"),
        ("str", "Length"),
        ("list[sb.int8]", "list"),
        ("sb.Pointer", "sb.VoidPtr"),
        ("ctypes.c_int", "ctypes.c_int.*sb.int32"),
        ("Annotated[sb.int32, sb.Length(3)]", "sb.Array"),
        ("Annotated[enum.Enum('Plain', 'A'), sb.uint8]", "IntEnum"),
        ("Byte", "Byte"),
        ("Annotated[Byte, sb.uint8]", "256"),
        ("Annotated[Huge, sb.CEnum()]", "64"),
        ("Annotated[sb.uint32, sb.Bits(40)]", "32 bits.*40"),
        ("Annotated[sb.uint32, sb.Bits(-1)]", "-1"),
        ("Annotated[sb.c_bool, sb.Bits(2)]", "1 bit.*2"),
        ("Annotated[sb.float32, sb.Bits(3)]", "bitfield|Bits"),
        ("Annotated[sb.VoidPtr, sb.Bits(3)]", "bitfield|Bits"),
        ("Annotated[sb.uint32, sb.Align(3)]", "power of two"),
        ("Annotated[sb.uint32, sb.Align(0)]", "power of two"),
        ("Annotated[sb.uint32, sb.Align(2**29)]", "268435456"),
        ("Annotated[sb.uint32, sb.Anonymous()]", "[Aa]nonymous"),
        ("Annotated[sb.Array[sb.uint32], sb.Flexible(), sb.Anonymous()]", "fixed array"),
        ("Annotated[sb.uint32, sb.ByteOrder('middle')]", "middle"),
        ("Annotated[sb.uint32, sb.Name('first')]", "same C name"),
        ("sb.Array[sb.uint8]", "Length"),
        ("array(sb.uint8, -1)", "-1|0 to"),
        ("array(sb.uint8, 2, 3)", "Length|bound"),
        ("array(sb.uint64, 2**38)", "at most"),
        ("array(sb.uint8, 10**5000)", "at most|0 to"),
        ("array(Overaligned, 2)", "not a multiple"),
        ("array(Rest, 2)", "[Ff]lexible"),
        ("Annotated[sb.Vector[sb.float32], sb.Length(0)]", "0"),
        ("Handle", "pointer|Pointer"),
        ("Bad", "itself"),
        ("array(Bad, 2)", "itself"),
    ],
)
def test_an_impossible_field(annotation, message):
    with pytest.raises(sb.LayoutError, match=rf"Bad\.field.*({message})"):
        sb.sizeof(declare(first=sb.int8, field=annotation))


@pytest.mark.parametrize(
    "keywords",
    [
        *({"align": align} for align in (3, 0, 2**29)),
        *({"pack": pack} for pack in (3, 32, "1")),
        {"packed": 2},
        {"alignment": 8},
    ],
    ids=str,
)
def test_an_impossible_class_keyword(keywords):
    with pytest.raises(sb.LayoutError, match=rf"Bad.*{next(iter(keywords))}"):
        declare(sb.Struct, keywords, first=sb.int8)


@pytest.mark.parametrize(
    ("base", "fields", "message"),
    [
        (sb.Struct, {"a": sb.int8, "rest": Rest, "b": sb.int8}, "must be the last"),
        (sb.Struct, {"rest": Rest}, "needs a named member"),
        (sb.Union, {"a": sb.int8, "rest": Rest}, "union"),
    ],
)
def test_a_misplaced_flexible_array(base, fields, message):
    with pytest.raises(sb.LayoutError, match=rf"Bad\.rest.*{message}"):
        declare(base, **fields)


@pytest.mark.parametrize("body", [{"x": sb.int8}, {"_fields_": [("x", ctypes.c_int8)]}], ids=str)
def test_fields_that_are_assigned_and_not_annotated(body):
    with pytest.raises(sb.LayoutError, match=rf"Bad\.{next(iter(body))}.*annotation"):
        type(sb.Struct)("Bad", (sb.Struct,), body)


def test_a_name_that_an_anonymous_member_also_has():
    with pytest.raises(sb.LayoutError, match=r"Bad\.first.*same name"):
        declare(first=sb.int8, _1=Annotated[Inner, sb.Anonymous()])


@needs_clang
@pytest.mark.parametrize(
    ("c", "annotation"),
    [
        ("long field:40", Annotated[sb.c_long, sb.Bits(40)]),
        ("__WCHAR_TYPE__ field:20", Annotated[sb.wchar_t, sb.Bits(20)]),
        ("char field __attribute__((aligned(16384)))", Annotated[sb.c_char, sb.Align(16384)]),
        ("char field[1ull << 33]", array(sb.c_char, 2**33)),
    ],
)
def test_a_target_refuses_what_clang_refuses_for_it(c, annotation):
    struct = declare(field=annotation)
    refusing = {target for target in TRIPLES if run_clang(f"struct {{{c};}} *p;", target).stderr}
    assert refusing
    for target in TRIPLES:
        if target in refusing:
            with pytest.raises(sb.LayoutError, match=rf"Bad\.field.*{target}"):
                sb.sizeof(struct, target=target)
        else:
            assert sb.sizeof(struct, target=target) > 0


def test_nesting_is_limited_to_100():
    struct = sb.int8
    for _ in range(100):
        struct = declare(field=struct)
    assert sb.sizeof(struct, target="wasm32") == 1
    with pytest.raises(sb.LayoutError, match=r"Bad\.field.*100 deep"):
        declare(field=struct)


def test_an_array_of_absurd_rank_is_refused():
    annotation = sb.int8
    with pytest.raises(sb.LayoutError, match="100"):
        for _ in range(sys.getrecursionlimit()):
            annotation = array(annotation, 1)
            declare(field=annotation)


def test_doubling_a_struct_is_refused_at_the_size_limit():
    struct = sb.int8
    for _ in range(40):
        struct = declare(a=struct, b=struct)
    assert sb.sizeof(struct) == 2**40
    with pytest.raises(sb.LayoutError, match=f"Bad.*{2**40} bytes"):
        declare(a=struct, b=sb.int8)


def test_the_number_of_fields_is_limited():
    with pytest.raises(sb.LayoutError, match="Bad.*65535 fields"):
        declare(**{f"f{i}": sb.int8 for i in range(65_536)})
