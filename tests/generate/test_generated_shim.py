"""Inline functions, macros, constants and the author's own C, through the compiled shim."""

import shutil

import pytest

import structbind as sb

HEADER = r"""
#include <stdarg.h>
#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>
typedef struct { int top; double scale; } Stack;
typedef struct { int version; const char *name; } Options;
typedef struct { int x, y; } Pair;
struct Code;
typedef void (*Drop)(void *);
enum { BASE = 100 };
extern int calls;
extern int (*indirect)(int);

void set_top(Stack *s, int top);
void set_scale(Stack *s, double scale);
size_t measure(const char *text, int extra);
int first_of(const void *data);
int sum(Pair pair);
void drop(void *);
int elsewhere(void);
int report(const char *format, ...);

static inline int depth(const Stack *s) { return s->top; }
inline int c99_inline(int n) { return n + 1; }
static inline int add_all(int count, ...) {
    va_list list;
    int total = 0;
    va_start(list, count);
    while (count--) total += va_arg(list, int);
    va_end(list);
    return total;
}
static inline int load(atomic_int *cell) { return atomic_load(cell); }
static inline int needs_more(void) { return elsewhere(); }
static inline int needs_more_in_turn(void) { return needs_more(); }

#define pop(s, n) set_top(s, -(n) - 1)
#define pop_one(s) pop((s), 1)
#define drop_last pop
#define halve(s, by) set_scale((s), (by) / 2)
#define reset(s) do { set_top(s, 0); (s)->scale = 1; } while (0)
#define length(text) (measure)(text, 0)
#define is_long(text) (measure((text), 0) > 3)
#define first_byte(p) first_of((const char *)(p))
#define sum_twice(pair) (sum(pair) * 2)
#define through_variable(n) indirect(n)
#define masked(text, bits) (measure(text, 0) & (bits))
#define no_arguments() measure("four", 0)
#define VERSION_OF(major, minor) ((major) * BASE + (minor))
#define ROOM(n) (sizeof(Pair) * (n))
#define HIGH(x) ((uint64_t)(x) >> 32)
#define SWAPPED(x) __builtin_bswap16(x)
#define TOP(s) ((s)->top)
#define SAY(...) report(__VA_ARGS__)
#define NOW measure("now", 0)

#define SAME(x) (x)
#define RADIANS(x) ((x) * 3.14159 / 180)
#define ROUNDED(x) ((int)(x) + ((x) > 0.5))
#define SCALE(s) ((s)->scale)
#define AS_POINTER(x) ((void *)(x))
#define AS_NUMBER(p) ((int)(long)(p))
#define WHERE __func__
#define SIZED(p) (first_of(p) + sizeof *(p))
#define STEPPED(p) (first_of(p) + first_of((p) + 1))
#define UNUSED_ONE(s, other) set_top(s, 0)
#define LOGGED(x) report("%d", x)
#define EITHER(x) (set_top(x, 0), measure(x, 0))
#define LITERAL(text) measure(text, sizeof(text))
#define NAMED(x) measure(#x, 0)
#define BUMP(s, n) set_top(s, ++(n))
#define SET_X(pair) ((pair).x = sum(pair))
#define LEAVE(s) do { set_top(s, 0); return; } while (0)
#define SCRATCH(s) (set_top(s, 0), (char[8]){0})
#define BEGIN do {

#define DEFAULTS ((Options){1, "main"})
#define OPTIONS_INIT {2, "next"}
#define UNTYPED_INIT {3, "none"}
#define PAIR_INIT(x) {x, -(x)}
#define USUAL_DROP ((Drop)&drop)
#define CODED ((const struct Code *)"b")
#define FROM_NUMBER(n) ((void *)(long)(n))
#define CALLS_ADDRESS (&calls)
static const Pair ORIGIN = {4, 5};
static const short TABLE[] = {1, 2, 3};
"""

SOURCE = """
int calls;
static int negate(int n) { return -n; }
int (*indirect)(int) = negate;
void set_top(Stack *s, int top) { s->top = top; }
void set_scale(Stack *s, double scale) { s->scale = scale; }
size_t measure(const char *text, int extra) { return __builtin_strlen(text) + extra; }
int first_of(const void *data) { return *(const char *)data; }
int sum(Pair pair) { return pair.x + pair.y; }
void drop(void *p) { calls++; }
int report(const char *format, ...) { return *format; }
"""

