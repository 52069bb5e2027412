"""`sb.vectorize` over 100,000 elements, beside the same loop in C."""

import subprocess
import tempfile
from pathlib import Path

import numpy
from tables import TITLE_WIDTH
from timing import Names, Options, Row, measure

import structbind as sb

COUNT = 100_000
# In a shared library a call to an exported function is never inlined, so both sides make each call.
SOURCE = """
#include <stddef.h>
double mean(double a, double b) { return (a + b) / 2; }
double scale(double a, int b) { return a * b; }
void mean_all(const double *a, const double *b, double *out, size_t n) {
    for (size_t i = 0; i < n; i++) out[i] = mean(a[i], b[i]);
}
void scale_all(const double *a, const int *b, double *out, size_t n) {
    for (size_t i = 0; i < n; i++) out[i] = scale(a[i], b[i]);
}
"""


def _row(title: str, function: str, second: str, expected: str) -> Row:
    code = {
        "ours": f"{function}(a, {second}, out=out)",
        "C": f"{function}_all(a, {second}, out, {COUNT})",
    }
    setup = f"out = numpy.zeros({COUNT}) | "
    return Row(
        title,
        {tool: setup + each for tool, each in code.items()},
        f"(out == {expected}).all()",
        COUNT,
    )


ROWS = [
    _row("a function of two doubles", "mean", "b", "(a + b) / 2"),
    _row("a function of a double and an int", "scale", "k", "a * k"),
]


def _bind(folder: Path) -> Names:
    shared = folder / "libloops.so"
    command = ["cc", "-O2", "-shared", "-fPIC", "-fno-plt", "-xc", "-", "-o", str(shared)]
    subprocess.run(command, input=SOURCE, text=True, check=True)
    library = sb.Library(shared).open()
    Doubles, Out = sb.Ref[sb.float64], sb.Mut[sb.float64]

    def mean(a: sb.float64, b: sb.float64) -> sb.float64: ...
    def scale(a: sb.float64, b: sb.c_int) -> sb.float64: ...
    def mean_all(a: Doubles, b: Doubles, out: Out, n: sb.size_t) -> None: ...
    def scale_all(a: Doubles, b: sb.Ref[sb.c_int], out: Out, n: sb.size_t) -> None: ...

    a = numpy.arange(COUNT, dtype=float)
    return {
        **{f.__name__: sb.vectorize(library.function(f)) for f in (mean, scale)},
        **{f.__name__: library.function(f) for f in (mean_all, scale_all)},
        "a": a,
        "b": a * 3,
        "k": a.astype(numpy.intc),
    }


def main(options: Options) -> None:
    with tempfile.TemporaryDirectory() as folder:
        names = _bind(Path(folder))
    print(f"{'arrays, in ns an element':<{TITLE_WIDTH}}{'ours':>9}{'C':>9}{'ratio':>9}")
    for title, times in measure(options.select(ROWS), {"ours": names, "C": names}, options.rounds):
        ours, peer = times["ours"], times["C"]
        print(f"{title:<{TITLE_WIDTH}}{ours:9.1f}{peer:9.1f}{ours / peer:9.2f}")


if __name__ == "__main__":
    main(Options.from_command_line(__doc__))
