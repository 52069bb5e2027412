"""What one running call was given is known to every other, in whatever order the calls end."""

import itertools
import threading

import pytest

import structbind as sb

pytestmark = pytest.mark.forked

SOURCE = """
#include <stdarg.h>
#include <stdint.h>
void while_holding(void *memory, void (*action)(void)) { (void)memory; action(); }
void while_holding_many(void (*action)(void), ...) { action(); }
char *as_pointer(uintptr_t address) { return (char *)address; }
"""

Action = sb.Function[[], None]
SIZE = 8


@pytest.fixture
def is_lent(library):
    """Whether C's pointer to this memory comes back as a view of it, which has its bounds."""

    @library.function
    def as_pointer(address: sb.uintptr_t) -> sb.Pointer[sb.uint8]: ...

    def ask(memory):
        try:
            as_pointer(memory.address).sized(SIZE + 1)
        except ValueError:
            return True
        return False

    return ask


@pytest.mark.parametrize("order", list(itertools.permutations(range(3))), ids=str)
def test_calls_on_several_threads_may_end_in_any_order(library, is_lent, order):
    @library.function
    def while_holding(memory: sb.VoidPtr, action: Action) -> None: ...

    def start(memory):
        inside, may_end = threading.Event(), threading.Event()
        action = Action(lambda: inside.set() or may_end.wait())
        thread = threading.Thread(target=while_holding, args=(memory, action), daemon=True)
        thread.start()
        inside.wait()
        return may_end, thread

    memories = [sb.Pointer[sb.uint8](SIZE) for _ in range(3)]
    for _ in range(2):
        running = dict(enumerate(map(start, memories)))
        for index in order:
            may_end, thread = running.pop(index)
            may_end.set()
            thread.join()
            assert list(map(is_lent, memories)) == [each in running for each in range(3)]


def test_nested_calls_may_each_lend_more_than_any_before(library, is_lent):
    @library.function
    def while_holding_many(action: Action, *memories: sb.VarArgs) -> None: ...

    memories = [sb.Pointer[sb.uint8](SIZE) for _ in range(60)]
    seen = []

    def lend(counts, start=0):
        seen.append(sum(map(is_lent, memories)))
        if counts:
            end = start + counts[0]
            while_holding_many(Action(lambda: lend(counts[1:], end)), *memories[start:end])

    lend([1, 2, 3])
    lend([20, 1, 30])
    lend([1, 40, 2])
    lend([])
    assert seen == [0, 1, 3, 6, 0, 20, 21, 51, 0, 1, 41, 43, 0]
