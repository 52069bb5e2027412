"""Fields, arrays and allocation in structbind, ctypes and cffi."""

from __future__ import annotations

from peers import bind_all
from tables import FFI, Rival, Table, run_table
from timing import Options, Row

MANY = 100_000
MILLION = 1_000_000


def _on(setups: dict[str, str], statement: str, **exceptions: str) -> dict[str, str]:
    """One statement after each tool's setup, but for the tools that need another."""
    return {tool: f"{setup} | {exceptions.get(tool, statement)}" for tool, setup in setups.items()}


def _new(struct: str, then: str = "pass") -> dict[str, str]:
    made = {"ours": f"{struct}()", "ctypes": f"{struct}()", "cffi": f"new({struct})"}
    return {tool: f"s = {value}; {then}" for tool, value in made.items()}


CLOCK = _new("Clock", "s.engineClockFrequency = 1500")
BOX = _new("Box", "s.high.y = 0.5")
NODE = _new("Node", "s.counts[3] = 1500; t = 'a short name'; d = t.encode()")
NAMED = {
    "ours": f"{NODE['ours']}; s.name = s.label = t",
    "ctypes": f"{NODE['ctypes']}; s.name = s.label = d",
    "cffi": f"{NODE['cffi']}; s.name = kept = new(Chars, d); s.label = d",
}
LINKED = {
    "ours": "s, a, b = Node(), Node(), Node(); s.next = a",
    "ctypes": "s, a, b = Node(), pointer(Node()), pointer(Node()); s.next = a",
    "cffi": "s, a, b = new(Node), new(Node), new(Node); s.next = a",
}
CLOCKS = {
    "ours": f"b = Clocks({MANY})",
    "ctypes": f"b = (Clock * {MANY})()",
    "cffi": f"b = new(Clocks, {MANY})",
}
INTS = {
    "ours": "v = list(range(1000, 1100)); a = Ints(v)",
    "ctypes": "v = list(range(1000, 1100)); Ints = c_int * 100; a = Ints(*v)",
    "cffi": "v = list(range(1000, 1100)); a = new(Ints, v)",
}
DTYPE = "d = numpy.dtype('u4, u4, u8, f4, f4, u4, u4'); frombuffer = numpy.frombuffer"
KEYWORDS = "sType=1000133006, engineClockRatioToPeak=0.5, engineClockFrequency=1500"
CFFI_KEYWORDS = "{'sType': 1000133006, 'engineClockRatioToPeak': 0.5, 'engineClockFrequency': 1500}"
NESTED = "s = Box(low=Point(x=1.0, y=2.0), high=Point(x=3.0, y=4.0))"

