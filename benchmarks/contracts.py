"""What a contract adds to a call: the same C function, declared with it and without."""

from typing import Annotated

import building
from peers import Clock
from tables import TITLE_WIDTH
from timing import Names, Options, Row, measure

import structbind as sb


def _both(title: str, code: str, check: str) -> Row:
    return Row(title, {"with": code, "without": code}, check)


ROWS = [
    _both("Length, on bytes", "d = bytes(range(16)) | r = last_byte(d, 16)", "r == 15"),
    _both("Length, on a pointer", "p = Doubles(range(16)) | r = last_value(p, 16)", "r == 15"),
    _both("Length, on a numpy array", "a = numpy.arange(16.0) | r = last_value(a, 16)", "r == 15"),
    _both("Owned, on a pointer", "r = current_clock()", "r[0].engineClockFrequency == 1500"),
    Row(
        "Owned, against freeing by hand",
        {"with": "r = current_clock()", "without": "r = current_clock(); release(r)"},
        "not r.is_null",
    ),
    _both("Owned, on text", "r = version()", "r == 'library 1.2.3'"),
]


def _bind(contracts: bool) -> Names:
    library = sb.Library(building.library())

    # It does nothing and keeps the GIL, so all that `Owned` adds to a call is structbind's.
    @library.function(release_gil=False)
    def release(memory: sb.VoidPtr) -> None: ...

    data, values, clock, text = sb.Ref[sb.c_char], sb.Ref[sb.float64], sb.Pointer[Clock], sb.CString
    if contracts:
        data, values = Annotated[data, sb.Length("n")], Annotated[values, sb.Length("n")]
        clock, text = Annotated[clock, sb.Owned(release)], Annotated[text, sb.Owned(release)]

    def last_byte(start: data, n: sb.size_t) -> sb.c_int: ...
    def last_value(start: values, n: sb.size_t) -> sb.float64: ...
    def current_clock() -> clock: ...
    def version() -> text: ...

    functions = (last_byte, last_value, current_clock, version)
    return {f.__name__: library.function(f) for f in functions} | {
        "Doubles": sb.Pointer[sb.float64],
        "release": release,
    }


def main(options: Options) -> None:
    tools = {"without": _bind(contracts=False), "with": _bind(contracts=True)}
    print(f"{'contracts, in ns':<{TITLE_WIDTH}}{'without':>9}{'with':>9}{'added':>9}")
    for title, times in measure(options.select(ROWS), tools, options.rounds):
        plain, checked = times["without"], times["with"]
        print(f"{title:<{TITLE_WIDTH}}{plain:9.1f}{checked:9.1f}{checked - plain:9.1f}")
    print(flush=True)


if __name__ == "__main__":
    main(Options.from_command_line(__doc__))
