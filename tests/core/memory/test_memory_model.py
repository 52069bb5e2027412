"""Random histories of allocate, view, link, copy, move, call, close and collect, against a model.

Memory is modelled as cells of two words, a number and a pointer. A block must be allocated for
as long as something can reach it, and no longer than the next full collection.
"""

import copy
import ctypes
import gc
from dataclasses import dataclass, field, replace

import numpy
import pytest
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)
from memory_types import c_memmove, libc

import structbind as sb


class Cell(sb.Struct):
    number: sb.int64
    link: sb.Pointer["Cell"]


Cells = sb.StructBuffer[Cell]
SIZE = sb.sizeof(Cell)
picks = st.integers(0, 11)

# Spare cells that make a block too large to be scanned after every call, or after every store.
PADDINGS = st.sampled_from([0, 0, 80, 300])


class RawCell(sb.Struct):
    number: sb.int64
    link_address: sb.uint64


Raw = sb.Pointer[RawCell]
Order = sb.Function[[sb.VoidPtr, sb.VoidPtr], sb.c_int]


@libc.function
def qsort(base: sb.VoidPtr, count: sb.size_t, size: sb.size_t, compare: Order) -> None: ...


class Slice(sb.Struct):
    cells: sb.Pointer[Cell]
    count: sb.size_t


Visit = sb.Function[[sb.Pointer[Cell]], None]
SOURCE = """
#include <stddef.h>
#include <stdint.h>
typedef struct Cell { int64_t number; struct Cell *link; } Cell;
typedef struct { Cell *cells; size_t count; } Slice;
Cell *as_result(Cell *cells, int follow) { return follow ? cells->link : cells; }
Slice in_struct(Cell *cells, int follow) { return (Slice){as_result(cells, follow), 1}; }
void in_out(Cell *cells, int follow, Cell **out) { *out = as_result(cells, follow); }
void to_callback(Cell *cells, int follow, void (*f)(Cell *)) { f(as_result(cells, follow)); }
void in_field(Cell *cells, int follow, Cell *to) { to->link = as_result(cells, follow); }
void swap(Cell *a, Cell *b, void (*meanwhile)(Cell *)) {
    Cell held = *a;
    *a = *b;
    meanwhile(a);
    *b = held;
}
"""


def bind(path):
    library = sb.Library(path)

    class C:
        @library.function
        def as_result(cells: sb.Ref[Cell], follow: sb.c_int) -> sb.Pointer[Cell]: ...
        @library.function
        def in_struct(cells: sb.Ref[Cell], follow: sb.c_int) -> Slice: ...
        @library.function
        def in_out(
            cells: sb.Ref[Cell], follow: sb.c_int, out: sb.Ref[sb.Pointer[Cell]]
        ) -> None: ...
        @library.function
        def to_callback(cells: sb.Ref[Cell], follow: sb.c_int, visit: Visit) -> None: ...
        @library.function
        def in_field(cells: sb.Ref[Cell], follow: sb.c_int, to: sb.Ref[Cell]) -> None: ...
        @library.function
        def swap(a: sb.Ref[Cell], b: sb.Ref[Cell], meanwhile: Visit) -> None: ...

    return C


def hand_back(c, route, cells, follow):
    """What C makes of `cells` or of its first link. The carrier is read only after it is alone."""
    if route == "result":
        pointer = c.as_result(cells, follow)
        return lambda: pointer
    if route == "struct":
        result = c.in_struct(cells, follow)
        return lambda: result.cells
    if route == "out":
        out = sb.Pointer[sb.Pointer[Cell]]()
        c.in_out(cells, follow, out)
        return lambda: out[0]
    seen = []
    c.to_callback(cells, follow, Visit(seen.append))
    return seen.pop


@dataclass(eq=False)
class Block:
    address: int
    cells: list = field(repr=False)  # Each is a number and a Window or None.
    closed: bool = False
    moved: bool = False  # C or numpy has written pointers here.


@dataclass
class Window:
    block: Block
    start: int
    count: int
    owns: bool = False
    closed: bool = False

    @property
    def usable(self):
        return not (self.closed or self.block.closed)

    @property
    def address(self):
        return self.block.address + self.start * SIZE

    @property
    def cells(self):
        return self.block.cells[self.start : self.start + self.count]

    def part(self, start, count):
        return Window(self.block, self.start + start, count)

    def write(self, cells):
        self.block.cells[self.start : self.start + len(cells)] = cells


def pick(choices, number):
    return choices[number % len(choices)]


def attempt(action, *windows):
    """Run an action, which must raise ClosedError exactly if one of the windows is closed."""
    expected = all(window.usable for window in windows)
    try:
        action()
    except sb.ClosedError:
        assert not expected
    else:
        assert expected
    return expected


