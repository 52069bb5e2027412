"""Calls through generated functions, into a library built here."""

import inspect

import pytest

import structbind as sb

HEADER = """
#include <stdarg.h>
#include <stddef.h>
typedef struct { int x, y; } Point;
typedef Point *PointPtr;
typedef struct Counter *CounterHandle;
typedef enum { LEFT = -1, RIGHT = 1 } Side;
typedef int Transform(int);
typedef float Four __attribute__((vector_size(16)));
typedef struct { int (*log)(const char *, ...); Four (*wide)(void); } Table;
typedef void (*Sink)(const char *name, const char *data, int length);
typedef struct { __int128 value; } Huge;

void shift(PointPtr point, Side side);
Point swapped(Point point);
size_t length(const char *__text);
const char *greeting(void);
int total(const int values[], size_t count);
int add_all(int count, ...);
int add_list(int count, va_list list);
int apply(Transform transform, int value);
int relabelled(void) __asm__("real_name");
CounterHandle counter_open(int start);
int counter_next(CounterHandle counter);
void counter_out(CounterHandle *out);
#define next_count counter_next
Four by_vector(Four four);
Huge by_huge(void);
void fill(Table *table);
void feed(Sink sink);
int visit(int (*each)(int));
typedef union { Point *point; int *number; } Either __attribute__((transparent_union));
int first(Either either);
"""

SOURCE = """
struct Counter { int value; };
static struct Counter counter;
void shift(PointPtr point, Side side) { point->x += side; }
Point swapped(Point point) { return (Point){point.y, point.x}; }
size_t length(const char *text) { return __builtin_strlen(text); }
const char *greeting(void) { return "hello"; }
int total(const int values[], size_t n) { return n ? *values + total(values + 1, n - 1) : 0; }
int add_all(int count, ...) {
    va_list list;
    int sum = 0;
    va_start(list, count);
    while (count--) sum += va_arg(list, int);
    va_end(list);
    return sum;
}
int apply(Transform transform, int value) { return transform(value); }
int relabelled(void) { return 77; }
static int log_length(const char *format, ...) {
    va_list list;
    va_start(list, format);
    int length = __builtin_vsnprintf(0, 0, format, list);
    va_end(list);
    return length;
}
int visit(int (*each)(int)) { return each(4); }
int first(Either either) { return *either.number; }
void fill(Table *table) { table->log = log_length; }
void feed(Sink sink) { sink("name", "a\\0bcdef", 3); }
CounterHandle counter_open(int start) { counter.value = start; return &counter; }
int counter_next(CounterHandle handle) { return handle->value++; }
void counter_out(CounterHandle *out) { *out = &counter; }
"""


@pytest.fixture(scope="module")
def made(generate_from, build_c):
    return generate_from(HEADER, "--library", build_c(HEADER + SOURCE))


@pytest.fixture(scope="module")
def lib(made):
    return made.module


def test_a_pointer_parameter_takes_a_struct_even_through_a_typedef(lib):
    point = lib.Point(x=5)
    lib.shift(point, lib.LEFT)
    assert point.x == 4


def test_structs_text_and_arrays_are_passed(lib):
    assert lib.swapped(lib.Point(x=1, y=2)) == lib.Point(x=2, y=1)
    assert (lib.length("héllo"), lib.greeting()) == (6, "hello")
    assert lib.total(sb.Pointer[sb.c_int]([1, 2, 3]), 3) == 6


def test_variadics_and_callbacks_work(lib):
    assert lib.add_all(3, 10, 20, 30) == 60
    assert lib.apply(lib.Transform(lambda value: value * 2), 21) == 42


def test_a_callback_type_that_c_spells_out_gets_a_name(lib):
    assert lib.visit(lib.visit_each(lambda value: -value)) == -4


def test_a_transparent_union_takes_its_members(lib):
    assert (lib.first(lib.Point(x=6)), lib.first(sb.Pointer[sb.c_int]([7]))) == (6, 7)


