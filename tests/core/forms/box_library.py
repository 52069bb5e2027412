"""The declarations of boxes.c."""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Annotated, Any, Self

import structbind as sb


class box(sb.Opaque): ...


class lid(sb.Opaque): ...


class problem(sb.Opaque): ...


class Point(sb.Struct):
    x: sb.c_int = 0
    y: sb.c_int = 0
    untouched: sb.c_int = 9


class Note(sb.Struct):
    text: sb.CString = None


Int = sb.c_int
Chunk = Annotated[sb.Pointer[sb.uint8], sb.Const(), sb.Length("arg2")]
Visitor = sb.Function[[Chunk, sb.size_t, sb.VoidPtr], Int]
ConstVoid = Annotated[sb.VoidPtr, sb.Const()]
BoxVisitor = sb.Function[[sb.VoidPtr, ConstVoid, sb.Pointer[box], sb.CString], Int]


def counted(annotation, length, used=None):
    return Annotated[annotation, sb.Length(length, used=used) if used else sb.Length(length)]


def declare(library, check=None):
    function = library.function(check=check)

    @library.function
    def alive() -> Int: ...
    @library.function
    def runs_since() -> Int: ...
    @library.function
    def release(memory: sb.Mut[Any]) -> None: ...
    @library.function
    def explain(status: Int) -> sb.CString: ...
    @library.function
    def box_free(b: sb.Mut[box]) -> None: ...
    @library.function
    def note_clear(note: sb.Mut[Note]) -> None: ...
    @library.function
    def problem_free(p: sb.Mut[problem]) -> None: ...
    @library.function
    def problem_text(p: sb.Mut[problem]) -> sb.CString: ...

    status = Annotated[Int, sb.Fails("< 0", message=explain)]
    owned = Annotated[sb.Pointer[box], sb.Owned(box_free)]
    text = Annotated[sb.CString, sb.Owned(release)]
    failure = Annotated[
        sb.Pointer[problem], sb.Owned(problem_free), sb.Fails("!= 0", message=problem_text)
    ]
    numbers = counted(sb.Ref[sb.float64], "n")
    owned_numbers = Annotated[sb.Pointer[Int], sb.Length("length"), sb.Owned(release)]

    @function
    def box_new(size: Int) -> owned: ...
    @function
    def box_open(out: sb.Mut[owned], size: Int) -> status: ...
    @function
    def box_pair(first: sb.Mut[owned], second: sb.Mut[owned], size: Int) -> status: ...
    @function
    def box_many(count: Int, boxes: counted(sb.Mut[owned], "count"), fails: Int = 0) -> status: ...
    @function
    def box_size(b: sb.Mut[box]) -> Int: ...
    @function
    def box_sum(extra: Int, b: sb.Ref[box], other: sb.Ref[box]) -> Int: ...
    @function
    def box_lid(b: sb.Mut[box], really: Int) -> Annotated[sb.Pointer[lid], sb.Borrowed("b")]: ...
    @function
    def lid_number(top: sb.Ref[lid]) -> Int: ...
    @function
    def box_twin(b: sb.Ref[box]) -> owned: ...
    @function
    def box_drop(b: Annotated[sb.Mut[box], sb.Consumed()]) -> Int: ...
    @function
    def box_describe(b: sb.Ref[box]) -> text: ...
    @function
    def divide(dividend: Int, divisor: Int, remainder: sb.Mut[Int]) -> Int: ...
    @function
    def halve(value: sb.float64, half: sb.Mut[sb.float64]) -> status: ...
    @function
    def extremes(
        least: sb.Mut[sb.int64], most: sb.Mut[sb.uint64], ratio: sb.Mut[sb.float32]
    ) -> None: ...
    @function
    def untouched(number: sb.Mut[Int]) -> None: ...
    @function
    def identity(out: sb.Mut[Int], value: Int) -> sb.Pointer[Int]: ...
    @function
    def point_at(x: Int, point: sb.Mut[Point]) -> None: ...
    @function
    def points(count: Int, out: counted(sb.Mut[Point], "count")) -> None: ...
    @function
    def note_write(note: Annotated[sb.Mut[Note], sb.Owned(note_clear)], fails: Int) -> status: ...
    @function
    def split(line: sb.CString, rest: sb.Mut[sb.CString]) -> None: ...
    @function
    def words(count: Int, out: counted(sb.Mut[text], "count")) -> None: ...
    @function
    def squares(count: Int, length: sb.Mut[Int]) -> owned_numbers: ...
    @function
    def wide(out: counted(sb.Mut[sb.wchar_t], "room"), room: sb.size_t) -> None: ...
    @function
    def count_of(data: counted(sb.Ref[Any], "count"), count: sb.size_t) -> sb.size_t: ...
    @function
    def narrow_count(data: counted(sb.Ref[Any], "count"), count: sb.uint8) -> Int: ...
    @function
    def count_behind(data: counted(sb.Ref[Any], "count"), count: sb.Mut[sb.int8]) -> Int: ...
    @function
    def dot(a: numbers, b: numbers, n: Int) -> sb.float64: ...
    @function
    def negate(
        given: counted(sb.Ref[Int], "n"), out: counted(sb.Mut[Int], "n"), n: Int
    ) -> None: ...
    @function
    def fill(
        out: counted(sb.Mut[Any], "room", "return"), room: sb.size_t, claim: sb.int64
    ) -> sb.int64: ...
    @function
    def fill_ints(
        out: counted(sb.Mut[Int], "count"), count: sb.Mut[sb.c_uint], claim: sb.c_uint
    ) -> None: ...
    @library.function(check=check, symbol="enumerate")
    def list_numbers(
        count: sb.Mut[sb.c_uint], out: counted(sb.Mut[Int], "count"), first: Int, second: Int
    ) -> status: ...
    @function
    def enumerate_boxes(
        count: sb.Mut[sb.c_uint], out: counted(sb.Mut[owned], "count")
    ) -> status: ...
    @function
    def print_number(
        out: counted(sb.Mut[sb.c_char], "room", "return"), room: sb.size_t, number: Int
    ) -> Int: ...
    @function
    def name_of(
        room: sb.size_t,
        out: counted(sb.Mut[sb.c_char], "room", "needed"),
        needed: sb.Mut[sb.size_t],
    ) -> status: ...
    @function
    def two_lists(
        a: counted(sb.Mut[Int], "room", "in_a"),
        b: counted(sb.Mut[Int], "room", "in_b"),
        room: sb.size_t,
        in_a: sb.Mut[sb.size_t],
        in_b: sb.Mut[sb.size_t],
    ) -> None: ...
    @function
    def box_each(b: sb.Mut[box], visit: Visitor, user: sb.Mut[Any]) -> Int: ...
    @function
    def user_first(user: sb.Mut[Any], visit: BoxVisitor, b: sb.Mut[box]) -> Int: ...
    @function
    def box_made_by(out: sb.Mut[owned], size: sb.Function[[], Int]) -> status: ...
    @function
    def exact_half(number: Int, error: sb.Mut[failure]) -> Int: ...
    @function
    def with_code(
        code: Int, out: sb.Mut[Annotated[Int, sb.Fails("!= 0", message=explain)]]
    ) -> Int: ...
    @function
    def many(
        a: Int = 1, b: Int = 2, c: Int = 3, d: Int = 4, e: Int = 5, f: Int = 6, g: Int = 7,
        h: Int = 8, i: Int = 9, j: Int = 10, k: Int = 11, m: Int = 12, *,
        line: counted(sb.CString, "count"), count: Int, out: sb.Mut[Int], made: sb.Mut[owned],
    ) -> status: ...  # fmt: skip

    class Lid(lid):
        @sb.calls(lid_number)
        def number(self) -> int: ...

    class Box(box):
        @staticmethod
        @sb.calls(box_new)
        def new(size: int) -> "Box": ...
        @classmethod
        @sb.calls(box_open)
        def open(cls, size: int = 4) -> Self: ...
        @sb.calls(box_size)
        def size(self) -> int: ...
        @sb.calls(box_lid, really=1)
        def top(self) -> Lid: ...
        @sb.calls(box_twin)
        def twin(self) -> Self: ...
        @sb.calls(box_each)
        def each(self, visit: Callable[[bytes], int]) -> int: ...

    return SimpleNamespace(**locals())
