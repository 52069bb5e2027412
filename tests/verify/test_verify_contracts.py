"""The compiler check sees through contracts, prototypes and the classes that forms are put in."""

from typing import Annotated, Any

import pytest

import structbind as sb

HEADER = """
#include <stddef.h>
typedef struct box box;
typedef struct { char *text; } note;
typedef int (*Make)(box **out, int size);
typedef struct { Make make; void (*drop)(box *); } table;
int box_open(box **out, int size);
int box_read(box *b, void *out, size_t n);
const box *box_parent(box *b);
int box_give(box *b, box *part, void (*done)(void *), void *user);
int box_descriptor(box *b, int *other);
void note_write(note *out);
"""

library = sb.Library("unopened")


class box(sb.Opaque): ...


class note(sb.Struct):
    text: sb.CString


def declare(size_type, status_type, handle_type):
    status = Annotated[status_type, sb.Fails("< 0")]
    handle = Annotated[sb.Id[handle_type], sb.Owned(print)]

    class Make(sb.Function):
        def __call__(
            self, out: sb.Mut[Annotated[sb.Pointer[box], sb.Owned("drop")]], size: size_type = 5
        ) -> Annotated[sb.c_int, sb.Fails("< 0")]: ...

    class table(sb.Struct):
        make: Make
        drop: sb.Function[[sb.Mut[box]], None]

    class Box(box): ...

    def box_open(
        out: sb.Mut[Annotated[sb.Pointer[Box], sb.Owned(print)]], size: sb.c_int
    ) -> status: ...
    def box_read(
        b: Annotated[sb.Mut[box], sb.NotNull()],
        out: Annotated[sb.Mut[Any], sb.Length("n", used="return")],
        n: sb.size_t,
    ) -> sb.c_int: ...
    def box_parent(b: sb.Mut[box]) -> Annotated[sb.Pointer[box], sb.Const(), sb.Borrowed("b")]: ...
    def box_give(
        b: sb.Mut[box],
        part: Annotated[sb.Mut[box], sb.Consumed(by="b")],
        done: sb.Function[[sb.VoidPtr], None],
        user: Annotated[sb.Mut[Any], sb.Kept(until="done")],
    ) -> sb.c_int: ...
    def box_descriptor(b: sb.Mut[box], other: sb.Mut[handle]) -> handle: ...
    def note_write(out: Annotated[sb.Mut[note], sb.Owned(print)]) -> None: ...

    functions = box_open, box_read, box_parent, box_give, box_descriptor, note_write
    types = {"box": box, "note": note, "Make": Make, "table": table}
    return types, {each.__name__: library.function(each) for each in functions}


@pytest.mark.parametrize(
    ("changed", "wrong"),
    [
        ({}, set()),
        ({"size_type": sb.float64}, {"Make", "table"}),
        ({"status_type": sb.int64}, {"box_open"}),
        ({"handle_type": sb.int16}, {"box_descriptor"}),
    ],
)
def test_only_a_wrong_c_type_is_reported(check, changed, wrong):
    right = dict.fromkeys(("size_type", "status_type", "handle_type"), sb.c_int)
    types, values = declare(**right | changed)
    checks = check(HEADER, types, values=values)
    assert set(values) | {"Make", "table"} <= set(checks)
    passed = {name for name, each in checks.items() if each.status == "passed"}
    assert set(checks) - passed - {"box"} == wrong
