"""Random histories of allocate, view, cast, link, copy, export, close and collect, against a model.

Memory is modelled as cells of two words, a number and a pointer. A block must be allocated for
exactly as long as something can reach it.
"""

import copy
import ctypes
import gc
from dataclasses import dataclass, field, replace

import numpy
import pytest
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

import structbind as sb


class Cell(sb.Struct):
    number: sb.int64
    link: sb.Pointer["Cell"]


Cells = sb.StructBuffer[Cell]
SIZE = sb.sizeof(Cell)
picks = st.integers(0, 11)


@dataclass(eq=False)
class Block:
    address: int
    cells: list = field(repr=False)  # Each is a number and a Window or None.
    closed: bool = False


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
    def __init__(self):
        super().__init__()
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

    @rule(numbers=st.lists(st.integers(-9, 9), min_size=1, max_size=4))
    def allocate(self, numbers):
        self.own(Cells([Cell(number=n) for n in numbers]), [(n, None) for n in numbers])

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

    @rule(which=picks, number=st.integers(-9, 9))
    def link_temporary(self, which, number):
        self.allocate([number])
        self.link(which % (len(self.views) - 1), 0, len(self.views) - 1)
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
            self.add(lambda: Cells.wrap(view[0].link), aimed, replace(aimed))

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

    @rule(which=picks)
    def copy_whole(self, which):
        view, window = pick(self.views, which)
        attempt(lambda: self.own(copy.copy(view), window.cells), window)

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
        for block in self.reachable():
            words = list((ctypes.c_int64 * (2 * len(block.cells))).from_address(block.address))
            assert words == [w for n, link in block.cells for w in (n, link.address if link else 0)]

    @invariant()
    def views_and_exports_show_the_model(self):
        for view, window in self.views:
            if attempt(view.__len__, window):
                assert [cell.number for cell in view] == [number for number, _ in window.cells]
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
def test_random_histories_agree_with_the_model():
    seeded = settings(
        max_examples=120,
        stateful_step_count=50,
        derandomize=True,
        database=None,
        deadline=None,
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(Machine, settings=seeded)
