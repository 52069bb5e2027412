"""A function has no form if calling it would take something that nothing gives back."""

import json

import pytest

HEADER = """
typedef struct q_pen q_pen; typedef struct q_cap q_cap;
q_pen *q_pen_new(void); void q_pen_ref(q_pen *pen); void q_pen_unref(q_pen *pen);
int q_cap_ref(q_cap *cap); int q_cap_unref(q_cap *cap);
#define q_pen_hold(pen) q_pen_ref(pen)

typedef struct { const char *text; } q_event;
int q_parse(q_event *out); q_event q_last(void); int q_peek(q_event *out);
void q_event_delete(q_event *event);
typedef struct { char *text; } q_string;
q_string q_spelling(int n); void q_disposeString(q_string string);
typedef struct { int x; } q_point;
int q_origin(q_point *out); void q_point_delete(q_point *point);
int q_live(void);
"""
SOURCE = """
static int live;
int q_live(void) { return live; }
q_pen *q_pen_new(void) { live++; return (q_pen *)&live; }
void q_pen_ref(q_pen *pen) { live++; } void q_pen_unref(q_pen *pen) { live--; }
int q_parse(q_event *out) { out->text = "event"; return ++live; }
void q_event_delete(q_event *event) { live--; }
"""
NOTES = """
"q_*" = { free = "{name}_unref", retain = "{name}_ref" }
"q_pen_new.return" = { owned = true }
"q_*.out" = { out = true }
"q_peek.out" = { borrowed = "static" }
"""


def waiting(made):
    assert made.status == 0, made.stderr
    return {q["key"]: set(q["functions"]) for q in json.loads(made.audit("--json"))["open"]}


@pytest.fixture(scope="module")
def made(project):
    return project(HEADER, SOURCE, notes=NOTES).build_shim()


@pytest.mark.parametrize(("holder", "name"), [("Pen", "ref"), ("Pen", "hold"), ("Cap", "ref")])
def test_a_retain_function_that_gives_no_object_has_no_form(made, holder, name):
    with pytest.raises(AttributeError, match="takes a reference that nothing would give back"):
        getattr(getattr(made.api, holder), name)


def test_a_struct_that_c_fills_waits_for_the_question_about_its_deallocator(made):
    assert waiting(made) == {
        "q_event_delete.event": {"q_event_delete", "q_parse", "q_last"},
        "q_disposeString.string": {"q_disposeString", "q_spelling"},
        "q_point_delete.point": {"q_point_delete"},
    }
    with pytest.raises(AttributeError, match="give q_event a dispose note"):
        _ = made.api.parse


def test_an_answer_of_no_settles_what_gives_the_struct(project):
    notes = NOTES + '"q_event_delete.event" = { consumed = false }\n'
    notes += '"q_disposeString.string" = { consumed = false }'
    assert set(waiting(project(HEADER, SOURCE, notes=notes))) == {"q_point_delete.point"}


def test_dispose_settles_an_output_but_not_a_result_that_is_a_copy(project):
    notes = NOTES + 'q_event = { dispose = "q_event_delete" }\n'
    made = project(HEADER, SOURCE, notes=notes).build_shim()
    assert waiting(made)["q_last.return"] == {"q_last"}
    count, event = made.api.parse()
    assert (count, event.text) == (1, "event")
    del event
    assert made.module.q_live() == 0

    notes += '"q_last.return" = { owned = false }'
    assert "q_last.return" not in waiting(project(HEADER, SOURCE, notes=notes))
