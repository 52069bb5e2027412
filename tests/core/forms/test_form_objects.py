"""An instance of a subclass of an opaque class or a struct stands for one of C's objects."""

from typing import Annotated, Self

import pytest
from box_library import Int, Point, box, counted

import structbind as sb


@pytest.mark.parametrize("maker", ["new", "open"])
def test_an_owner_is_freed_once_by_with_by_close_or_by_its_last_reference(c, maker):
    make, before = getattr(c.Box, maker), c.alive()
    with make(3) as first:
        second, third = make(1), make(2)
        assert (type(first), first.size(), c.alive()) == (c.Box, 3, before + 3)
    sb.close(second)
    sb.close(second)
    del third
    assert c.alive() == before
    for closed in first, second:
        with pytest.raises(sb.ClosedError):
            closed.size()


def test_an_owned_output_of_a_static_method_is_an_instance(c):
    @sb.calls(c.box_open)
    def opened(size: int) -> c.Box: ...

    assert [opened(size).size() for size in (1, 2)] == [1, 2]


def test_an_instance_passes_wherever_a_pointer_to_its_c_type_does(c):
    class Holder(sb.Struct):
        held: sb.Pointer[box]

    made = c.Box.new(5)
    holder, pointer = Holder(held=made), sb.pointer(made)
    assert c.box_size(made) == c.box_size(holder.held) == c.box_size(pointer) == 5
    del made, pointer
    assert sb.Pointer[c.Box].wrap(holder.held)[0].size() == 5


def test_a_borrowed_object_keeps_its_parent_and_is_closed_with_it(c):
    before = c.alive()
    for _ in range(2):
        top = c.Box.new(1).top()
        assert (type(top), top.number(), c.alive()) == (c.Lid, 101, before + 1)
    with c.Box.new(2) as made:
        top = made.top()
        sb.close(made.top())
        assert top.number() == 102
    with pytest.raises(sb.ClosedError):
        top.number()
    assert c.alive() == before


def test_null_comes_back_as_none_only_where_the_form_says_so(c):
    @sb.calls(c.box_new)
    def maybe(size: int) -> c.Box | None: ...
    @sb.calls(c.box_lid, really=0)
    def no_lid(b: c.Box) -> "c.Lid | None": ...

    assert (maybe(-1), no_lid(maybe(1))) == (None, None)
    with pytest.raises(sb.NullPointerError, match=r"box_new.*\| None"):
        c.Box.new(-1)


@pytest.mark.parametrize("name", ["box_drop", "box_free"])
def test_a_method_that_consumes_or_frees_closes_its_object(c, name):
    gives = int if name == "box_drop" else None

    class Ending(c.Box):
        @sb.calls(getattr(c, name))
        def end(self) -> gives: ...

    before = c.alive()
    for _ in range(2):
        made = Ending.open(6)
        top = made.top()
        made.end()
        assert c.alive() == before
        for use in made.end, top.number:
            with pytest.raises(sb.ClosedError):
                use()


def test_an_object_that_a_callback_closes_lasts_until_the_call_returns(c):
    before = c.alive()
    for _ in range(2):
        made = c.Box.new(3)
        assert made.each(lambda data, made=made: sb.close(made) or c.alive() - before) == 3
        assert c.alive() == before


def test_self_in_a_result_is_the_class_that_it_was_called_on(c):
    class Crate(c.Box): ...

    made = [c.Box.open(), Crate.open(), Crate.open().twin(), c.Box.open().twin(), Crate.new(4)]
    assert [type(each) for each in made] == [c.Box, Crate, Crate, c.Box, c.Box]
    assert {each.size() for each in made} == {4}


@pytest.mark.parametrize("other", [int, Point, "Lid"])
def test_self_is_never_a_class_of_another_c_type(c, other):
    c.Box.open()
    with pytest.raises(TypeError):
        vars(c.Box)["open"].__func__(c.Lid if other == "Lid" else other)


def test_several_owned_outputs_are_a_tuple_or_a_list_of_owners(c):
    @sb.calls(c.box_pair)
    def pair(size: int) -> tuple[c.Box, c.Box]: ...
    @sb.calls(c.box_many)
    def many(count: int) -> list[c.Box]: ...
    @sb.calls(c.enumerate_boxes)
    def every() -> list[c.Box]: ...

    before = c.alive()
    assert [each.size() for each in pair(2)] == [1, 2]
    for boxes in many(3), every():
        kept = boxes[1]
        boxes.clear()
        assert kept.size() == 1
    assert c.alive() == before + 1


def test_a_subclass_of_a_struct_has_methods_beside_its_fields(c):
    class Place(Point):
        @classmethod
        @sb.calls(c.point_at)
        def at(cls, x: int) -> Self: ...
        @classmethod
        @sb.calls(c.points)
        def row(cls, count: int) -> list[Self]: ...
        @sb.calls(c.point_at)
        def move(self, x: int) -> None: ...

    place = Place.at(1)
    for x in 2, 3:
        place.move(x)
    assert (type(place), place.x, place.y) == (Place, 3, -3)
    assert [type(each) for each in Place.row(2)] == [Place, Place]


def test_a_pointer_annotation_gives_a_pointer_to_the_class_that_it_names(c):
    @sb.calls(c.box_new)
    def new(size: int) -> sb.Pointer[c.Box]: ...

    before = c.alive()
    with new(8) as pointer:
        assert pointer[0].size() == 8
    assert c.alive() == before


def test_a_form_may_not_have_the_name_of_a_field(plain):
    with pytest.raises(sb.LayoutError, match=r"\bx\b"):

        class Place(Point):
            @sb.calls(plain.point_at)
            def x(self, x: int) -> None: ...


def test_a_handle_that_is_an_integer_is_an_owner_too(box_library):
    closed = []
    handle = Annotated[sb.Id[Int], sb.Owned(closed.append)]

    @box_library.function
    def negate(
        given: counted(sb.Ref[Int], "n"), out: counted(sb.Mut[handle], "n"), n: Int
    ) -> None: ...
    @box_library.function
    def divide(dividend: Int, divisor: Int, remainder: sb.Mut[handle]) -> handle: ...
    @sb.calls(negate)
    def handles(given: list[int]) -> list[sb.Id[Int]]: ...
    @sb.calls(divide)
    def two(dividend: int, divisor: int) -> tuple[sb.Id[Int], sb.Id[Int]]: ...

    made = [*handles([-3, -4]), *two(57, 10)]
    assert (made, closed) == ([3, 4, 5, 7], [])
    sb.close(made[1])
    assert closed == [4]
    made.clear()
    assert sorted(closed) == [3, 4, 5, 7]
