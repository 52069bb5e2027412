"""Which functions are settled, and what `structbind audit` asks about the others."""

import json

import pytest

TYPES = """
#include <stddef.h>
typedef struct kv_db kv_db; typedef struct kv_row kv_row; typedef struct kv_pen kv_pen;
typedef struct kv_ink kv_ink; typedef struct kv_tag kv_tag; typedef struct kv_job kv_job;
typedef struct { int x, y; } kv_point;
typedef struct { void (*done)(void *); } kv_hooks;
typedef struct { int level; const kv_hooks *hooks; } kv_options;
typedef const char *kv_path; typedef const char *kv_label; typedef int kv_id;
typedef unsigned kv_flags; typedef struct { char *text; } kv_event;
typedef void (*kv_reader)(const char *s, int len);
void kv_db_free(kv_db *); void kv_row_free(kv_row *); void kv_pen_free(kv_pen *);
void kv_ink_free(kv_ink *); kv_ink *kv_ink_ref(kv_ink *); void kv_tag_free(kv_tag *);
void kv_job_free(kv_db *db, kv_job *job, const void *allocator); void kv_id_free(kv_id);
"""
NOTES = """
"kv_*" = { free = "{name}_free", retain = "{name}_ref" }
kv_row = { parent = "kv_db" }
kv_label = { text = true }
"kv_job_free.allocator" = { default = 0 }
"new_*.*: kv_* **" = { out = true, owned = true }
"""

PART = "int {}(const char *text, int text_length, unsigned item_offset, int item_length)"

# A declaration, the notes that it has, and the keys that stay open.
CASES = [
    ("int numbers(int a, size_t n, kv_point p)", "", []),
    ("int plain(kv_db *db, size_t index, int flag, const char *name, kv_point *p)", "", []),
    ("const char *name_of(kv_db *db, size_t index)", "", []),
    ("const kv_point *origin(void)", "", []),
    ("int guessed(const void *data, size_t len, const char *name)", "", []),
    ("int bounded(float matrix[16])", "", []),
    ("int text_n(const char *s, int n)", "", ["text_n.s"]),
    ("int unnamed(const char *, int)", "", ["unnamed.arg1"]),
    ("int flags_unnamed(const char *, kv_flags)", "", []),
    ("int kv_db_replace(kv_db *db, kv_pen *pen)", "", ["kv_db_replace.pen"]),
    ("int span(kv_point *p_start, kv_point *p_end)", "", ["span.p_start"]),
    ("int line(kv_point *start, kv_point *end)", "", []),
    ("void event_delete(kv_event *event)", "", ["event_delete.event"]),
    ("void point_delete(kv_point *point)", "", ["point_delete.point"]),
    ("void origin_delete(const kv_point *point)", "", ["origin_delete.point"]),
    ("const kv_point *create_point(kv_db *db)", "", ["create_point.return"]),
    ("const kv_point *get_create_point(kv_db *db)", "", []),
    ("const char *new_name(kv_db *db)", "", []),
    ("int hear(void (*f)(const char *s, int len))", "f = {kept = false}", ["hear.f.s"]),
    ("int hear_typed(kv_reader f)", "f = {kept = false}", ["kv_reader.s"]),
    ("int hear_user(void (*f)(void *user, size_t size))", "f = {kept = false}", []),
    (
        "/** data must outlive db. */\nint feed(kv_db *db, const void *data, size_t len)",
        "",
        ["feed.data"],
    ),
    (PART.format("part"), "", ["part.item_offset", "part.item_length"]),
    (PART.format("from_zero"), "item_offset = {default = 0}", ["from_zero.item_length"]),
    (PART.format("elsewhere"), "item_length = {length = false}", []),
    (PART.format("whole"), "item_offset = {default = 0}\nwhole.item_length = {default = -1}", []),
    ("int write_at(const void *data, size_t len, size_t offset)", "", []),
    ("int flagged(const char *s, int flags)", "", []),
    ("int many(size_t length, const kv_point *points)", "", ["many.points"]),
    ("int apart(const kv_point *points, int flags, int count)", "", ["apart.points"]),
    ("int both(const kv_point *a, const kv_point *b, int n)", 'b = {length = "n"}', ["both.a"]),
    ("int one(const kv_point *p, size_t index)", "p = {length = false}", []),
    ("int ask(int *value)", "", ["ask.value"]),
    ("int told(int *value)", "value = {out = true}", []),
    ("int fill(int *values, size_t n)", "values = {out = true}", ["fill.values"]),
    ("int pair(size_t *ahead, size_t *behind)", '"*" = {out = true}', []),
    ("int dump(char *to)", "to = {out = true}", ["dump.to"]),
    ("int get(void *to, size_t *n)", 'to = {length = "n"}', ["get.to"]),
    ("int got(void *to, size_t *n)", 'to = {length = "n", out = true}', []),
    ("kv_db *lent(kv_row *row)", "", ["lent.return"]),
    ("kv_db *denied(kv_row *row)", "return = {owned = false}", ["denied.return"]),
    ("kv_db *owner(kv_row *row)", "return = {borrowed = true}", []),
    ("kv_id next_id(void)", "", ["next_id.return"]),
    ("void *raw(kv_db *db)", "return = {borrowed = true}", ["raw.return"]),
    ("const kv_point *all(kv_db *db, int *count)", "count = {out = true}", ["all.return"]),
    ("const kv_point *each(kv_db *db, int *count)", 'return = {length = "count"}', []),
    ("int new_row(kv_row **out, kv_db *db)", "", []),
    ("int new_pen(kv_pen **out, kv_db *db)", "", ["kv_pen"]),
    ("int new_tag(kv_tag **out, kv_ink *ink)", "", []),
    ("int new_job(kv_job **out, kv_db *db)", "", []),
    ("int new_point(kv_point **out)", "", ["new_point.out"]),
    ("int new_peek(const kv_row **out, kv_db *db)", "", ["new_peek.out"]),
    ("int by_path(kv_path path)", "", ["kv_path"]),
    ("int by_label(kv_label label)", "", []),
    ("int db_commit(kv_db *db)", "", ["db_commit.db"]),
    ("int db_close_v2(kv_db *db)", "", ["db_close_v2.db"]),
    ("int kvDestroyRow(kv_db *db, kv_row *row)", "", ["kvDestroyRow.row"]),
    ("void point_free(kv_point *point)", "", ["point_free.point"]),
    ("int closepen(kv_pen *pen)", "", ["closepen.pen"]),
    ("int close_path(kv_pen *pen)", "", []),
    ("int db_abort(kv_db *db)", "db = {consumed = false}", []),
    ("int add_row(kv_db *db, kv_row *row)", "", ["add_row.row"]),
    ("int set_row(kv_db *db, kv_row *row)", 'row = {kept = "db"}', []),
    ("int put_row(kv_db *db, int index, kv_row *row)", "", ["put_row.row"]),
    ("int update_new(kv_db *db, kv_row *row)", "", ["update_new.row"]),
    ("/** It takes ownership of row. */\nint pair_up(kv_db *db, kv_row *row)", "", ["pair_up.row"]),
    ("/** It does not take ownership. */\nint look_at(kv_db *db, kv_row *row)", "", []),
    ("int db_put(kv_db *db)", "", ["db_put.db"]),
    ("void kv_db_free_nosync(kv_db *db)", "", ["kv_db_free_nosync.db"]),
    ("size_t kv_db_free_pages(const kv_db *db)", "", []),
    ("void PQfinish(kv_db *db)", "", ["PQfinish.db"]),
    ("void value_destroy(kv_event event)", "", ["value_destroy.event"]),
    ("void number_destroy(kv_point point)", "", []),
    ("void value_release(kv_event event)", "event = {consumed = false}", []),
    ("/** The caller must free it. */\nconst kv_row *prepare(kv_db *db)", "", ["prepare.return"]),
    ("int has_row(kv_db *db, kv_row *row)", "", []),
    ("int hook(int (*f)(void *), void *user)", "", ["hook.f"]),
    ("int walk(int (*f)(void *), void *user)", "f = {kept = false}", []),
    ("int bind(void *data, void (*end)(void *))", "end = {default = 0}", ["bind.data"]),
    ("int run(const kv_options *options)", "", ["run.options"]),
    ("int print(const char *format, ...)", "", ["print"]),
]


