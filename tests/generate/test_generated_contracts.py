"""Lengths, owners and checks: from the header, from safe guesses, and from the author's notes."""

import enum
import gc
import weakref

import pytest

import structbind as sb

HEADER = """
#include <stddef.h>
typedef struct Db Db;
typedef const char *filename;
typedef enum { READ = 1, WRITE = 2 } Access;
typedef void (*Sink)(const char *data, size_t length);
typedef int (*Visit)(const int *, int);
typedef struct { const char *data; size_t length; } View;
typedef struct { const char *name; size_t size; } Entry;
typedef struct { char *data; size_t length; } Growing;
typedef struct { float *weights; int used; char raw[4]; } Model;
typedef struct { int n; int items[] __attribute__((counted_by(n))); } List;
extern int freed;

void release(void *memory);
void db_close(Db *db);
extern void (*release_hook)(void *);
char *db_title(void);
Db *db_child(Db *parent);
int db_open(Db **out);
char *db_get(Db *db, size_t *vallen);
char *db_name(Db *db);
void db_hook(Db *db, int (*xFirst)(void), int (*xSecond)(void));
int db_fire(Db *db);
int db_fail(int code);
int db_close_both(Db *first, Db *second);
filename make(void);
int flags_of(filename f);
View first(void);
Entry entry(void);
List *numbers(void);
void feed(Sink sink);
int each(Visit visit);
int walk(int (*step)(const int *values, int n));
void scribble(char *out);
int digest(const void *key, size_t keylen);
int rounded(const void *blob, size_t blob_len);
int lookup(const char *name, size_t size);
void *grow(void *data, size_t length);
int fetch(char *buf, size_t *buflen);
int words(const int *values, size_t values_len);
void wipe(void *where, int how_much) __attribute__((nonnull, access(write_only, 1, 2)));
__attribute__((malloc(release))) void *take(void);
void *retake(void *old) __attribute__((malloc(release)));
"""

SOURCE = """
#include <stdlib.h>
#include <string.h>
struct Db { int (*first)(void); };
int freed;
void release(void *memory) { freed++; free(memory); }
void (*release_hook)(void *) = release;
char *db_title(void) { return strdup("title"); }
Db *db_child(Db *parent) { return malloc(sizeof *parent); }
void db_close(Db *db) { release(db); }
int db_open(Db **out) { *out = malloc(sizeof **out); return 0; }
char *db_get(Db *db, size_t *vallen) { return memcpy(malloc(*vallen = 3), "a\\0b", 3); }
char *db_name(Db *db) { return strdup("main"); }
void db_hook(Db *db, int (*xFirst)(void), int (*xSecond)(void)) { db->first = xFirst; }
int db_fire(Db *db) { return db->first(); }
int db_fail(int code) { return code; }
filename make(void) { return "\\7main" + 1; }
int flags_of(filename f) { return f[-1]; }
View first(void) { return (View){"abcdef", 2}; }
Entry entry(void) { return (Entry){"abcdef", 2}; }
List *numbers(void) { static int list[] = {2, 7, 8}; return (List *)list; }
void feed(Sink sink) { sink("a\\0bcd", 3); }
int each(Visit visit) { return visit((int[]){1, 2, 3}, 3); }
int walk(int (*step)(const int *values, int n)) { return each(step); }
void scribble(char *out) { *out = 'x'; }
int digest(const void *key, size_t keylen) { return keylen; }
int rounded(const void *blob, size_t blob_len) { return blob_len; }
int lookup(const char *name, size_t size) { return size; }
void *grow(void *data, size_t length) { return 0; }
int fetch(char *buf, size_t *buflen) { return *buflen = 1; }
int words(const int *values, size_t values_len) { return values_len; }
void wipe(void *where, int how_much) { memset(where, 0, how_much); }
void *retake(void *old) { static char spare; return &spare; }
void *take(void) { return malloc(1); }
"""

