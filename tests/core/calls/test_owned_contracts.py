"""`sb.Owned`: what C allocated is freed exactly once, by the function that was named."""

import errno
import gc
from typing import Annotated

import pytest

import structbind as sb

SOURCE = """
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>
static void *live[64];
int made, freed, freed_wrongly;
static void *allocate(const void *data, size_t size) {
    return live[made++ % 64] = memcpy(malloc(size), data, size);
}
void drop(void *memory) {
    errno = EIO;
    for (int i = 0; memory && i < 64; i++) {
        if (live[i] == memory) { live[i] = 0; freed++; free(memory); return; }
    }
    freed_wrongly++;
}
char *copy(const char *text) { errno = EDOM; return text ? allocate(text, strlen(text) + 1) : 0; }
wchar_t *wide(void) { return allocate(L"wide", sizeof L"wide"); }
char *counted(long long *n, long long say) { *n = say; return allocate("a\\0b", 3); }
int copy_to(char **out, const char *text) { if (out) *out = copy(text); return 0; }
void *invalid(void) { return (void *)-1; }
int leave_alone(char **out) { (void)out; return -1; }
char *after(void (*action)(void)) { action(); return copy("late"); }
int take_from(char *(*make)(void)) {
    char *text = make();
    int first = text ? text[0] : 0;
    if (text) drop(text);
    return first;
}
void to_after(char **out, void (*action)(void)) { *out = after(action); }
"""
Action = sb.Function[[], None]
Chars = sb.Pointer[sb.c_char]
pytestmark = pytest.mark.forked


@pytest.fixture(scope="module")
def c(build_c):
    class C:
        library = sb.Library(build_c(SOURCE))

        @library.function
        def drop(memory: sb.VoidPtr) -> None: ...

        Text, Owner = Annotated[sb.CString, sb.Owned(drop)], Annotated[Chars, sb.Owned(drop)]

        @library.function
        def copy(text: sb.CString) -> Owner: ...
        @library.function(symbol="copy")
        def copy_text(text: sb.CString) -> Text: ...
        @library.function
        def copy_to(out: sb.Ref[Owner], text: sb.CString) -> sb.c_int: ...
        @library.function
        def leave_alone(out: sb.Ref[Owner]) -> sb.c_int: ...

        def live():
            """How many of C's allocations are not yet freed."""
            made, freed, freed_wrongly = (
                C.library.variable(name, sb.c_int)[0] for name in ("made", "freed", "freed_wrongly")
            )
            assert freed_wrongly == 0
            return made - freed

    return C


def refuse(result, *arguments):
    raise KeyError


def test_an_owned_pointer_is_freed_when_it_is_closed(c):
    before = sb.memory.total_count()
    with c.copy("mine") as text:
        assert (text.read_text(), c.live(), sb.memory.total_count()) == ("mine", 1, before + 1)
    text.close()
    assert (c.live(), sb.memory.total_count()) == (0, before)
    with pytest.raises(sb.ClosedError):
        text.read_text()


def test_an_owned_pointer_is_freed_with_the_last_thing_that_holds_it(c):
    class Holder(sb.Struct):
        text: Chars

    view, holder = c.copy("one").sized(3), Holder(text=c.copy(text="two"))
    assert (bytes(view), holder.text.read_text(), c.live()) == (b"one", "two", 2)
    del view, holder
    assert c.live() == 0


def test_owned_text_is_copied_and_freed_at_once(c):
    @c.library.function
    def wide() -> Annotated[sb.WString, sb.Owned(c.drop)]: ...

    assert (c.copy_text("mine"), c.copy_text(""), wide(), c.live()) == ("mine", "", "wide", 0)


def test_null_is_never_freed(c):
    out = sb.Pointer[Chars]()
    c.copy_to(out, None)
    c.copy_to(None, "nowhere")
    assert (c.copy(None).is_null, c.copy_text(None), out[0].is_null) == (True, None, True)
    del out
    assert c.live() == 0


def test_freeing_text_leaves_the_calls_errno(c):
    c.copy_text("mine")
    assert sb.get_errno() == errno.EDOM