ROWS = [
    Row("read an integer field", _on(CLOCK, "r = s.engineClockFrequency"), "r == 1500"),
    Row("read a float field", _on(CLOCK, "r = s.engineClockRatioToPeak"), "r == 0"),
    Row(
        "write an integer field",
        _on(CLOCK, "s.engineClockFrequency = 1600"),
        "s.engineClockFrequency == 1600",
    ),
    Row(
        "write a float field",
        _on(CLOCK, "s.engineClockRatioToPeak = 0.5"),
        "s.engineClockRatioToPeak == 0.5",
    ),
    Row("read a nested field", _on(BOX, "r = s.high.y"), "r == 0.5"),
    Row("write a nested field", _on(BOX, "s.high.y = 1.5"), "s.high.y == 1.5"),
    Row("read a pointer field", _on(LINKED, "r = s.next"), "r"),
    # Two targets in turn, so that each store replaces a pointer with another.
    Row("write a pointer field", _on(LINKED, "s.next = b; s.next = a"), "s.next", 2),
    Row(
        "read a string field",
        _on(NAMED, "r = s.name", ctypes="r = s.name.decode()", cffi="r = string(s.name).decode()"),
        "r == t",
    ),
    Row(
        "write a string field, from str",
        _on(
            NODE,
            "s.name = t",
            ctypes="s.name = t.encode()",
            cffi="s.name = kept = new(Chars, t.encode())",
        ),
        "s.name",
    ),
    Row(
        "write a string field, from bytes",
        _on(NODE, "s.name = d", cffi="s.name = kept = new(Chars, d)"),
        "s.name",
    ),
    Row(
        "read text in a char array",
        _on(
            NAMED, "r = s.label", ctypes="r = s.label.decode()", cffi="r = string(s.label).decode()"
        ),
        "r == t",
    ),
    Row(
        "write text to a char array",
        _on(NODE, "s.label = t.encode()", ours="s.label = t"),
        "s.label[0] in ('a', b'a', ord('a'))",
    ),
    Row("read an element of an array field", _on(NODE, "r = s.counts[3]"), "r == 1500"),
    Row("write an element of an array field", _on(NODE, "s.counts[3] = 7"), "s.counts[3] == 7"),
    Row("read an array's element", _on(INTS, "r = a[50]"), "r == 1050"),
    Row("write an array's element", _on(INTS, "a[50] = 1500"), "a[50] == 1500"),
    Row("buffer[i].field", _on(CLOCKS, "r = b[500].engineClockFrequency"), "r == 0"),
    Row(
        "iterate, and read a field",
        _on(CLOCKS, "for s in b: r = s.engineClockFrequency"),
        "r == 0",
        MANY,
    ),
    Row(
        "construct with keywords",
        _on(CLOCK, f"s = Clock({KEYWORDS})", cffi=f"s = new(Clock, {CFFI_KEYWORDS})"),
        "s.engineClockRatioToPeak == 0.5",
    ),
    Row(
        "construct nested structs",
        _on(
            BOX,
            NESTED,
            ctypes="s = Box(Point(1.0, 2.0), Point(3.0, 4.0))",
            cffi="s = new(Box, ((1.0, 2.0), (3.0, 4.0)))",
        ),
        "s.high.y == 4",
    ),
    Row(
        "one int for an out-parameter",
        {"ours": "r = Ints()", "ctypes": "r = c_int()", "cffi": "r = new(IntPointer)"},
        "r is not None",
    ),
    Row(
        "a list of 100 to an array",
        _on(INTS, "r = Ints(v)", ctypes="r = Ints(); r[:] = v", cffi="r = new(Ints, v)"),
        "r[99] == 1099",
    ),
    Row(
        "wrap a bytearray",
        {
            "ours": "m = bytearray(320); wrap = Clocks.wrap | b = wrap(m)",
            "ctypes": "m = bytearray(320); wrap = (Clock * 10).from_buffer | b = wrap(m)",
            "cffi": "m = bytearray(320) | b = from_buffer(Clocks, m)",
        },
        "len(b) == 10",
    ),
    Row(
        "numpy.frombuffer(buffer, dtype)",
        _on(
            {tool: f"{setup}; {DTYPE}" for tool, setup in CLOCKS.items()},
            "r = frombuffer(b, d)",
            cffi="r = frombuffer(buffer(b), d)",
        ),
        f"len(r) == {MANY}",
    ),
    Row(
        "the size of a type",
        {"ours": "r = Sizeof.VkGpaDeviceGetClockInfoAMD", "ctypes": "r = sizeof(Clock)"},
        "r == 32",
    ),
]

# The peer is a numpy structured array over memory of the same kind.
COLUMN = f"b = Clocks({MILLION}); b.fill(1); a = numpy.asarray(b)"
COLUMN_ROW = Row(
    "sum a column, for each element",
    {
        "ours": f"{COLUMN} | r = numpy.asarray(b.column('engineClockFrequency')).sum()",
        "numpy": f"{COLUMN} | r = a['engineClockFrequency'].sum()",
    },
    f"r == 0x01010101 * {MILLION}",
    MILLION,
)


def main(options: Options) -> Table:
    tools = bind_all()
    table = run_table("data", ROWS, [FFI], tools, options)
    numpy = Rival("x numpy", "numpy", ("numpy",))
    run_table("columns", [COLUMN_ROW], [numpy], tools | {"numpy": tools["ours"]}, options)
    return table


if __name__ == "__main__":
    main(Options.from_command_line(__doc__))
