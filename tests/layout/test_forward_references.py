"""A name in an annotation means the class that its author meant, however Python evaluates it."""

import gc
import re
import sys
import textwrap
import types

import pytest

import structbind as sb

PRELUDE = """\
from typing import Annotated
import structbind as sb

def links(owner, field, target):
    '''Whether the field takes a `target`, and gives one back.'''
    struct = owner(**{field: target()})
    return type(getattr(struct, field)[0]) is target
"""
# `<B>` in a source is a forward reference: quoted, unless the annotations are evaluated late.
STYLES = {
    "quoted": ("", r'"\1"'),
    "future": ("from __future__ import annotations\n", r"\1"),
    "future and quoted": ("from __future__ import annotations\n", r'"\1"'),
}
if sys.version_info >= (3, 14):
    STYLES["lazy"] = ("", r"\1")

MUTUAL = """
    class A(sb.Struct):
        b: sb.Pointer[<B>] = sb.ZERO
        a: sb.Pointer[<A>] | None = None
        visit: sb.Function[[sb.Pointer[<B>]], None] = sb.ZERO
    class B(sb.Struct):
        a: sb.Pointer[A] = sb.ZERO
        inline: A = sb.ZERO
    class C(sb.Struct):
        b: sb.Pointer[<B>] = sb.ZERO
        rows: Annotated[sb.Array[B], sb.Length(2)] = sb.ZERO
"""
CHECK = """
    def check(A, B, C):
        assert links(A, "b", B) and links(A, "a", A) and links(B, "a", A) and links(C, "b", B)
        assert type(B().inline) is A and type(C().rows[1]) is B
        seen = []
        A(visit=lambda b: seen.append(type(b[0]))).visit(B())
        assert seen == [B]
"""


@pytest.fixture(params=STYLES)
def run(request, monkeypatch):
    """Runs sources one after another in one module, as a notebook runs its cells."""
    header, reference = STYLES[request.param]
    module = types.ModuleType("cells")
    monkeypatch.setitem(sys.modules, "cells", module)

    def run(*cells):
        for cell in cells:
            source = header + re.sub(r"<([\w.]+)>", reference, textwrap.dedent(cell))
            exec(compile(source, "cells.py", "exec"), vars(module))
        return module

    run(PRELUDE, CHECK)
    return run


def inside(head, source, tail=""):
    return f"{head}\n{textwrap.indent(textwrap.dedent(source) + tail, '    ')}\n"


def test_in_a_module(run):
    run(MUTUAL, "check(A, B, C)")


def test_in_a_function_each_call_has_classes_of_its_own(run):
    run(inside("def make():", MUTUAL, "return A, B, C"))
    run("for classes in [make(), make(), make()]: check(*classes)")


def test_in_a_loop_each_pass_has_classes_of_its_own(run):
    loop = inside("for _ in range(3):", MUTUAL, "yield A, B, C")
    run(inside("def make():", loop), "for classes in list(make()): check(*classes)")


def test_a_functions_class_hides_a_global_of_its_name(run):
    run("class B(sb.Struct): other: sb.int8", inside("def make():", MUTUAL, "return A, B, C"))
    run("check(*make())")


@pytest.mark.parametrize("between", ["", "check(A, B, C)"], ids=["unused", "used"])
def test_a_cell_that_runs_again_links_its_new_classes(run, between):
    run(MUTUAL, between, MUTUAL, between, MUTUAL, "check(A, B, C)")


def test_one_cell_of_two_may_run_again(run):
    first = "class A(sb.Struct): b: sb.Pointer[<B>]"
    run(first, "class B(sb.Struct): a: sb.Pointer[A]", first, "assert links(A, 'b', B)")


def test_a_cell_may_gain_a_quoted_reference_to_a_class_that_it_declares_again(run):
    target = "class B(sb.Struct): x: sb.int8\n"
    run(target, "class A(sb.Struct): b: sb.Pointer['B']\n" + target, "assert links(A, 'b', B)")


