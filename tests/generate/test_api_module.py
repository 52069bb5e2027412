"""The module `api`: its names, and what its forms take, give, free and raise."""

import gc
import importlib
import inspect
import subprocess
import sys

import pytest

import structbind as sb

HEADER = """
#include <stddef.h>
/** A place for rows. */
typedef struct kv_store kv_store;
typedef struct kv_cursor kv_cursor; typedef struct kv_row kv_row; typedef struct kv_ink kv_ink;
typedef struct kv_page_T *KvPage;
typedef int kv_status; typedef int kv_ticket;
typedef enum { KV_SMALL, KV_LARGE, KV_3D } kv_kind;
typedef struct { kv_kind tag; size_t size; int limit; } kv_options;
typedef struct { char *text; size_t size; } kv_buf;
typedef struct { int count; } kv_request;
typedef struct { const void *data; size_t size; } kv_slice;
typedef struct { int code; } kv_error; typedef enum { KV_ROW_A } kv_row_t;
extern int kv_live;

/** Open a store. */
kv_status kv_store_open(kv_store **out, const char *name, const kv_options *options);
void kv_store_free(kv_store *store);
kv_status kv_store_put(kv_store *store, const void *data, size_t len, int flags);
kv_status kv_store_count(kv_store *store, int *count, kv_kind *kind);
kv_status kv_store_step(kv_store *store, int *row);
const char *kv_store_name(kv_store *store);
const char *kv_store_title(kv_store *store, int really);
const char *kv_store_raw(kv_store *store);
const void *kv_store_blob(kv_store *store); int kv_store_blob_size(kv_store *store);
kv_status kv_store_map(kv_store *store, size_t size, void **mapping);
kv_status kv_store_copy(kv_store *store, unsigned char **data, size_t *size);
kv_status kv_store_list(kv_store *store, unsigned *n, int *items);
kv_status kv_store_bytes(kv_store *store, size_t room, char *text, size_t *needed);
long kv_store_read(kv_store *store, void *to, size_t n);
kv_status kv_store_describe(kv_buf *out, kv_store *store); void kv_buf_dispose(kv_buf *buf);
kv_status kv_store_each(kv_store *store, int (*f)(const char *data, size_t len, void *), void *u);
kv_status kv_store_commit(kv_store *store); void kv_store_peek(kv_store *store, kv_slice *slice);
kv_status kv_store_pages(kv_store *store, const kv_request *request, KvPage *pages);
void kvDestroyPage(kv_store *store, KvPage page, const void *allocator);
void kv_store_dump(kv_store *store, char *to);
kv_ink *kv_store_ink(kv_store *store); kv_ink *kv_ink_ref(kv_ink *); void kv_ink_free(kv_ink *);
kv_status kv_cursor_new(kv_cursor **out, kv_store *store); void kv_cursor_free(kv_cursor *cursor);
kv_store *kv_cursor_store(kv_cursor *cursor);
kv_status kv_cursor_row(kv_row **out, kv_cursor *cursor); void kv_row_free(kv_row *row);
int kv_row_value(kv_row *row); int kv_value(kv_row *row); int kv_row_del(kv_row *row);
kv_ticket kv_ticket_new(void); void kv_ticket_free(kv_ticket ticket);
double kv_dot(const double *a, const double *b, int n); const kv_row *kv_row_empty(void);
int kv_halve(int n, kv_status *error);
char *kv_strerror(kv_status status); int kv_secret(void); void kv_release(void *memory);
"""

