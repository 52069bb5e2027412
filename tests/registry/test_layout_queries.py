"""`sizeof`, `alignof`, `offsetof` and `layout`, against the C compiler."""

import subprocess
from types import SimpleNamespace
from typing import Annotated

import pytest

import structbind as sb

DECLARATIONS = """
struct Inner { char tag; double value; };
struct Outer {
    char first; struct Inner inner; union { short half; long whole; };
    int from; unsigned mode : 3; char tail[];
};
"""


class Inner(sb.Struct):
    tag: sb.c_char
    value: sb.float64


class Either(sb.Union):
    half: sb.c_short
    whole: sb.c_long


class Outer(sb.Struct):
    first: sb.c_char
    inner: Inner
    _1: Annotated[Either, sb.Anonymous()]
    from_: Annotated[sb.c_int, sb.Name("from")]
    mode: Annotated[sb.c_uint, sb.Bits(3)]
    tail: Annotated[sb.Array[sb.c_char], sb.Flexible()]


@pytest.fixture
def registered():
    plugins = {
        "queries_a": {"queries_Outer": Outer, "queries_long": sb.c_long},
        "queries_b": {"queries_long": sb.ssize_t},
    }
    for name, types in plugins.items():
        hook = sb.hookimpl(lambda types=types: types)
        sb.registry().register(SimpleNamespace(structbind_types=hook), name=name)
    yield
    for name in plugins:
        sb.registry().unregister(name)


def test_a_type_an_instance_and_a_name_all_agree_with_the_compiler(build_c, registered):
    paths = ["inner", "inner.value", "whole", "from", "tail"]
    questions = ["sizeof(struct Outer)", "_Alignof(struct Outer)"]
    questions += [f"offsetof(struct Outer, {path})" for path in paths]
    prints = "".join(f'printf("%zu ", {question});' for question in questions)
    source = f"#include <stddef.h>\n#include <stdio.h>\n{DECLARATIONS}int main(void) {{{prints}}}"
    expected = list(map(int, subprocess.check_output([build_c(source, shared=False)]).split()))

    for subject in (Outer, Outer(tail=[1] * 100), "queries_Outer", "queries_a:queries_Outer"):
        offsets = [sb.offsetof(subject, path) for path in paths]
        assert [sb.sizeof(subject), sb.alignof(subject), *offsets] == expected
        assert (sb.layout(subject).size, sb.layout(subject).alignment) == tuple(expected[:2])
    assert sb.offsetof(Outer, "from_") == expected[-2]


def test_a_target_changes_every_answer():
    # The i386 System V ABI aligns a double inside a struct to 4.
    assert sb.sizeof(Inner, "i686-linux") == sb.layout(Inner, target="i686-linux").size == 12
    assert sb.alignof(Inner, "i686-linux") == sb.offsetof(Inner, "value", "i686-linux") == 4
    with pytest.raises(ValueError, match="unknown target 'vax'"):
        sb.sizeof(Inner, "vax")


def test_a_name_can_be_ambiguous_on_one_target_only(registered):
    assert sb.sizeof("queries_long", "x86_64-linux") == 8
    with pytest.raises(sb.AmbiguousTypeError, match="size 4.*size 8"):
        sb.sizeof("queries_long", "x86_64-windows")


@pytest.mark.parametrize(
    ("field", "error", "message"),
    [
        ("frist", AttributeError, "Outer has no field 'frist'; did you mean 'first'"),
        ("inner.valeu", AttributeError, "Outer.inner has no field 'valeu'; did you mean 'value'"),
        ("inner.", AttributeError, "no field ''"),
        ("mode", sb.LayoutError, "Outer.mode is a bitfield"),
        ("first.x", sb.LayoutError, "Outer.first has no fields"),
        (0, TypeError, "not int"),
    ],
)
def test_offsetof_says_what_is_wrong_with_a_field(field, error, message):
    with pytest.raises(error, match=message):
        sb.offsetof(Outer, field)


@pytest.mark.parametrize("subject", [int, 4, None, type("Device", (sb.Opaque,), {})])
def test_what_has_no_layout_is_refused(subject):
    with pytest.raises(sb.LayoutError):
        sb.sizeof(subject)