NOTES = """
"db_open.out" = { owned = "db_close" }
"db_get.return" = { length = "vallen", owned = "release" }
db_name.return = { text = true, owned = "release" }
"db_title.return" = { text = true, owned = "release_hook" }
"db_child.return" = { owned = "db_close" }
"db_child.parent" = { kept = "return" }
"db_hook.x*" = { kept = "db" }
"db_f*" = { check = "checks:status", release_gil = false }
db_fire = { check = false }
filename = { text = false }
Access = { flags = true }
"Visit.arg1" = { length = "arg2" }
"walk_step.values" = { length = "n" }
"Model.weights" = { length = "used" }
"Model.raw" = { text = false }
"rounded.blob" = { length = false }
"""

CHECKS = """
from . import READ

def status(result, *arguments):
    if result < 0:
        raise LookupError(result, arguments, READ)
"""


@pytest.fixture(scope="module")
def made(project):
    return project(HEADER, SOURCE, notes=NOTES, files={"{package}/checks.py": CHECKS})


@pytest.fixture(scope="module")
def lib(made):
    return made.module


@pytest.fixture
def db(lib):
    out = sb.Pointer[sb.Pointer[lib.Db]]()
    lib.db_open(out)
    return out[0]


def test_c_cannot_write_into_bytes(lib):
    data = bytes([1, 2])
    with pytest.raises(TypeError, match="out"):
        lib.scribble(data)
    assert list(data) == [1, 2]


def test_a_note_gives_a_result_its_length_and_owner(lib, db):
    before = lib.freed[0]
    with lib.db_get(db, sb.Pointer[sb.size_t]()) as value:
        assert bytes(value) == b"a\0b"
    assert (lib.db_name(db), lib.db_title()) == ("main", "title")
    assert lib.freed[0] == before + 3


def test_a_result_can_keep_an_argument(lib):
    out = sb.Pointer[sb.Pointer[lib.Db]]()
    lib.db_open(out)
    child = lib.db_child(out[0])
    gc.collect()
    before = lib.freed[0]
    del out
    gc.collect()
    assert lib.freed[0] == before
    child.close()
    assert lib.freed[0] == before + 2


def test_a_checked_deallocator_may_first_run_at_exit(project, run_python):
    notes = '"db_open.out" = { owned = "db_close" }\ndb_close = { check = "checks:status" }'
    made = project(HEADER, SOURCE, notes=notes, files={"{package}/checks.py": CHECKS})
    code = f"""
        import os, structbind as sb, structbind_{made.name} as lib
        os.dup2(1, 2)
        out = sb.Pointer[sb.Pointer[lib.Db]]()
        lib.db_open(out)
    """
    assert run_python(code, PYTHONPATH=str(made.folder / "src")) == ""


def test_a_kept_callback_lives_until_its_owner_is_freed(lib, db):
    def hook():
        return 42

    alive, before = weakref.ref(hook), lib.freed[0]
    lib.db_hook(db, hook, None)
    del hook
    gc.collect()
    assert lib.db_fire(db) == 42
    lib.db_close(db)
    gc.collect()
    assert (alive(), lib.freed[0]) == (None, before + 1)


def test_a_check_runs_after_each_call_and_may_import_the_package(lib):
    assert lib.db_fail(1) == 1
    with pytest.raises(LookupError) as raised:
        lib.db_fail(-2)
    assert raised.value.args == (-2, (-2,), 1)


def test_a_later_note_overrides_an_earlier_one(made):
    assert "@_library.function(release_gil=False)\ndef db_fire" in made.source


def test_the_cores_own_check_can_be_named(project):
    notes = 'chdir = { check = "structbind:check_errno" }'
    lib = project("int chdir(const char *);", libraries=["c"], notes=notes).module
    with pytest.raises(FileNotFoundError):
        lib.chdir("no such folder")


def test_notes_choose_text_and_flags(lib):
    assert lib.flags_of(lib.make()) == 7
    assert lib.Model(raw=b"a\0bc").raw == b"a\0bc"
    assert isinstance(lib.READ | lib.WRITE, enum.IntFlag)


