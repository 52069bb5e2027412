"""An argument that must outlive the object which the call makes."""

import gc
from typing import Annotated

import pytest

import structbind as sb

pytestmark = pytest.mark.forked

SOURCE = """
#include <stdlib.h>
#include <string.h>
char order[8];
void *new_parent(void) { return malloc(8); }
void *new_child(void *parent, int succeed) { (void)parent; return succeed ? malloc(8) : 0; }
void open_child(void *parent, void **out) { *out = new_child(parent, 1); }
void free_parent(void *parent) { strcat(order, "p"); free(parent); }
void free_child(void *child) { strcat(order, "c"); free(child); }
const char *freed(void) { return order; }
void forget(void) { order[0] = 0; }
"""


class Thing(sb.Opaque): ...


@pytest.fixture
def c(library):
    class C:
        @library.function
        def free_parent(parent: sb.Ref[Thing]) -> None: ...
        @library.function
        def free_child(child: sb.Ref[Thing]) -> None: ...
        @library.function
        def freed() -> sb.CString: ...
        @library.function
        def forget() -> None: ...

        Child = Annotated[sb.Pointer[Thing], sb.Owned(free_child)]

        @library.function
        def new_parent() -> Annotated[sb.Pointer[Thing], sb.Owned(free_parent)]: ...
        @library.function
        def new_child(
            parent: Annotated[sb.Ref[Thing], sb.Kept(by="return")], succeed: sb.c_int = 1
        ) -> Child: ...
        @library.function
        def open_child(
            parent: Annotated[sb.Ref[Thing], sb.Kept(by="out")], out: sb.Mut[Child]
        ) -> None: ...

    C.forget()
    return C


def from_out_parameter(c, parent):
    out = sb.Pointer[sb.Pointer[Thing]]()
    c.open_child(parent, out)
    return out[0]


@pytest.mark.parametrize("make", [lambda c, parent: c.new_child(parent), from_out_parameter])
@pytest.mark.parametrize("end", ["drop", "close", "cycle"])
def test_a_parent_is_freed_after_its_child(c, make, end):
    parent = c.new_parent()
    child = make(c, parent)
    if end == "close":
        parent.close()
    elif end == "cycle":
        cycle = [parent, child]
        cycle.append(cycle)
        del cycle
    del parent
    assert c.freed() == ("cp" if end == "close" else "")
    del child
    gc.collect()
    assert c.freed() == "cp"


def test_a_null_result_keeps_nothing(c):
    child = c.new_child(c.new_parent(), 0)
    assert child.is_null and c.freed() == "p"


@pytest.mark.parametrize("result", [None, sb.c_int, sb.VoidPtr])
def test_the_result_must_be_owned(result):
    with pytest.raises(sb.LayoutError, match="argument 1.*return.*sb.Owned"):
        sb.Function[[Annotated[sb.VoidPtr, sb.Kept(by="return")]], result]
