"""Two declarations of one C type pass for each other, as they do between two C files."""

import copy
import gc
import textwrap
import types
import weakref
from typing import Annotated

import pytest

import structbind as sb

pytestmark = pytest.mark.forked

PRELUDE = "import enum, structbind as sb\nfrom typing import Annotated as A\n"
SHARED = """
    class Kind(enum.IntEnum):
        ONE = 1
    class Device(sb.Opaque): ...
    class Point(sb.Struct):
        x: sb.int32
        y: sb.int32
    class Node(sb.Struct):
        at: Point
        kind: A[Kind, sb.CEnum()]
        mode: A[sb.uint8, sb.Bits(3)]
        name: A[str, sb.Length(4)]
        device: sb.Pointer[Device]
        tree: sb.Pointer["Tree"]
        visit: sb.Function[[sb.Pointer["Node"], Point], Point]
    class Tree(sb.Struct):
        roots: A[sb.Array[sb.Pointer[Node]], sb.Length(2)]
"""


def module(name, source):
    made = types.ModuleType(name)
    exec(PRELUDE + textwrap.dedent(source), vars(made))
    return made


def passes(wanted, value):
    try:
        sb.Pointer[sb.Pointer[wanted]]([value])
    except TypeError:
        return False
    return True


def test_values_pass_between_two_declarations_of_recursive_types():
    ours, theirs = module("ours", SHARED), module("theirs", SHARED)
    visit = theirs.Node(visit=lambda node, at: ours.Point(x=at.x + node[0].at.y)).visit
    device = sb.Pointer[theirs.Device].from_address(64)
    node = ours.Node(at=theirs.Point(x=1, y=2), device=device, tree=theirs.Tree(), visit=visit)
    assert node.visit(node, theirs.Point(x=5)) == theirs.Point(x=7)
    assert type(node.tree[0]) is ours.Tree
    assert sb.Pointer[theirs.Node]([node])[0] == node == copy.copy(node) != theirs.Node()
    assert sb.Pointer[theirs.Point](1).copy_from(sb.pointer(node.at))[0].y == 2
    assert passes(sb.Pointer[ours.Device], sb.Pointer[sb.Pointer[theirs.Device]]())


@pytest.mark.parametrize(
    ("old", "new", "ours", "theirs"),
    [
        ("x: sb.int32", "x: sb.uint32", "Point has x: int32 at", "Point has x: uint32 at"),
        ("y: sb", "z: sb", "Point has y: int32 at offset 4", "Point has no member y"),
        ("Point(sb.Struct", "Point(sb.Struct, align=8", "", ""),
        ("ONE = 1", "ONE = 2", "Kind has ONE = 1", "Kind has ONE = 2"),
        ("Bits(3)", "Bits(4)", "Node has mode: uint8 in 3 bits", "Node has mode: uint8 in 4 bits"),
        ("Length(2)", "Length(3)", "Tree has", "Tree has"),
        (
            "Device",
            "Socket",
            "Node has device: Pointer[Device]",
            "Node has device: Pointer[Socket]",
        ),
        ("Point], Point]", "Point], None]", "Node has visit", "Node has visit"),
        ("Tree(sb.Struct", "Tree(sb.Union", "Tree is a struct", "Tree is a union"),
    ],
)
def test_a_difference_at_any_depth_is_refused_and_names_both_modules(old, new, ours, theirs):
    first, second = module("first", SHARED), module("second", SHARED.replace(old, new))
    for _ in range(2):
        with pytest.raises(TypeError) as refusal:
            first.Tree(roots=[second.Node(), None])
        assert f"first.{ours}" in str(refusal.value) and f"second.{theirs}" in str(refusal.value)
    assert first.Node() != second.Node()


def test_a_copy_by_value_and_a_function_name_both_modules_too():
    first, second = module("first", SHARED), module("second", SHARED.replace("32", "64"))
    visit = second.Node().visit
    for fields in ({"at": second.Point()}, {"visit": visit}):
        with pytest.raises(TypeError, match=r"first\.\w+ has.*second\.\w+ has"):
            first.Node(**fields)


@pytest.mark.parametrize(
    ("ours", "theirs", "same"),
    [
        ("FILE(sb.Opaque)", "FILE(sb.Opaque, name='_IO_FILE')", True),
        ("File(sb.Opaque, name='struct _IO_FILE')", "FILE(sb.Opaque, name='_IO_FILE')", True),
        ("File(sb.Opaque, name='FILE')", "FILE(sb.Struct, name='_IO_FILE')", True),
        ("Handle(sb.Opaque, name='db')", "Handle(sb.Opaque, name='repository')", False),
        ("Db(sb.Struct)", "Repository(sb.Struct)", False),
    ],
)
def test_a_type_is_known_by_its_class_name_or_its_c_name(ours, theirs, same):
    first, second = (
        getattr(module("m", f"class {head}: ..."), head.partition("(")[0])
        for head in (ours, theirs)
    )
    assert passes(first, sb.Pointer[second].from_address(64)) is same
    assert passes(second, sb.Pointer[first].from_address(64)) is same


