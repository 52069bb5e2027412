"""The notes recorded, at, ends, again and guard. Vulkan's and OpenCL's tests use them too."""

import gc

import pytest

import structbind as sb

HEADER = """
#include <stddef.h>
typedef struct Box Box;
typedef struct Link { const struct Link *next; Box *user, *used; } Link;
Box *box_new(void); void box_free(Box *box); int live(void);
void box_use(Box *box, int place, const Link *link); void box_clear(Box *box);
void use_all(const Link *links, size_t count);
char *box_peek(Box *box); void box_turn(Box *box);
void grow(int times); int list_all(size_t *count, int *items); int divide(int a, int b);
void on_text(void (*handler)(void *user, const char *text, int len));
enum Status { BAD, GOOD } parse(void); enum Reason { NONE }; const char *explain(enum Reason);
"""
SOURCE = """
#include <stdlib.h>
static int boxes, growth, length = 1;
Box *box_new(void) { boxes++; return calloc(8, 1); }
void box_free(Box *box) { boxes--; free(box); }
int live(void) { return boxes; }
void box_use(Box *box, int place, const Link *link) {}
void box_clear(Box *box) {}
void use_all(const Link *links, size_t count) {}
char *box_peek(Box *box) { return (char *)box + 4; }
void box_turn(Box *box) {}
void grow(int times) { growth = times; length = 1; }
int list_all(size_t *count, int *items) {
    if (!items) { *count = length; if (growth) growth--, length++; return 0; }
    for (size_t i = 0; i < *count; i++) items[i] = i;
    return *count < length ? 5 : 0;
}
int divide(int a, int b) { return a / b; }
void on_text(void (*handler)(void *, const char *, int)) { handler(NULL, "ab<c", 2); }
enum Status parse(void) { return BAD; } const char *explain(enum Reason r) { return "none"; }
"""
NOTES = """
Box = { free = "box_free" }
"box_new.return" = { owned = true }
"box_use.link" = { recorded = "box", at = "place" }
"box_clear.box" = { ends = "recorded" }
"use_all.links" = { length = "count", recorded = "links.user" }
"box_peek.return" = { length = 4, borrowed = true }
"box_turn.box" = { ends = "borrowed" }
"list_all.items" = { length = "count", out = true, null = true }
"list_all.return" = { fails = "< 0", again = 5 }
"on_text.handler" = { kept = false }
"on_text.handler.text" = { length = "len" }
divide = { guard = "guards:not_by_zero" }
"""
GUARDS = "def not_by_zero(a, b):\n    a / b\n"


@pytest.fixture(scope="module")
def api(project):
    made = project(HEADER, SOURCE, notes=NOTES, files={"{package}/guards.py": GUARDS})
    return made.api


def test_objects_are_recorded_through_a_chain_as_it_was(api):
    box, last = api.Box.new(), api.Link(used=api.Box.new())
    last.next = first = api.Link(next=last, used=api.Box.new())
    box.use(0, first)
    first.used = last.used = None
    assert api.live() == 3
    box.use(1, api.Link(used=api.Box.new()))
    box.use(0, api.Link())
    assert api.live() == 2
    box.clear()
    assert api.live() == 1


def test_each_struct_names_its_user_and_a_cycle_is_collected(api):
    one, two = api.Box.new(), api.Box.new()
    api.use_all([api.Link(user=one, used=api.Box.new()), api.Link(), api.Link(user=two, used=one)])
    api.use_all([api.Link(user=one, used=two)])
    del one
    assert api.live() == 3
    del two
    gc.collect()
    gc.collect()  # Owners that keep each other go in the second collection.
    assert api.live() == 0


def test_what_is_borrowed_ends_and_its_lender_stays_open(api):
    with api.Box.new() as box:
        first, second = box.peek(), box.peek()
        with memoryview(second), pytest.raises(BufferError):
            box.turn()
        assert first[0] == 0
        box.turn()
        for each in first, second:
            with pytest.raises(sb.ClosedError):
                each[0]
        assert box.peek()[0] == 0
    assert api.live() == 0


def test_a_list_that_grows_is_asked_for_again(api):
    api.grow(3)
    assert api.list_all() == [0, 1, 2, 3]
    api.grow(1000)
    with pytest.raises(sb.Error, match="100 times"):
        api.list_all()


def test_a_guard_gets_the_arguments_by_position(api):
    assert api.divide(b=2, a=7) == 3
    with pytest.raises(ZeroDivisionError):
        api.divide(b=0, a=7)


def test_a_callback_runs_whose_user_data_was_never_set(api):
    heard = []
    api.on_text(lambda *arguments: heard.append(arguments))
    assert heard == [(None, b"ab")]


@pytest.mark.parametrize(
    ("note", "message"),
    [
        ('"box_use.link" = { recorded = "place" }', "place is no pointer"),
        ('"box_use.link" = { recorded = "box.user" }', "no member of box_use.link"),
        ('"box_use.link" = { recorded = "box", at = "box" }', "names an integer"),
        ('"box_use.link" = { ends = "items" }', "pointers that have an sb.Length"),
        ('"box_turn.box" = { ends = "borrowed", consumed = true }', "cannot be sb.Consumed"),
        ('"live.return" = { again = 5 }', "has a fails note"),
        ('"parse.return" = { fails = "== 0", message = "explain" }', "explain explains a Reason"),
        ('Box = { free = "box_free" }\nBox = { parent = false }', "one pair of braces"),
    ],
)
def test_a_note_that_does_not_fit_is_refused(project, note, message):
    made = project(HEADER, SOURCE, notes=note)
    assert made.status == 1 and message in " ".join(made.stderr.split())
