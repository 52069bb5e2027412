"""Macros that are only known at run time or pass their parameters on, and handles of `void`."""

import pytest

import structbind as sb
from structbind._tools.generate import model
from structbind._tools.generate.progress import Progress
from structbind._tools.generate.reading.compiler import Compiler
from structbind._tools.generate.reading.headers import Reading
from structbind._tools.generate.reading.parsing import Unit
from structbind._tools.generate.reading.scope import Scope
from structbind._tools.generate.reading.search import SearchPath

HEADER = """
typedef void Easy;
typedef Easy Alias;
typedef void Share;
typedef Share *ShareRef;
typedef void LibVoid;
typedef void Payload;
Alias *easy_new(void);
int easy_id(Easy *easy);
void share_new(ShareRef *out);
LibVoid *same(LibVoid *data);
int first(const Payload *data);

typedef struct { int x, y; } Pair;
extern long kind_id;
extern Pair *current;
int start(void);
const char *name_of(int n);
#define KIND (start(), kind_id)
#define NAME name_of(1)
#define CURRENT (*current)
#define HEIGHT (current->y)
#define SCRATCH __builtin_alloca(kind_id)
"""
SOURCE = """
static int ids[] = {7, 8};
static Pair pair = {1, 2};
long kind_id;
Pair *current = &pair;
Alias *easy_new(void) { return ids; }
int easy_id(Easy *easy) { return *(int *)easy; }
void share_new(ShareRef *out) { *out = ids + 1; }
LibVoid *same(LibVoid *data) { return data; }
int first(const Payload *data) { return *(const char *)data; }
int start(void) { return kind_id += 5; }
const char *name_of(int n) { return n ? "one" : "none"; }
"""


@pytest.fixture(scope="module")
def made(project):
    made = project(HEADER, SOURCE).build_shim()
    made.verify()
    return made


def test_a_macro_that_is_known_only_at_run_time_is_evaluated_by_each_call(made):
    c = made.module
    assert [c.KIND(), c.KIND()] == [5, 10]
    assert (c.NAME(), c.HEIGHT(), c.CURRENT()) == ("one", 2, c.Pair(x=1, y=2))
    assert not hasattr(c, "SCRATCH")


def test_a_handle_of_void_takes_no_other_pointer(made):
    c = made.module
    assert c.easy_id(c.easy_new()) == 7
    share = sb.Pointer[c.ShareRef]()
    c.share_new(share)
    for wrong in (share[0], bytearray(4), sb.Pointer[sb.c_int]()):
        with pytest.raises(TypeError, match="Easy"):
            c.easy_id(wrong)


def test_another_name_for_void_takes_any_memory(made):
    assert made.module.first(b"A") == 65
    assert made.module.first(made.module.same(sb.Pointer[sb.uint8]([66]))) == 66


@pytest.mark.parametrize(
    ("expansion", "arguments", "gives_result"),
    [
        ("fill(p, n, 0)", {"to": "p", "count": "n", "byte": 0}, True),
        ("(fill)((char *)(p), sizeof(int[3]), (n))", {"to": "p", "count": 12, "byte": "n"}, True),
        ("fill(p, (n) + 1, 'a')", {"to": "p", "byte": 97}, True),
        ("(fill(p, n, 0) != 0)", {"to": "p", "count": "n", "byte": 0}, False),
        ("((void)fill(p, n, 0))", {"to": "p", "count": "n", "byte": 0}, False),
        ("do { fill(p, n, 0); } while (0)", {"to": "p", "count": "n", "byte": 0}, False),
        ("((n) ? fill(p, n, 0) : 0)", None, None),
        ("((n) && fill(p, n, 0))", None, None),
    ],
)
def test_the_call_that_a_macro_always_makes_is_known(tmp_path, expansion, arguments, gives_result):
    path = tmp_path / "fill.h"
    path.write_text(f"char *fill(void *to, long count, int byte);\n#define go(p, n) {expansion}\n")
    unit = Unit([str(path)], SearchPath(Compiler([], []), (), ()))
    reading = Reading(unit, Scope(unit, [str(path)], ["go"]), [])
    reading.declarations(Progress(None))
    reading.macros([], None)
    forward = next(f for f in reading.header.functions() if f.c_name == "go").forwards
    if arguments is None:
        assert forward is None
    else:
        given = forward.arguments.items()
        names = {to.c_name: a.c_name if isinstance(a, model.Slot) else a for to, a in given}
        assert (forward.function.c_name, names) == ("fill", arguments)
        assert forward.gives_result is gives_result