def test_a_variadic_function_pointer_can_be_called(lib):
    table = lib.Table()
    lib.fill(table)
    assert table.log("%s=%d", "key", 1000) == len("key=1000")


def test_a_callback_gets_characters_that_come_with_a_length_as_a_pointer(lib):
    seen = []
    lib.feed(lib.Sink(lambda name, data, length: seen.append((name, bytes(data.sized(length))))))
    assert seen == [("name", b"a\0b")]


def test_handles_come_back_and_go_in(lib):
    handle = lib.counter_open(8)
    out = sb.Pointer[lib.CounterHandle]()
    lib.counter_out(out)
    assert out[0] == handle
    assert [lib.counter_next(handle), lib.next_count(out[0])] == [8, 9]


def test_an_asm_label_names_the_symbol(lib):
    assert lib.relabelled() == 77


def test_parameters_have_their_c_names(lib):
    assert list(inspect.signature(lib.shift).parameters) == ["point", "side"]
    assert list(inspect.signature(lib.length).parameters) == ["text"]


def test_what_cannot_be_called_is_listed(made):
    assert "left out by_vector: structbind cannot pass a vector by value" in made.stderr
    assert "left out by_huge: Huge holds raw bytes" in made.stderr
    assert not {"by_vector", "by_huge"} & vars(made.module).keys()


def test_a_function_pointer_that_cannot_be_called_does_not_cost_its_struct(made):
    assert "left out a function pointer's signature in Table" in made.stderr
    assert "Table" in made.registered
    made.verify()


def test_an_attribute_that_only_gcc_knows_is_no_error(generate_from):
    text = "void drop(void *); void *take(void) __attribute__((__malloc__(drop)));"
    assert "2 functions" in generate_from(text, "--library", "c").stdout


@pytest.mark.parametrize("text", ["int work(void);", "struct A { int a; };", "#define N 1"])
def test_the_probe_of_a_missing_library_says_so(generate_from, text):
    made = generate_from(text, "--library", "nope")
    assert "note: the library 'nope' is not found here" in made.stderr
    report = made.registry.probe(made.name)
    assert not report["available"]
    assert "cannot open the library 'nope'" in report["reason"]


@pytest.mark.parametrize("by_path", [True, False])
def test_the_probe_opens_the_library_and_generating_does_not(
    generate_from, build_c, tmp_path, monkeypatch, by_path
):
    trace = tmp_path / "opened"
    library = build_c(
        "#include <stdio.h>\n"
        f'__attribute__((constructor)) void start(void) {{ fclose(fopen("{trace}", "w")); }}'
    )
    library = library.rename(library.with_name("libtraced.so.3"))
    monkeypatch.setenv("LD_LIBRARY_PATH", str(library.parent))
    made = generate_from("void start(void);", "--library", library if by_path else "traced")
    registry = made.registry
    assert (made.stderr, trace.exists()) == ("", False)
    assert registry.probe(made.name) == {"available": True, "reason": None, "library": str(library)}
    assert trace.exists()


def test_without_a_library_the_functions_are_listed_in_the_readme(generate_from):
    made = generate_from("#include <time.h>\nint work(struct timespec *);")
    assert "timespec" in made.registered
    assert not hasattr(made.module, "work")
    assert "1 function for want of --library" in made.stdout
    assert "input.h:2: left out work: " in (made.folder / "README.md").read_text()


def test_a_pointer_to_an_enum_is_an_output(project):
    header = f"""
    typedef enum {{ {", ".join(f"S{n}" for n in range(40))} }} state;
    typedef enum __attribute__((packed)) {{ NONE, TINY }} small;
    void ask(state *a, small *b);
    """
    lib = project(header, "void ask(state *a, small *b) { *a = S39; *b = TINY; }").module
    a, b = sb.Pointer[lib.state](), sb.Pointer[lib.small]()
    lib.ask(a, b)
    assert a[0] is lib.S39 and b[0] is lib.TINY
    assert (sb.sizeof(lib.state), sb.sizeof(lib.small), len(lib.state)) == (4, 1, 40)
