"""Calls and callbacks in structbind, ctypes, cffi and nanobind. Every side releases the GIL."""

from __future__ import annotations

from peers import bind_all
from tables import FFI, NANOBIND, Table, run_table
from timing import Options, Row

TOOLS = ("ours", "ctypes", "cffi", "nanobind")


def _code(usual: str, **exceptions: str) -> dict[str, str]:
    """The same code for every tool but the exceptions. An empty text leaves a tool out."""
    return dict.fromkeys(TOOLS, usual) | exceptions


def _with_clock(function: str) -> dict[str, str]:
    fill, call = "p.engineClockFrequency = 1500", f"r = {function}(p)"
    return _code(
        f"p = Clock(); {fill} | {call}",
        ctypes=f"p = Clock(); {fill}; p = byref(p) | {call}",
        cffi=f"p = new(Clock); {fill} | r = engine_clock(p)",
    )


ARRAY = "a = numpy.arange(16.0)"
TEXT = "t = 'a short name'"
TRANSPOSE = "m.cells[1] = 7 | r = transpose(m)"

ROWS = [
    Row("two integers", _code("r = add(20, 22)"), "r == 42"),
    Row("three doubles", _code("r = mix(1.0, 3.0, 0.25)"), "r == 1.5"),
    Row("ten arguments", _code("r = ten(1, 2, 3, 4, 5, 6, 7, 8, 0.5, 0.25)"), "r == 36.75"),
    # ctypes and cffi have neither keywords nor defaults, so they pass all by position.
    Row(
        "keywords",
        _code("r = add(20, 22)", ours="r = add(a=20, b=22)", nanobind="r = named_add(a=20, b=22)"),
        "r == 42",
    ),
    Row(
        "defaults",
        _code("r = clamp(300, 0, 255)", ours="r = clamp(300)", nanobind="r = clamp(300)"),
        "r == 255",
    ),
    Row("a struct pointer", _with_clock("engine_clock"), "r == 1500"),
    Row(
        "a returned pointer, one field read",
        _code(
            "r = current_clock()[0].engineClockFrequency",
            cffi="r = current_clock().engineClockFrequency",
            nanobind="r = current_clock().engineClockFrequency",
        ),
        "r == 1500",
    ),
    Row("bytes and a length", _code("d = bytes(range(16)) | r = last_byte(d, 16)"), "r == 15"),
    Row(
        "a numpy array",
        _code(
            f"{ARRAY} | r = last_value(a, 16)",
            ctypes=f"{ARRAY}; wrap = (c_double * 16).from_buffer | r = last_value(wrap(a), 16)",
            cffi=f"{ARRAY} | r = last_value(from_buffer(Doubles, a), 16)",
        ),
        "r == 15",
    ),
    Row(
        "str in",
        _code(
            f"{TEXT} | r = first_letter(t)",
            ctypes=f"{TEXT} | r = first_letter(t.encode())",
            cffi=f"{TEXT} | r = first_letter(t.encode())",
        ),
        "r == ord('a')",
    ),
    Row(
        "str out",
        _code(
            "r = version()", ctypes="r = version().decode()", cffi="r = string(version()).decode()"
        ),
        "r == 'library 1.2.3'",
    ),
    Row(
        "a 4-byte colour by value",
        _code(
            "c = Colour(r=1, g=2, b=3, a=4) | r = brightness(c)",
            cffi="c = new(Colour, [1, 2, 3, 4])[0] | r = brightness(c)",
        ),
        "r == 6",
    ),
    Row(
        "two 16-byte structs in, one out",
        _code(
            "a = Point(x=1, y=2); b = Point(x=3, y=4) | r = add_points(a, b)",
            cffi="a = new(Point, [1, 2])[0]; b = new(Point, [3, 4])[0] | r = add_points(a, b)",
        ),
        "(r.x, r.y) == (4, 6)",
    ),
    Row(
        "a 64-byte matrix in and out",
        _code(f"m = Matrix(); {TRANSPOSE}", cffi=f"m = new(Matrix)[0]; {TRANSPOSE}"),
        "r.cells[4] == 7",
    ),
    # nanobind cannot bind a variadic function.
    Row(
        "variadic",
        {
            "ours": "r = add_rest(1, 2, 0.5)",
            "ctypes": "r = add_rest(1, 2, c_double(0.5))",
            "cffi": "r = add_rest(1, cast(c_int, 2), cast(c_double, 0.5))",
        },
        "r == 3.5",
    ),
    Row("a callback with two integers", _code("r = repeat(step, 1000)"), "r == 1000", 1000),
    Row("a callback with a struct by value", _code("r = visit(visitor, 1000)"), "r == 1000", 1000),
]

# cffi cannot keep the GIL, so it runs as it always does.
ROWS_WITH_THE_GIL = [
    Row("two integers", _code("r = held_add(20, 22)", cffi="r = add(20, 22)"), "r == 42"),
    Row("a struct pointer", _with_clock("held_engine_clock"), "r == 1500"),
]


def main(options: Options) -> Table:
    rivals = [FFI, NANOBIND]
    table = run_table("calls", ROWS, rivals, bind_all(), options)
    run_table("calls that keep the GIL", ROWS_WITH_THE_GIL, rivals, bind_all(), options)
    return table


if __name__ == "__main__":
    main(Options.from_command_line(__doc__))
