"""Memory rules 2 and 3: views keep their block, closing ends access, and release happens once."""

import copy
import gc
import pickle
import sys
import weakref

import numpy
import pytest
from memory_types import (
    Bytes,
    Ints,
    Node,
    Point,
    Points,
    Sample,
    c_free,
    c_malloc,
    churn,
    counter,
    points,
)

import structbind as sb

pytestmark = pytest.mark.forked

POINTER_USES = {
    "read": lambda p: p[0],
    "write": lambda p: p.__setitem__(0, Point()),
    "slice": lambda p: p[:1],
    "write slice": lambda p: p.__setitem__(slice(0), []),
    "len": len,
    "iter": iter,
    "bytes": bytes,
    "numpy": numpy.asarray,
    "address": lambda p: p.address,
    "position": lambda p: p.position,
    "move": lambda p: setattr(p, "position", 0),
    "cast": Bytes.wrap,
    "get_pointer": lambda p: p.get_pointer(),
    "sized": lambda p: p.sized(0),
    "fill": lambda p: p.zero(),
    "copy to": lambda p: p.copy_from(Point()),
    "copy from": lambda p: Points(9).copy_from(p),
    "as_buffer": lambda p: p.as_buffer(),
    "detach": lambda p: p.detach(),
    "retain": lambda p: p.retain_reference(),
    "copy": copy.copy,
    "pickle": pickle.dumps,
    "store": lambda p: Node(user=p),
    "call": c_free,
    "ctypes": lambda p: p._as_parameter_,
    "memcmp": lambda p: sb.memory.memcmp(p, p, 0),
    "realloc": lambda p: sb.memory.realloc(p, 8),
    "column": lambda p: p.column("x"),
    "set": lambda p: p.set(x=1),
    "put": lambda p: p.put(Point()),
    "get at": lambda p: p.get(0),
    **{
        name: getattr(Points, name)
        for name in ("get", "mark", "reset", "flip", "rewind", "clear", "compact", "duplicate")
    },
}


def raises_closed(use, subject):
    try:
        use(subject)
    except sb.ClosedError:
        return True
    return False


def test_every_use_of_a_closed_buffer_or_of_its_view_raises():
    owner = points(3)
    view = owner[1:]
    owner.close()
    for subject in (owner, view):
        assert [name for name, use in POINTER_USES.items() if not raises_closed(use, subject)] == []
        assert subject.is_null and not subject
        assert repr(subject) == "<closed StructBuffer[Point]>"


def test_closing_the_owner_reaches_every_kind_of_view():
    owner = sb.StructBuffer[Sample](3)
    element, iterator = owner[1], iter(owner)
    inner, array, cast, column = element.inner, element.xyz, Ints.wrap(owner), owner.column("kind")
    next(iterator)
    owner.close()
    uses = [
        lambda: element.kind,
        lambda: element.name,
        lambda: setattr(element, "kind", 1),
        lambda: setattr(element, "xyz", [1, 2, 3]),
        lambda: inner.x,
        lambda: inner == Point(),
        lambda: Sample(inner=inner),
        lambda: array[0],
        lambda: cast.__setitem__(0, 1),
        lambda: column[0],
        lambda: next(iterator),
        lambda: sb.asdict(element),
        lambda: sb.addressof(element),
        lambda: sb.pointer(element),
        lambda: memoryview(element),
    ]
    for use in uses:
        with pytest.raises(sb.ClosedError):
            use()


def test_closing_twice_is_harmless_and_frees_at_once():
    live = counter()
    with Sample() as sample:
        inner = sample.inner
        assert live() == 1
    assert live() == 0
    sb.close(sample)
    sb.close(inner)
    assert (live(), repr(inner)) == (0, "<closed Point>")


def test_closing_a_view_ends_only_that_view():
    owner = points(3)
    views = [owner[0], owner[1:], Bytes.wrap(owner), owner.column("x"), owner.duplicate()]
    sibling = views[1][0]
    for view in views:
        sb.close(view)
        with pytest.raises(sb.ClosedError):
            bytes(view)
    assert (owner[2].y, sibling.y) == (20, 10)


def test_with_runs_the_close_of_a_subclass():
    closed = []

    class Logged(Ints):
        def close(self):
            closed.append(self[0])
            super().close()

    with Logged([5]) as values:
        pass
    assert closed == [5] and values.is_null


def test_a_view_outlives_the_expression_that_made_its_owner():
    live = counter()
    inner = Sample(inner=Point(x=3)).inner
    element = points(5)[3]
    array = Sample(xyz=[1, 2, 3]).xyz
    iterator = iter(Ints([4, 5]))
    field = sb.pointer(Point(y=6), "y")
    churn()
    assert (inner.x, element.y, array, list(iterator), field[0]) == (3, 30, [1, 2, 3], [4, 5], 6)
    del inner, element, array, field
    assert live() == 0


EXPORTS = {
    "asarray": numpy.asarray,
    "frombuffer": lambda p: numpy.frombuffer(p, "i4"),
    "memoryview": memoryview,
    "as_buffer": lambda p: p.as_buffer(),
    "ndarray of a memoryview": lambda p: numpy.ndarray(3, "i4", memoryview(p)),
    "ndarray of a slice": lambda p: numpy.ndarray(3, "i4", p[:]),
    "slice of an array": lambda p: numpy.asarray(p)[:],
    "PickleBuffer": pickle.PickleBuffer,
}


