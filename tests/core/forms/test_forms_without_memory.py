"""Each allocation of each kind of form fails in turn. Nothing leaks, and nothing is freed twice."""

import gc
import itertools
import sys
from collections.abc import Callable

import pytest
from box_library import Int, Note, Point
from test_tables import DropFunction, MakeFunction, Table

import structbind as sb

pytestmark = pytest.mark.forked
NUMBERS = [1000.5, 2000.5]

# The declaration, what the form gives, and its arguments by name. `made` stands for a box.
KINDS = {
    "two results": ("divide", "tuple[int, int]", {"dividend": 10**9, "divisor": 30001}),
    "an owner": ("box_new", "Box", {"size": 1}),
    "an owned pointer": ("box_new", "sb.Pointer[Box]", {"size": 1}),
    "an owned output": ("box_open", "Box", {"size": 1}),
    "a status and an owned output": ("box_open", "tuple[int, Box]", {"size": 1}),
    "two owned outputs": ("box_pair", "tuple[Box, Box]", {"size": 1}),
    "a list of owners": ("box_many", "list[Box]", {"count": 3}),
    "a borrowed part": ("box_lid", "Lid", {"b": "made", "really": 1}),
    "owned text": ("box_describe", "bytes", {"b": "made"}),
    "a list of owned text": ("words", "list[str]", {"count": 2}),
    "an owned result as a list": ("squares", "list[int]", {"count": 30}),
    "a struct": ("point_at", "Point", {"x": 1}),
    "a list of structs": ("points", "list[Point]", {"count": 2}),
    "a struct to dispose of": ("note_write", "Note", {"fails": 0}),
    "a pointer into an output": ("identity", "tuple[sb.Pointer[Int], int]", {"value": 1000}),
    "shared counts": ("dot", "float", {"a": NUMBERS, "b": NUMBERS}),
    "short bytes": ("fill", "bytes", {"room": 9, "claim": 5}),
    "long bytes": ("fill", "bytes", {"room": 70_000, "claim": 5000}),
    "a false claim": ("fill", "bytes", {"room": 2000, "claim": 2001}),
    "ask, then fill": ("list_numbers", "list[int]", {"first": 270, "second": 260}),
    "ask for owners": ("enumerate_boxes", "list[Box]", {}),
    "a callable": ("box_each", "int", {"b": "made", "visit": len}),
    "a callable that raises": ("box_made_by", "Box", {"size": iter(()).__next__}),
    "a failure": ("box_open", "Box", {"size": -1}),
    "a failure with many outputs": ("box_many", "list[Box]", {"count": 2, "fails": 1}),
    "an owned status": ("exact_half", "int", {"number": 1}),
    "an argument that does not convert": ("dot", "float", {"a": NUMBERS, "b": ["x"]}),
    "many parameters": ("many", "tuple[int, Box]", {"line": "abc"}),
}


def outcome_of(form, arguments):
    try:
        form(*arguments)
    except Exception as error:
        return type(error)
    return None


def counts(c, arguments):
    references = [sys.getrefcount(each) for each in arguments if not isinstance(each, int | str)]
    return c.alive(), sb.memory.total_count(), references


def fail_each_allocation(c, form, arguments):
    testcapi = pytest.importorskip("_testcapi")
    # A deallocator's or a callback's lack of memory can only be reported.
    sys.unraisablehook = lambda report: None
    usual = outcome_of(form, arguments)
    assert usual in (None, sb.CallError, ValueError, StopIteration, TypeError)
    assert usual == outcome_of(form, arguments)
    gc.collect()
    gc.disable()
    before = counts(c, arguments)
    seen = set()
    for failing, run in itertools.product(range(60), (1, 1000)):
        testcapi.set_nomemory(failing, failing + run)
        try:
            form(*arguments)
        except Exception as error:
            testcapi.remove_mem_hooks()
            outcome = type(error)
        else:
            testcapi.remove_mem_hooks()
            outcome = None
        seen.add(outcome)
        gc.collect(0)
        assert counts(c, arguments) == before, (failing, run)
    gc.enable()
    assert outcome == usual, "the last allocation was not reached"
    assert seen <= {usual, MemoryError}


@pytest.mark.parametrize("kind", KINDS)
def test_a_form_leaks_nothing_whichever_allocation_fails(c, kind):
    name, gives, arguments = KINDS[kind]
    names = vars(c) | {"sb": sb, "Point": Point, "Note": Note, "Int": Int, "Callable": Callable}
    parameters = ", ".join(arguments).replace("visit", "visit: Callable[[bytes], int]")
    exec(f"@sb.calls({name})\ndef form({parameters}) -> {gives}: ...", names)
    with c.Box.new(2) as made:
        values = [made if each == "made" else each for each in arguments.values()]
        fail_each_allocation(c, names["form"], values)


@pytest.mark.parametrize("size", [1, -1])
def test_a_form_of_a_member_leaks_nothing_whichever_allocation_fails(plain, size):
    address = plain.library.address
    with Table(
        Make=MakeFunction.from_address(address("box_open")),
        Drop=DropFunction.from_address(address("box_free")),
        Explain=plain.explain,
    ) as api:
        fail_each_allocation(plain, Table.make, [api, size])