def test_classes_of_one_name_in_two_namespaces_stay_apart(run):
    pair = """
        class A(sb.Struct):
            b: sb.Pointer[<B>]
        class B(sb.Struct):
            a: sb.Pointer[<A>]
    """
    run(
        "class Early(sb.Struct): b: sb.Pointer[<B>]",
        inside("class One:", pair),
        inside("class Two:", pair),
        """
        class B(sb.Struct): ...
        for space in (One, Two):
            assert links(space.A, "b", space.B) and links(space.B, "a", space.A)
        assert links(Early, "b", B)
        """,
    )


@pytest.mark.parametrize("head", ["if True:", "def make():"])
def test_a_struct_and_the_classes_in_its_body_name_each_other(run, head):
    source = """
        class Outer(sb.Struct):
            class Before(sb.Struct):
                outer: sb.Pointer[<Outer>]
            before: sb.Pointer[<Before>]
            after: sb.Pointer[<After>]
            class After(sb.Struct):
                x: sb.int8
        assert links(Outer, "before", Outer.Before) and links(Outer, "after", Outer.After)
        assert links(Outer.Before, "outer", Outer)
    """
    run(*[inside(head, source) + "make()" * head.startswith("def")] * 2)


def test_a_dotted_name_may_come_later(run):
    run("""
        class A(sb.Struct):
            b: sb.Pointer[<Space.B>]
        class Space:
            class B(sb.Struct):
                x: sb.int8
        assert links(A, "b", Space.B)
    """)


def test_two_modules_that_import_each_other_name_each_others_structs(run, monkeypatch):
    other = types.ModuleType("other")
    monkeypatch.setitem(sys.modules, "other", other)
    module = run("import other", "class A(sb.Struct): b: sb.Pointer[<other.B>]")

    class B(sb.Struct):
        a: sb.Pointer[module.A]

    other.B = B
    assert module.links(module.A, "b", B)


def test_a_pointer_may_go_by_another_name(run):
    cell = """
        from structbind import Pointer as P
        class A(sb.Struct):
            b: P[<B>]
            c: P[<Space.C>] | None
        class B(sb.Struct):
            a: P[A]
        class Space:
            class C(sb.Struct):
                x: sb.int8
        assert links(A, "b", B) and links(B, "a", A)
    """
    run(cell, 'assert links(A, "c", Space.C)', cell)


def test_a_function_may_write_to_a_struct_that_comes_later(run):
    run("""
        @sb.Library("c").function
        def memset(to: sb.Mut[<Byte>], value: sb.c_int, n: sb.size_t) -> None: ...
        class Byte(sb.Struct):
            value: sb.uint8
        memset(byte := Byte(), 9, 1)
        assert byte.value == 9
    """)


def test_a_bound_may_be_any_expression(run):
    run("""
        WIDTHS = [1j, 2j]
        class A(sb.Struct):
            row: Annotated[sb.Array[sb.int8], sb.Length(int(sum(w.imag for w in WIDTHS)).real)]
        assert sb.sizeof(A) == 3
    """)


@pytest.mark.parametrize(
    "annotation", ["sb.int23", "Annotated[sb.int8, sb.Bitz(3)]", "Annotated[sb.int8, sb.Packd]"]
)
def test_a_misspelt_dotted_name_is_refused(run, annotation):
    with pytest.raises(sb.LayoutError, match=r"A\.field: .*sb\.(int23|Bitz|Packd)"):
        run(f"class A(sb.Struct): field: {annotation!r}")


def test_a_quoted_name_may_also_be_a_builtins_or_the_fields_own(run):
    run("""
        class node(sb.Struct):
            x: sb.int8
        class A(sb.Struct):
            first: sb.Pointer["list"] = sb.ZERO
            node: sb.Pointer["node"] = sb.ZERO
        class list(sb.Struct):
            x: sb.int8
        assert links(A, "first", list) and links(A, "node", node)
    """)