def name_of(declaration):
    return declaration.partition("(")[0].split()[-1].lstrip("*")


@pytest.fixture(scope="module")
def made(project):
    header = TYPES + "".join(f"{declaration};\n" for declaration, _, _ in CASES)
    notes = NOTES + "".join(f"{name_of(d)}.{note}\n" for d, note, _ in CASES if note)
    made = project(header, "", notes=notes)
    assert made.status == 0, made.stderr
    return made


@pytest.fixture(scope="module")
def report(made):
    return json.loads(made.audit("--json"))


@pytest.mark.parametrize(("declaration", "_", "keys"), CASES, ids=[name_of(c[0]) for c in CASES])
def test_a_function_asks_about_each_pointer_that_lacks_an_answer(report, declaration, _, keys):
    assert [q["key"] for q in report["open"] if name_of(declaration) in q["functions"]] == keys


def test_the_functions_are_counted(report):
    assert report["functions"] == len(CASES) + TYPES.count("_free(") + TYPES.count("_ref(")
    assert report["functions"] - report["settled"] == sum(bool(keys) for _, _, keys in CASES)


def test_each_question_comes_with_its_note(made):
    lines = made.audit().splitlines()
    asked = lines.index("text_n.s: Is n the length of s?")
    assert lines[asked + 1] == '    "text_n.s" = { length = "n" }, or { length = false }'
    assert lines[-1].startswith("Settled 42 of 89 functions")


def test_a_function_that_is_left_out_asks_nothing_and_is_not_settled(project):
    made = project("int f(int *p); int g(int);", "", notes="f = { name = false }")
    report = json.loads(made.audit("--json"))
    assert report == {"functions": 2, "settled": 1, "left_out": 1, "open": []}