SOURCE = """
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
struct kv_ink { int references; };
struct kv_store { int count, children; char name[16], room[8]; kv_ink *ink; };
struct kv_cursor { kv_store *store; }; struct kv_row { kv_store *store; };
int kv_live;
static void *make(size_t size) { kv_live++; return calloc(1, size); }
void kv_release(void *memory) { kv_live--; free(memory); }
static void *child(kv_store *s) { kv_store **c = make(sizeof s); s->children++; *c = s; return c; }
static void end(void *c) { (*(kv_store **)c)->children--; kv_release(c); }
kv_ink *kv_ink_ref(kv_ink *ink) { ink->references++; return ink; }
void kv_ink_free(kv_ink *ink) { if (!--ink->references) kv_release(ink); }
kv_status kv_store_open(kv_store **out, const char *name, const kv_options *o) {
    if (!*name || (o && (o->size != sizeof *o || o->tag != KV_LARGE))) return -1;
    strcpy((*out = make(sizeof **out))->name, name);
    (*out)->ink = kv_ink_ref(make(sizeof(kv_ink)));
    return 0;
}
void kv_store_free(kv_store *s) { if (s->children) abort(); kv_ink_free(s->ink); kv_release(s); }
kv_status kv_store_commit(kv_store *s) { kv_store_free(s); return 0; }
kv_status kv_store_put(kv_store *s, const void *d, size_t n, int f) { s->count += n * f; return 0; }
kv_status kv_store_count(kv_store *s, int *n, kv_kind *k) { *n = s->count; *k = 1; return 0; }
kv_status kv_store_step(kv_store *s, int *row) { *row = 5; return 100; }
const char *kv_store_name(kv_store *s) { return s->name; }
const char *kv_store_title(kv_store *s, int really) { return really ? s->name : 0; }
const char *kv_store_raw(kv_store *s) { return s->name; }
const void *kv_store_blob(kv_store *s) { return s->room; }
int kv_store_blob_size(kv_store *s) { return 2; }
kv_status kv_store_map(kv_store *s, size_t size, void **mapping) { *mapping = s->room; return 0; }
kv_status kv_store_copy(kv_store *s, unsigned char **d, size_t *n) { *d = make(*n = 3); return 0; }
kv_status kv_store_list(kv_store *s, unsigned *n, int *items) {
    for (unsigned i = 0; items && i < *n && i < 3; i++) items[i] = i * i;
    *n = 3;
    return 0;
}
kv_status kv_store_bytes(kv_store *s, size_t room, char *text, size_t *needed) {
    *needed = snprintf(text, room, "%s!", s->name) + 1;
    return 0;
}
long kv_store_read(kv_store *s, void *to, size_t n) { return memcpy(to, "a\\0b", 3), 3; }
kv_status kv_store_describe(kv_buf *out, kv_store *s) { out->text = make(out->size = 4); return 0; }
void kv_buf_dispose(kv_buf *buf) { kv_release(buf->text); }
kv_status kv_store_each(kv_store *s, int (*f)(const char *, size_t, void *), void *user) {
    return f("a\\0bc", 3, user) + f("d", 1, user);
}
kv_status kv_store_pages(kv_store *s, const kv_request *request, KvPage *pages) {
    for (int i = 0; i < request->count; i++) pages[i] = child(s);
    return 0;
}
void kvDestroyPage(kv_store *s, KvPage page, const void *allocator) {
    if (allocator || *(kv_store **)page != s) abort();
    end(page);
}
void kv_store_peek(kv_store *s, kv_slice *slice) { *slice = (kv_slice){s->name, 2}; }
kv_ink *kv_store_ink(kv_store *s) { return s->ink; }
kv_status kv_cursor_new(kv_cursor **out, kv_store *s) { *out = child(s); return 0; }
void kv_cursor_free(kv_cursor *c) { end(c); }
kv_store *kv_cursor_store(kv_cursor *c) { return c->store; }
kv_status kv_cursor_row(kv_row **out, kv_cursor *c) { *out = child(c->store); return 0; }
void kv_row_free(kv_row *row) { end(row); }
int kv_row_value(kv_row *row) { return 1; } int kv_value(kv_row *row) { return 2; }
const kv_row *kv_row_empty(void) { static kv_row row; return &row; }
int kv_row_del(kv_row *row) { return 3; }
kv_ticket kv_ticket_new(void) { return ++kv_live; } void kv_ticket_free(kv_ticket t) { kv_live--; }
double kv_dot(const double *a, const double *b, int n) {
    return n ? *a * *b + kv_dot(a + 1, b + 1, n - 1) : 0;
}
int kv_halve(int n, kv_status *error) { *error = -(n % 2); return n / 2; }
char *kv_strerror(kv_status s) { return "that will not do"; }
"""

