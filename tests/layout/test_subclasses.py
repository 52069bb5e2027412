"""Subclasses of structs, and the defaults that reach new memory."""

import enum
from typing import Annotated, ClassVar

import pytest
from layout_oracles import TRIPLES, ask_clang, described, needs_clang

import structbind as sb


class Color(enum.IntEnum):
    RED = 1
    BLUE = 2


class Base(sb.Struct):
    weight: sb.float64 = 1.5
    tag: sb.uint8 = 7


class Extended(Base):
    extra: sb.uint8 = 9


class Value(sb.Union):
    whole: sb.uint32 = 5
    real: sb.float32 = sb.ZERO


@needs_clang
@pytest.mark.parametrize("target", TRIPLES)
def test_new_fields_follow_the_base_as_if_it_were_the_first_member(target):
    source = (
        "typedef struct { struct { double weight; unsigned char tag; }; unsigned char extra; } E;"
    )
    expected = ask_clang(source, {"E": {"weight", "tag", "extra"}}, target)
    assert described(Extended, target) == expected["E"]


def test_a_subclass_goes_where_its_base_is_wanted_and_not_the_reverse():
    class Holder(sb.Struct):
        base: sb.Pointer[Base]
        extended: sb.Pointer[Extended]

    assert Holder(base=Extended(tag=3)).base[0].tag == 3
    with pytest.raises(TypeError, match="Extended.*Base"):
        Holder(extended=Base())


def test_a_subclass_with_only_methods_is_the_same_c_type():
    class Friendly(Base):
        def doubled(self):
            return 2 * self.weight

    class Holder(sb.Struct):
        friendly: Friendly

    assert Friendly() == Base()
    assert Holder(friendly=Base(weight=4)).friendly.doubled() == 8


def test_defaults_are_inherited_and_may_be_replaced_without_touching_the_base():
    class Bare(Extended):
        tag = 1

    class Repeated(Bare):
        weight: sb.float64 = sb.ZERO

    assert sb.asdict(Repeated()) == {"weight": 0.0, "tag": 1, "extra": 9}
    assert sb.asdict(Extended()) == {"weight": 1.5, "tag": 7, "extra": 9}


@pytest.mark.parametrize(
    "annotation",
    [
        sb.uint16,
        Annotated[sb.uint8, sb.Bits(3)],
        Annotated[sb.uint8, sb.Align(16)],
        Annotated[sb.uint8, sb.Name("other")],
    ],
    ids=["width", "bits", "alignment", "name"],
)
def test_a_subclass_cannot_declare_a_field_differently(annotation):
    with pytest.raises(sb.LayoutError, match=r"Changed\.tag.*no new type"):

        class Changed(Base):
            tag: annotation


def test_a_subclass_may_repeat_any_declaration_to_give_it_a_default():
    class First(sb.Struct):
        bits: Annotated[sb.uint8, sb.Bits(3)]
        port: Annotated[sb.uint16, sb.ByteOrder("big")]
        ports: Annotated[sb.Array[sb.uint16], sb.Length(2), sb.ByteOrder("big")]
        color: Annotated[Color, sb.uint8]
        next: sb.Pointer["First"]

    class Second(First):
        bits: Annotated[sb.uint8, sb.Bits(3)] = 5
        port: Annotated[sb.uint16, sb.ByteOrder("big")] = 0x0102
        ports: Annotated[sb.Array[sb.uint16], sb.Length(2), sb.ByteOrder("big")] = (3, 4)
        color: Annotated[Color, sb.uint8] = Color.BLUE
        next: sb.Pointer["First"] = sb.ZERO

    assert bytes(Second())[:9].hex() == "050001020003000402"
    assert sb.layout(Second) == sb.layout(First)


def test_class_keywords_are_inherited_and_apply_to_the_new_fields():
    class Wire(sb.Struct, pack=1, byte_order="big"): ...

    class Header(Wire):
        kind: sb.uint8 = 1

    class Packet(Header):
        length: sb.uint16 = 2

    assert bytes(Packet()).hex() == "010002"


def test_a_union_grows_sideways_and_a_new_default_replaces_the_old():
    class Wider(Value):
        big: sb.uint64 = 1 << 32

    class Real(Value):
        real = 1.0

    assert (sb.sizeof(Wider), sb.offsetof(Wider, "big"), Wider().big) == (8, 0, 1 << 32)
    assert (Value().whole, Real().whole, Value(real=1.0).whole) == (5, 0x3F80_0000, 0x3F80_0000)


def test_bases_that_cannot_be_one_c_type_are_refused():
    class Other(sb.Struct):
        x: sb.int8

    class Open(sb.Struct):
        count: sb.int8
        rest: Annotated[sb.Array[sb.int8], sb.Flexible()]

    with pytest.raises(sb.LayoutError, match="one class that has fields"):

        class Both(Base, Other): ...

    with pytest.raises(sb.LayoutError, match="either a struct or a union"):

        class Mixed(Base, Value): ...

    with pytest.raises(sb.LayoutError, match=r"Longer\.more.*flexible"):

        class Longer(Open):
            more: sb.int8


def test_mixins_class_variables_and_subclass_hooks_work():
    class Named:
        def __init_subclass__(cls, label="", **keywords):
            super().__init_subclass__(**keywords)
            cls.label = label, sb.sizeof(cls)

    class Tagged(Named, Base, label="one"):
        LIMIT: ClassVar[int] = 3
        extra: sb.uint8 = 2

    assert (Tagged.label, Tagged.LIMIT) == (("one", 24), 3)
    assert sb.asdict(Tagged()) == {"weight": 1.5, "tag": 7, "extra": 2}


def test_defaults_reach_every_new_element_and_nested_struct_but_no_wrapped_memory():
    class Outer(sb.Struct):
        one: Base
        many: Annotated[sb.Array[Base], sb.Length(2)]
        stated: Base = Base(tag=1)
        name: Annotated[str, sb.Length(4)] = "abc"
        label: sb.CString = "kept"

    outer = sb.StructBuffer[Outer](3)[2]
    assert [outer.one.tag, outer.many[1].tag, outer.stated.tag] == [7, 7, 1]
    assert (outer.name, outer.label) == ("abc", "kept")
    outer.stated.tag = 2
    assert Outer().stated.tag == 1
    assert sb.Pointer[Base].wrap(bytearray(16))[0].tag == 0


def test_an_anonymous_members_defaults_are_its_classs():
    class Outer(sb.Struct):
        _1: Annotated[Base, sb.Anonymous()] = sb.ZERO
        tag = 2

    assert sb.asdict(Outer()) == {"weight": 1.5, "tag": 2}
    with pytest.raises(sb.LayoutError, match=r"Bad\._1.*default"):

        class Bad(sb.Struct):
            _1: Annotated[Base, sb.Anonymous()] = Base(tag=1)


@pytest.mark.parametrize(
    ("default", "error"), [(256, OverflowError), (1.5, TypeError), (None, TypeError)]
)
def test_a_default_that_does_not_fit_is_refused_when_the_class_is_declared(default, error):
    with pytest.raises(error, match=r"Bad\.tag"):

        class Bad(sb.Struct):
            tag: sb.uint8 = default