def test_members_and_callbacks_have_lengths(lib):
    assert lib.Model(weights=[0.5, 1.5]).used == 2
    assert lib.each(lib.Visit(lambda values, n: sum(values))) == 6
    assert lib.walk(lib.walk_step(lambda values, n: sum(values))) == 6


def test_attributes_need_no_note(lib):
    with pytest.raises(ValueError, match="how_much"):
        lib.wipe(bytearray(2), 3)
    before = lib.freed[0]
    lib.take().close()
    lib.retake(None)
    assert lib.freed[0] == before + 1
    assert list(lib.numbers()[0].items) == [7, 8]


def test_names_that_leave_no_doubt_give_a_length(lib):
    assert (lib.first().data, lib.digest(b"abc", 3)) == ("ab", 3)
    with pytest.raises(ValueError, match="keylen"):
        lib.digest(b"abc", 4)
    chunks = []
    lib.feed(lib.Sink(lambda data, length: chunks.append(bytes(data))))
    assert chunks == [b"a\0b"]


def test_other_names_give_none(lib):
    assert (lib.entry().name, lib.lookup("a", 99), lib.rounded(b"a", 16)) == ("abcdef", 99, 16)
    assert lib.grow(bytearray(1), 99).is_null
    assert lib.fetch(bytearray(1), sb.Pointer[sb.size_t]([99])) == 1
    assert lib.words(sb.Pointer[sb.c_int](2), 8) == 8
    assert lib.Growing(data=sb.Pointer[sb.c_char](8)).length == 0


def test_the_readme_lists_each_guess(made):
    section = made.readme.partition("## Guessed lengths")[2].partition("##")[0]
    assert [line.strip() for line in section.splitlines() if line.startswith("    ")] == [
        "Sink.data has the length length",
        "View.data has the length length",
        "digest.key has the length keylen",
    ]


GUESSES = """
#include <stddef.h>
int unpack(void *dst, size_t dstCapacity);
int g_strstr_len(const char *haystack, long haystack_len);
int solve(int nb, double *b);
typedef long uframes_t;
int play(const void *buffer, uframes_t size);
const char *blob_data(unsigned *length);
const char *blob_name(unsigned *length);
typedef void (*Wipe)(char *to);
Wipe wiper(void);
"""


def test_a_guess_is_made_only_where_it_is_right(project):
    source = """
    int unpack(void *d, size_t c) { return c; }
    int g_strstr_len(const char *h, long n) { return n; }
    int solve(int nb, double *b) { return nb; }
    int play(const void *buffer, uframes_t size) { return size; }
    const char *blob_data(unsigned *length) { *length = 3; return "\\0ab"; }
    const char *blob_name(unsigned *length) { return "name"; }
    static void wipe(char *to) { *to = 0; }
    Wipe wiper(void) { return wipe; }
    """
    lib = project(GUESSES, source, notes='"blob_name.return" = { text = true }').module
    with pytest.raises(ValueError, match="dstCapacity"):
        lib.unpack(bytearray(4), 5)
    assert (lib.g_strstr_len("a", 99), lib.solve(4, [1.0]), lib.play(b"a", 2)) == (99, 4, 2)
    length = sb.Pointer[sb.c_uint]()
    assert (bytes(lib.blob_data(length)), lib.blob_name(length)) == (b"\0ab", "name")
    data = bytes([1, 2])
    with pytest.raises(TypeError, match="arg"):
        lib.wiper()(data)
    assert list(data) == [1, 2]


@pytest.mark.parametrize(
    "declarations",
    [
        "void *take(void) __attribute__((malloc(release))), *peek(void);",
        "void *take(void *(peek)(void)) __attribute__((malloc(release)));",
        "void *take(void) __attribute__((malloc, malloc(peek), malloc(release)));",
        '__attribute__((deprecated("use peek()"), malloc(release))) void *take(void);',
    ],
)
def test_an_attribute_stays_with_its_own_function(project, declarations):
    header = f"void release(void *); void *peek(void);\n{declarations}"
    assert "Owned" not in project(header, libraries=["c"], only=["peek"]).source


FAULTS = HEADER + "#define ITEM(m) ((m)->used)\n#define MODEL_INIT {0}"


