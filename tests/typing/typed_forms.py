"""Forms and prototypes for the type checkers, never run. Each `# error` line must be flagged."""

# mypy: disable-error-code="empty-body"
# pyright: strict

from collections.abc import Callable
from typing import Annotated, Any, Self, assert_type

import structbind as sb

library = sb.Library("boxes")


class box(sb.Opaque): ...


class lid(sb.Opaque): ...


class Lost(sb.CallError): ...


@library.function
def explain(status: sb.c_int) -> sb.CString: ...
@library.function
def box_free(b: sb.Mut[box]) -> None: ...


Status = Annotated[sb.c_int, sb.Fails("< 0", message=explain, raises=Lost)]
OwnedBox = Annotated[sb.Pointer[box], sb.Owned(box_free)]


class Visit(sb.Function):
    def __call__(self, number: sb.c_int, user: sb.VoidPtr) -> sb.c_int: ...


class MakeFunction(sb.Function, release_gil=False):
    def __call__(self, out: sb.Mut[OwnedBox], size: sb.c_int = 5) -> Status: ...


@library.function
def box_open(out: sb.Mut[OwnedBox], size: sb.c_int) -> Status: ...
@library.function
def box_read(
    b: Annotated[sb.Mut[box], sb.NotNull()],
    out: Annotated[sb.Mut[Any], sb.Length("n", used="return")],
    n: sb.size_t,
) -> Status: ...
@library.function
def box_lid(b: sb.Ref[box]) -> Annotated[sb.Pointer[lid], sb.Const(), sb.Borrowed("b")]: ...
@library.function
def box_each(b: sb.Mut[box], visit: Visit, user: sb.Mut[Any]) -> sb.c_int: ...
@library.function
def divide(a: sb.c_int, b: sb.c_int, rest: sb.Mut[sb.c_int]) -> sb.c_int: ...
@library.function
def dup(fd: sb.c_int) -> Annotated[sb.Id[sb.c_int], sb.Owned(print)]: ...


@sb.calls(divide, b=2)
def halve(a: int) -> tuple[int, bool]: ...


class Box(box):
    @staticmethod
    @sb.calls(box_open)
    def new(size: int) -> "Box": ...
    @classmethod
    @sb.calls(box_open)
    def open(cls, *, size: int = 1) -> Self: ...
    @sb.calls(box_read)
    def read(self, n: int) -> bytes: ...
    @sb.calls(box_lid)
    def top(self) -> lid | None: ...
    @sb.calls(box_each)
    def each(self, visit: Callable[[int], int]) -> int: ...


class Crate(Box): ...


class table(sb.Struct):
    Make: MakeFunction


class Table(table):
    @sb.calls("Make")
    def make(self) -> Box: ...


def forms(top: lid) -> None:
    assert_type(halve(3), tuple[int, bool])
    assert_type(Crate.open(size=2), Crate)
    with Box.new(3) as made:
        assert_type(made.read(n=4), bytes)
        assert_type(made.top(), lid | None)
        made.each(lambda number: number + 1)
    box_read(made, bytearray(4), 4)
    assert_type(sb.pointer(made), sb.Pointer[Box])
    assert_type(sb.Pointer[Box].wrap(sb.pointer(made))[0], Box)
    sb.close(made)
    with dup(1) as handle:
        dup(handle)
    halve(3, 2)  # error
    halve("3")  # error
    Box.open(2)  # error
    made.reed(4)  # error
    made.each(len)  # error
    box_free(top)  # error


def prototypes(api: Table, out: sb.Pointer[sb.Pointer[box]], error: sb.CallError) -> None:
    assert_type(api.make(), Box)
    assert_type(api.Make(out, size=3), int)
    assert_type(MakeFunction.from_address(1), MakeFunction)
    assert_type((error.function, error.status), tuple[str, int])
    box_each(Box.new(1), Visit(max), None)
    api.Make(size=3)  # error
    api.Make(out, count=3)  # error
    api.Make(out, "3")  # error
    box_each(Box.new(1), api.Make, None)  # error
