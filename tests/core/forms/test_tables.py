"""Prototypes, and the tables whose members they describe."""

import inspect
from collections.abc import Callable
from typing import Annotated, Any

import pytest
from box_library import Int, box, counted

import structbind as sb

SOURCE = r"""
#include <stdlib.h>
#include <string.h>

typedef struct Stream Stream;
typedef struct {
    unsigned (*Release)(Stream *);
    int (*Read)(Stream *, void *, unsigned, unsigned *);
    int (*Clone)(Stream *, Stream **);
} Methods;
struct Stream { const Methods *methods; unsigned position; };

static int live;
int streams(void) { return live; }
static unsigned release(Stream *self) { live--; free(self); return 0; }
static int read_from(Stream *self, void *out, unsigned room, unsigned *read) {
    unsigned left = 5 - self->position;
    if (left == 0) return (int)0x80004005;
    *read = room < left ? room : left;
    memcpy(out, &"hello"[self->position], *read);
    self->position += *read;
    return 0;
}
static int clone_of(Stream *self, Stream **out) {
    live++;
    *(*out = malloc(sizeof(Stream))) = *self;
    return 0;
}
static const Methods methods = {release, read_from, clone_of};
Stream *first_stream(void) { static Stream first; first = (Stream){&methods, 0}; return &first; }
"""

Status = Annotated[Int, sb.Fails("< 0", message="Explain")]


class MakeFunction(sb.Function):
    def __call__(
        self, out: sb.Mut[Annotated[sb.Pointer[box], sb.Owned("Drop")]], size: Int = 5
    ) -> Status: ...


class DropFunction(sb.Function):
    def __call__(self, b: sb.Mut[box]) -> None: ...


class CountFunction(sb.Function, release_gil=False):
    def __call__(self, data: counted(sb.Ref[Any], "count"), count: sb.size_t = 2) -> sb.size_t:
        """Gives the count."""


class table(sb.Struct):
    version: Int = 1
    Make: MakeFunction = sb.ZERO
    Drop: DropFunction = sb.ZERO
    Explain: sb.Function[[Int], sb.CString] = sb.ZERO
    Count: CountFunction = sb.ZERO


class Table(table):
    @sb.calls("Make")
    def make(self, size: int) -> box: ...
    @sb.calls("Count")
    def count(self, data: bytes, count: int) -> int: ...


@pytest.fixture
def api(plain):
    address = plain.library.address
    return Table(
        Make=MakeFunction.from_address(address("box_open")),
        Drop=DropFunction.from_address(address("box_free")),
        Explain=plain.explain,
        Count=CountFunction.from_address(address("count_of")),
    )


def test_a_member_has_names_keywords_defaults_and_contracts(api):
    assert (api.Count(b"abc"), api.Count(count=3, data=b"abc")) == (2, 3)
    with pytest.raises(ValueError, match=r"data of CountFunction\(\) takes at least 4"):
        api.Count(b"abc", 4)
    with pytest.raises(TypeError, match="missing data"):
        api.Count(count=1)


def test_a_sibling_frees_what_a_member_hands_over(api, plain):
    before, out = plain.alive(), sb.Pointer[sb.Pointer[box]]()
    api.Make(out)
    with api.make(7) as made:
        assert (plain.box_size(out[0]), plain.box_size(made), plain.alive()) == (5, 7, before + 2)
    del out
    assert plain.alive() == before


def test_a_sibling_gives_the_message_and_the_error_has_the_members_name(api, plain):
    before = plain.alive()
    with pytest.raises(sb.CallError, match="Make failed with -22: negative size"):
        api.make(-1)
    assert plain.alive() == before


def test_an_owner_outlives_the_table_that_made_it(api, plain):
    copy = Table(Make=api.Make, Drop=api.Drop)
    made = copy.make(3)
    sb.close(copy)
    assert plain.box_size(made) == 3


def test_a_form_calls_the_member_that_the_table_has_now(api):
    assert api.count(b"abc", 3) == 3
    api.Count = lambda data, count: count + 100
    assert api.count(b"abc", 3) == 103
    api.Count = None
    with pytest.raises(sb.NullPointerError):
        api.count(b"abc", 3)


def test_a_null_deallocator_refuses_the_call(api, plain):
    before, api.Drop = plain.alive(), None
    with pytest.raises(sb.NullPointerError):
        api.make(1)
    assert plain.alive() == before


def test_a_member_that_names_a_sibling_must_be_called_through_its_table(api):
    with pytest.raises(sb.LayoutError, match="through its table"):
        MakeFunction.from_address(api.Make.address)(sb.Pointer[sb.Pointer[box]]())