@pytest.mark.parametrize("export", EXPORTS.values(), ids=EXPORTS)
def test_an_export_outlives_close_and_then_lets_the_memory_go(export):
    live = counter()
    owner = Ints([1, 2, 3])
    exported = export(owner)
    owner.close()
    churn()
    assert (memoryview(exported).tolist(), live()) == ([1, 2, 3], 1)
    del exported
    assert live() == 0


def test_an_ndarray_that_holds_only_the_pointer_outlives_close():
    live = counter()
    with Ints([1, 2, 3]) as owner:
        array = numpy.ndarray(3, "i4", buffer=owner)
    churn()
    assert (array.tolist(), live()) == ([1, 2, 3], 1)
    del array, owner
    assert live() == 0


def test_a_pointer_that_holds_its_own_export_is_collected():
    class Cached(Ints): ...

    live = counter()
    values = Cached(3)
    values._memory = memoryview(values)
    del values
    gc.collect()
    assert live() == 0


def test_a_deallocator_runs_once_after_the_last_holder():
    address, freed = c_malloc(16).address, []
    owner = Ints.from_address(address, 4, deallocator=freed.append)
    assert owner.deallocator == freed.append and owner[1:].deallocator is None
    array, node = numpy.asarray(owner), Node(user=owner)
    owner.close()
    del array
    assert freed == []
    node.user = None
    assert freed == [address]
    owner.close()
    del owner
    gc.collect()
    assert freed == [address]
    c_free(sb.VoidPtr.from_address(address))


def test_a_c_function_is_a_deallocator_and_makes_the_memory_count():
    start = sb.memory.total_bytes()
    values = Ints.from_address(c_malloc(40).address, 10)
    assert sb.memory.total_bytes() == start
    values.deallocator = c_free
    assert sb.memory.total_bytes() == start + 40


def test_a_deallocator_in_a_cycle_finds_its_object_whole():
    seen = []

    class Resource:
        def __init__(self):
            self.name = "whole"
            self.memory = Ints.from_address(4096, deallocator=self.free)

        def free(self, address):
            seen.append((self.name, address))

    Resource()
    gc.collect()
    assert seen == [("whole", 4096)]


def test_close_does_not_fail_when_the_deallocator_does():
    ignored = []
    sys.unraisablehook = lambda unraisable: ignored.append(unraisable.exc_type)
    with pytest.raises(KeyError), Ints.from_address(4096, deallocator=lambda _: 1 / 0):
        raise KeyError
    assert ignored == [ZeroDivisionError]


def test_only_an_owner_of_foreign_memory_takes_a_deallocator():
    owner = Ints(2)
    for pointer, message in ((owner, "detach"), (owner[1:], "view"), (Ints.wrap(b"1234"), "view")):
        with pytest.raises(ValueError, match=message):
            pointer.deallocator = print
    with pytest.raises(TypeError, match="callable"):
        Ints.from_address(4096, deallocator=5)


def test_the_owner_of_foreign_memory_lives_as_long_as_any_view():
    array = numpy.arange(4, dtype="i4")
    alive = weakref.ref(array)
    tail = Ints.from_address(array.ctypes.data, 4, owner=array)[2:]
    del array
    assert list(tail) == [2, 3]
    del tail
    assert alive() is None


def test_an_address_in_an_owner_of_ours_is_a_checked_view():
    owner = Ints([1, 2, 3])
    view = Ints.from_address(owner.address + 4, 2, owner=owner)
    with pytest.raises(ValueError, match="room for 2 elements; got 3"):
        Ints.from_address(owner.address + 4, 3, owner=owner)
    assert list(view) == [2, 3]
    owner.close()
    with pytest.raises(sb.ClosedError):
        view[0]


def test_detach_gives_up_the_memory_without_freeing_it():
    live = counter()
    owner = Ints([1, 2, 3])
    with pytest.raises(ValueError, match="view"):
        owner[1:].detach()
    address = owner.detach()
    owner.close()
    churn()
    again = Ints.from_address(address, 3)
    assert (list(again), live()) == ([1, 2, 3], 0)
    c_free(again)


def test_detach_removes_a_deallocator():
    freed = []
    owner = Ints.from_address(4096, deallocator=freed.append)
    assert (owner.detach(), owner.deallocator) == (4096, None)
    del owner
    assert freed == []


def test_set_null_leaves_the_memory_to_its_other_views():
    live = counter()
    owner = Ints([1, 2])
    view = owner[1:]
    owner.set_null()
    owner.close()
    assert (view[0], live()) == (2, 1)
    del view
    assert live() == 0


def test_the_last_reference_frees_whichever_view_gives_it_back():
    live = counter()
    owner = Ints(2)
    view = owner[1:]
    assert owner.reference_count == 0
    assert owner.retain_reference() is owner
    assert view.retain_reference().reference_count == owner.reference_count == 2
    assert (owner.release_reference(), live()) == (False, 1)
    assert (view.release_reference(), live()) == (True, 0)
    assert (owner.release_reference(), owner.reference_count) == (False, 0)


def test_a_release_with_nothing_retained_is_close():
    owner = Ints([1, 2])
    assert owner[1:].release_reference() is True
    assert owner[1] == 2
    assert owner.release_reference() is True
    assert owner.is_null


def test_a_long_chain_of_wrapped_exports_is_freed_without_recursion():
    link = Ints(1)
    for _ in range(50_000):
        following = Ints.wrap(pickle.PickleBuffer(link))
        link.close()
        link = following
    assert link[0] == 0