def test_calling_the_deallocator_by_hand_closes_the_owner(c):
    text = c.copy("mine")
    c.drop(text)
    with pytest.raises(sb.ClosedError):
        text.read_text()
    del text
    assert c.live() == 0


def test_a_detached_result_is_not_freed(c):
    address = c.copy("mine").detach()
    assert c.live() == 1
    c.drop(sb.VoidPtr.from_address(address))
    assert c.live() == 0


@pytest.mark.parametrize("result", [Chars, sb.CString])
def test_any_callable_may_be_the_deallocator(c, result):
    def release(address):
        c.drop(sb.VoidPtr.from_address(address))

    copy = sb.Function[[sb.CString], Annotated[result, sb.Owned(release)]]
    assert copy.from_address(c.library.address("copy"))("mine")
    assert c.live() == 0


def test_function_types_that_differ_in_their_deallocator_stay_apart(c):
    calls = []
    for number in range(5):

        def release(address, number=number):
            calls.append(number)
            c.drop(sb.VoidPtr.from_address(address))

        Text = Annotated[sb.CString, sb.Owned(release)]
        sb.Function[[sb.CString], Text].from_address(c.library.address("copy"))("mine")
        del Text, release
        gc.collect()
    assert calls == [0, 1, 2, 3, 4]


