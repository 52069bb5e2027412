"""A C++ source gives `extern "C"` functions, whose exceptions are raised in Python."""

import pytest

import structbind as sb

HEADER = """
#ifdef __cplusplus
extern "C" {
#endif
typedef struct Stack Stack;
typedef struct { int low, high; } Range;
Stack *stack_new(int size);
void stack_free(Stack *stack);
int stack_at(const Stack *stack, int index);
#ifdef __cplusplus
}
#endif
int forgotten(int n);
"""

SOURCE = """
#include <cstddef>
#include <stdexcept>
#include <string>
#include <vector>
#include "../lib.h"

struct Stack { std::vector<int> items; };
namespace text { class Word { public: std::string letters; }; }
enum class Side : unsigned char { left, right };
static_assert(__cplusplus == 201402L, "the flags choose the standard");

Stack *stack_new(int size) {
    if (size < 0) throw std::invalid_argument("a size is not negative \\xff");
    return new Stack{std::vector<int>(size, 7)};
}
void stack_free(Stack *stack) { delete stack; }
int stack_at(const Stack *stack, int index) { return stack->items.at(index); }
int forgotten(int n) { return n; }
int only_for_cplusplus(int n) { return n; }

extern "C" {
/** The word's letters. */
std::size_t word_length(const text::Word *word) noexcept { return word->letters.size(); }
text::Word *word_new(const char *letters) { return new text::Word{letters}; }
void word_free(text::Word *word) { delete word; }
Range widened(Range range, bool fail) { if (fail) throw 5; return {range.low - 1, range.high + 1}; }
int visit(int (*visitor)(int), Side side) { return visitor(int(side)); }
int by_reference(int &n) { return n; }
std::string by_value() { return ""; }
int variadic(int n, ...) { return n; }
}
namespace inner { extern "C" double half(double x) { return x / 2; } }
"""

NOTES = """
"stack_new.return" = { owned = "stack_free" }
"stack_at.return" = { fails = "== 0" }
"word_new.return" = { owned = "word_free" }
"""


@pytest.fixture(scope="module")
def lib(project):
    files = {"cxx/stack.cpp": SOURCE, "plain.c": "int plain(void) { return 3; }"}
    flags = ["-std=c11", "-std=c++14"]
    made = project(HEADER, notes=NOTES, files=files, sources=list(files), cflags=flags)
    return made.build_shim().module


def test_an_exception_is_a_call_error_every_time(lib):
    with lib.stack_new(3) as stack:
        for _ in range(3):
            with pytest.raises(sb.CallError, match=r"stack_at\(\) threw .*range") as raised:
                lib.stack_at(stack, 3)
            assert raised.value.function == "stack_at"
            assert lib.stack_at(stack, 2) == 7
    with pytest.raises(sb.CallError, match="a size is not negative"):
        lib.stack_new(-1)
    with pytest.raises(sb.CallError, match="no std::exception"):
        lib.widened(lib.Range(), True)


def test_a_function_that_no_header_declares_is_bound_with_the_headers_types(lib):
    assert lib.widened(lib.Range(low=1, high=2), False) == lib.Range(low=0, high=3)
    assert lib.word_length(lib.word_new("four")) == 4
    assert lib.word_length.__doc__ == "The word's letters."
    assert lib.word_length.__annotations__["return"] is sb.size_t
    assert (lib.visit(lib.visit_visitor(lambda n: n + 1), 1), lib.half(3), lib.plain()) == (
        2,
        1.5,
        3,
    )
    assert not hasattr(lib, "only_for_cplusplus")
    with pytest.raises(TypeError):
        lib.word_length(lib.stack_new(0))


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("by_reference", "stack.cpp:29: C has no type for int &"),
        ("by_value", "the headers must declare its types in C"),
        ("variadic", "cannot be guarded"),
        ("forgotten", 'is not extern "C"'),
    ],
)
def test_what_c_cannot_say_is_left_out_with_the_reason(lib, name, reason):
    with pytest.raises(AttributeError, match=reason):
        getattr(lib, name)


def test_a_source_that_does_not_compile_is_named(project):
    made = project("int f(void);", files={"a.cc": "int f() { return g(); }"}, sources=["a.cc"])
    assert made.status == 1
    assert "a.cc does not compile" in made.stderr
