"""`check=`, `sb.Handle`, and contracts that are refused when they are declared."""

import errno
import gc
import pickle
import weakref
from pathlib import Path
from typing import Annotated, Any

import pytest

import structbind as sb

SOURCE = """
#include <errno.h>
#include <stdint.h>
int64_t failing(int64_t result, int number) { errno = number; return result; }
void visit(void (*visitor)(void *), void *data) { visitor(data); }
void *same(void *data) { return data; }
"""
Visitor = sb.Function[[sb.VoidPtr], None]


class Thing:
    pass


def test_a_check_sees_the_result_and_every_argument_in_order(library):
    seen = []

    @library.function(check=lambda *everything: seen.append(everything) or "ignored")
    def failing(result: sb.int64, number: sb.c_int = 3) -> sb.int64: ...

    assert [failing(1, 2), failing(number=5, result=4), failing(6)] == [1, 4, 6]
    assert seen == [(1, 1, 2), (4, 4, 5), (6, 6, 3)]


def test_a_check_gets_the_arguments_as_they_were_given(library):
    seen, data = [], bytearray(4)

    @library.function(check=lambda *everything: seen.extend(everything))
    def same(data: sb.VoidPtr, *rest: sb.VarArgs) -> None: ...

    same(data, "text", 1.5)
    assert seen == [None, data, "text", 1.5]
    assert seen[1] is data