def test_an_alias_or_an_opaque_type_may_come_later(run):
    module = run("""
        class A(sb.Struct):
            count: sb.Pointer[<Count>]
            device: sb.Pointer[<Device>]
        Count = sb.uint16
        class Device(sb.Opaque, name="device_s"): ...
    """)
    assert [field.type for field in sb.layout(module.A).fields] == ["uint16_t *", "device_s *"]
    assert module.A(count=sb.Pointer[sb.uint16]([7])).count[0] == 7


def test_a_function_declared_before_its_struct_takes_it(run):
    cell = """
        @sb.Library("c").function
        def memset(to: sb.Ref[<Byte>], value: sb.c_int, n: sb.size_t) -> sb.Pointer[<Byte>]: ...
        class Byte(sb.Struct):
            value: sb.uint8
        assert memset(Byte(), 9, 1)[0].value == 9
    """
    run(cell, cell)


def test_an_alias_from_one_call_is_not_taken_over_by_the_next(run):
    run("""
        def make():
            Before = sb.Pointer["Node"]
            class Node(sb.Struct):
                x: sb.int8
            return Node, Before, sb.Pointer["Node"]
        for Node, *pointers in [make(), make(), make()]:
            assert all(type(pointer.wrap(bytearray(1))[0]) is Node for pointer in pointers)
    """)


def test_a_bound_may_be_a_constant_of_the_function_or_of_the_class(run):
    run("""
        def make(rows):
            class A(sb.Struct):
                COLUMNS = 3
                grid: Annotated[sb.Array[sb.Array[sb.int8]], sb.Length(rows, COLUMNS)]
                next: sb.Pointer[<A>]
            return A
        assert [sb.layout(make(rows)).fields[0].size for rows in (2, 5)] == [6, 15]
    """)


def test_a_target_that_never_comes_leaves_a_layout_and_fails_on_use(run):
    module = run("class A(sb.Struct): b: sb.Pointer[<Absent>]")
    assert sb.layout(module.A, target="wasm32").fields[0][2:5] == ("Absent *", 0, 4)
    with pytest.raises(sb.LayoutError, match="Absent"):
        module.A(b=module.A())
    run("class Absent(sb.Struct): x: sb.int8", "assert links(A, 'b', Absent)")


@pytest.mark.parametrize(
    ("annotation", "message"),
    [
        ("<Later>", "'Later' is not defined yet"),
        ("<A>", "cannot contain itself"),
        ("Annotated[sb.Array[<A>], sb.Length(2)]", "cannot contain itself"),
    ],
)
def test_only_a_pointers_target_may_come_later(run, annotation, message):
    run("class A(sb.Struct): old: sb.int8")
    with pytest.raises(sb.LayoutError, match=rf"A\.field: .*{message}"):
        run(f"class A(sb.Struct): field: {annotation}")


def test_declaring_keeps_none_of_the_callers_locals_alive_and_changes_none(run):
    tail = "sb.Pointer[sb.CString]\nreturn A, B, C"
    start = "    held = sb.VoidPtr.from_address(8, deallocator=freed.append)"
    module = run("freed = []", inside(f"def make():\n{start}", MUTUAL, tail))
    gc.disable()
    try:
        classes = module.make()
        assert module.freed == [8]
    finally:
        gc.enable()
    module.check(*classes)
    run(inside("def keep():\n    x = 1\n    names = locals()", MUTUAL, "return names['x']"))
    assert module.keep() == 1


def test_a_local_that_is_deleted_after_a_declaration_goes_at_once(run):
    start = "    freed = []\n    held = sb.VoidPtr.from_address(8, deallocator=freed.append)"
    module = run(inside(f"def make():\n{start}", MUTUAL, "del held\nreturn list(freed)"))
    assert module.make() == [8]