def test_a_function_that_is_in_no_table_cannot_name_a_sibling(box_library):
    def box_new(size: Int) -> Annotated[sb.Pointer[box], sb.Owned("Drop")]: ...

    with pytest.raises(sb.LayoutError, match="member of its table"):
        box_library.function(box_new)


def test_a_form_of_a_member_takes_only_its_table_as_self(api):
    class other(sb.Struct):
        Count: sb.Function[[sb.float64, sb.float64], None]

    api.count(b"", 0)
    for wrong in None, other(Count=print):
        with pytest.raises(TypeError, match="takes its table as self"):
            Table.count(wrong, b"", 0)


@pytest.mark.parametrize(
    ("member", "complaint"),
    [("Mkae", "did you mean 'Make'"), ("version", "no function"), ("version.x", "no member 'x'")],
)
def test_a_form_of_something_that_is_no_member(member, complaint):
    class Wrong(table):
        @sb.calls(member)
        def wrong(self) -> None: ...

    with pytest.raises(sb.LayoutError, match=complaint):
        Wrong().wrong()


def test_a_form_may_not_have_the_name_of_its_member():
    with pytest.raises(sb.LayoutError, match="Count is a field"):

        class Wrong(table):
            @sb.calls("Count")
            def Count(self, data: bytes) -> int: ...


def test_a_prototype_makes_callbacks(plain):
    class Visit(sb.Function):
        def __call__(
            self, data: counted(sb.Pointer[sb.uint8], "size"), size: sb.size_t, user: sb.VoidPtr
        ) -> Int: ...

    @plain.library.function
    def box_each(b: sb.Mut[box], visit: Visit, user: sb.VoidPtr) -> Int: ...
    @sb.calls(box_each)
    def each(b: box, visit: Callable[[bytes], int]) -> int: ...

    visit = Visit(lambda data, size, user: len(data))
    assert box_each(plain.Box.new(3), visit, None) == plain.Box.new(3).each(visit) == 1 + 2 + 3
    assert visit(user=None, size=2, data=b"abc") == 2
    assert each(plain.Box.new(2), len) == 1 + 2


def test_a_function_of_a_prototype_has_its_signature(api):
    for function in api.Count, CountFunction(lambda data, count: 0):
        parameters = inspect.signature(function).parameters
        assert [(name, each.default) for name, each in parameters.items()] == [
            ("data", inspect.Parameter.empty),
            ("count", 2),
        ]
    assert CountFunction.__doc__ == "Gives the count."
    assert "callback" in inspect.signature(CountFunction).parameters


def test_a_prototype_takes_a_check(box_library):
    seen = []

    class Echo(sb.Function, check=lambda result, value: seen.append((result, value))):
        def __call__(self, value: sb.int64) -> sb.int64: ...

    assert (Echo.from_address(box_library.address("echo"))(value=4), seen) == (4, [(4, 4)])


Result = Annotated[sb.int32, sb.Fails("< 0")]


class Release(sb.Function):
    def __call__(self, this: sb.Mut["IStream"]) -> sb.c_uint: ...


class Read(sb.Function):
    def __call__(
        self,
        this: sb.Mut["IStream"],
        out: counted(sb.Mut[Any], "room", "read"),
        room: sb.c_uint,
        read: sb.Mut[sb.c_uint],
    ) -> Result: ...


class Clone(sb.Function):
    def __call__(
        self,
        this: sb.Mut["IStream"],
        out: sb.Mut[Annotated[sb.Pointer["IStream"], sb.Owned("Release")]],
    ) -> Result: ...


class IStreamMethods(sb.Struct):
    Release: Release
    Read: Read
    Clone: Clone


class IStream(sb.Struct):
    methods: sb.Pointer[IStreamMethods]


class Stream(IStream):
    @sb.calls("methods.Read")
    def read(self, room: int) -> bytes: ...
    @sb.calls("methods.Clone")
    def clone(self) -> "Stream": ...


def test_an_object_that_points_to_its_table_as_in_com_has_methods(library):
    @library.function
    def streams() -> Int: ...
    @library.function
    def first_stream() -> sb.Pointer[IStream]: ...
    @sb.calls(first_stream)
    def first() -> Stream: ...

    stream = first()
    assert stream.read(2) == b"he"
    with stream.clone() as clone:
        assert (clone.read(9), stream.read(1), streams()) == (b"llo", b"l", 1)
        with pytest.raises(sb.CallError, match=f"Read failed with {0x80004005 - 2**32}"):
            clone.read(1)
    assert streams() == 0
    with pytest.raises(sb.ClosedError):
        clone.read(1)
    with pytest.raises(sb.NullPointerError):
        Stream(methods=None).read(1)