class Machine(RuleBasedStateMachine):
    def __init__(self, c):
        super().__init__()
        self.c = c
        gc.collect()
        gc.freeze()
        self.start = sb.memory.total_count()
        self.views = []
        self.exports = []

    def add(self, make, source, window):
        attempt(lambda: self.views.append((make(), window)), source)

    def own(self, view, cells):
        self.views.append((view, Window(Block(view.address, cells), 0, len(cells), owns=True)))

    @initialize()
    def begin(self):
        self.allocate([1, 2])
        self.allocate([3, 4, 5])
        self.allocate([8, 7, 6], padding=300)
        for which in range(3):
            for index in range(2):
                self.link_temporary(which, index, 9)

    @rule(numbers=st.lists(st.integers(-9, 9), min_size=1, max_size=4), padding=PADDINGS)
    def allocate(self, numbers, padding=0):
        cells = Cells(len(numbers) + padding).copy_from([Cell(number=n) for n in numbers])
        self.own(cells, [(n, None) for n in numbers + [0] * padding])

    @rule(which=picks, start=picks, count=picks)
    def view(self, which, start, count):
        view, window = pick(self.views, which)
        start %= window.count
        count = 1 + count % (window.count - start)
        self.add(lambda: view[start : start + count], window, window.part(start, count))

    @rule(which=picks, via=st.sampled_from([sb.uint8, sb.float64, Cell]))
    def cast(self, which, via):
        view, window = pick(self.views, which)
        self.add(
            lambda: Cells.wrap(sb.Pointer[via].wrap(view)), window, window.part(0, window.count)
        )

    @rule(which=picks, number=st.integers(-(2**63), 2**63 - 1))
    def write(self, which, number):
        view, window = pick(self.views, which)
        if attempt(lambda: view.set(number=number), window):
            window.write([(number, window.cells[0][1])])

    @rule(which=picks, index=picks, to=picks)
    def link(self, which, index, to):
        (view, window), (target, aimed) = pick(self.views, which), pick(self.views, to)
        cell = window.part(index % window.count, 1)
        if attempt(lambda: setattr(view[index % window.count], "link", target), window, aimed):
            cell.write([(cell.cells[0][0], aimed.part(0, aimed.count))])

    @rule(which=picks, index=picks, number=st.integers(-9, 9))
    def link_temporary(self, which, index, number):
        self.allocate([number])
        self.link(which % (len(self.views) - 1), index, len(self.views) - 1)
        self.views.pop()

    @rule(which=picks)
    def unlink(self, which):
        view, window = pick(self.views, which)
        if attempt(lambda: view.set(link=None), window):
            window.write([(window.cells[0][0], None)])

    @rule(which=picks)
    def follow(self, which):
        view, window = pick(self.views, which)
        if window.usable and (aimed := window.cells[0][1]):
            # A moved pointer gets the longest window that was stored with its address.
            self.add(lambda: Cells.wrap(view[0].link).sized(aimed.count), aimed, replace(aimed))
            if aimed.usable and not window.block.moved:
                assert len(view[0].link) == aimed.count

    @rule(which=picks, to=picks, source=picks, count=picks, by=st.sampled_from(["C", "numpy"]))
    def move_within(self, which, to, source, count, by):
        view, window = pick(self.views, which)
        if not window.usable:
            return
        to, source = to % window.count, source % window.count
        count = 1 + count % (window.count - max(to, source))
        if by == "C":
            c_memmove(view[to:], view[source:], count * SIZE)
        else:
            rows = numpy.asarray(view)
            rows[to : to + count] = rows[source : source + count].copy()
        window.part(to, count).write(window.part(source, count).cells)
        window.block.moved = True

    @rule(which=picks, by=st.sampled_from(["C", "numpy"]))
    def shift_to_insert(self, which, by):
        if pick(self.views, which)[1].count > 1:
            self.move_within(which, 1, 0, 1, by)
            self.unlink(which)
            self.collect()

    @rule(which=picks, other=picks)
    def swap_while_collecting(self, which, other):
        view, window = pick(self.views, which)
        if window.usable:
            cells, other = window.cells, other % window.count
            self.c.swap(view, view[other:], Visit(lambda _: gc.collect()))
            cells[0], cells[other] = cells[other], cells[0]
            window.write(cells)
            window.block.moved = True
            self.collect()

    @rule(which=picks, by=st.sampled_from(["C", "numpy"]))
    def sort(self, which, by):
        view, window = pick(self.views, which)
        if not window.usable:
            return
        view, window = view[:6], window.part(0, min(window.count, 6))
        if by == "C":
            # By address too, since qsort need not keep equal elements in order.
            def compare(left, right):
                left, right = (
                    (c[0].number, c[0].link_address) for c in map(Raw.wrap, (left, right))
                )
                return (left > right) - (left < right)

            qsort(view, window.count, SIZE, Order(compare))
        else:
            numpy.asarray(view).sort(order=["number", "link"])
        window.write(sorted(window.cells, key=lambda c: (c[0], c[1].address if c[1] else 0)))
        window.block.moved = True

    @rule(which=picks, source=picks)
    def copy_by_c(self, which, source):
        (view, window), (origin, read) = pick(self.views, which), pick(self.views, source)
        if attempt(
            lambda: c_memmove(view, origin, min(window.count, read.count) * SIZE), window, read
        ):
            window.write(read.cells[: window.count])
            window.block.moved = True

    @rule(
        which=picks,
        follow=st.booleans(),
        route=st.sampled_from(["result", "struct", "out", "callback"]),
    )
    def take_back_from_c(self, which, follow, route):
        view, window = pick(self.views, which)
        aimed = window.cells[0][1] if follow else window
        if not (window.usable and aimed and aimed.usable):
            return
        take = hand_back(self.c, route, view, follow)
        del view, self.views[which % len(self.views)]
        gc.collect()
        self.views.append((Cells.wrap(take()).sized(1), aimed.part(0, 1)))

    @rule(which=picks, to=picks, follow=st.booleans())
    def link_by_c(self, which, to, follow):
        (view, window), (source, read) = pick(self.views, which), pick(self.views, to)
        if attempt(lambda: self.c.in_field(source, follow, view), window, read):
            aimed = read.cells[0][1] if follow else read
            window.write([(window.cells[0][0], aimed and aimed.part(0, 1))])
            window.block.moved = True

    @rule(which=picks, source=picks, how=st.sampled_from(["copy_from", "memmove", "elements"]))
    def copy_between(self, which, source, how):
        (view, window), (origin, read) = pick(self.views, which), pick(self.views, source)
        count = min(window.count, read.count)
        ways = {
            "copy_from": lambda: view.copy_from(origin[:count]),
            "memmove": lambda: sb.memory.memmove(view, origin, count * SIZE),
            "elements": lambda: view.__setitem__(slice(count), list(origin)[:count]),
        }
        if attempt(ways[how], window, read):
            window.write(read.cells[:count])
            window.block.moved |= read.block.moved

    @rule(which=picks)
    def copy_whole(self, which):
        view, window = pick(self.views, which)
        if attempt(lambda: self.own(copy.copy(view), window.cells), window):
            self.views[-1][1].block.moved = window.block.moved

    @rule(which=picks)
    def zero(self, which):
        view, window = pick(self.views, which)
        if attempt(view.zero, window):
            window.write([(0, None)] * window.count)

    @rule(which=picks, how=st.sampled_from([memoryview, numpy.asarray]))
    def export(self, which, how):
        view, window = pick(self.views, which)
        # An export holds the pointer that it came from, so the two share one model.
        attempt(lambda: self.exports.append((how(view), window)), window)

    @precondition(lambda self: self.exports)
    @rule(which=picks)
    def drop_export(self, which):
        del self.exports[which % len(self.exports)]

    @precondition(lambda self: len(self.views) > 1)
    @rule(which=picks)
    def drop_view(self, which):
        del self.views[which % len(self.views)]

    @rule(which=picks)
    def close(self, which):
        view, window = pick(self.views, which)
        view.close()
        window.closed = True
        window.block.closed |= window.owns

    @rule()
    def collect(self):
        # A view of a closed block that is in a cycle keeps that cycle from being garbage.
        for view, window in self.views:
            if window.block.closed:
                view.close()
        gc.collect()
        assert sb.memory.total_count() - self.start == len(self.reachable())

    def reachable(self):
        found = set()
        waiting = [window for _, window in self.views if window.usable]
        waiting += [window for _, window in self.exports]
        while waiting:
            if (block := waiting.pop().block) not in found:
                found.add(block)
                waiting += [link for _, link in block.cells if link]
        return found

    @invariant()
    def c_finds_valid_memory_wherever_it_can_reach(self):
        assert sb.memory.total_count() - self.start >= len(self.reachable())
        for block in self.reachable():
            words = list((ctypes.c_int64 * (2 * len(block.cells))).from_address(block.address))
            assert words == [w for n, link in block.cells for w in (n, link.address if link else 0)]

    @invariant()
    def views_and_exports_show_the_model(self):
        for view, window in self.views:
            if attempt(view.__len__, window):
                assert [cell.number for cell in view[:12]] == [n for n, _ in window.cells[:12]]
        for export, window in self.exports:
            assert bytes(export) == ctypes.string_at(window.address, window.count * SIZE)

    def teardown(self):
        for held in (self.views, self.exports):
            while held:
                self.collect()
                held.pop()
        gc.collect()
        assert sb.memory.total_count() == self.start


# The forked child freezes the collector, which hides referrers from hypothesis.
@pytest.mark.filterwarnings("ignore:It looks like `register_random`")
@pytest.mark.forked
def test_random_histories_agree_with_the_model(build_c):
    c = bind(build_c(SOURCE))
    seeded = settings(
        max_examples=100,
        stateful_step_count=50,
        derandomize=True,
        database=None,
        phases=[Phase.generate],  # Shrinking a history takes many minutes.
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(lambda: Machine(c), settings=seeded)