@pytest.mark.parametrize(
    ("note", "message"),
    [
        ('"db_gte.return" = { length = "vallen" }', "did you mean 'db_get'"),
        ('"db_get.retrun" = { length = "vallen" }', "did you mean 'return'"),
        ('"db_get.return" = { length = "valen" }', "did you mean 'vallen'"),
        ('"db_get.return" = { length = "db" }', "db is no integer"),
        ('"db_get.return" = { lenght = "vallen" }', "did you mean 'length'"),
        ('"db_get.return" = { owned = "relase" }', "did you mean 'release'"),
        ('"db_get.return" = { owned = "db_close" }', "db_close cannot free db_get.return"),
        ('"db_open.out" = { owned = "db_close_both" }', "cannot free"),
        ('"db_get.return" = { owned = "x); import os #" }', "owned takes the name"),
        ('"db_fail.code" = { kept = true }', "kept applies only to"),
        ('"db_get.db" = { kept = "false" }', "write kept = false, without quotes"),
        (
            '"db_get.db" = { kept = "owner" }',
            "db_get has no other parameter named 'owner'; it has v",
        ),
        ('"fetch.buflen" = { length = "buf" }', "buf is no integer"),
        ('"digest.key" = { length = "keylen +" }', "is no formula"),
        ('"digest.key" = { length = "keylen.n" }', "keylen is no struct"),
        ('"digest.key" = { length = "return" }', 'add used = "return"'),
        ('"digest.key" = { out = true }', "is not const"),
        ('"db_get.return" = { length = "db_fail" }', "have the same parameters as db_get"),
        ('"db_open.out" = { owned = true }', 'add Db = { free = "FUNCTION" }'),
        ('"db_title.return" = { borrowed = true }', 'write borrowed = "static"'),
        ('"db_*.return: itn" = { fails = "< 0" }', "nothing that it matches has the type 'itn'"),
        ('"db_fail: int" = { fails = "< 0" }', "a C type after a colon"),
        ('"db_fail.return" = { fails = "negative" }', "one comparison"),
        ('"db_fail.return" = { fails = "!= RAED" }', "did you mean 'READ'"),
        ('"db_fail.return" = { fails = "< 0", message = "db_fire" }', "db_fire returns no text"),
        ('"db_fail.return" = { message = "db_title" }', "that has a fails note"),
        ('"D*" = { free = "{name}_close" }', "did you mean 'db_close'"),
        ('Db = { free = "db_get" }', 'add a note such as "db_get.vallen" = { default = 0 }'),
        ('Db = { parent = "Veiw" }', "did you mean 'View'"),
        ('"Model.weights" = { default = 1 }', "its default is 0"),
        ('"Model.used" = { default = 0.5 }', "is an integer"),
        ('db_fail = { loader = "db_fire" }', "it must take the name"),
        ('db_fail = { check = "checks:statsu" }', "did you mean 'status'"),
        ('db_fail = { check = "absent:status" }', "absent.py does not exist"),
        ('db_fail = { check = "os:system(1)" }', "check takes"),
        ('db_fail = { signature = "int (int)" }', "signature applies only to"),
        ("db_fail = true", "a note is a table"),
        ("View = { flags = true }", "flags applies only to an enum"),
        ('MODEL_INIT = { type = "Modle" }', "did you mean 'Model'"),
        ('MODEL_INIT = { type = "Access" }', "no complete struct"),
        ('ITEM = { signature = "int (View *)" }', "no member named 'used'"),
        ('ITEM = { signature = "int" }', "no function type"),
        ('ITEM = { signature = "int (Model *) { abort(); }" }', "signature takes"),
        ('ITEM = { signature = "int) x, (int" }', "signature takes"),
    ],
)
def test_a_wrong_note_is_an_error_and_nothing_is_written(project, note, message):
    made = project(FAULTS, libraries=["c"], notes=note, files={"{package}/checks.py": CHECKS})
    assert (made.status, "README.md" in made.files) == (1, False)
    assert message in made.stderr
