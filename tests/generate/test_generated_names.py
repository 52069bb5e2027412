"""Variables, pointer constants, aliases, and names that a macro takes over."""

import pytest

import structbind as sb

HEADER = """
#include <stddef.h>
typedef void (*Drop)(void *);
typedef struct { int version; } Options;
typedef struct { double _Complex z; } Box;
struct clock { int ticks; };
extern int verbosity;
extern const int limit;
extern const char banner[];
extern double weights[3];
extern Options current;
extern int (*hook)(void);
extern _Thread_local int per_thread;
extern int clock;
extern int absent;
int call_hook(void);
int read_verbosity(void);
double real_of(Box box);
size_t wide_length(const wchar_t *text);
int old();
int older();

#define TRANSIENT ((Drop)-1)
#define NOTHING ((Options *)0)
#define FAILED ((void *)-1)
#define settings_t Options
#define word_t unsigned long
#define EXPORTED __attribute__((visibility("default")))
#define loudness verbosity

int size(void);
int size64(void);
#define size size64
int grow(int by);
int grow_v2(int by);
#define grow(by) grow_v2((by))
int fast(int n);
#define fast(n) ((n) ? fast(n) : 0)
enum { LIMIT = 1 };
#define LIMIT 2
enum Mode { MODE_MAX = 1, MODE_SAME = 5 };
#define MODE_MAX (MODE_MAX - 1)
#define MODE_SAME MODE_SAME
"""

SOURCE = """
#undef size
int verbosity = 3, clock = 12;
const int limit = 7;
const char banner[] = "hello";
double weights[3] = {0.5, 1.5, 2.5};
Options current = {4};
int (*hook)(void);
_Thread_local int per_thread = 6;
int call_hook(void) { return hook(); }
int read_verbosity(void) { return verbosity; }
double real_of(Box box) { return __real__ box.z; }
size_t wide_length(const wchar_t *text) { return *text ? 1 + wide_length(text + 1) : 0; }
int old(int a) { return a; }
int older(int a) { return -a; }
int size(void) { return 32; }
int size64(void) { return 64; }
int (grow)(int by) { return 1; }
int grow_v2(int by) { return 2 * by; }
int (fast)(int n) { return n; }
"""


@pytest.fixture(scope="module")
def made(project):
    return project(HEADER, SOURCE, notes='older = { signature = "int (int)" }')


@pytest.fixture(scope="module")
def lib(made):
    return made.module


def test_a_variable_is_a_pointer_to_it(lib):
    lib.verbosity[0] += 1
    assert lib.read_verbosity() == lib.loudness[0] == 4
    assert (lib.current[0].version, lib.per_thread[0]) == (4, 6)
    assert (list(lib.weights), lib.banner.read_text()) == ([0.5, 1.5, 2.5], "hello")
    assert {"verbosity", "Options"} <= set(dir(lib))


def test_a_variable_keeps_what_is_assigned_to_it(lib):
    lib.hook[0] = lambda: 42
    assert lib.call_hook() == 42


def test_a_constant_variable_cannot_be_written(lib):
    with pytest.raises(TypeError, match="read-only"):
        lib.limit[0] = 1
    with pytest.raises(TypeError, match="read-only"):
        lib.banner[0] = lib.banner[0]
    assert lib.limit[0] == 7


def test_a_variable_that_the_library_lacks_says_so(lib):
    with pytest.raises(AttributeError, match="no named library has it"):
        _ = lib.absent


def test_importing_opens_no_library_for_a_variable(project):
    lib = project("extern int level;\n#define N 1", libraries=["nope"]).module
    assert lib.N == 1
    with pytest.raises(sb.LibraryNotFoundError):
        _ = lib.level


def test_a_tag_keeps_its_name_beside_a_variable(lib):
    assert (lib.clock(ticks=1).ticks, lib.clock_[0]) == (1, 12)


def test_a_pointer_constant_has_its_type(lib):
    all_ones = 2 ** (8 * sb.sizeof(sb.VoidPtr)) - 1
    assert (type(lib.TRANSIENT), lib.TRANSIENT.address) == (lib.Drop, all_ones)
    assert (type(lib.NOTHING), lib.NOTHING.is_null) == (sb.Pointer[lib.Options], True)
    assert lib.FAILED.address == all_ones


def test_a_macro_that_names_a_type_is_an_alias(made, lib):
    assert (lib.settings_t, lib.word_t) == (lib.Options, sb.c_ulong)
    assert "settings_t" not in made.registered


def test_a_name_means_what_it_means_in_c(made, lib):
    assert (lib.size(), lib.grow(4), lib.fast(3)) == (64, 8, 3)
    assert (lib.LIMIT, lib.MODE_MAX) == (2, 0)
    assert lib.MODE_SAME is lib.Mode.MODE_SAME
    assert lib.Mode.MODE_MAX == 1
    made.verify()


def test_complex_members_and_wide_text_are_passed(lib):
    assert (lib.real_of(lib.Box(z=2 + 3j)), lib.wide_length("wide é")) == (2, 6)
    assert lib.wide_length(sb.Pointer[sb.wchar_t]([65, 0])) == 1


def test_a_macro_that_only_decorates_is_not_listed(made, lib):
    assert "EXPORTED" not in made.stderr + made.readme
    with pytest.raises(AttributeError, match="an attribute"):
        _ = lib.EXPORTED


def test_a_function_without_a_prototype_is_reported_until_a_note_gives_one(made, lib):
    assert "left out the parameters of old: old() has no prototype" in made.readme
    assert "of older" not in made.readme
    assert lib.older(5) == -5


@pytest.mark.parametrize(
    "link",
    [
        "struct T{next} {{ struct T{n} a, b; }};",
        "typedef union {{ T{n} a, b; }} T{next};",
        "typedef void (*T{next})(T{n}, T{n});",
    ],
)
def test_a_chain_that_doubles_is_cut_off(generate_from, link):
    start = "typedef struct T0 { char c; } T0;\n"
    made = generate_from(start + "\n".join(link.format(n=n, next=n + 1) for n in range(50)))
    assert "T8" in made.registered
    assert "left out T50: with its nested types spelt out" in made.stderr
