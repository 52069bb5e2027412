"""sb.Borrowed and sb.Consumed that name the result or an output of the same call."""

from typing import Annotated

import pytest

import structbind as sb

pytestmark = pytest.mark.forked

SOURCE = r"""
#include <stdlib.h>
typedef struct Node { int value; struct Node *inner; } Node;
typedef struct { int *value; } Cursor;
static int living;
int count_living(void) { return living; }
Node *node_new(int value) { Node *n = calloc(1, sizeof *n); n->value = value; living++; return n; }
void node_free(Node *n) { if (n) { node_free(n->inner); n->value = -1; free(n); living--; } }
int node_value(Node *n) { return n->value; }
Node *wrap(Node *inner, int value) {
    if (value < 0) { node_free(inner); return NULL; }
    Node *n = node_new(value); n->inner = inner; return n;
}
Node *try_wrap(Node *inner, int value) { return value < 0 ? NULL : wrap(inner, value); }
void wrap_in(Node **out, Node *inner) { *out = wrap(inner, 1); }
Node *pair_giving_outer(Node **inner) { return wrap(*inner = node_new(7), 1); }
Node *pair_giving_inner(Node **outer) { return (*outer = wrap(node_new(7), 1))->inner; }
void pair_inner_first(Node **inner, Node **outer) { *outer = pair_giving_outer(inner); }
Node *with_cursor(Cursor *cursor) { Node *n = node_new(7); cursor->value = &n->value; return n; }
"""


class Node(sb.Opaque): ...


class Cursor(sb.Struct):
    value: sb.Pointer[sb.c_int] = sb.ZERO


@pytest.fixture
def c(library):
    function = library.function

    class C:
        @function
        def count_living() -> sb.c_int: ...
        @function
        def node_free(node: sb.Mut[Node]) -> None: ...
        @function
        def node_value(node: sb.Mut[Node]) -> sb.c_int: ...

    C.Owner = Owner = Annotated[sb.Pointer[Node], sb.Owned(C.node_free)]

    @function
    def node_new(value: sb.c_int) -> Owner: ...

    C.new = node_new
    return C


def part_of(name):
    return Annotated[sb.Pointer[Node], sb.Borrowed(name)]


def declare_pairs(library, c):
    """For each way to give an outer node and its inner one, a function that gives those two."""

    @library.function
    def pair_giving_outer(inner: sb.Mut[part_of("return")]) -> c.Owner: ...
    @library.function
    def pair_giving_inner(outer: sb.Mut[c.Owner]) -> part_of("outer"): ...
    @library.function
    def pair_inner_first(inner: sb.Mut[part_of("outer")], outer: sb.Mut[c.Owner]) -> None: ...
    @sb.calls(pair_giving_outer)
    def outer_form() -> tuple[sb.Pointer[Node], sb.Pointer[Node]]: ...
    @sb.calls(pair_giving_inner)
    def inner_form() -> tuple[sb.Pointer[Node], sb.Pointer[Node]]: ...
    @sb.calls(pair_inner_first)
    def outputs_form() -> tuple[sb.Pointer[Node], sb.Pointer[Node]]: ...

    Cell = sb.Pointer[sb.Pointer[Node]]
    return {
        "result": lambda: (pair_giving_outer(cell := Cell()), cell[0]),
        "output": lambda: (pair_giving_inner(cell := Cell()), cell[0])[::-1],
        "outputs": lambda: (pair_inner_first(a := Cell(), b := Cell()), b[0], a[0])[1:],
        "form's result": outer_form,
        "form's output": lambda: inner_form()[::-1],
        "form's outputs": lambda: outputs_form()[::-1],
    }


WAYS = ["result", "output", "outputs", "form's result", "form's output", "form's outputs"]


@pytest.mark.parametrize("way", WAYS)
def test_what_is_borrowed_from_a_new_owner_keeps_it_and_is_closed_with_it(library, c, way):
    make = declare_pairs(library, c)[way]
    inner = make()[1]
    assert (c.count_living(), c.node_value(inner)) == (2, 7)
    del inner
    assert c.count_living() == 0

    outer, inner = make()
    outer.close()
    with pytest.raises(sb.ClosedError):
        c.node_value(inner)
    assert c.count_living() == 0


@pytest.mark.parametrize("as_form", [False, True])
def test_the_pointers_in_a_struct_can_be_borrowed_from_the_result(library, c, as_form):
    @library.function
    def with_cursor(cursor: Annotated[sb.Mut[Cursor], sb.Borrowed("return")]) -> c.Owner: ...
    @sb.calls(with_cursor)
    def form() -> tuple[sb.Pointer[Node], Cursor]: ...

    if as_form:
        cursor = form()[1]
    else:
        with_cursor(cursor := Cursor())
    assert (c.count_living(), cursor.value[0]) == (1, 7)
    del cursor
    assert c.count_living() == 0


@pytest.mark.parametrize("way", ["result", "output", "form"])
def test_what_a_new_owner_takes_over_lives_on_as_its_part(library, c, way):
    @library.function
    def wrap(
        inner: Annotated[sb.Mut[Node], sb.Consumed(by="return")], value: sb.c_int = 1
    ) -> c.Owner: ...
    @library.function
    def wrap_in(
        out: sb.Mut[c.Owner], inner: Annotated[sb.Mut[Node], sb.Consumed(by="out")]
    ) -> None: ...
    @sb.calls(wrap_in)
    def form(inner: sb.Pointer[Node]) -> sb.Pointer[Node]: ...

    def through_output(inner):
        wrap_in(cell := sb.Pointer[sb.Pointer[Node]](), inner)
        return cell[0]

    take = {"result": wrap, "output": through_output, "form": form}[way]
    take(inner := c.new(7))
    assert (c.count_living(), c.node_value(inner)) == (2, 7)
    take(inner := c.new(7)).close()
    assert c.count_living() == 0
    with pytest.raises(sb.ClosedError):
        c.node_value(inner)


def test_with_no_new_owner_the_argument_is_closed_unless_the_call_leaves_it(library, c):
    @library.function
    def wrap(
        inner: Annotated[sb.Mut[Node], sb.Consumed(by="return")], value: sb.c_int
    ) -> c.Owner: ...
    @library.function
    def try_wrap(
        inner: Annotated[sb.Mut[Node], sb.Consumed(by="return", unless_failed=True)],
        value: sb.c_int,
    ) -> c.Owner: ...

    inner = c.new(7)
    assert try_wrap(inner, -1).is_null and c.node_value(inner) == 7
    assert wrap(inner, -1).is_null and inner.is_null
    assert c.count_living() == 0


def test_only_one_owner_can_be_named(library, c):
    text = Annotated[sb.CString, sb.Owned(c.node_free)]
    several = Annotated[sb.Mut[c.Owner], sb.Length(2)]
    for outer in sb.Mut[text], several, sb.Mut[Annotated[sb.Pointer[Node], sb.Borrowed()]]:
        with pytest.raises(sb.LayoutError, match="'outer', which must then be one pointer"):

            @library.function
            def pair_giving_inner(outer: outer) -> part_of("outer"): ...

    with pytest.raises(sb.LayoutError, match="'return', which must then be one pointer"):

        @library.function
        def pair_giving_outer(inner: sb.Mut[part_of("return")]) -> sb.Pointer[Node]: ...