@pytest.mark.parametrize("result", [Chars, sb.CString])
def test_a_result_is_freed_once_when_the_check_or_a_callback_raises(c, result):
    Result = Annotated[result, sb.Owned(c.drop)]

    @c.library.function(check=refuse)
    def copy(text: sb.CString) -> Result: ...
    @c.library.function
    def after(action: Action) -> Result: ...

    with pytest.raises(KeyError):
        copy("mine")
    with pytest.raises(ZeroDivisionError):
        after(Action(lambda: 1 // 0))
    gc.collect()
    assert c.live() == 0


def test_an_owned_result_may_have_a_length(c):
    def returning(result):
        @c.library.function
        def counted(
            n: sb.Ref[sb.c_longlong], say: sb.c_longlong
        ) -> Annotated[result, sb.Length("n"), sb.Owned(c.drop)]: ...

        return counted

    n = sb.Pointer[sb.c_longlong]()
    with returning(sb.Pointer[sb.uint8])(n, 3) as value:
        assert (bytes(value), c.live()) == (b"a\0b", 1)
    assert returning(sb.CString)(n, 3) == "a\0b"
    assert len(returning(sb.Pointer[sb.uint8])(n, 0)) == 0
    for result in (sb.CString, sb.Pointer[sb.uint8]):
        assert returning(result)(n, -2)
    gc.collect()
    assert c.live() == 0


def test_a_missing_deallocator_stops_the_call_before_c_allocates(c):
    @c.library.function
    def no_such_free(memory: sb.VoidPtr) -> None: ...

    with pytest.raises(sb.SymbolNotFoundError, match="no_such_free"):

        @c.library.function
        def copy(text: sb.CString) -> Annotated[Chars, sb.Owned(no_such_free)]: ...

        copy("mine")
    assert c.live() == 0


def test_what_c_stores_in_an_out_parameter_is_owned(c):
    out = sb.Pointer[Chars]()
    c.copy_to(out, "mine")
    assert (out[0].read_text(), out[0].read_text(), c.live()) == ("mine", "mine", 1)
    text = out[0]
    del out
    assert (text.read_text(), c.live()) == ("mine", 1)
    del text
    assert c.live() == 0


def test_an_out_parameters_target_can_be_closed(c):
    out = sb.Pointer[Chars]()
    c.copy_to(out, "mine")
    out[0].close()
    out.close()
    assert c.live() == 0


def test_an_out_parameter_can_be_used_again(c):
    out, texts = sb.Pointer[Chars](), []
    for word in ("one", "two", "three"):
        c.copy_to(text=word, out=out)
        texts.append(out[0])
    assert [text.read_text() for text in texts] == ["one", "two", "three"]
    texts.clear()
    for _ in range(200):
        c.copy_to(out, "again")
    assert c.live() <= 2
    del out
    assert c.live() == 0


def test_an_out_parameter_that_c_left_alone_gains_no_second_owner(c):
    out = sb.Pointer[Chars]()
    c.copy_to(out, "mine")
    c.leave_alone(out)
    ours = sb.Pointer[Chars]([Chars(b"ours\0")])
    c.leave_alone(ours)
    assert (out[0].read_text(), ours[0].read_text()) == ("mine", "ours")
    del out, ours
    assert c.live() == 0


def test_an_out_parameter_may_be_a_structs_field(c):
    class Holder(sb.Struct):
        number: sb.int64
        text: Chars

    holder = Holder()
    c.copy_to(sb.pointer(holder, "text"), "mine")
    gc.collect()
    assert (holder.text.read_text(), c.live()) == ("mine", 1)
    del holder
    assert c.live() == 0


def test_an_out_parameter_may_be_owned_text(c):
    @c.library.function
    def copy_to(out: sb.Ref[c.Text], text: sb.CString) -> sb.c_int: ...

    out = sb.Pointer[sb.CString]()
    copy_to(out, "mine")
    assert (out[0], out[0]) == ("mine", "mine")
    del out
    assert c.live() == 0


def test_an_out_parameter_is_freed_once_when_the_check_or_a_callback_raises(c):
    @c.library.function(check=refuse)
    def copy_to(out: sb.Ref[c.Owner], text: sb.CString) -> sb.c_int: ...
    @c.library.function
    def to_after(out: sb.Ref[c.Owner], action: Action) -> None: ...

    with pytest.raises(KeyError):
        copy_to(sb.Pointer[Chars](), "mine")
    with pytest.raises(ZeroDivisionError):
        to_after(sb.Pointer[Chars](), Action(lambda: 1 // 0))
    gc.collect()
    assert c.live() == 0


def test_an_out_parameter_that_is_closed_during_the_call_is_still_freed(c):
    @c.library.function
    def to_after(out: sb.Ref[c.Owner], action: Action) -> None: ...

    out = sb.Pointer[Chars]()
    to_after(out, Action(out.close))
    gc.collect()
    assert c.live() == 0


@pytest.mark.parametrize("by_hand", [True, False])
def test_an_out_parameter_is_owned_again_when_c_reuses_the_address(c, by_hand):
    out = sb.Pointer[Chars]()
    for _ in range(5):
        c.copy_to(out, "mine")
        assert (out[0].read_text(), c.live()) == ("mine", 1)
        (c.drop if by_hand else sb.close)(out[0])
    del out
    assert c.live() == 0


def test_a_callback_hands_its_owned_result_over_to_c(c):
    Make = sb.Function[[], c.Owner]

    @c.library.function
    def take_from(make: Make) -> sb.c_int: ...

    assert (take_from(Make(lambda: c.copy("mine"))), take_from(Make(lambda: None))) == (109, 0)
    with pytest.raises(TypeError, match="C frees"):
        take_from(Make(lambda: bytearray(b"Python's")))
    gc.collect()
    assert c.live() == 0


def test_an_out_parameters_target_can_be_detached(c):
    out = sb.Pointer[Chars]()
    c.copy_to(out, "mine")
    address = out[0].detach()
    del out
    assert c.live() == 1
    c.drop(sb.VoidPtr.from_address(address))
    assert c.live() == 0


def test_minus_one_is_a_failure_and_is_never_freed(c):
    @c.library.function(check=sb.check_errno)
    def invalid() -> Annotated[sb.VoidPtr, sb.Owned(c.drop)]: ...

    with pytest.raises(OSError):
        invalid()
    gc.collect()
    assert c.live() == 0


def test_a_deallocator_must_have_room_for_an_address(c):
    @c.library.function
    def drop(descriptor: sb.int16) -> None: ...

    with pytest.raises(sb.LayoutError, match="drop"):
        sb.Function[[], Annotated[Chars, sb.Owned(drop)]]


@pytest.mark.parametrize("free", [sb.memory.free, sb.close])
def test_a_function_of_ours_that_takes_no_address_is_no_deallocator(free):
    with pytest.raises(sb.LayoutError, match=f"structbind's {free.__name__} takes an object"):
        sb.Function[[], Annotated[sb.VoidPtr, sb.Owned(free)]]