NOTES = """
OPTIONS_INIT = { type = "Options" }
PAIR_INIT = { signature = "Pair (int)" }
TOP = { signature = "int (const Stack *stack)" }
SAY = { signature = "int (const char *, double)" }
NOW = { signature = "size_t (void)" }
"""

GUARD = """
#include <setjmp.h>
#include "lib.h"
typedef struct { int code; } Failure;
static jmp_buf back;
static void fail(void) { longjmp(back, 1); }
int guarded(Stack *s, Failure *failure) {
    if (setjmp(back)) return failure->code = 7;
    set_top(s, 9);
    fail();
    return 0;
}
"""


@pytest.fixture(scope="module")
def made(project):
    files = {"guard.c": GUARD}
    return project(HEADER, SOURCE, notes=NOTES, files=files, sources=["guard.c"]).build_shim()


@pytest.fixture(scope="module")
def lib(made):
    return made.module


def test_inline_functions_are_called(lib):
    assert (lib.depth(lib.Stack(top=4)), lib.c99_inline(1), lib.add_all(2, 5, 6)) == (4, 2, 11)
    assert lib.load(sb.Pointer[sb.c_int]([8])) == 8


def test_a_macro_has_the_types_of_what_it_calls(lib):
    stack = lib.Stack()
    for macro, arguments, top in (
        (lib.pop, [2], -3),
        (lib.pop_one, [], -2),
        (lib.drop_last, [4], -5),
    ):
        macro(stack, *arguments)
        assert stack.top == top
    lib.halve(stack, by=2.5)
    assert stack.scale == 1.25
    assert (lib.reset(stack), stack) == (None, lib.Stack(top=0, scale=1))
    assert (lib.length("abc"), lib.is_long("abcd"), lib.masked("abc", 2)) == (3, 1, 2)
    assert (lib.first_byte(b"A"), lib.sum_twice(lib.Pair(x=1, y=2))) == (65, 6)
    assert (lib.through_variable(3), lib.no_arguments()) == (-3, 4)


def test_a_macro_refuses_what_its_function_would(lib):
    with pytest.raises(OverflowError):
        lib.pop(lib.Stack(), 2**40)
    with pytest.raises(TypeError):
        lib.pop(lib.Options(), 1)


def test_integer_arithmetic_takes_only_integers(lib):
    assert (lib.VERSION_OF(3, 4), lib.HIGH(2**64 - 1), lib.SWAPPED(0x1234)) == (
        304,
        2**32 - 1,
        0x3412,
    )
    assert lib.ROOM(3) == 24
    with pytest.raises(TypeError):
        lib.VERSION_OF(1.5, 0)


def test_a_note_gives_a_macro_its_signature(lib):
    assert (lib.TOP(lib.Stack(top=6)), lib.SAY("A", 0.5), lib.NOW()) == (6, 65, 3)
    assert lib.PAIR_INIT(2) == lib.Pair(x=2, y=-2)


@pytest.mark.parametrize(
    ("name", "reason"),
    {
        "SAME": 'add the note SAME = { signature = "RESULT (TYPE)" }',
        "RADIANS": "the type of x is not known",
        "ROUNDED": "the type of x is not known",
        "SCALE": "the type of s is not known",
        "AS_POINTER": "the type of x is not known",
        "AS_NUMBER": "the type of p is not known",
        "WHERE": "depends on where",
        "SIZED": "the type of p is not known",
        "STEPPED": "the type of p is not known",
        "UNUSED_ONE": r"RESULT \(Stack \*, TYPE\)",
        "LOGGED": "the type of x is not known",
        "EITHER": "the type of x is not known",
        "LITERAL": "takes the size of its argument text",
        "NAMED": "uses the text of an argument",
        "BUMP": "assigns to its argument n",
        "SET_X": "assigns to its argument pair",
        "LEAVE": "uses return",
        "SCRATCH": "may point to a temporary",
        "BEGIN": "is not an expression",
        "UNTYPED_INIT": 'UNTYPED_INIT = { type = "STRUCT" }',
        "needs_more": "uses elsewhere, which no named library has",
        "needs_more_in_turn": "uses elsewhere, which no named library has",
    }.items(),
)
def test_a_name_that_is_left_out_says_where_and_why(lib, name, reason):
    line = next(n for n, text in enumerate(HEADER.split("\n"), 1) if f" {name}" in text)
    with pytest.raises(AttributeError, match=f"lib.h:{line}: ") as raised:
        getattr(lib, name)
    assert raised.match(reason.replace("(TYPE)", r"\(TYPE\)"))