NOTES = """
"kv_*" = { free = "{name}_free", retain = "{name}_ref" }
"kv_[cr][uo]*" = { parent = "kv_store" }
kv_buf = { dispose = "kv_buf_dispose" }
KvPage = { free = "kvDestroyPage" }
"kvDestroyPage.allocator" = { default = 0 }
"kv_*.*: kv_* **" = { owned = true }
"kv_*.*: kv_buf *" = { out = true }
"kv_*.return: kv_status" = { fails = "< 0", message = "kv_strerror" }
"kv_*.return: kv_* *" = { borrowed = true }
"kv_options.size" = { default = "sizeof" }
"kv_options.tag" = { default = "KV_LARGE" }
"kv_store_open.options" = { null = true }
"kv_store_put.flags" = { default = 1 }
"kv_store_count.[ck]*" = { out = true, length = false }
"kv_store_step.return" = { fails = "not in (0, 100)" }
"kv_store_step.row" = { out = true }
"kv_store_title.return" = { null = true }
"kv_store_raw.return" = { text = "bytes" }
"kv_store_blob.return" = { length = "kv_store_blob_size", borrowed = true }
"kv_store_map.mapping" = { length = "size", borrowed = true }
"kv_store_copy.data" = { length = "size", owned = "kv_release" }
"kv_store_list.items" = { length = "n", out = true, null = true }
"kv_store_bytes.text" = { length = "room", used = "needed", text = true, null = true }
"kv_store_read.to" = { length = "n", used = "return" }
"kv_store_peek.slice" = { out = true }
"kv_store_each.f" = { kept = false }
"kv_store_commit.store" = { consumed = true }
"kv_store_pages.pages" = { length = "request.count", owned = true }
"kv_row_del.row" = { consumed = false }
"kv_ticket_new.return" = { owned = true }
"kv_dot.[ab]" = { length = "n" }
"kv_halve.error" = { fails = "!= 0", message = "errors:explain" }
kv_secret = { name = false }
kv_cursor_row = { name = "Row.at" }
"""

ERRORS = "def explain(status, number, *_): return f'{number} is odd'"


@pytest.fixture(scope="module")
def made(project):
    return project(HEADER, SOURCE, notes=NOTES, files={"{package}/errors.py": ERRORS})


@pytest.fixture
def c(made):
    """The bindings. Each test must give back all that C made for it."""
    yield made.module
    gc.collect()
    assert made.module.kv_live[0] == 0


@pytest.fixture
def api(c):
    return importlib.import_module(f"{c.__name__}.api")


@pytest.fixture
def store(api):
    with api.Store.open("tea") as store:
        yield store


def test_names_drop_the_prefix_until_they_would_collide(api, c):
    assert (api.Options, api.Kind, api.LARGE) == (c.kv_options, c.kv_kind, 1)
    assert (api.KvError, api.RowT, api.KV_3D) == (c.kv_error, c.kv_row_t, 2)
    assert issubclass(api.Page, c.kv_page_T) and issubclass(api.Error, sb.CallError)
    row = api.Row.at(api.Cursor.new(api.Store.open("tea")))
    assert (row.row_value(), row.value(), row.del_()) == (1, 2, 3)
    assert not hasattr(api, "secret")


def test_a_form_has_the_headers_comment_and_pythons_signature(api):
    assert (api.Store.__doc__, api.Store.open.__doc__) == ("A place for rows.", "Open a store.")
    assert list(inspect.signature(api.Store.put).parameters) == ["self", "data"]


def test_an_unsettled_function_names_its_note(store):
    with pytest.raises(AttributeError, match=r'"kv_store_dump.to" = \{ length ='):
        store.dump


def test_outputs_are_results_and_counts_come_from_buffers(api, store):
    assert store.put(b"a\0b") == 0
    assert store.count() == (3, api.LARGE) and store.count()[1] is api.LARGE
    assert store.step() == (100, 5)
    assert api.dot([1, 2], [3, 4]) == 11
    with pytest.raises(ValueError):
        api.dot([1, 2], [3])


