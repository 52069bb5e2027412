"""A form's output struct that the program may supply, since C reads it too."""

from typing import Annotated

import pytest

import structbind as sb

SOURCE = """
struct query { int step, total; };
int advance(struct query *query) { query->total += query->step; return 1; }
struct query *same(struct query *query) { return query; }
"""


class Query(sb.Struct):
    step: sb.c_int = 2
    total: sb.c_int = 0


@pytest.fixture(scope="module")
def library(build_c):
    return sb.Library(build_c(SOURCE))


@pytest.fixture(scope="module")
def advance(library):
    @library.function
    def advance(query: sb.Mut[Query]) -> Annotated[sb.c_int, sb.Fails("< 0")]: ...

    return advance


def test_it_is_new_unless_it_is_given(advance):
    @sb.calls(advance)
    def advanced(query: Query | None = None) -> Query: ...

    assert advanced() == advanced(None) == Query(step=2, total=2)
    own = Query(step=5, total=1)
    assert advanced(own) is own and own.total == 6
    for wrong in [own], sb.pointer(own), bytearray(8), 0:
        with pytest.raises(TypeError, match="takes a Query to fill"):
            advanced(wrong)


def test_it_comes_after_the_status(advance):
    @sb.calls(advance)
    def advanced(query: Query | None = None) -> tuple[int, Query]: ...

    assert advanced() == (1, Query(step=2, total=2))


def test_none_is_null_if_the_struct_that_comes_back_is_the_result(library):
    @library.function
    def same(query: sb.Mut[Query]) -> sb.Pointer[Query]: ...

    @sb.calls(same)
    def form(query: Query | None = None) -> Query | None: ...

    assert form() is None
