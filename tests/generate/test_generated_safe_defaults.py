"""What `const`, `nonnull` and C's own `realloc` give with no note, and notes on what C keeps."""

import gc
import importlib
import weakref

import pytest

import structbind as sb

HEADER = """
typedef struct { int level; } Preset; typedef struct { const Preset *preset; } Holder;
typedef struct Node Node;
const Preset *preset(void); const Holder *holder(void); void preset_to(const Preset **out);
void visit(void (*f)(const Preset *)); int level(Preset *preset);
int all(const char *a, int n, const char *b) __attribute__((nonnull));
int second(const char *a, const char *b) __attribute__((__nonnull__(2)));
__attribute__((nonnull(1))) int first(const char *a, const char *b);
int marked(const char *_Nonnull *a, const char *_Nonnull b);
extern int live;
Node *node(void); void cut(Node *); void adopt(Node *parent, Node *child);
void arm(Node *node, void (*f)(void));
void watch(int (*f)(void *), void *user, void (*end)(void *)); int fire(void); void unwatch(void);
void once(int (*f)(void *), void *user);
"""
SOURCE = """
#include <stdlib.h>
static const Preset plain = {3}; static const Holder held = {&plain};
const Preset *preset(void) { return &plain; } const Holder *holder(void) { return &held; }
void preset_to(const Preset **out) { *out = &plain; }
void visit(void (*f)(const Preset *)) { f(&plain); } int level(Preset *p) { return p->level; }
int all(const char *a, int n, const char *b) { return 0; }
int second(const char *a, const char *b) { return 0; }
int first(const char *a, const char *b) { return 0; }
int marked(const char **a, const char *b) { return 0; }
struct Node { Node *child; }; int live;
Node *node(void) { live++; return calloc(1, sizeof(Node)); }
void cut(Node *n) { if (n->child) cut(n->child); live--; free(n); }
void adopt(Node *parent, Node *child) { parent->child = child; }
void arm(Node *node, void (*f)(void)) {}
static int (*watcher)(void *); static void *data, (*ending)(void *);
void watch(int (*f)(void *), void *u, void (*e)(void *)) { watcher = f, data = u, ending = e; }
void once(int (*f)(void *), void *user) { watch(f, user, 0); }
int fire(void) { return watcher(data); } void unwatch(void) { ending(data); }
"""
NOTES = """
"node.return" = { owned = "cut" }
"adopt.child" = { consumed = "parent" }
"watch.f" = { until = "end" }
"once.f" = { until = "called" }
"arm.f" = { kept = "node", until = "replaced" }
"""


@pytest.fixture(scope="module")
def c(project):
    # gcc, which builds the library, does not know `_Nonnull`.
    header = f"#ifndef GENERATING\n#define _Nonnull\n#endif\n{HEADER}"
    return project(header, SOURCE, notes=NOTES, defines=["GENERATING"]).module


def test_nothing_is_stored_through_a_const_pointer(c):
    out, lent = sb.Pointer[sb.Pointer[c.Preset]](), []
    c.preset_to(out)
    c.visit(c.visit_f(lent.append))
    for pointer in (c.preset(), c.holder()[0].preset, out[0], lent[0]):
        with pytest.raises(TypeError):
            pointer[0].level = 4
        assert c.level(pointer) == 3


def test_none_is_refused_where_the_header_says_nonnull(c):
    assert c.second(None, "b") == c.first("a", None) == c.marked(None, "b") == 0
    refused = [(c.all, None, 0, "b"), (c.all, "a", 0, None), (c.second, "a", None)]
    for function, *arguments in [*refused, (c.first, None, "b"), (c.marked, None, None)]:
        with pytest.raises(sb.NullPointerError):
            function(*arguments)


def test_realloc_consumes_an_owner(project):
    header = "char *strdup(const char *); void *realloc(void *, __SIZE_TYPE__); void free(void *);"
    c = project(header, libraries=["c"], notes='"strdup.return" = { owned = "free" }').module
    text = c.strdup("grow")
    assert c.realloc(text, 2**62).is_null and text[0] == ord("g")
    c.free(c.realloc(text, 1 << 16))
    with pytest.raises(sb.ClosedError):
        text[0]


def test_an_argument_may_be_taken_over_by_another(c):
    child = c.node()
    c.adopt(c.node(), child)
    assert c.live[0] == 2
    del child
    assert c.live[0] == 0


def test_a_callback_is_kept_until_it_is_replaced(c):
    with c.node() as node:
        hooks = []
        for _ in range(3):
            hooks.append(weakref.ref(hook := lambda: None))
            c.arm(node, hook)
        del hook
        gc.collect()
        assert [hook() is not None for hook in hooks] == [False, False, True]


@pytest.mark.parametrize(("start", "end"), [("watch", "unwatch"), ("once", "fire")])
def test_a_callable_is_kept_until_c_is_done_with_it(c, start, end):
    api = importlib.import_module(f"{c.__name__}.api")
    alive = weakref.ref(hook := lambda: 7)
    getattr(api, start)(hook)
    del hook
    gc.collect()
    assert alive() is not None
    assert getattr(api, end)() == (7 if end == "fire" else None)
    gc.collect()
    assert alive() is None


@pytest.mark.parametrize(("long", "size"), [("sb.int64 ", 16), ("sb.int32 ", 8)])
def test_a_sizeof_default_is_the_size_where_the_bindings_run(project, long, size):
    """A wheel that is generated here may run on Windows, whose `long` has four bytes."""
    made = project(
        "typedef struct { long size, other; } Pair; int echo(const Pair *pair, int size);",
        "int echo(const Pair *pair, int size) { return size; }",
        notes='"Pair.size" = { default = "sizeof" }\n"echo.size" = { default = "sizeof" }',
    )
    stub = made.folder / f"src/structbind_{made.name}/_bindings.pyi"
    stub.write_text(made.source.replace("sb.c_long", long))
    pair, api = made.module.Pair(), made.api
    assert (pair.size, made.module.echo(pair), api.echo(pair)) == (size, size, size)