def test_an_output_is_as_long_as_c_says(store):
    assert (store.list(), store.bytes(), store.read(9)) == ([0, 1, 4], "tea!", b"a\0b")
    assert store.copy() == bytes(3)


def test_data_is_copied_and_a_mapping_is_not(store):
    mapping = store.map(4)
    memoryview(mapping).cast("B")[:2] = b"hi"
    assert (len(mapping), store.blob()) == (4, b"hi")
    assert (store.name(), store.raw()) == ("tea", b"tea")


def test_null_passes_only_where_a_note_says(api, store):
    assert (store.title(1), store.title(0)) == ("tea", None)
    for call in (
        lambda: api.Store.open(None),
        lambda: api.Cursor.new(None),
        lambda: store.put(None),
    ):
        with pytest.raises(sb.NullPointerError):
            call()


def test_members_start_with_their_defaults(api):
    assert api.Store.open("tea", api.Options(limit=3)).name() == "tea"
    with pytest.raises(api.Error):
        api.Store.open("tea", api.Options(tag=api.SMALL))


def test_a_failure_raises_in_both_shapes(api, c):
    with pytest.raises(api.Error, match="that will not do") as raised:
        api.Store.open("")
    assert (raised.value.function, raised.value.status) == ("kv_store_open", -1)
    with pytest.raises(api.Error):
        c.kv_store_open(sb.Pointer[sb.Pointer[c.kv_store]](), "", None)
    assert api.halve(4) == 2
    with pytest.raises(api.Error, match="3 is odd"):
        api.halve(3)


def test_a_callable_gets_neither_counts_nor_user_data(store):
    chunks = []
    assert store.each(lambda data: chunks.append(data) or 2) == 4
    assert chunks == [b"a\0b", b"d"]


def test_children_end_with_their_parent_and_not_with_their_source(api, c):
    with api.Store.open("tea") as store:
        with api.Cursor.new(store) as cursor:
            row, lent = api.Row.at(cursor), cursor.store()
        assert row.value() == 2
        with pytest.raises(sb.ClosedError):
            lent.name()
    with pytest.raises(sb.ClosedError):
        row.value()


def test_each_of_several_outputs_is_freed_through_its_context(api, c, store):
    before = c.kv_live[0]
    first, second, third = store.pages(api.Request(count=3))
    store.destroy_page(first)
    del second
    assert c.kv_live[0] == before + 1
    with pytest.raises(sb.ClosedError):
        store.destroy_page(first)
    assert isinstance(third, api.Page)


def test_a_consumed_handle_is_closed_and_not_freed_again(api):
    for end in (api.Store.commit, api.Store.free):
        end(store := api.Store.open("tea"))
        with pytest.raises(sb.ClosedError):
            end(store)


def test_a_handle_that_is_only_lent_cannot_be_freed(api, store):
    for lent in (api.Row.empty(), api.Cursor.new(store).store()):
        with pytest.raises(TypeError, match="borrowed"):
            lent.free()


def test_a_counted_object_is_retained(api, c):
    with api.Store.open("tea") as store:
        ink = store.ink().ref()
    assert c.kv_live[0] == 1 and ink


def test_a_struct_that_c_fills_is_disposed_of(c, store):
    before = c.kv_live[0]
    assert store.describe().size == 4
    assert c.kv_live[0] == before


def test_what_a_filled_struct_points_to_is_closed_with_its_handle(api):
    with api.Store.open("tea") as store:
        piece = store.peek()
        assert bytes(piece.data) == b"te"
    with pytest.raises(sb.ClosedError):
        bytes(piece.data)


def test_an_integer_is_a_handle_if_its_type_has_a_deallocator(api, c):
    with api.ticket_new() as ticket:
        assert ticket == c.kv_live[0] == 1
    with pytest.raises(sb.ClosedError):
        api.ticket_free(ticket)


