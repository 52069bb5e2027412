"""A contract reaches the signature however its annotation is spelled, or is refused by name."""

import os
from collections.abc import Callable
from typing import Annotated, Any, NewType, Optional

import pytest
from typing_extensions import TypeAliasType

import structbind as sb
from structbind._declare.contracts import read_parameter, read_result
from structbind._declare.scope import Scope


def free(pointer): ...


Ints = sb.Pointer[sb.int32]
Counted = Annotated[sb.Mut[sb.int32], sb.Length("n")]
OwnedInts = Annotated[Ints, sb.Owned(free)]
Hook = sb.Function[[], None]


@pytest.mark.parametrize(
    "annotation",
    [
        Counted,
        Counted | None,
        Optional["Counted"],
        "Annotated[sb.Mut[sb.int32] | None, sb.Length('n')]",
        Annotated[Annotated["sb.Mut[sb.int32]", "another tool's"], sb.Length("n")],
        TypeAliasType("Alias", Counted),
        NewType("New", Counted),
        Counted | list[int] | bytes,
    ],
    ids=repr,
)
def test_every_spelling_of_a_parameter(annotation):
    codec, contracts = read_parameter(annotation, Scope())
    assert (codec.type, contracts.length, contracts.written) == (Ints, "n", True)


@pytest.mark.parametrize(
    "annotation", [sb.Ref[OwnedInts], sb.Mut[OwnedInts | None], "sb.Ref['OwnedInts']"]
)
def test_an_out_parameter_that_owns_is_a_plain_pointer_to_pointers(annotation):
    codec, contracts = read_parameter(annotation, Scope())
    assert (codec.type, contracts.target.owned) == (sb.Pointer[Ints], free)
    assert type(sb.Pointer[OwnedInts]()) is sb.Pointer[Ints]


def test_text_and_functions_take_contracts_and_alternatives():
    codec, contracts = read_result(Annotated[sb.CString, sb.Length("n"), sb.Owned(free)], None)
    assert (codec.name, contracts.length, contracts.owned) == ("CString", "n", free)
    codec, contracts = read_parameter(Annotated[Hook | Callable[[], None], sb.Kept(by="p")], None)
    assert (codec.type, contracts.kept, contracts.kept_by) == (Hook, True, "p")
    codec, contracts = read_parameter(sb.CString | bytes | os.PathLike[str], None)
    assert (codec.name, bool(contracts)) == ("CString", False)


def field(annotation, scope):
    type("S", (sb.Struct,), {"__annotations__": {"f": annotation}})


@pytest.mark.parametrize(
    ("read", "annotation", "message"),
    [
        (read_parameter, OwnedInts, "Owned applies only to a result"),
        (read_parameter, sb.Ref[Annotated[sb.int32, sb.Owned(free)]], "pointer or to text"),
        (read_parameter, Annotated[sb.int32, sb.Kept()], "Kept applies to a pointer"),
        (read_parameter, Annotated[Ints, sb.Kept(by=1)], "a parameter's name"),
        (read_parameter, Annotated[sb.int32, sb.Length("n")], "a name applies to a pointer"),
        (read_parameter, Annotated[Hook, sb.Length("n")], "a name applies to a pointer"),
        (read_parameter, Annotated[Ints, sb.Length("n", 2)], "one sb.Length"),
        (read_parameter, Annotated[Ints, sb.Bits(2)], "only to a struct's field"),
        (read_parameter, sb.Mut, r"write sb.Mut\[T\]"),
        (read_parameter, sb.int32 | float, "no C type"),
        (read_parameter, Ints | sb.CString, "no C type"),
        (read_result, sb.Mut[Any], "Mut applies only to a parameter"),
        (read_result, Annotated[Ints, sb.Kept()], "Kept applies only to a parameter"),
        (read_result, Annotated[Ints, sb.Owned(0)], "the function that frees"),
        (read_result, sb.CString | bytes, "except for a parameter"),
        (field, sb.Mut[Any], "S.f: sb.Mut applies only to a parameter"),
        (field, OwnedInts, "S.f: sb.Owned applies only to a result"),
    ],
)
def test_a_contract_in_the_wrong_place_is_refused(read, annotation, message):
    with pytest.raises(sb.LayoutError, match=message):
        read(annotation, None)