@pytest.mark.parametrize(
    ("ours", "theirs", "same"),
    [
        ("f: sb.c_int", "f: sb.int32", True),
        ("f: sb.CString", "f: sb.Pointer[sb.c_char]", True),
        ("f: A[str, sb.Length(4)]", "f: A[sb.Array[sb.c_char], sb.Length(4)]", True),
        ("from_: A[sb.int8, sb.Name('from')]", "start: A[sb.int8, sb.Name('from')]", True),
        ("f: A[sb.float16, sb.uint16]", "f: sb.uint16", True),
        ("f: sb.float16", "f: sb.uint16", False),
        ("f: sb.int8", "f: sb.uint8", False),
        ("f: sb.VoidPtr", "f: sb.Pointer[sb.int8]", False),
        ("f: sb.int32", "f: A[sb.int32, sb.ByteOrder('big')]", False),
    ],
)
def test_members_are_compared_as_c_sees_them(ours, theirs, same):
    first, second = (module("m", f"class S(sb.Struct): {body}").S for body in (ours, theirs))
    assert (passes(first, second()), passes(second, first()), first() == second()) == (same,) * 3


@pytest.mark.parametrize(
    ("marker", "members", "same"),
    [
        ("sb.CEnum()", "ONE = 1; TWO = 2", False),
        ("sb.CEnum(partial=True)", "ONE = 1; TWO = 2", True),
        ("sb.int32, sb.CEnum(partial=True)", "TWO = 2", True),
        ("sb.CEnum(partial=True)", "ONE = 2", False),
        ("sb.int16, sb.CEnum(partial=True)", "ONE = 1", False),
    ],
)
def test_only_a_partial_enum_may_list_other_members(marker, members, same):
    first = module("first", SHARED)
    second = module("second", SHARED.replace("ONE = 1", members).replace("sb.CEnum()", marker))
    assert (passes(first.Node, second.Node()), passes(second.Node, first.Node())) == (same, same)


def test_a_subclass_passes_for_another_declaration_of_its_base():
    first, second = module("first", SHARED), module("second", SHARED)

    class Longer(second.Point):
        z: sb.int32

    assert passes(first.Point, Longer()) and not passes(Longer, first.Point())


def test_long_chains_whose_links_are_shared_are_compared_once_each():
    source = "class T0(sb.Struct): x: sb.int8\n" + "".join(
        f"class T{i + 1}(sb.Struct): a: sb.Pointer[T{i}]; b: sb.Pointer[T{i}]\n"
        for i in range(1100)
    )
    first = module("first", source)
    assert passes(first.T1100, module("second", source).T1100())
    assert not passes(first.T1100, module("third", source.replace("int8", "uint8")).T1100())


def test_a_decision_is_remembered_without_keeping_either_type(monkeypatch):
    first, second = (module(name, "class Point(sb.Struct): x: sb.int8") for name in "ab")
    assert passes(first.Point, second.Point())
    monkeypatch.setattr(type(first.Point.__codec__), "accepts", None)
    assert passes(first.Point, second.Point())
    monkeypatch.undo()
    gone = weakref.ref(second.Point)
    del second
    gc.collect()
    gc.collect()
    assert gone() is None


def test_calls_and_callbacks_take_the_other_declaration(build_c):
    library = sb.Library(
        build_c("""
            typedef struct { int x, y; } Point;
            int area(Point p, const Point *q, Point (*grow)(Point)) { return grow(p).x * q->y; }
        """)
    )
    ours, theirs = module("ours", SHARED), module("theirs", SHARED)
    other = module("other", SHARED.replace("x: sb.int32", "x: sb.float32"))

    @library.function
    def area(
        p: ours.Point, q: sb.Ref[ours.Point], grow: sb.Function[[ours.Point], ours.Point]
    ) -> sb.c_int: ...

    grow = sb.Function[[theirs.Point], theirs.Point](lambda p: ours.Point(x=p.x + 1))
    point = theirs.Point(x=2, y=5)
    assert area(point, point, grow) == area(point, [point], grow) == 15
    for arguments in (
        (other.Point(), point, grow),
        (point, other.Point(), grow),
        (point, point, sb.Function[[other.Point], ours.Point](print)),
    ):
        with pytest.raises(TypeError, match="ours.Point has x: int32.*other.Point has x: float32"):
            area(*arguments)


def test_a_half_float_that_c_declares_as_an_integer_is_passed_as_one(build_c):
    library = sb.Library(
        build_c("""
            typedef struct { unsigned short a, b; } Pair;
            int sum(unsigned short h, Pair p, const unsigned short *q) { return h + p.b + *q; }
        """)
    )
    half = Annotated[sb.float16, sb.uint16]

    class Pair(sb.Struct):
        a: half
        b: half

    @library.function(symbol="sum")
    def bits(h: half, p: Pair, q: sb.Ref[half]) -> sb.c_int: ...

    for memory in (sb.Pointer[sb.float16]([1.0]), sb.Pointer[sb.uint16]([0x3C00])):
        assert bits(-2.0, Pair(b=0.5), memory) == 0xC000 + 0x3800 + 0x3C00