def test_a_type_checker_reads_the_forms(made, tmp_path):
    (tmp_path / "use.py").write_text(f"""\
from pathlib import Path
import structbind as sb
import structbind_{made.name} as c
from structbind_{made.name} import api
with api.Store.open(Path("tea")) as store:
    numbers: list[int] = store.list()
    store.put(store.read(4) + store.blob())
    store.each(len)
    total: float = api.dot([1.5], (2.0,)) + api.Row.at(api.Cursor.new(store)).value()
    pages = store.pages(api.Request(count=2))
    handles: sb.Ref[c.KvPage] = pages
    c.kvDestroyPage(store, pages[0])
    c.kvDestroyPage(store, store)  # type: ignore[arg-type]
    api.Cursor.new(None)  # type: ignore[arg-type]
    store.put(None)  # type: ignore[arg-type]
    store.title(0).upper()  # type: ignore[union-attr]
    store.dump  # type: ignore[attr-defined]
""")
    (made.folder / f"src/structbind_{made.name}/errors.py").write_text(f"# type: ignore\n{ERRORS}")
    command = [sys.executable, "-m", "mypy", "--strict", f"structbind_{made.name}"]
    command += [tmp_path / "use.py"]
    command += ["--cache-dir", tmp_path]
    done = subprocess.run(command, cwd=made.folder / "src", capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


@pytest.mark.parametrize(
    ("note", "message"),
    [
        ('a_one = { name = "same" }\na_two = { name = "same" }', "a_one has that name"),
        ('a_one = { name = "Bx.one" }', "did you mean 'Box'"),
        ('a_box = { name = "Error" }', "the module itself has that name"),
    ],
)
def test_a_name_that_cannot_be_given_is_an_error(project, note, message):
    header = "typedef struct a_box a_box; int a_one(a_box *); int a_two(void);"
    made = project(header, libraries=["c"], notes=note)
    assert made.status == 1 and message in made.stderr


def test_a_form_that_cannot_be_derived_is_absent(project):
    header = "typedef struct a_box a_box; int a_drain(a_box *box, int *items, unsigned *n);"
    notes = """
    "a_drain.box" = { consumed = true }
    "a_drain.items" = { length = "n", out = true, null = true }
    """
    made = project(header, libraries=["c"], notes=notes)
    with pytest.raises(AttributeError, match="call C twice"):
        made.api.Box.drain
    assert "Settled 0 of 1" in made.audit()


def test_a_method_drops_the_name_that_a_note_gives_its_class(project):
    header = "typedef struct a_disk_id a_disk_id; int a_disk_size(a_disk_id *); int a_two(void);"
    made = project(header, libraries=["c"], notes='a_disk_id = { name = "Disk" }')
    assert made.api.Disk.size


def test_an_output_that_c_also_reads_may_be_supplied(project):
    header = """
    typedef struct { long tv_sec, tv_nsec; } a_time; int clock_gettime(int clock, a_time *now);
    """
    notes = """
    "clock_gettime.now" = { out = true }
    "a_time.tv_sec" = { default = -1 }
    """
    api = importlib.import_module(
        f"{project(header, libraries=['c'], notes=notes).module.__name__}.api"
    )
    own = api.ATime()
    assert api.gettime(0, own)[1] is own and 0 < own.tv_sec <= api.gettime(0)[1].tv_sec


def test_awkward_names_hide_nothing_that_the_module_needs(project):
    names = ["c", "sb", "int", "str", "staticmethod", "builtins", "None", "größe", "d$", "2d"]
    functions = [
        *(f"int a_{name}(const char *s)" for name in names),
        *(f"int a_box_{name}(a_box *box, const char *s)" for name in names),
        "int a_box_size(a_box *box, const char *s)",
        "int a_box_other(a_box *box, const char *s, int self)",
    ]
    header = "typedef struct { int size; } a_box; typedef int a_none; void a_box_free(a_box *);\n"
    header += "a_box *a_box_new(void);\n" + "".join(f"{each};\n" for each in functions)
    source = "void a_box_free(a_box *b) {} a_box *a_box_new(void) { static a_box b; return &b; }"
    source += "".join(f"{each} {{ return {n}; }}" for n, each in enumerate(functions))
    notes = 'a_box = { free = "a_box_free" }\n"a_box_new.return" = { owned = true }'
    api = project(header, source, notes=notes).api
    box = api.Box.new()
    in_module = ["a_c", "a_sb", "int", "str", "staticmethod", "a_builtins", "none", "größe", "d"]
    in_class = ["box_c", "box_sb", *in_module[2:5], "box_builtins", *in_module[6:]]
    assert [getattr(api, name)("") for name in [*in_module, "a_2d"]] == list(range(10))
    assert [getattr(box, name)("") for name in [*in_class, "box_2d"]] == list(range(10, 20))
    assert (box.box_size(""), api.box_other(box, "", self=0), box.size) == (20, 21, 0)


def test_a_pointer_that_only_reports_a_failure_is_not_given(project):
    header = "const char *q_parse(int bad, int *out); const char *q_check(int bad);"
    source = """
        const char *q_check(int bad) { return bad ? "too bad" : 0; }
        const char *q_parse(int bad, int *out) { *out = 7; return q_check(bad); }
    """
    notes = '"q_*.return" = { fails = "!= 0" }\n"q_parse.out" = { out = true }'
    made = project(header, source, notes=notes)
    api = made.api
    assert (api.parse(0), api.check(0)) == (7, None)
    with pytest.raises(api.Error, match="too bad"):
        api.parse(1)


def test_cs_free_is_not_counted_among_the_librarys_functions(project):
    source = '#include <string.h>\nchar *t_name(void) { return strdup("a"); }'
    notes = '"t_name.return" = { owned = "free", text = true }'
    made = project("char *t_name(void);", source, notes=notes)
    assert "Settled 1 of 1 " in made.audit()
    assert made.api.name() == "a"


@pytest.mark.parametrize("free", ["g_drop", "g_drop_alone"])
def test_a_const_result_keeps_the_object_alive_and_not_only_its_context(project, free):
    header = """
        typedef struct g_ctx g_ctx; typedef struct g_shape g_shape;
        g_ctx *g_ctx_new(void); void g_ctx_free(g_ctx *ctx);
        g_shape *g_make(g_ctx *ctx); void g_drop(g_ctx *ctx, g_shape *shape);
        const g_shape *g_ring(g_ctx *ctx, const g_shape *shape);
        int g_living(void); void g_drop_alone(g_shape *shape);
    """
    source = """
        static int living, places[3];
        g_ctx *g_ctx_new(void) { return (g_ctx *)places; }
        void g_ctx_free(g_ctx *ctx) {}
        g_shape *g_make(g_ctx *ctx) { living++; return (g_shape *)(places + 1); }
        void g_drop(g_ctx *ctx, g_shape *shape) { living--; }
        const g_shape *g_ring(g_ctx *ctx, const g_shape *shape) { return (g_shape *)(places + 2); }
        void g_drop_alone(g_shape *shape) { living--; }
        int g_living(void) { return living; }
    """
    notes = f"""
        g_ctx = {{ free = "g_ctx_free" }}
        g_shape = {{ free = "{free}", parent = false }}
        "g_ctx_new.return" = {{ owned = true }}
        "g_make.return" = {{ owned = true }}
    """
    api = project(header, source, notes=notes).api
    context = api.Ctx.new()
    ring = context.ring(context.make())
    assert api.living() == 1
    del ring
    assert api.living() == 0


@pytest.mark.parametrize(
    ("c_names", "names"),
    [
        ("PQexec PQfinish PQstatus PQgetValue", "exec finish status get_value"),
        ("XMLParse XMLPrint XMLOpen", "parse print open"),
        ("XGetImage XGetColor XGrabKey", "get_image get_color grab_key"),
    ],
)
def test_a_prefix_of_capitals_ends_where_the_verbs_begin(project, c_names, names):
    header = "".join(f"int {name}(void);" for name in c_names.split())
    api = project(header, "").api
    assert set(names.split()) <= set(dir(api))