def test_a_struct_constant_is_new_each_time(lib):
    lib.DEFAULTS().version = 9
    assert (lib.DEFAULTS().version, lib.OPTIONS_INIT().name, lib.ORIGIN().y) == (1, "next", 5)


def test_addresses_that_only_the_loader_knows_are_constants_too(lib):
    lib.USUAL_DROP(None)
    assert lib.CALLS_ADDRESS[0] == lib.calls[0] == 1
    assert (lib.first_of(lib.CODED), lib.FROM_NUMBER(8).address) == (ord("b"), 8)
    assert list(lib.TABLE) == [1, 2, 3]


def test_the_authors_c_is_bound_with_the_headers_types(lib):
    stack, failure = lib.Stack(), lib.Failure()
    assert (lib.guarded(stack, failure), stack.top, failure.code) == (7, 9, 7)
    assert not hasattr(lib, "fail")


def test_the_readme_counts_what_is_bound(made):
    assert "| exported functions | 7 | 8 |\n| inline functions | 4 | 6 |\n" in made.readme
    made.verify()


SMALL = (
    "int abs(int);\nstatic inline int twice(int n) { return 2 * n; }\n#define ONE_MORE(n) ((n) + 1)"
)


def test_no_shim_compiles_nothing(project):
    made = project(SMALL, libraries=["c"], shim=False)
    assert not any(path.endswith(".c") for path in made.files)
    assert made.module.abs(-2) == 2
    with pytest.raises(AttributeError, match="--no-shim"):
        made.module.twice(1)


def test_without_a_compiler_the_plugin_installs_and_says_what_it_lacks(
    project, install, run_python
):
    made = project(SMALL, libraries=["c"])
    code = f"""
        import pytest, structbind_{made.name} as lib
        assert lib.abs(-2) == 2
        print(pytest.raises(OSError, lib.twice, 1).value)
    """
    printed = run_python(code, PYTHONPATH=str(install(made, CC="no-such-compiler")))
    assert "twice is in the C shim" in printed
    assert "install a C compiler" in printed
    assert "no-such-compiler" in printed


def test_a_shim_from_before_the_last_generate_is_refused(project, generate_again):
    made = project(SMALL).build_shim()
    (made.folder / "lib.h").write_text(SMALL.replace("int twice(int", "double twice(double"))
    with pytest.raises(sb.LibraryNotFoundError, match="install it again"):
        generate_again(made).module.twice(1)


def test_an_installed_shim_needs_neither_headers_nor_sources_from_outside(
    generate, install, run_python, tmp_path, build_c
):
    (tmp_path / "in c").mkdir()
    (tmp_path / "in c/lib.h").write_text("int base(void);\n#define PLUS(n) (base() + ((n) & STEP))")
    (tmp_path / "in c/own.c").write_text('#include "lib.h"\nint own(void) { return PLUS(3); }')
    library = build_c("int base(void) { return 40; }")
    arguments = ("--source", tmp_path / "in c/own.c", "--library", library, "-D", "STEP=2")
    made = generate(tmp_path / "in c/lib.h", *arguments)
    shutil.rmtree(tmp_path / "in c")
    code = f"import structbind_{made.name} as lib; print(lib.own(), lib.PLUS(6))"
    assert run_python(code, PYTHONPATH=str(install(made))) == "42 42\n"


def test_what_only_libclang_accepts_costs_only_itself(project):
    only_clang = "#if __has_attribute(overloadable)\nstatic int extra(void) { return 1; }\n#endif\n"
    made = project(only_clang + SMALL)
    assert "left out extra: the C compiler refuses it" in made.stderr
    assert "def twice" in made.source


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"sources": ["absent.c"]}, "absent.c does not exist"),
        ({"sources": ["broken.c"]}, "broken.c:1:"),
        ({"sources": ["broken.c"], "shim": False}, "cannot go with --no-shim"),
    ],
)
def test_a_source_that_cannot_be_used_is_named(project, settings, message):
    made = project(SMALL, files={"broken.c": "int f(void) { return; ] }"}, **settings)
    assert made.status == 1
    assert message in made.stderr