def test_a_check_does_not_run_when_the_call_was_refused_or_has_raised(library):
    seen = []

    @library.function(check=lambda *everything: seen.append(everything))
    def visit(visitor: Visitor, data: sb.VoidPtr) -> None: ...

    with pytest.raises(TypeError):
        visit(None, 1)
    with pytest.raises(ZeroDivisionError):
        visit(Visitor(lambda data: 1 // 0), None)
    assert seen == []


@pytest.mark.parametrize(
    ("annotation", "failure", "successes"),
    [
        (sb.c_int, -1, [0, 1, -2]),
        (sb.ssize_t, -1, [0, 2**32 - 1]),
        (sb.VoidPtr, 0, [4096]),
        (sb.Pointer[sb.c_int], 0, [4096]),
        (sb.CString, 0, []),
        (Visitor, 0, [4096]),
    ],
)
def test_check_errno_raises_for_minus_one_and_null(library, annotation, failure, successes):
    @library.function(check=sb.check_errno)
    def failing(result: sb.int64, number: sb.c_int) -> annotation: ...

    with pytest.raises(FileNotFoundError) as caught:
        failing(failure, errno.ENOENT)
    assert caught.value.errno == errno.ENOENT
    for result in successes:
        failing(result, errno.ENOENT)


def test_check_errno_passes_results_that_are_only_empty(library):
    @library.function(check=sb.check_errno, symbol="same")
    def text(data: sb.CString) -> sb.CString: ...
    @library.function(check=sb.check_errno)
    def same(data: sb.VoidPtr, n: sb.c_int) -> Annotated[sb.VoidPtr, sb.Length("n")]: ...

    assert (text(""), len(same(b"abc", 0))) == ("", 0)


def test_check_errno_on_a_real_function(tmp_path):
    @sb.Library("c").function(check=sb.check_errno)
    def remove(path: sb.CString) -> sb.c_int: ...

    (tmp_path / "file").touch()
    assert remove(tmp_path / "file") == 0
    with pytest.raises(FileNotFoundError):
        remove(Path(tmp_path, "file"))


def test_a_check_must_be_callable(library):
    with pytest.raises((TypeError, sb.LayoutError), match="check"):

        @library.function(check="errno")
        def same(data: sb.VoidPtr) -> None: ...


@pytest.mark.forked
@pytest.mark.parametrize("thing", [[], None, 0, print])
def test_a_handle_carries_any_object_through_c(library, thing):
    @library.function
    def visit(visitor: Visitor, data: sb.Ref[Any]) -> None: ...

    seen = []
    visit(Visitor(lambda data: seen.append(sb.Handle.resolve(data))), sb.Handle(thing))
    assert seen[0] is thing


@pytest.mark.forked
def test_a_field_keeps_a_handle_and_its_object_alive():
    class Request(sb.Struct):
        data: sb.VoidPtr

    request = Request(data=sb.Handle(Thing()))
    gc.collect()
    alive = weakref.ref(sb.Handle.resolve(request.data))
    assert isinstance(alive(), Thing)
    request.data = None
    gc.collect()
    assert alive() is None


@pytest.mark.forked
def test_an_object_that_holds_its_own_handle_is_collected():
    class Request(sb.Struct):
        data: sb.VoidPtr

    thing = Thing()
    thing.handle = sb.Handle(thing)
    thing.request = Request(data=thing.handle)
    alive = weakref.ref(thing)
    del thing
    gc.collect()
    assert alive() is None


@pytest.mark.forked
def test_a_dead_handles_address_never_resolves_to_another_object():
    dead = sb.VoidPtr.from_address(sb.Handle(Thing()).address)
    others = [sb.Handle(Thing()) for _ in range(1000)]
    with pytest.raises(ValueError, match="andle"):
        sb.Handle.resolve(dead)
    assert len({handle.address for handle in others}) == 1000


@pytest.mark.forked
def test_a_foreign_address_does_not_resolve():
    handle = sb.Handle(Thing())
    addresses = (0, 1, 2**63, handle.address + 1, id(handle))
    for foreign in (sb.memory.malloc(8), *map(sb.VoidPtr.from_address, addresses)):
        with pytest.raises(ValueError):
            sb.Handle.resolve(foreign)


@pytest.mark.parametrize(
    ("annotation", "message"),
    [
        (Annotated[sb.VoidPtr, sb.Length("cuont")], "did you mean 'count'"),
        (Annotated[sb.VoidPtr, sb.Length("ratio")], "ratio"),
        (Annotated[sb.VoidPtr, sb.Length("ratios")], "ratios"),
        (Annotated[sb.VoidPtr, sb.Length("holder")], "holder"),
        (Annotated[sb.Ref[sb.c_int], sb.Length("data")], "data"),
        (Annotated[sb.c_int, sb.Length("count")], "Length"),
        (Annotated[Visitor, sb.Length("count")], "Length"),
        (Annotated[sb.VoidPtr, sb.Kept(by="hodler")], "did you mean 'holder'"),
        (Annotated[sb.VoidPtr, sb.Kept(by="count")], "count"),
        (Annotated[sb.VoidPtr, sb.Kept(by="data")], "data"),
        (Annotated[sb.c_int, sb.Kept()], "Kept"),
        (Annotated[sb.VoidPtr, sb.Owned(print)], "Owned"),
    ],
)
def test_a_wrong_contract_on_a_parameter_is_refused_when_declared(annotation, message):
    with pytest.raises(sb.LayoutError, match=rf"argument data of declared.*{message}"):

        @sb.Library("never opened").function
        def declared(
            data: annotation,
            count: sb.size_t,
            ratio: sb.float64,
            ratios: sb.Ref[sb.float64],
            holder: sb.VoidPtr,
        ) -> None: ...


@pytest.mark.parametrize(
    ("annotation", "message"),
    [
        (Annotated[sb.VoidPtr, sb.Length("agr1")], "did you mean 'arg1'"),
        (Annotated[sb.VoidPtr, sb.Length("arg2")], "arg2"),
        (Annotated[sb.c_int, sb.Length("arg1")], "Length"),
        (Annotated[sb.c_int, sb.Owned(print)], "Owned"),
        (Annotated[sb.VoidPtr, sb.Owned(5)], "Owned"),
        (Annotated[sb.VoidPtr, sb.Kept()], "Kept"),
    ],
)
def test_a_wrong_contract_on_a_result_is_refused_when_declared(annotation, message):
    with pytest.raises(sb.LayoutError, match=rf"the result.*{message}"):
        sb.Function[[sb.size_t, sb.float64], annotation]


def test_a_deallocator_must_take_one_pointer(library):
    @library.function
    def failing(result: sb.int64, number: sb.c_int) -> None: ...

    with pytest.raises((sb.LayoutError, TypeError), match="failing"):

        @library.function
        def same(data: sb.VoidPtr) -> Annotated[sb.VoidPtr, sb.Owned(failing)]: ...


def test_a_handle_is_true_wherever_it_is_read_and_does_not_pickle():
    class Request(sb.Struct):
        data: sb.VoidPtr

    handle = sb.Handle(None)
    assert handle and Request(data=handle).data
    with pytest.raises(TypeError, match="pickle"):
        pickle.dumps(handle)
