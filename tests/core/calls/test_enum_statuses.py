"""A status that is an enum, and an exception class for each status."""

import enum
from typing import Annotated

import pytest

import structbind as sb


class Code(enum.IntEnum):
    DONE = 0
    BUSY = 1
    LOST = -4


class Failure(sb.CallError):
    @classmethod
    def for_status(cls, status):
        return Lost if status is Code.LOST else cls


class Lost(Failure):
    pass


Status = Annotated[Code, sb.CEnum(partial=True), sb.Fails("< 0", raises=Failure)]


@pytest.fixture(scope="module", params=["result", "output"])
def answer(request, build_c):
    library = sb.Library(
        build_c("int give(int n) { return n; } void store(int n, int *out) { *out = n; }")
    )

    @library.function
    def give(n: sb.c_int) -> Status: ...

    @library.function
    def store(n: sb.c_int, out: sb.Mut[Status]) -> None: ...

    @sb.calls(store)
    def stored(n: int) -> None: ...

    return give if request.param == "result" else stored


def test_a_negative_member_fails_with_its_own_class(answer):
    answer(1)
    with pytest.raises(Lost, match="LOST") as raised:
        answer(-4)
    assert raised.value.status is Code.LOST


def test_a_negative_value_that_is_no_member_fails_too(answer):
    with pytest.raises(Failure) as raised:
        answer(-1000)
    assert (raised.type, raised.value.status) == (Failure, -1000)
